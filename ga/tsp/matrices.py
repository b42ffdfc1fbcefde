"""Tables of the distance from each city to each other: square or triangular, with or without names."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from ga.support.tables import MISSING, Row, is_numeral, printable
from ga.tsp.problem import Problem, check_size
from ga.tsp.rows import Rows

_MOST_TITLES = 50
_NO_ROAD = {"inf", "Inf", "INF", "infinity", "Infinity", "∞"}
_BLANK = MISSING | {"-", "--", "–", "—", "x", "X"}


class Matrix(NamedTuple):
    """A way to read rows as a matrix: a square of cells, each row's source, and the names of the cities."""

    cells: list[list[str]]
    rows: list[Row]
    names: list[str]
    named_twice: bool  # along the top and down the side


def find_matrix(rows: Rows, *, certain: bool) -> Matrix | None:
    """Find a square or a triangle below any titles. Unless `certain`, its diagonal or names must show it."""
    table = [
        row for row in rows.all if not (row.looks_like_remark() and len(row.numeric()) * 2 <= len(row.cells))
    ]
    return _below_titles(table, certain) or _below_titles(_without_blank_columns(table), certain)


def _without_blank_columns(table: list[Row]) -> list[Row]:
    used = sorted({column for row in table[:_MOST_TITLES] for column, cell in enumerate(row.cells) if cell})
    if not used or len(used) > used[-1]:
        return []
    blank = set(range(used[-1])).difference(used)
    return [Row(r.line, [cell for n, cell in enumerate(r.cells) if n not in blank or cell]) for r in table]


def _below_titles(table: list[Row], certain: bool) -> Matrix | None:
    readings = []
    for start, row in enumerate(table[:_MOST_TITLES]):
        for matrix in _readings(table[start:]):
            if matrix.named_twice or _has_diagonal(matrix.cells):
                _check_count(table[:start], len(matrix.cells))
                return matrix
            readings.append(matrix)
        if len(row.cells) > 1 and 2 * len(row.numeric()) > sum(map(bool, row.cells)):
            break
    return readings[0] if certain and readings else None


def parse_matrix(rows: Rows, matrix: Matrix) -> Problem:
    """Read the distances. One that is left out is the same as the way back."""
    size = len(matrix.cells)
    check_size(size, matrix=True)
    cells = list(chain.from_iterable(matrix.cells))
    cells[:: size + 1] = ["0"] * size
    no_road = np.fromiter(map(_NO_ROAD.__contains__, cells), np.bool_).reshape(size, size)
    cells = ["" if cell in _BLANK or cell in _NO_ROAD else cell for cell in cells]
    values = np.where(no_road, np.inf, rows.values(cells, matrix.rows, size))
    names = [printable(name) or n for n, name in enumerate(matrix.names or [""] * size, start=1)]
    absent = np.isnan(values)
    triangle = any(absent[half].all() for half in (np.triu_indices(size, 1), np.tril_indices(size, -1)))
    if triangle:
        values = np.where(absent, values.T, values)
    for one, other in np.argwhere(np.isnan(values))[:1]:
        raise ValueError(
            f"line {matrix.rows[one].line}: the distance from {names[one]} to {names[other]} is missing; "
            "write inf if there is no road"
        )
    return Problem.from_matrix(values, names)


def _readings(table: list[Row]) -> Iterator[Matrix]:
    """Try the rows with and without names along the top and down the side."""
    if max(len(row.cells) for row in table) < len(table) - 2:
        return
    corner, *rest = table[0].cells
    numbered = not corner and _is_running(rest)
    edges = [(False, False), (True, True), (True, False), (False, True)][numbered:]
    yield from filter(None, (_reading(table, headed, sided) for headed, sided in edges))


def _reading(table: list[Row], headed: bool, sided: bool) -> Matrix | None:
    body = table[headed:]
    cells = _squared([row.cells[sided:] for row in body])
    size = len(cells)
    if size < 2 or not _is_figure(cells[1][0]) or not any(map(is_numeral, cells[0] + cells[1])):
        return None
    side = [row.cells[0] for row in body] if sided else []
    top = table[0].cells if headed else []
    if len(top) == size + 1 and not is_numeral(top[0]) and (sided or not top[0]):
        top = top[1:]  # the corner
    twice = len(set(top)) == size and sorted(top) == sorted(side)
    if twice:
        order = [top.index(name) for name in side]
        cells = cells if top == side else [[row[column] for column in order] for row in cells]
    elif len(top if headed else side or cells) != size or not all(map(_are_names, filter(None, (top, side)))):
        return None
    if len(body) < size:  # a triangle with no diagonal has no line for its first or its last city
        body = [*body, body[-1]] if cells[0][1] else [body[0], *body]
    return Matrix(cells, body, side if len(side) == size else top, twice)


def _is_figure(cell: str) -> bool:
    return cell in _BLANK or cell in _NO_ROAD or is_numeral(cell)


def _is_running(cells: list[str]) -> bool:
    return any(cells == [str(first + n) for n in range(len(cells))] for first in (0, 1))


def _are_names(cells: list[str]) -> bool:
    return _is_running(cells) or 2 * sum(map(_is_figure, cells)) < len(cells)


def _squared(body: list[list[str]]) -> list[list[str]]:
    """Put each cell in its place in a square, or return no rows. A triangle may lack its diagonal."""
    count, lengths = len(body), [len(cells) for cells in body]
    if count > 2 and lengths in (list(range(count, 0, -1)), list(range(count - 1, -1, -1))):
        bare = not lengths[-1] or not all(_is_nothing(cells[0]) for cells in body)
        body = [[""] * (number + bare) + cells for number, cells in enumerate(body)]
        body += [[]] * (bare and lengths[-1])
    elif count > 2 and lengths == list(range(1, count + 1)) and not all(_is_nothing(c[-1]) for c in body):
        body = [[], *body]
    elif set(lengths) == {count + 1} and not any(cells[number] for number, cells in enumerate(body)):
        body = [*body, []]  # the last row of a spreadsheet's upper triangle is blank
    if not len(body) - 1 <= max(map(len, body), default=0) <= len(body):
        return []
    return [cells + [""] * (len(body) - len(cells)) for cells in body]


def _is_nothing(cell: str) -> bool:
    return cell in _BLANK or not cell.strip("0.,eE+")


def _has_diagonal(cells: list[list[str]]) -> bool:
    """A diagonal is zero or blank, or one filler such as 9999 that is no shorter than any distance."""
    diagonal = {row[number] for number, row in enumerate(cells)}
    if diagonal <= _BLANK or all(_is_nothing(cell) and cell not in _BLANK for cell in diagonal):
        return True
    filler = diagonal.pop()
    return not diagonal and (
        filler in _NO_ROAD or filler == "-1" or len(filler) >= max(3, *map(len, cells[0]))
    )


def _check_count(titles: list[Row], cities: int) -> None:
    for line, cells in titles[-1:]:
        if len(cells) == 1 and cells[0].isdecimal() and int(cells[0]) != cities:
            raise ValueError(f"line {line} counts {cells[0]:.20} cities, but the matrix has {cities:,}")
