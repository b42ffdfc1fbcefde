"""XCS, after Butz and Wilson (2002): a rule's fitness is the accuracy of its prediction."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ga.kernels import Rng, roulette, tournament, uniform
from ga.kernels.crossover import two_point, uniform_crossover
from ga.support.compiled import Held, contents_of, inlined_kernel, kernel, shared_inner_kernel
from lcs.arrays import Flags, Floats, Genes, Ints, Levels, Singles, Struct, check_within, copy_into
from lcs.auction import best_choice
from lcs.bitsets import masked_sum, singles
from lcs.classic.learner import ClassicAgent, ClassicLearner
from lcs.classic.parameters import XCSParameters, usual_wildcard_rate
from lcs.classic.store import (
    ClassifierStore,
    action_set,
    admit,
    confine,
    cover,
    match_set,
    mutate_offer,
    random_offer,
    set_strength,
    vacancy,
)
from lcs.discovery.operators import mutate
from lcs.journal import BID, BIRTH, NOBODY, PARENTS, TARGET, UPDATE, is_open, note
from lcs.learner import LearnerSpec, precedence
from lcs.policy import Policy, Pooling
from lcs.population import fingerprint, gene_ends, list_slots, living, toggle
from lcs.replay import ENDED, FIRST, TERMINATED, Inputs, ReplayBuffer, commit, perceive, row_of
from lcs.training.state import AgentKind

LEAST_FITNESS = 1e-12  # keeps the votes for deletion finite
INITIAL_FITNESS = 0.01


class PayoffRange(Struct):
    lowest_payoff: float
    highest_payoff: float
    was_paid: float  # whether there has been any payoff
    is_chained: float  # whether any step was not the last of its episode


class XCSConstants(NamedTuple):
    """`XCSParameters`, as kernels see them."""

    population_size: int
    offers: int
    learning_rate: float
    discount: float
    accuracy_drop: float
    accuracy_power: int
    exploration: float
    ga_threshold: int
    tournament_share: float
    crosses_uniformly: bool
    crossover_rate: float
    mutation_rate: float
    wildcard_rate: float
    deletion_age: int
    deletion_threshold: float
    ga_subsumption: bool
    set_subsumption: bool
    subsumption_age: int


class TaskConstants(NamedTuple):
    """The parameters whose defaults depend on whether an episode is one step or a chain of them."""

    error_threshold: float
    gradient: bool
    spread: float


class RuleEstimates(NamedTuple):
    """By slot. Those that every deletion reads are single precision, so that it takes many at once."""

    prediction: Floats  # p
    error: Floats  # ε
    fitness: Floats  # F, of all the copies together
    niche_size: Singles  # as: the mean size of its action sets
    numerosity: Singles  # 0 in an empty slot
    experience: Singles  # exp: the number of updates
    time_stamp: Ints  # ts: when the GA last ran in one of its action sets


class XCSState(NamedTuple):
    store: ClassifierStore
    rules: RuleEstimates
    copies: Ints  # one entry: the sum of the numerosities
    payoffs: PayoffRange
    constants: XCSConstants
    by_task: tuple[TaskConstants, TaskConstants]  # for single steps, and for chains
    # Scratch space:
    totals: Floats  # (2, offers): the prediction array, and the fitness behind it
    votes: Singles  # by slot
    word_votes: Floats  # their sums, by 64 slots
    entrants: Ints  # a slot for each copy in a tournament


def new_estimates(words: int) -> RuleEstimates:
    prediction, error, fitness = np.zeros((3, 64 * words))
    time_stamp = np.zeros(64 * words, np.int64)
    return RuleEstimates(
        prediction, error, fitness, singles(words), singles(words), singles(words), time_stamp
    )


def new_state(
    store: ClassifierStore,
    rules: RuleEstimates,
    payoffs: PayoffRange,
    constants: XCSConstants,
    by_task: tuple[TaskConstants, TaskConstants],
) -> XCSState:
    words = len(store.matched)
    copies = np.array([rules.numerosity.sum(dtype=np.float64)], np.int64)
    scratch = np.zeros((2, constants.offers)), singles(words), np.zeros(words), np.zeros_like(store.slots)
    return XCSState(store, rules, copies, payoffs, constants, by_task, *scratch)


@inlined_kernel
def task_constants(state: XCSState) -> TaskConstants:
    return state.by_task[1] if state.payoffs.is_chained else state.by_task[0]


@inlined_kernel
def tolerance(state: XCSState) -> float:
    """Return ε0 in the units of the rewards."""
    return float(
        task_constants(state).error_threshold * (state.payoffs.highest_payoff - state.payoffs.lowest_payoff)
    )


@inlined_kernel
def add_copies(state: XCSState, slot: int, count: float) -> None:
    """Change a rule's numerosity, and remove the rule when none is left."""
    state.rules.numerosity[slot] += count
    state.copies[0] += int(count)
    if state.rules.numerosity[slot] == 0:
        state.rules.fitness[slot] = 0.0
        toggle(state.store.population, slot)


@kernel
def create(state: XCSState, condition: Genes, offer: int, time: int) -> int:
    """Add one copy of a new rule that has no experience, and return its slot."""
    rules = state.rules
    slot = vacancy(state.store)
    admit(state.store, slot, condition, offer)
    rules.prediction[slot] = 0.0
    rules.error[slot] = 0.0
    rules.fitness[slot] = INITIAL_FITNESS
    rules.niche_size[slot] = 1.0
    rules.experience[slot] = 0.0
    rules.time_stamp[slot] = time
    add_copies(state, slot, 1.0)
    return slot


@kernel
def delete_down_to(state: XCSState, size: int, rng: Rng) -> None:
    """Delete copies by roulette: first of 64 slots, then of one among them, which saves a long walk."""
    if state.copies[0] <= size:
        return
    alive, votes = state.store.population.alive, state.votes
    mean_fitness = _total(state.rules.fitness) / state.copies[0]
    _cast_votes(state, mean_fitness, 0, len(alive))
    while state.copies[0] > size:
        word = roulette(state.word_votes, rng)
        slot = 64 * word + roulette(votes[64 * word : 64 * word + 64], rng)  # type: ignore[arg-type]
        if state.rules.numerosity[slot] > 0:
            add_copies(state, slot, -1.0)
            _cast_votes(state, mean_fitness, word, word + 1)


@inlined_kernel
def _total(fitness: Floats) -> float:
    """Four sums at a time do not wait for each other."""
    a = b = c = d = 0.0
    for slot in range(0, len(fitness), 4):
        a = a + fitness[slot]
        b = b + fitness[slot + 1]
        c = c + fitness[slot + 2]
        d = d + fitness[slot + 3]
    return a + b + c + d


@kernel
def _cast_votes(state: XCSState, mean_fitness: float, first: int, stop: int) -> None:
    """A rule's vote is the size of its niche; more if it is experienced and far below the mean fitness."""
    rules = state.rules
    span = slice(64 * first, 64 * stop)
    votes = state.votes[span]
    fitness = rules.fitness[span]
    numerosity = rules.numerosity[span]
    niche_size = rules.niche_size[span]
    experience = rules.experience[span]
    mean = np.float32(mean_fitness)
    share = np.float32(state.constants.deletion_threshold)
    age = np.float32(state.constants.deletion_age)
    for slot in range(len(votes)):
        due = mean * numerosity[slot]
        has = np.float32(fitness[slot])
        penalty = due / has if (experience[slot] > age) & (has < share * due) else np.float32(1.0)
        votes[slot] = niche_size[slot] * numerosity[slot] * penalty
    for word in range(first, stop):
        state.word_votes[word] = masked_sum(state.votes, word, state.store.population.alive[word])


_FITNESS_DISCOUNT = 0.1  # a child has yet to prove itself


@kernel
def run_ga(state: XCSState, members: int, matches: int, message: Levels, time: int, rng: Rng) -> None:
    """Breed two children if the action set is due. It leads the match set in `store.slots`."""
    store = state.store
    rules = state.rules
    constants = state.constants
    waited = copies = 0.0
    for slot in store.slots[:members]:
        waited += (time - rules.time_stamp[slot]) * rules.numerosity[slot]
        copies += rules.numerosity[slot]
    if waited <= constants.ga_threshold * copies:
        return
    for slot in store.slots[:members]:
        rules.time_stamp[slot] = time
    parents = _select(state, members, rng)
    note(store.journal, PARENTS, parents[0], parents[1])
    for child in range(2):
        copy_into(store.population.conditions[parents[child]], store.children[child])
    crossed = uniform(rng) < constants.crossover_rate
    if crossed and constants.crosses_uniformly:
        uniform_crossover(store.children[0], store.children[1], rng)
    elif crossed:
        two_point(store.children[0], store.children[1], rng)
    for child in range(2):
        condition, parent = store.children[child], parents[child]
        mutate(store.population.fields, condition, message, constants.mutation_rate, rng)
        confine(store.population.fields, condition, message, task_constants(state).spread, rng)
        offer = mutate_offer(store.population.offers[parent], constants.offers, constants.mutation_rate, rng)
        slot = _absorber(state, parents, matches, condition, offer)
        if slot >= 0:
            add_copies(state, slot, 1.0)
        else:
            slot = store.slots[matches] = create(state, condition, offer, time)
            matches += 1
            _inherit(state, slot, parent, parents[1 - child] if crossed else parent)
            note(store.journal, BIRTH, slot, rules.prediction[slot])
    delete_down_to(state, constants.population_size, rng)


@inlined_kernel
def _select(state: XCSState, members: int, rng: Rng) -> tuple[int, int]:
    """Draw two parents. Every copy of a rule takes part, with its share of the rule's fitness."""
    store = state.store
    rules = state.rules
    count = 0
    by_roulette = state.constants.tournament_share == 0.0
    for slot in store.slots[:members]:
        fitness = rules.fitness[slot] / rules.numerosity[slot]
        for _ in range(int(rules.numerosity[slot])):
            state.entrants[count] = slot
            store.weights[count] = fitness if by_roulette else -fitness
            count += 1
    weights = store.weights[:count]
    size = math.ceil(state.constants.tournament_share * count)
    if by_roulette:
        return state.entrants[roulette(weights, rng)], state.entrants[roulette(weights, rng)]
    return state.entrants[tournament(weights, size, rng)], state.entrants[tournament(weights, size, rng)]


@inlined_kernel
def _inherit(state: XCSState, child: int, parent: int, mate: int) -> None:
    rules = state.rules
    rules.prediction[child] = (rules.prediction[parent] + rules.prediction[mate]) / 2
    rules.error[child] = (rules.error[parent] + rules.error[mate]) / 2
    rules.niche_size[child] = rules.niche_size[parent]
    both = rules.fitness[parent] / rules.numerosity[parent] + rules.fitness[mate] / rules.numerosity[mate]
    rules.fitness[child] = max(LEAST_FITNESS, _FITNESS_DISCOUNT * both / 2)


@inlined_kernel
def _absorber(state: XCSState, parents: tuple[int, int], matches: int, condition: Genes, offer: int) -> int:
    """Return the parent that subsumes a child, or else its twin, which must be in the match set; or -1."""
    store = state.store
    if state.constants.ga_subsumption:
        for parent in parents:
            able = store.population.offers[parent] == offer and _can_subsume(state, parent)
            if able and _covers(store.population.conditions[parent], condition):
                return parent
    key = fingerprint(condition, offer)
    for slot in store.slots[:matches]:
        if store.keys[slot] == key and state.rules.numerosity[slot] > 0:
            return int(slot)
    return -1


@kernel
def subsume_in_set(state: XCSState, members: int) -> bool:
    """Let the most general rule that is accurate absorb the others that it covers. Say if it found any."""
    store = state.store
    general = -1
    found = False
    for slot in store.slots[:members]:
        if _can_subsume(state, slot) and (
            general < 0 or store.specificity[slot] < store.specificity[general]
        ):
            general = slot
    if general < 0:
        return False
    conditions = store.population.conditions
    for slot in store.slots[:members]:
        if store.specificity[slot] > store.specificity[general] and _covers(
            conditions[general], conditions[slot]
        ):
            copies = state.rules.numerosity[slot]
            found = True
            add_copies(state, general, copies)
            add_copies(state, slot, -copies)
    return found


@inlined_kernel
def _can_subsume(state: XCSState, slot: int) -> bool:
    rules = state.rules
    return bool(
        rules.experience[slot] > state.constants.subsumption_age and rules.error[slot] < tolerance(state)
    )


@inlined_kernel
def _covers(general: Genes, specific: Genes) -> bool:
    for field in range(len(general)):
        low, high = gene_ends(general[field])
        inner_low, inner_high = gene_ends(specific[field])
        if inner_low < low or inner_high > high:
            return False
    return True


_MUTATIONS = 0.3  # by default, a child has at most this many on average
_LEAST_SPREAD = 0.25  # on up to four real features; on more, it widens to keep a rule's volume


@kernel
def _cycle(held: Held[tuple[Inputs, ReplayBuffer, Rng, XCSState]], reward: float, status: int) -> int:
    inputs, replay, rng, state = contents_of(held)
    constants = state.constants
    last = row_of(replay, replay.clock.count - 1)
    row = perceive(inputs, replay, reward, status)
    if row < ENDED:
        return row
    time, payoff = replay.clock.count, reward
    if status != TERMINATED:
        if status != FIRST:
            state.payoffs.is_chained = True
        _predict(state, replay.messages[row_of(replay, time - 1)], inputs.forbidden, time, rng)
        if is_open(state.store.journal):
            _note_bids(state.store, state.rules.prediction, state.rules.fitness)
        best = best_choice(state.totals[0], inputs.forbidden, 0, constants.offers)
        payoff += constants.discount * state.totals[0, best]
        if row != ENDED:
            explores = uniform(rng) < constants.exploration
            replay.chosen[row, 0] = random_offer(inputs.forbidden, rng) if explores else best
    if status != FIRST:
        _note_payoff(state.payoffs, payoff)
        note(state.store.journal, TARGET, last, reward, payoff)
        _reinforce(state, replay.messages[last], replay.chosen[last, 0], payoff, time, rng)
    return ENDED if row == ENDED else commit(inputs, replay, row)


@inlined_kernel
def _predict(state: XCSState, message: Levels, forbidden: Flags, time: int, rng: Rng) -> None:
    """Form the prediction array, after covering each allowed offer that no matched rule makes."""
    store = state.store
    constants = state.constants
    missing = 0
    _pool(state, message)
    for offer in range(constants.offers):
        if state.totals[1, offer] == 0.0 and not forbidden[offer]:
            state.entrants[missing] = offer
            missing += 1
    if missing:
        delete_down_to(state, constants.population_size - missing, rng)
        for offer in state.entrants[:missing]:
            cover(store.population.fields, store.children[0], message, constants.wildcard_rate, rng)
            confine(store.population.fields, store.children[0], message, task_constants(state).spread, rng)
            note(store.journal, PARENTS, NOBODY, NOBODY)
            note(store.journal, BIRTH, create(state, store.children[0], offer, time), 0.0)
        _pool(state, message)


@kernel
def _pool(state: XCSState, message: Levels) -> None:
    store = state.store
    rules = state.rules
    totals = state.totals
    totals[:] = 0.0
    for slot in store.slots[: match_set(store, message)]:
        totals[0, store.population.offers[slot]] += rules.prediction[slot] * rules.fitness[slot]
        totals[1, store.population.offers[slot]] += rules.fitness[slot]
    for offer in range(totals.shape[1]):
        totals[0, offer] = totals[0, offer] / totals[1, offer] if totals[1, offer] > 0 else -np.inf


@shared_inner_kernel
def _note_bids(store: ClassifierStore, predictions: Floats, fitnesses: Floats) -> None:
    for slot in store.slots[: list_slots(store.matched, store.slots)]:
        note(store.journal, BID, slot, predictions[slot], fitnesses[slot])


@inlined_kernel
def _note_payoff(seen: PayoffRange, payoff: float) -> None:
    seen.lowest_payoff = min(seen.lowest_payoff, payoff) if seen.was_paid else payoff
    seen.highest_payoff = max(seen.highest_payoff, payoff) if seen.was_paid else payoff
    seen.was_paid = True


@inlined_kernel
def _reinforce(state: XCSState, message: Levels, offer: int, payoff: float, time: int, rng: Rng) -> None:
    """Update the last action set, and run the GA in it. Matching is cheap, so the set is found afresh."""
    matches = match_set(state.store, message)
    members = action_set(state.store, matches, offer)
    _update_estimates(state, members, payoff)
    _update_fitness(state, members)
    if state.constants.set_subsumption and subsume_in_set(state, members):
        matches = match_set(state.store, message)
        members = action_set(state.store, matches, offer)
    run_ga(state, members, matches, message, time, rng)


@kernel
def _update_estimates(state: XCSState, members: int, payoff: float) -> None:
    """A young rule's prediction and niche size are plain means. Its error moves on from its parents'."""
    rules = state.rules
    constants = state.constants
    slots = state.store.slots[:members]
    copies = fitness = 0.0
    for slot in slots:
        copies = copies + rules.numerosity[slot]
        fitness = fitness + rules.fitness[slot]
    gradient = task_constants(state).gradient
    for slot in slots:
        state.store.wins[slot] += 1.0
        rules.experience[slot] += 1.0
        rate = max(constants.learning_rate, 1.0 / rules.experience[slot])
        miss = payoff - rules.prediction[slot]
        share = rules.fitness[slot] / fitness if gradient and rate == constants.learning_rate else 1.0
        set_strength(
            state.store, rules.prediction, slot, rules.prediction[slot] + rate * share * miss, UPDATE
        )
        rules.error[slot] += constants.learning_rate * (abs(miss) - rules.error[slot])
        rules.niche_size[slot] += rate * (copies - rules.niche_size[slot])


@kernel
def _update_fitness(state: XCSState, members: int) -> None:
    """Fitness tends to a rule's share of the accuracy in its action sets."""
    rules = state.rules
    constants = state.constants
    slots = state.store.slots
    accuracy = state.store.weights
    threshold = tolerance(state)
    total = 0.0
    for member in range(members):
        error = rules.error[slots[member]]
        accuracy[member] = rules.numerosity[slots[member]]
        if error > threshold:
            accuracy[member] *= (
                constants.accuracy_drop * (threshold / error) ** constants.accuracy_power + 1e-300
            )
        total += accuracy[member]
    for member in range(members):
        fitness = rules.fitness[slots[member]]
        fitness += constants.learning_rate * (accuracy[member] / total - fitness)
        rules.fitness[slots[member]] = max(LEAST_FITNESS, fitness)


class XCSLearner(ClassicLearner):
    pooling = Pooling.MEAN
    summed = ("copies", "fitness")
    payoffs: PayoffRange

    def __init__(self, spec: LearnerSpec, seed: np.random.SeedSequence, parameters: XCSParameters) -> None:
        super().__init__(spec, seed, parameters.population_size)
        if self.size < 2 * len(self.offers):
            raise ValueError(
                f"XCS keeps a rule for each of {len(self.offers)} offers, so population_size must be at "
                f"least {2 * len(self.offers)}, not {self.size}"
            )
        fields = self.interface.fields
        self._constants = parameters.fill(
            XCSConstants,
            offers=len(self.offers),
            crosses_uniformly=parameters.crossover == "uniform",
            mutation_rate=min(0.04, _MUTATIONS / len(fields)),
            wildcard_rate=usual_wildcard_rate(0.33, len(fields)),
        )
        spread = max(_LEAST_SPREAD, _LEAST_SPREAD ** (4 / max(1, sum(field.ordered for field in fields))))
        self._by_task = (
            parameters.fill(TaskConstants, error_threshold=0.01, gradient=False, spread=1.0),
            parameters.fill(TaskConstants, error_threshold=0.001, gradient=True, spread=spread),
        )
        self._rules = new_estimates(len(self.population.alive))
        self.payoffs = PayoffRange()
        self.bind()

    def cycle(self) -> Callable[[float, int], int]:
        self.state = new_state(self.store, self._rules, self.payoffs, self._constants, self._by_task)
        return self.bound(_cycle, self.state)

    def populate(self) -> None:
        """Covering makes the rules. It needs to know what the steps before calibration showed."""
        ends = self.replay.terminal[: self.replay.clock.count]
        self.payoffs.is_chained = not ends[:-1].all()

    def chosen_parameters(self) -> dict[str, Any]:
        chosen = {name: getattr(self._constants, name) for name in ("mutation_rate", "wildcard_rate")}
        return chosen | (
            self._by_task[bool(self.payoffs.is_chained)]._asdict() if self.payoffs.was_paid else {}
        )

    def rule_numbers(self, slots: Ints) -> dict[str, Any]:
        prediction, error, fitness, niche_size, copies, experience, _ = (a[slots] for a in self._rules)
        return {
            "bids": prediction,
            "weights": fitness,
            "use": self.use(slots),
            "copies": copies,
            "error": error,
            "fitness": fitness,
            "experience": experience,
            "niche_size": niche_size,
        }

    def place_rules(self, policy: Policy, offers: Ints) -> Ints:
        slots = np.arange(len(policy))
        rules = self._rules
        rules.prediction[slots] = policy.bids
        rules.niche_size[slots] = 1
        rules.numerosity[slots] = 1
        weights = precedence(policy) if policy.pooling == Pooling.BEST else policy.weights
        rules.fitness[slots] = weights.clip(LEAST_FITNESS, 1)
        if self.is_own(policy):
            rules.numerosity[slots] = policy.statistics["copies"]
            for name in {"error", "experience", "niche_size"} & set(policy.statistics):
                getattr(rules, name)[slots] = policy.statistics[name]
        return slots

    def own_state(self) -> dict[str, Any]:
        return super().own_state() | self._rules._asdict()

    def check_own_state(self) -> None:
        super().check_own_state()
        rules = self._rules
        slots = living(self.population)
        copies = self._rules.numerosity
        counted = np.array_equal(np.flatnonzero(copies), slots) and (copies == np.abs(copies.round())).all()
        if not counted or copies.sum(dtype=np.float64) > self.size:
            raise ValueError("its rules' copies are miscounted")
        check_within(
            "fitnesses", rules.fitness, np.where(copies, LEAST_FITNESS, 0), np.where(copies, 2, 1e-300)
        )
        check_within("niche sizes", rules.niche_size, 0.5 * (copies > 0), 2 * self.size)
        check_within("errors and experiences", np.append(rules.error, rules.experience), 0, 1e100)
        check_within("predictions", np.append(rules.prediction, self.payoffs.item()), -1e100, 1e100)
        check_within("time stamps", rules.time_stamp, 0, self.replay.clock.count + 1)
        check_within("payoffs", self.payoffs.highest_payoff, self.payoffs.lowest_payoff, np.inf)


class XCS(ClassicAgent):
    """Wilson's XCS, with macroclassifiers, subsumption, tournament selection and the gradient term.

    `LearningAgent` describes the arguments, and `XCSParameters` the further options.

    Examples
    --------
    >>> agent = XCS("envs:lcs/Multiplexer-v0", seed=0, population_size=400).learn(5_000)
    """

    kind = AgentKind("XCS", XCSParameters, XCSLearner)
