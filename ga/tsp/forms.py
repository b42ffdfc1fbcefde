"""Telling whether a table holds cities, a distance matrix or an edge list."""

from collections.abc import Sequence

from ga.support.checks import check_names
from ga.tsp.cities import heads_coordinates, parse_cities
from ga.tsp.edges import find_edges, heads_ends, parse_edges
from ga.tsp.matrices import find_matrix, parse_matrix
from ga.tsp.problem import Problem
from ga.tsp.rows import Rows

FORMS = ("cities", "matrix", "edges", "one-way")


def parse_table(
    rows: Rows, *, form: str | None, columns: Sequence[str], name_column: str | None, geographic: bool
) -> Problem:
    """Read a table in the given form, or in the only one that fits. `ga.tsp.load` describes the options."""
    check_names("form", [form or "cities"], FORMS)
    if form not in (None, "cities"):
        if geographic or name_column or (columns and form == "matrix"):
            raise ValueError(f"the options for coordinates and names do not apply to the form {form!r}")
        return _matrix(rows) if form == "matrix" else _edges(rows, columns, one_way=form == "one-way")
    problem = None if form or geographic or name_column else _distances(rows, columns)
    return problem or parse_cities(rows, columns=columns, name_column=name_column, geographic=geographic)


def _matrix(rows: Rows) -> Problem:
    matrix = find_matrix(rows, certain=True)
    if matrix is None:
        widths = sorted({len(row.cells) for row in rows.all})
        span = f"{widths[0]:,} to {widths[-1]:,}" if len(widths) > 1 else f"{sum(widths):,}"
        raise ValueError(f"its {len(rows.all):,} rows of {span} cells are neither a square nor a triangle")
    return parse_matrix(rows, matrix)


def _edges(rows: Rows, columns: Sequence[str], one_way: bool) -> Problem:
    edges = find_edges(rows, columns, certain=True)
    if edges is None:
        raise ValueError(
            "an edge list needs three columns, for two cities and a distance; "
            "head them from, to and distance, or name them with the columns option"
        )
    return parse_edges(rows, edges, one_way)


def _distances(rows: Rows, columns: Sequence[str]) -> Problem | None:
    """Read a matrix or an edge list, if the table is one."""
    if columns:  # they are coordinates, unless the first two hold words or are headed as a road's ends
        edges = find_edges(rows, columns, certain=True) if len(columns) == 3 else None
        ends = edges is not None and {*edges.columns[:2]}.isdisjoint(edges.rows[0].numeric())
        return parse_edges(rows, edges, None) if edges and (ends or heads_ends(columns)) else None
    matrix = find_matrix(rows, certain=False)
    placed = any(map(heads_coordinates, rows.top))
    if matrix and matrix.named_twice and (len(matrix.cells) > 2 or not placed):
        return parse_matrix(rows, matrix)
    if matrix and (len(matrix.cells) > 3 or not placed):
        if len(matrix.cells) > 3 and not placed:
            return parse_matrix(rows, matrix)
        if _is_mirrored(matrix.cells):
            problem = parse_matrix(rows, matrix)
            return problem if placed else _unless_cities(problem, rows, "matrix")
    edges = None if placed else find_edges(rows, (), certain=False)
    return _unless_cities(parse_edges(rows, edges, None), rows, "edges") if edges else None


def _is_mirrored(cells: list[list[str]]) -> bool:
    """A few points could pass for a matrix, but hardly for a symmetric one or a triangle."""
    pairs = [(cells[one][other], cells[other][one]) for one in range(len(cells)) for other in range(one)]
    alike = all(one == other != "0" for one, other in pairs)
    return alike or (len(cells) > 2 and any(not any(half) for half in zip(*pairs, strict=True)))


def _unless_cities(problem: Problem, rows: Rows, form: str) -> Problem:
    """Return a problem of distances, unless the same rows also read as a table of cities with no header."""
    try:
        parse_cities(rows)
    except ValueError:
        return problem
    raise ValueError(f"this could be coordinates or distances; give the form option: 'cities' or {form!r}")
