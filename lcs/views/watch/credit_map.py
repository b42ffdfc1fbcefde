"""A maze in which each cell shows its top bid, so that credit is seen to spread from the food."""

from dataclasses import dataclass
from typing import Any

from rich.text import Text

from lcs.policy import Policy
from lcs.views.explanation import explain_readings
from lcs.views.maze_map import ARROWS, ground
from lcs.views.text import plain

_HEIGHT, _WIDTH = 9, 16  # of the part that is shown, in cells
_ROOMY = 10  # in a wider maze, the marker has no column of its own
_SHADES = (17, 18, 54, 90, 126, 161, 197, 203, 209, 220)  # of a terminal's 256 colours, from cold to hot
_LIGHT = 7  # the first shade that needs dark text

Cell = tuple[int, int]


@dataclass(frozen=True)
class CreditMap:
    picture: Text
    key: Text


def credit_map(policy: Policy, maze: Any, focus: Cell | None, marker: str) -> CreditMap:
    """Draw the part of the maze around the `focus`, which gets the `marker`."""
    grid, (row, column) = maze.grid, focus or (0, 0)
    rows, columns = _window(row, len(grid), _HEIGHT), _window(column, len(grid[0]), _WIDTH)
    cells = [cell for cell in maze.cells if cell[0] in rows and cell[1] in columns]
    decisions = {cell: explain_readings(policy, maze.observe(cell)) for cell in cells}
    bids = {cell: seen.auctions[0].total(seen.auctions[0].won) for cell, seen in decisions.items()}
    known = [bid for bid in bids.values() if bid is not None]
    low, high = min(known, default=0.0), max(known, default=0.0)

    def tile(cell: Cell) -> Text:
        if (bid := bids.get(cell)) is None or low == high:
            drawn = ground(grid[cell[0]][cell[1]], 2)
        else:
            drawn = _shaded(ARROWS[decisions[cell].settings[0]], (bid - low) / (high - low))
        text = " " * (len(columns) <= _ROOMY) + drawn.plain
        return Text(marker + text[1:] if cell == focus else text, drawn.style)

    picture = Text("\n", no_wrap=True).join(Text().join(tile((r, c)) for c in columns) for r in rows)
    start = " at the start" if policy.body.needs_state else ""
    scale = f"0 is {low:z.4g}, 9 is {high:z.4g}" if low < high else "all alike so far"
    return CreditMap(picture, plain(f"Top bid{start}: {scale}. F food, @ agent, $ being settled.", "dim"))


def _shaded(arrow: str, height: float) -> Text:
    shade = min(len(_SHADES) - 1, int(len(_SHADES) * height))
    return Text(f"{arrow}{shade}", f"color({231 if shade < _LIGHT else 16}) on color({_SHADES[shade]})")


def _window(centre: int, size: int, most: int) -> range:
    first = max(0, min(centre - most // 2, size - most))
    return range(first, min(size, first + most))
