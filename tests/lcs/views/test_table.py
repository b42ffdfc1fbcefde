import csv
import dataclasses
import io
import itertools
import json
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from rich.cells import cell_len
from rich.console import Console

from lcs.detectors.features import Feature
from lcs.effectors import Effector
from lcs.policy import Pooling
from lcs.population import accepts
from lcs.rules import likeness
from lcs.views.printed import played_rules

DAY = Feature(name="day", size=4, start=1)
HEATER = Effector(name="heater", values=(0, 1, 2), names=("off", "low", "high"))


def drawn(view, width):
    console = Console(file=io.StringIO(), width=width)
    console.print(view)
    return console.file.getvalue()


def test_a_row_reads_in_the_environments_words(run, balancer):
    lines = [" ".join(line.split()) for line in run("rules", balancer()).splitlines()]
    assert lines[0] == "5 rules over 2 features and 2 actions."
    assert lines[3:5] == [
        "id strength spec bid use error action condition",
        "1 4 1.0 4 25.0% 3 right if pole angle > 0.02",
    ]


def test_raw_rows_are_ternary(run, balancer):
    assert "110 1\n" in run("rules", balancer(), "--raw")


@pytest.mark.parametrize(
    ("words", "ids"),
    [
        ([], [1, 0, 2, 3, 4]),
        (["--sort", "bid"], [4, 2, 1, 0, 3]),
        (["--sort", "error", "--top", "2"], [4, 1]),
        (["--sort", "id", "--reverse"], [4, 3, 2, 1, 0]),
        (["--sort", "action"], [0, 2, 1, 3, 4]),
        (["--action", "right"], [1, 3]),
        (["--action", "any action"], [4]),
        (["--where", "GALE"], [2, 3]),
        (["--where", "pole angle > 0.02"], [1]),
        (["--where", "use >= 25%", "--where", "action != right"], [0, 4]),
        (["--where", "angle and left"], [2]),
        (["--where", "id = 3"], [3]),
        (["--where", "11#"], [1]),
        (["--where", "nothing"], []),
    ],
)
def test_sorting_and_filtering(run, balancer, words, ids):
    assert [rule["id"] for rule in json.loads(run("rules", balancer(), "--json", *words))] == ids


@pytest.mark.parametrize("text", ["angle", "0.0", "<= -", "push r", "velocity > 0."])
def test_search_finds_what_reading_each_rule_finds(cartpole, text):
    wanted = [r.id for r in cartpole.rules if any(text in part for part in (*r.conditions, r.offer))]
    assert wanted
    assert cartpole.rules.select(text, sort="id").ids.tolist() == wanted


def test_a_hierarchy_is_listed_by_priority(balancer):
    rules = balancer(Pooling.BEST).rules
    assert rules.ranked().ids.tolist() == [2, 1, 0, 3, 4]
    assert rules.column("use").argmin() == 2 and [rule.id for rule in rules.leading(4)] == [1, 0, 3, 4]


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["--sort", "strenght"], "did you mean 'strength'"),
        (["--action", "rigt"], "did you mean 'right'"),
        (["--where", "use > much"], "compared with a number"),
        (["--csv", "--json"], "cannot go with"),
    ],
)
def test_mistakes_get_one_line(run, balancer, words, complaint):
    with pytest.raises(SystemExit, match=complaint):
        run("rules", balancer(), *words)


def test_the_summary_counts_actions_and_features(run, balancer):
    summary = json.loads(run("rules", balancer(), "--summary", "--json"))
    assert summary["actions"] == {"left": 2, "right": 2, "any action": 1}
    assert summary["features"] == {"pole angle": 2, "wind": 2}
    assert summary["statistics"]["bid"] == {"min": -2, "median": 4, "mean": 3.6, "max": 10}
    assert "2 of 5 rules" in run("rules", balancer(), "--summary", "--action", "left")


def test_a_pipe_gets_every_rule_whole(run, cartpole):
    lines = run("rules", cartpole, "--sort", "id").splitlines()[4:]
    assert all(line.endswith(rule.condition) for line, rule in zip(lines, cartpole.rules, strict=True))


@pytest.mark.parametrize("width", [60, 80])
def test_a_narrow_table_wraps_and_loses_nothing(woods, width):
    text = drawn(woods.rules.table(top=40), width)
    assert max(map(cell_len, text.splitlines())) <= width
    assert all(rule.condition in " ".join(text.split()) for rule in woods.rules.ranked()[:40])


def test_an_agent_without_rules(run, build):
    agent = build([Feature(name="x", size=2)], ["a", "b"], [])
    assert "No rules." in run("rules", agent)
    assert json.loads(run("rules", agent, "--json")) == []
    assert run("rules", agent, "--summary").startswith("0 rules")


def test_names_stay_text_in_the_table_and_in_csv(run, awkward):
    table = run("rules", awkward)
    assert "[bold]x[/b] = 1" in table
    assert "\x1b" not in table
    rows = list(csv.DictReader(io.StringIO(run("rules", awkward, "--csv"))))
    assert (rows[0]["action"], rows[0]["bid"], rows[0]["ternary"]) == ("'=SUM(A1)", "3.0", "10#")


def test_a_notebook_gets_a_table_of_plain_text(awkward, cartpole):
    rows = [[cell.text for cell in row] for row in ElementTree.fromstring(awkward.rules._repr_html_())]
    assert rows[1][:3] == ["2", '[bold]x[/b] = 1 and <i>"$\\y$"&\\x1b[2J = 0', "=SUM(A1)"]
    assert cartpole.rules.select(top=50)._repr_html_().count("<tr>") == 51


def test_listing_rules_runs_no_kernel_and_imports_no_environment(cartpole, tmp_path):
    cartpole.save(tmp_path / "agent.lcs")
    script = """
import sys
from lcs.cli import app
assert not {"numpy", "textual", "networkx"} & set(sys.modules)
app(["rules", "agent.lcs"], standalone_mode=False)
assert not {"gymnasium", "textual", "networkx", "numba.cpython.numbers"} & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_played_rules_rank_by_the_states_visited(keeper, shop):
    assert keeper().rules.ranked().ids.tolist() == [0, 2, 1]
    rules = played_rules(keeper(), shop)
    assert rules.ranked().ids.tolist() == [2, 1, 0]
    assert rules.column("use") == pytest.approx([0, 6 / 11, 5 / 11])


def test_the_command_measures_use_when_asked(run, walker):
    assert [rule["use"] for rule in json.loads(run("rules", walker(length=3), "--played", "--json"))] == [
        0.5,
        0.5,
    ]


@pytest.mark.parametrize(
    ("words", "ids"),
    [
        (["--action", "order = 11"], [2, 3]),
        (["--action", "order = 8 to 11"], [2]),
        (["--action", "heater"], [0, 1]),
        (["--where", "action = heater = low"], [0]),
        (["--where", "day != 2"], [1]),
    ],
)
def test_rules_are_found_by_setting_range_and_effector(run, house, words, ids):
    assert [rule["id"] for rule in json.loads(run("rules", house(), "--json", "--sort", "id", *words))] == ids


def test_json_gives_conditions_and_offers_as_data(run, house, recaller):
    rules = json.loads(run("rules", house(), "--json", "--sort", "id"))
    assert rules[1]["tests"] == [
        {"feature": "heat", "above": None, "at_most": 18},
        {"feature": "day", "not": 2},
    ]
    assert [rule["offers"] for rule in rules[3:]] == [[{"effector": "order", "low": 11, "high": 20}], []]
    posts, reads = json.loads(run("rules", recaller, "--json", "--sort", "id"))
    assert posts["offers"] == [{"register": "memory", "low": "1", "high": "1"}]
    assert reads["tests"] == [{"feature": "memory", "equals": 1}]


def test_likeness_is_the_share_of_cases_that_both_rules_cover(build):
    rng, features = np.random.default_rng(0), [dataclasses.replace(DAY, name=name) for name in "ab"]
    genes = [(0, 3), (0, 2), (1, 3), (1, 2), (2, 0), (3, 1), (1, 1)]
    rules = [(dict(enumerate(rng.choice(genes, 2))), {0: (0, rng.integers(2))}, 1.0) for _ in range(60)]
    policy = build(features, [HEATER], rules).policy
    cases = np.array(list(itertools.product(range(4), range(4), range(3))))
    covered = accepts(np.hstack([policy.conditions, policy.offers])[:, None], cases).all(axis=2)
    for rule, own in enumerate(covered):
        expected, found = (
            (own & covered).sum(1) / (own | covered).sum(1),
            likeness(policy, rule, np.arange(60)),
        )
        assert found[found >= 0.499] == pytest.approx(expected[expected >= 0.499])


def test_near_duplicates_are_folded_into_the_leading_rule(build):
    stock = Feature(name="stock", size=10, thresholds=tuple(map(float, range(9))), ordered=True)
    rules = [({0: (0, 5)}, 0, 9.0), ({0: (0, 4)}, 0, 8.0), ({0: (0, 6)}, 0, 7.0), ({0: (7, 9)}, 0, 1.0)]
    agent = build([stock], "ab", rules)
    assert [rule.id for rule in agent.rules.leading(2)] == [0, 3]
    assert agent.rules.table(2, folded=True).alike.tolist() == [2, 0]
    assert len(agent.rules.table(4, folded=True).rules) == 4
