"""CSV in which a user's text stays text."""

import csv
import io
import re
from collections.abc import Iterable
from typing import Any

_FORMULA = re.compile(r"[\t\r]|\s*[-+=@]")
_SIGNED_NUMBER = re.compile(r"[-+](inf|[$€£¥]?[\d.,'’\s]*(e[-+]?\d+)?[%$€£¥]?)", re.IGNORECASE)


def text_cell(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula. Numbers pass, even as text."""
    if isinstance(value, str) and _FORMULA.match(value) and not _SIGNED_NUMBER.fullmatch(value):
        return f"'{value}"
    return value


def csv_text(rows: Iterable[Iterable[Any]]) -> str:
    """Write the rows, the header among them. None makes an empty cell."""
    text = io.StringIO()
    csv.writer(text).writerows(map(text_cell, row) for row in rows)
    return text.getvalue()
