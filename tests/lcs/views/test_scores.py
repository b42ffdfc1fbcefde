import json
from pathlib import Path

import pytest

import lcs
from lcs.training.environment import Recipe


def test_the_score_stands_beside_random_plays(run, walker):
    score = json.loads(run("eval", walker(), "--json"))
    assert score["mean_length"] == 3 < score["random"]["mean_length"]
    assert run("eval", walker()).splitlines()[1].startswith("Random play: return ")
    assert "Random" not in run("eval", walker(), "--no-baseline")


def test_random_play_takes_few_of_its_long_episodes(run, walker):
    chance = json.loads(run("eval", walker(length=200), "--json", "--max-steps", "4000"))["random"]
    assert chance["episodes"] == 3


def test_an_agent_is_compared_with_a_file_or_a_function(run, walker):
    walker(more=[({}, 0, 99.0)]).save("lazy.lcs")
    Path("by_hand.py").write_text("def right(position):\n    return 1\n")
    assert run("eval", walker(), "lazy.lcs", "--max-steps", "9").splitlines()[-2:] == [
        "Difference: +1000 (95% interval +1000 to +1000).",
        "agent.lcs is better.",
    ]
    assert json.loads(run("eval", walker(), "by_hand.py:right", "--json"))["difference"]["high"] == 0
    assert json.loads(run("eval", walker(), "random", "--json", "--max-steps", "3"))["difference"]["low"] > 0
    with pytest.raises(SystemExit, match="has no 'left'"):
        run("eval", walker(), "by_hand.py:left")


def test_an_agent_for_another_task_is_refused(run, walker, balancer):
    balancer().save("other.lcs")
    with pytest.raises(SystemExit, match="not made for"):
        run("eval", walker(), "other.lcs")


def test_random_play_keeps_to_the_agents_guards(run):
    guards = ["if position = 0 then never left", "if position = 1 then right"]
    agent = lcs.ClassifierSystem(Recipe("envs:lcs/Corridor-v0", {"length": 4}), guards=guards)
    lengths = json.loads(run("eval", agent, "--json", "--max-steps", "99"))["random"]["lengths"]
    assert {length % 2 for length in lengths} == {1}  # a step into the wall would change that
    assert len(set(lengths)) > 2
    assert set(lcs.compare(agent, "random", episodes=30, seed=0, max_steps=99).second.lengths % 2) == {1}
