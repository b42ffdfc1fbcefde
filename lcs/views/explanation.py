"""Why an agent acts as it does on one observation: its messages, matches, auctions and winners."""

from __future__ import annotations

import copy
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rich.columns import Columns
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.table import Table
from rich.text import Text

from lcs.arrays import Flags, Floats, Genes, Ints, Levels
from lcs.auction.choices import AUCTION
from lcs.auction.decision import Pooling
from lcs.auction.masks import mask_within
from lcs.detectors.features import Feature
from lcs.message_list import KEEP, Body
from lcs.policy import Policy
from lcs.population.store import accepts, pack, unpack
from lcs.prediction import state_after, unfold
from lcs.rules import describe_offer, record
from lcs.views.table import AUCTIONS, Rules, RuleTable, feature_weights
from lcs.views.text import ACCENT, View, count, fitting, listing, plain, printable

DETECTORS, REGISTER, BRED, KEPT = "detectors", "register", "bred", "kept"  # where a field comes from


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Explanation(View):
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
    def matches(self) -> Rules:
        """The matching rules: the winners first, then by the best choice that each bids for, and by sway."""
        menu, ranks = self.policy.bidders.menu, [np.argsort(auction.ranking) for auction in self.auctions]
        standing = np.full(len(menu.auctions), len(self.pooled))  # any action last
        offers = np.repeat(np.arange(len(standing)), np.diff(menu.ends))
        np.minimum.at(standing, offers, np.concatenate(ranks)[menu.choices])
        keys = -self.sway(self.matched), standing[self.policy.menu[1][self.matched]]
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

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        return report(self)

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


def explain(policy: Policy, observation: Any, state: Any = None, action_mask: Any = None) -> Explanation:
    """Hold the auctions that `Agent.predict` would, for one observation, and keep their record."""
    auctioneer = policy.auctioneer
    if auctioneer.read(observation) is not None:
        raise ValueError(f"explain takes one observation, not a batch: {observation!r:.80}")
    mask = mask_within(observation) if action_mask is None else action_mask
    return explain_readings(policy, auctioneer.readings, state, mask)


def explain_readings(
    policy: Policy, readings: Any, state: Any = None, action_mask: Any = None
) -> Explanation:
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


def last_decision(policy: Policy, mask: Any) -> Explanation:
    """Record the cycle that this thread has just run, with this mask."""
    floor = policy.auctioneer.floor
    return Explanation(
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


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Contest:
    """The auction for an effector or a register, or for several that share one. Its choices count from 0.

    Attributes
    ----------
    outputs
        The places, in `Body.outputs`, of those that it sets.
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

    body: Body
    outputs: list[int]
    pooled: Floats
    common_bid: float
    bidders: Ints
    allowed: NDArray[np.bool_]
    won: int

    @property
    def name(self) -> str:
        return ", ".join(self.body.outputs[output].name for output in self.outputs)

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
        if self.allowed.sum() < 2 or not np.isfinite(self.pooled[self.ranking[:2]]).all():
            return None
        return float(self.pooled[self.won] - self.pooled[self.ranking[1]])

    @property
    def bids(self) -> dict[str, float | None]:
        """Each choice's total bid by name, in the order of `ranking`. None if it has no bid."""
        return {self.describe(choice): self.total(choice) for choice in self.ranking}

    @property
    def masked(self) -> list[str]:
        """The actions that are not allowed."""
        names = (self.body.describe_offer(self.offer(int(c)))[0] for c in np.flatnonzero(~self.allowed))
        return list(dict.fromkeys(filter(None, names)))

    def total(self, choice: int) -> float | None:
        return float(self.pooled[choice]) + self.common_bid if np.isfinite(self.pooled[choice]) else None

    def offer(self, choice: int) -> Genes:
        """Return the offer that bids for this choice alone."""
        sizes = np.array([output.size for output in self.body.outputs], np.uint32)
        settings, genes = np.array(np.unravel_index(choice, sizes[self.outputs])), sizes - 1
        genes[self.outputs] = pack(settings, settings)
        return genes

    def describe(self, choice: int) -> str:
        return describe_offer(self.body, self.offer(choice))

    def label(self, choice: int) -> str:
        """Name a choice's settings alone, in the order of `name`."""
        settings = unpack(self.offer(choice))[0]
        return ", ".join(self.body.outputs[output].label(settings[output]) for output in self.outputs)

    def to_json(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("name", "winner", "runner_up", "margin", "bids")}


def stakes(auction: Explanation) -> Floats:
    """Return what each of `winner_ids` pays. Together they pay the winning bid."""
    bids: Floats = auction.policy.bids[auction.winner_ids]
    return bids * shares(auction) if auction.policy.pooling == Pooling.MEAN else bids


def shares(auction: Explanation) -> Floats:
    """Return the fraction of the winners' income that each of `winner_ids` receives."""
    policy, ids = auction.policy, auction.winner_ids
    weights = policy.weights[ids]
    if policy.pooling == Pooling.SUM:  # a bid is R × strength, and income is shared by R²
        strengths = policy.statistics["strength"][ids]
        weights = np.divide(policy.bids[ids], strengths, out=np.ones(len(ids)), where=strengths != 0) ** 2
    fractions: Floats = weights / (weights.sum() or 1.0)
    return fractions


_SHORT_FIELD = 12  # bits; a longer thermometer code is shown as its level
_SHORT_MESSAGE = 62  # characters, which fit one line
_SHORT_WINNER = 140  # characters; the auctions show a longer one
_SIZES = ((16, 5), (12, 4), (9, 3), (7, 2), (5, 2), (5, 1), (4, 1), (3, 1))  # rows of a list, and rules


def report(
    explanation: Explanation, rows: int | None = 16, top: int | None = 5, raw: bool = False
) -> Iterator[RenderableType]:
    """Yield the whole account, with `rows` in each list and `top` rules for each of two choices, or all."""
    yield from (verdict(explanation, whole=rows is None), "")
    lists = [message_list(explanation, rows, ranges=True), auctions(explanation, rows)]
    if rows is None and len(explanation.auctions) > 1:
        lists += [_choices(auction, None) for auction in explanation.auctions]
    yield (
        Group(*(part for table in lists for part in (table, ""))) if rows is None else Columns(lists, (0, 4))
    )
    if explanation.message and (raw or len(explanation.message) <= _SHORT_MESSAGE):
        yield Text(f"Detector message: {explanation.message}", overflow="fold")
    yield plain(f"{count(len(explanation.matched), 'rule')} matched. {AUCTIONS[explanation.policy.pooling]}")
    if explanation.common_bid:
        yield plain(f"Each total includes {explanation.common_bid:.5g} from rules that bid for any action.")
    if len(explanation.matched):
        yield from ("", leading_matches(explanation, top, raw))


def screenful(explanation: Explanation, console: Console, raw: bool = False) -> RenderableType:
    """Return as much of the account as fits the screen. If none does, repeat the verdict at its end."""
    accounts = (Group(*report(explanation, rows, top, raw)) for rows, top in _SIZES)
    last = Group(*report(explanation, *_SIZES[-1], raw), verdict(explanation))
    return fitting(console, itertools.chain(accounts, [last]), spare=2)


def verdict(explanation: Explanation, whole: bool = False) -> Text:
    """Say in a sentence what won, and by how much."""
    closest = explanation.closest
    margin, rival = closest.margin, printable(closest.runner_up or "")
    subject = (
        "it" if len(explanation.auctions) == 1 else f"in the closest auction, {printable(closest.winner)}"
    )
    if overruling := [printable(guard) for guard, decided in explanation.guards.items() if decided]:
        reason = f"the rules were overruled by a guard: {'; '.join(overruling)}"
    elif not any(auction.bidders[auction.allowed].any() for auction in explanation.auctions):
        reason = "no rule bids, so it is the first action allowed"
    elif margin is None:
        reason = "it has no rival"
    elif margin:
        reason = f"{subject} leads {rival} by {margin:.3g}"
    else:
        reason = f"{subject} ties with {rival}, and comes first"
    return winner(explanation, reason, whole)


def winner(explanation: Explanation, reason: str, whole: bool = False) -> Text:
    name = explanation.winner
    if len(name) > _SHORT_WINNER and not whole:
        name = f"{name[: _SHORT_WINNER // 2].rpartition(', ')[0]}, …"
    return Text.assemble("Winner: ", plain(name, f"bold {ACCENT}"), f"; {reason}.")


def observed(explanation: Explanation) -> str:
    """Put the message list on one line."""
    pairs = zip(explanation.policy.fields, values(explanation), strict=True)
    return ", ".join(f"{feature.name} = {value}" for feature, value in pairs)


def values(explanation: Explanation) -> list[str]:
    """Put the value of each field into words."""
    fields = zip(explanation.policy.fields, explanation.levels.tolist(), explanation.numbers, strict=True)
    return [f.label(level) if f.thresholds is None else f"{number:z.4g}" for f, level, number in fields]


def message_list(explanation: Explanation, rows: int | None, ranges: bool = False) -> Table:
    """List each field's value, and its bits or, if `ranges`, the range that its level stands for."""
    fields, words, sources = explanation.policy.fields, values(explanation), origins(explanation.policy.body)
    ranges, mixed = ranges and any(f.thresholds is not None for f in fields), sources[-1] != DETECTORS
    table = listing(
        "message list", *["from"] * mixed, "value", "read as" if ranges else "bits", words=1 + mixed
    )
    places = range(len(fields)) if rows is None or len(fields) <= rows else _telling(explanation, rows - 1)
    for place in places:
        feature, level = fields[place], int(explanation.levels[place])
        code = feature.ternary(level, level)
        if ranges and feature.thresholds is not None:
            code = _range(feature, level)
        elif feature.ordered and len(code) > _SHORT_FIELD:
            code = f"{level} of {len(code)}"
        table.add_row(*map(plain, (feature.name, *[sources[place]] * mixed, words[place], code)))
    if len(places) < len(fields):
        table.add_row(plain(f"… {len(fields) - len(places):,} more", "dim"))
    return table


def _range(feature: Feature, level: int) -> str:
    """Say which readings a measured feature's level stands for."""
    if feature.values:
        return feature.label(level)
    cuts = (f"{round(cut, 300):z.7g}" for cut in feature.thresholds or ())  # "x < 0" has one just under 0
    low, high = ["", *cuts, ""][level : level + 2]
    if low and low == high:
        return low
    return (
        f"{low} to {high}" if low and high else f"above {low}" if low else f"up to {high}" if high else "any"
    )


def _telling(explanation: Explanation, rows: int) -> list[int]:
    """Choose the fields on which the winners lean most, from each origin in turn."""
    policy, ids = explanation.policy, explanation.winner_ids
    ids = ids[~policy.bids_for_any[ids]]
    weights = feature_weights(Rules(policy).take(ids), np.abs(explanation.sway(ids)))
    order, turns = np.argsort(-weights, kind="stable"), np.zeros(len(weights))
    sources = np.array(origins(policy.body))[order]
    for source in set(sources):
        turns[sources == source] = np.arange(np.count_nonzero(sources == source))
    return sorted(order[np.argsort(turns, kind="stable")[:rows]].tolist())


def auctions(explanation: Explanation, rows: int | None) -> Table:
    """List the choices of a single auction, or else a line for each auction."""
    every = explanation.auctions
    if len(every) == 1:
        return _choices(every[0], rows)
    table = listing("auctions", "winner", "next", "lead", words=3)
    shown = every if rows is None or len(every) <= rows else every[: rows - 1]
    for auction in shown:
        margin = auction.margin
        table.add_row(
            plain(auction.name),
            plain(auction.label(auction.won), f"bold {ACCENT}"),
            plain("" if margin is None else auction.label(auction.ranking[1])),
            "" if margin is None else f"{margin:.3g}",
        )
    if len(shown) < len(every):
        table.add_row(plain(f"… {len(every) - len(shown):,} more", "dim"))
    return table


def _choices(auction: Contest, rows: int | None) -> Table:
    """List the choices from the winner down. Several effectors are named once, in the heading."""
    effectors, ranking = auction.body.effectors, auction.ranking.tolist()
    is_brief = len(effectors.parts) > 1 and not effectors.combination_names
    barred = "ruled out" if auction.body.guards else "masked"
    table = listing(f"auction: {auction.name}" if is_brief else "auction", "rules", "bid")
    shown = ranking if rows is None or len(ranking) <= rows else ranking[: rows - 1]
    for choice in shown:
        total, won, allowed = auction.total(choice), choice == auction.won, auction.allowed[choice]
        table.add_row(
            plain(f"{'>' if won else ' '} {(auction.label if is_brief else auction.describe)(choice)}"),
            f"{auction.bidders[choice]:,}",
            barred if not allowed else "none" if total is None else f"{total:z.5g}",
            style=f"bold {ACCENT}" if won else None if allowed else "dim",
        )
    if len(shown) < len(ranking):
        table.add_row(plain(f"  … {len(ranking) - len(shown):,} more", "dim"))
    return table


def leading_matches(explanation: Explanation, top: int | None, raw: bool = False) -> RuleTable:
    """Tabulate the `top` matching rules for the winners and for the runner-up; all of them if None.

    A rule whose range holds both does not decide between them, and so comes later.
    """
    matches, policy, closest = explanation.matches, explanation.policy, explanation.closest
    if top is not None and len(matches) > 2 * top:
        ids, specific = matches.ids, ~policy.bids_for_any[matches.ids]
        wins = specific & accepts(policy.offers[ids], explanation.settings).all(axis=1)
        rivals = np.zeros(len(ids), np.bool_)
        if closest.margin is not None:
            genes, own = policy.offers[ids][:, closest.outputs], closest.outputs
            rivals = accepts(genes, unpack(closest.offer(closest.ranking[1])[own])[0]).all(axis=1)
            rivals &= (genes != np.array(policy.sizes)[own] - 1).any(axis=1)
        deciding = policy.pooling != Pooling.BEST
        first = ids[wins][np.argsort(rivals[wins] & deciding, kind="stable")]
        chosen = np.concatenate([first[:top], ids[rivals & ~wins][:top]])
        matches = matches.take(chosen if len(chosen) else ids[:top])
    columns = {"bid": matches.column("bid")}
    if policy.pooling == Pooling.MEAN:
        columns["weight"] = policy.weights[matches.ids]
    return RuleTable(matches, raw=raw, columns=columns, out_of=len(explanation.matched))
