"""A `GeneticAlgorithm` at work on an objective: ask, evaluate, tell."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ga.history import History
from ga.search.algorithm import GeneticAlgorithm
from ga.search.conduct import Conduct
from ga.search.objective import Evaluate, Tally
from ga.search.result import Interrupted, Result, conclude
from ga.search.run import run
from ga.search.stopping import Reason, Stopping
from ga.search.witnesses import check_objective
from ga.support.files import PathLike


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
