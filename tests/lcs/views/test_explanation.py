import json

import numpy as np
import pytest

from lcs.auction.decision import Pooling
from lcs.detectors.features import Feature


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
