"""Checkpoints that releases 0.1.0 (format version 1) and 0.2.0 (version 2) wrote.

All but "finished" and "plain" stopped within a generation.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest

import ga
from ga.functions import rastrigin

BOX = [(-5, 5)] * 3
MIXED = ga.Mixed(r=ga.Real(0.1, 5, log=True), n=ga.Integer(-5, 5), c=ga.Choice(["a", "b"]))
SEARCHES = {
    "begun": (BOX, {}),
    "textbook": (BOX, {"crossover": ga.SBX(), "population_size": 20}),
    "differential": (BOX, {}),
    "bits": (ga.Bits(30), {}),
    "permutation": (ga.Permutation(9), {}),
    "mixed": (MIXED, {}),
    "constrained": (BOX, {"constraints": lambda x: 4.5 - x[0]}),
    "noisy": (BOX, {"noisy": True}),
}


def cost(x):
    x = np.array([x["r"], x["n"], x["c"] == "b"]) if isinstance(x, dict) else x
    return rastrigin(x - np.arange(len(x)) / 3)


@pytest.fixture
def copied(tmp_path):
    def copy(name, version=1):
        path = shutil.copy(Path(__file__).with_name(f"version{version}") / f"{name}.ga", tmp_path)
        with np.load(path) as members:
            return path, dict(members)

    return copy


@pytest.mark.parametrize("name", SEARCHES)
def test_an_unfinished_run_opens_whole_and_finishes(copied, name):
    (path, old), (genome, options) = copied(name), SEARCHES[name]
    settings = {key: value for key, value in options.items() if key != "constraints"}
    search = ga.GeneticAlgorithm(genome, seed=0, label="minimize", budget=600, **settings)
    search.restore(path)
    assert search.evaluations == (5 if name == "begun" else 171)
    for key, array in old.items():
        if key.startswith("memory/") and key != "memory/epoch":
            assert np.array_equal(search.state.memory[key.removeprefix("memory/")], array)
    if name != "begun":
        assert np.array_equal(search.state.population.genes, old["population/genes"])

    options = options | {"seed": 0, "max_evaluations": 600, "checkpoint": path, "resume": True}
    result = ga.minimize(cost, genome, **options)
    assert result.nfev == 600 and result.feasible and result.fun == pytest.approx(cost(result.x))
    assert np.array_equal(result.history.table[: len(old["history"])], old["history"])
    assert ga.minimize(cost, genome, **options).fun == result.fun  # from the new format


def test_a_finished_run_gives_its_result_and_can_go_on(copied):
    path, old = copied("finished")
    options = {"seed": 0, "checkpoint": path, "resume": True}
    with pytest.raises(ValueError, match="changed since"):
        ga.maximize(rastrigin, BOX, max_evaluations=200, **options)
    result = ga.maximize(cost, BOX, max_evaluations=200, **options)
    assert (result.nfev, result.fun) == (200, -old["best/scores"][0, 0])
    assert ga.maximize(cost, BOX, max_evaluations=2000, **options).fun > result.fun


def test_a_run_stopped_between_generations_goes_on(copied):
    options = {"seed": 0, "max_evaluations": 200, "checkpoint": copied("plain")[0], "resume": True}
    result = ga.minimize(rastrigin, BOX, callback=lambda now: True, **options)
    assert result.nit == 4 and result.fun == rastrigin(result.x)


@pytest.mark.parametrize(
    ("name", "options"),
    [("eax", {}), ("path", {"closed": False, "start": 3}), ("order", {"crossover": "order"})],
)
def test_a_tour_is_finished(copied, name, options):
    (path, old), problem = copied(name), ga.tsp.Problem.random(60, seed=0)
    options = options | {"seed": 0, "population_size": 8, "max_generations": 30, "workers": 1}
    route = ga.tsp.solve(problem, checkpoint=path, resume=True, **options)
    assert np.array_equal(route.history.table[:2], old["history"])
    assert route.nit > 1 and route.length <= old["history"][-1, 1]


# Each is named after the method that was at work, or after what is special in the search.
VERSION_2 = {
    **dict.fromkeys(("descent", "coordinates", "cma"), (BOX, {})),
    **dict.fromkeys(("climbing", "bits", "linkage"), (ga.Bits(30), {})),
    "annealing": (ga.Permutation(9), {}),
    "mixed": (MIXED, {}),
    "constrained": (ga.Reals(BOX, integrality=[1, 0, 0]), {"constraints": lambda x: 4.5 - x[0]}),
    "noisy": (BOX, {"noisy": True}),
    "textbook": SEARCHES["textbook"],
    "pareto": (BOX, {"population_size": 20}),
}


@pytest.mark.parametrize("name", VERSION_2)
def test_a_run_of_version_2_opens_whole_and_goes_on(copied, name):
    path, old = copied(name, version=2)
    genome, options = VERSION_2[name]
    optimize = ga.pareto if name == "pareto" else ga.minimize
    objective = (lambda x: (cost(x), cost(x + 1), x[0])) if name == "pareto" else cost
    options = options | {"seed": 0, "max_evaluations": 3000, "checkpoint": path, "resume": True}

    optimize(objective, genome, max_generations=0, **options)  # reads the file and writes it again
    with np.load(path) as again:
        assert set(again) == set(old)
        assert all(np.array_equal(again[key], old[key]) for key in old)

    generations = len(old["history"]) + 10
    result = optimize(objective, genome, max_generations=generations, **options)
    assert result.nit == generations and result.history.best[-1] <= old["history"][-1, 1] + 1e-9
    assert np.array_equal(result.history.table[: len(old["history"])], old["history"])
