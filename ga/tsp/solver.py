"""`solve`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypedDict, Unpack

from ga.genomes.kinds import Permutation
from ga.operators.crossover import PMX, Crossover, Cycle, Order
from ga.search.optimize import minimize
from ga.search.result import Interrupted, Result
from ga.search.run import SaveError
from ga.support.checks import check_names
from ga.support.files import PathLike
from ga.tsp.assembly import run_eax
from ga.tsp.ends import Ends
from ga.tsp.problem import Problem
from ga.tsp.route import Route

CROSSOVERS: dict[str, Callable[[], Crossover]] = {"order": Order, "pmx": PMX, "cycle": Cycle}


class Options(TypedDict, total=False):
    """The further keywords of `solve`, for type checkers."""

    seed: int | None
    selection: Any
    mutation: Any
    survival: Any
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
    closed: bool | None = None,
    start: int | None = None,
    end: int | None = None,
    crossover: str | Crossover | None = None,
    **options: Unpack[Options],
) -> Route:
    """Search for the shortest tour. A time limit or Ctrl-C returns the best so far; `reason` tells.

    Parameters
    ----------
    closed
        Return to the first city, as by default. Otherwise search for the shortest open path.
    start
        The number of the first city. By default a closed tour starts at 0, and an open path anywhere.
    end
        The number of the last city. It makes the route an open path, unless it is `start`.
    crossover
        "eax", the default, for edge assembly crossover on locally optimised tours.
        "order", "pmx", "cycle" or a
        permutation operator runs the textbook GA instead, from random tours.
    selection, mutation, survival
        Operators for the textbook GA. Naming any runs it, with order crossover unless another is named.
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
    check_names("option", options, (*Options.__annotations__, "closed", "start", "end", "crossover"))
    ends = Ends.read(len(problem), closed, start, end)
    textbook = [role for role in ("selection", "mutation", "survival") if options.get(role) is not None]
    if isinstance(crossover := crossover or ("order" if textbook else "eax"), str):
        check_names("crossover", [crossover.lower()], ("eax", *CROSSOVERS))
        if crossover.lower() == "eax":
            if textbook:
                raise ValueError(
                    f"eax has its own {textbook[0]}; choose from {', '.join(CROSSOVERS)} instead"
                )
            return run_eax(problem, ends, dict(options))
        crossover = CROSSOVERS[crossover.lower()]()
    return _run_textbook(problem, ends, {**options, "crossover": crossover, "workers": 1})


def _run_textbook(problem: Problem, ends: Ends, options: dict[str, Any]) -> Route:
    """Evolve permutations with `ga.minimize`."""
    if problem.fixed_edges:
        raise ValueError("this problem has fixed edges, which only the eax crossover keeps")
    tours, closed = ends.arranged, ends.closed

    def route(result: Result) -> Route:
        result = replace(result, x=tours(result.x[None])[0], population=tours(result.population))
        return Route(**vars(result), problem=problem, closed=closed)

    if callable(callback := options.get("callback")):
        options["callback"] = lambda result: callback(route(result))
    options |= {"vectorized": True, "label": f"{problem.digest} {closed} {ends.course}"}
    try:
        genome = Permutation(len(problem))
        return route(minimize(lambda genes: problem.lengths(tours(genes), closed=closed), genome, **options))
    except Interrupted as interruption:
        return route(interruption.result)
    except SaveError as error:
        error.result = error.result and route(error.result)
        raise
