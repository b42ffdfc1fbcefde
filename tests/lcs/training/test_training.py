"""Budgets, callbacks, interruptions, and what must leave an agent unchanged."""

import copy
import signal
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import lcs
from lcs.training import run as training
from lcs.training import runners
from lcs.training.playing import Outcome
from lcs.training.trials import Champion, confirms, hold_trial


class Watched(gymnasium.Wrapper):
    """CartPole, which counts its steps, calls `event` on one of them, and reuses its observation array."""

    def __init__(self, at=None, event=None):
        super().__init__(gymnasium.make("CartPole-v1"))
        self.calls, self.at, self.event, self.buffer = 0, at, event, np.zeros(4, np.float32)

    def step(self, action):
        self.calls += 1
        if self.calls == self.at:
            self.event()
        self.buffer[:], *rest = super().step(action)
        return self.buffer, *rest


@pytest.mark.parametrize("steps", [0, 1, 7, 600, 9_001])
def test_learn_takes_exactly_its_steps_trials_included(steps):
    env = Watched()
    assert lcs.ClassifierSystem(env, seed=0).learn(steps).steps == env.calls == steps


def test_a_confirmed_target_stops_the_run():
    agent = lcs.ClassifierSystem("CartPole-v1", seed=0).learn(200_000, target=475)
    assert agent.schedule.reached
    assert agent.steps < 60_000
    assert not agent.learn(2_000, target=501).schedule.reached


def test_many_short_runs_still_improve_the_policy():
    agent = lcs.ClassifierSystem("CartPole-v1", seed=0)
    for _ in range(150):
        agent.learn(200)
    assert lcs.evaluate(agent, episodes=10, seed=0).mean > 200


def test_two_live_agents_with_one_seed_agree_and_looking_changes_nothing(fingerprint):
    def look(agent, episode):
        if agent.history.episodes % 20 == 0:
            lcs.evaluate(agent, episodes=2)
            agent.predict(np.zeros(4), deterministic=False)
            list(agent.rules)

    quiet, watched = lcs.ClassifierSystem("CartPole-v1", seed=3), lcs.ClassifierSystem(Watched(), seed=3)
    for _ in range(2):
        quiet.learn(2_000)
        watched.learn(2_000, callback=look)
    assert fingerprint(quiet) == fingerprint(watched)
    assert fingerprint(quiet) != fingerprint(lcs.ClassifierSystem("CartPole-v1", seed=4).learn(4_000))


def test_a_callback_sees_each_episode_and_can_stop_the_run():
    seen = []
    agent = lcs.ClassifierSystem("CartPole-v1", seed=0)
    agent.learn(10_000, callback=lambda agent, episode: seen.append(episode) or len(seen) < 5)
    assert seen == list(agent.history)
    assert (len(seen), seen[-1].step) == (5, agent.steps)


@pytest.mark.parametrize("reward", [np.nan, np.inf])
def test_a_bad_reward_names_the_step_and_leaves_the_rules_alone(scripted, reward):
    env = scripted(spaces.MultiBinary(3), payoff=lambda shown, action: float(action == shown[0]))
    agent = lcs.ClassifierSystem(env, seed=0, keep_best=False).learn(1_000)
    before, env.payoff = agent.learner.arrays()["bids"].copy(), lambda *_: reward
    with pytest.raises(ValueError, match=f"step 1,001: the reward is {reward}"):
        agent.learn(100)
    assert (agent.learner.arrays()["bids"] == before).all()


def crash():
    raise RuntimeError("the simulator fell over")


@pytest.mark.parametrize(
    ("event", "error"),
    [(crash, RuntimeError), (lambda: signal.raise_signal(signal.SIGINT), KeyboardInterrupt)],
)
def test_a_broken_run_resumes_to_the_result_of_an_unbroken_one(
    tmp_path, monkeypatch, fingerprint, event, error
):
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(training, "_SAVES_APART", 0)
    monkeypatch.setattr(runners, "GRACE", 60)
    with pytest.raises(error):
        lcs.ClassifierSystem(Watched(5_000, event), seed=0).learn(12_000, checkpoint=tmp_path / "run.lcs")
    agent = lcs.load(tmp_path / "run.lcs", Watched())
    assert 1_000 < agent.steps < 12_000
    assert fingerprint(agent.resume()) == fingerprint(lcs.ClassifierSystem(Watched(), seed=0).learn(12_000))


def test_ctrl_c_cuts_a_long_episode_short_and_keeps_the_work(scripted, tmp_path, monkeypatch):
    monkeypatch.setattr(runners, "GRACE", 0)
    env = scripted(spaces.Discrete(2), length=10**9)
    env.payoff = lambda *_: (signal.raise_signal(signal.SIGINT) if env.calls == 700 else None) or 0.0
    with pytest.raises(KeyboardInterrupt):
        lcs.ClassifierSystem(env).learn(10**9, checkpoint=tmp_path / "run.lcs")
    assert lcs.load(tmp_path / "run.lcs").steps == 700


def test_a_checkpoint_replaces_only_the_agents_own_file(tmp_path):
    path = tmp_path / "run.lcs"
    lcs.ClassifierSystem("CartPole-v1").learn(50, checkpoint=path).learn(50, checkpoint=path)
    with pytest.raises(FileExistsError, match="load it and resume"):
        lcs.ClassifierSystem("CartPole-v1").learn(7, checkpoint=path)
    assert lcs.load(path).learn(50, checkpoint=path).steps == 150


def test_an_unwritable_checkpoint_is_reported_before_training(tmp_path):
    env = Watched()
    with pytest.raises(OSError, match="cannot write"):
        lcs.ClassifierSystem(env).learn(100, checkpoint=tmp_path / "absent" / "run.lcs")
    assert env.calls == 0


def test_evaluation_caps_episodes_that_have_no_limit_and_says_so():
    with pytest.warns(UserWarning, match="2 of 2 episodes.*capped"):
        result = lcs.evaluate(lcs.ClassifierSystem("CliffWalking-v1"), episodes=2)
    assert (result.capped, result.lengths.tolist()) == (2, [10_000, 10_000])


def test_evaluation_refuses_another_task(cartpole):
    with pytest.raises(ValueError, match="not made for the observation space"):
        lcs.evaluate(cartpole, "MountainCar-v0")


def test_state_carries_the_internal_message_through_batches():
    agent = lcs.ClassifierSystem("envs:lcs/Woods101-v0", seed=0, memory=1).learn(20_000)
    maze = agent.env.unwrapped
    views = np.array([maze.observe(cell) for cell in maze.cells])
    for state, start in ((1, False), (1, True), (0, False)):
        batch = agent.predict(views, np.full(len(views), state), np.full(len(views), start))
        singles = [agent.predict(view, None if start else state) for view in views]
        assert np.transpose(batch).tolist() == [list(pair) for pair in singles]
    assert (agent.predict(views, 0)[0] != agent.predict(views, 1)[0]).any()
    with pytest.raises(ValueError, match="state"):
        agent.predict(views[0], 2)


def test_threads_and_copies_predict_alike(cartpole):
    observations = np.random.default_rng(0).normal(0, 0.1, (2_000, 4))
    with ThreadPoolExecutor(4) as pool:
        actions = [action for action, _ in pool.map(cartpole.predict, observations)]
    assert actions == copy.deepcopy(cartpole).predict(observations)[0].tolist()


def test_history_levels_off(monkeypatch):
    monkeypatch.setattr("lcs.training.state.MAX_EPISODES", 10)
    record = lcs.History()
    for episode in range(100):
        record.add(episode, 1.0, 1)
    assert (record.episodes, record.steps.tolist()) == (100, list(range(0, 100, 16)))


def playing(returns, length=10):
    return lambda number, cap: Outcome(returns[number % len(returns)], min(cap, length), cap >= length)


@pytest.mark.parametrize(
    ("returns", "length", "winner"),
    [([1, 9], 10, "new"), ([1, 9], 11, "old"), ([1, 9, 1, 9, 0], 10, "old"), ([2, 9], 12, "new")],
)
def test_trials_compare_episode_by_episode(returns, length, winner):
    champion = Champion("old", [1, 9, 1, 9, 1], [10] * 5)
    assert (
        hold_trial(Champion("new"), champion, lambda _: playing(returns, length), 0, 1_000).policy == winner
    )


def test_a_champion_with_a_lucky_start_is_found_out():
    players = {"old": playing([9] * 5 + [0] * 95), "new": playing([5])}
    assert (
        hold_trial(Champion("new"), Champion("old", [9] * 5, [10] * 5), players.get, 1_000, 2_000).policy
        == "new"
    )


def test_a_trial_that_finishes_no_episode_gives_no_verdict():
    assert (
        hold_trial(Champion("new"), Champion("old", [-20], [20]), lambda _: playing([-5], 20), 0, 5) is None
    )


def test_a_lucky_mean_does_not_confirm_a_target():
    assert confirms(475, playing([500], 500), 0, 10**6)
    assert not confirms(475, playing([900, 60], 500), 0, 10**6)


def test_a_target_without_a_margin_is_tested_for_rare_misses():
    assert not confirms(1, playing([1] * 7_000 + [0], 1), 0, 10**6, trained=40_000)
    assert confirms(1, playing([1], 1), 0, 10**6, trained=40_000).count == 20_000
