"""`lcs compact` and `lcs export`, and rule files in place of saved agents."""

import json
import runpy
from pathlib import Path

import pytest

import lcs


@pytest.fixture
def run(run):
    names = ["[red]no[/red]", 'yes "sir"']
    lcs.ClassifierSystem("envs:lcs/Multiplexer-v0", seed=0, action_names=names).learn(3_000).save("agent.lcs")
    return run


def test_compact_then_export_edit_and_run(run):
    saved = Path("agent.lcs").read_bytes()
    shown = run("compact agent.lcs --steps 60000 --episodes 200")
    assert "[red]no[/red]" in shown and "After:  5 rules, return 1 " in shown and "was kept" in shown
    assert (
        run("export agent-small.lcs --out rules.txt") == run("export agent-small.lcs --out policy.py") == ""
    )
    assert run("export agent-small.lcs") == Path("rules.txt").read_text()
    assert run("export rules.txt --format python") == Path("policy.py").read_text()
    assert runpy.run_path("policy.py")["act"]([0, 1, 0, 1, 0, 0]) == 1
    assert json.loads(run("eval rules.txt --json"))["mean"] == 1
    Path("rules.txt").write_text(Path("rules.txt").read_text().replace("\nif ", "\n# if ", 2))
    assert json.loads(run("eval rules.txt --json"))["mean"] < 0.9
    assert Path("agent.lcs").read_bytes() == saved


def test_the_report_as_json(run):
    report = json.loads(
        run("compact agent.lcs --out one.lcs --max-rules 1 --steps 5000 --episodes 50 --json")
    )
    assert (report["kept"], report["episodes"], report["before"]["mean"]) == (False, 50, 1)
    assert report["rules"] == [str(rule) for rule in lcs.load("one.lcs").rules]


@pytest.mark.parametrize("command", ["compact agent.lcs --steps 100 --episodes 1", "export agent.lcs"])
def test_a_file_is_replaced_only_by_force(run, command):
    Path("taken").write_text("mine")
    assert "--force" in run(f"{command} --out taken") and Path("taken").read_text() == "mine"
    run(f"{command} --out taken --force")
    assert "return" in run("eval taken")


def test_a_name_that_belies_the_contents_is_refused(run):
    assert "end its name in .lcs" in run("compact agent.lcs --out small.txt")
    assert "end its name in .txt" in run("export agent.lcs --out rules.lcs")


def test_a_handwritten_file_takes_its_environment_from_the_options(run):
    Path("rules.txt").write_text("if d7 = 1 then 1\notherwise 0\n")
    assert "names no environment" in run("eval rules.txt")
    assert "line 1: unknown feature 'd7'" in run("eval rules.txt --env lcs/Multiplexer-v0")
    assert "return 0." in run("eval rules.txt --env lcs/Multiplexer-v0 --env-arg bits=11")


@pytest.mark.parametrize(("height", "rules_come_last"), [(12, True), (60, False)])
def test_the_rules_stay_on_a_short_screen(run, monkeypatch, height, rules_come_last):
    monkeypatch.setenv("LINES", str(height))
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    shown = run("compact agent.lcs --steps 5000 --episodes 20 --max-rules 3")
    assert (shown.index("otherwise") > shown.index("Before:")) == rules_come_last
