"""`solve`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypedDict, Unpack

import numpy as np

from ga.arrays import Indices
from ga.genomes.kinds import Permutation
from ga.operators.crossover import PMX, Crossover, Cycle, Order
from ga.search.optimize import minimize
from ga.search.result import Interrupted, Result
from ga.support.checks import check_integer, check_names
from ga.support.files import PathLike
from ga.tsp.assembly import run_eax
from ga.tsp.problem import Problem
from ga.tsp.route import Route

CROSSOVERS: dict[str, Callable[[], Crossover]] = {"order": Order, "pmx": PMX, "cycle": Cycle}


class Options(TypedDict, total=False):
    """The further keywords of `solve`, for type checkers."""

    seed: int | None
    population_size: int | None
    target: float | None
    max_generations: int | None
    max_seconds: float | None
    stall: int | None
    workers: int
    callback: Callable[[Route], Any] | None
    progress_bar: bool
    checkpoint: PathLike | None
    checkpoint_seconds: float
    resume: bool


def solve(
    problem: Problem,
    *,
    closed: bool = True,
    start: int | None = None,
    crossover: str | Crossover = "eax",
    **options: Unpack[Options],
) -> Route:
    """Search for the shortest tour. A time limit or Ctrl-C returns the best so far; `reason` tells.

    Parameters
    ----------
    closed
        Return to the first city. Otherwise search for the shortest open path.
    start
        The number of the first city. By default a closed tour starts at 0, and an open path anywhere.
    crossover
        "eax" for edge assembly crossover on locally optimised tours. "order", "pmx", "cycle" or a
        permutation operator runs the textbook GA instead, from random tours.
    population_size
        For EAX, 300 by default, and fewer past 5,000 cities. More tours take longer and find the
        optimum more often.
    target, max_generations, max_seconds, stall
        Reasons to stop; see `ga.Stopping`. By default EAX stops when its tours are all alike, or after
        30 generations without a shorter one.
    workers
        The threads that EAX uses; -1, the default, is one a core. The tour does not depend on it.
    seed, callback, progress_bar, checkpoint, checkpoint_seconds, resume
        See `ga.minimize`.
    """
    if not isinstance(problem, Problem):
        raise ValueError(f"expected a Problem, from ga.tsp.load or Problem.from_..., not {problem!r:.40}")
    check_names("option", options, (*Options.__annotations__, "closed", "start", "crossover"))
    if start is not None:
        check_integer("start", start, 0, len(problem) - 1)
    if isinstance(crossover, str):
        check_names("crossover", [crossover.lower()], ("eax", *CROSSOVERS))
        if crossover.lower() == "eax":
            return run_eax(problem, bool(closed), start, dict(options))
        crossover = CROSSOVERS[crossover.lower()]()
    return _run_textbook(problem, bool(closed), start, {**options, "crossover": crossover, "workers": 1})


def _run_textbook(problem: Problem, closed: bool, start: int | None, options: dict[str, Any]) -> Route:
    """Evolve permutations with `ga.minimize`. A tour is read from its first city, round the end."""
    if problem.fixed_edges:
        raise ValueError("this problem has fixed edges, which only the eax crossover keeps")

    def tours(genes: Indices) -> Indices:
        if start is None and not closed:
            return genes
        first = np.argmax(genes == (start or 0), axis=1)[:, np.newaxis]
        return np.take_along_axis(genes, (first + np.arange(len(problem))) % len(problem), axis=1)

    def route(result: Result) -> Route:
        result = replace(result, x=tours(result.x[np.newaxis])[0], population=tours(result.population))
        return Route(**vars(result), problem=problem, closed=closed)

    if callable(callback := options.get("callback")):
        options["callback"] = lambda result: callback(route(result))
    options |= {"vectorized": True, "label": f"{problem.digest} {closed} {start}"}
    try:
        genome = Permutation(len(problem))
        return route(minimize(lambda genes: problem.lengths(tours(genes), closed=closed), genome, **options))
    except Interrupted as interruption:
        return route(interruption.result)
