"""Studying a log: its steps go through the usual bucket brigade and discovery, several times over.

No error in a bid can be found out by trying the action. So a choice that the log does not support in a
situation is masked there. Rare steps are shown more often.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ga.kernels import uniform
from ga.support.terminal import Interrupts
from lcs.arrays import Flags, Floats, Ints, Levels
from lcs.auction import choices_of
from lcs.detectors.calibration import calibrate
from lcs.detectors.features import Feature
from lcs.learner import Learner
from lcs.logs import Log
from lcs.replay import FIRST, MIDDLE, TERMINATED, TRUNCATED

_USUAL_STEPS = 400_000
_FEWEST_PASSES = 2
_MOST_PASSES = 30
_BLOCK = 1_024  # logged steps, about, between two helpings of rare ones
_RARE_SHARE = 0.5  # single steps, for each step in a chain
_UNTRIED = 2  # as a flag. A guard's is 1, and outlasts the study


class _Evidence(NamedTuple):
    untried: Flags  # (2 × rows, choices): for the log's readings, and then for those that followed
    tries: Floats  # by row: of its own choices, the fewest


def study(learner: Learner, log: Log, passes: int | None, report: Callable[[float, str], None]) -> None:
    """Learn from the log. Ctrl-C stops it between two blocks, with the learner whole."""
    if learner.interface.registers:
        raise ValueError(
            'a log holds no internal messages, so bits of memory cannot learn from one: use memory="auto"'
        )
    passes = passes or min(max(round(_USUAL_STEPS / len(log)), _FEWEST_PASSES), _MOST_PASSES)
    evidence = _weigh(learner, log)
    rng = np.random.default_rng(int(uniform(learner.rng) * 2**53))
    rarity = np.cumsum(1 / evidence.tries)
    recurrence = 1 - len(np.unique(log.readings, axis=0)) / len(log)
    # A detector that remembers would be misled by a chain that is cut, or by a single step.
    remembers = learner.may_remember or learner.detectors.remembers
    done = 0
    ends = log.last if remembers else log.last | (np.arange(1, len(log) + 1) % _BLOCK == 0)
    with Interrupts() as interrupts, learner.off_policy(recurrence), _masking(learner):
        for block in (block for _ in range(passes) for block in _blocks(ends, rng)):
            draws = rng.random(0 if remembers else int(_RARE_SHARE * len(block)))
            rare = np.searchsorted(rarity, rarity[-1] * draws)
            last = np.append(np.ones(len(rare), bool), ends[block])
            _show(learner, log, evidence.untried, np.append(rare, block), last)
            done += len(block)
            report(done / (passes * len(log)), f"pass {1 + (done - 1) // len(log)} of {passes}")
            if interrupts.pressed:
                break


@contextmanager
def _masking(learner: Learner) -> Iterator[None]:
    """Lift the masks afterwards: live learning replays these steps, and is free to try any choice."""
    try:
        yield
    finally:
        learner.replay.forbidden[:] &= 1


def _weigh(learner: Learner, log: Log) -> _Evidence:
    first = learner.auctions.first.tolist()
    chosen = choices_of(learner.auctions, log.settings)
    situations = np.vstack([log.readings, log.following])
    levels = coarse_levels(learner.detectors.features, situations, int(np.diff(first).max()))
    untried = np.zeros((len(situations), first[-1]), np.uint8)
    fewest = np.full(len(log), np.inf)
    kinds = np.unique(situations, axis=0, return_inverse=True)[1].ravel()
    for (low, stop), own in zip(pairwise(first), chosen.T, strict=True):
        tries = count_tries(levels, own - low, stop - low)
        untried[:, low:stop] = _UNTRIED * ~supported(tries, own - low, kinds)
        fewest = np.minimum(fewest, tries[np.arange(len(log)), own - low])
    return _Evidence(untried, fewest)


def _blocks(ends: NDArray[np.bool_], rng: np.random.Generator) -> list[Ints]:
    """Return the rows of one pass, in blocks of whole chains. They are shuffled, as a log may be sorted."""
    stops = np.flatnonzero(ends) + 1
    starts = np.append(0, stops[:-1])
    order = rng.permutation(len(stops))
    lengths = (stops - starts)[order]
    places = lengths.cumsum() - lengths
    rows = np.arange(len(ends)) + np.repeat(starts[order] - places, lengths)
    return np.split(rows, places[1:][np.diff(places // _BLOCK) > 0])


def _show(learner: Learner, log: Log, untried: Flags, rows: Ints, last: NDArray[np.bool_]) -> None:
    """Record some chains. `last` marks the rows that end them."""
    calls = np.repeat(rows, 1 + last)  # the end of a chain is a call of its own
    closes = np.zeros(len(calls), bool)
    closes[np.cumsum(1 + last)[last] - 1] = True
    ending = np.where(log.terminated[calls], TERMINATED, TRUNCATED)
    statuses = np.where(closes, ending, np.where(np.roll(closes, 1), FIRST, MIDDLE))
    readings = np.where(closes[:, None], log.following[calls], log.readings[calls])
    flags = untried[calls + len(log) * closes]
    rewards = log.rewards[np.roll(calls, 1)]
    learner.record(readings, log.settings[calls], rewards, statuses, forbidden=flags)


# How often a log has tried each choice in situations like a given one.
#
# Situations are alike in two ways, and the lower count holds. They may share a level of some feature. Or
# they may share a *region*: a leaf of a tree that splits the log wherever its choices clearly differ.


_ROWS_A_PAIR = 20  # on average, of a quantity's level with a choice
_FEWEST_LEVELS, _MOST_LEVELS = 4, 64
_DEEPEST = 16
_ENOUGH_TRIES = 10


def coarse_levels(features: Sequence[Feature], readings: Floats, choices: int) -> Levels:
    """Give each quantity only as many levels as the log can fill. The result has a row for each feature."""
    most = min(max(len(readings) // (2 * _ROWS_A_PAIR * choices), _FEWEST_LEVELS), _MOST_LEVELS)
    levels = np.zeros(readings.shape[::-1], np.uint16)
    for row, feature, column in zip(levels, features, readings.T, strict=True):
        if feature.thresholds is None or not feature.ordered:
            row[:] = np.unique(column, return_inverse=True)[1]
        else:
            free = replace(feature, calibrates=True, values=(), value_names=())
            row[:] = calibrate(free, column, most).levels_of(column)
    return levels


def count_tries(levels: Levels, chosen: Ints, choices: int) -> Ints:
    """Return (situations, choices) counts. The first situations are those in which `chosen` was chosen."""
    tries = np.zeros((levels.shape[1], choices), np.int32)
    for members in _regions(levels, chosen, choices):
        tries[members] = np.bincount(chosen[members[members < len(chosen)]], minlength=choices)
    for row in levels:
        table = _tally(row[: len(chosen)], chosen, int(row.max()) + 1, choices)
        np.minimum(tries, table.astype(np.int32)[row], out=tries)
    return tries  # type: ignore[return-value]


def supported(tries: Ints, chosen: Ints, kinds: Ints) -> NDArray[np.bool_]:
    """Mark the choices whose bids the log can check, in each situation. Equal situations share a kind.

    Rules can tell a few steps apart by features that do not matter. A bid that rests on so few is then
    unchecked everywhere but in those very situations, and would inflate the bids that lead to it.
    """
    taken = np.zeros((kinds.max() + 1, tries.shape[1]), bool)
    taken[kinds[: len(chosen)], chosen] = True
    marks: NDArray[np.bool_] = taken[kinds] | (tries >= _ENOUGH_TRIES)
    lost = ~marks.any(axis=1)
    marks[lost] = tries[lost] == tries[lost].max(axis=1, keepdims=True)
    return marks


def _regions(levels: Levels, chosen: Ints, choices: int) -> Iterator[Ints]:
    pending = [(np.arange(levels.shape[1]), 0)]
    while pending:
        members, depth = pending.pop()
        own = members[members < len(chosen)]
        split = _best_split(levels[:, own], chosen[own], choices) if depth < _DEEPEST else None
        if split is None:
            yield members
        else:
            below = levels[split[0], members] <= split[1]
            pending += [(members[below], depth + 1), (members[~below], depth + 1)]


def _best_split(levels: Levels, chosen: Ints, choices: int) -> tuple[int, int] | None:
    """Return the feature and level that best foretell the choices, if they do better than luck would."""
    whole = np.bincount(chosen, minlength=choices)
    if (kinds := np.count_nonzero(whole)) < 2:
        return None
    best = None
    highest = _likelihood(whole) + kinds + math.log(len(levels) * len(chosen))
    for feature, row in enumerate(levels):
        below = _tally(row, chosen, int(row.max()) + 1, choices).cumsum(axis=0)
        scores = _likelihood(below) + _likelihood(whole - below)
        if scores.max() > highest:
            best = (feature, int(scores.argmax()))
            highest = scores.max()
    return best


def _tally(row: Levels, chosen: Ints, size: int, choices: int) -> Ints:
    return np.bincount(row.astype(np.int64) * choices + chosen, minlength=size * choices).reshape(size, -1)


def _likelihood(counts: Ints) -> Floats:
    """Return the log-likelihood of each row of counts under its own shares."""
    shares = np.maximum(counts, 1) / np.maximum(counts.sum(axis=-1, keepdims=True), 1)
    return np.asarray((counts * np.log(shares)).sum(axis=-1))
