import itertools
import shutil
import signal
import time
from pathlib import Path

import numpy as np
import pytest

import ga
from ga import tsp
from ga.support.archive import read_archive, write_archive
from ga.tsp.population import Threads
from ga.tsp.solver import CHECKPOINT_KIND, CHECKPOINT_VERSION

PROBLEM = tsp.Problem.random(400, seed=0)


def solve(problem=PROBLEM, **options):
    return tsp.solve(problem, **{"population_size": 30, "seed": 1, "workers": 1} | options)


def assert_same(route, other):
    assert np.array_equal(route.tour, other.tour)
    assert np.array_equal(route.history.table, other.history.table)


@pytest.mark.parametrize("options", [{}, {"closed": False, "start": 7}, {"crossover": "order"}])
def test_a_resumed_run_ends_like_an_unbroken_one(tmp_path, options):
    path = tmp_path / "run.ga"
    solve(checkpoint=path, max_generations=3, **options)
    seen = []
    resumed = solve(checkpoint=path, resume=True, max_generations=12, callback=seen.append, **options)
    assert seen[0].nit == 4
    assert_same(resumed, solve(max_generations=12, **options))


def test_a_run_whose_callback_raised_resumes(tmp_path):
    with pytest.raises(ZeroDivisionError):
        solve(checkpoint=tmp_path / "run.ga", callback=lambda route: 0 / (route.nit - 4))
    assert_same(solve(checkpoint=tmp_path / "run.ga", resume=True, workers=2), solve())


@pytest.mark.parametrize(("step", "call"), [("_start_tours", 0), ("_start_tours", 5), ("breed", 3)])
def test_ctrl_c_inside_a_step_keeps_a_tour_and_resumes(tmp_path, monkeypatch, step, call):
    share, calls = Threads.share, itertools.count()

    def interrupting(threads, jobs, *rest):
        def job(start, stop):
            if next(calls) == call:
                signal.raise_signal(signal.SIGINT)
                deadline = time.monotonic() + 10
                while not threads.halt[0]:
                    assert time.monotonic() < deadline, "Ctrl-C did not halt the threads"
                    time.sleep(0.001)
            jobs[0](start, stop)

        chosen = getattr(jobs[0], "func", jobs[0]).__name__ == step
        return share(threads, [job] if chosen else jobs, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(Threads, "share", interrupting)
        route = solve(checkpoint=tmp_path / "run.ga")
    assert (route.reason, route.success) == (ga.Reason.INTERRUPTED, False)
    assert route.length == PROBLEM.length(route.tour)
    assert_same(solve(checkpoint=tmp_path / "run.ga", resume=True), solve())


def test_a_checkpoint_of_an_earlier_release_resumes(tmp_path):
    """Releases 0.1.0 and 0.2.0 both write this file after two generations, and go on to this length."""
    path = shutil.copy(Path(__file__).parents[2] / "fixtures" / "version1" / "tsp.ga", tmp_path)
    options = {"population_size": 10, "closed": False, "start": 7, "checkpoint": path, "resume": True}
    seen = []
    route = solve(tsp.Problem.random(120, seed=0), callback=seen.append, **options)
    assert (seen[0].nit, route.nit, route.length) == (3, 6, pytest.approx(8084.600374663401))


@pytest.fixture
def saved(tmp_path):
    solve(checkpoint=tmp_path / "run.ga", max_generations=1)
    return tmp_path / "run.ga"


def test_a_checkpoint_is_not_overwritten_without_resume(saved):
    with pytest.raises(FileExistsError):
        solve(checkpoint=saved)


@pytest.mark.parametrize(
    "change",
    [{"problem": tsp.Problem.random(400, seed=1)}, {"closed": False}, {"seed": 2}, {"population_size": 9}],
)
def test_another_runs_checkpoint_is_refused_and_kept(saved, change):
    before = saved.read_bytes()
    with pytest.raises(ValueError, match=f"run.ga .* whose {next(iter(change))} is"):
        solve(checkpoint=saved, resume=True, **change)
    assert saved.read_bytes() == before


def test_a_cut_checkpoint_is_refused(saved):
    saved.write_bytes(saved.read_bytes()[:-100])
    with pytest.raises(ValueError, match=r"run\.ga .* cut short"):
        solve(checkpoint=saved, resume=True)


@pytest.mark.parametrize(
    "alter", [lambda tours: tours * 2, lambda tours: tours // 2, lambda tours: tours[1:]]
)
def test_altered_tours_never_reach_a_kernel(saved, alter):
    with read_archive(saved, CHECKPOINT_KIND, CHECKPOINT_VERSION) as archive:
        header, tours = archive.header, alter(archive.array("tours", np.int32, (None, None)))
        rest = {
            "history": archive.array("history", float, (2, None)),
            "rng": archive.array("rng", "u8", (1,)),
        }
    with saved.open("wb") as file:
        write_archive(file, CHECKPOINT_KIND, CHECKPOINT_VERSION, header, {"tours": tours, **rest})
    with pytest.raises(ValueError, match=r"not a tour of this problem|wrong type or shape"):
        solve(checkpoint=saved, resume=True)
