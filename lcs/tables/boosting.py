"""Gradient boosting of rules: the loss and its derivatives, fitting the points, and breeding the next rule.

Each step is Newton's, as in Friedman, Hastie and Tibshirani (2000). With two classes or a quantity a model
has one output. With more classes it has one for each.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ga.kernels import Rng, below, roulette, uniform
from ga.support.compiled import inlined_kernel, kernel
from lcs.arrays import Floats, Genes, Ints, Levels, Singles, Structs, Words, copy_into
from lcs.bitsets import masked_add, masked_sum
from lcs.detectors.features import Feature
from lcs.discovery.operators import Brood, clear, is_wildcard, make_child, mutate_field, new_brood
from lcs.discovery.scoring import LevelIndex, index_entries, look_up
from lcs.population import Population, gene_ends, list_slots, make_gene, match, new_population, place

_PAGE = 1 << 16  # rows. A brood is scored on one page, so its cost does not grow with the table
_PSEUDOCOUNT = 0.01  # the weight that a class has before its first row
_SWEEPS = 6  # of coordinate descent over the rules, between two updates of the gradients
_LARGEST_REFIT = 2.0  # in the logarithm of the odds, beyond which a Newton step is not to be trusted
_LARGEST_STEP = 3.0  # the same, for a new rule
_L2 = 2.0  # is added to a new rule's Hessian, so that a few lucky rows count for less
_CONVINCING = 30.0  # a gain that chance rarely gives the best of a brood
_FROM_PARENTS = 0.1  # of a brood; the rest are variations of its best so far
_ADAPTING_RATE = 0.3  # of broods start from good rules that need not match their row
_MOST_PAIRS = 300
_FEWEST_SITES = 64
_WINDOW = 1_024  # rows, among which a brood's row is drawn
_MOST_GENES = 20_000_000


class IndexedRows(NamedTuple):
    """The messages of a table's different rows, indexed page by page."""

    fields: Structs  # as in a population
    messages: Levels  # (rows, fields)
    up_to: Words  # (pages, levels, words); see `LevelIndex`
    filled: Words  # (pages, words): the places that hold a row
    found: Words  # (pages, words): the rows that `find` found last


class Booster(NamedTuple):
    """How one set of rules stands with each row. The arrays are padded with zeros to whole pages."""

    linear: bool  # whether totals predict a quantity; if not, they are the logarithms of odds
    weights: Singles
    targets: Singles  # (outputs, rows): the quantity, or the probability of the class
    totals: Singles  # (outputs, rows): the baseline and the points of the matching rules
    odds: Singles  # (outputs, rows)
    all_odds: Singles  # summed over the classes
    baseline: Floats  # by output
    residuals: Singles  # for the output at hand: the negative gradient of the loss,
    hessians: Singles  # and its second derivative


class RuleSet(NamedTuple):
    """Rules, one to a row."""

    conditions: Genes
    outputs: Ints
    points: Floats

    def take(self, which: Ints | NDArray[np.bool_]) -> "RuleSet":
        return RuleSet(self.conditions[which], self.outputs[which], self.points[which])


class RuleSearch(NamedTuple):
    """How a new rule is sought."""

    broods: int  # each around another row
    brood_size: int
    test_cost: float  # the gain that each test must bring
    learning_rate: float  # the share of its best points that the rule gets


class RuleBreeder(NamedTuple):
    """The rules bred so far, in the first slots of a population, and room to breed more."""

    population: Population
    points: Floats
    gains: Floats  # that each rule had when it was bred
    size: Ints  # (1,)
    brood: Brood
    best: Genes  # of the broods of the search at hand
    matched: Words
    chances: Floats  # by row of a window

    def rules(self, first: int = 0) -> RuleSet:
        """Copy the rules in this slot and later ones."""
        every = RuleSet(self.population.conditions, self.population.offers, self.points)
        return every.take(np.arange(first, self.size[0]))


def index_rows(features: Sequence[Feature], messages: Levels) -> IndexedRows:
    fields = new_population(features, 0).fields
    pages = math.ceil(len(messages) / _PAGE)
    words = math.ceil(len(messages) / (64 * pages))
    filled = np.packbits(np.arange(pages * words * 64) < len(messages), bitorder="little").view(np.uint64)
    up_to = np.zeros((pages, fields.levels.sum(), words), np.uint64)
    found = np.zeros((pages, words), np.uint64)
    for page in range(pages):
        rows = np.arange(len(messages))[page * words * 64 :][: words * 64]
        index_entries(LevelIndex(fields, up_to[page], found[page]), messages, rows, np.arange(len(fields)))
    return IndexedRows(fields, messages, up_to, filled.reshape(pages, words), found)


def padded(data: IndexedRows, amounts: NDArray[np.generic]) -> Singles:
    """Copy an amount for each row, or several, out to whole pages."""
    whole = np.zeros((*amounts.shape[:-1], 64 * data.filled.size), np.float32)
    whole[..., : amounts.shape[-1]] = amounts
    return whole


def new_booster(
    data: IndexedRows, targets: NDArray[np.generic], weights: Floats | Singles, linear: bool
) -> Booster:
    """Start from the baseline alone."""
    targets = padded(data, targets)
    weights = padded(data, weights)
    totals = targets @ weights.astype(np.float64)
    weight = weights.sum(dtype=np.float64)
    if linear:
        baseline = totals / weight
    else:
        against = max(weight - totals[0], 0) + _PSEUDOCOUNT if len(totals) == 1 else weight
        baseline = np.log((totals + _PSEUDOCOUNT) / against)
    totals = np.repeat(baseline.astype(np.float32)[:, None], len(weights), axis=1)
    all_odds, residuals, hessians = np.zeros((3, len(weights)), np.float32)
    booster = Booster(
        linear, weights, targets, totals, totals.copy(), all_odds, baseline, residuals, hessians
    )
    refresh(booster)
    return booster


def refresh(booster: Booster) -> None:
    """Work out the odds from the totals, which clears the rounding errors of many additions."""
    if not booster.linear:
        is_binary = len(booster.totals) == 1
        top = np.maximum(booster.totals[0], 0) if is_binary else booster.totals.max(axis=0)
        np.exp(np.maximum(booster.totals - top, -40), out=booster.odds)
        booster.all_odds[:] = booster.odds.sum(axis=0) + (np.exp(-np.minimum(top, 40)) if is_binary else 0)


def losses(totals: Singles, targets: Singles, linear: bool) -> Singles:
    """Return each row's log loss, or half its squared error."""
    first = totals[0]
    if linear:
        return np.asarray((first - targets[0]) ** 2 / 2)
    if len(totals) == 1:
        return np.asarray(np.maximum(first, 0) - first * targets[0] + np.log1p(np.exp(-abs(first))))
    behind = totals - totals.max(axis=0)
    return np.asarray(np.log(np.exp(np.maximum(behind, -40)).sum(axis=0)) - (behind * targets).sum(axis=0))


@kernel
def differentiate(booster: Booster, output: int) -> None:
    """Write each row's residual and Hessian for this output."""
    weights = booster.weights
    targets = booster.targets[output]
    residuals, hessians = booster.residuals, booster.hessians
    if booster.linear:
        totals = booster.totals[output]
        for row in range(len(weights)):
            residuals[row] = weights[row] * (targets[row] - totals[row])
            hessians[row] = weights[row]
        return
    odds = booster.odds[output]
    all_odds = booster.all_odds
    one = np.float32(1)
    for row in range(len(weights)):
        chance = min(odds[row] / all_odds[row], one)
        residuals[row] = weights[row] * (targets[row] - chance)
        hessians[row] = weights[row] * max(chance * (one - chance), np.float32(1e-7))


@kernel
def find(data: IndexedRows, condition: Genes) -> None:
    """Leave in `data.found` the rows on which a condition holds."""
    for page in range(len(data.found)):
        look_up(LevelIndex(data.fields, data.up_to[page], data.found[page]), condition, data.filled[page])


@inlined_kernel
def _page_sums(booster: Booster, rows: Words, page: int) -> tuple[float, float]:
    """Add up the residuals and the Hessians of a set of rows on one page."""
    residual = hessian = np.float32(0)
    first = page * len(rows)
    for word in range(len(rows)):
        residual += masked_sum(booster.residuals, first + word, rows[word])
        hessian += masked_sum(booster.hessians, first + word, rows[word])
    return float(residual), float(hessian)


@kernel
def sums(booster: Booster, rows: Words) -> tuple[float, float]:
    """Add up the residuals and the Hessians of a set of rows."""
    residual = hessian = 0.0
    for page in range(len(rows)):
        more = _page_sums(booster, rows[page], page)
        residual += more[0]
        hessian += more[1]
    return residual, hessian


@kernel
def dispersion(data: IndexedRows, booster: Booster, page: int) -> float:
    """Return the square of a typical residual on a page, for each unit of the Hessian."""
    total = 1e-12
    size = 64 * data.filled.shape[1]
    residuals = booster.residuals[page * size :]
    weights = booster.weights[page * size :]
    for row in range(size):
        total += residuals[row] * residuals[row] / (weights[row] + np.float32(1e-30))
    return total / _page_sums(booster, data.filled[page], page)[1]


@kernel
def _add_points(booster: Booster, rows: Words, output: int, points: float) -> None:
    """Raise the totals of a set of rows for one output."""
    step = np.float32(points)
    growth = np.float32(math.expm1(points))
    totals = booster.totals[output]
    odds = booster.odds[output]
    for page in range(len(rows)):
        for word in range(rows.shape[1]):
            at = page * rows.shape[1] + word
            mask = rows[page, word]
            masked_add(totals, at, mask, step, None)
            if not booster.linear:
                masked_add(booster.all_odds, at, mask, growth, odds)
                masked_add(odds, at, mask, growth, odds)


@kernel
def _add_rules(data: IndexedRows, booster: Booster, rules: RuleSet) -> None:
    for rule in range(len(rules.outputs)):
        find(data, rules.conditions[rule])
        _add_points(booster, data.found, rules.outputs[rule], rules.points[rule])


def remove_rules(data: IndexedRows, booster: Booster, rules: RuleSet) -> None:
    """Take rules out of the totals. The baseline takes over what they added on average."""
    before = booster.totals @ booster.weights
    _add_rules(data, booster, rules._replace(points=-rules.points))
    shifts = (before - booster.totals @ booster.weights) / booster.weights.sum()
    booster.totals[:] += shifts[:, None]
    booster.baseline[:] += shifts
    refresh(booster)


def merge(*sets: RuleSet) -> RuleSet:
    """Put rules together. Duplicates become one rule, with the sum of their points."""
    conditions, outputs, points = map(np.concatenate, zip(*sets, strict=True))
    keys = np.column_stack([conditions, outputs.astype(np.uint32)])
    _, first, places = np.unique(keys.view(f"V{keys.shape[1] * 4}").ravel(), True, True)
    return RuleSet(conditions[first], outputs[first], np.bincount(places, points, len(first)).astype(float))


def refit(
    data: IndexedRows, booster: Booster, rules: RuleSet, rounds: int, l2: float, l1: float = 0.0
) -> RuleSet:
    """Take Newton steps on all the points and the baseline, and return the rules that still have points.

    `l2` and `l1` are the penalties. The second is in units of a rule's √Hessian.
    """
    for _ in range(rounds):
        for output in range(len(booster.baseline)):
            own = np.flatnonzero(rules.outputs == output)
            moved = rules.take(own)
            shift = _descend(data, booster, moved, output, l2, l1)
            moves = moved.points - rules.points[own]
            rate = 1.0 if booster.linear else _LARGEST_REFIT / np.abs([*moves, shift, _LARGEST_REFIT]).max()
            _add_rules(data, booster, moved._replace(points=rate * moves))
            _add_points(booster, data.filled, output, rate * shift)
            booster.baseline[output] += rate * shift
            rules.points[own] += rate * moves
        refresh(booster)
        rules = rules.take(rules.points != 0)
    return rules


@kernel
def _descend(data: IndexedRows, booster: Booster, rules: RuleSet, output: int, l2: float, l1: float) -> float:
    """Move each rule's points in turn, and the baseline, on a quadratic loss. Return the baseline's change.

    This is coordinate descent with soft thresholding, as in Friedman, Hastie and Tibshirani (2010).
    """
    differentiate(booster, output)
    all_residual, all_hessian = sums(booster, data.filled)
    shift = all_residual / all_hessian
    words = data.found.shape[1]
    for _ in range(_SWEEPS):
        for rule in range(len(rules.outputs)):
            old = rules.points[rule]
            find(data, rules.conditions[rule])
            residual, hessian = sums(booster, data.found)
            spread = max(hessian * (1.0 - hessian / all_hessian), 0.0)
            pull = residual - shift * hessian + spread * old
            new = math.copysign(max(abs(pull) - l1 * math.sqrt(spread + l2), 0.0), pull) / (spread + l2)
            rules.points[rule] = new
            step = np.float32(old - new)
            shift += (old - new) * hessian / all_hessian
            for page in range(len(data.found) if step else 0):
                for word in range(words):
                    mask = data.found[page, word]
                    masked_add(booster.residuals, page * words + word, mask, step, booster.hessians)
    return shift


def new_breeder(features: Sequence[Feature], slots: int, brood: Brood | None = None) -> RuleBreeder:
    """Breeders that share a `brood` learn together which fields to mutate."""
    population = new_population(features, min(slots, _MOST_GENES // len(features)))
    useful = [field for field, feature in enumerate(features) if feature.size > 1] or [0]
    sites = np.tile(useful, 2 * math.ceil(_FEWEST_SITES / len(useful)))
    return RuleBreeder(
        population=population,
        points=np.zeros(len(population.offers)),
        gains=np.zeros(len(population.offers)),
        size=np.zeros(1, np.int64),
        brood=brood or new_brood(population, sites, crossover_rate=0.1, covering_rate=0.02),
        best=np.zeros(len(features), np.uint32),
        matched=np.zeros_like(population.alive),
        chances=np.zeros(_WINDOW),
    )


@kernel
def breed(
    data: IndexedRows, booster: Booster, breeder: RuleBreeder, search: RuleSearch, outputs: Ints, rng: Rng
) -> None:
    """Try to add one rule for each of these outputs."""
    for output in outputs:
        if breeder.size[0] == len(breeder.points):
            return
        differentiate(booster, output)
        gain = _search(data, booster, breeder, search, output, rng)
        if gain > 0.0:
            breeder.gains[breeder.size[0]] = gain
            _add_best(data, booster, breeder, output, search.learning_rate)
        if gain > _CONVINCING:  # half of the sites of mutation follow the fields of such rules
            for field in range(len(breeder.best)):
                if not is_wildcard(data.fields, breeder.best, field):
                    breeder.brood.sites[below(rng, len(breeder.brood.sites) // 2)] = field


@inlined_kernel
def _add_best(
    data: IndexedRows, booster: Booster, breeder: RuleBreeder, output: int, learning_rate: float
) -> None:
    """Give the best candidate a slot and its points. The baseline moves so as to keep the mean."""
    find(data, breeder.best)
    residual, hessian = sums(booster, data.found)
    all_residual, all_hessian = sums(booster, data.filled)
    share = hessian / all_hessian
    step = (residual - share * all_residual) / (hessian * (1.0 - share) + _L2)
    points = learning_rate * (step if booster.linear else min(max(step, -_LARGEST_STEP), _LARGEST_STEP))
    shift = learning_rate * all_residual / (all_hessian + _L2) - share * points
    _add_points(booster, data.found, output, points)
    _add_points(booster, data.filled, output, shift)
    booster.baseline[output] += shift
    place(breeder.population, breeder.size[0], breeder.best, output)
    breeder.points[breeder.size[0]] = points
    breeder.size[0] += 1


@kernel
def _search(
    data: IndexedRows, booster: Booster, breeder: RuleBreeder, search: RuleSearch, output: int, rng: Rng
) -> float:
    """Breed candidates around rows with large residuals. Leave the best in `breeder.best`, and give its gain.

    A gain is the squared residual that a rule would explain, in units of the square of a typical residual.
    """
    brood = breeder.brood
    page = below(rng, len(data.found))
    evidence = LevelIndex(data.fields, data.up_to[page], data.found[page])
    all_residual, all_hessian = _page_sums(booster, data.filled[page], page)
    typical = dispersion(data, booster, page)
    from_parents = int(_FROM_PARENTS * search.brood_size)
    pairs = min(2 * len(data.fields), _MOST_PAIRS)
    record = 0.0
    for _ in range(search.broods):
        message = data.messages[_draw_row(data, booster, breeder, page, rng)]
        parents = _list_parents(breeder, message, output)
        adapts = breeder.size[0] > 0 and uniform(rng) < _ADAPTING_RATE
        best = -math.inf
        clear(data.fields, brood.best)
        for number in range(-pairs, search.brood_size):
            if number < 0:
                if best > _CONVINCING:
                    continue
                _cover_pair(data.fields, brood, message, rng)
            elif adapts and number < from_parents:
                _adapt(breeder, message, rng)
            else:
                make_child(breeder.population, brood, message, parents, number >= from_parents, rng)
            look_up(evidence, brood.child, data.filled[page])
            residual, hessian = _page_sums(booster, evidence.found, page)
            share = hessian / all_hessian
            gain = (residual - share * all_residual) ** 2 / (hessian * (1.0 - share) + _L2) / typical
            if gain > best and (gain := gain - search.test_cost * _tests(data.fields, brood.child)) > best:
                best = gain
                copy_into(brood.child, brood.best)
        if best > record and _tests(data.fields, brood.best):
            record = best
            copy_into(brood.best, breeder.best)
    return record


@inlined_kernel
def _tests(fields: Structs, condition: Genes) -> int:
    tests = 0
    for field in range(len(condition)):
        tests += not is_wildcard(fields, condition, field)
    return tests


@inlined_kernel
def _draw_row(data: IndexedRows, booster: Booster, breeder: RuleBreeder, page: int, rng: Rng) -> int:
    """Draw, from a window of the shuffled rows on a page, one in proportion to its residual."""
    size = 64 * data.found.shape[1]
    count = min(len(data.messages) - page * size, size)
    chances = breeder.chances[:count]
    first = page * size + below(rng, count - len(chances) + 1)
    for row in range(len(chances)):
        chances[row] = abs(booster.residuals[first + row])
    return int(first) + roulette(chances, rng)


@inlined_kernel
def _list_parents(breeder: RuleBreeder, message: Levels, output: int) -> int:
    """List the rules for this output that match the message, and return how many there are."""
    brood = breeder.brood
    matched = breeder.matched[: (breeder.size[0] + 63) // 64]
    match(breeder.population, message, matched)
    parents = 0
    for number in range(list_slots(matched, brood.parents)):
        slot = brood.parents[number]
        if breeder.population.offers[slot] == output:
            brood.parents[parents] = slot
            brood.costs[parents] = -abs(breeder.points[slot])
            parents += 1
    return parents


@inlined_kernel
def _cover_pair(fields: Structs, brood: Brood, message: Levels, rng: Rng) -> None:
    """Cover two fields at once, since mutation does not find those that matter only together."""
    clear(fields, brood.child)
    for _ in range(2):
        field = brood.sites[below(rng, len(brood.sites))]
        for _ in range(4):  # a mutation of a short range often leaves it whole
            if is_wildcard(fields, brood.child, field):
                mutate_field(fields, brood.child, message, field, rng)


@inlined_kernel
def _adapt(breeder: RuleBreeder, message: Levels, rng: Rng) -> None:
    """Make the child a copy of any good rule, with each test that refuses the message turned round."""
    fields = breeder.population.fields
    child = breeder.brood.child
    one = below(rng, breeder.size[0])
    other = below(rng, breeder.size[0])
    winner = one if breeder.gains[one] > breeder.gains[other] else other
    copy_into(breeder.population.conditions[winner], child)
    for field in range(len(child)):
        low, high = gene_ends(np.int64(child[field]))
        level = np.int64(message[field])
        if (level != high + 1) if low > high else low <= level <= high:
            continue
        if not fields[field].ordered:
            child[field] = make_gene(level, level)
        elif level < low:
            child[field] = make_gene(0, low - 1)
        else:
            child[field] = make_gene(high + 1, fields[field].levels - 1)
