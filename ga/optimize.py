"""`minimize`, `maximize` and `pareto`: a `GeneticAlgorithm` at work on the user's function."""

import contextlib
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack, cast

import numpy as np
from numpy.typing import ArrayLike

from ga.algorithm import GeneticAlgorithm
from ga.arrays import Floats, Indices, solutions
from ga.genomes import as_genome
from ga.methods import Function, Method, SearchOptions, SearchSettings
from ga.objective import Evaluations, Objective, as_constraint
from ga.population import OBJECTIVES, SAMPLES, VIOLATION, History, Individuals
from ga.stopping import Interrupted, Reason, Result, RunOptions, Stopping, conclude, run
from ga.support.charts import Chart, Series, plot_charts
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
} | dict.fromkeys(("strategy", "recombination", "updating", "method", "jac", "hess"), _ADAPTS)

# For telling whether the problem has changed since a checkpoint:
_ROUNDING = 1e-6  # as a share of a value; single precision may round by the size of the batch
_REPEATS = 8  # evaluations of a solution whose value differs, to learn whether the objective is random
_SPREADS = 4  # a saved value may lie this many times their range from the samples: the best was lucky


class MinimizeOptions(SearchOptions, total=False):
    """The keywords of `minimize`, which describes them."""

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


OPTIONS = set(MinimizeOptions.__annotations__)


def minimize(
    objective: Function, genome: Any = None, args: Any = (), **options: Unpack[MinimizeOptions]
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
    return _Optimization("minimize", objective, genome, args, options).finish()


def maximize(
    objective: Function, genome: Any = None, args: Any = (), **options: Unpack[MinimizeOptions]
) -> Result:
    """Like `minimize`, for the highest value. `target` and the result are in the objective's own sign."""
    return _Optimization("maximize", objective, genome, args, options).finish()


def pareto(
    objective: Function, genome: Any = None, args: Any = (), **options: Unpack[MinimizeOptions]
) -> "Front":
    """Search for the solutions that no other beats in every one of several costs.

    `objective` returns a solution's costs, all to be minimised; with `vectorized`, a row of them for each
    solution. `population_size`, 100 by default, is the most solutions that the front can have. The other
    arguments are those of `minimize`, without `target`, `stall`, `noisy`, `survival` and `control`.
    """
    for name in ("target", "stall", "noisy", "survival", "control"):
        if options.get(name) is not None and options.get(name) is not False:
            raise ValueError(f"{name} needs a single objective, so ga.pareto does not take it")
    return cast(Front, _ParetoOptimization("pareto", objective, genome, args, options).finish())


@dataclass(frozen=True, kw_only=True, eq=False)
class Front(Result):
    """A `Result` whose `x` and `fun` have a row for each solution, in order of the first cost.

    No row is as good as another in every cost. `history` describes the sum of each solution's costs.
    """

    fun: Floats  # type: ignore[assignment]

    def hypervolume(self, reference: ArrayLike) -> float:
        """Return the volume of the costs that the front dominates, up to a reference point."""
        import moocore

        if np.shape(reference) != self.fun.shape[1:]:
            raise ValueError(f"the reference point needs {self.fun.shape[1]} costs, not {reference!r:.80}")
        return float(moocore.hypervolume(self.fun, ref=reference)) if self.feasible else 0.0

    def plot(self, path: PathLike | None = None, names: Sequence[str] = ()) -> None:
        """Chart each pair of costs in the terminal, or save them as an image. `names` label the axes."""
        count = self.fun.shape[1]
        if len(names) not in (0, count):
            raise ValueError(f"there are {len(names)} names for {count} costs")
        axes = zip(self.fun.T, names or [f"cost {place}" for place in range(count)], strict=True)
        title = f"Front of {len(self.fun):,} solutions"
        charts = [
            Chart([Series(x, y, scatter=True)], title=title, x_label=x_label, y_label=y_label)
            for (x, x_label), (y, y_label) in itertools.combinations(axes, 2)
        ]
        plot_charts(charts, path)


class _Optimization(GeneticAlgorithm):
    """A search that evaluates its solutions, for `run`. It minimises `sign` times the objective's values."""

    def __init__(self, goal: str, function: Function, genome: Any, args: Any, options: Any) -> None:
        for name in options.keys() & _SCIPY:
            raise ValueError(f"{name} is an option of SciPy's; here, {_SCIPY[name]}")
        check_names("option", options, sorted(OPTIONS))
        if (genome is None) == (options.get("bounds") is None):
            raise ValueError(
                "give the bounds, or a genome, once: as the second argument. A starting point is x0="
            )
        genome = as_genome(options["bounds"] if genome is None else genome, options.get("integrality"))
        self.sign = -1.0 if goal == "maximize" else 1.0
        self.options = from_options(RunOptions, options)
        self.stopping = stopping = from_options(Stopping, options)
        if stopping.max_evaluations is stopping.max_generations is stopping.max_seconds is None:
            stopping.max_evaluations = min(5_000 * genome.length, 200_000)
        if stopping.target is not None:
            stopping.target *= self.sign
        options |= {"label": f"{goal} {options.get('label', '')}".strip(), "budget": stopping.max_evaluations}
        super().__init__(genome, **vars(from_options(SearchSettings, options)))
        constraints = list(map(as_constraint, _listed(options.get("constraints") or ())))
        vectorized = options.get("vectorized", False)
        self.objective = Objective(
            function, _listed(args), constraints, vectorized, goal == "pareto", self.settings.noisy
        )

    def finish(self) -> Result:
        """Run to the end, from the checkpoint if there is one."""
        workers: Any = contextlib.nullcontext()
        if self.options.workers != 1:
            from ga.support.parallel import worker_pool

            workers = worker_pool(self.options.workers, return_as="generator", batch_size=1)
        with workers as self.pool:
            if saved := self.options.saved():
                self.restore(saved)
                if self.evaluations:
                    self._check_problem(saved)
            reason = run(self, self.stopping, self.options)
        if reason is Reason.INTERRUPTED:
            raise Interrupted(self.result(reason)) if self.evaluations else KeyboardInterrupt()
        return self.result(reason)

    def advance(self, pause: Callable[[], bool]) -> Reason | None:
        budget = self.settings.budget
        rows = self.ask(budget and budget - self.evaluations)
        if self.exhausted:
            return Reason.EXHAUSTED
        end = self.evaluations + len(rows)
        done = Evaluations([], [])
        try:
            for _ in self.objective.evaluate(rows, done, self.pool):
                self._tell(done)
                if self.evaluations < end and pause():
                    return Reason.TIME
        finally:  # what was evaluated before an exception is kept too
            self._tell(done)
        return None

    def _tell(self, done: Evaluations) -> None:
        if done.values:
            values, margins = done.pop()
            self.asked = len(values)
            self.tell(self.sign * values, margins)

    @property
    def history(self) -> History:
        """Part of a generation counts only if the budget ends there, so that resuming is exact."""
        spent = self.evaluations >= (self.settings.budget or np.inf)
        return (self.state if spent else self.settled).history

    def status(self) -> str:
        best = "" if self.objectives > 1 else f"best {self.sign * self.history.best[-1] + 0.0:.7g} after "
        return f"{best}{self.evaluations:,} evaluations"

    def result(self, reason: Reason) -> Result:
        state = self.state
        violation, cost = state.best.merit()
        return replace(
            conclude(self.best, cost, state.history, reason, self.stopping, violation),
            fun=self.sign * cost + 0.0,  # adding zero turns −0.0 into 0.0
            method=self.method,
            history=replace(state.history, negated=self.sign < 0),
            population=self.population,
        )

    def _check_problem(self, path: PathLike) -> None:
        """Evaluate the best solution and an early one again, and raise `ValueError` if either has changed."""
        saved = self.state.best.join(self.state.probe)
        saved.scores[SAMPLES] = 1
        rows = self.genome.decode(saved.genes)
        samples = []
        for _ in range(_REPEATS):
            values, margins = self.objective.evaluated(rows, self.pool).pop()
            if values[0].size != self.objectives:
                raise ValueError(f"the run in {path} had {self.objectives} objectives, unlike this one")
            results = np.column_stack((self.sign * values, margins or np.zeros(2)))
            results[np.isnan(results)] = np.inf
            samples.append(Individuals.scored(rows, results, self.objectives).scores)
            if not len(changes := _outliers(saved.scores, samples)):
                return
        score, member = changes[0]
        what, sign = ("the violation", 1.0) if score == VIOLATION else ("the objective", self.sign)
        raise ValueError(
            f"the problem has changed since {path} was saved: at {solutions(rows)[member]} {what} was "
            f"{sign * saved.scores[score, member]:.10g}, and is now {sign * samples[0][score, member]:.10g}. "
            "Choose another checkpoint file, or delete this one"
        )


class _ParetoOptimization(_Optimization):
    """A search that learns the number of objectives from the first costs.

    Its method is imported only here, since moocore and SciPy take a while to load.
    """

    def _choose_method(self) -> Method:
        from ga.methods.pareto import ParetoGA

        return ParetoGA(self.genome, self.settings)

    def tell(self, costs: ArrayLike, violations: ArrayLike | None = None) -> None:
        if not self.evaluations:
            from ga.methods.pareto import MAX_OBJECTIVES

            self.objectives = np.shape(costs)[1]
            check_integer("the number of costs from the objective", self.objectives, 2, MAX_OBJECTIVES)
        super().tell(costs, violations)

    def result(self, reason: Reason) -> Front:
        from ga.methods.pareto import pareto_ranks

        members = self.state.population
        ranks = pareto_ranks(members)
        best = members.take(np.flatnonzero(ranks == ranks.min()))
        costs, rows = np.unique(best.scores[OBJECTIVES:].T, axis=0, return_index=True)
        return replace(
            Front(**vars(super().result(reason))), x=self.genome.decode(best.genes[rows]), fun=costs
        )


@np.errstate(invalid="ignore", over="ignore")
def _outliers(saved: Floats, samples: list[Floats]) -> Indices:
    """Return the places of the saved scores that neither rounding nor the samples' noise explains."""
    noise = _SPREADS * np.nan_to_num(np.ptp(samples, axis=0))
    nearest = saved.clip(np.min(samples, axis=0) - noise, np.max(samples, axis=0) + noise)
    sizes = abs(saved).max(axis=1, keepdims=True, where=np.isfinite(saved), initial=0)
    return np.argwhere(~np.isclose(nearest, saved, _ROUNDING, _ROUNDING**2 * sizes))


def _listed(given: Any) -> tuple[Any, ...]:
    """Let one item stand for a list of one."""
    return tuple(given) if isinstance(given, tuple | list) else (given,)
