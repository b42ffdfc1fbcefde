"""Home-made environments: their slips, their names, and tasks that never end."""

import io
import re
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, wrappers

import lcs
from lcs.views.curve import learning_curve
from lcs.views.playback import play


class Switch(gymnasium.Env):
    """Pays 1 for action 1."""

    observation_space, action_space = spaces.Box(0, 1, (2,)), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return np.zeros(2, np.float32), {}

    def step(self, action):
        return np.zeros(2, np.float32), float(action), True, False, {}


def slipping(**members):
    return type("Slip", (Switch,), members)


SLIPS = [
    ({"reset": lambda self, **_: np.zeros(2, np.float32)}, "reset.*return observation, {}"),
    ({"reset": lambda self: (np.zeros(2, np.float32), {})}, "reset.*seed=None"),
    (
        {"step": lambda self, action: (np.zeros(2, np.float32), 1.0, True, {})},
        "got 4.*terminated, truncated",
    ),
    ({"step": lambda self, action: None}, "step.*terminated, truncated"),
    (
        {"step": lambda self, action: (np.zeros(2, np.float32), np.ones(2), True, False, {})},
        "reward.*return a float",
    ),
    ({"observation_space": spaces.Box(0, 1, (3,))}, r"return an array of shape \(3,\)"),
    ({"observation_space": spaces.Discrete(2)}, "return one number"),
    ({"observation_space": (2,)}, "gymnasium.spaces"),
]


@pytest.mark.parametrize(("members", "message"), SLIPS)
def test_a_slip_is_named_with_its_cure(members, message):
    with pytest.raises(ValueError, match=message):
        lcs.ClassifierSystem(slipping(**members)()).learn(10)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("members", "message"), SLIPS)
def test_a_slip_leaves_no_file_and_no_advice_to_resume(run, monkeypatch, members, message):
    spec = gymnasium.envs.registration.EnvSpec("Slip-v0", slipping(**members), max_episode_steps=5)
    monkeypatch.setitem(gymnasium.registry, "Slip-v0", spec)
    error = run("train Slip-v0")
    assert re.search(message, error)
    assert "--resume" not in error
    assert not list(Path().iterdir())


@pytest.mark.parametrize(("reward", "info"), [(lambda action: np.array([action]), {}), (float, None)])
def test_a_harmless_slip_trains(reward, info):
    env = slipping(step=lambda self, action: (np.zeros(2), reward(action), True, False, info))()
    assert lcs.evaluate(lcs.ClassifierSystem(env, seed=0).learn(500)).mean == 1


def test_an_error_inside_the_environment_stays_its_own():
    with pytest.raises(TypeError, match="argument"):
        lcs.ClassifierSystem(slipping(step=lambda self, action: len())()).learn(10)


def test_a_rendering_may_be_a_stringio(capsys):
    env = slipping(render_mode="ansi", render=lambda self: io.StringIO("a picture"))()
    play(lcs.ClassifierSystem(env))
    assert capsys.readouterr().out.startswith("a picture\n")


def test_the_mask_of_a_truncated_last_step_is_not_read():
    env = slipping(step=lambda self, a: (np.zeros(2), float(a), False, True, {"action_mask": np.zeros(2)}))()
    agent = lcs.ClassifierSystem(env, seed=0).learn(100)
    agent.start(np.zeros(2))
    assert agent.step(np.zeros(2), 0, False, True, action_mask=[0, 0]) is None


def test_an_agent_is_made_from_spaces_alone(tmp_path):
    agent = lcs.ClassifierSystem(
        observation_space=spaces.Discrete(2), action_space=spaces.Discrete(2), seed=0
    )
    for shown in [0, 1] * 400:
        agent.step(shown, agent.start(shown) == shown, True)
    agent.save(tmp_path / "a.lcs")
    assert lcs.load(tmp_path / "a.lcs").predict([0, 1])[0].tolist() == [0, 1]
    with pytest.raises(ValueError, match="either env, or both"):
        lcs.ClassifierSystem(action_space=spaces.Discrete(2))


def test_the_keywords_of_stable_baselines_are_accepted():
    agent = lcs.ClassifierSystem(Switch(), seed=0).learn(total_timesteps=1_000)
    assert agent.steps == 1_000
    assert [agent.predict([0, 0], action_masks=mask)[0] for mask in ([1, 1], [1, 0])] == [1, 0]


class Mirrored(gymnasium.Wrapper):
    def step(self, action):
        return super().step(1 - action)


class Renamed(gymnasium.Wrapper):
    feature_names = ("a", "b", "c", "d")


@pytest.mark.parametrize(
    ("wrap", "feature", "action"),
    [
        (wrappers.RecordEpisodeStatistics, "cart position", "push left"),
        (lambda env: wrappers.TransformReward(env, abs), "cart position", "push left"),
        (lambda env: wrappers.TransformObservation(env, np.flip, None), "obs[0]", "push left"),
        (wrappers.NormalizeObservation, "obs[0]", "push left"),
        (
            lambda env: wrappers.TransformAction(env, lambda action: 1 - action, None),
            "cart position",
            "action 0",
        ),
        (Mirrored, "cart position", "action 0"),
        (lambda env: wrappers.TimeLimit(Renamed(env), 9), "a", "push left"),
    ],
)
def test_names_pass_only_wrappers_that_keep_their_meaning(wrap, feature, action):
    policy = lcs.ClassifierSystem(wrap(gymnasium.make("CartPole-v1"))).policy
    assert (policy.fields[0].name, policy.effectors.describe([(0, 0)])) == (feature, action)


def test_the_landers_legs_are_named_by_where_they_are():
    pytest.importorskip("Box2D")
    agent = lcs.ClassifierSystem("LunarLander-v3")
    agent.env.reset(seed=0)
    first, second = (leg.position.x for leg in agent.env.unwrapped.legs)
    assert first > second
    assert [feature.name for feature in agent.policy.fields[6:]] == ["right leg down", "left leg down"]


def test_a_task_that_never_ends_is_scored_over_a_fixed_horizon(scripted):
    env = scripted(spaces.Discrete(2), payoff=lambda shown, action: float(shown == action), length=10**9)
    env.draw = lambda: env.calls % 3 % 2
    agent = lcs.ClassifierSystem(env, seed=0).learn(8_000).learn(40_000)
    assert set(agent.history.lengths) == set(agent.champion.lengths) == {1_000}
    assert "reward per step" in str(learning_curve(agent))
    small = agent.compact(steps=30_000, episodes=2)
    assert len(small.rules) == 2
    for result in (lcs.evaluate(agent, episodes=2), small.report.after, lcs.evaluate(small, episodes=2)):
        assert (result.mean, result.reward_per_step) == (1_000, 1)
        assert "reward per step 1" in str(result)


def test_a_long_episode_that_does_end_is_scored_whole(scripted):
    env = scripted(spaces.Discrete(2), payoff=lambda *_: 1.0, length=2_500)
    env.draw = int
    agent = lcs.ClassifierSystem(env, seed=0).learn(2_000).learn(9_000)
    assert set(agent.history.returns) == {2_500}
    assert lcs.evaluate(agent, episodes=1).mean == 2_500


def test_an_episode_that_the_budget_cuts_off_is_not_in_the_history():
    agent = lcs.ClassifierSystem("Pendulum-v1", seed=0, keep_best=False).learn(450)
    assert agent.history.lengths.tolist() == [200, 200]


def test_a_spread_says_what_it_is():
    assert "± 1 (standard deviation)" in str(lcs.Evaluation(np.array([0.0, 2.0]), np.ones(2, int)))
