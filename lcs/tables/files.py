"""Tables in files: which columns to learn from and how, and finding them again to predict."""

import re
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from ga.support.tables import Table
from lcs.tables.cells import are_numbers, categories
from lcs.tables.columns import Categories, Cells
from lcs.tables.learning import Task
from lcs.tables.model import Model

_MOST_CODES = 20  # a target of whole numbers with more values is a quantity
_DISTINCT = 0.9  # of an identifier's cells
_FEWEST_IDENTIFIED = 10  # rows
_MEASURE = re.compile(r"-?[$€£¥]\s?-?[\d.,\s]+|-?\d[\d.,]*\s?(%|[$€£¥]|°?[^\W\d]{1,5}[²³]?(/\w{1,4})?)")
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|no|nr|index|key|uuid|row)\.?$|^id[\W_]|^unnamed|^column \d+$)|[a-z]I[dD]$"
)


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


def read_task(
    table: Table, target: int, ignored: Collection[int], marked: Collection[int], as_quantity: bool
) -> Reading:
    """The `marked` columns hold categories, whatever their cells look like."""
    header = tuple(
        name or f"column {place + 1}" for place, name in enumerate(table.names or [""] * table.width)
    )
    classes, targets = _read_target(table, target, target in marked, as_quantity)
    names, columns, identifiers = [], [], []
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
    task, known = (
        Task(names, columns, header[target], classes, targets, np.ones(len(table))),
        ~np.isnan(targets),
    )
    return Reading(task if known.all() else task.take(known), header, identifiers, int((~known).sum()))


def _read(table: Table, place: int, is_marked: bool) -> Cells:
    text = table.text(place)
    if is_marked or not are_numbers(categories(text[:: len(text) // 5_000 + 1])):
        words = categories(text)
        if not is_marked and len(words.names) > _MOST_CODES and all(map(_MEASURE.fullmatch, words.names)):
            raise ValueError(
                f"{table.place(place, int(np.argmax(words.codes >= 0)))}: {words.names[0]!r} is a number "
                "with a unit; take the units out, or name the column in --categories or --ignore"
            )
        return words
    try:
        return table.numbers(place)
    except ValueError as error:
        hint = "; mend it, or name the column in --categories" * ("is not a number" in str(error))
        raise ValueError(f"{error}{hint}") from None


def _read_target(table: Table, place: int, is_marked: bool, as_quantity: bool) -> tuple[list[Any], Any]:
    """Return the classes, and each row's place among them or its quantity; NaN if it is missing."""
    cells = table.numbers(place) if as_quantity else _read(table, place, is_marked)
    if isinstance(cells, Categories):
        values: list[Any] = sorted(cells.names)
        rank = {name: float(number) for number, name in enumerate(values)}
        classes, targets = values, np.array([*(rank[name] for name in cells.names), np.nan])[cells.codes]
    else:
        values, classes, targets = np.unique(cells[~np.isnan(cells)]).tolist(), [], cells
        is_coded = len(values) <= min(_MOST_CODES, max(2, len(cells) // 2)) and all(
            v.is_integer() for v in values
        )
        if is_coded and not as_quantity:
            classes = list(map(int, values))
            targets = np.where(np.isnan(cells), np.nan, np.searchsorted(values, cells))
    if len(values) < 2:
        row = int(np.isnan(targets).argmin())
        found = f"is {table.text(place)[row]!r}" if values else "is missing"
        raise ValueError(
            f"{table.place(place, row)}: the target {found} in every row, so it has only one value"
        )
    return classes, targets


def _identifies(name: str, cells: Cells, is_named: bool) -> bool:
    """Nearly all its cells differ, and are words, or whole numbers that count up or are named as an id."""
    if isinstance(cells, Categories):
        return len(cells.names) >= max(_DISTINCT * np.count_nonzero(cells.codes >= 0), _FEWEST_IDENTIFIED)
    if (cells != cells.round()).any() or len(np.unique(cells)) < max(
        _DISTINCT * len(cells), _FEWEST_IDENTIFIED
    ):
        return False
    counts_rows = (np.diff(cells) == 1).all()
    return bool(counts_rows or (is_named and _ID_NAME.search(name)))


def read_cells(table: Table, model: Model) -> dict[int, Cells]:
    """Read the columns that a model's rules test: by name, or by position if the table has no header."""
    cells: dict[int, Cells] = {}
    for place in model.needed:
        column = model.columns[place]
        at = _position(table, model, column.name)
        cells[place] = categories(table.text(at)) if column.thresholds is None else table.numbers(at)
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
    for header in (model.header, [other for other in model.header if other != model.target]):
        if len(header) == table.width:
            return header.index(name)
    raise ValueError(
        f"{table.source}: line {table.lines[0]} has {table.width} cells, and no header says which is "
        f"{name!r}; the model learnt from {len(model.header)} columns"
    )


def _some(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:30])) + ", …" * (len(names) > 30)
