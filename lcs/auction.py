"""The auctions of a cycle: matched rules bid, and the choice with the highest total wins.

Each output, which is an effector or a register, belongs to one auction. An auction's *choices* are the
combinations of its outputs' settings, with the last changing fastest. Choices are numbered through all
the auctions. A rule's *offer* has a gene for each output, and so covers some choices of one auction.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ga.support.compiled import inner_kernel, shared_inner_kernel
from lcs.arrays import Flags, Floats, Genes, Ints, Levels, Singles, Struct, Structs, Words
from lcs.bitsets import masked_sum, singles
from lcs.effectors import MAX_SETTINGS
from lcs.message_list import Interface
from lcs.population import Population, match, pack, unpack

ANY = 0  # the place, among `range_offers`, of the offer that covers every action
MAX_COMBINATIONS = 1 << 16  # of several auctions' choices, that a mask or a guard may list
_MOST_JOINED = 25  # combinations of discrete parts that share an auction


class Output(Struct):
    """Where an effector or a register lies among the auctions."""

    auction: int
    stride: int  # the choices from one of its settings to the next
    settings: int


class Auctions(NamedTuple):
    first: Ints  # (auctions + 1,): each one's first choice, and last the number of choices
    outputs: Structs  # an `Output` each


class Coverage(NamedTuple):
    """The choices that some offers cover. One for any action covers none, since it cannot tip an auction."""

    auctions: Ints  # by offer; -1 for any action
    ends: Ints  # (offers + 1,): where each offer's run of `choices` starts
    choices: Ints


def arrange(sizes: Sequence[int], labels: Sequence[int]) -> Auctions:
    """Give the outputs with the same label an auction together, in the order of their first outputs."""
    numbers = {label: number for number, label in enumerate(dict.fromkeys(labels))}
    counts = [1] * len(numbers)
    outputs = Output.rows(len(sizes))
    for output in reversed(range(len(sizes))):
        auction = numbers[labels[output]]
        outputs[output] = auction, counts[auction], sizes[output]
        counts[auction] *= sizes[output]
        if counts[auction] > MAX_SETTINGS:
            joined = math.prod(size for size, its in zip(sizes, labels, strict=True) if its == labels[output])
            raise ValueError(
                f"one auction can choose among at most {MAX_SETTINGS:,} combinations of actions and "
                f"internal messages; these have {f'{joined:,}' if joined < 10**15 else 'far more'}"
            )
    return Auctions(np.cumsum([0, *counts], dtype=np.int64), outputs)


def joined_by(offers: Genes, sizes: Sequence[int]) -> list[int]:
    """Label the outputs so that each offer names those of one label only."""
    labels = np.arange(len(sizes))
    for named in np.unique(offers != np.array(sizes) - 1, axis=0):
        if named.any():
            labels[np.isin(labels, labels[named])] = labels[named].min()
    return list(labels.tolist())


def auctions_for(offers: Genes, sizes: Sequence[int]) -> Auctions:
    """Give the outputs that any offer names together an auction together."""
    return arrange(sizes, joined_by(offers, sizes))


def list_choices(auctions: Auctions, offers: Genes) -> Coverage:
    auction_of = auctions.outputs.auction
    strides = auctions.outputs.stride
    owners = np.full(len(offers), -1)
    covered = [np.zeros(0, np.int64)] * len(offers)
    lows, highs = (ends.astype(np.int64) for ends in unpack(offers))
    named = offers != auctions.outputs.settings - 1
    for offer in np.flatnonzero(named.any(axis=1)).tolist():
        owners[offer] = auction = auction_of[named[offer].argmax()]
        choices = auctions.first[auction : auction + 1]
        for output in np.flatnonzero(auction_of == auction).tolist():
            settings = np.arange(lows[offer, output], highs[offer, output] + 1)
            choices = (choices[:, None] + settings * strides[output]).ravel()
        covered[offer] = choices
    ends = np.cumsum([0, *map(len, covered)], dtype=np.int64)
    return Coverage(owners, ends, np.concatenate([np.zeros(0, np.int64), *covered]))


def settings_of(auctions: Auctions, chosen: Ints) -> Levels:
    """Turn each auction's choice, or rows of them, into each output's setting."""
    outputs = auctions.outputs
    own = (chosen - auctions.first[:-1])[..., outputs.auction]
    settings: Levels = (own // outputs.stride % outputs.settings).astype(np.uint16)
    return settings


def choices_of(auctions: Auctions, settings: Levels) -> Ints:
    """The reverse of `settings_of`."""
    member = auctions.outputs.auction[:, None] == np.arange(len(auctions.first) - 1)
    chosen: Ints = auctions.first[:-1] + (settings * auctions.outputs.stride) @ member
    return chosen


def list_combinations(auctions: Auctions) -> Ints:
    """Return a row of choices, one from each auction, for every combination of them."""
    counts = np.diff(auctions.first).tolist()
    if math.prod(counts) > MAX_COMBINATIONS:
        raise ValueError(
            f"a mask or a guard can cover {MAX_COMBINATIONS:,} combinations: give a mask for each part, "
            "or let the same rules set the parts that the guard names"
        )
    return np.indices(counts).reshape(len(counts), -1).T + auctions.first[:-1]


@inner_kernel
def write_settings(auctions: Auctions, chosen: Ints, settings: Levels) -> int:
    """Hand each auction's choice to its effectors and registers. Return the first effector's setting."""
    for place in range(len(settings)):
        output = auctions.outputs[place]
        choice = chosen[output.auction] - auctions.first[output.auction]
        settings[place] = (
            choice if len(settings) == len(chosen) else choice // output.stride % output.settings
        )
    return int(settings[0])


@inner_kernel
def best_choice(totals: Floats, forbidden: Flags, first: int, stop: int) -> int:
    """Return the allowed choice with the highest total; the first of equals."""
    best = -1
    for choice in range(first, stop):
        if not forbidden[choice] and (best < 0 or totals[choice] > totals[best]):
            best = choice
    return best


@inner_kernel
def find_winners(auctions: Auctions, totals: Floats, forbidden: Flags, chosen: Ints) -> None:
    """Write each auction's winning choice.

    `forbidden` has a flag for each choice. Under a mask over combinations, these are followed by one for
    each combination of the auctions' choices, and the allowed one with the highest sum wins.
    """
    first = auctions.first
    for auction in range(len(chosen)):
        chosen[auction] = best_choice(totals, forbidden, first[auction], first[auction + 1])
    if len(forbidden) > first[-1]:
        _find_combination(first, totals, forbidden, chosen)


@inner_kernel
def combination_flag(first: Ints, chosen: Ints) -> int:
    """Return the place, among the flags of a mask, of a combination of choices."""
    combination = 0
    for auction in range(len(chosen)):
        combination = combination * (first[auction + 1] - first[auction]) + chosen[auction] - first[auction]
    return int(first[-1] + combination)


@shared_inner_kernel
def _find_combination(first: Ints, totals: Floats, forbidden: Flags, chosen: Ints) -> None:
    if not forbidden[combination_flag(first, chosen)]:
        return
    best, highest = -1, -np.inf
    for combination in range(len(forbidden) - first[-1]):
        if not forbidden[first[-1] + combination] and _write_combination(
            first, combination, forbidden, chosen
        ):
            total = 0.0
            for choice in chosen:
                total += totals[choice]
            if best < 0 or total > highest:
                best, highest = combination, total
    _write_combination(first, max(best, 0), forbidden, chosen)


@inner_kernel
def _write_combination(first: Ints, combination: int, forbidden: Flags, chosen: Ints) -> bool:
    """Write a combination's choices, and say whether each is allowed."""
    allowed = True
    for auction in range(len(chosen) - 1, -1, -1):
        combination, choice = divmod(combination, first[auction + 1] - first[auction])
        chosen[auction] = first[auction] + choice
        allowed &= not forbidden[chosen[auction]]
    return allowed


def whole_actions(sizes: list[int]) -> Genes:
    """List every combination of settings, with the last output changing fastest."""
    arrange(sizes, [0] * len(sizes))  # refuses too many
    settings = np.indices(sizes, np.uint32).reshape(len(sizes), -1).T
    offers: Genes = np.ascontiguousarray(pack(settings, settings))
    return offers


def range_offers(interface: Interface, more: Genes | None) -> Genes:
    """List any action; each output's settings and ranges; the combinations in shared auctions; and `more`."""
    sizes, anything = interface.sizes, interface.any_action
    offers = [anything]
    for output, size in enumerate(sizes):
        for low, high in _ranges(size):
            offers.append(anything.copy())
            offers[-1][output] = pack(low, high)
    shared = _sharing(interface)
    if len(shared) > 1:
        combinations = np.tile(anything, (math.prod(sizes[output] for output in shared), 1))
        combinations[:, shared] = whole_actions([sizes[output] for output in shared])
        offers += list(combinations)
    if more is not None:
        offers += list(more.astype(np.uint32))
    listed = np.array(list({offer.tobytes(): offer for offer in offers}.values()))
    auctions_for(listed, sizes)  # refuses too many
    return listed


def _sharing(interface: Interface) -> list[int]:
    """Return the outputs that share an auction: a few discrete parts, since some only pay together."""
    parts, sizes = interface.effectors.parts, interface.sizes
    posted = [len(parts) + place for place, register in enumerate(interface.registers) if not register.stays]
    joined = [*range(len(parts)), *posted]
    if posted and math.prod(sizes[place] for place in joined) <= MAX_SETTINGS:
        return joined
    discrete = [place for place, part in enumerate(parts) if not part.continuous]
    return discrete if math.prod(sizes[place] for place in discrete) <= _MOST_JOINED else []


def _ranges(size: int) -> list[tuple[int, int]]:
    """List windows of 1, 2, 4 and more settings, up to half of them. Those of one width overlap by half."""
    ranges = [(setting, setting) for setting in range(size)]
    for width in itertools.takewhile(lambda width: 2 * width <= size, (2**n for n in itertools.count(1))):
        lows = np.linspace(0, size - width, 1 + math.ceil(2 * (size - width) / width)).round().astype(int)
        ranges += [(low, low + width - 1) for low in lows.tolist()]
    return ranges


# The bids of the default learner's rules.
#
# Slots are given to the offers 64 at a time, as they need them. Each word of the match set then belongs to
# one offer, and is summed in one vector operation.


class Bidding(NamedTuple):
    """What an auction among learning rules reads and writes."""

    auctions: Auctions
    coverage: Coverage
    covers: Flags  # (offers, the most choices in an auction), counting from the first of its auction
    word_offers: Ints  # by word: the offer that its rules make
    bids: Singles  # by slot: specificity weight × strength
    extent: Ints  # (1,): the words up to the last rule
    matched: Words
    totals: Floats  # by choice
    top: Ints  # by auction: the choice with the highest total


def new_bidding(words: int, auctions: Auctions, coverage: Coverage) -> Bidding:
    covers = np.zeros((len(coverage.auctions), np.diff(auctions.first).max()), np.uint8)
    offers = np.repeat(np.arange(len(covers)), np.diff(coverage.ends))
    covers[offers, coverage.choices - auctions.first[coverage.auctions[offers]]] = True
    return Bidding(
        auctions=auctions,
        coverage=coverage,
        covers=covers,
        word_offers=np.zeros(words, np.int64),
        bids=singles(words),
        extent=np.zeros(1, np.int64),
        matched=np.zeros(words, np.uint64),
        totals=np.zeros(auctions.first[-1]),
        top=np.zeros(len(auctions.first) - 1, np.int64),
    )


@inner_kernel
def match_set(population: Population, bidding: Bidding, messages: Levels) -> None:
    """Match the message list into `bidding.matched`, as far as there are rules."""
    match(population, messages, bidding.matched[: bidding.extent[0]])


@inner_kernel
def gather_bids(population: Population, bidding: Bidding, messages: Levels) -> float:
    """Match the message list, and write each choice's total. Return the common bid, for any action."""
    match_set(population, bidding, messages)
    totals = bidding.totals
    coverage = bidding.coverage
    common = 0.0
    for choice in range(len(totals)):
        totals[choice] = 0.0
    for word in range(np.uint64(bidding.extent[0])):
        offer = np.uint64(bidding.word_offers[word])
        total = masked_sum(bidding.bids, word, bidding.matched[word])
        common += float(total) if offer == ANY else 0.0
        for place in range(np.uint64(coverage.ends[offer]), np.uint64(coverage.ends[offer + np.uint64(1)])):
            totals[np.uint64(coverage.choices[place])] += total
    return common


@inner_kernel
def wins(bidding: Bidding, offer: int, chosen: Ints) -> bool:
    """Say whether the rules that make this offer are among the winners, given each auction's choice."""
    if offer == ANY:
        return True
    auction = np.uint64(bidding.coverage.auctions[np.uint64(offer)])
    return bool(
        bidding.covers[np.uint64(offer), np.uint64(chosen[auction] - bidding.auctions.first[auction])]
    )


def choice_owners(auctions: Auctions) -> Ints:
    """Return each choice's auction."""
    return np.repeat(np.arange(len(auctions.first) - 1), np.diff(auctions.first))


def draw_settings(auctions: Auctions, forbidden: Flags, rng: np.random.Generator) -> Levels:
    """Return the settings of a random action that the flags allow."""
    chosen = np.zeros(len(auctions.first) - 1, np.int64)
    find_winners(auctions, rng.random(auctions.first[-1]), forbidden, chosen)
    return settings_of(auctions, chosen)
