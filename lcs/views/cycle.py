"""Drawing one cycle: the message list, the auctions and the rules behind the result."""

import itertools
from collections.abc import Iterator

import numpy as np
from rich.columns import Columns
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from lcs.analysis.contest import Contest
from lcs.analysis.explanation import DETECTORS, Decision, origins
from lcs.analysis.rules import RuleSet
from lcs.auction.decision import Pooling
from lcs.detectors.features import Feature
from lcs.population.store import accepts, unpack
from lcs.views.summary import AUCTIONS, feature_weights
from lcs.views.table import RuleTable
from lcs.views.text import ACCENT, count, fitting, listing, plain, printable

_SHORT_FIELD = 12  # bits; a longer thermometer code is shown as its level
_SHORT_MESSAGE = 62  # characters, which fit one line
_SHORT_WINNER = 140  # characters; the auctions show a longer one
_SIZES = ((16, 5), (12, 4), (9, 3), (7, 2), (5, 2), (5, 1), (4, 1), (3, 1))  # rows of a list, and rules


def report(
    explanation: Decision, rows: int | None = 16, top: int | None = 5, raw: bool = False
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


def screenful(explanation: Decision, console: Console, raw: bool = False) -> RenderableType:
    """Return as much of the account as fits the screen. If none does, repeat the verdict at its end."""
    accounts = (Group(*report(explanation, rows, top, raw)) for rows, top in _SIZES)
    last = Group(*report(explanation, *_SIZES[-1], raw), verdict(explanation))
    return fitting(console, itertools.chain(accounts, [last]), spare=2)


def verdict(explanation: Decision, whole: bool = False) -> Text:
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


def winner(explanation: Decision, reason: str, whole: bool = False) -> Text:
    name = explanation.winner
    if len(name) > _SHORT_WINNER and not whole:
        name = f"{name[: _SHORT_WINNER // 2].rpartition(', ')[0]}, …"
    return Text.assemble("Winner: ", plain(name, f"bold {ACCENT}"), f"; {reason}.")


def observed(explanation: Decision) -> str:
    """Put the message list on one line."""
    pairs = zip(explanation.policy.fields, values(explanation), strict=True)
    return ", ".join(f"{feature.name} = {value}" for feature, value in pairs)


def values(explanation: Decision) -> list[str]:
    """Put the value of each field into words."""
    fields = zip(explanation.policy.fields, explanation.levels.tolist(), explanation.numbers, strict=True)
    return [f.label(level) if f.thresholds is None else f"{number:z.4g}" for f, level, number in fields]


def message_list(explanation: Decision, rows: int | None, ranges: bool = False) -> Table:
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


def _telling(explanation: Decision, rows: int) -> list[int]:
    """Choose the fields on which the winners lean most, from each origin in turn."""
    policy, ids = explanation.policy, explanation.winner_ids
    ids = ids[~policy.bids_for_any[ids]]
    weights = feature_weights(RuleSet(policy).take(ids), np.abs(explanation.sway(ids)))
    order, turns = np.argsort(-weights, kind="stable"), np.zeros(len(weights))
    sources = np.array(origins(policy.body))[order]
    for source in set(sources):
        turns[sources == source] = np.arange(np.count_nonzero(sources == source))
    return sorted(order[np.argsort(turns, kind="stable")[:rows]].tolist())


def auctions(explanation: Decision, rows: int | None) -> Table:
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


def leading_matches(explanation: Decision, top: int | None, raw: bool = False) -> RuleTable:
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
