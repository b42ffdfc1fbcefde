"""Compaction, on agents that are written as rules or quickly trained."""

import itertools

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

import lcs
from lcs.agents.loading import from_bytes
from lcs.analysis.compaction.arena import Witness
from lcs.analysis.compaction.hierarchy import Hierarchy
from lcs.analysis.compaction.kernels import Scratch, Stakes, climb
from lcs.analysis.compaction.tuning import Thresholds, tune
from lcs.detectors.features import Feature
from lcs.population.store import new_population, pack, unpack
from lcs.training.environment import Recipe


class Doors(gymnasium.Env):
    """One of three doors is locked. The highest open door pays 1, and trying a locked one is an error."""

    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(3)

    def __init__(self):
        self.seeds, self.steps = [], 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seeds.append(seed)
        self.mask = np.arange(3) != self.np_random.integers(3)
        return 0, {"action_mask": self.mask}

    def step(self, action):
        assert self.mask[action]
        self.steps += 1
        return 0, float(action == np.flatnonzero(self.mask)[-1]), True, False, {}


@pytest.fixture
def written(tmp_path):
    def written(text, env=None):
        (tmp_path / "rules.txt").write_text(text)
        return lcs.read_rules(tmp_path / "rules.txt", env)

    return written


@pytest.fixture
def doors(written):
    return written(
        "pooling: sum\n" + "".join(f"always action {n % 3}, bid {n % 3}\n" for n in range(9)), Doors()
    )


@pytest.fixture(scope="module")
def multiplexer():
    return lcs.ClassifierSystem("envs:lcs/Multiplexer-v0", seed=0).learn(3_000)


@pytest.fixture(scope="module")
def small(multiplexer):
    return multiplexer.compact(steps=100_000)


def test_the_multiplexer_becomes_four_exceptions_and_a_default(small):
    questions = np.array(list(itertools.product((0, 1), repeat=6)))
    answers = questions[np.arange(64), 2 + 2 * questions[:, 0] + questions[:, 1]]
    assert (small.predict(questions)[0] == answers).all()
    assert [len(rule.conditions) for rule in small.rules] == [3, 3, 3, 3, 0]
    assert [rule.use for rule in small.rules] == pytest.approx([1 / 8] * 4 + [1 / 2], abs=0.03)
    assert small.report.kept and str(small).endswith("The return was kept.")


def test_a_seed_repeats_and_the_agent_does_not_change(multiplexer, small):
    before = from_bytes(lcs.Agent.to_bytes(multiplexer))
    assert str(multiplexer.compact(steps=100_000)) == str(small)
    np.testing.assert_equal(multiplexer.learner.arrays(), before.learner.arrays())
    assert (multiplexer.schedule, list(multiplexer.rules)) == (before.schedule, list(before.rules))


def test_it_loads_as_a_plain_agent(small, tmp_path):
    small.save(tmp_path / "small.lcs")
    loaded = lcs.load(tmp_path / "small.lcs")
    assert type(loaded) is lcs.Agent and list(loaded.rules) == list(small.rules)
    assert lcs.evaluate(loaded).mean == 1


def test_it_says_when_the_return_is_lost(multiplexer):
    report = multiplexer.compact(max_rules=3, steps=30_000, episodes=400).report
    assert report.rules_after <= 3 and len(report.after.returns) == 400
    assert report.after.mean < 0.9 and not report.kept and "NOT kept" in str(report)


def test_a_lower_target_takes_fewer_rules(multiplexer):
    report = multiplexer.compact(target=0.7, steps=60_000).report
    assert report.rules_after < 5 and report.kept and "target of 0.7 was reached" in str(report)


@pytest.mark.parametrize("kind", ["SCS", "ZCS", "XCS"])
def test_every_kind_of_agent_is_compacted(kind):
    agent = getattr(lcs, kind)("envs:lcs/Multiplexer-v0", seed=0).learn(10_000)
    report = agent.compact(steps=60_000, episodes=500).report
    assert report.rules_after <= 7 and report.after.mean >= report.before.mean - 0.05


def test_a_control_task_keeps_its_return():
    small = lcs.ClassifierSystem("CartPole-v1", seed=3).learn(50_000).compact(steps=300_000, episodes=10)
    assert len(small.rules) <= 5
    assert lcs.evaluate(small, episodes=20, seed=0).mean > 450


def test_length_counts_in_a_maze_and_memory_is_used():
    agent = lcs.ClassifierSystem("envs:lcs/Woods101-v0", memory=1, seed=0).learn(60_000)
    small = agent.compact(steps=150_000, episodes=500)
    report = small.report
    assert report.length_counts and report.after.mean == 1000 and len(small.rules) <= 14
    assert report.after.lengths.mean() < 1.05 * report.before.lengths.mean()
    assert any("memory" in rule.condition for rule in small.rules)


def test_masks_are_obeyed_and_used(doors):
    small = doors.compact(steps=30_000, episodes=100)
    assert [rule.action for rule in small.rules] == ["action 2", "action 1"]
    assert lcs.evaluate(small).mean == 1  # in the same environment, which has no id


def test_the_result_belongs_to_the_environment_that_it_was_compacted_in(doors):
    other = Doors()
    assert doors.compact(other, steps=100, episodes=1).env is other and doors.env.steps == 0


def test_the_budget_holds_and_the_report_is_on_unseen_episodes(doors):
    env = doors.env
    doors.compact(steps=2_000, episodes=50)
    searched, reported = env.seeds[:-100], env.seeds[-100:]
    assert reported[:50] == reported[50:] and len(set(reported)) == 50
    assert set(searched).isdisjoint(reported) and env.steps < 2_000


@pytest.mark.parametrize("steps", [1, 40])
def test_any_budget_gives_a_result(doors, steps):
    assert doors.compact(steps=steps, episodes=5).report.rules_after >= 1


def test_an_agent_that_never_ends_an_episode_is_capped():
    report = lcs.ClassifierSystem("CliffWalking-v1").compact(steps=1_000, episodes=1).report
    assert (report.rules_before, report.rules_after, report.before.capped) == (0, 1, 1)


def test_ctrl_c_is_not_swallowed(doors, monkeypatch):
    def step(env, action, plain=Doors.step):
        if env.steps == 500:
            raise KeyboardInterrupt
        return plain(env, action)

    monkeypatch.setattr(Doors, "step", step)
    with pytest.raises(KeyboardInterrupt):
        doors.compact(steps=30_000)


@pytest.mark.parametrize(
    "options",
    [{"max_rules": 0}, {"steps": 0.5}, {"episodes": 0}, {"seed": -1}, {"target": np.nan}, {"max_rule": 3}],
)
def test_bad_options_are_named(doors, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        doors.compact(**options)


def test_a_witness_keeps_a_bounded_sample_of_a_long_episode(written):
    agent = written("always right", Recipe("envs:lcs/Corridor-v0", {"length": 3_000}))
    witness = Witness(agent.env, agent.policy, capacity=100)
    lcs.evaluate(agent, witness, episodes=1)
    places = witness.visits().messages[:, 0]
    assert 30 < len(places) <= 100 and places.max() > 2_800 and not witness.pays_midway


def test_tuning_moves_a_threshold_and_prunes_what_is_out_of_range():
    policy = lcs.ClassifierSystem("MountainCar-v0", ranges={"position": (-1, 1), "velocity": (-1, 1)}).policy
    conditions = np.array([[pack(10, 47), pack(0, 30)], [47, 47]], np.uint32)
    thresholds = Thresholds(Hierarchy(conditions, np.array([0, 2])), policy)

    def costs(generation):
        return np.array([abs(int(unpack(member.conditions[0, 0])[0]) - 20) for member in generation], float)

    centre = list(itertools.islice(tune(thresholds, costs, np.random.default_rng(0)), 3))[-1]
    assert costs([centre]) <= 1
    assert thresholds.hierarchy(np.array([0.2, 30])).clauses == 1
    assert thresholds.hierarchy(np.array([0.2, 47])).offers.tolist() == [0]


@given(st.integers(0, 10_000), st.sampled_from([0.01, 0.5, 3.0]))
def test_a_climb_ends_where_no_change_of_one_field_gains(seed, price):
    rng, sizes, ordered = np.random.default_rng(seed), (6, 4, 2), (True, False, True)
    features = [Feature(name="x", size=size, ordered=flag) for size, flag in zip(sizes, ordered, strict=True)]
    messages, gains = rng.integers(0, sizes, (60, 3)).astype(np.uint16), rng.normal(size=60)

    def value(condition):
        low, high = unpack(np.array(condition))
        ends = (low > 0).astype(int) + (high < np.subtract(sizes, 1))
        covered = ((low <= messages) & (messages <= high)).all(axis=1)
        return gains[covered].sum() - price * np.where(ordered, ends, ends > 0).sum()

    condition, scratch = np.array(sizes, np.uint32) - 1, Scratch(np.zeros(12), np.zeros(3, np.int64))
    fields = new_population(features, 0).fields
    found, _ = climb(fields, messages, Stakes(np.arange(60), gains), condition, price, scratch)
    assert found == pytest.approx(value(condition))
    for field, size in enumerate(sizes):
        for low, high in itertools.combinations_with_replacement(range(size), 2):
            if ordered[field] or high - low in (0, size - 1):
                other = np.where(np.arange(3) == field, pack(low, high), condition)
                assert value(other) <= found + 1e-3 * price
