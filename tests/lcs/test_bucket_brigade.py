"""Updates, tax, scoring and breeding, against a worked example and plain NumPy."""

import numba
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st

import lcs
from lcs.bucket_brigade import BASELINE_SHARE, update
from lcs.discovery.breeding import breed
from lcs.discovery.replacement import NEWBORN, WINS_KEPT, levy_tax
from lcs.discovery.scoring import collect as inner_collect
from lcs.discovery.scoring import index_batch
from lcs.policy import Policy, Pooling
from lcs.population import accepts, living, pack
from lcs.replay import FIRST, MIDDLE, TERMINATED, TRUNCATED

collect = numba.njit(lambda *arguments: inner_collect(*arguments))  # it has no entry from Python
QUICK = settings(max_examples=15, deadline=None, derandomize=True)
SIZES, PARTS = [3, 2, 4], [6, 5]  # thirty combinations, so each part has an auction


def learner_with(fields, parts, conditions, offers, bids, **options):
    shape = {"observation_space": spaces.MultiDiscrete(fields), "action_space": spaces.MultiDiscrete(parts)}
    learner = lcs.ClassifierSystem(**shape, seed=0, **options).learner
    conditions, offers = np.array(conditions, np.uint32), np.array(offers)
    learner.adopt(Policy.of(learner.interface, Pooling.SUM, conditions, offers, bids))
    learner.stats.best_other = learner.stats.next_highest = 1e9  # no ceiling, and no outlier
    learner.stats.next_lowest = -1e9
    return learner


def store(learner, readings, settings, rewards, ending):
    statuses = np.array([FIRST, *[MIDDLE] * (len(rewards) - 1), ending])
    arrays = np.array(readings, float), np.array(settings, np.uint16), np.append(0.0, rewards)
    learner.record(*arrays, statuses, learn=False)


def random_learner(seed, ending, **options):
    rng = np.random.default_rng(seed)
    agent = lcs.ClassifierSystem(
        observation_space=spaces.Discrete(2), action_space=spaces.MultiDiscrete(PARTS)
    )
    offers = rng.permutation(np.repeat(agent.learner.offers, 3, axis=0))
    levels = rng.integers(SIZES, size=(len(offers), 3))
    conditions = np.where(rng.random(levels.shape) < 0.4, pack(levels, levels), np.array(SIZES) - 1)
    conditions[:, 0] = np.where((conditions == np.array(SIZES) - 1).all(axis=1), pack(2, 0), conditions[:, 0])
    learner = learner_with(SIZES, PARTS, conditions, offers, rng.normal(size=len(offers)), **options)
    steps = rng.integers(SIZES, size=(13, 3)), rng.integers(PARTS, size=(13, 2)), rng.normal(size=12)
    store(learner, *steps, ending)
    learner.stats.baseline, learner.stats.mean_abs_td_error = 0.7, 0.4
    return learner, steps


class Reference:
    """The rules as plain arrays."""

    def __init__(self, learner):
        self.slots = slots = living(learner.population)
        self.conditions = learner.population.conditions[slots]
        self.offers = learner.offers[learner.population.offers[slots]]
        self.bids = learner.bidding.bids[slots].astype(float)
        accepted = [
            accepts(self.conditions[:, [f]], np.arange(size)).sum(axis=1) for f, size in enumerate(SIZES)
        ]
        self.shares = 1 + np.log2(np.array(SIZES)[:, None] / accepted).sum(axis=0)
        self.is_any = (self.offers == np.array(PARTS) - 1).all(axis=1)

    def parts(self, message, action, top, contrast):
        """Each rule's part in an update."""
        won, led = (accepts(self.offers, np.array(settings)).all(axis=1) for settings in (action, top))
        return accepts(self.conditions, message).all(axis=1) * (won - contrast * (led & ~self.is_any))

    def top(self, message):
        return max(np.ndindex(*PARTS), key=lambda action: self.parts(message, action, action, 0) @ self.bids)

    def update(self, steps, ended, constants, discount, baseline, mean_abs_td_error):
        messages, actions, rewards = steps
        td_errors, payment = [], 0.0
        for time in range(len(rewards) - ended, -1, -1):
            top = self.top(messages[time])
            value = baseline + self.parts(messages[time], top, top, constants.contrast) @ self.bids
            if time == len(rewards):
                payment = value
                continue
            parts = self.parts(messages[time], actions[time], top, constants.contrast)
            bid = baseline + parts @ self.bids
            td_target, regret = rewards[time] + discount * payment, value - bid
            td_errors.append(td_target - bid - constants.regret_penalty * regret)
            self.bids += (
                constants.learning_rate * td_errors[-1] * parts * self.shares / (parts**2 @ self.shares or 1)
            )
            trust = (
                constants.detour_tolerance
                * mean_abs_td_error
                / (constants.detour_tolerance * mean_abs_td_error + regret)
            )
            payment = value + constants.trace_decay * trust * (td_target - value)
            baseline += BASELINE_SHARE * constants.learning_rate * td_errors[-1]
            mean_abs_td_error += (abs(td_errors[-1]) - mean_abs_td_error) / 1_000
        return td_errors


def test_the_update_that_the_manual_works_by_hand():
    conditions = [[1, pack(1, 1)], [pack(1, 1), pack(1, 1)], [pack(0, 0), 1]]  # sunny; dry and sunny; not dry
    learner = learner_with(
        [2, 2], [2], conditions, [[1], [pack(1, 1)], [pack(0, 0)]], [2, 3, 4], discount=0.9
    )
    store(learner, [[1, 1], [0, 1]], [[1], [0]], [1.0], TRUNCATED)
    update(learner.brigade, learner.replay, learner.constants, 0, 1)
    assert learner.batch.td_errors[0] == pytest.approx(1 + 0.9 * (2 + 4) - (2 + 3))
    assert sorted(learner.bidding.bids[living(learner.population)]) == pytest.approx([2.168, 3.252, 4])


@QUICK
@given(st.integers(0, 99), st.sampled_from([TERMINATED, TRUNCATED]), st.sampled_from([0, 0.5, 1]))
def test_updates_agree_with_plain_numpy(seed, ending, contrast):
    learner, steps = random_learner(seed, ending, contrast=contrast, discount=0.9, futility=0)
    reference, ended = Reference(learner), ending == TERMINATED
    td_errors = reference.update(steps, ended, learner.constants, 0.9, 0.7, 0.4)
    update(learner.brigade, learner.replay, learner.constants, 0, 12 - ended)
    assert learner.batch.td_errors[:12] == pytest.approx(td_errors, abs=1e-3)
    assert learner.bidding.bids[reference.slots] == pytest.approx(reference.bids, abs=1e-3)


@QUICK
@given(st.integers(0, 99))
def test_the_winners_bids_rise_by_just_their_share_of_the_td_error(seed):
    learner, (messages, actions, _) = random_learner(seed, TRUNCATED, contrast=0)
    before = Reference(learner)
    update(learner.brigade, learner.replay, learner.constants, 0, 1)
    change, winners = (
        Reference(learner).bids - before.bids,
        before.parts(messages[0], actions[0], actions[0], 0),
    )
    assert not change[winners == 0].any()
    assert change.sum() == pytest.approx(0.3 * learner.batch.td_errors[0] * winners.any(), abs=1e-4)


@QUICK
@given(st.integers(0, 99), st.floats(0.1, 200))
def test_the_tax_agrees_with_plain_numpy(seed, tax):
    learner, _ = random_learner(seed, TRUNCATED)
    update(learner.brigade, learner.replay, learner.constants, 0, 12)
    rules, batch = Reference(learner), learner.batch
    wins = learner.records.wins[rules.slots] * WINS_KEPT * (1 - WINS_KEPT) + 1e-9
    due = (
        tax
        * np.sqrt(wins)
        * np.minimum(1 / wins, rules.shares * batch.counts.exposure / batch.counts.untaxed)
    )
    due[(rules.conditions >> 16 == rules.conditions & 0xFFFF).all(axis=1)] = 0  # those with no #
    left = np.sign(rules.bids) * np.maximum(0, np.abs(rules.bids) - due)
    levy_tax(learner.brigade, tax, 0.5)
    assert learner.bidding.bids[rules.slots] == pytest.approx(left, abs=1e-4)
    assert living(learner.population).tolist() == rules.slots[left != 0].tolist()


@QUICK
@given(st.integers(0, 99), st.sampled_from([0.0, 0.5]))
def test_scoring_agrees_with_plain_numpy(seed, contrast):
    learner, (messages, actions, _) = random_learner(seed, TRUNCATED, learning_rate=0, contrast=contrast)
    update(learner.brigade, learner.replay, learner.constants, 0, 12)
    index_batch(learner.brigade, learner.scorer, learner.replay.messages, contrast)
    rules, batch = Reference(learner), learner.batch
    parts = np.array(
        [rules.parts(messages[t], actions[t], rules.top(messages[t]), contrast) for t in batch.rows[:12]]
    )
    for rule, slot in enumerate(rules.slots):
        found = collect(
            batch, learner.scorer, rules.conditions[rule], learner.population.offers[slot], contrast
        )
        assert found == pytest.approx(
            (parts[:, rule] @ batch.td_errors[:12], parts[:, rule] @ parts[:, rule]), abs=1e-4
        )


def test_breeding_finds_the_rule_that_the_batch_lacks():
    rng = np.random.default_rng(0)
    learner = learner_with(
        [2] * 6, [2], [[pack(1, 1), 1, 1, 1, 1, 1]], [[1]], [0.0], learning_rate=0, discount=0
    )
    readings, actions = rng.integers(2, size=(2_001, 6)), rng.integers(2, size=(2_001, 1))
    store(learner, readings, actions, (readings[:-1, 2] & readings[:-1, 4] & actions[:-1, 0]), TRUNCATED)
    update(learner.brigade, learner.replay, learner.constants, 0, 2_000)
    index_batch(learner.brigade, learner.scorer, learner.replay.messages, 0.0)
    learner.feature_selection.focus(learner.records)
    constants = learner.constants._replace(births=30, brood_size=100)
    breed(learner.brigade, learner.scorer, learner.replay.messages, constants, learner.rng, 20.0, 0.0)
    born = np.flatnonzero(learner.records.utility == NEWBORN)
    best = born[learner.bidding.bids[born].argmax()]
    assert learner.population.conditions[best].tolist() == [1, 1, pack(1, 1), 1, pack(1, 1), 1]
    assert learner.offers[learner.population.offers[best]].tolist() == [pack(1, 1)]
