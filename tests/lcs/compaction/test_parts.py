"""The parts of the search, against naive references."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lcs
from lcs.analysis.compaction.arena import Arena
from lcs.analysis.compaction.hierarchy import Hierarchy, RuleList
from lcs.analysis.compaction.kernels import Scratch, Stakes, climb
from lcs.analysis.compaction.ordering import in_order
from lcs.analysis.compaction.teacher import Teacher
from lcs.analysis.compaction.trimming import trimmed
from lcs.analysis.compaction.tuning import Genome, tune
from lcs.detectors.calibration import calibrate
from lcs.detectors.detection import Detectors
from lcs.detectors.features import Feature
from lcs.detectors.formulas import Kind, Term
from lcs.detectors.layout import Layout
from lcs.detectors.naming import bred_feature
from lcs.effectors.parts import Effector, Effectors
from lcs.message_list import Body
from lcs.population.store import accepts, all_but, new_population, pack, unpack
from lcs.training.environment import Recipe


def genes_of(size, ordered):
    """List every gene that a hierarchy may have on a field."""
    if ordered:
        return [pack(*ends) for ends in itertools.combinations_with_replacement(range(size), 2)]
    return [size - 1, *(pack(n, n) for n in range(size)), *(all_but(n, size) for n in range(size))]


def test_a_witness_keeps_a_bounded_sample_of_a_long_episode(written):
    agent = written("always right", Recipe("envs:lcs/Corridor-v0", {"length": 3_000}))
    arena = Arena(agent.env, 10_000, 0)
    witness = Teacher(agent.policy, agent.policy.body, None).witness(agent.policy, capacity=100)
    arena.play(agent.policy, [0], witness)
    places = witness.visits().messages[:, 0]
    assert 30 < len(places) <= 100 and places.max() > 2_800 and not arena.pays_midway


def test_tuning_moves_a_threshold_and_prunes_what_is_out_of_range():
    policy = lcs.ClassifierSystem("MountainCar-v0", ranges={"position": (-1, 1), "velocity": (-1, 1)}).policy
    rules = RuleList(np.array([[pack(10, 47), pack(0, 30)], [47, 47]], np.uint32), np.array([0, 2]))
    genome = Genome(Hierarchy((0,), (rules,)), policy.body)

    def costs(generation):
        lows = [int(unpack(member.lists[0].conditions[0, 0])[0]) for member in generation]
        return np.abs(np.array(lows, float) - 20)

    centre = list(itertools.islice(tune(genome, costs, np.random.default_rng(0)), 3))[-1]
    assert costs([centre]) <= 1
    assert genome.hierarchy(np.array([0.2, 30])).lists[0].tests.sum() == 1
    assert genome.hierarchy(np.array([0.2, 47])).lists[0].choices.tolist() == [0]


@given(st.integers(0, 10_000), st.sampled_from([0.01, 0.5, 3.0]))
def test_a_climb_ends_where_no_change_of_one_field_gains(seed, price):
    rng, sizes, ordered = np.random.default_rng(seed), (6, 4, 2), (True, False, True)
    features = [Feature(name="x", size=size, ordered=flag) for size, flag in zip(sizes, ordered, strict=True)]
    messages, gains = rng.integers(0, sizes, (60, 3)).astype(np.uint16), rng.normal(size=60)
    tolls = np.array([1.5, 1, 1])

    def value(condition):
        low, high = unpack(condition)
        ends = (low > 0).astype(int) + (high < np.subtract(sizes, 1))
        covered = accepts(condition, messages).all(axis=1)
        return gains[covered].sum() - price * np.where(ordered, ends, ends > 0) @ tolls

    condition, scratch = np.array(sizes, np.uint32) - 1, Scratch(np.zeros(12), np.zeros(3, np.int64), tolls)
    fields = new_population(features, 0).fields
    found, _ = climb(fields, messages, Stakes(np.arange(60), gains), condition, price, scratch)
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
    total = bred_feature((Term(Kind.READING, 0), Term(Kind.READING, 1)), features, detectors.grid)
    effectors = Effectors((Effector(name="action", values=(0, 1, 2)),), Layout(), ("int64",))
    body = Body(Detectors(features, Layout((2,)), (calibrate(total, np.arange(9.0), 9),)), effectors)
    general = [field.size - 1 for field in body.fields]
    drawn = [[rng.choice(genes_of(field.size, field.ordered)) for field in body.fields] for _ in range(3)]
    conditions = np.vstack([np.where(rng.random((3, 3)) < 0.4, drawn, general), general]).astype(np.uint32)
    policy = Hierarchy((0,), (RuleList(conditions, rng.integers(3, size=4)),)).policy(body)
    cases, small = np.array(list(itertools.product(range(-1, 7), range(6))), float), trimmed(policy)
    assert (lcs.Agent(small).predict(cases)[0] == lcs.Agent(policy).predict(cases)[0]).all()
    assert len(small.detectors.bred) == (conditions[:, 2] != general[2]).any()
    assert len(small.fields[0].thresholds) <= 2 * (conditions[:, 0] != general[0]).sum()


def body_of(*features):
    detectors = Detectors(layout=Layout((len(features),)), features=features)
    return replace(lcs.ClassifierSystem("MountainCar-v0").policy.body, detectors=detectors)


def first_allowed(rules, levels, forbidden=None):
    matching = rules.choices[accepts(rules.conditions, np.array(levels)).all(axis=1)]
    return next((choice for choice in matching if choice != forbidden), None)


def test_intervals_on_one_feature_become_a_staircase():
    body = body_of(Feature(name="stock", size=6, ordered=True))
    rules = RuleList(np.array([[pack(2, 3)], [pack(0, 3)], [5]], np.uint32), np.array([1, 2, 0]))
    (stairs,) = in_order(Hierarchy((0,), (rules,)), body, is_masked=False).lists
    assert stairs.conditions.ravel().tolist() == [pack(0, 1), pack(0, 3), 5]
    assert stairs.choices.tolist() == [2, 1, 0]


def test_rules_that_do_not_overlap_are_sorted():
    body = body_of(Feature(name="day", size=5))
    rules = RuleList(
        np.array([[pack(3, 3)], [pack(1, 1)], [pack(2, 2)], [4]], np.uint32), np.array([1, 2, 1, 0])
    )
    (listed,) = in_order(Hierarchy((0,), (rules,)), body, is_masked=True).lists
    assert unpack(listed.conditions.ravel())[0].tolist() == [1, 2, 3, 0]


@given(st.data(), st.lists(st.booleans(), min_size=1, max_size=2), st.booleans())
def test_ordering_changes_no_choice(data, kinds, is_masked):
    body = body_of(*(Feature(name=f"x{n}", size=4, ordered=kind) for n, kind in enumerate(kinds)))
    condition = st.tuples(*(st.sampled_from(genes_of(4, kind)) for kind in kinds))
    conditions = np.array([*data.draw(st.lists(condition, max_size=5)), [3] * len(kinds)], np.uint32)
    rules = RuleList(conditions, np.array([data.draw(st.integers(0, 2)) for _ in conditions]))
    (listed,) = in_order(Hierarchy((0,), (rules,)), body, is_masked).lists
    assert len(listed) == len(rules) and (listed.general == rules.general).all()
    for levels in itertools.product(range(4), repeat=len(kinds)):
        for forbidden in (None, 0, 1, 2) if is_masked else (None,):
            assert first_allowed(listed, levels, forbidden) == first_allowed(rules, levels, forbidden)
