"""Saved agents: exact continuation, and refusal of anything that is not one."""

import io
import json
import pickle
import sys
import warnings
import zipfile
import zlib
from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st

import lcs
from lcs import loading
from lcs.replay import stored_times


@pytest.fixture(scope="module")
def saved():
    return lcs.Agent.to_bytes(lcs.ClassifierSystem("CartPole-v1", seed=0, memory=1).learn(900))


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
def test_a_checkpoint_goes_on_as_the_live_one(tmp_path, fingerprint, env, memory):
    live = lcs.ClassifierSystem(env, seed=0, memory=memory).learn(3_333)
    live.save(tmp_path / "agent.lcs", checkpoint=True)
    loaded = lcs.load(tmp_path / "agent.lcs")
    assert list(loaded.rules) == list(live.rules)
    assert fingerprint(loaded.learn(3_000)) == fingerprint(live.learn(3_000))


@pytest.mark.parametrize("kind", ["ClassifierSystem", "SCS", "ZCS", "XCS"])
def test_a_saved_agent_says_what_it_is_and_goes_on_from_that(kind, tmp_path):
    live = getattr(lcs, kind)("envs:lcs/Multiplexer-v0", seed=0, keep_best=True).learn(3_000)
    live.save(tmp_path / "agent.lcs")
    held = members((tmp_path / "agent.lcs").read_bytes())
    assert not [name for name in held if name.startswith(("learner", "steps"))]
    parameters = json.loads(held["header.json"])["learning"]["parameters"]
    assert {name for name, value in parameters.items() if value is None} <= {"discount"}
    loaded = lcs.load(tmp_path / "agent.lcs")
    assert list(loaded.rules) == list(live.rules)
    assert (list(loaded.history), loaded.history.trials) == (list(live.history), live.history.trials)
    assert (loaded.schedule, loaded.champion.returns) == (live.schedule, live.champion.returns)
    assert loaded.learner.findings() == pytest.approx(live.learner.findings())
    assert np.sort(loaded.learner.policy().bids) == pytest.approx(np.sort(live.learner.policy().bids), 1e-5)
    assert loaded.learn(500).steps == 3_500


def test_only_its_owner_can_read_a_checkpoint(tmp_path):
    lcs.ClassifierSystem("CartPole-v1").learn(100, checkpoint=tmp_path / "a.lcs")
    assert sys.platform == "win32" or (tmp_path / "a.lcs").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("options", [{}, {"categorical": ["obs[0]"]}])
def test_a_saved_agent_holds_no_values_that_its_rules_do_not_name(scripted, options):
    rng = np.random.default_rng(0)
    staff = np.column_stack([rng.integers(30_000, 90_000, (30, 2)), rng.integers(0, 2, 30)]) + np.array(
        [0.25, 0.25, 0]
    )
    env = scripted(spaces.Box(0, 1e5, (3,), float), payoff=lambda seen, action: action == (seen[0] > 6e4))
    env.draw = lambda: staff[env.np_random.integers(30)]
    live = lcs.ClassifierSystem(env, seed=0, **options).learn(3_000)
    tested = live.policy.conditions.copy()
    tested[:, 1] = live.policy.fields[1].size - 1
    blind = lcs.Agent(replace(live.policy, conditions=tested))
    probes = np.vstack([staff, rng.uniform(0, 1e5, (300, 3)).round(-3)])
    for agent in (live, blind):
        data = agent.to_bytes(checkpoint=False)
        loaded, header = loading.from_bytes(data), members(data)["header.json"].decode()
        assert np.array_equal(loaded.predict(probes)[0], agent.predict(probes)[0])
        assert not any(str(value) in header for value in staff[:, bool(options) : 2].flat)
    assert (loaded.policy.fields[1].thresholds, loaded.policy.fields[1].values) == ((), ())
    named = " ".join(map(str, loaded.rules))
    assert sum(str(value) in header and str(value) not in named for value in staff[:, 0]) <= 1


def stored_steps(learner):
    """The replay buffer, oldest first. The last step is left out, since its episode was still open."""
    past = learner.replay
    rows = np.array(stored_times(past)[:-1]) % len(past.rewards)
    acted = rows[past.chosen[rows, 0] >= 0]
    return [
        array.tolist()
        for array in (
            past.readings[rows],
            past.forbidden[rows],
            past.terminal[rows],
            past.chosen[acted],
            past.rewards[acted],
        )
    ]


@pytest.mark.parametrize("env", ["CartPole-v1", "Taxi-v4", "by part", "by combination"])
@pytest.mark.parametrize("fault", ["mark", "array"])
def test_a_checkpoint_that_does_not_fit_keeps_its_rules_and_steps(scripted, env, fault):
    if env.startswith("by"):
        shape, env = (
            (27,) if env == "by part" else (9, 9, 9),
            scripted(spaces.Discrete(3), spaces.MultiDiscrete([9] * 3), length=7),
        )
        env.action_masks = lambda: env.np_random.random(shape) < 0.9
    live = lcs.ClassifierSystem(env, seed=0, replay_span=512).learn(900)
    data = live.to_bytes()
    if fault == "mark":
        data = with_header(
            data, checkpoint=json.loads(members(data)["header.json"])["checkpoint"] | {"mark": "x"}
        )
    else:
        data = altered(data, "learner.rng.npy", np.zeros((2, 2)))
    with pytest.warns(UserWarning, match="not bit for bit"):
        loaded = loading.from_bytes(data, env)
    assert list(loaded.rules) == list(live.rules)
    assert stored_steps(loaded.learner) == stored_steps(live.learner)
    assert loaded.learn(300).steps == 1_200


def test_a_parameter_that_no_longer_exists_is_dropped_with_a_notice(cartpole):
    data = cartpole.to_bytes(checkpoint=False)
    learning = json.loads(members(data)["header.json"])["learning"]
    learning["parameters"]["zeal"] = 3
    with pytest.warns(UserWarning, match="zeal=3"):
        loaded = loading.from_bytes(with_header(data, learning=learning))
    assert loaded.parameters == loading.from_bytes(data).parameters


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
        (lambda data: altered(data, "policy.offers.npy", np.zeros(1)), "wrong type or shape"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(saved, tmp_path, spoil, cause):
    (tmp_path / "bad.lcs").write_bytes(spoil(saved))
    with pytest.raises(ValueError, match=f"bad.lcs.*{cause}"):
        lcs.load(tmp_path / "bad.lcs")


def works_or_is_refused(data):
    try:
        with warnings.catch_warnings(action="ignore"):
            agent = loading.from_bytes(data, "CartPole-v1")
        agent.learn(300)
    except ValueError as error:
        return bool(str(error))
    return agent.predict(np.zeros(4))[0] in (0, 1) and all(map(str, agent.rules))


@pytest.mark.slow
@settings(max_examples=50)
@given(st.data())
def test_no_altered_array_gets_past_the_checks(saved, data):
    arrays = {name: np.load(io.BytesIO(raw)) for name, raw in members(saved).items() if name.endswith("npy")}
    name = data.draw(st.sampled_from(sorted(name for name, array in arrays.items() if array.size)))
    array, value = arrays[name], data.draw(st.sampled_from([-(2**62), -2, -1, 0, 1, 63, 2**15, 2**31, 2**62]))
    array.flat[data.draw(st.integers(0, array.size - 1))] = np.array(value).astype(array.dtype)
    assert works_or_is_refused(altered(saved, name, array))


@pytest.mark.slow
@settings(max_examples=50)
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


def test_a_checkpoint_is_marked_by_its_layout_and_not_by_the_source(saved):
    """If this fails because the learner's arrays have changed, raise `ARRAY_LAYOUT` and update it."""
    names = " ".join(sorted(loading.from_bytes(saved).learner.arrays()))
    mark = json.loads(members(saved)["header.json"])["checkpoint"]["mark"]
    assert (mark, zlib.crc32(names.encode())) == (4, 2493705827)
