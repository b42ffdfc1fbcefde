"""Compaction, on agents that are written as rules or quickly trained."""

import itertools
import signal

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import lcs
from lcs.loading import from_bytes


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


def test_the_front_holds_the_best_of_each_size(small):
    front = small.report.front
    assert [len(agent.rules) for agent in front] == [1, 2, 3, 4, 5] and front[-1] is small
    means = [lcs.evaluate(agent, episodes=2_000, seed=0).mean for agent in front]
    assert means == pytest.approx([4 / 8, 5 / 8, 6 / 8, 7 / 8, 1], abs=0.07) and means == sorted(means)
    assert [agent.report.kept for agent in front] == [False] * 4 + [True]
    assert small.report.pick(max_rules=3) is front[2] and small.report.pick(target=0.82) is front[3]
    with pytest.raises(ValueError, match=r"none of these agents reached 0\.9"):
        small.report.pick(max_rules=2, target=0.9)
    with pytest.raises(ValueError, match="target must be a finite number"):
        small.report.pick(target="high")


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
@pytest.mark.slow
def test_every_kind_of_agent_is_compacted(kind):
    agent = getattr(lcs, kind)("envs:lcs/Multiplexer-v0", seed=0).learn(10_000)
    report = agent.compact(steps=60_000, episodes=500).report
    assert report.rules_after <= 7 and report.after.mean >= report.before.mean - 0.05


@pytest.mark.slow
def test_a_control_task_keeps_its_return():
    small = lcs.ClassifierSystem("CartPole-v1", seed=3).learn(50_000).compact(steps=300_000, episodes=10)
    assert len(small.rules) <= 5
    assert lcs.evaluate(small, episodes=20, seed=0).mean > 450


@pytest.mark.slow
def test_length_counts_in_a_maze_and_memory_is_used():
    agent = lcs.ClassifierSystem("envs:lcs/Woods101-v0", memory=1, seed=0).learn(60_000)
    small = agent.compact(steps=150_000, episodes=500)
    report = small.report
    assert report.length_counts and report.after.mean == 1000 and len(small.rules) <= 14
    assert report.after.lengths.mean() < 1.05 * report.before.lengths.mean()
    assert any("memory" in rule.condition for rule in small.rules)


class Hurdle(gymnasium.Env):
    """Jumping pays by how far the height is over 0.5."""

    observation_space = spaces.Box(0, 1, (1,), np.float64)
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.height = self.np_random.random(1)
        return self.height, {}

    def step(self, action):
        return self.height, float(action * (self.height[0] - 0.5)), True, False, {}


def test_tuning_moves_a_threshold_past_the_teachers():
    """The teacher earns 0.08 and the best threshold 0.125, so imitation alone cannot reach the target."""
    small = lcs.distil(
        lambda height: int(height[0] > 0.8), Hurdle(), target=0.105, max_rules=2, steps=150_000
    )
    assert small.report.after.mean > 0.105 and small.predict(np.array([0.75]))[0] == 1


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
    first = env.seeds.index(env.seeds[1] - 1)  # the report's episodes are numbered downwards from there
    searched, reported = env.seeds[:first], env.seeds[first:]
    assert len(set(reported)) == 50 and min(map(reported.count, reported)) >= 2
    assert set(searched).isdisjoint(reported) and len(searched) < 2_000 / 5


@pytest.mark.parametrize("steps", [1, 40])
def test_any_budget_gives_a_result(doors, steps):
    assert doors.compact(steps=steps, episodes=5).report.rules_after >= 1


def test_an_agent_that_never_ends_an_episode_is_capped():
    report = lcs.ClassifierSystem("CliffWalking-v1").compact(steps=1_000, episodes=1).report
    assert (report.rules_before, report.rules_after, report.before.capped) == (0, 1, 1)


def interrupt_at(steps, monkeypatch):
    def step(env, action, plain=Doors.step):
        if env.steps == steps:
            signal.raise_signal(signal.SIGINT)
        return plain(env, action)

    monkeypatch.setattr(Doors, "step", step)


def test_ctrl_c_keeps_the_best_so_far(doors, monkeypatch):
    interrupt_at(600, monkeypatch)
    try:
        small = doors.compact(steps=30_000)
    except KeyboardInterrupt:
        pytest.fail("the search's result was lost")
    assert small.report.stopped == "interrupt" and "interrupted" in str(small)
    assert lcs.evaluate(small).mean > 0.5


def test_ctrl_c_before_there_is_any_result_is_not_swallowed(doors, monkeypatch):
    interrupt_at(5, monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        doors.compact(steps=30_000)


def test_the_clock_stops_the_search_and_the_report_says_so(multiplexer):
    report = multiplexer.compact(seconds=0.001).report
    assert (report.stopped, report.rules_after, report.kept) == ("clock", 1, False)
    assert "another run may differ" in str(report)


@pytest.mark.parametrize(
    "options",
    [
        {"max_rules": 0},
        {"steps": 0.5},
        {"seconds": 0},
        {"episodes": 0},
        {"seed": -1},
        {"target": np.nan},
        {"max_rule": 3},
    ],
)
def test_bad_options_are_named(doors, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        doors.compact(**options)
