"""Selection: of parents, of survivors, and among competing operators. Lower costs are always better."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np

from ga.arrays import Floats, Genes, Indices
from ga.genomes import Genome, Numbers
from ga.kernels import Rng, below, shuffle, tournament, uniform, uniforms
from ga.population import History, Individuals
from ga.support.checks import MAX_DRAWS, Checked, Probability, check_names
from ga.support.compiled import allocating_kernel

# Fitness scaling: from costs to the weights of proportional selection


class Scaling(ABC, Checked):
    @abstractmethod
    def fitness(self, costs: Floats, history: History) -> Floats:
        """Return a non-negative fitness for each finite cost."""


def _raw_fitness(costs: Floats) -> Floats:
    """Return how far each cost lies below zero, or below the worst cost if that is positive.

    When a non-negative fitness is maximised, this is the fitness itself.
    """
    return max(costs.max(), 0.0) - costs


@dataclass(frozen=True)
class LinearScaling(Scaling):
    """Keep the mean fitness, and give the best `multiple` times that: C_mult in Goldberg (1989).

    Where that would make the worst negative, the worst gets zero instead.
    """

    multiple: Annotated[float, 1] = 2.0

    def fitness(self, costs: Floats, history: History) -> Floats:
        raw = _raw_fitness(costs)
        least = raw.min()
        mean = raw.mean()
        most = raw.max()
        if not least < mean < most:
            return raw
        slope = min((self.multiple - 1) * mean / (most - mean), mean / (mean - least))
        return np.maximum(mean + slope * (raw - mean), 0.0)  # type: ignore[no-any-return]


@dataclass(frozen=True)
class SigmaTruncation(Scaling):
    """Measure fitness from a cost `deviations` standard deviations above the mean; worse gets zero."""

    deviations: Annotated[float, 0] = 2.0

    def fitness(self, costs: Floats, history: History) -> Floats:
        unit = abs(costs).max() or 1.0  # keeps the squares finite
        return np.maximum(costs.mean() + self.deviations * unit * (costs / unit).std() - costs, 0.0)  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Window(Scaling):
    """Measure fitness from the worst cost of the last `generations`, or of the whole run for `None`."""

    generations: Annotated[int | None, 1] = 1

    def fitness(self, costs: Floats, history: History) -> Floats:
        worst = history.worst[-(self.generations or 0) :]
        return worst.max(initial=costs.max(), where=np.isfinite(worst)) - costs  # type: ignore[no-any-return]


def weights(costs: Floats, scaling: Scaling | None, history: History) -> Floats:
    """Return weights from 0 to 1, not all zero. An infinite cost gets none unless no cost is lower."""
    finite = np.isfinite(costs)
    fitness = np.zeros(len(costs))
    if np.isfinite(costs.min()):
        kept = costs[finite]
        with np.errstate(over="ignore", invalid="ignore"):
            fitness[finite] = scaling.fitness(kept, history) if scaling else _raw_fitness(kept)
    if not 0.0 < fitness.max() < np.inf:
        fitness = 1.0 * (costs == costs.min())
    return fitness / fitness.max()  # type: ignore[no-any-return]


# Parent selection


class Selection(ABC, Checked):
    @abstractmethod
    def select(self, costs: Floats, count: int, history: History, rng: Rng) -> Indices:
        """Return the indices of `count` parents, an even number. Neighbours will mate."""


@dataclass(frozen=True)
class Tournament(Selection):
    """Each parent is the best of `size` members drawn with replacement."""

    size: Annotated[int, 1, MAX_DRAWS] = 3

    def select(self, costs: Floats, count: int, history: History, rng: Rng) -> Indices:
        return _tournaments(costs, self.size, count, rng)


@allocating_kernel
def _tournaments(costs: Floats, size: int, count: int, rng: Rng) -> Indices:
    return np.array([tournament(costs, size, rng) for _ in range(count)])


@dataclass(frozen=True)
class BestTwoOf(Selection):
    """Each couple is the best two of `size` different members."""

    size: Annotated[int, 2, MAX_DRAWS] = 5

    def select(self, costs: Floats, count: int, history: History, rng: Rng) -> Indices:
        members = list(range(len(costs)))
        size = min(self.size, len(costs))
        parents = []
        for _ in range(count // 2):
            for place in range(size):  # draw the rivals by shuffling the front of the list
                other = place + below(rng, len(members) - place)
                members[place], members[other] = members[other], members[place]
            parents += sorted(members[:size], key=costs.item)[:2]
        return np.resize(parents, count)


@dataclass(frozen=True)
class _Proportional(Selection):
    scaling: Scaling | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.scaling, Scaling | None):
            raise ValueError(f"scaling must be a scaling such as ga.LinearScaling(), not {self.scaling!r}")


class Roulette(_Proportional):
    """Spin a wheel once for each parent. A member's share is its fitness, after `scaling`."""

    def select(self, costs: Floats, count: int, history: History, rng: Rng) -> Indices:
        return _pointed_at(weights(costs, self.scaling, history), uniforms((count,), rng))


class StochasticUniversal(_Proportional):
    """Spin the wheel once under evenly spaced pointers (Baker, 1987).

    So each member gets its expected number of copies, rounded up or down.
    """

    def select(self, costs: Floats, count: int, history: History, rng: Rng) -> Indices:
        return _mating_pool(weights(costs, self.scaling, history), count, rng)


@dataclass(frozen=True)
class Rank(Selection):
    """Linear ranking (Baker, 1985): the best expects `pressure` copies, and the worst 2 − `pressure`.

    Members with equal costs share alike.
    """

    pressure: Annotated[float, 1, 2] = 1.8

    def select(self, costs: Floats, count: int, history: History, rng: Rng) -> Indices:
        ordered = np.sort(costs)
        ranks = (ordered.searchsorted(costs) + ordered.searchsorted(costs, "right") - 1) / 2
        shares = self.pressure - 2 * (self.pressure - 1) * ranks / max(len(costs) - 1, 1)
        return _mating_pool(shares, count, rng)


def universal_sample(shares: Floats, count: int, rng: Rng) -> Indices:
    """Return `count` indices in ascending order, each as often as its share deserves, give or take one."""
    return _pointed_at(shares, (np.arange(count) + uniform(rng)) / count)


def _mating_pool(shares: Floats, count: int, rng: Rng) -> Indices:
    parents = universal_sample(shares, count, rng)
    shuffle(parents, rng)
    return parents


def _pointed_at(shares: Floats, pointers: Floats) -> Indices:
    """Return the members under pointers in [0, 1), on a wheel divided by `shares`."""
    edges = shares.cumsum()
    places: Floats = np.minimum(pointers * edges[-1], np.nextafter(edges[-1], 0))
    return edges[:-1].searchsorted(places, "right")


# Survivor selection. `holders` say who holds each place in the population, counting the members and then the
# children.


class Survival(ABC, Checked):
    def offspring(self, size: int) -> int:
        """Return how many children a population of `size` has in a generation."""
        return size

    @abstractmethod
    def survivors(self, members: Individuals, children: Individuals, genome: Genome, rng: Rng) -> Individuals:
        """Return as many individuals as there are members."""


@dataclass(frozen=True, kw_only=True)
class Generational(Survival):
    """Children replace members at random. The best `elites` stay, at the cost of the worst children.

    `gap` is De Jong's generation gap: the share of the population that is replaced each generation.
    """

    gap: Probability = 1.0
    elites: Annotated[int, 0] = 0

    def offspring(self, size: int) -> int:
        if self.elites >= size:
            raise ValueError(f"elites must be fewer than the population's {size} members, not {self.elites}")
        return max(1, round(self.gap * size))

    def survivors(self, members: Individuals, children: Individuals, genome: Genome, rng: Rng) -> Individuals:
        staying = max(members.size - children.size, self.elites)
        if staying == 0:
            return children
        if self.elites == 1 and children.size == members.size > 2:  # the usual case, in one step
            return children.with_best_of(members)
        order = members.ranking()
        if staying > self.elites:
            shuffle(order[self.elites :], rng)
        else:
            children = children.take(children.ranking()[: members.size - staying])
        return members.take(order[:staying]).join(children)


@dataclass(frozen=True)
class Plus(Survival):
    """(μ + λ): the best of parents and children. Children win ties."""

    def survivors(self, members: Individuals, children: Individuals, genome: Genome, rng: Rng) -> Individuals:
        everyone = children.join(members)
        return everyone.take(everyone.ranking()[: members.size])


@dataclass(frozen=True, kw_only=True)
class SteadyState(Survival):
    """A few `children` a generation, each of which replaces a member at once.

    With `replace="worst"` that is the worst member, unless the child is worse still. With "first_worse"
    it is the first member, going from best to worst, that is worse than the child.
    """

    children: Annotated[int, 1, MAX_DRAWS] = 2
    replace: Literal["worst", "first_worse"] = "worst"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_names("replacement rule", [self.replace], ("worst", "first_worse"))

    def offspring(self, size: int) -> int:
        return min(self.children, size)

    def survivors(self, members: Individuals, children: Individuals, genome: Genome, rng: Rng) -> Individuals:
        everyone = members.join(children)
        costs = everyone.standing()
        holders = np.arange(members.size)
        for child in range(members.size, everyone.size):
            held = costs[holders]
            if self.replace == "worst":
                if costs[child] <= held.max():
                    holders[held.argmax()] = child
            elif len(worse := np.flatnonzero(held > costs[child])):
                holders[worse[held[worse].argmin()]] = child
        return everyone.take(holders)


@dataclass(frozen=True, kw_only=True)
class Crowding(Survival):
    """Each child replaces the most similar of `factor` members drawn at random (De Jong, 1975)."""

    factor: Annotated[int, 1, MAX_DRAWS] = 3
    gap: Probability = 0.1

    def offspring(self, size: int) -> int:
        return max(1, round(self.gap * size))

    def survivors(self, members: Individuals, children: Individuals, genome: Genome, rng: Rng) -> Individuals:
        everyone = members.join(children)
        holders = np.arange(members.size)
        scales = 1 / genome.widths if isinstance(genome, Numbers) else 1
        for child, genes in enumerate(children.genes, start=members.size):
            places = [below(rng, members.size) for _ in range(self.factor)]
            # Two genes are as far apart as their difference is a share of the range, and at most 1.
            distances = np.minimum(abs(everyone.genes[holders[places]] - genes) * scales, 1).sum(axis=1)
            holders[places[distances.argmin()]] = child
        return everyone.take(holders)


# Adaptive operator selection. The rows of `credit` are each operator's recent trials, its recent successes,
# and its share of the children.

_DECAY = 0.9  # of the trials and successes, each generation
_LEAST_SHARE = 0.05  # as a fraction of the largest


def initial_credit(operators: int) -> Floats:
    """Return the credit of operators that are yet to be tried, which share the children equally."""
    return np.array([[0.0], [0.0], [1.0]]).repeat(operators, axis=1)


def operator_shares(credit: Floats) -> Any:
    return credit[-1]


def updated_credit(credit: Floats, operators: Indices, succeeded: Genes) -> Floats:
    """Give each operator a share by the square of its recent rate of success. If none succeeds, all share.

    `operators` names the one that made each child.
    """
    trials, successes, _ = _DECAY * credit
    np.add.at(trials, operators, 1.0)
    np.add.at(successes, operators[succeeded], 1.0)
    rates = successes / (trials + 1.0)
    relative = rates / rates.max() if rates.max() > 1e-3 else np.ones_like(rates)
    return np.array([trials, successes, np.maximum(relative**2, _LEAST_SHARE)])
