"""No solution is evaluated twice."""

import numpy as np
import pytest

import ga
from ga import population as record
from ga.functions import sphere


def spied(genome, **options):
    seen = []

    def objective(x):
        seen.append(tuple(x.values() if isinstance(x, dict) else x.tolist()))
        return sphere(np.array(seen[-1]) - 0.9)

    return ga.minimize(objective, genome, seed=0, **options), seen


@pytest.mark.parametrize(
    ("genome", "options", "solutions"),
    [
        (ga.Integers([(-3, 3)] * 3), {}, 343),
        (ga.Bits(9), {}, 512),
        (ga.Permutation(5), {}, 120),
        (ga.Permutation(1), {}, 1),
        (ga.Mixed(a=ga.Choice([0, 1, 5]), b=ga.Integer(1, 4), c=ga.Real(2, 2)), {}, 12),
        ([(1, 1)] * 2, {}, 1),
        (ga.Bits(12), {"repair": np.sort}, 13),
        ([(0, 3)] * 2, {"repair": np.rint}, 16),
    ],
)
def test_the_search_ends_when_a_small_space_is_used_up(genome, options, solutions):
    result, seen = spied(genome, **options)
    assert len(seen) == len(set(seen)) == result.nfev == solutions
    assert (result.reason, result.success) == ("exhausted", True)


@pytest.mark.parametrize(
    "genome", [[(0, 1)], ga.Mixed(a=ga.Real(0.5, 2, log=True)), ga.Bits(20), ga.Permutation(9)]
)
def test_a_converged_search_repeats_nothing(genome):
    _, seen = spied(genome, max_evaluations=3000)
    assert len(seen) == len(set(seen)) == 3000


def test_a_resumed_run_remembers(tmp_path):
    options = {"checkpoint": tmp_path / "run.ga", "resume": True}
    first = spied(ga.Bits(8), max_evaluations=100, **options)[1]
    assert len({*first, *(rest := spied(ga.Bits(8), **options)[1][2:])}) == 256 == 100 + len(rest)


@pytest.mark.parametrize("options", [{"noisy": True}, {"mutation": ga.BitFlip()}])
def test_noisy_and_textbook_searches_evaluate_again(options):
    assert spied(ga.Bits(3), max_evaluations=300, **options)[0].nfev == 300


def test_the_record_is_bounded(monkeypatch):
    monkeypatch.setattr(record, "MOST_SOLUTIONS", 200)
    search = ga.GeneticAlgorithm([(-1, 1)] * 3, seed=0)
    while search.evaluations < 2000:
        search.tell(sphere(search.ask()))
        assert len(search.state.record.rows) <= 200
    assert search.best_cost < 1e-6


def test_asking_of_a_used_up_space_gives_the_best_again():
    search = ga.GeneticAlgorithm(ga.Bits(2), seed=0)
    while not search.exhausted:
        search.tell(-search.ask().sum(axis=1))
    assert search.evaluations == 4 and search.ask().tolist() == [[1, 1]]
    search.tell([-2])
