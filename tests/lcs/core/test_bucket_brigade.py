"""Settlement, tax, screening and breeding, against a worked example and plain NumPy."""

import numba
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st

import lcs
from lcs.auction.decision import Pooling
from lcs.bucket_brigade import gauges as g
from lcs.bucket_brigade.ledger import UNTAXED
from lcs.bucket_brigade.settlement import PAR_SHARE, settle
from lcs.discovery.breeding import breed, index_ledger
from lcs.discovery.housing import NEWBORN, WINS_KEPT
from lcs.discovery.nursery import collect as nursery_collect
from lcs.discovery.tax import levy
from lcs.experience import FIRST, MIDDLE, TERMINATED, TRUNCATED
from lcs.policy import Policy
from lcs.population.store import accepts, living, pack

collect = numba.njit(lambda *arguments: nursery_collect(*arguments))  # it has no entry from Python
QUICK = settings(max_examples=15, deadline=None, derandomize=True)
SIZES, PARTS = [3, 2, 4], [6, 5]  # thirty combinations, so each part has an auction


def learner_with(fields, parts, conditions, offers, bids, **options):
    shape = {"observation_space": spaces.MultiDiscrete(fields), "action_space": spaces.MultiDiscrete(parts)}
    learner = lcs.ClassifierSystem(**shape, seed=0, **options).learner
    bids, ones = np.array(bids, float), np.ones(len(bids))
    genes = {"conditions": np.array(conditions, np.uint32), "offers": np.array(offers, np.uint32)}
    statistics = dict.fromkeys(["strength", "specificity", "use"], ones)
    learner.adopt(
        Policy(
            body=learner.body, pooling=Pooling.SUM, bids=bids, weights=ones, statistics=statistics, **genes
        )
    )
    learner._gauges[[g.BEST_OTHER, g.NEXT_HIGHEST, g.NEXT_LOWEST]] = 1e9, 1e9, -1e9  # no ceiling, no freak
    return learner


def store(learner, readings, settings, rewards, ending):
    statuses = np.array([FIRST, *[MIDDLE] * (len(rewards) - 1), ending])
    arrays = np.array(readings, float), np.array(settings, np.uint16), np.append(0.0, rewards)
    learner.record(*arrays, statuses, learn=False)


def random_market(seed, ending, **options):
    rng = np.random.default_rng(seed)
    menu = lcs.ClassifierSystem(
        observation_space=spaces.Discrete(2), action_space=spaces.MultiDiscrete(PARTS)
    )
    offers = rng.permutation(np.repeat(menu.learner.offers, 3, axis=0))
    levels = rng.integers(SIZES, size=(len(offers), 3))
    conditions = np.where(rng.random(levels.shape) < 0.4, pack(levels, levels), np.array(SIZES) - 1)
    conditions[:, 0] = np.where((conditions == np.array(SIZES) - 1).all(axis=1), pack(2, 0), conditions[:, 0])
    learner = learner_with(SIZES, PARTS, conditions, offers, rng.normal(size=len(offers)), **options)
    steps = rng.integers(SIZES, size=(13, 3)), rng.integers(PARTS, size=(13, 2)), rng.normal(size=12)
    store(learner, *steps, ending)
    learner._gauges[[g.PAR, g.ROUGHNESS]] = 0.7, 0.4
    return learner, steps


class Reference:
    """The rules as plain arrays."""

    def __init__(self, learner):
        self.slots = slots = living(learner.population)
        self.conditions = learner.population.conditions[slots]
        self.offers = learner.offers[learner.population.offers[slots]]
        self.bids = learner._bidding.bids[slots].astype(float)
        accepted = [
            accepts(self.conditions[:, [f]], np.arange(size)).sum(axis=1) for f, size in enumerate(SIZES)
        ]
        self.shares = 1 + np.log2(np.array(SIZES)[:, None] / accepted).sum(axis=0)
        self.is_any = (self.offers == np.array(PARTS) - 1).all(axis=1)

    def parts(self, message, action, top, contrast):
        """Each rule's part in a settlement."""
        won, led = (accepts(self.offers, np.array(settings)).all(axis=1) for settings in (action, top))
        return accepts(self.conditions, message).all(axis=1) * (won - contrast * (led & ~self.is_any))

    def top(self, message):
        return max(np.ndindex(*PARTS), key=lambda action: self.parts(message, action, action, 0) @ self.bids)

    def settle(self, steps, ended, terms, discount, par, roughness):
        messages, actions, rewards = steps
        balances, payment = [], 0.0
        for time in range(len(rewards) - ended, -1, -1):
            top = self.top(messages[time])
            worth = par + self.parts(messages[time], top, top, terms.contrast) @ self.bids
            if time == len(rewards):
                payment = worth
                continue
            parts = self.parts(messages[time], actions[time], top, terms.contrast)
            bid = par + parts @ self.bids
            income, regret = rewards[time] + discount * payment, worth - bid
            balances.append(income - bid - terms.regret_penalty * regret)
            self.bids += (
                terms.learning_rate * balances[-1] * parts * self.shares / (parts**2 @ self.shares or 1)
            )
            trust = terms.detour_tolerance * roughness / (terms.detour_tolerance * roughness + regret)
            payment = worth + terms.trace_decay * trust * (income - worth)
            par += PAR_SHARE * terms.learning_rate * balances[-1]
            roughness += (abs(balances[-1]) - roughness) / 1_000
        return balances


def test_the_settlement_that_the_manual_works_by_hand():
    conditions = [[1, pack(1, 1)], [pack(1, 1), pack(1, 1)], [pack(0, 0), 1]]  # sunny; dry and sunny; not dry
    learner = learner_with(
        [2, 2], [2], conditions, [[1], [pack(1, 1)], [pack(0, 0)]], [2, 3, 4], discount=0.9
    )
    store(learner, [[1, 1], [0, 1]], [[1], [0]], [1.0], TRUNCATED)
    settle(learner._economy, learner.experience, learner.terms, 0, 1)
    assert learner._ledger.balances[0] == pytest.approx(1 + 0.9 * (2 + 4) - (2 + 3))
    assert sorted(learner._bidding.bids[living(learner.population)]) == pytest.approx([2.168, 3.252, 4])


@QUICK
@given(st.integers(0, 99), st.sampled_from([TERMINATED, TRUNCATED]), st.sampled_from([0, 0.5, 1]))
def test_settlement_agrees_with_plain_numpy(seed, ending, contrast):
    learner, steps = random_market(seed, ending, contrast=contrast, discount=0.9, futility=0)
    reference, ended = Reference(learner), ending == TERMINATED
    balances = reference.settle(steps, ended, learner.terms, 0.9, 0.7, 0.4)
    settle(learner._economy, learner.experience, learner.terms, 0, 12 - ended)
    assert learner._ledger.balances[:12] == pytest.approx(balances, abs=1e-3)
    assert learner._bidding.bids[reference.slots] == pytest.approx(reference.bids, abs=1e-3)


@QUICK
@given(st.integers(0, 99))
def test_the_winners_bids_rise_by_just_their_share_of_the_balance(seed):
    learner, (messages, actions, _) = random_market(seed, TRUNCATED, contrast=0)
    before = Reference(learner)
    settle(learner._economy, learner.experience, learner.terms, 0, 1)
    change, winners = (
        Reference(learner).bids - before.bids,
        before.parts(messages[0], actions[0], actions[0], 0),
    )
    assert not change[winners == 0].any()
    assert change.sum() == pytest.approx(0.3 * learner._ledger.balances[0] * winners.any(), abs=1e-4)


@QUICK
@given(st.integers(0, 99), st.floats(0.1, 200))
def test_the_tax_agrees_with_plain_numpy(seed, tax):
    learner, _ = random_market(seed, TRUNCATED)
    settle(learner._economy, learner.experience, learner.terms, 0, 12)
    rules, ledger = Reference(learner), learner._ledger
    wins = learner._accounts.wins[rules.slots] * WINS_KEPT * (1 - WINS_KEPT) + 1e-9
    due = (
        tax * np.sqrt(wins) * np.minimum(1 / wins, rules.shares * ledger.exposure[0] / ledger.counts[UNTAXED])
    )
    due[(rules.conditions >> 16 == rules.conditions & 0xFFFF).all(axis=1)] = 0  # those with no #
    left = np.sign(rules.bids) * np.maximum(0, np.abs(rules.bids) - due)
    levy(learner._economy, learner._standing, tax, 0.5)
    assert learner._bidding.bids[rules.slots] == pytest.approx(left, abs=1e-4)
    assert living(learner.population).tolist() == rules.slots[left != 0].tolist()


@QUICK
@given(st.integers(0, 99), st.sampled_from([0.0, 0.5]))
def test_screening_agrees_with_plain_numpy(seed, contrast):
    learner, (messages, actions, _) = random_market(seed, TRUNCATED, learning_rate=0, contrast=contrast)
    settle(learner._economy, learner.experience, learner.terms, 0, 12)
    index_ledger(learner._economy, learner._nursery, learner.experience.messages, contrast)
    rules, ledger = Reference(learner), learner._ledger
    parts = np.array(
        [rules.parts(messages[t], actions[t], rules.top(messages[t]), contrast) for t in ledger.rows[:12]]
    )
    for rule, slot in enumerate(rules.slots):
        found = collect(
            ledger, learner._nursery, rules.conditions[rule], learner.population.offers[slot], contrast
        )
        assert found == pytest.approx(
            (parts[:, rule] @ ledger.balances[:12], parts[:, rule] @ parts[:, rule]), abs=1e-4
        )


def test_breeding_finds_the_rule_that_the_ledger_lacks():
    rng = np.random.default_rng(0)
    learner = learner_with(
        [2] * 6, [2], [[pack(1, 1), 1, 1, 1, 1, 1]], [[1]], [0.0], learning_rate=0, discount=0
    )
    readings, actions = rng.integers(2, size=(2_001, 6)), rng.integers(2, size=(2_001, 1))
    store(learner, readings, actions, (readings[:-1, 2] & readings[:-1, 4] & actions[:-1, 0]), TRUNCATED)
    settle(learner._economy, learner.experience, learner.terms, 0, 2_000)
    index_ledger(learner._economy, learner._nursery, learner.experience.messages, 0.0)
    learner._focus()
    terms = learner.terms._replace(births=30, brood_size=100)
    breed(learner._economy, learner._nursery, learner.experience.messages, terms, learner.rng, 20.0, 0.0)
    born = np.flatnonzero(learner._standing.worth == NEWBORN)
    best = born[learner._bidding.bids[born].argmax()]
    assert learner.population.conditions[best].tolist() == [1, 1, pack(1, 1), 1, pack(1, 1), 1]
    assert learner.offers[learner.population.offers[best]].tolist() == [pack(1, 1)]
