"""A population as arrays, and the order of merit among its members."""

from typing import NamedTuple

import numpy as np

from ga.arrays import Floats, Genes, Indices
from ga.kernels.replacement import make_way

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
