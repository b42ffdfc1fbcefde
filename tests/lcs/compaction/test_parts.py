"""The parts of the search, against naive references."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lcs
from lcs.auction import arrange
from lcs.compaction.decision_list import (
    DecisionList,
    complexities,
    sorted_by_tests,
    trimmed,
    tunable_numbers,
    with_numbers,
    with_staircases,
)
from lcs.compaction.imitation import Imitator, Stakes
from lcs.compaction.parameters import Budget
from lcs.compaction.search import Simulator
from lcs.compaction.teacher import Cases, Demonstrator, Teacher
from lcs.detectors.calibration import calibrate
from lcs.detectors.detection import Detectors
from lcs.detectors.features import Feature
from lcs.detectors.formulas import Term, TermKind
from lcs.detectors.layout import Layout
from lcs.detectors.naming import bred_feature
from lcs.effectors import Effector, Effectors
from lcs.message_list import Interface
from lcs.population import accepts, all_but, pack, unpack
from lcs.training.environment import Recipe


def body_of(*features, bred=()):
    effectors = Effectors((Effector(name="action", values=(0, 1, 2)),), Layout(), ("int64",))
    return Interface(Detectors(features, Layout((len(features),)), bred), effectors)


def list_of(interface, conditions, choices):
    return DecisionList(interface, arrange([3], [0]), np.array(conditions, np.uint32), np.array(choices))


def imitator_for(interface, messages):
    cases = Cases(np.array(messages, np.uint16), np.ones((len(messages), 3)))
    teacher = Teacher(None, interface, None)
    return Imitator(teacher, cases, teacher.auctions, np.random.default_rng(0), Budget())


def first_allowed(rules, levels, forbidden=None):
    matching = rules.choices[accepts(rules.conditions, np.array(levels)).all(axis=1)]
    return next((choice for choice in matching if choice != forbidden), None)


def genes_of(size, ordered):
    """List every gene that a list may have on a field."""
    if ordered:
        return [pack(*ends) for ends in itertools.combinations_with_replacement(range(size), 2)]
    return [size - 1, *(pack(n, n) for n in range(size)), *(all_but(n, size) for n in range(size))]


@st.composite
def decision_lists(draw):
    kinds = draw(st.lists(st.booleans(), min_size=1, max_size=2))
    interface = body_of(*(Feature(name=f"x{n}", size=4, ordered=kind) for n, kind in enumerate(kinds)))
    condition = st.tuples(*(st.sampled_from(genes_of(4, kind)) for kind in kinds))
    conditions = [*draw(st.lists(condition, max_size=5)), [3] * len(kinds)]
    return list_of(interface, conditions, [draw(st.integers(0, 2)) for _ in conditions])


def every_message(rules):
    return list(itertools.product(range(4), repeat=len(rules.interface.fields)))


def test_a_recorder_keeps_a_bounded_sample_of_a_long_episode(written, monkeypatch):
    monkeypatch.setattr(Teacher, "capacity", 50)
    policy = (agent := written("always right", Recipe("envs:lcs/Corridor-v0", {"length": 3_000}))).policy
    simulator = Simulator(agent.env, 10_000, 0, Budget())
    recorder = Demonstrator(Teacher(policy, policy.interface, None), policy)
    next(simulator.play(policy, [0], recorder))
    places = recorder.transcript().messages[:, 0]
    assert 30 < len(places) <= 100 and places.max() > 2_800 and not simulator.pays_midway


def test_only_bounds_are_tuned_and_a_rule_goes_when_they_cross():
    interface = body_of(Feature(name="x", size=10, ordered=True), Feature(name="kind", size=4))
    rules = list_of(interface, [[pack(2, 6), all_but(1, 4)], [pack(0, 4), 3], [9, 3]], [0, 1, 2])
    numbers, lowest, highest = tunable_numbers(rules)
    assert numbers[lowest < highest].tolist() == [2, 6, 4] and with_numbers(rules, numbers).key == rules.key
    numbers[0, 0] = 7
    assert with_numbers(rules, numbers).choices.tolist() == [1, 2]


def test_a_test_costs_more_the_less_plain_it_is():
    features = Feature(name="x", size=9, ordered=True), Feature(name="kind", size=3)
    formulas = [
        (Term(TermKind.READING, 0), Term(TermKind.READING, 0, weight=-1)),
        (Term(TermKind.FIRST, 0),),
        (Term(TermKind.TOTAL, 1),),
        (Term(TermKind.MEAN, 0, a=4),),
        (Term(TermKind.MEAN, 1, a=4),),
    ]
    grid = body_of(*features).detectors.grid
    costs = complexities(body_of(*features, bred=tuple(bred_feature(f, features, grid) for f in formulas)))
    assert costs[0] == costs[1] == 1 and (np.diff(costs[1:]) > 0).all()


@given(decision_lists(), st.data())
def test_a_simplified_list_decides_as_before_and_needs_every_rule_and_test(rules, data):
    messages = data.draw(st.lists(st.sampled_from(every_message(rules)), min_size=1))
    plain = imitator_for(rules.interface, messages).simplified(rules, 1e-8)

    def decisions(rules):
        return [first_allowed(rules, levels) for levels in messages]

    assert decisions(plain) == decisions(rules)
    for place in range(len(plain) - 1):
        assert decisions(plain.take(np.arange(len(plain)) != place)) != decisions(plain)
        for field in np.flatnonzero(plain.tests[place]):
            looser = np.where(np.arange(len(rules.interface.fields)) == field, 3, plain.conditions[place])
            assert decisions(plain.changing(place, looser)) != decisions(plain)


@given(st.integers(0, 10_000), st.sampled_from([0.01, 0.5, 3.0]))
def test_a_climb_ends_where_no_change_of_one_field_gains(seed, price):
    rng, sizes, ordered = np.random.default_rng(seed), (6, 4, 2), (True, False, True)
    features = [
        Feature(name=f"x{size}", size=size, ordered=flag) for size, flag in zip(sizes, ordered, strict=True)
    ]
    messages, gains = rng.integers(0, sizes, (60, 3)).astype(np.uint16), rng.normal(size=60)
    costs = np.array([1.5, 1, 1])

    def value(condition):
        low, high = unpack(condition)
        ends = (low > 0).astype(int) + (high < np.subtract(sizes, 1))
        covered = accepts(condition, messages).all(axis=1)
        return gains[covered].sum() - price * np.where(ordered, ends, ends > 0) @ costs

    stakes = Stakes(np.arange(60), gains)
    general = np.array(sizes, np.uint32) - 1
    found, condition = imitator_for(body_of(*features), messages)._climb(general, stakes, price * costs)
    assert found == pytest.approx(value(condition))
    for field, size in enumerate(sizes):
        for gene in genes_of(size, ordered[field]):
            assert value(np.where(np.arange(3) == field, gene, condition)) <= found + 3e-3 * price


@given(st.integers(0, 10_000))
def test_a_trimmed_policy_acts_as_before(seed):
    rng, blank = np.random.default_rng(seed), {"size": 1, "thresholds": (), "calibrates": True}
    features = (
        calibrate(Feature(name="x", ordered=True, **blank), np.arange(6.0), 8),
        calibrate(Feature(name="code", **blank), np.array([1.0, 2, 4]), 8),
    )
    detectors = Detectors(features, Layout((2,)))
    total = bred_feature((Term(TermKind.READING, 0), Term(TermKind.READING, 1)), features, detectors.grid)
    interface = body_of(*features, bred=(calibrate(total, np.arange(9.0), 9),))
    general = [field.size - 1 for field in interface.fields]
    drawn = [
        [rng.choice(genes_of(field.size, field.ordered)) for field in interface.fields] for _ in range(3)
    ]
    conditions = np.vstack([np.where(rng.random((3, 3)) < 0.4, drawn, general), general]).astype(np.uint32)
    rules = list_of(interface, conditions, rng.integers(3, size=4))
    small = trimmed(rules)
    cases = np.array(list(itertools.product(range(-1, 7), range(6))), float)
    assert (lcs.Agent(small).predict(cases)[0] == lcs.Agent(rules.policy).predict(cases)[0]).all()
    assert len(small.detectors.bred) == (conditions[:, 2] != general[2]).any()
    assert len(small.fields[0].thresholds) <= 2 * (conditions[:, 0] != general[0]).sum()


def test_intervals_on_one_feature_become_a_staircase():
    interface = body_of(Feature(name="stock", size=6, ordered=True))
    stairs = with_staircases(list_of(interface, [[pack(2, 3)], [pack(0, 3)], [5]], [1, 2, 0]))
    assert stairs.conditions.ravel().tolist() == [pack(0, 1), pack(0, 3), 5]
    assert stairs.choices.tolist() == [2, 1, 0]


def test_rules_that_do_not_overlap_are_sorted():
    rules = list_of(
        body_of(Feature(name="day", size=5)), [[pack(n, n)] for n in (3, 1, 2)] + [[4]], [1, 2, 1, 0]
    )
    assert unpack(sorted_by_tests(rules).conditions.ravel())[0].tolist() == [1, 2, 3, 0]


@given(decision_lists())
def test_ordering_changes_no_choice(rules):
    stairs = with_staircases(rules)
    listed = sorted_by_tests(rules)
    assert len(stairs) == len(listed) == len(rules) and (stairs.conditions[-1] == 3).all()
    for levels in every_message(rules):
        assert first_allowed(stairs, levels) == first_allowed(rules, levels)
        for forbidden in (None, 0, 1, 2):
            assert first_allowed(listed, levels, forbidden) == first_allowed(rules, levels, forbidden)
