"""What a search knows of the solutions that it has evaluated: individuals, a cache, and the run's history.

`results` always have a row for each solution: its costs, then its margins under the constraints. A margin is
at most 0 where its constraint is met.
"""

import itertools
import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ga.arrays import Floats, Genes, Indices, widened
from ga.kernels import scramble
from ga.support.charts import Chart, Series, plot_charts
from ga.support.compiled import allocating_kernel, inlined_kernel, kernel
from ga.support.files import PathLike

Keys: TypeAlias = NDArray[np.uint64]  # fingerprints

COST, VIOLATION, SAMPLES, OBJECTIVES = range(4)  # the rows of `Individuals.scores`
COLUMNS = ("evaluations", "best", "mean", "worst", "online", "offline")  # of a `History`
MAX_CACHED = 500_000  # solutions
MAX_CACHED_NUMBERS = 8_000_000  # in all their results, which matters under many constraints
GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # as a 64-bit fraction; its multiples are spread evenly


class Individuals(NamedTuple):
    """Evaluated genomes.

    Attributes
    ----------
    genes : (members, genes)
    scores : (3 or more, members)
        Each member's cost, its violation of the constraints, and how often it was evaluated. With several
        objectives a row follows for each, and the cost is their sum. They share one array so that members
        are quick to move.
    """

    genes: Genes
    scores: Floats

    @classmethod
    def scored(cls, genes: Genes, results: Floats, objectives: int) -> "Individuals":
        scores = np.zeros((OBJECTIVES + objectives * (objectives > 1), len(genes)))
        scores[COST] = results[:, 0]
        scores[SAMPLES] = 1.0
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
        return self.scores[COST]  # type: ignore[no-any-return]

    @property
    def violations(self) -> Floats:
        return self.scores[VIOLATION]  # type: ignore[no-any-return]

    def merit(self, member: int = 0) -> tuple[float, float]:
        """Return a member's violation and cost. The lower pair is the better."""
        return self.scores.item(VIOLATION, member), self.scores.item(COST, member)

    def take(self, members: Any) -> "Individuals":
        return Individuals(self.genes.take(members, axis=0), self.scores.take(members, axis=1))

    def split(self, count: int) -> tuple["Individuals", "Individuals"]:
        """Return the first `count` members, and the rest."""
        return self.take(range(count)), self.take(range(count, self.size))

    def join(self, other: "Individuals") -> "Individuals":
        genes = np.concatenate((self.genes, other.genes))
        return Individuals(genes, np.concatenate((self.scores, other.scores), axis=1))

    def excusing(self, tolerance: float) -> "Individuals":
        """Return the individuals with violations up to `tolerance` counted as none."""
        if tolerance <= 0:
            return self
        scores = self.scores.copy()
        scores[VIOLATION, self.violations <= tolerance] = 0.0
        return Individuals(self.genes, scores)

    def standing(self) -> Floats:
        """Return one number a member, lower for better: its cost, or its rank if any member is infeasible.

        Ranks go by violation and then by cost, so a feasible member beats every infeasible one (Deb, 2000).
        """
        if not np.count_nonzero(self.scores[VIOLATION]):
            return self.scores[COST]  # type: ignore[no-any-return]
        order = np.lexsort(self.scores[:SAMPLES])
        pairs = self.scores[:SAMPLES, order]
        ranks = np.zeros(self.size)
        ranks[order[1:]] = (pairs[:, 1:] != pairs[:, :-1]).any(axis=0).cumsum()
        return ranks

    def ranking(self) -> Indices:
        """Return the members' indices from best to worst."""
        return self.standing().argsort(kind="stable")

    def with_best_of(self, others: "Individuals") -> "Individuals":
        """Return the best of the others, followed by all these members but the worst."""
        best = others.standing().argmin()
        worst = self.standing().argmax()
        genes = others.genes[best, None], self.genes[:worst], self.genes[worst + 1 :]
        scores = others.scores[:, best, None], self.scores[:, :worst], self.scores[:, worst + 1 :]
        return Individuals(np.concatenate(genes), np.concatenate(scores, axis=1))

    def averaged(self, members: Indices, again: "Individuals") -> "Individuals":
        """Return the individuals with new scores folded into the means of `members`."""
        scores = self.scores.copy()
        # The first sample is left out, since a member was chosen for being lucky in it.
        samples = scores[SAMPLES, members] - 1
        with np.errstate(invalid="ignore"):
            means = (scores[:SAMPLES, members] * samples + again.scores[:SAMPLES]) / (samples + 1)
        scores[:SAMPLES, members] = np.where(np.isnan(means), np.inf, means)
        scores[SAMPLES, members] += 1
        return Individuals(self.genes, scores)

    def most_trusted(self) -> int:
        """Return the index of the best among those evaluated more than half as often as any other."""
        samples = self.scores[SAMPLES]
        ranking = self.ranking()
        return int(ranking[(2 * samples[ranking] > samples.max()).argmax()])


# The cache of evaluations


@inlined_kernel
def fingerprint(words: Genes) -> np.uint64:
    """Hash a genome to 64 bits. Two of a million genomes share them about once in 40 million runs."""
    total = np.uint64(1)
    for place in range(len(words)):
        total += scramble(np.uint64(words[place]) + np.uint64(place + 1) * GOLDEN_RATIO)
    return total


@allocating_kernel
def _fingerprints(words: Genes) -> Keys:
    keys = np.empty(len(words), np.uint64)
    for row in range(len(words)):
        keys[row] = fingerprint(words[row])
    return keys


def fingerprints(genes: Genes) -> Keys:
    # Adding zero turns −0.0 into 0.0, which has other bits.
    return _fingerprints((genes + 0.0).view(np.int64) if genes.dtype == float else genes)


class EvaluationCache(NamedTuple):
    """The results so far, and the row among them of each solution's fingerprint.

    Both only grow, and a cache sees their first `size` entries. So caches can share them, and adding to one
    leaves it as it was.
    """

    rows: dict[int, int]
    results: Floats  # with room to grow
    size: int

    @classmethod
    def of(cls, keys: Keys, results: Floats) -> "EvaluationCache":
        return cls(dict(zip(keys.tolist(), itertools.count())), results, len(keys))

    def keys(self) -> Keys:
        return np.fromiter(self.rows, np.uint64, self.size)

    def unknown(self, keys: Keys) -> Indices:
        """Return one place for each of the fingerprints that is not in the cache."""
        places = {key: place for place, key in enumerate(keys.tolist()) if key not in self.rows}
        return np.fromiter(places.values(), np.int64)

    def look_up(self, keys: Keys) -> Floats:
        return self.results.take([self.rows[key] for key in keys.tolist()], axis=0)

    def extended(self, keys: Keys, results: Floats) -> "EvaluationCache":
        table = widened(self.results, results.shape[1])
        size = self.size + len(keys)
        if size > len(table):
            table = np.resize(table, (2 * size, table.shape[1]))
        table[self.size : size] = widened(results, table.shape[1])
        self.rows.update(zip(keys.tolist(), itertools.count(self.size)))
        return EvaluationCache(self.rows, table, size)

    def trimmed(self) -> "EvaluationCache":
        """Forget the older half of a cache that is full."""
        size = self.size
        if size <= MAX_CACHED and size * self.results.shape[1] <= MAX_CACHED_NUMBERS:
            return self
        return self.of(self.keys()[size // 2 :], self.results[size // 2 : size].copy())


# The history of a run


def _column(name: str) -> Any:
    return property(lambda history: history.table[:, COLUMNS.index(name)])


@dataclass(eq=False, repr=False, slots=True)  # never changed, but a frozen one is slow to build
class History:
    """Arrays with one entry a generation. Entry 0 is the first population.

    Attributes
    ----------
    evaluations
        The number of evaluations so far.
    best
        The value of the best solution so far; infinite until one is feasible.
    mean, worst
        Of the population's finite values.
    online, offline
        De Jong's (1975) measures of performance. The first is the mean of all evaluations so far. The second
        is the mean, over evaluations, of the best value until then.
    """

    _rows: Floats = field(default_factory=lambda: np.empty((0, len(COLUMNS))))  # with room to grow
    _length: int = 0
    evaluated: int = 0
    stalled: int = 0  # generations since the best last improved
    negated: bool = False  # shows a maximisation in the objective's own sign

    best, mean, worst, online, offline = map(_column, COLUMNS[1:])

    def __len__(self) -> int:
        return self._length

    def __repr__(self) -> str:
        return f"<History of {len(self):,} populations: {', '.join(COLUMNS)}>"

    @property
    def table(self) -> Floats:
        """All of `COLUMNS`, side by side."""
        table = self._rows[: self._length]
        return np.hstack((table[:, :1], 0.0 - table[:, 1:])) if self.negated else table

    @property
    def evaluations(self) -> Indices:
        return self.table[:, 0].astype(np.int64)

    def extended(self, costs: Floats, population: Floats, best: float, improved: bool) -> "History":
        """Return this history with one more generation.

        Parameters
        ----------
        costs : (evaluations,)
            The generation's evaluations, in order. At least one.
        population : (members,)
            The costs of the survivors.
        best, improved
            The cost of the best solution so far, and whether it is new.
        """
        rows = self._rows
        length = self._length
        if length == len(rows):
            rows = np.resize(rows, (2 * length + 64, len(COLUMNS)))
        _fill_row(rows, length, costs, population, float(best))
        return History(rows, length + 1, self.evaluated + len(costs), 0 if improved else self.stalled + 1)

    def chart(self, title: str = "Convergence") -> Chart:
        """Chart the best and mean values, on a log scale if they are positive and span many decades."""
        shown = np.array([self.best, self.mean])
        shown = shown[np.isfinite(shown) & (shown != 0)]
        log_y = bool(len(shown) and 0 < shown.min() < shown.max() / 1e3)
        series = [Series(self.evaluations, self.mean, "mean"), Series(self.evaluations, self.best, "best")]
        return Chart(series, title=title, x_label="evaluations", y_label="objective", log_y=log_y)

    def plot(self, path: PathLike | None = None) -> None:
        """Draw the convergence chart in the terminal, or save it as an image."""
        plot_charts([self.chart()], path)


@kernel
def _fill_row(rows: Floats, generation: int, costs: Floats, population: Floats, best: float) -> None:
    count = online = offline = total = finite = 0.0
    lowest = math.inf
    if generation > 0:
        count, lowest, _, _, online, offline = rows[generation - 1]
        online *= count
        offline *= count
    for cost in costs:
        lowest = min(lowest, cost)
        online += cost
        offline += lowest
    count += len(costs)
    worst = -math.inf
    for cost in population:
        if math.isfinite(cost):
            total += cost
            finite += 1.0
            worst = max(worst, cost)
    mean, worst = (total / finite, worst) if finite else (math.inf, math.inf)
    for column, value in enumerate((count, best, mean, worst, online / count, offline / count)):
        rows[generation, column] = value
