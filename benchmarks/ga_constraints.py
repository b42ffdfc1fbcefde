"""ga.minimize beside restarted SLSQP on pymoo's g1 to g24, without g20, which has no feasible solution.

    python benchmarks/ga_constraints.py

A run is solved once it evaluates a feasible solution within 0.0001 of pymoo's optimum, in 20,000 evaluations.
Equalities are met to within 0.0001. The default search was tuned on seeds 11 to 15.
"""

import argparse
import contextlib
import statistics
import warnings

import numpy as np
from ga_tables import print_table
from pymoo.problems import get_problem
from scipy.optimize import NonlinearConstraint, minimize

import ga

BUDGET, TOLERANCE = 20_000, 1e-4
NAMES = [f"g{number}" for number in range(1, 25) if number != 20]


class Ended(Exception):
    pass


class Watched:
    """A problem that evaluates each batch once for its three parts, and ends the run when it is solved."""

    def __init__(self, name):
        self.problem = problem = get_problem(name)
        self.bounds, self.goal = np.column_stack(problem.bounds()), problem.pareto_front().min() + TOLERANCE
        self.evaluations, self.solved, self.known = 0, False, {}
        sizes = {"G": (problem.n_ieq_constr, -np.inf), "H": (problem.n_eq_constr, 0)}
        self.constraints = [
            NonlinearConstraint(self.part(key), low, 0) for key, (count, low) in sizes.items() if count
        ]

    def part(self, key):
        return lambda x: self.evaluate(np.atleast_2d(x))[key][0 if x.ndim == 1 else slice(None)]

    def evaluate(self, rows):
        if (key := rows.tobytes()) not in self.known:
            out = self.known[key] = self.problem.do(rows, ["F", "G", "H"])
            feasible = (out["G"] <= 0).all(axis=1) & (np.abs(out["H"]) <= TOLERANCE).all(axis=1)
            self.solved = bool((feasible & (out["F"][:, 0] <= self.goal)).any())
            self.evaluations += len(rows)
            if self.solved or self.evaluations >= BUDGET:
                raise Ended
        return self.known[key]


def ours(problem, seed):
    options = {"constraints": problem.constraints, "vectorized": True, "nan": "worst", "seed": seed}
    ga.minimize(problem.part("F"), problem.bounds, max_evaluations=BUDGET, **options)


def slsqp(problem, seed):
    rng, options = np.random.default_rng(seed), {"constraints": problem.constraints, "tol": 1e-10}
    while True:
        start = rng.uniform(*problem.bounds.T)
        minimize(problem.part("F"), start, method="SLSQP", bounds=problem.bounds, **options)


def evaluations_to_solve(solve, name, seed):
    problem = Watched(name)
    with contextlib.suppress(Ended), warnings.catch_warnings(action="ignore"):
        solve(problem, seed)
    return problem.evaluations if problem.solved else None


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    seeds = parser.parse_args().seeds
    rows = []
    for name in NAMES:
        rows.append([name])
        for solve in (ours, slsqp):
            counts = [count for seed in seeds if (count := evaluations_to_solve(solve, name, seed))]
            rows[-1] += [len(counts), f"{statistics.median(counts):,.0f}" if counts else ""]
    rows.append(["All", sum(row[1] for row in rows), "", sum(row[3] for row in rows), ""])
    print_table(["Problem", "ga, solved", "Median evaluations", "SLSQP, solved", "Median evaluations"], rows)


if __name__ == "__main__":
    main()
