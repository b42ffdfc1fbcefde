"""From rows to the entries of a ledger. Their order in the table makes no difference."""

from typing import NamedTuple

import numpy as np

from ga.support.compiled import kernel
from lcs.arrays import Floats, Ints, Levels, Words
from lcs.population.store import fingerprint

FEWEST_TO_HOLD_OUT = 50  # rows


class Entries(NamedTuple):
    """The different rows of a table, shuffled."""

    messages: Levels
    targets: Floats  # the quantity, or the number of the class
    weights: Floats
    copies: Ints  # the rows that each stands for


def gather(messages: Levels, targets: Floats, weights: Floats, rng: np.random.Generator) -> Entries:
    keys = np.zeros(len(messages), np.uint64)
    _write_keys(messages, (targets + 0.0).view(np.int64), keys)
    _, first, places, copies = np.unique(keys, True, True, True)
    merged, order = np.bincount(places, weights), rng.permutation(len(first))
    # Only the proportions of weights count, but in a table so small that they had better be read as rows.
    rows = (
        len(keys)
        if len(keys) >= FEWEST_TO_HOLD_OUT
        else np.clip(merged.sum(), len(first), FEWEST_TO_HOLD_OUT)
    )
    return Entries(
        messages[first[order]], targets[first[order]], merged[order] * (rows / merged.sum()), copies[order]
    )


def deal(entries: Entries, turn: int, folds: int, by_class: bool) -> Floats:
    """Deal the rows round, class by class. Return the weight of each entry that one fold gets."""
    order = np.argsort(entries.targets, kind="stable") if by_class else np.arange(len(entries.copies))
    ends = np.empty_like(entries.copies)
    ends[order] = entries.copies[order].cumsum()
    dealt = (ends + turn) // folds - (ends - entries.copies + turn) // folds
    return np.asarray(dealt * (entries.weights / entries.copies))


@kernel
def _write_keys(messages: Levels, targets: Ints, keys: Words) -> None:
    for row in range(len(keys)):
        keys[row] = fingerprint(messages[row], targets[row])
