"""The compiled parts against naive references."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ga.kernels import seeded
from lcs.auction import (
    arrange,
    choices_of,
    find_winners,
    joined_by,
    list_choices,
    settings_of,
    write_settings,
)
from lcs.detectors.features import Feature
from lcs.discovery.operators import mutate
from lcs.discovery.scoring import index_entries, look_up, new_level_index
from lcs.policy import Pooling, pool_bids
from lcs.population import (
    accepts,
    all_but,
    enter,
    information_of,
    match,
    new_population,
    pack,
    skip_unused,
    toggle,
    unpack,
)

shapes = st.lists(st.tuples(st.integers(1, 9), st.booleans()), min_size=1, max_size=7)
seeds = st.integers(0, 2**32)


def random_population(shape, rng, slots=192):
    features = [Feature(name=f"f{n}", size=size, ordered=ordered) for n, (size, ordered) in enumerate(shape)]
    population = new_population(features, slots)
    for field, (size, ordered) in enumerate(shape):
        low, high = np.sort(rng.integers(size, size=(2, slots)), axis=0)
        genes = pack(low, high if ordered else low)
        if not ordered:
            genes = np.where(rng.random(slots) < 0.4, all_but(low, size), genes)
        population.conditions[:, field] = np.where(rng.random(slots) < 0.6, size - 1, genes)
    alive = rng.random(slots) < 0.8
    enter(population, np.flatnonzero(alive))
    return features, population, alive


def random_messages(shape, rng, count):
    return rng.integers([size for size, _ in shape], size=(count, len(shape))).astype(np.uint16)


def fits(pattern, bits):
    """Match a field's bits against its ternary string, which "~" negates."""
    if pattern.startswith("~"):
        return pattern[1:] != bits
    return all(symbol in ("#", bit) for symbol, bit in zip(pattern, bits, strict=True))


def random_offers(sizes, rng, count):
    """Offers that name few outputs, so that some auctions are joined and some are not."""
    low, high = np.sort(rng.integers(sizes, size=(2, count, len(sizes))), axis=0)
    return np.where(rng.random(low.shape) < 0.3, pack(low, high), np.array(sizes) - 1).astype(np.uint32)


@given(shapes, seeds)
def test_indexed_matching_equals_matching_the_ternary_strings(shape, seed):
    rng = np.random.default_rng(seed)
    features, population, alive = random_population(shape, rng)
    for slot in rng.integers(192, size=30):
        toggle(population, slot)
        alive[slot] ^= True
    [message], matched = random_messages(shape, rng, 1), np.zeros(3, np.uint64)
    match(population, message, matched)
    bits = [f.ternary(level, level) for f, level in zip(features, message.tolist(), strict=True)]
    for slot, found in enumerate(np.unpackbits(matched.view(np.uint8), bitorder="little")):
        genes = population.conditions[slot].tolist()
        text = [f.ternary(*unpack(gene)) for f, gene in zip(features, genes, strict=True)]
        assert found == (alive[slot] and all(map(fits, text, bits)))
        assert found == (alive[slot] and accepts(population.conditions[slot], message).all())


@given(shapes, seeds)
def test_fields_that_no_rule_tests_are_passed_over_and_the_same_rules_match(shape, seed):
    rng = np.random.default_rng(seed)
    _, population, alive = random_population(shape, rng)
    tests = population.conditions != [size - 1 for size, _ in shape]
    untested, wanted = rng.random((2, len(shape))) < [[0.6], [0.3]]
    for slot in np.flatnonzero(alive & tests[:, untested].any(axis=1)):
        toggle(population, slot)
        alive[slot] = False
    skip_unused(population, np.flatnonzero(wanted))
    assert ((population.fields.skip == 0) == wanted | tests[alive].any(axis=0)).all()
    [message], matched = random_messages(shape, rng, 1), np.zeros(3, np.uint64)
    match(population, message, matched)
    found = np.unpackbits(matched.view(np.uint8), bitorder="little")
    assert (found == alive & accepts(population.conditions, message).all(axis=1)).all()


@given(st.lists(st.integers(1, 4), min_size=1, max_size=4), seeds)
def test_separate_auctions_choose_the_action_with_the_highest_sum_of_bids(sizes, seed):
    rng = np.random.default_rng(seed)
    offers, bids = random_offers(sizes, rng, 6), rng.integers(-5, 6, 6).astype(float)
    auctions = arrange(sizes, joined_by(offers, sizes))
    totals, chosen = np.zeros((2, auctions.first[-1])), np.zeros(len(auctions.first) - 1, np.int64)
    pool_bids(
        int(Pooling.SUM), np.arange(6), np.arange(6), list_choices(auctions, offers), bids, bids, totals
    )
    find_winners(auctions, totals[0], np.zeros(totals.shape[1], np.uint8), chosen)
    write_settings(auctions, chosen, settings := np.zeros(len(sizes), np.uint16))
    actions = itertools.product(*map(range, sizes))
    assert tuple(settings) == max(
        actions, key=lambda action: bids @ accepts(offers, np.array(action)).all(axis=1)
    )
    assert (settings_of(auctions, chosen) == settings).all()
    assert (choices_of(auctions, settings) == chosen).all()


@given(shapes, seeds)
def test_screening_finds_the_entries_on_which_a_condition_holds(shape, seed):
    rng = np.random.default_rng(seed)
    _, population, _ = random_population(shape, rng)
    messages, rows, among = (
        random_messages(shape, rng, 150),
        rng.integers(150, size=128),
        rng.random(128) < 0.7,
    )
    evidence = new_level_index(population.fields, 128)
    index_entries(evidence, messages, rows, np.arange(len(shape)))
    for condition in population.conditions[:12]:
        look_up(evidence, condition, np.packbits(among, bitorder="little").view(np.uint64))
        found = np.unpackbits(evidence.found.view(np.uint8), bitorder="little")
        assert (found == among & accepts(condition, messages[rows]).all(axis=1)).all()


@given(shapes, seeds)
def test_a_mutated_condition_still_matches_its_message(shape, seed):
    rng = np.random.default_rng(seed)
    _, population, _ = random_population(shape, rng)
    [message], sizes, draws = random_messages(shape, rng, 1), population.fields.levels, seeded(seed)
    condition = (sizes - 1).astype(np.uint32)
    for _ in range(20):
        mutate(population.fields, condition, message, 0.5, draws)
        assert accepts(condition, message).all()
        assert (unpack(condition)[1] < sizes).all()


def test_specificity_counts_the_symbols_other_than_the_wildcard():
    fields = [Feature(name=name, size=2) for name in "abc"]
    conditions = np.array([[pack(0, 0), pack(0, 1), pack(1, 1)], [pack(0, 1)] * 3], np.uint32)
    assert information_of(fields, conditions).tolist() == [2, 0]


@pytest.mark.parametrize(
    ("pooling", "expected"),
    [(Pooling.SUM, [8, -1, 0]), (Pooling.MEAN, [5, -1, -np.inf]), (Pooling.BEST, [6, -1, -np.inf])],
)
def test_pooling(pooling, expected):
    offers, totals = np.array([0, 0, 1, 3, 2]), np.zeros((2, 3))
    bids, weights = np.array([[2.0, 6, -1, 50, 99], [1, 3, 1, 1, 1]])
    menu = list_choices(
        arrange([3], [0]), np.uint32([[pack(0, 0)], [pack(1, 1)], [pack(2, 2)], [pack(0, 2)]])
    )
    pool_bids(int(pooling), np.arange(4), offers, menu, bids, weights, totals)
    assert totals[0].tolist() == expected
