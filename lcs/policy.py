"""A policy is a frozen set of rules with their detectors and effectors. Every kind of agent yields one."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ga.support.compiled import Held, bind_held
from lcs.arrays import Flags, Floats, Genes, Ints, Levels
from lcs.auction.choices import Auctions, arrange, joined_by, list_choices
from lcs.auction.decision import Bidders, Floor, Pooling, decide, decide_batch
from lcs.auction.guarding import Warden
from lcs.auction.masks import Masks
from lcs.detectors.detection import Detectors
from lcs.detectors.features import Feature
from lcs.effectors.parts import Effectors
from lcs.guards import forbidden_offers
from lcs.message_list import STEPS, Body, new_board
from lcs.population.store import check_conditions, enter, new_population, unpack

STATISTICS = ("strength", "specificity", "use")


@dataclass(frozen=True, eq=False, kw_only=True)
class Policy:
    """Rules that act without learning or exploring.

    Attributes
    ----------
    conditions
        (rules, fields) genes; see `lcs.population.store`.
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

    body: Body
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
        if shapes != ((rules, len(self.fields)), (rules, len(self.sizes)), *[(rules,)] * len(columns)):
            raise ValueError("the rules' arrays differ in length")
        if not all(np.isfinite(column).all() for column in columns) or set(STATISTICS) - set(self.statistics):
            raise ValueError("a rule's bid or statistic is missing or not finite")
        check_conditions(self.fields, self.conditions)
        low, high = unpack(self.offers)
        if (low > high).any() or (high >= self.sizes).any():
            raise ValueError("a rule offers an action or message that does not exist")

    def __len__(self) -> int:
        return len(self.offers)

    def select(self, rules: Ints) -> "Policy":
        """Return these rules, each as often as it is listed."""
        arrays = {name: getattr(self, name)[rules] for name in ("conditions", "offers", "bids", "weights")}
        return replace(self, **arrays, statistics={name: row[rules] for name, row in self.statistics.items()})

    @property
    def detectors(self) -> Detectors:
        return self.body.detectors

    @property
    def effectors(self) -> Effectors:
        return self.body.effectors

    @property
    def fields(self) -> tuple[Feature, ...]:
        return self.body.fields

    @property
    def sizes(self) -> list[int]:
        """The number of settings of each output."""
        return [output.size for output in self.body.outputs]

    @cached_property
    def bids_for_any(self) -> Any:
        """Whether each rule adds its bid to every action alike."""
        return (self.offers == np.array(self.sizes) - 1).all(axis=1)

    @cached_property
    def menu(self) -> tuple[Genes, Ints]:
        """The different offers, and each rule's place among them."""
        rows = np.ascontiguousarray(self.offers, np.uint32).view(f"V{4 * len(self.sizes)}").ravel()
        _, first, places = np.unique(rows, return_index=True, return_inverse=True)
        return self.offers[first], places.astype(np.int64)

    @cached_property
    def auctions(self) -> Auctions:
        """Where bids add up, sharing an auction changes no winner, so parts that a guard ties share one."""
        tied = forbidden_offers(self.body.guards if self.pooling == Pooling.SUM else (), self.body.outputs)
        return arrange(self.sizes, joined_by(np.vstack([self.menu[0], tied]), self.sizes))

    @cached_property
    def bidders(self) -> Bidders:
        population = new_population(self.fields, len(self))
        population.conditions[: len(self)], population.offers[: len(self)] = self.conditions, self.menu[1]
        enter(population, np.arange(len(self)))
        bids, weights = np.array([self.bids, self.weights], np.float64)
        menu = list_choices(self.auctions, self.menu[0])
        return Bidders(population, self.auctions, menu, bids, weights, int(self.pooling))

    @property
    def auctioneer(self) -> "Auctioneer":
        """This thread's auctioneer."""
        try:
            return self._local.auctioneer  # type: ignore[no-any-return]
        except AttributeError:
            self._local.auctioneer = Auctioneer(self)
            return self.auctioneer


class Auctioneer:
    """Holds a policy's auctions. After a cycle, `floor` shows its messages, matches and totals.

    To play: `begin` an episode, and at each step `read` the observation and pass `decide()` to `action`.
    """

    def __init__(self, policy: Policy) -> None:
        self._policy, body = policy, policy.body
        words, board = len(policy.bidders.population.alive), new_board(body)
        self.masks = Masks(body.effectors, policy.auctions)
        self.floor = Floor(
            board=board,
            forbidden=np.zeros(self.masks.choices, np.uint8),
            messages=np.zeros(len(policy.fields), np.uint16),
            matched=np.zeros(words, np.uint64),
            slots=np.zeros(words * 64, np.int64),
            totals=np.zeros((2, self.masks.choices)),
            chosen=np.zeros(len(policy.auctions.first) - 1, np.int64),
        )
        self._hold()
        self._warden = Warden(body, policy.auctions) if body.guards else None
        self._masked = self._always_masked = policy.needs_mask or bool(body.guards)
        self.readings = board.readings[: len(body.detectors.features)]
        self.read = body.detectors.layout.reader(self.readings)
        self.action = body.effectors.actor(board.settings)

    def begin(self) -> None:
        """Forget the episode so far."""
        self.floor.board.recall[STEPS] = 0

    def decide(self, action_mask: Any = None) -> int:
        """Run a cycle on the observation last passed to `read`, and return the first output's setting."""
        if action_mask is not None or self._masked:
            flags = self.forbidden(self.readings[None], action_mask, ())
            self.floor.forbidden[:] = flags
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
        if self._warden is None:
            return {}
        overruling = self._warden.overruling(self.floor.totals[0], self._mask(action_mask, ()))
        return {self._policy.body.guards[guard].text: guard in overruling for guard in self._warden.holding()}

    def _mask(self, action_mask: Any, batch: tuple[int, ...]) -> Flags:
        if action_mask is not None:
            return self.masks.forbidden(action_mask, batch)
        if self._policy.needs_mask:
            raise ValueError("these rules rely on an action mask to stay safe: pass action_mask=")
        return np.zeros((*batch, self.masks.choices), np.uint8)

    def forbidden(self, readings: Floats, action_mask: Any, batch: tuple[int, ...]) -> Flags:
        """Return (*batch, flags): what the mask and the guards rule out on these rows of readings."""
        flags = self._mask(action_mask, batch)
        if self._warden is not None:
            flags = self._warden.restrain(readings, flags if batch else flags[None])
            flags = flags if batch else flags[0]
        if flags.shape[-1] != len(self.floor.forbidden):
            self.floor = self.floor._replace(forbidden=np.zeros(flags.shape[-1], np.uint8))
            self._hold()
        return flags

    def _hold(self) -> None:
        self._held = Held((self._policy.bidders, self.floor))
        self._decide = bind_held(decide, self._held)
