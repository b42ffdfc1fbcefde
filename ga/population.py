"""A population as arrays, and the order of merit among its members."""

import itertools
import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ga.arrays import Floats, Genes, Indices, widened
from ga.support.charts import Chart, Series
from ga.support.compiled import inlined_kernel, kernel
from ga.support.files import PathLike
from ga.support.rng import scramble

COST, VIOLATION, SAMPLES, OBJECTIVES = range(4)


class Population(NamedTuple):
    """Evaluated genomes.

    Attributes
    ----------
    genes : (members, genes)
    scores : (3 or more, members)
        Each member's cost, its violation of the constraints, and how often it was evaluated. With several
        objectives a row follows for each, and the cost is their sum.
    """

    genes: Genes
    scores: Floats

    @classmethod
    def scored(cls, genes: Genes, results: Floats, objectives: int) -> "Population":
        """Take a row of results for each genome: its costs, then its margins under the constraints."""
        scores = np.zeros((OBJECTIVES + objectives * (objectives > 1), len(genes)))
        scores[COST], scores[SAMPLES] = results[:, 0], 1.0
        if objectives > 1:
            scores[OBJECTIVES:] = results[:, :objectives].T
            scores[COST] = np.maximum(scores[OBJECTIVES:], -1e300).sum(axis=0)
        if results.shape[1] > objectives:
            scores[VIOLATION] = np.maximum(results[:, objectives:], 0.0).sum(axis=1)
        return cls(genes, scores)

    @property
    def size(self) -> int:
        return len(self.genes)

    @property
    def costs(self) -> Floats:
        costs: Floats = self.scores[COST]
        return costs

    @property
    def violations(self) -> Floats:
        violations: Floats = self.scores[VIOLATION]
        return violations

    def merit(self, member: int) -> tuple[float, float]:
        """Return a member's violation and cost. The lower pair is the better."""
        return self.scores.item(VIOLATION, member), self.scores.item(COST, member)

    def take(self, members: Indices) -> "Population":
        return Population(self.genes.take(members, axis=0), self.scores.take(members, axis=1))

    def split(self, count: int) -> tuple["Population", "Population"]:
        """Return the first `count` members, and the rest."""
        members = np.arange(self.size)
        return self.take(members[:count]), self.take(members[count:])

    def join(self, other: "Population") -> "Population":
        return Population(
            np.concatenate((self.genes, other.genes)), np.concatenate((self.scores, other.scores), axis=1)
        )

    def excusing(self, tolerance: float) -> "Population":
        """Return the population with violations up to `tolerance` counted as none."""
        if tolerance <= 0:
            return self
        scores = self.scores.copy()
        scores[VIOLATION, self.violations <= tolerance] = 0.0
        return Population(self.genes, scores)

    def standing(self) -> Floats:
        """Return one number a member, lower for better: its cost, or its rank if any member is infeasible.

        Ranks go by violation and then by cost, so a feasible member beats every infeasible one.
        """
        if not np.count_nonzero(self.scores[VIOLATION]):
            return self.scores[COST]  # type: ignore[no-any-return]
        order = np.lexsort((self.costs, self.violations))
        pairs = self.scores[:SAMPLES, order]
        ranks = np.zeros(self.size)
        ranks[order[1:]] = (pairs[:, 1:] != pairs[:, :-1]).any(axis=0).cumsum()
        return ranks

    def ranking(self) -> Indices:
        """Return the members from best to worst."""
        return self.standing().argsort(kind="stable")

    def best(self, count: int) -> Indices:
        """Return the best `count` members, in no particular order. The usual counts need no sorting."""
        if count == 1:
            return np.array([self.standing().argmin()])
        if count == self.size - 1:
            return np.delete(np.arange(self.size), self.standing().argmax())
        return self.ranking()[:count]

    def led_by(self, others: "Population") -> "Population":
        """Return the best of the others, followed by all these members but the worst."""
        led = Population(self.genes.copy(), self.scores.copy())
        make_way(*led, int(self.standing().argmax()), *others, int(others.standing().argmin()))
        return led


@kernel
def make_way(
    genes: Genes, scores: Floats, leaving: int, their_genes: Genes, their_scores: Floats, arriving: int
) -> None:
    """Drop one member by moving those before it back a place, and put one of another population first."""
    for member in range(leaving, -1, -1):
        source, column = (genes, scores) if member else (their_genes, their_scores)
        origin = member - 1 if member else arriving
        row, earlier = genes[member], source[origin]
        for gene in range(len(row)):
            row[gene] = earlier[gene]
        for score in range(len(scores)):
            scores[score, member] = column[score, origin]


_STRIDE = np.uint64(0x9E3779B97F4A7C15)


@inlined_kernel
def fingerprint(words: NDArray[Any]) -> np.uint64:
    total = np.uint64(1)
    for place in range(len(words)):
        total += scramble(np.uint64(words[place]) + np.uint64(place + 1) * _STRIDE)
    return total


@kernel
def _fill(words: NDArray[Any], prints: NDArray[np.uint64]) -> None:
    for row in range(len(words)):
        prints[row] = fingerprint(words[row])


def fingerprints(genes: Genes) -> NDArray[np.uint64]:
    prints = np.empty(len(genes), np.uint64)
    _fill((genes + 0.0).view(np.int64) if genes.dtype == np.float64 else genes, prints)  # −0.0 + 0.0 is 0.0
    return prints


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
        lower = _fill_row(rows, length, costs, population)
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
def _fill_row(rows: Floats, generation: int, costs: Floats, population: Floats) -> bool:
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
