"""The record of an agent's training episodes."""

from array import array
from collections.abc import Sequence
from typing import NamedTuple, overload

import numpy as np

from lcs.arrays import Floats

MAX_EPISODES = 500_000


class Episode(NamedTuple):
    step: int  # the agent's count of steps when the episode ended
    total_reward: float
    length: int


class History(Sequence[Episode]):
    """One `Episode` for each episode of training, exploration included.

    Past `MAX_EPISODES`, every other record is dropped and `stride` doubles, so memory levels off.

    Attributes
    ----------
    episodes
        How many episodes there have been.
    longest
        The length of the longest.
    """

    def __init__(
        self, table: Floats | None = None, episodes: int = 0, stride: int = 1, longest: int = 0
    ) -> None:
        self._numbers = array("d", b"" if table is None else table.tobytes())
        self.episodes, self.stride, self.longest = episodes, stride, longest

    def add(self, step: int, total_reward: float, length: int) -> None:
        if self.episodes % self.stride == 0:
            self._numbers.extend((step, total_reward, length))
            if len(self._numbers) > 3 * MAX_EPISODES:
                self._numbers, self.stride = array("d", self.table()[::2].tobytes()), 2 * self.stride
        self.episodes += 1
        if length > self.longest:
            self.longest = length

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
