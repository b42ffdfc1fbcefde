"""What "kept" takes, and what a compacted policy may lean on and give away."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec

import lcs


class OneStep(gymnasium.Env):
    """Shows what `draw` gives, and pays what `pay` says."""

    action_space = spaces.Discrete(2)

    def __init__(self, space, names, draw, pay):
        self.observation_space, self.feature_names, self.draw, self.pay = space, names, draw, pay

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen = self.draw(self.np_random)
        return self.seen, {}

    def step(self, action):
        return self.seen, float(self.pay(self.seen, action, self.np_random)), True, False, {}


def leaks(chance):
    """Closing the valve costs 1, but a leak that is left open costs 9,000."""
    return OneStep(
        spaces.MultiDiscrete([2, 3]),
        ("leak", "shift"),
        lambda rng: np.array([rng.random() < chance, rng.integers(3)], int),
        lambda seen, close, _: 1 - close - 9_000 * (seen[0] and not close),
    )


BIDS = "pooling: sum\nalways action 0, bid 1\nif leak = 1 then action 0, bid -9000\n"


@pytest.mark.parametrize("chance", [1e-3, 0])
@pytest.mark.parametrize("rules", [BIDS, "if leak = 1 then action 1\notherwise action 0\n"])
def test_the_rule_for_a_rare_disaster_survives(written, rules, chance):
    small = written(rules, leaks(chance)).compact(steps=40_000)
    assert small.predict(np.array([[1, 0], [1, 1], [1, 2], [0, 1]]))[0].tolist() == [1, 1, 1, 0]
    assert small.report.kept and len(small.rules) == 2


def test_so_does_a_rule_that_sets_a_quantity(written):
    env = leaks(0)
    env.action_space = spaces.Box(0, 1, (1,), np.float64)
    env.pay = lambda seen, valve, _: 1 - valve[0]
    small = written("if leak = 1 then action 1\notherwise action 0\n", env).compact(steps=10_000)
    assert small.predict(np.array([[1, 0], [0, 0]]))[0].ravel().tolist() == [1, 0]


def test_without_room_for_that_rule_the_return_is_not_kept(written):
    report = written(BIDS, leaks(0)).compact(max_rules=1, steps=20_000).report
    assert report.after.mean == report.before.mean and not report.kept
    assert "rare, grave case" in report.verdict


def test_a_loss_that_noise_could_hide_is_not_kept(written):
    env = OneStep(
        spaces.Discrete(2),
        ("side",),
        lambda rng: int(rng.integers(2)),
        lambda side, action, rng: 10 + (side == action) + 50 * rng.normal(size=2)[action],
    )
    agent = written("if side = 1 then action 1\notherwise action 0\n", env)
    report = agent.compact(max_rules=1, steps=20_000, episodes=100).report
    assert not report.kept and "NOT shown to be kept" in report.verdict
    differences = report.after.returns - report.before.returns
    margin = 1.984 * differences.std(ddof=1) / 10
    assert report.difference == pytest.approx(differences.mean() + np.array([0, -margin, margin]), abs=0.01)
    assert "95% interval" in str(report) and f"loss of up to {report.allowance:.3g} " in str(report)


def test_a_few_episodes_that_agree_are_no_evidence(written):
    agent = written(BIDS, leaks(0.5))
    assert not agent.compact(steps=10_000, episodes=3).report.kept
    assert agent.compact(steps=10_000, episodes=30).report.kept


class Market(gymnasium.Env):
    """Selling pays 100 at odd hours and costs as much at even ones. A bet pays 10 after a rare tip."""

    feature_names, action_space = ("odd", "tip"), spaces.Discrete(3)
    observation_space = spaces.MultiDiscrete([2, 2])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.hour = self.tip = 0
        return np.array([0, 0]), {}

    def step(self, action):
        reward = (0, 100 if self.hour % 2 else -100, 10 if self.tip else -100)[action]
        self.hour, self.tip = self.hour + 1, int(self.np_random.random() < 0.15)
        return np.array([self.hour % 2, self.tip]), float(reward), self.hour == 10, False, {}


def test_the_lead_over_a_timer_must_be_kept(written):
    agent = written("if odd = 1 then action 1\nif tip = 1 then action 2\notherwise action 0\n", Market())
    timer = agent.compact(max_rules=2, steps=60_000).report
    assert timer.after.mean == 500 > 0.98 * timer.before.mean and not timer.kept
    small = agent.compact(steps=60_000)
    assert small.report.kept and small.predict(np.array([0, 1]))[0] == 2


def test_a_threshold_that_the_agent_misses_is_not_aimed_at(written):
    def coin(threshold):
        env = OneStep(spaces.Discrete(2), ("side",), lambda rng: int(rng.integers(2)), pay)
        env.spec = EnvSpec("Coin-v0", reward_threshold=threshold)
        written("if side = 1 then action 1\notherwise action 0\n", env).compact(steps=50_000)

    def pay(side, action, _):
        played[-1] += 1
        return side == action

    played = []
    for threshold in (None, 1.05):
        played.append(0)
        coin(threshold)
    assert played[0] == played[1]


class Oven(gymnasium.Env):
    """Baking pays and heats. At a heat of `limit`, only the mask says that it must stop."""

    feature_names, action_names = ("heat",), ("bake", "rest")
    observation_space, action_space = spaces.Discrete(4), spaces.Discrete(2)

    def __init__(self, limit=3):
        self.limit = limit

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.heat = self.time = 0
        return 0, {}

    def action_masks(self):
        return np.array([self.heat < self.limit, True])

    def step(self, action):
        assert self.action_masks()[action]
        self.heat, self.time = 0 if action else min(3, self.heat + 1), self.time + 1
        return self.heat, float(action == 0), self.time == 12, False, {}


@pytest.mark.parametrize("limit", [3, 9])
def test_rules_that_lean_on_a_mask_say_so_and_refuse_to_act_without(written, limit, tmp_path):
    small = written("always bake", Oven(limit)).compact(steps=5_000)
    small.save(tmp_path / "small.lcs")
    for agent in (small, lcs.load(tmp_path / "small.lcs")):
        with pytest.raises(ValueError, match="mask"):
            agent.predict(3)
        assert agent.predict(3, action_mask=[0, 1])[0] == 1
    assert "rely on the action mask" in str(small)


def test_a_guard_is_kept_and_can_hold_the_limit(written):
    small = written("guard: if heat = 3 then never bake\nalways bake", Oven()).compact(steps=5_000)
    assert [small.predict(heat)[0] for heat in range(4)] == [0, 0, 0, 1]
    assert small.report.kept and not small.report.needs_mask and len(small.rules) == 1


def test_nothing_is_kept_of_the_data_but_the_thresholds_that_rules_test():
    salaries = np.arange(30) * 1_013.0 + 40_007
    env = OneStep(
        spaces.Box(0, np.inf, (2,), np.float64),
        ("age", "salary"),
        lambda rng: np.array([rng.integers(20, 30), rng.choice(salaries)]),
        lambda seen, action, _: action == (seen[0] > 24),
    )
    small = lcs.ClassifierSystem(env, seed=0).learn(3_000).compact(steps=30_000)
    age, salary = small.policy.detectors.features
    assert (age.thresholds, age.values, salary.thresholds, salary.values) == ((24.5,), (), (), ())
    assert small.report.ranges == {"age": (20, 29), "salary": (salaries[0], salaries[-1])}


def test_a_task_that_never_ends_is_played_over_the_fixed_horizon(written):
    env = Market()
    env.step = lambda sell, step=env.step: (*step(sell)[:2], False, False, {})
    small = written("if odd = 1 then action 1\notherwise action 0\n", env).compact(steps=50_000, episodes=2)
    assert small.report.after.lengths.tolist() == [1_000] * 2 and small.report.after.reward_per_step == 50
    assert "reward per step 50" in str(small) and lcs.evaluate(small, episodes=1).lengths == [1_000]
