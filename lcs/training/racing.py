"""Racing a challenger against a leader on the same episodes, so that the luck of an episode cancels out.

Training's trials and compaction both race this way. Each has its own rule for when a lead is clear.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence

Runner = Callable[[Sequence[int]], Iterable[float]]  # from episodes' numbers to its merit on each
VOID = math.nan  # the merit of an episode that allows no comparison


class Tally:
    """A running mean and its standard error (Welford)."""

    def __init__(self) -> None:
        self.count, self.mean, self._total, self._squares = 0, 0.0, 0.0, 0.0

    def add(self, value: float) -> None:
        shift = value - self.mean
        self.count += 1
        self._total += value
        self.mean = self._total / self.count
        self._squares += shift * shift * (1 - 1 / self.count)

    @property
    def error(self) -> float:
        return math.sqrt(self._squares / max(1, self.count - 1) / self.count)

    def bound(self, errors: float) -> float:
        """Return the mean plus this many standard errors."""
        return self.mean + errors * self.error


def race(challenger: Runner, leader: Runner, heats: Iterable[Sequence[int]]) -> Iterator[Tally]:
    """Let both run each heat, the challenger first, and then yield the challenger's lead so far."""
    lead = Tally()
    for heat in heats:
        for ours, theirs in zip(challenger(heat), leader(heat), strict=True):
            if not math.isnan(gain := float(ours - theirs)):
                lead.add(gain)
        yield lead
