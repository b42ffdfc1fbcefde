"""A training run that tells a viewer what happens in it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Protocol, SupportsFloat

import gymnasium
import numpy as np

from lcs.classifier_system import QLearner
from lcs.journal import Journal, Phase
from lcs.policy import Policy
from lcs.training.environment import Env
from lcs.training.run import Run
from lcs.training.state import Training
from lcs.views.watch.classic import ClassicReader
from lcs.views.watch.default import QReader
from lcs.views.watch.events import Event, Notice, Settlement, Stint

_ROOM = 1 << 20  # lines on a page of the journal
_STINTS = (Phase.LEARNING, Phase.TRIAL, Phase.TUNING)


class Viewer(Protocol):
    """The run waits for each call, so a viewer sets its pace."""

    def goes_on(self) -> bool:
        """Say, before each step in the environment, whether to take it. False ends the run."""

    def attends(self, phase: Phase) -> bool:
        """Say whether to record this phase or step. While it says no, the run is nearly at full speed."""

    def see(self, event: Event) -> None: ...


class _StoppedError(Exception):
    pass


class Watcher(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Stands between a learner and its environment, and reads the journal between their turns."""

    def __init__(self, training: Training, env: Env) -> None:
        super().__init__(env)
        self.training, self._learner, self.stint = training, training.learner, Phase.LEARNING
        learner, self._interface = training.learner, training.learner.interface
        self._reader = QReader(learner) if isinstance(learner, QLearner) else ClassicReader(learner)
        self._places: dict[int, Any] = {}  # by row of experience
        self._reward: SupportsFloat | None = None  # of the last step, if this episode has had one
        self._is_open = False

    def policy(self) -> Policy:
        """Return the learner's rules with the bids that they had after the latest event."""
        return self._reader.policy()

    def run(self, viewer: Viewer) -> None:
        """Carry out what remains of the training's schedule, just as `resume` would."""
        self._viewer = viewer
        self._give(Journal(_ROOM, self._begin))
        try:
            Run(self.training, self).complete(None)
            self._read(has_acted=False)
        except _StoppedError:
            pass
        finally:
            self._give(Journal())

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        self._reward = None
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        if self.stint is Phase.LEARNING:
            self._places[self._row(self._learner.replay.clock.count - 1)] = getattr(
                self.env.unwrapped, "position", None
            )
            self._read(has_acted=True)
            self._open(Phase.LEARNING)
        if not self._viewer.goes_on():
            raise _StoppedError
        result = self.env.step(action)
        self._reward = result[1]
        return result

    def _give(self, journal: Journal) -> None:
        self._learner.journal = journal
        self._learner.bind()

    def _begin(self, phase: Phase) -> None:
        self._read(has_acted=False)
        if phase in _STINTS and phase is not self.stint:
            self.stint = phase
            self._viewer.see(Stint(phase))
        self._open(phase)

    def _open(self, phase: Phase) -> None:
        self._is_open = self.stint is Phase.LEARNING and self._viewer.attends(phase)
        if self._is_open:
            self._reader.open(phase)
            self._learner.journal.open()

    def _read(self, *, has_acted: bool) -> None:
        if not self._is_open:
            return
        self._is_open, (page, is_whole) = False, self._learner.journal.shut()
        reward = None if self._reward is None else np.asarray(self._reward, np.float64).item()
        for event in self._reader.read(page, reward, has_acted):
            if isinstance(event, Settlement):
                event = replace(event, place=self._places.get(self._row(event.time)))
            self._viewer.see(event)
        if not is_whole:
            self._viewer.see(
                Notice("More happened at once than can be recorded, so some of it is not shown.")
            )
        for text in self._changes_of_body():
            self._viewer.see(Notice(text))

    def _row(self, time: int) -> int:
        return int(time) % len(self._learner.replay.rewards)

    def _changes_of_body(self) -> Iterator[str]:
        old, self._interface = self._interface, self._learner.interface
        if old is self._interface:
            return
        before, after = (
            [feature.name for feature in interface.detectors.bred] for interface in (old, self._interface)
        )
        yield from (f"The detector {name!r} died." for name in before if name not in after)
        yield from (f"The detector {name!r} was bred." for name in after if name not in before)
        if before == after:
            yield "The detectors' thresholds were fitted to the readings so far."
