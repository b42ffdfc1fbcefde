"""Every usual form of action mask is obeyed, and one that could be read two ways is refused."""

import itertools

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

import lcs
from lcs.auction import arrange, find_winners, settings_of
from lcs.masks import Masks
from lcs.spaces import EffectorSettings, build_effectors

PAIR = spaces.MultiDiscrete([3, 2])
NESTED = spaces.Dict(a=spaces.Discrete(3), b=spaces.MultiBinary(2))
WITHOUT_TWO = {(0, 0), (0, 1), (1, 0), (1, 1)}

# The space, a mask, and the actions that it allows.
FORMS = {
    "flags": (spaces.Discrete(3), [True, True, False], {(0,), (1,)}),
    "a tuple of flags": (spaces.Discrete(3, start=4), (1, 1, 0), {(4,), (5,)}),
    "part after part": (PAIR, np.array([1, 1, 0, 1, 1], bool), WITHOUT_TWO),
    "a tuple of parts": (PAIR, (np.int8([1, 1, 0]), np.int8([1, 1])), WITHOUT_TWO),
    "a list of parts": (PAIR, [[1, 1, 0], [1, 1]], WITHOUT_TWO),
    "a list of like parts": (spaces.MultiDiscrete([3, 3]), [[1, 1, 0], [1, 1, 0]], WITHOUT_TWO),
    "a tuple of two pairs": (spaces.MultiDiscrete([2, 2]), ([1, 0], [1, 1]), {(0, 0), (0, 1)}),
    "a row for each part": (
        spaces.MultiBinary(3),
        np.array([[1, 0], [1, 1], [0, 1]]),
        {(0, 0, 1), (0, 1, 1)},
    ),
    "additive": (spaces.Discrete(3), np.array([0, 0, -np.inf]), {(0,), (1,)}),
    "additive by part": (PAIR, ([0, 0, -np.inf], [1, 1]), WITHOUT_TWO),
    "combinations in a row": (PAIR, np.int8([1, 1, 1, 0, 0, 0]), {(0, 0), (0, 1), (1, 0)}),
    "combinations in a table": (PAIR, np.int8([[0, 1], [1, 0], [0, 0]]), {(0, 1), (1, 0)}),
    "Gymnasium's for bits": (spaces.MultiBinary(3), np.int8([0, 2, 1]), {(0, 0, 1), (0, 1, 1)}),
    "sb3-contrib's for bits": (spaces.MultiBinary(3), [1, 0, 1, 1, 0, 1], {(0, 0, 1), (0, 1, 1)}),
    "nested": (NESTED, {"a": np.int8([0, 1, 0]), "b": np.int8([2, 0])}, {(1, 0, 0), (1, 1, 0)}),
    "a Tuple": (spaces.Tuple([spaces.Discrete(2)] * 2), (np.int8([1, 0]), None), {(0, 0), (0, 1)}),
}
PLACES = ["info", "method", "attribute", "observation"]


def numbers(action):
    return tuple(
        np.hstack(list(action.values()) if isinstance(action, dict) else [np.ravel(action)]).tolist()
    )


class Tempting(gymnasium.Env):
    """Pays more for higher actions, which the mask forbids, and notes those that are sent."""

    observation_space = spaces.Discrete(1)

    def __init__(self, space, mask, place="info"):
        self.action_space, self.sent, self.seen = space, set(), 0
        self.info = {"action_mask": mask} if place == "info" else {}
        if place == "observation":
            self.observation_space = spaces.Dict(action_mask=spaces.MultiBinary(len(mask)))
            self.seen = {"action_mask": np.int8(mask)}
        elif place != "info":
            self.action_masks = mask if place == "attribute" else lambda: mask

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.seen, self.info

    def step(self, action):
        self.sent.add(numbers(action))
        return self.seen, float(sum(numbers(action))), True, False, self.info


@pytest.mark.parametrize(("space", "mask", "allowed"), FORMS.values(), ids=FORMS)
def test_each_form_is_obeyed_in_training_and_in_play(space, mask, allowed):
    env = Tempting(space, mask)
    agent = lcs.ClassifierSystem(env, seed=0).learn(1_000)
    assert env.sent == allowed
    assert lcs.evaluate(agent, episodes=2).mean == max(map(sum, allowed))
    lcs.evaluate("random", env, episodes=30, seed=0)
    assert env.sent == allowed


@pytest.mark.parametrize(("space", "mask", "allowed"), FORMS.values(), ids=FORMS)
def test_each_form_holds_back_an_agent_that_learnt_without_it(space, mask, allowed):
    agent = lcs.ClassifierSystem(Tempting(space, None), seed=0).learn(1_000)
    free = numbers(agent.predict(0)[0])
    assert free not in allowed
    assert numbers(agent.predict(0, action_mask=mask)[0]) in allowed
    batch = agent.predict(np.zeros(200, int), deterministic=False, action_masks=mask)[0]
    rows = gymnasium.vector.utils.iterate(gymnasium.vector.utils.batch_space(space, 200), batch)
    assert set(map(numbers, rows)) <= allowed
    assert numbers(agent.predict(0)[0]) == free


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("kind", [lcs.ClassifierSystem, lcs.XCS])
def test_a_mask_is_found_wherever_it_is_kept(kind, place):
    env = Tempting(PAIR, np.array([1, 1, 0, 1, 1], bool), place)
    agent = kind(gymnasium.wrappers.TimeLimit(env, 5), seed=0).learn(500)
    lcs.evaluate(agent, episodes=2)
    assert env.sent == WITHOUT_TWO


def test_predict_obeys_the_masks_in_a_batch_of_observations():
    agent = lcs.ClassifierSystem(Tempting(spaces.Discrete(3), [1, 1, 1], "observation"), seed=0).learn(500)
    assert agent.predict({"action_mask": np.int8([1, 0, 0])})[0] == 0
    assert agent.predict({"action_mask": np.eye(3, dtype=np.int8)})[0].tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("space", "masks", "actions"),
    [
        (PAIR, [[1, 0, 0, 0, 1], [0, 0, 1, 1, 0]], [[0, 1], [2, 0]]),
        (PAIR, np.eye(6)[[1, 4]], [[0, 1], [2, 0]]),
        (PAIR, np.eye(6)[[1, 4]].reshape(2, 3, 2), [[0, 1], [2, 0]]),
        (PAIR, (np.eye(3)[[0, 2]], np.eye(2)[[1, 0]]), [[0, 1], [2, 0]]),
        (spaces.MultiBinary(3), np.int8([[0, 1, 1], [1, 0, 0]]), [[0, 1, 1], [1, 0, 0]]),
    ],
)
def test_each_row_of_a_batch_has_its_own_mask(space, masks, actions):
    agent = lcs.ClassifierSystem(Tempting(space, None), seed=0, memory=1)
    assert agent.predict(np.zeros(2, int), action_mask=masks)[0].tolist() == actions


@given(st.lists(st.integers(1, 4), min_size=2, max_size=4), st.booleans(), st.integers(0, 2**32))
def test_the_best_allowed_combination_wins_however_the_auctions_are_joined(sizes, by_part, seed):
    rng = np.random.default_rng(seed)
    effectors = build_effectors(spaces.MultiDiscrete(sizes), EffectorSettings(), EffectorSettings())
    auctions = arrange([*sizes, 2], rng.integers(3, size=len(sizes) + 1).tolist())  # the last is a register
    totals, chosen = rng.normal(size=auctions.first[-1]), np.zeros(len(auctions.first) - 1, np.int64)
    draws = [rng.random(shape) for shape in (sizes if by_part else [sizes])]
    flags = tuple(draw >= min(0.6, draw.max()) for draw in draws)
    find_winners(
        auctions, totals, Masks(effectors, auctions).forbidden(flags if by_part else flags[0]), chosen
    )

    def is_allowed(choices):
        action = tuple(settings_of(auctions, np.array(choices))[:-1])
        return all(map(np.take, flags, action)) if by_part else flags[0][action]

    every = itertools.product(*itertools.starmap(range, itertools.pairwise(auctions.first)))
    assert tuple(chosen) == max(filter(is_allowed, every), key=lambda choices: totals[list(choices)].sum())


@pytest.mark.parametrize(
    ("space", "mask", "message"),
    [
        (spaces.MultiDiscrete([2, 2]), [1, 0, 1, 1], "could be.*give a tuple"),
        (spaces.MultiDiscrete([2, 2]), [[1, 0], [1, 1]], "could be.*give a tuple"),
        (spaces.MultiDiscrete([2, 2]), np.array([[0, 1], [0, 1]], bool), "could be.*give a tuple"),
        (spaces.Discrete(2), [-1e9, 0.0], "only 1 and 0"),
        (spaces.Discrete(2), [np.nan, 1], "only 1 and 0"),
        (spaces.Discrete(3), [0, 2, 1], "only 1 and 0"),
        (spaces.MultiBinary(2), np.int8([3, 1]), "0, 1 or 2"),
        (spaces.MultiBinary(3), [True, False, True], "6 settings"),
        (spaces.Discrete(3), [1, 1], "3 actions"),
        (spaces.Discrete(3), [0, 0, 0], "allows no action"),
        (spaces.Discrete(3), ["a", "b", "c"], "flags"),
        (PAIR, [1, 1, 1, 0, 0], r"no setting of 'action\[1\]'"),
        (PAIR, ([1, 1], [1, 1, 1]), "3 flags"),
        (PAIR, ([1, 1, 1],), "no part 1"),
        (NESTED, {"a": [1, 1, 1]}, "no part 'b'"),
    ],
)
def test_a_bad_mask_is_refused_before_any_action(space, mask, message):
    env = Tempting(space, mask)
    agent = lcs.ClassifierSystem(env, seed=0)
    with pytest.raises(ValueError, match=message):
        agent.learn(10)
    with pytest.raises(ValueError, match=message):
        agent.predict(0, action_mask=mask)
    assert not env.sent


class Nearest(gymnasium.Env):
    """Pays for the action whose hidden place is nearest the observation. A few, at random, are allowed."""

    observation_space = spaces.Box(0, 1, (1,))

    def __init__(self, allowed):
        self.action_space, self.allowed = spaces.Discrete(60), allowed
        self.places = np.random.default_rng(0).permutation(60) / 60

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.shown = self.np_random.random(1, np.float32)
        return self.shown, {"action_mask": self.np_random.permutation(60) < self.allowed}

    def step(self, action):
        reward = -abs(self.places[action] - self.shown[0])
        shown, info = self.reset()
        return shown, reward, False, False, info


def test_a_sparse_mask_helps_and_no_bid_runs_away():
    few, every = (gymnasium.wrappers.TimeLimit(Nearest(allowed), 20) for allowed in (3, 60))
    masked, free = (lcs.ClassifierSystem(env, seed=0, ladders=False).learn(12_000) for env in (few, every))
    assert abs(masked.learner.policy().bids).max() < 100  # the worst reward for ever
    assert lcs.evaluate(masked, few, 50, seed=1).mean > lcs.evaluate(free, few, 50, seed=1).mean
