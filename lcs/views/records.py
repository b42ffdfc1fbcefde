"""Rules as JSON and CSV, written one at a time."""

import csv
import json
from typing import Any, TextIO

from lcs.analysis.rules import Rule, Rules
from lcs.analysis.selection import numbers
from lcs.formats.csv_text import text_cell
from lcs.views.text import printable

_WORDS = ("condition", "ternary", "action", "message")


def record(rule: Rule) -> dict[str, Any]:
    """Return a rule as a flat dictionary."""
    names = ("id", *_WORDS, "strength", "specificity", "bid", "use")
    return {**{name: getattr(rule, name) for name in names}, **rule.extra}


def write_json(rules: Rules, file: TextIO) -> None:
    """Write a list with one object a line."""
    file.write("[")
    for place, rule in enumerate(rules):
        file.write(f"{',' if place else ''}\n{json.dumps({**record(rule), 'conditions': rule.conditions})}")
    file.write("\n]\n")


def write_csv(rules: Rules, file: TextIO) -> None:
    names = ["id", *_WORDS, *numbers(rules.policy)]
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(_cell, names))
    for row in map(record, rules):
        writer.writerow([_cell(row[name]) for name in names])


def _cell(value: Any) -> Any:
    return text_cell(printable(value)) if isinstance(value, str) else value
