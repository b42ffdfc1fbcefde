import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ga
from ga import variation
from ga.kernels import seeded
from ga.kernels.crossover import exchange


def letters(text):
    return np.array([ord(letter) - ord("a") for letter in text])


def child_of(crossover, first, second, start, stop):
    child = np.empty_like(first)
    crossover(first, second, start, stop, child, np.empty_like(first))
    return child.tolist()


def crossed(crossover, genome, first, second, couples=2000):
    genes = np.array([first, second] * couples, genome.dtype)
    crossover.cross(genes, genome, seeded(0))
    return genes


def mutated(mutation, genome, row, count=2000):
    genes = np.array([row] * count, genome.dtype)
    mutation.mutate(genes, genome, seeded(0))
    return genes


FIRST, SECOND = letters("hkcefdblaigj"), letters("abcdefghijkl")


def test_one_generation_of_x_squared():
    genome = ga.Coded([(0, 31)], bits=5)
    pool = genome.encode([[13], [24], [24], [19]])
    exchange(pool[0], pool[1], 4, 5)
    exchange(pool[2], pool[3], 2, 5)
    assert ["".join(map(str, row)) for row in pool] == ["01100", "11001", "11011", "10000"]
    assert (genome.decode(pool) ** 2).sum() == 1754


def test_order_and_pmx_give_the_notes_children():
    assert child_of(variation.order, FIRST, SECOND, 6, 9) == letters("defghiblajkc").tolist()
    assert child_of(variation.pmx, FIRST, SECOND, 6, 9) == letters("igcdefblajkh").tolist()


def test_cycle_crossover_takes_each_of_the_notes_cycles_whole():
    cycles = np.array([0, 1, 2, 3, 3, 3, 1, 0, 0, 0, 1, 0])
    expected = {tuple(np.where(coins >> cycles & 1, FIRST, SECOND)) for coins in range(16)}
    children = np.unique(crossed(ga.Cycle(rate=1), ga.Permutation(12), FIRST, SECOND), axis=0).tolist()
    assert set(map(tuple, children)) == expected and len(children) == 8
    assert letters("hbcdefglaikj").tolist() in children


def test_cut_and_crossfill_gives_the_slides_children():
    parents = [np.array([int(digit) - 1 for digit in text]) for text in ("13526478", "87654321")]
    genes = crossed(ga.CutAndCrossfill(rate=1), ga.Permutation(8), *parents) + 1
    couples = {"".join(map(str, couple)) for couple in genes.reshape(-1, 16)}
    assert "13542876" + "87624135" in couples
    assert len(couples) <= 7


@given(st.permutations(range(9)), st.permutations(range(9)), st.integers(0, 9), st.integers(0, 9))
def test_order_and_pmx_agree_with_naive_versions(first, second, one, other):
    start, stop = sorted((one, other))
    rest = [item for item in second[stop:] + second[:stop] if item not in first[start:stop]]
    ordered = rest[9 - stop :] + first[start:stop] + rest[: 9 - stop]
    swapped = list(second)
    for place in range(start, stop):
        swapped[swapped.index(first[place])], swapped[place] = swapped[place], first[place]
    parents = np.array(first), np.array(second)
    assert child_of(variation.order, *parents, start, stop) == ordered
    assert child_of(variation.pmx, *parents, start, stop) == swapped


@pytest.mark.parametrize(
    ("crossover", "cuts"),
    [
        (ga.OnePoint(rate=1), {1}),
        (ga.TwoPoint(rate=1), {0, 1, 2}),
        (ga.NPoint(4, rate=1), {4}),
        (ga.NPoint(99, rate=1), {9}),
    ],
)
def test_point_crossovers_cut_so_many_times(crossover, cuts):
    genes = crossed(crossover, ga.Bits(10), [0] * 10, [1] * 10)
    assert (genes[::2] + genes[1::2] == 1).all()
    assert set(np.abs(np.diff(genes)).sum(axis=1)) == cuts
    assert np.ptp(np.abs(np.diff(genes)).mean(axis=0)) < 0.06  # no place is favoured


def test_uniform_crossover_tosses_a_coin_for_each_gene_of_the_couples_it_crosses():
    children = crossed(ga.Uniform(rate=0.6), ga.Bits(130), [0] * 130, [1] * 130)[::2]
    assert children.any(axis=1).mean() == pytest.approx(0.6, abs=0.03)
    assert children.mean(axis=0) == pytest.approx([0.3] * 130, abs=0.04)


def test_sbx_keeps_the_mean_and_spreads_as_deb_defined():
    genes = crossed(ga.SBX(rate=1, eta=2), ga.Reals([(-1e6, 1e6)] * 10), [0] * 10, [1] * 10)
    assert genes[::2] + genes[1::2] == pytest.approx(1)
    spreads = np.abs(genes[::2] - genes[1::2])
    assert (spreads == 1).mean() == pytest.approx(0.5, abs=0.02)
    assert np.quantile(spreads[spreads != 1], [0.1, 0.5, 0.9]) == pytest.approx(
        [0.2 ** (1 / 3), 1, 5 ** (1 / 3)], rel=0.03
    )


def test_blend_is_uniform_on_the_widened_interval():
    genes = crossed(ga.Blend(rate=1, alpha=0.5), ga.Reals([(-9, 9)] * 3), [0] * 3, [2] * 3)
    assert np.quantile(genes, [0, 0.25, 0.5, 1]) == pytest.approx([-1, 0, 1, 3], abs=0.06)


@pytest.mark.parametrize(("rate", "flips"), [(None, 1), (0, 0), (0.25, 10), (1, 40)])
def test_bits_flip_at_the_rate(rate, flips):
    assert mutated(ga.BitFlip(rate), ga.Bits(40), [0] * 40).sum(axis=1).mean() == pytest.approx(
        flips, rel=0.06
    )


@pytest.mark.parametrize(
    ("mutation", "median"),
    [
        (ga.Reset(1), 5),
        (ga.Gaussian(1, sigma=0.1), 2 * 0.6745),
        (ga.Polynomial(1, eta=20), 20 * (1 - 0.5 ** (1 / 21))),
    ],
)
def test_steps_on_reals_have_the_stated_size(mutation, median):
    steps = mutated(mutation, ga.Reals([(-10, 10)] * 5), [0] * 5)
    assert np.median(np.abs(steps)) == pytest.approx(median, rel=0.05)
    assert (steps > 0).mean() == pytest.approx(0.5, abs=0.02)


def test_an_integer_always_moves_and_a_choice_jumps_anywhere():
    genome = ga.Mixed(count=ga.Integer(0, 8), kind=ga.Choice(range(9)))
    counts, kinds = mutated(ga.Gaussian(1, sigma=0.001), genome, [4, 4]).T
    assert (set(counts), set(kinds)) == ({3, 5}, set(range(9)))


def test_each_rearrangement_reaches_exactly_its_neighbours():
    start, pairs = list(range(5)), [(i, j) for i in range(5) for j in range(5) if i != j]

    def reached(mutation):
        return set(map(tuple, mutated(mutation, ga.Permutation(5), start, 20_000).tolist()))

    def moved(item, place):
        rest = [other for other in start if other != item]
        return (*rest[:place], item, *rest[place:])

    assert reached(ga.Swap(1)) == {tuple({i: j, j: i}.get(item, item) for item in start) for i, j in pairs}
    assert reached(ga.Insert(1)) == {moved(*pair) for pair in pairs}
    assert reached(ga.Inversion(1)) == {
        (*start[:i], *start[i : j + 1][::-1], *start[j + 1 :]) for i, j in pairs if i < j
    }
    assert len(reached(ga.Scramble(1))) == 120
    assert (mutated(ga.Swap(0.8), ga.Permutation(5), start) != start).any(axis=1).mean() == pytest.approx(
        0.8, abs=0.03
    )


ON_STRINGS = [ga.OnePoint(), ga.TwoPoint(), ga.NPoint(3), ga.Uniform()]
ON_NUMBERS = (
    [*ON_STRINGS, ga.SBX(eta=0), ga.Blend(alpha=3)],
    [ga.Reset(), ga.Gaussian(sigma=2), ga.Polynomial(eta=0)],
)
FAMILIES = [
    (ga.Bits, ON_STRINGS, [ga.BitFlip()]),
    (
        ga.Permutation,
        [ga.Order(), ga.PMX(), ga.Cycle(), ga.CutAndCrossfill()],
        [ga.Swap(), ga.Insert(), ga.Inversion(), ga.Scramble()],
    ),
    (lambda length: ga.Reals([(-0.1, 0.3), (7, 7), (-1e150, 1e150), (1, 1 + 1e-15)][:length]), *ON_NUMBERS),
    (lambda length: ga.Integers([(0, 1), (7, 7), (-3, 4), (-1e15, 1e15)][:length]), *ON_NUMBERS),
]


@pytest.mark.parametrize(("build", "crossovers", "mutations"), FAMILIES)
@given(data=st.data(), length=st.integers(1, 4), size=st.integers(2, 7), adaptive=st.booleans())
def test_genomes_stay_valid_however_tiny_or_odd_the_search(
    build, crossovers, mutations, data, length, size, adaptive
):
    operators = {
        "crossover": data.draw(st.sampled_from(crossovers)),
        "mutation": data.draw(st.sampled_from(mutations)),
    }
    search = ga.GeneticAlgorithm(
        build(length), population_size=size, seed=size, **({} if adaptive else operators)
    )
    for _ in range(15):
        asked = search.ask()
        assert not search.genome.fault(asked)
        search.tell(np.sin(asked).sum(axis=1))
        assert len(search.population) == size and (adaptive or len(asked) == size)
