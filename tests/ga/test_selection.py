import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ga
from ga.kernels import seeded
from ga.population import Individuals
from ga.selection import weights

X_SQUARED = np.array([169.0, 576, 64, 361])
SCALINGS = [None, ga.LinearScaling(), ga.SigmaTruncation(), ga.Window(3)]
SELECTIONS = [
    ga.Tournament(),
    ga.BestTwoOf(),
    ga.Rank(),
    *map(ga.Roulette, SCALINGS),
    ga.StochasticUniversal(),
]


def shares(selection, costs, count=40_000):
    parents = selection.select(np.array(costs, float), count, ga.History(), seeded(0))
    return np.bincount(parents, minlength=len(costs)) / count


def test_roulette_shares_are_the_slides():
    assert shares(ga.Roulette(), [-3, -1, -2]) == pytest.approx([3 / 6, 1 / 6, 2 / 6], abs=0.01)


def test_expected_value_selection_rounds_each_expectation():
    expected = 4 * X_SQUARED / X_SQUARED.sum()
    copies = np.array(
        [
            np.bincount(
                ga.StochasticUniversal().select(-X_SQUARED, 4, ga.History(), seeded(seed)), minlength=4
            )
            for seed in range(300)
        ]
    )
    assert (np.abs(copies - expected) < 1).all()
    assert copies.mean(axis=0) == pytest.approx(expected, abs=0.08)
    assert np.median(copies, axis=0).tolist() == [1, 2, 0, 1]


def test_tournament_rank_and_best_two_follow_their_formulas():
    assert shares(ga.Tournament(2), [1, 2, 3, 4]) == pytest.approx(np.array([7, 5, 3, 1]) / 16, abs=0.01)
    assert shares(ga.Rank(2.0), [30, 1, 2]) == pytest.approx([0, 2 / 3, 1 / 3], abs=0.001)
    assert shares(ga.Rank(2.0), [5, 5, 9]) == pytest.approx([0.5, 0.5, 0], abs=0.001)
    assert shares(ga.BestTwoOf(5), range(6)) == pytest.approx(np.array([5, 5, 2, 0, 0, 0]) / 12, abs=0.01)


@pytest.mark.parametrize(
    ("raw", "scaled"),
    [
        (X_SQUARED, [165.079, 585, 56.746, 363.175]),
        ([1, 9, 10, 10], [0, 9.231, 10.385, 10.385]),
        ([7, 7, 7], [7, 7, 7]),
    ],
)
def test_linear_scaling_gives_the_worked_values(raw, scaled):
    assert ga.LinearScaling(2).fitness(-np.array(raw, float), ga.History()) == pytest.approx(scaled, abs=1e-3)


def test_sigma_truncation_measures_from_the_mean():
    costs = np.array([2.0, 4, 4, 4, 5, 5, 7, 9])  # mean 5, deviation 2
    assert ga.SigmaTruncation(1).fitness(costs, ga.History()) == pytest.approx([5, 3, 3, 3, 2, 2, 0, 0])


def test_a_window_measures_from_the_recent_worst():
    history, costs = ga.History(), np.array([1.0, 3.0])
    for population in (100 * costs, 10 * costs, costs):
        history = history.extended(population, population, population.min(), True)
    fitness = [ga.Window(size).fitness(costs, history).tolist() for size in (1, 2, None)]
    assert fitness == [[2, 0], [29, 27], [299, 297]]


@pytest.mark.parametrize("selection", SELECTIONS, ids=repr)
@pytest.mark.parametrize("offset", [-1000, -2, 0, 1000])
def test_lower_costs_are_favoured_whatever_their_sign(selection, offset):
    drawn = shares(selection, offset + np.array([0, 100, 200, 300, 400, 500, np.inf]))
    assert drawn[0] > drawn[3] >= drawn[6]


@pytest.mark.parametrize("selection", SELECTIONS, ids=repr)
@pytest.mark.parametrize("cost", [0, -3, 3, np.inf, -np.inf])
def test_equal_costs_share_alike(selection, cost):
    assert shares(selection, [cost] * 4) == pytest.approx([0.25] * 4, abs=0.015)


@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=6), st.sampled_from(SCALINGS))
def test_weights_are_usable_for_any_costs(costs, scaling):
    costs = np.array(costs)
    given = weights(costs, scaling, ga.History())
    assert given[costs.argmin()] == 1
    assert (np.diff(given[costs.argsort()]) <= 0).all()
    assert given.min() >= 0


def individuals(costs, violations=0):
    """Make members whose one gene is their cost."""
    costs = np.array(costs, float)
    return Individuals(costs[:, None].copy(), np.array(np.broadcast_arrays(costs, violations, 1)))


def survivors(survival, members, children, seed=0):
    result = survival.survivors(
        individuals(members), individuals(children), ga.Reals([(0, 100)]), seeded(seed)
    )
    assert result.genes[:, 0].tolist() == result.costs.tolist()
    return sorted(result.costs.tolist())


@pytest.mark.parametrize(
    ("survival", "children", "expected"),
    [
        (ga.Generational(), [9, 6, 7, 8], [6, 7, 8, 9]),
        (ga.Generational(elites=1), [7, 9, 6, 8], [1, 6, 7, 8]),
        (ga.Generational(elites=2), [9, 6, 7, 8], [1, 3, 6, 7]),
        (ga.Plus(), [9, 2, 7, 0], [0, 1, 2, 3]),
        (ga.SteadyState(), [2, 9], [1, 2, 3, 4]),
        (ga.SteadyState(replace="first_worse"), [2, 9], [1, 2, 4, 5]),
        (ga.Crowding(factor=100), [2.9, 5.5], [1, 2.9, 4, 5.5]),
    ],
)
def test_who_survives(survival, children, expected):
    assert survivors(survival, [4, 1, 5, 3], children) == expected


def test_a_generation_gap_replaces_random_members_but_no_elite():
    survival = ga.Generational(gap=0.5, elites=1)
    assert survival.offspring(4) == 2
    outcomes = {tuple(survivors(survival, [4, 1, 5, 3], [8, 9], seed)) for seed in range(30)}
    assert outcomes == {(1, 3, 8, 9), (1, 4, 8, 9), (1, 5, 8, 9)}


def test_the_feasible_come_first_and_then_the_least_infeasible():
    members = individuals([0, 1e30, -5, 2, 2], violations=[1e-9, 0, 3, 0, 0])
    assert members.standing().tolist() == [2, 1, 3, 0, 0]
