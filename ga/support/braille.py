"""Draws a chart in the terminal, with Braille characters of 2 × 4 dots."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from rich.text import Text

from ga.arrays import Floats, Indices

if TYPE_CHECKING:
    from ga.support.charts import Chart

_COLOURS = ("blue", "yellow", "green", "red", "magenta", "cyan")
_DOTS = np.array([[0x40, 0x04, 0x02, 0x01], [0x80, 0x20, 0x10, 0x08]])  # by column, from the bottom up
_MARGIN = 10


def draw(chart: "Chart", width: int) -> Iterator[Text]:
    """Yield the chart's lines."""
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
    patterns, colours = np.zeros(cells, np.int64), np.zeros(cells, np.int64)
    for number, (series, curve) in enumerate(zip(chart.series, curves, strict=True)):
        corners = (curve.T - low) / span * last_dot
        x, y = np.rint(corners if series.scatter else _joined(corners)).astype(np.int64).T
        np.bitwise_or.at(patterns, (x // 2, y // 4), _DOTS[x % 2, y % 4])
        colours[x // 2, y // 4] = number
    for row in reversed(range(chart.height)):
        level = low[1] + span[1] * row / (chart.height - 1)
        ticked = row in (0, chart.height // 2, chart.height - 1)
        tick = (
            f"{_short(10**level if chart.log_y else level):>{_MARGIN}} ┤" if ticked else " " * _MARGIN + " │"
        )
        yield Text(tick) + _dots(patterns[:, row], colours[:, row])
    yield from _footer(chart, _short(low[0]), _short(low[0] + span[0]), int(cells[0]))


def _frame(points: Floats, last_dot: Indices, equal_axes: bool) -> tuple[Floats, Floats]:
    """Return the lower left corner and the size of what the chart shows."""
    low, span = points.min(axis=1), np.ptp(points, axis=1)
    span[span == 0] = 1.0
    return low, (span / last_dot).max() * last_dot if equal_axes else span


def _joined(corners: Floats) -> Floats:
    """Return points less than a dot apart along the lines between the (points, 2) corners."""
    if len(corners) < 2:
        return corners
    along = np.concatenate([[0], np.ceil(np.abs(np.diff(corners, axis=0)).max(axis=1)).cumsum()])
    return np.column_stack([np.interp(np.arange(along[-1] + 1), along, axis) for axis in corners.T])


def _dots(patterns: Indices, colours: Indices) -> Text:
    line = Text()
    for pattern, colour in zip(np.trim_zeros(patterns, "b"), colours, strict=False):
        line.append(chr(0x2800 + pattern) if pattern else " ", _colour(colour) if pattern else None)
    return line


def _footer(chart: "Chart", first: str, last: str, width: int) -> Iterator[Text]:
    indent = " " * (_MARGIN + 1)
    yield Text(indent + "└" + "─" * width)
    yield Text(f"{indent} {first}{chart.x_label.center(width - len(first) - len(last))}{last}")
    keys = [Text(f"━ {s.label}", _colour(number)) for number, s in enumerate(chart.series) if s.label]
    if keys:
        yield Text(indent + " ") + Text("   ").join(keys)


def _colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def _short(value: float) -> str:
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e7 else f"{value:.3g}"
