"""The inner loops of imitation. A case is one message list, with the teacher's regret for each choice."""

from typing import NamedTuple

import numpy as np

from ga.support.compiled import inner_kernel, kernel
from lcs.arrays import Flags, Floats, Genes, Ints, Levels, Words
from lcs.auction.choices import find_winners
from lcs.auction.decision import Bidders, Floor, pool_bids
from lcs.population.store import (
    FIRST_ROW,
    ORDERED,
    SIZE,
    gene_ends,
    gene_without,
    list_slots,
    make_gene,
    match,
)

_MOST_PASSES = 40


class Stakes(NamedTuple):
    """What a rule would gain, or lose, by deciding each of some cases."""

    cases: Ints
    gains: Floats


class Scratch(NamedTuple):
    sums: Floats  # (levels of all fields,)
    tested: Ints  # (fields,)
    tolls: Floats  # (fields,): what a bound on each costs, in prices


class Verdicts(NamedTuple):
    """What a policy makes of some cases."""

    totals: Floats  # (cases, choices): the pooled bids
    chosen: Ints  # (cases, auctions)
    forbidden: Flags  # (cases, flags)
    matched: Words  # the rules that match any case


@kernel
def appraise(bidders: Bidders, floor: Floor, messages: Levels, verdicts: Verdicts) -> None:
    """Hold the auctions for each row of `messages`, under that row's flags, and fill in the verdicts."""
    offers = bidders.population.offers
    for case in range(len(messages)):
        match(bidders.population, messages[case], floor.matched)
        slots = floor.slots[: list_slots(floor.matched, 0, 1, floor.slots)]
        pool_bids(bidders.pooling, slots, offers, bidders.menu, bidders.bids, bidders.weights, floor.totals)
        find_winners(bidders.auctions, floor.totals[0], verdicts.forbidden[case], verdicts.chosen[case])
        for choice in range(floor.totals.shape[1]):
            verdicts.totals[case, choice] = floor.totals[0, choice]
        for word in range(len(floor.matched)):
            verdicts.matched[word] |= floor.matched[word]


@inner_kernel
def _list_tested(fields: Ints, condition: Genes, tested: Ints) -> int:
    """Write the fields that a condition tests into `tested`, and return how many."""
    count = 0
    for field in range(len(condition)):
        tested[count] = field
        count += condition[field] != fields[field, SIZE] - 1
    return count


@inner_kernel
def _misses(condition: Genes, tested: Ints, message: Levels) -> tuple[int, int]:
    """Count the tests that a message fails. If it fails one, the second number is that field."""
    count = missed = 0
    for field in tested:
        low, high = gene_ends(condition[field])
        below, above = message[field] < low, message[field] > high
        fails = below & above if low > high else below | above
        count += fails
        missed += fails * field
    return count, missed


@kernel
def find_deciders(
    fields: Ints, conditions: Genes, choices: Ints, cases: tuple[Levels, Floats], deciders: Ints, spare: Ints
) -> None:
    """Write each case's first and second rule that match with an allowed choice, or the number of rules."""
    messages, regrets = cases
    for case in range(len(messages)):
        deciders[0, case] = deciders[1, case] = len(choices)
    for rule in range(len(choices) - 1, -1, -1):
        condition = conditions[rule]
        tested = spare[: _list_tested(fields, condition, spare)]
        for case in range(len(messages)):
            if _misses(condition, tested, messages[case])[0] == 0 and regrets[choices[rule], case] < np.inf:
                deciders[0, case], deciders[1, case] = rule, deciders[0, case]


@inner_kernel
def _tally(fields: Ints, messages: Levels, stakes: Stakes, condition: Genes, scratch: Scratch) -> float:
    """Sum, for each level of each field, the gains that pass every test on the other fields.

    Return the sum of the gains that pass every test.
    """
    tested = scratch.tested[: _list_tested(fields, condition, scratch.tested)]
    sums, covered = scratch.sums, 0.0
    for row in range(len(sums)):
        sums[row] = 0.0
    for place in range(len(stakes.cases)):
        message, gain = messages[stakes.cases[place]], stakes.gains[place]
        count, missed = _misses(condition, tested, message)
        if count == 1:
            sums[fields[missed, FIRST_ROW] + message[missed]] += gain
        elif count == 0:
            covered += gain
            for field in range(len(fields)):
                sums[fields[field, FIRST_ROW] + message[field]] += gain
    return covered


@inner_kernel
def _charge(low: int, high: int, size: int, ordered: int, price: float) -> float:
    """Charge for each end of a range that excludes something, or once for a test of equality."""
    ends = int(low > 0) + int(high < size - 1)
    return price * (ends if ordered and low <= high else min(ends, 1))


@inner_kernel
def _best_gene(sums: Floats, ordered: int, price: float) -> tuple[float, int]:
    """Return the highest sum less its charge over the levels that one gene can accept, and that gene."""
    size, total = len(sums), 0.0
    for level in range(size):
        total += sums[level]
    best, gene, run, start = total, size - 1, 0.0, 0
    for level in range(size):
        if level and (not ordered or run < -price * (start == 0)):  # Kadane's method
            run, start = 0.0, level
        run += sums[level]
        value = run - _charge(start, level, size, ordered, price)
        if value > best:
            best, gene = value, make_gene(start, level)
    for level in range(0 if ordered or size < 3 else size):
        if total - sums[level] - price > best + 1e-3 * price:
            best, gene = total - sums[level] - price, gene_without(level, size)
    return best, gene


@kernel
def climb(
    fields: Ints, messages: Levels, stakes: Stakes, condition: Genes, price: float, scratch: Scratch
) -> tuple[float, int]:
    """Change a condition, one field at a time, to cover the most gain less `price` for each bound.

    Return that amount, and the passes over the cases that it took.
    """
    passes = 0
    while True:
        passes += 1
        covered, charges = _tally(fields, messages, stakes, condition, scratch), 0.0
        rise, chosen, gene = 1e-3 * price, -1, 0
        for field in range(len(fields)):
            size, first, ordered = fields[field, SIZE], fields[field, FIRST_ROW], fields[field, ORDERED]
            low, high = gene_ends(int(condition[field]))
            toll = price * scratch.tolls[field]
            charge = _charge(low, high, size, ordered, toll)
            charges += charge
            value, best = _best_gene(scratch.sums[first : first + size], ordered, toll)
            if value - (covered - charge) > rise:
                rise, chosen, gene = value - (covered - charge), field, best
        if chosen < 0 or passes == _MOST_PASSES:
            return covered - charges, passes
        condition[chosen] = gene
