"""A maze's map: its symbols, and reading one that was typed or saved by a spreadsheet."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

Cell = tuple[int, int]
"""A row and a column, counted from 0 at the top left."""

SYMBOLS = ".#FQG"
"""A symbol's index is the value that the agent observes."""
KIND_NAMES = ("empty", "obstacle", "food", "obstacle Q", "food G")
EMPTY = "."
OBSTACLE = "#"
FOOD = "F"
OBSTACLES = "#Q"
FOODS = "FG"

DIRECTIONS = {
    "north": (-1, 0),
    "north-east": (-1, 1),
    "east": (0, 1),
    "south-east": (1, 1),
    "south": (1, 0),
    "south-west": (1, -1),
    "west": (0, -1),
    "north-west": (-1, -1),
}

MAX_CELLS = 100_000
MAX_FILE_CHARACTERS = 1_000_000

# Letters may be in either case, and the literature writes an obstacle as the letter O.
_NORMALISE = str.maketrans("fqgoO", "FQG##")
# A line whose cells all stand together, or are all set apart by one separator.
_EVEN_GAPS = re.compile(r"[\s,;]*+([^\s,;]+|[^\s,;]((\s*[,;]\s*|\s+)[^\s,;])+)[\s,;]*")


class MapError(ValueError):
    """A map that cannot be played. `row` is the index of the row at fault, if there is one."""

    def __init__(self, cause: str, row: int | None = None) -> None:
        super().__init__(cause if row is None else f"row {row}: {cause}")
        self.cause = cause
        self.row = row


def symbols_by_cell(grid: Sequence[str]) -> dict[Cell, str]:
    """Return each cell's symbol, in reading order, if the map is a rectangle of known symbols."""
    if (size := sum(map(len, grid))) > MAX_CELLS:
        raise MapError(f"the map has {size:,} cells and the limit is {MAX_CELLS:,}")
    symbols = {}
    for row, text in enumerate(grid):
        for column, symbol in enumerate(text):
            if symbol not in SYMBOLS:
                raise MapError(
                    f"unknown symbol {symbol!r}; "
                    "use '.' for an empty cell, '#' for an obstacle and 'F' for food",
                    row,
                )
            symbols[row, column] = symbol
        if len(text) != len(grid[0]):
            raise MapError(
                f"this row is {len(text)} wide but the first is {len(grid[0])} wide; "
                "give every cell a symbol, with '.' for an empty one",
                row,
            )
    return symbols


def read_layout(path: str | os.PathLike[str]) -> dict[int, str]:
    """Return the rows of the map in a UTF-8 file, by the numbers of their lines."""
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_CHARACTERS + 1)
    except (OSError, TypeError, UnicodeError) as error:
        raise ValueError(f"{path!s:.200}: layout must be the path of a text map in UTF-8: {error}") from None
    if len(text) > MAX_FILE_CHARACTERS:
        raise ValueError(f"{path}: the file is larger than the limit of {MAX_FILE_CHARACTERS:,} characters")
    # CSV quotes and Markdown fences are not part of the map.
    lines = re.sub('"|```', "", text).translate(_NORMALISE).splitlines()
    rows = {number: row for number, line in enumerate(lines, 1) if (row := re.sub(r"[\s,;]", "", line))}
    # A whole row with a remark after it is kept, to be reported: dropping it would change the map.
    width = next((len(row) for row in rows.values() if not _is_caption(row)), 0)
    kept = [
        number for number, row in rows.items() if not _is_caption(row) or set(row[:width]) <= set(SYMBOLS)
    ]
    rows = {number: row for number, row in rows.items() if kept[0] <= number <= kept[-1]}
    margins = set()
    for number, row in rows.items():
        line = lines[number - 1]
        if _is_caption(row):
            raise ValueError(f"{path}, line {number}: words belong above or below the map")
        margins.add(len(re.findall("[,;]", line.partition(row[0])[0])))  # a spreadsheet's unused columns
        if len(margins) > 1 or not _EVEN_GAPS.fullmatch(line):
            raise ValueError(
                f"{path}, line {number}: a gap could be a separator or a cell; write an empty cell as '.', "
                "and separate all cells or none"
            )
    return rows


def _is_caption(row: str) -> bool:
    """Tell words from a row with a few wrong symbols, which must be reported and not dropped."""
    foreign = [character for character in row if character not in SYMBOLS]
    return 2 * len(foreign) > len(row) and len(set(filter(str.isalnum, foreign))) >= 3
