from pathlib import Path

import numpy as np
import pytest

from lcs.detectors.features import Feature
from lcs.views.curve import learning_curve
from lcs.views.maps import ARROWS
from lcs.views.policy_map import policy_map


def test_the_curve_shows_length_only_where_it_is_not_the_return(cartpole, woods):
    (chart,) = learning_curve(cartpole, training=True).charts
    assert cartpole.history.returns.min() <= min(chart.series[0].y) <= max(chart.series[0].y) <= 500
    assert [chart.y_label for chart in learning_curve(woods, training=True).charts] == [
        "return",
        "episode length",
    ]


def test_each_cell_of_a_slice_holds_the_action_predicted_there(cartpole):
    grid = policy_map(cartpole, "pole angle", "cart position", at={"cart velocity": 0.1, "pole velocity": 0})
    xs, ys = (edges[:-1] / 2 + edges[1:] / 2 for edges in (grid.x.edges, grid.y.edges))
    expected, _ = cartpole.predict([[y, 0.1, x, 0] for y in ys for x in xs])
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
    assert policy_map(balancer(), at={"wind": "calm"}).actions.tolist() == [[0, 0, 1, 1]]


def test_a_maze_gets_a_map_for_each_internal_message(woods):
    drawing = policy_map(woods)
    rows = str(drawing).splitlines()[1:]
    with woods.environment() as env:
        for state in (0, 1):
            for row, column in drawing.cells:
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
