"""Finding a table's columns by the words of its header."""

import re
from collections.abc import Set

from ga.support.tables import Row


def words(heading: str) -> list[str]:
    """Split a heading such as `stopLat` or `X (km)` into lower-case words."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower())


def exactly(header: Row, known: Set[str]) -> list[int]:
    """Find the columns headed by one of the known words alone."""
    return [column for column, cell in enumerate(header.cells) if "".join(words(cell)) in known]


def mentioning(header: Row, known: Set[str]) -> list[int]:
    """Find the columns whose heading has one of the known words in it."""
    return [column for column, cell in enumerate(header.cells) if not known.isdisjoint(words(cell))]


def matching(header: Row, known: Set[str]) -> list[int]:
    return exactly(header, known) or mentioning(header, known)


def named(header: Row, heading: str) -> list[int]:
    """Find the columns with a heading that the user gave, in any letter case."""
    wanted = heading.strip().casefold()
    return [column for column, cell in enumerate(header.cells) if cell.casefold() == wanted]
