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
from ga.methods import Memory, Proposal, SearchState, one_blas_thread
from ga.methods.genetic import RestartingEvolution
from ga.population import GOLDEN_RATIO, Individuals
from ga.selection import assign_credit, initial_credit, operator_shares
from ga.support.compiled import inlined_kernel, kernel
from ga.variation import POLYNOMIAL, copy, mutated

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
        widths = self.genome.widths
        operators = np.empty(members.size, np.int64)
        scales = np.empty(members.size)
        rates = np.empty(members.size)
        genes = np.empty_like(members.genes)
        leaders = members.ranking()[: max(2, round(_LEADERS * members.size))]
        _draw_parameters(
            operator_shares(memory["credit"]), memory["successes"], operators, scales, rates, rng
        )
        _current_to_pbest(members.genes, leaders, memory["archive"], operators, scales, genes, rng)
        _cross_steps(genes, operators, rates, memory["axes"], widths, np.empty_like(widths), rng)
        _take_steps(members.genes, genes, operators, self._box, rng)
        self.genome.snap(genes)
        return genes, (operators, scales, rates)

    def select(self, state: SearchState, everyone: Individuals, standing: Floats, notes: Any) -> None:
        operators, scales, rates = notes
        places = np.arange(state.population.size)
        gains = np.empty(len(places))
        _replace_parents(standing, places, gains)
        size = self.target_size(state.epoch, state.history.evaluated)
        state.population = everyone.take(places[standing[places].argsort(kind="stable")[:size]])
        _remember_parameters(operators, scales, rates, gains, state.writable("successes"))
        assign_credit(operators, gains > 0, state.writable("credit"))
        beaten = everyone.genes.take(gains.nonzero()[0], axis=0)
        older = state.memory["archive"][: max(size - len(beaten), 0)]
        state.memory["archive"] = np.concatenate((beaten, older))
        if self.length <= _MAX_AXES and (state.epoch.generation + 1) % max(4, self.length // 8) == 0:
            with one_blas_thread():
                self._learn_axes(state.population.genes, state.memory)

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
        points -= points.sum(axis=0) / len(points)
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


@kernel
def _draw_parameters(
    shares: Floats, successes: Floats, operators: Indices, scales: Floats, rates: Floats, rng: Rng
) -> None:
    """Choose each child's operator by its share, and an F and a CR near ones that lately served it."""
    for child in range(len(operators)):
        operators[child] = roulette(shares, rng)
        _, mean_scale, mean_rate = successes[operators[child], below(rng, _MEMORY_SIZE)]
        scale = 0.0
        while scale <= 0.0:  # Cauchy, whose long tail keeps trying large steps
            scale = abs(mean_scale) + 0.1 * math.tan(math.pi * (uniform(rng) - 0.5))
        scales[child] = min(scale, 1.0)
        rates[child] = min(max(mean_rate + 0.1 * normal(rng), 0.0), 1.0)


@kernel
def _remember_parameters(
    operators: Indices, scales: Floats, rates: Floats, gains: Floats, successes: Floats
) -> None:
    """Replace each operator's oldest memory with the mean F and CR of its children, weighted by gain."""
    for operator, memory in enumerate(successes):
        total = scale_sum = square_sum = rate_sum = 0.0
        for child, gain in enumerate(gains):
            if operators[child] == operator:
                total += gain
                rate_sum += gain * rates[child]
                scale_sum += gain * scales[child]
                square_sum += gain * scales[child] * scales[child]
        if scale_sum > 0.0:
            for age in range(_MEMORY_SIZE - 1, 0, -1):
                copy(memory[age - 1], memory[age])
            # The Lehmer mean leans to large steps, against the bias of success towards small ones.
            memory[0, 1] = square_sum / scale_sum
            memory[0, 2] = rate_sum / total


@kernel
def _current_to_pbest(
    genes: Floats,
    leaders: Indices,
    archive: Floats,
    operators: Indices,
    scales: Floats,
    steps: Floats,
    rng: Rng,
) -> None:
    """Write each member's step: towards a leader, plus a difference of two others.

    This is the mutation of JADE (Zhang and Sanderson, 2009).
    """
    size = len(genes)
    pool = size + len(archive)
    for row in range(len(genes)):
        parent = genes[row]
        leader = genes[leaders[below(rng, len(leaders))]]
        head = (row + 1 + below(rng, size - 1)) % size
        tail = (head + 1 + below(rng, pool - 1)) % pool
        start = genes[tail] if tail < size else archive[tail - size]
        end = genes[head]
        scale = scales[row]
        if operators[row] == GENETIC:  # plain crossover: the whole way to a mate
            leader = start = end
            scale = 1.0
        step = steps[row]
        for gene in range(len(step)):
            step[gene] = scale * (leader[gene] - parent[gene] + end[gene] - start[gene])


@kernel
def _cross_steps(
    steps: Floats, operators: Indices, rates: Floats, axes: Floats, widths: Floats, scratch: Floats, rng: Rng
) -> None:
    """Apply binomial crossover to each step, gene by gene or axis by axis."""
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
    low, high, kinds = box[0], box[1], box[2]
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


@kernel
def _replace_parents(standing: Floats, places: Indices, gains: Floats) -> None:
    """Let each child take its parent's place unless it is worse. `standing` lists the parents first.

    The gains sum to 1, or to 0 if no child is better by a finite amount.
    """
    size = len(places)
    total = 0.0
    for row in range(size):
        parent, child = standing[row], standing[size + row]
        if child <= parent:
            places[row] = size + row
        gains[row] = parent - child if 0.0 < parent - child < 1e300 else 0.0
        total += gains[row]
    for row in range(size):
        gains[row] /= total or 1.0
