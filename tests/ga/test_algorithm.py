"""Ask and tell, and the cache by which no solution is evaluated twice."""

import numpy as np
import pytest

import ga
from ga import population
from ga.functions import sphere

BOX = [(-5, 5)] * 4


def advance(search, objective, generations):
    for _ in range(generations):
        search.tell(objective(search.ask()))
    return search


def test_the_textbook_cycle_solves_one_max():
    operators = {"selection": ga.Tournament(3), "crossover": ga.TwoPoint(rate=0.9), "mutation": ga.BitFlip()}
    search = advance(
        ga.GeneticAlgorithm(ga.Bits(60), population_size=51, seed=0, **operators),
        lambda bits: -bits.sum(axis=1),
        80,
    )
    assert (search.best_cost, search.generation, search.evaluations) == (-60, 79, 80 * 51)
    assert search.best.tolist() == [1] * 60


def test_two_live_searches_with_one_seed_agree():
    one, other = (ga.GeneticAlgorithm(BOX, seed=3) for _ in range(2))
    for _ in range(10):
        assert np.array_equal(advance(one, sphere, 1).population, advance(other, sphere, 1).population)


def test_asking_twice_or_telling_wrongly_changes_nothing():
    search, twin = (advance(ga.GeneticAlgorithm(BOX, seed=0), sphere, 3) for _ in range(2))
    (asked := search.ask())[:] = 0
    with pytest.raises(ValueError, match=f"expected {len(asked)} costs"):
        search.tell([1, 2])
    with pytest.raises(ValueError, match="objective is NaN at"):
        search.tell([np.nan] * len(asked))
    assert np.array_equal(advance(search, sphere, 3).population, advance(twin, sphere, 3).population)
    with pytest.raises(ValueError, match=r"call ask\(\)"):
        search.tell([0] * len(asked))


@pytest.mark.parametrize(
    "options", [{}, {"mutation": ga.Gaussian()}, {"survival": ga.Crowding()}, {"noisy": True}]
)
def test_a_population_cut_short_by_a_limit_grows_back(options):
    search = ga.GeneticAlgorithm(BOX, population_size=10, seed=0, **options)
    for limit in (1, 1, 3, None, None):
        search.tell(sphere(search.ask(limit)))
    assert len(search.population) == 10
    assert sphere(search.population) == pytest.approx(search.costs)


@pytest.mark.parametrize("options", [{}, {"mutation": ga.Gaussian()}])
def test_a_start_may_have_more_solutions_than_the_population(options):
    start = np.linspace(-4, 4, 120).reshape(30, 4)
    search = ga.GeneticAlgorithm(BOX, x0=start, population_size=10, noisy=True, seed=0, **options)
    assert len(advance(search, sphere, 3).population) == 10


def test_plain_functions_are_operators():
    def truncation(costs, count, rng):
        return rng.choice(np.argsort(costs)[:5], count)

    def midpoint(first, second, rng):
        return (first + second) / 2, first

    def jitter(genes, rng):
        genes += rng.normal(0, 0.3, len(genes))

    def best(costs, count, rng):
        return np.argsort(costs)[:count]

    options = {"selection": truncation, "crossover": midpoint, "mutation": jitter, "survival": best}
    one, other = (ga.minimize(sphere, [(1, 5)] * 3, max_generations=20, seed=0, **options) for _ in range(2))
    assert one.x.tolist() == [1, 1, 1]  # strays are clipped to the bounds
    assert np.array_equal(one.history.table, other.history.table)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"mutation": lambda genes, rng: genes * 0}, "must hold only permutations"),
        ({"crossover": lambda first, second, rng: first}, "must return two children"),
        ({"selection": lambda costs, count, rng: [len(costs)] * count}, "indices from 0 to 99"),
    ],
)
def test_what_an_operator_returns_is_checked(options, cause):
    with pytest.raises(ValueError, match=cause):
        advance(ga.GeneticAlgorithm(ga.Permutation(5), **options), sphere, 2)


def test_control_parameters_change_during_a_run():
    def control(search):
        size = [4, 7, 9, 3][search.generation]
        return {"population_size": size, "mutation": ga.BitFlip(search.generation % 2)}

    search = ga.GeneticAlgorithm(ga.Bits(6), population_size=4, x0=np.zeros((4, 6)), control=control)
    seen = []
    for _ in range(5):
        asked = search.ask()
        search.tell(-asked.sum(axis=1))
        seen.append((len(search.population), asked.max()))
    assert seen[:3] == [(4, 0), (4, 0), (7, 1)]
    assert [size for size, _ in seen[3:]] == [9, 3]


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: ga.GeneticAlgorithm(BOX, populaton_size=9), "did you mean 'population_size'"),
        (lambda: ga.GeneticAlgorithm(BOX, population_size=1), "population_size must be an integer from 2"),
        (lambda: ga.GeneticAlgorithm(BOX, crossover=ga.PMX()), "PMX crossover does not work on Reals"),
        (lambda: ga.GeneticAlgorithm(BOX, crossover=ga.SBX), r"write SBX\(\)"),
        (lambda: ga.GeneticAlgorithm(BOX, crossover=ga.Gaussian()), "must be a crossover operator"),
        (lambda: ga.GeneticAlgorithm(BOX, survival=ga.Generational(elites=100)), "elites must be fewer"),
        (lambda: ga.GeneticAlgorithm(BOX, seed=-1), "seed must be"),
        (lambda: ga.GeneticAlgorithm(BOX).best, "nothing has been evaluated"),
        (lambda: ga.Uniform(rate=1.5), "rate must be a finite number from 0 to 1, not 1.5"),
        (lambda: ga.SteadyState(replace="wurst"), "did you mean 'worst'"),
    ],
)
def test_bad_settings_are_refused_before_any_evaluation(build, cause):
    with pytest.raises(ValueError, match=cause):
        build()


def test_the_history_holds_de_jongs_measures():
    history = ga.History().extended(np.array([4.0, 2]), np.array([4.0, 2]), 2, True)
    history = history.extended(np.array([5.0, 1]), np.array([np.inf, 1]), 1, True)
    assert history.table.tolist() == [[2, 2, 3, 4, 3, 3], [4, 1, 1, 1, 3, 2.25]]


@pytest.mark.parametrize("genome", [BOX, ga.Bits(30), ga.Permutation(12)])
@pytest.mark.parametrize("options", [{}, {"selection": ga.Rank()}])
def test_small_batches_do_not_change_the_search(genome, options):
    def asked(limit):
        search, rows = ga.GeneticAlgorithm(genome, seed=0, **options), []
        while len(rows) < 900:
            rows.extend(batch := search.ask(limit))
            search.tell(sphere(batch - np.arange(batch.shape[1]) / 9))
            assert search.evaluations == len(rows)
        assert search.best_cost == sphere(np.array(rows) - np.arange(batch.shape[1]) / 9).min()
        return rows[:900]

    assert np.array_equal(asked(3), asked(None))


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


def test_the_cache_is_bounded(monkeypatch):
    monkeypatch.setattr(population, "MAX_CACHED", 200)
    search = ga.GeneticAlgorithm([(-1, 1)] * 3, seed=0)
    while search.evaluations < 2000:
        search.tell(sphere(search.ask()))
        assert len(search.state.cache.rows) <= 200
    assert search.best_cost < 1e-6


def test_asking_of_a_used_up_space_gives_the_best_again():
    search = ga.GeneticAlgorithm(ga.Bits(2), seed=0)
    while not search.exhausted:
        search.tell(-search.ask().sum(axis=1))
    assert search.evaluations == 4 and search.ask().tolist() == [[1, 1]]
    search.tell([-2])
