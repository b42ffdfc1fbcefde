import json
import signal
import sys
from select import select
from subprocess import PIPE, Popen

import pytest
from typer.testing import CliRunner

from ga import tsp
from ga.cli import app

TOWNS = "town,x,y\n[red]Ash,0,0\n$\\Elm$,3,4\nOak,3,0\nYew,0,4\n"
LONG_RUN = ["tsp", "--random", "500", "--population-size", "20", "--seed", "0", "--json"]


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_the_cities_are_printed_by_name(write):
    lines = run("tsp", write(TOWNS), "--open", "--start", "oak").stdout.splitlines()
    assert lines[:2] == ["path    Oak -> [red]Ash -> Yew -> $\\Elm$", "length  10"]


def test_a_path_has_an_end_and_operators_have_flags(write):
    flags = ["--start", "oak", "--end", "yew", "--mutation", "swap:rate=0.5", "--max-generations", 3]
    lines = run("tsp", write(TOWNS), *flags).stdout.splitlines()
    assert lines[0].startswith("path    Oak") and lines[0].endswith("Yew") and lines[1] == "length  11"
    assert "textbook GA" in lines[2] and "Order(rate=0.9), Swap(rate=0.5)" in lines[2]


def test_json_a_tour_file_and_a_picture(write, tmp_path):
    out, plot = tmp_path / "best.tour", tmp_path / "best.png"
    result = run("tsp", write(TOWNS), "--start", "$\\Elm$", "--json", "--out", out, "--plot", plot)
    printed = json.loads(result.stdout)
    assert (printed["length"], printed["tour"][0], printed["names"][2]) == (14, 1, "[red]Ash")
    assert tsp.load_tour(out).tolist() == printed["tour"]
    assert plot.read_bytes().startswith(b"\x89PNG")


def test_random_cities_follow_the_seed(tmp_path):
    run("tsp", "--random", 30, "--seed", 4, "--out", tmp_path / "best.json")
    saved = json.loads((tmp_path / "best.json").read_text())
    assert saved["length"] == tsp.Problem.random(30, seed=4).length(saved["tour"])


def test_the_route_is_drawn_in_the_terminal(capsys):
    tsp.solve(tsp.Problem.random(20, seed=0)).plot()
    assert sum("\u2800" < mark <= "\u28ff" for mark in capsys.readouterr().out) > 50


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["towns.csv", "--out", "absent/best.tour"], "cannot write"),
        (["towns.csv", "--plot", "absent/best.png"], "cannot write"),
        (["towns.csv", "--checkpoint", "absent/run.ga"], "cannot write"),
        (["towns.csv", "--out", "matrix.tsp"], "add --force"),
        (["towns.csv", "--out", "towns.csv", "--force"], "different files"),
        (["towns.csv", "--start", "Oka"], "0 cities are named 'Oka'; the nearest names are .'Oak'"),
        (["towns.csv", "--random", "5"], "either a file"),
        (["matrix.tsp", "--plot", "best.png"], "no map to draw"),
        (["--random", "5", "--checkpoint", "run.ga"], "needs --seed"),
    ],
)
def test_mistakes_are_reported_before_the_run(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delattr("ga.tsp.solver.TourPopulation")
    (tmp_path / "towns.csv").write_text(TOWNS)
    matrix = "DIMENSION: 2\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: UPPER_ROW\nEDGE_WEIGHT_SECTION\n5"
    (tmp_path / "matrix.tsp").write_text(matrix)
    with pytest.raises((ValueError, OSError), match=message):
        run("tsp", *arguments)


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_process_resumes_to_the_same_tour(tmp_path, ending):
    unbroken, path = run(*LONG_RUN).stdout, tmp_path / "run.ga"
    # The process saves every generation, and waits for its signal after the third.
    script = """
import functools, sys, ga.cli, ga.tsp
def pause(route):
    if route.nit == 3:
        print("paused", file=sys.stderr, flush=True)
        sys.stdin.read()
ga.tsp.solve = functools.partial(ga.tsp.solve, checkpoint_seconds=0, callback=pause)
ga.cli.main()
"""
    command = [sys.executable, "-c", script, *LONG_RUN, "--checkpoint", path]
    with Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE, text=True) as process:
        try:
            assert select([process.stderr], [], [], 60)[0], "the run never paused"
            assert process.stderr.readline() == "paused\n"
            process.send_signal(ending)
            printed, _ = process.communicate(timeout=60)
        finally:
            process.kill()
    if ending is signal.SIGINT:
        assert (process.returncode, len(json.loads(printed)["tour"])) == (130, 500)
    assert run(*LONG_RUN, "--checkpoint", path, "--resume").stdout == unbroken


def test_the_tour_is_printed_though_the_checkpoint_cannot_be_saved(write, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    done = CliRunner().invoke(app, ["tsp", str(write(TOWNS)), "--checkpoint", str(tmp_path / "run.ga")])
    assert "length  14" in done.stdout
    assert "run.ga: No space left" in str(done.exception)


def test_a_file_that_appears_during_the_run_is_kept(write, tmp_path, monkeypatch):
    out, solve = tmp_path / "best.tour", tsp.solve
    monkeypatch.setattr(
        tsp, "solve", lambda *given, **more: out.write_text("theirs") and solve(*given, **more)
    )
    done = CliRunner().invoke(app, ["tsp", str(write(TOWNS)), "--out", str(out)])
    assert ("length  14" in done.stdout, out.read_text()) == (True, "theirs")
