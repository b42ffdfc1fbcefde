"""What a file remembers of an environment, and when the module that it names is imported."""

import copy
import sys
import zipfile
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import lcs

SHOP = """
import gymnasium

class Shop(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, **given):
        self.given = given

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, float(action), True, False, {}

gymnasium.register("Shop-v0", Shop)
"""
NAMES = ("shop", "proj", "proj.tasks", "tasks")


def forget():
    """Start again as a new process would."""
    for name in NAMES:
        sys.modules.pop(name, None)
    gymnasium.registry.pop("Shop-v0", None)


@pytest.fixture(autouse=True)
def shop(run):
    Path("shop.py").write_text(SHOP)
    Path("proj").mkdir()
    Path("proj/__init__.py").touch()
    Path("proj/tasks.py").write_text(SHOP)
    sys.path.append(str(Path.cwd()))
    yield
    forget()


def saved_both_ways(**arguments):
    agent = lcs.ClassifierSystem(gymnasium.make("shop:Shop-v0", **arguments), seed=0).learn(50)
    agent.save("a.lcs")
    lcs.write_rules(agent, "a.txt")
    return agent, lcs.load("a.lcs"), lcs.read_rules("a.txt")


@pytest.mark.parametrize("value", [{2: 10}, (3,), {1, 2}, [(1, True)], {3: [1.0, None]}, np.inf])
def test_arguments_come_back_as_they_were(value):
    for agent in saved_both_ways(goal=value)[1:]:
        assert repr(agent.env.unwrapped.given) == repr({"goal": value})


@pytest.mark.parametrize("desc", [["SF", "FG"], ("SF", "FG"), [b"SF", b"FG"], ["S # F", "FFFFG"]])
def test_text_is_kept_for_the_environments_that_take_no_secret(desc):
    agent = lcs.ClassifierSystem(gymnasium.make("FrozenLake-v1", desc=desc, map_name="<withheld>"))
    agent.save("a.lcs")
    lcs.write_rules(agent, "a.txt")
    for other in (lcs.load("a.lcs"), lcs.read_rules("a.txt")):
        assert (other.recipe.arguments["desc"], other.recipe.arguments["map_name"]) == (desc, "<withheld>")


@pytest.mark.parametrize("value", [np.arange(2), np.float32(0.1), range(2), [Path("x")]])
def test_an_argument_that_cannot_be_spelt_leaves_no_environment(value):
    assert [agent.recipe for agent in saved_both_ways(goal=value)] == [None] * 3


def test_the_same_command_resumes_with_any_literal(run):
    line = "train shop:Shop-v0 --env-arg goal=(3,) --env-arg tags={1,2} --env-arg token=abc --out a.lcs"
    run(f"{line} --steps 50")
    assert "Trained for 90 steps" in run(f"{line} --steps 90 --resume")
    assert "goal=(3,)" in run(f"{line} --env-arg goal=[3] --resume")


@pytest.mark.parametrize(
    "arguments",
    [
        {"token": "hunter2"},
        {"apiKey": "hunter2"},
        {"DB_PASSWORD": "hunter2"},
        {"broker": {"client_secret": "hunter2"}},
        {"url": "postgres://me:hunter2@database"},
        {"url": "https://host.invalid/v1?key=hunter2"},
        {"db": "host=h password=hunter2"},
        {"headers": [("Authorization", "Bearer hunter2")]},
        {"word": b"hunter2"},
        {"allowed": {"hunter2": True}},
        {"doorPin": 20202},
    ],
)
def test_no_credential_is_written(run, arguments):
    agent, *reread = saved_both_ways(**arguments, max_tokens=5, has_key=True)
    with zipfile.ZipFile("a.lcs") as file:
        written = file.read("header.json").decode() + Path("a.txt").read_text() + lcs.export_python(agent)
    assert "hunter2" not in written
    assert "20202" not in written
    (name,) = arguments
    for other in reread:
        assert {"max_tokens", "has_key"} < set(other.recipe.arguments)
        with pytest.raises(ValueError, match=f"{name}.*--env-arg"):
            lcs.evaluate(other)
    assert run(f"eval a.lcs --env-arg {name}=again").startswith("return")
    assert copy.deepcopy(agent).recipe == agent.recipe


@pytest.mark.parametrize(
    "env", ["shop:Shop-v0", "shop.py:Shop-v0", "proj.tasks:Shop-v0", "proj/tasks.py:Shop-v0"]
)
def test_an_agent_trained_here_plays_with_no_further_option(run, env):
    assert "Saved" in run(f"train {env} --steps 1000 --seed 0")
    forget()
    assert run("eval Shop-v0.lcs").startswith("return 1 ")


@pytest.mark.parametrize("given", [gymnasium.make, str])
def test_the_module_of_an_entry_point_is_remembered(run, given):
    __import__("proj.tasks")
    lcs.ClassifierSystem(given("Shop-v0"), seed=0).learn(1_000).save("a.lcs")
    forget()
    assert run("eval a.lcs").startswith("return 1 ")


def test_a_sweep_remembers_the_module_that_it_was_given(run):
    result = lcs.run_sweep("proj.tasks:Shop-v0", seeds=1, steps=1_000)
    forget()
    assert run(f"eval {result.runs[0].file}").startswith("return 1 ")


@pytest.fixture
def strangers(run, monkeypatch, tmp_path):
    run("train shop:Shop-v0 --steps 1000 --seed 0 --out a.lcs")
    run("export a.lcs --out a.txt")
    Path("bare.txt").write_text("environment: shop:Shop-v0\nalways action 1\n")
    forget()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "another user"))


@pytest.mark.parametrize(
    "line",
    [
        *(f"{verb} a.lcs" for verb in ("eval", "graph", "explain", "play", "compact --steps 500")),
        "train Shop-v0 --resume --out a.lcs",
        "eval a.txt",
        "rules bare.txt",
    ],
)
def test_a_module_that_only_a_file_names_is_not_imported(run, strangers, line):
    error = run(line)
    assert "'shop'" in error
    assert "--allow-import" in error
    assert "shop" not in sys.modules
    assert not run(f"{line} --allow-import").startswith("error")


def test_python_asks_for_the_same_leave(strangers):
    lcs.load("a.lcs").save("b.lcs")  # which does not make it the user's own
    with pytest.raises(ValueError, match="allow_import=True"):
        lcs.load("b.lcs").env  # noqa: B018
    assert "shop" not in sys.modules
    assert lcs.evaluate(lcs.load("b.lcs", allow_import=True)).mean == 1


def test_trust_does_not_pass_to_another_module_of_the_same_name(run, monkeypatch, tmp_path):
    run("train shop:Shop-v0 --steps 50 --out a.lcs")
    forget()
    sys.path.remove(str(tmp_path))
    monkeypatch.chdir("proj")
    Path("shop.py").write_text(SHOP)
    assert "--allow-import" in run("eval ../a.lcs")
