"""The one display of a long job's progress, on standard error."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from rich.console import Console, RenderableType


class Status(NamedTuple):
    """How a job stands: the share of it that is done, if that is known, a few words, and a picture."""

    share: float | None = None
    text: str = ""
    picture: RenderableType | None = None


@contextmanager
def watching(status: Callable[[], Status], *, keep: bool = False) -> Iterator[Console]:
    """Ask for the status from a thread, a few times a second, so that the job pays nothing a step.

    The display is wiped at the end, unless `keep`. Lines printed on the yielded console appear above it.
    """
    from rich.console import Group
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    from ga.support.terminal import progress

    console, start = progress(), time.monotonic()

    def display() -> RenderableType:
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

    if enabled:
        with watching(lambda: latest, keep=keep):
            yield report
    else:
        yield report
