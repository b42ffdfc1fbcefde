"""Line and scatter charts, drawn in the terminal or saved as an image."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ga.support.checks import check_names
from ga.support.files import PathLike, check_writable, replacing
from ga.support.series import Axes
from ga.support.series import Series as Series


class Chart(Axes):
    """Axes that a rich console can print."""

    def __rich_console__(self, console: Any, options: Any) -> Any:
        from ga.support.braille import draw

        return draw(self, min(options.max_width, 100), ascii_only=options.ascii_only)

    def show(self) -> None:
        """Draw the chart on standard output."""
        from ga.support.terminal import results

        results().print(self)

    def save(self, path: PathLike) -> None:
        """Write an image in the format that the path's suffix names."""
        save_charts([self], path)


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
    legend = []
    for series in chart.series:
        style = {"linestyle": "", "marker": "."} if series.scatter or np.size(series.x) == 1 else {}
        (line,) = axes.plot(*series.points(chart.log_y), linewidth=1.2, **style)
        if series.band:
            axes.fill_between(series.x, *series.band, color=line.get_color(), alpha=0.2, linewidth=0)
        if series.label:
            legend.append((line, series.label))
    axes.set(title=chart.title, xlabel=chart.x_label, ylabel=chart.y_label)
    axes.set(yscale="log" if chart.log_y else "linear", aspect="equal" if chart.equal_axes else "auto")
    axes.grid(alpha=0.25)
    texts = [axes.title, axes.xaxis.label, axes.yaxis.label]
    if legend:
        texts += axes.legend(*zip(*legend, strict=True)).get_texts()
    for text in texts:
        text.set_parse_math(False)  # a dollar sign in a name is not a formula
