"""Differential variation: each member's child steps along differences between other members."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from ga.arrays import Floats, Indices
from ga.genomes import REAL, Numbers
from ga.methods import Brood, Contest, Memory, first_credit, one_thread
from ga.population import Population
from ga.selection import OPERATOR, RATE, SCALE, draw_recipes, remember_rates, share_out
from ga.support.compiled import inlined_kernel, kernel
from ga.support.rng import Rng, below, bits, scramble, uniform
from ga.variation import POLYNOMIAL, mutated

ALONG_GENES, GENETIC, ALONG_AXES = range(3)
_STRIDE = np.uint64(0x9E3779B97F4A7C15)


@kernel
def differences(
    genes: Floats, leaders: Indices, archive: Floats, recipes: Floats, steps: Floats, rng: Rng
) -> None:
    """Write each member's step: towards a leader, plus a difference of two others (current-to-pbest/1)."""
    size = len(genes)
    for row in range(size):
        leader, scale = genes[leaders[below(rng, len(leaders))]], recipes[row, SCALE]
        parent, step = genes[row], steps[row]
        head = (row + 1 + below(rng, size - 1)) % size
        tail = (head + 1 + below(rng, size + len(archive) - 1)) % (size + len(archive))
        start, end = genes[tail] if tail < size else archive[tail - size], genes[head]
        if recipes[row, OPERATOR] == GENETIC:  # plain crossover: the whole way to a mate
            leader, start, scale = end, end, 1.0
        for gene in range(len(step)):
            step[gene] = scale * (leader[gene] - parent[gene] + end[gene] - start[gene])


@inlined_kernel
def _thin(step: Floats, rate: float, rng: Rng) -> None:
    """Keep each part of a step with probability `rate`, and one for certain: binomial crossover."""
    certain, seed, threshold = below(rng, len(step)), bits(rng), np.uint64(rate * 2.0**53)
    kept = step[certain]
    for gene in range(len(step)):  # draws that depend only on the index can be made several at once
        if scramble(seed + np.uint64(gene) * _STRIDE) >> np.uint64(11) >= threshold:
            step[gene] = 0.0
    step[certain] = kept


@kernel
def _rotate(vector: Floats, rotation: Floats, first: int, result: Floats) -> None:
    """Rotate each whole block of the vector from `first` on, and copy the rest."""
    size = len(rotation)
    end = first + len(vector) - len(vector) % size
    for place in range(len(vector)):
        result[place] = 0.0 if first <= place < end else vector[place]
    for start in range(first, end, size):
        block = result[start : start + size]
        for row in range(size):
            weight, line = vector[start + row], rotation[row]
            for column in range(size):
                block[column] += weight * line[column]


@kernel
def cross_steps(
    steps: Floats, recipes: Floats, axes: Floats, widths: Floats, scratch: Floats, rng: Rng
) -> None:
    """Thin each step, gene by gene or axis by axis. `axes` holds the rotations onto the axes and back."""
    for row in range(len(steps)):
        step = steps[row]
        if recipes[row, OPERATOR] == ALONG_AXES:
            for gene in range(len(step)):
                step[gene] /= widths[gene]
            first = below(rng, 2) * (len(step) % axes.shape[1])  # either end may be left out of the blocks
            _rotate(step, axes[0], first, scratch)
            _thin(scratch, recipes[row, RATE], rng)
            _rotate(scratch, axes[1], first, step)
            for gene in range(len(step)):
                step[gene] *= widths[gene]
        else:
            _thin(step, recipes[row, RATE], rng)


@kernel
def take_steps(genes: Floats, steps: Floats, recipes: Floats, box: Floats, rng: Rng) -> None:
    """Turn the steps into children, in place. A step past a bound ends halfway to it.

    One gene mutates in each genetic child, and in any child that would repeat its parent.
    """
    low, high, kinds = box[0], box[1], box[2]
    for row in range(len(steps)):
        parent, child, moved = genes[row], steps[row], 0
        for gene in range(len(child)):
            moved += abs(child[gene]) > (0.0 if kinds[gene] == REAL else 0.5)
            value = parent[gene] + child[gene]
            value = value if value >= low[gene] else 0.5 * (parent[gene] + low[gene])
            child[gene] = value if value <= high[gene] else 0.5 * (parent[gene] + high[gene])
        if recipes[row, OPERATOR] == GENETIC or not moved:
            gene, eta = below(rng, len(child)), math.pow(50.0, uniform(rng)) - 1.0
            child[gene] = mutated(child[gene], POLYNOMIAL, eta, box, gene, rng)


@kernel
def duels(standing: Floats, size: int, places: Indices, gains: Floats) -> None:
    """Let each child take its parent's place unless it is worse. `standing` lists `size` parents first.

    The gains sum to 1, or to 0 if no child is better by a finite amount.
    """
    total = 0.0
    for row in range(len(gains)):
        parent, child = standing[row], standing[size + row]
        if child <= parent:
            places[row] = size + row
        gains[row] = parent - child if 0.0 < parent - child < 1e300 else 0.0
        total += gains[row]
    for row in range(len(gains)):
        gains[row] = gains[row] / total if total > 0.0 else 0.0


_LEADERS = 0.15  # the share of the population that steps aim at
_GENERATIONS_REMEMBERED = 5
_FIRST_SIZE, _LAST_SIZE = 20, 4  # at least
_OPERATORS = 3
# With more genes, a population says too little about the principal axes. Fixed diagonals through each block
# of 16 genes (a Hadamard matrix) do as well there, and cost far less.
_MAX_AXES = 100
_DIAGONALS = functools.reduce(np.kron, [np.array([[1, 1], [1, -1]]) / math.sqrt(2)] * 4)


@dataclass(frozen=True)
class Differential:
    genome: Numbers
    name = "differential evolution"

    def size(self, restarts: int, budget: int | None, spent: int) -> int:
        length = self.genome.length
        free = min(_FIRST_SIZE + 3 * length, 100) << restarts
        if budget is None:
            return free
        # A budget only ever makes it smaller. Leave about 50 generations a gene, but span the space.
        least = max(_FIRST_SIZE, min(length, math.isqrt(budget) // 3))
        first = min(max(budget // (25 * length), least), free)
        size = first - (first - _LAST_SIZE) * spent // budget
        return 4 * round(size / 4)  # so that no worker of two or four sits idle

    def first_memory(self) -> Memory:
        learnt = self.genome.length if self.genome.length <= _MAX_AXES else 0
        return {
            "credit": first_credit(_OPERATORS),
            "successes": np.full((_OPERATORS, _GENERATIONS_REMEMBERED, 3), 0.5),
            "archive": np.empty((0, self.genome.length)),  # parents lately replaced
            "covariance": np.zeros((learnt, learnt)),
            "axes": np.array([np.eye(learnt) if learnt else _DIAGONALS] * 2),
        }

    def breed(self, members: Population, memory: Memory, rng: Rng) -> Brood:
        recipes, genes = np.empty((members.size, 3)), np.empty_like(members.genes)
        widths = self.genome.widths
        leaders = members.ranking()[: max(2, round(_LEADERS * members.size))]
        draw_recipes(memory["credit"], memory["successes"], recipes, rng)
        differences(members.genes, leaders, memory["archive"], recipes, genes, rng)
        cross_steps(genes, recipes, memory["axes"], widths, np.empty_like(widths), rng)
        take_steps(members.genes, genes, recipes, self._box, rng)
        self.genome.snap(genes)
        return Brood(genes, recipes)

    def survive(self, contest: Contest, memory: Memory) -> tuple[Population, Memory]:
        everyone, standing, members, recipes, size, generation = contest
        places, gains = np.arange(members), np.empty(everyone.size - members)
        duels(standing, members, places, gains)
        population = everyone.take(places[standing[places].argsort(kind="stable")[:size]])
        credit, successes = memory["credit"].copy(), memory["successes"].copy()
        remember_rates(recipes, gains, successes)
        share_out(recipes[:, OPERATOR].copy(), gains, credit)
        beaten = everyone.genes.take(gains.nonzero()[0], axis=0)
        archive = np.concatenate((beaten, memory["archive"][: max(size - len(beaten), 0)]))
        memory = memory | {"credit": credit, "successes": successes, "archive": archive}
        if self.genome.length <= _MAX_AXES and generation % max(4, self.genome.length // 8) == 0:
            with one_thread():
                memory |= self._principal_axes(population, memory)
        return population, memory

    def exhausted(self, members: Population, idle: int) -> bool:
        if idle < 10:
            return False
        alike = all(_alike(scores) for scores in (members.costs, members.violations))
        return alike or idle > 200 + 20 * self.genome.length

    @functools.cached_property
    def _box(self) -> Floats:
        genome = self.genome
        return np.vstack((np.where(genome.whole, genome.box[:2], genome.interior), genome.box[2]))

    def _principal_axes(self, ranked: Population, memory: Memory) -> Memory:
        """Fold the shape of the better half into a running covariance, and find its axes."""
        widths = self.genome.widths
        points = (ranked.genes[: max(ranked.size // 2, 2)] - ranked.genes[0]) / widths
        points -= points.sum(axis=0) / len(points)
        shape = points.T @ points
        if not (scale := shape.trace()) > 1e-290:
            return {}
        weight = min(len(points) / (4 * len(widths)), 1.0)  # few points say little about many axes
        covariance = (1 - weight) * memory["covariance"] + weight / scale * shape
        axes = np.linalg.eigh(covariance)[1]
        return {"covariance": covariance, "axes": np.array([axes, axes.T])}


def _alike(scores: Floats) -> bool:
    """Tell whether the scores differ by no more than rounding."""
    best, worst = float(scores.min()), float(scores.max())
    return worst <= best + 1e-13 * abs(best)
