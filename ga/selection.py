"""Tournaments for a whole mating pool."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ga.arrays import Floats, Genes, Indices
from ga.genomes import Genome, Numbers
from ga.kernels.sampling import shuffle, uniforms
from ga.kernels.selection import roulette, tournament
from ga.population import History, Population
from ga.support.checks import MAX_DRAWS, check_integer, check_names, check_number
from ga.support.compiled import kernel
from ga.support.rng import Rng, below, normal, uniform


@kernel
def tournaments(costs: Floats, size: int, winners: Indices, rng: Rng) -> None:
    """Fill `winners`, each from a tournament of its own."""
    for place in range(len(winners)):
        winners[place] = tournament(costs, size, rng)


@kernel
def best_pairs(costs: Floats, size: int, members: Indices, pairs: Indices, rng: Rng) -> None:
    """Fill each row of `pairs` with the best two of `size` different members. Reorders `members`."""
    for pair in range(len(pairs)):
        first = second = -1
        for place in range(min(size, len(members))):
            other = place + below(rng, len(members) - place)
            members[place], members[other] = members[other], members[place]
            rival = members[place]
            if first < 0 or costs[rival] < costs[first]:
                first, second = rival, first
            elif second < 0 or costs[rival] < costs[second]:
                second = rival
        pairs[pair, 0], pairs[pair, 1] = first, second if second >= 0 else first


@kernel
def replace_worst(costs: Floats, places: Indices) -> None:
    """Put each child in the place of the worst, unless it is worse still."""
    for child in range(len(places), len(costs)):
        worst = 0
        for place in range(len(places)):
            if costs[places[place]] > costs[places[worst]]:
                worst = place
        if costs[child] <= costs[places[worst]]:
            places[worst] = child


@kernel
def replace_first_worse(costs: Floats, places: Indices) -> None:
    """Put each child in the place of the best among those that it beats."""
    for child in range(len(places), len(costs)):
        chosen = -1
        for place in range(len(places)):
            cost = costs[places[place]]
            if cost > costs[child] and (chosen < 0 or cost < costs[places[chosen]]):
                chosen = place
        if chosen >= 0:
            places[chosen] = child


@kernel
def replace_nearest(genes: Genes, scales: Floats, factor: int, places: Indices, rng: Rng) -> None:
    """Put each child in the place of the most similar of `factor` drawn at random.

    Two genes are their difference times the gene's scale apart, and at most 1.
    """
    for child in range(len(places), len(genes)):
        nearest, least = 0, math.inf
        for _ in range(factor):
            place, distance = below(rng, len(places)), 0.0
            for gene in range(len(scales)):
                distance += min(abs(genes[child, gene] - genes[places[place], gene]) * scales[gene], 1.0)
            if distance < least:
                nearest, least = place, distance
        places[nearest] = child


OPERATOR, SCALE, RATE = range(3)
TRIALS, WINS, SHARE = range(3)
DECAY = 0.9  # of the credit, each generation
FLOOR = 0.05  # the least share, as a fraction of the largest


@kernel
def draw_recipes(credit: Floats, successes: Floats, recipes: Floats, rng: Rng) -> None:
    """Choose each child's operator by its share, and rates near ones that lately served that operator.

    `successes` is (operators, generations remembered, 3), laid out like a recipe.
    """
    for child in range(len(recipes)):
        operator = roulette(credit[SHARE], rng)
        model = successes[operator, below(rng, successes.shape[1])]
        scale = 0.0
        while scale <= 0.0:  # Cauchy, whose long tail keeps trying large steps
            scale = abs(model[SCALE]) + 0.1 * math.tan(math.pi * (uniform(rng) - 0.5))
        recipes[child, OPERATOR] = operator
        recipes[child, SCALE] = min(scale, 1.0)
        recipes[child, RATE] = min(max(model[RATE] + 0.1 * normal(rng), 0.0), 1.0)


@kernel
def remember_rates(recipes: Floats, gains: Floats, successes: Floats) -> None:
    """Replace each operator's oldest memory with the mean rates of its children, weighted by gain."""
    for operator in range(len(successes)):
        total = scales = squares = rates = 0.0
        for child in range(len(gains)):
            if recipes[child, OPERATOR] == operator:
                gain, scale = gains[child], recipes[child, SCALE]
                total, rates = total + gain, rates + gain * recipes[child, RATE]
                scales, squares = scales + gain * scale, squares + gain * scale * scale
        if scales > 0.0:
            memory = successes[operator]
            for age in range(len(memory) - 1, 0, -1):
                memory[age, SCALE], memory[age, RATE] = memory[age - 1, SCALE], memory[age - 1, RATE]
            # The Lehmer mean leans to large steps, against the bias of success towards small ones.
            memory[0, SCALE], memory[0, RATE] = squares / scales, rates / total


@kernel
def share_out(operators: Floats, gains: Floats, credit: Floats) -> None:
    """Give each operator a share by the square of its recent rate of success. If none succeeds, all share.

    `credit` is (3, operators). `operators` names the one that made each child.
    """
    for operator in range(credit.shape[1]):
        credit[TRIALS, operator] *= DECAY
        credit[WINS, operator] *= DECAY
    for child in range(len(gains)):
        credit[TRIALS, int(operators[child])] += 1.0
        credit[WINS, int(operators[child])] += gains[child] > 0.0
    top = 0.0
    for operator in range(credit.shape[1]):
        top = max(top, credit[WINS, operator] / (credit[TRIALS, operator] + 1.0))
    for operator in range(credit.shape[1]):
        payoff = credit[WINS, operator] / (credit[TRIALS, operator] + 1.0) / top if top > 1e-3 else 1.0
        credit[SHARE, operator] = max(payoff * payoff, FLOOR)


def raw_fitness(costs: Floats) -> Floats:
    """Return how far each cost lies below zero, or below the worst cost if that is positive.

    When a non-negative fitness is maximised, this is the fitness itself.
    """
    fitness: Floats = max(costs.max(), 0.0) - costs
    return fitness


class Scaling(ABC):
    @abstractmethod
    def fitness(self, costs: Floats, history: History) -> Floats:
        """Return a non-negative fitness for each finite cost."""


@dataclass(frozen=True)
class LinearScaling(Scaling):
    """Keep the mean fitness, and give the best `multiple` times that (Goldberg's C_mult).

    Where that would make the worst negative, the worst gets zero instead.
    """

    multiple: float = 2.0

    def __post_init__(self) -> None:
        check_number("multiple", self.multiple, 1)

    def fitness(self, costs: Floats, history: History) -> Floats:
        raw = raw_fitness(costs)
        mean, least, most = raw.mean(), raw.min(), raw.max()
        if not least < mean < most:
            return raw
        slope = min((self.multiple - 1) * mean / (most - mean), mean / (mean - least))
        scaled: Floats = np.maximum(mean + slope * (raw - mean), 0.0)
        return scaled


@dataclass(frozen=True)
class SigmaTruncation(Scaling):
    """Measure fitness from a cost `deviations` standard deviations above the mean; worse gets zero."""

    deviations: float = 2.0

    def __post_init__(self) -> None:
        check_number("deviations", self.deviations, 0)

    def fitness(self, costs: Floats, history: History) -> Floats:
        unit = np.abs(costs).max() or 1.0  # keeps the squares finite
        scaled: Floats = np.maximum(costs.mean() + self.deviations * unit * (costs / unit).std() - costs, 0.0)
        return scaled


@dataclass(frozen=True)
class Window(Scaling):
    """Measure fitness from the worst cost of the last `generations`, or of the whole run for `None`."""

    generations: int | None = 1

    def __post_init__(self) -> None:
        if self.generations is not None:
            check_integer("generations", self.generations, 1)

    def fitness(self, costs: Floats, history: History) -> Floats:
        worst = history.worst[-(self.generations or 0) :]
        scaled: Floats = worst.max(initial=costs.max(), where=np.isfinite(worst)) - costs
        return scaled


def weights(costs: Floats, scaling: Scaling | None, history: History) -> Floats:
    """Return weights from 0 to 1, not all zero. An infinite cost gets none unless no cost is lower."""
    finite = np.isfinite(costs)
    fitness = np.zeros(len(costs))
    if np.isfinite(costs.min()):
        with np.errstate(over="ignore", invalid="ignore"):
            fitness[finite] = (
                scaling.fitness(costs[finite], history) if scaling else raw_fitness(costs[finite])
            )
    if not 0.0 < fitness.max() < np.inf:
        fitness = 1.0 * (costs == costs.min())
    shares: Floats = fitness / fitness.max()
    return shares


class Selection(ABC):
    @abstractmethod
    def select(self, costs: Floats, count: int, history: History, rng: Rng) -> Indices:
        """Return the indices of `count` parents, an even number. Neighbours will mate."""


@dataclass(frozen=True)
class Tournament(Selection):
    """Each parent is the best of `size` members drawn with replacement."""

    size: int = 3

    def __post_init__(self) -> None:
        check_integer("size", self.size, 1, MAX_DRAWS)

    def select(self, costs: Floats, count: int, history: History, rng: Rng) -> Indices:
        parents = np.empty(count, np.int64)
        tournaments(costs, self.size, parents, rng)
        return parents


@dataclass(frozen=True)
class BestTwoOf(Selection):
    """Each couple is the best two of `size` different members."""

    size: int = 5

    def __post_init__(self) -> None:
        check_integer("size", self.size, 2, MAX_DRAWS)

    def select(self, costs: Floats, count: int, history: History, rng: Rng) -> Indices:
        pairs = np.empty((count // 2, 2), np.int64)
        best_pairs(costs, self.size, np.arange(len(costs)), pairs, rng)
        return pairs.reshape(-1)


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
    """Spin the wheel once under evenly spaced pointers: each member gets its expected copies, rounded."""

    def select(self, costs: Floats, count: int, history: History, rng: Rng) -> Indices:
        return _mating_pool(weights(costs, self.scaling, history), count, rng)


@dataclass(frozen=True)
class Rank(Selection):
    """Linear ranking: the best expects `pressure` copies, the worst 2 − `pressure`. Ties share alike."""

    pressure: float = 1.8

    def __post_init__(self) -> None:
        check_number("pressure", self.pressure, 1, 2)

    def select(self, costs: Floats, count: int, history: History, rng: Rng) -> Indices:
        ordered = np.sort(costs)
        ranks = (ordered.searchsorted(costs, "left") + ordered.searchsorted(costs, "right") - 1) / 2
        shares = self.pressure - 2 * (self.pressure - 1) * ranks / max(len(costs) - 1, 1)
        return _mating_pool(shares, count, rng)


def spin_once(shares: Floats, count: int, rng: Rng) -> Indices:
    """Return `count` indices in ascending order, each as often as its share deserves, give or take one."""
    return _pointed_at(shares, (np.arange(count) + uniform(rng)) / count)


def _mating_pool(shares: Floats, count: int, rng: Rng) -> Indices:
    parents = spin_once(shares, count, rng)
    shuffle(parents, rng)
    return parents


def _pointed_at(shares: Floats, pointers: Floats) -> Indices:
    """Return the members under pointers in [0, 1), on a wheel divided by `shares`."""
    edges = shares.cumsum()
    members: Indices = edges[:-1].searchsorted(
        np.minimum(pointers * edges[-1], np.nextafter(edges[-1], 0)), "right"
    )
    return members


class Survival(ABC):
    def brood(self, size: int) -> int:
        """Return how many children a population of `size` has in a generation."""
        return size

    @abstractmethod
    def survivors(self, members: Population, children: Population, genome: Genome, rng: Rng) -> Population:
        """Return as many individuals as there are members. There are at most `brood` children."""


def _share(gap: float, size: int) -> int:
    return max(1, round(gap * size))


@dataclass(frozen=True, kw_only=True)
class Generational(Survival):
    """Children replace members at random. The best `elites` stay, at the cost of the worst children.

    `gap` is De Jong's generation gap: the share of the population that is replaced each generation.
    """

    gap: float = 1.0
    elites: int = 0

    def __post_init__(self) -> None:
        check_number("gap", self.gap, 0, 1)
        check_integer("elites", self.elites, 0)

    def brood(self, size: int) -> int:
        if self.elites >= size:
            raise ValueError(f"elites must be fewer than the population's {size} members, not {self.elites}")
        return _share(self.gap, size)

    def survivors(self, members: Population, children: Population, genome: Genome, rng: Rng) -> Population:
        staying = max(members.size - children.size, self.elites)
        if staying == 0:
            return children
        if self.elites == 1 and children.size == members.size > 2:  # the usual case, in one step
            return children.led_by(members)
        if staying == self.elites:
            return members.take(members.best(staying)).join(
                children.take(children.best(members.size - staying))
            )
        order = members.ranking()
        shuffle(order[self.elites :], rng)
        return members.take(order[:staying]).join(children)


@dataclass(frozen=True, kw_only=True)
class SteadyState(Survival):
    """A few `children` a generation, each of which replaces a member at once.

    With `replace="worst"` that is the worst member, unless the child is worse still. With "first_worse"
    it is the first member, going from best to worst, that is worse than the child.
    """

    children: int = 2
    replace: Literal["worst", "first_worse"] = "worst"

    def __post_init__(self) -> None:
        check_integer("children", self.children, 1, MAX_DRAWS)
        check_names("replacement rule", [self.replace], ("worst", "first_worse"))

    def brood(self, size: int) -> int:
        return min(self.children, size)

    def survivors(self, members: Population, children: Population, genome: Genome, rng: Rng) -> Population:
        everyone, places = members.join(children), np.arange(members.size)
        (replace_worst if self.replace == "worst" else replace_first_worse)(everyone.standing(), places)
        return everyone.take(places)


@dataclass(frozen=True)
class Plus(Survival):
    """(μ + λ): the best of parents and children. Children win ties."""

    def survivors(self, members: Population, children: Population, genome: Genome, rng: Rng) -> Population:
        everyone = children.join(members)
        return everyone.take(everyone.ranking()[: members.size])


@dataclass(frozen=True, kw_only=True)
class Crowding(Survival):
    """De Jong's crowding: each child replaces the most similar of `factor` members drawn at random."""

    factor: int = 3
    gap: float = 0.1

    def __post_init__(self) -> None:
        check_integer("factor", self.factor, 1, MAX_DRAWS)
        check_number("gap", self.gap, 0, 1)

    def brood(self, size: int) -> int:
        return _share(self.gap, size)

    def survivors(self, members: Population, children: Population, genome: Genome, rng: Rng) -> Population:
        everyone, places = members.join(children), np.arange(members.size)
        scales = 1.0 / genome.widths if isinstance(genome, Numbers) else np.ones(genome.length)
        replace_nearest(everyone.genes, scales, self.factor, places, rng)
        return everyone.take(places)
