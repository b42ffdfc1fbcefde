"""What the learners of SCS, ZCS and XCS share: their start, their records, and the merging of copies."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ga.support.compiled import bind, kernel
from ga.support.rng import Rng
from lcs.arrays import Floats, Ints
from lcs.auction.decision import Pooling
from lcs.classic.parameters import MAX_STRENGTH
from lcs.classic.payoff import new_gauge
from lcs.classic.store import Store, new_store
from lcs.classic.variation import fill_at_random
from lcs.detectors.calibration import FIRST_CALIBRATION
from lcs.experience import COUNT, MEMORY, Experience, Senses, perceive
from lcs.learner import Body, Learner, check_within
from lcs.message_list import random_offer
from lcs.policy import Policy
from lcs.population.store import ANY_OFFER, living

_HALF_LIFE = 4_096  # cycles, of a rule's count of wins
_CALIBRATION_ROWS = 1 << 15
_SPARE_SLOTS = 2  # XCS inserts two children before it deletes


class ClassicLearner(Learner):
    """A learner that does all its work in the step itself. A subclass supplies that as `cycle`."""

    summed: ClassVar[tuple[str, ...]]  # the statistics that add up over the copies of a rule
    store: Store

    def __init__(self, body: Body, seed: np.random.SeedSequence, size: int) -> None:
        rows = _CALIBRATION_ROWS if body.detectors.measured else 4
        super().__init__(body, seed, slots=size + _SPARE_SLOTS, rows=rows)
        self.size, self._wins = size, np.zeros(len(self.population.offers))

    @abstractmethod
    def cycle(self) -> Callable[[float, int], int]:
        """Bind the compiled cycle to the arrays."""

    def populate(self) -> None:
        """Create the first rules, if covering is not to make them all."""

    def wire(self) -> None:
        self.store = new_store(self.population, self._wins)
        self.step = self.cycle()
        if self._is_blind():
            self.step = bind(_wander, self.senses, self.experience, self.rng, rest=(0.0, 0))

    def _is_blind(self) -> bool:
        """Before the first calibration a feature has one level, so a rule made then would be all #."""
        early = self.experience.clock[COUNT] < FIRST_CALIBRATION and not self.population.alive.any()
        return early and any(feature.calibrates for feature in self.detectors.features)

    def catch_up(self) -> int:
        if not (self.population.alive.any() or self._is_blind()):
            self.wire()
            self.populate()
        phase = int(self.experience.clock[COUNT]) % _HALF_LIFE
        if phase == 0:
            self._wins /= 2
        return _HALF_LIFE - phase

    def use(self, slots: Ints) -> Floats:
        """Return the share of recent cycles that these rules won."""
        halvings, phase = divmod(max(0, int(self.experience.clock[COUNT]) - 1), _HALF_LIFE)
        cycles = phase + 1 + _HALF_LIFE * (1 - 0.5**halvings)
        return np.minimum(1.0, self._wins[slots] / cycles)

    def first_slots(self, policy: Policy) -> Ints:
        """Return the slots for the rules to start from, or refuse them."""
        if len(policy) > self.size:
            raise ValueError(f"these rules need a population_size of {len(policy)}")
        if (policy.offers == ANY_OFFER).any():
            raise ValueError("SCS, ZCS and XCS need every rule to name an action")
        if (np.abs(policy.bids) > MAX_STRENGTH).any():
            raise ValueError(f"a rule to start from may bid at most {MAX_STRENGTH:g}")
        return np.arange(len(policy))

    def policy(self) -> Policy:
        """Freeze the rules, with the copies of each merged into one that bids as they do together."""
        whole, keys = super().policy(), self.store.keys[living(self.population)]
        _, first, rule = np.unique(keys, return_index=True, return_inverse=True)
        if len(first) == len(whole):
            return whole
        kept, rule = np.unique(first[rule], return_inverse=True)  # in the order of their slots
        weights = np.bincount(rule, whole.weights)
        if self.pooling == Pooling.BEST:
            kept = np.lexsort((-whole.bids, rule))[np.cumsum(np.bincount(rule)) - np.bincount(rule)]
            bids = whole.bids[kept]
        else:
            bids = np.bincount(rule, whole.bids * whole.weights).astype(np.float64)
            bids /= weights if self.pooling == Pooling.MEAN else 1
        statistics: dict[str, Any] = {
            name: np.bincount(rule, column) if name in self.summed else column[kept]
            for name, column in whole.statistics.items()
        }
        statistics["use"] = statistics["use"].clip(max=1)
        rules: dict[str, Any] = {"conditions": whole.conditions[kept], "offers": whole.offers[kept]}
        rules["weights"] = weights if self.pooling == Pooling.MEAN else whole.weights[kept]
        return replace(whole, bids=bids, statistics=statistics, **rules)

    def own_arrays(self) -> dict[str, NDArray[Any]]:
        return {"wins": self._wins}

    def check_own_arrays(self) -> None:
        check_within("wins", self._wins, 0, np.inf)
        check_within("rules' offers", self.population.offers, 0, self.offer_count)


class StrengthLearner(ClassicLearner):
    """A learner whose rules have one number, a strength that is never negative. They fill the first slots."""

    wildcard_rate: float

    def __init__(self, body: Body, seed: np.random.SeedSequence, size: int, initial_strength: float) -> None:
        super().__init__(body, seed, size)
        self.strengths, self.gauge = np.zeros(len(self.population.offers)), new_gauge()
        self.initial_strength = initial_strength

    def populate(self) -> None:
        scratch = np.zeros(len(self.population.fields), np.uint16)
        fill_at_random(self.store, self.size, self.offer_count, scratch, self.wildcard_rate, self.rng)
        self.strengths[: self.size] = self.initial_strength

    def own_arrays(self) -> dict[str, NDArray[Any]]:
        return super().own_arrays() | {"strengths": self.strengths, "gauge": self.gauge}

    def check_own_arrays(self) -> None:
        super().check_own_arrays()
        slots = living(self.population)
        check_within("rules' slots", slots, 0, min(len(slots), self.size))
        check_within("strengths", np.append(self.strengths, self.gauge), 0, 1e100)


def positive(bids: Floats) -> Floats:
    """Shift another kind of agent's bids, if need be, so that they can serve as strengths."""
    return bids - 2 * float(bids.min(initial=0.0))


@kernel
def _wander(senses: Senses, experience: Experience, rng: Rng, reward: float, status: int) -> int:
    """Act at random, so that the detectors get readings to calibrate on."""
    row = perceive(senses, experience, reward, status)
    if row < 0:
        return row
    offer = experience.offers[row] = random_offer(senses.forbidden, experience.clock[MEMORY], rng)
    return offer
