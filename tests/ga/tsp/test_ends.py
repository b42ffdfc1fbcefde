import itertools
from dataclasses import replace

import numpy as np
import pytest

import ga
from ga import tsp


@pytest.mark.parametrize("cities", [2, 3, 7])
@pytest.mark.parametrize("symmetric", [True, False])
@pytest.mark.parametrize("start", [None, 1])
@pytest.mark.parametrize("options", [{"workers": 1}, {"mutation": ga.Swap(), "max_generations": 60}])
def test_the_path_to_a_given_end_is_the_shortest(cities, symmetric, start, options):
    matrix = np.random.default_rng(cities).integers(1, 99, (cities, cities))
    problem = tsp.Problem.from_matrix(matrix + symmetric * matrix.T)
    paths = [
        path for path in itertools.permutations(range(cities)) if start in (None, path[0]) and path[-1] == 0
    ]
    route = tsp.solve(problem, start=start, end=0, seed=0, **options)
    assert tuple(route.tour) in paths and not route.closed
    assert route.length == problem.lengths(paths, closed=False).min()
    assert ("textbook" in route.method) == ("mutation" in options)


def test_a_route_that_ends_at_its_start_is_closed():
    route = tsp.solve(tsp.Problem.random(9, seed=0), start=4, end=4)
    assert route.closed and route.tour[0] == 4


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"end": 9}, "end must be an integer from 0 to 8"),
        ({"end": 3, "closed": True}, "open if it ends elsewhere"),
        ({"start": 0, "end": 2}, "branch or close a loop"),
        ({"end": 1}, "branch or close a loop"),
        ({"crossover": "eax", "mutation": ga.Swap()}, "eax has its own mutation"),
    ],
)
def test_impossible_routes_are_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        tsp.solve(replace(tsp.Problem.random(9, seed=0), fixed_edges=[(0, 1), (1, 2)]), **options)


@pytest.mark.parametrize(
    ("edges", "options", "cause"),
    [
        ([(0, 1), (1, 2), (2, 0)], {}, "close a loop"),
        ([(0, 1), (0, 2), (0, 3)], {}, "branch"),
        ([(0, 1), (1, 2), (2, 3)], {"start": 0, "end": 3}, "close a loop"),
        ([(0, -1)], {}, "a fixed edge's city must be an integer from 0 to 3"),
    ],
)
def test_impossible_fixed_edges_are_refused(edges, options, cause):
    with pytest.raises(ValueError, match=cause):
        tsp.solve(replace(tsp.Problem.random(4, seed=0), fixed_edges=edges), **options)


def test_a_checkpoint_of_a_path_to_another_end_is_refused(tmp_path):
    problem, options = tsp.Problem.random(9, seed=0), {"checkpoint": tmp_path / "run.ga", "resume": True}
    tsp.solve(problem, start=0, end=3, **options)
    with pytest.raises(ValueError, match="0 to 3"):
        tsp.solve(problem, start=0, closed=False, **options)
