"""A log as a table: a row for each step, with columns named after the features and the effectors."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ga.support.files import PathLike
from ga.support.tables import Table, parse_numerals, read_table
from lcs.arrays import Floats
from lcs.detectors.features import Feature
from lcs.effectors import UNNAMED, Effectors
from lcs.logs.log import Log
from lcs.message_list import Interface

_FLAGS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}


def read_log(path: PathLike, interface: Interface, **options: Any) -> tuple[Log, list[str]]:
    """Return the log, and the names of the columns that were not used. `options` are `read_table`'s."""
    table = read_table(path, header=True, expected=["reward"], **options)
    columns, features = _Columns(table), interface.detectors.features
    readings = np.column_stack([columns.numbers(f.name, _value_names(f)) for f in features])
    actions, rewards = _actions(columns, interface.effectors), columns.numbers("reward", {})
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
        following, nexts = np.roll(readings, -1, axis=0), rows + 1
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
        self._table, self._names = table, table.names or ()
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
        table, column = self._table, self._take(name)
        if not words:
            return table.numbers(column)
        cells, plain = table.text(column), {_plain(word): value for word, value in words.items()}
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
        source, places = self._table.source, self._places.get(_plain(name), [])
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
    parts, names = effectors.parts, effectors.combination_names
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
