"""The kinds of array that the GA passes around."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]
Genes: TypeAlias = NDArray[Any]  # one genome, or one a row: int8 bits, int64 permutations, float64 numbers


def solutions(rows: NDArray[Any]) -> Any:
    """Return decoded rows as what a plain objective takes: arrays, or dicts if the rows have named fields."""
    names = rows.dtype.names
    return [dict(zip(names, row, strict=True)) for row in rows.tolist()] if names else rows


def table(values: ArrayLike, count: int, name: str, columns: int | None = None) -> Floats:
    """Return a copy of the numbers, with a row for each of `count` solutions and any given `columns`."""
    numbers = np.asarray(values)
    shape = (*numbers.shape, 1) if numbers.ndim == 1 else numbers.shape
    if len(shape) != 2 or shape[0] != count or columns not in (None, shape[1]):
        each = "one" if columns == 1 else f"a row of {columns}" if columns else "a row"
        raise ValueError(f"expected {count} {name}, {each} a solution, not an array of shape {numbers.shape}")
    if numbers.dtype.kind not in "biuf":
        raise ValueError(f"{name} must be real numbers, not {numbers.dtype}")
    return numbers.astype(np.float64).reshape(shape)


def widened(table: Floats, columns: int) -> Floats:
    """Return a table with at least so many columns. Those that it gains hold zeros."""
    return table if table.shape[1] >= columns else np.pad(table, ((0, 0), (0, columns - table.shape[1])))
