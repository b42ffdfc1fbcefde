import itertools

import moocore
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ga
from ga.methods.pareto import thin

BOX = [(0, 1)] * 5
QUICK = {"max_evaluations": 1500, "population_size": 30, "seed": 0}


def zdt1(x):
    rest = 1 + 9 * x[..., 1:].mean(axis=-1)
    return np.stack([x[..., 0], rest - np.sqrt(x[..., 0] * rest)], axis=-1)


def test_the_front_is_found_and_reported_truly():
    front = ga.pareto(zdt1, BOX, max_evaluations=8000, vectorized=True, seed=0)
    assert front.x.shape == (100, 5) and np.array_equal(front.fun, zdt1(front.x))
    assert (np.diff(front.fun, axis=0) * [1, -1] > 0).all()
    assert 0.66 < front.hypervolume([1, 1]) < 2 / 3
    assert front.nfev == 8000 and front.success and "hypervolume" in front.method


@pytest.mark.parametrize(
    ("genome", "costs", "everything"),
    [
        (
            ga.Bits(8),
            lambda x: (x @ np.arange(8), (1 - x) @ np.arange(8) ** 2 % 7),
            itertools.product((0, 1), repeat=8),
        ),
        (ga.Permutation(5), lambda x: (x[0], x @ np.arange(5), -x[4]), itertools.permutations(range(5))),
    ],
)
def test_a_small_space_gives_the_exact_front(genome, costs, everything):
    table = np.unique([costs(np.array(x)) for x in everything], axis=0)
    front = ga.pareto(costs, genome, seed=0)
    assert front.reason == "exhausted" and np.array_equal(front.fun, table[moocore.is_nondominated(table)])


def test_a_mixed_genome_takes_args_and_constraints():
    space = ga.Mixed(r=ga.Real(0, 1), kind=ga.Choice(["good", "bad"]))
    front = ga.pareto(
        lambda x, top: [x["r"], top - x["r"] + (x["kind"] == "bad")],
        space,
        args=(2,),
        constraints=lambda x: 0.5 - x["r"],
        **QUICK,
    )
    assert front.feasible and 0.5 <= front.x["r"].min() < 0.51 and (front.x["kind"] == "good").mean() > 0.9


def test_an_impossible_constraint_is_reported():
    front = ga.pareto(zdt1, BOX, constraints=lambda x: 2 - x[0], **QUICK)
    assert not front.success and "infeasible" in front.message and front.hypervolume([9, 9]) == 0


@pytest.mark.filterwarnings("error")
def test_failed_solutions_stay_off_the_front():
    front = ga.pareto(lambda x: (-1, np.nan) if x[1] > 0.5 else zdt1(x), BOX, nan="worst", **QUICK)
    assert np.isfinite(front.fun).all()


@pytest.mark.parametrize("at", [0, 7, 444])
def test_a_broken_run_resumes_exactly(tmp_path, at):
    calls, options = itertools.count(), QUICK | {"checkpoint": tmp_path / "run.ga", "resume": True}

    def three(x):
        return *zdt1(x), 1 - x[1]

    with pytest.raises(ZeroDivisionError):
        ga.pareto(lambda x: 1 / 0 if next(calls) == at else three(x), BOX, **options)
    assert np.array_equal(ga.pareto(three, BOX, **options).x, ga.pareto(three, BOX, **QUICK).x)
    for edited in (zdt1, lambda x: (*zdt1(x), x[1])):
        with pytest.raises(ValueError, match=r"run\.ga"):
            ga.pareto(edited, BOX, **options)


def test_the_front_is_plotted(tmp_path, capsys):
    front = ga.pareto(lambda x: (*x[:2], 2 - x[:2].sum()), BOX, **QUICK)
    front.plot(names=["mass", "price", "time"])
    front.plot(tmp_path / "front.svg")
    assert capsys.readouterr().out.count("Front of") == 3 and "cost 2" in (tmp_path / "front.svg").read_text()


@pytest.mark.parametrize(
    ("objective", "options", "cause"),
    [
        (sum, {}, "a real number for each cost"),
        (lambda x: x[:1], {}, "number of costs"),
        (lambda x: x[: 2 + (x[0] > 0.5)], {}, "costs for one solution, and"),
        (zdt1, {"target": 0}, "needs a single objective"),
        (zdt1, {"population_size": 9999}, "to 2,000"),
    ],
)
def test_mistakes_are_named(objective, options, cause):
    with pytest.raises(ValueError, match=cause):
        ga.pareto(objective, BOX, seed=0, **options)


def test_minimize_points_to_pareto():
    with pytest.raises(ValueError, match=r"ga\.pareto"):
        ga.minimize(zdt1, BOX)


@given(st.integers(0, 999), st.integers(2, 4), st.integers(1, 11))
def test_thinning_is_the_greedy_removal(seed, objectives, keep):
    rng = np.random.default_rng(seed)
    depths, rays = (
        rng.uniform(0.2, 1.2, shape).astype(np.float32) for shape in ((12, objectives), (objectives, 300))
    )
    reaches, alive = (depths[:, :, None] * rays).min(axis=1).astype(float) ** objectives, list(range(12))
    while len(alive) > keep:
        left = [reaches[[other for other in alive if other != point]].max(axis=0).sum() for point in alive]
        alive.pop(len(alive) - 1 - int(np.argmax(left[::-1])))
    assert reaches[thin(depths, rays, keep, 0)].max(axis=0).sum() == pytest.approx(
        reaches[alive].max(axis=0).sum()
    )
