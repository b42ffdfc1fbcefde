"""The classifier store: rules' conditions and offers, and the bitset index that matches them.

A condition has one gene for each field of the message list: the lowest and highest level that it accepts.
A gene whose ends are crossed says "not this value", and refuses the one level between them. The index
holds, for each level of each field, the set of the rules that refuse it. Matching is then one operation
for every 64 rules and every field whose level some rule refuses.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ga.kernels import scramble
from ga.support.compiled import inlined_kernel, kernel
from lcs.arrays import Floats, Genes, Ints, Levels, Struct, Structs, Words, copy_into
from lcs.bitsets import bit, count_bits, lowest_bit
from lcs.detectors.features import Feature
from lcs.effectors import Effector

MAX_RULES = 1_000_000
MAX_BYTES = 1 << 30  # of one population's conditions and index


class Field(Struct):
    """A field of the message list, as kernels see it."""

    levels: int
    first_row: int  # in the index
    ordered: int  # whether a condition may accept a range of levels
    skip: int  # how far it is to the next field in use: 0 if this one is; see `skip_unused`


class Population(NamedTuple):
    """Slots for rules. An agent keeps its strengths and statistics in arrays of its own, by slot."""

    fields: Structs  # a `Field` each
    conditions: Genes  # (slots, fields)
    offers: Ints  # (slots,): places in the agent's list of offers
    alive: Words  # (slots / 64,)
    refusing: Words  # the index: (levels of all fields, slots / 64)
    refusals: Ints  # by row of the index: the rules in it


def pack(low: Any, high: Any) -> Any:
    """Make the gene, or array of genes, that accepts the levels from `low` to `high`."""
    return low << 16 | high


def unpack(gene: Any) -> tuple[Any, Any]:
    """Return the lowest and highest level that a gene, or array of genes, accepts."""
    return gene >> 16, gene & 0xFFFF


def accepts(gene: Any, level: Any) -> Any:
    """Say whether a gene, or array of genes, accepts a level."""
    low, high = unpack(gene)
    return ((low <= level) & (level <= high)) | ((low > high) & (level != high + 1))


def all_but(level: int, size: int) -> int:
    """Make the gene that accepts every level but one."""
    return (level + 1) % size << 16 | (level - 1) % size


make_gene = inlined_kernel(pack)
gene_ends = inlined_kernel(unpack)
gene_without = inlined_kernel(all_but)


def new_population(features: Sequence[Feature], slots: int) -> Population:
    """Allocate an empty population, with `slots` rounded up to a multiple of 64."""
    words = max(1, -(-slots // 64))
    sizes = np.array([feature.size for feature in features], np.int64)
    if slots > MAX_RULES or words * (8 * int(sizes.sum()) + 256 * len(sizes)) > MAX_BYTES:
        raise ValueError(
            f"{slots:,} rules over {len(sizes):,} features pass the limit of {MAX_RULES:,} rules or 1 GiB"
        )
    fields = Field.rows(len(features))
    fields.levels = sizes
    fields.first_row = np.cumsum(sizes) - sizes
    fields.ordered = [feature.ordered for feature in features]
    return Population(
        fields=fields,
        conditions=np.zeros((words * 64, len(sizes)), np.uint32),
        offers=np.zeros(words * 64, np.int64),
        alive=np.zeros(words, np.uint64),
        refusing=np.zeros((int(sizes.sum()), words), np.uint64),
        refusals=np.zeros(int(sizes.sum()), np.int64),
    )


def living(population: Population) -> Ints:
    """Return the slots that hold rules."""
    return np.flatnonzero(np.unpackbits(population.alive.view(np.uint8), bitorder="little"))


def skip_unused(population: Population, wanted: Ints) -> None:
    """Let matching and scoring skip the fields that are not `wanted`, and that no rule tests.

    Until the next call, no new condition may test a field that is skipped.
    """
    fields = population.fields
    places = np.arange(len(population.fields))
    is_used = np.add.reduceat(population.refusals, fields.first_row) > 0
    is_used[wanted] = True
    used = places[is_used]
    fields.skip = np.append(used, len(fields))[np.searchsorted(used, places)] - places


def fields_in_use(population: Population) -> Ints:
    """Return the fields that are not skipped."""
    return np.flatnonzero(population.fields.skip == 0)


def check_conditions(features: Sequence[Feature], conditions: Genes) -> None:
    """Refuse conditions that would lead a kernel outside its arrays."""
    highest = wildcards(features)
    for block in np.array_split(conditions, 1 + conditions.size // (1 << 20)):  # to bound the memory
        low, high = unpack(block)
        if ((low > high) & (low != high + 2)).any() or (np.maximum(low, high) > highest).any():
            raise ValueError("a rule's condition names a level that its feature does not have")


def wildcards(features: Sequence[Feature | Effector]) -> Genes:
    """Return the genes that accept every level of these features, or every setting of these effectors."""
    return np.array([feature.size - 1 for feature in features], np.uint32)


@inlined_kernel
def is_alive(population: Population, slot: int) -> bool:
    return bool(population.alive[slot >> 6] & bit(slot))


@kernel
def toggle(population: Population, slot: int) -> None:
    """Enter the rule written in an empty slot into the index, or remove a living one from it."""
    word = slot >> 6
    mask = bit(slot)
    population.alive[word] ^= mask
    change = 1 if population.alive[word] & mask else -1
    for field in range(len(population.fields)):
        size = population.fields[field].levels
        first = population.fields[field].first_row
        if population.conditions[slot, field] == size - 1:
            continue
        low, high = gene_ends(np.int64(population.conditions[slot, field]))
        for level in range(high + 1, low) if low > high else range(size):
            if low > high or not low <= level <= high:
                population.refusing[first + level, word] ^= mask
                population.refusals[first + level] += change


@inlined_kernel
def place(population: Population, slot: int, condition: Genes, offer: int) -> None:
    """Put a rule in an empty slot."""
    copy_into(condition, population.conditions[slot])
    population.offers[slot] = offer
    toggle(population, slot)


@kernel
def enter(population: Population, slots: Ints) -> None:
    """Index the rules written in these empty slots."""
    for slot in slots:
        toggle(population, slot)


@inlined_kernel
def next_field(fields: Structs, field: int) -> int:
    """Return the first field after this one that is not skipped, or the number of fields."""
    field += 1
    while field < len(fields) and fields[np.uint64(field)].skip:
        field += fields[np.uint64(field)].skip
    return field


@inlined_kernel
def match(population: Population, messages: Levels, matched: Words) -> None:
    """Set a bit in `matched` for each rule that accepts the messages, as far as `matched` reaches."""
    fields = population.fields
    index = population.refusing
    waiting = -1
    copy_into(population.alive[: len(matched)], matched)
    field = next_field(fields, -1)
    while field < len(fields):
        row = fields[np.uint64(field)].first_row + messages[np.uint64(field)]
        field = next_field(fields, field)
        if not population.refusals[np.uint64(row)]:
            continue
        if waiting < 0:  # two fields a pass halve the writes
            waiting = row
        else:
            _strike(matched, index[row], index[waiting])
            waiting = -1
    if waiting >= 0:
        _strike(matched, index[waiting], index[waiting])


@inlined_kernel
def _strike(matched: Words, one: Words, other: Words) -> None:
    for word in range(len(matched)):
        matched[word] &= ~(one[word] | other[word])


@inlined_kernel
def list_slots(matched: Words, slots: Ints) -> int:
    """Write the slots whose bits are set, in order, and return how many."""
    count = 0
    for word in range(len(matched)):
        rest = matched[word]
        for _ in range(count_bits(rest)):
            slots[count] = word * 64 + lowest_bit(rest)
            rest &= rest - np.uint64(1)
            count += 1
    return count


@inlined_kernel
def information(fields: Structs, condition: Genes) -> float:
    """Count the bits that a condition specifies. On binary fields, these are its symbols other than #."""
    total = 0.0
    for field in range(len(condition)):
        size = fields[field].levels
        if condition[field] != size - 1:
            low, high = gene_ends(np.int64(condition[field]))
            total += math.log2(size / (high - low + 1 if low <= high else size - 1))
    return total


def information_of(features: Sequence[Feature], conditions: Genes) -> Floats:
    """Return the `information` of each condition."""
    bits = np.zeros(len(conditions))
    _write_information(new_population(features, 0).fields, conditions, bits)
    return bits


@kernel
def _write_information(fields: Structs, conditions: Genes, bits: Floats) -> None:
    for rule in range(len(bits)):
        bits[rule] = information(fields, conditions[rule])


@inlined_kernel
def fingerprint(symbols: Genes | Levels, offer: int) -> np.uint64:
    """Hash a condition or message, with an offer, to 64 bits."""
    key = np.uint64(offer + 2)
    for symbol in symbols:
        key = (key + np.uint64(symbol)) * np.uint64(0x9E3779B97F4A7C15)
        key ^= key >> np.uint64(29)
    return scramble(key)
