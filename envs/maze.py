"""Tasks of finding food: Wilson's animat in a maze, a plain corridor, and a T-maze that needs memory."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from envs.base import (
    NO_EPISODE,
    DecisionTask,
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
    FOOD_G,
    FOODS,
    KIND_NAMES,
    OBSTACLE,
    OBSTACLE_Q,
    SYMBOLS,
    Cell,
    MazeMap,
)

if TYPE_CHECKING:
    import networkx as nx

GOAL_REWARD = 1000.0
MAX_LENGTH = 100_000  # of a corridor
FORWARD, LEFT, RIGHT, BACK = range(
    4
)  # a T-maze's actions; a sign has the number of the turn that it points to
BUMP_COST = 0.02  # of a move into a T-maze's wall

View = NDArray[np.int64]


class Maze(TextEnv[View]):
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
    """

    feature_names = action_names = tuple(DIRECTIONS)

    def __init__(self, grid: Sequence[str], wrap: bool = True, render_mode: str | None = None) -> None:
        super().__init__(render_mode)
        if isinstance(grid, str):
            raise ValueError("grid must be a sequence of rows, got one string")
        self._map = MazeMap(tuple(grid), wrap)
        self.grid = self._map.rows
        self.wrap = wrap
        self.cells = tuple(self._map.find(EMPTY))

        kinds = KIND_NAMES if self._map.find(OBSTACLE_Q + FOOD_G) else KIND_NAMES[:3]
        self.value_names = dict.fromkeys(DIRECTIONS, kinds)
        self.observation_space = spaces.MultiDiscrete([len(kinds)] * len(DIRECTIONS))
        self.action_space = spaces.Discrete(len(DIRECTIONS))

        # A state numbers a place where the agent can stand: the empty cells first, then the food.
        self._places = (*self.cells, *self._map.find(FOODS))
        self._states = {cell: state for state, cell in enumerate(self._places)}
        self._first_food = len(self.cells)
        self._moves: list[list[int]] = []
        self._views: list[View] = []
        for state, cell in enumerate(self._places):
            around = self._map.neighbours(cell)
            self._moves.append([self._states.get(other, state) for other, _ in around])
            self._views.append(np.array([SYMBOLS.index(symbol) for _, symbol in around], np.int64))
        self._state: int | None = None

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[View, Info]:
        """Start on a uniformly random empty cell, or on ``options["start"]``, a (row, column)."""
        if seed is not None:
            super().reset(seed=seed)
        # Scaling a float is several times cheaper than Generator.integers.
        state = self._chosen_start(options) if options else int(self.np_random.random() * self._first_food)
        self._state = state
        if self.render_mode == "human":
            self.render()
        return self._views[state].copy(), {}

    def step(self, action: SupportsIndex) -> tuple[View, float, bool, bool, Info]:
        """Move one cell."""
        state = self._state
        if state is None or state >= self._first_food:
            raise ResetNeeded(NO_EPISODE)
        self._state = state = self._moves[state][action_index(action, 8)]
        fed = state >= self._first_food
        if self.render_mode == "human":
            self.render()
        return self._views[state].copy(), GOAL_REWARD if fed else 0.0, fed, False, {}

    def draw(self) -> str:
        """Return the map with the agent on it."""
        return _draw(self.grid, self.position)

    @property
    def position(self) -> Cell | None:
        """The agent's (row, column), or None before the first reset."""
        return None if self._state is None else self._places[self._state]

    def observe(self, cell: Cell) -> View:
        """Return what the agent would see from an empty cell, without moving it."""
        return self._views[self._empty_state("cell", cell)].copy()

    def graph(self) -> nx.Graph[Cell]:
        """Return the empty and food cells, joined by moves. Each node has a boolean attribute ``food``."""
        import networkx as nx  # slow to load

        graph: nx.Graph[Cell] = nx.Graph()
        for state, cell in enumerate(self._places):
            graph.add_node(cell, food=state >= self._first_food)
        for cell, moves in zip(self.cells, self._moves, strict=False):
            graph.add_edges_from((cell, self._places[move]) for move in moves if self._places[move] != cell)
        return graph

    def shortest_paths(self) -> dict[Cell, int]:
        """Return the fewest steps to food from each empty cell."""
        return {cell: self._map.steps_to_food[cell] for cell in self.cells}

    @cached_property
    def mean_shortest_path(self) -> float:
        """The mean of `shortest_paths`: the optimum, or a lower bound on it if the maze needs memory."""
        return sum(self.shortest_paths().values()) / len(self.cells)

    def _chosen_start(self, options: Info) -> int:
        if "start" not in options:
            raise ValueError(f"a maze's only reset option is 'start', got {list(options)}")
        return self._empty_state("start", options["start"])

    def _empty_state(self, name: str, cell: Any) -> int:
        with suppress(KeyError, TypeError):
            if (state := self._states[tuple(cell)]) < self._first_food:
                return state
        raise ValueError(
            f"{name} must be the (row, column) of an empty cell, such as {self.cells[0]}, got {cell!r}"
        )


class Corridor(TextEnv[int | np.int64]):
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
        super().__init__(render_mode)
        self.length = whole_number("length", length, 2, MAX_LENGTH)
        self.observation_space = spaces.Discrete(self.length)
        self.action_space = spaces.Discrete(2)
        self.position = 0

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[int, Info]:
        """Return to the left end."""
        if seed is not None:
            super().reset(seed=seed)
        self.position = 0
        self._running = True
        if self.render_mode == "human":
            self.render()
        return 0, {}

    def step(self, action: SupportsIndex) -> tuple[int, float, bool, bool, Info]:
        """Move one position."""
        if not self._running:
            raise ResetNeeded(NO_EPISODE)
        if action_index(action, 2):
            self.position += 1
        elif self.position:
            self.position -= 1
        fed = self.position == self.length - 1
        self._running = not fed
        if self.render_mode == "human":
            self.render()
        return self.position, GOAL_REWARD if fed else 0.0, fed, False, {}

    def draw(self) -> str:
        """Return the corridor with the agent in it."""
        return _draw([EMPTY * (self.length - 1) + FOOD], (0, self.position))


class TMaze(DecisionTask):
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
        super().__init__(render_mode)
        self.length = whole_number("length", length, 1, MAX_LENGTH)
        self.value_names = {"sign": ("none", "left", "right"), "place": ("corridor", "junction")}
        self.observation_space = spaces.MultiDiscrete([3, 2])
        self.action_space = spaces.Discrete(4)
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
        return np.array([0 if self.position else self.sign, self.position == self.length], np.int64)


def _draw(grid: Sequence[str], position: Cell | None) -> str:
    """Draw a map with the agent on it, if it has been placed."""
    rows = list(grid)
    if position is not None:
        row, column = position
        rows[row] = rows[row][:column] + "@" + rows[row][column + 1 :]
    return "\n".join(rows)
