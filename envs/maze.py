"""Tasks of finding food: Wilson's animat in a maze, a plain corridor, and a T-maze that needs memory."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.spaces import Discrete, MultiDiscrete
from numpy.typing import NDArray

from envs.base import (
    Info,
    Policy,
    TextEnv,
    action_index,
    whole_number,
)
from envs.maps import (
    DIRECTIONS,
    EMPTY,
    FOOD,
    FOODS,
    KIND_NAMES,
    OBSTACLE,
    OBSTACLES,
    SYMBOLS,
    Cell,
    MapError,
    symbols_by_cell,
)

if TYPE_CHECKING:
    import networkx as nx

GOAL_REWARD = 1000.0
MAX_LENGTH = 100_000  # of a corridor
# A T-maze's actions. A sign has the number of the turn that it points to.
FORWARD, LEFT, RIGHT, BACK = range(4)
BUMP_COST = 0.02  # of a move into a T-maze's wall

View = NDArray[np.int64]


class Maze(TextEnv):
    """Reach food from a random empty cell.

    The observation is ``MultiDiscrete``: the eight neighbours, clockwise from north, each 0 (empty),
    1 (obstacle) or 2 (food). A map that holds Q or G adds 3 (obstacle Q) and 4 (food G).
    The actions, ``Discrete(8)``, are moves in the same order. A move into an obstacle costs a step.
    Reaching food pays 1000 and ends the episode. Other steps pay 0.

    Parameters
    ----------
    grid
        Rows of ``.`` (empty), ``#`` or ``Q`` (obstacle) and ``F`` or ``G`` (food).
    wrap
        Whether opposite edges join. If not, the edge is a wall.

    Attributes
    ----------
    cells
        The empty cells as (row, column), in reading order.
    position
        The agent's (row, column), or None before the first reset.
    mean_shortest_path
        The mean of `shortest_paths`: the optimum, or a lower bound on it if the maze needs memory.
    """

    feature_names = action_names = tuple(DIRECTIONS)

    def __init__(self, grid: Sequence[str], wrap: bool = True, render_mode: str | None = None) -> None:
        self.render_mode = render_mode
        if isinstance(grid, str):
            raise ValueError("grid must be a sequence of rows, got one string")
        if not isinstance(wrap, bool):
            raise ValueError(f"wrap must be True or False, got {wrap!r}")
        self.grid = tuple(grid)
        self.wrap = wrap
        symbols = symbols_by_cell(self.grid)
        self.cells = tuple(cell for cell in symbols if symbols[cell] == EMPTY)
        self._food = {cell for cell in symbols if symbols[cell] in FOODS}
        if not self._food or not self.cells:
            raise MapError("the map needs food, written 'F', and an empty cell to start from, written '.'")
        self._moves = {}
        self._views = {}
        for cell in *self.cells, *self._food:
            around = [(cell[0] + down, cell[1] + right) for down, right in DIRECTIONS.values()]
            if wrap:
                around = [(row % len(grid), column % len(grid[0])) for row, column in around]
            self._moves[cell] = [
                cell if symbols.get(other, OBSTACLE) in OBSTACLES else other for other in around
            ]
            self._views[cell] = np.array([SYMBOLS.index(symbols.get(other, OBSTACLE)) for other in around])
        self._steps = _steps_to(self._food, self._moves)
        self.mean_shortest_path = sum(self._steps.values()) / len(self.cells)

        kinds = KIND_NAMES if set("QG") & set(symbols.values()) else KIND_NAMES[:3]
        self.value_names = dict.fromkeys(DIRECTIONS, kinds)
        self.observation_space = MultiDiscrete([len(kinds)] * 8)
        self.action_space = Discrete(8)
        self.position: Any = None

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[View, Info]:
        """Start on a uniformly random empty cell, or on ``options["start"]``, a (row, column)."""
        if options and "start" not in options:
            raise ValueError(f"a maze's only reset option is 'start', got {list(options)}")
        self._chosen_start = options and self._empty_cell("start", options["start"])
        return super().reset(seed=seed)

    def draw(self) -> str:
        """Return the map with the agent on it."""
        return _draw(self.grid, self.position)

    def observe(self, cell: Cell) -> View:
        """Return what the agent would see from an empty cell, without moving it."""
        return self._views[self._empty_cell("cell", cell)].copy()

    def graph(self) -> nx.Graph[Cell]:
        """Return the empty and food cells, joined by moves. Each node has a boolean attribute ``food``."""
        import networkx as nx  # slow to load

        graph: nx.Graph[Cell] = nx.Graph()
        graph.add_nodes_from((cell, {"food": cell in self._food}) for cell in self._moves)
        graph.add_edges_from(
            (cell, other) for cell in self.cells for other in self._moves[cell] if other != cell
        )
        return graph

    def shortest_paths(self) -> dict[Cell, int]:
        """Return the fewest steps to food from each empty cell."""
        return {cell: self._steps[cell] for cell in self.cells}

    def _start(self) -> None:
        # Scaling a float is several times cheaper than Generator.integers.
        self.position = self._chosen_start or self.cells[int(self.np_random.random() * len(self.cells))]

    def _advance(self, action: Any) -> float:
        self.position = self._moves[self.position][action_index(action, 8)]
        self._running = self.position not in self._food
        return 0 if self._running else GOAL_REWARD

    def _observe(self) -> View:
        return self._views[self.position].copy()

    def _empty_cell(self, name: str, cell: Any) -> Cell:
        place = tuple(np.ravel(cell).tolist())
        if not self._steps.get(place):
            raise ValueError(
                f"{name} must be the (row, column) of an empty cell, such as {self.cells[0]}, got {cell!r}"
            )
        return place


class Corridor(TextEnv):
    """Walk from the left end of a corridor to the food at its right end.

    The observation is the position, ``Discrete(length)``, which starts at 0. Action 0 moves left and
    action 1 right; a move into the left wall costs a step. Reaching position ``length - 1`` pays 1000
    and ends the episode. Other steps pay 0.

    Parameters
    ----------
    length
        The number of positions, counting both ends.
    """

    feature_names = ("position",)
    action_names = ("left", "right")

    def __init__(self, length: int = 20, render_mode: str | None = None) -> None:
        self.render_mode = render_mode
        self.length = whole_number("length", length, 2, MAX_LENGTH)
        self.observation_space = Discrete(self.length)
        self.action_space = Discrete(2)
        self._start()

    def draw(self) -> str:
        """Return the corridor with the agent in it."""
        return _draw([EMPTY * (self.length - 1) + FOOD], (0, self.position))

    def _start(self) -> None:
        self.position = 0

    def _advance(self, action: Any) -> float:
        self.position = self.position + 1 if action_index(action, 2) else max(self.position - 1, 0)
        self._running = self.position < self.length - 1
        return 0 if self._running else GOAL_REWARD

    def _observe(self) -> int:
        return self.position


class TMaze(TextEnv):
    """Read a sign, walk down a corridor, and turn the way that the sign pointed (after Bakker, 2001).

    The observation is the sign, which reads left (1) or right (2) in the first cell and none (0) elsewhere,
    and the place: the corridor (0) or the junction at its end (1). The actions are forward (0), left (1),
    right (2) and back (3). A turn at the junction ends the episode, and pays 1 if it follows the sign and
    -1 if not. A move into a wall costs 0.02. Either sign is equally likely.

    Parameters
    ----------
    length
        The steps from the first cell to the junction.
    """

    feature_names = ("sign", "place")
    action_names = ("forward", "left", "right", "back")

    def __init__(self, length: int = 10, render_mode: str | None = None) -> None:
        self.render_mode = render_mode
        self.length = whole_number("length", length, 1, MAX_LENGTH)
        self.value_names = {"sign": ("none", "left", "right"), "place": ("corridor", "junction")}
        self.observation_space = MultiDiscrete([3, 2])
        self.action_space = Discrete(4)
        self.position = self._turn = 0
        self.sign = LEFT

    def best_policy(self) -> Policy:
        """Return the policy that walks forward and follows the last sign. It serves one maze at a time."""
        remembered = LEFT

        def act(seen: Any) -> int:
            nonlocal remembered
            remembered = int(seen[0]) or remembered
            return remembered if seen[1] else FORWARD

        return act

    def draw(self) -> str:
        """Return the maze, with the corridor running to the right and food in the arm that pays."""
        arms = LEFT, FORWARD, RIGHT  # the rows, from the top
        rows = [
            (EMPTY if arm == FORWARD else OBSTACLE) * self.length + (FOOD if arm == self.sign else EMPTY)
            for arm in arms
        ]
        return _draw(rows, (arms.index(self._turn), self.position))

    def _start(self) -> None:
        self.position = self._turn = 0
        self.sign = int(self.np_random.integers(LEFT, RIGHT + 1))

    def _advance(self, action: Any) -> float:
        move = action_index(action, 4)
        if move == FORWARD and self.position < self.length:
            self.position += 1
        elif move == BACK and self.position:
            self.position -= 1
        elif move in (LEFT, RIGHT) and self.position == self.length:
            self._turn = move
            self._running = False
            return 1 if move == self.sign else -1
        else:
            return -BUMP_COST
        return 0

    def _observe(self) -> View:
        return np.array([0 if self.position else self.sign, self.position == self.length], int)


def _steps_to(food: set[Cell], moves: dict[Cell, list[Cell]]) -> dict[Cell, int]:
    """Return the fewest moves from each cell to food, by breadth-first search."""
    steps = dict.fromkeys(food, 0)
    reached = list(food)
    for cell in reached:  # the list grows as it is read
        for other in moves[cell]:
            if other not in steps:
                steps[other] = steps[cell] + 1
                reached.append(other)
    for row, column in sorted(moves.keys() - steps):
        raise MapError(
            f"cell {column + 1} from the left cannot reach food; open a way or fill it with '#'", row
        )
    return steps


def _draw(grid: Sequence[str], position: Cell | None) -> str:
    """Draw a map with the agent on it, if it has been placed."""
    rows = list(map(list, grid))
    if position:
        rows[position[0]][position[1]] = "@"
    return "\n".join(map("".join, rows))
