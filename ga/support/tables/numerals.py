"""Numbers as tables spell them: with a decimal point or comma, grouped digits, or a compass point."""

import functools
import math
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

LARGEST_NUMBER = 1e100  # squares and sums of these stay finite
MISSING = frozenset({"", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>"})

_NUMERAL = re.compile(
    r"(?P<sign>[-+−]?)(?P<digits>[.,]?\d(?:[\d.,'’]|\s(?=\d{3}(?!\d)))*)(?<!,)(?P<exponent>[eE][-+]?\d+)?"
    r"\s?°?\s?(?P<compass>[NSEW]?)"
)
_READINGS = {  # digits may be grouped by any mark but the decimal one
    decimal: re.compile(rf"(\d*|[1-9]\d{{0,2}}(?:[{other}'’\s]\d{{3}})+)(?:[{decimal}](\d*))?")
    for decimal, other in (".,", ",.")
}


def is_numeral(text: str) -> bool:
    """Say whether text is a number under either decimal mark."""
    return bool(_marks(text))


def shown_decimal(cells: Iterable[str]) -> str | None:
    """Return the decimal mark, if some of the cells can have only that one and none only the other."""
    shown = {marks for marks in map(_marks, cells) if len(marks) == 1}
    return shown.pop() if len(shown) == 1 else None


def parse_numerals(
    cells: Sequence[str],
    place: Callable[[int], str],
    decimal: str | None = None,
    *,
    comma_usual: bool = False,
    degrees: bool = False,
) -> NDArray[np.float64]:
    """Read cells that share one decimal mark, with NaN for those that are missing.

    If the mark is not given, the cells must show it. 1,234 shows neither, unless it is in `degrees`.
    Nor does 1.234 where a decimal comma is usual. `place` says where a cell is, for messages.
    """
    if decimal not in (None, *_READINGS):
        raise ValueError(f"the decimal mark must be '.' or ',', not {decimal!r}")
    with suppress(ValueError):
        return _plain(cells, decimal or ("" if comma_usual else "."))
    texts = list(dict.fromkeys(cells))
    readings = [[_value(text, mark, degrees) for text in texts] for mark in decimal or _READINGS]
    whole = [numbers for numbers in readings if None not in numbers]
    if not whole:
        text = texts[max(numbers.index(None) for numbers in readings)]
        raise ValueError(f"{place(cells.index(text))}: {text[:40]!r} {_fault(text, degrees)}")
    for text, one, other in zip(texts, whole[0], whole[-1], strict=True):
        if one != other and text not in MISSING and ("," in text or comma_usual):
            raise ValueError(
                f"{place(cells.index(text))}: {text!r} could be {one:.15g} or {other:.15g}; "
                "give the decimal mark with the decimal option"
            )
    values = dict(zip(texts, whole[0], strict=True))
    return np.array([values[text] for text in cells], np.float64)


def _plain(cells: Sequence[str], decimal: str) -> NDArray[np.float64]:
    """Leave to NumPy cells that have only digits, signs, exponents and this mark, or raise `ValueError`."""
    present = ["0" if cell in MISSING else cell for cell in cells] if MISSING.intersection(cells) else cells
    if "".join(present).encode().translate(None, f"0123456789+-eE{decimal}".encode()):
        raise ValueError
    numbers = np.array([c.replace(",", ".") for c in present] if decimal == "," else present, np.float64)
    if (np.abs(numbers) > LARGEST_NUMBER).any():
        raise ValueError
    if present is not cells:
        numbers[[cell in MISSING for cell in cells]] = np.nan
    return numbers


@functools.lru_cache(maxsize=4096)
def _marks(text: str) -> str:
    numeral = _NUMERAL.fullmatch(text)
    return "".join(mark for mark, form in _READINGS.items() if numeral and form.fullmatch(numeral["digits"]))


def _value(text: str, decimal: str, degrees: bool) -> float | None:
    if text in MISSING:
        return math.nan
    numeral = _NUMERAL.fullmatch(text)
    parts = numeral and _READINGS[decimal].fullmatch(numeral["digits"])
    if not numeral or not parts or (numeral["compass"] and (numeral["sign"] or not degrees)):
        return None
    whole = re.sub(r"\D", "", parts[1])
    if degrees and whole != parts[1]:
        return None
    size = float(f"0{whole}.{parts[2] or 0}{numeral['exponent'] or ''}")
    negative = numeral["sign"] in ("-", "−") or numeral["compass"] in ("S", "W")
    return None if size > LARGEST_NUMBER else -size if negative else size


def _fault(text: str, degrees: bool) -> str:
    if any(_value(text, mark, degrees) is not None for mark in _READINGS):
        return "does not use the same decimal mark as the rest"
    return "is not a number of decimal degrees" if degrees else "is not a number within ±1e100"
