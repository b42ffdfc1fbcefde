"""What every kind of learning agent is made of: detectors, message list, population and effectors.

A subclass adds its auction, credit and discovery as one compiled `step`.
"""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ga.kernels import seeded
from ga.support.archive import Archive
from ga.support.checks import check_integer
from ga.support.compiled import Held, contents_of, kernel
from lcs.arrays import Flags, Floats, Genes, Ints, Levels
from lcs.auction.choices import arrange, choices_of, joined_by, list_choices
from lcs.auction.decision import REFUSED, Pooling
from lcs.detectors.calibration import FIRST_CALIBRATION, SAMPLE, calibrate, carry_over, next_calibration
from lcs.detectors.features import Feature
from lcs.experience import (
    COUNT,
    DUE,
    NO_CHOICE,
    PAUSE,
    Experience,
    Senses,
    commit,
    perceive,
    stored_times,
)
from lcs.guards import forbidden_offers
from lcs.intake import Intake
from lcs.journal import Journal
from lcs.message_list import Body
from lcs.policy import Policy
from lcs.population.store import SIZE, check_conditions, enter, information_of, living, new_population


@dataclass(frozen=True, eq=False)
class Equipment:
    """What a learner starts with.

    Attributes
    ----------
    levels
        The most that calibration gives a feature.
    may_remember
        Whether it may breed detectors that read the episode so far.
    offers
        Those that its rules must be able to make, besides the usual ones.
    """

    body: Body
    levels: int
    may_remember: bool = False
    offers: Genes | None = None


class Learner(Intake):
    """The part of an agent that changes as it learns.

    Attributes
    ----------
    offers
        The menu: a row of genes for each offer that its rules can make.
    """

    pooling: ClassVar[Pooling]

    def __init__(
        self, equipment: Equipment, seed: np.random.SeedSequence, offers: Genes, *, slots: int, rows: int
    ) -> None:
        """Allocate `slots` for rules and `rows` of experience. A subclass then calls `wire`."""
        self.levels, self.may_remember, self.offers = equipment.levels, equipment.may_remember, offers
        body, sizes = equipment.body, [output.size for output in equipment.body.outputs]
        tied = np.vstack([offers, forbidden_offers(body.guards, body.outputs)])
        super().__init__(body, arrange(sizes, self._auction_labels(tied, sizes)), rows)
        self.menu, self.rng, self.journal = list_choices(self.auctions, offers), seeded(seed), Journal()
        self.population = new_population(body.fields, slots)
        self._calibration, self._earlier = np.array([FIRST_CALIBRATION]), np.zeros(1, np.int64)

    @property
    def earlier_cycles(self) -> int:
        """The cycles that its first rules were learnt from, and that its experience does not count."""
        return int(self._earlier[0])

    @abstractmethod
    def own_arrays(self) -> dict[str, NDArray[Any]]:
        """Return, by name, the subclass's arrays that a checkpoint must hold. Loading writes into them."""

    @abstractmethod
    def check_own_arrays(self) -> None:
        """Raise `ValueError` if what was loaded could lead a kernel outside an array."""

    @abstractmethod
    def rule_numbers(self, slots: Ints) -> dict[str, Floats]:
        """Return the rules' "bid", "strength" and "use", a "weight" if bids are averaged, and any more."""

    @abstractmethod
    def seat(self, policy: Policy, offers: Ints) -> Ints:
        """Choose a slot for each of these first rules, and give it its strength. Raise if they do not fit."""

    def adopt(self, policy: Policy) -> None:
        """Fill the empty population with the rules of a policy that has the same body."""
        places = {offer.tobytes(): place for place, offer in enumerate(self.offers)}
        offers = np.array([places.get(offer.tobytes(), -1) for offer in policy.offers.astype(np.uint32)], int)
        slots = self.seat(policy, offers)
        self.population.conditions[slots], self.population.offers[slots] = policy.conditions, offers
        enter(self.population, slots)
        self.wire()

    def catch_up(self) -> int:
        """Do any work that is done in batches, and return the number of cycles until the next batch."""
        return 1 << 61

    def chosen_parameters(self) -> dict[str, Any]:
        """Return the values in force of the parameters that were left for it to choose."""
        return {}

    def findings(self) -> dict[str, Any]:
        """Return, by name, what it has found of the task besides its rules. A saved agent holds these."""
        return {"cycles": int(self.experience.clock[COUNT]) + self.earlier_cycles}

    def take_findings(self, findings: Mapping[str, Any]) -> None:
        """Go on from saved findings, after `adopt` and any `record`. Those not known here are passed over."""
        cycles = findings.get("cycles", 0)
        check_integer("cycles", cycles, 0)
        count = int(self.experience.clock[COUNT])
        self._earlier[0] = max(0, int(cycles) - count)
        if cycles:  # the thresholds stand until there are enough readings to improve on them
            self._calibration[0] = max(next_calibration(count), min(int(cycles), SAMPLE), FIRST_CALIBRATION)

    def typical_rows(self) -> Ints | None:
        """Return the rows of experience that thresholds should follow. None stands for all."""
        return None

    def record(
        self,
        readings: Floats,
        settings: Levels,
        rewards: Floats,
        statuses: Ints,
        *,
        forbidden: Flags | None = None,
        learn: bool = True,
    ) -> None:
        """Store steps that were chosen elsewhere and, if `learn`, learn from them as they come.

        Each row is what `advance` would have been given, with the outputs' settings that followed.
        `forbidden` has a row of flags for each, if there were masks.
        """
        chosen, row = choices_of(self.auctions, settings), 0
        self.senses.forbidden[:], flags = 0, np.zeros((len(rewards), 0), np.uint8)
        if forbidden is not None:
            flags, self._masked = forbidden, True
        if self._warden is not None:
            flags = self._warden.restrain(np.array(readings, np.float64, order="C"), flags, strict=False)
        if flags.size:
            self.make_room_for_flags(flags.shape[1])
            self.wire()
        if not learn:
            self.experience.clock[PAUSE] = 1 << 61
        while (row := _record(self._recorder, readings, flags, chosen, rewards, statuses, row)) < len(
            rewards
        ):
            if self.experience.clock[COUNT] < self.experience.clock[PAUSE]:
                raise self.detectors.refusal(self._readings)
            self.pause()
        if not learn:
            self.experience.clock[PAUSE] = self.experience.clock[COUNT]

    def policy(self) -> Policy:
        """Freeze the rules as they stand."""
        slots = living(self.population)
        numbers = {name: np.array(column, np.float64) for name, column in self.rule_numbers(slots).items()}
        conditions = self.population.conditions[slots]
        return Policy(
            body=self.body,
            pooling=self.pooling,
            conditions=conditions,
            offers=self.offers[self.population.offers[slots]],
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
            "earlier": self._earlier,
            **{f"population.{name}": array for name, array in rules.items()},
            **{f"experience.{name}": array for name, array in self.experience._asdict().items()},
            **self.own_arrays(),
        }

    def restore(self, archive: Archive, prefix: str) -> None:
        """Read `arrays` back, and check them. Rows of zeros at an array's end need not have been saved."""
        flags = archive.array(f"{prefix}experience.forbidden", np.uint8, (None, None)).shape[1]
        check_within("masks", flags, self.masks.choices, self.masks.choices + 1 + self.masks.combinations)
        self.make_room_for_flags(flags)
        for name, array in self.arrays().items():
            saved = archive.array(prefix + name, array.dtype, (None, *array.shape[1:]))
            if len(saved) > len(array) or (name != "experience.readings" and not np.isfinite(saved).all()):
                raise ValueError(f"its array {name!r} is too long, or not finite")
            array[: len(saved)], array[len(saved) :] = saved, 0
        past, first = self.experience, self.auctions.first
        acted = past.chosen[: past.clock[COUNT]][past.chosen[: past.clock[COUNT], 0] != NO_CHOICE]
        check_conditions(self.body.fields, self.population.conditions)
        check_within("offers", self.population.offers, 0, len(self.offers))
        check_within("past messages", past.messages, 0, self.population.fields[:, SIZE])
        check_within("past choices", acted, first[:-1], first[1:])
        check_within("clock", past.clock, 0, [1 << 60, past.clock[COUNT] + (1 << 62)])
        if np.logical_and.reduceat(past.forbidden[:, : first[-1]], first[:-1], axis=1).any():
            raise ValueError("its experience is inconsistent")
        self.check_own_arrays()
        self._reindex(self.population.conditions)

    def refit(self, features: Sequence[Feature], bred: Sequence[Feature], conditions: Genes) -> None:
        """Take other detectors, with the conditions that fit them, and rewrite the stored messages."""
        detectors = replace(self.detectors, features=(*features,), bred=(*bred,))
        self._take_body(self.body.with_detectors(detectors))
        self._reindex(conditions)

    def _auction_labels(self, offers: Genes, sizes: list[int]) -> list[int]:
        return joined_by(offers, sizes)

    @property
    def _recorder(self) -> Held[tuple[Senses, Experience]]:
        return Held((self.senses, self.experience))

    def pause(self) -> None:
        """Calibrate if that is due, and `catch_up`."""
        count = int(self.experience.clock[COUNT])
        if count >= self._calibration[0]:
            self._calibration[0] = next_calibration(max(count, FIRST_CALIBRATION))
            self._calibrate()
        self.experience.clock[PAUSE] = min(count + self.catch_up(), self._calibration[0])

    def _calibrate(self) -> None:
        features, bred, rows = list(self.detectors.features), list(self.detectors.bred), self.typical_rows()
        readings = self.experience.readings[: len(stored_times(self.experience))]
        typical = readings if rows is None else readings[rows[:: len(rows) // SAMPLE + 1]]
        for column, place in enumerate(self.detectors.measured):
            features[place] = calibrate(features[place], readings[:, column], self.levels, typical[:, column])
        if any(feature.calibrates for feature in bred):
            for place, column in enumerate(self._post_again(samples=min(SAMPLE, len(readings))).T):
                if bred[place].calibrates:
                    bred[place] = calibrate(bred[place], column, self.levels)
        old, registers = self.body.fields, self.body.fields[len(features) :][: len(self.body.registers)]
        if (*features, *registers, *bred) != old:
            carry_over(self.population.conditions, old, (*features, *registers, *bred))
            self.refit(features, bred, self.population.conditions)

    def _reindex(self, conditions: Genes) -> None:
        old = self.population
        empty = new_population(self.body.fields, len(old.offers))
        self.population = empty._replace(conditions=conditions, offers=old.offers)
        enter(self.population, living(old))
        self.wire()


@kernel
def _record(
    held: Held[tuple[Senses, Experience]],
    readings: Floats,
    flags: Flags,
    chosen: Ints,
    rewards: Floats,
    statuses: Ints,
    first: int,
) -> int:
    """Record the steps from `first` on. Return the one at which a pause is due or a reading is refused."""
    senses, experience = contents_of(held)
    for step in range(first, len(rewards)):
        for place in range(readings.shape[1]):
            senses.board.readings[place] = readings[step, place]
        for flag in range(flags.shape[1]):
            senses.forbidden[flag] = flags[step, flag]
        row = perceive(senses, experience, rewards[step], statuses[step])
        if row in (DUE, REFUSED):
            return step
        if row >= 0:
            for auction in range(chosen.shape[1]):
                experience.chosen[row, auction] = chosen[step, auction]
            commit(senses, experience, row)
    return len(rewards)


def precedence(policy: Policy) -> Floats:
    """Weigh rules of which the highest bidder stood alone, so that each outweighs all the lower ones."""
    return np.ldexp(1.0, -2 * np.unique(-policy.bids, return_inverse=True)[1]).astype(np.float64)


def check_within(what: str, array: Any, low: Any, stop: Any) -> None:
    """Refuse a loaded array with an entry outside [low, stop)."""
    if np.any(np.less(array, low) | np.greater_equal(array, stop)):
        raise ValueError(f"its {what} are out of range")
