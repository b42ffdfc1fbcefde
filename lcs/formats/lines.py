"""Reading a user's text file line by line, so that an error can name the line."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ga.support.files import PathLike


class Line(NamedTuple):
    place: str  # for messages, such as "rules.txt, line 3"
    text: str


def read_lines(path: PathLike, most_bytes: int) -> Iterator[Line]:
    with Path(path).open("rb") as file:
        data = file.read(most_bytes + 1)
    if len(data) > most_bytes:
        raise ValueError(f"{path} is larger than the limit of {most_bytes >> 20} MiB")
    for number, line in enumerate(data.splitlines(), 1):
        place = f"{path}, line {number}"
        try:
            yield Line(place, line.decode("utf-8-sig"))
        except UnicodeDecodeError:
            raise ValueError(f"{place}: this is not UTF-8 text; save the file as UTF-8") from None


@contextmanager
def blaming(place: PathLike) -> Iterator[None]:
    """Name a file or a line in any `ValueError` that does not start with it, and keep that to one line."""
    try:
        yield
    except ValueError as error:
        if str(error).startswith((f"{place}, line ", f"{place} is ")):
            raise
        raise ValueError(f"{place}: {' '.join(str(error).splitlines()):.600}") from None
