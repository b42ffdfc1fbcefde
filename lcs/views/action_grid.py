"""A grid of an effector's settings, drawn with marks in the terminal and with colours in an image."""

import itertools
from typing import Any

import numpy as np
from rich.cells import cell_len
from rich.columns import Columns
from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from lcs.arrays import Ints
from lcs.effectors.parts import UNNAMED, Effectors, is_quantity
from lcs.views.axes import Axis
from lcs.views.legends import bars, letters
from lcs.views.maps import Map, colour
from lcs.views.text import plain, printable

_HEIGHT, _WIDTH = 14, 64  # characters, for a measured feature
_MOST_TICKS, _MOST_KEYS = 32, 24


class ActionGrid(Map):
    """The setting of one effector on each cell of a grid.

    Attributes
    ----------
    actions
        (y, x) numbers of settings, from the bottom up; -1 where there is none.
    note
        In words, what else holds throughout the grid.
    """

    def __init__(
        self, actions: Ints, effectors: Effectors, part: int, axes: tuple[Axis, Axis], note: str
    ) -> None:
        self.actions, self.effector, (self.x, self.y), self.note = actions, effectors.parts[part], axes, note
        self._taken = [action for action in np.unique(actions).tolist() if action >= 0]
        self._is_graded = bool(self._taken) and is_quantity(self.effector)
        self._title = "" if self.effector.name == UNNAMED else self.effector.name
        names = {setting: self.effector.label(setting) for setting in self._taken}
        self._marks = bars(self.effector, self._taken) if self._is_graded else letters(names)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        rows, row_names = self.y.sample(len(self.y.labels) or _HEIGHT)
        margin = max(map(cell_len, row_names))
        room = max(10, options.max_width - margin - 2)
        columns, column_names = self.x.sample(self.x.fit(min(len(self.x.labels) or _WIDTH, room)))
        width = (
            max(1, min(room // len(columns), 1 + max(map(cell_len, column_names)))) if self.x.labels else 1
        )
        yield plain(self.y.name, "bold")
        for place in reversed(range(len(rows))):
            name = row_names[place] if self.y.labels or place % 3 == 0 else ""
            line = Text(f"{' ' * (margin - cell_len(name))}{name} {'┤' if name else '│'}")
            for action, run in itertools.groupby(self.actions[rows[place], columns].tolist()):
                symbol, style, _ = self._marks.get(action, (" ", "", ""))
                line.append(
                    (symbol * width if self._is_graded else symbol.ljust(width)) * len(list(run)), style
                )
            line.rstrip()
            yield line
        yield Text(f"{' ' * margin} └{'─' * width * len(columns)}")
        yield Text(f"{' ' * margin}  {_ticks(column_names, width, 1 if self.x.labels else 6)}")
        yield plain(f"{' ' * margin}  {self.x.name.center(width * len(columns)).rstrip()}", "bold")
        keys = (
            plain(f"{mark.symbol}: {mark.meaning}", mark.colour)
            for mark in dict.fromkeys(self._marks.values())
        )
        yield Columns([*[plain(self._title, "bold")] * bool(self._title), *keys], (0, 3))
        if self.note:
            yield plain(self.note, "dim")

    def draw(self, figure: Any) -> None:
        axes = figure.add_subplot()
        for axis, side in ((self.x, axes.xaxis), (self.y, axes.yaxis)):
            side.set_label_text(printable(axis.name))
            if axis.labels:
                stride = -(-len(axis.labels) // (_MOST_TICKS if axis is self.y else _MOST_TICKS // 2))
                side.set_ticks(axis.edges[:-1:stride] + 0.5, list(map(printable, axis.labels[::stride])))
        axes.set_title(printable(self.note) or "Policy", fontsize=9, wrap=True)
        (self._draw_scale if self._is_graded else self._draw_legend)(figure, axes)

    def _draw_scale(self, figure: Any, axes: Any) -> None:
        values = np.ma.masked_where(self.actions < 0, np.array(self.effector.values)[self.actions])
        scale = figure.colorbar(
            axes.pcolormesh(self.x.edges, self.y.edges, values), label=printable(self._title)
        )
        if self.effector.names:
            ticks = np.unique(np.linspace(self._taken[0], self._taken[-1], 8).round().astype(int)).tolist()
            labels = [printable(self.effector.label(setting)) for setting in ticks]
            scale.set_ticks([self.effector.values[setting] for setting in ticks], labels=labels)

    def _draw_legend(self, figure: Any, axes: Any) -> None:
        from matplotlib.colors import ListedColormap
        from matplotlib.patches import Patch

        size, cells = self.effector.size, np.ma.masked_less(self.actions, 0)
        colours = ListedColormap([colour(setting) for setting in range(size)])
        axes.pcolormesh(self.x.edges, self.y.edges, cells, cmap=colours, vmin=-0.5, vmax=size - 0.5)
        legend = figure.legend(
            [Patch(color=mark.colour) for mark in self._marks.values()],
            [printable(mark.meaning) for mark in self._marks.values()],
            title=printable(self._title),
            loc="outside right center",
            ncols=max(1, -(-len(self._taken) // _MOST_KEYS)),
            fontsize=8,
        )
        figure.set_figwidth(6 + legend.get_window_extent().width / figure.dpi)


def _ticks(names: list[str], width: int, gap: int) -> str:
    """Start each name under its column, leaving out those that would crowd the last."""
    line = ""
    for place, name in enumerate(names):
        start = place * width
        if not line or (start >= len(line) + gap and start + len(name) <= len(names) * width):
            line = line.ljust(start) + name
    return line
