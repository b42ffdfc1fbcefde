"""An agent's rules: choosing and sorting them, their table, and their summary.

Rules are chosen on their arrays, and put into words one row at a time. So the browser can draw any screenful
of a large population, and a pipe can take all of it.
"""

from __future__ import annotations

import copy
import html
import itertools
import math
import operator
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, overload

import numpy as np
from numpy.typing import ArrayLike
from rich.cells import cell_len, chop_cells
from rich.columns import Columns
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.segment import Segment, Segments
from rich.style import Style

from ga.support.checks import check_integer, check_names
from ga.support.terminal import results
from lcs.arrays import Floats, Ints
from lcs.policy import STATISTICS, Policy, Pooling
from lcs.population import unpack
from lcs.rules import (
    ANY_ACTION,
    NUMBERS,
    Found,
    Rule,
    describe_offer,
    field_weights,
    fold,
    influence,
    named_outputs,
    number_names,
    with_action,
    with_text,
)
from lcs.text import count, printable
from lcs.views.text import ACCENT, View, abridged, fitting, listing, plain

AUCTIONS = {
    Pooling.SUM: "Matching bids add up, and the highest total wins.",
    Pooling.MEAN: "Matching bids are averaged; the highest mean wins.",
    Pooling.BEST: "The matching rule with the highest bid wins.",
}
_COMPARISON = re.compile(r"(.+?)\s*(<=|>=|==|!=|<|>|=)\s*(.+)")
_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "!=": operator.ne}
_CANDIDATES = 4  # rules that are folded for each leading rule
_FORMATS = {"specificity": ".1f", "use": ".1%", "right": ".0%"}
_MEASURES = ("min", "median", "mean", "max")  # the functions of NumPy that a summary applies
_GAP = "  "
_LEAST_ROOM = 24  # columns for conditions beside the numbers; with less, they go underneath
_AMPLE_ROOM = 32  # columns for conditions; with less, statistics are left out
_TEST = 12  # columns around a bred detector's name, for "if" and a threshold
_WIDE = 120  # columns, from which on every statistic is shown
_BATCH = 200  # rows printed at once
_LONGEST_LIST = 16  # rows, in a summary in a terminal


class Rules(Sequence[Rule]):
    """An agent's rules, or some of them. They print as a table, and display as one in a notebook.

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
        self.policy = policy
        self.ids: Ints = np.arange(len(policy))
        self._is_chosen = False  # whether their order is the caller's
        self._wildcards = [feature.ternary(0, feature.size - 1) for feature in policy.fields]
        self._separator = " " if any(len(text) > 1 for text in self._wildcards) else ""
        self._words: dict[tuple[int, int], tuple[str, str]] = {}  # by field and gene
        self._offers: dict[int, tuple[str | None, str | None]] = {}  # by place in `Policy.distinct_offers`

    def __len__(self) -> int:
        return len(self.ids)

    @overload
    def __getitem__(self, index: int) -> Rule: ...
    @overload
    def __getitem__(self, index: slice) -> list[Rule]: ...
    def __getitem__(self, index: int | slice) -> Rule | list[Rule]:
        places = self.ids[index].tolist()
        return list(map(self._rule, places)) if isinstance(index, slice) else self._rule(places)

    def __repr__(self) -> str:
        return f"<{len(self):,} rules>"

    def __str__(self) -> str:
        return str(self.__rich__())

    def __rich__(self) -> RuleTable:
        return self.table(20, folded=not self._is_chosen)

    def _repr_html_(self) -> str:
        return self.table(50, folded=not self._is_chosen)._repr_html_()

    def take(self, ids: ArrayLike) -> Self:
        """Return the policy's rules with these ids, in this order."""
        chosen = copy.copy(self)
        chosen.ids = np.asarray(ids, np.int64)
        chosen._is_chosen = True
        return chosen

    def first(self, top: int | None) -> Self:
        if top is not None:
            check_integer("top", top, 1)
        return self.take(self.ids[:top])

    def column(self, name: str) -> Floats:
        """Return each rule's bid, or one of its statistics."""
        return (self.policy.bids if name == "bid" else self.policy.statistics[name])[self.ids]

    def ranked(self) -> Self:
        """Put the rules with the most `lcs.rules.influence` first, and those for any action last."""
        keys = np.array([-self.policy.bids, -influence(self.policy), self.policy.bids_for_any])
        return self.take(self.ids[np.lexsort(keys[:, self.ids])])

    def leading(self, count: int) -> list[Rule]:
        """Return a few of the first in `ranked`, without near-duplicates.

        Where the best bid stands alone, the first are exceptions for rare states, so return the most used.
        """
        ranked = self.ranked()
        if self.policy.pooling == Pooling.BEST:
            return self.take(ranked.ids[np.sort(np.argsort(-ranked.column("use"), kind="stable")[:count])])[:]
        return self.take(list(ranked._folded(count)))[:]

    @property
    def sort_keys(self) -> list[str]:
        return ["influence", *number_names(self.policy), "action", "id"]

    def select(
        self, *where: str, sort: str = "influence", reverse: bool = False, top: int | None = None
    ) -> Self:
        """Filter and sort the rules.

        Parameters
        ----------
        where
            Terms that must all hold, which may also be joined by " and ". A term is a comparison
            ("use > 0.01", "id = 7"), an action ("action = push left"), part of a ternary string that holds
            a #, or else text to find in a condition or an action, in any case.
        sort
            "influence" (as `ranked`), "bid" or a statistic, highest first; or "id" or "action".
        top
            Keep only this many.
        """
        check_names("sort key", [sort], self.sort_keys)
        rules = self.ranked()
        for term in filter(None, map(str.strip, " and ".join(where).split(" and "))):
            rules = rules.take(rules.ids[rules._meeting(term)])
        ids = rules.ids
        if sort == "id":
            ids = np.sort(ids)
        elif sort == "action":
            offers = self.policy.offers[ids]
            ids = ids[np.lexsort(np.where(named_outputs(self.policy, offers), offers, np.inf).T[::-1])]
        elif sort != "influence":
            ids = ids[np.argsort(-rules.column(sort), kind="stable")]
        return self.take(ids[::-1] if reverse else ids).first(top)

    def table(self, top: int | None = None, raw: bool = False, folded: bool = False) -> RuleTable:
        """Lay out the first `top` rules: in ternary if `raw`, and `ranked` unless they were selected.

        If `folded`, and pooled bids do not all fit, each row stands for its near-duplicates too.
        """
        rules = self if self._is_chosen else self.ranked()
        table = RuleTable(rules.first(top), raw=raw, out_of=len(self))
        if folded and top and top < len(self) and self.policy.pooling != Pooling.BEST:
            kept = rules._folded(top)
            table.rules = self.take(list(kept))
            table.alike = np.fromiter(kept.values(), np.float64)
        return table

    def preamble(self) -> list[str]:
        """Say, in a few lines, what the rules are and how they decide."""
        return [_headline(self), AUCTIONS[self.policy.pooling]]

    def summary(self) -> RuleSummary:
        """Describe the rules as a whole."""
        return RuleSummary(self)

    def _folded(self, count: int) -> dict[int, int]:
        """Pick a few of the first rules, each with its number of near-duplicates.

        No action takes more than its share of the places while another has a rule to show.
        """
        policy = self.policy
        sizes = policy.effectors.sizes
        candidates = fold(policy, self.ids, _CANDIDATES * count)
        turns: dict[bytes, Iterator[int]] = defaultdict(itertools.count)

        def must_wait(rule: int) -> bool:
            turn = next(turns[policy.offers[rule, : len(sizes)].tobytes()])
            return turn >= count / sum(sizes) or policy.bids_for_any[rule]

        picked = sorted(candidates, key=must_wait)[:count]
        return {rule: alike for rule, alike in candidates.items() if rule in picked}

    def _meeting(self, term: str) -> Found:
        """Tell which of the rules meet a term of `select`."""
        policy = self.policy
        comparison = _COMPARISON.fullmatch(term)
        if comparison and all(comparison[1] != feature.name for feature in policy.fields):
            name, sign, value = comparison.groups()
            if name == "action" and sign in ("=", "==", "!="):
                return np.not_equal(with_action(policy, value)[self.ids], sign == "!=")
            if name in ("id", *number_names(policy)):
                try:
                    number = float(value[:-1]) / 100 if value.endswith("%") else float(value)
                except ValueError:
                    raise ValueError(f"{name} must be compared with a number, not {value!r}") from None
                column = self.ids if name == "id" else self.column(name)
                return np.asarray(_OPERATORS.get(sign, operator.eq)(column, number))
        if "#" in term and not term.strip("01# "):
            return np.array([term in rule.ternary for rule in self], bool)
        return with_text(policy, term)[self.ids]

    def _rule(self, place: int) -> Rule:
        policy = self.policy
        conditions = []
        ternary = self._wildcards.copy()
        for field in np.flatnonzero(policy.tests[place]).tolist():
            gene = policy.conditions.item(place, field)
            if (field, gene) not in self._words:
                feature = policy.fields[field]
                self._words[field, gene] = feature.describe(*unpack(gene)), feature.ternary(*unpack(gene))
            words, ternary[field] = self._words[field, gene]
            conditions.append(words)
        if (offer := policy.distinct_offers[1].item(place)) not in self._offers:
            self._offers[offer] = policy.interface.describe_offer(policy.offers[place])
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


@dataclass(eq=False, repr=False)
class RuleTable(View):
    """A table of rules in their order, whose rows read "push left if pole angle > 0.02".

    Attributes
    ----------
    raw
        Whether conditions are written over {0, 1, #}.
    columns
        A number for each rule, by heading. Default: the usual four; all statistics or only two, by the room.
    out_of
        How many rules these are the first of.
    sorted_by
        A statistic to show even without room for all.
    alike
        How many near-duplicates each row stands for, if they were folded.
    """

    rules: Rules
    raw: bool = False
    columns: Mapping[str, Floats] | None = None
    out_of: int = 0
    sorted_by: str = ""
    alike: Floats | None = None

    def layout(self, width: float) -> TableLayout:
        """Lay out as many statistics as leave room for the conditions."""
        rules = self.rules
        every = number_names(rules.policy)
        room = max(
            [_AMPLE_ROOM, *(cell_len(feature.name) + _TEST for feature in rules.policy.detectors.bred)]
        )
        for wanted in (every if width >= _WIDE else NUMBERS, ("bid", "use")):
            names = [name for name in every if name in (rules.shown or wanted) or name == self.sorted_by]
            columns = dict(self.columns or {name: rules.column(name) for name in names})
            if self.alike is not None and self.alike.any():
                columns["alike"] = self.alike
            if (layout := TableLayout(rules, columns, self.raw, width)).indent + room <= width:
                break
        return layout

    @property
    def caption(self) -> str:
        left_out = self.out_of - len(self.rules)
        return f"… and {count(left_out, 'more rule')}" if left_out > 0 else "" if self.rules else "No rules."

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        layout = self.layout(options.max_width)
        rows = range(len(self.rules))
        if rows:
            yield Segments([layout.header, Segment.line()])
        for start in rows[::_BATCH]:
            batch = rows[start : start + _BATCH]
            yield Segments(segment for row in batch for segment in layout.wrapped(row, options.max_width))
        if self.caption:
            yield plain(self.caption, "dim")

    def show(self) -> None:
        """Print a batch at a time, so that a pipe gets the first rows at once."""
        console = results()
        for batch in self.__rich_console__(console, console.options):
            console.print(batch, crop=False)

    def _repr_html_(self) -> str:
        layout = self.layout(math.inf)
        rows = [_html_row("th", "id", "condition", self.rules.offer_heading, *layout.columns)]
        for row, rule in enumerate(self.rules):
            identity, *cells = layout.cells(row)
            rows.append(
                _html_row("td", identity, rule.ternary if self.raw else rule.condition, rule.offer, *cells)
            )
        caption = self.caption and f'<caption style="caption-side:bottom">{self.caption}</caption>'
        # The classes keep MathJax from reading a name between dollar signs as a formula.
        return f'<table class="tex2jax_ignore mathjax_ignore">{caption}{"".join(rows)}</table>'


class TableLayout:
    """The formats and widths of a table's columns. `widths` has them by name, without the gaps.

    An action that would take over a third of the table's `width` runs on past its column.
    """

    def __init__(self, rules: Rules, columns: Mapping[str, Floats], raw: bool, width: float) -> None:
        self._rules = rules
        self._raw = raw
        self.columns = columns
        self._formats = {name: _format(name, column) for name, column in columns.items()}
        headings = ["spec" if name == "specificity" else printable(name) for name in columns]
        self.widths = {"id": max(2, len(str(rules.ids.max(initial=0))))}
        for heading, (name, column) in zip(headings, columns.items(), strict=True):
            ends = column.min(initial=0), column.max(initial=0)
            self.widths[name] = max(len(heading), *(len(format(end, self._formats[name])) for end in ends))
        distinct, places = rules.policy.distinct_offers
        offers = (
            describe_offer(rules.policy.interface, offer) for offer in distinct[np.unique(places[rules.ids])]
        )
        lengths = map(cell_len, map(printable, offers))
        self.widths["action"] = max([len("action"), *(length for length in lengths if 3 * length <= width)])
        self.indent = sum(self.widths.values()) + len(_GAP) * len(self.widths)
        start = "".join(segment.text for segment in self._start(["id", *headings], rules.offer_heading))
        self.header = Segment(f"{start}condition", Style(bold=True))

    def column_at(self, x: int) -> str | None:
        for name, width in self.widths.items():
            if (x := x - width - len(_GAP)) < 0:
                return name
        return None

    def cells(self, row: int) -> list[str]:
        numbers = (format(column[row], self._formats[name]) for name, column in self.columns.items())
        return [str(self._rules.ids[row]), *numbers]

    def line(self, row: int) -> list[Segment]:
        """Return a row on one line, however long."""
        rule = self._rules[row]
        return [*self._start(self.cells(row), rule.offer), Segment(" ".join(clauses(rule, self._raw)))]

    def wrapped(self, row: int, width: int) -> Iterator[Segment]:
        """Yield a row, with its condition broken between clauses."""
        rule = self._rules[row]
        has_room = width - self.indent >= _LEAST_ROOM
        indent = self.indent if has_room else self.widths["id"] + len(_GAP)
        lines = _filled(clauses(rule, self._raw), max(2, width - indent))
        if not has_room or cell_len(printable(rule.offer)) > self.widths["action"]:
            lines.insert(0, "")
        yield from self._start(self.cells(row), rule.offer)
        yield Segment(f"\n{' ' * indent}".join(lines) + "\n")

    def _start(self, cells: list[str], action: str) -> list[Segment]:
        """Return the numbers and the action, each padded to its column."""
        numbers = "".join(
            cell.rjust(width) + _GAP for cell, width in zip(cells, self.widths.values(), strict=False)
        )
        action = printable(action)
        padding = " " * (self.widths["action"] - cell_len(action))
        return [Segment(numbers), Segment(action + padding + _GAP, Style.parse(ACCENT))]


def clauses(rule: Rule, raw: bool) -> list[str]:
    """Split a rule's condition where a line may break."""
    if raw:
        return rule.ternary.split(" ")
    return [f"{'and' if n else 'if'} {printable(part)}" for n, part in enumerate(rule.conditions)] or [
        "always"
    ]


def _format(name: str, column: Floats) -> str:
    """Give the largest number four digits, and line the others up with it."""
    if name in _FORMATS:
        return _FORMATS[name]
    if name == "points":  # they are rounded already, and every digit is needed to add them by hand
        digits = (len(np.format_float_positional(points).partition(".")[2]) for points in column)
        return f"z.{max(digits, default=0)}f"
    largest = np.abs(column).max(initial=0)
    if largest and not 1e-3 <= largest < 1e8:
        return "z.2e"
    is_whole = (column == np.rint(column)).all()
    return f"z.{0 if is_whole else max(0, 3 - math.floor(math.log10(largest)))}f"


def _filled(parts: list[str], width: int) -> list[str]:
    """Fill lines with whole parts. Only a part that is longer than a line is broken."""
    if 2 * len(whole := " ".join(parts)) <= width:  # no character is wider than two cells
        return [whole]
    lines: list[str] = []
    for part in parts:
        if lines and cell_len(f"{lines[-1]} {part}") <= width:
            lines[-1] += f" {part}"
        elif cell_len(part) > width and " " in part:
            lines += _filled(part.split(" "), width)
        else:
            lines += chop_cells(part, width)
    return lines


def _html_row(tag: str, *cells: str) -> str:
    row = ""
    for place, cell in enumerate(cells):
        side = "left" if place in (1, 2) else "right"  # the condition and the action are words
        row += f'<{tag} style="text-align:{side}">{html.escape(printable(cell))}</{tag}>'
    return f"<tr>{row}</tr>"


class RuleSummary(View):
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
        self._rules = rules
        policy = rules.policy
        distinct, places = policy.distinct_offers
        actions = [policy.interface.describe_offer(offer)[0] or ANY_ACTION for offer in distinct]
        self.actions = dict(Counter(actions[place] for place in np.sort(places[rules.ids])).most_common())
        tests = field_weights(policy, rules.ids, np.ones(len(rules)))
        self.features = most_first([feature.name for feature in policy.fields], tests)
        self.statistics = {
            name: {measure: float(getattr(np, measure)(rules.column(name))) for measure in _MEASURES}
            for name in (rules.shown or number_names(policy) if rules else ())
        }

    def to_json(self) -> dict[str, Any]:
        policy = self._rules.policy
        return {
            "rules": len(self._rules),
            "pooling": policy.pooling.name.lower(),
            "memory": policy.interface.memory,
            "actions": self.actions,
            "features": self.features,
            "statistics": self.statistics,
        }

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield plain(self._headline())
        if self._rules:
            lengths = range(_LONGEST_LIST, 2, -1)
            yield (
                fitting(console, map(self._tables, lengths), 3) if options.is_terminal else self._tables(None)
            )

    def _headline(self) -> str:
        return _headline(self._rules)

    def _lists(self) -> dict[str, dict[str, int]]:
        return {"action": self.actions, "feature tested": self.features}

    def _tables(self, rows: int | None) -> Group:
        """Lay out the lists: side by side in so many `rows`, or else whole and one below the other."""
        ranges = listing("", *_MEASURES)
        for name, measures in self.statistics.items():
            ranges.add_row(plain(name), *(format(n, _FORMATS.get(name, ".4g")) for n in measures.values()))
        lists = []
        for heading, counts in self._lists().items():
            cells = [(name, f"{n:,}", f"{n / len(self._rules):.0%}") for name, n in counts.items()]
            lists.append(listing(heading, "rules", "share", rows=abridged(cells, rows), total=len(cells)))
        blocks: list[RenderableType] = [ranges, Columns(lists, (1, 4))] if rows else [ranges, *lists]
        return Group(*(Group("", block) for block in blocks))


def _headline(rules: Rules) -> str:
    interface = rules.policy.interface
    sizes = interface.effectors.sizes
    part = "" if len(rules) == len(rules.policy) else f"{len(rules):,} of "
    actions = count(sizes[0], "action") if len(sizes) == 1 else count(len(sizes), "effector")
    more = [f"{count(interface.memory, 'bit')} of memory"] if interface.memory else []
    if interface.detectors.bred:
        more.append(count(len(interface.detectors.bred), "bred detector"))
    return (
        f"{part}{count(len(rules.policy), 'rule')} "
        f"over {count(len(interface.detectors.features), 'feature')} "
        f"and {actions}{', with ' * bool(more)}{' and '.join(more)}."
    )


def most_first(names: list[str], counts: Any) -> dict[str, int]:
    return {names[place]: int(counts[place]) for place in np.argsort(-counts, kind="stable")}
