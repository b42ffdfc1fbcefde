"""Opening the files of problems and of tours."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO

from ga.arrays import Indices
from ga.support.files import PathLike
from ga.support.tables import open_text
from ga.tsp.forms import parse_table
from ga.tsp.problem import Problem
from ga.tsp.rows import Rows
from ga.tsp.tsplib import is_tsplib, parse_problem, parse_tour

MOST_CHARACTERS = 200_000_000
MOST_LINES = 3_000_000
LONGEST_LINE = 10_000_000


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
    with open_text(path, encoding) as file:
        text = _read(file)
        if not is_tsplib(text):
            rows, label = Rows(text, decimal), None if name_column is None else str(name_column)
            problem = parse_table(rows, form=form, columns=columns, name_column=label, geographic=geographic)
        elif form or columns or name_column or geographic or decimal:
            raise ValueError(
                "the form, columns, names and decimal mark are options for tables, not for TSPLIB files"
            )
        else:
            problem = parse_problem(text)
    return problem if problem.name else replace(problem, name=Path(Path(path).name.removesuffix(".gz")).stem)


def load_tour(path: PathLike, *, encoding: str = "utf-8") -> Indices:
    """Read a TSPLIB tour file, and return its cities numbered from 0."""
    with open_text(path, encoding) as file:
        return parse_tour(_read(file))


def _read(file: IO[str]) -> str:
    text = file.read(MOST_CHARACTERS + 1)
    if len(text) > MOST_CHARACTERS or text.count("\n") > MOST_LINES:
        raise ValueError(f"it passes the limit of {MOST_CHARACTERS:,} characters or {MOST_LINES:,} lines")
    if max(map(len, text.split("\n"))) > LONGEST_LINE:
        raise ValueError(f"a line passes the limit of {LONGEST_LINE:,} characters")
    if not text.strip():
        raise ValueError("it is empty")
    return text.removeprefix("\ufeff")
