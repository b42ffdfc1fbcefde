"""What a sweep found: each run's score, and each combination's means over its seeds."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ga.support.files import PathLike, replacing
from lcs.formats.csv_text import csv_text
from lcs.sweep.grid import Combination, Run
from lcs.sweep.intervals import Interval, mean_interval
from lcs.sweep.leg import Score


@dataclass(frozen=True)
class RunResult(Run):
    """One seed of one combination. It has a score or an error, and `file` holds its agent."""

    file: Path
    score: Score | None = None
    error: str | None = None

    def to_json(self) -> dict[str, Any]:
        names = "mean_return", "mean_length", "capped", "rules"
        numbers = {name: self.score and getattr(self.score, name) for name in names}
        return {"seed": self.seed, **numbers, "error": self.error, "file": str(self.file)}


@dataclass(frozen=True)
class Summary:
    """One combination's runs. Means and intervals are over the seeds that did not fail."""

    combination: Combination
    runs: Sequence[RunResult]

    @property
    def scores(self) -> list[Score]:
        return [run.score for run in self.runs if run.score is not None]

    @property
    def returns(self) -> Interval:
        return mean_interval([score.mean_return for score in self.scores])

    @property
    def lengths(self) -> Interval:
        return mean_interval([score.mean_length for score in self.scores])

    @property
    def rules(self) -> Interval:
        return mean_interval([score.rules for score in self.scores])

    def figures(self) -> dict[str, Any]:
        """Name each number, with None for those that are unknown."""
        figures: dict[str, Any] = {"steps": self.combination.steps, "seeds": len(self.scores)}
        figures["failed"] = len(self.runs) - len(self.scores)
        for name, interval in (("return", self.returns), ("length", self.lengths), ("rules", self.rules)):
            for part, value in interval._asdict().items():
                figures[f"{name}_{part}"] = None if math.isnan(value) else value
        return figures | {"capped": sum(score.capped for score in self.scores)}

    def to_json(self) -> dict[str, Any]:
        combination, task = self.combination, self.combination.task
        return {
            **{"env": task.spec.id, "env_args": task.arguments},
            **{"agent": combination.agent, "settings": combination.settings},
            **self.figures(),
            "runs": [run.to_json() for run in self.runs],
        }


@dataclass(frozen=True, repr=False)
class SweepResult:
    """The runs, in the order of the sweep's arguments. Printing it shows the table."""

    runs: Sequence[RunResult]

    @property
    def summaries(self) -> list[Summary]:
        groups = (list(runs) for _, runs in itertools.groupby(self.runs, lambda run: run.combination.key))
        return [Summary(runs[0].combination, runs) for runs in groups]

    @property
    def failures(self) -> list[RunResult]:
        return [run for run in self.runs if run.error is not None]

    def save_csv(self, path: PathLike) -> None:
        """Write a row for each combination, with a column for each argument and setting."""
        records = [summary.to_json() for summary in self.summaries]
        arguments, settings = (
            list(dict.fromkeys(name for record in records for name in record[group]))
            for group in ("env_args", "settings")
        )
        figures = list(self.summaries[0].figures())
        rows = [["env", *(f"env.{name}" for name in arguments), "agent", *settings, *figures]]
        for record in records:
            row = [record["env"], *map(record["env_args"].get, arguments), record["agent"]]
            rows.append([*row, *map(record["settings"].get, settings), *map(record.get, figures)])
        with replacing(path) as file:
            file.write(csv_text(rows).encode(errors="backslashreplace"))

    def save_plot(self, path: PathLike) -> None:
        """Draw each environment's final means and learning curves, with their intervals."""
        from lcs.sweep.report import save_plot

        save_plot(self.summaries, path)

    def __rich__(self) -> Any:
        from lcs.sweep.report import table

        return table(self.summaries)

    def __repr__(self) -> str:
        from lcs.sweep.report import plain_table

        return plain_table(self.summaries)
