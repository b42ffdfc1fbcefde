"""The record of a run, one row a generation."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from ga.arrays import Floats, Indices
from ga.support.charts import Chart, Series
from ga.support.compiled import kernel
from ga.support.files import PathLike

COLUMNS = ("evaluations", "best", "mean", "worst", "online", "offline")
_EVALUATIONS, _BEST, _MEAN, _WORST, _ONLINE, _OFFLINE = range(len(COLUMNS))


@dataclass(eq=False, repr=False, slots=True)  # never changed, but a frozen one is slow to build
class History:
    """Arrays with one entry a generation. Entry 0 is the first population."""

    _rows: Floats = field(default_factory=lambda: np.empty((0, len(COLUMNS))))  # with room to grow
    _length: int = 0
    evaluated: int = 0
    stalled: int = 0  # generations since the best last improved
    _negated: bool = False

    @classmethod
    def from_table(cls, table: Floats, stalled: int) -> "History":
        return cls(table, len(table), int(table[-1, _EVALUATIONS]) if len(table) else 0, stalled)

    def __len__(self) -> int:
        return self._length

    def __repr__(self) -> str:
        return f"<History of {len(self):,} populations: {', '.join(COLUMNS)}>"

    @property
    def table(self) -> Floats:
        """All of `COLUMNS`, side by side."""
        table = self._rows[: self._length]
        return np.column_stack((table[:, :_BEST], 0.0 - table[:, _BEST:])) if self._negated else table

    @property
    def evaluations(self) -> Indices:
        """The number of evaluations so far."""
        return self.table[:, _EVALUATIONS].astype(np.int64)

    @property
    def best(self) -> Floats:
        """The value of the best solution so far; infinite until one is feasible."""
        return self.table[:, _BEST]

    @property
    def mean(self) -> Floats:
        """The mean of the population's finite values."""
        return self.table[:, _MEAN]

    @property
    def worst(self) -> Floats:
        """The worst of the population's finite values."""
        return self.table[:, _WORST]

    @property
    def online(self) -> Floats:
        """De Jong's on-line performance: the mean of all evaluations so far."""
        return self.table[:, _ONLINE]

    @property
    def offline(self) -> Floats:
        """De Jong's off-line performance: the mean, over evaluations, of the best value until then."""
        return self.table[:, _OFFLINE]

    def extended(
        self, costs: Floats, population: Floats, best: float | None = None, improved: bool | None = None
    ) -> "History":
        """Return this history with one more generation.

        Parameters
        ----------
        costs : (evaluations,)
            The generation's evaluations, in order. At least one.
        population : (members,)
            The costs of the survivors.
        best, improved
            The cost of the best solution so far, and whether it is new. By default the lowest cost decides.
        """
        rows, length = self._rows, self._length
        if length == len(rows):
            rows = np.concatenate((rows, np.empty((max(length, 64), len(COLUMNS)))))
        lower = _record(rows, length, costs, population)
        if best is not None:
            rows[length, _BEST] = best
        stalled = 0 if (lower if improved is None else improved) else self.stalled + 1
        return History(rows, length + 1, self.evaluated + len(costs), stalled)

    def negated(self) -> "History":
        """Return the history of a maximisation in the objective's own sign."""
        return replace(self, _negated=not self._negated)

    def chart(self, title: str = "Convergence") -> Chart:
        """Chart the best and mean values, on a log scale if they are positive and span many decades."""
        shown = self.table[:, _BEST:_WORST]
        shown = shown[np.isfinite(shown)]
        log_y = bool((shown > 0).any() and shown.min() >= 0 and shown.max() > 1e3 * shown[shown > 0].min())
        series = [Series(self.evaluations, self.mean, "mean"), Series(self.evaluations, self.best, "best")]
        return Chart(series, title=title, x_label="evaluations", y_label="objective", log_y=log_y)

    def plot(self, path: PathLike | None = None) -> None:
        """Draw the convergence chart in the terminal, or save it as an image."""
        if path is None:
            self.chart().show()
        else:
            self.chart().save(path)


@kernel
def _record(rows: Floats, generation: int, costs: Floats, population: Floats) -> bool:
    """Fill a generation's row, and tell whether it holds a new lowest cost."""
    count, before, online, offline = 0.0, math.inf, 0.0, 0.0
    if generation > 0:
        last = rows[generation - 1]
        count, before = last[_EVALUATIONS], last[_BEST]
        online, offline = count * last[_ONLINE], count * last[_OFFLINE]
    best = before
    for cost in costs:
        best = min(best, cost)
        online += cost
        offline += best
    count += len(costs)
    total, finite, worst = 0.0, 0.0, -math.inf
    for cost in population:
        if math.isfinite(cost):
            total, finite, worst = total + cost, finite + 1.0, max(worst, cost)
    row = rows[generation]
    row[_EVALUATIONS], row[_BEST] = count, best
    row[_MEAN], row[_WORST] = (total / finite, worst) if finite else (math.inf, math.inf)
    row[_ONLINE], row[_OFFLINE] = online / count, offline / count
    return best < before or generation == 0
