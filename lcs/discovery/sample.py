"""A stretch of experience on which candidate detectors are tried, and what each would explain of it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ga.support.compiled import kernel
from lcs.arrays import Floats, Ints, Words
from lcs.detectors.computing import KIND, SOURCE, Program, assemble, compute
from lcs.detectors.detection import measure
from lcs.detectors.formulas import Formula, Kind
from lcs.detectors.grid import Grid, sight
from lcs.experience import Experience, Senses, commit, is_last, read_again, row_of

_BINS, _QUANTILES = 32, 10  # a detector with more values than bins is cut at this many quantiles
_PROBE = 512  # values, from which the bins are found
_PRIOR = 2.0  # typical entries of no balance, in each cell of a table


class Sample(NamedTuple):
    """Consecutive steps."""

    columns: Ints  # the places of the sources that are kept
    things: Floats  # see `lcs.detectors.grid.sight`
    grid: Grid
    sources: Floats  # (steps, columns)
    boards: Words  # (steps, things, rows)
    steps: Ints  # into its episode
    groups: Ints  # (steps, auctions): the choices made, with like ones together, numbered through all
    balances: Floats  # (steps,): scaled so that a typical one is 1, and 0 where none is known


@kernel
def fill_sample(senses: Senses, experience: Experience, first: int, sample: Sample) -> None:
    """Fill `sources`, `boards` and `steps` from time `first` on. This overwrites the board of `senses`."""
    board, steps = senses.board, 0
    features = len(board.scales.tops)
    for step in range(len(sample.steps)):
        row = row_of(experience, first + step)
        read_again(board, experience, row, board.readings)
        for effector in range(len(board.readings) - features):
            board.readings[features + effector] = float(board.settings[effector]) if steps else -1.0
        for column in range(len(sample.columns)):
            sample.sources[step, column] = board.readings[sample.columns[column]]
        sight(sample.grid, sample.things, board.readings, sample.boards[step])
        sample.steps[step], steps = steps, 0 if is_last(experience, row) else steps + 1
        if steps:
            commit(senses, experience, row)


def values_of(sample: Sample, formulas: Sequence[Formula]) -> Floats:
    """Return (formulas, steps) values. They may read only the sample's columns and things."""
    program = assemble(
        formulas, sample.grid, [(int(corner), value) for corner, value in sample.things.tolist()]
    )
    reads = program.terms[:, KIND] < Kind.COUNT
    program.terms[reads, SOURCE] = np.searchsorted(sample.columns, program.terms[reads, SOURCE])
    values = np.zeros((len(formulas), len(sample.steps)))
    _compute_all(program, sample, np.zeros(1 + sum(t.cells for f in formulas for t in f)), values)
    return values


def surplus(sample: Sample, values: Floats, *, claim: bool = False) -> float:
    """Return how much of the balances one detector's values explain, beyond what chance would.

    The unit is the square of a typical balance. With `claim`, that part is taken off the balances.
    """
    probe = np.sort(values[:: len(values) // _PROBE + 1])
    cuts = probe[:-1][probe[1:] > probe[:-1]]
    if len(cuts) >= _BINS:
        cuts = np.unique(probe[np.arange(1, _QUANTILES) * len(probe) // _QUANTILES])
    padded = np.full(_BINS, np.inf)
    padded[: max(1, len(cuts))] = cuts if len(cuts) else probe[0]
    return _tabulate(sample, values, padded, np.zeros((_BINS, sample.groups.max() + 2, 3)), claim)


@kernel
def _compute_all(program: Program, sample: Sample, cells: Floats, values: Floats) -> None:
    for step in range(len(sample.steps)):
        sources, boards = sample.sources[step], sample.boards[step]
        for formula in range(len(values)):
            values[formula, step] = compute(program, formula, sources, boards, cells, sample.steps[step])


@kernel
def _tabulate(sample: Sample, values: Floats, cuts: Floats, table: Floats, claim: bool) -> float:
    """Add up the balances, their squares and their number by bin and group. The last group is all of them.

    Each cell's sum is set against its own squares, so a few huge balances cannot pass for a pattern.
    """
    balances, auctions = sample.balances, sample.groups.shape[1]
    for step in range(len(values)):
        cells, balance = table[measure(cuts, values[step])], balances[step]
        for auction in range(auctions + 1 if balance else 0):
            cell = cells[sample.groups[step, auction] if auction < auctions else -1]
            cell[0], cell[1], cell[2] = cell[0] + balance, cell[1] + balance * balance, cell[2] + 1
    by_bin = by_group = bins = groups = 0.0
    for level in range(len(table)):
        for group in range(table.shape[1]):
            total, squares, _ = table[level, group]
            square, chance = total * total / (squares + _PRIOR), squares / (squares + _PRIOR)
            if group == table.shape[1] - 1:
                by_bin, bins = by_bin + square, bins + chance
            else:
                by_group, groups = by_group + square, groups + chance
    for step in range(len(values) if claim else 0):
        cells = table[measure(cuts, values[step])]
        for auction in range(auctions if balances[step] else 0):
            cell = cells[sample.groups[step, auction]]
            balances[step] -= cell[0] / (cell[2] + _PRIOR) / auctions
    beyond = (by_group - groups - 3 * np.sqrt(2 * groups)) / auctions
    return float(max(by_bin - bins - 3 * np.sqrt(2 * bins), beyond))
