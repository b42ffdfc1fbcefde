"""Detectors, calibration and effectors."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

import lcs
from lcs.detectors.calibration import calibrate, carry_over
from lcs.detectors.detection import Detectors, detect
from lcs.detectors.features import Feature
from lcs.detectors.layout import Layout
from lcs.population.store import pack, unpack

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
    ("space", "best"),
    [
        (spaces.Discrete(3, start=-1), -1),
        (spaces.MultiDiscrete([2, 3], start=[4, 0]), [5, 1]),
        (spaces.MultiBinary(3), [1, 0, 1]),
        (spaces.Box(-2, 2, (1,)), [1]),
        (spaces.Box(0, 1, (2, 1)), [[0.5], [1]]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_every_ordinary_action_space_is_driven(scripted, space, best):
    env = scripted(spaces.Discrete(1), space, lambda _, action: float(np.array_equal(action, best)))
    action, _ = lcs.ClassifierSystem(env, seed=0).learn(1_500).predict(0)
    assert np.array_equal(action, best)


@pytest.mark.parametrize(
    ("observations", "actions", "message"),
    [
        (spaces.Text(4), None, "Text"),
        (spaces.Sequence(spaces.Discrete(2)), None, "Sequence"),
        (spaces.Graph(spaces.Discrete(2), None), None, "Graph"),
        (spaces.OneOf([spaces.Discrete(2)]), None, "OneOf"),
        (MISSION, None, "Text.*'mission'.*keys="),
        (spaces.Box(0, 255, (210, 160, 3), np.uint8), None, "5,000"),
        (spaces.Discrete(10**9), None, "65,535"),
        (spaces.Discrete(2), spaces.Text(4), "Text action"),
        (spaces.Discrete(2), spaces.Box(-np.inf, np.inf, (1,)), "finite bounds"),
        (spaces.Discrete(2), spaces.Box(-1, 1, (17,)), "1,024"),
        (spaces.Discrete(2), spaces.Discrete(10**12), "1,024"),
    ],
)
def test_other_spaces_are_refused_by_name(scripted, observations, actions, message):
    env = scripted(observations)
    env.action_space = env.action_space if actions is None else actions
    with pytest.raises(ValueError, match=message):
        lcs.ClassifierSystem(env)


def test_a_vector_environment_is_refused():
    with pytest.raises(ValueError, match="vector environment"):
        lcs.ClassifierSystem(gymnasium.make_vec("CartPole-v1", 2))


def test_keys_choose_parts_and_a_name_covers_a_whole_array(scripted):
    env = scripted(MISSION, payoff=lambda o, action: float(action == (o["image"][0, 1] == 2)))
    agent = lcs.ClassifierSystem(env, seed=0, keys=["image"], categorical=["image"]).learn(2_000)
    assert lcs.evaluate(agent, seed=0).mean == 1
    assert str(agent.rules.leading(1)[0]).startswith("if image[0,1] = ")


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
    assert ([f.name for f in policy.fields], policy.effectors.names) == (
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


def fitted(readings):
    feature = Feature(name="x", size=1, thresholds=(), ordered=True, calibrates=True)
    return calibrate(Detectors((feature,), Layout()), np.array(readings)[:, None], 48)


@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=80), st.floats(allow_nan=False))
def test_any_readings_calibrate_and_a_level_counts_the_thresholds_below(readings, probe):
    detectors, message = fitted(readings), np.zeros(1, np.uint16)
    assert detect(detectors.scales(), np.array([probe]), message) == -1
    assert message[0] == sum(probe > cut for cut in detectors.features[0].thresholds)


@given(st.floats(1e-9, 1e9), st.floats(-1e6, 1e6))
def test_levels_spread_over_the_readings_at_any_scale_and_offset(scale, offset):
    readings = (np.random.default_rng(0).normal(size=2_000) + offset) * scale
    counts = np.bincount(np.searchsorted(fitted(readings).features[0].thresholds, readings))
    assert len(counts) >= 44
    assert counts.max() < 100


def test_a_condition_keeps_its_meaning_when_thresholds_move():
    old, new = fitted([0.0, 10, 20, 30]), fitted([-10.0, 0, 10, 20, 30, 40])
    conditions = np.array([[pack(1, 2)], [pack(0, 3)]], np.uint32)
    carry_over(conditions, old, new)
    assert [new.features[0].describe(*unpack(int(gene))) for [gene] in conditions] == ["5 < x <= 25", ""]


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
    assert cartpole.predict([0, 0, 9, np.inf])[0] == 1
    with pytest.raises(ValueError, match=r"'cell' is 16.*0 to 15"):
        lcs.ClassifierSystem("FrozenLake-v1").predict(np.array([3, 16]))
