"""Finding the entries of a ledger on which a condition holds, 64 at a time."""

from typing import NamedTuple

import numpy as np

from ga.support.compiled import inlined_kernel, kernel
from lcs.arrays import Genes, Ints, Levels, Words
from lcs.population.bitsets import bit
from lcs.population.store import FIRST_ROW, SIZE, gene_ends, next_field


class Evidence(NamedTuple):
    """Sets of entries."""

    fields: Ints  # as in a population
    up_to: Words  # (levels of all fields, words): the entries on this level or a lower one
    found: Words


def new_evidence(fields: Ints, entries: int) -> Evidence:
    words = -(-entries // 64)
    return Evidence(fields, np.zeros((fields[:, SIZE].sum(), words), np.uint64), np.zeros(words, np.uint64))


@kernel
def index_entries(evidence: Evidence, messages: Levels, rows: Ints, wanted: Ints) -> None:
    """Index the `wanted` fields of these rows of messages. No condition may then test another field."""
    fields, up_to = evidence.fields, evidence.up_to
    for field in wanted:
        for level in range(fields[field, FIRST_ROW], fields[field, FIRST_ROW] + fields[field, SIZE]):
            for word in range(up_to.shape[1]):
                up_to[level, word] = 0
    for entry in range(len(rows)):
        column, mask, message = np.uint64(entry >> 6), bit(entry), messages[rows[entry]]
        for field in wanted:
            at = np.uint64(field)
            up_to[np.uint64(fields[at, FIRST_ROW] + message[at]), column] |= mask
    for field in wanted:
        for level in range(fields[field, FIRST_ROW] + 1, fields[field, FIRST_ROW] + fields[field, SIZE]):
            lower, upper = up_to[level - 1], up_to[level]
            for word in range(len(upper)):
                upper[word] |= lower[word]


@inlined_kernel
def look_up(evidence: Evidence, condition: Genes, among: Words) -> None:
    """Leave in `evidence.found` those of a set of entries on which the condition holds."""
    fields, found = evidence.fields, evidence.found
    for word in range(len(found)):
        found[word] = among[word]
    following = next_field(fields, -1)
    while following < len(fields):
        field, following = np.uint64(following), next_field(fields, following)
        if condition[field] == fields[field, SIZE] - 1:
            continue
        low, high = gene_ends(np.int64(condition[field]))
        inside = evidence.up_to[fields[field, FIRST_ROW] + high]
        beneath = evidence.up_to[fields[field, FIRST_ROW] + max(0, low - 1)]
        # The levels between the two ends are where these sets differ; crossed ends ask for the others.
        kept = ~np.uint64(0) if low else np.uint64(0)
        flipped = ~np.uint64(0) if low > high else np.uint64(0)
        for word in range(len(found)):
            found[word] &= inside[word] ^ (beneath[word] & kept) ^ flipped
