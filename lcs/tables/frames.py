"""Reading the columns of a DataFrame or an array."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from lcs.tables.cells import are_numbers, as_numbers, categories
from lcs.tables.columns import Categories, Cells, Column

_NUMBERS = ("floating", "integer", "mixed-integer-float", "decimal")


def as_table(X: Any, estimator: Any) -> Any:
    """Return a DataFrame or a two-dimensional array, with at least one row and one column."""
    if isinstance(X, pd.DataFrame) and X.size:
        return X
    if isinstance(X, Sequence) and np.asarray(X).dtype.kind == "U":
        X = np.array(X, object)  # or its numbers and missing values would turn into text
    return check_array(X, dtype=None, ensure_all_finite=False, estimator=estimator)


def read_cells(table: Any, place: int, name: str, column: Column | None = None) -> Cells:
    """Read a column in the way that a fitted `column` takes it, or else in the way that suits its cells."""
    cells = table.iloc[:, place] if isinstance(table, pd.DataFrame) else table[:, place]
    kind, is_marked = cells.dtype.kind, isinstance(cells.dtype, pd.CategoricalDtype)
    if kind in "mMc":
        raise ValueError(f"column {name!r} holds {cells.dtype}; turn it into real numbers or words first")
    if kind == "O" and not is_marked and pd.api.types.infer_dtype(cells) in _NUMBERS:
        cells, kind = pd.to_numeric(pd.Series(cells).fillna(np.nan)), "f"
    if kind in "iuf" if column is None else kind in "iufb" and column.thresholds is not None:
        if isinstance(cells, pd.Series):
            return np.asarray(
                cells.to_numpy(cells.dtype if cells.dtype == np.float32 else float, na_value=np.nan)
            )
        return np.asarray(cells, np.float32 if cells.dtype == np.float32 else np.float64)
    words = _words(cells, name)
    if (not is_marked and are_numbers(words)) if column is None else column.thresholds is not None:
        try:
            return as_numbers(words, name)
        except ValueError as error:
            hint = "" if column else "; mend it, or give the column the dtype 'category'"
            raise ValueError(f"{error}{hint}") from None
    return words


def _words(cells: Any, name: str) -> Categories:
    try:
        codes, values = pd.factorize(cells)
    except TypeError as error:
        raise TypeError(f"in column {name!r}, each argument must be a string or a number: {error}") from None
    return categories(values, codes)
