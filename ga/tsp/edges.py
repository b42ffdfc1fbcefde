"""Edge lists: tables with one road a row, given by its two ends and its length."""

import unicodedata
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ga.support.tables import Row, is_numeral, printable
from ga.tsp.graphs import with_detours
from ga.tsp.headings import matching, named, words
from ga.tsp.problem import Problem, check_size
from ga.tsp.rows import Rows

_FROM = {"from", "source", "src", "origin", "start", "u", "i"}
_TO = {"to", "target", "dst", "dest", "destination", "end", "v", "j"}
_LENGTH = {"distance", "dist", "length", "weight", "cost", "km", "miles", "minutes", "time", "duration"}


class Edges(NamedTuple):
    """The rows that are roads, and the columns of their two ends and their length."""

    rows: list[Row]
    columns: list[int]


def find_edges(rows: Rows, columns: Sequence[str], *, certain: bool) -> Edges | None:
    """Find a list by its header. Without one that is known, its ends must show it, unless `certain`."""
    for row, below in pairwise(row for row in rows.top if len(row.cells) > 1 and not row.looks_like_remark()):
        if not columns and (row.numeric() or not below.numeric()):
            continue
        found = [c for heading in columns for c in named(row, heading)] if columns else _headed(row, below)
        body = [r for r in rows.all if r.line > row.line and r.cells != row.cells] if len(found) == 3 else []
        body = [r for r in body if not r.looks_like_remark() or _is_road(r, found[2])]
        if body:
            for road in body:
                road.check_width(row)
            return Edges(body, found)
        if not columns:
            break
    first = next((row for row in rows.top if _is_road(row, 2)), None)
    if columns or first is None or len(first.cells) != 3:
        return None
    body = [r for r in rows.all if r.line >= first.line and (_is_road(r, 2) or not r.looks_like_remark())]
    if not (certain or _share_ends(body)):
        return None
    ends = {cell for row in body for cell in row.cells[:2]}
    counts = {str(len(ends)), str(len(body))}
    cut = [r for r in rows.top if r.line < first.line and _is_cut(r, ends) and not {*r.cells} <= counts]
    for road in body:
        road.check_width(first)
    return Edges(cut + body, [0, 1, 2])


def parse_edges(rows: Rows, edges: Edges, one_way: bool | None) -> Problem:
    """Read the roads. One that is listed in a single direction goes both ways, unless `one_way`.

    With None, the user has not said, and a list that leaves doubt is refused.
    """
    lengths = rows.numbers(edges.rows, edges.columns[2:], "a distance")[:, 0]
    ends = [[printable(row.cell(column)) for column in edges.columns[:2]] for row in edges.rows]
    for row, pair, length in zip(edges.rows, ends, lengths, strict=True):
        if not all(pair) or length < 0:
            raise ValueError(f"line {row.line}: a road needs two cities and a distance of 0 or more")
    names = list(dict.fromkeys(name for pair in ends for name in pair))
    check_size(len(names), matrix=True)
    if one_way is None:
        _check_spelling(names)
    if all(name.isdecimal() for name in names):
        names.sort(key=int)
    numbers = {name: number for number, name in enumerate(names)}
    one, other = np.array([[numbers[name] for name in pair] for pair in ends]).T
    direct = np.full((len(names), len(names)), np.inf)
    np.minimum.at(direct, (one, other), lengths)
    single = np.isinf(direct[other, one])
    if one_way is None and single.any() and (~single & (one != other)).any():
        raise ValueError(
            f"line {edges.rows[np.argmax(single)].line}: this road is listed in one direction, and others in "
            "both; give the form option: 'edges' if it goes both ways, or 'one-way'"
        )
    if not one_way:
        direct = np.where(np.isinf(direct), direct.T, direct)
    return Problem.from_matrix(with_detours(direct, names), names)


def heads_ends(headings: Sequence[str]) -> bool:
    """Say whether the first two headings are those of a road's ends."""
    return headings[0].strip().lower() in _FROM - {"u", "i"} and headings[1].strip().lower() in _TO


def _check_spelling(names: list[str]) -> None:
    """Refuse one city spelt in two ways, which would be visited twice."""
    seen: dict[str, str] = {}
    for name in names:
        first = seen.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)
        if first != name:
            raise ValueError(
                f"{first[:40]!r} and {name[:40]!r} could be one city; spell them alike, "
                "or give the form option 'edges' if they are two"
            )


def _is_cut(row: Row, cities: set[str]) -> bool:
    """Say whether a row above the first whole road is one that lacks its length, and no title."""
    return len(row.cells) in (2, 3) and not row.looks_like_remark() and not cities.isdisjoint(row.cells[:2])


def _is_road(row: Row, length: int) -> bool:
    return is_numeral(row.cell(length))


def _headed(row: Row, below: Row) -> list[int]:
    """Return the columns of the two ends and the length, if the row is the header of an edge list."""
    ends = matching(row, _FROM)[:1] + matching(row, _TO)[:1]
    if len(set(ends)) < 2:
        alike = len(row.cells) > 2 and words(row.cells[0]) == words(row.cells[1]) != []
        ends = [0, 1] if alike and row.cells[0] != row.cells[1] else []  # such as city1 and city2
    if not all(map(below.cell, ends)) or len(row.cells) > len(below.cells) + 1:
        return []  # a title that has such words in it
    others = [column for column in below.numeric() if row.cell(column) and column not in ends]
    lengths = [column for column in matching(row, _LENGTH) if column in others] or others
    if len(ends) == 2 and len(lengths) > 1:
        rivals = ", ".join(repr(row.cells[column][:30]) for column in lengths[:6])
        raise ValueError(
            f"line {row.line}: {rivals} could each be the distance; name the two ends and the distance "
            "with the columns option"
        )
    return ends + lengths if ends and len(lengths) == 1 else []


def _share_ends(body: list[Row]) -> bool:
    """Say whether the first two columns draw on one set of names, or on the numbers from 0 or 1 up."""
    pairs = [
        (row.cell(0), row.cell(1)) for row in body if row.cell(0) != row.cell(1) or row.cell(2).strip("0.,")
    ]
    starts, ends = {one for one, _ in pairs}, {other for _, other in pairs}
    names = starts | ends
    if len(names) < 3 or starts.isdisjoint(ends):
        return False
    if not any(map(is_numeral, names)):
        return True
    numbered = any(names == {str(first + n) for n in range(len(names))} for first in (0, 1))
    simple = len(set(pairs)) == len(pairs) and all(one != other for one, other in pairs)
    return numbered and simple and len(pairs) >= len(names)
