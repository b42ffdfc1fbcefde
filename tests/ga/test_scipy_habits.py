"""A call written for SciPy works, or is pointed to the equivalent."""

import numpy as np
import pytest
from scipy.optimize import Bounds, LinearConstraint

import ga

BOX = [(-2, 2)] * 2
QUICK = {"max_evaluations": 2e3, "seed": 0}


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
    result = ga.minimize(bowl, bounds=BOX, **QUICK, **options)
    assert result.x == pytest.approx(x, abs=2e-3) and result.nfev == 2000


def test_integrality_keeps_to_the_whole_numbers_inside_the_bounds():
    result = ga.maximize(sum, [(-0.5, 2.7), (0, 1.5)], integrality=[1, 0], **QUICK)
    assert result.x.tolist() == [2, pytest.approx(1.5)]


def test_a_callback_may_raise_stop_iteration():
    def stop(intermediate_result):
        raise StopIteration

    assert ga.minimize(bowl, BOX, callback=stop).reason == "callback"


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
        ({"mutation": (0.5, 1)}, "must be an operator"),
        ({"callback": lambda x, convergence: None}, "one argument"),
        ({"bounds": BOX}, "x0="),
        ({"integrality": [True] * 3}, "each of the 2 variables"),
        ({"max_evaluations": 2.5}, "must be an integer"),
    ],
)
def test_the_rest_is_pointed_to_the_equivalent(options, cause):
    with pytest.raises(ValueError, match=cause):
        ga.minimize(bowl, BOX, **options)


@pytest.mark.parametrize(
    ("genome", "x0", "cause"),
    [
        (BOX, [0, 7], "variable 1 is 7, not a number from -2 to 2"),
        (BOX, [[0, 0], [np.nan, 0]], "variable 0 of solution 1 is nan"),
        (ga.Integers(BOX), [0.5, 0], "variable 0 is 0.5, not a whole number"),
        (ga.Coded(BOX), [0, 7], "variable 1 is 7"),
        (ga.Bits(3), [0, 1, 2], "variable 2 is 2"),
        (ga.Permutation(3), [0, 2, 2], "1 is missing"),
        (ga.Mixed(a=ga.Real(0, 1), b=ga.Integer(0, 3)), {"a": 0, "b": 1.5}, "variable 'b' of x0"),
        (ga.Mixed(a=ga.Real(0, 1), b=ga.Choice([1])), {"a": 2, "b": 1}, "variable 'a' of x0"),
    ],
)
def test_a_bad_x0_names_its_variable(genome, x0, cause):
    with pytest.raises(ValueError, match=cause):
        ga.minimize(bowl, genome, x0=x0)
