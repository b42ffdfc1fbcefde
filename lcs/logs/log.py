"""Recorded steps, checked and turned into readings and settings."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lcs.arrays import Floats, Levels
from lcs.detectors.features import Feature
from lcs.detectors.layout import Layout
from lcs.effectors import Effectors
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
        seen, done, single = interface.detectors.layout, interface.effectors.layout, Layout()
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
    fits, wanted = ~np.isnan(column), "a number"
    if feature.thresholds is None:
        low, high = feature.start, feature.start + feature.size - 1
        fits = (low <= column) & (column <= high) & (column == column.round())
        wanted = f"an integer from {low} to {high}"
    _require(fits, column, name, repr(feature.name), wanted, place)


def _settings(effectors: Effectors, actions: Floats, place: Place) -> Levels:
    for part, column in zip(effectors.parts, actions.T, strict=True):
        fits = np.isfinite(column) if part.continuous else np.isin(column, part.values)
        settings = f"one of its settings, from {part.values[0]:g} to {part.values[-1]:g}"
        _require(fits, column, "actions", repr(part.name), "finite" if part.continuous else settings, place)
    flat = replace(effectors, layout=Layout((len(effectors.parts),)), dtypes=("float64",))
    return flat.nearest_settings(actions)


def _require(fits: Any, column: Floats, name: str, what: str, wanted: str, place: Place) -> None:
    if not fits.all():
        row = int(fits.argmin())
        found = "missing" if np.isnan(column[row]) else f"{column[row]:g}"
        raise ValueError(f"{place(name, row)}: {what} is {found}, but must be {wanted}")
