"""What a training run shows of its progress: the learning curve so far."""

from __future__ import annotations

from contextlib import AbstractContextManager

from ga.support.charts import Chart, Series
from ga.support.terminal import Status, watching
from lcs.training.state import Training


def live_progress(training: Training) -> AbstractContextManager[object]:
    """Redraw the learning curve from a thread of its own, so that training pays nothing a step."""

    def picture() -> Status:
        schedule, curve = training.schedule, training.history.smoothed()
        status = f"{schedule.steps:,} steps"
        if len(curve):
            status += f", exploring at {curve[-1, 1]:.4g}"
        if training.champion is not None and training.champion.returns:
            status += f", best rules {training.champion.mean:.4g}"
        share = (schedule.steps - schedule.start) / max(1, schedule.goal - schedule.start)
        if len(curve) < 2:
            return Status(share, status)
        chart = Chart([Series(curve[:, 0], curve[:, 1])], x_label="steps", y_label="return", height=8)
        return Status(share, status, chart)

    return watching(picture)
