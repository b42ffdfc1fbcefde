"""TSPLIB's text format (Reinelt, 1991): problems in, and tours in and out."""

import re
from collections import Counter
from contextlib import suppress
from itertools import chain, takewhile
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ga.arrays import Floats, Indices
from ga.support.files import PathLike
from ga.support.tables import LARGEST_NUMBER, open_text
from ga.tsp.problem import Metric, Problem, check_size

MOST_CHARACTERS = 200_000_000
_WEIGHT_TYPES = "(EUC|MAN|MAX)_[23]D|CEIL_2D|ATT|GEO|EXPLICIT"
_WEIGHT_FORMATS = "FULL_MATRIX|(UPPER|LOWER)(_DIAG)?_(ROW|COL)"
_KEYS = "NAME|TYPE|COMMENT|DIMENSION|EDGE_WEIGHT_TYPE|EDGE_WEIGHT_FORMAT|EOF|[A-Z_]+_SECTION"
_KEYWORD = re.compile(rf"({_KEYS})(?:\s*[:=]|\s|$)\s*(.*)", re.IGNORECASE)
_SECTION = "(NODE_COORD|EDGE_WEIGHT|DISPLAY_DATA|FIXED_EDGES|TOUR)_SECTION"


class _Keyword(NamedTuple):
    """A keyword's line and value. A section also has its rows of numbers, by their lines."""

    line: int
    value: str
    rows: dict[int, Floats]


class _Keywords(dict[str, _Keyword]):
    """The keywords of a file. Any other line outside a section is a remark."""

    def __init__(self, text: str) -> None:
        section = None
        for line, raw in enumerate(text.split("\n"), start=1):
            rest = raw.strip()
            if match := _KEYWORD.fullmatch(rest):
                key = match[1].upper()
                rest = match[2]
                if key == "EOF":
                    break
                if key in self and key not in ("COMMENT", "NAME"):
                    raise ValueError(f"line {line}: {key} was already given on line {self[key].line}")
                self[key] = _Keyword(line, " ".join(rest.split()), {})
                section = self[key] if key.endswith("_SECTION") else None
                if section and not re.fullmatch(_SECTION, key):
                    raise ValueError(f"line {line}: {key[:40]} is not supported")
            if section and rest and not rest.startswith("#"):
                section.rows[line] = _numbers(line, rest)

    def __missing__(self, key: str) -> _Keyword:
        raise ValueError(f"there is no {key} line")

    def choice(self, key: str, pattern: str) -> str:
        """Return a keyword's value, which must fit the pattern. A remark may follow it."""
        line, value, _ = self[key]
        word = value.upper().partition(" ")[0]
        if not re.fullmatch(pattern, word):
            raise ValueError(f"line {line}: {key} {word[:40]!r} is not supported")
        return word

    def dimension(self, matrix: bool = False) -> int:
        line, value, _ = self["DIMENSION"]
        if not value.isdecimal():
            raise ValueError(f"line {line}: DIMENSION {value[:40]!r} is not a count")
        check_size(int(value), matrix)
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
        keywords.choice("TYPE", "A?TSP")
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
    ends = [int(city) - 1 for city in fixed if city in range(1, cities + 1)]
    if len(ends) != len(fixed) or len(ends) % 2:
        raise ValueError(f"each fixed edge needs two of the cities 1 to {cities:,}")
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
    with suppress(ValueError):
        numbers = np.array(text.split(), float)
        if (abs(numbers) <= LARGEST_NUMBER).all():
            return numbers
    raise ValueError(f"line {line}: {text[:60]!r} holds something other than numbers within ±1e100")


def _points(section: _Keyword, cities: int, *axes: int) -> Floats:
    """Return each city's first `axes[0]` coordinates. `axes` lists how many a line may have."""
    for line, row in section.rows.items():
        if len(row) - 1 not in axes:
            raise ValueError(
                f"line {line}: expected a city and {axes[0]} coordinates, not {len(row)} numbers"
            )
    rows = section.rows.values()
    order = _each_once([row[0] for row in rows], cities, section)
    return np.array([row[1 : axes[0] + 1] for row in rows])[order.argsort()]


def _matrix(keywords: _Keywords, cities: int) -> Floats:
    layout = keywords.choice("EDGE_WEIGHT_FORMAT", _WEIGHT_FORMATS)
    given = np.tri(cities, k=0 if "DIAG" in layout else -1, dtype=bool) | ("FULL" in layout)
    if ("UPPER" in layout) == ("ROW" in layout):  # a triangle by columns is its mirror by rows
        given = given.T
    line, _, rows = keywords["EDGE_WEIGHT_SECTION"]
    weights = np.concatenate([[], *rows.values()])
    if len(weights) != given.sum():
        raise ValueError(
            f"line {line}: the section has {len(weights):,} weights, "
            f"but {layout} needs {given.sum():,} for {cities:,} cities"
        )
    matrix = np.zeros(given.shape)
    matrix.T[given] = weights
    matrix[given] = weights
    return matrix


def _listed(section: _Keyword) -> list[float]:
    """Return the numbers before the closing -1."""
    return list(takewhile(lambda number: number != -1, chain(*section.rows.values())))


def _each_once(numbers: list[float], cities: int, section: _Keyword) -> Indices:
    """Return the cities numbered from 0, if each is there once."""
    excess = Counter(numbers)
    excess.subtract(range(1, cities + 1))
    for city, count in excess.items():
        if count:
            raise ValueError(
                f"line {section.line}: the section must list each of the cities 1 to {cities:,} once, "
                f"but the count of city {city:g} is {numbers.count(city)}"
            )
    return np.array([int(city) - 1 for city in numbers])
