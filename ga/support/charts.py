"""Line and scatter charts, drawn in the terminal or saved as an image."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import cycle, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ga.arrays import Floats
from ga.support.checks import check_names
from ga.support.files import PathLike, check_writable, replacing

_COLOURS = ("blue", "yellow", "green", "red", "magenta", "cyan")
_MARKS = "*o+x#@%&="  # tell series apart where there is no colour
_MARK_SPACING = 9  # characters
_DASHES = ("-", "--", ":", "-.")  # the same for lines in an image
_BLANK = "\u2800"
_MARGIN = 12  # characters for the ticks of the vertical axis


@dataclass(frozen=True)
class Series:
    """Points, joined by a line unless `scatter`. `band` is a (low, high) pair that images shade."""

    x: ArrayLike
    y: ArrayLike
    label: str = ""
    _: KW_ONLY
    scatter: bool = False
    band: tuple[ArrayLike, ArrayLike] | None = None

    def points(self, log_y: bool) -> Floats:
        """Return the (2, points) coordinates that the scale can show."""
        points = np.array([self.x, self.y], float)
        return points[:, np.isfinite(points).all(axis=0) & ((points[1] > 0) | (not log_y))]


@dataclass(frozen=True)
class Chart:
    """Series on shared axes, which a rich console can print. `equal_axes` keeps a map's proportions."""

    series: Sequence[Series]
    _: KW_ONLY
    title: str = ""
    x_label: str = ""
    y_label: str = ""
    log_y: bool = False
    equal_axes: bool = False
    height: int = 16  # in lines of the terminal

    def show(self) -> None:
        """Draw the chart on standard output."""
        from ga.support.terminal import results

        results().print(self)

    def save(self, path: PathLike) -> None:
        """Write an image in the format that the path's suffix names."""
        save_charts([self], path)

    def __rich_console__(self, console: Any, options: Any) -> Iterator[Any]:
        from rich.text import Text

        yield Text(f"{self.title}: {self.y_label}".strip(": "), style="bold")
        curves = [series.points(self.log_y).T for series in self.series]
        if not any(map(len, curves)):
            yield "nothing finite to draw"
            return
        for curve in curves if self.log_y else ():
            curve[:, 1] = np.log10(curve[:, 1])
        width = max(min(options.max_width, 100) - _MARGIN, 20)
        height = self.height
        last_dot = 2 * width - 1, 4 * height - 1  # a Braille character has 2 × 4 dots
        low = np.vstack(curves).min(axis=0)
        span = np.vstack(curves).max(axis=0) - low
        span[span == 0] = 1.0
        if self.equal_axes:
            span = (span / last_dot).max() * np.array(last_dot)

        picture: Any = [[" "] * width for _ in range(height)]
        legend: list[Text] = []
        for series, curve, colour, mark in zip(self.series, curves, cycle(_COLOURS), cycle(_MARKS)):
            keyed = len(curves) > 1 and series.label
            dots = np.rint((curve - low) / span * last_dot)
            # A line in the legend has its mark at intervals, and points have it everywhere.
            due = set(range(2 * len(legend) % _MARK_SPACING, width, _MARK_SPACING))
            for row, column, character in _braille(dots, width, height, series.scatter):
                if options.ascii_only or (keyed and (series.scatter or column in due)):
                    character = mark if keyed or series.scatter else "."
                    due.discard(column)
                picture[row][column] = character, colour
            if series.label:
                legend.append(Text(f"{mark} {series.label}" if keyed else series.label, colour))

        tick, upright, corner, level = "+|+-" if options.ascii_only else "┤│└─"
        for row in reversed(range(height)):
            y = low[1] + span[1] * row / (height - 1)
            ticked = row in (0, height // 2, height - 1)
            axis = f"{_short(10**y if self.log_y else y)} {tick}" if ticked else upright
            line = Text.assemble(axis.rjust(_MARGIN), *picture[row])
            line.rstrip()
            yield line
        yield corner.rjust(_MARGIN) + level * width
        indent = Text(" " * _MARGIN)
        first = _short(low[0])
        last = _short(low[0] + span[0])
        yield indent + first + self.x_label.center(width - len(first + last)) + last
        if legend:
            yield indent + Text("   ").join(legend)


def _braille(dots: Floats, width: int, height: int, scatter: bool) -> Iterator[tuple[int, int, str]]:
    """Yield the row from the bottom, the column, and the character of each cell that a series touches."""
    from plotille import Canvas

    points = dots[np.diff(dots, axis=0, prepend=-1).any(axis=1)].tolist()
    canvas = Canvas(width, height, xmax=2 * width, ymax=4 * height)
    for point in points:
        canvas.point(*point)
    for start, end in pairwise([] if scatter else points):
        canvas.line(*start, *end)
    for row, line in enumerate(reversed(canvas.plot().splitlines())):
        yield from ((row, column, cell) for column, cell in enumerate(line) if cell != _BLANK)


def _short(value: float) -> str:
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e7 else f"{value:.3g}"


def plot_charts(charts: Sequence[Chart], path: PathLike | None) -> None:
    """Draw the charts in the terminal, or save them as one image."""
    if path is None:
        for chart in charts:
            chart.show()
    else:
        save_charts(charts, path, min(len(charts), 3))


def check_image(path: PathLike) -> None:
    """Raise now if a chart could not be saved to `path` after a long run."""
    check_names("image suffix", [Path(path).suffix.lower()], (".png", ".svg", ".pdf"))
    check_writable(path)
    try:
        import matplotlib  # noqa: F401
    except ImportError:
        raise ImportError("saving a chart needs matplotlib: pip install 'holland-lcs[plot]'") from None


def save_charts(charts: Sequence[Chart], path: PathLike, columns: int = 1) -> None:
    """Write one image with the charts in a grid."""
    check_image(path)
    from matplotlib.figure import Figure

    rows = -(-len(charts) // columns)
    figure = Figure(figsize=(6.4 * columns, 4.4 * rows), layout="constrained")
    for place, chart in enumerate(charts, start=1):
        _draw(chart, figure.add_subplot(rows, columns, place))
    with replacing(path) as file:
        figure.savefig(file, format=Path(path).suffix[1:].lower(), dpi=130)


def _draw(chart: Chart, axes: Any) -> None:
    legend = {}
    for series, dashes in zip(chart.series, cycle(_DASHES)):
        style = "." if series.scatter or np.size(series.x) == 1 else dashes
        (line,) = axes.plot(*series.points(chart.log_y), style)
        if series.band:
            axes.fill_between(series.x, *series.band, facecolor=line.get_color(), alpha=0.2)
        if series.label:
            legend[line] = series.label
    axes.set(title=chart.title, xlabel=chart.x_label, ylabel=chart.y_label)
    axes.set(yscale="log" if chart.log_y else "linear", aspect="equal" if chart.equal_axes else "auto")
    axes.grid(alpha=0.25)
    texts = [axes.title, axes.xaxis.label, axes.yaxis.label]
    if legend:
        texts += axes.legend(legend, legend.values()).texts
    for text in texts:
        text.set_parse_math(False)  # a dollar sign in a name is not a formula
