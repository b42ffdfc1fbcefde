"""Detectors for every kind of observation, and what users may say of them."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import lcs

BIG = np.finfo(np.float32).max
NESTED = spaces.Dict(
    {
        "b": spaces.Tuple([spaces.Box(0, 1, (2,)), spaces.Discrete(3)]),
        "a": spaces.Dict({"x": spaces.Discrete(2)}),
    }
)
MISSION = spaces.Dict({"image": spaces.Box(0, 3, (2, 2), np.uint8), "mission": spaces.Text(9)})


@pytest.mark.parametrize(
    ("space", "answer"),
    [
        (spaces.Box(-np.inf, np.inf, (2,)), lambda o: o[1] > 0.3),
        (spaces.Box(-BIG, BIG, (1,)), lambda o: o[0] > 0),
        (spaces.Box(0, 1, ()), lambda o: o > 0.5),
        (spaces.Box(-(2**62), 2**62, (2, 2), np.int64), lambda o: o[1, 0] > 0),
        (spaces.Discrete(7, start=-3), lambda o: o in (-2, 3)),
        (spaces.MultiDiscrete([[2, 3], [4, 2]], start=[[1, 1], [5, 0]]), lambda o: o[1, 0] == 6),
        (spaces.MultiBinary((2, 2)), lambda o: o[0, 1] != o[1, 1]),
        (NESTED, lambda o: o["a"]["x"] and o["b"][1] == 2),
    ],
    ids=lambda value: type(value).__name__,
)
def test_every_ordinary_observation_space_is_learnt(scripted, space, answer):
    env = scripted(space, payoff=lambda observation, action: float(action == answer(observation)))
    agent = lcs.ClassifierSystem(env, seed=0).learn(3_000)
    assert lcs.evaluate(agent, episodes=200, seed=1).mean >= 0.95
    singles = [space.sample() for _ in range(5)]
    batch = gymnasium.vector.utils.create_empty_array(space, 5)
    gymnasium.vector.utils.concatenate(space, singles, batch)
    assert agent.predict(batch)[0].tolist() == [agent.predict(single)[0] for single in singles]


@pytest.mark.parametrize(
    ("observations", "message"),
    [
        (spaces.Text(4), "Text"),
        (spaces.Sequence(spaces.Discrete(2)), "Sequence"),
        (spaces.Graph(spaces.Discrete(2), None), "Graph"),
        (spaces.OneOf([spaces.Discrete(2)]), "OneOf"),
        (MISSION, "Text.*'mission'.*keys="),
        (spaces.Box(0, 255, (210, 160, 3), np.uint8), "5,000"),
        (spaces.Discrete(10**9), "65,535"),
    ],
)
def test_other_spaces_are_refused_by_name(scripted, observations, message):
    env = scripted(observations)
    with pytest.raises(ValueError, match=message):
        lcs.ClassifierSystem(env)


def test_keys_choose_parts_and_a_name_covers_a_whole_array(scripted):
    env = scripted(MISSION, payoff=lambda o, action: float(action == (o["image"][0, 1] == 2)))
    agent = lcs.ClassifierSystem(env, seed=0, keys=["image"], categorical=["image"]).learn(2_000)
    assert lcs.evaluate(agent, seed=0).mean == 1
    assert "image[0,1] = " in str(agent.rules.leading(1)[0])


def test_users_name_features_and_fix_their_thresholds(scripted):
    env = scripted(spaces.Box(0, 10, (2,)), payoff=lambda o, action: float(action == (o[0] > 7.25)))
    names = {"feature_names": ["heat", "noise"], "action_names": ["wait", "cool"]}
    agent = lcs.ClassifierSystem(env, seed=0, thresholds={"heat": [7.25]}, ranges={"noise": (0, 10)}, **names)
    assert "if heat > 7.25 then cool" in map(str, agent.learn(2_000).rules)
    assert agent.policy.fields[1].thresholds[23] == 5


def test_an_environments_names_are_used_only_if_they_fit(scripted):
    env = scripted(spaces.MultiBinary(2))
    env.feature_names, env.action_names = ["open", "high", "close"], np.array(["sell", "buy"])
    policy = lcs.ClassifierSystem(env).policy
    assert ([f.name for f in policy.fields], policy.effectors.parts[0].names) == (
        ["obs[0]", "obs[1]"],
        ("sell", "buy"),
    )


def test_a_range_that_misses_the_readings_is_reported():
    agent = lcs.ClassifierSystem("CartPole-v1", seed=0, ranges={"pole angle": (10, 20)})
    with pytest.warns(UserWarning, match="'pole angle'"):
        agent.learn(4_000)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ranges": {"pole angel": (0, 1)}}, "did you mean 'pole angle'"),
        ({"ranges": {"pole angle": (1, 0)}}, "low, high"),
        ({"thresholds": {"pole angle": [1, 1]}}, "rising"),
        ({"thresholds": {"pole angle": [np.nan]}}, "finite"),
        ({"feature_names": ["a", "b"]}, "4 different names"),
        ({"feature_names": ["a", "b", "c", "a"]}, "4 different names"),
        ({"action_names": ["left"]}, "2 different names"),
        ({"categorical": "pole angle"}, "list of names"),
        ({"populaton_size": 10}, "did you mean 'population_size'"),
        ({"discount": 1.5}, "discount.*0.9999.*1.5"),
        ({"population_size": 10**9}, "1,000,000"),
        ({"memory": 40}, "memory"),
        ({"seed": -1}, "seed"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        lcs.ClassifierSystem("CartPole-v1", **options)


@pytest.mark.parametrize(
    ("observation", "message"),
    [
        ([0, 0, np.nan, 0], "'pole angle' is nan"),
        ([0, 0, 0], r"shape \(4,\)"),
        (0.5, "shape"),
        ("up", "numbers"),
    ],
)
def test_a_bad_observation_is_named(cartpole, observation, message):
    with pytest.raises(ValueError, match=message):
        cartpole.predict(observation)


def test_values_outside_a_box_are_read_but_outside_a_discrete_refused(cartpole):
    angle, velocity = (feature.thresholds[-1] + 1e-3 for feature in cartpole.policy.fields[2:4])
    far, near = cartpole.explain([0, 0, 9, np.inf]), cartpole.explain([0, 0, angle, velocity])
    assert (far.message, far.bids, far.action) == (near.message, near.bids, near.action)
    with pytest.raises(ValueError, match=r"'cell' is 16.*0 to 15"):
        lcs.ClassifierSystem("FrozenLake-v1").predict(np.array([3, 16]))
