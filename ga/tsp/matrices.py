"""Tables of the distance from each city to each other: square or triangular, with or without names."""

import re
from collections.abc import Callable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from ga.arrays import Floats
from ga.support.tables import MISSING, TOP_ROWS, Row, is_numeral, printable
from ga.tsp.problem import Problem

Parse = Callable[..., Floats]  # `parse_numerals`, with a file's decimal mark

_BLANK = MISSING | set("-–—xX")
_NO_ROAD = re.compile("(?i)inf(inity)?|∞")
_FILLER = re.compile(r"(?i)[0.,e+]+|(9{3,}|10{5,}|-1)([.,]0*)?|inf|∞")  # marks a triangle's diagonal


class Matrix(NamedTuple):
    """A way to read rows as a matrix."""

    cells: list[list[str]]  # a square
    names: list[str]
    named_twice: bool = False  # along the top and down the side


def find_matrix(rows: list[Row], certain: bool) -> Matrix | None:
    """Find a square or a triangle below any titles. Unless `certain`, its names or diagonal must show it."""
    readings = list(_readings([row.cells for row in rows]))
    shown = [matrix for matrix in readings if matrix.named_twice or len(_diagonal(matrix.cells)) == 1]
    if len(shown) > 1:
        raise ValueError(
            "its first row or column could be names or distances; "
            "write the number of cities on the line above it, or write in the diagonal of zeros"
        )
    return next(iter(shown + readings * certain), None)


def read_matrix(matrix: Matrix, parse: Parse) -> Problem:
    names = city_names(matrix.names)
    size = len(names)
    cells = list(chain(*matrix.cells))
    cells[:: size + 1] = ["0"] * size
    no_road = set(filter(_NO_ROAD.fullmatch, set(cells)))

    def place(index: int) -> str:
        return f"the distance from {names[index // size]} to {names[index % size]}"

    values = parse(["0" if cell in no_road else cell for cell in cells], place)
    for index in np.flatnonzero(np.isnan(values)).tolist():
        raise ValueError(f"{place(index)} is missing; write inf if there is no road")
    values[[cell in no_road for cell in cells]] = np.inf
    return Problem.from_matrix(values.reshape(size, size), names)


def _readings(rows: list[list[str]]) -> Iterator[Matrix]:
    """Try each row near the top as the first row of distances, without and with names down the side."""
    above: list[str] = []
    for start, first in enumerate(rows[:TOP_ROWS]):
        is_numbering = not first[0] and is_running(first[1:])  # such as ",1,2,3"
        for sided in False, True:
            if is_numbering or not all(map(_is_distance, set(first[sided:]) - _BLANK)):
                continue
            cells = _square([row[sided:] for row in rows[start:]])
            size = len(cells)
            side = [row[0] for row in rows[start:]] if sided else [""] * size
            is_miscounted = len(above) == 1 and above[0].isdecimal() and above[0] != str(size)
            if size < 2 or len(side) != size or (sided and not all(side)) or is_miscounted:
                continue
            has_corner = len(above) > size and not _is_distance(above[0]) and (sided or not above[0])
            top = above[has_corner:]
            # A symmetric matrix with a blank diagonal and no names also has its top row down its side.
            if sorted(top) == sorted(side) and (_are_names(side) or _diagonal(cells) - _BLANK):
                order = list(map(top.index, side))
                yield Matrix([[row[column] for column in order] for row in cells], side, named_twice=True)
            elif not sided and len(top) == size and _are_names(top):
                yield Matrix(cells, top)
            elif not is_data(above) and _are_names(side):
                yield Matrix(cells, side)
        if is_data(above):  # a row of numbers may name the cities, but is never a title
            return
        above = first


def _square(rows: list[list[str]]) -> list[list[str]]:
    """Put each cell in its place in a square, or return no rows. A triangle may lack its diagonal."""
    filled = [cells for row in rows if (cells := [cell for cell in row if cell not in _BLANK])]
    counts = list(map(len, filled))
    steps = list(range(1, max(len(filled), 2) + 1))
    if counts == steps[::-1]:  # turned half way round, an upper triangle is a lower one
        return _turned(_square(_turned(filled)))
    if counts == steps:
        if not all(_FILLER.fullmatch(cells[-1]) for cells in filled[1:]):
            filled = [[*cells, ""] for cells in [[], *filled]]
        return [cells + [below[n] for below in filled[n + 1 :]] for n, cells in enumerate(filled)]
    size = len(rows)
    return [row + [""] * (size - len(row)) for row in rows] if size == max(map(len, rows)) else []


def _turned(rows: list[list[str]]) -> list[list[str]]:
    return [cells[::-1] for cells in reversed(rows)]


def _diagonal(cells: list[list[str]]) -> set[str]:
    """Return the different cells of the diagonal, with every zero spelt alike."""
    return {re.sub("^[0.,eE+]+$", "0", row[n]) for n, row in enumerate(cells)}


def _are_names(cells: list[str]) -> bool:
    """Names are words, or three or more whole numbers in rising order."""
    if all(map(str.isdecimal, cells)):
        return len(cells) > 2 and cells == sorted(set(cells), key=int)
    return not is_data(cells)


def _is_distance(cell: str) -> bool:
    return is_numeral(cell) or bool(_NO_ROAD.fullmatch(cell))


def is_data(cells: list[str]) -> bool:
    """Say whether several cells are numbers, and they are most of those that are filled."""
    return 2 * sum(map(_is_distance, cells)) > max(sum(map(bool, cells)), 2)


def is_running(cells: list[str]) -> bool:
    """Say whether the cells count up from 0 or from 1."""
    return any(cells == [str(first + n) for n in range(len(cells))] for first in (0, 1))


def city_names(cells: list[str]) -> list[str | int]:
    """A city with no name gets its number from 1."""
    return [printable(cell) or number for number, cell in enumerate(cells, start=1)]
