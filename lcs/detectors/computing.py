"""Computing the formulas of bred detectors, one step at a time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ga.support.compiled import inner_kernel, shared_inner_kernel
from lcs.arrays import Floats, Ints, Words
from lcs.detectors.formulas import Formula, Kind
from lcs.detectors.grid import Grid, look

KIND, SOURCE, A, B, ANCHOR, CELLS = range(6)  # the columns of `Program.terms`
WEIGHT, VALUE = range(2)  # of `Program.numbers`


class Program(NamedTuple):
    """Formulas, as kernels see them. A grid term's source and anchor are rows of `things`."""

    ends: Ints  # (formulas + 1,): where each formula's terms start
    terms: Ints  # the column `CELLS` is where its remembered numbers start
    numbers: Floats
    things: Floats  # see `lcs.detectors.grid.sight`
    grid: Grid


def assemble(formulas: Sequence[Formula], grid: Grid, things: Sequence[tuple[int, float]] = ()) -> Program:
    """Lay the formulas out. The boards of `things` come first, in that order."""
    boards, rows, cells = {thing: board for board, thing in enumerate(things)}, [], 0
    terms = [term for formula in formulas for term in formula]
    for term in terms:
        source = anchor = term.source
        if term.kind.looks:
            source = anchor = boards.setdefault((term.source, term.value), len(boards))
        if term.kind >= Kind.CELL:
            anchor = boards.setdefault((term.anchor, term.anchor_value), len(boards))
        rows.append((term.kind, source, term.a, term.b, anchor, cells))
        cells += term.cells
    return Program(
        ends=np.cumsum([0, *map(len, formulas)], dtype=np.int64),
        terms=np.array(rows, np.int64).reshape(-1, 6),
        numbers=np.array([(term.weight, term.value) for term in terms], np.float64).reshape(-1, 2),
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
        if term[KIND] == Kind.READING:
            value = sources[term[SOURCE]]
        elif term[KIND] >= Kind.COUNT:
            value = look(term[KIND], boards[term[SOURCE]], boards[term[ANCHOR]], term[A], term[B])
        else:
            value = _recall(term, program.numbers[place, VALUE], sources[term[SOURCE]], cells, steps)
        total += program.numbers[place, WEIGHT] * value
    return total if total == total else 0.0  # one infinity less another


@shared_inner_kernel
def _recall(term: Ints, value: float, now: float, cells: Floats, steps: int) -> float:
    kind, cell = term[KIND], term[CELLS]
    if kind == Kind.STEPS:
        return float(steps)
    if kind == Kind.EARLIER:
        if steps == 0:
            for lag in range(term[A]):
                cells[cell + lag] = value if term[B] else now
        cell += steps % term[A]
        then, cells[cell] = cells[cell], now
        return float(then)
    kept = cells[cell]
    if kind == Kind.MEAN:
        kept = kept + (now - kept) / term[A] if steps else now
    elif kind == Kind.FIRST:
        kept = kept if steps else now
    elif kind == Kind.LATEST:
        kept = kept if steps and now == value else now
    else:
        kept = (kept if steps else 0.0) + (now if kind == Kind.TOTAL else 1.0 if now == value else 0.0)
    cells[cell] = kept
    return float(kept)
