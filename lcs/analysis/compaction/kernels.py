"""The inner loops of imitation. A case is one message list, with the agent's regret for each offer."""

from typing import NamedTuple

import numpy as np

from ga.support.compiled import inlined_kernel, kernel
from lcs.arrays import Floats, Genes, Ints, Levels
from lcs.auction.decision import Bidders, Floor, pool_bids
from lcs.population.store import FIRST_ROW, ORDERED, SIZE, gene_ends, list_slots, make_gene, match

_MOST_PASSES = 40


class Stakes(NamedTuple):
    """What a rule would gain, or lose, by deciding each of some cases."""

    cases: Ints
    gains: Floats


class Scratch(NamedTuple):
    sums: Floats  # (levels of all fields,)
    tested: Ints  # (fields,)


@kernel
def appraise(bidders: Bidders, floor: Floor, messages: Levels, totals: Floats) -> None:
    """Write the pooled bids for each row of `messages` into that row of `totals`."""
    for case in range(len(messages)):
        match(bidders.fields, bidders.accepting, messages[case], floor.matched)
        slots = floor.slots[: list_slots(floor.matched, 0, 1, floor.slots)]
        pool_bids(bidders.pooling, slots, bidders.offers, bidders.bids, bidders.weights, floor.totals)
        for offer in range(totals.shape[1]):
            totals[case, offer] = floor.totals[0, offer]


@inlined_kernel
def _list_tested(fields: Ints, condition: Genes, tested: Ints) -> int:
    """Write the fields that a condition tests into `tested`, and return how many."""
    count = 0
    for field in range(len(condition)):
        tested[count] = field
        count += condition[field] != fields[field, SIZE] - 1
    return count


@inlined_kernel
def _misses(condition: Genes, tested: Ints, message: Levels) -> tuple[int, int]:
    """Count the tests that a message fails. If it fails one, the second number is that field."""
    count = missed = 0
    for field in tested:
        low, high = gene_ends(condition[field])
        fails = (message[field] < low) | (message[field] > high)
        count += fails
        missed += fails * field
    return count, missed


@kernel
def find_deciders(
    fields: Ints, conditions: Genes, offers: Ints, cases: tuple[Levels, Floats], deciders: Ints, spare: Ints
) -> None:
    """Write each case's first and second rule that match with an allowed offer, or the number of rules."""
    messages, regrets = cases
    for case in range(len(messages)):
        deciders[0, case] = deciders[1, case] = len(offers)
    for rule in range(len(offers) - 1, -1, -1):
        condition = conditions[rule]
        tested = spare[: _list_tested(fields, condition, spare)]
        for case in range(len(messages)):
            if _misses(condition, tested, messages[case])[0] == 0 and regrets[offers[rule], case] < np.inf:
                deciders[0, case], deciders[1, case] = rule, deciders[0, case]


@inlined_kernel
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


@inlined_kernel
def _charge(low: int, high: int, size: int, ordered: int, price: float) -> float:
    """Charge for each end of a range that excludes something, or once for a test of equality."""
    ends = int(low > 0) + int(high < size - 1)
    return price * (ends if ordered else min(ends, 1))


@inlined_kernel
def _best_range(sums: Floats, ordered: int, price: float) -> tuple[float, int, int]:
    """Return the highest sum less its charge over a range of levels, and that range (Kadane)."""
    size = len(sums)
    best, low, high = 0.0, 0, size - 1
    for level in range(size):
        best += sums[level]
    run, start = 0.0, 0
    for level in range(size):
        if level and (not ordered or run < -price * (start == 0)):
            run, start = 0.0, level
        run += sums[level]
        value = run - _charge(start, level, size, ordered, price)
        if value > best:
            best, low, high = value, start, level
    return best, low, high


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
            charge = _charge(low, high, size, ordered, price)
            charges += charge
            value, low, high = _best_range(scratch.sums[first : first + size], ordered, price)
            if value - (covered - charge) > rise:
                rise, chosen, gene = value - (covered - charge), field, make_gene(low, high)
        if chosen < 0 or passes == _MOST_PASSES:
            return covered - charges, passes
        condition[chosen] = gene
