"""TSPLIB's text format (Reinelt, 1991): problems in, and tours in and out."""

import itertools
import re
from collections.abc import Collection
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ga.arrays import Floats, Indices
from ga.support.files import PathLike
from ga.support.tables import LARGEST_NUMBER, open_text
from ga.tsp.problem import Metric, Problem, check_size

MOST_CHARACTERS = 200_000_000
_WEIGHT_TYPES = (
    "EUC_2D",
    "EUC_3D",
    "CEIL_2D",
    "MAN_2D",
    "MAN_3D",
    "MAX_2D",
    "MAX_3D",
    "ATT",
    "GEO",
    "EXPLICIT",
)
# Whether each format gives a cell, from its row and column. A triangle by columns is its mirror by rows.
_WEIGHT_FORMATS = {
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
_SECTION = "(NODE_COORD|EDGE_WEIGHT|DISPLAY_DATA|FIXED_EDGES|TOUR)_SECTION"


class _Keyword(NamedTuple):
    """A keyword's line and value. A section also has the number and the numbers of each of its lines."""

    line: int
    value: str
    rows: list[tuple[int, Floats]]


class _Keywords(dict[str, _Keyword]):
    """The keywords of a file. Any other line outside a section is a remark."""

    def __init__(self, text: str) -> None:
        section = None
        for line, raw in enumerate(text.split("\n"), start=1):
            rest = raw.strip()
            if match := _KEYWORD.fullmatch(rest):
                key, rest = match[1].upper(), match[2]
                if key == "EOF":
                    break
                if key in self and key not in ("COMMENT", "NAME"):
                    raise ValueError(f"line {line}: {key} was already given on line {self[key].line}")
                self[key] = _Keyword(line, " ".join(rest.split()), [])
                section = self[key] if key.endswith("_SECTION") else None
                if section and not re.fullmatch(_SECTION, key):
                    raise ValueError(f"line {line}: {key[:40]} is not supported")
            if section and rest and not rest.startswith("#"):
                section.rows.append((line, _numbers(line, rest)))

    def __missing__(self, key: str) -> _Keyword:
        raise ValueError(f"there is no {key} line")

    def choice(self, key: str, choices: Collection[str]) -> str:
        """Return a keyword's value, which must be one of `choices`. A remark may follow it."""
        word = self[key].value.upper().partition(" ")[0]
        if word not in choices:
            raise ValueError(f"line {self[key].line}: {key} {word[:40]!r} is not one of {', '.join(choices)}")
        return word

    def dimension(self, matrix: bool = False) -> int:
        line, value, _ = self["DIMENSION"]
        try:
            check_size(int(value), matrix)
        except ValueError as error:
            cause = error if value.isdecimal() else f"DIMENSION {value[:40]!r} is not a count"
            raise ValueError(f"line {line}: {cause}") from None
        return int(value)


def read_text(file: IO[str]) -> str:
    text = file.read(MOST_CHARACTERS + 1)
    if len(text) > MOST_CHARACTERS:
        raise ValueError(f"it passes the limit of {MOST_CHARACTERS:,} characters")
    return text.removeprefix("\ufeff")


def is_tsplib(text: str) -> bool:
    """Say whether text has the keywords of a TSPLIB file."""
    return bool(re.search(rf"(?im)^[ \t]*(DIMENSION[ \t]*:|{_SECTION}\b)", text[:100_000]))


def parse_problem(text: str) -> Problem:
    """Read a TSP or ATSP file. Each city is named by its number in the file, which counts from 1."""
    keywords = _Keywords(text)
    if "TYPE" in keywords:
        keywords.choice("TYPE", ("TSP", "ATSP"))
    kind = keywords.choice("EDGE_WEIGHT_TYPE", _WEIGHT_TYPES)
    cities = keywords.dimension(matrix=kind == "EXPLICIT")
    drawn = keywords.get("DISPLAY_DATA_SECTION")
    if kind == "EXPLICIT":
        metric = Metric.MATRIX
        values = _matrix(keywords, cities)
        drawn = drawn or keywords.get("NODE_COORD_SECTION")
    else:
        metric = Metric[kind.partition("_")[0]]
        values = _points(keywords["NODE_COORD_SECTION"], cities, 3 if "3D" in kind else 2)
    fixed = _listed(keywords["FIXED_EDGES_SECTION"]) if "FIXED_EDGES_SECTION" in keywords else []
    if len(fixed) % 2:
        raise ValueError(f"line {fixed[-1][0]}: a fixed edge needs two cities")
    ends = [_city(line, number, cities) for line, number in fixed]
    return Problem(
        metric=metric,
        values=values,
        name=keywords["NAME"].value if "NAME" in keywords else "",
        names=range(1, cities + 1),
        fixed_edges=list(zip(ends[::2], ends[1::2], strict=True)),
        display=_points(drawn, cities, 2, 3) if drawn else None,  # a solid is seen from above
    )


def load_tour(path: PathLike, *, encoding: str = "utf-8") -> Indices:
    """Read a TSPLIB tour file, and return its cities numbered from 0."""
    with open_text(path, encoding) as file:
        keywords = _Keywords(read_text(file))
        section = keywords["TOUR_SECTION"]
        stops = _listed(section)
        return _each_once(stops, keywords.dimension() if "DIMENSION" in keywords else len(stops), section)


def format_tour(problem: Problem, tour: ArrayLike, *, closed: bool = True) -> str:
    """Return the text of a tour file."""
    header = [
        f"NAME : {' '.join(problem.name.split()) or 'cities'}.tour",
        f"COMMENT : {'Tour' if closed else 'Open path'} of length {problem.length(tour, closed=closed):.15g}",
        "TYPE : TOUR",
        f"DIMENSION : {len(problem)}",
        "TOUR_SECTION",
    ]
    return "\n".join([*header, *map(str, np.add(tour, 1)), "-1", "EOF", ""])


def _numbers(line: int, text: str) -> Floats:
    try:
        numbers = np.array(text.split(), float)
    except ValueError as error:
        raise ValueError(f"line {line}: {error!s:.90}") from None
    if not (abs(numbers) <= LARGEST_NUMBER).all():
        raise ValueError(f"line {line}: {text[:60]!r} holds a number that is not within ±1e100")
    return numbers


def _points(section: _Keyword, cities: int, *axes: int) -> Floats:
    """Return each city's first `axes[0]` coordinates. `axes` lists how many a line may have."""
    for line, row in section.rows:
        if len(row) - 1 not in axes:
            raise ValueError(
                f"line {line}: expected a city and {axes[0]} coordinates, not {len(row)} numbers"
            )
    order = _each_once([(line, row[0]) for line, row in section.rows], cities, section)
    return np.array([row[1 : axes[0] + 1] for _, row in section.rows])[np.argsort(order)]


def _matrix(keywords: _Keywords, cities: int) -> Floats:
    layout = keywords.choice("EDGE_WEIGHT_FORMAT", _WEIGHT_FORMATS)
    compare = _WEIGHT_FORMATS[layout]
    given = compare.outer(range(cities), range(cities)) if compare else np.ones((cities, cities), bool)
    line, _, rows = keywords["EDGE_WEIGHT_SECTION"]
    weights = np.concatenate([[], *(row for _, row in rows)])
    if len(weights) != given.sum():
        raise ValueError(
            f"line {line}: the section has {len(weights):,} weights, "
            f"but {layout} needs {given.sum():,} for {cities:,} cities"
        )
    matrix = np.zeros(given.shape)
    matrix.T[given] = weights
    matrix[given] = weights
    return matrix


def _listed(section: _Keyword) -> list[tuple[int, float]]:
    """Return the numbers before the closing -1, each with its line."""
    numbers = ((line, number) for line, row in section.rows for number in row)
    return list(itertools.takewhile(lambda entry: entry[1] != -1, numbers))


def _city(line: int, number: float, cities: int) -> int:
    if not 1 <= number <= cities or number % 1:
        raise ValueError(f"line {line}: city {number:g} is not one of 1 to {cities}")
    return int(number) - 1


def _each_once(stops: list[tuple[int, float]], cities: int, section: _Keyword) -> Indices:
    lines: dict[int, int] = {}
    line = section.line
    for line, number in stops:
        city = _city(line, number, cities)
        if city in lines:
            raise ValueError(f"line {line}: city {city + 1} was already given on line {lines[city]}")
        lines[city] = line
    if len(lines) < max(cities, 1):
        raise ValueError(f"line {line}: the section ends after {len(lines):,} of {cities:,} cities")
    return np.array(list(lines))
