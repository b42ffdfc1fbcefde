"""What a sweep found, as a table, a CSV file or a plot."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ga.support.files import PathLike, replacing
from lcs.formats.csv_text import csv_text
from lcs.sweep.summary import RunResult, Summary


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
