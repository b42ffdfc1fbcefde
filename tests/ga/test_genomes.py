import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ga
from ga.kernels import seeded


def bits(text):
    return np.array([[int(bit) for bit in text.replace(" ", "")]], np.int8)


def test_the_notes_three_settings_share_one_string():
    genome = ga.Coded([(0, 127)] * 3, bits=7)
    assert genome.decode(bits("1010000 0010100 1100100")).tolist() == [[80, 20, 100]]


def test_gray_code_is_the_reflected_one():
    strings = ga.Coded([(0, 7)], bits=3, gray=True).encode(np.arange(8)[:, None])
    assert ["".join(map(str, row)) for row in strings] == [
        "000",
        "001",
        "011",
        "010",
        "110",
        "111",
        "101",
        "100",
    ]


@given(st.lists(st.integers(1, 40), min_size=1, max_size=4), st.booleans(), st.integers(0, 99))
def test_coding_round_trips(widths, gray, seed):
    genome = ga.Coded([(-3, 11)] * len(widths), widths, gray=gray)
    strings = genome.random(8, seeded(seed))
    assert np.array_equal(genome.encode(genome.decode(strings)), strings)


def test_integers_are_drawn_evenly_with_both_ends():
    genome = ga.Integers([(-1, 2)])
    values, counts = np.unique(genome.decode(genome.random(8000, seeded(0))), return_counts=True)
    assert values.tolist() == [-1, 0, 1, 2]
    assert counts == pytest.approx([2000] * 4, rel=0.07)


def test_sums_of_bits_do_not_overflow():
    genomes = ga.GeneticAlgorithm(ga.Bits(1000), x0=np.ones(1000)).ask()
    assert sum(genomes[0]) == 1000
    assert -genomes.sum(axis=1)[0] == -1000


SPACE = ga.Mixed(rate=ga.Real(1e-5, 1, log=True), depth=ga.Integer(1, 9), kind=ga.Choice(["a", None, (1, 2)]))


@pytest.mark.parametrize("options", [{}, {"crossover": ga.SBX()}])
def test_a_mixed_genome_gives_the_objective_a_dict(options):
    def cost(x):
        assert (type(x["rate"]), type(x["depth"])) == (float, int)
        return np.log10(x["rate"] / 1e-3) ** 2 + (x["depth"] - 4) ** 2 + (x["kind"] != (1, 2))

    result = ga.minimize(cost, SPACE, max_evaluations=2000, seed=0, **options)
    assert result.x == {"rate": pytest.approx(1e-3, rel=0.05), "depth": 4, "kind": (1, 2)}


def test_a_mixed_genome_takes_its_own_solutions_as_a_start():
    start = {"rate": 1.0, "depth": 9, "kind": None}
    first = ga.minimize(
        lambda x: -x["rate"] * x["depth"], SPACE, x0=start, max_generations=0, vectorized=True
    )
    assert first.x == start
    assert (
        ga.GeneticAlgorithm(SPACE, x0=first.population).ask()["depth"].tolist()
        == first.population["depth"].tolist()
    )


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: ga.Reals([(0, 1), (2, 1)]), "variable 1 are reversed"),
        (lambda: ga.Reals([(0, np.inf)]), "must be finite"),
        (lambda: ga.Reals([(np.nan, 1)]), "must be finite"),
        (lambda: ga.Reals([]), "rows of 2 numbers"),
        (lambda: ga.Reals([(0, 1, 2)]), "rows of 2 numbers"),
        (lambda: ga.Integers([(0, 1.5)]), "whole numbers"),
        (lambda: ga.Bits(0), "length must be an integer from 1"),
        (lambda: ga.Permutation(10**12), "to 1,000,000"),
        (lambda: ga.Coded([(0, 1)], bits=53), "bits must be an integer from 1 to 52"),
        (lambda: ga.Coded([(0, 1)], bits=[3, 4]), "one for each of 1"),
        (lambda: ga.Real(0, 1, log=True), "positive"),
        (lambda: ga.Integer(3, 2), "high must be"),
        (lambda: ga.Choice("abc"), "must be a list"),
        (lambda: ga.Mixed(a=(0, 1)), "a must be a ga.Real"),
        (lambda: ga.GeneticAlgorithm(ga.Permutation(3), x0=[0, 0, 1]), "x0 must hold only permutations"),
        (lambda: ga.GeneticAlgorithm([(0, 1)], x0=[2]), "x0 must hold only values within the bounds"),
        (
            lambda: ga.GeneticAlgorithm(SPACE, x0={"rate": 1, "dept": 1, "kind": "a"}),
            "dict of rate, depth, kind",
        ),
        (lambda: ga.GeneticAlgorithm(ga.Bits(10**6), population_size=10**6), "limit of 50,000,000 genes"),
    ],
)
def test_a_bad_genome_is_refused_with_its_cause(build, cause):
    with pytest.raises(ValueError, match=cause):
        build()
