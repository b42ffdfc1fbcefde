"""The results of the solutions evaluated so far, so that none is evaluated twice."""

import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ga.arrays import Floats, Genes, Indices, widened
from ga.kernels.fingerprints import fingerprints

MOST_SOLUTIONS = 500_000
MOST_NUMBERS = 8_000_000  # in all the results, which matters under many constraints


class Lookup(NamedTuple):
    """What a record knows of a brood."""

    keys: list[int]  # the fingerprints of the new solutions, each once
    new: Indices | None  # the rows that hold them; None if every row is new
    places: Indices | None  # of every row's results, once the new ones are added


class Record(NamedTuple):
    """A table of results, and the row in it of each solution's 64-bit fingerprint.

    Both only grow, and a record sees their first `size` entries. So records can share them, and adding to
    one leaves it as it was.
    """

    rows: dict[int, int]
    results: Floats  # with room to grow
    size: int

    @classmethod
    def of(cls, keys: NDArray[np.uint64], results: Floats) -> "Record":
        return cls(dict(zip(keys.tolist(), itertools.count())), results, len(keys))

    @classmethod
    def empty(cls) -> "Record":
        return cls({}, np.empty((0, 0)), 0)

    def keys(self) -> NDArray[np.uint64]:
        return np.fromiter(self.rows, np.uint64, self.size)

    def look_up(self, genes: Genes) -> Lookup:
        size, find, fresh = self.size, self.rows.get, dict[int, int]()
        places = [
            place if (place := find(key, size)) < size else size + fresh.setdefault(key, len(fresh))
            for key in fingerprints(genes).tolist()
        ]
        if len(fresh) == len(places):
            return Lookup(list(fresh), None, None)
        new = {place: row for row, place in enumerate(places) if place >= size}
        return Lookup(list(fresh), np.fromiter(new.values(), np.int64), np.array(places))

    def extended(self, keys: list[int], results: Floats) -> "Record":
        table, size = widened(self.results, results.shape[1]), self.size + len(keys)
        if size > len(table):
            table = np.concatenate((table[: self.size], np.zeros((size + 64, table.shape[1]))))
        table[self.size : size] = widened(results, table.shape[1])
        self.rows.update(zip(keys, itertools.count(self.size)))
        return Record(self.rows, table, size)

    def trimmed(self) -> "Record":
        """Forget the older half of a record that is full."""
        if self.size <= MOST_SOLUTIONS and self.size * self.results.shape[1] <= MOST_NUMBERS:
            return self
        return Record.of(self.keys()[self.size // 2 :], self.results[self.size // 2 : self.size].copy())
