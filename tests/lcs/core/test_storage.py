"""Saved agents: exact continuation, and refusal of anything that is not one."""

import io
import json
import pickle
import sys
import zipfile
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lcs
from lcs.agents import loading

FIXTURES = Path(__file__).parents[2] / "fixtures"


@pytest.fixture(scope="module")
def saved():
    return lcs.Agent.to_bytes(
        lcs.ClassifierSystem("CartPole-v1", seed=0, memory=1, curiosity=1, sweeps=4).learn(900)
    )


def members(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def altered(data, name, content):
    """Replace one member, with a right checksum."""
    if isinstance(content, np.ndarray):
        np.save(buffer := io.BytesIO(), content)
        content = buffer.getvalue()
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for member, old in members(data).items():
            archive.writestr(member, content if member == name else old)
    return file.getvalue()


def with_header(data, **changes):
    return altered(data, "header.json", json.dumps(json.loads(members(data)["header.json"]) | changes))


@pytest.mark.parametrize(
    ("env", "memory"), [("CartPole-v1", 0), ("Taxi-v4", 0), ("envs:lcs/Maze7-v0", 1), ("Pendulum-v1", 0)]
)
def test_a_loaded_agent_goes_on_as_the_live_one(tmp_path, fingerprint, env, memory):
    live = lcs.ClassifierSystem(env, seed=0, memory=memory).learn(3_333)
    live.save(tmp_path / "agent.lcs")
    loaded = lcs.load(tmp_path / "agent.lcs")
    assert list(loaded.rules) == list(live.rules)
    assert fingerprint(loaded.learn(3_000)) == fingerprint(live.learn(3_000))


def test_numpy_numbers_serve_as_options_and_are_saved():
    options = {"population_size": np.int64(500), "tax": np.float32(0.5), "levels": np.int64(8)}
    agent = lcs.ClassifierSystem("CartPole-v1", seed=np.int64(1), memory=np.int64(1), **options)
    assert loading.from_bytes(lcs.Agent.to_bytes(agent.learn(np.int64(300)))).parameters == agent.parameters


def test_an_environments_arguments_are_saved_but_a_wrapped_one_is_not_guessed():
    lake = gymnasium.make("FrozenLake-v1", is_slippery=False, max_episode_steps=7)
    spec = loading.from_bytes(lcs.Agent.to_bytes(lcs.ClassifierSystem(lake))).env.spec
    assert (spec.kwargs["is_slippery"], spec.max_episode_steps) == (False, 7)
    wrapped = lcs.ClassifierSystem(gymnasium.wrappers.TransformReward(lake, abs))
    with pytest.raises(ValueError, match="pass one as env"):
        loading.from_bytes(lcs.Agent.to_bytes(wrapped)).learn(1)


def test_loading_imports_nothing_that_the_file_names(saved):
    agent = loading.from_bytes(with_header(saved, recipe={"id": "this:Env-v0", "arguments": {}}))
    assert agent.predict(np.zeros(4))[0] in (0, 1)
    assert "this" not in sys.modules


def test_a_failed_save_leaves_the_earlier_file_whole(cartpole, tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError("No space left on device")

    (path := tmp_path / "agent.lcs").write_bytes(b"earlier")
    monkeypatch.setattr(np.lib.format, "write_array", full)
    with pytest.raises(OSError, match="No space"):
        cartpole.save(path)
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"earlier")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: data[: len(data) // 4], "cut short"),
        (lambda data: b"", "cut short"),
        (lambda data: pickle.dumps(print), "other kind of file"),
        (lambda data: data[:2_000] + bytes(50) + data[2_050:], "damaged"),
        (lambda data: with_header(data, version=99), "version 99.*upgrade"),
        (lambda data: with_header(data, format="spreadsheet"), "holds a spreadsheet"),
        (lambda data: altered(data, "history.npy", np.array([print])), "pickle"),
        (lambda data: altered(data, "learner.explorer.seen.npy", np.array([10**9])), "out of range"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(saved, tmp_path, spoil, cause):
    (tmp_path / "bad.lcs").write_bytes(spoil(saved))
    with pytest.raises(ValueError, match=f"bad.lcs.*{cause}"):
        lcs.load(tmp_path / "bad.lcs")


def works_or_is_refused(data):
    try:
        agent = loading.from_bytes(data, "CartPole-v1")
        agent.learn(300)
    except ValueError as error:
        return bool(str(error))
    return agent.predict(np.zeros(4))[0] in (0, 1) and all(map(str, agent.rules))


@pytest.mark.slow
@settings(max_examples=150)
@given(st.data())
def test_no_altered_array_gets_past_the_checks(saved, data):
    arrays = {name: np.load(io.BytesIO(raw)) for name, raw in members(saved).items() if name.endswith("npy")}
    name = data.draw(st.sampled_from(sorted(name for name, array in arrays.items() if array.size)))
    array, value = arrays[name], data.draw(st.sampled_from([-(2**62), -2, -1, 0, 1, 63, 2**15, 2**31, 2**62]))
    array.flat[data.draw(st.integers(0, array.size - 1))] = np.array(value).astype(array.dtype)
    assert works_or_is_refused(altered(saved, name, array))


@settings(max_examples=150)
@given(st.data())
def test_no_altered_header_gets_past_the_checks(saved, data):
    parent, key = [json.loads(members(saved)["header.json"])], 0
    header, choices = parent, data.draw(st.randoms(use_true_random=False))
    while (
        isinstance(node := parent[key], dict | list) and node and (parent is header or choices.random() < 0.9)
    ):
        parent, key = node, choices.choice(list(node) if isinstance(node, dict) else range(len(node)))
    parent[key] = data.draw(st.sampled_from([None, -1, 0, 3, 1.5, 10**30, float("nan"), "x", [], {}, True]))
    assert works_or_is_refused(altered(saved, "header.json", json.dumps(header[0])))


@pytest.mark.parametrize("record", sorted(FIXTURES.glob("*/*.json")), ids=lambda path: path.stem)
def test_agents_saved_by_every_release_still_open(record):
    agent, expected = lcs.load(record.with_suffix(".lcs")), json.loads(record.read_text())
    assert (type(agent).__name__, len(agent.rules)) == (expected["kind"], expected["rules"])
    assert agent.predict(expected["observations"])[0].tolist() == expected["actions"]
    if "steps" in expected:
        assert agent.learn(500).steps == expected["steps"] + 500
