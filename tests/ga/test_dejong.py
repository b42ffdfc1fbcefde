import numpy as np
import pytest

from ga import dejong
from ga.functions import BUILT_IN


@pytest.mark.parametrize(
    ("name", "length", "optimum", "point", "value"),
    [
        ("F1", 30, [0, 0, 0], [1, 2, 3], 14),
        ("F2", 24, [1, 1], [2, 1], 901),
        ("F3", 50, [-5.12] * 5, [0.5, 1.5, -0.5, 2, 3.9], 5),
        ("F4", 240, [0] * 30, [1] * 30, 465),
        ("F5", 34, [-32, -32], [-16, -32], 1.992031),
    ],
)
def test_the_functions_are_de_jongs(name, length, optimum, point, value):
    problem = dejong.PROBLEMS[name]
    assert problem.genome().length == length
    values = BUILT_IN[problem.function].function(np.array([optimum, point], float))
    assert values == pytest.approx([problem.minimum, value], abs=1e-5)


def test_f4_has_standard_normal_noise():
    values = dejong.F4.objective(0)(np.zeros((4000, 30)))
    assert (values.mean(), values.std()) == pytest.approx((0, 1), abs=0.05)


@pytest.mark.parametrize(
    ("name", "online", "offline"),
    [("F1", 4.6, 0.22), ("F2", 78.4, 0.34), ("F3", -22.1, -26.2), ("F4", 97.3, 35.9), ("F5", 36.2, 8.3)],
)
def test_plan_r1_roughly_reproduces_his_performance(name, online, offline):
    """He reports 1.83 for F5 off-line; a recomputation from his description gives 8.3."""
    problem = dejong.PROBLEMS[name]
    (performance,) = dejong.vary(problem, "population_size", [50], runs=20, seed=0)
    ours = np.array([performance.online[-1], performance.offline[-1]])
    ratios = (ours - problem.minimum) / (np.array([online, offline]) - problem.minimum)
    assert (ratios > 0.5).all() and (ratios < 2).all()


def test_larger_populations_and_more_mutation_cost_online_performance():
    for parameter, values in [("population_size", [50, 200]), ("mutation_rate", [0.001, 0.1])]:
        low, high = dejong.vary(dejong.F1, parameter, values, runs=3, seed=0)
        assert low.online[-1] < high.online[-1]


def test_the_spread_is_the_standard_deviation_over_the_runs():
    (performance,) = dejong.vary(dejong.F1, "plan", ["elitist"], runs=3, seed=0, evaluations=500)
    seeds = np.random.SeedSequence(0).generate_state(3).tolist()
    finals = [dejong.run(dejong.F1, seed=seed, evaluations=500, elites=1).offline[-1] for seed in seeds]
    assert performance.spread["offline"][-1] == pytest.approx(np.std(finals, ddof=1))


def test_crowding_keeps_a_population_varied():
    simple, crowded = dejong.vary(dejong.F5, "crowding_factor", [1, 4], runs=3, seed=0, evaluations=3000)
    assert crowded.online[-1] > simple.online[-1]
