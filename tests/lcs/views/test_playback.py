import json
import sys

import pytest

import lcs
from lcs.views.browser.app import LazyEpisode
from lcs.views.curve import learning_curve
from lcs.views.playback import play, play_steps
from lcs.views.policy_map import policy_map
from lcs.views.tree import exception_graph, payment_graph


def test_it_plays_the_episodes_that_evaluate_does(cartpole, capsys):
    expected = lcs.evaluate(cartpole, episodes=3, seed=5).returns.tolist()
    assert play(cartpole, episodes=3, seed=5) == expected
    assert capsys.readouterr().out.count("-> push") == sum(expected)


def test_a_pipe_gets_the_picture_and_a_line_a_step(run, walker):
    assert run("play", walker(length=3)).splitlines() == [
        "@.F",
        "step 1: position = 0 -> right (ahead of left by 10); reward 0",
        ".@F",
        "step 2: position = 1 -> right (ahead of left by 20); reward 1000",
        "Episode 1: return 1000 in 2 steps (terminated).",
    ]


def test_a_terminal_gets_the_maze_beside_the_messages_and_the_auction(run, woods, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("TERM", "dumb")
    lines = run("play", woods, "--delay", "0", "--max-steps", "1").splitlines()
    assert any("#######" in line and "message list" in line and "auction" in line for line in lines)
    assert sum("@" in line for line in lines) == 1


def test_memory_passes_from_step_to_step(run, woods):
    steps = [json.loads(line) for line in run("play", woods, "--json", "--episodes", "9").splitlines()]
    posted = ["0" if step["ending"] else step["posts"] for step in steps]
    assert [step["internal_message"] for step in steps] == ["0", *posted[:-1]]
    assert "1" in posted


def test_masks_and_text_pictures_come_from_the_environment(run):
    taxi = lcs.ClassifierSystem("Taxi-v4", seed=0).learn(200)
    assert "drop off" in json.loads(run("play", taxi, "--json", "--max-steps", "1"))["masked"]
    text = run("play", taxi, "--max-steps", "2")
    assert text.count("+---------+") == 4
    assert "\x1b" not in text
    assert text.endswith("(cut off).\n")


def test_render_asks_for_the_environments_own_display(run, walker):
    assert "..@\n\n" in run("play", walker(length=3), "--render")
    with walker().environment() as env, pytest.raises(ValueError, match="has no window"):
        play(walker(), env, render=True)


def test_a_large_picture_follows_the_agent(walker):
    agent = walker(length=300)
    with agent.environment() as env:
        assert all(len(step.picture) == 40 and "@" in step.picture for step in play_steps(agent, env, 0))


def test_a_recording_is_played_on_demand(cartpole):
    with cartpole.environment() as env:
        expected = [step.explanation.to_json() for step in play_steps(cartpole, env, 1, max_steps=5)]
        recording = LazyEpisode(play_steps(cartpole, env, 1))
        assert [recording.step(n).explanation.to_json() for n in (5, 2)] == [expected[4], expected[1]]
        assert len(recording.played) == 5
        assert recording.step(0) is recording.step(10_000) is None


@pytest.mark.parametrize("kind", ["ClassifierSystem", "SCS", "ZCS", "XCS"])
def test_every_view_serves_every_agent_and_changes_nothing(kind):
    watched, twin = (getattr(lcs, kind)("CartPole-v1", seed=1).learn(500) for _ in range(2))
    views = watched.rules, watched.rules.summary(), watched.explain([0, 0, 0, 0]), policy_map(watched)
    assert all("push" in str(view) for view in views)
    assert "steps" in str(learning_curve(watched))
    assert play(watched)[0] > 0
    assert len(payment_graph(watched, episodes=1)) > 1
    assert len(exception_graph(watched)) > 1
    assert lcs.Agent.to_bytes(watched.learn(300)) == lcs.Agent.to_bytes(twin.learn(300))
