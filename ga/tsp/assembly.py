"""Setting up a run of edge assembly crossover."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numba
import numpy as np

from ga.arrays import Indices
from ga.history import History
from ga.search.conduct import Conduct
from ga.search.result import conclude
from ga.search.run import run
from ga.search.settings import Settings
from ga.search.stopping import Reason, Stopping
from ga.support.checks import MAX_GENES, check_integer, from_options
from ga.support.files import PathLike
from ga.support.interrupts import Interrupts
from ga.support.rng import seeded
from ga.tsp import checkpoint
from ga.tsp.ends import Ends
from ga.tsp.evolution import Evolution
from ga.tsp.network import cities_along, restate
from ga.tsp.problem import Problem
from ga.tsp.route import Route
from ga.tsp.threads import Threads

_MOST_TOURS = 10_000
_MOST_THREADS = 256
_DEFAULTS = {"stall": 30, "min_diversity": 0.0, "workers": -1}


def run_eax(problem: Problem, ends: Ends, options: dict[str, Any]) -> Route:
    """Check the options of `solve`, and carry out the run."""
    options = _DEFAULTS | {name: value for name, value in options.items() if value is not None}
    conduct, stopping = from_options(Conduct, options), from_options(Stopping, options)
    settings = from_options(Settings, options)
    network = restate(problem, ends)
    size = settings.population_size or default_population(len(problem))
    check_integer("population_size", size, 2, min(MAX_GENES // len(network.fixed), _MOST_TOURS))
    identity = {"problem": problem.digest, "closed": ends.closed, "start": ends.course}
    identity |= {"population_size": size, "seed": settings.seed}
    with Threads(_thread_count(conduct.workers)) as threads:
        evolution = Evolution(network, size, seeded(settings.seed), threads)
        search = _Tours(problem, ends, evolution, stopping, {k: str(v) for k, v in identity.items()})
        if saved := conduct.saved():
            search.history = checkpoint.load(saved, search.identity, evolution)
        reason = Reason.INTERRUPTED
        with contextlib.suppress(KeyboardInterrupt), search.interrupts:
            reason = run(search, stopping, conduct)
        return search.result(Reason.INTERRUPTED if search.interrupts.pressed else reason)


def default_population(cities: int) -> int:
    """Return 300 tours, or fewer where so many would take more than some minutes."""
    return max(min(1_500_000 // cities, 300), 30)


def _thread_count(workers: Any) -> int:
    if workers == -1:
        return int(numba.config.NUMBA_NUM_THREADS)
    check_integer("workers, unless -1,", workers, 1, _MOST_THREADS)
    return int(workers)


@dataclass
class _Tours:
    """An `Evolution` as a run drives it. Ctrl-C is held back until the threads are between two tours."""

    problem: Problem
    ends: Ends
    evolution: Evolution
    stopping: Stopping
    identity: dict[str, str]
    history: History = field(default_factory=History)
    interrupts: Interrupts = field(default_factory=Interrupts)

    def stalled(self) -> int:
        return self.history.stalled

    def diversity(self) -> float:
        return self.evolution.diversity()

    def advance(self, pause: Callable[[], bool]) -> Reason | None:
        step = self.evolution.advance if self.history else self.evolution.populate
        if self.interrupts.pressed or not step(lambda: self.interrupts.pressed or pause()):
            return Reason.INTERRUPTED if self.interrupts.pressed else Reason.TIME
        self.history = self._extended()
        return None

    def status(self) -> str:
        return f"best {self.history.best[-1]:.7g} after {self.history.evaluated:,} evaluations"

    def _extended(self) -> History:
        """Return the history with the present population added, and its best tour measured exactly."""
        lengths, best = self.evolution.lengths, self._best()[1]
        improved = not self.history or best < self.history.best[-1]
        lengths = lengths if len(lengths) else np.array([best])
        return self.history.extended(lengths, lengths, best, improved)

    def _best(self) -> tuple[Indices, float]:
        tour = cities_along(self.evolution.network, self.evolution.best(), self.ends)
        return tour, self.problem.length(tour, closed=self.ends.closed)

    def result(self, reason: Reason) -> Route:
        result = conclude(*self._best(), self.history or self._extended(), reason, self.stopping)
        message = result.message.replace(Reason.DIVERSITY.message, "converged on one tour")
        method = f"GA with edge assembly crossover: {self.evolution.size:,} tours"
        fields = vars(replace(result, message=message, method=method))
        return Route(**fields, problem=self.problem, closed=self.ends.closed)

    def save(self, path: PathLike) -> None:
        checkpoint.save(path, self.identity, self.evolution, self.history)
