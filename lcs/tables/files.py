"""Tables in files: choosing and reading their columns, and scoring a fit on rows held out."""

import re
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ga.support.checks import check_names
from ga.support.files import PathLike
from ga.support.tables import Table, is_numeral, read_table
from lcs.arrays import Floats
from lcs.tables.columns import Categories, Cells, number_of, read_numbers, take, word_of
from lcs.tables.learning import Task
from lcs.tables.model import Model, probabilities

_MOST_CODES = 20  # a target of whole numbers with more values is a quantity
_DISTINCT = 0.9  # of an identifier's cells
_FEWEST_IDENTIFIED = 10  # rows
_MEASURE = re.compile(r"-?[$€£¥]\s?-?[\d.,\s]+|-?\d[\d.,]*\s?(%|[$€£¥]|°?[^\W\d]{1,5}[²³]?(/\w{1,4})?)")
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|no|nr|index|key|uuid|row)\.?$|^id[\W_]|^unnamed|^column \d+$)|[a-z]I[dD]$"
)
_TOTALS = ("total", "totals", "grand total", "sum")
_FOLDS = 5
_ENOUGH = 2_000  # rows to score on; folds are tried until there are so many
_FEWEST = 10


class Reading(NamedTuple):
    """How a file was taken."""

    task: Task
    header: tuple[str, ...]
    identifiers: list[str]
    unlabelled: int  # rows left out because their target is missing


def locate(table: Table, column: str) -> int:
    """Find a column by its name, by its number from 1, or as "last"."""
    if column.strip().casefold() not in [name.casefold() for name in table.names or ()]:
        if column == "last":
            return table.width - 1
        if number := re.fullmatch(r"\s*(?:column )?([1-9]\d{0,8})", column):
            return table.position(int(number[1]) - 1)
        if table.names is None:
            raise ValueError(
                f"{table.source} has no header, so give a column's number from 1, not {column!r}"
            )
    return table.position(column)


def locate_all(table: Table, lists: Sequence[str] | None) -> list[int]:
    """Find columns in lists that have commas between them. A whole name may have a comma too."""
    names = (
        part for text in lists or () for part in ([text] if text in (table.names or ()) else text.split(","))
    )
    return [locate(table, name) for name in names if name.strip()]


def header_of(table: Table) -> tuple[str, ...]:
    return tuple(
        name or f"column {place + 1}" for place, name in enumerate(table.names or [""] * table.width)
    )


def read_task(
    table: Table, target: int, ignored: Collection[int], marked: Collection[int], as_quantity: bool
) -> Reading:
    """The `marked` columns hold categories, whatever their cells look like."""
    *above, last = table.text(0)
    if last.casefold().rstrip(":") in _TOTALS and last not in above:
        raise ValueError(f"{table.source}: line {table.lines[-1]} is a row of totals; take it out")
    header = header_of(table)
    classes, targets = _read_target(table, target, target in marked, as_quantity)
    names = []
    columns = []
    identifiers = []
    for place, name in enumerate(header):
        if place == target or place in ignored:
            continue
        cells = _read(table, place, place in marked)
        if place not in marked and _identifies(name, cells, is_named=table.names is not None):
            identifiers.append(name)
        else:
            names.append(name)
            columns.append(cells)
    if not names:
        raise ValueError(f"{table.source} has no column to learn from, besides the target and those left out")
    ones = np.ones(len(table))
    task = Task(names, columns, header[target], classes, targets, ones, ones)
    known = ~np.isnan(targets)
    return Reading(task if known.all() else task.take(known), header, identifiers, int((~known).sum()))


def _read(table: Table, place: int, is_marked: bool) -> Cells:
    text = table.text(place)
    if not is_marked and Categories.of(text[:: len(text) // 5_000 + 1]).are_numbers():
        return _numbers(table, place, "; mend it, or name the column in --categories")
    words = Categories.of(text).merged()
    if not is_marked and len(words.values) > _MOST_CODES and all(map(_MEASURE.fullmatch, words.values)):
        row = int(np.argmax(words.codes >= 0))
        raise ValueError(
            f"{table.place(place, row)}: {text[row]!r} is a number with a unit; "
            "take the units out, or name the column in --categories or --ignore"
        )
    return words


def _numbers(table: Table, place: int, cure: str = "") -> NDArray[Any]:
    """Read a column of numbers. The `cure` is offered for a stray word in a row of data."""
    text = table.text(place)
    try:
        return read_numbers(text, partial(table.place, place), table.decimal, table.comma_usual)
    except ValueError as error:
        for row, word in enumerate(text):
            if word_of(word) and not is_numeral(word) and number_of(word) is None:
                if table.width > 1 and not any(is_numeral(table.text(at)[row]) for at in range(table.width)):
                    cure = "; that line has no number at all, so if it is a title or a header, take it out"
                raise ValueError(f"{error}{cure}") from None
        raise


def _read_target(table: Table, place: int, is_marked: bool, as_quantity: bool) -> tuple[list[Any], Floats]:
    """Return the classes, and each row's place among them or its quantity; NaN if it is missing."""
    cells = _numbers(table, place) if as_quantity else _read(table, place, is_marked)
    classes: list[Any] = []
    if not isinstance(cells, Categories):
        targets = cells.astype(float)
        known = ~np.isnan(targets)
        values, places = np.unique(cells[known], return_inverse=True)
        if np.isinf(targets).any():
            raise ValueError(f"{table.place(place, int(np.isinf(targets).argmax()))}: the target is infinite")
        if (
            not as_quantity
            and len(values) <= min(_MOST_CODES, max(2, len(cells) // 2))
            and not any(values % 1)
        ):
            targets[known] = places
            classes = list(map(int, values))
            if table.text(place)[known.argmax()].isalpha():  # flags are to be predicted as they are spelt
                cells = _read(table, place, is_marked=True)
    if isinstance(cells, Categories):
        classes = list(cells.values)
        targets = np.where(cells.codes < 0, np.nan, cells.codes)
    if len(found := np.unique(targets[~np.isnan(targets)])) < 2:
        row = int(np.isnan(targets).argmin())
        value = repr(table.text(place)[row]) if len(found) else "missing"
        raise ValueError(
            f"{table.place(place, row)}: the target is {value} in every row, so it has only one value"
        )
    return classes, targets


def _identifies(name: str, cells: Cells, is_named: bool) -> bool:
    """Nearly all its cells differ, and are words, or whole numbers that count up or are named as an id."""
    if isinstance(cells, Categories):
        return len(cells.values) >= max(_DISTINCT * np.count_nonzero(cells.codes >= 0), _FEWEST_IDENTIFIED)
    numbers = cells.astype(float)
    if (numbers != numbers.round()).any() or len(np.unique(cells)) < max(
        _DISTINCT * len(cells), _FEWEST_IDENTIFIED
    ):
        return False
    return bool((np.diff(cells) == 1).all() or (is_named and _ID_NAME.search(name)))


def read_rows(path: PathLike, model: Model, header: bool | None = None, **options: Any) -> Table:
    """Read a table to predict for, with a row for each of its records. The `options` are `read_table`'s."""
    columns = [model.columns[place] for place in model.needed]
    expected = [column.name for column in columns or model.columns[:1]]
    read = partial(read_table, path, expected=expected, keep_empty=True, **options)
    table = read(header=header)
    # In a table of words alone, only the model can tell a first row from a header.
    categories = {name for column in columns for name in column.value_names}
    names = set(table.names or ())
    if header is None and names.isdisjoint(model.header) and names & categories:
        return read(header=False)
    return table


def read_cells(table: Table, model: Model) -> dict[int, Cells]:
    """Read the columns that a model's rules test: by name, or by position if the table has no header."""
    cells: dict[int, Cells] = {}
    for place in model.needed:
        column = model.columns[place]
        at = _position(table, model, column.name)
        is_worded = column.thresholds is None
        cells[place] = column.read(Categories.of(table.text(at))) if is_worded else _numbers(table, at)
    return cells


def _position(table: Table, model: Model, name: str) -> int:
    if table.names is not None and (name in table.names or not re.fullmatch(r"column \d+", name)):
        try:
            return table.position(name)
        except ValueError:
            raise ValueError(
                f"{table.source} lacks the column {name!r}, which the rules test; "
                f"its header, above line {table.lines[0]}, has {_some(table.names)}"
            ) from None
    for width in range(table.width, 0, -1):
        for header in (model.header, [other for other in model.header if other != model.target]):
            if len(header) == width:
                return header.index(name)
        if any(table.text(width - 1)):  # empty columns at the end may be only separators left over
            break
    raise ValueError(
        f"{table.source}: line {table.lines[0]} has {table.width} cells, and no header says which is "
        f"{name!r}; the model learnt from {len(model.header)} columns"
    )


def _some(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:30])) + ", …" * (len(names) > 30)


def typed_row(model: Model, words: list[str]) -> dict[int, Cells]:
    given: dict[str, str] = {}
    for word in words:
        if "=" not in word:
            raise ValueError(f"give NAME=VALUE for each column, or a table and --row, not {word!r}")
        fitting = [name for name in model.header if word.startswith(f"{name}=")]
        name = max(fitting, key=len, default=word.partition("=")[0])
        given[name] = word[len(name) + 1 :]
    check_names("column", given, model.header)
    columns = {place: model.columns[place] for place in model.needed}
    if absent := [repr(column.name) for column in columns.values() if column.name not in given]:
        raise ValueError(
            f"the rules also test {', '.join(absent)}: give NAME=VALUE for each (NAME= if it is missing), "
            "or give a table and --row"
        )
    return {place: column.read(Categories.of([given[column.name]])) for place, column in columns.items()}


def row_of_file(model: Model, words: list[str], row: int) -> dict[int, Cells]:
    if len(words) != 1:
        raise ValueError("--row needs the name of one table")
    table = read_rows(words[0], model)
    if row > len(table):
        raise ValueError(f"{table.source} has only {len(table):,} rows")
    return {place: take(cells, [row - 1]) for place, cells in read_cells(table, model).items()}


class Scores(NamedTuple):
    rows: int
    measures: dict[str, tuple[float, float]]  # the rules' score and the guess's


def score(task: Task, learn: Callable[[Task], Model], seed: int | None) -> Scores:
    """Score models on a fifth of the rows at a time, which they did not see, beside a constant guess."""
    if len(task.targets) < _FEWEST:
        return Scores(0, {})
    order = np.random.default_rng(seed).permutation(len(task.targets))
    order = order[np.argsort(task.targets[order], kind="stable")] if task.classes else order
    truths: list[Floats] = []
    forecasts, guesses = [], []
    while len(truths) < _FOLDS and sum(map(len, truths)) < _ENOUGH:
        is_held = np.zeros(len(order), np.bool_)
        is_held[order[len(truths) :: _FOLDS]] = True
        seen = task.take(~is_held)
        held = task.take(is_held)
        model = learn(seen)
        totals = model.totals(dict(enumerate(held.cells)), len(held.targets))
        counts = np.bincount(seen.targets.astype(int), minlength=len(task.classes)) if task.classes else None
        guess = seen.targets.mean() if counts is None else counts / counts.sum()
        truths.append(held.targets)
        forecasts.append(probabilities(totals) if task.classes else totals)
        guesses.append(np.broadcast_to(guess, totals.shape))
    truth = np.concatenate(truths)
    measure = _of_classes if task.classes else _of_quantities
    ours, trivial = (measure(truth, np.vstack(parts)) for parts in (forecasts, guesses))
    if "AUC" in trivial:
        trivial["AUC"] = 0.5  # a constant ranks nothing, though it differs a little from fold to fold
    return Scores(len(truth), {name: (ours[name], trivial[name]) for name in ours})


def _of_classes(truth: Floats, chances: Floats) -> dict[str, float]:
    measures = {"accuracy": float(np.mean(chances.argmax(axis=1) == truth))}
    if chances.shape[1] == 2 and truth.min() < truth.max():
        others = np.sort(chances[truth == 0, 1])
        ones = chances[truth == 1, 1]
        beaten = np.searchsorted(others, ones, "left") + np.searchsorted(others, ones, "right")
        measures["AUC"] = float(beaten.mean() / 2 / len(others))
    given = chances[np.arange(len(truth)), truth.astype(int)]
    return measures | {"log loss": float(-np.log(given.clip(1e-15)).mean())}


def _of_quantities(truth: Floats, forecasts: Floats) -> dict[str, float]:
    errors = forecasts[:, 0] - truth
    explained = 1 - np.mean(errors**2) / truth.var() if truth.var() else 0.0
    return {"R²": float(explained), "mean error": float(np.abs(errors).mean())}
