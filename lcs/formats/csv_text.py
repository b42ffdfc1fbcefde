"""CSV in which a user's text stays text."""

import csv
import io
from collections.abc import Iterable
from typing import Any

_FORMULA_SIGNS = ("=", "+", "-", "@")


def text_cell(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula. Numbers pass unchanged."""
    if isinstance(value, str) and (value.lstrip().startswith(_FORMULA_SIGNS) or value[:1] in ("\t", "\r")):
        return f"'{value}"
    return value


def csv_text(rows: Iterable[Iterable[Any]]) -> str:
    """Write the rows, the header among them. None makes an empty cell."""
    text = io.StringIO()
    csv.writer(text).writerows(map(text_cell, row) for row in rows)
    return text.getvalue()
