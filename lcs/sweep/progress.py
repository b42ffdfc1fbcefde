"""A sweep's progress, on standard error: a bar, and a line for each run that ends."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from ga.support.terminal import progress
from lcs.sweep.grid import Run
from lcs.sweep.leg import Leg


@contextmanager
def progress_report(
    runs: Sequence[Run], finished: int, *, enabled: bool
) -> Iterator[Callable[[int, Leg], None]]:
    """Yield a function to call with each leg and its run's number."""
    if not enabled:
        yield lambda number, leg: None
        return
    console, total = progress(), len(runs)
    console.print(f"Runs: {total:,}" + (f", of which {finished:,} finished earlier" if finished else ""))
    columns = BarColumn(bar_width=30), TaskProgressColumn(), TimeElapsedColumn(), TextColumn("elapsed")
    shares: dict[int, float] = {}  # of the runs under way
    quiet = not console.is_terminal
    with Progress(*columns, console=console, transient=True, redirect_stdout=False, disable=quiet) as bar:
        task = bar.add_task("", total=total, completed=finished)

        def update(number: int, leg: Leg) -> None:
            nonlocal finished
            shares[number] = leg.steps / runs[number].combination.steps
            if leg.is_last:
                del shares[number]
                finished += 1
                outcome = f"return {leg.score.mean_return:.5g}" if leg.score else "failed"
                console.print(f"[{finished}/{total}] {runs[number]}: {outcome}", soft_wrap=True)
            bar.update(task, completed=finished + sum(shares.values()))

        yield update
