"""`lcs predict`."""

import csv
import io
import sys
from pathlib import Path
from typing import Annotated

import typer

from lcs.cli.options import Decimal, Encoding, Header


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A model that lcs fit saved.")],
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="The rows to predict for.")],
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COLUMNS", help="Columns to copy out too, such as an id.")
    ] = None,
    header: Header = None,
    decimal: Decimal = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Write CSV with a model's prediction for each row of a table, and each class's probability."""
    from ga.support.tables import read_table
    from lcs.formats.csv_text import text_cell
    from lcs.tables.files import locate_all, read_cells
    from lcs.tables.model import probabilities
    from lcs.tables.storage import read_model

    model = read_model(file)[0]
    expected = [model.columns[place].name for place in model.needed]
    rows = read_table(table, header=header, expected=expected, decimal=decimal, encoding=encoding)
    totals, kept = model.totals(model.messages(read_cells(rows, model), len(rows))), locate_all(rows, keep)
    names = [model.target, *(f"probability of {label}" for label in model.labels if model.classes)]
    names += [rows.names[place] if rows.names else f"column {place + 1}" for place in kept]
    if model.classes:
        labels = list(map(text_cell, model.classes))
        columns = [
            [labels[best] for best in totals.argmax(axis=1)],
            *probabilities(totals).round(6).T.tolist(),
        ]
    else:
        columns = [[float(f"{total:.15g}") for total in totals[:, 0].tolist()]]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(text_cell, names))
    writer.writerows(zip(*columns, *(map(text_cell, rows.text(place)) for place in kept), strict=True))
