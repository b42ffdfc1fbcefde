"""`lcs train`, `eval` and `envs`, as a user runs them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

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
import os, signal, numpy, lcs.training.run, lcs.cli
lcs.training.run.CHECKPOINT_SECONDS = lcs.training.run._SAVES_APART = 0
write, count = numpy.lib.format.write_array, iter(range(80))
def dying(*arguments, **options):
    if next(count, None) is None:
        os.kill(os.getpid(), signal.SIGKILL)
    write(*arguments, **options)
numpy.lib.format.write_array = dying
lcs.cli.main()
"""


def test_a_run_killed_in_the_middle_of_a_save_resumes_exactly(run, fingerprint):
    line = "train CartPole-v1 --seed 0 --steps 9000 --out"
    run(f"{line} whole.lcs")
    command = [sys.executable, "-c", KILLED_IN_A_SAVE, *line.split(), "killed.lcs"]
    assert subprocess.run(command, env=os.environ | {"PYTHONPATH": str(ROOT)}, check=False).returncode == -9
    assert 0 < lcs.load("killed.lcs").steps < 9_000
    run(f"{line} killed.lcs --resume")
    assert fingerprint(lcs.load("killed.lcs")) == fingerprint(lcs.load("whole.lcs"))
