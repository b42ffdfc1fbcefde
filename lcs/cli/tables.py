"""What `lcs explain` and `lcs export` do with the model of a table."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from ga.support.checks import check_names
from ga.support.terminal import results

if TYPE_CHECKING:
    from lcs.tables.columns import Cells
    from lcs.tables.model import Model


def explain_row(model: Model, words: list[str], row: int | None, top: int | None, as_json: bool) -> None:
    from lcs.tables.views import Account

    account = Account(model, _typed(model, words) if row is None else _from_file(model, words, row))
    account.top = top
    if as_json:
        print(json.dumps(account.to_json()))
    else:
        results().print(account)


def _typed(model: Model, words: list[str]) -> dict[int, Cells]:
    from lcs.tables.cells import as_numbers, categories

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
    cells: dict[int, Cells] = {}
    for place, column in columns.items():
        cell = categories([given[column.name]])
        cells[place] = cell if column.thresholds is None else as_numbers(cell, column.name)
    return cells


def _from_file(model: Model, words: list[str], row: int) -> dict[int, Cells]:
    from ga.support.tables import read_table
    from lcs.tables.columns import take
    from lcs.tables.files import read_cells

    if len(words) != 1:
        raise ValueError("--row needs the name of one table")
    table = read_table(words[0], expected=[model.columns[place].name for place in model.needed])
    if row > len(table):
        raise ValueError(f"{table.source} has only {len(table):,} rows")
    return {place: take(cells, [row - 1]) for place, cells in read_cells(table, model).items()}


def export_model(model: Model, language: str, name: str | None) -> str:
    from lcs.tables.export import python_text, sql_text

    if language not in ("python", "sql"):
        raise ValueError("the model of a table exports as --format python or sql; to read it, use lcs rules")
    return sql_text(model, name or "data") if language == "sql" else python_text(model, name or "predict")
