import numpy as np
import pytest

import ga
from ga.population import Population
from ga.support.rng import seeded


def population(costs, violations=0):
    """Make members whose one gene is their cost."""
    costs = np.array(costs, float)
    return Population(costs[:, None].copy(), np.array(np.broadcast_arrays(costs, violations, 1)))


def survivors(survival, members, children, seed=0):
    result = survival.survivors(population(members), population(children), ga.Reals([(0, 100)]), seeded(seed))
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
    assert survival.brood(4) == 2
    outcomes = {tuple(survivors(survival, [4, 1, 5, 3], [8, 9], seed)) for seed in range(30)}
    assert outcomes == {(1, 3, 8, 9), (1, 4, 8, 9), (1, 5, 8, 9)}


def test_the_feasible_come_first_and_then_the_least_infeasible():
    members = population([0, 1e30, -5, 2, 2], violations=[1e-9, 0, 3, 0, 0])
    assert members.standing().tolist() == [2, 1, 3, 0, 0]
