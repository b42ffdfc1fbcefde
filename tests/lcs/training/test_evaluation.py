import gymnasium
import numpy as np
import pytest
from scipy.stats import ttest_rel

import lcs

CORRIDOR = "envs:lcs/Corridor-v0"


class Gate(gymnasium.Env):
    """Three steps. Only the action with the step's number is allowed, and it earns 1."""

    observation_space = action_space = gymnasium.spaces.Discrete(4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.now = 0
        return 0, {"action_mask": np.arange(4) == 0}

    def step(self, action):
        reward, self.now = {self.now: 1.0}.get(action, 0.0), self.now + 1
        return self.now, reward, self.now == 3, False, {"action_mask": np.arange(4) == self.now}


class Counter:
    """Counts steps in its state, as a recurrent model of Stable-Baselines3 would."""

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        assert deterministic
        assert episode_start.tolist() == [state is None]
        return np.array(state or 0), (state or 0) + 1


class Masked:
    def predict(self, observation, action_masks=None, **options):
        assert options["deterministic"]
        return np.argmax(action_masks), None


@pytest.mark.parametrize(
    "policy",
    [
        lambda state: state,
        lambda observation, memory=0: (memory, memory + 1),
        lambda observation, action_mask: np.argmax(action_mask),
        lambda observation, state: (state or 0, (state or 0) + 1),
        Counter(),
        Counter().predict,
        Masked(),
        "random",
    ],
)
def test_every_kind_of_policy_is_scored(policy):
    assert lcs.evaluate(policy, Gate(), episodes=2).returns.tolist() == [3, 3]


def test_an_agent_scores_the_same_through_its_predict():
    agent = lcs.ClassifierSystem("envs:lcs/Woods101-v0", seed=0, memory=1).learn(1_000)
    own, called = (lcs.evaluate(p, agent.recipe, 9, seed=1, max_steps=20) for p in (agent, agent.predict))
    assert own.lengths.tolist() == called.lengths.tolist()


def test_random_play_follows_the_seed():
    first, again, other = (lcs.evaluate("random", "CartPole-v1", 9, seed).returns for seed in (0, 0, 1))
    assert first.tolist() == again.tolist() != other.tolist()


@pytest.mark.parametrize(
    ("policy", "env", "complaint"),
    [
        (abs, None, "pass one as env"),
        ("agent.lcs", CORRIDOR, "a policy must be"),
        (Counter, CORRIDOR, "a policy must be"),
        (lambda observation: None, CORRIDOR, "returned None"),
        (lambda observation, state: 1, CORRIDOR, "the action and the next state"),
    ],
)
def test_mistakes_are_named(policy, env, complaint):
    with pytest.raises(ValueError, match=complaint):
        lcs.evaluate(policy, env)


class Luck(gymnasium.Env):
    """One step, which earns a wide draw and the action. Action 1 also uses up a further draw."""

    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return int(self.np_random.integers(2)), {}

    def step(self, action):
        return 0, 100 * self.np_random.random(1 + action)[0] + action, True, False, {}


def test_the_luck_of_an_episode_cancels_out_of_a_comparison():
    both = lcs.compare(lambda _: 1, lambda _: 0, Luck(), episodes=20, seed=0)
    assert both.first.std > 10
    assert both.difference == pytest.approx((1, 1, 1))
    assert str(both).endswith("The first is better.")


def test_the_interval_is_students_on_the_paired_returns():
    both = lcs.compare(lambda _: 0, lambda seen: seen, Luck(), episodes=30, seed=0)
    expected = ttest_rel(both.first.returns, both.second.returns).confidence_interval()
    assert both.difference[1:] == pytest.approx(tuple(expected))
    assert "The second is better" in str(both)
    assert "Every return is the same" in str(lcs.compare(abs, abs, Luck(), 5))
    assert "One episode cannot tell" in str(lcs.compare(abs, abs, Luck(), 1))
