"""Why an agent acts as it does on one observation: its messages, matches, auctions and winners.

`lcs explain`, `lcs play`, `lcs watch` and the browser all draw a cycle with the functions here.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from rich.columns import Columns
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.table import Table
from rich.text import Text

from lcs.arrays import Flags, Floats, Genes, Ints, Levels
from lcs.detectors.features import Feature
from lcs.masks import mask_within
from lcs.message_list import KEEP, Interface, MessageList
from lcs.policy import Policy, Pooling, state_after, unfold
from lcs.population import accepts, pack
from lcs.rules import Found, describe_offer, field_weights, named_outputs, record
from lcs.text import count, printable
from lcs.views.table import AUCTIONS, Rules, RuleTable
from lcs.views.text import ACCENT, View, abridged, fitting, in_turns, listing, plain

_WINNING = f"bold {ACCENT}"
_SHORT_FIELD = 12  # bits; a longer thermometer code is shown as its level
_SHORT_MESSAGE = 62  # characters, which fit one line
_SHORT_WINNER = 140  # characters; the auctions show a longer one
_SIZES = ((16, 5), (12, 4), (9, 3), (7, 2), (5, 2), (5, 1), (4, 1), (3, 1))  # rows of a list, and rules


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AuctionResult:
    """The auction for an effector or a register, or for several that share one. Its choices count from 0.

    Attributes
    ----------
    outputs
        The places, in `Interface.outputs`, of those that it sets.
    pooled
        Each choice's pooled bid, without the rules that bid for any action; -inf if it has no bid.
    common_bid
        What those rules add to every total.
    bidders
        The number of matching rules that bid for each choice.
    allowed
        Whether each choice may be taken, together with the winners of the other auctions.
    won
        The winning choice.
    """

    interface: Interface
    outputs: Ints
    pooled: Floats
    common_bid: float
    bidders: Ints
    allowed: Found
    won: int

    @property
    def name(self) -> str:
        return ", ".join(self.interface.outputs[output].name for output in self.outputs)

    @cached_property
    def ranking(self) -> Ints:
        """The choices from the winner down, with those that are masked last."""
        return np.lexsort((-self.pooled, ~self.allowed, np.arange(len(self.pooled)) != self.won))

    @property
    def winner(self) -> str:
        return self.describe(self.won)

    @property
    def runner_up(self) -> str | None:
        """The best of the other choices that are allowed and have a bid."""
        return None if self.margin is None else self.describe(self.ranking[1])

    @cached_property
    def margin(self) -> float | None:
        """The winner's lead over `runner_up`. None if there is no rival."""
        best = self.pooled[self.ranking[:2]]
        return float(best[0] - best[1]) if self.allowed.sum() > 1 and np.isfinite(best).all() else None

    @property
    def bids(self) -> dict[str, float | None]:
        """Each choice's total bid by name, in the order of `ranking`. None if it has no bid."""
        return {self.describe(choice): self.total(choice) for choice in self.ranking}

    @property
    def masked(self) -> list[str]:
        """The actions that are not allowed."""
        names = (
            self.interface.describe_offer(self._offer(choice))[0] for choice in np.flatnonzero(~self.allowed)
        )
        return list(dict.fromkeys(filter(None, names)))

    def total(self, choice: int) -> float | None:
        return float(self.pooled[choice]) + self.common_bid if np.isfinite(self.pooled[choice]) else None

    def settings(self, choice: Any) -> Ints:
        """Return what a choice sets each of `outputs` to."""
        return np.array(
            np.unravel_index(choice, [self.interface.outputs[output].size for output in self.outputs])
        )

    def describe(self, choice: int) -> str:
        return describe_offer(self.interface, self._offer(choice))

    def label(self, choice: int) -> str:
        """Name a choice's settings alone, in the order of `name`."""
        settings = zip(self.outputs, self.settings(choice), strict=True)
        return ", ".join(self.interface.outputs[output].label(setting) for output, setting in settings)

    def _offer(self, choice: Any) -> Genes:
        """Return the offer that bids for this choice alone."""
        genes = self.interface.any_action
        genes[self.outputs] = pack(self.settings(choice), self.settings(choice))
        return genes


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Explanation(View):
    """One cycle's auctions. Print it to read it.

    Attributes
    ----------
    readings, computed
        The observation, as one number a feature; and the value of each bred detector.
    levels
        The message list: the level of each of the policy's `fields`.
    matched
        The ids of the rules that match.
    pooled, forbidden, chosen
        Each choice's pooled bid, what a mask or a guard rules out, and each auction's winning choice. See
        `lcs.auction`.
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
        return describe_offer(self.policy.interface, pack(self.settings.astype(np.uint32), self.settings))

    @property
    def message(self) -> str:
        """The detectors' message in bits, spaced like `Rule.ternary`."""
        fields = zip(self.policy.fields, self.levels.tolist(), strict=True)
        bits = [feature.ternary(level, level) for feature, level in fields]
        return (" " if max(map(len, bits)) > 1 else "").join(filter(None, bits[: len(self.readings)]))

    @property
    def internal_message(self) -> str | None:
        """The bits that earlier cycles left in the registers, if there are any."""
        return " ".join(self.values("register").values()) or None

    @property
    def posts(self) -> str | None:
        """The next cycle's `internal_message`. A register that the winners keep holds its bits."""
        posts = []
        for place, held in enumerate(self.values("register").values(), len(self.policy.effectors.parts)):
            bits = self.policy.interface.outputs[place].label(self.settings[place])
            posts.append(held if bits == KEEP else bits)
        return " ".join(posts) or None

    @cached_property
    def origins(self) -> list[str]:
        """Where each field comes from. A bred detector that reads earlier cycles is "kept"."""
        interface = self.policy.interface
        origins = ["detectors"] * len(self.readings) + ["register"] * len(interface.registers)
        for feature in interface.detectors.bred:
            is_kept = feature.remembers or any(term.source >= len(self.readings) for term in feature.formula)
            origins.append("kept" if is_kept else "bred")
        return origins

    @cached_property
    def numbers(self) -> Floats:
        """The value of each field."""
        registers = self.levels[len(self.readings) :][: len(self.policy.interface.registers)]
        return np.concatenate([self.readings, registers, self.computed])

    def values(self, origin: str) -> dict[str, Any]:
        """Return, by name, the value of each field with this origin: a register's bits, or else a number."""
        return {
            feature.name: feature.label(self.levels[place])
            if origin == "register"
            else self.numbers.item(place)
            for place, feature in enumerate(self.policy.fields)
            if self.origins[place] == origin
        }

    @cached_property
    def auctions(self) -> list[AuctionResult]:
        """One for each effector and register, or for those that share one."""
        policy = self.policy
        coverage = policy.bidders.coverage
        offers = np.bincount(policy.distinct_offers[1][self.matched], minlength=len(coverage.auctions))
        bidders = np.bincount(coverage.choices, np.repeat(offers, np.diff(coverage.ends)), len(self.pooled))
        return [
            AuctionResult(
                interface=policy.interface,
                outputs=np.flatnonzero(policy.auctions.outputs.auction == number),
                pooled=self.pooled[start:stop],
                common_bid=self.common_bid,
                bidders=bidders[start:stop].astype(np.int64),
                allowed=(self.forbidden[start:stop] | self._ruled_out_by_others(number)) == 0,
                won=int(self.chosen[number] - start),
            )
            for number, (start, stop) in enumerate(itertools.pairwise(policy.auctions.first))
        ]

    def _ruled_out_by_others(self, auction: int) -> Any:
        """Flag the choices that a mask over combinations forbids beside the other auctions' winners."""
        first = self.policy.auctions.first
        combinations = self.forbidden[first[-1] :]
        if not len(combinations):
            return 0
        winners = (self.chosen - first[:-1]).tolist()
        winners[auction] = slice(None)
        return combinations.reshape(np.diff(first))[tuple(winners)]

    @cached_property
    def closest(self) -> AuctionResult:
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
    def matches(self) -> Rules:
        """The matching rules: by the rank of the best choice that each bids for, and then by weight."""
        coverage = self.policy.bidders.coverage
        ranks = np.concatenate([np.argsort(auction.ranking) for auction in self.auctions])
        best = np.full(len(coverage.auctions), len(ranks))  # by offer; that for any action stays last
        np.minimum.at(best, np.repeat(np.arange(len(best)), np.diff(coverage.ends)), ranks[coverage.choices])
        keys = -_weights(self.policy, self.matched), best[self.policy.distinct_offers[1][self.matched]]
        return Rules(self.policy).take(self.matched[np.lexsort(keys)])

    @cached_property
    def winner_ids(self) -> Ints:
        """The rules that pay for the winning choices. Where the best bid stands alone, one an auction."""
        policy = self.policy
        ids: Ints = self.matched[accepts(policy.offers[self.matched], self.settings).all(axis=1)]
        if policy.pooling != Pooling.SUM:
            ids = ids[~policy.bids_for_any[ids]]
        if policy.pooling == Pooling.BEST:
            ids = ids[np.argsort(-policy.bids[ids], kind="stable")]
            ids = ids[
                np.unique(
                    policy.bidders.coverage.auctions[policy.distinct_offers[1][ids]], return_index=True
                )[1]
            ]
        return ids

    @property
    def payments(self) -> Floats:
        """What each of `winner_ids` pays to the winners of the cycle before. Together it is the winning bid.

        In training, the learning rate and the discount scale these amounts.
        """
        bids = self.policy.bids[self.winner_ids]
        return bids * self.shares if self.policy.pooling == Pooling.MEAN else bids

    @cached_property
    def shares(self) -> Floats:
        """The fraction of the reward, and of the next payments, that each of `winner_ids` receives."""
        ids = self.winner_ids
        weights = self.policy.weights[ids]
        if self.policy.pooling == Pooling.SUM:  # a bid is R × strength, and the share goes by R²
            strengths = self.policy.statistics["strength"][ids]
            weights = np.divide(self.payments, strengths, out=np.ones(len(ids)), where=strengths != 0) ** 2
        return weights / float(weights.sum() or 1)

    @cached_property
    def common_bid(self) -> float:
        """What the rules that bid for any action add to every total."""
        shared = self.matched[self.policy.bids_for_any[self.matched]]
        return float(self.policy.bids[shared].sum()) if self.policy.pooling == Pooling.SUM else 0.0

    def to_json(self, matches: bool = True) -> dict[str, Any]:
        result = "winner", "runner_up", "margin", "bids"
        data = {
            "observation": _json(self.values("detectors")),
            "message": self.message,
            "internal_message": self.internal_message,
            "registers": self.values("register"),
            "bred": _json(self.values("bred")),
            "kept": _json(self.values("kept")),
            **{name: _json(getattr(self, name)) for name in ("action", "posts", "state", *result)},
            "masked": [name for auction in self.auctions for name in auction.masked],
            "guards": self.guards,
            "auctions": [{name: getattr(a, name) for name in ("name", *result)} for a in self.auctions],
        }
        if matches:
            data["matches"] = list(map(record, self.matches))
        return data

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        return report(self)


def _weights(policy: Policy, ids: Ints) -> Floats:
    """Rate rules by how much they move the totals that they bid for."""
    if policy.pooling == Pooling.MEAN:
        return policy.weights[ids]
    return np.abs(policy.bids[ids]) if policy.pooling == Pooling.SUM else policy.bids[ids]


def _json(value: Any) -> Any:
    """Turn numbers, however they are nested, into what JSON can hold."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _json(part) for key, part in value.items()}
    if isinstance(value, tuple | list):
        return list(map(_json, value))
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def explain(policy: Policy, observation: Any, state: Any = None, action_mask: Any = None) -> Explanation:
    """Hold the auctions that `Agent.predict` would, for one observation, and keep their record."""
    if policy.auctioneer.read(observation) is not None:
        raise ValueError(f"explain takes one observation, not a batch: {observation!r:.80}")
    mask = mask_within(observation) if action_mask is None else action_mask
    return explain_readings(policy, policy.auctioneer.readings, state, mask)


def explain_readings(policy: Policy, readings: Any, state: Any = None, mask: Any = None) -> Explanation:
    """As `explain`, for an observation that is already one number a feature."""
    message_list = policy.auctioneer.cycle.message_list
    message_list.recall[:], message_list.settings[:] = unfold(policy.interface, message_list, state, None, ())
    policy.auctioneer.readings[:] = readings
    policy.auctioneer.decide(mask)
    return last_cycle(policy, mask)


def last_cycle(policy: Policy, mask: Any) -> Explanation:
    """Record the cycle that this thread has just run, with this mask."""
    cycle = policy.auctioneer.cycle
    return Explanation(
        **posted(policy.interface, cycle.message_list),
        policy=policy,
        levels=cycle.messages.copy(),
        matched=cycle.slots[: np.bitwise_count(cycle.matched).sum()].copy(),
        pooled=cycle.totals[0].copy(),
        forbidden=cycle.forbidden.copy(),
        chosen=cycle.chosen.copy(),
        guards=policy.auctioneer.guards(mask),
    )


def posted(interface: Interface, message_list: MessageList) -> dict[str, Any]:
    """Copy the attributes of an `Explanation` that a message list holds."""
    return {
        "readings": message_list.readings[: len(interface.detectors.features)].copy(),
        "computed": message_list.computed.copy(),
        "settings": message_list.settings.copy(),
        "state": state_after(interface, message_list.recall.copy(), message_list.settings),
    }


def report(
    cycle: Explanation, rows: int | None = 16, top: int | None = 5, raw: bool = False
) -> Iterator[RenderableType]:
    """Yield the whole report, with `rows` in each list and `top` rules for each of two choices, or all."""
    yield verdict(cycle, whole=rows is None)
    lists = [message_list(cycle, rows, ranges=True), auction_list(cycle, rows)]
    if rows:
        yield Group("", Columns(lists, (0, 4)))
    else:
        if len(cycle.auctions) > 1:
            lists += [_choice_list(auction, None) for auction in cycle.auctions]
        yield Group("", *(Group(table, "") for table in lists))
    if cycle.message and (raw or len(cycle.message) <= _SHORT_MESSAGE):
        yield Text(f"Detector message: {cycle.message}", overflow="fold")
    yield plain(f"{count(len(cycle.matched), 'rule')} matched. {AUCTIONS[cycle.policy.pooling]}")
    if cycle.common_bid:
        yield plain(f"Each total includes {cycle.common_bid:.5g} from rules that bid for any action.")
    if len(cycle.matched):
        yield Group("", leading_matches(cycle, top, raw))


def screenful(cycle: Explanation, console: Console, raw: bool = False) -> RenderableType:
    """Return as much of the report as fits the screen. If none does, repeat the verdict at its end."""
    reports = (Group(*report(cycle, rows, top, raw)) for rows, top in _SIZES)
    last = Group(*report(cycle, *_SIZES[-1], raw), verdict(cycle))
    return fitting(console, itertools.chain(reports, [last]), spare=2)


def verdict(cycle: Explanation, reason: str = "", whole: bool = False) -> Text:
    """Say in a sentence what won, and why: by default, by how much. A long winner is cut, unless `whole`."""
    name = cycle.winner
    if len(name) > _SHORT_WINNER and not whole:
        name = f"{name[: _SHORT_WINNER // 2].rpartition(', ')[0]}, …"
    return Text.assemble("Winner: ", plain(name, _WINNING), f"; {printable(reason or _reason(cycle))}.")


def _reason(cycle: Explanation) -> str:
    if overruling := [guard for guard, overruled in cycle.guards.items() if overruled]:
        return f"the rules were overruled by a guard: {'; '.join(overruling)}"
    if not any(auction.bidders[auction.allowed].any() for auction in cycle.auctions):
        return "no rule bids, so it is the first action allowed"
    if cycle.margin is None:
        return "it has no rival"
    subject = "it" if len(cycle.auctions) == 1 else f"in the closest auction, {cycle.closest.winner}"
    if cycle.margin:
        return f"{subject} leads {cycle.runner_up} by {cycle.margin:.3g}"
    return f"{subject} ties with {cycle.runner_up}, and comes first"


def message_line(cycle: Explanation) -> str:
    """Put the message list on one line."""
    return ", ".join(map(field_equals, cycle.policy.fields, cycle.numbers))


def field_equals(feature: Feature, number: float) -> str:
    return f"{feature.name} = {_value(feature, number)}"


def _value(feature: Feature, number: float) -> str:
    return feature.label(int(number) - feature.start) if feature.thresholds is None else f"{number:z.4g}"


def message_list(cycle: Explanation, rows: int | None, ranges: bool = False) -> Table:
    """List each field's value, and its bits or, if `ranges`, the range that its level stands for."""
    fields = cycle.policy.fields
    ranges = ranges and any(feature.thresholds is not None for feature in fields)
    is_mixed = cycle.origins[-1] != "detectors"  # the detectors' fields come first
    lines = []
    for place in sorted(abridged(_most_tested(cycle), rows)):
        feature = fields[place]
        level = cycle.levels.item(place)
        code = feature.ternary(level, level)
        if ranges and feature.thresholds is not None:
            code = replace(feature, name="x").describe(level, level) or "any"
        elif feature.ordered and len(code) > _SHORT_FIELD:
            code = f"{level} of {len(code)}"
        origin = [cycle.origins[place]] if is_mixed else []
        lines.append((feature.name, *origin, _value(feature, cycle.numbers[place]), code))
    headings = "message list", *["from"] * is_mixed, "value", "read as" if ranges else "bits"
    return listing(*headings, words=1 + is_mixed, rows=lines, total=len(fields))


def _most_tested(cycle: Explanation) -> list[int]:
    """Rank the fields by the weight of the winners that test them, taking from each origin in turn."""
    policy = cycle.policy
    ids = cycle.winner_ids[~policy.bids_for_any[cycle.winner_ids]]
    order = np.argsort(-field_weights(policy, ids, np.abs(_weights(policy, ids))), kind="stable")
    return in_turns(order.tolist(), cycle.origins.__getitem__)


def auction_list(cycle: Explanation, rows: int | None) -> Table:
    """List the choices of a single auction, or else a line for each auction."""
    if len(cycle.auctions) == 1:
        return _choice_list(cycle.auctions[0], rows)
    lines: list[tuple[str | Text, ...]] = []
    for auction in abridged(cycle.auctions, rows):
        rival = () if auction.margin is None else (auction.label(auction.ranking[1]), f"{auction.margin:.3g}")
        lines.append((auction.name, plain(auction.label(auction.won), _WINNING), *rival))
    return listing("auctions", "winner", "next", "lead", words=3, rows=lines, total=len(cycle.auctions))


def _choice_list(auction: AuctionResult, rows: int | None) -> Table:
    """List the choices from the winner down. Several effectors are named once, in the heading."""
    effectors = auction.interface.effectors
    is_brief = len(effectors.parts) > 1 and not effectors.combination_names
    lines = []
    for choice in abridged(auction.ranking.tolist(), rows):
        name = auction.label(choice) if is_brief else auction.describe(choice)
        bid = "none" if (total := auction.total(choice)) is None else f"{total:z.5g}"
        marker, style = (">", _WINNING) if choice == auction.won else (" ", "")
        if not auction.allowed[choice]:
            bid = "ruled out" if auction.interface.guards else "masked"
            style = "dim"
        lines.append(
            [plain(cell, style) for cell in (f"{marker} {name}", f"{auction.bidders[choice]:,}", bid)]
        )
    heading = f"auction: {auction.name}" if is_brief else "auction"
    return listing(heading, "rules", "bid", rows=lines, total=len(auction.ranking))


def leading_matches(cycle: Explanation, top: int | None, raw: bool = False) -> RuleTable:
    """Tabulate the `top` matching rules for the winners and for the runner-up; all of them if None.

    Where bids are pooled, a rule whose range holds both does not decide between them, and so comes later.
    """
    policy = cycle.policy
    matches = cycle.matches
    if top and len(matches) > 2 * top:
        ids = matches.ids
        offers = policy.offers[ids]
        wins = ~policy.bids_for_any[ids] & accepts(offers, cycle.settings).all(axis=1)
        rivals = np.zeros(len(ids), bool)
        if cycle.margin is not None:
            closest = cycle.closest
            rivals = accepts(offers[:, closest.outputs], closest.settings(closest.ranking[1])).all(axis=1)
            rivals &= named_outputs(policy, offers)[:, closest.outputs].any(axis=1)
        winners = ids[wins][np.argsort(rivals[wins] & (policy.pooling != Pooling.BEST), kind="stable")]
        matches = matches.take([*winners[:top], *ids[rivals & ~wins][:top]] or ids[:top])
    columns = {"bid": matches.column("bid")}
    if policy.pooling == Pooling.MEAN:
        columns["weight"] = policy.weights[matches.ids]
    return RuleTable(matches, raw, columns, out_of=len(cycle.matched))
