"""Tables of the distance from each city to each other: square or triangular, with or without names."""

import re
from collections.abc import Callable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from ga.arrays import Floats
from ga.support.tables import MISSING, Row, is_numeral, printable
from ga.tsp.problem import Problem, check_size

TOP_ROWS = 50  # a table starts within these

# What a matrix may hold in place of a distance.
_NO_ROAD = {"inf", "Inf", "INF", "infinity", "Infinity", "∞"}
_BLANK = MISSING | {"-", "--", "–", "—", "x", "X"}
ZERO = re.compile("^[0.,eE+]+$")
_DIAGONAL = re.compile("(?i)[0.,e+]+|9{3,}|inf|-1|[-–—x∞]")


class MatrixReading(NamedTuple):
    """A way to read rows as a matrix."""

    cells: list[list[str]]  # a square
    rows: list[Row]
    titles: list[Row]
    names: list[str]
    named_twice: bool  # along the top and down the side


def find_matrix(rows: list[Row], *, certain: bool = False) -> MatrixReading | None:
    """Find a square or a triangle below any titles. Unless `certain`, its names or diagonal must show it."""
    table = [row for row in rows if not row.looks_like_remark() or _is_data(row.cells)]
    readings = list(_readings(table))
    while table and not readings and not any(row.cells[0] for row in table):  # an empty first column
        table = [Row(line, cells[1:]) for line, cells in table]
        readings = list(_readings(table))
    shown = [matrix for matrix in readings if matrix.named_twice or _has_diagonal(matrix.cells)]
    # Any symmetric matrix with a blank diagonal seems named twice, but seldom by numbers in rising order.
    rivals = [matrix for matrix in shown if not matrix.named_twice or _is_rising(matrix.names)]
    if len({len(matrix.cells) for matrix in rivals}) > 1:
        raise ValueError(
            "its first row or column could be names or distances; write in the diagonal of zeros"
        )
    if certain:  # any diagonal will do, except in two rows, which may be a triangle of three cities
        shown += [matrix for matrix in readings if len(matrix.cells) > 2]
    return shown[0] if shown else None


def _readings(table: list[Row]) -> Iterator[MatrixReading]:
    """Try each row near the top as the first row of distances, with and without names down the side."""
    if all(len(row.cells) < len(table) - TOP_ROWS for row in table):
        return
    above: list[str] = []
    for start, first in enumerate(table[:TOP_ROWS]):
        body = table[start:]
        is_numbering = not first.cells[0] and is_running(first.cells[1:])  # such as ",1,2,3"
        for sided in () if is_numbering else (False, True):
            cells = _square([row.cells[sided:] for row in body])
            size = len(cells)
            if size < 2 or not all(map(is_figure, (*cells[0][:2], cells[1][0], cells[-1][0]))):
                continue
            has_corner = len(above) > size and (not above[0] or (sided and not is_numeral(above[0])))
            top = above[has_corner:]  # the names along the top, if the row above holds them
            side = [row.cells[0] for row in body] if sided else []
            if len(set(top)) == size and sorted(top) == sorted(side):
                order = [top.index(name) for name in side]
                cells = cells if top == side else [[row[column] for column in order] for row in cells]
                yield MatrixReading(cells, body, table[: start - 1], side, True)
            elif not sided or _are_names(side, size):
                headed = _are_names(top, size)
                if headed or not _is_data(above):
                    names = top if headed and not any(side) else side
                    yield MatrixReading(cells, body, table[: start - headed], names, False)
        if _is_data(above):  # a row of numbers may name the cities, but is never a title
            return
        above = first.cells


def _is_data(cells: list[str]) -> bool:
    """Say whether there are several cells, and most of those that are filled are figures."""
    return len(cells) > 1 and 2 * sum(is_figure(cell) for cell in cells if cell) > sum(map(bool, cells))


def _is_rising(cells: list[str]) -> bool:
    return len(cells) > 4 and cells == sorted(cells, key=lambda cell: (len(cell), cell))


def _are_names(cells: list[str], count: int) -> bool:
    return len(cells) == count and (is_running(cells) or not _is_data(cells))


def _square(body: list[list[str]]) -> list[list[str]]:
    """Put each cell in its place in a square, or return no rows. A triangle may lack its diagonal."""
    count = len(body)
    steps = {len(below) - len(above) for above, below in pairwise(body)} if count > 2 else set()
    if steps == {-1} and len(body[-1]) < 2:  # turned half way round, an upper triangle is a lower one
        return _turned(_square(_turned(body)))
    if steps == {1} and len(body[0]) < 2:
        has_diagonal = all(_DIAGONAL.fullmatch(cells[-1]) for cells in body if cells)
        if has_diagonal and not body[0]:  # the first row is a title
            return []
        if body[0] and not has_diagonal:  # the first city has no row
            body = [[], *body]
    elif all(len(cells) == count + 1 and not cells[n] for n, cells in enumerate(body)):
        body = [*body, []]  # the last row of a spreadsheet's upper triangle is blank
    if len(body) - max(map(len, body)) not in (0, 1):
        return []
    return [cells + [""] * (len(body) - len(cells)) for cells in body]


def is_symmetric(cells: list[list[str]]) -> bool:
    """Say whether each cell is the same as its mirror image, unless one of the two is blank."""
    return all(
        len({row[other], cells[other][one]} - _BLANK) < 2
        for one, row in enumerate(cells)
        for other in range(one)
    )


def _turned(rows: list[list[str]]) -> list[list[str]]:
    return [cells[::-1] for cells in reversed(rows)]


def _has_diagonal(cells: list[list[str]]) -> bool:
    """A diagonal is blank or zero, or one filler such as 9999 that is no shorter than any distance."""
    filler, *others = {ZERO.sub("0", row[n]) for n, row in enumerate(cells)}
    is_long = len(filler) >= max(3, *map(len, cells[0]))
    return not others and (filler in _BLANK or is_long or bool(_DIAGONAL.fullmatch(filler)))


def read_matrix(matrix: MatrixReading | None, parse: Callable[[list[str], list[Row]], Floats]) -> Problem:
    """Read the distances. `parse` turns cells of the given rows into numbers."""
    if not matrix:
        raise ValueError("its rows are neither a square nor a triangle of distances")
    size = len(matrix.cells)
    check_size(size, matrix=True)
    for line, (count, *others) in matrix.titles[-1:]:
        if count.isdecimal() and not others and int(count) != size:
            raise ValueError(f"line {line} counts {count:.20} cities, but the matrix has {size:,}")
    cells = list(chain(*matrix.cells))
    cells[:: size + 1] = ["0"] * size
    no_road = np.fromiter(map(_NO_ROAD.__contains__, cells), bool)
    cells = ["" if cell in _BLANK or cell in _NO_ROAD else cell for cell in cells]
    values = np.where(no_road, np.inf, parse(cells, matrix.rows)).reshape(size, size)
    names = city_names(matrix.names or [""] * size)
    for half in (np.tri(size, k=-1, dtype=bool), ~np.tri(size, dtype=bool)):
        if np.isnan(values[half]).all():  # a triangle stands for equal distances both ways
            values[half] = values.T[half]
    for one, other in np.argwhere(np.isnan(values))[:1]:
        place = f"line {matrix.rows[one].line}: " if len(matrix.rows) == size else ""
        raise ValueError(
            f"{place}the distance from {names[one]} to {names[other]} is missing; "
            "write inf if there is no road"
        )
    return Problem.from_matrix(values, names)


def city_names(cells: list[str]) -> list[str | int]:
    """A city with no name gets its number from 1."""
    return [printable(cell) or number for number, cell in enumerate(cells, start=1)]


def is_figure(cell: str) -> bool:
    return cell in _BLANK or cell in _NO_ROAD or is_numeral(cell)


def is_running(cells: list[str]) -> bool:
    """Say whether the cells count up from 0 or from 1."""
    return any(cells == [str(first + n) for n in range(len(cells))] for first in (0, 1))
