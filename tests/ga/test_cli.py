import json
import signal
import sys

import pytest

from ga.cli import main

MODULE = """
import os, signal

def bowl(x):
    print("chatter")
    return (x[0] - 1) ** 2 + (x[1] + 2) ** 2

def broken(x):
    return {}["key"]

def tidy(x):
    if os.path.exists("out"):
        os.rmdir("out")
    return x[0]

calls = iter(range(9999))

def interrupted(x):
    if next(calls) == 150 and "INTERRUPT" in os.environ:
        os.kill(os.getpid(), signal.SIGINT)
    return bowl(x)
"""


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Run `ga` in a folder that holds mine.py, and return its exit code or error, and its output."""
    (tmp_path / "mine.py").write_text(MODULE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(line):
        monkeypatch.setattr(sys, "argv", ["ga", *line.split()])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, capsys.readouterr().out

    yield run
    sys.modules.pop("mine", None)


def test_minimize_a_built_in_function(command, tmp_path):
    code, out = command("minimize rastrigin --dimensions 3 --target 1e-9 --seed 0 --plot run.png")
    assert code == 0 and "reached the target" in out and "\x1b" not in out
    assert (tmp_path / "run.png").exists()


@pytest.mark.parametrize("name", ["mine:bowl", "mine.py:bowl"])
def test_minimize_your_own_function(command, name):
    code, out = command(f"minimize {name} --bounds -5,5 --bounds -1,1 --max-evaluations 2000 --seed 0 --json")
    result = json.loads(out)
    assert (code, result["nfev"], result["x"]) == (0, 2000, pytest.approx([1, -1], abs=1e-4))


def test_ctrl_c_prints_the_result_so_far_and_resume_finishes_the_run(command, monkeypatch):
    line = "minimize mine:interrupted --bounds -5,5 --dimensions 2 --max-evaluations 400 --seed 0 --json"
    with monkeypatch.context() as patch:
        patch.setenv("INTERRUPT", "yes")
        previous = signal.signal(signal.SIGINT, signal.default_int_handler)
        code, out = command(f"{line} --checkpoint run.ga")
        signal.signal(signal.SIGINT, previous)
    assert (code, json.loads(out)["nfev"]) == (130, 150)
    assert command(f"{line} --checkpoint run.ga --resume") == command(line)


def test_resuming_an_edited_function_is_refused(command, tmp_path):
    line = "minimize mine:bowl --bounds -5,5 --dimensions 2 --max-evaluations 99 --checkpoint run.ga --resume"
    assert command(line)[0] == 0
    (tmp_path / "mine.py").write_text(MODULE.replace("x[0] - 1", "x[0] - 3.5"))
    del sys.modules["mine"]
    error, out = command(line)
    assert "the problem has changed since run.ga was saved" in error and not out


def test_the_result_is_printed_though_no_file_can_be_saved(command, tmp_path):
    (tmp_path / "out").mkdir()
    error, out = command("minimize mine:tidy --bounds 1,2 --checkpoint out/run.ga --plot out/run.png --json")
    assert "out/run.ga" in error and json.loads(out)["fun"] == pytest.approx(1)


def test_operator_flags_run_the_textbook_ga_and_say_so(command):
    line = "minimize sphere --max-generations 3 --seed 0"
    flags = "--bits 8 --selection roulette:scaling=linear --crossover one-point:rate=0.6 --survival plus"
    assert "method       adaptive search" in command(line)[1]
    assert (
        "textbook GA: 100 members, Roulette(scaling=LinearScaling(multiple=2.0)), OnePoint(rate=0.6), "
        "BitFlip(rate=None), Plus()"
    ) in command(f"{line} {flags}")[1]


def test_dejong_varies_the_four_parameters(command):
    _, out = command("dejong f3 --runs 1 --evaluations 300 --seed 0 --json")
    varied = {row["parameter"] for row in json.loads(out)["results"]}
    assert varied == {"population_size", "crossover_rate", "mutation_rate", "generation_gap"}


def test_dejong_compares_his_plans_with_the_spread_over_runs(command):
    rows = json.loads(command("dejong --vary plan --runs 3 --evaluations 300 --seed 0 --json")[1])["results"]
    assert [row["value"] for row in rows] == ["simple", "elitist", "crowding"]
    assert all(row["offline_spread"] > 0 for row in rows)


def test_dejong_plots_the_effect(command, tmp_path):
    code, out = command(
        "dejong --vary mutation-rate --values 0,0.5 --runs 1 --evaluations 300 --plot effect.svg"
    )
    assert code == 0 and "F1 by mutation rate" in out and "o 0.5" in out and " ± " in out
    assert "stroke-dasharray" in (tmp_path / "effect.svg").read_text()
    assert "on-line performance" in (tmp_path / "effect.svg").read_text()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("minimize rastrigen", "did you mean 'rastrigin'"),
        ("minimize mine:bowl", "needs --bounds"),
        ("minimize mine:bowel --bounds 0,1", "did you mean 'bowl'"),
        ("minimize absent.py:f --bounds 0,1", "there is no file 'absent.py'"),
        ("minimize absent:f --bounds 0,1", "No module named 'absent'"),
        ("minimize mine:broken --bounds 0,1", "mine:broken raised KeyError: 'key' (mine.py, line 9)"),
        ("minimize sphere --bounds 5", "takes LOW,HIGH"),
        ("minimize sphere --bounds 5,1", "reversed"),
        ("minimize sphere --dimensions 9999999999", "to 1,000,000"),
        ("minimize sphere --plot mine.py", "add --force"),
        ("minimize sphere --plot run.pgn", "did you mean '.png'"),
        ("minimize sphere --checkpoint mine.py --resume", "cannot load mine.py"),
        ("minimize sphere --selection tornament", "did you mean 'tournament'"),
        ("minimize sphere --selection tournament:3", "write --selection tournament:size=VALUE"),
        ("minimize sphere --crossover n-point", "points=VALUE"),
        ("minimize sphere --mutation gaussian:sigma=wide", "sigma must be a finite number"),
        ("minimize sphere --mutation swap", "does not work on Reals"),
        ("dejong F6", "unknown function 'F6'"),
        ("dejong --vary mutation", "did you mean 'mutation_rate'"),
        ("dejong --vary crossover-rate --values 2", "from 0 to 1"),
    ],
)
def test_a_mistake_gets_one_line(command, line, cause):
    error, out = command(line)
    assert cause in error and "\n" not in error and not out
