"""The detectors of a table: what a cell means, how a column's cells become levels, and how a test reads."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ga.support.tables import MISSING, is_numeral, parse_numerals
from lcs.arrays import Floats, Genes, Ints, Levels
from lcs.detectors.calibration import calibrate, coarsen
from lcs.detectors.features import MAX_THRESHOLDS, Feature
from lcs.population import accepts, pack

BLANK = "(missing)"  # the level of missing categories, in a column that had some
OTHER = "(other)"  # the level of rare and unseen categories, which every column of categories has
_RARE = 3  # a category with fewer rows counts as `OTHER`, so that no model names a single row
_MOST_CATEGORIES = 250
_QUANTILES = 2_048
_SAMPLE = 200_000  # rows suffice to place thresholds
_GAP = -1e308  # the threshold that sets missing numbers apart
_EXACT = 2**53  # floats tell whole numbers apart up to here
_NEARLY_ALL = 0.9
_MANY_NUMERALS = 20


# The Python export holds a copy of the next three functions, so they use no name but `MISSING`.
def word_of(cell: object) -> str | None:
    """Spell a cell, or return None if it is missing."""
    if isinstance(cell, bytes):
        cell = cell.decode(errors="replace")
    word = "" if cell is None else str(cell).strip()
    if isinstance(cell, float):
        word = word.removesuffix(".0")
    return None if word in MISSING else word


def number_of(cell: object) -> float | None:
    """Read a number, a flag or a plain numeral, keeping whole numbers exact. Return None for other cells."""
    word = str(cell).strip().lower()
    if word in ("true", "false"):
        return int(word == "true")
    if word.strip("0123456789+-.e") not in ("", "inf"):
        return None
    try:
        if word.lstrip("+-").isdigit() and len(word) < 38:
            return int(word)
        return float(word if isinstance(cell, str) else cell)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return None


def category_of(
    cell: object, names: tuple[str, ...] | set[str], by_number: dict[object, str], blank: str, verbatim: bool
) -> str:
    """Return the name by which a column knows a cell, or else the cell's own spelling."""
    word = word_of(repr(cell) if verbatim and isinstance(cell, bytes) else cell)
    if word is None:
        return blank
    if word in names or (verbatim and isinstance(cell, str)):
        return word
    return by_number.get(number_of(cell), word)


def _meaning(word: str) -> float | str:
    """Return what the spellings of a category share. A numeral that no float can hold is only a word."""
    number = number_of(word)
    if number is None or math.isinf(number) or (isinstance(number, int) and abs(number) >= _EXACT):
        return word
    return number


def _shortest(words: Collection[str]) -> dict[float | str, str]:
    """Give each meaning its shortest spelling among these words."""
    return {_meaning(word): word for word in sorted(sorted(words), key=len, reverse=True)}


class Categories(NamedTuple):
    """A column of cells, as places among its different values."""

    codes: Ints  # -1 for a missing cell
    values: Sequence[Any]

    @classmethod
    def of(cls, cells: Sequence[str]) -> Categories:
        places: dict[str, int] = {}
        return cls(np.array([places.setdefault(cell, len(places)) for cell in cells], np.int64), list(places))

    def merged(self) -> Categories:
        """Make one value of all the spellings that mean the same, such as 1, "1.0", "001" and "TRUE"."""
        words = [word_of(value) for value in self.values]
        spellings = _shortest([word for word in words if word])
        names = sorted(spellings.values())
        places = {name: place for place, name in enumerate(names)}
        codes = [places[spellings[_meaning(word)]] if word else -1 for word in words]
        return Categories(np.array([*codes, -1])[self.codes], names)

    def counts(self, weights: Floats | None = None) -> NDArray[Any]:
        return np.bincount(self.codes + 1, weights, len(self.values) + 1)[1:]

    def are_numbers(self) -> bool:
        """Say whether any word among these cells is a stray one, as it is not among "2", "4" and "more"."""
        stride = len(self.values) // 1_000 + 1
        words = [word_of(value) for value in self.values[::stride]]
        counts = self.counts()[::stride] * [word is not None for word in words]
        numerals = np.array([is_numeral(word or "") for word in words], np.bool_)
        share = counts[numerals].sum() / max(counts.sum(), 1)
        if share >= _NEARLY_ALL or (share > 0.5 and numerals.sum() > _MANY_NUMERALS):
            return True
        return all(number_of(word) is not None for word in words if word)

    def numbers(self, column: str) -> NDArray[Any]:
        """Read the cells as numbers. The message about a word names its column and its row, from 0."""

        def place(code: int) -> str:
            return f"column {column!r}" + f", row {np.argmax(self.codes == code)}" * (len(self.codes) > 1)

        words = [word_of(value) or "" for value in self.values]
        return np.append(read_numbers(words, place, "."), np.nan)[self.codes]


# An array holds numbers, with NaN for a missing one. They are objects if some are too long for floats.
Cells: TypeAlias = Categories | NDArray[Any]


def take(cells: Cells, rows: Any) -> Cells:
    return cells._replace(codes=cells.codes[rows]) if isinstance(cells, Categories) else cells[rows]


def are_long(numbers: NDArray[Any]) -> bool:
    """Say whether these floats may have lost digits of whole numbers."""
    return bool((np.abs(numbers) >= _EXACT).any())


def read_numbers(
    words: Sequence[str], place: Callable[[int], str], decimal: str | None, comma_usual: bool = False
) -> NDArray[Any]:
    """Read numerals as `parse_numerals` does, and flags, infinity and long integers as `number_of` does."""
    with suppress(ValueError):
        numbers = parse_numerals(words, place, decimal, comma_usual=comma_usual)
        if not are_long(numbers):
            return numbers
    special = {
        word: number
        for word in set(words)
        if (number := number_of(word)) is not None and (isinstance(number, int) or word[-1].isalpha())
    }
    others = ["" if word in special else word for word in words]
    numbers = parse_numerals(others, place, decimal, comma_usual=comma_usual)
    exact = np.array(list(map(special.get, words, numbers.tolist())), object)
    return exact if are_long(exact.astype(float)) else exact.astype(float)


class Test(NamedTuple):
    """What a gene asks of a cell: a number in a range, or a category that is in a list, or not in it."""

    missing: bool  # whether a missing cell passes
    above: float | None = None
    at_most: float | None = None
    words: tuple[str, ...] | None = None
    negated: bool = False  # with no words, only a missing number passes


@dataclass(frozen=True, kw_only=True)
class Column(Feature):
    """A feature that reads a column. With `thresholds` it takes numbers, and without them, categories.

    The defaults of the last three attributes are those of release 0.2.0, whose files lack them.

    Attributes
    ----------
    gaps
        Whether some numbers were missing. They then have level 0 to themselves.
    blank
        The level of a missing cell. In a column that had none, this is the median's, or `OTHER`.
    origin
        What is subtracted from numbers that differ only in their last digits, as nanosecond times do.
    other_share
        The share of the fitted rows whose category counted as `OTHER`.
    verbatim
        Whether text must be spelt as it was when fitted, so that "1" and "1.0" are two categories.
    """

    gaps: bool = False
    blank: int = 0
    origin: int = 0
    other_share: float = 1.0
    verbatim: bool = True

    @cached_property
    def lookup(self) -> tuple[tuple[str, ...], dict[Any, str], str, bool]:
        """What `category_of` needs to know of the column."""
        by_number = {key: name for key, name in _shortest(self.value_names).items() if key != name}
        # SQLite keeps 15 digits of a float in a column of text, which is where pandas puts categories.
        rounded = {float(f"{key:.15g}"): name for key, name in by_number.items() if isinstance(key, float)}
        return self.value_names, rounded | by_number, self.label(self.blank), self.verbatim

    def levels(self, cells: Cells) -> Levels:
        if isinstance(cells, Categories):
            known = {name: level for level, name in enumerate(self.value_names)}
            by_code = [known.get(name, known[OTHER]) for name in self._names(cells)]
            return np.array([*by_code, self.blank], np.uint16)[cells.codes]
        numbers = _shifted(cells, self.origin)
        levels = self.levels_of(numbers).clip(int(self.gaps), None)
        levels[np.isnan(numbers)] = self.blank
        return levels

    def _names(self, cells: Categories) -> list[str]:
        _, by_number, blank, verbatim = self.lookup
        names = set(self.value_names)
        return [category_of(value, names, by_number, blank, verbatim) for value in cells.values]

    def read(self, cells: Categories) -> Cells:
        """Take new cells as numbers or as categories, as the fitted ones were.

        Categories that are mostly unseen are refused, unless they are few, or rare ones were common.
        """
        if self.thresholds is not None:
            return cells.numbers(self.name)
        names = set(self.value_names)
        counts = cells.counts() * [word_of(value) is not None for value in cells.values]
        unseen = counts * [name not in names for name in self._names(cells)]
        if unseen.sum() > (0.5 + self.other_share) * counts.sum() + 2:
            known = ", ".join([repr(name) for name in self.value_names if name not in (BLANK, OTHER)][:5])
            raise ValueError(
                f"column {self.name!r}: {unseen.sum():,} of its {counts.sum():,} values are unknown to the "
                f"model, such as {cells.values[unseen.argmax()]!r:.40}; it learnt from values such as "
                f"{known}. Spell them in that way, or write {OTHER!r} for those that are really new"
            )
        return cells

    def test(self, low: int, high: int) -> Test:
        passes = accepts(pack(low, high), np.arange(self.size))
        missing = bool(passes[self.blank])
        if self.thresholds is None:
            negated = bool(passes[self.value_names.index(OTHER)])
            words = [self.value_names[level] for level in np.flatnonzero(passes != negated)]
            words.sort(key=lambda word: (word == BLANK, word))
            return Test(missing, words=tuple(words), negated=negated)
        if self.gaps and not high:
            return Test(missing, negated=True)
        above = self.cuts[low - 1] if low > self.gaps else None
        return Test(missing, above, self.cuts[high] if high < self.size - 1 else None)

    def describe(self, low: int, high: int) -> str:
        if (low, high) == (0, self.size - 1):
            return ""
        if self.origin:
            return replace(self, name=f"{self.name} - {self.origin}", origin=0).describe(low, high)
        test = self.test(low, high)
        if test.words is not None:
            if len(test.words) == 1:
                return f"{self.name} {'!=' if test.negated else '='} {test.words[0]}"
            return f"{self.name} {'not in' if test.negated else 'in'} {{{', '.join(test.words)}}}"
        if test.above is None and test.at_most is None:
            return f"{self.name} {'=' if test.missing else '!='} {BLANK}"
        words_of_range = super().describe(low if test.above is not None else 0, high)
        return f"({words_of_range} or missing)" if self.gaps and test.missing else words_of_range

    def in_order_of(self, means: Floats) -> tuple[Column, Levels]:
        """Line the categories up by a number for each, so that a range is a set. Give the new levels too."""
        order = np.argsort(means, kind="stable")
        names = tuple(self.value_names[level] for level in order)
        ranked = replace(self, value_names=names, ordered=True, blank=names.index(self.label(self.blank)))
        return ranked, np.argsort(order).astype(np.uint16)


def _shifted(numbers: NDArray[Any], origin: int) -> Floats:
    return np.asarray(numbers.astype(object) - origin if origin else numbers, np.float64)


def fit_column(name: str, cells: Cells, counts: Floats, weights: Floats, levels: int) -> Column:
    """Make the detector for these cells, each of which stands for so many rows, and has a weight above 0."""
    if isinstance(cells, Categories):
        return _fit_categories(name, cells, counts)
    stride = len(cells) // _SAMPLE + 1
    origin = _origin(cells[::stride])
    numbers = _shifted(cells, origin)
    gaps = bool(np.isnan(numbers).any())
    finite = np.isfinite(numbers[::stride])
    values, places = np.unique(numbers[::stride][finite], return_inverse=True)
    typical = np.zeros(1)
    cuts: tuple[float, ...] = ()
    if len(values):
        mass = np.bincount(places, weights[::stride][finite]).cumsum()
        typical = values[np.searchsorted(mass, mass[-1] * (np.arange(_QUANTILES) + 0.5) / _QUANTILES)]
        blind = Feature(name=name, size=1, thresholds=(), ordered=True, calibrates=True)
        cuts = calibrate(blind, values, min(levels, MAX_THRESHOLDS), typical).thresholds or ()
    is_count = len(values) == len(cuts) + 1 and (np.diff(values) == 1).all() and values[0].is_integer()
    column = Column(
        name=name,
        size=len(cuts) + 1 + gaps,
        thresholds=(_GAP,) * gaps + cuts,
        ordered=True,
        values=(*values[: int(gaps)].tolist(), *values.tolist()) if is_count else (),  # to read "x = 2"
        single=cells.dtype == np.float32,
        gaps=gaps,
    )
    return replace(column, origin=origin, blank=0 if gaps else int(column.levels(typical)[len(typical) // 2]))


def _origin(numbers: NDArray[Any]) -> int:
    """Return the median of large numbers, if `calibrate` would take its neighbour for a rounding error."""
    sizes = np.abs(numbers.astype(float))
    large = np.unique(numbers[(sizes > 1e9) & (sizes < 1e36)])
    if len(large) < 2:
        return 0
    below, median = large[len(large) // 2 - 1 :][:2].tolist()
    return int(median) if median - below < 4e-12 * abs(median) else 0


def _fit_categories(name: str, cells: Categories, counts: Floats) -> Column:
    rows = cells.counts(counts)
    common = [place for place in np.argsort(-rows, kind="stable")[:_MOST_CATEGORIES] if rows[place] >= _RARE]
    gaps = bool((cells.codes < 0).any())
    names = (*[BLANK] * gaps, *sorted({cells.values[place] for place in common} - {BLANK, OTHER}), OTHER)
    # pandas reads the word "None" in a file as a missing cell.
    blank = next(word for word in (BLANK, "None", OTHER) if word in names)
    return Column(
        name=name,
        size=len(names),
        value_names=names,
        blank=names.index(blank),
        other_share=float(1 - rows[common].sum() / max(rows.sum(), 1)),
        verbatim=False,
    )


def trim(column: Column, genes: Genes) -> tuple[Column, Genes]:
    """Keep only the thresholds that these genes tell apart, and rewrite the genes to suit.

    A column that is tested keeps its categories, so that it can tell which are unseen.
    """
    is_tested = (genes != column.size - 1).any()
    if is_tested and (column.values or column.thresholds is None):
        return column, genes
    if column.thresholds is None:
        return Column(name=column.name, size=1, value_names=(OTHER,)), np.zeros_like(genes)
    column, genes, levels = coarsen(column, genes, column.gaps)
    return replace(column, blank=int(levels[column.blank]), origin=column.origin if is_tested else 0), genes
