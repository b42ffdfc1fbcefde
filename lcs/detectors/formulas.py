"""What a bred detector computes: a weighted sum of terms.

A term is a number of the observation, something remembered of it, or something seen on a grid. The
*sources* that a term can read are the observation's numbers, followed by the setting that each effector
took in the last cycle, which is -1 in an episode's first.
"""

import enum
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from ga.support.compiled import inner_kernel, shared_inner_kernel
from lcs.arrays import Floats, Ints, Struct, Structs, Words
from lcs.bitsets import count_bits
from lcs.detectors.grid import FAR, Grid, along_ray, first_cell, holds_at, to_nearest

MAX_LAG = 128
MAX_TERMS = 512  # of one formula


class TermKind(enum.IntEnum):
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
        return TermKind.EARLIER <= self <= TermKind.STEPS

    @property
    def looks(self) -> bool:
        return self >= TermKind.COUNT


DIRECTIONS = ("up", "down", "left", "right")  # `a` of a ray


@dataclass(frozen=True, order=True)
class Term:
    """One term. On a grid, `source` and `anchor` are the places of their layers' first cells."""

    kind: TermKind
    source: int = 0
    value: float = 0.0
    a: int = 0
    b: int = 0
    anchor: int = 0
    anchor_value: float = 0.0
    weight: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "kind", TermKind(self.kind))
        low, high = _RANGES_OF_A.get(self.kind, (0, 0))
        whole = all(isinstance(number, int) for number in (self.source, self.a, self.b, self.anchor))
        finite = all(map(math.isfinite, (self.value, self.anchor_value, self.weight)))
        if not (whole and finite and low <= self.a <= high and abs(self.b) < 64):
            raise ValueError(f"a detector cannot compute {self}")

    @property
    def cells(self) -> int:
        """How many numbers it remembers."""
        return (
            self.a
            if self.kind == TermKind.EARLIER
            else int(self.kind.remembers and self.kind != TermKind.STEPS)
        )


Formula: TypeAlias = tuple[Term, ...]

_RANGES_OF_A = {
    TermKind.EARLIER: (1, MAX_LAG),
    TermKind.MEAN: (2, 1 << 20),
    TermKind.PLACE: (0, 1),
    TermKind.CELL: (-63, 63),
    TermKind.NEAREST: (0, 2),
    TermKind.RAY: (0, 3),
}


class CompiledTerm(Struct):
    """A `Term`, as kernels see it. A grid term's source and anchor are rows of `Program.things`."""

    kind: int
    source: int
    a: int
    b: int
    anchor: int
    cell: int  # where the numbers that it remembers start
    weight: float
    value: float


class Program(NamedTuple):
    """Formulas, as kernels see them."""

    ends: Ints  # (formulas + 1,): where each formula's terms start
    terms: Structs  # a `CompiledTerm` each
    things: Floats  # see `lcs.detectors.grid.find_things`
    grid: Grid


def assemble(formulas: Sequence[Formula], grid: Grid, things: Sequence[tuple[int, float]] = ()) -> Program:
    """Lay the formulas out. The boards of `things` come first, in that order."""
    boards = {thing: board for board, thing in enumerate(things)}
    terms = [term for formula in formulas for term in formula]
    rows = CompiledTerm.rows(len(terms))
    cells = 0
    for place, term in enumerate(terms):
        source = anchor = term.source
        if term.kind.looks:
            source = anchor = boards.setdefault((term.source, term.value), len(boards))
        if term.kind >= TermKind.CELL:
            anchor = boards.setdefault((term.anchor, term.anchor_value), len(boards))
        rows[place] = term.kind, source, term.a, term.b, anchor, cells, term.weight, term.value
        cells += term.cells
    return Program(
        ends=np.cumsum([0, *map(len, formulas)], dtype=np.int64),
        terms=rows,
        things=np.array(list(boards), np.float64).reshape(-1, 2),
        grid=grid,
    )


@inner_kernel
def compute(
    program: Program, formula: int, sources: Floats, boards: Words, cells: Floats, steps: int
) -> float:
    """Compute a formula for the step after `steps` others, and update the `cells` that it remembers."""
    total = 0.0
    for place in range(program.ends[formula], program.ends[formula + 1]):
        term = program.terms[place]
        if term.kind == TermKind.READING:
            value = sources[term.source]
        elif term.kind >= TermKind.COUNT:
            value = _look(term.kind, boards[term.source], boards[term.anchor], term.a, term.b)
        else:
            value = _recall(term, sources[term.source], cells, steps)
        total += term.weight * value
    return total if total == total else 0.0  # one infinity less another


@shared_inner_kernel
def _recall(term: CompiledTerm, now: float, cells: Floats, steps: int) -> float:
    kind = term.kind
    cell = term.cell
    value = term.value
    if kind == TermKind.STEPS:
        return float(steps)
    if kind == TermKind.EARLIER:
        if steps == 0:
            for lag in range(term.a):
                cells[cell + lag] = value if term.b else now
        cell += steps % term.a
        then = cells[cell]
        cells[cell] = now
        return float(then)
    kept = cells[cell]
    if kind == TermKind.MEAN:
        kept = kept + (now - kept) / term.a if steps else now
    elif kind == TermKind.FIRST:
        kept = kept if steps else now
    elif kind == TermKind.LATEST:
        kept = kept if steps and now == value else now
    else:
        kept = (kept if steps else 0.0) + (now if kind == TermKind.TOTAL else 1.0 if now == value else 0.0)
    cells[cell] = kept
    return float(kept)


@shared_inner_kernel
def _look(kind: int, board: Words, anchor: Words, a: int, b: int) -> float:
    """Compute a term on the grid; see `TermKind`."""
    if kind == TermKind.COUNT:
        total = 0
        for word in board:
            total += count_bits(word)
        return float(total)
    if kind == TermKind.PLACE:
        row, column = first_cell(board)
        return float(column if a else row)
    row, column = first_cell(anchor)
    if kind == TermKind.CELL:
        return 1.0 if row >= 0 and holds_at(board, row + a, column + b) else 0.0
    if row < 0:
        return FAR
    return (
        to_nearest(board, row, column, a) if kind == TermKind.NEAREST else along_ray(board, row, column, a, b)
    )
