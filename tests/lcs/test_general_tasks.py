"""Seeded runs on the kinds of task that people bring, with no setting changed."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, wrappers
from gymnasium.envs.toy_text.frozen_lake import generate_random_map

import envs  # noqa: F401
import lcs


def beside_the_best(agent, episodes=200):
    """Return the agent's mean return, and that of its task's best known policy on the same episodes."""
    best = agent.env.unwrapped.best_policy()
    return [lcs.evaluate(policy, agent.env, episodes, seed=1).mean for policy in (agent, best)]


def test_an_order_quantity_is_learnt():
    ours, best = beside_the_best(lcs.ClassifierSystem("lcs/Inventory-v0", seed=0).learn(300_000))
    assert ours > 1.05 * best


def test_each_room_gets_its_own_auction_and_rules():
    agent = lcs.ClassifierSystem("lcs/Rooms-v0", seed=0).learn(100_000)
    ours, best = beside_the_best(agent)
    assert ours > 1.05 * best
    assert len(agent.policy.auctions.first) - 1 == 3


def test_sixty_four_parts_are_learnt_at_once(scripted):
    wanted = np.arange(64) % 2
    env = scripted(spaces.Discrete(1), spaces.MultiBinary(64), lambda _, action: (action == wanted).sum())
    assert lcs.ClassifierSystem(env, seed=0).learn(15_000).predict(0)[0].tolist() == wanted.tolist()


@pytest.mark.parametrize("sizes", [[3, 3], [6, 6, 6]])
def test_parts_that_only_pay_together_are_learnt(scripted, sizes):
    env = scripted(
        spaces.Discrete(2), spaces.MultiDiscrete(sizes), lambda x, a: (a[0] - a[1]) % sizes[0] == x
    )
    assert lcs.evaluate(lcs.ClassifierSystem(env, seed=0).learn(8_000), seed=1).mean == 1


@pytest.mark.parametrize(
    "change",
    [lambda reward, step: reward + 1_000, lambda reward, step: 1e12 if step == 9_000 else reward],
    ids=["a constant added", "one huge reward"],
)
def test_odd_rewards_change_little(change):
    steps = iter(range(10**9))
    env = wrappers.TransformReward(gymnasium.make("lcs/Rooms-v0"), lambda reward: change(reward, next(steps)))
    agent = lcs.ClassifierSystem(env, seed=0, keep_best=False).learn(50_000)
    agent.set_env("lcs/Rooms-v0")
    ours, best = beside_the_best(agent)
    assert ours > 1.1 * best


def test_thresholds_stay_where_the_policy_lives():
    agent = lcs.ClassifierSystem("lcs/Inventory-v0", seed=0, ladders=False).learn(100_000)
    stock = agent.learner.detectors.features[0].thresholds
    assert min(stock) > -60 and max(stock) < 100


def test_the_horizon_is_short_for_a_regulator_and_long_for_a_far_goal():
    short, long = (
        lcs.ClassifierSystem(env, seed=0).learn(60_000) for env in ("lcs/Rooms-v0", "FrozenLake8x8-v1")
    )
    assert short.learner.findings()["discount"] < 0.95
    assert long.learner.findings()["discount"] > 0.99
    assert (
        lcs.ClassifierSystem("lcs/Rooms-v0", discount=0.5).learn(5_000).learner.findings()["discount"] == 0.5
    )


def test_journeys_find_the_goal_of_a_large_lake():
    lake = gymnasium.make("FrozenLake-v1", desc=generate_random_map(14, seed=7), is_slippery=False)
    assert lcs.evaluate(lcs.ClassifierSystem(lake, seed=0).learn(80_000), episodes=1).mean == 1


def test_the_agent_finds_what_to_remember():
    agent = lcs.ClassifierSystem("lcs/TMaze-v0", seed=0, memory="auto").learn(100_000)
    assert lcs.evaluate(agent, seed=1).mean == 1
    assert any(feature.remembers for feature in agent.policy.detectors.bred)


def test_no_detector_outlives_its_use_on_cartpole(cartpole):
    assert cartpole.policy.detectors.bred == ()
    assert cartpole.predict([0, 0, 0.1, 0]) == (1, None)


def test_a_difference_of_two_features_is_bred(scripted):
    env = scripted(spaces.Box(0, 100, (3,), np.float64), payoff=lambda x, action: action == (x[0] > x[2]))
    agent = lcs.ClassifierSystem(env, seed=0, feature_names=["supply", "noise", "demand"]).learn(30_000)
    assert "supply - demand" in [feature.name for feature in agent.learner.detectors.bred]
    assert lcs.evaluate(agent, episodes=1_000, seed=1).mean > 0.98


@pytest.mark.parametrize("layers_first", [False, True])
def test_places_on_a_grid_are_bred(scripted, layers_first):
    class Chase(scripted):
        """Two layers hold one mark each. It pays to say whether the second lies right of the first."""

        def draw(self):
            grid, (self.rows, self.columns) = (
                np.zeros((12, 12, 2), bool),
                self.np_random.integers(12, size=(2, 2)),
            )
            grid[self.rows, self.columns, [0, 1]] = True
            return grid.transpose(2, 0, 1) if layers_first else grid

    env = Chase(spaces.Box(0, 1, (2, 12, 12) if layers_first else (12, 12, 2), bool))
    env.payoff = lambda _, action: action == (env.columns[1] > env.columns[0])
    agent = lcs.ClassifierSystem(env, seed=0).learn(20_000)
    assert lcs.evaluate(agent, episodes=500, seed=1).mean > 0.99
    assert any("column" in feature.name for feature in agent.policy.detectors.bred)
    assert (agent.policy.conditions[:, : 2 * 12 * 12] == 1).all()  # the marks are figures: no cell is tested
