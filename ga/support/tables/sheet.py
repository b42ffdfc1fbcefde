"""From lines of text to rows of cells, each with its line's number."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

from ga.support.tables.numerals import is_numeral

_SEPARATORS = "\t;| ,"  # the comma is last, since it may be a decimal mark between the others
_TOP_ROWS = 50
_TOP_LINES = 1_000
_JUDGED_CHARACTERS = 2_000  # of a line
_CONTROL = re.compile(r"\x1b\[[\d;]*m|[\x00-\x1f\x7f-\x9f]")


class Row(NamedTuple):
    """The cells of a line, up to its last that is not empty."""

    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    def numeric(self) -> list[int]:
        """Return the columns that hold numbers."""
        return [column for column, cell in enumerate(self.cells) if is_numeral(cell)]

    def looks_like_remark(self) -> bool:
        return self.cells[0].startswith(("#", "```"))

    def check_width(self, first: "Row") -> None:
        """Refuse more cells than the table's first row has."""
        if len(self.cells) > len(first.cells):
            raise ValueError(
                f"line {self.line}: {len(self.cells)} cells, where line {first.line} has "
                f"{len(first.cells)}; quote any cell that has the separator in it"
            )


class Sheet:
    """The rows that are not blank, to be iterated once. `top` holds the first few, to judge the layout by."""

    def __init__(self, lines: Iterable[str]) -> None:
        rest = iter(lines)
        head = [next(rest, "").removeprefix("\ufeff"), *islice(rest, _TOP_LINES)]
        starts = [line[:_JUDGED_CHARACTERS] for line in head]
        self.separator = max(_SEPARATORS, key=lambda mark: _fit(_top(starts, mark), mark))
        self.top = _top(head, self.separator)
        self._lines = chain(head, rest)

    def __iter__(self) -> Iterator[Row]:
        return _rows(self._lines, self.separator, strict=True)

    @property
    def comma_usual(self) -> bool:
        """Whether the file is laid out as in the countries that write a decimal comma."""
        return self.separator == ";"


def printable(cell: str) -> str:
    """Put a cell on one line, without the codes that would steer a terminal."""
    return " ".join(_CONTROL.sub(" ", cell).split())


def _rows(lines: Iterable[str], separator: str, strict: bool) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for record in reader:
            cells = list(map(str.strip, record))
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {line}: {error}; is a quotation mark out of place?") from None


def _top(lines: list[str], separator: str) -> list[Row]:
    rows: list[Row] = []
    with suppress(ValueError):  # if this separator is the right one, the full reading reports it
        rows.extend(islice(_rows(lines, separator, strict=False), _TOP_ROWS))
    return rows


def _fit(rows: list[Row], separator: str) -> tuple[int, int]:
    """Judge a separator: the right one splits rows evenly, finds numbers, and leaves no other in a cell."""
    others = set(_SEPARATORS) - {separator, " "}
    split = [row for row in rows if len(row.cells) > 1]
    if separator == " " and len(rows) > 2 and split == rows[:1]:
        return 0, 0  # a single column, with a space in its name
    even = len(split) if len({len(row.cells) for row in rows}) == 1 else 0
    clean = sum(all(others.isdisjoint(cell) or is_numeral(cell) for cell in row.cells) for row in split)
    numeric = sum(len(row.numeric()) > 1 for row in split)
    return even + clean + numeric, numeric
