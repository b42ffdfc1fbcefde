"""Rules as JSON and CSV, written one at a time."""

import csv
import json
from typing import Any, TextIO

from lcs.analysis.rules import WORDS, RuleSet, record
from lcs.analysis.selection import numbers
from lcs.formats.csv_text import text_cell
from lcs.views.text import printable


def write_json(rules: RuleSet, file: TextIO) -> None:
    """Write a list with one object a line."""
    file.write("[")
    for place, rule in enumerate(rules):
        file.write(f"{',' if place else ''}\n{json.dumps({**record(rule), 'conditions': rule.conditions})}")
    file.write("\n]\n")


def write_csv(rules: RuleSet, file: TextIO) -> None:
    names = ["id", *WORDS, *numbers(rules.policy)]
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(_cell, names))
    for row in map(record, rules):
        writer.writerow([_cell(row[name]) for name in names])


def _cell(value: Any) -> Any:
    return text_cell(printable(value)) if isinstance(value, str) else value
