"""A population as a whole: how it decides, what it offers and which features it reads."""

from collections import Counter
from typing import Any

import numpy as np
from rich.columns import Columns
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.table import Table

from lcs.analysis.rules import ANY_ACTION, RuleSet, general_condition
from lcs.analysis.selection import numbers
from lcs.arrays import Floats
from lcs.auction.decision import Pooling
from lcs.views.table import FORMATS
from lcs.views.text import View, count, fitting, listing, plain

AUCTIONS = {
    Pooling.SUM: "Matching bids add up, and the highest total wins.",
    Pooling.MEAN: "Matching bids are averaged; the highest mean wins.",
    Pooling.BEST: "The matching rule with the highest bid wins.",
}
_BATCH = 1_024  # rules compared at once
_LONGEST = 16  # rows of a list in a terminal


class Summary(View):
    """Counts and ranges over some rules.

    Attributes
    ----------
    actions
        The number of rules for each action that has any, most first.
    features
        The number of rules that test each feature, most first.
    statistics
        The least, median, mean and greatest of each number. Empty if there are no rules.
    """

    def __init__(self, rules: RuleSet) -> None:
        policy, self._rules = rules.policy, rules
        actions, (menu, places) = Counter[str](), policy.menu
        for offer, number in zip(menu, np.bincount(places[rules.ids], minlength=len(menu)), strict=True):
            actions[policy.body.describe_offer(offer)[0] or ANY_ACTION] += int(number)
        self.actions = dict(sorted((+actions).items(), key=lambda pair: (-pair[1], pair[0] == ANY_ACTION)))
        tests = feature_weights(rules, np.ones(len(rules)))
        self.features = most_first([feature.name for feature in policy.fields], tests)
        measures = {"min": np.min, "median": np.median, "mean": np.mean, "max": np.max}
        self.statistics = {
            name: {label: float(measure(rules.column(name))) for label, measure in measures.items()}  # type: ignore[operator]
            for name in (rules.shown or numbers(policy) if rules else ())
        }

    def to_json(self) -> dict[str, Any]:
        policy = self._rules.policy
        whole = {
            "rules": len(self._rules),
            "pooling": policy.pooling.name.lower(),
            "memory": policy.body.memory,
        }
        return {**whole, "actions": self.actions, "features": self.features, "statistics": self.statistics}

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if not self._rules:
            yield plain(self._headline())
        elif options.is_terminal:
            yield fitting(console, map(self._account, range(_LONGEST, 2, -1)), spare=2)
        else:
            yield self._account(None)

    def _headline(self) -> str:
        return headline(self._rules)

    def _lists(self) -> dict[str, dict[str, int]]:
        return {"action": self.actions, "feature tested": self.features}

    def _account(self, rows: int | None) -> Group:
        """Lay it all out: in a terminal, with lists of so many `rows` side by side."""
        ranges = listing("", "min", "median", "mean", "max")
        for name, measures in self.statistics.items():
            ranges.add_row(plain(name), *(format(n, FORMATS.get(name, ".4g")) for n in measures.values()))
        lists = [self._list(heading, counts, rows) for heading, counts in self._lists().items()]
        blocks: list[RenderableType] = [ranges, *lists] if rows is None else [ranges, Columns(lists, (1, 4))]
        return Group(plain(self._headline()), *(part for block in blocks for part in ("", block)))

    def _list(self, heading: str, counts: dict[str, int], rows: int | None) -> Table:
        table = listing(heading, "rules", "share")
        shown = len(counts) if rows is None or len(counts) <= rows else rows - 1
        for name, number in list(counts.items())[:shown]:
            table.add_row(plain(name), f"{number:,}", f"{number / len(self._rules):.0%}")
        if len(counts) > shown:
            table.add_row(plain(f"… {len(counts) - shown:,} more", "dim"))
        return table


def headline(rules: RuleSet) -> str:
    body, sizes = rules.policy.body, rules.policy.effectors.sizes
    part = "" if len(rules) == len(rules.policy) else f"{len(rules):,} of "
    actions = count(sizes[0], "action") if len(sizes) == 1 else count(len(sizes), "effector")
    more = [f"{count(body.memory, 'bit')} of memory"] * bool(body.memory)
    more += [count(len(body.detectors.bred), "bred detector")] * bool(body.detectors.bred)
    return (
        f"{part}{count(len(rules.policy), 'rule')} over {count(len(body.detectors.features), 'feature')} "
        f"and {actions}{', with ' * bool(more)}{' and '.join(more)}."
    )


def feature_weights(rules: RuleSet, weights: Floats) -> Floats:
    """Add up, for each field, the weights of the rules that test it."""
    general = general_condition(rules.policy)
    totals = np.zeros(len(general))
    for start in range(0, len(rules), _BATCH):
        batch = slice(start, start + _BATCH)
        totals += weights[batch] @ (rules.policy.conditions[rules.ids[batch]] != general)
    return totals


def most_first(names: list[str], counts: Any) -> dict[str, int]:
    return {names[place]: int(counts[place]) for place in np.argsort(-counts, kind="stable")}
