"""One run of a search on an objective: ask, evaluate, tell, until it is time to stop."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ga.history import History
from ga.plans.plan import State
from ga.search.algorithm import GeneticAlgorithm
from ga.search.checkpoint import Unfinished
from ga.search.objective import Tally
from ga.search.result import Interrupted, Result, conclude
from ga.search.stopping import Reason, Stopping
from ga.support.files import PathLike


@dataclass(kw_only=True)
class Run:
    """The search minimises `sign` times the values that `evaluate` adds to a tally."""

    search: GeneticAlgorithm
    evaluate: Callable[[NDArray[Any], Tally], Iterator[None]]
    sign: float
    stopping: Stopping
    report: Callable[[History, float], None]
    callback: Callable[[Result], Any] | None
    checkpoint: PathLike | None
    checkpoint_seconds: float
    restored: Unfinished | None

    def __post_init__(self) -> None:
        self._started = self._saved = time.monotonic()
        self._tally = Tally()
        self._tally_of: State | None = None  # the state whose children the tally is about

    def finish(self) -> Result:
        """Run to the end. However it ends, the checkpoint holds every evaluation that was completed."""
        try:
            while not (reason := self._reason() or self._generation()):
                self._save_if_due()
        except KeyboardInterrupt:
            reason = Reason.INTERRUPTED
        finally:
            self._save()
        if unfinished := self._unfinished():
            self.search.ask(len(unfinished.genes))
            self.search.tell(self.sign * unfinished.results[0], unfinished.results[1])
        if reason is Reason.INTERRUPTED:
            raise Interrupted(self._result(reason)) if self.search.history else KeyboardInterrupt()
        return self._result(reason)

    def _seconds(self) -> float:
        return time.monotonic() - self._started

    def _out_of_time(self) -> bool:
        return self.stopping.max_seconds is not None and self._seconds() >= self.stopping.max_seconds

    def _reason(self) -> Reason | None:
        return self.stopping.reason(self.search.history, self._seconds(), self.search.diversity)

    def _generation(self) -> Reason | None:
        search, budget = self.search, self.stopping.max_evaluations
        rows = search.ask(None if budget is None else budget - search.evaluations)
        self._tally = tally = self._first_tally()
        self._tally_of = search.state
        if len(tally.values) < len(rows):
            for _ in self.evaluate(rows[len(tally.values) :], tally):
                self._save_if_due()
                if self._out_of_time() and len(tally.values) < len(rows) and self._unfinished():
                    return Reason.TIME
        search.tell(self.sign * np.array(tally.values), tally.violations if any(tally.violations) else None)
        self.report(search.history, self._seconds())
        return Reason.CALLBACK if self.callback and self.callback(self._result(Reason.RUNNING)) else None

    def _first_tally(self) -> Tally:
        """Start a generation's tally, from the checkpoint's if that is about the same solutions."""
        restored, self.restored = self.restored, None
        if restored and np.array_equal(restored.genes, self.search.asked[: len(restored.genes)]):
            values, violations = restored.results.tolist()
            return Tally(values, violations)
        return Tally()

    def _unfinished(self) -> Unfinished | None:
        """Return the evaluations that the search has not been told, up to any NaN that it would refuse."""
        if self._tally_of is not self.search.state:
            return None
        values, violations = self._tally.values, self._tally.violations
        results = np.array([values, violations[: len(values)]])
        if self.search.settings.nan == "raise":
            results = results[:, np.isnan(results).any(axis=0).cumsum() == 0]
        return Unfinished(self.search.asked[: results.shape[1]], results) if results.size else None

    def _save_if_due(self) -> None:
        if self.checkpoint is not None and time.monotonic() - self._saved >= self.checkpoint_seconds:
            self._save()

    def _save(self) -> None:
        if self.checkpoint is not None:
            self.search.save(self.checkpoint, self._unfinished() or self.restored)
            self._saved = time.monotonic()

    def _result(self, reason: Reason) -> Result:
        search = self.search
        result = conclude(
            search.best, search.best_cost, search.history, reason, self.stopping, search.best_violation
        )
        history = search.history if self.sign > 0 else search.history.negated()
        return replace(
            result, fun=self.sign * result.fun + 0.0, history=history, population=search.population
        )
