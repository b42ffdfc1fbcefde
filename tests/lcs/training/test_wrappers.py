"""An agent that learnt through wrappers acts the same after loading, or refuses."""

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers

import lcs


def copies(mode, **options):
    return gymnasium.make_vec("CartPole-v1", 2, vectorization_mode=mode, **options)


NORMALISED = {
    "single": lambda: wrappers.NormalizeObservation(gymnasium.make("CartPole-v1")),
    "vector": lambda: wrappers.vector.NormalizeObservation(copies("sync")),
    "each copy": lambda: copies("sync", wrappers=[wrappers.NormalizeObservation]),
    "each process": lambda: copies("async", wrappers=[wrappers.NormalizeObservation]),
}


def returns(agent, env=None):
    return lcs.evaluate(agent, env, 3, seed=0).returns.tolist()


@pytest.mark.parametrize("make", NORMALISED.values(), ids=NORMALISED)
def test_statistics_are_saved_and_scoring_leaves_them_alone(make, tmp_path):
    agent = lcs.ClassifierSystem(make(), seed=0).learn(2_000)
    before, expected = agent.wrappers, returns(agent)
    assert before.statistics["count"] > 900
    assert (returns(agent), agent.wrappers) == (expected, before)
    agent.env.close()
    agent.save(tmp_path / "a.lcs")
    fresh = NORMALISED["single"]()
    assert returns(lcs.load(tmp_path / "a.lcs"), fresh) == expected
    assert fresh.obs_rms.count < 1
    loaded = lcs.load(tmp_path / "a.lcs", env=make())
    assert (returns(loaded), loaded.wrappers) == (expected, before)
    loaded.env.close()
    with pytest.raises(ValueError, match="NormalizeObservation"):
        lcs.load(tmp_path / "a.lcs", env=gymnasium.make("CartPole-v1"))
    with pytest.raises(ValueError, match="NormalizeObservation"):
        lcs.evaluate(loaded, "CartPole-v1")


def test_scoring_any_policy_leaves_the_statistics_of_rewards_alone():
    env = wrappers.NormalizeReward(NORMALISED["single"]())
    lcs.evaluate("random", env, 2)
    assert max(env.return_rms.count, env.env.obs_rms.count) < 1
    assert env.update_running_mean


@pytest.mark.parametrize(
    "wrap",
    [
        lambda env: wrappers.TransformObservation(env, np.negative, env.observation_space),
        lambda env: wrappers.RescaleAction(env, np.float32(-1), np.float32(1)),
    ],
)
def test_a_lost_wrapper_is_refused_unless_the_agent_is_moved(wrap, tmp_path):
    lcs.ClassifierSystem(wrap(gymnasium.make("Pendulum-v1"))).save(tmp_path / "a.lcs")
    with pytest.raises(ValueError, match="learnt through the wrapper"):
        lcs.load(tmp_path / "a.lcs", env="Pendulum-v1")
    agent = lcs.load(tmp_path / "a.lcs", env=wrap(gymnasium.make("Pendulum-v1")))
    agent.set_env("Pendulum-v1")
    assert len(returns(agent)) == 3
