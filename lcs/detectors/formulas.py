"""What a bred detector computes: a weighted sum of terms.

A term is a number of the observation, something remembered of it, or something seen on a grid. The
*sources* that a term can read are the observation's numbers, followed by the setting that each effector
took in the last cycle, which is -1 in an episode's first.
"""

import enum
import math
from dataclasses import dataclass
from typing import TypeAlias

MAX_LAG = 128
MAX_TERMS = 512  # of one formula


class Kind(enum.IntEnum):
    """What a term reads. A *thing* is a value in one layer of the grid; the *anchor* is another thing."""

    READING = 0  # the source as it is
    # Of the episode so far:
    EARLIER = 1  # the source `a` steps ago. Until then: `value` if `b`, else the first that it had
    MEAN = 2  # a running mean that starts at the first value, and moves 1 / `a` of the way each step
    FIRST = 3  # its value in the first step
    LATEST = 4  # its latest value other than `value`; `value` until there is one
    TALLY = 5  # the steps, this one included, in which it was `value`
    TOTAL = 6  # the sum of its values, this one included
    STEPS = 7  # the steps taken
    # On the grid. Where a thing occurs more than once, its place is that of the first in reading order.
    COUNT = 8  # the cells that hold the thing
    PLACE = 9  # its row if `a` is 0, and its column if 1; -1 if it is absent
    CELL = 10  # 1 if it lies `a` rows down and `b` columns right of the anchor, else 0
    NEAREST = 11  # from the anchor to the nearest: the rows if `a` is 0, columns if 1, both added up if 2
    RAY = 12  # the cells to the first in direction `a`, looking along a line `b` rows or columns further on

    @property
    def remembers(self) -> bool:
        return Kind.EARLIER <= self <= Kind.STEPS

    @property
    def looks(self) -> bool:
        return self >= Kind.COUNT


DIRECTIONS = ("up", "down", "left", "right")  # `a` of a ray
FAR = 99.0  # what `NEAREST` and `RAY` read when the thing or the anchor is absent


@dataclass(frozen=True, order=True)
class Term:
    """One term. On a grid, `source` and `anchor` are the places of their layers' first cells."""

    kind: Kind
    source: int = 0
    value: float = 0.0
    a: int = 0
    b: int = 0
    anchor: int = 0
    anchor_value: float = 0.0
    weight: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "kind", Kind(self.kind))
        low, high = _RANGES_OF_A.get(self.kind, (0, 0))
        whole = all(isinstance(number, int) for number in (self.source, self.a, self.b, self.anchor))
        finite = all(map(math.isfinite, (self.value, self.anchor_value, self.weight)))
        if not (whole and finite and low <= self.a <= high and abs(self.b) < 64):
            raise ValueError(f"a detector cannot compute {self}")

    @property
    def cells(self) -> int:
        """How many numbers it remembers."""
        return self.a if self.kind == Kind.EARLIER else int(self.kind.remembers and self.kind != Kind.STEPS)


Formula: TypeAlias = tuple[Term, ...]

_RANGES_OF_A = {
    Kind.EARLIER: (1, MAX_LAG),
    Kind.MEAN: (2, 1 << 20),
    Kind.PLACE: (0, 1),
    Kind.CELL: (-63, 63),
    Kind.NEAREST: (0, 2),
    Kind.RAY: (0, 3),
}
