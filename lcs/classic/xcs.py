"""XCS, after Butz and Wilson's description: a rule's fitness is the accuracy of its prediction."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ga.kernels import Rng, uniform
from ga.support.compiled import Held, contents_of, inlined_kernel, kernel, shared_inner_kernel
from lcs.arrays import Flags, Floats, Ints, Levels
from lcs.auction.choices import best_choice
from lcs.auction.decision import Pooling
from lcs.classic.learner import ClassicLearner
from lcs.classic.macroclassifiers import (
    HIGHEST,
    LEAST_FITNESS,
    LOWEST,
    SEEN_ANY,
    SEEN_CHAIN,
    System,
    Terms,
    Tuning,
    create,
    delete_down_to,
    new_estimates,
    new_system,
    tolerance,
    tuning,
)
from lcs.classic.niche_ga import run_ga, subsume_in_set
from lcs.classic.parameters import XCSParameters, usual_wildcard_rate
from lcs.classic.store import Store, action_set, match_set, note_birth, set_strength
from lcs.classic.variation import confine, cover, random_offer
from lcs.experience import COUNT, ENDED, FIRST, TERMINATED, Experience, Senses, commit, perceive, row_of
from lcs.journal import BID, MATED, NOBODY, SETTLED, UPDATE, is_open, note
from lcs.learner import Equipment, check_within, precedence
from lcs.policy import Policy
from lcs.population.store import list_slots, living

_MUTATIONS = 0.3  # by default, a child has at most this many on average
_LEAST_SPREAD = 0.25  # on up to four real features; on more, it widens to keep a rule's volume


@kernel
def _cycle(held: Held[tuple[Senses, Experience, Rng, System]], reward: float, status: int) -> int:
    senses, experience, rng, system = contents_of(held)
    terms, last = system.terms, row_of(experience, experience.clock[COUNT] - 1)
    row = perceive(senses, experience, reward, status)
    if row < ENDED:
        return row
    time, payoff = experience.clock[COUNT], reward
    if status != TERMINATED:
        if status != FIRST:
            system.payoffs[SEEN_CHAIN] = True
        _predict(system, experience.messages[row_of(experience, time - 1)], senses.forbidden, time, rng)
        if is_open(system.store.journal):
            _note_bids(system.store, system.rules.prediction, system.rules.fitness)
        best = best_choice(system.totals[0], senses.forbidden, 0, terms.offers)
        payoff += terms.discount * system.totals[0, best]
        if row != ENDED:
            explores = uniform(rng) < terms.exploration
            experience.chosen[row, 0] = random_offer(senses.forbidden, rng) if explores else best
    if status != FIRST:
        _note_payoff(system.payoffs, payoff)
        note(system.store.journal, SETTLED, time, reward, payoff)
        _reinforce(system, experience.messages[last], experience.chosen[last, 0], payoff, time, rng)
    return ENDED if row == ENDED else commit(senses, experience, row)


@inlined_kernel
def _predict(system: System, message: Levels, forbidden: Flags, time: int, rng: Rng) -> None:
    """Form the prediction array, after covering each allowed offer that no matched rule makes."""
    store, terms, missing = system.store, system.terms, 0
    _pool(system, message)
    for offer in range(terms.offers):
        if system.totals[1, offer] == 0.0 and not forbidden[offer]:
            system.entrants[missing] = offer
            missing += 1
    if missing:
        delete_down_to(system, terms.population_size - missing, rng)
        for offer in system.entrants[:missing]:
            cover(store.population.fields, store.children[0], message, terms.wildcard_rate, rng)
            confine(store.population.fields, store.children[0], message, tuning(system).spread, rng)
            note(store.journal, MATED, NOBODY, NOBODY)
            note_birth(store, create(system, store.children[0], offer, time), 0.0)
        _pool(system, message)


@kernel
def _pool(system: System, message: Levels) -> None:
    store, rules, totals = system.store, system.rules, system.totals
    for offer in range(totals.shape[1]):
        totals[0, offer] = totals[1, offer] = 0.0
    for slot in store.slots[: match_set(store, message)]:
        totals[0, store.population.offers[slot]] += rules.prediction[slot] * rules.fitness[slot]
        totals[1, store.population.offers[slot]] += rules.fitness[slot]
    for offer in range(totals.shape[1]):
        totals[0, offer] = totals[0, offer] / totals[1, offer] if totals[1, offer] > 0 else -np.inf


@shared_inner_kernel
def _note_bids(store: Store, predictions: Floats, fitnesses: Floats) -> None:
    for slot in store.slots[: list_slots(store.matched, 0, 1, store.slots)]:
        note(store.journal, BID, slot, predictions[slot], fitnesses[slot])


@inlined_kernel
def _note_payoff(seen: Floats, payoff: float) -> None:
    seen[LOWEST] = min(seen[LOWEST], payoff) if seen[SEEN_ANY] else payoff
    seen[HIGHEST] = max(seen[HIGHEST], payoff) if seen[SEEN_ANY] else payoff
    seen[SEEN_ANY] = True


@inlined_kernel
def _reinforce(system: System, message: Levels, offer: int, payoff: float, time: int, rng: Rng) -> None:
    """Update the last action set, and run the GA in it. Matching is cheap, so the set is found afresh."""
    matches = match_set(system.store, message)
    members = action_set(system.store, matches, offer)
    _update_estimates(system, members, payoff)
    _update_fitness(system, members)
    if system.terms.set_subsumption and subsume_in_set(system, members):
        matches = match_set(system.store, message)
        members = action_set(system.store, matches, offer)
    run_ga(system, members, matches, message, time, rng)


@kernel
def _update_estimates(system: System, members: int, payoff: float) -> None:
    """A young rule's prediction and niche size are plain means. Its error moves on from its parents'."""
    rules, terms, slots = system.rules, system.terms, system.store.slots[:members]
    copies = fitness = 0.0
    for slot in slots:
        copies, fitness = copies + rules.numerosity[slot], fitness + rules.fitness[slot]
    gradient = tuning(system).gradient
    for slot in slots:
        system.store.wins[slot] += 1.0
        rules.experience[slot] += 1.0
        rate, miss = max(terms.learning_rate, 1.0 / rules.experience[slot]), payoff - rules.prediction[slot]
        share = rules.fitness[slot] / fitness if gradient and rate == terms.learning_rate else 1.0
        set_strength(
            system.store, rules.prediction, slot, rules.prediction[slot] + rate * share * miss, UPDATE
        )
        rules.error[slot] += terms.learning_rate * (abs(miss) - rules.error[slot])
        rules.niche_size[slot] += rate * (copies - rules.niche_size[slot])


@kernel
def _update_fitness(system: System, members: int) -> None:
    """Fitness tends to a rule's share of the accuracy in its action sets."""
    rules, terms, slots, accuracy = system.rules, system.terms, system.store.slots, system.store.weights
    threshold, total = tolerance(system), 0.0
    for member in range(members):
        error, accuracy[member] = rules.error[slots[member]], rules.numerosity[slots[member]]
        if error > threshold:
            accuracy[member] *= terms.accuracy_drop * (threshold / error) ** terms.accuracy_power + 1e-300
        total += accuracy[member]
    for member in range(members):
        fitness = rules.fitness[slots[member]]
        fitness += terms.learning_rate * (accuracy[member] / total - fitness)
        rules.fitness[slots[member]] = max(LEAST_FITNESS, fitness)


class XCSLearner(ClassicLearner):
    pooling = Pooling.MEAN
    summed = ("copies", "fitness")
    gauged = ("lowest_payoff", "highest_payoff", "was_paid", "is_chained")

    def __init__(self, equipment: Equipment, seed: np.random.SeedSequence, parameters: XCSParameters) -> None:
        super().__init__(equipment, seed, parameters.population_size)
        if self.size < 2 * len(self.offers):
            raise ValueError(
                f"XCS keeps a rule for each of {len(self.offers)} offers, so population_size must be at "
                f"least {2 * len(self.offers)}, not {self.size}"
            )
        fields = self.body.fields
        self._terms = parameters.terms(
            Terms,
            offers=len(self.offers),
            crosses_uniformly=parameters.crossover == "uniform",
            mutation_rate=min(0.04, _MUTATIONS / len(fields)),
            wildcard_rate=usual_wildcard_rate(0.33, len(fields)),
        )
        spread = max(_LEAST_SPREAD, _LEAST_SPREAD ** (4 / max(1, sum(field.ordered for field in fields))))
        self._tunings = (
            parameters.terms(Tuning, error_threshold=0.01, gradient=False, spread=1.0),
            parameters.terms(Tuning, error_threshold=0.001, gradient=True, spread=spread),
        )
        self._rules, self.gauge = new_estimates(len(self.population.alive)), np.zeros(4)
        self.wire()

    def cycle(self) -> Callable[[float, int], int]:
        self.system = new_system(self.store, self._rules, self.gauge, self._terms, self._tunings)
        return self.bound(_cycle, self.system)

    def populate(self) -> None:
        """Covering makes the rules. It needs to know what the steps before calibration showed."""
        ends = self.experience.terminal[: self.experience.clock[COUNT]]
        self.gauge[SEEN_CHAIN] = not ends[:-1].all()

    def chosen_parameters(self) -> dict[str, Any]:
        chosen = {name: getattr(self._terms, name) for name in ("mutation_rate", "wildcard_rate")}
        return chosen | (
            self._tunings[bool(self.gauge[SEEN_CHAIN])]._asdict() if self.gauge[SEEN_ANY] else {}
        )

    def rule_numbers(self, slots: Ints) -> dict[str, Floats]:
        prediction, error, fitness, niche_size, copies, experience, _ = (a[slots] for a in self._rules)
        numbers: dict[str, Any] = {"bid": prediction, "weight": fitness, "strength": prediction}
        numbers |= {"use": self.use(slots), "copies": copies, "error": error, "fitness": fitness}
        numbers |= {"experience": experience, "niche_size": niche_size}
        return numbers

    def seat(self, policy: Policy, offers: Ints) -> Ints:
        slots, rules = np.arange(len(policy)), self._rules
        rules.prediction[slots], rules.niche_size[slots], rules.numerosity[slots] = policy.bids, 1, 1
        weights = precedence(policy) if policy.pooling == Pooling.BEST else policy.weights
        rules.fitness[slots] = weights.clip(LEAST_FITNESS, 1)
        if self.is_own(policy):
            rules.numerosity[slots] = policy.statistics["copies"]
            for name in {"error", "experience", "niche_size"} & set(policy.statistics):
                getattr(rules, name)[slots] = policy.statistics[name]
        return slots

    def own_arrays(self) -> dict[str, NDArray[Any]]:
        estimates = {f"estimates.{name}": array for name, array in self._rules._asdict().items()}
        return super().own_arrays() | estimates

    def check_own_arrays(self) -> None:
        super().check_own_arrays()
        rules, slots, copies = self._rules, living(self.population), self._rules.numerosity
        counted = np.array_equal(np.flatnonzero(copies), slots) and (copies == np.abs(copies.round())).all()
        if not counted or copies.sum(dtype=np.float64) > self.size:
            raise ValueError("its rules' copies are miscounted")
        check_within(
            "fitnesses", rules.fitness, np.where(copies, LEAST_FITNESS, 0), np.where(copies, 2, 1e-300)
        )
        check_within("niche sizes", rules.niche_size, 0.5 * (copies > 0), 2 * self.size)
        check_within("errors and experiences", np.append(rules.error, rules.experience), 0, 1e100)
        check_within("predictions", np.append(rules.prediction, self.gauge), -1e100, 1e100)
        check_within("time stamps", rules.time_stamp, 0, self.experience.clock[COUNT] + 1)
        check_within("payoffs", self.gauge[HIGHEST], self.gauge[LOWEST], np.inf)
