"""What `pareto` returns."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import moocore
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ga.search.result import Result
from ga.support.charts import Chart, Series, save_charts
from ga.support.files import PathLike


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
