"""Views of agents with several effectors, ranges, registers and bred detectors."""

import dataclasses
import io
import itertools
import json

import numpy as np
import pytest
from rich.console import Console

import lcs
from lcs.auction.decision import Pooling
from lcs.detectors.detection import Detectors
from lcs.detectors.features import Feature
from lcs.detectors.formulas import Kind, Term
from lcs.detectors.layout import Layout
from lcs.effectors.parts import Effector
from lcs.message_list import Register
from lcs.population.store import accepts
from lcs.rules import likeness
from lcs.views.explanation import screenful
from lcs.views.policy_map import policy_map

HEAT = Feature(name="heat", size=3, thresholds=(18.0, 22.0), ordered=True)
DAY = Feature(name="day", size=4, start=1)
HEATER = Effector(name="heater", values=(0, 1, 2), names=("off", "low", "high"))
ORDER = Effector(name="order", values=tuple(range(21)))


@pytest.fixture
def house(build):
    rules = [
        ({0: (0, 0)}, {0: (1, 2)}, 4.0),
        ({0: (0, 0), 1: (2, 0)}, {0: (2, 2)}, 1.0),  # if day != 2
        ({}, {1: (8, 11)}, 3.0),
        ({0: (0, 1)}, {1: (11, 20)}, 2.5),
        ({}, {}, 10.0),
    ]
    return lambda pooling=Pooling.SUM: build([HEAT, DAY], [HEATER, ORDER], rules, pooling)


@pytest.fixture
def recaller(build):
    """It posts 1 when the heat has risen, and turns the heater up while the register holds 1."""
    rise = (Term(Kind.READING, 0), Term(Kind.EARLIER, 0, a=1, weight=-1.0))
    total = (Term(Kind.READING, 0), Term(Kind.READING, 1))
    bred = [
        Feature(name=name, size=2, thresholds=(cut,), ordered=True, formula=formula)
        for name, cut, formula in (("heat + day", 30.0, total), ("change in heat", 0.0, rise))
    ]
    rules = [({4: (1, 1)}, {1: (2, 2)}, 1.0), ({2: (1, 1)}, 2, 1.0)]
    return build([HEAT, DAY], [HEATER], rules, registers=[Register(1, stays=True)], bred=bred)


def test_each_effector_has_its_auction(house):
    why = house().explain([17, 1])
    assert (why.winner, why.action.tolist()) == ("heater = high, order = 11", [2, 11])
    assert [(a.name, a.runner_up, a.margin) for a in why.auctions] == [
        ("heater", "heater = low", 1),
        ("order", "order = 8", 2.5),
    ]
    assert (why.runner_up, why.margin, why.bids["order = 11"]) == ("heater = low", 1, 15.5)
    assert why.auctions[1].bidders.tolist() == [0] * 8 + [1, 1, 1, 2] + [1] * 9
    assert why.winner_ids.tolist() == [0, 1, 2, 3, 4]
    assert house(Pooling.BEST).explain([17, 1]).winner_ids.tolist() == [0, 2]


def test_under_a_mask_over_combinations_the_best_allowed_one_wins(house):
    mask = np.ones((3, 21), bool)
    mask[2, 11] = False
    why = house().explain([17, 1], action_mask=mask)
    assert (why.winner, why.margin) == ("heater = low, order = 11", 2.5)
    assert why.to_json()["masked"] == ["heater = high"]


def test_a_typed_mask_has_a_piece_for_each_part(run, house):
    account = json.loads(run("explain", house(), "17,1", "--mask", "110/" + "1" * 9 + "0" * 12, "--json"))
    assert account["action"] == [1, 8]


def test_a_mask_inside_the_observation_holds(run, build):
    flags = [Feature(name=f"action_mask[{n}]", size=2) for n in range(2)]
    policy = build([DAY, *flags], "ab", [({}, 0, 1.0)]).policy
    layout = Layout(parts=(("day", Layout()), ("action_mask", Layout((2,)))))
    body = policy.body.with_detectors(Detectors(policy.detectors.features, layout))
    agent = lcs.Agent(dataclasses.replace(policy, body=body))
    assert agent.explain({"day": 1, "action_mask": [0, 1]}).winner == "b"
    assert json.loads(run("explain", agent, "1,0,1", "--json"))["masked"] == ["a"]


def test_the_state_carries_registers_and_what_detectors_keep(run, recaller):
    state, seen = None, []
    for heat in (20, 25, 19, 19):
        why = recaller.explain([heat, 1], state)
        action, state = recaller.predict([heat, 1], state)
        assert (why.action, why.state.tolist()) == (action, state.tolist())
        seen.append(why.to_json())
    assert [step["kept"]["change in heat"] for step in seen] == [0, 5, -6, 0]
    assert [step["registers"]["memory"] for step in seen] == ["0", "0", "1", "1"]
    assert seen[1]["bred"] == {"heat + day": 26}
    typed = json.loads(run("explain", recaller, "19,1", "--state", json.dumps(seen[1]["state"]), "--json"))
    assert typed == seen[2]
    rows = [" ".join(line.split()) for line in str(why).splitlines()]
    assert all(
        any(row.startswith(start) for row in rows) for start in ("memory register 1", "change in heat kept 0")
    )


@pytest.mark.parametrize("parts", [1, 64])
def test_an_explanation_fits_a_small_screen(build, parts):
    effectors = [dataclasses.replace(ORDER, name=f"order {n}") for n in range(parts)]
    features = [dataclasses.replace(HEAT, name=f"heat {n}") for n in range(40)]
    rules = [({n: (0, 1), n + 1: (1, 2)}, {n % parts: (n % 21, n % 21)}, 1.0 + n) for n in range(39)]
    console = Console(file=io.StringIO(), width=80, height=24)
    console.print(screenful(build(features, effectors, rules).explain([20] * 40), console))
    lines = console.file.getvalue().splitlines()
    assert len(lines) < 24
    assert lines[0].startswith("Winner: order 0 = ")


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


def test_a_map_draws_one_effector_and_grades_a_quantity(run, house):
    assert policy_map(house(), "heat", "day").actions[:2].tolist() == [[2, 0, 0], [1, 0, 0]]
    text = run("plot", house(), "--effector", "order", "--x", "heat")
    assert "█▁" in text
    assert all(key in text for key in ("▁: 8", "█: 11"))
    run("plot", house(), "--effector", "order", "--out", "order.svg")
    with pytest.raises(SystemExit, match="did you mean 'order'"):
        run("plot", house(), "--effector", "orders")
