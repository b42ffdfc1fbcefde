"""Tables with one city a row: which columns hold its place and its name."""

import re
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from ga.arrays import Floats
from ga.support.tables import MISSING, Row, is_numeral, printable
from ga.tsp.headings import exactly, matching, mentioning, named, words
from ga.tsp.problem import MOST_CITIES, Problem
from ga.tsp.rows import Rows

_PLANE = [{"x", "easting"}, {"y", "northing"}]
_GLOBE = [{"lat", "latitude"}, {"lon", "lng", "long", "longitude"}]
_OF_AN_AXIS = {"axis", "coord", "coordinate", "pos", "position", "m", "km", "mm", "cm", "ft"}
_PLACES = {"city", "town", "place", "stop", "label", "location", "address"}
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)
_ADVICE = (
    "head the columns x and y, or lat and lon, or name them with the columns option; "
    "for distances, give the form option"
)


class Layout(NamedTuple):
    """Where a table starts, and what its columns hold."""

    first: Row
    headed: bool
    axes: list[int]
    geographic: bool


def parse_cities(
    rows: Rows, *, columns: Sequence[str] = (), name_column: str | None = None, geographic: bool = False
) -> Problem:
    """Read a table of cities. `ga.tsp.load` describes the options."""
    layout = _header(rows.top, columns) or _headless(rows, columns)
    if geographic and layout.headed and not (layout.geographic or columns):
        layout = layout._replace(axes=layout.axes[1::-1])  # on a map, x is the longitude
    geographic |= layout.geographic
    cities = [row for row in rows.all if _is_city(row, layout)]
    if not cities:
        raise ValueError(f"line {layout.first.line}: no city follows the header")
    if len(cities) > MOST_CITIES:
        raise ValueError(
            f"line {cities[MOST_CITIES].line}: the table passes the limit of {MOST_CITIES:,} cities"
        )
    for row in cities:
        row.check_width(layout.first)
    points = rows.numbers(cities, layout.axes, "a coordinate", degrees=geographic)
    if _TOTAL.fullmatch(cities[-1].cells[0]) and np.allclose(points[-1], points[:-1].sum(axis=0), atol=0.01):
        points, cities = points[:-1], cities[:-1]  # a spreadsheet's row of sums
    if geographic:
        _check_degrees(cities, layout.axes, points)
    label = _name_column(layout, cities) if name_column is None else _chosen_column(layout, name_column)
    names = [(label is not None and printable(row.cell(label))) or n for n, row in enumerate(cities, start=1)]
    return Problem.from_coordinates(points, names, geographic=geographic)


def heads_coordinates(row: Row, columns: Sequence[str] = ()) -> bool:
    """Say whether a row could be the header of a table of cities."""
    return bool(columns or len(row.numeric()) < 2) and bool(_axes(row, columns))


def _axes(row: Row, columns: Sequence[str]) -> list[list[list[int]]]:
    """Return each way to read a row as the header: the candidate columns of each axis."""
    if columns:
        readings = [[named(row, heading) for heading in columns]]
    else:
        readings = [[matching(row, known) for known in axes] for axes in (_PLANE, _GLOBE)]
    return [axes for axes in readings if all(axes) and len(set(chain(*axes))) >= len(axes)]


def _header(top: list[Row], columns: Sequence[str]) -> Layout | None:
    """Find the header. Titles may come before it, and may have its words in them."""
    headers = [row for row in top if heads_coordinates(row, columns)]
    if not headers:
        return None
    data = next((row.line for row in top if row.line > headers[0].line and len(row.numeric()) > 1), 0)
    row = max(headers, key=lambda header: (header.line < data, header.line))
    readings = _axes(row, columns)
    found = list(chain(*chain(*readings)))
    if len(found) > len(readings[0]):
        rivals = ", ".join(repr(row.cells[column][:30]) for column in found[:6])
        raise ValueError(
            f"line {row.line}: {rivals} could all be coordinates; choose with the columns option"
        )
    geographic = all(axis in matching(row, known) for axis, known in zip(found, _GLOBE, strict=False))
    if not geographic and found[::-1] == [c for known in _GLOBE for c in matching(row, known)]:
        found, geographic = found[::-1], True
    return Layout(row, True, found if geographic or columns else found + _height(row, found), geographic)


def _height(header: Row, axes: list[int]) -> list[int]:
    """Find a z that is headed as x and y are, unlike a z-score."""
    allowed = {"z", *_OF_AN_AXIS, *(word for axis in axes for word in words(header.cells[axis]))}
    return [c for c in matching(header, {"z"}) if c not in axes and allowed >= {*words(header.cells[c])}][:1]


def _headless(rows: Rows, columns: Sequence[str]) -> Layout:
    """Read a table with no header, if its coordinates are beyond doubt."""
    if columns:
        raise ValueError(f"no row near the top has the headings {', '.join(map(repr, columns))}")
    data = [row for row in rows.top if len(row.numeric()) >= 2]
    if not data:
        raise ValueError("no row near the top has two coordinates, and there is no TSPLIB section")
    first, axes = data[0], data[0].numeric()
    above = rows.top[: rows.top.index(first)]
    for row in above:
        _check_title(row, first, len(rows.all) - len(above))
    numbering = [row.cells[0] for row in data]
    if len(axes) == 3 and any(numbering == [str(n + i) for i in range(len(data))] for n in (0, 1)):
        axes = axes[1:]
    if len(axes) > 2:
        raise ValueError(
            f"line {first.line}: any two of its {len(axes)} numbers could be the place; {_ADVICE}"
        )
    return Layout(first, False, axes, False)


def _check_title(row: Row, first: Row, cities: int) -> None:
    """Refuse to pass over a row above the first city that may be a city itself, or a header."""
    keyword = row.cells[0].endswith(":") or row.cell(1) == ":"
    if row.looks_like_remark() or keyword or row.cells[-1] == str(cities):
        return
    if len(row.cells) == len(first.cells):
        raise ValueError(f"line {row.line}: this is neither a city nor a known header; {_ADVICE}")
    given = [row.cells[column] for column in first.numeric() if column < len(row.cells)]
    if given and all(is_numeral(cell) or cell in MISSING for cell in given) and row.line == first.line - 1:
        raise ValueError(f"line {row.line}: a coordinate is missing; if this is a title, start it with #")


def _name_column(layout: Layout, cities: list[Row]) -> int | None:
    """Choose a column headed like a name, or one of text, or one of identifiers, that tells cities apart."""
    header = layout.first if layout.headed else Row(0, [])
    phrases = mentioning(header, _PLACES | {"name"})
    phrases.sort(
        key=lambda c: (
            not _PLACES | {"name"} >= {*words(header.cells[c])},
            c not in matching(header, {"name"}),
        )
    )
    text = [column for column, cell in enumerate(cities[0].cells) if cell and not is_numeral(cell)]
    ranked = [*exactly(header, _PLACES), *phrases, *text]
    last = matching(header, {"id", "node"}) if layout.headed else [0]
    variety = {c: len({row.cell(c) for row in cities}) for c in ranked if c not in layout.axes}
    telling = [column for column, count in variety.items() if 4 * count > 3 * max(variety.values())]
    return next((c for c in (*exactly(header, {"name"}), *telling, *last) if c not in layout.axes), None)


def _chosen_column(layout: Layout, heading: str) -> int:
    found = named(layout.first, heading) if layout.headed else []
    if not found and heading.isdecimal() and 1 <= int(heading) <= len(layout.first.cells):
        return int(heading) - 1
    if len(found) != 1:
        known = (
            ", ".join(repr(cell[:30]) for cell in layout.first.cells[:20]) + ", or " if layout.headed else ""
        )
        raise ValueError(
            f"the name column must be one of {known}1 to {len(layout.first.cells)}, not {heading!r}"
        )
    return found[0]


def _is_city(row: Row, layout: Layout) -> bool:
    """Pass over what is above the table, its header wherever it is repeated, and remarks."""
    if row.line < layout.first.line or (layout.headed and row.cells == layout.first.cells):
        return False
    return not row.looks_like_remark() or all(is_numeral(row.cell(axis)) for axis in layout.axes)


def _check_degrees(cities: list[Row], axes: list[int], points: Floats) -> None:
    if points.shape[1] == 2 and (outside := np.abs(points) > (90, 360)).any():
        city, axis = np.argwhere(outside)[0]
        row, kind = cities[city], ("latitude", "longitude")[axis]
        raise ValueError(f"line {row.line}: {row.cell(axes[axis])!r} is not a {kind} in degrees")
