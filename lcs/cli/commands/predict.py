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
    from lcs.cli.tables import header_of, locate_all, read_cells, read_rows
    from lcs.formats.csv_text import text_cell
    from lcs.tables.model import probabilities, read_model

    model = read_model(file)[0]
    rows = read_rows(table, model, header, decimal=decimal, encoding=encoding)
    totals = model.totals(read_cells(rows, model), len(rows))
    kept = locate_all(rows, keep)
    names = [model.target, *(f"probability of {label}" for label in model.labels if model.classes)]
    names += [header_of(rows)[place] for place in kept]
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
    sys.stdout.flush()  # here, where a broken pipe ends the command quietly
