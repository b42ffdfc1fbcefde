"""Learning from vector environments, in every autoreset mode."""

import multiprocessing
import os
import signal
from functools import partial
from itertools import pairwise

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import vector as wrappers

import lcs
from lcs.replay import FIRST, MIDDLE, NO_CHOICE, stored_readings
from lcs.training import runners
from lcs.training.playing import Outcome
from lcs.training.trials import Champion, hold_trial

GUARD = "if place = 2 then never jump"


class Track(gymnasium.Env):
    """Counts its steps, and fails on one that a mask, `GUARD` or the episode's end rules out.

    Reaching place 6 terminates, and the ninth step truncates. The mask bars waiting at an odd place.
    """

    feature_names, action_names = ("place", "time"), ("wait", "walk", "jump")
    observation_space, action_space = spaces.MultiDiscrete([8, 10]), spaces.Discrete(3)

    def __init__(self, mask_in="info"):
        self.mask_in, self.calls = mask_in, 0
        if mask_in == "method":
            self.action_masks = self.allowed
        if mask_in == "observation":
            self.observation_space = spaces.Dict(
                {"action_mask": spaces.MultiBinary(3), "state": self.observation_space}
            )
            self.feature_names = ("may wait", "may walk", "may jump", "place", "time")

    def allowed(self):
        return np.array([self.place % 2 == 0, 1, 1], np.int8)

    def shown(self):
        state, masked = np.array([self.place, self.time]), {"action_mask": self.allowed()}
        if self.mask_in == "observation":
            return {"state": state, **masked}, {}
        return state, masked if self.mask_in == "info" and self.place % 2 else {}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.time = int(self.np_random.integers(3)), 0
        return self.shown()

    def step(self, action):
        assert self.allowed()[action] and (self.place, action) != (2, 2) and self.place < 6 and self.time < 9
        self.place, self.time, self.calls = self.place + int(action), self.time + 1, self.calls + 1
        observation, info = self.shown()
        return observation, self.place / 100 - 1, self.place >= 6, self.time == 9, info


def tracks(mode="NextStep", kind=SyncVectorEnv, mask_in="info", **options):
    return kind([partial(Track, mask_in)] * 3, autoreset_mode=AutoresetMode(mode), **options)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("mask_in", ["info", "method", "observation"])
def test_every_stored_step_is_one_that_a_copy_took(mode, mask_in):
    env = tracks(mode, mask_in=mask_in, copy=False)
    agent = lcs.ClassifierSystem(env, seed=0, guards=[GUARD], exploration=0.6).learn(2_000)
    assert 1_998 <= agent.steps == sum(env.get_attr("calls")) <= 2_000 and not agent.schedule.remaining
    past = agent.learner.replay
    states = stored_readings(agent.learner.inputs, past, 10**6)[:, -2:]
    assert len(states) > 1_400 and past.terminal.any()
    for row, ((place, time), after) in enumerate(pairwise(states)):
        action = past.chosen[row, 0]
        if action != NO_CHOICE:
            assert past.forbidden[row].tolist() == [place % 2, 0, place == 2]
            assert past.rewards[row] == (place + action) / 100 - 1
            assert past.terminal[row] == (place + action >= 6)
            assert past.terminal[row] or after.tolist() == [place + action, time + 1]
    assert agent.history.lengths.max() <= 9 and (np.diff(agent.history.steps) >= 0).all()
    assert lcs.evaluate(agent, episodes=20).lengths.max() <= 4


@pytest.mark.parametrize("mode", AutoresetMode)
def test_processes_and_lists_of_infos_change_nothing(mode, fingerprint):
    def trained(env):
        found = fingerprint(lcs.ClassifierSystem(env, seed=0, guards=[GUARD]).learn(800))
        env.close()
        return found

    expected = trained(tracks(mode))
    assert trained(tracks(mode, AsyncVectorEnv, shared_memory=False)) == expected
    assert trained(wrappers.DictInfoToList(tracks(mode))) == expected
    assert trained(tracks(mode, AsyncVectorEnv, "method")) == trained(tracks(mode, mask_in="method"))


def test_a_native_vector_environment_learns_and_leaves_a_recipe(tmp_path):
    env = wrappers.RecordEpisodeStatistics(gymnasium.make_vec("CartPole-v1", 4, max_episode_steps=100))
    agent = lcs.ClassifierSystem(env, seed=0).learn(60_000, target=95)
    assert agent.schedule.reached and agent.env is env and "pole angle" in str(agent.rules.leading(20))
    agent.save(tmp_path / "a.lcs")
    assert 90 < lcs.evaluate(lcs.load(tmp_path / "a.lcs"), episodes=10, seed=0).mean <= 100


def test_under_a_wrapper_that_changes_the_task_the_agent_plays_in_the_copies():
    env, scores = wrappers.TransformReward(tracks("Disabled"), lambda rewards: 10 * rewards), []

    def score(agent, episode):
        if len(agent.history) % 100 == 0:
            scores.append(lcs.evaluate(agent, episodes=3).mean)

    agent = lcs.ClassifierSystem(env, seed=0, guards=[GUARD]).learn(2_000, callback=score)
    assert agent.recipe is None and scores and max(scores) < -20
    assert lcs.evaluate(agent.compact(steps=1_000, episodes=3), episodes=5).lengths.max() <= 4


def test_a_callback_sees_each_episode_and_stops_the_run():
    seen = []
    agent = lcs.ClassifierSystem(tracks(), seed=0, guards=[GUARD])
    agent.learn(9_000, callback=lambda _, episode: seen.append(episode) or len(seen) < 20)
    assert seen == agent.history[:20] and agent.steps == seen[-1].step


@pytest.mark.parametrize(("name", "way"), [("Pendulum-v1", "sync"), ("CartPole-v1", "vector_entry_point")])
def test_a_checkpoint_makes_its_copies_again_and_resumes_exactly(
    tmp_path, monkeypatch, fingerprint, name, way
):
    def start():
        return lcs.ClassifierSystem(gymnasium.make_vec(name, 3, way, max_episode_steps=40), seed=0)

    def press(agent, episode):
        if not pressed:
            pressed.append(signal.raise_signal(signal.SIGINT))

    pressed = []
    monkeypatch.setattr(runners, "GRACE", 60)
    with pytest.raises(KeyboardInterrupt):
        start().learn(5_000, callback=press, checkpoint=tmp_path / "run.lcs")
    agent = lcs.load(tmp_path / "run.lcs")
    assert 0 < agent.steps < 4_000
    assert fingerprint(agent.resume()) == fingerprint(start().learn(5_000))


def test_the_copies_outlive_ctrl_c():
    env = tracks(kind=AsyncVectorEnv)
    agent = lcs.ClassifierSystem(env, seed=0, guards=[GUARD])
    for process in env.processes:
        os.kill(process.pid, signal.SIGINT)
    assert agent.learn(300).steps == sum(env.get_attr("calls"))
    env.close()
    assert agent.compact(steps=500, episodes=3).env is env  # which plays in a copy of its own


def test_a_ladders_steps_all_count():
    class Counted(gymnasium.Wrapper):
        calls = 0

        def step(self, action):
            Counted.calls += 1
            observation, reward, _, truncated, info = super().step(action)
            return observation, reward, bool(observation[2] > 5), truncated, info

    env = gymnasium.make_vec("Pendulum-v1", 3, wrappers=[Counted], max_episode_steps=30)
    agent = lcs.ClassifierSystem(env, seed=0).learn(5_000)
    assert agent.learner.ladder.weights.any() and 4_998 <= agent.steps == Counted.calls <= 5_000


def test_a_task_that_never_ends_is_learnt_in_pieces(scripted):
    env = SyncVectorEnv([lambda: scripted(spaces.Discrete(2), payoff=np.equal, length=10**9)] * 2)
    agent = lcs.ClassifierSystem(env, seed=0).learn(5_000)
    assert agent.history.horizon == 1_000 and (np.diff(agent.history.steps) >= 0).all()
    assert agent.predict([0, 1])[0].tolist() == [0, 1]


def test_tuple_observations_and_dict_actions(scripted):
    seen, done = (
        spaces.Tuple([spaces.Discrete(2)] * 2),
        spaces.Dict(a=spaces.Discrete(2), b=spaces.Discrete(2)),
    )
    make = partial(scripted, seen, done, lambda shown, action: (action["a"], action["b"]) == tuple(shown))
    agent = lcs.ClassifierSystem(SyncVectorEnv([make] * 2), seed=0).learn(2_000)
    assert agent.predict((1, 0))[0] == {"a": 1, "b": 0}


def test_a_collector_remembers_its_episode_through_new_detectors(tmp_path):
    (tmp_path / "rules.txt").write_text("if first place = 1 then walk\n")
    learner = lcs.ClassifierSystem(Track(), memory="auto", seed=0).learner
    bred = lcs.ClassifierSystem(Track(), memory="auto", rules=tmp_path / "rules.txt").learner.detectors.bred
    collectors = [learner.collector(2) for _ in range(2)]
    for place, collector in enumerate(collectors, 1):
        collector.advance(np.array([place, 0]), 0.0, FIRST, None)
    conditions = np.zeros((len(learner.population.offers), 3), np.uint32)
    learner.refit(learner.detectors.features, bred, conditions)
    for place, collector in enumerate(collectors, 1):
        collector.advance(np.array([5, 1]), 0.0, MIDDLE, None)
        assert collector.replay.messages[collector.replay.clock.count - 1].tolist() == [5, 1, place]


def test_a_trial_plays_whole_batches_and_pays_for_the_slowest():
    def play(number, cap):
        return Outcome(1.0, min(cap, length := 10 + 30 * (number % 4 == 3)), cap >= length)

    assert len(hold_trial(Champion("new"), None, lambda _: play, 0, 1_000, 4).returns) == 8
    assert len(hold_trial(Champion("new"), None, lambda _: play, 0, 300, 4).returns) == 7
    assert Champion("old", [1] * 5, [10, 10, 10, 40, 10]).steps(4) == 200


def test_classic_agents_refuse():
    with pytest.raises(ValueError, match=r"XCS .* cannot learn from a vector environment"):
        lcs.XCS(tracks())


def test_train_keeps_its_copies_when_it_resumes(run):
    assert "Trained for 600 steps" in run("train lcs/Woods1-v0 --copies 2 --steps 600 --seed 0 --out a.lcs")
    run("train lcs/Woods1-v0 --steps 900 --resume --out a.lcs")
    agent = lcs.load("a.lcs")
    assert (agent.steps, agent.schedule.copies, agent.recipe.name) == (900, 2, "lcs/Woods1-v0")


def test_copies_that_the_main_script_registered_resume_without_a_fork(tmp_path, monkeypatch):
    spec = EnvSpec("Mine-v0", "gymnasium.envs.classic_control:CartPoleEnv", max_episode_steps=50)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    copies = gymnasium.make_vec(spec.id, 2, vectorization_mode="async")
    lcs.ClassifierSystem(copies, seed=0).learn(600, checkpoint=tmp_path / "a.lcs", callback=lambda *_: False)
    copies.close()
    spawning = multiprocessing.get_context("spawn")
    monkeypatch.setattr(multiprocessing, "get_context", lambda _: spawning)
    assert lcs.load(tmp_path / "a.lcs").resume().steps >= 599
