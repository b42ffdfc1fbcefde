"""Live progress of a training run, on standard error."""

from __future__ import annotations

from rich.console import Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from ga.support.charts import Chart, Series
from ga.support.terminal import progress
from lcs.training.state import Training


def live_progress(training: Training) -> Live:
    """Redraw the learning curve from a thread of its own, so that training pays nothing a step."""
    spinner = Spinner("dots")

    def picture() -> RenderableType:
        schedule, curve = training.schedule, training.history.smoothed()
        status = f"{schedule.steps:,} steps"
        if len(curve):
            status += f", exploring at {curve[-1, 1]:.4g}"
        if training.champion is not None and training.champion.returns:
            status += f", best rules {training.champion.mean:.4g}"
        line = Table.grid(padding=(0, 1))
        done = ProgressBar(max(1, schedule.goal - schedule.start), schedule.steps - schedule.start, width=20)
        line.add_row(spinner, done, Text(status))
        if len(curve) < 2:
            return line
        return Group(
            Chart([Series(curve[:, 0], curve[:, 1])], x_label="steps", y_label="return", height=8), line
        )

    return Live(get_renderable=picture, console=progress(), transient=True, redirect_stdout=False)
