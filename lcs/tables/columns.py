"""The detectors of a table: how the cells of each column become levels, and how a test of them reads."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lcs.arrays import Floats, Genes, Ints, Levels
from lcs.detectors.calibration import calibrate
from lcs.detectors.features import MAX_THRESHOLDS, Feature
from lcs.population.store import accepts, all_but, pack

MISSING, OTHER = "(missing)", "(other)"  # levels of a column of categories; it always has the second
_RARE = 3  # a category with fewer rows counts as `OTHER`, so that no model names a single row
_MOST_CATEGORIES = 250
_QUANTILES = 2_048
_SAMPLE = 200_000  # rows suffice to place thresholds
_GAP = -1e308  # the threshold that sets missing numbers apart


class Categories(NamedTuple):
    """A column of words."""

    codes: Ints  # places among the names; -1 for a missing cell
    names: Sequence[str]


Cells: TypeAlias = Categories | NDArray[Any]  # an array holds numbers, with NaN for a missing one


def take(cells: Cells, rows: Any) -> Cells:
    return cells._replace(codes=cells.codes[rows]) if isinstance(cells, Categories) else cells[rows]


class Test(NamedTuple):
    """What a gene asks of a cell: a number in a range, or a word that is in a list, or not in it."""

    missing: bool  # whether a missing cell passes
    above: float | None = None
    at_most: float | None = None
    words: tuple[str, ...] | None = None
    negated: bool = False  # with no words, only a missing number passes


@dataclass(frozen=True, kw_only=True)
class Column(Feature):
    """A feature that reads a column. With `thresholds` it takes numbers, and without them, categories.

    Attributes
    ----------
    gaps
        Whether some numbers were missing. They then have level 0 to themselves.
    blank
        The level of a missing cell. In a column that had none, this is the median's, or `OTHER`.
    """

    gaps: bool = False
    blank: int = 0

    def levels(self, cells: Cells) -> Levels:
        if isinstance(cells, Categories):
            known = {name: level for level, name in enumerate(self.value_names)}
            by_code = [*(known.get(name, known[OTHER]) for name in cells.names), self.blank]
            return np.array(by_code, np.uint16)[cells.codes]
        levels = np.searchsorted(self.cuts, cells).astype(np.uint16).clip(int(self.gaps), None)
        levels[np.isnan(cells)] = self.blank
        return levels

    def test(self, low: int, high: int) -> Test:
        passes = accepts(pack(low, high), np.arange(self.size))
        missing = bool(passes[self.blank])
        if self.thresholds is None:
            negated = bool(passes[self.value_names.index(OTHER)])
            words = {self.value_names[level] for level in np.flatnonzero(passes != negated)} - {MISSING}
            return Test(missing, words=tuple(sorted(words)), negated=negated)
        if self.gaps and not high:
            return Test(missing, negated=True)
        above = self.cuts[low - 1] if low > self.gaps else None
        return Test(missing, above, self.cuts[high] if high < self.size - 1 else None)

    def describe(self, low: int, high: int) -> str:
        if (low, high) == (0, self.size - 1):
            return ""
        test = self.test(low, high)
        if test.words is not None:
            words = [*test.words, *[MISSING] * (test.missing != test.negated)]
            if len(words) == 1:
                return f"{self.name} {'!=' if test.negated else '='} {words[0]}"
            return f"{self.name} {'not in' if test.negated else 'in'} {{{', '.join(words)}}}"
        if test.above is None and test.at_most is None:
            return f"{self.name} {'=' if test.missing else '!='} {MISSING}"
        words_of_range = super().describe(low if test.above is not None else 0, high)
        return f"({words_of_range} or missing)" if self.gaps and test.missing else words_of_range

    def in_order_of(self, means: Floats) -> tuple[Column, Levels]:
        """Line the categories up by a number for each, so that a range is a set. Give the new levels too."""
        order = np.argsort(means, kind="stable")
        names = tuple(self.value_names[level] for level in order)
        ranked = replace(self, value_names=names, ordered=True, blank=names.index(self.label(self.blank)))
        return ranked, np.argsort(order).astype(np.uint16)


def fit_column(name: str, cells: Cells, weights: Floats, levels: int) -> Column:
    """Make the detector for these cells, which count by their weights, all above 0."""
    if isinstance(cells, Categories):
        counts = np.bincount(cells.codes + 1, minlength=len(cells.names) + 1)[1:]
        common = sorted((-count, word) for word, count in zip(cells.names, counts.tolist(), strict=True))
        kept = {word for count, word in common[:_MOST_CATEGORIES] if -count >= _RARE} - {MISSING, OTHER}
        gaps = bool((cells.codes < 0).any())
        names = (*[MISSING] * gaps, *sorted(kept), OTHER)
        return Column(name=name, size=len(names), value_names=names, blank=0 if gaps else len(names) - 1)
    gaps, single, stride = bool(np.isnan(cells).any()), cells.dtype == np.float32, len(cells) // _SAMPLE + 1
    finite = np.isfinite(cells[::stride])
    values, places = np.unique(cells[::stride][finite].astype(np.float64), return_inverse=True)
    typical, cuts = np.zeros(1), tuple[float, ...]()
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
        single=single,
        gaps=gaps,
    )
    return column if gaps else replace(column, blank=int(column.levels(typical)[len(typical) // 2]))


def trim(column: Column, genes: Genes) -> tuple[Column, Genes]:
    """Keep only the thresholds and categories that these genes tell apart, and rewrite the genes to suit."""
    different, places = np.unique(genes, return_inverse=True)
    passes = accepts(different[:, None], np.arange(column.size))
    if column.thresholds is None:
        told = (passes != passes[:, [column.value_names.index(OTHER)]]).any(axis=0)
        kept = np.flatnonzero(told | np.isin(column.value_names, [MISSING, OTHER]))
        names = tuple(column.value_names[level] for level in kept)
        column = replace(
            column, size=len(kept), value_names=names, blank=names.index(column.label(column.blank))
        )
    elif column.values and not passes.all():
        return column, genes
    else:
        told = (passes[:, 1:] != passes[:, :-1]).any(axis=0)
        told[: column.gaps] = True
        kept, cuts = np.flatnonzero([True, *told]), tuple(np.array(column.thresholds)[told].tolist())
        column = replace(
            column, size=len(kept), thresholds=cuts, values=(), blank=int(told[: column.blank].sum())
        )
    passes = passes[:, kept]
    low, high = passes.argmax(axis=1), len(kept) - 1 - passes[:, ::-1].argmax(axis=1)
    rewritten = np.where(
        passes.sum(axis=1) > high - low, pack(low, high), all_but(passes.argmin(axis=1), len(kept))
    )
    return column, rewritten.astype(np.uint32)[places]
