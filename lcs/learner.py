"""What every kind of learning agent is made of: detectors, message list, population and effectors.

A subclass of `Learner` adds its auction, credit and discovery as one compiled `step`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ga.kernels import seeded
from ga.support.archive import Archive
from ga.support.checks import check_integer
from ga.support.compiled import Held, contents_of, kernel
from lcs.arrays import Flags, Floats, Genes, Ints, Levels, check_within, copy_into, plain_view
from lcs.auction import Auctions, auctions_for, choices_of
from lcs.detectors.calibration import FIRST_CALIBRATION, SAMPLE, calibrate, carry_over, next_calibration
from lcs.detectors.detection import Detectors
from lcs.detectors.features import Feature
from lcs.detectors.layout import batch_refusal
from lcs.effectors import Effectors
from lcs.journal import Journal
from lcs.masks import Masks, NothingAllowedError
from lcs.message_list import REFUSED, Interface, new_message_list
from lcs.policy import Policy, Pooling
from lcs.population import check_conditions, enter, living, new_population
from lcs.replay import (
    DUE,
    NEVER,
    NO_CHOICE,
    TERMINATED,
    TRUNCATED,
    Inputs,
    ReplayBuffer,
    commit,
    new_replay,
    perceive,
    post_again,
    stored_times,
)
from lcs.shield import Shield

MAX_REWARD = 1e25


def check_reward(reward: float) -> None:
    if not -MAX_REWARD <= reward <= MAX_REWARD:
        raise ValueError(f"the reward is {reward}, but must be a finite number within ±{MAX_REWARD:g}")


class Recorder(ABC):
    """Takes one environment's steps into a replay buffer, and hands back the actions.

    Attributes
    ----------
    step
        Set by `bind`. Takes (reward, status), and calls `lcs.replay.perceive`. It returns what
        `commit` does for the choices that it made, or the negative code that `perceive` gave.
    action
        Turns what `advance` returns into an action.
    """

    step: Callable[[float, int], int]

    def __init__(self, interface: Interface, auctions: Auctions, rows: int) -> None:
        self.interface = interface
        self.auctions = auctions
        self.masks = Masks(interface.effectors, auctions)
        self.replay = new_replay(interface, auctions, rows)
        self.inputs = Inputs(new_message_list(interface), np.zeros(self.masks.choices, np.uint8), auctions)
        self._readings = self.inputs.message_list.readings[: len(self.detectors.features)]
        self._read = self.detectors.layout.reader(self._readings)
        self.action = self.effectors.actor(self.inputs.message_list.settings)
        self._shield = Shield(interface, auctions) if interface.guards else None
        self._masked = self._shield is not None

    @property
    def detectors(self) -> Detectors:
        return self.interface.detectors

    @property
    def effectors(self) -> Effectors:
        return self.interface.effectors

    @abstractmethod
    def bind(self) -> None:
        """Bind `step` to the arrays. It is called again whenever any of them is replaced."""

    @abstractmethod
    def pause(self) -> None:
        """Do the work for which `perceive` has paused, and set the time of the next pause."""

    def cut_off(self) -> None:  # noqa: B027
        """Note that the episode will not go on."""

    def advance(self, observation: Any, reward: float, status: int, action_mask: Any) -> int:
        """Learn from one step of the environment, and choose. Return what `action` takes, or `ENDED`."""
        if not -MAX_REWARD <= reward <= MAX_REWARD:
            check_reward(reward)
        if status != TERMINATED:
            if self._read(observation) is not None:
                raise batch_refusal(observation)
            if action_mask is not None or self._masked:
                self._mask(action_mask, acts=status != TRUNCATED)
        first = self.step(reward, status)
        if first == DUE:
            self.pause()
            first = self.step(reward, status)
        if first == REFUSED:
            raise self.detectors.refusal(self._readings)
        return first

    def _mask(self, action_mask: Any, *, acts: bool) -> None:
        """Flag what the mask and the guards rule out. To leave nothing is an error if it `acts`."""
        self._masked = action_mask is not None or self._shield is not None
        flags = np.zeros(0, np.uint8)
        if action_mask is not None:
            with nullcontext() if acts else suppress(NothingAllowedError):
                flags = self.masks.forbidden(action_mask)
        if self._shield is not None:
            flags = self._shield.restrain(self._readings[None], flags[None], strict=acts)[0]
        self.make_room_for_flags(len(flags))
        self.inputs.forbidden[: len(flags)], self.inputs.forbidden[len(flags) :] = flags, 0

    def make_room_for_flags(self, count: int) -> None:
        """A mask over the combinations of several auctions needs more flags than there are choices."""
        replay = self.replay
        if count > replay.forbidden.shape[1]:
            forbidden = np.zeros((len(replay.forbidden), count), np.uint8)
            used = len(stored_times(replay))
            forbidden[:used, : replay.forbidden.shape[1]] = replay.forbidden[:used]
            self.replay = replay._replace(forbidden=forbidden)
            self.inputs = self.inputs._replace(forbidden=np.zeros(count, np.uint8))
            self.bind()

    def _take_interface(self, interface: Interface, since: int = 0) -> None:
        """Take an interface with other detectors, and rewrite the stored messages from this time on."""
        before = self.interface
        self.interface = interface
        replay = self.replay
        places = {field: place for place, field in enumerate(before.detectors.bred)}
        own = interface.own_fields
        bred = interface.detectors.bred
        is_same = interface.detectors.features == before.detectors.features and not interface.needs_state
        kept = [own + places[field] for field in takewhile(places.__contains__, bred if is_same else ())]
        messages = np.zeros((len(replay.messages), len(interface.fields)), np.uint16)
        used = len(stored_times(replay))
        messages[:used, :own] = replay.messages[:used, :own]
        messages[:used, own : own + len(kept)] = replay.messages[:used].take(np.array(kept, int), axis=1)
        self.replay = replay._replace(messages=messages)
        self._use_message_list(interface.with_detectors(bred=bred[len(kept) :]))
        self._post_again(since)  # only the others' messages need computing
        if kept:  # then nothing is remembered, so a new message list loses nothing
            self._use_message_list(interface)

    def _use_message_list(self, interface: Interface) -> None:
        old = self.inputs.message_list
        message_list = new_message_list(interface)._replace(readings=old.readings, settings=old.settings)
        self.inputs = self.inputs._replace(message_list=message_list)

    def _post_again(self, since: int = 0, samples: int = 0) -> Floats:
        computed = np.zeros((samples, len(self.inputs.message_list.computed)))
        pending = self._readings.copy()
        post_again(self.inputs, self.replay, max(since, stored_times(self.replay).start), computed)
        self._readings[:] = pending
        return computed


@dataclass(frozen=True, eq=False)
class LearnerSpec:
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

    interface: Interface
    levels: int
    may_remember: bool = False
    offers: Genes | None = None


class Learner(Recorder):
    """The part of an agent that changes as it learns.

    Attributes
    ----------
    offers
        A row of genes for each offer that its rules can make.
    is_off_policy
        Whether it can learn from steps that it did not just take itself.
    """

    pooling: ClassVar[Pooling]
    is_off_policy: ClassVar[bool] = False

    def __init__(
        self, spec: LearnerSpec, seed: np.random.SeedSequence, offers: Genes, *, slots: int, rows: int
    ) -> None:
        """Allocate `slots` for rules and `rows` of the replay buffer. A subclass then calls `bind`."""
        self.levels = spec.levels
        self.may_remember = spec.may_remember
        self.offers = offers
        super().__init__(spec.interface, self._arrange(spec.interface), rows)
        self.population = new_population(spec.interface.fields, slots)
        self.rng = seeded(seed)
        self.journal = Journal()

    def _arrange(self, interface: Interface) -> Auctions:
        return auctions_for(np.vstack([self.offers, interface.guarded_offers]), interface.sizes)

    @property
    def cycles(self) -> int:
        """All the cycles that its rules were learnt from."""
        return int(self.replay.clock.count + self.replay.clock.earlier)

    @abstractmethod
    def own_state(self) -> dict[str, Any]:
        """Return the subclass's arrays and structs that a checkpoint holds. Loading writes into them."""

    @abstractmethod
    def check_own_state(self) -> None:
        """Raise `ValueError` if what was loaded could lead a kernel outside an array."""

    @abstractmethod
    def rule_numbers(self, slots: Ints) -> dict[str, Any]:
        """Return the rules' "bids", their "weights" if bids are averaged, and their statistics."""

    @abstractmethod
    def place_rules(self, policy: Policy, offers: Ints) -> Ints:
        """Choose a slot for each of these first rules, and give it its strength. Raise if they do not fit."""

    def adopt(self, policy: Policy) -> None:
        """Fill the empty population with the rules of a policy that has the same interface."""
        places = {offer.tobytes(): place for place, offer in enumerate(self.offers)}
        offers = np.array([places.get(offer.tobytes(), -1) for offer in policy.offers.astype(np.uint32)], int)
        slots = self.place_rules(policy, offers)
        self.population.conditions[slots] = policy.conditions
        self.population.offers[slots] = offers
        enter(self.population, slots)
        self.bind()

    def run_batch(self) -> int:
        """Do any work that is done in batches, and return the number of cycles until the next batch."""
        return NEVER

    def chosen_parameters(self) -> dict[str, Any]:
        """Return the values in force of the parameters that were left for it to choose."""
        return {}

    def findings(self) -> dict[str, Any]:
        """Return, by name, what it has found of the task besides its rules. A saved agent holds these."""
        return {"cycles": self.cycles}

    def take_findings(self, findings: Mapping[str, Any]) -> None:
        """Go on from saved findings, after `adopt` and any `record`. Those not known here are passed over."""
        clock = self.replay.clock
        cycles = findings.get("cycles", 0)
        check_integer("cycles", cycles, 0, NEVER)
        clock.earlier = max(0, cycles - clock.count)
        if cycles:  # the thresholds stand until there are enough readings to improve on them
            clock.calibration = max(next_calibration(clock.count), min(cycles, SAMPLE), FIRST_CALIBRATION)

    def collector(self, copies: int) -> Recorder:
        """Return what acts for it in one of so many copies of an environment, if it `is_off_policy`."""
        raise NotImplementedError

    def off_policy(self, recurrence: float) -> AbstractContextManager[None]:
        """Make `record` learn from another's choices, among which this share of the message lists recur."""
        raise NotImplementedError

    def typical_rows(self) -> Ints | None:
        """Return the rows of the replay buffer that thresholds should follow. None stands for all."""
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
        chosen = choices_of(self.auctions, settings)
        row = 0
        self.inputs.forbidden[:] = 0
        flags = np.zeros((len(rewards), 0), np.uint8)
        if forbidden is not None:
            flags, self._masked = forbidden, True
        if self._shield is not None:
            flags = self._shield.restrain(np.array(readings, np.float64, order="C"), flags, strict=False)
        self.make_room_for_flags(flags.shape[1])
        clock = self.replay.clock
        held = Held((self.inputs, self.replay))
        if not learn:
            clock.pause = NEVER
        while (row := _record(held, readings, flags, chosen, rewards, statuses, row)) < len(rewards):
            if clock.count < clock.pause:
                raise self.detectors.refusal(self._readings)
            self.pause()
            held = Held((self.inputs, self.replay))
        if not learn:
            clock.pause = clock.count

    def policy(self) -> Policy:
        """Freeze the rules as they stand."""
        slots = living(self.population)
        conditions = self.population.conditions[slots]
        offers = self.offers[self.population.offers[slots]]
        return Policy.of(self.interface, self.pooling, conditions, offers, **self.rule_numbers(slots))

    def arrays(self) -> dict[str, NDArray[Any]]:
        """Return all the state, by name. The index is left out, since it follows from the rules."""
        rules = {name: getattr(self.population, name) for name in ("conditions", "offers", "alive")}
        state = {"rng": self.rng} | rules | self.replay._asdict() | self.own_state()
        return {name: plain_view(part) for name, part in state.items()}

    def restore(self, archive: Archive, prefix: str) -> None:
        """Read `arrays` back, and check them. Rows of zeros at an array's end need not have been saved."""
        forbidden = archive.array(f"{prefix}forbidden", np.uint8, (None, None))
        self.masks.check_flags(forbidden)
        self.make_room_for_flags(forbidden.shape[1])
        for name, array in self.arrays().items():
            saved = archive.array(prefix + name, array.dtype, (None, *array.shape[1:]))
            if len(saved) > len(array) or (name != "readings" and not np.isfinite(saved).all()):
                raise ValueError(f"its array {name!r} is too long, or not finite")
            array[: len(saved)], array[len(saved) :] = saved, 0
        replay, first = self.replay, self.auctions.first
        acted = replay.chosen[: replay.clock.count][replay.chosen[: replay.clock.count, 0] != NO_CHOICE]
        check_conditions(self.interface.fields, self.population.conditions)
        check_within("offers", self.population.offers, 0, len(self.offers))
        check_within("past messages", replay.messages, 0, self.population.fields.levels)
        check_within("past choices", acted, first[:-1], first[1:])
        check_within("times", replay.clock.item(), 0, 2 * NEVER)
        self.check_own_state()
        self._reindex(self.population.conditions)

    def refit(self, features: Sequence[Feature], bred: Sequence[Feature], conditions: Genes) -> None:
        """Take other detectors, with the conditions that fit them, and rewrite the stored messages."""
        self._take_interface(self.interface.with_detectors(features=(*features,), bred=(*bred,)))
        self._reindex(conditions)

    def pause(self) -> None:
        """Calibrate if that is due, and `run_batch`."""
        clock = self.replay.clock
        if clock.count >= clock.calibration:
            clock.calibration = next_calibration(max(clock.count, FIRST_CALIBRATION))
            self._calibrate()
        clock.pause = min(clock.count + self.run_batch(), clock.calibration)

    def _calibrate(self) -> None:
        features = list(self.detectors.features)
        bred = list(self.detectors.bred)
        rows = self.typical_rows()
        readings = self.replay.readings[: len(stored_times(self.replay))]
        typical = readings if rows is None else readings[rows[:: len(rows) // SAMPLE + 1]]
        for column, place in enumerate(self.detectors.measured):
            features[place] = calibrate(features[place], readings[:, column], self.levels, typical[:, column])
        if any(feature.calibrates for feature in bred):
            for place, column in enumerate(self._post_again(samples=min(SAMPLE, len(readings))).T):
                if bred[place].calibrates:
                    bred[place] = calibrate(bred[place], column, self.levels)
        old = self.interface.fields
        registers = self.interface.fields[len(features) :][: len(self.interface.registers)]
        if (*features, *registers, *bred) != old:
            carry_over(self.population.conditions, old, (*features, *registers, *bred))
            self.refit(features, bred, self.population.conditions)

    def _reindex(self, conditions: Genes) -> None:
        old = self.population
        empty = new_population(self.interface.fields, len(old.offers))
        self.population = empty._replace(conditions=conditions, offers=old.offers)
        enter(self.population, living(old))
        self.bind()


@kernel
def _record(
    held: Held[tuple[Inputs, ReplayBuffer]],
    readings: Floats,
    flags: Flags,
    chosen: Ints,
    rewards: Floats,
    statuses: Ints,
    first: int,
) -> int:
    """Record the steps from `first` on. Return the one at which a pause is due or a reading is refused."""
    inputs, replay = contents_of(held)
    for step in range(first, len(rewards)):
        copy_into(readings[step], inputs.message_list.readings)
        copy_into(flags[step], inputs.forbidden)
        row = perceive(inputs, replay, rewards[step], statuses[step])
        if row in (DUE, REFUSED):
            return step
        if row >= 0:
            copy_into(chosen[step], replay.chosen[row])
            commit(inputs, replay, row)
    return len(rewards)


def precedence(policy: Policy) -> Floats:
    """Weigh rules of which the highest bidder stood alone, so that each outweighs all the lower ones."""
    return np.ldexp(1.0, -2 * np.unique(-policy.bids, return_inverse=True)[1]).astype(np.float64)
