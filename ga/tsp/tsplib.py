"""TSPLIB's text format: problems in, and tours in and out."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ga.support.tables import LARGEST_NUMBER
from ga.tsp.distances import Metric
from ga.tsp.problem import Problem, check_size

_METRICS = {  # each with its number of coordinates
    "EUC_2D": (Metric.EUC, 2),
    "EUC_3D": (Metric.EUC, 3),
    "CEIL_2D": (Metric.CEIL, 2),
    "MAN_2D": (Metric.MAN, 2),
    "MAN_3D": (Metric.MAN, 3),
    "MAX_2D": (Metric.MAX, 2),
    "MAX_3D": (Metric.MAX, 3),
    "ATT": (Metric.ATT, 2),
    "GEO": (Metric.GEO, 2),
    "EXPLICIT": (Metric.MATRIX, 0),
}
_LAYOUTS = {  # which cells of the matrix are given, row by row; a column layout is its mirror's row layout
    "FULL_MATRIX": None,
    "UPPER_ROW": np.less,
    "LOWER_COL": np.less,
    "LOWER_ROW": np.greater,
    "UPPER_COL": np.greater,
    "UPPER_DIAG_ROW": np.less_equal,
    "LOWER_DIAG_COL": np.less_equal,
    "LOWER_DIAG_ROW": np.greater_equal,
    "UPPER_DIAG_COL": np.greater_equal,
}
_KEYS = "NAME|TYPE|COMMENT|DIMENSION|EDGE_WEIGHT_TYPE|EDGE_WEIGHT_FORMAT|EOF|[A-Z_]+_SECTION"
_KEYWORD = re.compile(rf"({_KEYS})(?:\s*[:=]|\s|$)\s*(.*)", re.IGNORECASE)
_SECTIONS = ("NODE_COORD", "EDGE_WEIGHT", "DISPLAY_DATA", "FIXED_EDGES", "TOUR")


@dataclass
class _Entry:
    """A keyword's line and value, and the numbered lines of its section."""

    line: int
    value: str
    rows: list[tuple[int, str]] = field(default_factory=list)


class _Entries(dict[str, _Entry]):
    def __missing__(self, key: str) -> _Entry:
        raise ValueError(f"there is no {key} line")

    def choice(self, key: str, choices: Iterable[str]) -> str:
        """Return a keyword's value, which must be one of `choices`. A remark may follow it."""
        word = self[key].value.upper().partition(" ")[0]
        if word not in choices:
            known = ", ".join(choices)
            raise ValueError(f"line {self[key].line}: {key} {word[:40]!r} is not one of {known}")
        return word


def is_tsplib(text: str) -> bool:
    """Say whether text has the keywords of a TSPLIB file."""
    telling = rf"^[ \t]*(DIMENSION[ \t]*:|({'|'.join(_SECTIONS)})_SECTION\b)"
    return bool(re.search(telling, text[:100_000], re.IGNORECASE | re.MULTILINE))


def parse_problem(text: str) -> Problem:
    """Read a TSP or ATSP file. Each city is named by its number in the file, which counts from 1."""
    entries = _split(text)
    if "TYPE" in entries:
        entries.choice("TYPE", ("TSP", "ATSP"))
    metric, axes = _METRICS[entries.choice("EDGE_WEIGHT_TYPE", _METRICS)]
    cities = _dimension(entries["DIMENSION"], metric is Metric.MATRIX)
    drawn = entries.get("DISPLAY_DATA_SECTION") or (None if axes else entries.get("NODE_COORD_SECTION"))
    return Problem(
        metric=metric,
        values=_points(entries["NODE_COORD_SECTION"], cities, axes) if axes else _matrix(entries, cities),
        name=entries["NAME"].value if "NAME" in entries else "",
        names=range(1, cities + 1),
        fixed_edges=_fixed_edges(entries.get("FIXED_EDGES_SECTION"), cities),
        display=_display(drawn, cities) if drawn else None,
    )


def parse_tour(text: str) -> NDArray[np.int64]:
    """Read a tour file, and return its cities numbered from 0."""
    entries = _split(text)
    section = entries["TOUR_SECTION"]
    stops = _list(section)
    cities = _dimension(entries["DIMENSION"]) if "DIMENSION" in entries else len(stops)
    return _each_once(stops, cities, section)


def format_tour(problem: Problem, tour: ArrayLike, *, closed: bool = True) -> str:
    """Return the text of a tour file."""
    header = [
        f"NAME : {' '.join(problem.name.split()) or 'cities'}.tour",
        f"COMMENT : {'Tour' if closed else 'Open path'} of length {problem.length(tour, closed=closed):.15g}",
        "TYPE : TOUR",
        f"DIMENSION : {len(problem)}",
        "TOUR_SECTION",
    ]
    return "\n".join([*header, *map(str, np.asarray(tour, np.int64) + 1), "-1", "EOF", ""])


def _split(text: str) -> _Entries:
    """Sort the lines under their keywords. Any other line outside a section is a remark."""
    entries, section = _Entries(), None
    for number, raw in enumerate(text.split("\n"), start=1):
        line = raw.strip()
        keyword = _KEYWORD.fullmatch(line)
        if keyword is None:
            if section and line and not line.startswith("#"):
                section.rows.append((number, line))
            continue
        key, entry = keyword[1].upper(), _Entry(number, " ".join(keyword[2].split()))
        if key == "EOF":
            break
        if key in entries and key not in ("COMMENT", "NAME"):
            raise ValueError(f"line {number}: {key} was already given on line {entries[key].line}")
        entries[key], section = entry, entry if key.endswith("_SECTION") else None
        if section and key.removesuffix("_SECTION") not in _SECTIONS:
            raise ValueError(f"line {number}: {key[:40]} is not supported")
        if section and entry.value:
            section.rows.append((number, entry.value))
    return entries


def _dimension(entry: _Entry, matrix: bool = False) -> int:
    try:
        cities = int(entry.value)
        check_size(cities, matrix)
    except ValueError as error:
        cause = error if entry.value.isdecimal() else f"DIMENSION {entry.value[:40]!r} is not a count"
        raise ValueError(f"line {entry.line}: {cause}") from None
    return cities


def _numbers(line: int, text: str) -> NDArray[np.float64]:
    try:
        numbers = np.array(text.split(), np.float64)
    except ValueError as error:
        raise ValueError(f"line {line}: {error!s:.90}") from None
    if not (np.abs(numbers) <= LARGEST_NUMBER).all():
        raise ValueError(f"line {line}: {text[:60]!r} holds a number that is not within ±1e100")
    return numbers


def _points(section: _Entry, cities: int, axes: int) -> NDArray[np.float64]:
    rows = [(line, _numbers(line, text)) for line, text in section.rows[: cities + 1]]
    for line, row in rows:
        if len(row) != 1 + axes:
            raise ValueError(f"line {line}: expected a city and {axes} coordinates, not {len(row)} numbers")
    order = _each_once([(line, row[0]) for line, row in rows], cities, section)
    return np.array([row[1:] for _, row in rows])[np.argsort(order)]


def _display(section: _Entry, cities: int) -> NDArray[np.float64]:
    """Return where to draw the cities. Points in three dimensions are seen from above."""
    solid = bool(section.rows) and len(section.rows[0][1].split()) == 4
    return _points(section, cities, 3 if solid else 2)[:, :2]


def _matrix(entries: _Entries, cities: int) -> NDArray[np.float64]:
    layout = entries.choice("EDGE_WEIGHT_FORMAT", _LAYOUTS)
    compare, section = _LAYOUTS[layout], entries["EDGE_WEIGHT_SECTION"]
    given = compare.outer(np.arange(cities), np.arange(cities)) if compare else np.ones((cities,) * 2, bool)
    weights, filled, line = np.empty(np.count_nonzero(given)), 0, section.line
    needed = f"the {len(weights):,} weights that {layout} needs for {cities:,} cities"
    for line, text in section.rows:
        row = _numbers(line, text)
        if filled + len(row) > len(weights):
            raise ValueError(f"line {line}: there are more than {needed}")
        weights[filled : filled + len(row)] = row
        filled += len(row)
    if filled < len(weights):
        raise ValueError(f"line {line}: the section ends after {filled:,} of {needed}")
    matrix = np.zeros((cities, cities))
    matrix.T[given] = weights
    matrix[given] = weights
    return matrix


def _fixed_edges(section: _Entry | None, cities: int) -> list[tuple[int, int]]:
    stops = _list(section) if section else []
    if len(stops) % 2:
        raise ValueError(f"line {stops[-1][0]}: a fixed edge needs two cities")
    ends = [_city(line, number, cities) for line, number in stops]
    return list(zip(ends[::2], ends[1::2], strict=True))


def _list(section: _Entry) -> list[tuple[int, float]]:
    """Return the numbers before the closing -1, each with its line."""
    stops: list[tuple[int, float]] = []
    for line, text in section.rows:
        for number in _numbers(line, text):
            if number == -1:
                return stops
            stops.append((line, number))
    return stops


def _city(line: int, number: float, cities: int) -> int:
    if not (1 <= number <= cities and number == int(number)):
        raise ValueError(f"line {line}: city {number:g} is not one of 1 to {cities}")
    return int(number) - 1


def _each_once(stops: list[tuple[int, float]], cities: int, section: _Entry) -> NDArray[np.int64]:
    lines: dict[int, int] = {}
    for line, number in stops:
        city = _city(line, number, cities)
        if city in lines:
            raise ValueError(f"line {line}: city {city + 1} was already given on line {lines[city]}")
        lines[city] = line
    if len(lines) < max(cities, 1):
        last = stops[-1][0] if stops else section.line
        raise ValueError(f"line {last}: the section ends after {len(lines):,} of {cities:,} cities")
    return np.array(list(lines), np.int64)
