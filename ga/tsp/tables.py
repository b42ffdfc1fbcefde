"""`load`, and the tables that it reads: cities and edge lists here, and distance matrices in `matrices`.

A table is read in the one form that fits it. Where two fit, or none does, the error names the option that
settles it.
"""

import io
import re
import unicodedata
from collections.abc import Sequence, Set
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ga.arrays import Floats
from ga.support.checks import check_names
from ga.support.files import PathLike
from ga.support.tables import Row, Sheet, is_numeral, open_text, parse_numerals, printable
from ga.tsp.matrices import (
    TOP_ROWS,
    ZERO,
    city_names,
    find_matrix,
    is_figure,
    is_running,
    is_symmetric,
    read_matrix,
)
from ga.tsp.problem import Problem, from_roads, road_matrix
from ga.tsp.tsplib import is_tsplib, parse_problem, read_text

# The words that head each kind of column.
_PLANE = {"x", "easting"}, {"y", "northing"}
_GLOBE = {"lat", "latitude"}, {"lon", "lng", "long", "longitude"}
_HEIGHT = {"z", "axis", "coord", "coordinate", "pos", "position", "m", "km", "mm", "cm", "ft"}
_PLACES = {"name", "city", "town", "place", "stop", "label", "location", "address"}
_FROM = {"from", "source", "src", "origin", "start", "u", "i"}
_TO = {"to", "target", "dst", "dest", "destination", "end", "v", "j"}
_LENGTH = {"distance", "dist", "length", "weight", "cost", "km", "miles", "minutes", "time", "duration"}
_TOTAL = re.compile(r"(?i)(grand )?totals?:?|sum:?")  # heads a spreadsheet's row of sums

_DOUBT = "this could be coordinates or distances; give the form option: 'cities' or {!r}"
_ADVICE = (
    "head the columns x and y, or lat and lon, or name them with the columns option; "
    "for distances, give the form option"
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
    if isinstance(columns, str) or len(columns) == 1:
        raise ValueError(f"columns must be a list of two headings or more, not {columns!r}")
    check_names("form", [form or "cities"], ("cities", "matrix", "edges", "one-way"))
    if geographic or name_column:
        if form not in (None, "cities"):
            raise ValueError(f"the options for coordinates and names do not apply to the form {form!r}")
        form = "cities"
    with open_text(path, encoding) as file:
        text = read_text(file)
        if is_tsplib(text):
            if form or columns or decimal:
                raise ValueError(
                    "the form, columns, names and decimal mark are options for tables, not for TSPLIB files"
                )
            problem = parse_problem(text)
        else:
            rows = _Rows(text, columns, decimal)
            if form == "cities":
                problem = _cities(rows, name_column, geographic)
            elif form == "matrix":
                problem = read_matrix(find_matrix(rows.all, certain=True), rows.values)
            elif form:
                problem = _from_roads(rows, _find_roads(rows, certain=True), form)
            else:
                problem = _only_form(rows)
    return problem if problem.name else replace(problem, name=Path(Path(path).name.removesuffix(".gz")).stem)


class _Rows:
    """`all` the rows of a file but a closing EOF, the `top` few, and the `headings` that the user gave."""

    def __init__(self, text: str, headings: Sequence[str], decimal: str | None) -> None:
        self._sheet = Sheet(io.StringIO(text))
        self._decimal = decimal
        self.headings = headings
        self.all = list(self._sheet)
        if not self.all:
            raise ValueError("it is empty")
        if self.all[-1].cells in (["EOF"], ["eof"]):
            self.all.pop()
        self.top = self.all[:TOP_ROWS]

    def body(self, first: Row, numbers: list[int], *, headed: bool) -> list[Row]:
        """Return the rows from `first` on, without the header and remarks. A remark lacks the `numbers`."""
        body = [
            row
            for row in self.all
            if row.line >= first.line
            and not (headed and row.cells == first.cells)
            and (not row.looks_like_remark() or all(is_numeral(row.cell(column)) for column in numbers))
        ]
        if not body:
            raise ValueError(f"line {first.line}: no city follows the header")
        for row in body:
            row.check_width(first)
        return body

    def values(self, cells: list[str], rows: list[Row], degrees: bool = False) -> Floats:
        """Read cells of these rows as numbers, with NaN for those that are missing."""

        def place(index: int) -> str:
            return next(f"line {row.line}" for row in rows if cells[index] in row.cells)

        return parse_numerals(
            cells, place, self._decimal, comma_usual=self._sheet.comma_usual, degrees=degrees
        )

    def numbers(self, rows: list[Row], columns: list[int], what: str, degrees: bool = False) -> Floats:
        """Read columns in which nothing may be missing."""
        cells = [row.cell(column) for row in rows for column in columns]
        numbers = self.values(cells, rows, degrees)
        for cell in np.flatnonzero(np.isnan(numbers))[:1]:
            fault = f"{cells[cell]!r} is not a number" if cells[cell] else f"{what} is missing"
            raise ValueError(f"line {rows[cell // len(columns)].line}: {fault}")
        return numbers.reshape(len(rows), -1)


def _only_form(rows: _Rows) -> Problem:
    """Read a table in the one form that fits it."""
    if rows.headings:
        roads = _find_roads(rows)
        return _from_roads(rows, roads) if roads else _cities(rows)
    has_axes = _find_header(rows, _PLANE, _GLOBE)
    matrix = find_matrix(rows.all)
    size = len(matrix.cells) if matrix else 0
    # Two or three cities may have a diagonal of zeros by chance, but hardly symmetry too.
    if matrix and (size > 3 or matrix.named_twice or (not has_axes and is_symmetric(matrix.cells))):
        form = "matrix"
        problem = read_matrix(matrix, rows.values)
        if (size > 2 and matrix.named_twice) or (size > 3 and problem.symmetric):
            return problem
    elif not has_axes and (roads := _find_roads(rows)):
        form = "edges"
        problem = _from_roads(rows, roads)
    else:
        return _cities(rows)
    try:
        _cities(rows)
    except ValueError:
        return problem
    raise ValueError(_DOUBT.format(form))


# Headings


def _words(heading: str) -> set[str]:
    """Split a heading such as `stopLat` or `X (km)` into lower-case words."""
    return set(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower()))


def _made_of(header: Row, known: Set[str]) -> list[int]:
    """Find the columns whose heading has none but the known words."""
    return [column for column in _mentioning(header, known) if _words(header.cells[column]) <= known]


def _mentioning(header: Row, known: Set[str]) -> list[int]:
    return [column for column, cell in enumerate(header.cells) if _words(cell) & known]


def _matching(header: Row, known: Set[str]) -> list[int]:
    return _made_of(header, known) or _mentioning(header, known)


def _named(header: Row, heading: str) -> list[int]:
    """Find the columns with a heading that the user gave, in any letter case."""
    return [column for column, cell in enumerate(header.cells) if cell.lower() == heading.strip().lower()]


def _find_header(rows: _Rows, *choices: Sequence[Set[str]]) -> tuple[Row, list[int]] | None:
    """Find the row that has the user's headings, or else a heading for each set of words in a choice.

    Return it with all the columns that match. A title may have such words too, so the last such row
    before any number is taken.
    """
    found = None
    for row in rows.top:
        if found and row.numeric():
            break
        if rows.headings:
            readings = [[_named(row, heading) for heading in rows.headings]]
        else:
            readings = [[_matching(row, known) for known in choice] for choice in choices]
        columns = [column for reading in readings if all(reading) for column in chain(*reading)]
        if len(set(columns)) > 1 and (rows.headings or len(row.numeric()) < 2):
            found = row, columns
    if rows.headings and not found:
        raise ValueError(f"no row near the top has the headings {', '.join(map(repr, rows.headings))}")
    return found


def _rivals(header: Row, columns: list[int], role: str) -> ValueError:
    rivals = ", ".join(repr(header.cells[column][:30]) for column in columns[:6])
    return ValueError(f"line {header.line}: {rivals} could {role}; choose with the columns option")


# Tables of cities


def _cities(rows: _Rows, name_column: str | None = None, geographic: bool = False) -> Problem:
    found = _find_header(rows, _PLANE, _GLOBE)
    first, axes = found or _first_city(rows)
    header = first if found else Row(0, [])
    if len(axes) > (len(rows.headings) or 2):
        raise _rivals(header, axes, "all be coordinates")
    degrees = [column for known in _GLOBE for column in _matching(header, known) if column in axes]
    if sorted(degrees) == sorted(axes[:2]):
        axes[:2] = degrees
        geographic = True
    elif found and not rows.headings:
        axes = axes[::-1] if geographic else axes + _height(header, axes)  # on a map, x is the longitude
    cities = rows.body(first, axes, headed=bool(found))
    points = rows.numbers(cities, axes, "a coordinate", geographic)
    if _TOTAL.fullmatch(cities[-1].cells[0]) and np.allclose(points[-1], points[:-1].sum(axis=0), atol=0.01):
        points = points[:-1]
        cities.pop()
    if geographic:
        for city in np.flatnonzero(abs(points[:, 0]) > 90)[:1]:
            row = cities[city]
            raise ValueError(f"line {row.line}: {row.cell(axes[0])!r} is not a latitude in degrees")
    if name_column:
        label: int | None = _chosen_column(first, header, str(name_column))
    else:
        label = _name_column(header, cities, axes)
    names = city_names(["" if label is None else row.cell(label) for row in cities])
    return Problem.from_coordinates(points, names, geographic=geographic)


def _height(header: Row, axes: list[int]) -> list[int]:
    """Find a z that is headed as x and y are, unlike a z-score."""
    alike = _made_of(header, _HEIGHT.union(*(_words(header.cells[axis]) for axis in axes)))
    return [column for column in _matching(header, {"z"}) if column in alike and column not in axes][:1]


def _first_city(rows: _Rows) -> tuple[Row, list[int]]:
    """Find the first row of a table with no header, and its coordinates, if they are beyond doubt."""
    data = [row for row in rows.top if len(row.numeric()) > 1]
    if not data:
        raise ValueError("no row near the top has two coordinates, and there is no TSPLIB section")
    first = data[0]
    axes = first.numeric()
    start = rows.top.index(first)
    for row in rows.top[:start]:  # a title is passed over, unless it may be a header or a city
        is_keyword = row.cells[0].endswith(":") or row.cell(1) == ":"
        if row.looks_like_remark() or is_keyword or row.cells[-1] == str(len(rows.all) - start):
            continue
        if len(row.cells) == len(first.cells):
            raise ValueError(f"line {row.line}: this is neither a city nor a known header; {_ADVICE}")
        given = [row.cells[axis] for axis in axes if axis < len(row.cells)]
        if given and all(map(is_figure, given)) and row.line == first.line - 1:
            raise ValueError(f"line {row.line}: a coordinate is missing; if this is a title, start it with #")
    if len(axes) == 3 and is_running([row.cells[0] for row in data]):
        del axes[0]
    if len(axes) > 2 or any(len(row.numeric()) > 3 for row in data):
        raise ValueError(f"line {first.line}: any two numbers of a row could be the place; {_ADVICE}")
    return first, axes


def _name_column(header: Row, cities: list[Row], axes: list[int]) -> int | None:
    """Choose the column headed `name`, or the likeliest that tells the cities apart, or identifiers."""
    text = [column for column, cell in enumerate(cities[0].cells) if cell and not is_numeral(cell)]
    likely = _made_of(header, _PLACES) + _mentioning(header, {"name"}) + _mentioning(header, _PLACES) + text
    variety = {column: len({row.cell(column) for row in cities}) for column in likely if column not in axes}
    telling = [column for column, count in variety.items() if count > 0.75 * max(variety.values())]
    identifiers = _matching(header, {"id", "node"}) if header.cells else [0]
    ranked = _made_of(header, {"name"}) + telling + identifiers
    return next((column for column in ranked if column not in axes), None)


def _chosen_column(first: Row, header: Row, heading: str) -> int:
    """Find a column by its heading, or by its number from 1."""
    numbers = [str(number + 1) for number in range(len(first.cells))]
    found = _named(header, heading) or _named(Row(0, numbers), heading)
    if len(found) != 1:
        raise ValueError(
            f"the name column must be one of {str(header.cells + numbers)[1:-1]:.300}, not {heading!r}"
        )
    return found[0]


# Edge lists


class _Roads(NamedTuple):
    """The rows of an edge list, and the columns of a road's two ends and its length."""

    rows: list[Row]
    columns: list[int]


def _find_roads(rows: _Rows, *, certain: bool = False) -> _Roads | None:
    """Unless `certain`, an edge list needs known headings, or ends that are drawn from one set of cities."""
    header, columns = _find_header(rows, (_FROM, _TO)) or (Row(0, []), [])
    if rows.headings:
        if len(columns) != 3:
            return None
        body = rows.body(header, columns[2:], headed=True)
        # The user's headings are coordinates, unless the first is a road's origin or two hold words.
        is_origin = columns[0] in _matching(header, _FROM - {"u", "i"})
        is_list = certain or is_origin or {*columns[:2]}.isdisjoint(body[0].numeric())
        return _Roads(body, columns) if is_list else None
    if columns and not header.numeric():
        below = next((row for row in rows.top if row.line > header.line and row.numeric()), header)
        ends = _matching(header, _FROM)[:1] + _matching(header, _TO)[:1]
        numbers = [column for column in below.numeric() if header.cell(column) and column not in ends]
        lengths = [column for column in _matching(header, _LENGTH) if column in numbers] or numbers
        is_title = len(header.cells) > len(below.cells) + 1 or not all(map(below.cell, ends))
        if lengths and not is_title:
            if len(lengths) > 1:
                raise _rivals(header, lengths, "each be the distance")
            return _Roads(rows.body(header, lengths, headed=True), ends + lengths)
    return _find_bare_roads(rows, certain)


def _find_bare_roads(rows: _Rows, certain: bool) -> _Roads | None:
    """Find an edge list of three columns that has no known header."""
    first = next((row for row in rows.top if is_numeral(row.cell(2))), None)
    if not first or len(first.cells) != 3:
        return None
    titles = rows.top[: rows.top.index(first)]
    if titles and len(titles[-1].cells) == 3:
        one, other, length = map(_words, titles[-1].cells)
        certain |= bool(one) and one == other != length  # such as city1, city2 and km
    if not (certain or _share_ends(rows.all[len(titles) :])):
        return None
    body = rows.body(first, [2], headed=False)
    if not certain and is_running([row.cells[0] for row in body]):
        raise ValueError(_DOUBT.format("edges"))
    cities = {cell for row in body for cell in row.cells[:2]}
    for row in titles:  # one that names a city is a road, unless it counts the cities and the roads
        is_title = row.looks_like_remark() or row.cells == [str(len(cities)), str(len(body))]
        if len(row.cells) in (2, 3) and cities & {*row.cells[:2]} and not is_title:
            raise ValueError(f"line {row.line}: a distance is missing; if this is a title, start it with #")
    return _Roads(body, [0, 1, 2])


def _share_ends(rows: list[Row]) -> bool:
    """Say whether the first two columns draw on one set of names, or on the numbers from 0 or 1 up."""
    # Remarks do not count, and nor does a road of no length from a city to itself.
    pairs = [
        (row.cells[0], row.cells[1])
        for row in rows
        if is_numeral(row.cell(2)) and (row.cells[0] != row.cells[1] or not ZERO.fullmatch(row.cells[2]))
    ]
    starts = {one for one, _ in pairs}
    ends = {other for _, other in pairs}
    names = starts | ends
    if len(names) < 3 or not starts & ends:
        return False
    if not any(map(is_numeral, names)):
        return True
    is_numbered = is_running(sorted(names, key=lambda name: (len(name), name)))
    distinct = {(one, other) for one, other in pairs if one != other}
    return is_numbered and len(distinct) == len(pairs) >= len(names)


def _from_roads(rows: _Rows, found: _Roads | None, form: str | None = None) -> Problem:
    """A road that is listed in a single direction goes both ways, unless the form is "one-way"."""
    if not found:
        raise ValueError(
            "an edge list needs three columns, for two cities and a distance; "
            "head them from, to and distance, or name them with the columns option"
        )
    roads, columns = found
    lengths = rows.numbers(roads, columns[2:], "a distance")[:, 0]
    edges = []
    for row, length in zip(roads, lengths, strict=True):
        one, other = (printable(row.cell(column)) for column in columns[:2])
        if not one or not other or length < 0:
            raise ValueError(f"line {row.line}: a road needs two cities and a distance of 0 or more")
        edges.append((one, other, length))
    names = list(dict.fromkeys(name for edge in edges for name in edge[:2]))
    if all(map(str.isdecimal, names)):
        names.sort(key=int)
    if not form:
        _check_beyond_doubt(roads, edges, names)
    direct = road_matrix(edges, names)
    return from_roads(direct if form == "one-way" else np.where(np.isinf(direct), direct.T, direct), names)


def _check_beyond_doubt(roads: list[Row], edges: list[tuple[str, str, float]], names: list[str]) -> None:
    """Refuse a city that may be spelt in two ways, and roads that may be one-way."""
    spellings: dict[str, str] = {}
    for name in names:
        first = spellings.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)
        if first != name:
            raise ValueError(
                f"{first[:40]!r} and {name[:40]!r} could be one city; spell them alike, "
                "or give the form option 'edges' if they are two"
            )
    lines = {
        (one, other): row.line for (one, other, _), row in zip(edges, roads, strict=True) if one != other
    }
    single = [line for (one, other), line in lines.items() if (other, one) not in lines]
    if 0 < len(single) < len(lines):
        raise ValueError(
            f"line {single[0]}: this road is listed in one direction, and others in both; "
            "give the form option: 'edges' if it goes both ways, or 'one-way'"
        )
