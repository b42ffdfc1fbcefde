"""What each method of the default search is there for."""

import copy
import gc
import threading
import time

import numpy as np
import pytest

import ga
from ga.functions import BUILT_IN, rastrigin, rosenbrock, sphere

BOX = [(-5, 5)] * 10
TURN = np.linalg.qr(np.random.default_rng(0).normal(size=(10, 10)))[0]


def solve(objective, genome, budget, target=1e-8, **options):
    result = ga.minimize(
        objective, genome, max_evaluations=budget, target=target, vectorized=True, seed=0, **options
    )
    assert result.success, (result.fun, result.method)
    return result


def valley(x):
    return sphere((x - 1) @ TURN * np.logspace(0, 3, 10))


@pytest.mark.parametrize(
    ("name", "target"),
    [("sphere", 1e-14), ("rastrigin", 0.001), ("rosenbrock", 13), ("ackley", 1e-6), ("griewank", 0.003)],
)
def test_shifted_functions_in_30_dimensions_are_solved(name, target):
    function, limit, _ = BUILT_IN[name]
    shift = np.linspace(-0.4, 0.4, 30) * limit
    solve(lambda x: function(x - shift), [(-limit, limit)] * 30, 100_000, target)


@pytest.mark.parametrize("genome", [BOX, ga.Integers([(-99, 99)] * 5)])
def test_a_generous_budget_does_not_slow_the_way_to_a_target(genome):
    assert len({solve(lambda x: sphere(x - 1), genome, budget).nfev for budget in (10**6, 10**8)}) == 1


def test_a_descent_follows_a_smooth_rotated_valley():
    assert solve(valley, BOX, 1500).method == "adaptive search: quasi-Newton descent"


def test_cma_es_follows_a_valley_that_has_no_gradient():
    assert "CMA-ES" in solve(lambda x: np.floor(np.log(valley(x) + 1e-99) * 20), BOX, 15_000, -360).method


def test_a_sum_of_terms_is_searched_one_variable_at_a_time():
    assert "each variable" in solve(lambda x: rastrigin(x - np.linspace(-3, 3, 10)), BOX, 2500).method


def test_differential_evolution_adapts_its_operators_to_the_problem():
    def axis_share(objective):
        search, shares = ga.GeneticAlgorithm(BOX, noisy=True, seed=0), []
        while search.generation < 300:
            search.tell(objective(search.ask()))
            along_genes, _, along_axes = search.state.memory["credit"][2]
            shares.append(along_axes / (along_genes + along_axes))
        return np.mean(shares)

    assert axis_share(rastrigin) < 0.5 < axis_share(valley)


@pytest.mark.parametrize("whole", [False, True])
def test_the_search_starts_around_x0(whole):
    def well(x):  # flat but for a small hollow, and without a gradient even there
        return np.minimum(np.abs(np.rint(x) - 1234).sum(axis=1), 900)

    solve(well, [(-1e4, 1e4)] * 4, 3000, 0, x0=[1200] * 4, integrality=[whole] * 4)


def test_the_last_evaluations_polish_the_reals_of_a_mixed_genome():
    result = ga.minimize(
        lambda x: rosenbrock(x[1:]) + x[0] ** 2,
        [(-2, 2)] * 3,
        integrality=[1, 0, 0],
        max_evaluations=600,
        seed=0,
    )
    assert result.fun < 1e-6


def test_several_equalities_are_followed():
    circle = {
        "type": "eq",
        "fun": lambda x: np.column_stack([sphere(x) - 10, x.sum(axis=1), x[:, 0] * x[:, 1] + 1]),
    }
    assert solve(lambda x: x[:, 2], BOX, 2000, -2.6, constraints=circle).feasible


@pytest.mark.filterwarnings("error")
def test_a_bound_is_approached_and_never_touched():
    result = ga.minimize(lambda x: (x * np.log(x)).sum() + 40 * x[0] - np.log(1 - x[1]), [(0, 1)] * 2, seed=0)
    assert 0 < result.x[0] < 1e-12


def test_noise_that_was_not_declared_does_not_hold_up_the_search():
    rng = np.random.default_rng(0)
    result = ga.minimize(lambda x: sphere(x - 1) + rng.normal(0, 0.01), BOX[:3], max_evaluations=300, seed=0)
    assert sphere(result.x - 1) < 0.05


def test_a_search_can_be_copied_within_a_descent_and_leaves_no_thread():
    gc.collect()
    search, before = ga.GeneticAlgorithm(BOX, seed=0), set(threading.enumerate())
    for _ in range(9):
        search.tell(valley(search.ask()))
    assert np.array_equal(copy.deepcopy(search).ask(), search.ask())
    del search
    gc.collect()
    deadline = time.monotonic() + 10
    while set(threading.enumerate()) - before and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not set(threading.enumerate()) - before


def test_bits_are_climbed():
    solve(lambda bits: -bits.sum(axis=1), ga.Bits(100), 300, -100)


def test_bits_that_belong_together_are_found_wherever_they_lie():
    groups = np.random.default_rng(0).permutation(50).reshape(10, 5)

    def traps(bits):
        ones = bits[:, groups].sum(axis=2)
        return -np.where(ones == 5, 5, 4 - ones).sum(axis=1)

    assert "linkage" in solve(traps, ga.Bits(50), 30_000, -50).method


def test_annealing_learns_what_matters_in_a_permutation():
    places = np.exp(2j * np.pi * np.random.default_rng(0).permutation(40) / 40)
    solve(
        lambda order: np.abs(places[order] - places[np.roll(order, 1, 1)]).sum(1),
        ga.Permutation(40),
        9000,
        6.28,
    )
    solve(lambda order: np.abs(order - np.arange(40)).sum(axis=1), ga.Permutation(40), 9000, 0)


@pytest.mark.parametrize("options", [{}, {"noisy": True}, {"mutation": ga.Gaussian()}])
def test_only_mended_solutions_are_evaluated(options):
    def objective(x):
        assert x.sum() == pytest.approx(1)
        return sphere(x - [0.5, 0.3, 0.2])

    result = ga.minimize(
        objective,
        [(0, 1)] * 3,
        repair=lambda x: (x + 1e-9) / (x + 1e-9).sum(),
        max_evaluations=1500,
        seed=0,
        **options,
    )
    assert result.x == pytest.approx([0.5, 0.3, 0.2], abs=0.02)
    assert result.method.startswith("textbook GA" if "mutation" in options else "adaptive search")


def test_what_a_repair_returns_is_checked():
    with pytest.raises(ValueError, match="what repair returns must hold only 0 and 1"):
        ga.minimize(sum, ga.Bits(4), repair=lambda bits: bits + 1)


@pytest.mark.parametrize("genome", [BOX[:3], ga.Bits(20), ga.Permutation(8), ga.Integers(BOX)])
@pytest.mark.parametrize("value", [np.inf, -np.inf, 1e308, 0.0])
@pytest.mark.filterwarnings("error")
def test_extreme_costs_break_no_method_and_no_checkpoint(tmp_path, genome, value):
    def objective(x):
        return value if x[0] > x[1] else float(sphere(x))

    for budget in (700, 1400):
        result = ga.minimize(
            objective, genome, max_evaluations=budget, checkpoint=tmp_path / "run.ga", resume=True, seed=0
        )
    assert result.fun == objective(result.x)
