"""Drawing one cycle: the message list, the auction and the rules behind the result."""

from collections.abc import Iterator

import numpy as np
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from lcs.analysis.explanation import Decision
from lcs.analysis.rules import describe_offer
from lcs.auction.decision import Pooling
from lcs.population.store import ANY_OFFER
from lcs.views.summary import AUCTIONS
from lcs.views.table import RuleTable
from lcs.views.text import ACCENT, count, listing, plain, printable

_SHORT_FIELD = 12  # bits; a longer thermometer code is shown as its level
_SHORT_MESSAGE = 70  # characters


def report(explanation: Decision, top: int | None = 5, raw: bool = False) -> Iterator[RenderableType]:
    """Yield the whole account, with `top` rules for each of the two leading offers; all rules if None."""
    rows = None if top is None else max(top, 16)
    yield from (verdict(explanation), "", message_list(explanation, rows, ranges=True))
    if raw or len(explanation.message) <= _SHORT_MESSAGE:
        yield Text(f"Detector message: {explanation.message}", overflow="fold")
    yield from ("", plain(AUCTIONS[explanation.policy.pooling]), auction(explanation, rows))
    if explanation.common_bid:
        yield plain(f"Each total includes {explanation.common_bid:.5g} from rules that bid for any action.")
    yield from ("", plain(f"Matching: {count(len(explanation.matched), 'rule')}."))
    if len(explanation.matched):
        yield leading_matches(explanation, top, raw)


def verdict(explanation: Decision) -> Text:
    """Say in a sentence what won, and by how much."""
    margin, rival = explanation.margin, printable(explanation.runner_up or "")
    if not explanation.bidders[explanation.allowed].any():
        reason = "no rule bids, so it is the first action allowed"
    elif margin is None:
        reason = "it has no rival"
    else:
        reason = f"it leads {rival} by {margin:.3g}" if margin else f"it ties with {rival}, and comes first"
    return Text.assemble("Winner: ", plain(explanation.winner, f"bold {ACCENT}"), f"; {reason}.")


def values(explanation: Decision) -> list[str]:
    """Put the value of each field into words."""
    readings, levels = explanation.readings.tolist(), explanation.levels.tolist()
    return [
        feature.label(levels[place]) if feature.thresholds is None else f"{readings[place]:z.4g}"
        for place, feature in enumerate(explanation.policy.fields)
    ]


def message_list(explanation: Decision, rows: int | None, ranges: bool = False) -> Table:
    """List each field's value and bits, with the range that its level stands for if `ranges`."""
    fields, words = explanation.policy.fields, values(explanation)
    ranges = ranges and bool(explanation.policy.detectors.measured)
    table = listing("message list", "value", "bits", *["detected as"] * ranges)
    places = list(range(len(fields)))
    if rows is not None and len(fields) > rows:
        places = [*places[: rows - 2], -1, places[-1]]  # the last is the internal message, if there is one
    for place in places:
        if place < 0:
            table.add_row(plain(f"… {len(fields) - len(places) + 1:,} more", "dim"))
            continue
        feature, level = fields[place], int(explanation.levels[place])
        bits = feature.ternary(level, level)
        code = f"{level} of {len(bits)}" if feature.ordered and len(bits) > _SHORT_FIELD else bits
        cells = [feature.name, words[place], code, *[feature.describe(level, level)] * ranges]
        table.add_row(*map(plain, cells))
    return table


def auction(explanation: Decision, rows: int | None) -> Table:
    """List the offers from the winner down."""
    table, ranking = listing("auction", "rules", "bid"), explanation.ranking.tolist()
    shown = ranking if rows is None or len(ranking) <= rows else ranking[: rows - 1]
    for offer in shown:
        total, won, allowed = explanation.total(offer), offer == explanation.offer, explanation.allowed[offer]
        table.add_row(
            plain(f"{'>' if won else ' '} {describe_offer(explanation.policy, offer)}"),
            f"{explanation.bidders[offer]:,}",
            "masked" if not allowed else "none" if total is None else f"{total:z.5g}",
            style=f"bold {ACCENT}" if won else None if allowed else "dim",
        )
    if len(shown) < len(ranking):
        table.add_row(plain(f"  … {len(ranking) - len(shown):,} more", "dim"))
    return table


def leading_matches(explanation: Decision, top: int | None, raw: bool = False) -> RuleTable:
    """Tabulate the `top` matching rules of the winner and of its nearest rival; all of them if None."""
    matches, policy = explanation.matches, explanation.policy
    if top is not None and len(matches) > 2 * top:
        offers = policy.offers[matches.ids]
        leaders = [offer for offer in explanation.ranking if explanation.bidders[offer]][:2] or [ANY_OFFER]
        matches = matches.take(np.concatenate([matches.ids[offers == offer][:top] for offer in leaders]))
    columns = {"bid": matches.column("bid")}
    if policy.pooling == Pooling.MEAN:
        columns["weight"] = policy.weights[matches.ids]
    return RuleTable(matches, raw=raw, columns=columns, out_of=len(explanation.matched))
