"""Rules as a table that reads "push left if pole angle > 0.02".

Rows are laid out one at a time, so that the browser can draw any screenful of a large population
and a pipe can take all of it.
"""

import html
import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from rich.cells import cell_len, chop_cells, set_cell_size
from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment, Segments
from rich.style import Style

from ga.support.terminal import results
from lcs.analysis.rules import Rule, RuleSet, describe_offer
from lcs.analysis.selection import numbers
from lcs.arrays import Floats, Ints
from lcs.views.text import ACCENT, View, count, plain, printable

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
        rules: RuleSet,
        *,
        raw: bool = False,
        columns: Mapping[str, Floats] | None = None,
        out_of: int = 0,
    ) -> None:
        self.rules, self.raw, self.columns, self.out_of = rules, raw, columns, out_of

    def layout(self, width: float) -> "Layout":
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

    def __init__(self, rules: RuleSet, columns: Mapping[str, Floats], raw: bool, width: float) -> None:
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
