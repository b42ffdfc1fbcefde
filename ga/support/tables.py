"""The one reader of tables, as spreadsheets and people save them.

`read_table` gives columns by name. A `Sheet` gives bare rows, for layouts that are not columns.
`parse_numerals` reads numbers with a decimal point or comma, grouped digits, or a compass point.
"""

import csv
import functools
import gzip
import io
import math
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from ga.arrays import Floats, Indices
from ga.support.checks import check_names
from ga.support.files import PathLike

LARGEST_NUMBER = 1e100  # squares and sums of these stay finite
MISSING = frozenset({"", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>"})

_SEPARATORS = "\t;| ,"  # the comma is last, since it may be a decimal mark between the others
TOP_ROWS = 50
_TOP_LINES = 1_000
_JUDGED_CHARACTERS = 2_000  # of a line
_BATCH = 256  # rows: few enough to stay in the processor's cache
_NUL = "\0"  # is in no text, so it can join the cells of a column
_CONTROL = re.compile(r"\x1b\[[\d;]*m|[\x00-\x1f\x7f-\x9f]")
_SIGNATURES = {  # the first bytes of files that are taken for tables of text
    "a workbook or a zip archive": (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"),
    "a Parquet or Arrow file": (b"PAR1\x15", b"ARROW1"),
    "an SQLite database": (b"SQLite format 3",),
    "compressed, and not by gzip": (b"BZh91AY", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd"),
}
_NUMERAL = re.compile(
    r"(?P<sign>[-+−]?)(?P<digits>[.,]?\d(?:[\d.,'’]|\s(?=\d{3}(?!\d)))*)(?<!,)(?P<exponent>[eE][-+]?\d+)?"
    r"\s?°?\s?(?P<compass>[NSEW]?)"
)
_READINGS = {  # digits may be grouped by any mark but the decimal one
    decimal: re.compile(rf"(\d*|[1-9]\d{{0,2}}(?:[{other}'’\s]\d{{3}})+)(?:[{decimal}](\d*))?")
    for decimal, other in (".,", ",.")
}


def is_numeral(text: str) -> bool:
    """Say whether text is a number under either decimal mark."""
    return bool(_marks(text))


def parse_numerals(
    cells: Sequence[str],
    place: Callable[[int], str],
    decimal: str | None = None,
    *,
    comma_usual: bool = False,
    degrees: bool = False,
) -> Floats:
    """Read cells that share one decimal mark, with NaN for those that are missing.

    If the mark is not given, the cells must show it. 1,234 shows neither, unless it is in `degrees`.
    Nor does 1.234 where a decimal comma is usual. `place` says where a cell is, for messages.
    """
    if decimal not in (None, *_READINGS):
        raise ValueError(f"the decimal mark must be '.' or ',', not {decimal!r}")
    with suppress(ValueError):
        return _plain(cells, decimal or ("" if comma_usual else "."))
    texts = list(dict.fromkeys(cells))
    readings = [[_value(text, mark, degrees) for text in texts] for mark in decimal or _READINGS]
    whole = [numbers for numbers in readings if None not in numbers]
    if not whole:
        text = texts[max(numbers.index(None) for numbers in readings)]
        fault = "is not a number of decimal degrees" if degrees else "is not a number within ±1e100"
        if any(_value(text, mark, degrees) for mark in _READINGS):
            fault = "does not use the same decimal mark as the rest"
        raise ValueError(f"{place(cells.index(text))}: {text[:40]!r} {fault}")
    for text, one, other in zip(texts, whole[0], whole[-1], strict=True):
        if one != other and text not in MISSING and ("," in text or comma_usual):
            raise ValueError(
                f"{place(cells.index(text))}: {text!r} could be {one:.15g} or {other:.15g}; "
                "give the decimal mark with the decimal option"
            )
    values = dict(zip(texts, whole[0], strict=True))
    return np.array([values[text] for text in cells], np.float64)


def _plain(cells: Sequence[str], decimal: str) -> Floats:
    """Leave to NumPy cells that have only digits, signs, exponents and this mark, or raise `ValueError`."""
    if MISSING.intersection(cells):
        cells = ["nan" if cell in MISSING else cell for cell in cells]
    if "".join(cells).encode().translate(None, f"0123456789+-eEna{decimal}".encode()):
        raise ValueError
    numbers = np.array([cell.replace(",", ".") for cell in cells] if decimal == "," else cells, float)
    if (abs(numbers) > LARGEST_NUMBER).any():
        raise ValueError
    return numbers


@functools.lru_cache(maxsize=4096)
def _marks(text: str) -> str:
    numeral = _NUMERAL.fullmatch(text)
    return "".join(mark for mark, form in _READINGS.items() if numeral and form.fullmatch(numeral["digits"]))


def _value(text: str, decimal: str, degrees: bool) -> float | None:
    if text in MISSING:
        return math.nan
    numeral = _NUMERAL.fullmatch(text)
    parts = numeral and _READINGS[decimal].fullmatch(numeral["digits"])
    if not numeral or not parts or (numeral["compass"] and (numeral["sign"] or not degrees)):
        return None
    whole = re.sub(r"\D", "", parts[1])
    if degrees and whole != parts[1]:
        return None
    size = float(f"0{whole}.{parts[2] or 0}{numeral['exponent'] or ''}")
    negative = numeral["sign"] in ("-", "−") or numeral["compass"] in ("S", "W")
    return None if size > LARGEST_NUMBER else -size if negative else size


@contextmanager
def open_text(path: PathLike, encoding: str = "utf-8") -> Iterator[IO[str]]:
    """Open a file of text, which may be compressed by gzip. Faults found inside the block get its name."""
    undecodable = f"{path}: it is not {encoding} text; save it as UTF-8, or give the encoding option"
    try:
        "".encode(encoding)
    except LookupError:
        raise ValueError(undecodable) from None
    try:
        with Path(path).open("rb") as file:
            start = file.peek()
            for kind, signatures in _SIGNATURES.items():
                if start.startswith(signatures):
                    raise ValueError(f"it is {kind}; save the table as CSV")
            unpacked = gzip.GzipFile(fileobj=file) if start.startswith(b"\x1f\x8b") else file
            with io.TextIOWrapper(unpacked, encoding) as text:
                yield text
    except UnicodeError:
        raise ValueError(undecodable) from None
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise ValueError(f"{path}: it cannot be unpacked: {error}") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def printable(cell: str) -> str:
    """Put a cell on one line, without the codes that would steer a terminal."""
    return " ".join(_CONTROL.sub(" ", cell).split())


class Row(NamedTuple):
    """The cells of a line."""

    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    def numeric(self) -> list[int]:
        """Return the columns that hold numbers."""
        return [column for column, cell in enumerate(self.cells) if is_numeral(cell)]

    def looks_like_remark(self) -> bool:
        return self.cell(0).startswith(("#", "```"))

    def check_width(self, first: "Row") -> None:
        """Refuse more cells than the table's first row has."""
        if extra := self.cells[len(first.cells) :]:
            # A cell that was split at a separator leaves no empty cell before its second part.
            cure = "quote any cell that has the separator in it, or " if extra[0] else ""
            raise ValueError(
                f"line {self.line}: {len(self.cells)} cells, where line {first.line} has "
                f"{len(first.cells)}; {cure}delete the stray {extra[-1][:40]!r}"
            )


class Sheet:
    """Lines split into cells, at the separator that fits them best.

    If the first line is the only name that is `expected`, there is one column, and no line is split.

    Attributes
    ----------
    top
        The first few rows, `trimmed`, to judge the layout by.
    records
        All the rows with all their cells, to be iterated once.
    """

    def __init__(self, lines: Iterable[str], expected: Sequence[str] = ()) -> None:
        rest: Iterator[str] = map(_without_nul, lines)
        first = next(rest, "").removeprefix("\ufeff")
        rest = chain([first], rest)
        if re.fullmatch(r"[^,;]*;[^,]*,+\s*", first):  # a spreadsheet that splits at commas padded it
            rest = (line.rstrip(",\n") + "\n" for line in rest)
        head = list(islice(rest, _TOP_LINES))
        starts = [line[:_JUDGED_CHARACTERS] for line in head]
        if [name.casefold() for name in expected] == [first.strip().strip('"').casefold()]:
            self.separator = _NUL
        else:
            self.separator = max(_SEPARATORS, key=lambda mark: _fit(_top(starts, mark), mark))
        self.top = _top(head, self.separator)
        self.records = _records(chain(head, rest), self.separator, strict=True)
        self.comma_usual = self.separator == ";"  # as in the countries that write a decimal comma


def _without_nul(line: str) -> str:
    if _NUL in line:  # as in UTF-16
        raise UnicodeError
    return line


def _records(lines: Iterable[str], separator: str, strict: bool) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for record in reader:
            yield Row(line, list(map(str.strip, record)))
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {line}: {error}; is a quotation mark out of place?") from None


def trimmed(records: Iterable[Row]) -> Iterator[Row]:
    """Yield the rows that are not blank, each up to its last cell that is not empty."""
    for row in records:
        while row.cells and not row.cells[-1]:
            row.cells.pop()
        if row.cells:
            yield row


def _top(lines: list[str], separator: str) -> list[Row]:
    rows: list[Row] = []
    with suppress(ValueError):  # if this separator is the right one, the full reading reports it
        rows.extend(islice(trimmed(_records(lines, separator, strict=False)), TOP_ROWS))
    return rows


def _fit(rows: list[Row], separator: str) -> tuple[int, int]:
    """Judge a separator: the right one splits rows evenly, finds numbers, and leaves no other in a cell.

    `csv.Sniffer` cannot take its place, since title lines and decimal commas mislead it.
    """
    others = set(_SEPARATORS) - {separator, " "}
    split = [row for row in rows if len(row.cells) > 1]
    if separator == " " and len(rows) > 2 and split == rows[:1]:
        return 0, 0  # a single column, with a space in its name
    even = len(split) if len({len(row.cells) for row in rows}) == 1 else 0
    clean = sum(all(others.isdisjoint(cell) or is_numeral(cell) for cell in row.cells) for row in split)
    numeric = sum(len(row.numeric()) > 1 for row in split)
    return even + clean + numeric, numeric


@dataclass(repr=False)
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
    lines: Indices
    decimal: str | None
    comma_usual: bool
    # For each batch of rows, each column's cells are joined, which takes an eighth of the memory.
    _batches: list[list[str]]

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def width(self) -> int:
        return len(self._batches[0])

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
        position = self.position(column)
        return _NUL.join(batch[position] for batch in self._batches).split(_NUL)

    def numbers(self, column: str | int) -> Floats:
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
    keep_empty: bool = False,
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
    keep_empty
        Whether a record of empty cells is a row, as `,,` is, or an empty line in a table of one column.
    """
    with open_text(path, encoding) as file:
        sheet = Sheet(file, expected)
        first, headed = _find_start(sheet.top, header, expected)
        body = [row for row in sheet.top if row.line >= first.line + headed]
        width = len(first.cells) if headed else max(len(row.cells) for row in body)
        if headed:
            rows = _below_header(sheet.records, first)
        elif keep_empty:  # a record with few cells filled is then no title, and its empty cells count
            top = list(islice(sheet.records, first.line + TOP_ROWS))
            if sheet.separator != " ":
                width = max(len(row.cells) for row in top if row.line >= first.line)
            rows = dropwhile(
                lambda row: row.line < first.line and max(len(row.cells), 1) < width,
                chain(top, sheet.records),
            )
        else:
            rows = dropwhile(lambda row: row.line < first.line, sheet.records)
        rows = _data(rows, Row(first.line, [""] * width), keep_empty)
        lines: list[int] = []
        batches = []
        while batch := list(islice(rows, _BATCH)):
            numbers, cells = zip(*batch, strict=True)
            lines += numbers
            batches.append(list(map(_NUL.join, zip(*cells, strict=True))))
        if not lines:
            raise ValueError(f"line {first.line}: no row follows the header")
        names = _names(first) if headed else None
    shown = {_marks(cell) for row in body for cell in row.cells} & set(_READINGS)
    if len(shown) == 1:  # some cells can have only this decimal mark, and none only the other
        decimal = decimal or shown.pop()
    return Table(str(path), names, np.array(lines), decimal, sheet.comma_usual, batches)


def _find_start(top: list[Row], header: bool | None, expected: Sequence[str]) -> tuple[Row, bool]:
    """Return the first row that is not a title, and whether it is a header."""
    if not top:
        raise ValueError("it is empty")
    wanted = {name.strip().casefold() for name in expected}
    widths = Counter(len(row.cells) for row in top)
    width = max(widths, key=lambda cells: (widths[cells] * cells, cells))
    rows = [row for row in top if sum(map(bool, row.cells)) >= min(width, 2)] or top
    full = [row for row in rows if len(row.cells) >= width] or rows
    if wanted and header is not False:
        for row in full[:3]:
            if wanted <= {cell.casefold() for cell in row.cells}:
                return row, True
    while len(full) > 2 and _is_title(*full[:2]):
        full.pop(0)
    if header or (header is None and _is_header(full[0], full[1:])):
        return full[0], True
    first = next(row for row in rows if row is full[0] or not row.looks_like_remark())
    if header is None and first is not full[0] and full[0].numeric() and not first.numeric():
        raise ValueError(
            f"line {first.line}: {len(first.cells)} cells, where line {full[0].line} has "
            f"{len(full[0].cells)}; name every column, or start a title with #"
        )
    return first, False


def _is_title(row: Row, following: Row) -> bool:
    """A title with separators in it is set off from the header, by a blank line or as a remark."""
    set_off = following.line > row.line + 1 or row.looks_like_remark()
    repeated = any(one == other for one, other in zip(row.cells, following.cells, strict=False))
    return set_off and not following.numeric() and not repeated and row.cells[-1].count(" ") > 0


def _is_header(row: Row, below: list[Row]) -> bool:
    """A header has words above numbers. If there are no numbers, it has words that do not come again."""
    if row.cells == [str(number) for number in range(len(row.cells))] and len(row.cells) > 2:
        return True
    words = numbers = 0
    recurring = [other.cells for other in below].count(row.cells) // 2  # once may be a repeated header
    for column, cell in enumerate(row.cells):
        cells = [other.cell(column) for other in below if other.cells != row.cells]
        known = [text for text in cells if text not in MISSING]
        if cell in MISSING:
            continue
        if 2 * sum(map(is_numeral, known)) > len(known) or (not known and is_numeral(cell)):
            numbers += is_numeral(cell)
            words += not is_numeral(cell)
        else:
            recurring += cell in known
    if 0 < words <= numbers:
        raise ValueError(
            f"line {row.line} could be a header or a row of data; say which with the header option"
        )
    return words > numbers if words or numbers else not recurring


def _names(header: Row) -> tuple[str, ...]:
    names = tuple(map(printable, header.cells))
    for name, count in Counter(names).items():
        if name and count > 1:
            raise ValueError(f"line {header.line}: {count} columns are named {name[:40]!r}")
    return names


def _below_header(records: Iterable[Row], header: Row) -> Iterator[Row]:
    """Pass over the header where it comes again, unless it starts a table that differs from the first."""
    names = [cell.casefold() for cell in header.cells]
    above = header
    for row in dropwhile(lambda row: row.line <= header.line, records):
        if len(names) > 1 and row.cell(0).casefold() in names:
            cells = [cell.casefold() for cell in row.cells[: len(names)]]
            has_title = not (any(above.cells[1:]) or above.numeric() or above.looks_like_remark())
            if cells == names and not has_title:
                continue
            if sorted(cells) == sorted(names):
                raise ValueError(
                    f"line {row.line} is a second header, with a title above it or in another order; "
                    "join the tables under one header"
                )
        above = row if any(row.cells) else above
        yield row


def _data(rows: Iterable[Row], first: Row, keep_empty: bool) -> Iterator[Row]:
    """Give each row as many cells as the first. A short one lacks its last values, unless it is a remark."""
    width = len(first.cells)
    for row in rows:
        cells = row.cells
        if not any(cells) and not (keep_empty and (len(cells) > 1 or width == 1)):
            continue
        if len(cells) != width:
            if row.looks_like_remark() and (len(cells) == 1 or cells[0].startswith("# ")):
                continue
            while len(cells) > width and not cells[-1].strip(_SEPARATORS):  # a spreadsheet's leavings
                cells.pop()
            row.check_width(first)
            cells.extend([""] * (width - len(cells)))
        elif not keep_empty and width > 1 and cells[0].startswith("#") and not any(cells[1:]):
            continue  # a remark that a spreadsheet has padded
        yield row
