"""Exploration: an auction left to chance now and then, and journeys toward what has been tried least.

Visits are counted (Thrun, 1992) by *cell*, a coarse view of the message list: each discrete field as it
is, and each quantity in a few bands. A *pair* is a cell with a choice. A pair's novelty falls as it is
tried, and is passed back along the chain of cells that leads to it, as the bucket brigade passes back a
reward.

On a *journey*, choices bid their novelty in place of their rules' strength. The agent travels as long as
all bids are alike, and after that for a share of its steps. The share is small where each step's reward is
news, since single steps then show the way, and a journey would only lead far from where the policy lives.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ga.kernels import Rng, below, scramble, uniform
from ga.support.compiled import inner_kernel, kernel
from lcs.arrays import Flags, Floats, Ints, Levels, Struct, Structs, Words, check_within
from lcs.auction import Bidding
from lcs.detectors.features import Feature
from lcs.replay import ReplayBuffer, row_of

_CELLS = 5_000  # about this many divide the quantities
_PROBES = 4  # places in the hash table that a cell may take
_NOVELTY_DISCOUNT = 0.995
_SELF_LOOP_RATE = 0.1  # the chance of noting that a choice led back to its own cell
_MASKED = 1 << 40  # the tries of a pair that a mask forbids
_SPAN = 1_000  # steps, over which the shares of repeats are averaged
_CHANCE_REPEATS = 0.2  # rewards repeat this often by chance
_JOURNEY_DECAY = 20_000  # steps, after which journeys grow only with the square root of the steps
_SHORTEST_JOURNEY = 100
_HORIZONS = 2  # in a journey, unless its episode ends first
_OVERRIDING = 1e200
_SLIGHT = 1e-6


class Pair(Struct):
    """Cells and times are stored plus one, so that 0 is none. Times are kept for the first auction alone."""

    tries: int
    successor: int  # the cell that it led to
    latest: int  # the time of its latest visit
    cursor: int  # and that of the visit which is next to be replayed


class VisitCounts(Struct):
    cells: int  # seen so far
    pairs: int
    cursor: int  # the cell whose novelty was last passed back
    journey_steps: int
    repeated_rewards: float  # the share of steps whose reward is what their choice earned last time
    recurrence: float  # the share of steps whose pair had been tried before


class Journey(Struct):
    """What each copy of an environment has of its own."""

    steps_left: int
    held: int  # steps for which the last choices have been repeated
    last_cell: int


class Explorer(NamedTuple):
    """The visit counts are a hash table of cells. One that takes another's place starts afresh."""

    counts: VisitCounts
    journey: Journey
    on_journey: Flags  # by row of the replay buffer
    previous: Ints  # by row: the time of the pair's visit before this one
    last_rewards: Floats  # by choice
    widths: Floats  # see `band_widths`
    keys: Words  # by cell; 0 if it is empty
    novelty: Floats  # by cell: that of its most novel pair
    cells: Ints  # in the order in which they were first seen
    pairs: Structs  # (cells, choices): a `Pair` each
    tried: Ints  # (pairs, 2): those pairs of the first auction that have been tried, in order


def new_explorer(choices: int, rows: int) -> Explorer:
    cells = max(1024, (1 << 17) >> (choices - 1).bit_length())
    return Explorer(
        counts=VisitCounts(),
        journey=Journey(),
        on_journey=np.zeros(rows, np.uint8),
        previous=np.zeros(rows, np.int64),
        last_rewards=np.zeros(choices),
        widths=np.zeros(0),
        keys=np.zeros(cells, np.uint64),
        novelty=np.zeros(cells),
        cells=np.zeros(cells, np.int64),
        pairs=Pair.rows(cells, choices),
        tried=np.zeros((cells * choices, 2), np.int64),
    )


def check_explorer(explorer: Explorer, steps: int) -> None:
    """Refuse loaded counts that would lead a kernel outside an array."""
    counts = explorer.counts
    pairs = explorer.pairs
    cells = np.count_nonzero(explorer.keys)
    check_within("cells", [counts.cells, counts.cursor], 0, cells + 1)
    check_within("cells", np.append(explorer.cells, explorer.journey.last_cell), 0, len(explorer.keys))
    check_within("cells", pairs.successor, 0, len(explorer.keys) + 1)
    check_within("pairs", counts.pairs, 0, np.count_nonzero(pairs.latest) + 1)
    check_within("pairs", explorer.tried, 0, pairs.shape)
    check_within("visits", np.append([pairs.latest, pairs.cursor], explorer.previous), 0, steps + 1)


def band_widths(fields: Sequence[Feature]) -> Floats:
    """Return the width of each quantity's bands, and 0 for a field that is taken as it is.

    A width is a power of two, so that it seldom changes when the thresholds do.
    """
    spans = np.array(
        [f.thresholds[-1] / 2 - f.thresholds[0] / 2 if f.thresholds and not f.values else 0 for f in fields]
    )
    bands = max(2.0, _CELLS ** (1 / max(1, int(np.count_nonzero(spans)))))
    return np.where(spans > 0, np.exp2(np.round(np.log2(np.maximum(spans, 1e-300) / bands * 2))), 0.0)


@inner_kernel
def add_noise(bidding: Bidding, epsilon: float, mean_abs_td_error: float, rng: Rng) -> None:
    """Break ties between the totals, and with chance ε let noise decide one of the auctions."""
    first = bidding.auctions.first
    for auction in range(len(first) - 1):
        is_random = uniform(rng) * (len(first) - 1) < epsilon
        size = _OVERRIDING if is_random else _SLIGHT * mean_abs_td_error + 1e-100
        for choice in range(first[auction], first[auction + 1]):
            bidding.totals[choice] += size * uniform(rng)


@inner_kernel
def is_travelling(
    explorer: Explorer, share: float, steps: int, begins: bool, horizon: float, rng: Rng
) -> bool:
    """Go on with a journey, or set out on one if journeys have had less than their share of the steps."""
    counts, journey = explorer.counts, explorer.journey
    if begins or journey.steps_left <= 0:
        share *= max(0.0, counts.repeated_rewards - _CHANCE_REPEATS) / (1.0 - _CHANCE_REPEATS)
        is_owed = counts.journey_steps < share * min(steps, math.sqrt(_JOURNEY_DECAY * steps))
        sets_out = is_owed and uniform(rng) < (0.5 if begins else 1.0 / horizon)
        journey.steps_left = max(_SHORTEST_JOURNEY, int(_HORIZONS * horizon)) if sets_out else 0
    if journey.steps_left <= 0:
        return False
    journey.steps_left -= 1
    counts.journey_steps += 1
    return True


@inner_kernel
def bid_novelty(explorer: Explorer, totals: Floats, cell: int, last: Ints, begins: bool, rng: Rng) -> None:
    """Replace the totals with each choice's novelty.

    A cell may take many steps to cross, so while it stays the same, the last choices are held: for n steps
    or more with chance 1 / n (Dabney and others, 2021).
    """
    journey = explorer.journey
    for choice, pair in enumerate(explorer.pairs[cell]):
        totals[choice] = _novelty_of(explorer, pair) * (1.0 + _SLIGHT * uniform(rng))
    holds = not begins and cell == journey.last_cell and uniform(rng) * (journey.held + 2) > 1
    journey.held = journey.held + 1 if holds else 0
    for auction in range(0 if begins else len(last)):
        totals[last[auction]] *= _OVERRIDING if holds else 1.0 + 2 * _SLIGHT


@inner_kernel
def find_cell(explorer: Explorer, readings: Floats, messages: Levels) -> int:
    """Return the cell of a message list, entering it if it is new."""
    key = np.uint64(0)
    for field, width in enumerate(explorer.widths):
        band = np.int64(messages[field])
        if width:
            band = np.int64(np.floor(min(max(readings[field] / width, -1e15), 1e15)))
        if band:
            key += np.uint64(band) * scramble(np.uint64(field + 1))
    key = scramble(key + np.uint64(1)) | np.uint64(1 << 63)
    mask = len(explorer.keys) - 1
    cell = home = int(np.int64(key & np.uint64(mask)))
    for probe in range(_PROBES):
        cell = (home + probe) & mask
        if explorer.keys[cell] == key:
            return cell
        if not explorer.keys[cell]:
            explorer.cells[explorer.counts.cells] = cell
            explorer.counts.cells += 1
            break
    explorer.keys[cell], explorer.novelty[cell] = key, 1.0
    for pair in explorer.pairs[cell]:
        pair.tries = pair.successor = 0
    return cell


@inner_kernel
def note_arrival(explorer: Explorer, chosen: Ints, cell: int, rng: Rng) -> None:
    """Note that the last choices led to this cell; to -1 if they ended the episode."""
    origin = explorer.journey.last_cell
    for choice in chosen:  # it may take many steps to cross a coarse cell
        pair = explorer.pairs[origin, choice]
        if cell != origin or not pair.successor or uniform(rng) < _SELF_LOOP_RATE:
            pair.successor = cell + 1
    _update_novelty(explorer, origin)


@inner_kernel
def note_choices(explorer: Explorer, cell: int, chosen: Ints, forbidden: Flags, steps: int) -> None:
    """Count a try of each of these choices."""
    pairs = explorer.pairs[cell]
    explorer.journey.last_cell = cell
    for choice, pair in enumerate(pairs):
        if forbidden[choice] and not pair.tries:
            pair.tries = _MASKED
        elif not forbidden[choice] and pair.tries >= _MASKED:
            pair.tries = 0
    for choice in chosen:
        pairs[choice].tries += 1
    recurs = pairs[chosen[0]].tries > 1
    for width in explorer.widths:  # only a message list without quantities can recur, whatever its cell does
        if width:
            recurs = False
            break
    explorer.counts.recurrence += (recurs - explorer.counts.recurrence) / min(steps, _SPAN)


@inner_kernel
def note_payoff(explorer: Explorer, choice: int, reward: float) -> None:
    counts = explorer.counts
    counts.repeated_rewards += ((reward == explorer.last_rewards[choice]) - counts.repeated_rewards) / _SPAN
    explorer.last_rewards[choice] = reward


@inner_kernel
def note_visit(explorer: Explorer, cell: int, choice: int, row: int, steps: int) -> None:
    """Note the row of the replay buffer on which the first auction made this choice, for `next_visit`."""
    pair = explorer.pairs[cell, choice]
    if not pair.latest:
        explorer.tried[explorer.counts.pairs, 0] = cell
        explorer.tried[explorer.counts.pairs, 1] = choice
        explorer.counts.pairs += 1
    explorer.previous[row], pair.latest = pair.latest, steps


@inner_kernel
def next_visit(explorer: Explorer, replay: ReplayBuffer, oldest: int, rng: Rng) -> int:
    """Pick a pair, and return the time of each of its visits in turn; -1 if they are too old."""
    cell, choice = explorer.tried[below(rng, explorer.counts.pairs)]
    pair = explorer.pairs[cell, choice]
    time: int = (pair.cursor if pair.cursor > oldest else pair.latest) - 1
    if time < oldest:
        return -1
    pair.cursor = explorer.previous[row_of(replay, time)]
    return time


@kernel
def pass_novelty_back(explorer: Explorer, pairs: int) -> None:
    """Update the cells of about this many pairs, going on from newest to oldest."""
    counts = explorer.counts
    for _ in range(min(counts.cells, 1 + pairs // len(explorer.last_rewards))):
        counts.cursor = (counts.cursor or counts.cells) - 1
        _update_novelty(explorer, explorer.cells[counts.cursor])


@inner_kernel
def _novelty_of(explorer: Explorer, pair: Pair) -> float:
    own = 1.0 / (1.0 + pair.tries)
    return float(
        max(own, _NOVELTY_DISCOUNT * explorer.novelty[pair.successor - 1]) if pair.successor else own
    )


@inner_kernel
def _update_novelty(explorer: Explorer, cell: int) -> None:
    most = explorer.novelty[cell] = 0.0  # so that a move that stays here gains nothing by it
    for pair in explorer.pairs[cell]:
        most = max(most, _novelty_of(explorer, pair))
    explorer.novelty[cell] = most
