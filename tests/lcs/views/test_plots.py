import dataclasses
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import lcs
from lcs.detectors.features import Feature
from lcs.detectors.formulas import Term, TermKind
from lcs.training.state import Trial
from lcs.views.curve import learning_curve
from lcs.views.policy_map import ARROWS, axis_of, policy_map

STOCK = Feature(name="stock", size=4, thresholds=(-600.0, 15.0, 900.0), ordered=True)


def test_the_curve_shows_length_only_where_it_is_not_the_return(cartpole, woods):
    (chart,) = learning_curve(cartpole, training=True).charts
    assert cartpole.history.returns.min() <= min(chart.series[0].y) <= max(chart.series[0].y) <= 500
    assert [chart.y_label for chart in learning_curve(woods, training=True).charts] == [
        "return",
        "episode length",
    ]


def test_each_cell_of_a_slice_holds_the_action_predicted_there(cartpole):
    grid = policy_map(cartpole, "pole angle", "cart position", at={"cart velocity": 0.1, "pole velocity": 0})
    expected, _ = cartpole.predict([[y, 0.1, x, 0] for y in grid.y.points for x in grid.x.points])
    assert set(expected) == {0, 1}
    assert np.array_equal(grid.actions.ravel(), expected)


def test_the_default_axes_are_the_features_that_decide(build):
    features = [Feature(name=name, size=2) for name in "abcd"]
    rules = [({}, 0, 1.0), ({1: (1, 1), 3: (1, 1)}, 1, 2.0), ({0: (1, 1)}, 0, 0.1), ({0: (0, 0)}, 0, 0.1)]
    grid = policy_map(build(features, ["no", "yes"], rules))
    assert {grid.x.name, grid.y.name} == {"b", "d"}
    assert str(grid).splitlines()[1:3] == ["1 ┤N Y", "0 ┤N N"]
    assert str(grid).endswith("N: no   Y: yes\nWith a = 0, c = 0")


def test_a_single_discrete_feature_is_laid_out_in_rows(run, walker):
    assert run("plot", walker(length=9)).splitlines()[1:4] == ["0 ┤R R R", "3 ┤R R R", "6 ┤R R L"]
    assert run("plot", walker(length=9), "--columns", "5").splitlines()[2] == "5 ┤R R R L"


def test_a_single_measured_feature_makes_one_row(balancer):
    agent = balancer()
    grid = policy_map(agent, at={"wind": "calm"})
    (row,) = grid.actions.tolist()
    assert row == [agent.predict([x, 0])[0] for x in grid.x.points] == sorted(row) and set(row) == {0, 1}


def test_a_maze_gets_a_map_for_each_internal_message(woods):
    drawing = policy_map(woods)
    rows = str(drawing).splitlines()[1:]
    with woods.environment() as env:
        for state in (0, 1):
            for row, column in env.unwrapped.cells:
                action, post = woods.predict(env.unwrapped.observe((row, column)), state)
                assert rows[row].split()[7 * state + column] == f"{ARROWS[action]}{post}"


def test_images_are_written_and_not_overwritten(run, cartpole, woods):
    for agent, kind, name in ((cartpole, "curve", "a"), (cartpole, "policy", "b"), (woods, "policy", "c")):
        run("plot", agent, kind, "--out", f"{name}.png")
        assert Path(f"{name}.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(SystemExit, match="--force"):
        run("plot", cartpole, "--out", "a.png")


def test_names_stay_text(run, awkward):
    assert "_[/] $\\bad$" in run("plot", awkward)
    run("plot", awkward, "--out", "odd.svg")
    assert "_[/] $\\bad$" in Path("odd.svg").read_text()


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["curve"], "no learning curve"),
        (["--x", "angle"], "did you mean 'pole angle'"),
        (["--x", "wind", "--y", "wind"], "not both"),
        (["--at", "wind=7"], "takes the values calm to gale"),
        (["--at", "wind=calm", "--at", "pole angle=0"], "none is left"),
        (["--columns", "3"], "single discrete feature"),
        (["--out", "a.jpg"], "image suffix"),
    ],
)
def test_mistakes_get_one_line(run, balancer, words, complaint):
    with pytest.raises(SystemExit, match=complaint):
        run("plot", balancer(), *words)


def test_a_map_spans_the_states_visited(keeper, shop):
    assert policy_map(keeper(), env=shop).x.labels == list(map(str, range(10, 21)))
    halves = gymnasium.wrappers.TransformObservation(shop, lambda stock: stock + 0.5, None)
    assert policy_map(keeper(), env=halves).x.ends.tolist() == [9.5, 21.5]
    assert policy_map(keeper()).x.ends[0] < -600


def test_a_long_count_gets_whole_ticks_within_what_was_seen():
    axis = axis_of(STOCK, np.arange(24.0), 64)
    assert axis.sample(48)[1] == [str(hour) for hour in range(24) for _ in range(2)]


def test_a_slice_that_belies_the_play_gives_way_to_a_count(build, shop):
    """All three features rise together, and the rules read the one that a slice would hold."""
    space = gymnasium.spaces.Box(-np.inf, np.inf, (3,))
    env = gymnasium.wrappers.TransformObservation(shop, lambda stock: stock.repeat(3), space)
    features = [dataclasses.replace(STOCK, name=name) for name in "abc"]
    agent = build(features, ["wait", "buy"], [({2: (0, 1)}, 1, 1.0), ({2: (2, 3)}, 0, 1.0)])
    assert policy_map(agent, "a", "b", env=env).actions.diagonal().tolist() == [1] * 6 + [0] * 5
    assert (policy_map(agent, "a", "b", at={"c": 12}, env=env).actions == 1).all()
    assert "With b = 15" in policy_map(agent, "a", "c", env=env).note


def test_a_map_over_a_bred_detector_is_counted_from_play(keeper, shop):
    total = dataclasses.replace(STOCK, name="total stock", formula=(Term(TermKind.TOTAL, 0),))
    grid = policy_map(keeper(bred=[total]), "total stock", env=shop)
    centres = grid.x.points
    assert centres[grid.actions.max(axis=0) == 1].max() < 83 < centres[grid.actions.max(axis=0) == 0].min()
    assert "most often" in str(grid)
    with pytest.raises(ValueError, match="steps played had the values that are held"):
        policy_map(keeper(bred=[total]), "total stock", at={"stock": 1_000}, env=shop)
    with pytest.raises(ValueError, match="needs the environment"):
        policy_map(keeper(bred=[total]), "total stock")


def test_the_curve_is_of_trials_and_leaves_out_a_ruinous_start(keeper):
    agent = keeper()
    for step, cost in enumerate([90_000, 1_400, 1_000, 950, 940]):
        agent.history.add(step, -10 * cost, 100)
        agent.history.add_trial(Trial(step, -cost, 100))
    (chart,) = learning_curve(agent).charts
    assert list(chart.series[0].y) == [-1_400, -1_000, -950, -940]
    assert "1 early one off the scale" in chart.title
    assert max(learning_curve(agent, training=True).charts[0].series[0].y) == -9_400


def test_training_records_its_trials(run):
    agent = lcs.ClassifierSystem("CartPole-v1", seed=0).learn(12_000)
    assert agent.history.trials[-1].mean_return == agent.champion.mean
    assert "trials" in run("plot", agent)


def test_a_map_draws_one_effector_and_grades_a_quantity(run, house):
    rows = policy_map(house(), "heat", "day").actions[:2].tolist()
    assert [list(dict.fromkeys(row)) for row in rows] == [[2, 0], [1, 0]]
    text = run("plot", house(), "--effector", "order", "--x", "heat")
    assert "█▁" in text
    assert all(key in text for key in ("▁: 8", "█: 11"))
    run("plot", house(), "--effector", "order", "--out", "order.svg")
    with pytest.raises(SystemExit, match="did you mean 'order'"):
        run("plot", house(), "--effector", "orders")
