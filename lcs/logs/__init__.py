"""Recorded steps, checked and turned into readings and settings."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ga.support.files import PathLike
from ga.support.tables import Table, parse_numerals, read_table
from lcs.arrays import Floats, Levels
from lcs.detectors.features import Feature
from lcs.detectors.layout import Layout
from lcs.effectors import UNNAMED, Effectors
from lcs.learner import MAX_REWARD
from lcs.message_list import Interface

Place = Callable[[str, int], str]  # says where a row of one of the six arrays is, to begin a message
NAMES = ("observations", "actions", "rewards", "next_observations", "terminated", "truncated")


@dataclass(frozen=True, eq=False)
class Log:
    """One row for each step. A *chain* is a run of rows in which each starts where the last one ended.

    Attributes
    ----------
    following
        The next readings. After a step that terminated, they are the step's own.
    last
        Whether the row ends its chain.
    """

    readings: Floats
    settings: Levels
    rewards: Floats
    following: Floats
    terminated: NDArray[np.bool_]
    last: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.rewards)

    @classmethod
    def checked(
        cls, interface: Interface, *arrays: Any, place: Place = lambda name, row: f"row {row} of {name}"
    ) -> Self:
        """Take the six arrays of `NAMES`. Refuse any row that does not fit the interface."""
        seen = interface.detectors.layout
        done = interface.effectors.layout
        single = Layout()
        layouts = seen, done, single, seen, single, single
        columns = [_rows(*each, place) for each in zip(arrays, layouts, NAMES, strict=True)]
        readings, actions, rewards, following, terminated, truncated = columns
        if len({len(column) for column in columns}) > 1:
            found = ", ".join(f"{name} {len(column):,}" for name, column in zip(NAMES, columns, strict=True))
            raise ValueError(f"every array needs one row for each step, but they have: {found}")
        wanted = f"a finite number within ±{MAX_REWARD:g}"
        _require(np.abs(rewards[:, 0]) <= MAX_REWARD, rewards[:, 0], "rewards", "the reward", wanted, place)
        for name, flags in zip(NAMES[4:], (terminated[:, 0], truncated[:, 0]), strict=True):
            _require(np.isin(flags, (0, 1)), flags, name, "the flag", "true or false", place)
        following = np.where(terminated, readings, following)
        for name, rows in (("observations", readings), ("next_observations", following)):
            for feature, column in zip(interface.detectors.features, rows.T, strict=True):
                _check_readings(feature, column, name, place)
        ended = terminated[:, 0] == 1
        last = ended | (truncated[:, 0] == 1) | np.append((following[:-1] != readings[1:]).any(axis=1), True)
        return cls(
            readings, _settings(interface.effectors, actions, place), rewards[:, 0], following, ended, last
        )


def _rows(given: Any, layout: Layout, name: str, place: Place) -> Floats:
    """Flatten a list of values, a batch as a vector environment gives it, or rows that are already flat."""
    is_batch = bool(layout.parts) and isinstance(given, tuple if layout.is_tuple else dict)
    if not is_batch and (not hasattr(given, "__len__") or getattr(given, "ndim", None) == 0):
        raise ValueError(f"{name} must hold one row for each step, not {given!r:.80}")
    if not len(given):
        raise ValueError(f"{name} is empty, so there is nothing to learn from")
    if is_batch and not (layout.is_tuple and all(isinstance(part, tuple) for part in given)):
        return np.atleast_2d(layout.flatten(given, name.removesuffix("s")))
    try:
        array = np.asarray(given, np.float64)
    except (TypeError, ValueError):
        pass
    else:
        if array[0].size == layout.size and (array.ndim <= 2 or array.shape[1:] == layout.shape):
            return array.reshape(len(array), layout.size)
    rows = np.empty((len(given), layout.size))
    for row, value in enumerate(given):
        try:
            flat = layout.flatten(value, "value")
            if flat.ndim > 1:
                raise ValueError(f"it must hold one step's value, not {value!r:.80}")
        except ValueError as error:
            raise ValueError(f"{place(name, row)}: {error}") from None
        rows[row] = flat
    return rows


def _check_readings(feature: Feature, column: Floats, name: str, place: Place) -> None:
    fits = ~np.isnan(column)
    wanted = "a number"
    if feature.thresholds is None:
        low = feature.start
        high = feature.start + feature.size - 1
        fits = (low <= column) & (column <= high) & (column == column.round())
        wanted = f"an integer from {low} to {high}"
    _require(fits, column, name, repr(feature.name), wanted, place)


def _settings(effectors: Effectors, actions: Floats, place: Place) -> Levels:
    for part, column in zip(effectors.parts, actions.T, strict=True):
        fits = np.isfinite(column) if part.continuous else np.isin(column, part.values)
        settings = f"one of its settings, from {part.values[0]:g} to {part.values[-1]:g}"
        _require(fits, column, "actions", repr(part.name), "finite" if part.continuous else settings, place)
    return effectors.nearest_settings(actions)


def _require(fits: Any, column: Floats, name: str, what: str, wanted: str, place: Place) -> None:
    if not fits.all():
        row = int(fits.argmin())
        found = "missing" if np.isnan(column[row]) else f"{column[row]:g}"
        raise ValueError(f"{place(name, row)}: {what} is {found}, but must be {wanted}")


_FLAGS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}


def read_log(path: PathLike, interface: Interface, **options: Any) -> tuple[Log, list[str]]:
    """Return the log, and the names of the columns that were not used. `options` are `read_table`'s."""
    table = read_table(path, header=True, expected=["reward"], **options)
    columns = _Columns(table)
    features = interface.detectors.features
    readings = np.column_stack([columns.numbers(f.name, _value_names(f)) for f in features])
    actions = _actions(columns, interface.effectors)
    rewards = columns.numbers("reward", {})
    if columns.has("done") and not columns.has("terminated") and not columns.is_used("done"):
        raise ValueError(
            f"{table.source}: the column 'done' does not say how an episode ended: "
            "name it terminated if nothing could follow, or truncated if the episode was cut off"
        )
    terminated, truncated = (columns.flags(name) for name in ("terminated", "truncated"))
    continues = np.append(columns.stays("episode"), False)
    rows = nexts = np.arange(len(table))
    if any(columns.has(f"next {f.name}") and not columns.is_used(f"next {f.name}") for f in features):
        following = np.column_stack([columns.numbers(f"next {f.name}", _value_names(f)) for f in features])
        truncated = np.where(continues | (truncated != 0), truncated, 1)
    else:
        closes = np.isnan(actions).all(axis=1) & np.isnan(rewards)  # it holds a last observation alone
        is_followed = continues & ((truncated != 1) | np.roll(closes, -1))
        rows = np.flatnonzero(~closes & (is_followed | (terminated != 0)))
        following = np.roll(readings, -1, axis=0)
        nexts = rows + 1
        if not len(rows):
            raise ValueError(
                f"{table.source}: no step has a next observation: "
                f"add columns such as 'next {features[0].name}', or the rows that followed"
            )

    def place(name: str, row: int) -> str:
        return f"{table.source}: line {table.lines[(nexts if name == 'next_observations' else rows)[row]]}"

    arrays = (array[rows] for array in (readings, actions, rewards, following, terminated, truncated))
    return Log.checked(interface, *arrays, place=place), columns.unused()


class _Columns:
    """Finds columns whatever their letter case, and with underscores for spaces."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._names = table.names or ()
        self._used: set[int] = set()
        self._places: dict[str, list[int]] = {}
        for place, name in enumerate(self._names):
            self._places.setdefault(_plain(name), []).append(place)

    def has(self, name: str) -> bool:
        return _plain(name) in self._places

    def is_used(self, name: str) -> bool:
        return self._used.issuperset(self._places[_plain(name)])

    def unused(self) -> list[str]:
        return [name for place, name in enumerate(self._names) if name and place not in self._used]

    def numbers(self, name: str, words: dict[str, float]) -> Floats:
        """Read a column whose cells are numbers, or these words for them."""
        table = self._table
        column = self._take(name)
        if not words:
            return table.numbers(column)
        cells = table.text(column)
        plain = {_plain(word): value for word, value in words.items()}
        known = (plain if len(plain) == len(words) else {}).get
        meanings = {cell: words.get(cell, known(_plain(cell), np.nan)) for cell in set(cells)}
        named = np.array([meanings[cell] for cell in cells])
        others = [cell if unnamed else "" for cell, unnamed in zip(cells, np.isnan(named), strict=True)]
        try:
            numbers = parse_numerals(
                others, partial(table.place, column), table.decimal, comma_usual=table.comma_usual
            )
        except ValueError as error:
            raise ValueError(f"{error}. The names for this column are {_listed(list(words))}") from None
        return np.where(np.isnan(named), numbers, named)

    def flags(self, name: str) -> Floats:
        """Read true and false. An empty cell is false, as are all those of a column that is absent."""
        if not self.has(name):
            return np.zeros(len(self._table))
        flags = self.numbers(name, _FLAGS)
        return np.where(np.isnan(flags), 0, flags)

    def stays(self, name: str) -> NDArray[np.bool_]:
        """Say, of each row but the last, whether the next has the same in this column, if there is one."""
        cells = np.array(self._table.text(self._take(name)) if self.has(name) else [""] * len(self._table))
        return np.asarray(cells[1:] == cells[:-1])

    def _take(self, name: str) -> int:
        source = self._table.source
        places = self._places.get(_plain(name), [])
        places = [place for place in places if self._names[place] == name] or places
        if len(places) != 1:
            raise ValueError(f"{source} needs one column named {name!r}; it has {_listed(self._names)}")
        if places[0] in self._used:
            raise ValueError(
                f"{source}: the column {name!r} would have two meanings: give the feature another name"
            )
        self._used.add(places[0])
        return places[0]


def _actions(columns: _Columns, effectors: Effectors) -> Floats:
    parts = effectors.parts
    names = effectors.combination_names
    if len(parts) == 1 or not names or columns.has(parts[0].name):
        alone = len(parts) == 1 and not columns.has(parts[0].name) and columns.has(UNNAMED)
        words = [dict(zip(part.names, map(float, part.values), strict=False)) for part in parts]
        headings = [UNNAMED] if alone else [part.name for part in parts]
        return np.column_stack([columns.numbers(*each) for each in zip(headings, words, strict=True)])
    whole = columns.numbers(UNNAMED, {name: float(number) for number, name in enumerate(names)})
    exists = np.isin(whole, np.arange(len(names)))
    settings = np.unravel_index(np.where(exists, whole, 0).astype(int), effectors.sizes)
    values = np.column_stack([np.take(part.values, own) for part, own in zip(parts, settings, strict=True)])
    return np.where(exists[:, None], values, np.nan)


def _value_names(feature: Feature) -> dict[str, float]:
    if feature.thresholds is not None:
        return {}
    return {name: float(feature.start + level) for level, name in enumerate(feature.value_names)}


def _plain(name: str) -> str:
    return re.sub(r"[\s_]+", " ", name).strip().casefold()


def _listed(names: Sequence[str]) -> str:
    return ", ".join(f"{name[:40]!r}" for name in names[:12]) + (" and more" if len(names) > 12 else "")
