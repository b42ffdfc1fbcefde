"""Views that follow the states which the policy visits."""

import dataclasses
import json

import gymnasium
import numpy as np
import pytest

import lcs
from lcs.detectors.features import Feature
from lcs.detectors.formulas import Kind, Term
from lcs.views.curve import learning_curve
from lcs.views.policy_map import axis_of, policy_map
from lcs.views.printed import played_rules

STOCK = Feature(name="stock", size=4, thresholds=(-600.0, 15.0, 900.0), ordered=True)


class Shop(gymnasium.Env):
    """The stock runs from 10 to 20, whatever is done."""

    observation_space, action_space = (
        gymnasium.spaces.Box(-np.inf, np.inf, (1,)),
        gymnasium.spaces.Discrete(2),
    )

    def reset(self, *, seed=None, options=None):
        self.stock = 10.0
        return np.array([self.stock]), {}

    def step(self, action):
        self.stock += 1
        return np.array([self.stock]), 0.0, self.stock > 20, False, {}


@pytest.fixture
def keeper(build):
    def make(*more, **options):
        rules = [({0: (0, 0)}, 1, 99.0), ({0: (1, 1)}, 1, 1.0), ({0: (2, 3)}, 0, 2.0), *more]
        return build([STOCK], ["wait", "buy"], rules, **options)

    return make


def test_played_rules_rank_by_the_states_visited(keeper):
    assert keeper().rules.ranked().ids.tolist() == [0, 2, 1]
    rules = played_rules(keeper(), Shop())
    assert rules.ranked().ids.tolist() == [2, 1, 0]
    assert rules.column("use") == pytest.approx([0, 6 / 11, 5 / 11])


def test_the_command_measures_use_when_asked(run, walker):
    assert [rule["use"] for rule in json.loads(run("rules", walker(length=3), "--played", "--json"))] == [
        0.5,
        0.5,
    ]


def test_a_map_spans_the_states_visited(keeper):
    assert policy_map(keeper(), env=Shop()).x.labels == tuple(map(str, range(10, 21)))
    halves = gymnasium.wrappers.TransformObservation(Shop(), lambda stock: stock + 0.5, None)
    assert policy_map(keeper(), env=halves).x.edges.tolist() == [9.5, 15, 21.5]
    assert policy_map(keeper()).x.edges[0] < -600


def test_a_long_count_gets_whole_ticks_within_what_was_seen():
    axis, readings = axis_of(STOCK, np.arange(24.0))
    assert readings.tolist() == list(range(24))
    assert axis.sample(axis.fit(64))[1] == [str(hour) for hour in range(24) for _ in range(2)]


def test_a_slice_that_belies_the_play_gives_way_to_a_count(build):
    """All three features rise together, and the rules read the one that a slice would hold."""
    space = gymnasium.spaces.Box(-np.inf, np.inf, (3,))
    env = gymnasium.wrappers.TransformObservation(Shop(), lambda stock: stock.repeat(3), space)
    features = [dataclasses.replace(STOCK, name=name) for name in "abc"]
    agent = build(features, ["wait", "buy"], [({2: (0, 1)}, 1, 1.0), ({2: (2, 3)}, 0, 1.0)])
    assert policy_map(agent, "a", "b", env=env).actions.diagonal().tolist() == [1] * 6 + [0] * 5
    assert (policy_map(agent, "a", "b", at={"c": 12}, env=env).actions == 1).all()
    assert "With b = 15" in policy_map(agent, "a", "c", env=env).note


def test_a_map_over_a_bred_detector_is_counted_from_play(keeper):
    total = dataclasses.replace(STOCK, name="total stock", formula=(Term(Kind.TOTAL, 0),))
    grid = policy_map(keeper(bred=[total]), "total stock", env=Shop())
    centres = grid.x.edges[:-1] / 2 + grid.x.edges[1:] / 2
    assert centres[grid.actions.max(axis=0) == 1].max() < 83 < centres[grid.actions.max(axis=0) == 0].min()
    assert "most often" in str(grid)
    with pytest.raises(ValueError, match="steps played had the values that are held"):
        policy_map(keeper(bred=[total]), "total stock", at={"stock": 1_000}, env=Shop())
    with pytest.raises(ValueError, match="needs the environment"):
        policy_map(keeper(bred=[total]), "total stock")


def test_the_curve_is_of_trials_and_leaves_out_a_ruinous_start(keeper):
    agent = keeper()
    for step, cost in enumerate([90_000, 1_400, 1_000, 950, 940]):
        agent.history.add(step, -10 * cost, 100)
        agent.history.add_trial(step, [-cost - 1, -cost + 1], [100, 100])
    (chart,) = learning_curve(agent).charts
    assert list(chart.series[0].y) == [-1_400, -1_000, -950, -940]
    assert "1 early one off the scale" in chart.title
    assert max(learning_curve(agent, training=True).charts[0].series[0].y) == -9_400


def test_training_records_its_trials(run):
    agent = lcs.ClassifierSystem("CartPole-v1", seed=0).learn(12_000)
    assert agent.history.trials[-1].mean_return == agent.champion.mean
    assert "trials" in run("plot", agent)
