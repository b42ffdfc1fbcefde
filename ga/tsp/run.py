"""One run of edge assembly crossover: breed, record and save, until it is time to stop."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numba
import numpy as np

from ga.arrays import Indices
from ga.history import History
from ga.search.conduct import Conduct
from ga.search.result import conclude
from ga.search.settings import Settings
from ga.search.stopping import Reason, Stopping
from ga.support.checks import MAX_GENES, check_integer, from_options
from ga.support.interrupts import Interrupts
from ga.support.progress import progress_bar
from ga.support.rng import seeded
from ga.tsp import checkpoint
from ga.tsp.evolution import Evolution
from ga.tsp.network import cities_along, restate
from ga.tsp.problem import Problem
from ga.tsp.route import Route
from ga.tsp.threads import Threads

_MOST_TOURS = 10_000
_MOST_THREADS = 256
_DEFAULTS = {"stall": 30, "min_diversity": 0.0, "workers": -1}


def run_eax(problem: Problem, closed: bool, start: int | None, options: dict[str, Any]) -> Route:
    """Check the options of `solve`, and carry out the run."""
    options = _DEFAULTS | {name: value for name, value in options.items() if value is not None}
    conduct, stopping = from_options(Conduct, options), from_options(Stopping, options)
    settings = from_options(Settings, options)
    network = restate(problem, closed, start)
    size = settings.population_size or default_population(len(problem))
    check_integer("population_size", size, 2, min(MAX_GENES // len(network.fixed), _MOST_TOURS))
    identity = {"problem": problem.digest, "closed": closed, "start": start}
    identity |= {"population_size": size, "seed": settings.seed}
    bar = progress_bar(stopping, enabled=conduct.progress_bar)
    with Threads(_thread_count(conduct.workers)) as threads, bar as report:
        evolution = Evolution(network, size, seeded(settings.seed), threads)
        run = _Run(
            problem, closed, start, evolution, stopping, conduct, {k: str(v) for k, v in identity.items()}
        )
        if saved := conduct.saved():
            run.history = checkpoint.load(saved, run.identity, evolution)
        return run.finish(report)


def default_population(cities: int) -> int:
    """Return 300 tours, or fewer where so many would take more than some minutes."""
    return max(min(1_500_000 // cities, 300), 30)


def _thread_count(workers: Any) -> int:
    if workers == -1:
        return int(numba.config.NUMBA_NUM_THREADS)
    check_integer("workers, unless -1,", workers, 1, _MOST_THREADS)
    return int(workers)


@dataclass
class _Run:
    problem: Problem
    closed: bool
    start: int | None
    evolution: Evolution
    stopping: Stopping
    conduct: Conduct
    identity: dict[str, str]
    history: History = field(default_factory=History)
    interrupts: Interrupts = field(default_factory=Interrupts)
    started: float = field(default_factory=time.monotonic)

    def finish(self, report: Callable[[History, float], None]) -> Route:
        """Run to the end. However it ends, the checkpoint holds the last whole generation."""
        reason = Reason.INTERRUPTED
        with contextlib.suppress(KeyboardInterrupt), self.interrupts:
            try:
                reason = self._evolve(report)
            finally:
                self._save()
        return self._route(Reason.INTERRUPTED if self.interrupts.pressed else reason)

    def _evolve(self, report: Callable[[History, float], None]) -> Reason:
        evolution, callback, saved = self.evolution, self.conduct.callback, 0.0
        while not (reason := self.stopping.reason(self.history, self._seconds(), evolution.diversity)):
            step = evolution.advance if self.history else evolution.populate
            if not step(self._must_stop):
                return Reason.TIME
            self.history = self._extended()
            report(self.history, self._seconds())
            if callback and callback(self._route(Reason.RUNNING)):
                return Reason.CALLBACK
            if self.interrupts.pressed:
                return Reason.INTERRUPTED
            if self._seconds() - saved >= self.conduct.checkpoint_seconds:
                self._save()
                saved = self._seconds()
        return reason

    def _seconds(self) -> float:
        return time.monotonic() - self.started

    def _must_stop(self) -> bool:
        limit = self.stopping.max_seconds
        return self.interrupts.pressed or (limit is not None and self._seconds() >= limit)

    def _extended(self) -> History:
        """Return the history with the present population added, and its best tour measured exactly."""
        lengths, best = self.evolution.lengths, self._best()[1]
        improved = not self.history or best < self.history.best[-1]
        lengths = lengths if len(lengths) else np.array([best])
        return self.history.extended(lengths, lengths, best, improved)

    def _best(self) -> tuple[Indices, float]:
        tour = cities_along(self.evolution.network, self.evolution.best(), self.start)
        return tour, self.problem.length(tour, closed=self.closed)

    def _route(self, reason: Reason) -> Route:
        result = conclude(*self._best(), self.history or self._extended(), reason, self.stopping)
        message = result.message.replace(Reason.DIVERSITY.message, "converged on one tour")
        return Route(**vars(replace(result, message=message)), problem=self.problem, closed=self.closed)

    def _save(self) -> None:
        if self.conduct.checkpoint is not None:
            checkpoint.save(self.conduct.checkpoint, self.identity, self.evolution, self.history)
