"""The record of where the agent has been, and of where something is still untried.

A *cell* is a coarse view of the message list: each discrete field as it is, and each quantity in a few
bands. A *pair* is a cell with a choice. A pair's novelty falls as it is tried, and is passed back along
the chain of cells that leads to it, as the bucket brigade passes back a reward.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ga.kernels import Rng, below, scramble, uniform
from ga.support.compiled import inner_kernel, kernel
from lcs.arrays import Flags, Floats, Ints, Levels, Words
from lcs.detectors.features import Feature
from lcs.experience import Experience, row_of

CELLS_SEEN, PAIRS_SEEN, SWEPT, LAST_CELL = range(4)  # the entries of `Atlas.counters`
TRIES, LEADS_TO, LATEST, CURSOR = range(4)  # the columns of `Atlas.pairs`. The last three are stored plus one
_CELLS = 5_000  # about this many divide the quantities
_PROBES = 4
_FADING = 0.995  # of novelty, for each cell that it is passed back
_STAYING = 0.1  # the chance of noting that a choice led back to its own cell
_BARRED = 1 << 40  # the tries of a pair that a mask forbids


class Atlas(NamedTuple):
    """A hash table of cells. One that takes another's place starts afresh."""

    counters: Ints
    keys: Words  # by cell; 0 if it is empty
    novelty: Floats  # by cell: that of its most novel pair
    cells: Ints  # in the order in which they were first seen
    pairs: Ints  # (cells × choices, 4): see above. The visits are times, kept for the first auction alone
    seen: Ints  # those pairs of the first auction that have been tried, in order
    previous: Ints  # by row of experience: the pair's visit before this one


def new_atlas(choices: int, rows: int) -> Atlas:
    cells = max(1024, (1 << 17) >> (choices - 1).bit_length())
    return Atlas(
        counters=np.zeros(4, np.int64),
        keys=np.zeros(cells, np.uint64),
        novelty=np.zeros(cells),
        cells=np.zeros(cells, np.int64),
        pairs=np.zeros((cells * choices, 4), np.int64),
        seen=np.zeros(cells * choices, np.int64),
        previous=np.zeros(rows, np.int64),
    )


def check_atlas(atlas: Atlas, count: int) -> None:
    """Refuse a loaded atlas that would lead a kernel outside an array. `count` is that of the steps."""
    cells, pairs = np.count_nonzero(atlas.keys), np.count_nonzero(atlas.pairs[:, LATEST])
    limits: list[tuple[Ints, Any]] = [
        (atlas.counters, [cells + 1, pairs + 1, cells + 1, len(atlas.keys)]),
        (atlas.pairs, [1 << 60, len(atlas.keys) + 1, count + 1, count + 1]),
        (atlas.cells, len(atlas.keys)),
        (atlas.seen, len(atlas.pairs)),
        (atlas.previous, count + 1),
    ]
    if any(((array < 0) | (array >= stop)).any() for array, stop in limits):
        raise ValueError("its record of visits is out of range")


def bands_of(fields: Sequence[Feature]) -> Floats:
    """Return the width of each quantity's bands, and 0 for a field that is taken as it is.

    A width is a power of two, so that it seldom changes when the thresholds do.
    """
    spans = np.array(
        [f.thresholds[-1] / 2 - f.thresholds[0] / 2 if f.thresholds and not f.values else 0 for f in fields]
    )
    bands = max(2.0, _CELLS ** (1 / max(1, int(np.count_nonzero(spans)))))
    return np.where(spans > 0, np.exp2(np.round(np.log2(np.maximum(spans, 1e-300) / bands * 2))), 0.0)


@inner_kernel
def locate(atlas: Atlas, bands: Floats, readings: Floats, messages: Levels) -> int:
    """Return the cell of a message list, entering it if it is new."""
    key = np.uint64(0)
    for field in range(len(bands)):
        band = np.int64(messages[field])
        if bands[field]:
            band = np.int64(np.floor(min(max(readings[field] / bands[field], -1e15), 1e15)))
        if band:
            key += np.uint64(band) * scramble(np.uint64(field + 1))
    key = scramble(key + np.uint64(1)) | np.uint64(1 << 63)
    mask, choices = len(atlas.keys) - 1, len(atlas.pairs) // len(atlas.keys)
    cell = home = int(np.int64(key & np.uint64(mask)))
    for probe in range(_PROBES):
        cell = (home + probe) & mask
        if atlas.keys[cell] == key:
            return cell
        if not atlas.keys[cell]:
            atlas.cells[atlas.counters[CELLS_SEEN]] = cell
            atlas.counters[CELLS_SEEN] += 1
            break
    atlas.keys[cell], atlas.novelty[cell] = key, 1.0
    for pair in range(cell * choices, (cell + 1) * choices):
        atlas.pairs[pair, TRIES] = atlas.pairs[pair, LEADS_TO] = 0
    return cell


@inner_kernel
def novelty_of(atlas: Atlas, pair: int) -> float:
    own, successor = 1.0 / (1.0 + atlas.pairs[pair, TRIES]), atlas.pairs[pair, LEADS_TO]
    return float(max(own, _FADING * atlas.novelty[successor - 1]) if successor else own)


@inner_kernel
def note_arrival(atlas: Atlas, chosen: Ints, cell: int, rng: Rng) -> None:
    """Note that the last choices led to this cell; to -1 if they ended the episode."""
    origin, choices = atlas.counters[LAST_CELL], len(atlas.pairs) // len(atlas.keys)
    for choice in chosen:  # it may take many steps to cross a coarse cell
        pair = atlas.pairs[origin * choices + choice]
        if cell != origin or not pair[LEADS_TO] or uniform(rng) < _STAYING:
            pair[LEADS_TO] = cell + 1
    _refresh(atlas, origin)


@inner_kernel
def note_choices(atlas: Atlas, cell: int, chosen: Ints, forbidden: Flags) -> bool:
    """Count a try of each of these choices. Return whether the first had been tried here before."""
    choices = len(atlas.pairs) // len(atlas.keys)
    first, atlas.counters[LAST_CELL] = cell * choices, cell
    for choice in range(choices):
        if forbidden[choice] and not atlas.pairs[first + choice, TRIES]:
            atlas.pairs[first + choice, TRIES] = _BARRED
        elif not forbidden[choice] and atlas.pairs[first + choice, TRIES] >= _BARRED:
            atlas.pairs[first + choice, TRIES] = 0
    for choice in chosen:
        atlas.pairs[first + choice, TRIES] += 1
    return bool(atlas.pairs[first + chosen[0], TRIES] > 1)


@inner_kernel
def note_visit(atlas: Atlas, cell: int, choice: int, row: int, count: int) -> None:
    """Note the row of experience on which the first auction made this choice, for `next_visit`."""
    pair = cell * (len(atlas.pairs) // len(atlas.keys)) + choice
    if atlas.pairs[pair, LATEST] == 0:
        atlas.seen[atlas.counters[PAIRS_SEEN]] = pair
        atlas.counters[PAIRS_SEEN] += 1
    atlas.previous[row], atlas.pairs[pair, LATEST] = atlas.pairs[pair, LATEST], count


@kernel
def pass_novelty_back(atlas: Atlas, pairs: int) -> None:
    """Refresh the cells of about this many pairs, going on from newest to oldest."""
    counters = atlas.counters
    for _ in range(min(counters[CELLS_SEEN], 1 + pairs * len(atlas.keys) // len(atlas.pairs))):
        counters[SWEPT] = (counters[SWEPT] or counters[CELLS_SEEN]) - 1
        _refresh(atlas, atlas.cells[counters[SWEPT]])


@inner_kernel
def _refresh(atlas: Atlas, cell: int) -> None:
    choices, most = len(atlas.pairs) // len(atlas.keys), 0.0
    atlas.novelty[cell] = 0.0  # so that a move that stays here gains nothing by it
    for pair in range(cell * choices, (cell + 1) * choices):
        most = max(most, novelty_of(atlas, pair))
    atlas.novelty[cell] = most


@inner_kernel
def next_visit(atlas: Atlas, experience: Experience, oldest: int, rng: Rng) -> int:
    """Pick a pair, and return the time of each of its visits in turn; -1 if they are too old."""
    pair = atlas.pairs[atlas.seen[below(rng, atlas.counters[PAIRS_SEEN])]]
    time: int = (pair[CURSOR] if pair[CURSOR] > oldest else pair[LATEST]) - 1
    if time < oldest:
        return -1
    pair[CURSOR] = atlas.previous[row_of(experience, time)]
    return time
