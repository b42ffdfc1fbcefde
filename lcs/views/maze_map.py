"""A policy drawn over a maze: an arrow on each empty cell, and one map for each internal message."""

import math
from typing import Any

import numpy as np
from rich.columns import Columns
from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from lcs.policy import Policy
from lcs.training.environment import Env
from lcs.views.maps import Map, colour, decide
from lcs.views.text import plain

ARROWS = "↑↗→↘↓↙←↖"  # a maze's actions, clockwise from north
_FOODS = "FG"


def could_be_maze(policy: Policy) -> bool:
    """Tell, without making the environment, whether the policy senses and moves in eight directions."""
    return policy.effectors.sizes == (len(policy.detectors.features),) == (len(ARROWS),)


def is_maze(env: Env) -> bool:
    core = env.unwrapped
    unchanged = env.observation_space == core.observation_space
    return unchanged and all(hasattr(core, name) for name in ("grid", "cells", "observe"))


def ground(symbol: str, width: int) -> Text:
    """Draw a cell that shows nothing of the policy."""
    return Text(symbol.ljust(width), "bold green" if symbol in _FOODS else "dim")


class MazeMap(Map):
    """The move that a policy makes on each empty cell.

    Attributes
    ----------
    cells
        The empty cells as (row, column).
    actions, posts
        (internal messages, cells): the action taken, and the internal message left for the next cycle.
    """

    def __init__(self, policy: Policy, maze: Any) -> None:
        self._policy, self._grid, self.cells = policy, maze.grid, maze.cells
        views = np.array([maze.observe(cell) for cell in self.cells], np.float64)
        self._memory = 0 if policy.detectors.remembers else policy.body.memory
        cycles = [decide(policy, views, np.full(len(views), state)) for state in range(1 << self._memory)]
        self.actions = np.array([settings[:, 0] for settings, _ in cycles], np.int64)
        self.posts = np.array([posts for _, posts in cycles])

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Columns([self._text(state) for state in range(len(self.actions))], (1, 4))
        yield plain(self._key(), "dim")

    def draw(self, figure: Any) -> None:
        from matplotlib.colors import ListedColormap

        kinds = np.array([[1 + (symbol in _FOODS) for symbol in row] for row in self._grid])
        rows, columns = np.array(self.cells).T
        kinds[rows, columns] = 0
        across = math.ceil(math.sqrt(len(self.actions)))
        down = math.ceil(len(self.actions) / across)
        figure.set_size_inches(5 * across, down * np.clip(5 * len(kinds) / len(kinds[0]), 1.5, 7) + 0.8)
        for state, angles in enumerate(self.actions * math.tau / len(ARROWS)):
            axes = figure.add_subplot(down, across, state + 1)
            axes.imshow(kinds, cmap=ListedColormap(["white", "#555555", colour(2)]), vmin=0, vmax=2)
            axes.quiver(
                columns,
                rows,
                np.sin(angles),
                np.cos(angles),
                pivot="middle",
                units="xy",
                scale=1.7,
                width=0.06,
            )
            axes.set(title=self._title(state), xticks=[], yticks=[])
            for row, column, post in (
                zip(rows, columns, self.posts[state], strict=True) if self._memory else ()
            ):
                axes.text(column - 0.46, row + 0.44, self._bits(post), fontsize=8, color=colour(5))
        figure.supxlabel(self._key("Food is green. "), fontsize=9, wrap=True)

    def _text(self, state: int) -> Text:
        tiles = [[ground(symbol, 1 + self._memory) for symbol in row] for row in self._grid]
        for (row, column), action, post in zip(
            self.cells, self.actions[state], self.posts[state], strict=True
        ):
            tiles[row][column] = Text(ARROWS[action] + self._bits(post), "bold")
        lines = [plain(self._title(state), "bold"), *(Text(" ").join(row) for row in tiles)]
        return Text("\n", no_wrap=True).join(lines)

    def _bits(self, message: int) -> str:
        return f"{message:0{self._memory}b}" if self._memory else ""

    def _title(self, state: int) -> str:
        if not self._memory:
            return "Policy at an episode's first step" if self._policy.detectors.remembers else "Policy"
        return f"memory = {self._bits(state)}{'' if state else ' (at the start)'}"

    def _key(self, food: str = "F is food. ") -> str:
        posts = ", and the bits are the message that it leaves" if self._memory else ""
        return f"{food}An arrow is the agent's move{posts}."
