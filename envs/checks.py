"""Checks on the arguments and actions that callers pass."""

import operator
from numbers import Integral
from typing import SupportsIndex

import numpy as np
from numpy.typing import NDArray


def whole_number(name: str, value: object, low: int, high: int) -> int:
    """Return `value` as an int, or raise `ValueError` unless it is whole and in ``[low, high]``."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise ValueError(f"{name} must be a whole number from {low:,} to {high:,}, got {value!r}")
    return int(value)


def action_index(action: SupportsIndex, count: int) -> int:
    """Return `action` as an int, or raise `ValueError` unless it is one of `count` actions."""
    try:
        index = operator.index(action)
    except TypeError:
        index = -1
    if 0 <= index < count:
        return index
    raise ValueError(f"action must be a whole number from 0 to {count - 1}, got {action!r}")


def action_parts(action: object, parts: int, count: int) -> NDArray[np.int64]:
    """Return `action` as a new array, or raise `ValueError` unless each part is one of `count` settings."""
    settings = np.asarray(action)
    if (
        settings.shape == (parts,)
        and settings.dtype.kind in "iu"
        and 0 <= settings.min() <= settings.max() < count
    ):
        return settings.astype(np.int64)
    raise ValueError(
        f"action must be a whole number from 0 to {count - 1} for each of {parts} parts, got {action!r}"
    )
