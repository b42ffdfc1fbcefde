"""Which rules are returned: the best if none keep the return, and the plainest of those that play alike."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import lcs


class Cues(gymnasium.Env):
    """Repeating each of 20 cues pays. The pay is drawn for the episode, and a miss leaves a mark."""

    feature_names = ("cue", "marked")

    def __init__(self, cues, spread=0.0):
        self.observation_space = spaces.MultiDiscrete([cues, 2])
        self.action_space = spaces.Discrete(cues)
        self.spread = spread

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.pay = self.np_random.lognormal(sigma=self.spread)
        self.marked = self.time = 0
        return self.ask(), {}

    def ask(self):
        self.cue = self.np_random.integers(self.action_space.n)
        return np.array([self.cue, self.marked])

    def step(self, action):
        is_right = action == self.cue
        self.marked |= not is_right
        self.time += 1
        return self.ask(), self.pay * is_right, self.time == 20, False, {}


@pytest.mark.parametrize("seed", range(3))
def test_if_no_size_keeps_the_return_the_best_is_returned(written, seed):
    """The returns vary so much that no gain stands out from their noise."""
    agent = written(
        "".join(f"if cue = {cue} then {cue}\n" for cue in range(1, 8)) + "otherwise 0", Cues(8, 2)
    )
    small = agent.compact(max_rules=5, steps=8_000, seed=seed)
    means = [member.report.after.mean for member in small.report.front]
    assert not small.report.kept and len(small.rules) == 5
    assert small.report.after.mean == max(means) and small.report.pick() is small


def test_no_test_survives_that_never_fails(written):
    """Smaller drafts miss cues, and so show the teacher marked states that a perfect list never meets."""
    rules = "".join(f"if cue = {cue} and marked = 0 then {cue}\n" for cue in range(1, 4)) + "otherwise 0"
    small = written(rules, Cues(4)).compact(steps=20_000)
    assert small.report.kept and len(small.rules) == 4
    assert not any("marked" in rule.condition for rule in small.rules)


@pytest.mark.parametrize(
    "left",
    [
        "first sign = left and mean sign over 2 steps <= 0.001",
        "first sign = left and steps taken > 9",
        "times sign was none - times sign was right > 9",
        "sign 10 steps ago starting at 0 = left",
    ],
)
def test_a_timer_gives_way_to_the_plain_test_that_it_stands_for(written, left):
    rules = f"if {left} then left\nif place = junction and first sign = right then right\notherwise forward"
    small = written(rules, "envs:lcs/TMaze-v0").compact(steps=30_000)
    assert [detector.name for detector in small.policy.detectors.bred] == ["first sign"]
    for length in (2, 10, 40):
        assert lcs.evaluate(small, gymnasium.make("lcs/TMaze-v0", length=length), 10, seed=0).mean == 1


def test_so_does_a_timer_that_plays_almost_alike(written):
    """This teacher bumps into the wall once before it turns left, which no plain test can imitate."""
    rules = (
        "pooling: sum\nif place = junction and first sign = right then right, bid 3\n"
        "if times last action was forward <= 10 then forward, bid 1\n"
        "if place = junction and first sign = left then left, bid 0.98"
    )
    small = written(rules, "envs:lcs/TMaze-v0").compact(steps=30_000)
    assert lcs.evaluate(small, gymnasium.make("lcs/TMaze-v0", length=40), 10, seed=0).mean == 1


@pytest.mark.slow
def test_a_compacted_agent_with_memory_finds_its_way_at_other_lengths():
    small = (
        lcs.ClassifierSystem("envs:lcs/TMaze-v0", memory="auto", seed=1).learn(100_000).compact(steps=50_000)
    )
    for length in (3, 40):
        assert lcs.evaluate(small, gymnasium.make("lcs/TMaze-v0", length=length), 10, seed=0).mean == 1
