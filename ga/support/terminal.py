"""What the `ga` and `lcs` commands share: two output streams, and errors without tracebacks."""

from __future__ import annotations

import atexit
import gc
import io
import sys
import warnings
from typing import TYPE_CHECKING, Any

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
