"""Why an agent acts as it does on one observation: its messages, matches, auctions and winners."""

import copy
import itertools
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lcs.analysis.contest import Contest
from lcs.analysis.rules import RuleSet, describe_offer, record
from lcs.arrays import Flags, Floats, Ints, Levels
from lcs.auction.choices import AUCTION
from lcs.auction.decision import Pooling
from lcs.auction.masks import mask_within
from lcs.message_list import KEEP, Body
from lcs.policy import Policy
from lcs.population.store import accepts, pack
from lcs.prediction import state_after, unfold

DETECTORS, REGISTER, BRED, KEPT = "detectors", "register", "bred", "kept"  # where a field comes from


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Decision:
    """One cycle's auctions.

    Attributes
    ----------
    readings, computed
        The observation, as one number a feature; and the value of each bred detector.
    levels
        The message list: the level of each of the policy's `fields`.
    matched
        The ids of the rules that match.
    pooled, forbidden, chosen
        Each choice's pooled bid, what the `mask` rules out, and each auction's winning choice. See
        `lcs.auction.choices`.
    settings
        What the winners set each effector and register to.
    state
        What is left for the next cycle, as `predict` returns it.
    guards
        The guards that hold, each with whether it overruled what the rules would have chosen.
    """

    policy: Policy
    readings: Floats
    computed: Floats
    levels: Levels
    matched: Ints
    pooled: Floats
    mask: Any
    forbidden: Flags
    chosen: Ints
    settings: Levels
    state: Any
    guards: dict[str, bool]

    @property
    def action(self) -> Any:
        """The action, as `predict` returns it."""
        return self.policy.effectors.action(self.settings)

    @property
    def winner(self) -> str:
        """The whole action and what is posted, in words."""
        return describe_offer(self.policy.body, self._offer)

    @property
    def message(self) -> str:
        """The detectors' message in bits, spaced like `Rule.ternary`."""
        fields = zip(self.policy.fields, self.levels.tolist(), strict=True)
        bits = [feature.ternary(level, level) for feature, level in fields]
        return (" " if max(map(len, bits)) > 1 else "").join(filter(None, bits[: len(self.readings)]))

    @property
    def internal_message(self) -> str | None:
        """The bits that earlier cycles left in the registers, if there are any."""
        return " ".join(self.values(REGISTER).values()) or None

    @property
    def posts(self) -> str | None:
        """The next cycle's `internal_message`. A register that the winners keep holds its bits."""
        outputs = self.policy.body.outputs
        places, held = range(len(self.policy.effectors.parts), len(outputs)), self.values(REGISTER).values()
        posted = (outputs[place].label(self.settings[place]) for place in places)
        return " ".join(old if new == KEEP else new for new, old in zip(posted, held, strict=True)) or None

    def values(self, origin: str) -> dict[str, Any]:
        """Return, by name, the value of each field with this origin: a register's bits, or else a number."""
        fields, sources = self.policy.fields, origins(self.policy.body)
        return {
            fields[place].name: fields[place].label(self.levels[place]) if origin == REGISTER else number
            for place, number in enumerate(self.numbers.tolist())
            if sources[place] == origin
        }

    @cached_property
    def numbers(self) -> Floats:
        """The value of each field."""
        registers = self.levels[len(self.readings) :][: len(self.policy.body.registers)]
        return np.concatenate([self.readings, registers, self.computed])

    @cached_property
    def auctions(self) -> list[Contest]:
        """One for each effector and register, or for those that share one."""
        policy, menu = self.policy, self.policy.bidders.menu
        first, owners = policy.auctions.first.tolist(), policy.auctions.outputs[:, AUCTION]
        offers = np.bincount(policy.menu[1][self.matched], minlength=len(menu.auctions))
        bidders = np.bincount(menu.choices, np.repeat(offers, np.diff(menu.ends)), first[-1])
        return [
            Contest(
                body=policy.body,
                outputs=np.flatnonzero(owners == number).tolist(),
                pooled=self.pooled[start:stop],
                common_bid=self.common_bid,
                bidders=bidders[start:stop].astype(np.int64),
                allowed=self._allowed(number),
                won=int(self.chosen[number]) - start,
            )
            for number, (start, stop) in enumerate(itertools.pairwise(first))
        ]

    @cached_property
    def closest(self) -> Contest:
        """The auction that was won by the least."""
        return min(self.auctions, key=lambda auction: math.inf if auction.margin is None else auction.margin)

    @property
    def runner_up(self) -> str | None:
        """The choice that came nearest to winning an auction."""
        return self.closest.runner_up

    @property
    def margin(self) -> float | None:
        """How far `runner_up` fell short. None if no winner has a rival."""
        return self.closest.margin

    @property
    def bids(self) -> dict[str, float | None]:
        """Each choice's total bid by name, auction after auction. None if it has no bid."""
        return {name: bid for auction in self.auctions for name, bid in auction.bids.items()}

    @property
    def matches(self) -> RuleSet:
        """The matching rules: the winners first, then by the best choice that each bids for, and by sway."""
        menu, ranks = self.policy.bidders.menu, [np.argsort(auction.ranking) for auction in self.auctions]
        standing = np.full(len(menu.auctions), len(self.pooled))  # any action last
        offers = np.repeat(np.arange(len(standing)), np.diff(menu.ends))
        np.minimum.at(standing, offers, np.concatenate(ranks)[menu.choices])
        keys = -self.sway(self.matched), standing[self.policy.menu[1][self.matched]]
        return RuleSet(self.policy).take(self.matched[np.lexsort(keys)])

    @cached_property
    def winner_ids(self) -> Ints:
        """The rules that pay for the winning choices. Where the best bid stands alone, one an auction."""
        policy = self.policy
        ids: Ints = self.matched[accepts(policy.offers[self.matched], self.settings).all(axis=1)]
        if policy.pooling != Pooling.SUM:
            ids = ids[~policy.bids_for_any[ids]]
        if policy.pooling == Pooling.BEST:
            ids = ids[np.argsort(-policy.bids[ids], kind="stable")]
            ids = ids[np.unique(policy.bidders.menu.auctions[policy.menu[1][ids]], return_index=True)[1]]
        return ids

    @cached_property
    def common_bid(self) -> float:
        """What the rules that bid for any action add to every total."""
        shared = self.matched[self.policy.bids_for_any[self.matched]]
        return float(self.policy.bids[shared].sum()) if self.policy.pooling == Pooling.SUM else 0.0

    def sway(self, ids: Ints) -> Floats:
        """Rate rules by how much they move the totals that they bid for."""
        policy = self.policy
        if policy.pooling == Pooling.MEAN:
            return policy.weights[ids]
        return np.abs(policy.bids[ids]) if policy.pooling == Pooling.SUM else policy.bids[ids]

    def to_json(self, matches: bool = True) -> dict[str, Any]:
        return {
            "observation": _plain(self.values(DETECTORS)),
            "message": self.message,
            "internal_message": self.internal_message,
            "registers": self.values(REGISTER),
            "bred": _plain(self.values(BRED)),
            "kept": _plain(self.values(KEPT)),
            "action": _plain(self.action),
            "posts": self.posts,
            "state": _plain(self.state),
            **{name: getattr(self, name) for name in ("winner", "runner_up", "margin", "bids")},
            "masked": [name for auction in self.auctions for name in auction.masked],
            "guards": self.guards,
            "auctions": [auction.to_json() for auction in self.auctions],
            **({"matches": [record(rule) for rule in self.matches]} if matches else {}),
        }

    @property
    def _offer(self) -> Any:
        return pack(self.settings.astype(np.uint32), self.settings)

    def _allowed(self, auction: int) -> NDArray[np.bool_]:
        first = self.policy.auctions.first
        barred = self.forbidden[first[auction] : first[auction + 1]]
        if len(self.forbidden) > first[-1]:  # a mask over combinations
            place: list[Any] = (self.chosen - first[:-1]).tolist()
            place[auction] = slice(None)
            barred = barred | self.forbidden[first[-1] :].reshape(np.diff(first))[tuple(place)]
        return np.asarray(barred == 0)


def origins(body: Body) -> list[str]:
    """Say where each field comes from. A bred detector that reads earlier cycles is `KEPT`."""
    features = len(body.detectors.features)
    bred = (
        KEPT if any(term.kind.remembers or term.source >= features for term in feature.formula) else BRED
        for feature in body.detectors.bred
    )
    return [*[DETECTORS] * features, *[REGISTER] * len(body.registers), *bred]


def explain(policy: Policy, observation: Any, state: Any = None, action_mask: Any = None) -> Decision:
    """Hold the auctions that `Agent.predict` would, for one observation, and keep their record."""
    auctioneer = policy.auctioneer
    if auctioneer.read(observation) is not None:
        raise ValueError(f"explain takes one observation, not a batch: {observation!r:.80}")
    mask = mask_within(observation) if action_mask is None else action_mask
    return explain_readings(policy, auctioneer.readings, state, mask)


def explain_readings(policy: Policy, readings: Any, state: Any = None, action_mask: Any = None) -> Decision:
    """As `explain`, for an observation that is already one number a feature.

    An episode that this thread is playing with the same policy goes on as if nothing had been asked.
    """
    auctioneer, board = policy.auctioneer, policy.auctioneer.floor.board
    playing = board.recall.copy(), board.settings.copy()
    try:
        board.recall[:], board.settings[:] = unfold(policy.body, board, state, None, ())
        auctioneer.readings[:] = readings
        auctioneer.decide(action_mask)
        return last_decision(policy, action_mask)
    finally:
        board.recall[:], board.settings[:] = playing


def last_decision(policy: Policy, mask: Any) -> Decision:
    """Record the cycle that this thread has just run, with this mask."""
    floor = policy.auctioneer.floor
    return Decision(
        policy=policy,
        readings=policy.auctioneer.readings.copy(),
        computed=floor.board.computed.copy(),
        levels=floor.messages.copy(),
        matched=floor.slots[: int(np.bitwise_count(floor.matched).sum())].copy(),
        pooled=floor.totals[0].copy(),
        mask=copy.deepcopy(mask),
        forbidden=floor.forbidden.copy(),
        chosen=floor.chosen.copy(),
        settings=floor.board.settings.copy(),
        state=state_after(policy.body, floor.board.recall, floor.board.settings),
        guards=policy.auctioneer.guards(mask),
    )


def _plain(value: Any) -> Any:
    """Turn numbers, however they are nested, into what JSON can hold."""
    if isinstance(value, dict):
        return {key: _plain(part) for key, part in value.items()}
    if isinstance(value, tuple | list | np.ndarray):
        return [_plain(part) for part in value]
    value = value.item() if isinstance(value, np.generic) else value
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
