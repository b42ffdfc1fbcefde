"""A policy is a frozen set of rules with their detectors and effectors. Every kind of agent yields one.

Matched rules bid for their offers. In each auction the choice with the best pooled bid wins, which
settles any conflict at its effectors.
"""

import enum
import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple, Self

import numpy as np

from ga.support.compiled import Held, bind_held, contents_of, inner_kernel, kernel
from lcs.arrays import Flags, Floats, Genes, Ints, Levels, Words, copy_into
from lcs.auction import (
    Auctions,
    Coverage,
    auctions_for,
    draw_settings,
    find_winners,
    list_choices,
    write_settings,
)
from lcs.detectors.calibration import coarsen
from lcs.detectors.detection import Detectors
from lcs.detectors.features import Feature
from lcs.effectors import Effectors
from lcs.masks import Masks, mask_within
from lcs.message_list import REFUSED, STEPS, Interface, MessageList, new_message_list, post
from lcs.population import (
    Population,
    check_conditions,
    enter,
    information_of,
    list_slots,
    match,
    new_population,
    unpack,
)
from lcs.shield import Shield


class Pooling(enum.IntEnum):
    """How the bids for one choice combine."""

    SUM = 0  # they add up; a choice without bids stands at 0
    MEAN = 1  # their mean, weighted; a choice without bids cannot win against one with
    BEST = 2  # the highest stands alone; a choice without bids cannot win against one with


class Bidders(NamedTuple):
    """A fixed set of rules, ready to bid. The population's offers are places in the coverage."""

    population: Population
    auctions: Auctions
    coverage: Coverage
    bids: Floats  # (rules,)
    weights: Floats  # (rules,), for `Pooling.MEAN`
    pooling: int


class CycleState(NamedTuple):
    """The arrays in which a cycle runs. Afterwards they show what happened."""

    message_list: MessageList
    forbidden: Flags
    messages: Levels  # (fields,)
    matched: Words
    slots: Ints  # the matched rules, first to last
    totals: Floats  # (2, choices): pooled bids, and their weights
    chosen: Ints  # by auction


@inner_kernel
def pool_bids(
    pooling: int, slots: Ints, offers: Ints, coverage: Coverage, bids: Floats, weights: Floats, totals: Floats
) -> None:
    """Write each choice's pooled bid into `totals[0]`. Rules that bid for any action cancel out."""
    for choice in range(totals.shape[1]):
        totals[0, choice], totals[1, choice] = -np.inf if pooling == Pooling.BEST else 0.0, 0.0
    for slot in slots:
        for place in range(coverage.ends[offers[slot]], coverage.ends[offers[slot] + 1]):
            choice = coverage.choices[place]
            if pooling == Pooling.SUM:
                totals[0, choice] += bids[slot]
            elif pooling == Pooling.BEST:
                totals[0, choice] = max(totals[0, choice], bids[slot])
            else:
                totals[0, choice] += bids[slot] * weights[slot]
                totals[1, choice] += weights[slot]
    if pooling == Pooling.MEAN:
        for choice in range(totals.shape[1]):
            totals[0, choice] = totals[0, choice] / totals[1, choice] if totals[1, choice] > 0 else -np.inf


@kernel
def decide(held: Held[tuple[Bidders, CycleState]]) -> int:
    """Detect, post, match and hold the auctions. Return the first output's setting, or `REFUSED`."""
    bidders, cycle = contents_of(held)
    if not post(cycle.message_list, cycle.messages):
        return REFUSED
    match(bidders.population, cycle.messages, cycle.matched)
    slots = cycle.slots[: list_slots(cycle.matched, cycle.slots)]
    offers = bidders.population.offers
    pool_bids(bidders.pooling, slots, offers, bidders.coverage, bidders.bids, bidders.weights, cycle.totals)
    find_winners(bidders.auctions, cycle.totals[0], cycle.forbidden, cycle.chosen)
    return write_settings(bidders.auctions, cycle.chosen, cycle.message_list.settings)


@kernel
def decide_batch(
    held: Held[tuple[Bidders, CycleState]],
    readings: Floats,
    forbidden: Flags,
    recall: Floats,
    settings: Levels,
) -> int:
    """Take each row's recall and settings one cycle on. Return the first row that is refused, or -1."""
    cycle = contents_of(held)[1]
    for row in range(len(readings)):
        copy_into(readings[row], cycle.message_list.readings)
        copy_into(forbidden[row], cycle.forbidden)
        copy_into(recall[row], cycle.message_list.recall)
        copy_into(settings[row], cycle.message_list.settings)
        if decide(held) == REFUSED:
            return row
        copy_into(cycle.message_list.recall, recall[row])
        copy_into(cycle.message_list.settings, settings[row])
    return -1


STATISTICS = ("strength", "specificity", "use")


@dataclass(frozen=True, eq=False, kw_only=True)
class Policy:
    """Rules that act without learning or exploring.

    Attributes
    ----------
    conditions
        (rules, fields) genes; see `lcs.population`.
    offers
        (rules, outputs) genes: the range of each effector's and register's settings that a rule bids for.
        Outputs that any rule names together share an auction.
    bids
        What each rule bids when it matches.
    weights
        Each bid's weight under `Pooling.MEAN`.
    statistics
        Further numbers for each rule, by name. Always there: "strength"; "specificity", the bits that
        the condition specifies; and "use", the share of recent cycles in which the rule won.
    needs_mask
        Whether only a mask keeps these rules from a forbidden action, so that they refuse to act without.
    """

    interface: Interface
    pooling: Pooling
    conditions: Genes
    offers: Genes
    bids: Floats
    weights: Floats
    statistics: Mapping[str, Floats]
    needs_mask: bool = False
    _local: threading.local = field(default_factory=threading.local, init=False, repr=False)

    def __post_init__(self) -> None:
        columns = [self.bids, self.weights, *self.statistics.values()]
        shapes = (self.conditions.shape, self.offers.shape, *(column.shape for column in columns))
        rules = len(self)
        if shapes != (
            (rules, len(self.fields)),
            (rules, len(self.interface.sizes)),
            *[(rules,)] * len(columns),
        ):
            raise ValueError("the rules' arrays differ in length")
        if not all(np.isfinite(column).all() for column in columns) or set(STATISTICS) - set(self.statistics):
            raise ValueError("a rule's bid or statistic is missing or not finite")
        check_conditions(self.fields, self.conditions)
        low, high = unpack(self.offers)
        if (low > high).any() or (high >= self.interface.sizes).any():
            raise ValueError("a rule offers an action or message that does not exist")

    @classmethod
    def of(
        cls,
        interface: Interface,
        pooling: Pooling,
        conditions: Genes,
        offers: Genes,
        bids: Any,
        weights: Any = None,
        **statistics: Any,
    ) -> Self:
        """Make a policy. By default the weights are 1, the strengths are the bids, and no rule was used."""
        bits = information_of(interface.fields, conditions)
        statistics = {"specificity": bits, "strength": bids, "use": np.zeros(len(bids))} | statistics
        return cls(
            interface=interface,
            pooling=pooling,
            conditions=conditions,
            offers=offers.astype(np.uint32),
            bids=np.array(bids, np.float64),
            weights=np.ones(len(bids)) if weights is None else np.array(weights, np.float64),
            statistics={name: np.array(column, np.float64) for name, column in statistics.items()},
        )

    def __len__(self) -> int:
        return len(self.offers)

    def select(self, rules: Any) -> "Policy":
        """Return the rules that a mask or a list of places picks out."""
        arrays = {name: getattr(self, name)[rules] for name in ("conditions", "offers", "bids", "weights")}
        return replace(self, **arrays, statistics={name: row[rules] for name, row in self.statistics.items()})

    def coarsened(self, places: Iterable[int]) -> "Policy":
        """Keep, of these measured fields, only the thresholds that a rule tests."""
        fields = list(self.fields)
        conditions = self.conditions.copy()
        for place in places:
            fields[place], conditions[:, place], _ = coarsen(fields[place], conditions[:, place])
        return replace(self, interface=self.interface.with_fields(fields), conditions=conditions)

    def without_idle_detectors(self) -> "Policy":
        """Leave out the bred detectors that no rule tests."""
        kept = self.tests.any(axis=0)
        kept[: self.interface.own_fields] = True
        interface = self.interface.with_fields(list(compress(self.fields, kept)))
        return replace(self, interface=interface, conditions=self.conditions.compress(kept, axis=1))

    @cached_property
    def tests(self) -> Any:
        """(rules, fields): whether the rule tests the field."""
        return self.conditions != self.interface.always

    @property
    def detectors(self) -> Detectors:
        return self.interface.detectors

    @property
    def effectors(self) -> Effectors:
        return self.interface.effectors

    @property
    def fields(self) -> tuple[Feature, ...]:
        return self.interface.fields

    @cached_property
    def bids_for_any(self) -> Any:
        """Whether each rule adds its bid to every action alike."""
        return (self.offers == self.interface.any_action).all(axis=1)

    @cached_property
    def distinct_offers(self) -> tuple[Genes, Ints]:
        """The different offers, and each rule's place among them."""
        rows = np.ascontiguousarray(self.offers, np.uint32).view(f"V{4 * len(self.interface.sizes)}").ravel()
        _, first, places = np.unique(rows, return_index=True, return_inverse=True)
        return self.offers[first], places.astype(np.int64)

    @cached_property
    def auctions(self) -> Auctions:
        """Where bids add up, sharing an auction changes no winner, so parts that a guard ties share one."""
        offers = self.distinct_offers[0]
        if self.pooling == Pooling.SUM:
            offers = np.vstack([offers, self.interface.guarded_offers])
        return auctions_for(offers, self.interface.sizes)

    @cached_property
    def bidders(self) -> Bidders:
        population = new_population(self.fields, len(self))
        population.conditions[: len(self)] = self.conditions
        population.offers[: len(self)] = self.distinct_offers[1]
        enter(population, np.arange(len(self)))
        bids, weights = np.array([self.bids, self.weights], np.float64)
        coverage = list_choices(self.auctions, self.distinct_offers[0])
        return Bidders(population, self.auctions, coverage, bids, weights, int(self.pooling))

    @property
    def auctioneer(self) -> "Auctioneer":
        """This thread's auctioneer."""
        try:
            return self._local.auctioneer  # type: ignore[no-any-return]
        except AttributeError:
            self._local.auctioneer = Auctioneer(self)
            return self.auctioneer


class Auctioneer:
    """Holds a policy's auctions. After a cycle, `cycle` shows its messages, matches and totals.

    To play: `begin` an episode, and at each step `read` the observation and pass `decide()` to `action`.
    """

    def __init__(self, policy: Policy) -> None:
        self._policy, interface = policy, policy.interface
        words = len(policy.bidders.population.alive)
        message_list = new_message_list(interface)
        self.masks = Masks(interface.effectors, policy.auctions)
        self.cycle = CycleState(
            message_list=message_list,
            forbidden=np.zeros(self.masks.choices, np.uint8),
            messages=np.zeros(len(policy.fields), np.uint16),
            matched=np.zeros(words, np.uint64),
            slots=np.zeros(words * 64, np.int64),
            totals=np.zeros((2, self.masks.choices)),
            chosen=np.zeros(len(policy.auctions.first) - 1, np.int64),
        )
        self._hold()
        self._shield = Shield(interface, policy.auctions) if interface.guards else None
        self._masked = self._always_masked = policy.needs_mask or bool(interface.guards)
        self.readings = message_list.readings[: len(interface.detectors.features)]
        self.read = interface.detectors.layout.reader(self.readings)
        self.action = interface.effectors.actor(message_list.settings)

    def begin(self) -> None:
        """Forget the episode so far."""
        self.cycle.message_list.recall[STEPS] = 0

    def decide(self, action_mask: Any = None) -> int:
        """Run a cycle on the observation last passed to `read`, and return the first output's setting."""
        if action_mask is not None or self._masked:
            flags = self.forbidden(self.readings[None], action_mask, ())
            self.cycle.forbidden[:] = flags
            self._masked = action_mask is not None or self._always_masked
        first = self._decide()
        if first < 0:
            raise self._policy.detectors.refusal(self.readings)
        return first

    def decide_all(self, readings: Floats, recall: Floats, settings: Levels, action_mask: Any = None) -> None:
        """Run a cycle for each row of readings, and take its row of `recall` and `settings` on in place."""
        readings = np.array(readings, np.float64, order="C")
        forbidden = np.ascontiguousarray(self.forbidden(readings, action_mask, (len(readings),)))
        self._masked = True
        row = decide_batch(self._held, readings, forbidden, recall, settings)
        if row >= 0:
            raise self._policy.detectors.refusal(readings[row])

    def guards(self, action_mask: Any) -> dict[str, bool]:
        """Return the guards that held in the last cycle, each with whether it overruled the rules' choice."""
        if self._shield is None:
            return {}
        overruling = self._shield.overruling(self.cycle.totals[0], self._mask(action_mask, ()))
        return {
            self._policy.interface.guards[guard].text: guard in overruling for guard in self._shield.holding()
        }

    def _mask(self, action_mask: Any, batch: tuple[int, ...]) -> Flags:
        if action_mask is not None:
            return self.masks.forbidden(action_mask, batch)
        if self._policy.needs_mask:
            raise ValueError("these rules rely on an action mask to stay safe: pass action_mask=")
        return np.zeros((*batch, self.masks.choices), np.uint8)

    def forbidden(self, readings: Floats, action_mask: Any, batch: tuple[int, ...]) -> Flags:
        """Return (*batch, flags): what the mask and the guards rule out on these rows of readings."""
        flags = self._mask(action_mask, batch)
        if self._shield is not None:
            flags = self._shield.restrain(readings, flags if batch else flags[None])
            flags = flags if batch else flags[0]
        if flags.shape[-1] != len(self.cycle.forbidden):
            self.cycle = self.cycle._replace(forbidden=np.zeros(flags.shape[-1], np.uint8))
            self._hold()
        return flags

    def _hold(self) -> None:
        self._held = Held((self._policy.bidders, self.cycle))
        self._decide = bind_held(decide, self._held)


# Asking a policy for actions, with a `state` for what one cycle leaves to the next.
#
# With registers alone the state is a whole number, whose bits are their messages. With detectors that
# remember, it is an array: a message list's `recall`, then its `settings`.


_RANDOM_SHARE = 0.05  # of actions, when they need not be deterministic


def predict(
    policy: Policy, observation: Any, state: Any, starts: Any, action_mask: Any, deterministic: bool = True
) -> tuple[Any, Any]:
    """Return the action and the next state, for one observation or a batch."""
    auctioneer = policy.auctioneer
    interface = policy.interface
    batch = auctioneer.read(observation)
    message_list = auctioneer.cycle.message_list
    action_mask = mask_within(observation) if action_mask is None else action_mask
    if batch is None and deterministic:
        if not interface.needs_state:
            return auctioneer.action(auctioneer.decide(action_mask)), None
        message_list.recall[:], message_list.settings[:] = unfold(interface, message_list, state, starts, ())
        return auctioneer.action(auctioneer.decide(action_mask)), state_after(
            interface, message_list.recall, message_list.settings
        )
    readings = auctioneer.readings[None] if batch is None else batch
    recall, settings = unfold(interface, message_list, state, starts, (len(readings),))
    auctioneer.decide_all(readings, recall, settings, action_mask)
    if not deterministic:
        _randomise(policy, readings, settings, action_mask)
    recall, settings = (recall[0], settings[0]) if batch is None else (recall, settings)
    return interface.effectors.action(settings), state_after(interface, recall, settings)


def _randomise(policy: Policy, readings: Floats, settings: Levels, action_mask: Any) -> None:
    """Give some rows a random allowed action, from a generator that is not the agent's."""
    rng = np.random.default_rng()
    parts = len(policy.effectors.parts)
    forbidden = policy.auctioneer.forbidden(np.array(readings, order="C"), action_mask, (len(settings),))
    for row in np.flatnonzero(rng.random(len(settings)) < _RANDOM_SHARE):
        settings[row, :parts] = draw_settings(policy.auctions, forbidden[row], rng)[:parts]


def state_after(interface: Interface, recall: Floats, settings: Levels) -> Any:
    """Return the state that follows a cycle, or a batch of them. None if the interface needs none."""
    if interface.detectors.remembers:
        return np.concatenate([recall, settings], axis=-1)
    if not interface.registers:
        return None
    state = np.zeros(recall.shape[:-1], np.int64)
    for place, register in enumerate(interface.registers):
        posted = settings[..., len(interface.effectors.parts) + place].astype(np.int64) - register.stays
        state = state << register.bits | np.where(posted < 0, recall[..., 1 + place], posted).astype(np.int64)
    return state if state.ndim else int(state)


def unfold(
    interface: Interface, message_list: MessageList, state: Any, starts: Any, batch: tuple[int, ...]
) -> tuple[Floats, Levels]:
    """Return the `recall` and `settings` that a state stands for. Episodes begin afresh where `starts`."""
    recall = np.zeros((*batch, len(message_list.recall)))
    settings = np.zeros((*batch, len(message_list.settings)), np.uint16)
    if state is None or not interface.needs_state:
        return recall, settings
    given = np.asarray(state)
    if not _is_state(interface, message_list, given, batch):
        raise ValueError(
            f"state must be what predict last returned for these observations, not {state!r:.80}"
        )
    if interface.detectors.remembers:
        recall[...] = given[..., : len(message_list.recall)]
        settings[...] = given[..., len(message_list.recall) :]
    else:
        recall[..., STEPS] = 1
        for place, register in reversed(list(enumerate(interface.registers))):
            given, message = np.divmod(given, 1 << register.bits)
            settings[..., len(interface.effectors.parts) + place] = message + register.stays
    if starts is not None:
        recall[..., STEPS] *= ~np.broadcast_to(np.asarray(starts, bool).squeeze(), batch)
    return recall, settings


def _is_state(interface: Interface, message_list: MessageList, state: Any, batch: tuple[int, ...]) -> bool:
    if not interface.detectors.remembers:
        return (
            state.dtype.kind in "iu" and state.shape in ((), batch) and not (state >> interface.memory).any()
        )
    width = (len(message_list.recall) + len(message_list.settings),)
    if state.dtype.kind not in "iuf" or state.shape not in (width, batch + width):
        return False
    counted = np.r_[: 1 + len(interface.registers), len(message_list.recall) : width[0]]
    limits = [
        1 << 52,
        *(1 << register.bits for register in interface.registers),
        *interface.sizes,
    ]
    return bool(((state[..., counted] >= 0) & (state[..., counted] < limits)).all())
