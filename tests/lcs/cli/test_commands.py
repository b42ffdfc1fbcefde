"""`lcs train`, `eval` and `envs`, as a user runs them."""

import json
import os
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
from gymnasium.envs.classic_control import CartPoleEnv

import lcs

ROOT = Path(lcs.__file__).parents[1]


def test_train_stops_at_the_threshold_reports_and_never_overwrites(run):
    report = run("train CartPole-v1 --seed 0")
    assert all(part in report for part in ("475 was confirmed", "Fresh episodes", "then push", "lcs compact"))
    first = Path("CartPole-v1.lcs").read_bytes()
    assert "CartPole-v1-2.lcs" in run("train CartPole-v1 --steps 100")
    assert "--force" in run("train CartPole-v1 --out CartPole-v1.lcs")
    assert Path("CartPole-v1.lcs").read_bytes() == first
    assert json.loads(run("eval CartPole-v1.lcs --episodes 20 --json"))["mean"] >= 475


def test_train_passes_on_arguments_and_resumes_only_the_same_run(run):
    line = "train lcs/Multiplexer-v0 --env-arg bits=11 --set tax=0.4 --seed 1 --out a.lcs"
    run(f"{line} --steps 500")
    run(f"{line} --steps 900 --resume")
    agent = lcs.load("a.lcs")
    assert (agent.steps, agent.parameters.tax, len(agent.policy.fields)) == (900, 0.4, 11)
    assert "target of 2 was not" in run(f"{line} --steps 1000 --target 2 --resume")
    assert "Trained for 9 steps" in run(f"{line} --steps 9 --force")
    assert "seed=1" in run(f"{line} --seed 2 --resume")
    assert "Multiplexer" in run("train CartPole-v1 --out a.lcs --resume")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train CartPol-v1", "Did you mean: `CartPole`"),
        ("train FrozenLake-v1 --env-arg map_name=5x5", "5x5"),
        ("train CartPole-v1 --set discont=0.9", "did you mean 'discount'"),
        ("train CartPole-v1 --set discount", "KEY=VALUE"),
        ("train CartPole-v1 --agent xsc", "did you mean 'xcs'"),
        ("train CartPole-v1 --out nowhere/a.lcs", "cannot write"),
        ("eval absent[x].lcs", "absent[x].lcs"),
    ],
)
def test_a_mistake_gets_one_line(run, line, message):
    error = run(line)
    assert message in error
    assert error.startswith("error: ")
    assert "\n" not in error
    assert not list(Path().iterdir())


def test_envs_lists_the_catalogue(run):
    assert "lcs/Woods101half-v0" in run("envs")


KILLED_IN_A_SAVE = """
import os, signal, lcs.training.run, lcs.cli
lcs.training.run.CHECKPOINT_SECONDS = lcs.training.run._SAVES_APART = 0
saves = iter(range(2))
def dying(descriptor):
    if next(saves, None) is None:
        os.kill(os.getpid(), signal.SIGKILL)
os.fsync = dying
lcs.cli.main()
"""


@pytest.mark.slow
def test_a_run_killed_in_the_middle_of_a_save_resumes_exactly(run):
    line = "train CartPole-v1 --seed 0 --steps 9000 --out"
    run(f"{line} whole.lcs")
    command = [sys.executable, "-c", KILLED_IN_A_SAVE, *line.split(), "killed.lcs"]
    assert subprocess.run(command, env=os.environ | {"PYTHONPATH": str(ROOT)}, check=False).returncode == -9
    assert 0 < lcs.load("killed.lcs").steps < 9_000
    run(f"{line} killed.lcs --resume")
    assert Path("killed.lcs").read_bytes() == Path("whole.lcs").read_bytes()


def test_a_finished_run_leaves_no_experience_and_the_usual_permissions(run):
    run("train CartPole-v1 --steps 200 --memory auto --out a.lcs")
    Path("other").touch()
    assert Path("a.lcs").stat().st_mode == Path("other").stat().st_mode
    assert not [name for name in np.load("a.lcs") if name.startswith(("steps", "learner"))]
    assert "memory='auto'" in run("train CartPole-v1 --memory 1 --out a.lcs --resume")
    assert "300 steps" in run("train CartPole-v1 --steps 300 --memory auto --out a.lcs --resume")
    assert 'or "auto"' in run("train CartPole-v1 --memory some")


def test_resuming_compares_an_effectors_settings(run):
    line = "train Pendulum-v1 --out a.lcs --resume"
    run(f"{line} --steps 200 --set settings=[-2,0.3,2]")
    assert "with other settings" in run(f"{line} --set settings=5")
    assert "300 steps" in run(f"{line} --steps 300 --set settings=[-2,0.3,2]")


def test_the_same_command_resumes_after_the_detectors_have_been_calibrated_and_bred(run):
    line = "train CartPole-v1 --resume --no-stop --memory auto --seed 0 --set levels=40"
    line += " --set ranges={'pole\\x20angle':(-1,1)} --set discount=0.9"
    run(f"{line} --steps 12000")
    assert "12,100 steps" in run(f"{line} --steps 12100")


def test_train_claims_no_more_of_a_target_than_it_saw(run):
    assert "in a row met the target of 1, though" in run("train lcs/Multiplexer-v0 --seed 0")
    assert "own target of 8 was not confirmed, and may be out of reach" in run("train Taxi-v4 --steps 99")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("--set levels=4", "levels=48"),
        ("--set keep_best=false", "keep_best=True"),
        ("--set discont=0.9", "did you mean 'discount'"),
        ("--set thresholds={'position':[0.1]}", "other thresholds"),
        ("--set categorical=['velocity']", "other categorical"),
        ("--set action_names=['push\\x20left','c','push\\x20right']", "other action_names"),
        ("--set effector_names=['pedal']", "other effector_names"),
        ("--memory auto", "memory=0"),
        ("--rules absent.txt", "absent.txt"),
        ("--rules other.txt", "other rules"),
        ("", "Trained for 300 steps"),
    ],
)
def test_resuming_refuses_what_the_run_did_not_have(run, change, message):
    Path("first.txt").write_text("if position > -0.5 then push right\notherwise push left\n")
    Path("other.txt").write_text("always coast\n")
    line = "train MountainCar-v0 --set ranges={'position':(-1,1)} --rules first.txt"
    run(f"{line} --steps 200")
    assert message in run(f"{line} --steps 300 --resume {change}")


@pytest.mark.parametrize("steps", [0, 2_000])
def test_force_replaces_an_agent_only_with_a_finished_one(run, monkeypatch, steps):
    run("train CartPole-v1 --steps 100 --out a.lcs")
    before, left, step = Path("a.lcs").read_bytes(), iter(range(steps)), CartPoleEnv.step
    with monkeypatch.context() as patch:
        patch.setattr(
            CartPoleEnv, "step", lambda env, action: step(env, action) if next(left, -1) >= 0 else 1 / 0
        )
        error = run("train CartPole-v1 --steps 3000 --out a.lcs --force")
    assert Path("a.lcs").read_bytes() == before
    assert ("--resume --out a-unfinished.lcs" in error) == Path("a-unfinished.lcs").exists() == bool(steps)
    run("train CartPole-v1 --steps 200 --out a.lcs --force")
    assert (lcs.load("a.lcs").steps, len(list(Path().iterdir()))) == (200, 1 + bool(steps))


def test_compact_spares_a_file_that_appears_and_still_prints_plain_rules(run, monkeypatch, capsys):
    lcs.ClassifierSystem("CartPole-v1", seed=0, action_names=["\x1b[2Ja", "\x1b[2Jb"]).learn(99).save("a.lcs")
    close = CartPoleEnv.close
    monkeypatch.setattr(
        CartPoleEnv, "close", lambda env: (Path("a-small.lcs").write_text("mine"), close(env))
    )
    assert "a-small.lcs" in run("compact a.lcs --steps 2000")
    assert Path("a-small.lcs").read_text() == "mine"
    printed = capsys.readouterr().out
    assert "After:" in printed
    assert "\\x1b[2J" in printed
    assert "\x1b" not in printed


def test_a_warning_is_plain_text(run):
    run("envs")
    assert warnings.formatwarning("\x1b[33mWARN: odd\x1b[0m", UserWarning, "", 0) == "warning: odd\n"
