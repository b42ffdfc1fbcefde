"""Learning from several copies of an environment at once.

The learner's replay buffer is one sequence of steps, so each copy has a *collector*. It acts with the
learner's rules as they stand, but with its own message list, journey and short buffer. It hands its steps
in when its episode ends, or in pieces if that is long.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ga.kernels import Rng
from ga.support.compiled import Held, bind_held, contents_of, kernel
from lcs.arrays import Struct, copy_into
from lcs.bucket_brigade import Brigade
from lcs.exploration import Explorer, Journey, find_cell, note_visit
from lcs.learner import Learner, Recorder
from lcs.parameters import QConstants
from lcs.replay import (
    DUE,
    FIRST,
    MIDDLE,
    TERMINATED,
    TRUNCATED,
    Clock,
    Inputs,
    ReplayBuffer,
    commit,
    perceive,
    read_again,
    row_of,
)

BATCH = 32  # steps between two runs of the bucket brigade, and in a stretch that is replayed
_FEWEST_ROWS = 256
_HORIZONS = 4  # in a later piece. Shorter ones would hide the wait for a reward, and shrink the horizon
_REMEMBERED_PIECE = 1_024  # the learner takes each piece for an episode, and so remembers nothing before it
_WAITING_SHARE = 1 / 16  # of the steps so far may wait in the collectors


class Progress(Struct):
    noted: int  # the time up to which the outcomes of steps have been noted
    oldest: int  # the time before which no step is replayed
    generations: int


class QState(NamedTuple):
    """What the default learner's kernels read and write. A collector has the first three of its own."""

    inputs: Inputs
    replay: ReplayBuffer
    explorer: Explorer
    brigade: Brigade
    constants: QConstants
    rng: Rng
    progress: Progress
    clock: Clock  # the learner's


class Collector(Recorder):
    """Chooses the actions in one of so many `copies` of an environment.

    It runs the learner's kernel `act`. `shared` returns the learner's state, which may be replaced.
    """

    def __init__(
        self, learner: Learner, copies: int, act: Callable[..., int], shared: Callable[[], Held[QState]]
    ) -> None:
        super().__init__(
            learner.interface, learner.auctions, max(_FEWEST_ROWS, len(learner.replay.rewards) // copies)
        )
        self._learner, self._copies = learner, copies
        self._act, self._shared = act, shared
        self._journey = Journey()
        self._on_journey = np.zeros(len(self.replay.rewards), np.uint8)
        self._episode_start = 0
        self.bind()
        self._begin_piece(0)

    def bind(self) -> None:
        self._followed = self._shared()
        state = self._followed.contents
        explorer = state.explorer._replace(
            journey=self._journey, on_journey=self._on_journey, previous=np.zeros(0, np.int64)
        )
        self._own = Held(state._replace(inputs=self.inputs, replay=self.replay, explorer=explorer))
        self.step = bind_held(self._act, self._own, 0.0, 0)

    def advance(self, observation: Any, reward: float, status: int, action_mask: Any) -> int:
        self._follow()
        first = super().advance(observation, reward, status, action_mask)
        if first < 0:
            self._episode_start = int(self.replay.clock.count)
            self._hand_in(ends=status == TERMINATED)
            self._begin_piece(self._episode_start)
        return first

    def cut_off(self) -> None:
        """Hand in the rest of an episode that will not go on."""
        if self.replay.clock.count > self._piece_start + 1:
            self._hand_in(ends=False)

    def pause(self) -> None:
        """Hand in a piece. The latest step still awaits its outcome, so it begins the next piece too."""
        self._hand_in(ends=False)
        self._begin_piece(int(self.replay.clock.count) - 1)
        self._follow()

    def _follow(self) -> None:
        """Take up the learner's new arrays and detectors, and work out what those remember of the episode."""
        if self._followed is not self._shared():
            if self.interface is not self._learner.interface:
                self._take_interface(self._learner.interface, self._episode_start)
            self.bind()

    def _begin_piece(self, time: int) -> None:
        """Pieces are short at first, so that the copies do not act blindly for long."""
        state = self._shared().contents
        least = _REMEMBERED_PIECE if self._learner.may_remember or self.interface.registers else BATCH + 1
        horizon = 1 / (1 - state.brigade.stats.discount)
        steps = state.clock.count / self._copies
        length = int(max(least, min(steps, _HORIZONS * horizon), _WAITING_SHARE * steps))
        self._piece_start = time
        self.replay.clock.pause = time + min(length, len(self._on_journey))

    def _hand_in(self, *, ends: bool) -> None:
        self._learner.make_room_for_flags(len(self.inputs.forbidden))
        time = self._piece_start
        stop = int(self.replay.clock.count) + ends
        while time < stop:
            enter = bind_held(_enter, self._shared(), self._own, 0, 0, 0)
            if (time := enter(self._own, self._piece_start, time, stop)) < stop:
                self._learner.pause()
        self._learner.inputs.forbidden[:] = 0


@kernel
def _enter(learner: Held[QState], collector: Held[QState], first: int, start: int, stop: int) -> int:
    """Enter the steps of a piece that began at time `first`. Return the time of a pause, or `stop`."""
    inputs, replay, explorer = contents_of(learner)[:3]
    own_inputs, own, own_explorer = contents_of(collector)[:3]
    readings = inputs.message_list.readings
    for time in range(start, stop):
        source = row_of(own, time)
        status = FIRST if time == first else MIDDLE if time + 1 < stop else TRUNCATED
        if time == own.clock.count:
            status = TERMINATED
        else:
            read_again(own_inputs.message_list, own, source, readings)
            copy_into(own.forbidden[source], inputs.forbidden)
        row = perceive(inputs, replay, own.rewards[row_of(own, time - 1)], status)
        if row == DUE:
            return time
        if row >= 0:
            copy_into(own.chosen[source], replay.chosen[row])
            explorer.on_journey[row] = own_explorer.on_journey[source]
            cell = find_cell(explorer, readings, replay.messages[row])
            note_visit(explorer, cell, own.chosen[source, 0], row, replay.clock.count)
            commit(inputs, replay, row)
    return stop
