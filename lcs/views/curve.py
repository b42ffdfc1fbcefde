"""The learning curve: how the training episodes went."""

from __future__ import annotations

import numpy as np
from rich.console import Console, ConsoleOptions, RenderResult

from ga.support.charts import Chart, Series, save_charts
from ga.support.files import PathLike
from lcs.training.subject import Subject
from lcs.views.text import View, count


class LearningCurve(View):
    """`charts` of the return and, where it tells something else, the length of episodes."""

    def __init__(self, charts: list[Chart]) -> None:
        self.charts = charts

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        return self.charts

    def save(self, path: PathLike) -> None:
        """Write an image in the format that the path's suffix names."""
        save_charts(self.charts, path)


def learning_curve(agent: Subject) -> LearningCurve:
    """Chart the training episodes, exploration included, as means over up to 100 runs of them."""
    if not len(agent.history):
        raise ValueError("this agent has finished no training episode, so it has no learning curve")
    steps, returns, lengths = agent.history.smoothed(min(100, max(20, len(agent.history) // 5))).T
    horizon = agent.history.horizon
    curves = {"reward per step": returns / horizon} if horizon else {"return": returns}
    if np.ptp(lengths) and not np.allclose(np.abs(returns), lengths):
        curves["episode length"] = lengths
    title, height = count(agent.history.episodes, "training episode"), 16 // len(curves)
    if horizon:
        title = f"{agent.history.episodes * horizon:,} steps of training, in which no episode ended"
    return LearningCurve(
        [
            Chart([Series(steps, curve)], title=title, x_label="steps", y_label=name, height=height)
            for name, curve in curves.items()
        ]
    )
