"""Rule models as scikit-learn estimators, and how they read data frames and arrays."""

from __future__ import annotations

import datetime
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np

try:
    import narwhals.stable.v2 as nw
    import pandas as pd
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
except ImportError as error:
    raise ImportError(f"{error}; the estimators need: pip install 'holland-lcs[tables]'") from None
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ga.support.files import PathLike
from lcs.arrays import Floats
from lcs.tables.columns import Categories, Cells, Column, are_long
from lcs.tables.export import python_text, sql_text
from lcs.tables.learning import Task, as_counts, learn
from lcs.tables.model import Model, probabilities, read_model, write_model
from lcs.tables.views import RowExplanation, Scorecard

_TIMES = (datetime.date, datetime.time, datetime.timedelta, pd.Period)


class _RuleModel(BaseEstimator):  # type: ignore[misc]
    max_rules: int | None
    random_state: Any
    model_: Model

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from an array or a data frame, with words and missing values as they come."""
        table = _as_table(X, self)
        validate_data(self, table, y, skip_check_array=True)
        target = "y" if getattr(y, "name", None) is None else str(y.name)
        y = column_or_1d(y, warn=True)
        check_consistent_length(table, y)
        if (gaps := pd.isna(y)).any():
            raise ValueError(f"the target {target!r} is missing (NaN) in row {gaps.argmax()}")
        given = _weights(sample_weight, len(y))
        # A power of two keeps sums finite, and changes no proportion.
        classes, targets, weights = self._targets(y, np.ldexp(given, -np.frexp(given.max())[1]))
        if not weights.any():
            raise ValueError("every row's weight is zero")
        names = _names(table)
        cells = [_first_reading(_series(table, place), name) for place, name in enumerate(names)]
        task = Task(names, cells, target, classes, targets, given, weights)
        seed = self.random_state
        seed = int(seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31 - 1))
        self.model_ = learn(task._replace(counts=as_counts(task, given)), self.max_rules, seed)
        return self

    def _targets(self, y: Any, weights: Floats) -> tuple[list[Any], Floats, Floats]:
        raise NotImplementedError

    @property
    def rules_(self) -> Scorecard:
        """The rules, without the baseline. They print as a table."""
        check_is_fitted(self)
        return Scorecard(self.model_)

    def explain(self, row: Any) -> RowExplanation:
        """Explain the prediction for one row: a Series, a dictionary, an array or a table of one row."""
        if isinstance(row, Mapping | pd.Series):
            row = pd.DataFrame([dict(row)], dtype=object)
        cells, rows = self._cells([list(row)] if np.ndim(row) == 1 else row)
        if rows != 1:
            raise ValueError(f"explain takes one row, not {rows:,}")
        return RowExplanation(self.model_, cells)

    def save(self, path: PathLike) -> None:
        """Write the rules to a file that `lcs.load` opens. It holds no rows."""
        check_is_fitted(self)
        parameters = {k: v for k, v in self.get_params().items() if isinstance(v, Integral | str)}
        if isinstance(by_class := getattr(self, "class_weight", None), Mapping):
            parameters["class_weight"] = list(by_class.items())  # type: ignore[assignment]
        write_model(
            self.model_, path, {"parameters": parameters, "named": hasattr(self, "feature_names_in_")}
        )

    def to_python(self, name: str = "predict") -> str:
        """Write the rules as a module that imports nothing. Its function takes a dictionary of cells."""
        check_is_fitted(self)
        return python_text(self.model_, name)

    def to_sql(self, table: str = "data") -> str:
        """Write the rules as a query that adds a prediction to each row of this table."""
        check_is_fitted(self)
        return sql_text(self.model_, table)

    def _cells(self, X: Any) -> tuple[dict[int, Cells], int]:
        check_is_fitted(self)
        table = _as_table(X, self)
        columns = self.model_.columns
        if isinstance(table, pd.DataFrame):
            places = {name: place for place, name in enumerate(_names(table))}
            if len(places) == table.shape[1] and all(column.name in places for column in columns):
                table = table.iloc[:, [places[column.name] for column in columns]]
        validate_data(self, table, reset=False, skip_check_array=True)
        cells = {place: _reading(_series(table, place), columns[place]) for place in self.model_.needed}
        return cells, len(table)

    def _totals(self, X: Any) -> Floats:
        cells, rows = self._cells(X)
        return self.model_.totals(cells, rows)


class RuleClassifier(ClassifierMixin, _RuleModel):  # type: ignore[misc]
    """Predict a class with rules whose points add up.

    Parameters
    ----------
    max_rules
        At most this many rules, for a model to read. By default, as many as help on rows held out.
    class_weight
        A weight for each class, or "balanced" to make them count alike. Probabilities follow the weights.
    random_state
        A seed, for a fit that can be repeated.
    """

    def __init__(
        self, max_rules: int | None = None, *, class_weight: Any = None, random_state: Any = None
    ) -> None:
        self.max_rules = max_rules
        self.class_weight = class_weight
        self.random_state = random_state

    def _targets(self, y: Any, weights: Floats) -> tuple[list[Any], Floats, Floats]:
        check_classification_targets(y)
        self.classes_, targets = np.unique(y, return_inverse=True)
        if self.class_weight == "balanced":
            weights = weights / np.maximum(np.bincount(targets, weights), 1e-300)[targets] * weights.sum()
        elif self.class_weight is not None:
            weights = weights * compute_sample_weight(self.class_weight, y)
        return self.classes_.tolist(), targets.astype(np.float64), weights

    def predict(self, X: Any) -> Any:
        """Return the class with the highest total for each row. A tie goes to the first."""
        places = self._totals(X).argmax(axis=1)
        return self.classes_[places]

    def predict_proba(self, X: Any) -> Floats:
        """Return each row's probability of each of the `classes_`."""
        return probabilities(self._totals(X))


class RuleRegressor(RegressorMixin, _RuleModel):  # type: ignore[misc]
    """Predict a quantity with rules whose points add up. The parameters are as for `RuleClassifier`."""

    def __init__(self, max_rules: int | None = None, *, random_state: Any = None) -> None:
        self.max_rules = max_rules
        self.random_state = random_state

    def _targets(self, y: Any, weights: Floats) -> tuple[list[Any], Floats, Floats]:
        return [], check_array(y, ensure_2d=False, dtype=np.float64, input_name="y"), weights

    def predict(self, X: Any) -> Floats:
        """Return the baseline plus the points of the rules that hold, for each row."""
        return self._totals(X)[:, 0]


def load_estimator(path: PathLike) -> _RuleModel:
    model, settings = read_model(path)
    estimator = (RuleClassifier if model.classes else RuleRegressor)().set_params(**settings["parameters"])
    estimator.model_ = model
    estimator.n_features_in_ = len(model.columns)
    if settings["named"]:
        estimator.feature_names_in_ = np.array([column.name for column in model.columns], object)
    if model.classes:
        estimator.classes_ = np.array(model.classes)
        if isinstance(estimator.class_weight, list):
            estimator.class_weight = dict(estimator.class_weight)
    return estimator  # type: ignore[no-any-return]


def _weights(given: Any, rows: int) -> Floats:
    if given is None:
        return np.ones(rows)
    weights: Floats = check_array(given, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (rows,) or (weights < 0).any():
        raise ValueError(f"sample_weight must have one number, not negative, for each of the {rows:,} rows")
    return weights


def _as_table(X: Any, estimator: Any) -> Any:
    """Return a pandas DataFrame or a two-dimensional array, with at least one row and one column."""
    if not isinstance(X, pd.DataFrame) and nw.dependencies.is_into_dataframe(X):
        X = pd.DataFrame({series.name: _to_pandas(series) for series in nw.from_native(X).iter_columns()})
    elif hasattr(X, "to_pandas"):  # as a batch of Arrow has
        X = X.to_pandas()
    if isinstance(X, pd.DataFrame) and X.size:
        return X
    if isinstance(X, Sequence):
        kind = np.asarray(X).dtype.kind
        if kind == "U" or (kind == "f" and are_long(np.asarray(X))):
            X = np.array(X, object)  # or numbers would turn into text, and long integers into floats
    return check_array(X, dtype=None, ensure_all_finite=False, estimator=estimator)


def _to_pandas(series: Any) -> Any:
    """Convert a column of polars, Arrow or the like, whose `to_pandas` needs pyarrow and loses digits."""
    if series.dtype.is_float() or (series.dtype.is_integer() and not series.null_count()):
        return series.to_numpy()
    cells = pd.Series(series.to_list(), dtype=object)
    return cells.astype("category") if series.dtype in (nw.Categorical, nw.Enum) else cells


def _names(table: Any) -> list[str]:
    labels = getattr(table, "columns", range(table.shape[1]))
    return [label if isinstance(label, str) else f"x{label}" for label in labels]


def _series(table: Any, place: int) -> Any:
    cells = table.iloc[:, place] if isinstance(table, pd.DataFrame) else table[:, place]
    if cells.dtype == object and pd.api.types.infer_dtype(cells) == "floating":
        return pd.Series(cells).to_numpy(float, na_value=np.nan)
    return cells


def _first_reading(cells: Any, name: str) -> Cells:
    """Read a column as numbers or as categories, whichever suits its type and its cells."""
    if cells.dtype.kind in "iufb":
        return _numbers(cells)
    found = _categories(cells, name)
    if str(cells.dtype).startswith(("category", "dictionary")):
        return found.merged()
    if any(isinstance(value, _TIMES) for value in found.values):
        raise ValueError(f"column {name!r} holds dates or times; turn it into real numbers or words first")
    if not found.are_numbers():
        return found.merged()
    try:
        return found.numbers(name)
    except ValueError as error:
        raise ValueError(f"{error}; mend it, or give the column the dtype 'category'") from None


def _reading(cells: Any, column: Column) -> Cells:
    """Read a column in the way that it was fitted."""
    if column.thresholds is not None and cells.dtype.kind in "iufb":
        return _numbers(cells)
    return column.read(_categories(cells, column.name))


def _numbers(cells: Any) -> Cells:
    dtype = np.float32 if cells.dtype.kind == "f" and getattr(cells.dtype, "itemsize", 8) == 4 else np.float64
    numbers = np.asarray(
        cells.to_numpy(dtype, na_value=np.nan) if isinstance(cells, pd.Series) else cells, dtype
    )
    if cells.dtype.kind in "iu" and are_long(numbers):
        return np.where(np.isnan(numbers), np.nan, cells.astype(object))
    return numbers


def _categories(cells: Any, name: str) -> Categories:
    if cells.dtype.kind in "mMc":
        raise ValueError(f"column {name!r} holds {cells.dtype}; turn it into real numbers or words first")
    try:
        codes, values = pd.factorize(cells)
    except TypeError as error:
        raise TypeError(f"in column {name!r}, each argument must be a string or a number: {error}") from None
    return Categories(codes, [float(v) if isinstance(v, np.floating) else v for v in values.tolist()])
