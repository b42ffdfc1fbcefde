"""Telling numbers from categories among cells of any type."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ga.support.tables import MISSING, is_numeral, parse_numerals
from lcs.arrays import Floats
from lcs.detectors.features import exactly
from lcs.tables.columns import Categories

_NEARLY_ALL = 0.9
_MANY_NUMERALS = 20


def as_word(value: Any) -> str:
    """Spell a category, so that 2 and 2.0 are the same one."""
    return exactly(float(value)) if isinstance(value, float | np.floating) else str(value)


def categories(values: Iterable[Any], codes: Any = None) -> Categories:
    """Number the different words. With `codes`, each cell is a place among the values, or -1 if missing."""
    known: dict[str, int] = {}
    words = (value.strip() if isinstance(value, str) else as_word(value) for value in values)
    places = np.array(
        [*(-1 if w in MISSING else known.setdefault(w, len(known)) for w in words), -1], np.int64
    )
    return Categories(places[:-1] if codes is None else places[codes], list(known))


def are_numbers(words: Categories) -> bool:
    """Say whether any word among these cells is a stray one, as it is not among "2", "4" and "more"."""
    counts = np.bincount(words.codes + 1, minlength=len(words.names) + 1)[1:]
    stride = len(counts) // 1_000 + 1
    numerals = np.array([is_numeral(name) for name in words.names[::stride]], np.bool_)
    share = counts[::stride][numerals].sum() / max(counts[::stride].sum(), 1)
    return bool(share >= _NEARLY_ALL or (share > 0.5 and numerals.sum() > _MANY_NUMERALS))


def as_numbers(words: Categories, column: str) -> Floats:
    """Read words as numbers. The message about one that is no number names its column and its row, from 0."""

    def place(code: int) -> str:
        return f"column {column!r}" + f", row {np.argmax(words.codes == code)}" * (len(words.codes) > 1)

    return np.append(parse_numerals(words.names, place, "."), np.nan)[words.codes]
