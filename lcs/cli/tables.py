"""The commands for tables.

Each imports NumPy and numba only as it runs, so that `--help` is quick.
"""

from __future__ import annotations

import csv
import io
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ga.cli.options import Force, Seed, check_output
from ga.support.terminal import progress, results
from lcs.cli.options import Decimal, Encoding, Header, note

if TYPE_CHECKING:
    from lcs.tables.files import Reading, Scores

_MOST_NAMES = 12  # in a list, in a terminal
_LEADING = 5  # rules of a large model
_WHOLE = 25  # a model of up to this many rules is shown whole


def fit(
    table: Annotated[Path, Argument(metavar="TABLE", help="A file of rows and columns, such as a CSV.")],
    target: Annotated[
        str, Option(metavar="COLUMN", help="What to predict: a name, a number from 1, or last.")
    ],
    max_rules: Annotated[int | None, Option(min=1, help="At most N rules, for a model to read.")] = None,
    ignore: Annotated[list[str] | None, Option(metavar="COLUMNS", help="Columns to leave out.")] = None,
    categories: Annotated[
        list[str] | None,
        Option(metavar="COLUMNS", help="Columns to take as categories, even of numbers."),
    ] = None,
    quantity: Annotated[bool, Option("--quantity", help="The target is a quantity, not a class.")] = False,
    seed: Seed = 0,
    out: Annotated[Path | None, Option(help="Save the model in this file.")] = None,
    force: Force = False,
    header: Header = None,
    decimal: Decimal = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Learn rules that predict one column of a table from the others."""
    from ga.support.tables import read_table
    from lcs.tables.files import locate, locate_all, read_task, score
    from lcs.tables.learning import learn
    from lcs.tables.model import write_model
    from lcs.tables.views import Scorecard

    if out is not None and out.exists() and table.exists() and out.samefile(table):
        raise ValueError(f"--out would replace the table {table}")
    check_output(out, force)
    expected = [] if target.isdigit() else [target]
    rows = read_table(table, header=header, expected=expected, decimal=decimal, encoding=encoding)
    reading = read_task(
        rows, locate(rows, target), locate_all(rows, ignore), locate_all(rows, categories), quantity
    )
    del rows
    with progress().status("Breeding rules"):
        model = replace(learn(reading.task, max_rules, seed), header=reading.header)
        if out is not None:  # before anything is printed, which fails if a pipe's reader has gone
            settings = {"parameters": {"max_rules": max_rules, "random_state": seed}, "named": True}
            write_model(model, out, settings, overwrite=force)
        scores = score(reading.task, lambda task: learn(task, max_rules, seed), seed)
    _describe(reading)
    rules = Scorecard(model)
    print("", *rules.preamble(), "", sep="\n")
    rules.table(_LEADING if len(rules) > _WHOLE else None).show()
    _report(scores, "the commonest class" if model.classes else "the mean")
    note("To keep the model, add --out FILE." if out is None else f"Saved {out}.")


def _describe(reading: Reading) -> None:
    from lcs.tables.columns import Categories
    from lcs.text import count
    from lcs.views.text import plain

    task = reading.task
    console = results()
    kind = f"one of {len(task.classes):,} classes" if task.classes else "a quantity"
    console.print(plain(f"{count(len(task.targets), 'row')}. The target is {task.target}, {kind}."))
    if reading.unlabelled:
        console.print(f"Left out {count(reading.unlabelled, 'row')} without a target.")
    worded = {name: isinstance(cells, Categories) for name, cells in zip(task.names, task.cells, strict=True)}
    lists = {
        "Numbers": [name for name in worded if not worded[name]],
        "Categories": [name for name in worded if worded[name]],
        "Left out as identifiers": reading.identifiers,
    }
    for heading, names in lists.items():
        shown = names[:_MOST_NAMES] if sys.stdout.isatty() and len(names) > 2 * _MOST_NAMES else names
        more = f" and {len(names) - len(shown):,} more" * (len(shown) < len(names))
        if names:
            console.print(plain(f"{heading}: {', '.join(shown)}{more}."))


def _report(scores: Scores, guess: str) -> None:
    from lcs.views.text import listing

    if not scores.rows:
        print("\nThere are too few rows to hold any out for a score.", flush=True)
        return
    table = listing(f"On {scores.rows:,} rows held out", "rules", f"baseline ({guess})")
    for name, pair in scores.measures.items():
        table.add_row(name, *(format(value, ".4g" if name == "mean error" else "z.3f") for value in pair))
    print()
    results().print(table)


def predict(
    file: Annotated[Path, Argument(metavar="FILE", help="A model that lcs fit saved.")],
    table: Annotated[Path, Argument(metavar="TABLE", help="The rows to predict for.")],
    keep: Annotated[
        list[str] | None, Option(metavar="COLUMNS", help="Columns to copy out too, such as an id.")
    ] = None,
    header: Header = None,
    decimal: Decimal = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Write CSV with a model's prediction for each row of a table, and each class's probability."""
    from lcs.tables.files import header_of, locate_all, read_cells, read_rows
    from lcs.tables.model import probabilities, read_model
    from lcs.text import text_cell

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


COMMANDS = [fit, predict]
