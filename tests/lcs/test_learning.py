"""Seeded runs that show the default agent learns, with no setting changed."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, wrappers

import envs  # noqa: F401
import lcs


def mean_steps(agent, maze):
    """Play once from each cell."""
    lengths = []
    for cell in maze.unwrapped.cells:
        observation, _ = maze.reset(options={"start": cell})
        state, over, length = None, False, 0
        while not over:
            action, state = agent.predict(observation, state)
            observation, _, fed, timed_out, _ = maze.step(action)
            over, length = fed or timed_out, length + 1
        lengths.append(length)
    return np.mean(lengths)


def test_cartpole(cartpole):
    assert lcs.evaluate(cartpole, seed=1, episodes=30).mean >= 475


@pytest.mark.parametrize(
    ("env", "steps", "reach"),
    [("CliffWalking-v1", 30_000, -13), ("MountainCar-v0", 150_000, -110), ("Taxi-v4", 120_000, 7)],
)
def test_gymnasium_tasks(env, steps, reach):
    assert lcs.evaluate(lcs.ClassifierSystem(env, seed=101).learn(steps), seed=1).mean >= reach


@pytest.mark.parametrize(("bits", "steps"), [(11, 6_000), (20, 25_000)])
def test_multiplexer(bits, steps):
    agent = lcs.ClassifierSystem(gymnasium.make("lcs/Multiplexer-v0", bits=bits), seed=0).learn(steps)
    assert lcs.evaluate(agent, episodes=5_000, seed=1).mean >= 0.999


@pytest.mark.parametrize(
    ("name", "memory", "steps", "optimum"),
    [("Woods1", 0, 10_000, 1.6875), ("Maze5", 0, 30_000, 166 / 36), ("Woods101", 1, 200_000, 2.9)],
)
def test_mazes(name, memory, steps, optimum):
    maze = gymnasium.make(f"lcs/{name}-v0")
    agent = lcs.ClassifierSystem(maze, seed=0, memory=memory).learn(steps)
    assert mean_steps(agent, maze) == pytest.approx(optimum)


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_scale_offset_and_irrelevant_features_do_not_matter(scale):
    noise, space = np.random.default_rng(0), spaces.Box(-np.inf, np.inf, (6,), np.float64)
    env = wrappers.TransformReward(gymnasium.make("CartPole-v1"), lambda reward: reward / scale)
    env = wrappers.TransformObservation(env, lambda o: (np.append(o, noise.random(2)) + 1e3) * scale, space)
    agent = lcs.ClassifierSystem(env, seed=0).learn(60_000)
    assert lcs.evaluate(agent, episodes=20, seed=1).lengths.mean() >= 475


class Annuity(gymnasium.Env):
    """Action 0 pays 1 and goes on; action 1 pays 5 and ends. The time limit always comes at once."""

    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, 1 + 4 * action, action == 1, True, {}


def test_a_time_out_is_not_learnt_as_an_ending_but_both_flags_are():
    agent = lcs.ClassifierSystem(Annuity(), seed=0, keep_best=False, regret_penalty=0).learn(3_000)
    assert agent.predict(0)[0] == 0
    assert sum(rule.bid for rule in agent.rules if rule.action != "action 0") == pytest.approx(5, abs=0.5)


@pytest.mark.parametrize("through_info", [True, False])
def test_masks_hold_in_training_evaluation_and_prediction(scripted, through_info):
    class Masked(scripted):
        def mask(self):
            return np.arange(4) != self.shown

        def reset(self, **options):
            return super().reset(**options)[0], {"action_mask": self.mask()} if through_info else {}

        def step(self, action):
            assert action != self.shown
            return super().step(action)

    env = Masked(spaces.Discrete(4), spaces.Discrete(4), lambda _, action: float(action))
    if not through_info:
        env.action_masks = env.mask
    agent = lcs.ClassifierSystem(env, seed=0).learn(3_000)
    assert lcs.evaluate(agent, seed=0).returns.min() == 2
    assert agent.predict(3, action_mask=[1, 1, 0, 0])[0] == 1
    assert agent.predict(np.arange(4))[0].tolist() == [3, 3, 3, 2]  # the rules learnt the mask too
    assert agent.predict([0, 1], action_mask=[[0, 1, 0, 0], [1, 0, 0, 0]])[0].tolist() == [1, 0]
    strays, _ = agent.predict([0] * 500, deterministic=False, action_mask=[0, 0, 1, 1])
    assert set(strays) == {2, 3}
    with pytest.raises(ValueError, match="allows no action"):
        agent.predict(0, action_mask=[0, 0, 0, 0])


def test_learning_from_the_users_own_loop():
    env = gymnasium.make("lcs/Woods1-v0")
    agent = lcs.ClassifierSystem(env, seed=0)
    for episode in range(2_000):
        action = agent.start(env.reset(seed=episode)[0])
        while action is not None:
            action = agent.step(*env.step(action)[:4])
    assert mean_steps(agent, env) == 1.6875
    assert (len(agent.history), agent.history.lengths.sum()) == (2_000, agent.steps)
    with pytest.raises(ValueError, match="start"):
        agent.step(*env.reset()[:1], 0.0, False)


def test_the_best_rules_outlast_a_collapse(scripted):
    env = scripted(spaces.Discrete(2), payoff=lambda shown, action: float(action == shown))
    agent = lcs.ClassifierSystem(env, seed=0).learn(2_000)

    def sabotage(agent, episode):
        agent.learner.records.mean_bids[:] = 0

    assert lcs.evaluate(agent.learn(2_000, callback=sabotage), seed=0).mean == 1
    latest = agent.learner.policy()
    assert not latest.bids[~latest.bids_for_any].any()


def test_a_task_without_a_pattern_is_learnt_by_heart():
    agent = lcs.ClassifierSystem(gymnasium.make("lcs/Parity-v0", bits=8), seed=0).learn(40_000)
    assert lcs.evaluate(agent, episodes=1_000, seed=1).mean == 1


def test_the_leading_rules_say_what_the_agent_does(scripted):
    env = scripted(
        spaces.Box(0, 1, (1,)), spaces.Discrete(3), lambda x, a: 9 - abs(3 * x[0] - 0.5 - a), length=9
    )
    agent = lcs.ClassifierSystem(env, seed=0).learn(10_000)
    explanations = [agent.explain([x]) for x in np.linspace(0, 1, 200)]
    for rule in agent.rules.leading(3):
        actions = [why.action for why in explanations if rule in why.matches]
        assert np.mean([f"action {action}" == rule.action for action in actions]) > 0.7


def test_no_two_rules_are_the_same():
    policy = lcs.ClassifierSystem("lcs/Maze4-v0", seed=0).learn(5_000).policy
    assert len(np.unique(np.column_stack([policy.conditions, policy.offers]), axis=0)) == len(policy) > 100
