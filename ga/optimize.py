"""Reading the arguments that `minimize`, `maximize` and `pareto` share."""

import functools
import itertools
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Unpack

import moocore
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ga import checkpoint
from ga.algorithm import SETTINGS, GeneticAlgorithm, SearchOptions
from ga.arrays import Floats, solutions
from ga.genomes import Genome, as_genome
from ga.methods import Plan
from ga.methods.genetic import OPERATORS
from ga.methods.pareto import MOST_OBJECTIVES, Pareto, ranks
from ga.objective import Evaluate, Objective, Tally, read_constraints
from ga.population import COST, OBJECTIVES, VIOLATION, History, Population
from ga.stopping import Conduct, Interrupted, Reason, Result, Stopping, conclude, run
from ga.support.charts import Chart, Series, save_charts
from ga.support.checks import check_integer, check_names, from_options
from ga.support.files import PathLike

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


_ROUNDING = 1e-6  # as a share of a value; single precision may round by the size of the batch
_SAMPLES = 8  # of a solution whose value differs, to learn whether the objective is random
_SPREADS = 4  # a saved value may lie this many times their range from the samples: the best was lucky


def check_objective(search: GeneticAlgorithm, evaluate: Evaluate, sign: float, path: Path) -> None:
    """Evaluate the best solution and an early one again, and raise `ValueError` if either has changed."""
    state = search.state
    saved = state.best.join(state.witness)
    kept = [VIOLATION, *(range(OBJECTIVES, len(saved.scores)) or [COST])]
    expected = saved.scores[kept]

    def sample() -> Floats:
        tally = Tally()
        for _ in evaluate(search.genome.decode(saved.genes), tally):
            pass
        results = tally.results()
        if np.size(tally.values[0]) != search.objectives:
            raise ValueError(f"the run in {path} had {search.objectives} objectives, unlike this one")
        results[:, : search.objectives] *= sign
        results[np.isnan(results)] = np.inf
        return Population.scored(saved.genes, results, search.objectives).scores[kept]

    if not saved.size or not _differing(expected, samples := [sample()]).any():
        return
    samples += [sample() for _ in range(_SAMPLES - 1)]
    if (differing := _differing(expected, samples)).any():
        row, member = np.argwhere(differing)[-1]
        what, factor = ("the objective", sign) if row else ("the violation of the constraints", 1.0)
        raise ValueError(
            f"the problem has changed since {path} was saved: at "
            f"{solutions(search.genome.decode(saved.genes))[member]} {what} was "
            f"{factor * expected[row, member]:.10g}, and is now {factor * samples[0][row, member]:.10g}. "
            "Choose another checkpoint file, or delete this one"
        )


def _differing(expected: Floats, samples: list[Floats]) -> Floats:
    low, high = np.min(samples, axis=0), np.max(samples, axis=0)
    sizes = np.abs(np.nan_to_num(expected, posinf=0.0, neginf=0.0))
    slack = _ROUNDING * sizes + _ROUNDING**2 * sizes.max(axis=1, keepdims=True)
    slack += _SPREADS * np.subtract(high, low, out=np.zeros_like(low), where=high > low)
    with np.errstate(invalid="ignore"):
        differing: Floats = (expected < low - slack) | (expected > high + slack)
    return differing


@dataclass
class Optimization:
    """The search minimises `sign` times the values that `evaluate` adds to a tally."""

    search: GeneticAlgorithm
    evaluate: Evaluate
    stopping: Stopping
    sign: float = 1.0
    # The evaluations under way, and how many the search had been told before them.
    _batch: tuple[Tally, int] = field(default_factory=lambda: (Tally(), 0))

    def finish(self, conduct: Conduct) -> Result:
        """Run to the end, from the checkpoint if there is one."""
        if saved := conduct.saved():
            self._resume(saved)
        reason = run(self, self.stopping, conduct)
        self._tell_so_far()
        if reason is Reason.INTERRUPTED:
            raise Interrupted(self.result(reason)) if self.search.evaluations else KeyboardInterrupt()
        return self.result(reason)

    @property
    def history(self) -> History:
        """Part of a generation counts only if the budget ends there, so that resuming is exact."""
        search = self.search
        return search.history if self._left() == 0 else search.settled.history

    def stalled(self) -> int | None:
        return self.search.stalled()

    def diversity(self) -> float:
        return self.search.diversity()

    def advance(self, pause: Callable[[], bool]) -> Reason | None:
        search, tally = self.search, Tally()
        rows = search.ask(self._left())
        if search.exhausted:
            return Reason.EXHAUSTED
        self._batch = tally, search.evaluations
        for _ in self.evaluate(rows, tally):
            if pause() and len(tally.values) < len(rows) and self._tell_so_far():
                return Reason.TIME
        self._tell(len(rows), asked=len(rows))
        return None

    def status(self) -> str:
        history = self.history
        return f"best {self.sign * history.best[-1] + 0.0:.7g} after {history.evaluated:,} evaluations"

    def save(self, path: PathLike) -> None:
        self._tell_so_far()
        self.search.save(path)

    def result(self, reason: Reason) -> Result:
        search, (population, best, _, history, *_) = self.search, self.search.state
        violation, cost = best.merit(0)
        result = conclude(search.best, cost, history, reason, self.stopping, violation)
        return replace(
            result,
            fun=self.sign * result.fun + 0.0,
            method=search.method,
            history=history if self.sign > 0 else history.negated(),
            population=search.genome.decode(population.genes),
        )

    def _resume(self, path: Path) -> None:
        self.search.restore(path)
        check_objective(self.search, self.evaluate, self.sign, path)

    def _left(self) -> int | None:
        budget = self.stopping.max_evaluations
        return None if budget is None else max(budget - self.search.evaluations, 0)

    def _tell(self, stop: int, asked: int = 0) -> None:
        """Tell the search what it lacks of the batch's first `stop` results."""
        tally, before = self._batch
        if (start := self.search.evaluations - before) < stop:
            if stop - start != asked:
                self.search.ask(stop - start)
            self.search.tell(
                self.sign * np.array(tally.values[start:stop]), tally.margins[start:stop] or None
            )

    def _tell_so_far(self) -> bool:
        """Tell the finished evaluations, up to any NaN that would be refused. Say whether there are any."""
        tally = self._batch[0]
        count = len(tally.values)
        if count and self.search.settings.nan == "raise":
            count = int((np.isnan(tally.results()).any(axis=1).cumsum() == 0).sum())
        self._tell(count)
        return self.search.evaluations > 0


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


@dataclass(frozen=True, kw_only=True, eq=False)
class Front(Result):
    """A `Result` whose `x` and `fun` have a row for each solution, in order of the first cost.

    No row is as good as another in every cost. `history` describes the sum of each solution's costs.
    """

    fun: NDArray[np.float64]  # type: ignore[assignment]

    def hypervolume(self, reference: ArrayLike) -> float:
        """Return the volume of the costs that the front dominates, up to a reference point."""
        if np.shape(reference) != self.fun.shape[1:]:
            raise ValueError(f"the reference point needs {self.fun.shape[1]} costs, not {reference!r:.80}")
        return float(moocore.hypervolume(self.fun, ref=reference)) if self.feasible else 0.0

    def charts(self, names: Sequence[str] = ()) -> list[Chart]:
        """Chart each pair of costs. `names` label the axes."""
        count = self.fun.shape[1]
        if len(names) not in (0, count):
            raise ValueError(f"there are {len(names)} names for {count} costs")
        names, title = (
            names or [f"cost {place}" for place in range(count)],
            f"Front of {len(self.fun):,} solutions",
        )
        return [
            Chart(
                [Series(*self.fun.T[[one, other]], scatter=True)],
                title=title,
                x_label=names[one],
                y_label=names[other],
            )
            for one, other in itertools.combinations(range(count), 2)
        ]

    def plot(self, path: PathLike | None = None, names: Sequence[str] = ()) -> None:
        """Draw the front in the terminal, or save it as an image."""
        charts = self.charts(names)
        if path is None:
            for chart in charts:
                chart.show()
        else:
            save_charts(charts, path, columns=min(len(charts), 3))


_SINGLE = ("target", "stall", "noisy", "survival", "control")  # options that presume one best solution


def pareto(
    objective: Callable[..., Any], genome: Any = None, args: Any = (), **options: Unpack[Options]
) -> Front:
    """Search for the solutions that no other beats in every one of several costs.

    `objective` returns a solution's costs, all to be minimised; with `vectorized`, a row of them for each
    solution. `population_size`, 100 by default, is the most solutions that the front can have. The other
    arguments are those of `minimize`, without `target`, `stall`, `noisy`, `survival` and `control`.
    """
    given: dict[str, Any] = dict(options)
    if refused := [name for name in _SINGLE if given.get(name) is not None and given[name] is not False]:
        raise ValueError(f"{refused[0]} needs a single objective, so ga.pareto does not take it")
    genome = read_call(objective, genome, given, Options.__annotations__)
    conduct, stopping = from_options(Conduct, given), read_stopping(given, genome)
    settings = {name: given[name] for name in SETTINGS if name in given}
    settings["label"] = f"pareto {given.get('label', '')}".strip()
    with evaluator(objective, args, conduct, several=True) as evaluate:
        front = _Trading(_Search(genome, **settings), evaluate, stopping).finish(conduct)
    assert isinstance(front, Front)
    return front


class _Search(GeneticAlgorithm):
    """A search that learns the number of objectives from the first costs, or from a checkpoint."""

    objectives = 2

    def _plan(self) -> Plan:
        operators = {role: getattr(self.settings, role) for role in OPERATORS}
        return Pareto.build(self.genome, self.settings.population_size, operators)

    def tell(self, costs: ArrayLike, violations: ArrayLike | None = None) -> None:
        if not self.evaluations:
            check_integer("the number of costs from the objective", np.shape(costs)[1], 2, MOST_OBJECTIVES)
            self.objectives = np.shape(costs)[1]
        super().tell(costs, violations)

    def restore(self, path: PathLike) -> None:
        self.objectives = checkpoint.objectives_in(path)
        super().restore(path)


class _Trading(Optimization):
    def status(self) -> str:
        return f"{self.history.evaluated:,} evaluations"

    def result(self, reason: Reason) -> Front:
        members = self.search.state.population
        rank = ranks(members)
        front = members.take(np.flatnonzero(rank == rank.min()))
        costs, rows = np.unique(front.scores[OBJECTIVES:].T, axis=0, return_index=True)
        fields: dict[str, Any] = vars(super().result(reason)) | {
            "x": self.search.genome.decode(front.genes[rows]),
            "fun": costs,
        }
        return Front(**fields)
