"""Opening the files of problems and of tours."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ga.arrays import Indices
from ga.support.files import PathLike
from ga.tsp.cities import parse_cities
from ga.tsp.problem import Problem
from ga.tsp.tsplib import is_tsplib, parse_problem, parse_tour

MOST_CHARACTERS = 200_000_000
MOST_LINES = 3_000_000
LONGEST_LINE = 10_000_000


def load(
    path: PathLike,
    *,
    columns: Sequence[str] = (),
    geographic: bool = False,
    decimal: str | None = None,
    encoding: str = "utf-8",
) -> Problem:
    """Read a TSPLIB file, or a table of cities such as a CSV file. The contents decide which.

    Parameters
    ----------
    columns
        The headings of a table's coordinates, if they are not x and y, or latitude and longitude.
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
    with _text_of(path, encoding) as text:
        if not is_tsplib(text):
            problem = parse_cities(text, columns=columns, geographic=geographic, decimal=decimal)
        elif columns or geographic or decimal:
            raise ValueError("columns, geographic and decimal are options for tables, not for TSPLIB files")
        else:
            problem = parse_problem(text)
    return problem if problem.name else replace(problem, name=Path(path).stem)


def load_tour(path: PathLike, *, encoding: str = "utf-8") -> Indices:
    """Read a TSPLIB tour file, and return its cities numbered from 0."""
    with _text_of(path, encoding) as text:
        return parse_tour(text)


@contextmanager
def _text_of(path: PathLike, encoding: str) -> Iterator[str]:
    """Yield a file's text, and put the file's name on any fault found in it."""
    try:
        yield _read(Path(path), encoding)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _read(path: Path, encoding: str) -> str:
    try:
        with path.open(encoding=encoding) as file:
            text = file.read(MOST_CHARACTERS + 1)
    except (UnicodeError, LookupError):
        raise ValueError(
            f"it is not {encoding} text; save it as UTF-8, or give the encoding option"
        ) from None
    if len(text) > MOST_CHARACTERS or text.count("\n") > MOST_LINES:
        raise ValueError(f"it passes the limit of {MOST_CHARACTERS:,} characters or {MOST_LINES:,} lines")
    if max(map(len, text.split("\n"))) > LONGEST_LINE:
        raise ValueError(f"a line passes the limit of {LONGEST_LINE:,} characters")
    if not text.strip():
        raise ValueError("it is empty")
    return text.removeprefix("\ufeff")
