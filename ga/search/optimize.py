"""`minimize` and `maximize`."""

from collections.abc import Callable
from typing import Any, Unpack

from ga.search.algorithm import GeneticAlgorithm
from ga.search.calls import evaluator, read_call, read_stopping
from ga.search.conduct import Conduct
from ga.search.optimization import Optimization
from ga.search.result import Result
from ga.search.settings import SETTINGS, SearchOptions
from ga.support.checks import from_options
from ga.support.files import PathLike


class Options(SearchOptions, total=False):
    """The keywords of `minimize` and `maximize`, for type checkers."""

    bounds: Any
    integrality: Any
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


def minimize(
    objective: Callable[..., Any], genome: Any = None, args: Any = (), **options: Unpack[Options]
) -> Result:
    """Search for the solution with the lowest value.

    Parameters
    ----------
    objective
        Takes a solution and returns a number.
    genome
        A (low, high) pair for each real variable, or a genome such as `Bits(100)`. `bounds=` is the same.
    args
        Further arguments of the objective.
    integrality
        With bounds: for each variable, whether it takes whole numbers only.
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
        Called with the `Result` so far after each generation. It returns True, or raises
        `StopIteration`, to stop.
    progress_bar
    checkpoint, checkpoint_seconds, resume
        A file to save the run in, every 10 seconds by default and when it ends for any reason.
        With `resume`, a run that is already in the file goes on; without, the file must be new.
    seed, x0, repair, noisy, nan, label, population_size, selection, crossover, mutation, survival, control
        See `GeneticAlgorithm`.

    Raises
    ------
    Interrupted
        On Ctrl-C. It is a `KeyboardInterrupt` whose `result` is the result so far.
    """
    return _optimize(objective, genome, args, dict(options), sign=1.0)


def maximize(
    objective: Callable[..., Any], genome: Any = None, args: Any = (), **options: Unpack[Options]
) -> Result:
    """Like `minimize`, for the highest value. `target` and the result are in the objective's own sign."""
    return _optimize(objective, genome, args, dict(options), sign=-1.0)


def _optimize(function: Any, genome: Any, args: Any, options: dict[str, Any], sign: float) -> Result:
    genome = read_call(function, genome, options, Options.__annotations__)
    conduct, stopping = from_options(Conduct, options), read_stopping(options, genome, sign)
    settings = {name: options[name] for name in SETTINGS if name in options}
    settings["label"] = f"{'minimize' if sign > 0 else 'maximize'} {options.get('label', '')}".strip()
    search = GeneticAlgorithm(genome, budget=stopping.max_evaluations, **settings)
    with evaluator(function, args, conduct, noisy=search.settings.noisy) as evaluate:
        return Optimization(search, evaluate, stopping, sign).finish(conduct)
