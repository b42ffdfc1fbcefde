"""ga.minimize on bits and permutations, beside a (1+1) EA and simulated annealing.

    python benchmarks/ga_discrete.py INSTANCES

INSTANCES is a folder with QAPLIB's nug30.dat and chr25a.dat, and Pisinger's knapPI_1_500_1000_1. The default
search was tuned on seeds from 100, which also shuffle the traps.
"""

import argparse
import math
import statistics
from pathlib import Path

import numpy as np
from ga_tables import print_table

import ga

QAPS = {"nug30": 6124, "chr25a": 3796}
KNAPSACK = 28_857


def one_max(seed):
    return lambda bits: bits.sum(axis=-1), 100, 100


def leading_ones(seed):
    return lambda bits: bits.cumprod(axis=-1).sum(axis=-1), 100, 100


def traps(seed):
    groups = np.random.default_rng(seed).permutation(50).reshape(10, 5)
    return (
        lambda bits: np.where((ones := bits[..., groups].sum(axis=-1)) == 5, 5, 4 - ones).sum(axis=-1),
        50,
        50,
    )


def ours_to_solve(problem, seed, budget=100_000):
    fitness, length, best = problem(seed)
    result = ga.maximize(
        fitness, ga.Bits(length), vectorized=True, target=best, max_evaluations=budget, seed=seed
    )
    return result.nfev if result.success else math.inf


def one_plus_one(problem, seed, budget=100_000):
    """Flip each bit with probability 1 / length, and at least one."""
    (fitness, length, best), rng = problem(seed), np.random.default_rng(seed)
    value = fitness(bits := rng.integers(2, size=length))
    for evaluations in range(1, budget):
        if value == best:
            return evaluations
        while not (flips := rng.random(length) < 1 / length).any():
            pass
        if (rival := fitness(bits ^ flips)) >= value:
            bits, value = bits ^ flips, rival
    return math.inf


def read_qap(path):
    size, *numbers = map(int, path.read_text().split())
    flows, distances = np.reshape(numbers, (2, size, size))
    return lambda order: (flows * distances.take(order, axis=0).take(order, axis=1)).sum(), size


def ours_on_orders(cost, size, seed, budget=100_000):
    return ga.minimize(cost, ga.Permutation(size), max_evaluations=budget, seed=seed).fun


def annealing(cost, size, seed, budget=100_000):
    """Swap two items, and cool from a fifth of a random swap's mean change to a hundredth."""
    rng = np.random.default_rng(seed)
    order, changes = rng.permutation(size), []
    best = value = cost(order)
    pairs = rng.integers((size, size - 1), size=(budget - 1, 2))
    for step, ((one, offset), luck) in enumerate(
        zip(pairs.tolist(), rng.exponential(size=budget - 1), strict=True)
    ):
        child, other = order.copy(), (one + 1 + offset) % size
        child[one], child[other] = order[other], order[one]
        rise = cost(child) - value
        if step < 100:
            changes.append(abs(rise))
            heat = statistics.fmean(changes) / 5
        if step < 100 or rise <= luck * heat * 0.05 ** (step / budget):
            order, value = child, value + rise
            best = min(best, value)
    return best


def knapsack(path, seed, budget=50_000):
    """Return our profit, with a repair that drops the least profitable items and adds the most that fit."""
    count, capacity, *numbers = map(int, path.read_text().split())
    profits, weights = np.reshape(numbers[: 2 * count], (count, 2)).T
    order = np.argsort(-profits / weights, kind="stable")

    def repair(bits):
        held = order[bits[order] == 1]
        bits[held[weights[held].cumsum() > capacity]] = 0
        room = capacity - weights @ bits
        while len(fitting := order[(bits[order] == 0) & (weights[order] <= room)]):
            bits[fitting[0]], room = 1, room - weights[fitting[0]]
        return bits

    options = {"max_evaluations": budget, "target": KNAPSACK, "seed": seed}
    return ga.maximize(lambda bits: bits @ profits, ga.Bits(count), repair=repair, **options).fun


def gaps(values, optimum):
    shares = [abs(value / optimum - 1) for value in values]
    return f"{statistics.fmean(shares):.2%} ({statistics.median(shares):.2%})"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("instances", type=Path)
    parser.add_argument("--seeds", type=int, default=10)
    arguments = parser.parse_args()
    seeds, folder = range(arguments.seeds), arguments.instances
    rows = []
    for name, problem in {"OneMax": one_max, "LeadingOnes": leading_ones, "Shuffled traps": traps}.items():
        mine, theirs = ([solve(problem, seed) for seed in seeds] for solve in (ours_to_solve, one_plus_one))
        rows.append(
            [name, *(f"{n:,.0f}" for n in (statistics.median(mine), max(mine), statistics.median(theirs)))]
        )
    print_table(["Evaluations to the optimum", "ga, median", "ga, most", "(1+1) EA, median"], rows)
    rows = []
    for name, optimum in QAPS.items():
        cost, size = read_qap(folder / f"{name}.dat")
        solvers = ours_on_orders, annealing
        rows.append(
            [name, *(gaps([solve(cost, size, seed) for seed in seeds], optimum) for solve in solvers)]
        )
    profits = [knapsack(folder / "knapPI_1_500_1000_1", seed) for seed in seeds]
    print_table(["Mean gap (median)", "ga", "Annealing"], [*rows, ["Knapsack", gaps(profits, KNAPSACK), ""]])


if __name__ == "__main__":
    main()
