"""The journal, in which a learner's kernels note what they do while somebody watches.

It is shut in ordinary training, and a kernel then only checks that it is. Noting draws no random numbers.
"""

from collections.abc import Callable
from enum import Enum, auto

import numpy as np

from ga.support.compiled import inner_kernel, shared_inner_kernel
from lcs.arrays import Floats

# The kinds of line. A line holds its kind, a slot or other whole number, and up to four amounts.
(
    TARGET,  # a step's time; its reward, its TD target, its winners' bid, and the TD error
    UPDATED,  # a row of the replay buffer; a TD error, and the baseline. The winners who shared it follow
    SHARED,  # a winner; its bid afterwards
    MATED,  # a parent of the births that follow; the other parent. Either may be `NOBODY`
    BORN,  # a child; its bid or strength
    # Only SCS, ZCS and XCS write the rest.
    BID,  # a matched rule; its bid, and the weight of that
    MOVED,  # a rule; its strength before and after, and the reason
    OFFERED,  # the offer of the next child. Its genes follow
    GENE,  # a field; its gene
    COPIED,  # a rule that gained a copy in place of a child
    DIED,  # a rule; the cause, and how many copies it has left
) = range(11)
REASONS = ("reward", "is paid", "update", "pays bid", "to child", "tax")
REWARD, INCOME, UPDATE, PAYMENT, GIFT, TAX = range(len(REASONS))
CAUSES = ("crowded out", "drawn as weak", "deleted", "subsumed")
CROWDED_OUT, DRAWN_AS_WEAK, DELETED, SUBSUMED = range(len(CAUSES))
NOBODY = -1
WRITTEN, ROOM = range(2)  # the entries of the heading, which is line 0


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
    """Room for so many lines, and a reader who is told as each phase begins."""

    def __init__(self, room: int = 0, reader: Callable[[Phase], None] | None = None) -> None:
        self.lines, self._reader = np.zeros((1 + room, 6)), reader

    def begin(self, phase: Phase) -> None:
        if self._reader is not None:
            self._reader(phase)

    def open(self) -> None:
        """Start an empty page."""
        self.lines[0, :2] = 0, len(self.lines) - 1

    def shut(self) -> tuple[Floats, bool]:
        """Return the page, and whether there was room for all its lines."""
        written, room = self.lines[0, :2].astype(int)
        self.lines[0, :2] = 0
        return self.lines[1 : 1 + min(written, room)].copy(), bool(written <= room)


@inner_kernel
def is_open(lines: Floats) -> bool:
    return bool(lines[0, ROOM])


@inner_kernel
def note(
    lines: Floats, kind: int, whole: int, a: float = 0, b: float = 0, c: float = 0, d: float = 0
) -> None:
    """Add a line, if the journal is open."""
    if lines[0, ROOM]:
        _write(lines, (kind + 0.0, whole + 0.0, a + 0.0, b + 0.0, c + 0.0, d + 0.0))


@shared_inner_kernel
def _write(lines: Floats, line: tuple[float, ...]) -> None:
    lines[0, WRITTEN] += 1
    if lines[0, WRITTEN] <= lines[0, ROOM]:
        for column in range(len(line)):
            lines[int(lines[0, WRITTEN]), column] = line[column]
