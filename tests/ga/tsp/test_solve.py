import itertools
import signal
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ga
from ga import tsp
from ga.tsp import Problem
from ga.tsp.problem import Metric


def shortest(problem, closed, start):
    def lawful(tour):
        legs = set(itertools.pairwise(tour + tour[:closed]))
        legs |= {leg[::-1] for leg in legs if problem.symmetric}
        return start in (None, tour[0]) and legs.issuperset(problem.fixed_edges)

    tours = list(filter(lawful, itertools.permutations(range(len(problem)))))
    return problem.lengths(tours, closed=closed).min(), tours


@settings(max_examples=100)
@given(
    st.integers(1, 7),
    st.sampled_from(["points", "symmetric", "asymmetric", "roadless"]),
    st.tuples(st.booleans(), st.booleans(), st.booleans()),
    st.integers(0, 2**32),
)
def test_small_problems_of_every_kind_match_brute_force(cities, kind, choices, seed):
    closed, pinned, fixed = choices
    matrix = np.random.default_rng(seed).integers(-3, 20, (cities, cities)).astype(float)
    values = {
        "points": matrix[:, :2],
        "symmetric": matrix + matrix.T,
        "asymmetric": matrix,
        "roadless": np.where(matrix > 12, np.inf, matrix),
    }[kind]
    metric = Metric.EUCLIDEAN if kind == "points" else Metric.MATRIX
    problem = Problem(metric=metric, values=values, fixed_edges=[(1, 0)] if fixed and cities > 2 else [])
    start = cities - 1 if pinned else None
    route = tsp.solve(problem, closed=closed, start=start, population_size=40, seed=seed)
    length, lawful = shortest(problem, closed, start)
    assert tuple(route.tour) in lawful
    assert route.length == problem.length(route.tour, closed=closed) == pytest.approx(length)
    assert route.success == np.isfinite(length)


@pytest.mark.parametrize(
    "name", ["gr96.tsp", "si175.tsp", "ftv170.atsp", "br17.atsp", "pcb442.tsp", "rat783.tsp"]
)
def test_defaults_find_the_optimum(tsplib, optima, name):
    assert tsp.solve(tsp.load(tsplib / name), seed=0).length == optima[name.split(".")[0]]


def test_crossover_reaches_a_known_optimum_that_local_search_misses():
    grid = Problem.from_coordinates(list(itertools.product(range(30), range(30))))
    route = tsp.solve(grid, population_size=30, seed=0)
    assert route.history.best[0] > route.history.best[-1] == route.length == 900
    assert (np.diff(route.history.best) <= 0).all()


def test_many_stops_at_each_address_cost_nothing():
    addresses = Problem.random(25, seed=0)
    stops = Problem.from_coordinates(np.tile(addresses.values, (50, 1)))
    expected = tsp.solve(addresses, seed=0).length
    assert tsp.solve(stops, population_size=30, seed=0).length == pytest.approx(expected)


@pytest.mark.parametrize("huge", [1e15, 2**63, 1e100])
def test_a_huge_number_for_no_road_gives_the_same_tour_as_infinity(huge):
    points = Problem.random(60, seed=0).values
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    expected, found = (
        tsp.solve(Problem.from_matrix(np.where(distances > 500, no_road, distances)), seed=0).length
        for no_road in (np.inf, huge)
    )
    assert found == expected < 7_000


def test_a_seed_gives_the_same_run_on_any_number_of_threads():
    problem = Problem.random(600, seed=0)
    first, *others = (tsp.solve(problem, population_size=60, workers=n, seed=1) for n in (1, 2, 5))
    for other in others:
        assert np.array_equal(other.tour, first.tour)
        assert np.array_equal(other.history.table, first.history.table)


def test_memory_is_linear_in_the_cities():
    def peak(cities):
        problem = Problem.random(cities, seed=0)
        tracemalloc.start()
        try:
            tsp.solve(problem, population_size=2, max_generations=1, workers=1)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(5)  # compiles
    assert peak(9_000) < 3.5 * peak(3_000) < 20e6


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"target": 1e9}, ga.Reason.TARGET),
        ({"max_generations": 2}, ga.Reason.GENERATIONS),
        ({"max_seconds": 0}, ga.Reason.TIME),
        ({"callback": lambda route: len(route.names) == 500}, ga.Reason.CALLBACK),
        ({"callback": lambda route: signal.raise_signal(signal.SIGINT)}, ga.Reason.INTERRUPTED),
    ],
)
@pytest.mark.parametrize("crossover", ["eax", "order"])
def test_every_ending_returns_the_best_tour_so_far(crossover, options, reason):
    problem = Problem.random(500, seed=0)
    route = tsp.solve(problem, crossover=crossover, population_size=20, seed=0, **options)
    assert route.reason is reason
    assert route.length == problem.length(route.tour) == route.history.best[-1]


@pytest.mark.parametrize("crossover", ["order", "PMX", "cycle", ga.Order(rate=0.5)])
@pytest.mark.parametrize(("closed", "start"), [(True, None), (False, None), (False, 3)])
def test_the_textbook_crossovers_solve_a_small_problem(crossover, closed, start):
    problem = Problem.random(6, seed=0)
    route = tsp.solve(problem, crossover=crossover, closed=closed, start=start, max_generations=40, seed=0)
    assert route.length == pytest.approx(shortest(problem, closed, start)[0])
    assert start in (None, route.tour[0])


def test_order_crossover_beats_pmx_and_cycle_on_olivers_cities(tsplib):
    problem = tsp.load(tsplib / "oliver30.tsp")
    means = {
        name: np.mean(
            [tsp.solve(problem, crossover=name, max_generations=200, seed=s).length for s in range(10)]
        )
        for name in ("order", "pmx", "cycle")
    }
    assert means["order"] < min(means["pmx"], means["cycle"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_second": 1}, "did you mean 'max_seconds'"),
        ({"crossover": "pmz"}, "did you mean 'pmx'"),
        ({"start": 5}, "start must be an integer from 0 to 4"),
        ({"population_size": 1}, "population_size must be"),
        ({"population_size": 500_000}, "population_size must be an integer from 2 to 10,000"),
        ({"workers": 0}, "workers"),
        ({"resume": True}, "resume needs a checkpoint"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        tsp.solve(Problem.random(5), **options)
