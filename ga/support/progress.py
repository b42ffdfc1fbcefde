"""A progress bar for a run, on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ga.history import History
from ga.search.stopping import Stopping


@contextmanager
def progress_bar(
    stopping: Stopping, *, enabled: bool = True, sign: float = 1.0
) -> Iterator[Callable[[History, float], None]]:
    """Yield a function to call after each generation, with the history and the seconds so far.

    The best cost is shown times `sign`.
    """
    if not enabled:
        yield lambda history, seconds: None
        return
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    from ga.support.terminal import progress

    status = TextColumn("{task.description}", markup=False)
    columns = BarColumn(bar_width=16), TaskProgressColumn(), TimeElapsedColumn(), status
    with Progress(*columns, console=progress(), redirect_stdout=False) as bar:
        task = bar.add_task("starting", total=None)

        def update(history: History, seconds: float) -> None:
            share = stopping.progress(history, seconds)
            text = f"best {sign * history.best[-1] + 0.0:.7g} after {history.evaluated:,} evaluations"
            bar.update(task, description=text, completed=share, total=None if share is None else 1.0)

        yield update
