"""`minimize` and `maximize`."""

import functools
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, Unpack

from ga.genomes.kinds import Genome, as_genome
from ga.search.algorithm import GeneticAlgorithm
from ga.search.conduct import Conduct
from ga.search.constraints import read_constraints
from ga.search.objective import Objective
from ga.search.result import Result
from ga.search.run import Run
from ga.search.settings import SETTINGS, SearchOptions
from ga.search.stopping import Stopping
from ga.support import progress
from ga.support.checks import check_names, from_options
from ga.support.files import PathLike


class Options(SearchOptions, total=False):
    """The keywords of `minimize` and `maximize`, for type checkers."""

    target: float | None
    max_generations: int | None
    max_evaluations: int | None
    max_seconds: float | None
    stall: int | None
    min_diversity: float | None
    vectorized: bool
    constraints: Any
    workers: int | str
    callback: Callable[[Result], Any] | None
    progress_bar: bool
    checkpoint: PathLike | None
    checkpoint_seconds: float
    resume: bool


def minimize(objective: Callable[[Any], Any], genome: Any, **options: Unpack[Options]) -> Result:
    """Search for the solution with the lowest value.

    Parameters
    ----------
    objective
        Takes a solution and returns a number.
    genome
        A (low, high) pair for each real variable, or a genome such as `Bits(100)`.
    vectorized
        The objective and constraints take an array of solutions, one a row.
    constraints
        Functions that are at most 0 for a feasible solution, or SciPy's constraint objects.
    max_evaluations, max_generations, max_seconds
        Limits. With none, `max_evaluations` is 5,000 a gene, up to 200,000.
    target, stall, min_diversity
        Reasons to stop sooner; see `Stopping`.
    workers
        A number of processes, -1 for one a core, or a Dask scheduler's address.
    callback
        Called with the `Result` so far after each generation. It returns True to stop.
    progress_bar
    checkpoint, checkpoint_seconds, resume
        A file to save the run in, every 10 seconds by default and when it ends for any reason.
        With `resume`, a run that is already in the file goes on; without, the file must be new.
    seed, x0, noisy, nan, label, population_size, selection, crossover, mutation, survival, control
        See `GeneticAlgorithm`.

    Raises
    ------
    Interrupted
        On Ctrl-C. It is a `KeyboardInterrupt` whose `result` is the result so far.
    """
    return _optimize(objective, as_genome(genome), dict(options), sign=1.0)


def maximize(objective: Callable[[Any], Any], genome: Any, **options: Unpack[Options]) -> Result:
    """Like `minimize`, for the highest value. `target` and the result are in the objective's own sign."""
    return _optimize(objective, as_genome(genome), dict(options), sign=-1.0)


def _optimize(function: Callable[[Any], Any], genome: Genome, options: dict[str, Any], sign: float) -> Result:
    check_names("option", options, Options.__annotations__)
    if not callable(function):
        raise ValueError(f"the objective must be a function, not {function!r}")
    conduct, stopping = from_options(Conduct, options), _stopping(options, genome, sign)
    objective = Objective(function, read_constraints(conduct.constraints), conduct.vectorized)
    settings = {name: options[name] for name in SETTINGS if name in options}
    settings["label"] = f"{'minimize' if sign > 0 else 'maximize'} {options.get('label', '')}".strip()
    search = GeneticAlgorithm(genome, budget=stopping.max_evaluations, **settings)
    restored = search.restore(saved) if (saved := conduct.saved()) else None
    with ExitStack() as stack:
        return Run(
            search=search,
            evaluate=_evaluator(objective, conduct.workers, stack),
            sign=sign,
            stopping=stopping,
            report=stack.enter_context(
                progress.progress_bar(stopping, enabled=conduct.progress_bar, sign=sign)
            ),
            callback=conduct.callback,
            checkpoint=conduct.checkpoint,
            checkpoint_seconds=conduct.checkpoint_seconds,
            restored=restored,
        ).finish()


def _stopping(options: dict[str, Any], genome: Genome, sign: float) -> Stopping:
    stopping = from_options(Stopping, options)
    if stopping.max_evaluations is stopping.max_generations is stopping.max_seconds is None:
        stopping = replace(stopping, max_evaluations=min(5_000 * genome.length, 200_000))
    return stopping if stopping.target is None else replace(stopping, target=sign * stopping.target)


def _evaluator(objective: Objective, workers: int | str, stack: ExitStack) -> Any:
    if workers == 1:
        return objective.evaluate
    from ga.support.parallel import worker_pool

    pool = stack.enter_context(worker_pool(workers, return_as="generator", batch_size=1))
    return functools.partial(objective.evaluate_in, pool)
