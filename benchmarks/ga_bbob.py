"""ga.minimize beside pycma and SciPy on the 24 BBOB functions.

    python benchmarks/ga_bbob.py pycma    # 10, 20 and 40 variables, 2,000 evaluations a variable
    python benchmarks/ga_bbob.py short    # 10 variables and 200 evaluations, beside dual_annealing
    python benchmarks/ga_bbob.py scipy    # 10 variables, beside differential_evolution

A run's score is the share that it reaches of 51 precisions, evenly spaced on a log scale from 100 to 1e-8.
A run ends at its budget or at the last precision. pycma starts at random with a step of a fifth of the range,
and restarts with twice the population (IPOP). The default search was tuned on instances 11 to 15.
"""

import argparse
import contextlib
import time
from typing import NamedTuple

import cma
import ioh
import numpy as np
from ga_tables import print_table
from scipy.optimize import differential_evolution, dual_annealing

import ga

PRECISIONS = np.logspace(2, -8, 51)
FUNCTIONS = range(1, 25)


class Ended(Exception):
    pass


class Trial(NamedTuple):
    early: float  # the distance from the optimal value after a quarter of the budget
    final: float
    evaluations: int
    seconds: float


def ours(objective, bounds, budget, seed):
    ga.minimize(objective, bounds, max_evaluations=budget, seed=seed)


def pycma(objective, bounds, budget, seed):
    rng = np.random.default_rng(seed)
    options = {"bounds": [-5, 5], "maxfevals": budget, "seed": seed, "verbose": -9}
    cma.fmin2(objective, lambda: rng.uniform(-4, 4, len(bounds)), 2, options, restarts=9)


def annealing(objective, bounds, budget, seed):
    dual_annealing(objective, bounds, maxfun=budget, rng=seed)


def evolution(objective, bounds, budget, seed):
    differential_evolution(objective, bounds, maxiter=budget, tol=0, polish=False, rng=seed)


def trial(solve, function, instance, length, budget):
    problem, gaps = ioh.get_problem(function, instance, length), []
    optimum = problem.optimum.y

    def objective(x):
        value = problem(x.tolist())
        gaps.append(value - optimum)
        if len(gaps) == budget or value - optimum <= 1e-8:
            raise Ended
        return value

    start = time.process_time()
    with contextlib.suppress(Ended):
        solve(objective, [(-5, 5)] * length, budget, 100 * instance + function)
    return Trial(min(gaps[: budget // 4]), min(gaps), len(gaps), time.process_time() - start)


def trials(solve, instances, length, budget):
    """Return a `Trial` of (functions, instances) arrays."""
    table = [[trial(solve, function, each, length, budget) for each in instances] for function in FUNCTIONS]
    return Trial(*np.moveaxis(table, 2, 0))


def score(gaps):
    return (np.asarray(gaps)[..., None] <= PRECISIONS).mean()


def compare(solvers, instances, sizes):
    rows = []
    for length, budget in sizes:
        for name, solve in solvers.items():
            runs = trials(solve, instances, length, budget)
            seconds = runs.seconds.sum()
            scores = f"{score(runs.early):.3f}", f"{score(runs.final):.3f}"
            times = f"{seconds:.1f}", f"{1e6 * seconds / runs.evaluations.sum():.0f}"
            rows.append([length, f"{budget:,}", name, *scores, *times])
    heads = ["Variables", "Budget", "Search", "Score at a quarter", "Score", "CPU s", "µs an evaluation"]
    print_table(heads, rows)


def against_evolution(instances):
    mine, theirs = (
        np.maximum(np.median(trials(solve, instances, 10, 20_000).final, axis=1), 1e-8)
        for solve in (ours, evolution)
    )
    print_table(
        ["Function", "ga", "SciPy"],
        [[f"f{f}", f"{mine[f - 1]:.2g}", f"{theirs[f - 1]:.2g}"] for f in FUNCTIONS],
    )
    print(f"ga ends at or below SciPy on {(mine <= theirs).sum()} of 24")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("peer", choices=["pycma", "short", "scipy"])
    parser.add_argument("--instances", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--variables", type=int, nargs="+", default=[10, 20, 40], help="beside pycma")
    arguments = parser.parse_args()
    ga.minimize(ga.functions.rastrigin, [(-5, 5)] * 2, max_evaluations=20_000)  # compiles the kernels
    if arguments.peer == "pycma":
        sizes = [(length, 2000 * length) for length in arguments.variables]
        compare({"ga": ours, "pycma": pycma}, arguments.instances, sizes)
    elif arguments.peer == "short":
        compare({"ga": ours, "dual_annealing": annealing}, arguments.instances, [(10, 200)])
    else:
        against_evolution(arguments.instances)


if __name__ == "__main__":
    main()
