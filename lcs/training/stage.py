"""Where a run takes its steps: one environment here, and many in `lcs.training.vector_stage`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import cycle
from typing import Any, NamedTuple, Protocol

from ga.support.terminal import Interrupts
from lcs.replay import FIRST, MIDDLE, TERMINATED, TRUNCATED
from lcs.training.driver import Driver
from lcs.training.environment import Env, time_limit
from lcs.training.history import HORIZON
from lcs.training.playing import Outcome, Player
from lcs.training.state import Training

Witness = Callable[[Any], object]  # is shown observations
Lived = tuple[Outcome, list[float]]  # with the episode's total reward at the start and after each `HORIZON`


class Heat(NamedTuple):
    """One episode in each copy. The steps include those of copies that had finished, but could not wait."""

    outcomes: list[Outcome]
    steps: int


class PlayHeat(Protocol):
    def __call__(self, seed: int, cap: int, witness: Witness | None = None, spacing: int = 1) -> Heat:
        """Play episodes of at most `cap` steps, and show the first of every `spacing` observations."""


class Stage(ABC):
    """So many `copies` of an environment, which step together. `is_stopping` says when to break off."""

    copies = 1

    def __init__(self, training: Training, env: Env, interrupts: Interrupts, is_stopping: Callable[[], bool]):
        self.time_limit, self.interrupts, self.is_stopping = time_limit(env), interrupts, is_stopping
        self._training, self._env = training, env

    @abstractmethod
    def player(self, policies: Sequence[Any]) -> PlayHeat:
        """Let each copy be played by one of these policies. Their steps are not counted here."""

    @abstractmethod
    def learn(self, seed: int | None, usual: int, most: int, longest: int) -> Iterator[list[Lived]]:
        """Reset, learn from an episode in each copy at least, and yield the episodes that end together.

        `usual` is the count of steps after which no episode need begin, and `most` is never passed. An
        episode is cut off at `longest`.
        """


class SingleStage(Stage):
    @cached_property
    def _driver(self) -> Driver:
        return Driver(self._env)

    def player(self, policies: Sequence[Any]) -> PlayHeat:
        player = Player(policies[0], self._env, self.interrupts)

        def play(seed: int, cap: int, witness: Witness | None = None, spacing: int = 1) -> Heat:
            turns = cycle(range(spacing))
            outcome = player.play(seed, cap, witness and (lambda shown, *_: next(turns) or witness(shown)))
            return Heat([outcome], outcome.length)

        return play

    def learn(self, seed: int | None, usual: int, most: int, longest: int) -> Iterator[list[Lived]]:
        yield [self._episode(seed, min(most - self._training.schedule.steps, longest))]

    def _episode(self, seed: int | None, cap: int) -> Lived:
        schedule, learner, interrupts = self._training.schedule, self._training.learner, self.interrupts
        advance, action, step, find_mask = (
            learner.advance,
            learner.action,
            self._driver.step,
            self._driver.mask,
        )
        observation, info = self._driver.reset(seed)
        total, length, reward, status, ended, totals = 0.0, 0, 0.0, FIRST, False, [0.0]
        while True:
            try:
                mask = None if status == TERMINATED else find_mask(observation, info)
                first = advance(observation, reward, status, mask)
            except ValueError as error:
                raise ValueError(
                    f"step {schedule.steps:,}: {error}{self._driver.advice(observation)}"
                ) from None
            if first < 0:
                return Outcome(total, length, ended), totals
            observation, reward, terminated, truncated, info = step(action(first))
            total += reward
            length += 1
            schedule.steps += 1
            if not length % HORIZON:
                totals.append(total)
            if terminated or truncated:
                status, ended = TERMINATED if terminated else TRUNCATED, True
            elif length >= cap or (interrupts.pressed and self.is_stopping()):
                status = TRUNCATED
            else:
                status = MIDDLE
