"""The population of XCS, in which the copies of a rule are one macroclassifier: insertion and deletion."""

from typing import NamedTuple

import numpy as np

from ga.kernels import Rng, roulette
from ga.support.compiled import inlined_kernel, kernel
from lcs.arrays import Floats, Genes, Ints, Money
from lcs.classic.store import Store, admit, vacancy
from lcs.journal import DELETED, DIED, note
from lcs.population.bitsets import masked_sum, money
from lcs.population.store import toggle

LEAST_FITNESS = 1e-12  # keeps the votes for deletion finite
INITIAL_FITNESS = 0.01
LOWEST, HIGHEST, SEEN_ANY, SEEN_CHAIN = range(4)  # the entries of `System.payoffs`


class Terms(NamedTuple):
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


class Tuning(NamedTuple):
    """The parameters whose defaults depend on whether an episode is one step or a chain of them."""

    error_threshold: float
    gradient: bool
    spread: float


class Estimates(NamedTuple):
    """By slot. Those that every deletion reads are single precision, so that it takes many at once."""

    prediction: Floats  # p
    error: Floats  # ε
    fitness: Floats  # F, of all the copies together
    niche_size: Money  # as: the mean size of its action sets
    numerosity: Money  # 0 in an empty slot
    experience: Money  # exp: the number of updates
    time_stamp: Ints  # ts: when the GA last ran in one of its action sets


class System(NamedTuple):
    store: Store
    rules: Estimates
    copies: Ints  # one entry: the sum of the numerosities
    payoffs: Floats  # their range so far; whether there has been any; whether any step was not final
    terms: Terms
    tunings: tuple[Tuning, Tuning]  # for single steps, and for chains
    # Scratch space:
    totals: Floats  # (2, offers): the prediction array, and the fitness behind it
    votes: Money  # by slot
    word_votes: Floats  # their sums, by 64 slots
    entrants: Ints  # a slot for each copy in a tournament


def new_estimates(words: int) -> Estimates:
    prediction, error, fitness = np.zeros((3, 64 * words))
    time_stamp = np.zeros(64 * words, np.int64)
    return Estimates(prediction, error, fitness, money(words), money(words), money(words), time_stamp)


def new_system(
    store: Store, rules: Estimates, payoffs: Floats, terms: Terms, tunings: tuple[Tuning, Tuning]
) -> System:
    words, copies = len(store.matched), np.array([rules.numerosity.sum(dtype=np.float64)], np.int64)
    scratch = np.zeros((2, terms.offers)), money(words), np.zeros(words), np.zeros_like(store.slots)
    return System(store, rules, copies, payoffs, terms, tunings, *scratch)


@inlined_kernel
def tuning(system: System) -> Tuning:
    return system.tunings[1] if system.payoffs[SEEN_CHAIN] else system.tunings[0]


@inlined_kernel
def tolerance(system: System) -> float:
    """Return ε0 in the units of the rewards."""
    return float(tuning(system).error_threshold * (system.payoffs[HIGHEST] - system.payoffs[LOWEST]))


@inlined_kernel
def add_copies(system: System, slot: int, count: float) -> None:
    """Change a rule's numerosity, and remove the rule when none is left."""
    system.rules.numerosity[slot] += count
    system.copies[0] += int(count)
    if system.rules.numerosity[slot] == 0:
        system.rules.fitness[slot] = 0.0
        toggle(system.store.population, slot)


@kernel
def create(system: System, condition: Genes, offer: int, time: int) -> int:
    """Add one copy of a new rule that has no experience, and return its slot."""
    rules, slot = system.rules, vacancy(system.store)
    admit(system.store, slot, condition, offer)
    rules.prediction[slot], rules.error[slot], rules.fitness[slot] = 0.0, 0.0, INITIAL_FITNESS
    rules.niche_size[slot], rules.experience[slot], rules.time_stamp[slot] = 1.0, 0.0, time
    add_copies(system, slot, 1.0)
    return slot


@kernel
def delete_down_to(system: System, size: int, rng: Rng) -> None:
    """Delete copies by roulette: first of 64 slots, then of one among them, which saves a long walk."""
    if system.copies[0] <= size:
        return
    alive, votes = system.store.population.alive, system.votes
    mean_fitness = _total(system.rules.fitness) / system.copies[0]
    _cast_votes(system, mean_fitness, 0, len(alive))
    while system.copies[0] > size:
        word = roulette(system.word_votes, rng)
        slot = 64 * word + roulette(votes[64 * word : 64 * word + 64], rng)  # type: ignore[arg-type]
        if system.rules.numerosity[slot] > 0:
            add_copies(system, slot, -1.0)
            note(system.store.journal, DIED, slot, DELETED, system.rules.numerosity[slot])
            _cast_votes(system, mean_fitness, word, word + 1)


@inlined_kernel
def _total(fitness: Floats) -> float:
    """Four sums at a time do not wait for each other."""
    a = b = c = d = 0.0
    for slot in range(0, len(fitness), 4):
        a, b, c, d = a + fitness[slot], b + fitness[slot + 1], c + fitness[slot + 2], d + fitness[slot + 3]
    return a + b + c + d


@kernel
def _cast_votes(system: System, mean_fitness: float, first: int, stop: int) -> None:
    """A rule's vote is the size of its niche; more if it is experienced and far below the mean fitness."""
    rules, span = system.rules, slice(64 * first, 64 * stop)
    votes, fitness, numerosity = system.votes[span], rules.fitness[span], rules.numerosity[span]
    niche_size, experience = rules.niche_size[span], rules.experience[span]
    mean, share = np.float32(mean_fitness), np.float32(system.terms.deletion_threshold)
    age = np.float32(system.terms.deletion_age)
    for slot in range(len(votes)):
        due, has = mean * numerosity[slot], np.float32(fitness[slot])
        penalty = due / has if (experience[slot] > age) & (has < share * due) else np.float32(1.0)
        votes[slot] = niche_size[slot] * numerosity[slot] * penalty
    for word in range(first, stop):
        system.word_votes[word] = masked_sum(system.votes, word, system.store.population.alive[word])
