"""Drawing what a policy does where, in the terminal or as an image: on a grid, or over a maze."""

import colorsys
import itertools
import math
import string
from abc import abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rich.cells import cell_len
from rich.columns import Columns
from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from ga.support.charts import check_image
from ga.support.files import PathLike, replacing
from lcs.arrays import Floats, Ints, Levels
from lcs.effectors import UNNAMED, Effector, is_quantity
from lcs.policy import Policy
from lcs.prediction import state_after, unfold
from lcs.training import Env
from lcs.views.text import View, plain, printable

ARROWS = "↑↗→↘↓↙←↖"  # a maze's actions, clockwise from north
_FOODS = "FG"
# Okabe and Ito's palette, which stays distinct with poor colour vision.
_COLOURS = ("#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#f0e442", "#0072b2", "#d55e00", "#999999")
_GOLDEN = 0.618034  # of a turn between further hues, so that neighbours differ
_VIRIDIS = ("#3b528b", "#2c728e", "#21918c", "#28ae80", "#5ec962", "#addc30", "#d8e219", "#fde725")
_BARS = "▁▂▃▄▅▆▇█"
_SYMBOLS = [*string.ascii_letters, *string.digits, *map(chr, range(0x100, 0x250))]
_HEIGHT = 14  # characters, for a measured feature
_WIDTH = 64
_MOST_TICKS = 24  # on an axis of an image
_TYPE = 110  # points, shared by the columns of a maze in an image


class Map(View):
    """A picture of what an agent does where."""

    @abstractmethod
    def draw(self, figure: Any) -> None:
        """Draw on a matplotlib figure."""

    def save(self, path: PathLike) -> None:
        """Write an image in the format that the path's suffix names."""
        check_image(path)
        from matplotlib import rc_context
        from matplotlib.figure import Figure

        with rc_context({"text.parse_math": False}), replacing(path) as file:  # a name is not a formula
            self.draw(figure := Figure(figsize=(7.2, 4.8), layout="constrained"))
            figure.savefig(file, format=Path(path).suffix[1:].lower(), dpi=130)


class Axis(NamedTuple):
    """The `edges` of a grid's cells along one field, and their `labels` if it is discrete.

    If it is `whole`, each cell holds one whole number.
    """

    name: str
    edges: Floats
    labels: tuple[str, ...] = ()
    whole: bool = False

    @classmethod
    def discrete(cls, name: str, *labels: str) -> "Axis":
        return cls(name, np.arange(len(labels) + 1.0), labels)

    def fit(self, room: int) -> int:
        """Return how many points to `sample`, so that whole numbers get equal shares of the room."""
        cells = len(self.edges) - 1
        return room - room % cells if self.whole and cells <= room else room

    def sample(self, count: int) -> tuple[Ints, list[str]]:
        """Return the cells at evenly spaced points, and a name for each point."""
        points = np.interp((np.arange(count) + 0.5) / count, [0, 1], self.edges[[0, -1]])
        cells = np.searchsorted(self.edges[1:-1], points)
        if self.labels:
            return cells, [printable(self.labels[cell]) for cell in cells]
        if self.whole:
            return cells, [f"{self.edges[cell] + 0.5:z.0f}" for cell in cells]
        digits = 3 + int(np.log10(max(1, np.abs(points).max() / np.ptp(self.edges))))
        return cells, [f"{point:z.{digits}g}" for point in points]


@dataclass(eq=False, repr=False)
class ActionGrid(Map):
    """The setting of one effector on each cell of a grid.

    Attributes
    ----------
    actions
        (y, x) numbers of settings, from the bottom up; -1 where there is none.
    note
        In words, what else holds throughout the grid.
    """

    actions: Ints
    effector: Effector
    x: Axis
    y: Axis
    note: str

    def __post_init__(self) -> None:
        self._taken = np.unique(self.actions[self.actions >= 0]).tolist()
        self._is_graded = is_quantity(self.effector)
        self._title = "" if self.effector.name == UNNAMED else printable(self.effector.name)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        x, y = self.x, self.y
        marks = (_bars if self._is_graded else _letters)(self.effector, self._taken)
        rows, row_names = y.sample(len(y.labels) or _HEIGHT)
        margin = max(map(cell_len, row_names))
        room = max(10, options.max_width - margin - 2)
        columns, column_names = x.sample(x.fit(min(len(x.labels) or _WIDTH, room)))
        width = min(room // len(columns), 1 + max(map(cell_len, column_names))) if x.labels else 1
        yield plain(y.name, "bold")
        for place in reversed(range(len(rows))):
            name = row_names[place] if y.labels or place % 3 == 0 else ""
            line = Text(f"{' ' * (margin - cell_len(name))}{name} {'┤' if name else '│'}")
            for action in self.actions[rows[place], columns]:
                symbol, colour, _ = marks.get(action, (" ", "", ""))
                line.append(symbol.ljust(width, symbol if self._is_graded else " "), colour)
            line.rstrip()
            yield line
        length = width * len(columns)
        yield Text(f"{'':{margin}} └{'─' * length}")
        yield Text(f"{'':{margin}}  {_ticks(column_names, width, 1 if x.labels else 6)}")
        yield plain(f"{'':{margin}}  {x.name.center(length).rstrip()}", "bold")
        keys = [
            plain(f"{symbol}: {meaning}", colour) for symbol, colour, meaning in dict.fromkeys(marks.values())
        ]
        yield Columns([Text(self._title, "bold"), *keys] if self._title else keys, (0, 3))
        if self.note:
            yield plain(self.note, "dim")

    def draw(self, figure: Any) -> None:
        from matplotlib import colormaps
        from matplotlib.colors import ListedColormap, Normalize

        axes = figure.add_subplot(xlabel=printable(self.x.name), ylabel=printable(self.y.name))
        axes.set_title(printable(self.note) or "Policy", fontsize=9, wrap=True)
        cells = np.ma.masked_where(self.actions < 0, np.searchsorted(self._taken, self.actions) + 0.5)
        graded = colormaps["viridis"](Normalize()(self._taken))
        colours = ListedColormap(graded if self._is_graded else list(map(_colour, self._taken)))
        mesh = axes.pcolormesh(self.x.edges, self.y.edges, cells, cmap=colours, vmin=0, vmax=len(self._taken))
        key = figure.colorbar(mesh, label=self._title).ax
        settings = tuple(map(self.effector.label, self._taken))
        for side, labels in ((axes.xaxis, self.x.labels), (axes.yaxis, self.y.labels), (key.yaxis, settings)):
            if labels:
                stride = math.ceil(len(labels) / _MOST_TICKS)
                side.set_ticks(np.arange(0.5, len(labels), stride), list(map(printable, labels[::stride])))


# The symbol, colour and meaning that stand for each setting in the terminal.
Marks = dict[int, tuple[str, str, str]]


def _bars(effector: Effector, taken: list[int]) -> Marks:
    """Share the settings from the lowest taken to the highest among bars of rising height."""
    settings = range(taken[0], taken[-1] + 1)
    groups = np.array_split(settings, min(len(_BARS), len(settings)))
    heights = np.linspace(0, len(_BARS) - 1, len(groups)).round().astype(int)
    return {
        setting: (_BARS[height], _VIRIDIS[height], effector.span(group[0], group[-1]))
        for height, group in zip(heights, groups, strict=True)
        for setting in group
    }


def _letters(effector: Effector, taken: list[int]) -> Marks:
    """Give each setting the initial of its name's last word, or else the first symbol that is free."""
    marks = {}
    free = dict.fromkeys(_SYMBOLS)
    for setting in taken:
        name = effector.label(setting)
        initials = (word[0].upper() for word in reversed(name.split()))
        symbol = next((symbol for symbol in itertools.chain(initials, free) if symbol in free), "?")
        free.pop(symbol, None)
        marks[setting] = symbol, _colour(setting), name
    return marks


def _colour(setting: int) -> str:
    if setting < len(_COLOURS):
        return _COLOURS[setting]
    return "#" + bytes(int(255 * part) for part in colorsys.hsv_to_rgb(setting * _GOLDEN % 1, 0.6, 0.9)).hex()


def _ticks(names: list[str], width: int, gap: int) -> str:
    """Start each name under its column, leaving out those that would crowd the last."""
    line = ""
    for place, name in enumerate(names):
        start = place * width
        if not line or len(line) + gap <= start <= len(names) * width - len(name):
            line = line.ljust(start) + name
    return line


def decide_rows(policy: Policy, readings: Floats, bits: Ints) -> tuple[Levels, Ints]:
    """Return the settings for each row of readings and of the registers' bits, and the bits afterwards.

    No mask applies. Where detectors remember, each row is taken as an episode's first step.
    """
    interface = policy.interface
    has_bits = interface.registers and not interface.detectors.remembers
    recall, settings = unfold(
        interface, policy.auctioneer.cycle.message_list, bits if has_bits else None, None, bits.shape
    )
    policy.auctioneer.decide_all(readings, recall, settings)
    return settings, state_after(interface, recall, settings) if has_bits else bits


def is_maze(env: Env) -> bool:
    core = env.unwrapped
    is_unchanged = env.observation_space == core.observation_space
    return is_unchanged and all(hasattr(core, name) for name in ("grid", "cells", "observe"))


def maze_tile(symbol: str, width: int) -> Text:
    """Draw a cell of a maze that shows nothing of the policy."""
    return Text(symbol.ljust(width), "bold green" if symbol in _FOODS else "dim")


class MazeMap(Map):
    """The move that a policy makes on each empty cell, with one map for each internal message.

    Attributes
    ----------
    cells
        The empty cells as (row, column).
    actions, posts
        For each internal message and cell: the action taken, and the bits left for the next cycle.
    """

    def __init__(self, policy: Policy, maze: Any) -> None:
        self._grid = maze.grid
        self.cells = maze.cells
        self._memory = 0 if policy.detectors.remembers else policy.interface.memory
        messages = list(map("".join, itertools.product("01", repeat=self._memory)))
        views = np.array([maze.observe(cell) for cell in self.cells], np.float64)
        cycles = [decide_rows(policy, views, np.full(len(views), state)) for state in range(len(messages))]
        self.actions = np.array([settings[:, 0] for settings, _ in cycles])
        self.posts = np.array(messages)[[posts for _, posts in cycles]]
        self._titles = ["Policy at an episode's first step" if policy.detectors.remembers else "Policy"]
        self._key = "An arrow is the agent's move."
        if self._memory:
            self._titles = [f"memory = {message}" for message in messages]
            self._titles[0] += " (at the start)"
            self._key = "An arrow is the agent's move, and the bits are the message that it leaves."

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        pictures = []
        for title, actions, posts in zip(self._titles, self.actions, self.posts, strict=True):
            tiles = [[maze_tile(symbol, 1 + self._memory) for symbol in row] for row in self._grid]
            for (row, column), action, post in zip(self.cells, actions, posts, strict=True):
                tiles[row][column] = Text(ARROWS[action] + post, "bold")
            pictures.append(Text("\n", no_wrap=True).join([Text(title, "bold"), *map(Text(" ").join, tiles)]))
        yield Columns(pictures, (1, 4))
        yield Text(f"F is food. {self._key}", "dim")

    def draw(self, figure: Any) -> None:
        from matplotlib.colors import ListedColormap

        kinds = np.array([[1 + (symbol in _FOODS) for symbol in row] for row in self._grid])
        rows, columns = np.array(self.cells).T
        kinds[rows, columns] = 0
        across = math.ceil(math.sqrt(len(self.actions)))
        down = math.ceil(len(self.actions) / across)
        figure.set_size_inches(5 * across, down * np.clip(5 * len(kinds) / len(kinds[0]), 1.5, 7) + 0.8)
        for state, title in enumerate(self._titles):
            axes = figure.add_subplot(down, across, state + 1, title=title, xticks=[], yticks=[])
            axes.imshow(kinds, cmap=ListedColormap(["white", "#999999", "#009e73"]), vmin=0, vmax=2)
            for (row, column), action, post in zip(
                self.cells, self.actions[state], self.posts[state], strict=True
            ):
                axes.text(
                    column,
                    row,
                    ARROWS[action] + post,
                    ha="center",
                    va="center",
                    fontsize=_TYPE / len(kinds[0]),
                )
        figure.supxlabel(f"Food is green. {self._key}", fontsize=9, wrap=True)
