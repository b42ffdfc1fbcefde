"""Detector discovery: now and then, the GA breeds formulas that explain what the rules cannot.

Each candidate is scored on the TD errors of recent steps, as a rule is (compare Geramifard and others,
2011). It is admitted if it clearly explains some of what the list does not.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ga.kernels import Rng, below, bits, tournament
from ga.support.compiled import kernel
from lcs.arrays import Floats, Ints, Singles, Words
from lcs.detectors.calibration import calibrate
from lcs.detectors.detection import measure
from lcs.detectors.features import Feature
from lcs.detectors.formulas import Formula, Program, Term, TermKind, assemble, compute
from lcs.detectors.grid import Grid, find_things
from lcs.detectors.naming import bred_feature
from lcs.discovery.formulas import PROBES, FormulaBreeder, Terminals, find_terminals
from lcs.learner import Learner
from lcs.message_list import Interface, new_message_list, read_last_settings
from lcs.replay import (
    Inputs,
    ReplayBuffer,
    commit,
    is_last,
    read_again,
    row_of,
    stored_readings,
    stored_times,
)

SEARCHED_STEPS = 16_384
_GENERATIONS, _BROOD = 4, 64
_LEAST_EXPLAINED = 25.0
_LEAST_ON_A_GRID = -10.0
_PLAIN_BEYOND = 3.0  # times what the best field on the list explains
_RECURRING = 8  # times that a message list and choice occur, from which their mean TD error is known
_FINALISTS, _MOST_BIRTHS = 48, 12
_PARSIMONY = 0.8
_SETTING_BANDS = 3  # of a quantity's settings
_BINS, _QUANTILES = 32, 10  # a detector with more values than bins is cut at this many quantiles
_PROBE = 512  # values, from which the bins are found
_PRIOR = 2.0  # typical entries of no TD error, in each cell of a table


class StepSample(NamedTuple):
    """Consecutive steps, on which candidates are scored."""

    columns: Ints  # the places of the sources that are kept
    things: Floats  # see `lcs.detectors.grid.find_things`
    grid: Grid
    sources: Floats  # (steps, columns)
    boards: Words  # (steps, things, rows)
    steps: Ints  # into its episode
    groups: Ints  # (steps, auctions): the choices made, with like ones together, numbered through all
    td_errors: Floats  # (steps,): scaled so that a typical one is 1, and 0 where none is known


def search_features(
    learner: Learner, rows: Ints, td_errors: Singles, remembers: bool, rng: Rng
) -> Iterator[tuple[Feature, float]]:
    """Yield new detectors, best first, each with the share of these rows' TD errors that it explains."""
    interface, replay = learner.interface, learner.replay
    times = stored_times(replay)[-SEARCHED_STEPS:]
    draw = np.random.default_rng(int(bits(rng)))
    terminals = find_terminals(
        interface, stored_readings(learner.inputs, replay, PROBES, len(times)), draw, remembers
    )
    breeder = FormulaBreeder(terminals, rng)
    if not breeder.makers:
        return
    by_step = np.full(len(times), np.nan)
    by_step[(rows - times.start) % len(replay.rewards)] = td_errors
    rows = np.arange(times.start, times.stop) % len(replay.rewards)
    sample = _new_sample(interface, terminals, _groups(learner, replay.chosen[rows]), by_step)
    _fill_sample(
        learner.inputs._replace(message_list=new_message_list(interface)), replay, times.start, sample
    )
    if remembers and times.start:  # what came before the first step is not known
        sample.td_errors[: np.argmax(sample.steps[1:] == 0)] = 0
    if not sample.td_errors.any():
        return

    living = [feature.formula for feature in interface.detectors.bred]
    observed = sample.columns[sample.columns < len(interface.detectors.features)].tolist()
    hashes = np.einsum("ij,j->i", replay.messages[rows], draw.random(len(interface.fields)))
    pairs = hashes + replay.chosen[rows, 0] * draw.random()
    usual = _remove_known(sample, [*((Term(TermKind.READING, place),) for place in observed), *living], pairs)
    finalists = _evolve(sample, breeder, living, rng)
    values = _values_of(sample, finalists)
    names = {field.name for field in interface.fields}
    for _ in range(_MOST_BIRTHS if finalists else 0):
        merits = [
            _simplicity(formula) * (_explained(sample, row) - _least_needed(formula, usual))
            for formula, row in zip(finalists, values, strict=True)
        ]
        best = int(np.argmax(merits))
        feature = bred_feature(finalists[best], interface.sources, interface.detectors.grid)
        if merits[best] <= 0 or feature.name in names:
            return
        names.add(feature.name)
        share = _explained(sample, values[best], claim=True) / np.count_nonzero(sample.td_errors)
        yield calibrate(feature, values[best], learner.levels) if feature.calibrates else feature, share


def _remove_known(sample: StepSample, known: list[Formula], pairs: Floats) -> float:
    """Take off the TD errors what the list already tells. Return the most that one field explained.

    `pairs` has a hash of each step's message list and choice.
    """
    values = _values_of(sample, known)
    usual = max((_explained(sample, row) for row in values), default=0.0)
    for row in values:
        _explained(sample, row, claim=True)
    is_known = sample.td_errors != 0
    _, kinds, counts = np.unique(pairs[is_known], return_inverse=True, return_counts=True)
    means = np.bincount(kinds, sample.td_errors[is_known]) / counts * (counts >= _RECURRING)
    sample.td_errors[is_known] -= means[kinds]
    return usual


def _evolve(sample: StepSample, breeder: FormulaBreeder, living: list[Formula], rng: Rng) -> list[Formula]:
    """Return the best new formulas of a few generations."""
    scores: dict[Formula, float] = {}
    known = set(living)
    for generation in range(_GENERATIONS):
        parents = list(scores)
        costs = -np.array(list(scores.values()))
        brood = []
        for number in range(min(_BROOD, breeder.variety)):
            if parents and number % 2:
                brood.append(breeder.child(*(parents[tournament(costs, 16, rng)] for _ in range(2))))
            elif living and number % 4 == 1:
                brood.append(breeder.child(*(living[below(rng, len(living))] for _ in range(2))))
            else:
                brood.append(breeder.fresh())
        fresh = [f for f in dict.fromkeys(brood) if f and f not in scores and f not in known]
        if generation and 3 * len(fresh) < _BROOD:
            break
        for formula, row in zip(fresh, _values_of(sample, fresh), strict=True):
            scores[formula] = _explained(sample, row)
    return sorted(scores, key=lambda formula: -scores[formula])[:_FINALISTS]


def _least_needed(formula: Formula, usual: float) -> float:
    """Return what a candidate must explain, where the best field on the list has the `usual`.

    Rules can already follow a plain sum in steps, so it must do far better than that. What is seen on a
    grid often tells only in company, so it gets a trial on less.
    """
    if formula[-1].kind == TermKind.READING:
        return max(_LEAST_EXPLAINED, _PLAIN_BEYOND * usual)
    return _LEAST_ON_A_GRID if formula[-1].kind.looks else _LEAST_EXPLAINED


def _simplicity(formula: Formula) -> float:
    """Weigh a candidate, so that of two which explain about as much, the one easier to read wins."""
    intricate = sum(
        term.kind == TermKind.MEAN or (term.kind == TermKind.EARLIER and term.a > 1) for term in formula
    )
    return _PARSIMONY ** (len(formula) - 1 + intricate)


def _groups(learner: Learner, chosen: Ints) -> Ints:
    """Number each auction's choices through all, with neighbouring settings of a quantity together."""
    first = learner.auctions.first
    groups = np.zeros_like(chosen)
    count = 0
    for auction, size in enumerate(np.diff(first).tolist()):
        outputs = np.flatnonzero(learner.auctions.outputs.auction == auction)
        bands = min(size, _SETTING_BANDS if learner.interface.outputs[outputs[0]].continuous else 32)
        groups[:, auction] = count + (chosen[:, auction] - first[auction]).clip(0, size - 1) * bands // size
        count += bands
    return groups


def _new_sample(interface: Interface, terminals: Terminals, groups: Ints, td_errors: Floats) -> StepSample:
    columns = {*terminals.quantities, *terminals.remembered}
    things = dict.fromkeys(terminals.things)
    for term in interface.detectors.terms:
        if not term.kind.looks:
            columns.add(term.source)
        else:
            things[term.source, term.value] = None
        if term.kind >= TermKind.CELL:
            things[term.anchor, term.anchor_value] = None
    known = np.isfinite(td_errors)
    grid = interface.detectors.grid
    steps = len(td_errors)
    centred = np.where(known, td_errors, 0.0)
    means = np.bincount(groups[:, 0], centred) / np.bincount(groups[:, 0], known).clip(min=1)
    centred = (centred - means[groups[:, 0]]) * known
    return StepSample(
        columns=np.array(sorted(columns) or [0], np.int64),
        things=np.array(list(things), np.float64).reshape(-1, 2),
        grid=grid,
        sources=np.zeros((steps, len(columns) or 1)),
        boards=np.zeros((steps, len(things), grid.height), np.uint64),
        steps=np.zeros(steps, np.int64),
        groups=groups,
        td_errors=centred / (np.sqrt(np.mean(centred**2)) or 1.0),
    )


@kernel
def _fill_sample(inputs: Inputs, replay: ReplayBuffer, first: int, sample: StepSample) -> None:
    """Fill `sources`, `boards` and `steps` from time `first` on. This overwrites the message list."""
    message_list, steps = inputs.message_list, 0
    for step in range(len(sample.steps)):
        row = row_of(replay, first + step)
        read_again(message_list, replay, row, message_list.readings)
        read_last_settings(message_list, steps)
        for column in range(len(sample.columns)):
            sample.sources[step, column] = message_list.readings[sample.columns[column]]
        find_things(sample.grid, sample.things, message_list.readings, sample.boards[step])
        sample.steps[step] = steps
        steps = 0 if is_last(replay, row) else steps + 1
        if steps:
            commit(inputs, replay, row)


def _values_of(sample: StepSample, formulas: Sequence[Formula]) -> Floats:
    """Return (formulas, steps) values. They may read only the sample's columns and things."""
    program = assemble(
        formulas, sample.grid, [(int(corner), value) for corner, value in sample.things.tolist()]
    )
    reads = program.terms.kind < TermKind.COUNT
    program.terms.source[reads] = np.searchsorted(sample.columns, program.terms.source[reads])
    values = np.zeros((len(formulas), len(sample.steps)))
    _compute_all(program, sample, np.zeros(1 + sum(t.cells for f in formulas for t in f)), values)
    return values


def _explained(sample: StepSample, values: Floats, *, claim: bool = False) -> float:
    """Return how much of the TD errors one detector's values explain, beyond what chance would.

    The unit is the square of a typical TD error. With `claim`, that part is taken off the TD errors.
    """
    probe = np.sort(values[:: len(values) // _PROBE + 1])
    cuts = probe[:-1][probe[1:] > probe[:-1]]
    if len(cuts) >= _BINS:
        cuts = np.unique(probe[np.arange(1, _QUANTILES) * len(probe) // _QUANTILES])
    padded = np.full(_BINS, np.inf)
    padded[: max(1, len(cuts))] = cuts if len(cuts) else probe[0]
    return _tabulate(sample, values, padded, np.zeros((_BINS, sample.groups.max() + 2, 3)), claim)


@kernel
def _compute_all(program: Program, sample: StepSample, cells: Floats, values: Floats) -> None:
    for step in range(len(sample.steps)):
        sources = sample.sources[step]
        boards = sample.boards[step]
        for formula in range(len(values)):
            values[formula, step] = compute(program, formula, sources, boards, cells, sample.steps[step])


@kernel
def _tabulate(sample: StepSample, values: Floats, cuts: Floats, table: Floats, claim: bool) -> float:
    """Add up the TD errors, their squares and their number by bin and group. The last group is all of them.

    Each cell's sum is set against its own squares, so a few huge TD errors cannot pass for a pattern.
    """
    td_errors = sample.td_errors
    auctions = sample.groups.shape[1]
    for step in range(len(values)):
        cells = table[measure(cuts, values[step])]
        td_error = td_errors[step]
        for auction in range(auctions + 1 if td_error else 0):
            cell = cells[sample.groups[step, auction] if auction < auctions else -1]
            cell[0], cell[1], cell[2] = cell[0] + td_error, cell[1] + td_error * td_error, cell[2] + 1
    by_bin = by_group = bins = groups = 0.0
    for level in range(len(table)):
        for group in range(table.shape[1]):
            total, squares, _ = table[level, group]
            square = total * total / (squares + _PRIOR)
            chance = squares / (squares + _PRIOR)
            if group == table.shape[1] - 1:
                by_bin, bins = by_bin + square, bins + chance
            else:
                by_group, groups = by_group + square, groups + chance
    for step in range(len(values) if claim else 0):
        cells = table[measure(cuts, values[step])]
        for auction in range(auctions if td_errors[step] else 0):
            cell = cells[sample.groups[step, auction]]
            td_errors[step] -= cell[0] / (cell[2] + _PRIOR) / auctions
    beyond = (by_group - groups - 3 * np.sqrt(2 * groups)) / auctions
    return float(max(by_bin - bins - 3 * np.sqrt(2 * bins), beyond))
