"""The record of an agent's training episodes and trials."""

from array import array
from collections.abc import Sequence
from typing import NamedTuple, overload

import numpy as np

from lcs.arrays import Floats

MAX_EPISODES, MAX_TRIALS = 500_000, 2_000
HORIZON = 1_000  # steps, over which a task that never ends is scored


class Episode(NamedTuple):
    step: int  # the agent's count of steps when the episode ended
    total_reward: float
    length: int


class Trial(NamedTuple):
    """How the best rules so far played, without exploring: means over the episodes of a trial."""

    step: int  # the agent's count of steps when the trial ended
    mean_return: float
    mean_length: float


class History(Sequence[Episode]):
    """One `Episode` for each whole episode of training, exploration included.

    Past `MAX_EPISODES`, every other record is dropped and `stride` doubles, so memory levels off.

    Attributes
    ----------
    trials
        One `Trial` for each time that rules were tried. Past `MAX_TRIALS`, every other one is dropped.
    episodes
        How many episodes there have been.
    longest
        The length of the longest that the environment ended.
    horizon
        0, unless the environment has no time limit and has never ended an episode. Then each record
        is a stretch of this many steps. The first episode that does end takes the place of them all.
    """

    def __init__(
        self,
        table: Floats | None = None,
        episodes: int = 0,
        stride: int = 1,
        longest: int = 0,
        horizon: int = 0,
    ) -> None:
        self._numbers = array("d", b"" if table is None else table.tobytes())
        self.episodes, self.stride, self.longest, self.horizon = episodes, stride, longest, horizon
        self.trials: list[Trial] = []

    def add(self, step: int, total_reward: float, length: int) -> None:
        """Record an episode that the environment ended."""
        if self.horizon:
            self._numbers, self.episodes, self.stride, self.horizon = array("d"), 0, 1, 0
            self.trials = []
        if length > self.longest:
            self.longest = length
        self._append(step, total_reward, length)

    def add_unended(self, step: int, total_reward: float, length: int) -> None:
        """Record steps that a fixed limit of ours cut off, where the environment has none."""
        self.horizon = 0 if self.longest else length
        self._append(step, total_reward, length)

    def add_trial(self, step: int, returns: Sequence[float], lengths: Sequence[int]) -> None:
        """Record the episodes of the rules that won a trial."""
        if len(returns):
            self.trials.append(Trial(step, sum(returns) / len(returns), sum(lengths) / len(lengths)))
        if len(self.trials) > MAX_TRIALS:
            del self.trials[1::2]

    def _append(self, step: int, total_reward: float, length: int) -> None:
        if self.episodes % self.stride == 0:
            self._numbers.extend((step, total_reward, length))
            if len(self._numbers) > 3 * MAX_EPISODES:
                self._numbers, self.stride = array("d", self.table()[::2].tobytes()), 2 * self.stride
        self.episodes += 1

    def table(self) -> Floats:
        """Return a copy with one row an episode, and the columns of `Episode`."""
        return np.frombuffer(self._numbers[:]).reshape(-1, 3)

    @property
    def steps(self) -> Floats:
        return self.table()[:, 0]

    @property
    def returns(self) -> Floats:
        return self.table()[:, 1]

    @property
    def lengths(self) -> Floats:
        return self.table()[:, 2]

    def smoothed(self, points: int = 100) -> Floats:
        """Return `table` averaged over at most this many runs of neighbouring episodes."""
        table = self.table()
        starts = np.unique(np.linspace(0, len(table), points, endpoint=False).astype(int))[: len(table)]
        return np.add.reduceat(table, starts) / np.diff(starts, append=len(table))[:, None]

    def __len__(self) -> int:
        return len(self._numbers) // 3

    @overload
    def __getitem__(self, index: int) -> Episode: ...
    @overload
    def __getitem__(self, index: slice) -> list[Episode]: ...
    def __getitem__(self, index: int | slice) -> Episode | list[Episode]:
        places = range(len(self))[index]
        if not isinstance(places, int):
            return [self[place] for place in places]
        step, total_reward, length = self._numbers[3 * places : 3 * places + 3]
        return Episode(int(step), total_reward, int(length))
