"""A map of a policy, in the terminal or as an image: over two fields of the message list, or over a maze."""

from __future__ import annotations

import itertools
import math
import statistics
import string
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rich.cells import cell_len
from rich.columns import Columns
from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from ga.support.charts import check_image
from ga.support.checks import check_integer, check_names
from ga.support.files import PathLike, replacing
from lcs.arrays import Floats, Ints
from lcs.detectors.features import Feature, midpoints
from lcs.effectors import UNNAMED, Effector, is_quantity
from lcs.policy import Policy, predict, unfold
from lcs.rules import field_weights, named_outputs
from lcs.text import printable
from lcs.training import Env
from lcs.training.environment import Source
from lcs.training.evaluation import Subject
from lcs.views.explanation import field_equals
from lcs.views.observations import reading
from lcs.views.playback import PlaySample, sample_play
from lcs.views.text import View, plain

ARROWS = "↑↗→↘↓↙←↖"  # a maze's actions, clockwise from north
_FOODS = ("F", "G")
# Okabe and Ito's palette, which stays distinct with poor colour vision.
_COLOURS = ("#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#f0e442", "#0072b2", "#d55e00", "#999999")
_VIRIDIS = ("#3b528b", "#2c728e", "#21918c", "#28ae80", "#5ec962", "#addc30", "#d8e219", "#fde725")
_BARS = "▁▂▃▄▅▆▇█"
_WIDTH = 64  # characters, for a measured feature
_HEIGHT = 14
_FINE = (192, 140)  # points on each axis of a slice
_COARSE = (28, 14)  # and where steps are counted
_FEW_VALUES = 14  # up to here, each value has its label
_MOST_TICKS = 24  # on an axis of an image
_MOST_HELD = 8  # values that a note names
_SHORTLIST = 200  # fields that are tried as axes
_PROBES = 200  # message lists on which each is tried
_FAITHFUL = 0.8  # the share of the steps played that a slice must get right, unless the user chose it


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
    """The value at each of a grid's rows or columns, and their `labels` if the field is discrete."""

    name: str
    points: Floats
    labels: Sequence[str] = ()

    def sample(self, count: int) -> tuple[Ints, list[str]]:
        """Return so many evenly spaced places, and a name for each."""
        places = (2 * np.arange(count) + 1) * len(self.points) // (2 * count)
        if self.labels:
            return places, [printable(self.labels[place]) for place in places.tolist()]
        digits = 3 + int(np.log10(max(1, np.abs(self.points).max() / np.ptp(self.points))))
        return places, [f"{point:z.{digits}g}" for point in self.points[places]]

    @property
    def ends(self) -> Floats:
        """Where an image of it begins and ends. Labels stand at 0, 1, 2 and so on."""
        return np.array([-0.5, len(self.labels) - 0.5]) if self.labels else self.points[[0, -1]]


_FLAT = Axis("", np.zeros(1), [""])  # the second axis of a map over one field


@dataclass(eq=False, repr=False)
class ActionGrid(Map):
    """The setting of one effector at each point of a grid.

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
        self._title = "" if self.effector.name == UNNAMED else printable(self.effector.name)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        x, y = self.x, self.y
        is_graded = is_quantity(self.effector)
        marks = dict((_bars if is_graded else _letters)(self.effector, self._taken))
        rows, row_names = y.sample(len(y.labels) or _HEIGHT)
        margin = max(map(cell_len, row_names))
        room = max(10, options.max_width - margin - 2)
        columns, column_names = x.sample(min(len(x.labels) or _WIDTH, room))
        width = min(room // len(columns), 1 + max(map(cell_len, column_names))) if x.labels else 1
        yield plain(y.name, "bold")
        for place in reversed(range(len(rows))):
            name = row_names[place] if y.labels or place % 3 == 0 else ""
            line = Text(f"{' ' * (margin - cell_len(name))}{name} {'┤' if name else '│'}")
            for action in self.actions[rows[place], columns]:
                symbol, colour, _ = marks.get(action, (" ", "", ""))
                line.append(symbol.ljust(width, symbol if is_graded else " "), colour)
            line.rstrip()
            yield line
        length = width * len(columns)
        yield f"{'':{margin}} └{'─' * length}"
        yield Text(f"{'':{margin}}  {_ticks(column_names, width, 1 if x.labels else 6)}")
        yield plain(f"{'':{margin}}  {x.name.center(length).rstrip()}", "bold")
        keys = [plain(f"{symbol}: {name}", colour) for symbol, colour, name in dict.fromkeys(marks.values())]
        yield Columns([Text(self._title, "bold"), *keys] if self._title else keys, (0, 3))
        yield plain(self.note, "dim")

    def draw(self, figure: Any) -> None:
        from matplotlib import colormaps

        axes = figure.add_subplot(xlabel=printable(self.x.name), ylabel=printable(self.y.name))
        axes.set_title(printable(self.note) or "Policy", fontsize=9, wrap=True)
        image = axes.imshow(
            np.ma.masked_where(self.actions < 0, np.searchsorted(self._taken, self.actions)),
            colormaps["viridis"].resampled(len(self._taken)),
            clim=(-0.5, len(self._taken) - 0.5),
            extent=(*self.x.ends, *self.y.ends),
            origin="lower",
            aspect="auto",
            interpolation="nearest",
        )
        key = figure.colorbar(image, label=self._title).ax
        settings = list(map(self.effector.label, self._taken))
        for side, labels in ((axes.xaxis, self.x.labels), (axes.yaxis, self.y.labels), (key.yaxis, settings)):
            if labels:
                stride = math.ceil(len(labels) / _MOST_TICKS)
                side.set_ticks(range(0, len(labels), stride), list(map(printable, labels[::stride])))


# Each setting, with the symbol, colour and name that stand for it in the terminal.
Marks = Iterator[tuple[int, tuple[str, str, str]]]


def _bars(effector: Effector, taken: list[int]) -> Marks:
    """Share the settings from the lowest taken to the highest among bars of rising height."""
    settings = range(taken[0], taken[-1] + 1)
    heights = np.linspace(0, len(_BARS) - 1, min(len(_BARS), len(settings)), dtype=int)
    for height, group in zip(heights, np.array_split(settings, len(heights)), strict=True):
        for setting in group:
            yield setting, (_BARS[height], _VIRIDIS[height], effector.span(group[0], group[-1]))


def _letters(effector: Effector, taken: list[int]) -> Marks:
    """Give each setting the initial of its name's last word, or else the first symbol that is free."""
    free = [*string.ascii_letters, *string.digits, *map(chr, range(0x100, 0x100 + len(taken)))]
    for setting, colour in zip(taken, itertools.cycle(_COLOURS)):
        name = effector.label(setting)
        initials = (word[0].upper() for word in reversed(name.split()))
        symbol = next((initial for initial in initials if initial in free), free[0])
        free.remove(symbol)
        yield setting, (symbol, colour, name)


def _ticks(names: list[str], width: int, gap: int) -> str:
    """Start each name under its column, leaving out those that would crowd the last."""
    line = ""
    for place, name in enumerate(names):
        start = place * width
        if not line or len(line) + gap <= start <= len(names) * width - len(name):
            line = line.ljust(start) + name
    return line


def is_maze(env: Env) -> bool:
    core = env.unwrapped
    is_unchanged = env.observation_space == core.observation_space
    return is_unchanged and all(hasattr(core, name) for name in ("grid", "cells", "observe"))


def maze_tile(symbol: str, width: int) -> Text:
    return Text(
        symbol.ljust(width), "bold green" if symbol in _FOODS else "" if symbol[0] in ARROWS else "dim"
    )


class MazeMap(Map):
    """The move that a policy makes on each empty cell, and the bits that it posts there.

    `pictures` holds the rows of symbols for each internal message, by title.
    """

    def __init__(self, policy: Policy, maze: Any) -> None:
        self._memory = memory = 0 if policy.detectors.remembers else policy.interface.memory
        self._key = "An arrow is the agent's move" + ", and the bits are what it posts" * bool(memory)
        self.pictures = {}
        messages = list(map("".join, itertools.product("01", repeat=memory)))
        for state, message in enumerate(messages):
            title = f"memory = {message}" if memory else "Policy"
            title += " (at the start)" * (policy.interface.needs_state and not state)
            picture = self.pictures[title] = list(map(list, maze.grid))
            for row, column in maze.cells:
                action, post = predict(
                    policy, maze.observe((row, column)), state if memory else None, None, None
                )
                picture[row][column] = ARROWS[action] + messages[post if memory else 0]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        blocks = []
        for title, picture in self.pictures.items():
            rows = (Text(" ").join(maze_tile(symbol, 1 + self._memory) for symbol in row) for row in picture)
            blocks.append(Text("\n", no_wrap=True).join([Text(title, "bold"), *rows]))
        yield Columns(blocks, (1, 4))
        yield Text(f"F is food. {self._key}.", "dim")

    def draw(self, figure: Any) -> None:
        across = math.isqrt(len(self.pictures))
        for place, (title, picture) in enumerate(self.pictures.items(), 1):
            axes = figure.add_subplot(math.ceil(len(self.pictures) / across), across, place)
            axes.set(title=title, xticks=[], yticks=[])
            colours = np.full((len(picture), len(picture[0]), 3), 0.6)
            for (row, column), symbol in np.ndenumerate(picture):
                if symbol in _FOODS:
                    colours[row, column] = 0, 0.6, 0.45
                elif symbol[0] in ARROWS:
                    colours[row, column] = 1
                    size = 110 / across / len(picture[0])
                    axes.text(column, row, symbol, ha="center", va="center", fontsize=size)
            axes.imshow(colours)
        figure.supxlabel(f"Food is green. {self._key}.", fontsize=9)


def policy_map(
    agent: Subject,
    x: str | None = None,
    y: str | None = None,
    *,
    at: Mapping[str, Any] | None = None,
    columns: int | None = None,
    effector: str | None = None,
    env: Source | None = None,
) -> ActionGrid | MazeMap:
    """Map the action taken: over the agent's maze, or else over two features.

    A few episodes are played, if the environment is at hand, to find the states that the policy visits.

    Parameters
    ----------
    x, y
        Names of features or bred detectors. Default: those that change the action most often.
    at
        Values for other features, by name. Default: the usual ones.
    columns
        How many values of a single discrete feature go in a row.
    effector
        The part of the action to draw. Default: the first.
    env
        The environment, if it is not the agent's own or cannot be made from an id.
    """
    policy = replace(agent.policy, needs_mask=False)
    at = at or {}
    names = [feature.name for feature in policy.fields]
    parts = [part.name for part in policy.effectors.parts]
    named = [*filter(None, (x, y)), *at]
    check_names("feature", named, names)
    check_names("effector", [effector := effector or parts[0]], parts)
    if len(set(named)) < len(named):
        raise ValueError("a feature can be on one axis, or held at a value, but not both")
    sample = None
    with suppress(ValueError) if env is None else nullcontext(), agent.environment(env) as opened:
        if not (named or columns) and is_maze(opened) and policy.effectors.sizes == (len(ARROWS),):
            return MazeMap(policy, opened.unwrapped)
        sample = sample_play(agent, opened)
    names_bred = not set(named) <= set(names[: policy.interface.own_fields])
    if names_bred and not sample:
        raise ValueError("a map over a bred detector is drawn from play, so it needs the environment")
    mapper = _Mapper(policy, parts.index(effector), sample, names_bred or policy.detectors.remembers)
    free = (place for place in mapper.by_effect() if names[place] not in named)
    places = [names.index(name) if name else next(free, None) for name in (x, y)]
    held = {names.index(name): _held_value(policy.fields[names.index(name)], at[name]) for name in at}
    return mapper.grid([place for place in places if place is not None], held, columns)


class _Mapper:
    """Asks a policy what one effector does where.

    A slice varies one or two fields, and holds the others. Bred detectors cannot be set at will, since they
    follow from the others and from the past. So a map that `needs_play` counts the settings taken in the
    sample instead. Without a sample, a mixture of all levels stands in for the states visited.
    """

    def __init__(self, policy: Policy, part: int, sample: PlaySample | None, needs_play: bool) -> None:
        self._policy = policy
        self._fields = policy.fields
        self._part = part
        self._sample = sample
        self._counts = bool(sample) and needs_play
        self._rng = np.random.default_rng(0)
        if sample:
            self._seen = sample.numbers
        else:
            steps = max(_PROBES, *(field.size for field in self._fields))
            levels = [np.resize(field.typical_readings(), steps) for field in self._fields]
            self._seen = self._rng.permuted(levels, axis=1).T

    def by_effect(self) -> list[int]:
        """Rank the fields by how far shuffling one moves the setting, then by the use of their rules.

        This is permutation importance (Breiman, 2001).
        """
        policy = self._policy
        weights = named_outputs(policy, policy.offers)[:, self._part] * policy.statistics["use"]
        tested = field_weights(policy, np.arange(len(policy)), weights * np.abs(policy.bids))
        if self._counts:
            return list(map(int, np.argsort(-tested)))
        points = self._rng.choice(self._seen, _PROBES)
        settings = self._settings(points, {})
        return sorted(
            np.argsort(-tested[: policy.interface.own_fields], kind="stable")[:_SHORTLIST].tolist(),
            key=lambda n: -np.abs(self._settings(points, {n: np.roll(points[:, n], 1)}) - settings).sum(),
        )

    def grid(self, places: list[int], chosen: dict[int, float], columns: int | None) -> ActionGrid:
        """Map one or two fields, with some others held at `chosen` values."""
        if not places:
            raise ValueError("every feature is held at a value, so none is left to plot")
        first, *second = places
        is_page = not second and self._fields[first].thresholds is None and not self._counts
        if columns is not None and not is_page:
            raise ValueError("columns applies only to a policy over a single discrete feature")
        others = (place for place in range(self._policy.interface.own_fields) if place not in places)
        held = {place: self._usual(place) for place in others} | chosen
        note = self._note(held) + " (at an episode's first step)" * self._policy.detectors.remembers
        if is_page:
            settings, x, y = self._page(first, held, columns)
        elif self._sample and (self._counts or (not chosen and self._misleads(held))):
            x, y = self._axes(places, _COARSE)
            counts = self._count(dict(zip(places, (x, y), strict=False)), chosen, self._sample)
            settings = np.where(counts.any(axis=-1), counts.argmax(axis=-1), -1).T.reshape(-1, len(x.points))
            note = f"What it did most often in {counts.sum():,} steps. {self._note(chosen)}"
        else:
            x, y = self._axes(places, _FINE)
            settings = np.array([self._along(first, x.points, held | {places[-1]: up}) for up in y.points])
        return ActionGrid(settings, self._policy.effectors.parts[self._part], x, y, note.strip())

    def _misleads(self, held: dict[int, float]) -> bool:
        """Where features move together, such as hour and price, holding one shows states that never occur."""
        return bool(np.mean(self._settings(self._seen, held) == self._settings(self._seen, {})) < _FAITHFUL)

    def _axes(self, places: list[int], counts: tuple[int, int]) -> list[Axis]:
        axes = map(axis_of, (self._fields[place] for place in places), self._seen.T[places], counts)
        return [*axes, _FLAT][:2]

    def _page(self, place: int, held: dict[int, float], columns: int | None) -> tuple[Ints, Axis, Axis]:
        """Lay a single discrete feature out in rows: as a square if it makes one."""
        feature = self._fields[place]
        size = feature.size
        side = math.isqrt(size)
        columns = columns or (side if side**2 == size and side <= 32 else min(20, size))
        check_integer("columns", columns, 1, size)
        settings = self._along(place, feature.typical_readings(), held)
        rows = np.pad(settings, (0, -size % columns), constant_values=-1).reshape(-1, columns)
        x = Axis("added to the row's first value", np.arange(float(columns)), list(map(str, range(columns))))
        return rows[::-1], x, _levels_axis(feature, np.arange(0, size, columns)[::-1])

    def _count(self, axes: dict[int, Axis], held: dict[int, float], sample: PlaySample) -> Ints:
        """Count each setting by the nearest point on each axis, in the steps on the levels that are held."""
        kept = np.ones(len(self._seen), bool)
        for place, value in held.items():
            levels = self._fields[place].levels_of(np.append(self._seen[:, place], value))
            kept &= levels[:-1] == levels[-1]
        if not kept.any():
            raise ValueError(f"none of {len(kept):,} steps played had the values that are held")
        cells = [np.searchsorted(midpoints(axis.points), self._seen[kept, n]) for n, axis in axes.items()]
        shape = [len(axis.points) for axis in axes.values()]
        counts = np.zeros((*shape, self._policy.interface.sizes[self._part]), np.int64)
        np.add.at(counts, (*cells, sample.settings[kept, self._part]), 1)
        return counts

    def _along(self, place: int, readings: Floats, held: dict[int, float]) -> Ints:
        return self._settings(np.zeros((len(readings), len(self._fields))), held | {place: readings})

    def _settings(self, points: Floats, changes: Mapping[int, Any]) -> Ints:
        """Return the effector's setting at each point, once these columns of the points are changed.

        No mask applies. Where detectors remember, each point is taken as an episode's first step.
        """
        interface = self._policy.interface
        auctioneer = self._policy.auctioneer
        points = points.copy()
        for place, values in changes.items():
            points[:, place] = values
        features = len(interface.detectors.features)
        bits = np.zeros(len(points), np.int64)
        for place, register in enumerate(interface.registers, features):
            bits = bits << register.bits | points[:, place].astype(np.int64)
        state = bits if interface.registers and not interface.detectors.remembers else None
        recall, settings = unfold(interface, auctioneer.cycle.message_list, state, None, bits.shape)
        auctioneer.decide_all(points[:, :features], recall, settings)
        return settings[:, self._part].astype(np.int64)

    def _usual(self, place: int) -> float:
        """Return the commonest value of a discrete feature, or a measured one's median."""
        seen = np.sort(self._seen[:, place]).tolist()
        return float(
            statistics.mode(seen) if self._fields[place].thresholds is None else seen[len(seen) // 2]
        )

    def _note(self, held: dict[int, float]) -> str:
        words = [field_equals(self._fields[place], value) for place, value in held.items()]
        more = f" and {len(words) - _MOST_HELD:,} more" if len(words) > _MOST_HELD else ""
        return f"With {', '.join(words[:_MOST_HELD])}{more}" if words else ""


def _held_value(feature: Feature, given: Any) -> float:
    value = reading(feature, str(given))
    if feature.thresholds is None and value not in feature.typical_readings():
        ends = f"{feature.label(0)} to {feature.label(feature.size - 1)}"
        raise ValueError(f"{feature.name!r} takes the values {ends}, not {given!r}")
    return value


def axis_of(feature: Feature, seen: Floats, count: int) -> Axis:
    """Return an axis that spans the values `seen`, if they vary. A measured one has up to `count` points."""
    seen = seen[np.isfinite(seen)]
    if len(set(seen)) < 2:
        seen = feature.typical_readings()
    if feature.thresholds is None or 0 < len(feature.values) <= _FEW_VALUES:
        levels = np.arange(feature.size)
        if feature.size > _FEW_VALUES:
            levels = (
                np.unique(np.linspace(seen.min(), seen.max(), _FINE[0]).round()).astype(int) - feature.start
            )
        return _levels_axis(feature, levels)
    if (seen == seen.round()).all():  # a count, such as an hour
        points = np.unique(np.linspace(seen.min(), seen.max(), count).round())
        return Axis(feature.name, points, [f"{point:z.0f}" for point in points] * (len(points) < _FEW_VALUES))
    low, high = np.quantile(seen, [0.005, 0.995])  # without outliers
    margin = (high - low) / 10 or 1
    return Axis(feature.name, np.linspace(low - margin, high + margin, count))


def _levels_axis(feature: Feature, levels: Ints) -> Axis:
    return Axis(feature.name, feature.typical_readings()[levels], list(map(feature.label, levels.tolist())))
