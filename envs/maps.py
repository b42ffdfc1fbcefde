"""A maze's map: its symbols, which cells touch, and reading one that was typed or saved by a spreadsheet."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

Cell = tuple[int, int]
"""A row and a column, counted from 0 at the top left."""

EMPTY, OBSTACLE, FOOD, OBSTACLE_Q, FOOD_G = SYMBOLS = ".", "#", "F", "Q", "G"
"""A symbol's index is the value that the agent observes."""
KIND_NAMES = ("empty", "obstacle", "food", "obstacle Q", "food G")
FOODS = FOOD + FOOD_G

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
_SEPARATOR = re.compile(r"\s*[,;]\s*|\s+")


class MapError(ValueError):
    """A map that cannot be played. `row` is the index of the row at fault, if there is one."""

    def __init__(self, cause: str, row: int | None = None) -> None:
        super().__init__(cause if row is None else f"row {row}: {cause}")
        self.cause = cause
        self.row = row


class MazeMap:
    """A rectangle of symbols in which every empty cell can reach food. Any other map raises `MapError`.

    With `wrap`, opposite edges join. Without it, all that lies beyond the edge is an obstacle.

    Attributes
    ----------
    steps_to_food
        The fewest moves from each empty or food cell to any food.
    """

    def __init__(self, rows: Sequence[str], wrap: bool) -> None:
        if not isinstance(wrap, bool):
            raise ValueError(f"wrap must be True or False, got {wrap!r}")
        _check_rows(rows)
        self.rows = tuple(rows)
        self.wrap = wrap
        reached = self.find(FOODS)
        if not reached:
            raise MapError("the map has no food; mark it with 'F'")
        if not self.find(EMPTY):
            raise MapError("the map has no empty cell to start from; write one as '.', not as a blank")
        self.steps_to_food = dict.fromkeys(reached, 0)
        for cell in reached:  # breadth-first search: the list grows as it is read
            for other, symbol in self.neighbours(cell):
                if symbol == EMPTY and other not in self.steps_to_food:
                    self.steps_to_food[other] = self.steps_to_food[cell] + 1
                    reached.append(other)
        if cut_off := set(self.find(EMPTY)).difference(reached):
            row, column = min(cut_off)
            raise MapError(
                f"cell {column + 1} from the left cannot reach food (cut-off cells: {len(cut_off)}); "
                "open a way or fill it with '#'",
                row,
            )

    def find(self, symbols: str) -> list[Cell]:
        """Return the cells that hold one of `symbols`, in reading order."""
        return [(r, c) for r, row in enumerate(self.rows) for c, each in enumerate(row) if each in symbols]

    def neighbours(self, cell: Cell) -> list[tuple[Cell, str]]:
        """Return the eight cells around `cell`, clockwise from north, each with its symbol."""
        height, width = len(self.rows), len(self.rows[0])
        around = []
        for down, right in DIRECTIONS.values():
            row, column = cell[0] + down, cell[1] + right
            if self.wrap:
                row, column = row % height, column % width
            inside = 0 <= row < height and 0 <= column < width
            around.append(((row, column), self.rows[row][column] if inside else OBSTACLE))
        return around


def _check_rows(rows: Sequence[str]) -> None:
    size = sum(map(len, rows))
    if not size:
        raise MapError("the map has no cells")
    if size > MAX_CELLS:
        raise MapError(f"the map has {size:,} cells and the limit is {MAX_CELLS:,}")
    for index, row in enumerate(rows):
        if len(row) != len(rows[0]):
            raise MapError(
                f"this row is {len(row)} wide but the first is {len(rows[0])} wide; "
                "give every cell a symbol, with '.' for an empty one",
                index,
            )
        for symbol in row:
            if symbol not in SYMBOLS:
                raise MapError(
                    f"unknown symbol {symbol!r}; "
                    "use '.' for an empty cell, '#' for an obstacle and 'F' for food",
                    index,
                )


def read_layout(path: str | os.PathLike[str] | None, wrap: bool = True) -> MazeMap:
    """Read the map in a UTF-8 file. A `ValueError` names the file, the cause and any line at fault."""
    if not isinstance(path, str | os.PathLike) or "\n" in str(path):
        raise ValueError(f"layout must be the path of a text map, got {path!r:.60}")
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_CHARACTERS + 1)
    except OSError as error:
        raise ValueError(f"{path}: cannot read the map: {error.strerror}") from error
    except UnicodeError:
        raise ValueError(f"{path}: not UTF-8 text; save the map as UTF-8") from None
    if len(text) > MAX_FILE_CHARACTERS:
        raise ValueError(f"{path}: the file is larger than the limit of {MAX_FILE_CHARACTERS:,} characters")
    lines = _map_lines(text)
    try:
        return MazeMap(_rows([line for _, line in lines]), wrap)
    except MapError as error:
        place = path if error.row is None else f"{path}, line {lines[error.row][0]}"
        raise ValueError(f"{place}: {error.cause}") from None


def _map_lines(text: str) -> list[tuple[int, str]]:
    """Return the lines of the map with their numbers, without blank lines and captions above or below."""
    unquoted = text.replace('"', "").replace("```", "").splitlines()  # CSV quotes and Markdown fences
    lines = [(number, line) for number, line in enumerate(unquoted, 1) if _characters(line)]
    width = next((len(_characters(line)) for _, line in lines if not _is_caption(line)), 0)
    # A whole row with a remark after it is kept, to be reported: dropping it would change the map.
    rows = [
        index
        for index, (_, line) in enumerate(lines)
        if not _is_caption(line) or set(_characters(line)[:width]).issubset(SYMBOLS)
    ]
    return lines[rows[0] : rows[-1] + 1] if rows else []


def _characters(line: str) -> str:
    return _SEPARATOR.sub("", line).translate(_NORMALISE)


def _is_caption(line: str) -> bool:
    """Tell words from a row with a few wrong symbols, which must be reported and not dropped."""
    characters = _characters(line)
    foreign = [character for character in characters if character not in SYMBOLS]
    return 2 * len(foreign) > len(characters) and len(set(filter(str.isalnum, foreign))) >= 3


def _rows(lines: list[str]) -> list[str]:
    """Return each line's symbols. A blank that may stand for a cell is refused, not guessed at."""
    rows = []
    margins = set()
    for index, line in enumerate(lines):
        if _is_caption(line):
            raise MapError(f"words belong above or below the map, found {line.strip()!r:.40}", index)
        fields = _SEPARATOR.split(line.strip())
        filled = [column for column, field in enumerate(fields) if field]
        cells = fields[filled[0] : filled[-1] + 1]
        margins.add(filled[0])  # a spreadsheet's unused columns are the same on every line
        if len(margins) > 1 or (len(cells) > 1 and any(len(cell) != 1 for cell in cells)):
            raise MapError(
                "a gap could be a separator or a cell; write an empty cell as '.', "
                "and separate all cells or none",
                index,
            )
        rows.append("".join(cells).translate(_NORMALISE))
    return rows
