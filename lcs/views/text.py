"""What the views share: printing, and keeping the user's names as plain text."""

import io
import itertools
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.table import Table
from rich.text import Text

from ga.support.terminal import results
from lcs.text import printable

ACCENT = "cyan"
_TEXT_WIDTH = 100

Drawn = TypeVar("Drawn", bound=RenderableType)
Entry = TypeVar("Entry")


class View(ABC):
    """Something that a rich console can draw. `print` gives the same without colour."""

    @abstractmethod
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult: ...

    def show(self) -> None:
        """Draw it on standard output."""
        results().print(self)

    def __repr__(self) -> str:
        file = io.StringIO()
        Console(file=file, width=_TEXT_WIDTH, color_system=None, force_jupyter=False).print(self)
        return "\n".join(line.rstrip() for line in file.getvalue().splitlines())


def fitting(console: Console, candidates: Iterable[Drawn], spare: int) -> Drawn:
    """Return the first candidate that leaves some lines of the screen spare, or else the last."""
    for candidate in candidates:
        if len(console.render_lines(candidate)) + spare <= console.height:
            break
    return candidate


def plain(text: str, style: str = "") -> Text:
    """Wrap text so that it is never read as markup."""
    return Text(printable(text), style)


def listing(
    *headings: str, words: int = 1, rows: Iterable[Sequence[str | Text]] = (), total: int = 0
) -> Table:
    """Make a table without lines. Its first `words` columns are set left, and are cut short if need be.

    If there are fewer `rows` than their `total`, a last row counts the rest.
    """
    table = Table(box=None, pad_edge=False)
    for place, heading in enumerate(headings):
        table.add_column(_cell(heading), justify="left" if place < words else "right", no_wrap=place >= words)
    for row in rows:
        table.add_row(*map(_cell, row))
    if total > table.row_count:
        table.add_row(_cell(Text(f"… {total - table.row_count:,} more", "dim")))
    return table


def _cell(text: str | Text) -> Text:
    return Text.assemble(plain(text) if isinstance(text, str) else text, no_wrap=True)


def abridged(entries: list[Entry], rows: int | None) -> list[Entry]:
    """Return the entries that fit a `listing` of so many rows, with the row that counts the rest."""
    return entries if rows is None or len(entries) <= rows else entries[: rows - 1]


def in_turns(entries: Iterable[Entry], group: Callable[[Entry], object]) -> list[Entry]:
    """Put the first entry of each group first, then the second of each, and so on."""
    turns: dict[object, Iterator[int]] = defaultdict(itertools.count)
    return sorted(entries, key=lambda entry: next(turns[group(entry)]))


def window(centre: int, size: int, most: int) -> range:
    """Choose at `most` so many of `size` rows or columns, around the `centre` as far as the edges allow."""
    return range(size)[max(0, min(centre - most // 2, size - most)) :][:most]
