"""The learning curve: how the trials, or the training episodes, went."""

from dataclasses import dataclass

import numpy as np
from rich.console import Console, ConsoleOptions, RenderResult

from ga.support.charts import Chart, Series, save_charts
from ga.support.files import PathLike
from lcs.arrays import Floats
from lcs.text import count
from lcs.training.evaluation import Subject
from lcs.views.text import View

_FAR = 10  # times the gap between the median and the best: a trial further back would flatten the chart


@dataclass(eq=False, repr=False)
class LearningCurve(View):
    """`charts` of the return and, where it tells something else, the length of episodes."""

    charts: list[Chart]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        return self.charts

    def save(self, path: PathLike) -> None:
        """Write an image in the format that the path's suffix names."""
        save_charts(self.charts, path)


def learning_curve(agent: Subject, *, training: bool = False) -> LearningCurve:
    """Chart the trials of the best rules so far.

    With `training`, or too few trials, chart the training episodes instead, exploration included, as
    means over up to 100 runs of them.
    """
    history = agent.history
    horizon = history.horizon
    if len(history.trials) > 1 and not training:
        table = np.array(history.trials)
        title = f"The best rules so far, in {count(len(table), 'trial')}"
        if early := _far_behind(table[:, 1]):
            title += f" ({count(early, 'early one')} off the scale)"
            table = table[early:]
    elif len(history):
        table = history.smoothed(min(100, max(20, len(history) // 5)))
        title = count(history.episodes, "training episode")
        if horizon:
            title = f"{history.episodes * horizon:,} steps of training, in which no episode ended"
    else:
        raise ValueError("this agent has finished no training episode, so it has no learning curve")
    steps, returns, lengths = table.T
    curves = {"reward per step": returns / horizon} if horizon else {"return": returns}
    if np.ptp(lengths) and not np.allclose(np.abs(returns), lengths):
        curves["episode length"] = lengths
    height = 16 if len(curves) == 1 else 6  # rows, so that all fits a screen of 24
    return LearningCurve(
        [
            Chart([Series(steps, curve)], title=title, x_label="steps", y_label=name, height=height)
            for name, curve in curves.items()
        ]
    )


def _far_behind(returns: Floats) -> int:
    """Count the first trials whose cost dwarfs both the final return and the progress of the later half."""
    best = returns.max()
    floor = best - max(2 * abs(best), _FAR * (best - np.median(returns)))
    return int(np.argmax(returns >= floor)) if best else 0
