"""The journal, in which a learner's kernels note what a snapshot of the rules cannot show.

It is closed in ordinary training, and a kernel then only checks that it is. Noting draws no random numbers.
"""

from collections.abc import Callable
from enum import Enum, auto

import numpy as np

from ga.support.compiled import inner_kernel, shared_inner_kernel
from lcs.arrays import Floats

# A line holds its kind, a whole number, and up to four amounts.
(
    TARGET,  # a row of the replay buffer; its reward and TD target, its winners' bid, and the TD error
    CHANGE,  # a rule's slot; its strength before and after, and the reason
    BID,  # a matching rule's slot; its bid, and the weight of that
    PARENTS,  # the slots of the two parents of the births that follow. Either may be `NOBODY`
    BIRTH,  # a child's slot; its strength
) = range(5)
REASONS = ("", "reward", "is paid", "pays bid", "to child", "tax", "masked")
UPDATE, REWARD, INCOME, PAYMENT, GIFT, TAX, MASKED = range(len(REASONS))
NOBODY = -1


class Phase(Enum):
    """What a run turns to next."""

    LEARNING = auto()
    TRIAL = auto()
    TUNING = auto()
    UPDATING = auto()
    TAXING = auto()
    BREEDING = auto()
    SEARCHING = auto()
    RELEARNING = auto()


class Journal:
    """Room for so many lines, and a function to call as each phase begins.

    The array of `lines` starts with the number of the next line to write, or with 0 while it is closed.
    """

    def __init__(self, room: int = 0, begin: Callable[[Phase], None] = lambda phase: None) -> None:
        self.lines = np.zeros((1 + room, 6))
        self.begin = begin

    def open(self) -> None:
        self.lines[0] = 1

    def close(self) -> list[list[float]]:
        """Return the lines written since it was opened."""
        written: list[list[float]] = self.lines[1 : int(self.lines[0, 0])].tolist()
        self.lines[0] = 0
        return written


@inner_kernel
def is_open(lines: Floats) -> bool:
    return bool(lines[0, 0])


@inner_kernel
def note(
    lines: Floats, kind: int, whole: int, a: float = 0, b: float = 0, c: float = 0, d: float = 0
) -> None:
    """Add a line, if the journal is open and has room."""
    if lines[0, 0]:
        _write(lines, (kind + 0.0, whole + 0.0, a + 0.0, b + 0.0, c + 0.0, d + 0.0))


@shared_inner_kernel
def _write(lines: Floats, line: tuple[float, ...]) -> None:
    place = int(lines[0, 0])
    if place < len(lines):
        lines[0, 0] += 1
        for column in range(len(line)):
            lines[place, column] = line[column]
