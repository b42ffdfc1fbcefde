"""ga.pareto beside pymoo's NSGA-II (2 objectives) and NSGA-III (3 to 5) on ZDT, DTLZ and WFG.

    python benchmarks/ga_pareto.py

Both have the same population size, 25,000 evaluations, and pymoo's own problems, whose time is included. The
hypervolume is measured up to 1.1 times the true front's worst costs, as a share of the box from 0 to there.
`ga.pareto` was tuned on seeds from 100.
"""

import argparse
import time

import moocore
import numpy as np
from ga_tables import print_table
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.algorithms.moo.nsga3 import NSGA3
from pymoo.optimize import minimize
from pymoo.problems import get_problem
from pymoo.util.ref_dirs import get_reference_directions

import ga

BUDGET = 25_000
PARTITIONS = {2: 99, 3: 12, 4: 7, 5: 5}  # of NSGA-III's directions, which set the population size
PROBLEMS = [
    *((f"zdt{number}", 2) for number in (1, 2, 3, 4, 6)),
    *((f"dtlz{number}", 3) for number in (1, 2, 3, 4, 5, 7)),
    *((f"dtlz{number}", 5) for number in (1, 2, 4, 7)),
    *((f"wfg{number}", 2) for number in (1, 2, 4, 9)),
    *((f"wfg{number}", 3) for number in range(1, 10)),
    *((f"wfg{number}", objectives) for number, objectives in ((4, 4), (2, 5), (6, 5), (9, 5))),
]


def build(name, objectives):
    """Return a problem, and the worst of each cost on its true front."""
    if name.startswith("zdt"):
        return get_problem(name), np.ones(2)
    if name.startswith("wfg"):
        position = max(2 * (objectives - 1), 4)
        return get_problem(name, n_var=position + 20, n_obj=objectives, k=position), 2.0 * np.arange(
            1, objectives + 1
        )
    worst = np.full(objectives, 0.5 if name == "dtlz1" else 1.0)
    worst[-1] *= 2 * objectives if name == "dtlz7" else 1
    return get_problem(
        name, n_var=objectives + {"dtlz1": 4, "dtlz7": 19}.get(name, 9), n_obj=objectives
    ), worst


def directions(problem):
    return get_reference_directions("das-dennis", problem.n_obj, n_partitions=PARTITIONS[problem.n_obj])


def ours(problem, seed):
    options = {"population_size": len(directions(problem)), "max_evaluations": BUDGET, "seed": seed}
    return ga.pareto(problem.evaluate, np.column_stack(problem.bounds()), vectorized=True, **options).fun


def theirs(problem, seed):
    algorithm = NSGA2() if problem.n_obj == 2 else NSGA3(directions(problem))
    return minimize(problem, algorithm, ("n_eval", BUDGET), seed=seed).pop.get("F")


def measure(solve, name, objectives, seeds):
    """Return the mean hypervolume and CPU time."""
    (problem, worst), start = build(name, objectives), time.process_time()
    fronts = [solve(problem, seed) for seed in seeds]
    seconds = (time.process_time() - start) / len(seeds)
    return np.mean(
        [moocore.hypervolume(front / (1.1 * worst), ref=np.ones(objectives)) for front in fronts]
    ), seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, nargs="+", default=[3, 4, 5])
    seeds = parser.parse_args().seeds
    ours(get_problem("zdt1"), 0)  # compiles the kernels
    table = np.array([[measure(solve, *each, seeds) for solve in (ours, theirs)] for each in PROBLEMS])
    rows = [
        [name, objectives, f"{mine[0]:.4f}", f"{peer[0]:.4f}", f"{mine[1]:.2f}", f"{peer[1]:.2f}"]
        for (name, objectives), (mine, peer) in zip(
            [*PROBLEMS, ("Mean", "")], [*table, table.mean(axis=0)], strict=True
        )
    ]
    print_table(["Problem", "Objectives", "ga", "pymoo", "ga, CPU s", "pymoo, CPU s"], rows)
    print(
        f"ga's hypervolume is at least pymoo's on {(table[:, 0, 0] >= table[:, 1, 0]).sum()} of {len(table)}"
    )


if __name__ == "__main__":
    main()
