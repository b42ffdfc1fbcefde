"""Holding guards. Before each auction they add to the flags of a mask, from the exact readings."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ga.support.compiled import inlined_kernel, kernel
from ga.support.held import Held, contents_of
from lcs.arrays import Flags, Floats, Ints, Words
from lcs.auction.choices import AUCTION, Auctions, arrange, best_choice, find_winners, joined_by, settings_of
from lcs.auction.masks import MAX_COMBINATIONS
from lcs.detectors.computing import Program, assemble, compute
from lcs.detectors.formulas import Formula, Kind, Term
from lcs.detectors.grid import sight
from lcs.guards import Guard, Limit, forbidden_offers
from lcs.message_list import Body

_MOST_POINTS = 1_000  # at which one guard is tried against the others


class Watch(NamedTuple):
    """Guards, as kernels see them. Each limit has a formula of its own."""

    program: Program
    boards: Words
    cuts: Floats  # (limits, 2)
    limits: Ints  # (limits, 2): its guard, and whether it is negated
    bars: Flags  # (guards, flags): what each rules out while it holds
    holding: Flags  # by guard
    auctions: Auctions
    zeros: Floats  # by choice
    chosen: Ints  # scratch space, by auction


class Warden:
    """Applies a body's guards to the flags of some auctions; see `lcs.auction.choices.find_winners`.

    Attributes
    ----------
    bars
        (guards, flags). There are flags for combinations only if a guard forbids one across auctions.
    """

    def __init__(self, body: Body, auctions: Auctions) -> None:
        self._guards, self._auctions = body.guards, auctions
        rows = [_bar(guard, body, auctions) for guard in body.guards]
        self.bars = np.array([_padded(row, max(map(len, rows))) for row in rows])
        limits = [(place, limit) for place, guard in enumerate(body.guards) for limit in guard.limits]
        program = assemble([limit.formula for _, limit in limits], body.detectors.grid)
        self._watch = Watch(
            program=program,
            boards=np.zeros((len(program.things), body.detectors.grid.height), np.uint64),
            cuts=np.array([limit.cuts for _, limit in limits], np.float64).reshape(-1, 2),
            limits=np.array([(place, limit.negated) for place, limit in limits], np.int64).reshape(-1, 2),
            bars=self.bars,
            holding=np.zeros(len(rows), np.uint8),
            auctions=auctions,
            zeros=np.zeros(auctions.first[-1]),
            chosen=np.zeros(len(auctions.first) - 1, np.int64),
        )
        self._held = Held((self._watch,))

    def restrain(self, readings: Floats, flags: Flags, *, strict: bool = True) -> Flags:
        """Return rows of a mask's flags, with those of the guards that hold on each row of readings.

        Where they would leave no action, raise an error or, unless `strict`, keep the mask's flags alone.
        """
        given = _padded(flags, self.bars.shape[1])
        result = np.empty_like(given, order="C")
        row = _restrain(self._held, readings, np.ascontiguousarray(given), result, strict)
        if row >= 0:
            holding = np.flatnonzero(self._watch.holding).tolist()
            raise ValueError(self.complaint(holding, given[row]) + " on this observation")
        return result

    def holding(self) -> list[int]:
        """Return the guards that held on the last row."""
        return list(np.flatnonzero(self._watch.holding).tolist())

    def overruling(self, totals: Floats, flags: Flags) -> list[int]:
        """Return those of them that rule out what would have won under a mask's flags alone."""
        first, chosen = self._auctions.first, self._watch.chosen.copy()
        find_winners(self._auctions, totals, flags, chosen)
        places = chosen.tolist()
        if self.bars.shape[1] > first[-1]:
            places.append(
                first[-1] + np.ravel_multi_index(tuple(chosen - first[:-1]), np.diff(first).tolist())
            )
        return [guard for guard in self.holding() if self.bars[guard, places].any()]

    def leaves_action(self, guards: Sequence[int], flags: Flags) -> bool:
        barred = _padded(np.asarray(self.bars[list(guards)].any(axis=0), np.uint8), len(flags))
        return bool(_is_open(self._watch, barred | _padded(flags, len(barred))))

    def complaint(self, guards: Sequence[int], flags: Flags) -> str:
        """Name the fewest of these guards that leave no action under a mask's flags."""
        flags = flags if self.leaves_action(guards, 0 * flags) else 0 * flags
        needed = list(guards)
        for guard in guards:
            if not self.leaves_action(others := [other for other in needed if other != guard], flags):
                needed = others
        names = " and ".join(f"{self._guards[guard].text!r:.200}" for guard in needed)
        if flags.any():
            return f"the action mask and the guard{'s' * (len(needed) > 1)} {names} leave no action"
        if len(needed) == 1:
            return f"the guard {names} leaves no action"
        return f"the guards {names} contradict each other, and leave no action"


def check_guards(body: Body) -> None:
    """Refuse guards that leave no action for some values of what one of them tests.

    Whether the tests of different features can hold at once depends on the environment, so is left open.
    """
    sizes = [output.size for output in body.outputs]
    warden = Warden(body, arrange(sizes, joined_by(forbidden_offers(body.guards, body.outputs), sizes)))
    tested = [frozenset(limit.formula for limit in guard.limits) for guard in body.guards]
    for formulas in dict.fromkeys(tested):
        rivals = {place: body.guards[place] for place, its in enumerate(tested) if its <= formulas}
        limits = [limit for guard in rivals.values() for limit in guard.limits]
        values = [sorted(set(_corners(formula, limits, body))) for formula in formulas]
        for point in itertools.islice(itertools.product(*values), _MOST_POINTS):
            at = dict(zip(formulas, point, strict=True))
            holding = [
                n for n, guard in rivals.items() if all(_holds(t, at[t.formula]) for t in guard.limits)
            ]
            if not warden.leaves_action(holding, np.zeros(0, np.uint8)):
                raise ValueError(warden.complaint(holding, np.zeros(0, np.uint8)))


def _corners(formula: Formula, limits: Sequence[Limit], body: Body) -> Iterator[float]:
    """Yield the least value in each stretch between the ends of the limits on a formula."""
    ends = [end for limit in limits if limit.formula == formula for end in (limit.above, limit.top)]
    cuts, source = [end for end in ends if end is not None], body.sources[formula[0].source]
    if formula == (Term(Kind.READING, formula[0].source),) and source.thresholds is None:
        values = range(source.start, source.start + source.size)
        yield from (value for value in (source.start, *(math.floor(c) + 1 for c in cuts)) if value in values)
    elif all(math.floor(cut) + 1 == math.nextafter(cut, math.inf) or cut == int(cut) for cut in cuts):
        yield from (-math.inf, *(math.floor(cut) + 1 for cut in cuts))  # it may take only whole values
    else:
        yield from (-math.inf, *(math.nextafter(cut, math.inf) for cut in cuts))


def _holds(limit: Limit, value: float) -> bool:
    inside = (limit.above is None or value > limit.above) and (limit.top is None or value <= limit.top)
    return inside != limit.negated


def _bar(guard: Guard, body: Body, auctions: Auctions) -> Flags:
    """Flag the choices that a guard rules out or, if it forbids across auctions, their combinations."""
    first, ranges, counts = auctions.first, guard.settings(body.outputs), np.diff(auctions.first).tolist()
    parts = [part for part, (low, high) in ranges.items() if high - low < body.outputs[part].size - 1]
    own = np.repeat(np.arange(len(counts)), counts)[:, None] == auctions.outputs[parts, AUCTION]
    settings = settings_of(auctions, np.arange(first[-1])[:, None])[:, parts]
    lows, highs = np.array([ranges[part] for part in parts], np.int64).reshape(-1, 2).T
    outside = (own & ((settings < lows) | (settings > highs))).any(axis=1)
    if not guard.forbids:
        return np.asarray(outside, np.uint8)
    if len(set(auctions.outputs[parts, AUCTION].tolist())) <= 1:
        return np.asarray(own.all(axis=1) & ~outside, np.uint8)
    if math.prod(counts) > MAX_COMBINATIONS:
        raise ValueError(
            f"the guard {guard.text!r} ties together lists of rules that have over {MAX_COMBINATIONS:,} "
            "combinations in all: let the same rules set the parts that it names"
        )
    chosen = np.indices(counts).reshape(len(counts), -1).T + first[:-1]
    return np.concatenate([np.zeros(first[-1], np.uint8), ~outside[chosen].any(axis=1)])


def _padded(flags: Flags, width: int) -> Flags:
    if flags.shape[-1] >= width:
        return flags
    padded = np.zeros((*flags.shape[:-1], width), np.uint8)
    padded[..., : flags.shape[-1]] = flags
    return padded


@kernel
def _restrain(held: Held[tuple[Watch]], readings: Floats, given: Flags, result: Flags, strict: bool) -> int:
    """Fill each row of `result`. If `strict`, return the first that has no action left; else -1."""
    watch = contents_of(held)[0]
    for row in range(len(readings)):
        _find_holding(watch, readings[row])
        for flag in range(given.shape[1]):
            result[row, flag] = given[row, flag]
        for guard in range(len(watch.holding)):
            for flag in range(watch.bars.shape[1] if watch.holding[guard] else 0):
                result[row, flag] |= watch.bars[guard, flag]
        if not _is_open(watch, result[row]):
            if strict:
                return row
            for flag in range(given.shape[1]):
                result[row, flag] = given[row, flag]
    return -1


@inlined_kernel
def _find_holding(watch: Watch, readings: Floats) -> None:
    sight(watch.program.grid, watch.program.things, readings, watch.boards)
    for guard in range(len(watch.holding)):
        watch.holding[guard] = True
    for limit in range(len(watch.limits)):
        value = compute(watch.program, limit, readings, watch.boards, watch.zeros, 0)
        above, top = watch.cuts[limit, 0], watch.cuts[limit, 1]
        if ((above == -np.inf or value > above) and value <= top) == bool(watch.limits[limit, 1]):
            watch.holding[watch.limits[limit, 0]] = False


@kernel
def _is_open(watch: Watch, flags: Flags) -> bool:
    """Say whether the flags allow any action."""
    first, chosen, combination = watch.auctions.first, watch.chosen, 0
    for auction in range(len(chosen)):
        if best_choice(watch.zeros, flags, first[auction], first[auction + 1]) < 0:
            return False
    if len(flags) == first[-1]:
        return True
    find_winners(watch.auctions, watch.zeros, flags, chosen)
    for auction in range(len(chosen)):
        if flags[chosen[auction]]:
            return False
        combination = combination * (first[auction + 1] - first[auction]) + chosen[auction] - first[auction]
    return not flags[first[-1] + combination]
