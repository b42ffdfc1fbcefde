import csv
import json
from pathlib import Path

import pytest
from rich.console import Console
from typer.testing import CliRunner

from lcs.cli import app
from lcs.cli.training import _grid
from lcs.text import csv_text
from lcs.training.evaluation import mean_interval

AWKWARD = "=[bold]$\\x$"


@pytest.fixture
def command(walk, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    usual = ["--steps", "600", "--seeds", "2", "--episodes", "5", "--workers", "1"]
    return lambda *words: CliRunner().invoke(app, ["sweep", *usual, *words])


def test_formulas_become_text_and_numbers_stay_numbers():
    text = csv_text([["=1+1", " @x", "-a", "+b", "\tc", -1.5, None, 'a,"b"']])
    assert next(csv.reader([text])) == ["'=1+1", "' @x", "'-a", "'+b", "'\tc", "-1.5", "", 'a,"b"']


def test_the_csv_has_each_mean_and_interval(sweep, tmp_path):
    result = sweep(steps=600, seeds=3, env_args={"prize": -5}, settings=[{}, {"memory": 1}])
    result.save_csv(tmp_path / "table.csv")
    rows = list(csv.DictReader((tmp_path / "table.csv").read_text().splitlines()))
    assert [(row["env.prize"], row["memory"], row["seeds"]) for row in rows] == [
        ("-5", "", "3"),
        ("-5", "1", "3"),
    ]
    for name in ("return", "length"):
        expected = mean_interval([getattr(run.score, f"mean_{name}") for run in result.runs[3:]])
        assert tuple(float(rows[1][f"{name}_{part}"]) for part in ("mean", "low", "high")) == expected


def test_users_text_stays_text_beside_a_combination_that_failed(sweep, trap, tmp_path):
    pytest.importorskip("matplotlib")
    result = sweep(env_args={"trap": [AWKWARD, trap("raise")]}, seeds=1)
    console = Console(width=80, record=True)
    console.print(result)
    for table in (console.export_text(), str(result)):
        assert f"Walk-v0 trap={AWKWARD}" in table
        assert table.splitlines()[-1].split()[1:] == ["0", "of", "1", "-", "-"]
    result.save_csv(tmp_path / "table.csv")
    assert f",'{AWKWARD}," in (tmp_path / "table.csv").read_text()
    result.save_plot(tmp_path / "plot.svg")
    assert AWKWARD in (tmp_path / "plot.svg").read_text()


def test_commas_divide_values_except_in_brackets_and_quotes():
    pairs = ["a=1,2.5", "a=3", "b=true, none,4x4", "c=[1,2],[3]", "d=(1,2)", "e='x,y'"]
    assert _grid("--set", pairs) == {
        **{"a": [1, 2.5, 3], "b": [True, None, "4x4"]},
        **{"c": [[1, 2], [3]], "d": [(1, 2)], "e": ["x,y"]},
    }


def test_the_command_prints_results_and_progress_apart(command):
    first = command("lcs/Woods1-v0", "--set", "discount=0.7,0.9", "--csv", "sweep/table.csv")
    assert first.exit_code == 0
    assert [line.split()[:3] for line in first.stdout.splitlines()[1:]] == [
        ["lcs/Woods1-v0"],
        ["ClassifierSystem", "discount=0.7", "2"],
        ["ClassifierSystem", "discount=0.9", "2"],
    ]
    assert "[4/4]" in first.stderr
    assert len(Path("sweep/table.csv").read_text().splitlines()) == 3
    second = command("lcs/Woods1-v0", "--set", "discount=0.9", "--seed", "1", "--json")
    assert "1 finished earlier" in second.stderr
    (record,) = json.loads(second.stdout)
    assert (record["settings"], [run["seed"] for run in record["runs"]]) == ({"discount": 0.9}, [1, 2])


def test_the_command_keeps_an_existing_file(command):
    Path("table.csv").write_text("mine")
    assert isinstance(command("Walk-v0", "--csv", "table.csv").exception, FileExistsError)
    assert (Path("table.csv").read_text(), Path("sweep").exists()) == ("mine", False)


def test_the_command_reports_failures_after_the_table(command, trap):
    outcome = command("Walk-v0", "--env-arg", f"trap={trap('raise')}", "--steps", "3000")
    assert "0 of 2" in outcome.stdout
    assert "2 × RuntimeError: the [bold]simulator broke" in outcome.stderr
    assert "2 of 2 runs failed" in str(outcome.exception)


def test_the_command_says_how_to_go_on_after_ctrl_c(command, trap):
    outcome = command("Walk-v0", "--env-arg", f"trap={trap('interrupt')}")
    assert (outcome.exit_code, outcome.stdout) == (130, "")
    assert "Run the same command" in outcome.stderr
