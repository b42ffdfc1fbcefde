import itertools
import signal
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ga
from ga.functions import rastrigin
from ga.support.archive import write_archive

BOX = [(-5, 5)] * 3
SEARCHES = [
    (BOX, {}),
    (BOX, {"constraints": lambda x: 4.5 - x[0], "noisy": True}),
    (
        BOX,
        {"mutation": lambda genes, rng: genes + rng.normal(size=3), "selection": ga.Roulette(ga.Window(3))},
    ),
    (ga.Permutation(9), {}),
    (ga.Coded(BOX, 9), {"control": lambda search: {"population_size": 10 + search.generation}}),
]


def cost(x):
    return rastrigin(x - np.arange(len(x)) / 3)


def failing(calls, at, error):
    def objective(x):
        if next(calls) == at:
            if error is None:
                return np.nan
            raise error
        return cost(x)

    return objective


def assert_same(one, other):
    assert np.array_equal(one.x, other.x)
    assert np.array_equal(one.history.table, other.history.table)
    assert np.array_equal(one.population, other.population)


@pytest.mark.parametrize(("genome", "options"), SEARCHES)
@pytest.mark.parametrize(
    ("at", "error"), [(0, KeyboardInterrupt), (5, ZeroDivisionError), (437, KeyboardInterrupt)]
)
def test_a_broken_run_resumes_exactly_and_repeats_no_evaluation(tmp_path, genome, options, at, error):
    options = options | {"seed": 0, "max_evaluations": 700}
    calls = itertools.count()
    objective = failing(calls, at, error)
    with pytest.raises(error):
        ga.maximize(objective, genome, checkpoint=tmp_path / "run.ga", **options)
    resumed = ga.maximize(objective, genome, checkpoint=tmp_path / "run.ga", resume=True, **options)
    assert next(calls) == 701 + 2 * (at > 0)  # the one that failed, and two that check the objective
    assert_same(resumed, ga.maximize(cost, genome, **options))


def test_a_nan_is_not_kept_in_the_checkpoint(tmp_path):
    options = {"seed": 0, "max_evaluations": 300, "checkpoint": tmp_path / "run.ga", "resume": True}
    with pytest.raises(ValueError, match="NaN"):
        ga.minimize(failing(itertools.count(), 105, None), BOX, **options)
    assert_same(ga.minimize(cost, BOX, **options), ga.minimize(cost, BOX, seed=0, max_evaluations=300))


def test_ctrl_c_hands_over_the_result_so_far():
    with pytest.raises(ga.Interrupted) as caught:
        ga.minimize(failing(itertools.count(), 77, KeyboardInterrupt), BOX, seed=0)
    result = caught.value.result
    assert (result.nfev, result.fun, result.success, result.reason) == (
        77,
        cost(result.x),
        False,
        "interrupted",
    )


@pytest.mark.parametrize("line", range(1, 400, 13))
def test_ctrl_c_between_any_two_lines_leaves_a_whole_state(tmp_path, line):
    lines, options = itertools.count(), {"seed": 0, "max_evaluations": 200}

    def tracer(frame, event, argument):
        if event == "line" and frame.f_globals.get("__name__", "").startswith("ga.") and next(lines) == line:
            raise KeyboardInterrupt
        return tracer

    unbroken, previous = ga.minimize(cost, BOX, **options), sys.gettrace()
    options |= {"checkpoint": tmp_path / "run.ga", "resume": True}
    with pytest.raises(ga.Interrupted):
        ga.minimize(cost, BOX, callback=lambda result: sys.settrace(tracer), **options)
    sys.settrace(previous)
    assert_same(ga.minimize(cost, BOX, **options), unbroken)


KILLED_IN_A_SAVE = """
import os, signal, sys
import ga

saves = iter(range(99))
os.fsync = lambda file: next(saves) == 9 and os.kill(os.getpid(), signal.SIGKILL)
ga.minimize(ga.functions.rastrigin, [(-5, 5)] * 3, seed=0, checkpoint=sys.argv[1], checkpoint_seconds=0)
"""


def test_a_run_killed_in_a_save_resumes_exactly(tmp_path):
    path, seen = tmp_path / "run.ga", []
    assert (
        subprocess.run([sys.executable, "-c", KILLED_IN_A_SAVE, path], check=False).returncode
        == -signal.SIGKILL
    )
    resumed = ga.minimize(rastrigin, BOX, seed=0, checkpoint=path, resume=True, callback=seen.append)
    assert seen[0].nit > 0
    assert_same(resumed, ga.minimize(rastrigin, BOX, seed=0))


def test_a_finished_run_is_not_run_again_unless_its_limit_rises(tmp_path):
    options = {"checkpoint": tmp_path / "run.ga", "resume": True}
    first = ga.minimize(rastrigin, BOX, max_evaluations=500, **options)
    assert_same(first, ga.minimize(rastrigin, BOX, max_evaluations=500, **options))
    longer = ga.minimize(rastrigin, BOX, max_evaluations=900, **options)
    assert longer.nfev == 900 and np.array_equal(longer.history.table[: first.nit], first.history.table[:-1])


@pytest.mark.parametrize("optimize", [ga.minimize, ga.maximize])
@pytest.mark.parametrize(
    "edit",
    [
        {"objective": lambda x: rastrigin(x - 1)},
        {"objective": lambda x: 1.001 * rastrigin(x)},
        {"constraints": lambda x: 9 - x[0]},
    ],
)
def test_an_edited_problem_is_noticed_and_the_checkpoint_kept(tmp_path, optimize, edit):
    path = tmp_path / "run.ga"
    options = {"objective": rastrigin, "genome": BOX, "max_evaluations": 900, "seed": 0, "checkpoint": path}
    optimize(**options, x0=[0, 0, 0])
    before = path.read_bytes()
    with pytest.raises(ValueError, match=r"changed since .*run.ga was saved: at .* was .*, and is now"):
        optimize(**options | edit, resume=True)
    assert path.read_bytes() == before


@pytest.mark.parametrize("noisy", [False, True])
def test_noise_is_not_taken_for_an_edit(tmp_path, noisy):
    rng = np.random.default_rng(0)
    options = {"checkpoint": tmp_path / "run.ga", "resume": True, "noisy": noisy, "seed": 0}
    for budget in (300, 600, 900):
        ga.minimize(lambda x: cost(x) + rng.normal(), BOX, max_evaluations=budget, **options)
    with pytest.raises(ValueError, match="changed since"):
        ga.minimize(lambda x: cost(x) + rng.normal(50), BOX, **options)


def test_a_checkpoint_that_cannot_be_saved_hands_over_the_result(tmp_path):
    (folder := tmp_path / "gone").mkdir()
    with pytest.raises(ga.SaveError, match=r"run\.ga") as caught:
        ga.minimize(cost, BOX, checkpoint=folder / "run.ga", callback=lambda now: not folder.rmdir())
    assert caught.value.result.fun == cost(caught.value.result.x)


def test_ask_and_tell_resumes_exactly(tmp_path):
    live, restored = ga.GeneticAlgorithm(BOX), ga.GeneticAlgorithm(BOX)
    for _ in range(9):
        live.tell(rastrigin(live.ask()))
    asked = live.ask()
    live.save(tmp_path / "search.ga")
    restored.restore(tmp_path / "search.ga")
    assert np.array_equal(restored.ask(), asked)


def test_an_unusable_path_is_reported_before_any_evaluation(tmp_path):
    (taken := tmp_path / "taken").write_text("mine")
    for path, cause in [
        (taken, "exists"),
        (tmp_path, "is a folder"),
        (tmp_path / "no" / "run.ga", "cannot write"),
    ]:
        with pytest.raises(OSError, match=cause):
            ga.minimize(lambda x: 1 / 0, BOX, checkpoint=path)
    with pytest.raises(ValueError, match=r"taken.*some other kind of file"):
        ga.minimize(lambda x: 1 / 0, BOX, checkpoint=taken, resume=True)
    assert taken.read_text() == "mine"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("checkpoints") / "run.ga"
    ga.minimize(rastrigin, BOX, seed=0, max_generations=5, checkpoint=path)
    return path


def restore(path):
    search = ga.GeneticAlgorithm(BOX, seed=0, label="minimize")
    search.restore(path)
    return search


@pytest.mark.parametrize(
    ("optimize", "genome", "options", "cause"),
    [
        (ga.maximize, BOX, {"seed": 0}, "label is minimize, not maximize"),
        (ga.minimize, [(-5, 6)] * 3, {"seed": 0}, "genome is Reals"),
        (ga.minimize, BOX, {"seed": 1}, "seed is 0, not 1"),
        (ga.minimize, BOX, {"seed": 0, "crossover": ga.SBX()}, "crossover is None, not SBX"),
    ],
)
def test_another_searchs_checkpoint_is_refused(saved, optimize, genome, options, cause):
    with pytest.raises(ValueError, match=f"run.ga.*{cause}"):
        optimize(rastrigin, genome, checkpoint=saved, resume=True, **options)


@pytest.mark.parametrize(
    ("kind", "version", "cause"),
    [
        ("GA checkpoint", 3, "upgrade"),
        ("saved agent", 1, "holds a saved agent"),
    ],
)
def test_a_newer_or_foreign_file_is_refused(tmp_path, kind, version, cause):
    with (tmp_path / "bad.ga").open("wb") as file:
        write_archive(file, kind, version, {}, {})
    with pytest.raises(ValueError, match=f"bad.ga.*{cause}"):
        restore(tmp_path / "bad.ga")


@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255), st.booleans())
def test_a_cut_or_altered_file_is_refused_unless_nothing_that_counts_changed(saved, share, mask, cut):
    data = bytearray(saved.read_bytes())
    place = int(share * len(data))
    data[place] ^= mask
    (damaged := saved.with_name("damaged.ga")).write_bytes(data[:place] if cut else data)
    try:
        search = restore(damaged)
    except ValueError as error:
        assert "damaged.ga" in str(error)
    else:
        assert not cut and np.array_equal(search.ask(), restore(saved).ask())


@pytest.mark.parametrize(
    ("genome", "evaluations", "last"),
    [
        ([(-5, 5)] * 2, 9000, "differential"),
        (ga.Bits(24), 3000, "linkage"),
        (ga.Permutation(9), 900, "annealing"),
    ],
)
@pytest.mark.slow
def test_every_method_resumes_exactly(tmp_path, genome, evaluations, last):
    live, asks = ga.GeneticAlgorithm(genome, seed=0), itertools.count()
    twin = ga.GeneticAlgorithm(genome, seed=0)
    while live.evaluations < evaluations:
        if next(asks) % 13 == 0:
            live.save(tmp_path / "search.ga")
            (twin := ga.GeneticAlgorithm(genome, seed=0)).restore(tmp_path / "search.ga")
        rows = live.ask(17)
        assert np.array_equal(rows, twin.ask(17))
        for search in (live, twin):
            search.tell([cost(row) for row in rows])
    assert last in live.method


def test_a_vectorized_run_with_a_nan_resumes_once_nan_counts_as_worst(tmp_path):
    def holed(x):
        return np.where(x[:, 0] > 4.9, np.nan, rastrigin(x))

    options = {"seed": 0, "max_evaluations": 600, "vectorized": True}
    with pytest.raises(ValueError, match="NaN"):
        ga.minimize(holed, BOX, checkpoint=tmp_path / "run.ga", **options)
    resumed = ga.minimize(holed, BOX, checkpoint=tmp_path / "run.ga", resume=True, nan="worst", **options)
    assert_same(resumed, ga.minimize(holed, BOX, nan="worst", **options))
