"""What a sweep found: each run's score, and the means over seeds as a table, a CSV file or a plot."""

import itertools
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from ga.support.charts import Chart, Series, save_charts
from ga.support.files import PathLike, replacing
from lcs.sweep.grid import Combination
from lcs.sweep.job import CURVE_POINTS, Score
from lcs.text import csv_text
from lcs.training.evaluation import Interval, mean_interval

_LABEL_WIDTH = 60  # letters in a line of a chart's title or legend


@dataclass
class RunResult:
    """One seed of one combination. Once it has ended it has a score or an error. `file` holds its agent."""

    combination: Combination
    seed: int
    file: Path
    score: Score | None = None
    error: str | None = None

    def __str__(self) -> str:
        return f"{self.combination}, seed {self.seed}"

    def to_json(self) -> dict[str, Any]:
        names = "mean_return", "mean_length", "capped", "rules"
        numbers = {name: getattr(self.score, name, None) for name in names}
        return {"seed": self.seed, **numbers, "error": self.error, "file": str(self.file)}


class Summary:
    """One combination's runs. The means and intervals are over the seeds that did not fail."""

    def __init__(self, runs: list[RunResult]) -> None:
        self.runs = runs
        self.combination = runs[0].combination
        self.scores = [run.score for run in runs if run.score]
        self.returns = self._interval("mean_return")
        self.lengths = self._interval("mean_length")
        self.rules = self._interval("rules")

    def _interval(self, name: str) -> Interval:
        return mean_interval([getattr(score, name) for score in self.scores])

    def figures(self) -> dict[str, Any]:
        """Name each number, with None for those that are unknown."""
        scored = len(self.scores)
        figures: Any = {"steps": self.combination.steps, "seeds": scored, "failed": len(self.runs) - scored}
        for name, interval in (("return", self.returns), ("length", self.lengths), ("rules", self.rules)):
            figures |= {f"{name}_{part}": value for part, value in interval.to_json().items()}
        return {**figures, "capped": sum(score.capped for score in self.scores)}

    def to_json(self) -> dict[str, Any]:
        combination = self.combination
        return {
            "env": combination.spec.id,
            "env_args": combination.env_args,
            "agent": combination.agent,
            "settings": combination.settings,
            **self.figures(),
            "runs": [run.to_json() for run in self.runs],
        }


class SweepResult:
    """The runs, in the order of the sweep's arguments, and their summaries. Printing it shows the table."""

    def __init__(self, runs: list[RunResult]) -> None:
        self.runs = runs
        self.failures = [run for run in runs if run.error]
        groups = itertools.groupby(runs, lambda run: run.combination.key)
        self.summaries = [Summary(list(group)) for _, group in groups]

    def save_csv(self, path: PathLike) -> None:
        """Write a row for each combination, with a column for each argument and setting."""
        combinations = [summary.combination for summary in self.summaries]
        arguments = dict.fromkeys(name for each in combinations for name in each.env_args)
        settings = dict.fromkeys(name for each in combinations for name in each.settings)
        header = "env", *map("env.{}".format, arguments), "agent", *settings, *self.summaries[0].figures()
        rows: list[Any] = [header]
        for each, summary in zip(combinations, self.summaries, strict=True):
            env = each.spec.id, *map(each.env_args.get, arguments)
            rows.append([*env, each.agent, *map(each.settings.get, settings), *summary.figures().values()])
        with replacing(path) as file:
            file.write(csv_text(rows).encode(errors="backslashreplace"))

    def save_plot(self, path: PathLike) -> None:
        """Draw each environment's learning curves and final means, with their intervals."""
        charts = []
        for env, group in self._by_environment():
            title = textwrap.fill(env, _LABEL_WIDTH)
            for measure, name in (("returns", "return"), ("lengths", "episode length")):
                curves, finals = zip(*_series(group, measure), strict=True)
                name += ", mean and 95% CI"
                charts.append(Chart(curves, title=title, x_label="steps", y_label=f"training {name}"))
                charts.append(
                    Chart(finals, title=title, x_label="number in the legend", y_label=f"final {name}")
                )
        save_charts(charts, path, columns=2)

    def __rich__(self) -> Table:
        """Lay out a heading for each environment, and under it a row for each agent and its settings."""
        figures = (Column(name, justify="right", no_wrap=True) for name in ("seeds", "return", "length"))
        meaning = Column("mean ± 95% confidence interval", overflow="fold")
        table = Table(meaning, *figures, box=None, pad_edge=False)
        for env, group in self._by_environment():
            table.add_row(Text(env, "bold"))
            for summary in group:
                scored = len(summary.scores)
                planned = len(summary.runs)
                seeds = str(scored) if scored == planned else Text(f"{scored} of {planned}", "red")
                label = Padding.indent(Text(summary.combination.agent_label), 2)
                table.add_row(label, seeds, str(summary.returns), str(summary.lengths))
        return table

    def __repr__(self) -> str:
        lines = Console(width=100_000).render_lines(self, pad=False)
        return "\n".join("".join(part.text for part in line).rstrip() for line in lines)

    def _by_environment(self) -> Iterator[tuple[str, list[Summary]]]:
        for _, members in itertools.groupby(self.summaries, lambda summary: summary.combination.env_key):
            group = list(members)
            yield group[0].combination.env_label, group


def _series(group: list[Summary], measure: str) -> Iterator[tuple[Series, Series]]:
    """Yield each summary's learning curve of "returns" or "lengths", and a short line at its final mean."""
    for number, summary in enumerate(group, 1):
        curves = [getattr(score, f"training_{measure}") for score in summary.scores]
        points = np.arange(CURVE_POINTS)
        mean, low, high = np.transpose([mean_interval([curve[at] for curve in curves]) for at in points])
        steps = (points + 0.5) / CURVE_POINTS * summary.combination.steps
        label = textwrap.fill(f"{number}: {summary.combination.agent_label}", _LABEL_WIDTH)
        curve = Series(steps, mean, label, band=(low, high))
        mean, low, high = ([value, value] for value in getattr(summary, measure))
        yield curve, Series([number - 0.3, number + 0.3], mean, band=(low, high))
