"""Scoring a candidate rule on a batch of updates, 64 at a time, which is far cheaper than letting it live."""

from typing import NamedTuple

import numpy as np

from ga.support.compiled import inlined_kernel, kernel, shared_inner_kernel
from lcs.arrays import Floats, Genes, Ints, Levels, Structs, Words, copy_into
from lcs.auction import ANY, Coverage
from lcs.bitsets import bit, count_bits, masked_add, masked_sum
from lcs.bucket_brigade import Brigade, TDBatch
from lcs.discovery.operators import Brood, new_brood
from lcs.parameters import QConstants
from lcs.population import fields_in_use, gene_ends, next_field


class LevelIndex(NamedTuple):
    """The entries of a batch, as bitsets by the levels of their messages."""

    fields: Structs  # as in a population
    up_to: Words  # (levels of all fields, words): the entries on this level or a lower one
    found: Words


def new_level_index(fields: Structs, entries: int) -> LevelIndex:
    words = -(-entries // 64)
    return LevelIndex(fields, np.zeros((fields.levels.sum(), words), np.uint64), np.zeros(words, np.uint64))


@kernel
def index_entries(index: LevelIndex, messages: Levels, rows: Ints, wanted: Ints) -> None:
    """Index the `wanted` fields of these rows of messages. No condition may then test another field."""
    fields, up_to = index.fields, index.up_to
    for field in wanted:
        up_to[fields[field].first_row : fields[field].first_row + fields[field].levels] = 0
    for entry in range(len(rows)):
        column = np.uint64(entry >> 6)
        mask = bit(entry)
        message = messages[rows[entry]]
        for field in wanted:
            at = np.uint64(field)
            up_to[np.uint64(fields[at].first_row + message[at]), column] |= mask
    for field in wanted:
        for level in range(fields[field].first_row + 1, fields[field].first_row + fields[field].levels):
            lower = up_to[level - 1]
            upper = up_to[level]
            for word in range(len(upper)):
                upper[word] |= lower[word]


@inlined_kernel
def look_up(index: LevelIndex, condition: Genes, among: Words) -> None:
    """Leave in `index.found` those of a set of entries on which the condition holds."""
    fields, found = index.fields, index.found
    copy_into(among, found)
    following = next_field(fields, -1)
    while following < len(fields):
        field = np.uint64(following)
        following = next_field(fields, following)
        if condition[field] == fields[field].levels - 1:
            continue
        low, high = gene_ends(np.int64(condition[field]))
        inside = index.up_to[fields[field].first_row + high]
        beneath = index.up_to[fields[field].first_row + max(0, low - 1)]
        # The levels between the two ends are where these sets differ; crossed ends ask for the others.
        kept = ~np.uint64(0) if low else np.uint64(0)
        flipped = ~np.uint64(0) if low > high else np.uint64(0)
        for word in range(len(found)):
            found[word] &= inside[word] ^ (beneath[word] & kept) ^ flipped


class Scorer(NamedTuple):
    """A batch, indexed for discovery: where each condition holds, and where each offer won."""

    entries: LevelIndex
    won: Words  # (offers, words): the entries in which each offer won
    topped: Words  # and those in which it covered a top choice
    covering: Ints  # by choice: the number of offers that cover it, then those offers, the narrowest first
    entry_costs: Floats  # by entry: minus the size of its TD error
    brood: Brood


def new_scorer(brigade: Brigade, sites: Ints, constants: QConstants) -> Scorer:
    population = brigade.population
    bidding = brigade.bidding
    entries = len(brigade.batch.rows)
    won, topped = np.zeros((2, len(bidding.covers), entries // 64), np.uint64)
    return Scorer(
        entries=new_level_index(population.fields, entries),
        won=won,
        topped=topped,
        covering=_covering(bidding.coverage, len(bidding.totals)),
        entry_costs=np.zeros(entries),
        brood=new_brood(population, sites, constants.crossover_rate, constants.covering_rate),
    )


def _covering(coverage: Coverage, choices: int) -> Ints:
    widths = np.diff(coverage.ends)
    offers = np.repeat(np.arange(len(widths)), widths)
    order = np.lexsort((widths[offers], coverage.choices))
    counts = np.bincount(coverage.choices, minlength=choices)
    covering = np.full((choices, 2 + counts.max()), ANY)
    covering[:, 0] = counts
    places = np.arange(len(order)) - np.repeat(np.cumsum(counts) - counts, counts)
    covering[coverage.choices[order], 1 + places] = offers[order]
    return covering


def index_batch(brigade: Brigade, scorer: Scorer, messages: Levels, contrast: float) -> None:
    """Make the scorer ready for a generation."""
    batch = brigade.batch
    entries = int(brigade.batch.counts.entries)
    scorer.entry_costs[:entries] = -np.abs(batch.td_errors[:entries])
    scorer.won.fill(0)
    _index_offers(batch, scorer.covering, batch.chosen, scorer.won)
    scorer.won[ANY] = np.packbits(np.arange(len(batch.rows)) < entries, bitorder="little").view(np.uint64)
    if contrast:
        scorer.topped.fill(0)
        _index_offers(batch, scorer.covering, batch.top, scorer.topped)
    index_entries(scorer.entries, messages, batch.rows[:entries], fields_in_use(brigade.population))


@kernel
def _index_offers(batch: TDBatch, covering: Ints, choices: Ints, sets: Words) -> None:
    """Enter each entry in the set of every offer that covers one of its `choices`. They start empty."""
    for entry in range(batch.counts.entries):
        word = entry >> 6
        mask = bit(entry)
        for choice in choices[entry]:
            for place in range(1, 1 + covering[choice, 0]):
                sets[covering[choice, place], word] |= mask


@shared_inner_kernel
def collect(
    batch: TDBatch, scorer: Scorer, condition: Genes, offer: int, contrast: float
) -> tuple[float, float]:
    """Return the TD error that a rule would have collected from the batch, and in how many wins.

    Under `contrast`, it also gives up a part wherever it bid for the top choice.
    """
    look_up(scorer.entries, condition, scorer.won[ANY if contrast else offer])
    total = np.float32(0.0)
    count = 0.0
    found = scorer.entries.found
    for word in range(len(found)):
        won = found[word] & scorer.won[offer, word]
        total += masked_sum(batch.td_errors, word, won)
        count += count_bits(won)
        if contrast:
            topped = found[word] & scorer.topped[offer, word]
            total -= np.float32(contrast) * masked_sum(batch.td_errors, word, topped)
            count += contrast * (contrast * count_bits(topped) - 2 * count_bits(topped & won))
    return float(total), count


@shared_inner_kernel
def claim(batch: TDBatch, scorer: Scorer, offer: int, bid: float, contrast: float) -> None:
    """Take a bid off the entries that `collect` last found, so later children get no credit for them."""
    found = scorer.entries.found
    for word in range(len(found)):
        masked_add(batch.td_errors, word, found[word] & scorer.won[offer, word], np.float32(-bid), None)
        masked_add(
            batch.td_errors, word, found[word] & scorer.topped[offer, word], np.float32(contrast * bid), None
        )
