"""A user's text: read so that an error can name the line, and kept as text in a terminal and in CSV."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from ga.support.files import PathLike


class Line(NamedTuple):
    place: str  # for messages, such as "rules.txt, line 3"
    text: str


def read_lines(path: PathLike, most_bytes: int) -> Iterator[Line]:
    with Path(path).open("rb") as file:
        data = file.read(most_bytes + 1)
    if len(data) > most_bytes:
        raise ValueError(f"{path} is larger than the limit of {most_bytes >> 20} MiB")
    for number, line in enumerate(data.splitlines(), 1):
        place = f"{path}, line {number}"
        try:
            yield Line(place, line.decode("utf-8-sig"))
        except UnicodeDecodeError:
            raise ValueError(f"{place}: this is not UTF-8 text; save the file as UTF-8") from None


@contextmanager
def blaming(place: PathLike) -> Iterator[None]:
    """Name a file or a line in any `ValueError` that does not start with it, and keep that to one line."""
    try:
        yield
    except ValueError as error:
        if str(error).startswith((f"{place}, line ", f"{place} is ")):
            raise
        raise ValueError(f"{place}: {' '.join(str(error).splitlines()):.600}") from None


_FORMULA = re.compile(r"[\t\r]|\s*[-+=@]")
_SIGNED_NUMBER = re.compile(r"[-+](inf|[$€£¥]?[\d.,'’\s]*(e[-+]?\d+)?[%$€£¥]?)", re.IGNORECASE)


def text_cell(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula. Numbers pass, even as text."""
    if isinstance(value, str) and _FORMULA.match(value) and not _SIGNED_NUMBER.fullmatch(value):
        return f"'{value}"
    return value


def csv_text(rows: Iterable[Iterable[Any]]) -> str:
    """Write the rows, the header among them. None makes an empty cell."""
    text = io.StringIO()
    csv.writer(text).writerows(map(text_cell, row) for row in rows)
    return text.getvalue()


def printable(text: str) -> str:
    """Spell out control characters, which would move the cursor or break a file."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
