import dataclasses
import io
import json

import numpy as np
import pytest
from rich.console import Console

import lcs
from lcs.detectors.features import Feature
from lcs.detectors.layout import Layout
from lcs.effectors import Effector
from lcs.policy import Pooling
from lcs.views.explanation import screenful

HEAT = Feature(name="heat", size=3, thresholds=(18.0, 22.0), ordered=True)
DAY = Feature(name="day", size=4, start=1)
ORDER = Effector(name="order", values=tuple(range(21)))


@pytest.mark.parametrize(
    ("pooling", "bids", "winners"),
    [
        (Pooling.SUM, {"left": 16, "right": 12}, [0, 2, 4]),
        (Pooling.MEAN, {"left": 2, "right": 1}, [0, 2]),
        (Pooling.BEST, {"left": 5, "right": 4}, [2]),
    ],
)
def test_a_worked_auction(balancer, pooling, bids, winners):
    explanation = balancer(pooling).explain([0.05, 1])
    assert (explanation.message, explanation.bids) == ("110 1", bids)
    assert (explanation.winner, explanation.runner_up, explanation.action) == ("left", "right", 0)
    assert explanation.margin == bids["left"] - bids["right"]
    assert explanation.winner_ids.tolist() == winners
    assert [rule.offer for rule in explanation.matches] == ["left", "left", "right", "right", "any action"]


def test_it_agrees_with_predict(woods):
    rng = np.random.default_rng(0)
    for _ in range(100):
        observation, state, mask = rng.integers(3, size=8), rng.integers(2), rng.permutation(8) < 3
        explanation = woods.explain(observation, state, mask)
        assert (explanation.action, explanation.state) == woods.predict(observation, state, action_mask=mask)
        assert explanation.winner == ", ".join(auction.winner for auction in explanation.auctions)
        winners = woods.rules.take(explanation.winner_ids)
        own = sum(auction.total(auction.won) - explanation.common_bid for auction in explanation.auctions)
        assert winners.column("bid").sum() == pytest.approx(explanation.common_bid + own)


def test_an_explanation_outlasts_the_next_auction(balancer):
    agent = balancer()
    first = agent.explain([0.05, 1])
    agent.explain([-1, 0], action_mask=[0, 1])
    assert (first.message, first.margin, len(first.matches)) == ("110 1", 4, 5)


def test_the_verdict_tells_of_masks_ties_and_silence(balancer, build):
    assert "right; it has no rival" in str(balancer().explain([0.05, 1], action_mask=[0, 1]))
    agent = build([Feature(name="x", size=2)], "ab", [({0: (1, 1)}, n, 1.0) for n in (0, 1)], Pooling.BEST)
    assert "a; it ties with b" in str(agent.explain([1]))
    assert "no rule bids" in str(agent.explain([0]))
    assert agent.explain([0]).to_json()["bids"] == {"a": None, "b": None}


def test_a_batch_and_a_bad_state_are_refused(balancer, woods):
    with pytest.raises(ValueError, match="not a batch"):
        balancer().explain([[0, 0], [0, 1]])
    with pytest.raises(ValueError, match="state must be"):
        woods.explain([0] * 8, state=2)


@pytest.mark.parametrize(
    "words",
    [
        ["[-0.05, 1]"],
        ["-0.05,gale"],
        ["--", "-0.05", "1"],
        ["wind=gale", "pole angle=-0.05"],
    ],
)
def test_ways_to_type_an_observation(run, balancer, words):
    account = json.loads(run("explain", balancer(), "--json", *words))
    assert account["observation"] == {"pole angle": -0.05, "wind": 1}
    assert [rule["id"] for rule in account["matches"]] == [0, 3, 4]


def test_bits_state_and_mask(run, woods):
    account = json.loads(run("explain", woods, "11001011", "--state", "1", "--mask", "00100000", "--json"))
    assert account["message"] == "01 01 00 00 01 00 01 01"
    assert (account["internal_message"], account["action"], len(account["masked"])) == ("1", 2, 7)


def test_without_an_observation_it_takes_a_step_of_an_episode(run, walker):
    assert json.loads(run("explain", walker(), "--step", "3", "--json"))["observation"] == {"position": 2}
    with pytest.raises(SystemExit, match="ended at step 3"):
        run("explain", walker(), "--step", "4")


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["1,1,1"], "needs 2 values, not 3: pole angle, wind"),
        (["0,breeze"], "one of calm, gale"),
        (["0,2"], "integer from 0 to 1"),
        (["nan,0"], "must be a number"),
        (["wind=calm"], "no value for 'pole angle'"),
        (["0,0", "--state", "1"], "no memory"),
        (["0,0", "--mask", "00"], "allows no action"),
        (["0,0", "--mask", "1"], "each of 2 actions"),
        ([], "cannot be made from an id"),
    ],
)
def test_mistakes_get_one_line(run, balancer, words, complaint):
    with pytest.raises(SystemExit, match=complaint):
        run("explain", balancer(), *words)


def test_names_stay_text(run, awkward):
    text = run("explain", awkward, "110")
    assert text.startswith("Winner: _[/] $\\bad$; it leads =SUM(A1) by 1.")
    assert "\n[bold]x[/b] " in text
    assert "\x1b" not in text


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
    interface = policy.interface.with_detectors(layout=layout)
    agent = lcs.Agent(dataclasses.replace(policy, interface=interface))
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
