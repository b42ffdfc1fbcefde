"""What holds for every kind of environment in the catalogue."""

import copy
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env

import envs

# The classic mazes differ only in their maps, so one stands for all.
ENTRIES = [entry for entry in envs.catalogue() if entry.arguments or entry.id == "lcs/Woods1-v0"]


@pytest.fixture(params=ENTRIES, ids=lambda entry: entry.id)
def make(request, tmp_path):
    arguments = {}
    if "layout" in request.param.arguments:
        layout = tmp_path / "map.txt"
        layout.write_text("..Q.\n.#G.\n....\n")
        arguments["layout"] = str(layout)
    return lambda **more: gymnasium.make(request.param.id, **arguments, **more)


def play(env, episodes, scribble=False):
    """Return everything seen under a fixed random policy."""
    env.action_space.seed(0)
    seen = []
    for _ in range(episodes):
        observation, _ = env.reset()
        reward, terminated, truncated = 0, False, False
        while True:
            assert observation in env.observation_space
            seen.append((np.asarray(observation).tolist(), reward))
            if scribble and isinstance(observation, np.ndarray):
                observation[:] = 1
            if terminated or truncated:
                break
            observation, reward, terminated, truncated, _ = env.step(env.action_space.sample())
    return seen


@pytest.mark.filterwarnings("error")
def test_passes_gymnasiums_checker(make):
    check_env(make().unwrapped)


def test_restoring_the_generator_between_episodes_resumes_exactly(make):
    live, resumed = make(), make()
    live.reset(seed=1)
    play(live, 2)
    resumed.np_random = copy.deepcopy(live.np_random)
    assert play(resumed, 3) == play(live, 3)


def test_overwriting_observations_changes_nothing(make):
    clean, scribbled = make(), make()
    clean.reset(seed=2)
    scribbled.reset(seed=2)
    assert play(scribbled, 3, scribble=True) == play(clean, 3)


def test_spec_states_a_time_limit_and_rebuilds_the_environment(make):
    env = make()
    rebuilt = gymnasium.make(EnvSpec.from_json(env.spec.to_json()))
    assert rebuilt.spec.max_episode_steps == env.spec.max_episode_steps >= 1
    env.reset(seed=3)
    rebuilt.reset(seed=3)
    assert play(rebuilt, 2) == play(env, 2)


def test_labels_fit_the_spaces(make):
    env = make().unwrapped
    observation, _ = env.reset(seed=0)
    assert len(set(env.feature_names)) == np.size(observation)
    if isinstance(env.action_names, dict):
        assert [len(set(env.action_names[part])) for part in env.effector_names] == list(
            env.action_space.nvec
        )
    elif not env.effector_names:
        assert len(set(env.action_names)) == env.action_space.n
    for feature, names in env.value_names.items():
        assert len(names) == env.observation_space.nvec[env.feature_names.index(feature)]


def test_human_mode_prints_what_ansi_mode_returns(make, capsys):
    ansi, human = make(render_mode="ansi"), make(render_mode="human")
    ansi.reset(seed=0)
    first = ansi.render()
    action = np.ones(ansi.action_space.shape, int)
    ansi.step(action)
    assert capsys.readouterr().out == ""
    human.reset(seed=0)
    human.step(action)
    assert capsys.readouterr().out == f"{first}\n\n{ansi.render()}\n\n"


@pytest.mark.parametrize("action", [-1, 19, 0.5, "north", None, np.array([0, 1])], ids=repr)
def test_bad_action_is_refused(make, action):
    env = make()
    env.reset(seed=0)
    with pytest.raises(ValueError, match="action must be a whole number from 0 to"):
        env.step(action)


def test_stepping_before_reset_is_refused(make):
    with pytest.raises(ResetNeeded):
        make().step(0)


def test_unknown_render_mode_is_refused():
    with pytest.raises(ValueError, match="render_mode must be 'ansi', 'human' or None"):
        envs.Parity(render_mode="rgb_array").render()


def test_catalogue_lists_what_is_registered_with_its_arguments():
    specs = {name: spec for name, spec in gymnasium.registry.items() if spec.namespace == "lcs"}
    assert [entry.id for entry in envs.catalogue()] == list(specs)
    arguments = {entry.id: entry.arguments for entry in envs.catalogue()}
    assert arguments["lcs/Inventory-v0"] == ("lead_time", "demand")
    assert arguments["lcs/Maze-v0"] == ("layout", "wrap", "time_limit")
    assert arguments["lcs/Woods1-v0"] == ()


def test_making_by_module_name_loads_nothing_heavy():
    script = (
        "import sys, gymnasium; gymnasium.make('envs:lcs/Woods1-v0').reset();"
        "print(sorted({'ga', 'lcs', 'networkx', 'numba', 'scipy'} & set(sys.modules)))"
    )
    root = Path(envs.__file__).parents[1]
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=root, capture_output=True, text=True, timeout=60
    )
    assert result.stdout == "[]\n", result.stderr
