"""The auctions of a cycle, and the choices in each.

Each output, which is an effector or a register, belongs to one auction. An auction's *choices* are the
combinations of its outputs' settings, with the last changing fastest. Choices are numbered through all
the auctions. A rule's *offer* has a gene for each output, and so covers some choices of one auction.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ga.support.compiled import inner_kernel, shared_inner_kernel
from lcs.arrays import Flags, Floats, Genes, Ints, Levels
from lcs.effectors.parts import MAX_SETTINGS
from lcs.population.store import unpack

AUCTION, STRIDE, SETTINGS = range(3)  # the columns of `Auctions.outputs`


class Auctions(NamedTuple):
    first: Ints  # (auctions + 1,): each one's first choice, and last the number of choices
    outputs: Ints  # (outputs, 3)


class Menu(NamedTuple):
    """The choices that some offers cover. One for any action covers none, since it cannot tip an auction."""

    auctions: Ints  # by offer; -1 for any action
    ends: Ints  # (offers + 1,): where each offer's run of `choices` starts
    choices: Ints


def arrange(sizes: Sequence[int], labels: Sequence[int]) -> Auctions:
    """Give the outputs with the same label an auction together, in the order of their first outputs."""
    numbers = {label: number for number, label in enumerate(dict.fromkeys(labels))}
    counts, outputs = [1] * len(numbers), np.zeros((len(sizes), 3), np.int64)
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


def list_choices(auctions: Auctions, offers: Genes) -> Menu:
    owners, covered = np.full(len(offers), -1), [np.zeros(0, np.int64)] * len(offers)
    lows, highs = (ends.astype(np.int64) for ends in unpack(offers))
    named = offers != auctions.outputs[:, SETTINGS] - 1
    for offer in np.flatnonzero(named.any(axis=1)).tolist():
        owners[offer] = auction = auctions.outputs[named[offer].argmax(), AUCTION]
        choices = auctions.first[auction : auction + 1]
        for output in np.flatnonzero(auctions.outputs[:, AUCTION] == auction).tolist():
            settings = np.arange(lows[offer, output], highs[offer, output] + 1)
            choices = (choices[:, None] + settings * auctions.outputs[output, STRIDE]).ravel()
        covered[offer] = choices
    ends = np.cumsum([0, *map(len, covered)], dtype=np.int64)
    return Menu(owners, ends, np.concatenate([np.zeros(0, np.int64), *covered]))


def settings_of(auctions: Auctions, chosen: Ints) -> Levels:
    """Turn each auction's choice, or rows of them, into each output's setting."""
    auction, stride, size = auctions.outputs.T
    settings: Levels = ((chosen - auctions.first[:-1])[..., auction] // stride % size).astype(np.uint16)
    return settings


def choices_of(auctions: Auctions, settings: Levels) -> Ints:
    """The reverse of `settings_of`."""
    auction, stride, _ = auctions.outputs.T
    member = auction[:, None] == np.arange(len(auctions.first) - 1)
    chosen: Ints = auctions.first[:-1] + (settings * stride) @ member
    return chosen


@inner_kernel
def write_settings(auctions: Auctions, chosen: Ints, settings: Levels) -> None:
    for output in range(len(settings)):
        auction, stride, size = auctions.outputs[output]
        choice = chosen[auction] - auctions.first[auction]
        settings[output] = choice if len(settings) == len(chosen) else choice // stride % size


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


@shared_inner_kernel
def _find_combination(first: Ints, totals: Floats, forbidden: Flags, chosen: Ints) -> None:
    best, highest = 0, -np.inf
    for auction in range(len(chosen)):
        best = best * (first[auction + 1] - first[auction]) + chosen[auction] - first[auction]
    if not forbidden[first[-1] + best]:
        return
    best = -1
    for combination in range(len(forbidden) - first[-1]):
        if not forbidden[first[-1] + combination] and _spell(first, combination, forbidden, chosen):
            total = 0.0
            for choice in chosen:
                total += totals[choice]
            if best < 0 or total > highest:
                best, highest = combination, total
    _spell(first, max(best, 0), forbidden, chosen)


@inner_kernel
def _spell(first: Ints, combination: int, forbidden: Flags, chosen: Ints) -> bool:
    """Write a combination's choices, and say whether each is allowed."""
    allowed = True
    for auction in range(len(chosen) - 1, -1, -1):
        combination, choice = divmod(combination, first[auction + 1] - first[auction])
        chosen[auction] = first[auction] + choice
        allowed &= not forbidden[chosen[auction]]
    return allowed
