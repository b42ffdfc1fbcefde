"""`minimize` and `maximize`, also as they are called by someone used to SciPy."""

import time
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.optimize import Bounds, LinearConstraint

import ga
from ga.functions import rastrigin, sphere

BOX = [(-5, 5)] * 4
QUICK = {"max_evaluations": 2e3, "seed": 0}
METHODS = [{}, {"survival": ga.Generational()}, {"selection": ga.Roulette(), "survival": ga.SteadyState()}]


@pytest.mark.parametrize("options", METHODS)
@pytest.mark.parametrize("budget", [1, 7, 333])
def test_the_result_is_the_best_of_exactly_the_budget(options, budget):
    values = []

    def vandal(x):
        values.append(rastrigin(x))
        x[:] = 99
        return values[-1]

    result = ga.minimize(vandal, BOX, max_evaluations=budget, seed=0, **options)
    assert result.nfev == len(values) == budget
    assert rastrigin(result.x) == result.fun == min(values) == result.history.best[-1]
    assert result.history.online[-1] == pytest.approx(np.mean(values))
    assert result.history.offline[-1] == pytest.approx(np.minimum.accumulate(values).mean())


def test_plain_and_vectorized_objectives_give_one_result():
    def vandal(points):
        values = rastrigin(points)
        points[:] = 99
        return values

    plain = ga.minimize(rastrigin, BOX, max_evaluations=900, seed=1)
    assert np.array_equal(plain.x, ga.minimize(vandal, BOX, max_evaluations=900, seed=1, vectorized=True).x)


def test_maximize_speaks_in_the_objectives_own_sign():
    seen = []
    result = ga.maximize(sum, ga.Bits(40), target=40, seed=0, callback=lambda now: seen.append(now.fun))
    assert (result.fun, result.success, result.reason) == (40, True, "target")
    assert seen == result.history.best.tolist() == sorted(seen)
    assert (result.history.worst <= result.history.mean).all()


@pytest.mark.parametrize(
    ("options", "reason", "check"),
    [
        ({}, "evaluations", lambda result: result.nfev == 20_000),
        ({"target": 0.1}, "target", lambda result: result.history.best[-2] > 0.1 >= result.fun),
        ({"max_generations": 5}, "generations", lambda result: result.nit == 5),
        (
            {"stall": 3},
            "stall",
            lambda result: result.history.best[-4] == result.fun and result.nfev < 20_000,
        ),
        ({"min_diversity": 1e-3}, "diversity", lambda result: np.ptp(result.population) < 0.2),
        ({"max_seconds": 0}, "time", lambda result: result.nit == 0),
        ({"callback": lambda result: result.nit == 2}, "callback", lambda result: result.nit == 2),
    ],
)
def test_the_result_says_why_the_run_stopped(options, reason, check):
    result = ga.minimize(sphere, BOX, seed=0, **options)
    assert (result.reason, result.message, result.success) == (reason, ga.Reason(reason).message, True)
    assert check(result)


def test_a_time_limit_cuts_a_slow_generation_short():
    result = ga.minimize(lambda x: time.sleep(0.06) or sphere(x), BOX, max_seconds=0)
    assert (result.nfev, result.reason, result.fun) == (1, "time", sphere(result.x))


def test_a_missed_target_is_no_success():
    result = ga.minimize(sphere, BOX, target=-1, max_generations=2)
    assert not result.success
    assert "target was not reached" in result.message


def test_equal_bounds_fix_a_variable():
    result = ga.minimize(lambda x: sphere(x) if x[1] == 0.1 else np.nan, [(-1, 1), (0.1, 0.1)], **QUICK)
    assert result.x == pytest.approx([0, 0.1], abs=1e-8)


@pytest.mark.parametrize("options", METHODS)
@pytest.mark.filterwarnings("error")
def test_nan_is_an_error_and_infinity_is_worst(options):
    def holed(hole):
        return lambda x: hole if x[0] < 1 else sphere(x)

    with pytest.raises(ValueError, match="objective is NaN at"):
        ga.minimize(holed(np.nan), BOX, seed=0, **options)
    options = options | {"seed": 0, "max_evaluations": 2000}
    result = ga.minimize(holed(np.inf), BOX, **options)
    assert 1 <= result.fun == ga.minimize(holed(np.nan), BOX, nan="worst", **options).fun < 2
    assert "no solution had a finite value" in ga.minimize(lambda x: np.inf, BOX, **options).message


def test_a_warm_start_is_never_lost():
    assert (
        ga.minimize(rastrigin, BOX, x0=[[1] * 4, [0] * 4], max_generations=3, survival=ga.Generational()).fun
        == 0
    )


@pytest.mark.parametrize("vectorized", [False, True])
def test_constraints_hold_at_the_optimum(vectorized):
    def cost(x):  # g06, whose feasible region is a sliver between two circles
        return (x[..., 0] - 10) ** 3 + (x[..., 1] - 20) ** 3

    circles = [lambda x: 100 - sphere(x - 5), lambda x: sphere(x - (6, 5)) - 82.81]
    result = ga.minimize(cost, [(13, 100), (0, 100)], constraints=circles, vectorized=vectorized, **QUICK)
    assert result.feasible and max(circle(result.x) for circle in circles) <= 0
    assert result.fun == pytest.approx(-6961.8139, abs=1e-3)


def test_equalities_are_met_in_scipys_forms():
    on_sphere = SimpleNamespace(fun=sphere, lb=1, ub=1)
    tied = SimpleNamespace(A=np.array([[1, -1, 0, 0, 0, 0]]), lb=0, ub=0)
    result = ga.maximize(
        lambda x: x.prod(axis=1), [(0, 1)] * 6, constraints=[on_sphere, tied], vectorized=True, **QUICK
    )
    assert result.x == pytest.approx([6**-0.5] * 6, abs=1e-3)


@pytest.mark.filterwarnings("error")
def test_a_constraint_may_be_infinite():
    result = ga.minimize(sphere, [(0, 2)], constraints=lambda x: -np.inf if x[0] >= 1 else np.inf, **QUICK)
    assert result.fun == pytest.approx(1)


def test_the_default_works_in_hundreds_of_dimensions():
    weights = np.logspace(0, 4, 200)
    options = {"max_evaluations": 50_000, "vectorized": True, "seed": 0}
    assert ga.minimize(lambda x: (x - 1) ** 2 @ weights, [(-5, 5)] * 200, **options).fun < 1


def test_an_impossible_constraint_is_reported_as_infeasible():
    result = ga.minimize(sphere, [(0, 1)], constraints=lambda x: 3 - x[0], **QUICK)
    assert (result.success, result.feasible, result.violation) == (False, False, pytest.approx(2))
    assert "infeasible" in result.message


@pytest.mark.parametrize("options", [{}, {"selection": ga.Tournament()}])
def test_rescoring_gives_a_noisy_objective_an_honest_value(options):
    def errors(noisy):
        for seed in range(3):
            objective = ga.dejong.DeJongFunction("sphere", 4, 1, 0, noise=1).objective(seed)
            result = ga.minimize(
                objective, BOX, noisy=noisy, vectorized=True, max_evaluations=8000, seed=seed, **options
            )
            assert result.nfev == 8000 and sphere(result.x) < 1
            yield abs(result.fun - sphere(result.x))

    assert max(errors(noisy=True)) < 0.5 < 2 < min(errors(noisy=False))


def test_the_progress_bar_goes_to_standard_error(capsys):
    ga.maximize(sum, ga.Bits(8), max_evaluations=200, progress_bar=True, seed=0)
    out, err = capsys.readouterr()
    assert not out and "best 8 after 200 evaluations" in err


@pytest.mark.parametrize(
    ("objective", "options", "cause"),
    [
        (sphere, {"max_evaluation": 5}, "did you mean 'max_evaluations'"),
        (sphere, {"max_evaluations": 0}, "max_evaluations must be"),
        (sphere, {"workers": 0}, "workers"),
        (sphere, {"workers": "two"}, "Dask address"),
        (sphere, {"resume": True}, "needs a checkpoint"),
        (sphere, {"constraints": lambda x: x[0] > 0}, "not a bool"),
        (sphere, {"constraints": lambda x: None}, "constraint"),
        (sphere, {"constraints": {"type": "ineq"}}, "a constraint must be a function"),
        (np.sum, {"vectorized": True}, "values from the vectorized objective"),
        (lambda x: None, {}, "must return one real number, not None"),
        (lambda x: x, {}, "must return one real number"),
        (lambda x: 1j, {}, "must return one real number"),
    ],
)
def test_mistakes_are_named(objective, options, cause):
    with pytest.raises(ValueError, match=cause):
        ga.minimize(objective, BOX, **options)


@pytest.mark.parametrize(("stop", "seed"), [({"stall": 20}, 0), ({"min_diversity": 1e-4}, 1)])
def test_a_constrained_run_is_not_stopped_while_violations_are_excused(stop, seed):
    circles = [lambda x: 100 - sphere(x - 5), lambda x: sphere(x - (6, 5)) - 82.81]
    options = {"constraints": circles, "vectorized": True, "seed": seed}
    result = ga.minimize(
        lambda x: ((x - (10, 20)) ** 3).sum(axis=1), [(13, 100), (0, 100)], **options, **stop
    )
    assert result.success and result.fun == pytest.approx(-6961.8139, rel=1e-3)


SQUARE = [(-2, 2)] * 2


def bowl(x, centre=0.4):
    return ((x - centre) ** 2).sum()


@pytest.mark.parametrize(
    ("options", "x"),
    [
        ({"args": (1,)}, [1, 1]),
        ({"args": 1}, [1, 1]),
        ({"integrality": [True, False]}, [0, 0.4]),
        ({"constraints": {"type": "ineq", "fun": lambda x, least: x[0] - least, "args": (1,)}}, [1, 0.4]),
        ({"constraints": [{"type": "eq", "fun": lambda x: x[0] + x[1]}]}, [0, 0]),
        ({"constraints": Bounds([1, -np.inf], [2, 0])}, [1, 0]),
    ],
)
def test_scipys_arguments_are_accepted(options, x):
    result = ga.minimize(bowl, bounds=SQUARE, **QUICK, **options)
    assert result.x == pytest.approx(x, abs=2e-3) and result.nfev == 2000


def test_integrality_keeps_to_the_whole_numbers_inside_the_bounds():
    result = ga.maximize(sum, [(-0.5, 2.7), (0, 1.5)], integrality=[1, 0], **QUICK)
    assert result.x.tolist() == [2, pytest.approx(1.5)]


def test_a_callback_may_raise_stop_iteration():
    def stop(intermediate_result):
        raise StopIteration

    assert ga.minimize(bowl, SQUARE, callback=stop).reason == "callback"


@pytest.mark.parametrize("vectorized", [False, True])
def test_a_linear_constraint_takes_named_variables_in_order(vectorized):
    space, floor = ga.Mixed(n=ga.Integer(0, 2), r=ga.Real(0, 1)), LinearConstraint([1, 1], 2.5, 9)
    result = ga.minimize(
        lambda x: x["n"] + 2 * x["r"], space, constraints=floor, vectorized=vectorized, **QUICK
    )
    assert result.x == {"n": 2, "r": pytest.approx(0.5, abs=1e-3)}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"tol": 1e-3}, "stall="),
        ({"maxiter": 9}, "max_generations="),
        ({"popsize": 9}, "population_size="),
        ({"mutation": (0.5, 1)}, "must be a mutation operator"),
        ({"bounds": SQUARE}, "x0="),
        ({"integrality": [True] * 3}, "each of the 2 variables"),
        ({"max_evaluations": 2.5}, "must be an integer"),
    ],
)
def test_the_rest_is_pointed_to_the_equivalent(options, cause):
    with pytest.raises(ValueError, match=cause):
        ga.minimize(bowl, SQUARE, **options)


@pytest.mark.parametrize(
    ("genome", "x0", "cause"),
    [
        (SQUARE, [0, 7], "within the bounds.*variable 1 of solution 0 is 7"),
        (SQUARE, [[0, 0], [np.nan, 0]], "variable 0 of solution 1 is nan"),
        (ga.Integers(SQUARE), [0.5, 0], "whole numbers.*variable 0 of solution 0 is 0.5"),
        (ga.Coded(SQUARE), [0, 7], "variable 1 of solution 0 is 7"),
        (ga.Bits(3), [0, 1, 2], "variable 2 of solution 0 is 2"),
        (ga.Permutation(3), [0, 2, 2], "1 is missing"),
        (ga.Mixed(a=ga.Real(0, 1), b=ga.Integer(0, 3)), {"a": 0, "b": 1.5}, "variable 'b' of x0"),
        (ga.Mixed(a=ga.Real(0, 1), b=ga.Choice([1])), {"a": 2, "b": 1}, "variable 'a' of x0"),
    ],
)
def test_a_bad_x0_names_its_variable(genome, x0, cause):
    with pytest.raises(ValueError, match=cause):
        ga.minimize(bowl, genome, x0=x0)
