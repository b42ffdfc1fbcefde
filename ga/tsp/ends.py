"""Where a route starts and ends."""

from dataclasses import dataclass

import numpy as np

from ga.arrays import Indices
from ga.support.checks import check_integer


@dataclass(frozen=True)
class Ends:
    """A closed tour returns to its first city. An open path may have a given first or last city."""

    closed: bool
    start: int | None
    end: int | None = None

    @classmethod
    def read(cls, cities: int, closed: bool | None, start: int | None, end: int | None) -> "Ends":
        for name, city in (("start", start), ("end", end)):
            if city is not None:
                check_integer(name, city, 0, cities - 1)
        if end is None:
            return cls(closed is None or bool(closed), start)
        if closed is not None and bool(closed) != (start == end):
            raise ValueError("a route is closed if it ends at its start, and open if it ends elsewhere")
        return cls(True, start) if start == end else cls(False, start, end)

    @property
    def course(self) -> str:
        """The given cities, as a checkpoint names them."""
        return f"{self.start}" if self.end is None else f"{self.start} to {self.end}"

    def arranged(self, orders: Indices) -> Indices:
        """Read each row of cities from the start, round the end of the row, and move any last city last."""
        if self.closed or self.start is not None:
            first, cities = np.argmax(orders == (self.start or 0), axis=1)[:, np.newaxis], orders.shape[1]
            orders = np.take_along_axis(orders, (first + np.arange(cities)) % cities, axis=1)
        if self.end is not None:
            orders = np.take_along_axis(orders, (orders == self.end).argsort(axis=1, kind="stable"), axis=1)
        return orders
