"""A table's columns, by name or position, as text or as numbers."""

import functools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import IO

import numpy as np
from numpy.typing import NDArray

from ga.support.checks import check_names
from ga.support.files import PathLike
from ga.support.tables.header import find_start
from ga.support.tables.numerals import MISSING, is_numeral, parse_numerals, shown_decimal
from ga.support.tables.sheet import Row, Sheet, printable
from ga.support.tables.text import open_text

MOST_CELLS = 200_000_000
LONGEST_LINE = 10_000_000
_BATCH = 256  # rows: few enough to stay in the processor's cache
_JOINT = "\0"


@dataclass(frozen=True, eq=False)
class Table:
    """What `read_table` found. A column is given by its name, or by its position from 0.

    Attributes
    ----------
    names
        The header's cells, or None if there is no header. A column may have the empty name.
    lines
        The line of the file on which each row starts, counting from 1.
    """

    source: str
    names: tuple[str, ...] | None
    lines: NDArray[np.int64]
    decimal: str | None
    comma_usual: bool
    _columns: list[str] = field(repr=False)  # each joined, which takes an eighth of the memory of its cells

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def width(self) -> int:
        return len(self._columns)

    def position(self, column: str | int) -> int:
        """Find a column. A name may be in another letter case, if that leaves no doubt."""
        if not isinstance(column, str):
            if not -self.width <= column < self.width:
                raise ValueError(f"{self.source} has only {self.width} columns")
            return column % self.width
        if self.names is None:
            raise ValueError(f"{self.source} has no header, so no column is named {column!r}")
        alike = [name for name in self.names if name.casefold() == column.strip().casefold()]
        name = alike[0] if len(alike) == 1 else column
        check_names(f"column of {self.source}:", [name], self.names)
        return self.names.index(name)

    def place(self, column: str | int, row: int) -> str:
        """Say where a cell is, to begin a message: `loans.csv: line 7, column 'age'`."""
        position = self.position(column)
        name = self.names[position] if self.names else ""
        return f"{self.source}: line {self.lines[row]}, column {repr(name) if name else position + 1}"

    def text(self, column: str | int) -> list[str]:
        """Return the cells as they are written, without the spaces around them."""
        return self._columns[self.position(column)].split(_JOINT)

    def missing(self, column: str | int) -> NDArray[np.bool_]:
        """Mark the cells that are empty, or hold a sign for that such as `?` or `NA`."""
        return np.fromiter(map(MISSING.__contains__, self.text(column)), np.bool_, len(self))

    def numeric_share(self, column: str | int) -> float:
        """Return the share of numbers among up to 1,000 evenly spread cells that are not missing."""
        known = [cell for cell in self.text(column) if cell not in MISSING]
        sample = known[:: len(known) // 1000 + 1]
        return sum(map(is_numeral, sample)) / max(len(sample), 1)

    def numbers(self, column: str | int) -> NDArray[np.float64]:
        """Return the cells' values, with NaN for those that are missing. A word is an error."""
        place = functools.partial(self.place, column)
        return parse_numerals(self.text(column), place, self.decimal, comma_usual=self.comma_usual)


def read_table(
    path: PathLike,
    *,
    header: bool | None = None,
    expected: Sequence[str] = (),
    decimal: str | None = None,
    encoding: str = "utf-8",
) -> Table:
    """Read a file of rows and columns. Titles, blank rows, remarks and a repeated header are passed over.

    Parameters
    ----------
    header
        Whether the first row names the columns. By default its cells decide.
    expected
        Names that the caller will ask for. A row near the top that has them all is the header.
    decimal
        The decimal mark, "." or ",", where the numbers leave that in doubt.
    """
    with open_text(path, encoding) as file:
        sheet = Sheet(_lines(file))
        first, headed = find_start(sheet.top, header, expected)
        names = _names(first) if headed else None
        body = [row for row in sheet.top if row.line >= first.line + headed]
        widest = first if headed else max(body, key=lambda row: len(row.cells))
        lines, columns = _by_column(_data(sheet, first, widest, headed), len(widest.cells))
        if not lines:
            raise ValueError(f"line {first.line}: no row follows the header")
    decimal = decimal or shown_decimal(chain.from_iterable(row.cells for row in body))
    return Table(str(path), names, np.array(lines), decimal, sheet.comma_usual, columns)


def _lines(file: IO[str]) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: file.readline(LONGEST_LINE + 1), ""), start=1):
        if len(line) > LONGEST_LINE:
            raise ValueError(f"line {number} passes the limit of {LONGEST_LINE:,} characters")
        if _JOINT in line:
            raise ValueError(f"line {number} is not text; save it as UTF-8, or give the encoding option")
        yield line


def _names(header: Row) -> tuple[str, ...]:
    names = tuple(map(printable, header.cells))
    for name, count in Counter(names).items():
        if name and count > 1:
            raise ValueError(f"line {header.line}: {count} columns are named {name[:40]!r}")
    return names


def _data(sheet: Sheet, first: Row, widest: Row, headed: bool) -> Iterator[Row]:
    """Yield the rows of data. A short one lacks its last values, unless it is a remark."""
    for row in sheet:
        if row.line < first.line or (headed and row.cells == first.cells):
            continue
        if len(row.cells) != len(widest.cells):
            if row.looks_like_remark() and (len(row.cells) == 1 or row.cells[0].startswith("# ")):
                continue
            row.check_width(widest)
            row.cells.extend([""] * (len(widest.cells) - len(row.cells)))
        yield row


def _by_column(rows: Iterator[Row], width: int) -> tuple[list[int], list[str]]:
    lines: list[int] = []
    columns: list[list[str]] = [[] for _ in range(width)]
    while batch := list(islice(rows, _BATCH)):
        for parts, cells in zip(columns, zip(*(row.cells for row in batch), strict=True), strict=True):
            parts.append(_JOINT.join(cells))
        lines += [row.line for row in batch]
        if len(lines) * width > MOST_CELLS:
            raise ValueError(f"line {lines[-1]}: the table passes the limit of {MOST_CELLS:,} cells")
    return lines, [_JOINT.join(columns.pop(0)) for _ in range(width)]
