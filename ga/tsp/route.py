"""A solved tour, and the forms in which it is shown and saved."""

import json
import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from numbers import Integral
from pathlib import Path

import numpy as np

from ga.arrays import Floats, Indices
from ga.search.result import Result
from ga.support.charts import Chart, Series
from ga.support.files import PathLike, replacing
from ga.tsp.problem import Problem
from ga.tsp.tsplib import format_tour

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
        x, y = positions_of(self.problem)[np.append(self.tour, self.tour[: int(self.closed)])].T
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


def positions_of(problem: Problem) -> Floats:
    """Return where to draw the cities, or raise `ValueError` if that is not known."""
    if problem.positions is None:
        raise ValueError("there is no map to draw: this problem has distances but no coordinates")
    return problem.positions
