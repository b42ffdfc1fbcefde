"""The search's kernels, against naive references."""

import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ga.kernels import seeded
from ga.tsp import Problem
from ga.tsp.eax import apply_e_set, empty_workspace, find_ab_cycles, merge_subtours, revert
from ga.tsp.local_search import all_active, construct, copy_links, empty_tour, follow, improve, link
from ga.tsp.network import FORBIDDEN, Ends, cost, neighbour_search, to_network, tour_cost
from ga.tsp.population import empty_frequencies, entropy_change, recount
from ga.tsp.problem import Metric

SEEDS = st.integers(0, 2**32)


def prepared(problem, closed=True):
    network = to_network(problem, Ends(closed, None))
    neighbour_search(network)(0, len(network.fixed))
    return network


def is_feasible(network, order):
    """It lists each node once, keeps the fixed edges and has no forbidden one."""
    legs = {frozenset(leg) for leg in zip(order, np.roll(order, 1), strict=True)}
    fixed = {
        frozenset((node, other)) for node, pair in enumerate(network.fixed) for other in pair if other >= 0
    }
    is_whole = sorted(order) == list(range(len(network.fixed)))
    return is_whole and fixed <= legs and all(cost(network, *leg) < FORBIDDEN for leg in legs)


def random_links(count, nodes, seed):
    generator, population = np.random.default_rng(seed), np.empty((count, nodes, 2), np.int32)
    for links in population:
        link(generator.permutation(nodes), links)
    return population


def edges(links):
    return {frozenset((node, other)) for node, pair in enumerate(links.tolist()) for other in pair}


def cycles_of(a, b, space, seed):
    found = find_ab_cycles(a, b, space.cycles, len(a), seeded(seed))
    return np.split(space.cycles.nodes, space.cycles.bounds[1 : found + 1])[:-1]


@pytest.mark.parametrize("closed", [True, False])
@pytest.mark.parametrize("metric", Metric)
def test_neighbours_are_the_cheapest_edges(metric, closed):
    values = np.random.default_rng(0).uniform(-80, 80, (150, 150 if metric is Metric.MATRIX else 2))
    network = prepared(Problem(metric=metric, values=values), closed)
    for node, (others, costs) in enumerate(zip(network.neighbours, network.neighbour_costs, strict=True)):
        assert costs.tolist() == sorted(np.delete(network.table[node], node))[: len(costs)]
        assert costs.tolist() == network.table[node, others].tolist()
        assert len({node, *others}) == len(others) + 1


@given(st.integers(4, 40), st.booleans(), SEEDS)
def test_local_search_shortens_a_tour_and_keeps_it_lawful(cities, symmetric, seed):
    matrix = np.random.default_rng(seed).integers(0, 50, (cities, cities))
    values = matrix + matrix.T if symmetric else matrix
    network = prepared(Problem(metric=Metric.MATRIX, values=values, fixed_edges=[(0, 2), (2, 1)]))
    tour = empty_tour(len(network.fixed))
    construct(network, tour, seeded(seed))
    before = tour_cost(network, tour.order)
    improve(network, tour, all_active(len(tour.order), np.zeros(1, bool)))
    assert is_feasible(network, tour.order)
    assert tour.position[tour.order].tolist() == list(range(len(tour.order)))
    assert tour_cost(network, tour.order) <= before


@given(st.integers(4, 40), SEEDS)
def test_ab_cycles_alternate_and_share_out_the_parents_differences(nodes, seed):
    a, b = random_links(2, nodes, seed)
    cycles = cycles_of(a, b, empty_workspace(nodes), seed)
    for side, expected in enumerate([edges(a) - edges(b), edges(b) - edges(a)]):
        walked = [
            frozenset(edge) for cycle in cycles for edge in np.roll(cycle, -side).reshape(-1, 2).tolist()
        ]
        assert Counter(walked) == Counter(expected)


@given(st.integers(5, 40), SEEDS)
def test_a_child_is_one_tour_whose_cost_and_entropy_are_as_reckoned(nodes, seed):
    def entropy(tours):
        return -sum(n / 4 * math.log(n / 4) for n in Counter(e for t in tours for e in edges(t)).values())

    network = prepared(Problem.random(nodes, seed))
    former, *population = random_links(5, nodes, seed)
    (a, b), space, frequencies = population[:2], empty_workspace(nodes), empty_frequencies(4, nodes)
    for links in (former, *population[1:]):
        recount(frequencies, np.full_like(links, -1), links)
    recount(frequencies, former, a)
    follow(a, space.child.parent)
    copy_links(a, space.child.links)
    for cycle in cycles_of(a, b, space, seed):
        saving = apply_e_set(network, space.child, cycle)
        swapped = sum(cost(network, *edge) for edge in edges(space.child.links))
        assert saving == tour_cost(network, space.child.parent.order) - swapped
        added = merge_subtours(network, space.child, space.subtours)
        tour = empty_tour(nodes)
        follow(space.child.links, tour)
        assert is_feasible(network, tour.order)
        assert tour_cost(network, tour.order) == swapped + added
        expected = entropy([space.child.links, *population[1:]]) - entropy(population)
        assert entropy_change(frequencies, a, space.child) == pytest.approx(expected)
        revert(space.child, a)
        assert np.array_equal(space.child.links, a)
