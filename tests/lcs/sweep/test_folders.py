"""Going on from a folder after an edit to the environment, or an upgrade."""

import json
import os
import random
import shutil
from pathlib import Path

import gymnasium
import pytest
from gymnasium.envs.toy_text import FrozenLakeEnv

import lcs
from lcs.sweep.grid import combinations

# Written by release 0.1.0, which was stopped with seed 0 finished and seed 1 at step 1,011.
EARLIER = Path(__file__).parents[2] / "fixtures" / "version1" / "sweep"
# Likewise by release 0.2.0, with seed 1 stopped after its first round.
VERSION_2 = EARLIER.parents[1] / "version2" / "sweep"
OUR_KEYS = {
    "Inventory": "671fdf256ea062fc",
    "Maintenance": "dc9c3db1b3cdcd9b",
    "Rooms": "6d10fcf33c31f852",
    "Battery": "27fd6b20384ab1d7",
    "TMaze": "48eb596e66cc6e7c",
    "Multiplexer": "546593073bf7c992",
    "Parity": "db5a657944a2c962",
    "Corridor": "440fd9ff991bb15a",
    "Woods1": "fc9682a17feee762",
}
LAKE = {"envs": "FrozenLake-v1", "settings": {"discount": 0.9}, "env_args": {"is_slippery": False}}


def edit(monkeypatch, kind, change):
    step = kind.step
    monkeypatch.setattr(kind, "step", lambda self, action: change(*step(self, action)))


@pytest.mark.parametrize(
    "change",
    [
        lambda place, reward, over, *rest: (place, reward + over, over, *rest),
        lambda place, reward, over, *rest: (place, reward - (place == 0), over, *rest),
        lambda place, *rest: (5 - place, *rest),
        lambda place, reward, over, *rest: (place, reward, place >= 4, *rest),
    ],
)
def test_an_edited_environment_is_noticed_and_nothing_is_lost(sweep, walk, scores, monkeypatch, change):
    before = scores(sweep(steps=500))
    with monkeypatch.context() as patch:
        edit(patch, gymnasium.spec(walk).entry_point, change)
        with pytest.raises(ValueError, match="Walk-v0 has changed since"):
            sweep(steps=500)
    assert scores(sweep(steps=500, callback=pytest.fail)) == before


@pytest.mark.slow
def test_an_edit_that_only_a_trained_agent_meets_is_noticed(sweep, monkeypatch):
    options = {"envs": "CartPole-v1", "steps": 8_000, "seeds": 1, "checkpoint_seconds": 9}
    assert sweep(**options).runs[0].score.mean_length > 130
    step = gymnasium.wrappers.TimeLimit.step

    def late_bonus(self, action):
        observation, reward, *rest = step(self, action)
        return observation, reward + (self._elapsed_steps > 100), *rest

    monkeypatch.setattr(gymnasium.wrappers.TimeLimit, "step", late_bonus)
    with pytest.raises(ValueError, match="has changed since"):
        sweep(**options)


def test_an_edit_is_noticed_in_an_unfinished_run(sweep, walk, trap, monkeypatch):
    folder = trap("raise")
    assert sweep(env_args={"trap": folder}, seeds=1).failures
    (folder / "fault").unlink()
    edit(monkeypatch, gymnasium.spec(walk).entry_point, lambda place, reward, *rest: (place, -reward, *rest))
    with pytest.raises(ValueError, match="has changed since"):
        sweep(env_args={"trap": folder}, seeds=1)


def test_an_environment_that_ignores_its_seed_is_not_taken_for_an_edited_one(
    sweep, walk, scores, monkeypatch
):
    edit(
        monkeypatch, gymnasium.spec(walk).entry_point, lambda place, _, *rest: (place, random.random(), *rest)
    )
    assert scores(sweep(steps=200)) == scores(sweep(steps=200))


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_only_the_owner_can_read_a_checkpoint(sweep):
    assert sweep(steps=100, seeds=1).runs[0].file.stat().st_mode & 0o077 == 0


def test_keys_do_not_change_between_releases(sweep):
    assert sweep(**LAKE, steps=10, seeds=1).runs[0].combination.key == "a69636ee6c242362"


def test_keys_of_our_own_environments_do_not_change_between_releases():
    """They cover the entry points, so moving a class in `envs` would disown finished runs."""
    ids = [f"envs:lcs/{name}-v0" for name in OUR_KEYS]
    assert [each.env_key for each in combinations(ids, {}, "ClassifierSystem", {}, 1)] == [*OUR_KEYS.values()]


def test_a_folder_of_release_0_1_0_opens_and_finishes(sweep, tmp_path, scores):
    shutil.copytree(EARLIER, tmp_path / "runs")
    begun = list(lcs.load(next(EARLIER.glob("*-1.lcs"))).history)[:-1]
    fresh = []
    result = sweep(**LAKE, callback=fresh.append)
    done, resumed = result.runs
    assert ([run.seed for run in fresh], done.score.rules, result.failures) == ([1], 60, [])
    assert done.file.read_bytes() == (EARLIER / done.file.name).read_bytes()
    agent = lcs.load(resumed.file)
    assert (agent.steps, list(agent.history)[: len(begun)]) == (3_000, begun)
    done.file.unlink()  # the last file from which the earlier key could be worked out
    assert scores(sweep(**LAKE, callback=pytest.fail)) == scores(result)


def test_a_folder_of_release_0_2_0_opens_and_finishes(sweep, tmp_path):
    shutil.copytree(VERSION_2, tmp_path / "runs")
    begun = list(lcs.load(next(VERSION_2.glob("*-1.lcs"))).history)
    fresh = []
    done, resumed = sweep(**LAKE, callback=fresh.append).runs
    assert (fresh, done.score.mean_length, resumed.error) == ([resumed], 6, None)
    assert done.file.read_bytes() == (VERSION_2 / done.file.name).read_bytes()
    agent = lcs.load(resumed.file)
    assert begun and (agent.steps, list(agent.history)[: len(begun)]) == (3_000, begun)


def test_random_play_is_recorded_within_the_action_mask(sweep):
    (run,) = sweep(envs="Taxi-v4", steps=1, seeds=1, episodes=1).runs
    calls, answers, _ = json.loads(run.file.with_suffix(".steps.json").read_text())
    assert len({value[0] for kind, value in calls[:50] if kind == "step"}) > 2
    assert min(reward for _, reward, _ in answers) == -1  # a forbidden action costs 10


@pytest.mark.parametrize("folder", [EARLIER, VERSION_2])
def test_an_edit_is_noticed_in_a_folder_of_an_earlier_release(sweep, tmp_path, monkeypatch, folder):
    shutil.copytree(folder, tmp_path / "runs")
    edit(monkeypatch, FrozenLakeEnv, lambda place, reward, *rest: (place, 2 * reward, *rest))
    with pytest.raises(ValueError, match="has changed since"):
        sweep(**LAKE)
