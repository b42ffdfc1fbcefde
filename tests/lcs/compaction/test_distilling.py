"""Rules for actions of several parts, quantities, sums and memory, from any kind of policy."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import lcs


class Quiz(gymnasium.Env):
    """Each of `length` steps pays 1, less the distance of the action from `answer`."""

    def __init__(self, observation_space, action_space, answer, length=1):
        self.observation_space, self.action_space = observation_space, action_space
        self.answer, self.length = answer, length

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen = []
        return self.ask(), {}

    def ask(self):
        space = self.observation_space
        is_box = isinstance(space, spaces.Box)
        self.seen.append(
            self.np_random.integers(space.high + 1 if is_box else space.nvec).astype(space.dtype)
        )
        return self.seen[-1]

    def step(self, action):
        miss = np.abs(np.subtract(action, self.answer(*self.seen[::-1]))).sum()
        return self.ask(), 1.0 - float(miss), len(self.seen) > self.length, False, {}


def box(count):
    return spaces.Box(0, 9, (count,), np.float64)


def distilled(observation_space, action_space, answer, **options):
    return lcs.distil(answer, Quiz(observation_space, action_space, answer), steps=60_000, seed=0, **options)


def test_a_function_becomes_rules_with_a_sum():
    small = distilled(box(3), spaces.Discrete(2), lambda o: int(o[0] + o[2] > 11), feature_names=[*"abc"])
    assert [rule.condition for rule in small.rules] in (
        ["a + c > 11.5", "always"],
        ["a + c <= 11.5", "always"],
    )
    assert small.report.kept and small.report.rules_before is None and len(small.policy.detectors.bred) == 1


def test_a_rule_may_say_not_this_value():
    env = Quiz(spaces.MultiDiscrete([5, 5]), spaces.Discrete(2), lambda o: int(o[0] != 2 and o[1] != 1))
    env.feature_names, env.value_names = ("left", "right"), {side: [*"vwxyz"] for side in ("left", "right")}
    assert (
        str(lcs.distil(env.answer, env, steps=60_000).rules[0]) == "if left != x and right != w then action 1"
    )


@pytest.mark.slow
def test_each_part_gets_a_list_of_its_own():
    def answer(seen):
        return (seen > 4).astype(int)

    env = Quiz(box(3), spaces.MultiDiscrete([2, 2, 2]), answer)
    agent = lcs.ClassifierSystem(env, seed=0).learn(10_000)
    for small in (agent.compact(steps=150_000), lcs.distil(answer, env, steps=60_000)):
        assert [len(rule.conditions) for rule in small.rules] == [1, 0] * 3
        assert str(small).count("otherwise") == 3 and small.report.after.mean == 1
    with pytest.raises(ValueError, match="max_rules must be at least 3"):
        lcs.distil(answer, env, max_rules=2)


def test_a_quantity_is_approached_in_even_steps():
    small = distilled(
        box(1), spaces.Box(0, 9, (1,), np.float64), lambda o: o.copy(), max_rules=3, settings=10
    )
    assert np.abs(small.predict(np.arange(10.0)[:, None])[0][:, 0] - np.arange(10)).max() <= 2


def test_a_detector_that_remembers_is_kept_and_an_idle_one_dropped(written):
    env = Quiz(spaces.MultiDiscrete([2]), spaces.Discrete(2), lambda *seen: seen[-1][0], length=4)
    env.feature_names = ("x",)
    agent = written(
        "pooling: sum\nif x 2 steps ago = 1 then 1, bid 1\nif first x = 1 then 1, bid 3\nalways 0, bid 2", env
    )
    small = agent.compact(steps=30_000)
    assert len(agent.policy.detectors.bred) == 2
    assert [detector.name for detector in small.policy.detectors.bred] == ["first x"]
    assert lcs.evaluate(small).mean == 4


def test_a_model_is_asked_through_predict_with_its_state():
    class Model:
        def predict(self, observation, state=None, episode_start=None, deterministic=False):
            assert deterministic and (state is None) == episode_start[0]
            return np.array(int(observation[2] + 0.3 * observation[3] > 0)), "going"

    small = lcs.distil(Model(), gymnasium.make("CartPole-v1", max_episode_steps=100), steps=80_000)
    assert len(small.rules) <= 4 and lcs.evaluate(small, episodes=5, seed=0).mean > 90


def test_what_is_not_a_policy_or_an_option_is_refused():
    with pytest.raises(ValueError, match="a policy must be"):
        lcs.distil(3, "CartPole-v1")
    with pytest.raises(ValueError, match="pass one as env"):
        lcs.distil(lambda observation: 0)
    with pytest.raises(ValueError, match="max_rule"):
        lcs.distil(lambda observation: 0, "CartPole-v1", max_rule=3)
