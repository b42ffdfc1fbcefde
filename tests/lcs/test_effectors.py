"""Effectors for every kind of action space."""

import json
from dataclasses import asdict

import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector.utils import batch_space, iterate
from hypothesis import given
from hypothesis import strategies as st

import envs
import lcs
from lcs.effectors import Effectors
from lcs.formats.saved.policies import from_json
from lcs.spaces import EffectorSettings, _fits_actions, build_effectors

NESTED = spaces.Dict(arm=spaces.Tuple([spaces.Box(-1, 1, (2,)), spaces.Discrete(3)]), grip=spaces.Discrete(2))

shapes = st.sampled_from([(), (1,), (3,), (2, 2)])


@st.composite
def boxes(draw):
    dtype = draw(st.sampled_from([np.float16, np.float32, np.float64, np.int8, np.uint8, np.int64, np.bool_]))
    numbers = {
        "f": st.floats(allow_nan=False, allow_infinity=False, width=16 if dtype is np.float16 else 32),
        "i": st.integers(-128, 127),
        "u": st.integers(0, 255),
        "b": st.integers(0, 1),
    }[np.dtype(dtype).kind]
    low, high = sorted([draw(numbers), draw(numbers)])
    return spaces.Box(low, high, draw(shapes), dtype)


arrays = (
    boxes()
    | st.builds(spaces.Discrete, st.integers(1, 5), start=st.integers(-3, 3))
    | st.builds(spaces.MultiBinary, st.sampled_from([1, 3, (2, 2)]))
    | st.just(spaces.MultiDiscrete([[2, 1], [4, 3]], start=[[-1, 7], [0, 2]]))
    | st.just(spaces.MultiDiscrete([255, 3], np.uint8))
)
action_spaces = st.recursive(
    arrays,
    lambda inner: (
        st.lists(inner, min_size=1, max_size=3).map(spaces.Tuple)
        | st.dictionaries(st.sampled_from("zab"), inner, min_size=1).map(spaces.Dict)
    ),
    max_leaves=4,
)


def built(space, **options):
    return build_effectors(space, EffectorSettings(**options), EffectorSettings())


@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:.*Casting input")
@given(action_spaces, st.sampled_from([None, 2, 7]), st.integers(0, 99))
def test_actions_lie_in_the_space_singly_and_in_batches(space, settings, seed):
    effectors = built(space, settings=settings if "Box" in repr(space) else None)
    assert _fits_actions(effectors, space)
    sizes = np.array(effectors.sizes)
    rows = np.uint16([0 * sizes, sizes - 1, np.random.default_rng(seed).integers(sizes)])
    batch, together = effectors.action(rows), batch_space(space, 3)
    assert (effectors.nearest_settings(effectors.layout.flatten(batch, "action")) == rows).all()
    for row, batched in zip(rows, iterate(together, batch), strict=True):
        for action in (effectors.action(row), effectors.actor(row)(int(row[0]))):
            assert action in space
            assert (effectors.nearest_settings(effectors.layout.flatten(action, "action")) == row).all()
        assert (effectors.nearest_settings(effectors.layout.flatten(batched, "action")) == row).all()
    assert from_json(Effectors, json.loads(json.dumps(asdict(effectors)))) == effectors


@pytest.mark.parametrize(
    ("space", "options", "best"),
    [
        (spaces.Discrete(1), {}, 0),
        (spaces.Discrete(3, start=-1), {}, -1),
        (spaces.MultiDiscrete([2, 3], start=[4, 0]), {}, [5, 1]),
        (spaces.MultiBinary(3), {}, [1, 0, 1]),
        (spaces.Box(0, 5, (1,), int), {}, [4]),
        (spaces.Box(0, 1, (2,), bool), {}, [True, False]),
        (spaces.Box(-2, 2, ()), {"settings": 5}, 1),
        (spaces.Box(np.float32([0, 3]), np.float32([1, 3])), {"settings": 3}, [0.5, 3]),
        (spaces.Box(0, 1, (2, 1)), {"settings": 3}, [[0.5], [1]]),
        (NESTED, {"settings": 3}, {"arm": ([-1, 0], 2), "grip": 1}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_every_ordinary_action_space_is_learnt(scripted, space, options, best):
    def payoff(_, action):
        return -float(np.abs(spaces.flatten(space, action) * 1.0 - spaces.flatten(space, best)).sum())

    agent = lcs.ClassifierSystem(scripted(spaces.Discrete(1), space, payoff), seed=0, **options).learn(2_000)
    assert payoff(0, agent.predict(0)[0]) == 0
    batch = iterate(batch_space(space, 2), agent.predict(np.array([0, 0]))[0])
    assert [payoff(0, action) for action in batch] == [0, 0]


def test_sixty_four_parts_are_learnt(scripted):
    best = np.arange(64) % 3
    env = scripted(
        spaces.Discrete(1), spaces.MultiDiscrete([3] * 64), lambda _, action: (action == best).sum()
    )
    agent = lcs.ClassifierSystem(env, seed=0).learn(10_000)
    assert (agent.predict(0)[0] == best).sum() >= 58


@pytest.mark.parametrize(
    ("space", "settings", "values"),
    [
        (spaces.Box(0, 5, (1,), int), None, [(0, 1, 2, 3, 4, 5)]),
        (spaces.Box(0, 10**9, (1,), int), 3, [(0, 5 * 10**8, 10**9)]),
        (spaces.Box(0, 2, (1,), int), 9, [(0, 1, 2)]),
        (spaces.Box(2, 2, (1,)), None, [(2,)]),
        (spaces.Box(0, 0.3, (1,)), [0.3, 0.1, 0.1], [(0.1, 0.3)]),
        (spaces.Box(-np.inf, np.inf, (1,)), np.array([-5, 5]), [(-5, 5)]),
        (spaces.Box(0, 1, (2,)), {"action[0]": 2, "action[1]": [0.25]}, [(0, 1), (0.25,)]),
        (spaces.Tuple([spaces.Discrete(2), spaces.Box(0, 1, ())]), 3, [(0, 1), (0, 0.5, 1)]),
    ],
)
def test_the_settings_are_those_asked_for(space, settings, values):
    assert [part.values for part in built(space, settings=settings).parts] == values


def test_a_usual_grid_holds_both_bounds_and_zero():
    assert {-1, 0, 3} <= set(built(spaces.Box(-1, 3, (1,))).parts[0].values)


@pytest.mark.parametrize(
    ("space", "options", "message"),
    [
        (spaces.Text(4), {}, "Text action"),
        (spaces.Dict(a=spaces.Sequence(spaces.Discrete(2))), {}, "Sequence action"),
        (spaces.Box(0, np.inf, (1,)), {}, "finite bounds.*settings="),
        (spaces.Discrete(10**12), {}, "1,024"),
        (spaces.Box(0, 2**62, (1,), int), {}, "1,024.*settings="),
        (spaces.MultiBinary(10**6), {}, "256"),
        (spaces.MultiDiscrete([1_000] * 200), {}, "8,192"),
        (spaces.Box(0, 1, (1,)), {"settings": 10**12}, "settings.*1,024"),
        (spaces.Box(0, 1, (1,)), {"settings": 1}, "settings.* 2 "),
        (spaces.Box(0, 1, (1,)), {"settings": [0, 2]}, "from 0 to 1"),
        (spaces.Box(0, 1, (1,)), {"settings": [np.nan]}, "from 0 to 1"),
        (spaces.Box(0, 1, (1,)), {"settings": "fine"}, "from 0 to 1"),
        (spaces.Box(0, 5, (1,), int), {"settings": [0.5]}, "whole"),
        (spaces.Box(0, 1, (2,)), {"effector_names": ["gas", "brake"], "settings": {"brak": 3}}, "'brake'"),
        (spaces.Discrete(9), {"settings": [0, 4]}, "settings=.*Box"),
        (NESTED, {"settings": {"grip": 2}}, "settings=.*Box.*'grip'"),
        (spaces.MultiBinary(2), {"effector_names": ["a", "a"]}, "2 different names"),
        (spaces.MultiBinary(2), {"action_names": {"a": ["off", "on"], "b": ["off"]}}, "2 different names"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_driven_is_refused_by_name(scripted, space, options, message):
    with pytest.raises(ValueError, match=message):
        lcs.ClassifierSystem(scripted(spaces.Discrete(1), space), **options)


@pytest.mark.parametrize(
    ("space", "options", "ranges", "words"),
    [
        (spaces.Discrete(3, start=5), {}, [(1, 1)], "action 6"),
        (spaces.Discrete(3), {}, [(0, 2)], ""),
        (spaces.Discrete(3), {"action_names": ["low", "mid", "high"]}, [(1, 2)], "mid to high"),
        (spaces.Discrete(20), {"effector_names": ["order"]}, [(8, 11)], "order = 8 to 11"),
        (spaces.MultiBinary(2), {"action_names": list("wxyz")}, [(1, 1), (0, 0)], "y"),
        (
            spaces.MultiBinary(2),
            {"action_names": {"fan": ["off", "on"], "tap": ["shut", "open"]}},
            [(0, 1), (1, 1)],
            "tap = open",
        ),
        (NESTED, {"settings": 3}, [(0, 2), (0, 1), (0, 2), (1, 1)], "arm[0,1] = -1 to 0, grip = 1"),
    ],
)
def test_an_offer_reads_in_the_users_words(space, options, ranges, words):
    assert built(space, **options).describe(ranges) == words


def test_an_environments_names_are_used_unless_the_user_gives_others():
    own = lcs.ClassifierSystem(envs.Rooms(2)).policy.effectors
    assert own.describe([(2, 2), (0, 2)]) == "lab heater = cool"
    reworded = lcs.ClassifierSystem(envs.Rooms(2), action_names={"lab heater": list("0+-")}).policy.effectors
    assert reworded.describe([(2, 2), (1, 1)]) == "lab heater = -, hall heater = heat"


@pytest.mark.parametrize(
    ("made_for", "other"),
    [
        (spaces.Discrete(3), spaces.Discrete(4)),
        (spaces.Discrete(3), spaces.Discrete(3, start=1)),
        (spaces.MultiDiscrete([2, 3]), spaces.MultiDiscrete([3, 2])),
        (spaces.Box(-2, 2, (1,)), spaces.Box(-1, 1, (1,))),
        (spaces.Box(-2, 2, (1,)), spaces.Box(-2, 2, (2,))),
        (spaces.Box(-2, 2, (1,)), spaces.Box(-2, 2, (1,), int)),
        (spaces.Box(0, 300, (1,), int), spaces.Box(0, 255, (1,), np.uint8)),
        (spaces.Dict(a=spaces.Discrete(2)), spaces.Dict(b=spaces.Discrete(2))),
    ],
    ids=str,
)
def test_another_action_space_does_not_fit(made_for, other):
    assert not _fits_actions(built(made_for), other)
