"""An action has parts. Each part is an effector, which takes one of a list of settings."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from lcs.arrays import Floats, Levels
from lcs.detectors.features import midpoints
from lcs.detectors.layout import Layout

MAX_EFFECTORS = 256
MAX_SETTINGS = 1_024  # of one effector, and of those that share an auction
MAX_TOTAL_SETTINGS = 8_192
UNNAMED = "action"  # the name of the only effector, unless the user gives it one
_MOST_CODES = 8  # more unnamed settings than this are taken for amounts
_NUMBER = re.compile(r"[-+]?\d+(?:\.\d+)?")


@dataclass(frozen=True, kw_only=True)
class Effector:
    """One number of an action.

    Attributes
    ----------
    values
        What it sends for each setting, in rising order.
    names
        Each setting's name, if any.
    continuous
        Whether its settings are a grid over a range of real numbers.
    """

    name: str
    values: tuple[float, ...]
    names: tuple[str, ...] = ()
    continuous: bool = False

    def __post_init__(self) -> None:
        if not all(isinstance(text, str) for text in (self.name, *self.names)):
            raise ValueError(f"the names of effectors and settings must be text, unlike {self.name!r}'s")
        check_settings(self.name, len(self.values))
        if not (all(map(math.isfinite, self.values)) and all(a < b for a, b in pairwise(self.values))):
            raise ValueError(f"the settings of {self.name!r} must be finite, rising numbers")
        if self.names and not len(self.values) == len(self.names) == len(set(self.names)):
            raise ValueError(f"{self.name!r} has {self.size} settings, and needs a different name for each")

    @property
    def size(self) -> int:
        return len(self.values)

    def label(self, setting: int) -> str:
        """Name a setting, or else print its value."""
        value = self.values[setting]
        return self.names[setting] if self.names else f"{value:g}" if isinstance(value, float) else str(value)

    def span(self, low: int, high: int) -> str:
        """Name a range of settings."""
        return self.label(low) if low == high else f"{self.label(low)} to {self.label(high)}"


@dataclass(frozen=True)
class Effectors:
    """The parts of an action, in the order of its layout.

    Attributes
    ----------
    dtypes
        The type of each array in the layout.
    combination_names
        A name for each whole action, with the last part changing fastest; or none.
    """

    parts: tuple[Effector, ...]
    layout: Layout
    dtypes: tuple[str, ...]
    combination_names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_effector_count(len(self.parts))
        if sum(self.sizes) > MAX_TOTAL_SETTINGS:
            raise ValueError(
                f"the effectors have {sum(self.sizes):,} settings in all; the limit is {MAX_TOTAL_SETTINGS:,}"
            )
        if len(self.parts) != self.layout.size or len(self.dtypes) != len(list(self.layout.arrays())):
            raise ValueError("the effectors do not fill the action")
        if any(np.dtype(dtype).kind not in "biuf" for dtype in self.dtypes):
            raise ValueError(f"actions must be numbers, not {self.dtypes}")
        if len({part.name for part in self.parts}) < len(self.parts):
            raise ValueError("the effectors must have different names")
        names = self.combination_names
        if names and not (self.combinations == len(set(names)) == len(names)):
            raise ValueError(f"action_names must hold {self.combinations} different names")

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        return tuple(part.size for part in self.parts)

    @cached_property
    def combinations(self) -> int:
        """The number of different actions."""
        return math.prod(self.sizes)

    def describe(self, ranges: list[tuple[int, int]]) -> str:
        """Say what a rule bids for, given its lowest and highest setting of each part; "" for any action."""
        lows, highs = zip(*ranges, strict=True)
        if self.combination_names and lows == highs:
            return self.combination_names[int(np.ravel_multi_index(lows, self.sizes))]
        spans = {
            part: part.span(low, high)
            for part, (low, high) in zip(self.parts, ranges, strict=True)
            if high - low + 1 < part.size or self.combinations == 1
        }
        first = self.parts[0]
        if spans and len(self.parts) == 1 and first.name == UNNAMED:
            return spans[first] if first.names else f"{UNNAMED} {spans[first]}"
        return ", ".join(f"{part.name} = {span}" for part, span in spans.items())

    def action(self, settings: Any) -> Any:
        """Make the action from each part's setting, or a batch of actions from rows of them."""
        return _assemble(self.layout, iter(self._arrays), np.asarray(settings))

    def actor(self, settings: Levels) -> Callable[[int], Any]:
        """Make a quick function that returns the action now in `settings`, given the first of them."""
        if self.layout.parts:
            return lambda first: self.action(settings)
        _, starts, table = self._arrays[0]
        if not self.layout.shape:
            return list(table.tolist()).__getitem__
        own = settings[: len(self.parts)].reshape(self.layout.shape)
        return lambda first: table[starts + own]

    def nearest_settings(self, numbers: Floats) -> Levels:
        """Return the setting nearest to each part's number, and refuse one that does not exist."""
        settings = np.zeros(numbers.shape, np.uint16)
        for place, part in enumerate(self.parts):
            values = np.array(part.values, np.float64)
            column = numbers[..., place]
            settings[..., place] = np.searchsorted(midpoints(values), column)
            wrong = ~np.isfinite(column) if part.continuous else values[settings[..., place]] != column
            if wrong.any():
                raise ValueError(f"{column[wrong].flat[0]:g} is not a setting of {part.name!r}")
        return settings

    @cached_property
    def _arrays(self) -> list[tuple[slice, Any, Any]]:
        """For each array of an action: its parts, where each one's values start, and all their values."""
        arrays = []
        for (first, shape), dtype in zip(self.layout.arrays(), self.dtypes, strict=True):
            own = slice(first, first + math.prod(shape))
            starts = (np.cumsum(self.sizes[own]) - self.sizes[own]).reshape(shape)
            arrays.append((own, starts, np.array([v for p in self.parts[own] for v in p.values], dtype)))
        return arrays


def _assemble(layout: Layout, arrays: Iterator[tuple[slice, Any, Any]], settings: Any) -> Any:
    if layout.parts:
        pieces = {key: _assemble(part, arrays, settings) for key, part in layout.parts}
        return tuple(pieces.values()) if layout.is_tuple else pieces
    own, starts, table = next(arrays)
    piece = table[starts + settings[..., own].reshape(settings.shape[:-1] + layout.shape)]
    return piece if piece.ndim else piece.item()


def is_quantity(part: Effector) -> bool:
    """Tell whether the settings are amounts: real numbers, many plain ones, or names like "order 7"."""
    if not part.names:
        return part.continuous or part.size > _MOST_CODES
    numbers = [_NUMBER.findall(name) for name in part.names]
    if part.size <= 3 or not all(numbers) or len({_NUMBER.sub("", name) for name in part.names}) > 1:
        return False
    return bool((np.diff([float(found[0]) for found in numbers]) > 0).all())


def check_effector_count(count: int) -> None:
    if not 1 <= count <= MAX_EFFECTORS:
        raise ValueError(f"an action must hold from 1 to {MAX_EFFECTORS} numbers, not {count:,}")


def check_settings(name: str, count: int) -> None:
    if not 1 <= count <= MAX_SETTINGS:
        raise ValueError(
            f"{name!r} has {count:,} settings, and the limit is {MAX_SETTINGS:,}: "
            "give a Box fewer with settings=, or split the action into parts"
        )
