"""Differential evolution (Storn and Price, 1997), in the manner of L-SHADE (Tanabe and Fukunaga, 2014).

Each member has one child, which replaces it unless it is worse. Three operators compete to make it:

- a differential step, crossed with the parent gene by gene, which suits separable problems;
- the same step, crossed along the principal axes of the better members, which suits narrow valleys;
- uniform crossover with a mate and polynomial mutation, which can bring back lost values.

Each learns its own scale factor F and crossover rate CR, and the population shrinks as the budget runs out.
"""

import functools
import math
from typing import Any

import numpy as np

from ga.arrays import Floats, Indices
from ga.genomes import REAL, Numbers
from ga.kernels import Rng, below, bits, normal, roulette, scramble, uniform
from ga.methods import HUGE, Memory, Proposal, SearchState, one_blas_thread
from ga.methods.genetic import RestartingEvolution
from ga.population import GOLDEN_RATIO, Individuals
from ga.selection import initial_credit, operator_shares, updated_credit
from ga.support.compiled import allocating_kernel, inlined_kernel, kernel
from ga.variation import POLYNOMIAL, mutated

ALONG_GENES, GENETIC, ALONG_AXES = OPERATORS = range(3)
_LEADERS = 0.15  # p: the share of the population that steps aim at
_MEMORY_SIZE = 5  # H: the generations whose successful rates are remembered
_FIRST_SIZE = 20  # at least
_LAST_SIZE = 4
# With more genes, a population says too little about the principal axes. Fixed diagonals through each block
# of 16 genes (a Hadamard matrix) do as well there, and cost far less.
_MAX_AXES = 100
_DIAGONALS = functools.reduce(np.kron, [np.array([[1, 1], [1, -1]]) / math.sqrt(2)] * 4)


class DifferentialEvolution(RestartingEvolution):
    genome: Numbers
    name = "differential evolution"

    def population_size(self, doublings: int, budget: int | None, spent: int) -> int:
        unlimited = min(_FIRST_SIZE + 3 * self.length, 100) << doublings
        if budget is None:
            return unlimited
        # A budget only ever makes it smaller. Leave about 50 generations a gene, but span the space.
        least = max(_FIRST_SIZE, min(self.length, math.isqrt(budget) // 3))
        first = min(max(budget // (25 * self.length), least), unlimited)
        size = first - (first - _LAST_SIZE) * spent // budget
        return 4 * round(size / 4)  # so that no worker of two or four sits idle

    def initial_memory(self) -> Memory:
        learnt = self.length if self.length <= _MAX_AXES else 0
        return super().initial_memory() | {
            "credit": initial_credit(len(OPERATORS)),
            "successes": np.full((len(OPERATORS), _MEMORY_SIZE, 3), 0.5),  # an unused number, F and CR
            "archive": np.empty((0, self.length)),  # parents lately replaced
            "covariance": np.zeros((learnt, learnt)),
            "axes": np.array([np.eye(learnt) if learnt else _DIAGONALS] * 2),  # the rotations there and back
        }

    def reproduce(self, state: SearchState, members: Individuals) -> Proposal:
        memory = state.memory
        rng = state.rng
        shares = operator_shares(memory["credit"])
        operators, scales, rates = notes = _draw_parameters(shares, memory["successes"], members.size, rng)
        leaders = members.ranking()[: max(2, round(_LEADERS * members.size))]
        steps = _current_to_pbest(members.genes, leaders, memory["archive"], operators, scales, rng)
        _cross_steps(steps, operators, rates, memory["axes"], self.genome.widths, rng)
        _take_steps(members.genes, steps, operators, self._box, rng)
        self.genome.snap(steps)
        return steps, notes

    def select(self, state: SearchState, everyone: Individuals, standing: Floats, notes: Any) -> None:
        memory = state.memory
        before, after = standing.reshape(2, -1)
        winners = np.arange(len(before)) + len(before) * (after <= before)
        size = self.target_size(state.epoch, state.history.evaluated)
        state.population = everyone.take(winners[standing[winners].argsort(kind="stable")[:size]])
        gains = _gains(before, after)
        memory["successes"] = _remembered(memory["successes"], gains, *notes)
        memory["credit"] = updated_credit(memory["credit"], notes[0], gains > 0)
        beaten = everyone.genes[gains.nonzero()]
        memory["archive"] = np.concatenate((beaten, memory["archive"]))[: max(size, len(beaten))]
        if self.length <= _MAX_AXES and (state.epoch.generation + 1) % max(4, self.length // 8) == 0:
            with one_blas_thread():
                self._learn_axes(state.population.genes, memory)

    def converged(self, members: Individuals, idle: int) -> bool:
        alike = idle >= 10 and _alike(members.costs) and _alike(members.violations)
        return alike or idle > 200 + 20 * self.length

    @functools.cached_property
    def _box(self) -> Floats:
        """The genome's box, with the reals kept just inside their bounds."""
        genome = self.genome
        return np.vstack((np.where(genome.whole, genome.box[:2], genome.interior), genome.box[2]))

    def _learn_axes(self, ranked: Floats, memory: Memory) -> None:
        """Fold the shape of the better half into a running covariance, and find its axes."""
        points = (ranked[: max(len(ranked) // 2, 2)] - ranked[0]) / self.genome.widths
        points -= points.mean(axis=0)
        shape = points.T @ points
        if (scale := shape.trace()) > 1e-290:
            weight = min(len(points) / (4 * self.length), 1.0)  # few points say little about many axes
            memory["covariance"] = (1 - weight) * memory["covariance"] + weight / scale * shape
            axes = np.linalg.eigh(memory["covariance"])[1]
            memory["axes"] = np.array([axes, axes.T])


def _alike(scores: Floats) -> bool:
    """Tell whether the scores differ by no more than rounding."""
    best = float(scores.min())
    return float(scores.max()) <= best + 1e-13 * abs(best)


@allocating_kernel
def _draw_parameters(
    shares: Floats, successes: Floats, count: int, rng: Rng
) -> tuple[Indices, Floats, Floats]:
    """Choose each child's operator by its share, and an F and a CR near ones that lately served it."""
    operators = np.empty(count, np.int64)
    scales = np.zeros(count)
    rates = np.empty(count)
    for child in range(count):
        operators[child] = roulette(shares, rng)
        _, mean_scale, mean_rate = successes[operators[child], below(rng, _MEMORY_SIZE)]
        while scales[child] <= 0.0:  # Cauchy, whose long tail keeps trying large steps
            scales[child] = min(mean_scale + 0.1 * math.tan(math.pi * (uniform(rng) - 0.5)), 1.0)
        rates[child] = min(max(mean_rate + 0.1 * normal(rng), 0.0), 1.0)
    return operators, scales, rates


@np.errstate(all="ignore")
def _gains(before: Floats, after: Floats) -> Any:
    """Return each child's share of the finite improvement on the parents."""
    gains = before - after
    gains = np.where((gains > 0) & (gains < HUGE), gains, 0.0)
    return gains / (gains.cumsum()[-1] or 1.0)


def _remembered(
    successes: Floats, gains: Floats, operators: Indices, scales: Floats, rates: Floats
) -> Floats:
    """Replace each operator's oldest memory with the mean F and CR of its children, weighted by gain."""
    weighted = gains, gains * rates, gains * scales, gains * scales * scales
    total, rate_sum, scale_sum, square_sum = (np.bincount(operators, each) for each in weighted)
    successes = successes.copy()
    for operator in np.flatnonzero(scale_sum):
        successes[operator, 1:] = successes[operator, :-1]
        # The Lehmer mean leans to large steps, against the bias of success towards small ones.
        successes[operator, 0, 1:] = (
            square_sum[operator] / scale_sum[operator],
            rate_sum[operator] / total[operator],
        )
    return successes


@allocating_kernel
def _current_to_pbest(
    genes: Floats, leaders: Indices, archive: Floats, operators: Indices, scales: Floats, rng: Rng
) -> Floats:
    """Return each member's step: towards a leader, plus a difference of two others.

    This is the mutation of JADE (Zhang and Sanderson, 2009).
    """
    steps = np.empty_like(genes)
    size, length = genes.shape
    pool = size + len(archive)
    for row, scale in enumerate(scales):
        leader = genes[leaders[below(rng, len(leaders))]]
        head = (row + 1 + below(rng, size - 1)) % size
        tail = (head + 1 + below(rng, pool - 1)) % pool
        start = genes[tail] if tail < size else archive[tail - size]
        end = genes[head]
        if operators[row] == GENETIC:  # plain crossover: the whole way to a mate
            leader = start = end
            scale = 1.0
        for gene in range(length):
            steps[row, gene] = scale * (leader[gene] - genes[row, gene] + end[gene] - start[gene])
    return steps


@allocating_kernel
def _cross_steps(
    steps: Floats, operators: Indices, rates: Floats, axes: Floats, widths: Floats, rng: Rng
) -> None:
    """Apply binomial crossover to each step, gene by gene or axis by axis."""
    scratch = np.empty_like(widths)
    for row in range(len(steps)):
        step = steps[row]
        if operators[row] == ALONG_AXES:
            for gene in range(len(step)):
                step[gene] /= widths[gene]
            first = below(rng, 2) * (len(step) % axes.shape[1])  # either end may be left out of the blocks
            _rotate(step, axes[0], first, scratch)
            _binomial_crossover(scratch, rates[row], rng)
            _rotate(scratch, axes[1], first, step)
            for gene in range(len(step)):
                step[gene] *= widths[gene]
        else:
            _binomial_crossover(step, rates[row], rng)


@inlined_kernel
def _binomial_crossover(step: Floats, rate: float, rng: Rng) -> None:
    """Keep each part of a step with probability `rate`, and one for certain."""
    certain = below(rng, len(step))
    kept = step[certain]
    seed = bits(rng)
    threshold = np.uint64(rate * 2.0**53)
    for gene in range(len(step)):  # draws that depend only on the index can be made several at once
        if scramble(seed + np.uint64(gene) * GOLDEN_RATIO) >> np.uint64(11) >= threshold:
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
        for row in range(len(rotation)):
            line = rotation[row]
            weight = vector[start + row]
            for column in range(size):
                block[column] += weight * line[column]


@kernel
def _take_steps(genes: Floats, steps: Floats, operators: Indices, box: Floats, rng: Rng) -> None:
    """Turn the steps into children, in place. A step past a bound ends halfway to it.

    One gene mutates in each genetic child, and in any child that would repeat its parent.
    """
    low, high, kinds = box
    for row in range(len(steps)):
        child = steps[row]
        parent = genes[row]
        moved = 0
        for gene in range(len(child)):
            moved += abs(child[gene]) > (0.0 if kinds[gene] == REAL else 0.5)
            value = parent[gene] + child[gene]
            value = value if value >= low[gene] else 0.5 * (parent[gene] + low[gene])
            child[gene] = value if value <= high[gene] else 0.5 * (parent[gene] + high[gene])
        if operators[row] == GENETIC or not moved:
            gene = below(rng, len(child))
            eta = math.pow(50.0, uniform(rng)) - 1.0
            child[gene] = mutated(child[gene], POLYNOMIAL, eta, box, gene, rng)
