"""No call replaces the best rules until better ones are shown, and better ones do get shown."""

import gymnasium
import pytest

import lcs
from lcs.loading import from_bytes
from lcs.training.playing import Outcome
from lcs.training.trials import Champion, hold_trial

BALANCING = "if pole angle + 0.2 * pole velocity > 0 then push right\notherwise push left\n"


@pytest.fixture
def starting_from(tmp_path):
    def make(text, env="CartPole-v1"):
        (tmp_path / "rules.txt").write_text(text)
        return lcs.ClassifierSystem(env, rules=tmp_path / "rules.txt", seed=0)

    return make


def score(agent):
    return lcs.evaluate(agent, episodes=5, seed=1).mean


def own_loop(agent, episodes):
    env = gymnasium.make("CartPole-v1")
    for episode in range(episodes):
        action = agent.start(env.reset(seed=episode)[0])
        while action is not None:
            action = agent.step(*env.step(action)[:4])
    return agent


@pytest.mark.parametrize("calls", [[1], [100], [300], [1_000], [3_000], [300] * 20])
def test_good_first_rules_outlast_short_runs(starting_from, calls, tmp_path):
    agent = starting_from(BALANCING)
    for steps in calls:
        agent.learn(steps)
    agent.save(tmp_path / "a.lcs")
    assert score(agent) == score(lcs.load(tmp_path / "a.lcs").learn(300)) == 500


@pytest.mark.parametrize(("steps", "calls"), [(15_000, 1), (600, 30)])
def test_poor_first_rules_are_replaced(starting_from, steps, calls):
    agent = starting_from("always push left")
    for _ in range(calls):
        agent.learn(steps)
    assert score(agent) > 200


def test_first_rules_that_never_end_an_episode_are_replaced(starting_from):
    assert score(starting_from("always up", "CliffWalking-v1").learn(80_000)) == -13


def test_short_runs_improve_on_a_long_one():
    agent = lcs.ClassifierSystem("envs:lcs/Battery-v0", seed=0).learn(5_000)
    before = score(agent)
    for _ in range(100):
        agent.learn(400)
    assert score(agent) > before + 50


def test_the_users_loop_keeps_the_best_rules(starting_from, cartpole):
    assert score(own_loop(starting_from(BALANCING), 25)) == 500
    agent = from_bytes(cartpole.to_bytes(checkpoint=False))
    best = agent.policy
    agent.start([0.0, 0.0, 0.0, 0.0])
    assert agent.policy is best


def test_starting_an_episode_keeps_a_winning_ladder():
    agent = lcs.ClassifierSystem("MountainCarContinuous-v0", seed=0).learn(40_000)
    before = score(agent)
    agent.start(agent.env.reset(seed=0)[0])
    assert score(agent) == before > 90


def test_the_users_loop_replaces_rules_that_it_clearly_beats(starting_from):
    assert score(own_loop(starting_from("always push left"), 120)) > 100


def test_a_log_does_not_replace_the_best_rules(starting_from):
    agent, still = starting_from(BALANCING), [[0.0] * 4] * 4
    assert score(agent.learn_from(still, [0] * 4, [1.0] * 4, still, [0] * 4, [0] * 4, passes=1)) == 500


def test_a_record_from_another_task_does_not_count():
    agent = lcs.ClassifierSystem("CartPole-v1", seed=0).learn(2_000)
    agent.set_env(gymnasium.make("CartPole-v1"))
    assert agent.champion.returns
    best = agent.policy
    agent.set_env(gymnasium.make("CartPole-v1", max_episode_steps=20))
    assert (agent.policy, agent.champion.returns) == (best, [])


def test_one_lucky_episode_does_not_beat_a_record():
    lucky = {"new": lambda number, cap: Outcome(9.0, min(cap, 10), cap >= 10)}
    assert hold_trial(Champion("new"), Champion("old", [5.0] * 8, [10] * 8), lucky.get, 0, 15) is None
