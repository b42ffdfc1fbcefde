import math

import networkx as nx
import numpy as np
import pytest

from ga import tsp
from ga.tsp import Problem


def test_coordinates_give_exact_distances():
    problem = Problem.from_coordinates([[0, 0], [1, 1], [1, 0]])
    assert problem.length([0, 1, 2]) == pytest.approx(2 + math.sqrt(2), rel=1e-15)
    assert problem.length([0, 2, 1], closed=False) == 2


def test_latitudes_and_longitudes_give_great_circle_kilometres():
    problem = Problem.from_coordinates([[0, 179.5], [0, -179.5], [90, 0]], geographic=True)
    assert problem.length([0, 1, 2]) == pytest.approx(6371.0088 * math.radians(181))


def test_a_matrix_is_read_from_row_to_column_and_copied():
    matrix = np.array([[np.nan, 1, 10], [10, 7, 1], [1, 10, 0]])
    problem = Problem.from_matrix(matrix)
    matrix[:] = 0
    assert (problem.length([0, 1, 2]), problem.length([2, 1, 0])) == (3, 30)


def test_a_graphs_missing_edges_are_shortest_paths():
    graph = nx.MultiGraph()
    graph.add_weighted_edges_from([("a", "b", 1), ("a", "b", 5), ("b", "c", 2), ("a", "c", 9), ("c", "d", 4)])
    problem = Problem.from_graph(graph)
    assert problem.names == ("a", "b", "c", "d")
    assert problem.values[0].tolist() == [0, 1, 9, 7]


def test_a_complete_graph_keeps_its_weights():
    graph = nx.Graph()
    graph.add_weighted_edges_from([(0, 1, 1), (1, 2, 0), (0, 2, 9)])
    assert Problem.from_graph(graph).values.tolist() == [[0, 1, 9], [1, 0, 0], [9, 0, 0]]


def test_a_directed_graph_is_followed_forwards():
    graph = nx.DiGraph()
    nx.add_cycle(graph, "abcde", minutes=2)
    route = tsp.solve(Problem.from_graph(graph, weight="minutes"), start=2)
    assert ("".join(route.names), route.length) == ("cdeab", 10)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Problem.from_coordinates([1, 2]), "one row a city"),
        (lambda: Problem.from_coordinates(np.empty((0, 2))), "1 to 100,000 cities"),
        (lambda: Problem.from_coordinates([[0, 0], [1, np.inf]]), "row 1, column 1 is inf"),
        (lambda: Problem.from_coordinates([[0, 0]], names="ab"), "2 names for 1 cities"),
        (lambda: Problem.from_coordinates([[120, 0]], geographic=True), "not a latitude"),
        (lambda: Problem.from_matrix([[0, 1, 2]]), "square"),
        (lambda: Problem.from_matrix([[0, np.nan], [1, 0]]), "row 0, column 1 is nan"),
        (lambda: Problem.from_matrix(np.broadcast_to(1.0, (10**6, 10**6))), "1 to 5,000 cities"),
        (lambda: Problem.random(10**12), "1 to 100,000 cities"),
        (lambda: Problem.from_graph(nx.path_graph(3)), "edge 0–1 needs a finite 'weight'"),
        (lambda: Problem.from_graph(nx.empty_graph(2)), "no path from 0 to 1"),
    ],
)
def test_bad_problems_are_refused(build, message):
    with pytest.raises(ValueError, match=message):
        build()


@pytest.mark.parametrize(
    "tour", [[0, 1], [1, 2, 3], [0, 0, 1], [0, 1, -1], [0, 1, 2, 0], [0, 1.5, 2], [[0, 1, 2]]]
)
def test_only_a_whole_tour_is_measured(tour):
    with pytest.raises(ValueError, match="each of the cities 0 to 2 once"):
        Problem.random(3).length(tour)
