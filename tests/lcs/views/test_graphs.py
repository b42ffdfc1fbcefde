import itertools
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

from lcs.detectors.features import Feature
from lcs.policy import Pooling
from lcs.rules import related
from lcs.views.tree import GraphTree, exception_graph, payment_graph


def amounts(graph):
    return {(payer, payee): amount for payer, payee, amount in graph.edges(data="weight")}


@pytest.mark.parametrize("pooling", Pooling)
def test_each_rule_of_a_chain_pays_its_bid_to_the_one_before(walker, pooling):
    graph = payment_graph(walker(pooling=pooling), episodes=2)
    assert isinstance(graph, nx.DiGraph)
    assert amounts(graph) == {("environment", 2): 1000, (2, 1): 30, (1, 0): 20}
    assert graph.nodes[1]["label"] == "if position = 1 then right"


def test_added_bids_share_income_by_squared_specificity(walker):
    agent = walker(length=3, more=[({}, -1, 6.0)], strength=[5, 10, 6])
    expected = {("environment", 1): 800, ("environment", 2): 200}
    expected |= {(1, 0): 16, (1, 2): 4, (2, 0): 4.8, (2, 2): 1.2}
    assert amounts(payment_graph(agent, episodes=1)) == pytest.approx(expected)
    assert amounts(payment_graph(agent, episodes=1, rules=2)) == {("environment", 1): 800, (1, 0): 16}


def test_averaged_bids_pay_and_share_by_weight(walker):
    agent = walker(length=3, more=[({}, 1, 40.0)], pooling=Pooling.MEAN, weights=[1, 3, 1])
    expected = {("environment", 1): 750, ("environment", 2): 250, (1, 0): 7.5, (1, 2): 7.5}
    assert amounts(payment_graph(agent, episodes=1)) == expected | {(2, 0): 5, (2, 2): 5}


def test_the_tree_follows_the_money_back_from_the_reward(run, walker):
    assert run("graph", walker(), "--episodes", "1").splitlines()[1:5] == [
        "the environment's reward",
        "└── 1000 to rule 2: if position = 2 then right",
        "    └── 30 to rule 1: if position = 1 then right",
        "        └── 20 to rule 0: if position = 0 then right",
    ]


def test_rules_for_any_action_do_not_break_the_chain(walker):
    text = str(GraphTree(payment_graph(walker(more=[({}, -1, 500.0)]), episodes=1), top=3))
    assert "any action" not in text
    assert text.index("rule 2") < text.index("rule 1") < text.index("rule 0")


def test_a_long_chain_goes_on_in_new_trees(walker):
    text = str(GraphTree(payment_graph(walker(length=60), episodes=1), top=100))
    assert all(f"to rule {n}: if position = {n} then right\n" in text for n in range(59))


def test_exceptions_are_narrower_and_outbid_another_offer(run, balancer):
    assert set(exception_graph(balancer()).edges) == {(0, 1), (1, 2)}
    assert run("graph", balancer(), "exceptions").splitlines()[1:4] == [
        "rule 0: always left (bid 1)",
        "└── rule 1: if pole angle > 0.02 then right (bid 4)",
        "    └── rule 2: if 0.02 < pole angle <= 0.1 and wind = gale then left (bid 5)",
    ]


@pytest.mark.parametrize("pooling", Pooling)
def test_exceptions_agree_with_the_sets_of_messages_matched(build, pooling):
    rng, features = np.random.default_rng(0), [Feature(name=name, size=3, ordered=True) for name in "abc"]
    conditions = [{n: sorted(rng.integers(3, size=2)) for n in range(rng.integers(4))} for _ in range(40)]
    rules = [(ends, rng.integers(3), rng.normal()) for ends in conditions]
    agent = build(features, "xyz", rules, pooling)
    messages = list(itertools.product(range(3), repeat=3))
    met = [{m for m in messages if all(a <= m[n] <= b for n, (a, b) in ends.items())} for ends in conditions]
    expected = {
        (a, b): met[b] <= met[a]
        for a, b in itertools.permutations(range(40), 2)
        if rules[a][1] != rules[b][1] and rules[a][2] < rules[b][2]
        if (met[a] & met[b] and met[a] - met[b] if pooling == Pooling.BEST else met[b] < met[a])
        if pooling != Pooling.SUM or rules[a][2] > 0
    }
    assert expected
    assert {(a, b): nested for a, b, nested in exception_graph(agent).edges(data="nested")} == expected
    upwards = {(a, b) for b in range(40) for a in related(agent.policy, b, agent.rules.ids, "defaults")}
    assert upwards == set(expected)


def test_graphml_reads_back(run, walker, awkward):
    run("graph", walker(), "--episodes", "1", "--out", "pay.graphml")
    assert amounts(nx.read_graphml("pay.graphml"))["2", "1"] == 30
    run("graph", awkward, "exceptions", "--out", "odd.graphml")
    assert nx.read_graphml("odd.graphml").nodes["2"]["condition"].endswith('<i>"$\\y$"&\\x1b[2J = 0')


def test_names_stay_text_in_dot_and_in_the_tree(run, awkward):
    run("graph", awkward, "exceptions", "--out", "odd.dot")
    dot = Path("odd.dot").read_text()
    assert r"<i>\"$\\y$\"&amp;\\x1b[2J" in dot
    assert '"0" -> "1";' in dot
    assert "if [bold]x[/b] = 1 then _[/] $\\bad$" in run("graph", awkward, "exceptions")


def test_a_file_is_replaced_only_with_force(run, balancer):
    Path("mine.dot").write_text("mine")
    with pytest.raises(SystemExit, match="--force"):
        run("graph", balancer(), "exceptions", "--out", "mine.dot")
    assert Path("mine.dot").read_text() == "mine"
    assert "4 nodes and 2 edges" in run("graph", balancer(), "exceptions", "--out", "mine.dot", "--force")


@pytest.mark.parametrize(
    ("words", "complaint"),
    [(["exception"], "did you mean"), (["--out", "a.png"], "graph suffix"), (["--rules", "9999"], "2,000")],
)
def test_mistakes_get_one_line(run, walker, words, complaint):
    with pytest.raises(SystemExit, match=complaint):
        run("graph", walker(), *words)
