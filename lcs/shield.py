"""A shield (Alshiekh and others, 2018) enforces guards: it adds their flags to those of the mask."""

from collections import defaultdict
from itertools import islice, product
from typing import Any, NamedTuple

import numpy as np

from ga.support.compiled import Held, contents_of, inlined_kernel, kernel
from lcs.arrays import Flags, Floats, Ints, Words, copy_into
from lcs.auction import (
    Auctions,
    auctions_for,
    best_choice,
    choice_owners,
    combination_flag,
    find_winners,
    list_combinations,
)
from lcs.detectors.formulas import Formula, Program, Term, TermKind, assemble, compute
from lcs.detectors.grid import find_things
from lcs.guards import Guard, ValueRange
from lcs.message_list import Interface

_MOST_POINTS = 5_000  # at which the guards are tried against each other, shared equally among them
_NO_MASK = np.zeros(0, np.uint8)


class GuardArrays(NamedTuple):
    """Guards, as kernels see them. Each limit has a formula of its own."""

    program: Program
    boards: Words
    owners: Ints  # by limit: its guard
    intervals: Floats  # by limit: the fields of its `ValueRange`
    bars: Flags  # (guards, flags): what each rules out while it holds
    holding: Flags  # by guard
    auctions: Auctions
    zeros: Floats  # by choice
    chosen: Ints  # scratch space, by auction


class Shield:
    """Applies an interface's guards to the flags of some auctions; see `lcs.auction.find_winners`.

    Attributes
    ----------
    bars
        (guards, flags). There are flags for combinations only if a guard forbids one across auctions.
    """

    def __init__(self, interface: Interface, auctions: Auctions) -> None:
        self._guards = interface.guards
        rows = [_bar(guard, interface, auctions) for guard in interface.guards]
        width = max(map(len, rows))
        self.bars = np.array([_padded(row, width) for row in rows])
        limits = [limit for guard in interface.guards for limit in guard.limits]
        program = assemble([limit.formula for limit in limits], interface.detectors.grid)
        self._arrays = GuardArrays(
            program=program,
            boards=np.zeros((len(program.things), interface.detectors.grid.height), np.uint64),
            owners=np.repeat(np.arange(len(rows)), [len(guard.limits) for guard in interface.guards]),
            intervals=np.reshape([limit.interval() for limit in limits], (-1, 3)),
            bars=self.bars,
            holding=np.zeros(len(rows), np.uint8),
            auctions=auctions,
            zeros=np.zeros(auctions.first[-1]),
            chosen=np.zeros(len(auctions.first) - 1, np.int64),
        )
        self._held = Held((self._arrays,))

    def restrain(self, readings: Floats, flags: Flags, *, strict: bool = True) -> Flags:
        """Return rows of a mask's flags, with those of the guards that hold on each row of readings.

        Where they would leave no action, raise an error or, unless `strict`, keep the mask's flags alone.
        """
        result = _padded(flags, self.bars.shape[1])
        row = _restrain(self._held, readings, result, np.empty(result.shape[1], np.uint8), strict)
        if row >= 0:
            raise ValueError(self.complaint(self.holding(), flags[row]) + " on this observation")
        return result

    def holding(self) -> list[int]:
        """Return the guards that held on the last row."""
        return list(np.flatnonzero(self._arrays.holding).tolist())

    def overruling(self, totals: Floats, flags: Flags) -> list[int]:
        """Return those of them that rule out what would have won under a mask's flags alone."""
        first = self._arrays.auctions.first
        chosen = self._arrays.chosen
        find_winners(self._arrays.auctions, totals, flags, chosen)
        places = list(chosen)
        if self.bars.shape[1] > first[-1]:
            places.append(combination_flag(first, chosen))
        return [guard for guard in self.holding() if self.bars[guard, places].any()]

    def leaves_action(self, guards: Any, flags: Flags = _NO_MASK) -> bool:
        barred = _padded(self.bars[guards].any(axis=0), len(flags))
        return _is_open(self._arrays, barred | _padded(flags, len(barred)))

    def complaint(self, guards: list[int], flags: Flags = _NO_MASK) -> str:
        """Name the fewest of these guards that leave no action under a mask's flags."""
        if not self.leaves_action(guards):
            flags = _NO_MASK
        needed = guards
        for guard in guards:
            if not self.leaves_action(others := [other for other in needed if other != guard], flags):
                needed = others
        names = " and ".join(f"{self._guards[guard].text!r:.200}" for guard in needed)
        if flags.any():
            return f"the action mask and the guard{'s' * (len(needed) > 1)} {names} leave no action"
        if len(needed) == 1:
            return f"the guard {names} leaves no action"
        return f"the guards {names} contradict each other, and leave no action"


def check_guards(interface: Interface) -> None:
    """Refuse guards that leave no action at some point where one of them holds.

    Each is tried against those that test nothing but what it tests. Whether the tests of different features
    can hold at once depends on the environment, so is left open.
    """
    shield = Shield(interface, auctions_for(interface.guarded_offers, interface.sizes))
    tests = defaultdict(list)
    for place, guard in enumerate(interface.guards):
        for limit in guard.limits:
            tests[limit.formula].append((place, limit.interval(as_written=True)))
    tables = [_truth_table(formula, its, interface) for formula, its in tests.items()]
    tested = np.zeros((len(tests), len(interface.guards)), bool)  # whether each guard tests each formula
    for row, its in zip(tested, tests.values(), strict=True):
        row[[place for place, _ in its]] = True
    counts = tested.sum(axis=0)
    most = _MOST_POINTS // len(interface.guards)
    for place, formulas in enumerate(tested.T):
        rivals = tested[formulas].sum(axis=0) == counts
        own_rows = [tables[f][np.flatnonzero(tables[f][:, place])[:most]] for f in np.flatnonzero(formulas)]
        for rows in islice(product(*own_rows), most):
            holding = np.flatnonzero(np.all([rivals, *rows], axis=0))
            if not shield.leaves_action(holding):
                raise ValueError(shield.complaint(holding.tolist()))


def _truth_table(formula: Formula, tests: list[tuple[int, ValueRange]], interface: Interface) -> Any:
    """Return (values, guards): whether each guard's tests of a formula hold, just above each end."""
    ends = np.unique([(-np.inf, above, top) for _, (above, top, _) in tests])
    values = np.nextafter(ends, np.inf)
    whole = np.ceil(values)
    source = interface.sources[formula[0].source]
    if formula == (Term(TermKind.READING, formula[0].source),) and source.thresholds is None:
        values = whole.clip(source.start, source.start + source.size - 1)
    elif ((whole == values) | (whole == ends + 1)).all():  # it may take only whole values
        values = whole
    table = np.ones((len(values), len(interface.guards)), bool)
    for guard, (above, top, negated) in tests:
        table[:, guard] &= ((above < values) & (values <= top)) != negated
    return table


def _bar(guard: Guard, interface: Interface, auctions: Auctions) -> Any:
    """Flag the choices that a guard rules out or, if it forbids across auctions, their combinations."""
    choices = np.arange(auctions.first[-1])
    owners = choice_owners(auctions)
    outside = np.zeros(len(choices), bool)
    for part, low, high in guard.spans:
        auction, stride, size = auctions.outputs[part].item()
        values = np.take(interface.outputs[part].values, (choices - auctions.first[auction]) // stride % size)
        outside |= (owners == auction) & ((values < low) | (values > high))
    if not guard.forbids:
        return outside
    if len(named := np.unique(owners[outside])) <= 1:
        return ~outside & (owners[:, None] == named).all(axis=1)
    return np.append(np.zeros_like(outside), ~outside[list_combinations(auctions)].any(axis=1))


def _padded(flags: Any, width: int) -> Flags:
    """Return a copy with at least so many flags in each row."""
    padded = np.zeros((*flags.shape[:-1], max(width, flags.shape[-1])), np.uint8)
    padded[..., : flags.shape[-1]] = flags
    return padded


@kernel
def _restrain(
    held: Held[tuple[GuardArrays]], readings: Floats, flags: Flags, scratch: Flags, strict: bool
) -> int:
    """Add the guards' flags to each row. If `strict`, return the first that has no action left; else -1."""
    arrays = contents_of(held)[0]
    for row in range(len(readings)):
        _find_holding(arrays, readings[row])
        copy_into(flags[row], scratch)
        for guard in range(len(arrays.holding)):
            for flag in range(arrays.bars.shape[1] if arrays.holding[guard] else 0):
                scratch[flag] |= arrays.bars[guard, flag]
        if _is_open(arrays, scratch):
            copy_into(scratch, flags[row])
        elif strict:
            return row
    return -1


@inlined_kernel
def _find_holding(arrays: GuardArrays, readings: Floats) -> None:
    find_things(arrays.program.grid, arrays.program.things, readings, arrays.boards)
    arrays.holding[:] = True
    for limit, guard in enumerate(arrays.owners):
        value = compute(arrays.program, limit, readings, arrays.boards, arrays.zeros, 0)
        above, top, negated = arrays.intervals[limit]
        if ((above == -np.inf or value > above) and value <= top) == bool(negated):
            arrays.holding[guard] = False


@kernel
def _is_open(arrays: GuardArrays, flags: Flags) -> bool:
    """Say whether the flags allow any action."""
    first = arrays.auctions.first
    chosen = arrays.chosen
    for auction in range(len(chosen)):
        if best_choice(arrays.zeros, flags, first[auction], first[auction + 1]) < 0:
            return False
    if len(flags) == first[-1]:
        return True
    find_winners(arrays.auctions, arrays.zeros, flags, chosen)
    for choice in chosen:
        if flags[choice]:
            return False
    return not flags[combination_flag(first, chosen)]
