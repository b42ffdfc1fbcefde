"""Reading the arguments that `minimize`, `maximize` and `pareto` share."""

import functools
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from ga.genomes.kinds import Genome, as_genome
from ga.search.conduct import Conduct
from ga.search.constraints import read_constraints
from ga.search.objective import Evaluate, Objective
from ga.search.stopping import Stopping
from ga.support.checks import check_names, from_options

_CONVERGED = "stop on convergence with stall= (generations without progress) or min_diversity="
_ADAPTS = "the default search chooses its own methods and rates, so leave it out"
_SCIPY = {
    "tol": _CONVERGED,
    "atol": _CONVERGED,
    "maxiter": "use max_generations=",
    "maxfun": "use max_evaluations=",
    "maxfev": "use max_evaluations=",
    "options": "give limits as keywords, such as max_evaluations=",
    "popsize": "use population_size=, which counts members and is not multiplied by the variables",
    "disp": "use progress_bar=",
    "init": "give a first population as x0=",
    "rng": "use seed=",
    "polish": "the default search polishes by itself, within max_evaluations, so leave it out",
    **dict.fromkeys(("strategy", "recombination", "updating", "method", "jac", "hess"), _ADAPTS),
}


def read_call(function: Any, genome: Any, options: dict[str, Any], known: Collection[str]) -> Genome:
    """Check the function and the options' names, and return the genome."""
    for name in options:
        if name in _SCIPY:
            raise ValueError(f"{name} is an option of SciPy's; here, {_SCIPY[name]}")
    if isinstance(options.get("mutation"), int | float | tuple):
        raise ValueError(f"mutation must be an operator, such as ga.Gaussian(). As for SciPy's: {_ADAPTS}")
    check_names("option", options, known)
    if not callable(function):
        raise ValueError(f"the objective must be a function, not {function!r}")
    if (genome is None) == (options.get("bounds") is None):
        raise ValueError(
            "give the bounds, or a genome, once: as the second argument. A starting point is x0="
        )
    return as_genome(options["bounds"] if genome is None else genome, options.get("integrality"))


def read_stopping(options: dict[str, Any], genome: Genome, sign: float = 1.0) -> Stopping:
    stopping = from_options(Stopping, options)
    if stopping.max_evaluations is stopping.max_generations is stopping.max_seconds is None:
        stopping = replace(stopping, max_evaluations=min(5_000 * genome.length, 200_000))
    return stopping if stopping.target is None else replace(stopping, target=sign * stopping.target)


@contextmanager
def evaluator(function: Any, args: Any, conduct: Conduct, **kind: bool) -> Iterator[Evaluate]:
    """Yield the means to evaluate solutions, in this process or in workers. `kind` is for `Objective`."""
    args = tuple(args) if isinstance(args, tuple | list) else (args,)
    objective = Objective(function, args, read_constraints(conduct.constraints), conduct.vectorized, **kind)
    if conduct.workers == 1:
        yield objective.evaluate
        return
    from ga.support.parallel import worker_pool

    with worker_pool(conduct.workers, return_as="generator", batch_size=1) as pool:
        yield functools.partial(objective.evaluate_in, pool)
