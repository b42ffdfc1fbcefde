"""The one display of a long job's progress, on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from typing import Any, NamedTuple

from ga.support.terminal import progress


class Status(NamedTuple):
    """How a job stands: the share of it that is done, if that is known, a few words, and a picture."""

    share: float | None = None
    text: str = ""
    picture: Any = None  # anything that rich can print


@contextmanager
def watching(status: Callable[[], Status], *, keep: bool = False) -> Iterator[Any]:
    """Ask for the status from a thread, a few times a second, so that the job pays nothing a step.

    The display is wiped at the end, unless `keep`. Lines printed on the yielded console appear above it.
    """
    from rich.console import Group
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    console = progress()
    start = time.monotonic()

    def display() -> Any:
        share, text, picture = status()
        bar = ProgressBar(None if share is None else 1.0, share or 0.0, width=16)
        done = "" if share is None else f"{min(share, 1):4.0%} "
        line = Table.grid(padding=(0, 1))
        line.add_row(bar, Text(f"{done}{timedelta(seconds=int(time.monotonic() - start))}  {text}"))
        return line if picture is None else Group(picture, line)

    with Live(get_renderable=display, console=console, transient=not keep, redirect_stdout=False):
        yield console


@contextmanager
def reporting(*, enabled: bool = True, keep: bool = False) -> Iterator[Callable[[float | None, str], None]]:
    """Yield a function to call with the share that is done and a few words."""
    latest = Status(None, "starting")

    def report(share: float | None, text: str) -> None:
        nonlocal latest
        latest = Status(share, text)

    with watching(lambda: latest, keep=keep) if enabled else nullcontext():
        yield report
