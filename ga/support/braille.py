"""Draws a chart in the terminal, on plotille's canvas of Braille characters, each of 2 × 4 dots."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from plotille import Canvas
from rich.text import Text

from ga.arrays import Floats, Indices
from ga.support.series import Axes

_COLOURS = ("blue", "yellow", "green", "red", "magenta", "cyan")
_MARKS = "*o+x#@%&="  # tell series apart where there is no colour
_MARK_SPACING = 9  # characters
_BLANK = "\u2800"
_ASCII = str.maketrans("┤│└─", "+|+-")
_MARGIN = 10


def draw(chart: Axes, width: int, *, ascii_only: bool = False) -> Iterator[Text]:
    """Yield the chart's lines."""
    rules = _ASCII if ascii_only else {}
    curves = [series.points(chart.log_y) for series in chart.series]
    if chart.log_y:
        curves = [np.array([x, np.log10(y)]) for x, y in curves]
    yield Text(f"{chart.title}: {chart.y_label}".strip(": "), style="bold")
    if not any(curve.size for curve in curves):
        yield Text("nothing finite to draw")
        return
    cells = np.array([max(width - _MARGIN - 2, 20), chart.height])
    last_dot = cells * (2, 4) - 1
    low, span = _frame(np.hstack(curves), last_dot, chart.equal_axes)
    picture = [[Text(" ")] * cells[0] for _ in range(chart.height)]
    for number, curve in enumerate(curves):
        dots = np.rint((curve.T - low) / span * last_dot).astype(np.int64)
        for column, row, character in _characters(chart, number, dots, cells, ascii_only):
            picture[row][column] = Text(character, _colour(number))
    for row in reversed(range(chart.height)):
        level = low[1] + span[1] * row / (chart.height - 1)
        ticked = row in (0, chart.height // 2, chart.height - 1)
        tick = (
            f"{_short(10**level if chart.log_y else level):>{_MARGIN}} ┤" if ticked else " " * _MARGIN + " │"
        )
        line = Text.assemble(tick.translate(rules), *picture[row])
        line.rstrip()
        yield line
    yield Text(f"{'└':>{_MARGIN + 2}}{'─' * cells[0]}".translate(rules))
    yield from _footer(chart, _short(low[0]), _short(low[0] + span[0]), int(cells[0]))


def _frame(points: Floats, last_dot: Indices, equal_axes: bool) -> tuple[Floats, Floats]:
    """Return the lower left corner and the size of what the chart shows."""
    low, span = points.min(axis=1), np.ptp(points, axis=1)
    span[span == 0] = 1.0
    return low, (span / last_dot).max() * last_dot if equal_axes else span


def _characters(
    chart: Axes, number: int, dots: Indices, cells: Indices, ascii_only: bool
) -> Iterator[tuple[int, int, str]]:
    """Yield the column, the row from the bottom, and the character of each cell that a series touches."""
    scatter, (width, height) = chart.series[number].scatter, cells.tolist()
    points = dots[np.diff(dots, axis=0, prepend=-1).any(axis=1)].tolist()
    canvas = Canvas(width, height, xmax=2 * width, ymax=4 * height)
    for point in points:
        canvas.point(*point)
    for start, end in pairwise([] if scatter else points):
        canvas.line(*start, *end)
    keyed = len(chart.series) > 1 and bool(chart.series[number].label)
    marked = set()
    for row, line in enumerate(reversed(canvas.plot().splitlines())):
        for column, character in enumerate(line):
            if character != _BLANK:
                due = column % _MARK_SPACING == 2 * number % _MARK_SPACING and column not in marked
                marked.add(column)
                plain = _mark(number) if keyed or scatter else "."
                yield column, row, plain if ascii_only or (keyed and (scatter or due)) else character


def _footer(chart: Axes, first: str, last: str, width: int) -> Iterator[Text]:
    indent = " " * (_MARGIN + 1)
    yield Text(f"{indent} {first}{chart.x_label.center(width - len(first) - len(last))}{last}")
    marks = [f"{_mark(number)} " * (len(chart.series) > 1) for number in range(len(chart.series))]
    keys = [
        Text(marks[n] + series.label, _colour(n)) for n, series in enumerate(chart.series) if series.label
    ]
    if keys:
        yield Text(indent + " ") + Text("   ").join(keys)


def _mark(number: int) -> str:
    return _MARKS[number % len(_MARKS)]


def _colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def _short(value: float) -> str:
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e7 else f"{value:.3g}"
