"""Rules as a table that reads "push left if pole angle > 0.02".

Rows are laid out one at a time, so that the browser can draw any screenful of a large population
and a pipe can take all of it.
"""

from __future__ import annotations

import copy
import html
import math
import operator
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray
from rich.cells import cell_len, chop_cells, set_cell_size
from rich.columns import Columns
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.segment import Segment, Segments
from rich.style import Style
from rich.table import Table

from ga.support.checks import check_integer, check_names
from ga.support.terminal import results
from lcs.arrays import Floats, Ints
from lcs.auction.decision import Pooling
from lcs.policy import STATISTICS, Policy
from lcs.population.store import accepts, all_but, pack, unpack
from lcs.rules import ANY_ACTION, Rule, describe_offer, fold, general_condition
from lcs.views.text import ACCENT, View, count, fitting, listing, plain, printable

USUAL = ("strength", "specificity", "bid", "use")
_FEWEST = ("bid", "use")
_HEADINGS = {"specificity": "spec"}
FORMATS = {"specificity": ".1f", "use": ".1%", "right": ".0%"}
_GAP = "  "
_LEAST_ROOM = 24  # for conditions beside the numbers; with less, they go underneath
_AMPLE_ROOM = 32  # for conditions; with less, statistics are left out
_TEST = 12  # columns around a bred detector's name, for "if" and a threshold
_WIDE = 120  # columns, from which on every statistic is shown
_BATCH = 200  # rows printed at once


class RuleTable(View):
    """A table of rules, in their order.

    Parameters
    ----------
    raw
        Whether conditions are written over {0, 1, #}.
    columns
        A number for each rule, by heading. Default: the usual four; all statistics or only two, by the room.
    out_of
        How many rules these are the first of.

    Attributes
    ----------
    also
        Statistics to show beside the usual four, even without room for all.
    alike
        How many near-duplicates each row stands for, if they were folded.
    """

    also: tuple[str, ...] = ()
    alike: Ints | None = None

    def __init__(
        self,
        rules: Rules,
        *,
        raw: bool = False,
        columns: Mapping[str, Floats] | None = None,
        out_of: int = 0,
    ) -> None:
        self.rules, self.raw, self.columns, self.out_of = rules, raw, columns, out_of

    def layout(self, width: float) -> Layout:
        """Lay out as many statistics as leave room for the conditions."""
        every, bred = numbers(self.rules.policy), self.rules.policy.detectors.bred
        room = max([_AMPLE_ROOM, *(cell_len(feature.name) + _TEST for feature in bred)])
        for wanted in (every if width >= _WIDE else USUAL, _FEWEST):
            names = [name for name in every if name in (*(self.rules.shown or wanted), *self.also)]
            columns = dict(self.columns or {name: self.rules.column(name) for name in names})
            if self.alike is not None and self.alike.any():
                columns["alike"] = self.alike.astype(np.float64)
            if (layout := Layout(self.rules, columns, self.raw, width)).indent + room <= width:
                break
        return layout

    @property
    def caption(self) -> str:
        left_out = self.out_of - len(self.rules)
        return f"… and {count(left_out, 'more rule')}" if left_out > 0 else "" if self.rules else "No rules."

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        return self._pieces(options.max_width)

    def show(self) -> None:
        console = results()
        for piece in self._pieces(console.width):
            console.print(piece, crop=False)

    def _pieces(self, width: int) -> RenderResult:
        layout = self.layout(width)
        if self.rules:
            yield Segments([layout.header(), Segment.line()])
        for start in range(0, len(self.rules), _BATCH):
            rows = range(len(self.rules))[start : start + _BATCH]
            yield Segments([segment for row in rows for segment in layout.wrapped(row, width)])
        if self.caption:
            yield plain(self.caption, "dim")

    def _repr_html_(self) -> str:
        layout = self.layout(math.inf)
        rows = [_html_row("th", "id", "condition", self.rules.offer_heading, *layout.columns)]
        for row, rule in enumerate(self.rules):
            identity, *cells = layout.cells(row)
            rows.append(
                _html_row("td", identity, rule.ternary if self.raw else rule.condition, rule.offer, *cells)
            )
        caption = f'<caption style="caption-side:bottom">{self.caption}</caption>' if self.caption else ""
        # The classes keep MathJax from reading a name between dollar signs as a formula.
        return f'<table class="tex2jax_ignore mathjax_ignore">{caption}{"".join(rows)}</table>'


class Layout:
    """The formats and widths of a table's columns. `widths` has them by name, without the gaps.

    An action that would take over a third of the `width` runs on past its column.
    """

    def __init__(self, rules: Rules, columns: Mapping[str, Floats], raw: bool, width: float) -> None:
        self._rules, self.columns, self._raw = rules, columns, raw
        self._formats = {name: FORMATS.get(name) or _format(column) for name, column in columns.items()}
        if "points" in columns:  # rounded already, to be added by hand
            digits = (len(np.format_float_positional(p).partition(".")[2]) for p in columns["points"])
            self._formats["points"] = f"z.{max(digits, default=0)}f"
        self.widths = {"id": max(2, len(str(rules.ids.max(initial=0))))}
        for name, column in columns.items():
            ends = (
                format(end, self._formats[name]) for end in (column.min(initial=0), column.max(initial=0))
            )
            self.widths[name] = max(map(len, [_HEADINGS.get(name, name), *ends]))
        menu, places = rules.policy.menu
        offers = menu[np.unique(places[rules.ids])]
        names = [printable(describe_offer(rules.policy.body, offer)) for offer in offers]
        self.widths["action"] = max([len("action"), *(n for n in map(cell_len, names) if 3 * n <= width)])
        self.indent = sum(width + len(_GAP) for width in self.widths.values())

    def column_at(self, x: int) -> str | None:
        for name, width in self.widths.items():
            if (x := x - width - len(_GAP)) < 0:
                return name
        return None

    def header(self) -> Segment:
        headings = [printable(_HEADINGS.get(name, name)) for name in ("id", *self.columns)]
        return Segment(
            f"{self._aligned(headings)}{self._action(self._rules.offer_heading)}condition", Style(bold=True)
        )

    def cells(self, row: int) -> list[str]:
        values = (format(column[row], self._formats[name]) for name, column in self.columns.items())
        return [str(self._rules.ids[row]), *values]

    def line(self, row: int) -> list[Segment]:
        """Return a row on one line, however long."""
        rule = self._rules[row]
        return [*self._start(row, rule), Segment(" ".join(self._clauses(rule)))]

    def wrapped(self, row: int, width: int) -> Iterator[Segment]:
        """Yield a row, with its condition broken between clauses."""
        rule, has_room = self._rules[row], width - self.indent >= _LEAST_ROOM
        beside = has_room and cell_len(printable(rule.offer)) <= self.widths["action"]
        indent = self.indent if has_room else self.widths["id"] + len(_GAP)
        yield from self._start(row, rule)
        for number, line in enumerate(_filled(self._clauses(rule), max(2, width - indent))):
            yield from (
                (Segment.line(), Segment(" " * indent + line)) if number or not beside else [Segment(line)]
            )
        yield Segment.line()

    def _start(self, row: int, rule: Rule) -> list[Segment]:
        return [
            Segment(self._aligned(self.cells(row))),
            Segment(self._action(rule.offer), Style.parse(ACCENT)),
        ]

    def _aligned(self, cells: Sequence[str]) -> str:
        return "".join(
            cell.rjust(width) + _GAP for cell, width in zip(cells, self.widths.values(), strict=False)
        )

    def _action(self, name: str) -> str:
        text = printable(name)
        return set_cell_size(text, max(cell_len(text), self.widths["action"])) + _GAP

    def _clauses(self, rule: Rule) -> list[str]:
        if self._raw:
            return rule.ternary.split(" ")
        clauses = [f"{'and' if n else 'if'} {printable(part)}" for n, part in enumerate(rule.conditions)]
        return clauses or [rule.condition]


def _format(column: Floats) -> str:
    """Give the largest number four digits, and line the others up with it."""
    largest = np.abs(column).max(initial=0)
    if largest and not 1e-3 <= largest < 1e8:
        return "z.2e"
    whole = (column == np.rint(column)).all()
    return f"z.{0 if whole else max(0, 3 - math.floor(math.log10(largest)))}f"


def _filled(clauses: list[str], width: int) -> list[str]:
    if 2 * len(whole := " ".join(clauses)) <= width:  # no character is wider than two cells
        return [whole]
    lines: list[str] = []
    for clause in clauses:
        if lines and cell_len(lines[-1]) + 1 + cell_len(clause) <= width:
            lines[-1] += f" {clause}"
        elif cell_len(clause) > width and " " in clause:
            lines += _filled(clause.split(" "), width)
        else:
            lines += chop_cells(clause, width)
    return lines


def _html_row(tag: str, *cells: str) -> str:
    sides = ["left" if place in (1, 2) else "right" for place in range(len(cells))]
    parts = (
        f'<{tag} style="text-align:{side}">{html.escape(printable(cell))}</{tag}>'
        for side, cell in zip(sides, cells, strict=True)
    )
    return f"<tr>{''.join(parts)}</tr>"


Found = NDArray[np.bool_]
Chosen = TypeVar("Chosen", bound="Rules")

_COMPARISON = re.compile(r"(.+?)\s*(<=|>=|==|!=|<|>|=)\s*(.+)")
_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "!=": operator.ne}
_LAST = np.uint32(0xFFFFFFFF)  # in place of the gene for any setting, when sorting
_FEW_LEVELS = 8  # up to here, listing every possible gene is quicker than finding those in use


def numbers(policy: Policy) -> list[str]:
    """Name the numbers that each rule has."""
    return list(dict.fromkeys([*STATISTICS[:2], "bid", *STATISTICS[2:], *policy.statistics]))


def sort_keys(policy: Policy) -> list[str]:
    return ["influence", *numbers(policy), "action", "id"]


def order(rules: Chosen, sort: str, reverse: bool = False) -> Chosen:
    """Sort by one of `sort_keys`. Ties stay in the order of influence."""
    check_names("sort key", [sort], sort_keys(rules.policy))
    ranked = rules.ranked()
    ids = np.sort(rules.ids) if sort == "id" else ranked.ids
    if sort == "action":
        offers = rules.policy.offers[ids]
        ids = ids[np.lexsort(np.where(offers == np.array(rules.policy.sizes) - 1, _LAST, offers).T[::-1])]
    elif sort not in ("influence", "id"):
        ids = ids[np.argsort(-ranked.column(sort), kind="stable")]
    return rules.take(ids[::-1] if reverse else ids)


def first(rules: Chosen, top: int | None) -> Chosen:
    if top is not None:
        check_integer("top", top, 1)
    return rules.take(rules.ids[:top])


def search(rules: Chosen, query: str) -> Chosen:
    """Keep the rules that meet every term of the query. The terms are joined by " and ".

    A term is a comparison ("use > 0.01", "id = 7"), an action ("action = push left"), part of a ternary
    string that holds a #, or else text to find in a condition or an action, in any case.
    """
    for term in filter(None, map(str.strip, query.split(" and "))):
        rules = rules.take(rules.ids[_meeting(rules, term)])
    return rules


def with_action(rules: Rules, name: str) -> Found:
    """Find the rules for an action or an effector of this name, or whose range holds this setting."""
    policy, (menu, places) = rules.policy, rules.policy.menu
    effectors, actions = policy.effectors, [policy.body.describe_offer(offer)[0] for offer in menu]
    anything = [(0, size - 1) for size in effectors.sizes]
    found = {action: np.array([other == action for other in actions]) for action in {name} & set(actions)}
    for place, part in enumerate(effectors.parts):
        found[part.name] = named = menu[:, place] != part.size - 1
        for setting in range(part.size):
            ranges = [*anything[:place], (setting, setting), *anything[place + 1 :]]
            found[effectors.describe(ranges)] = named & accepts(menu[:, place], setting)
    if name in effectors.combination_names:
        settings = np.unravel_index(effectors.combination_names.index(name), effectors.sizes)
        found[name] = accepts(menu[:, : len(anything)], np.array(settings)).all(axis=1)
        found[name] &= np.array([action is not None for action in actions], np.bool_)
    check_names("action", [name], [ANY_ACTION, *filter(None, found), *effectors.combination_names])
    return np.asarray(found[name][places] if name in found else policy.bids_for_any)[rules.ids]


def _meeting(rules: Rules, term: str) -> Found:
    policy, comparison = rules.policy, _COMPARISON.fullmatch(term)
    if comparison and all(comparison[1] != feature.name for feature in policy.fields):
        name, sign, value = comparison.groups()
        if name == "action" and sign in ("=", "==", "!="):
            return np.not_equal(with_action(rules, value), sign == "!=")
        if name in ("id", *numbers(policy)):
            column = rules.ids if name == "id" else rules.column(name)
            return np.asarray(_OPERATORS.get(sign, operator.eq)(column, _number(name, value)))
    if "#" in term and not term.strip("01# "):
        return np.fromiter((term in rule.ternary for rule in rules), np.bool_, len(rules))
    return _mentioning(rules, term.casefold())


def _number(name: str, text: str) -> float:
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        raise ValueError(f"{name} must be compared with a number, not {text!r}") from None


def _mentioning(rules: Rules, text: str) -> Found:
    """Put each distinct offer and gene into words once, and find the rules that hold those that fit."""
    policy, (menu, places) = rules.policy, rules.policy.menu
    named = [text in describe_offer(policy.body, offer).casefold() for offer in menu]
    found = np.array(named, np.bool_)[places[rules.ids]]
    for field, feature in enumerate(policy.fields):
        if feature.size <= _FEW_LEVELS:
            genes = [pack(low, high) for high in range(feature.size) for low in range(high + 1)]
            genes += [all_but(level, feature.size) for level in range(1, feature.size - 1)]
        else:
            genes = np.unique(policy.conditions[rules.ids[~found], field]).tolist()
        if fitting := [gene for gene in genes if text in feature.describe(*unpack(gene)).casefold()]:
            found[~found] = np.isin(policy.conditions[rules.ids[~found], field], fitting)
    return found


_LEAST_LIFT = 0.01
_CANDIDATES = 4  # for each leading rule


class Rules(Sequence[Rule]):
    """The rules of a policy, or some of them. Each record is made when it is asked for.

    Attributes
    ----------
    ids
        Each rule's place in the policy.
    shown
        The statistics that a table of these rules has, if not the usual ones.
    """

    shown: tuple[str, ...] = ()
    offer_heading = "action"

    def __init__(self, policy: Policy) -> None:
        self.policy, self._chosen = policy, False
        self.ids: Ints = np.arange(len(policy))
        fields = policy.fields
        self._general = general_condition(policy)
        self._general_text = [feature.ternary(0, feature.size - 1) for feature in fields]
        self._separator = " " if any(len(text) > 1 for text in self._general_text) else ""
        self._wordings: dict[tuple[int, int], tuple[str, str]] = {}
        self._offers: dict[bytes, tuple[str | None, str | None]] = {}

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<{len(self):,} rules>"

    def take(self, ids: ArrayLike) -> Self:
        """Return the policy's rules with these ids, in this order."""
        chosen = copy.copy(self)
        chosen.ids, chosen._chosen = np.asarray(ids, np.int64), True
        return chosen

    def column(self, name: str) -> Floats:
        """Return each rule's bid, or one of its statistics."""
        return (self.policy.bids if name == "bid" else self.policy.statistics[name])[self.ids]

    def ranked(self) -> Self:
        """Put first the rules that do most to win their action.

        That is by bid where the best bid stands alone, and otherwise by bid × use², since rules for
        rare states bid the most. Averaged bids are counted from the lowest, and weighted. A rule falls
        far back unless its offer wins more often where it matches than elsewhere.
        """
        policy, influence = self.policy, self.column("bid")
        if policy.pooling == Pooling.MEAN:
            influence = (influence - policy.bids.min(initial=0)) * policy.weights[self.ids]
        if policy.pooling != Pooling.BEST:
            influence = influence * self.column("use") ** 2
        if "agreement" in policy.statistics:
            influence = influence * _lift(policy)[self.ids] ** 4
        keys = -self.column("bid"), -influence, policy.bids_for_any[self.ids]
        return self.take(self.ids[np.lexsort(keys)])

    def leading(self, count: int) -> list[Rule]:
        """Return a few of the first in `ranked`; see `foremost`.

        Where the best bid stands alone, the first are exceptions for rare states, so return the most used.
        """
        ranked = self.ranked()
        if self.policy.pooling == Pooling.BEST:
            return self.take(ranked.ids[np.sort(np.argsort(-ranked.column("use"), kind="stable")[:count])])[:]
        return self.take(ranked.foremost(count)[0])[:]

    def foremost(self, count: int) -> tuple[Ints, Ints]:
        """Pick the ids of a few of the first rules, and count the near-duplicates that each stands for.

        No action takes more than its share of them, while another has a rule to show.
        """
        policy, sizes = self.policy, self.policy.effectors.sizes
        ids, alike = fold(policy, self.ids, _CANDIDATES * count)
        actions = np.unique(policy.offers[ids, : len(sizes)], axis=0, return_inverse=True)[1]
        surplus, room = policy.bids_for_any[ids], -(-count // sum(sizes))
        for action in np.unique(actions):
            surplus[np.flatnonzero(actions == action)[room:]] = True
        picked = np.sort(np.argsort(surplus, kind="stable")[:count])
        return ids[picked], alike[picked]

    @overload
    def __getitem__(self, index: int) -> Rule: ...
    @overload
    def __getitem__(self, index: slice) -> list[Rule]: ...
    def __getitem__(self, index: int | slice) -> Rule | list[Rule]:
        places = self.ids[index].tolist()
        return [self._rule(place) for place in places] if isinstance(index, slice) else self._rule(places)

    def _rule(self, place: int) -> Rule:
        policy, conditions, ternary = self.policy, [], self._general_text.copy()
        genes = policy.conditions[place]
        specified = np.flatnonzero(genes != self._general)
        for part in zip(specified.tolist(), genes[specified].tolist(), strict=True):
            words, ternary[part[0]] = self._wordings.get(part) or self._word(*part)
            conditions.append(words)
        if (offer := policy.offers[place].tobytes()) not in self._offers:
            self._offers[offer] = policy.body.describe_offer(policy.offers[place])
        action, message = self._offers[offer]
        statistics = {name: float(column[place]) for name, column in policy.statistics.items()}
        return Rule(
            id=place,
            conditions=tuple(conditions),
            ternary=self._separator.join(filter(None, ternary)),
            action=action,
            message=message,
            bid=float(policy.bids[place]),
            **{name: statistics.pop(name) for name in STATISTICS},
            extra=statistics,
        )

    def _word(self, field: int, gene: int) -> tuple[str, str]:
        feature, ends = self.policy.fields[field], unpack(gene)
        self._wordings[field, gene] = feature.describe(*ends), feature.ternary(*ends)
        return self._wordings[field, gene]

    def __str__(self) -> str:
        return str(self.__rich__())

    def __rich__(self) -> RuleTable:
        return self.table(top=20, folded=not self._chosen)

    def _repr_html_(self) -> str:
        return self.table(top=50, folded=not self._chosen)._repr_html_()

    def select(
        self, *where: str, sort: str = "influence", reverse: bool = False, top: int | None = None
    ) -> Self:
        """Filter and sort the rules.

        Parameters
        ----------
        where
            Terms that must all hold; see `lcs.analysis.selection.search`.
        sort
            "influence" (as `ranked`), "bid" or a statistic, highest first; or "id" or "action".
        top
            Keep only this many.
        """
        return first(order(search(self, " and ".join(where)), sort, reverse), top)

    def table(self, top: int | None = None, raw: bool = False, folded: bool = False) -> RuleTable:
        """Lay out the first `top` rules: in ternary if `raw`, and `ranked` unless they were selected.

        If `folded`, pooled bids that do not all fit are cut down to the `foremost`.
        """
        rules = self if self._chosen else self.ranked()
        table = RuleTable(first(rules, top), raw=raw, out_of=len(self))
        if folded and top is not None and top < len(self) and self.policy.pooling != Pooling.BEST:
            ids, table.alike = rules.foremost(top)
            table.rules = self.take(ids)
        return table

    def preamble(self) -> list[str]:
        """Say, in a few lines, what the rules are and how they decide."""
        return [headline(self), AUCTIONS[self.policy.pooling]]

    def summary(self) -> Summary:
        """Describe the rules as a whole."""
        return Summary(self)


def _lift(policy: Policy) -> Floats:
    """Place each rule's agreement between how often its offer wins anyway, at 0, and always, at 1.

    An offer wins at least as often as the most used of its rules.
    """
    (menu, places), statistics = policy.menu, policy.statistics
    anyway = np.zeros(len(menu))
    np.maximum.at(anyway, places, statistics["use"])
    gain = (statistics["agreement"] - anyway[places]) / np.maximum(1 - anyway[places], _LEAST_LIFT)
    return np.asarray(gain.clip(_LEAST_LIFT, 1))


AUCTIONS = {
    Pooling.SUM: "Matching bids add up, and the highest total wins.",
    Pooling.MEAN: "Matching bids are averaged; the highest mean wins.",
    Pooling.BEST: "The matching rule with the highest bid wins.",
}
_COMPARED = 1_024  # rules compared at once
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

    def __init__(self, rules: Rules) -> None:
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


def headline(rules: Rules) -> str:
    body, sizes = rules.policy.body, rules.policy.effectors.sizes
    part = "" if len(rules) == len(rules.policy) else f"{len(rules):,} of "
    actions = count(sizes[0], "action") if len(sizes) == 1 else count(len(sizes), "effector")
    more = [f"{count(body.memory, 'bit')} of memory"] * bool(body.memory)
    more += [count(len(body.detectors.bred), "bred detector")] * bool(body.detectors.bred)
    return (
        f"{part}{count(len(rules.policy), 'rule')} over {count(len(body.detectors.features), 'feature')} "
        f"and {actions}{', with ' * bool(more)}{' and '.join(more)}."
    )


def feature_weights(rules: Rules, weights: Floats) -> Floats:
    """Add up, for each field, the weights of the rules that test it."""
    general = general_condition(rules.policy)
    totals = np.zeros(len(general))
    for start in range(0, len(rules), _COMPARED):
        batch = slice(start, start + _COMPARED)
        totals += weights[batch] @ (rules.policy.conditions[rules.ids[batch]] != general)
    return totals


def most_first(names: list[str], counts: Any) -> dict[str, int]:
    return {names[place]: int(counts[place]) for place in np.argsort(-counts, kind="stable")}
