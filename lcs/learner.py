"""What every kind of learning agent is made of: detectors, message list, population and effectors.

A subclass adds its auction, credit and discovery as one compiled `step`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ga.support.archive import Archive
from ga.support.checks import check_integer
from ga.support.compiled import kernel
from ga.support.held import Held, contents_of
from ga.support.rng import seeded
from lcs.arrays import Flags, Floats, Genes, Ints, Levels
from lcs.auction.choices import arrange, choices_of, joined_by, list_choices
from lcs.auction.decision import REFUSED, Pooling
from lcs.auction.guarding import Warden
from lcs.auction.masks import Masks, NothingAllowedError
from lcs.detectors.calibration import FIRST_CALIBRATION, SAMPLE, calibrate, carry_over, next_calibration
from lcs.detectors.detection import Detectors
from lcs.detectors.features import Feature
from lcs.detectors.layout import batch_refusal
from lcs.effectors.parts import Effectors
from lcs.experience import (
    COUNT,
    DUE,
    NO_CHOICE,
    PAUSE,
    TERMINATED,
    TRUNCATED,
    Experience,
    Senses,
    commit,
    new_experience,
    perceive,
    post_again,
    stored_times,
)
from lcs.guards import forbidden_offers
from lcs.journal import Journal
from lcs.message_list import Body, new_board
from lcs.policy import Policy
from lcs.population.store import SIZE, check_conditions, enter, information_of, living, new_population

MAX_REWARD = 1e25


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


class Learner(ABC):
    """The part of an agent that changes as it learns.

    Attributes
    ----------
    step
        Set by `wire`. Takes (reward, status), and calls `lcs.experience.perceive`. It returns what
        `commit` does for the choices that it made, or the negative code that `perceive` gave.
    offers
        The menu: a row of genes for each offer that its rules can make.
    action
        Turns what `advance` returns into an action.
    """

    pooling: ClassVar[Pooling]
    step: Callable[[float, int], int]

    def __init__(
        self, equipment: Equipment, seed: np.random.SeedSequence, offers: Genes, *, slots: int, rows: int
    ) -> None:
        """Allocate `slots` for rules and `rows` of experience. A subclass then calls `wire`."""
        self.body, self.levels, self.may_remember = equipment.body, equipment.levels, equipment.may_remember
        sizes = [output.size for output in self.body.outputs]
        self.offers, self.auctions = offers, arrange(sizes, self._auction_labels(offers, sizes))
        self.menu, self.masks = list_choices(self.auctions, offers), Masks(self.effectors, self.auctions)
        self.rng, self.journal = seeded(seed), Journal()
        self.population = new_population(self.body.fields, slots)
        self.experience = new_experience(self.body, self.auctions, rows)
        self.senses = Senses(new_board(self.body), np.zeros(self.masks.choices, np.uint8), self.auctions)
        self._calibration = np.array([FIRST_CALIBRATION])
        self._readings = self.senses.board.readings[: len(self.detectors.features)]
        self._read = self.detectors.layout.reader(self._readings)
        self.action = self.effectors.actor(self.senses.board.settings)
        self._warden = Warden(self.body, self.auctions) if self.body.guards else None
        self._masked, self._earlier = self._warden is not None, np.zeros(1, np.int64)

    @property
    def detectors(self) -> Detectors:
        return self.body.detectors

    @property
    def effectors(self) -> Effectors:
        return self.body.effectors

    @property
    def earlier_cycles(self) -> int:
        """The cycles that its first rules were learnt from, and that its experience does not count."""
        return int(self._earlier[0])

    @abstractmethod
    def wire(self) -> None:
        """Bind `step` to the arrays. It is called again whenever any of them is replaced."""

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

    def advance(self, observation: Any, reward: float, status: int, action_mask: Any) -> int:
        """Learn from one step of the environment, and choose. Return what `action` takes, or `ENDED`."""
        if not -MAX_REWARD <= reward <= MAX_REWARD:
            raise ValueError(f"the reward is {reward}, but must be a finite number within ±{MAX_REWARD:g}")
        if status != TERMINATED:
            if self._read(observation) is not None:
                raise batch_refusal(observation)
            if action_mask is not None or self._masked:
                self._mask(action_mask, acts=status != TRUNCATED)
        first = self.step(reward, status)
        if first == DUE:
            self._pause()
            first = self.step(reward, status)
        if first == REFUSED:
            raise self.detectors.refusal(self._readings)
        return first

    def record(
        self,
        readings: Floats,
        settings: Levels,
        rewards: Floats,
        statuses: Ints,
        *,
        action_masks: Any = None,
        forbidden: Flags | None = None,
        learn: bool = True,
    ) -> None:
        """Store steps that were chosen elsewhere and, if `learn`, learn from them as they come.

        Each row is what `advance` would have been given, with the outputs' settings that followed.
        Rows of `forbidden` flags may stand in for the masks.
        """
        chosen, row = choices_of(self.auctions, settings), 0
        self.senses.forbidden[:], flags = 0, np.zeros((len(rewards), 0), np.uint8)
        if action_masks is not None:
            forbidden = self.masks.forbidden(action_masks, (len(rewards),))
        if forbidden is not None:
            flags, self._masked = forbidden, True
        if self._warden is not None:
            flags = self._warden.restrain(np.array(readings, np.float64, order="C"), flags, strict=False)
        if flags.size:
            self._make_room_for_flags(flags.shape[1])
            self.wire()
        if not learn:
            self.experience.clock[PAUSE] = 1 << 61
        while (row := _record(self._recorder, readings, flags, chosen, rewards, statuses, row)) < len(
            rewards
        ):
            if self.experience.clock[COUNT] < self.experience.clock[PAUSE]:
                raise self.detectors.refusal(self._readings)
            self._pause()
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
        self._make_room_for_flags(flags)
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
        self.body = self.body.with_detectors(replace(self.detectors, features=(*features,), bred=(*bred,)))
        old, past = self.senses.board, self.experience
        if past.messages.shape[1] != len(self.body.fields):
            messages = np.zeros((len(past.messages), len(self.body.fields)), np.uint16)
            used, own = len(stored_times(past)), len(features)
            messages[:used, :own] = past.messages[:used, :own]
            self.experience = past._replace(messages=messages)
        board = new_board(self.body)._replace(readings=old.readings, settings=old.settings)
        self.senses = self.senses._replace(board=board)
        self._post_again(0)
        self._reindex(conditions)

    def _auction_labels(self, offers: Genes, sizes: list[int]) -> list[int]:
        return joined_by(np.vstack([offers, forbidden_offers(self.body.guards, self.body.outputs)]), sizes)

    @property
    def _recorder(self) -> Held[tuple[Senses, Experience]]:
        return Held((self.senses, self.experience))

    def _mask(self, action_mask: Any, *, acts: bool) -> None:
        """Flag what the mask and the guards rule out. To leave nothing is an error if it `acts`."""
        self._masked = action_mask is not None or self._warden is not None
        try:
            flags = np.zeros(0, np.uint8) if action_mask is None else self.masks.forbidden(action_mask)
        except NothingAllowedError:
            if acts:
                raise
            flags = np.zeros(0, np.uint8)
        if self._warden is not None:
            flags = self._warden.restrain(self._readings[None], flags[None], strict=acts)[0]
        if len(flags) > len(self.senses.forbidden):
            self._make_room_for_flags(len(flags))
            self.wire()
        self.senses.forbidden[: len(flags)], self.senses.forbidden[len(flags) :] = flags, 0

    def _make_room_for_flags(self, count: int) -> None:
        """A mask over the combinations of several auctions needs more flags than there are choices."""
        past = self.experience
        if count > past.forbidden.shape[1]:
            forbidden, used = np.zeros((len(past.forbidden), count), np.uint8), len(stored_times(past))
            forbidden[:used, : past.forbidden.shape[1]] = past.forbidden[:used]
            self.experience = past._replace(forbidden=forbidden)
            self.senses = self.senses._replace(forbidden=np.zeros(count, np.uint8))

    def _pause(self) -> None:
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
            for place, column in enumerate(self._post_again(min(SAMPLE, len(readings))).T):
                if bred[place].calibrates:
                    bred[place] = calibrate(bred[place], column, self.levels)
        old, registers = self.body.fields, self.body.fields[len(features) :][: len(self.body.registers)]
        if (*features, *registers, *bred) != old:
            carry_over(self.population.conditions, old, (*features, *registers, *bred))
            self.refit(features, bred, self.population.conditions)

    def _post_again(self, samples: int) -> Floats:
        computed, pending = np.zeros((samples, len(self.detectors.bred))), self._readings.copy()
        post_again(self.senses, self.experience, stored_times(self.experience).start, computed)
        self._readings[:] = pending
        return computed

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
