"""What every kind of learning agent is made of: detectors, message list, population and effectors.

A subclass adds its auction, credit and discovery as one compiled `step`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ga.support.archive import Archive
from ga.support.rng import seeded
from lcs.arrays import Floats, Ints
from lcs.auction.decision import Pooling
from lcs.detectors.calibration import FIRST_CALIBRATION, calibrate, carry_over, next_calibration
from lcs.detectors.detection import Detectors
from lcs.detectors.layout import batch_refusal
from lcs.effectors import Effectors
from lcs.experience import (
    COUNT,
    DUE,
    MEMORY,
    PAUSE,
    REFUSED,
    TERMINATED,
    Senses,
    detect_again,
    new_experience,
)
from lcs.message_list import count_offers, list_fields
from lcs.policy import Policy
from lcs.population.store import check_rules, enter, information_of, living, new_population

MAX_REWARD = 1e25


@dataclass(frozen=True)
class Body:
    """How an agent meets its environment. `levels` is the most that calibration gives a feature."""

    detectors: Detectors
    effectors: Effectors
    memory: int
    levels: int


class Learner(ABC):
    """The part of an agent that changes as it learns.

    Attributes
    ----------
    step
        Set by `wire`. Takes (reward, status), calls `lcs.experience.perceive`, and returns the offer
        that it chose, or the negative code that `perceive` gave.
    """

    pooling: ClassVar[Pooling]
    step: Callable[[float, int], int]

    def __init__(self, body: Body, seed: np.random.SeedSequence, *, slots: int, rows: int) -> None:
        """Allocate `slots` for rules and `rows` of experience. A subclass then calls `wire`."""
        self.offer_count = count_offers(body.effectors, body.memory)
        self.detectors, self.effectors, self.memory = body.detectors, body.effectors, int(body.memory)
        self.levels = body.levels
        self.rng = seeded(seed)
        self.population = new_population(list_fields(body.detectors, body.memory), slots)
        self.experience = new_experience(body.detectors, len(body.effectors), body.memory, rows)
        readings, forbidden = np.zeros(len(body.detectors.features)), np.zeros(len(body.effectors), np.uint8)
        self.senses = Senses(readings, forbidden, body.detectors.scales())
        self._calibration = np.array([FIRST_CALIBRATION if body.detectors.measured else 1 << 62])
        self._read = body.detectors.layout.reader(readings)
        self._masked = False

    @abstractmethod
    def wire(self) -> None:
        """Bind `step` to the arrays. It is called again whenever `senses` or `population` is replaced."""

    @abstractmethod
    def own_arrays(self) -> dict[str, NDArray[Any]]:
        """Return, by name, the subclass's arrays that a saved agent must hold. Loading writes into them."""

    @abstractmethod
    def check_own_arrays(self) -> None:
        """Raise `ValueError` if what was loaded could lead a kernel outside an array."""

    @abstractmethod
    def rule_numbers(self, slots: Ints) -> dict[str, Floats]:
        """Return the rules' "bid", "strength" and "use", a "weight" if bids are averaged, and any more."""

    @abstractmethod
    def seat(self, policy: Policy) -> Ints:
        """Choose a slot for each of these first rules, and give it its strength. Raise if they do not fit."""

    def adopt(self, policy: Policy) -> None:
        """Fill the empty population with the rules of a policy that has the same detectors."""
        slots = self.seat(policy)
        self.population.conditions[slots], self.population.offers[slots] = policy.conditions, policy.offers
        enter(self.population, slots)
        self.wire()

    def catch_up(self) -> int:
        """Do any work that is done in batches, and return the number of cycles until the next batch."""
        return 1 << 61

    def advance(self, observation: Any, reward: float, status: int, action_mask: Any) -> int:
        """Learn from one step of the environment. Return the next offer, or `ENDED`."""
        if not -MAX_REWARD <= reward <= MAX_REWARD:
            raise ValueError(f"the reward is {reward}, but must be a finite number within ±{MAX_REWARD:g}")
        if status != TERMINATED:
            if self._read(observation) is not None:
                raise batch_refusal(observation)
            if action_mask is not None or self._masked:
                self._masked = action_mask is not None
                self.senses.forbidden[:] = self.effectors.forbidden(action_mask) if self._masked else 0
        offer = self.step(reward, status)
        if offer == DUE:
            self._pause()
            offer = self.step(reward, status)
        if offer == REFUSED:
            raise self.detectors.refusal(self.senses.readings)
        return offer

    def policy(self) -> Policy:
        """Freeze the rules as they stand."""
        slots = living(self.population)
        numbers = {name: np.array(column, np.float64) for name, column in self.rule_numbers(slots).items()}
        conditions = self.population.conditions[slots]
        return Policy(
            detectors=self.detectors,
            effectors=self.effectors,
            memory=self.memory,
            pooling=self.pooling,
            conditions=conditions,
            offers=self.population.offers[slots],
            bids=numbers.pop("bid"),
            weights=numbers.pop("weight", np.ones(len(slots))),
            statistics={"specificity": information_of(self.population.fields, conditions), **numbers},
        )

    def arrays(self) -> dict[str, NDArray[Any]]:
        """Return all the state, by name. The index is left out, since it follows from the rules."""
        rules = {name: getattr(self.population, name) for name in ("conditions", "offers", "alive")}
        return {
            "rng": self.rng,
            "calibration": self._calibration,
            **{f"population.{name}": array for name, array in rules.items()},
            **{f"experience.{name}": array for name, array in self.experience._asdict().items()},
            **self.own_arrays(),
        }

    def restore(self, archive: Archive, prefix: str) -> None:
        """Read `arrays` back, and check them. Rows of zeros at an array's end need not have been saved."""
        for name, array in self.arrays().items():
            saved = archive.array(prefix + name, array.dtype, (None, *array.shape[1:]))
            if len(saved) > len(array) or (name != "experience.readings" and not np.isfinite(saved).all()):
                raise ValueError(f"its array {name!r} is too long, or not finite")
            array[: len(saved)], array[len(saved) :] = saved, 0
        fields, past = list_fields(self.detectors, self.memory), self.experience
        check_rules(fields, self.population.conditions, self.population.offers, self.offer_count)
        check_within("past messages", past.messages, 0, self.population.fields[:, 0])
        check_within("past offers", past.offers, -1, self.offer_count)
        check_within("clock", past.clock, 0, [1 << 60, past.clock[COUNT] + (1 << 62), self.memory + 1])
        if past.clock[MEMORY] != self.memory or past.forbidden.all(axis=1).any():
            raise ValueError("its experience is inconsistent")
        self.check_own_arrays()
        self._reindex()

    def _pause(self) -> None:
        count = int(self.experience.clock[COUNT])
        if count >= self._calibration[0]:
            self._calibrate(count)
        self.experience.clock[PAUSE] = min(count + self.catch_up(), self._calibration[0])

    def _calibrate(self, count: int) -> None:
        old, new = self.detectors, calibrate(self.detectors, self.experience.readings[:count], self.levels)
        self._calibration[0] = next_calibration(max(count, FIRST_CALIBRATION))
        if new != old:
            carry_over(self.population.conditions, old, new)
            self.detectors, self.senses = new, self.senses._replace(scales=new.scales())
            detect_again(self.experience, self.senses.scales, np.array(new.measured))
            self._reindex()

    def _reindex(self) -> None:
        old = self.population
        empty = new_population(list_fields(self.detectors, self.memory), len(old.offers))
        self.population = empty._replace(conditions=old.conditions, offers=old.offers)
        enter(self.population, living(old))
        self.wire()


def precedence(policy: Policy) -> Floats:
    """Weigh rules of which the highest bidder stood alone, so that each outweighs all the lower ones."""
    return np.ldexp(1.0, -2 * np.unique(-policy.bids, return_inverse=True)[1]).astype(np.float64)


def check_within(what: str, array: Any, low: Any, stop: Any) -> None:
    """Refuse a loaded array with an entry outside [low, stop)."""
    if np.any((array < low) | (array >= stop)):
        raise ValueError(f"its {what} are out of range")
