"""The compiled parts against naive references."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ga.support.rng import seeded
from lcs.auction.bidding import gather_bids, new_accounts, new_bidding, pay_winners
from lcs.auction.decision import Pooling, pool_bids
from lcs.bucket_brigade import ledger as ledgers
from lcs.detectors.features import Feature
from lcs.discovery.variation import mutate
from lcs.population.store import enter, information_of, match, new_population, pack, toggle, unpack

shapes = st.lists(st.tuples(st.integers(1, 9), st.booleans()), min_size=1, max_size=7)
seeds = st.integers(0, 2**32)


def random_population(shape, rng, slots=192):
    features = [Feature(name=f"f{n}", size=size, ordered=ordered) for n, (size, ordered) in enumerate(shape)]
    population = new_population(features, slots)
    for field, (size, ordered) in enumerate(shape):
        low, high = np.sort(rng.integers(size, size=(2, slots)), axis=0)
        genes = pack(low, high if ordered else low)
        population.conditions[:, field] = np.where(rng.random(slots) < 0.6, size - 1, genes)
    alive = rng.random(slots) < 0.8
    enter(population, np.flatnonzero(alive))
    return features, population, alive


def random_messages(shape, rng, count):
    return rng.integers([size for size, _ in shape], size=(count, len(shape))).astype(np.uint16)


def accepts(conditions, message):
    low, high = unpack(conditions)
    return ((low <= message) & (message <= high)).all(axis=-1)


@given(shapes, seeds)
def test_indexed_matching_equals_matching_the_ternary_strings(shape, seed):
    rng = np.random.default_rng(seed)
    features, population, alive = random_population(shape, rng)
    for slot in rng.integers(192, size=30):
        toggle(population, slot)
        alive[slot] ^= True
    [message], matched = random_messages(shape, rng, 1), np.zeros(3, np.uint64)
    match(population.fields, population.accepting, message, matched)
    bits = "".join(f.ternary(level, level) for f, level in zip(features, message.tolist(), strict=True))
    for slot, found in enumerate(np.unpackbits(matched.view(np.uint8), bitorder="little")):
        genes = population.conditions[slot].tolist()
        text = "".join(f.ternary(*unpack(gene)) for f, gene in zip(features, genes, strict=True))
        assert found == (alive[slot] and all(c in ("#", b) for c, b in zip(text, bits, strict=True)))


@given(shapes, seeds)
def test_winners_share_a_payment_by_specificity_and_none_is_lost(shape, seed):
    rng = np.random.default_rng(seed)
    _, population, alive = random_population(shape, rng, slots=384)
    bidding, accounts = new_bidding(6, offers=2), new_accounts(6)
    bidding.extent[0], bidding.bids[:], accounts.shares[:] = 6, rng.normal(size=384), rng.uniform(1, 9, 384)
    [message], before, group = random_messages(shape, rng, 1), bidding.bids.copy(), np.arange(384) // 64 % 3
    gather_bids(population, bidding, message)
    winners = [alive & accepts(population.conditions, message) & (group != other) for other in (1, 0)]
    assert bidding.totals == pytest.approx([before[chosen].sum() for chosen in winners], abs=1e-4)
    pay_winners(bidding, accounts, 1, 7.0)
    shares = accounts.shares * winners[1]
    assert bidding.bids - before == pytest.approx(7 * shares / max(shares.sum(), 1), abs=1e-5)
    assert (accounts.wins == winners[1]).all()


@given(shapes, seeds)
def test_the_ledger_finds_what_a_rule_would_have_collected(shape, seed):
    rng = np.random.default_rng(seed)
    _, population, _ = random_population(shape, rng)
    messages, offers, balances = (
        random_messages(shape, rng, 150),
        rng.integers(2, size=150),
        rng.normal(size=150),
    )
    ledger, index = ledgers.new_ledger(), ledgers.new_ledger_index(len(population.accepting), 2)
    for row in range(150):
        ledgers.record(ledger, row, offers[row], balances[row], 0.0)
    ledgers.index_ledger(ledger, population.fields, messages, index)
    for condition, group in zip(population.conditions, [0, 1, 2] * 4, strict=False):
        won = accepts(condition, messages) & ((offers == group) | (group == 2))
        found = ledgers.look_up(index, ledger.balances, population.fields, condition, group)
        assert found == pytest.approx((balances[won].sum(), won.sum()), abs=1e-4)


@given(shapes, seeds)
def test_a_mutated_condition_still_matches_its_message(shape, seed):
    rng = np.random.default_rng(seed)
    _, population, _ = random_population(shape, rng)
    [message], sizes, draws = random_messages(shape, rng, 1), population.fields[:, 0], seeded(seed)
    condition = (sizes - 1).astype(np.uint32)
    for _ in range(20):
        mutate(population.fields, condition, message, 0.5, draws)
        assert accepts(condition, message)
        assert (unpack(condition)[1] < sizes).all()


def test_specificity_counts_the_symbols_other_than_the_wildcard():
    fields = new_population([Feature(name=name, size=2) for name in "abc"], 1).fields
    conditions = np.array([[pack(0, 0), pack(0, 1), pack(1, 1)], [pack(0, 1)] * 3], np.uint32)
    assert information_of(fields, conditions).tolist() == [2, 0]


@pytest.mark.parametrize(
    ("pooling", "expected"),
    [(Pooling.SUM, [8, -1, 0]), (Pooling.MEAN, [5, -1, -np.inf]), (Pooling.BEST, [6, -1, -np.inf])],
)
def test_pooling(pooling, expected):
    offers, totals = np.array([0, 0, 1, -1, 2]), np.zeros((2, 3))
    bids, weights = np.array([[2.0, 6, -1, 50, 99], [1, 3, 1, 1, 1]])
    pool_bids(int(pooling), np.arange(4), offers, bids, weights, totals)
    assert totals[0].tolist() == expected
