"""`solve`, the two searches that it can run, and the `Route` that it returns."""

import json
import math
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from numbers import Integral
from pathlib import Path
from typing import Any, TypedDict, Unpack

import numba
import numpy as np

from ga.arrays import Genes, Indices
from ga.checkpoint import check_identity, read_history
from ga.genomes import Permutation
from ga.kernels import seeded
from ga.methods import SearchSettings
from ga.optimize import minimize
from ga.population import History
from ga.stopping import Interrupted, Reason, Result, RunOptions, SaveError, Stopping, conclude, run
from ga.support.archive import read_archive, write_archive
from ga.support.charts import Chart, Series
from ga.support.checks import MAX_GENES, check_integer, check_names, from_options
from ga.support.files import PathLike, replacing
from ga.support.terminal import Interrupts
from ga.tsp.network import Ends, cities_along, to_network
from ga.tsp.population import Threads, TourPopulation
from ga.tsp.problem import Problem
from ga.tsp.tsplib import format_tour
from ga.variation import PMX, Crossover, Cycle, Order

CHECKPOINT_KIND = "TSP checkpoint"  # docs/tsp.md describes the format
CHECKPOINT_VERSION = 1
_CROSSOVERS = {"eax": None, "order": Order(), "pmx": PMX(), "cycle": Cycle()}
_EAX_DEFAULTS = {"stall": 30, "min_diversity": 0.0, "workers": -1}
_MOST_TOURS = 10_000
_MOST_THREADS = 256
_MOST_MARKED = 2_000  # with more cities than this, their dots would hide the line


@dataclass(frozen=True, kw_only=True, eq=False)
class Route(Result):
    """A `Result` whose `x` is a tour of `problem`. An open one does not return to its first city."""

    problem: Problem
    closed: bool = field(repr=False)

    @property
    def tour(self) -> Indices:
        """Each city once, numbered from 0."""
        return np.asarray(self.x)

    @property
    def length(self) -> float:
        return self.fun

    @property
    def names(self) -> list[Hashable]:
        """The cities' names, in the order of the tour."""
        return [self.problem.names[city] for city in self.tour]

    def to_json(self) -> str:
        """Return the route as one JSON object. An infinite length is null."""
        length = int(self.length) if self.length.is_integer() else self.length
        fields = {
            "length": length if math.isfinite(length) else None,
            "tour": self.tour.tolist(),
            "names": [int(name) if isinstance(name, Integral) else str(name) for name in self.names],
        }
        others = ("closed", "nit", "success", "reason", "message", "method")
        return json.dumps(fields | {name: getattr(self, name) for name in others})

    def save(self, path: PathLike) -> None:
        """Write JSON if the path ends in .json, and otherwise a TSPLIB tour file."""
        as_json = Path(path).suffix.lower() == ".json"
        text = self.to_json() + "\n" if as_json else format_tour(self.problem, self.tour, closed=self.closed)
        with replacing(path) as file:
            file.write(text.encode())

    def chart(self, *, dots: bool = True) -> Chart:
        """Draw the route on a map, with its first city marked, and with `dots` the others too."""
        x, y = self.problem.check_drawable()[np.append(self.tour, self.tour[: int(self.closed)])].T
        series = [Series(x, y)]
        if dots and len(self.tour) <= _MOST_MARKED:
            series.append(Series(x, y, scatter=True))
        series.append(Series(x[:1], y[:1], f"start: {self.problem.names[self.tour[0]]}", scatter=True))
        digits = 12 if self.length.is_integer() else 7
        title = f"{self.problem.name or 'Route'}: length {self.length:,.{digits}g}"
        x_label, y_label = ("longitude", "latitude") if self.problem.geographic else ("", "")
        return Chart(series, title=title, x_label=x_label, y_label=y_label, equal_axes=True, height=24)

    def plot(self, path: PathLike | None = None) -> None:
        """Draw the route in the terminal, or save it as an image."""
        if path is None:
            self.chart(dots=False).show()
        else:
            self.chart().save(path)


class SolveOptions(TypedDict, total=False):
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
    **options: Unpack[SolveOptions],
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
        "order", "pmx", "cycle" or a permutation operator runs the textbook GA instead, from random tours.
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
    check_names("option", options, (*SolveOptions.__annotations__, "closed", "start", "end", "crossover"))
    ends = Ends.read(len(problem), closed, start, end)
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    operators = [role for role in ("selection", "mutation", "survival") if role in given]
    crossover = crossover or ("order" if operators else "eax")
    if isinstance(crossover, str):
        check_names("crossover", [crossover.lower()], _CROSSOVERS)
        crossover = _CROSSOVERS[crossover.lower()]
    if crossover:
        return _run_textbook(problem, ends, given | {"crossover": crossover, "workers": 1})
    if operators:
        raise ValueError(f"eax has its own {operators[0]}; name another crossover")
    return _run_eax(problem, ends, _EAX_DEFAULTS | given)


def _run_textbook(problem: Problem, ends: Ends, options: dict[str, Any]) -> Route:
    """Evolve permutations with `ga.minimize`."""
    if problem.fixed_edges:
        raise ValueError("this problem has fixed edges, which only the eax crossover keeps")

    def lengths(genes: Indices) -> Any:
        return problem.lengths(ends.arranged(genes), closed=ends.closed)

    def route(result: Result) -> Route:
        tours = {"x": ends.arranged(result.x[None])[0], "population": ends.arranged(result.population)}
        return Route(**vars(result) | tours, problem=problem, closed=ends.closed)

    if callable(callback := options.get("callback")):
        options["callback"] = lambda result: callback(route(result))
    label = f"{problem.digest} {ends.closed} {ends}"
    try:
        return route(minimize(lengths, Permutation(len(problem)), vectorized=True, label=label, **options))
    except Interrupted as interruption:
        return route(interruption.result)
    except SaveError as error:
        error.result = error.result and route(error.result)
        raise


def _run_eax(problem: Problem, ends: Ends, options: dict[str, Any]) -> Route:
    run_options = from_options(RunOptions, options)
    stopping = from_options(Stopping, options)
    settings = from_options(SearchSettings, options)
    network = to_network(problem, ends)
    # 300 tours, or fewer where so many would take more than some minutes.
    size = settings.population_size or max(min(1_500_000 // len(problem), 300), 30)
    check_integer("population_size", size, 2, min(MAX_GENES // len(network.fixed), _MOST_TOURS))
    workers = options["workers"]
    if workers != -1:
        check_integer("workers, unless -1,", workers, 1, _MOST_THREADS)
    identity = {
        "problem": problem.digest,
        "closed": str(ends.closed),
        "start": str(ends),
        "population_size": str(size),
        "seed": str(settings.seed),
    }
    with Threads(numba.config.NUMBA_NUM_THREADS if workers == -1 else workers) as threads:
        population = TourPopulation(network, size, seeded(settings.seed), threads)
        search = _EAXSearch(problem, ends, population, stopping, identity)
        if saved := run_options.saved():
            search.load(saved)
        reason = Reason.INTERRUPTED
        with suppress(KeyboardInterrupt), search.interrupts:
            reason = run(search, stopping, run_options)
        return search.result(Reason.INTERRUPTED if search.interrupts.pressed else reason)


@dataclass
class _EAXSearch:
    """A population as `run` drives it. Ctrl-C is held back until the threads are between two tours.

    `identity` tells its checkpoints from those of any other search.
    """

    problem: Problem
    ends: Ends
    population: TourPopulation
    stopping: Stopping
    identity: dict[str, str]
    history: History = field(default_factory=History)
    interrupts: Interrupts = field(default_factory=Interrupts)

    def stalled(self) -> int:
        return self.history.stalled

    def diversity(self) -> float:
        return self.population.diversity()

    def advance(self, pause: Callable[[], bool]) -> Reason | None:
        step = self.population.advance if self.history else self.population.populate
        if self.interrupts.pressed or not step(lambda: self.interrupts.pressed or pause()):
            return Reason.INTERRUPTED if self.interrupts.pressed else Reason.TIME
        self.history = self._extended()
        return None

    def status(self) -> str:
        return f"best {self.history.best[-1]:.7g} after {self.history.evaluated:,} evaluations"

    def _extended(self) -> History:
        """Return the history with the present population added, and its best tour measured exactly."""
        _, best = self._best()
        improved = not self.history or best < self.history.best[-1]
        lengths = self.population.lengths if self.population.tours else np.array([best])
        return self.history.extended(lengths, lengths, best, improved)

    def _best(self) -> tuple[Indices, float]:
        tour = cities_along(self.population.network, self.population.best(), self.ends)
        return tour, self.problem.length(tour, closed=self.ends.closed)

    def result(self, reason: Reason) -> Route:
        result = conclude(*self._best(), self.history or self._extended(), reason, self.stopping)
        message = result.message.replace(Reason.DIVERSITY.message, "converged on one tour")
        method = f"GA with edge assembly crossover: {self.population.size:,} tours"
        fields = vars(replace(result, message=message, method=method))
        return Route(**fields, problem=self.problem, closed=self.ends.closed)

    def save(self, path: PathLike) -> None:
        population = self.population
        tours = np.empty((population.tours, population.nodes), np.int32)
        for row in range(len(tours)):
            tours[row] = population.order(row)
        header = {"search": self.identity, "stalled": self.history.stalled}
        arrays: dict[str, Genes] = {"tours": tours, "history": self.history.table, "rng": population.rng}
        with replacing(path) as file:
            write_archive(file, CHECKPOINT_KIND, CHECKPOINT_VERSION, header, arrays, compress=False)

    def load(self, path: PathLike) -> None:
        """Fill the empty population from a checkpoint. Each tour is checked, since kernels trust them."""
        population = self.population
        with read_archive(path, CHECKPOINT_KIND, CHECKPOINT_VERSION) as archive:
            check_identity(archive, self.identity)
            self.history = read_history(archive)
            shape = population.size if self.history else None, population.nodes
            for tour in archive.array("tours", np.int32, shape):
                if (np.sort(tour) != range(population.nodes)).any():
                    raise ValueError("it holds something that is not a tour of this problem")
                population.add(tour.astype(int))
            population.rng = archive.array("rng", np.uint64, (1,))
