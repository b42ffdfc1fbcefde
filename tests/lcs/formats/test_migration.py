"""What releases 0.1.0 and 0.2.0 saved opens whole."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest

import lcs
from lcs.loading import from_bytes
from lcs.replay import stored_times

FOLDER = Path(__file__).parents[2] / "fixtures" / "version1" / "spaces"
AGENTS, TASKS, play = map(runpy.run_path(str(FOLDER / "make.py")).get, ("AGENTS", "TASKS", "play"))
RECORDS = json.loads((FOLDER / "records.json").read_text())
VERSION2 = FOLDER.parents[1] / "version2"
pytestmark = pytest.mark.filterwarnings("ignore:this release has no such parameter")


def load(name):
    return lcs.load(FOLDER / f"{name}.lcs", TASKS[AGENTS[name][1]]())


@pytest.mark.parametrize("record", sorted(FOLDER.parent.glob("*.json")), ids=lambda path: path.stem)
def test_agents_of_every_kind_open(record):
    agent, expected = lcs.load(record.with_suffix(".lcs")), json.loads(record.read_text())
    assert (type(agent).__name__, len(agent.rules)) == (expected["kind"], expected["rules"])
    assert agent.predict(expected["observations"])[0].tolist() == expected["actions"]
    if "steps" in expected:
        assert agent.learn(500).steps == expected["steps"] + 500


@pytest.mark.parametrize("name", AGENTS)
def test_an_agent_keeps_its_actions_rules_history_and_experience(name):
    agent, record, (_, task, _, steps) = load(name), RECORDS[name], AGENTS[name]
    for copy in (agent, from_bytes(agent.to_bytes()), from_bytes(agent.to_bytes(checkpoint=False))):
        assert play(copy, task) == record["actions"]
        assert (len(copy.rules), len(copy.history), copy.steps) == (
            record["rules"],
            record["episodes"],
            steps,
        )
        assert abs(len(copy.learner.policy()) - record["latest_rules"]) <= 1  # par is now a rule
    past = agent.learner.replay
    assert len(stored_times(past)) == record["stored"]
    assert past.rewards.sum() == pytest.approx(record["stored_reward"], abs=3)  # less an open episode's last
    assert past.forbidden.any() == (task == "masked")


@pytest.mark.parametrize("name", AGENTS)
def test_an_agent_goes_on_learning_from_what_it_knew(name):
    agent = load(name)

    def score(policy):
        return lcs.evaluate(lcs.Agent(policy), agent.env, 100, seed=0, max_steps=3).mean

    before = score(agent.learner.policy())
    assert score(agent.learn(300).learner.policy()) >= before - 0.2 * abs(before) - 0.3


def test_names_are_kept():
    assert load("masked").policy.effectors.combination_names == tuple("abcdef")
    assert [feature.name for feature in load("switches").policy.fields] == ["left", "right"]


def test_a_parameter_that_is_gone_is_named():
    with pytest.warns(UserWarning, match="longest_streak=5"):
        load("box")


def test_an_agent_on_an_endless_task_is_scored_over_the_horizon():
    assert np.array_equal(lcs.evaluate(load("endless"), episodes=2).lengths, [1_000] * 2)
    assert (load("box").history.horizon, load("box").history.longest) == (0, 3)


@pytest.mark.filterwarnings("ignore:this checkpoint goes on from its rules")
@pytest.mark.parametrize("path", sorted(VERSION2.glob("*.lcs")), ids=lambda path: path.stem)
def test_an_agent_of_format_2_acts_as_it_did_and_goes_on_learning(path):
    agent, record = lcs.load(path), json.loads((VERSION2 / "records.json").read_text())[path.stem]
    assert (len(agent.rules), len(agent.history)) == (record["rules"], record["episodes"])
    assert runpy.run_path(str(VERSION2 / "make.py"))["play"](agent) == record["actions"]
    if path.stem != "compact":
        steps = agent.steps
        assert agent.learn(300).steps == steps + 300
