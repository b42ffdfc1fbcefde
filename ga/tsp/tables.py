"""`load`, and the tables that it reads: cities and edge lists here, and distance matrices in `matrices`.

A table is read in the one form that fits it. Where two fit, or none does, the error names the option that
settles it.
"""

import io
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ga.arrays import Floats
from ga.support.checks import check_names
from ga.support.files import PathLike
from ga.support.tables import TOP_ROWS, Row, Sheet, is_numeral, open_text, parse_numerals, printable, trimmed
from ga.tsp.matrices import Matrix, Parse, city_names, find_matrix, is_data, is_running, read_matrix
from ga.tsp.problem import Problem, from_roads
from ga.tsp.tsplib import is_tsplib, parse_problem, read_text

# The words that head each kind of column, as patterns.
_PLANE = "x|easting", "y|northing"
_GLOBE = "lat(itude)?", "lon(g|gitude)?|lng"
_ENDS = "from|source|src|origin|start|u|i", "to|target|dst|dest(ination)?|end|v|j"
_LENGTH = "dist(ance)?|length|weight|cost|km|miles|minutes|time|duration"
_HEIGHT = "z|axis|coord(inate)?|pos(ition)?|[kcm]?m|ft"
_PLACES = "name|city|town|place|stop|label|location|address"
_TOTAL = re.compile(r"(?i)(grand )?totals?:?|sum:?")  # heads a spreadsheet's row of sums

_ADVICE = (
    "start any title with #; head the columns x and y, lat and lon, or from and to, "
    "or name them with the columns option; or say what the table holds with the form option"
)


def load(
    path: PathLike,
    *,
    form: str | None = None,
    columns: Sequence[str] = (),
    name_column: str | None = None,
    geographic: bool = False,
    decimal: str | None = None,
    encoding: str = "utf-8",
) -> Problem:
    """Read a TSPLIB file, a table of cities, a distance matrix or an edge list. The contents decide which.

    Parameters
    ----------
    form
        What a table holds, where its contents leave that in doubt: "cities", "matrix", "edges", or
        "one-way" for edges that go only in the direction listed.
    columns
        The headings of a table's coordinates, if they are not x and y, or latitude and longitude.
        For an edge list, those of a road's two ends and its length.
    name_column
        The heading of the column that names the cities, or its number from 1.
    geographic
        Read a table's coordinates as latitude and longitude, whatever their headings. They come in that
        order, unless they are found by the headings x and y.
    decimal
        A table's decimal mark, "." or ",", where its numbers leave that in doubt.
    encoding
        The file's text encoding.
    """
    check_names("form", [form or "cities"], ("cities", "matrix", "edges", "one-way"))
    if geographic or name_column:
        if form not in (None, "cities"):
            raise ValueError(f"the options for coordinates and names do not apply to the form {form!r}")
        form = "cities"
    with open_text(path, encoding) as file:
        text = read_text(file)
        if is_tsplib(text):
            if form or columns or decimal:
                raise ValueError("the form, columns, names and decimal mark are not options for TSPLIB files")
            problem = parse_problem(text)
        else:
            sheet = Sheet(io.StringIO(text))
            parse = partial(parse_numerals, decimal=decimal, comma_usual=sheet.comma_usual)
            layout = _find_layout(
                [row for row in trimmed(sheet.records) if row.cells != ["EOF"]], form, columns
            )
            if isinstance(layout, Matrix):
                problem = read_matrix(layout, parse)
            elif layout.has_roads:
                problem = _read_roads(layout, parse, form)
            else:
                problem = _read_cities(layout, parse, name_column, geographic)
    return problem if problem.name else replace(problem, name=Path(str(path).removesuffix(".gz")).stem)


class _Listing(NamedTuple):
    """A table with one city or one road in each row."""

    header: list[str]  # empty if there is none
    rows: list[Row]
    columns: list[int]  # of the coordinates, or of a road's two ends and its length
    has_roads: bool


def _find_layout(rows: list[Row], form: str | None, headings: Sequence[str]) -> Matrix | _Listing:
    while rows and not any(row.cells[0] for row in rows):  # a spreadsheet's unused first column
        rows = [Row(line, cells[1:]) for line, cells in rows]
    unremarked = [row for row in rows if not row.looks_like_remark() or is_data(row.cells)]
    if form in (None, "matrix") and not headings and (matrix := find_matrix(unremarked, bool(form))):
        # A few cities' coordinates may have a diagonal of zeros by chance.
        has_axes = any(_axes(row.cells) for row in rows[:TOP_ROWS])
        if form or (not has_axes and (len(matrix.names) > 3 or matrix.named_twice)):
            return matrix
        if len(matrix.names) > 2 or not has_axes:
            raise ValueError("this could be coordinates or distances; give the form option")
    if form == "matrix":
        raise ValueError("its rows are not a square or a triangle, of as many cities as any count above it")
    return _find_header(rows, form, headings) or _find_bare_rows(unremarked, form)


def _find_header(rows: list[Row], form: str | None, headings: Sequence[str]) -> _Listing | None:
    """Find the user's headings, or known ones. A title may have such words too, so the last row counts."""
    found = None
    for start, first in enumerate(rows[:TOP_ROWS]):
        if found and first.numeric():
            break
        header = first.cells
        columns = _named(header, headings) if headings else _axes(header) or _pair(header, _ENDS)
        if len(set(columns)) < max(len(headings), 2):
            continue
        body = [
            row
            for row in rows[start + 1 :]
            if row.cells != header and (not row.looks_like_remark() or columns[1] in row.numeric())
        ]
        if any(row.cell(max(columns)) for row in body):
            found = first, body, columns
    if headings and not found:
        raise ValueError(f"no table near the top has the headings {list(headings)}")
    return found and _choose_columns(*found, form, headings)


def _choose_columns(
    first: Row, body: list[Row], columns: list[int], form: str | None, headings: Sequence[str]
) -> _Listing:
    """Tell cities from roads, and add a height or a length to the columns that marked the header."""
    line, header = first
    for row in body:
        row.check_width(first)
    has_roads = not _axes(header)
    if headings:  # three are a road's if the first is its origin, or holds no numbers
        is_origin = columns[0] in _matching(header, _ENDS[0]) or columns[0] not in body[0].numeric()
        has_roads = len(columns) == 3 and is_origin
    elif has_roads:
        others = [column for column, cell in enumerate(header) if cell and column not in columns]
        lengths = [column for column in _matching(header, _LENGTH) if column in others] or others
        columns = columns + lengths if lengths else []
    if form:
        has_roads = form != "cities"
    if len(columns) != (3 if has_roads else len(headings) or 2):
        raise ValueError(f"line {line}: choose from {header} with the columns option")
    if not has_roads and not headings:  # a z counts if it is headed as x is, unlike a z-score
        alike = _made_of(header, "|".join([_HEIGHT, *_words(header[columns[0]]).split()]))
        columns += [column for column in _matching(header, "z") if column in alike][:1]
    return _Listing(header, body, columns, has_roads)


def _find_bare_rows(rows: list[Row], form: str | None) -> _Listing:
    """Each row has two numbers after any name or running number, or else two cities and a distance."""
    shapes = [row.numeric() for row in rows[:TOP_ROWS]]
    if not any(shapes):
        raise ValueError("no row near the top has a number")
    numeric = max(shapes, key=lambda shape: shapes.count(shape) * len(shape))
    start = shapes.index(numeric)
    first = rows[start]
    body = rows[start:]
    starts = [row.cell(0) for row in body]
    ends = [row.cell(1) for row in body]
    for line, cells in rows[:start]:  # a title is passed over, unless it may be a header or a faulty row
        is_like_row = is_numeral(cells[-1]) or cells[-1] in starts + ends
        is_count = cells[-1] == str(len(body))
        if len(cells) == len(first.cells) or (is_like_row and not is_count and line + 1 == first.line):
            raise ValueError(f"line {line} is neither a row nor a known header; {_ADVICE}")
    for row in body:
        row.check_width(first)
    if len(first.cells) == 3 and (form != "cities" if form else numeric == [2]):
        return _Listing([], body, [0, 1, 2], has_roads=True)
    # If the second numbers are all running numbers too, they may be the far ends of roads.
    is_numbered = is_running(starts) and (form or not set(ends) <= set(starts))
    if form in (None, "cities") and (len(numeric) == 2 or (len(numeric) == 3 and is_numbered)):
        return _Listing([], body, numeric[-2:], has_roads=False)
    raise ValueError(f"line {first.line}: it is not clear what the columns hold; {_ADVICE}")


def _numbers(rows: list[Row], columns: list[int], parse: Parse) -> Floats:
    """Read columns in which nothing may be missing."""

    def place(index: int) -> str:
        return f"line {rows[index // len(columns)].line}"

    numbers = parse([row.cell(column) for row in rows for column in columns], place)
    for index in np.flatnonzero(np.isnan(numbers)).tolist():
        raise ValueError(f"{place(index)}: a number is missing")
    return numbers.reshape(-1, len(columns))


def _read_cities(listing: _Listing, parse: Parse, name: str | None, geographic: bool) -> Problem:
    header, rows, axes, _ = listing
    if sorted(axes[:2]) == sorted(degrees := _pair(header, _GLOBE)):
        axes = degrees
        geographic = True
    elif geographic and axes[:2] == _pair(header, _PLANE):
        axes = [axes[1], axes[0]]  # on a map, x is the longitude
    points = _numbers(rows, axes, partial(parse, degrees=geographic))
    if _TOTAL.fullmatch(rows[-1].cells[0]) and np.allclose(points[-1], points[:-1].sum(axis=0), atol=0.01):
        rows.pop()
    if name:
        numbers = [str(column + 1) for column in range(len(header or rows[0].cells))]
        labels = _named(header, [str(name)]) + _named(numbers, [str(name)])
        if not labels:
            raise ValueError(f"the name column must be one of {header + numbers}, not {name!r}")
    else:
        labels = _name_columns(header, rows, axes)
    names = city_names([row.cell(labels[0]) if labels else "" for row in rows])
    return Problem.from_coordinates(points[: len(rows)], names, geographic=geographic)


def _name_columns(header: list[str], rows: list[Row], axes: list[int]) -> list[int]:
    """Rank the columns: one headed `name`, the likeliest that tell the cities apart, and identifiers."""
    likely = _made_of(header, _PLACES) + _mentioning(header, "name") + _mentioning(header, _PLACES)
    likely += [column for column, cell in enumerate(rows[0].cells) if cell and not is_numeral(cell)]
    variety = {column: len({row.cell(column) for row in rows}) for column in likely if column not in axes}
    telling = [column for column, count in variety.items() if count > 0.75 * max(variety.values())]
    identifiers = _matching(header, "id|node") if header else [0]
    return [column for column in _made_of(header, "name") + telling + identifiers if column not in axes]


def _read_roads(listing: _Listing, parse: Parse, form: str | None) -> Problem:
    """A road that is listed in a single direction goes both ways, unless the form is "one-way"."""
    _, rows, columns, _ = listing
    roads = []
    for row, (length,) in zip(rows, _numbers(rows, columns[2:], parse), strict=True):
        one, other = (printable(row.cell(column)) for column in columns[:2])
        if not one or not other or length < 0:
            raise ValueError(f"line {row.line}: a road needs two cities and a distance of 0 or more")
        roads.append((one, other, length))
    names = list(dict.fromkeys(name for road in roads for name in road[:2]))
    if all(map(str.isdecimal, names)):
        names.sort(key=int)
    listed = {(one, other) for one, other, _ in roads if one != other}
    back = [
        (other, one, length) for one, other, length in roads if (other, one) not in listed and one != other
    ]
    if not form:
        _check_spellings(names)
        if back and any(pair[::-1] in listed for pair in listed):
            raise ValueError(
                f"the road to {back[0][0]!r} from {back[0][1]!r} is listed in one direction, "
                "and others in both; give the form option: 'edges' if it goes both ways, or 'one-way'"
            )
    return from_roads(roads if form == "one-way" else roads + back, names)


def _check_spellings(names: list[str]) -> None:
    spellings: dict[str, str] = {}
    for name in names:
        first = spellings.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)
        if first != name:
            raise ValueError(
                f"{first!r} and {name!r} could be one city; spell them alike, "
                "or give the form option 'edges' if they are two"
            )


def _words(heading: str) -> str:
    """Put a heading such as `stopLat` or `X (km)` in lower-case words, with a space after each."""
    return re.sub(r"[\W\d_]+|(?<=[a-z])(?=[A-Z])", " ", f"{heading} ").lower().lstrip()


def _mentioning(header: list[str], known: str) -> list[int]:
    """Find the columns whose heading has a word that fits the pattern."""
    return [column for column, cell in enumerate(header) if re.search(rf"\b({known}) ", _words(cell))]


def _made_of(header: list[str], known: str) -> list[int]:
    """Find the columns whose heading has no other words."""
    return [column for column, cell in enumerate(header) if re.fullmatch(f"(({known}) )+", _words(cell))]


def _matching(header: list[str], known: str) -> list[int]:
    return _made_of(header, known) or _mentioning(header, known)


def _pair(header: list[str], patterns: Sequence[str]) -> list[int]:
    """Find the columns that match two patterns, if both are matched."""
    first, second = (_matching(header, known) for known in patterns)
    return first + second if first and second else []


def _axes(header: list[str]) -> list[int]:
    return _pair(header, _PLANE) + _pair(header, _GLOBE)


def _named(header: list[str], headings: Sequence[str]) -> list[int]:
    """Find the columns with the headings that the user gave, in any letter case."""
    return [
        column
        for name in headings
        for column, cell in enumerate(header)
        if cell.lower() == name.strip().lower()
    ]
