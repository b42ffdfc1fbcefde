"""A sweep's summaries as a table and as a plot."""

import io
import itertools
import textwrap
from collections.abc import Iterator, Sequence

import numpy as np
from rich.console import Console
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from ga.support.charts import Chart, Series, save_charts
from ga.support.files import PathLike
from lcs.sweep.intervals import CONFIDENCE, mean_interval
from lcs.sweep.leg import CURVE_POINTS
from lcs.sweep.summary import Summary

_LABEL_WIDTH = 60  # letters in a line of a chart's title or legend


def table(summaries: Sequence[Summary]) -> Table:
    """Lay out a heading for each environment, and under it a row for each agent and its settings."""
    figures = (Column(name, justify="right", no_wrap=True) for name in ("seeds", "return", "length"))
    meaning = Column(f"mean ± {CONFIDENCE:.0%} confidence interval", overflow="fold")
    grid = Table(meaning, *figures, box=None, pad_edge=False)
    for env, group in _by_environment(summaries):
        grid.add_row(Text(env, "bold"))
        for summary in group:
            scored, planned = len(summary.scores), len(summary.runs)
            seeds = Text(str(scored)) if scored == planned else Text(f"{scored} of {planned}", "red")
            label = Padding(Text(summary.combination.agent_label), (0, 0, 0, 2))
            grid.add_row(label, seeds, str(summary.returns), str(summary.lengths))
    return grid


def plain_table(summaries: Sequence[Summary]) -> str:
    text = io.StringIO()
    Console(file=text, width=100_000, color_system=None, force_jupyter=False).print(table(summaries))
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def save_plot(summaries: Sequence[Summary], path: PathLike) -> None:
    charts = [chart for env, group in _by_environment(summaries) for chart in _charts(env, group)]
    save_charts(charts, path, columns=2)


def _by_environment(summaries: Sequence[Summary]) -> Iterator[tuple[str, list[Summary]]]:
    for _, members in itertools.groupby(summaries, lambda summary: summary.combination.task.identity()):
        group = list(members)
        yield group[0].combination.env_label, group


def _charts(env: str, group: list[Summary]) -> Iterator[Chart]:
    title = textwrap.fill(env, _LABEL_WIDTH)
    for measure, name in (("returns", "return"), ("lengths", "episode length")):
        finals = [_final(number, summary, measure) for number, summary in enumerate(group, 1)]
        curves = [_curve(number, summary, measure) for number, summary in enumerate(group, 1)]
        note = f"mean and {CONFIDENCE:.0%} CI"
        yield Chart(curves, title=title, x_label="steps", y_label=f"{name} while training, {note}")
        yield Chart(finals, title=title, x_label="number in the legend", y_label=f"final {name}, {note}")


def _final(number: int, summary: Summary, measure: str) -> Series:
    mean, low, high = getattr(summary, measure)
    return Series([number - 0.3, number + 0.3], [mean, mean], band=([low, low], [high, high]))


def _curve(number: int, summary: Summary, measure: str) -> Series:
    curves = [getattr(score, f"training_{measure}") for score in summary.scores]
    points = range(CURVE_POINTS)
    mean, low, high = np.array([mean_interval([curve[at] for curve in curves]) for at in points]).T
    steps = (np.array(points) + 0.5) / CURVE_POINTS * summary.combination.steps
    label = textwrap.fill(f"{number}: {summary.combination.agent_label}", _LABEL_WIDTH)
    return Series(steps, mean, label, band=(low, high))
