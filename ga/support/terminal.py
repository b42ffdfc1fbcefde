"""What the `ga` and `lcs` commands share: two output streams, and errors without tracebacks."""

from __future__ import annotations

import atexit
import gc
import io
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from typing import TYPE_CHECKING, Any, NamedTuple, Self

if TYPE_CHECKING:  # these load when they are used, so that the libraries start without them
    import typer
    from rich.console import Console

_UNCUT = 100_000


def results() -> Console:
    """Standard output. Strings are never read as markup, and piped lines are never cut."""
    return _console(width=None if sys.stdout.isatty() else _UNCUT)


def progress() -> Console:
    """Standard error, for spinners, progress bars and notes."""
    return _console(stderr=True)


def _console(**options: Any) -> Console:
    from rich.console import Console

    return Console(markup=False, emoji=False, highlight=False, **options)


def application(description: str) -> typer.Typer:
    """Create a command whose help is plain text, which is quick to print and keeps [brackets]."""
    import typer

    return typer.Typer(
        help=description,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )


def run(app: typer.Typer) -> None:
    """Run a command, and report a user's mistake in a line or two."""
    atexit.register(gc.freeze)  # spares the last collection, which is most of the time to exit
    warnings.formatwarning = _plain_warning
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a pipe on Windows is cp1252
    try:
        app()
    except (ValueError, OSError, ImportError) as error:
        sys.exit(f"error: {error}")


def _plain_warning(message: Warning | str, *source: object, **more: object) -> str:
    """Word a warning for a user: without its place in the source, or the colours that Gymnasium adds."""
    from rich.text import Text

    return f"warning: {Text.from_ansi(str(message)).plain.removeprefix('WARN: ')}\n"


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


def ignore_ctrl_c() -> None:
    """For a worker, since Ctrl-C reaches every process of the terminal, and only the first should act."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


class Interrupts:
    """In the block, a first Ctrl-C sets `pressed` and is raised on leaving. A second is raised at once."""

    pressed = False
    _pressed_at = 0.0
    _holding = False

    def __enter__(self) -> Self:
        in_main_thread = threading.current_thread() is threading.main_thread()
        self._holding = in_main_thread and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        if self._holding:
            signal.signal(signal.SIGINT, self._note)
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if self._holding:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        if self.pressed and error is None:
            raise KeyboardInterrupt

    def waited(self, seconds: float) -> bool:
        """Say whether Ctrl-C was pressed at least this long ago."""
        return self.pressed and time.monotonic() - self._pressed_at >= seconds

    def _note(self, *_: object) -> None:
        if self.pressed:
            raise KeyboardInterrupt
        self._pressed_at = time.monotonic()
        self.pressed = True
