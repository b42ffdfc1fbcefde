"""Genomes: what a solution looks like, and how it is stored as a row of genes."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ga.arrays import Floats, Genes
from ga.kernels.numbers import INTEGER, REAL
from ga.kernels.sampling import numpy_generator, shuffle_rows, uniforms
from ga.support.checks import MAX_LENGTH, check_integer
from ga.support.rng import Rng

MAX_REAL = 1e150  # so that the square of a width is finite
MAX_INTEGER = 1e15  # so that a float64 gene holds every integer, and the halves between them


class Genome(ABC):
    """A search space. Operators see its genes; objectives see the values that those decode to."""

    length: int
    dtype: ClassVar[type[np.generic]]
    allowed: ClassVar[str]

    @abstractmethod
    def random(self, count: int, rng: Rng) -> Genes:
        """Draw `count` genomes uniformly."""

    @abstractmethod
    def holds(self, genes: Genes) -> bool:
        """Tell whether every row of numbers is a valid genome."""

    def decode(self, genes: Genes) -> NDArray[Any]:
        """Return the rows' values in a new array. Whole numbers are int64, so that sums do not overflow."""
        return genes.astype(np.int64)

    def encode(self, values: Any, name: str) -> Genes:
        """Return the genes of one solution or of several. `name` says in errors where they came from."""
        return self.checked(values, name)

    def checked(self, genes: ArrayLike, name: str) -> Genes:
        """Return a copy of genes from outside, in the form that kernels rely on."""
        rows = numeric_rows(genes, self.length, name)
        if not self.holds(rows):
            raise ValueError(f"{name} must hold only {self.allowed}")
        return rows.astype(self.dtype, order="C")

    def repaired(self, genes: ArrayLike, name: str) -> Genes:
        """Like `checked`, but first move each gene to the nearest allowed value, if there is one."""
        return self.checked(genes, name)

    def diversity(self, genes: Genes) -> float:
        """Return the share of genes that differ between one member and the next: 0 when all are alike."""
        return float((genes != np.roll(genes, 1, axis=0)).mean())


def numeric_rows(values: ArrayLike, length: int, name: str) -> Floats:
    try:
        rows = np.atleast_2d(np.asarray(values, dtype=np.float64))
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be rows of {length} numbers") from None
    if rows.ndim != 2 or rows.shape[1] != length:
        raise ValueError(f"{name} must be rows of {length} numbers, not of shape {np.shape(values)}")
    return rows


@dataclass(frozen=True)
class Bits(Genome):
    """A string of `length` zeros and ones."""

    length: int
    dtype = np.int8
    allowed = "0 and 1"

    def __post_init__(self) -> None:
        check_integer("length", self.length, 1, MAX_LENGTH)

    def random(self, count: int, rng: Rng) -> Genes:
        return numpy_generator(rng).integers(2, size=(count, self.length), dtype=np.int8)

    def holds(self, genes: Genes) -> bool:
        return bool(((genes == 0) | (genes == 1)).all())


@dataclass(frozen=True)
class Permutation(Genome):
    """An ordering of the integers from 0 to `length` − 1."""

    length: int
    dtype = np.int64
    allowed = "permutations, each listing every index from 0 once"

    def __post_init__(self) -> None:
        check_integer("length", self.length, 1, MAX_LENGTH)

    def random(self, count: int, rng: Rng) -> Genes:
        genes = np.tile(np.arange(self.length, dtype=np.int64), (count, 1))
        shuffle_rows(genes, rng)
        return genes

    def holds(self, genes: Genes) -> bool:
        return bool((np.sort(genes, axis=1) == np.arange(self.length)).all())


class Numbers(Genome):
    """The base of genomes whose genes are numbers between bounds, some of them perhaps whole."""

    dtype = np.float64
    allowed = "values within the bounds, and whole numbers for integer variables"

    def __init__(self, bounds: Any, kind: ArrayLike) -> None:
        self.low, self.high = read_bounds(bounds)
        self.length = len(self.low)
        kinds = np.full(self.length, kind)
        self.whole = kinds != REAL
        ends = np.concatenate([self.low[self.whole], self.high[self.whole]])
        if (ends != np.rint(ends)).any() or (np.abs(ends) > MAX_INTEGER).any():
            raise ValueError(f"the bounds of an integer must be whole numbers within ±{MAX_INTEGER:g}")
        self.widths = np.where(self.high > self.low, self.high - self.low, 1.0)  # safe to divide by
        self._rounds = bool(self.whole.any())
        # The box that operators work in. It gives an integer's end values as much room as the others.
        self.box = np.array([self.low - 0.5 * self.whole, self.high + 0.5 * self.whole, kinds])

    def __repr__(self) -> str:
        pairs = np.column_stack([self.low, self.high])
        if (pairs == pairs[0]).all():
            return f"{type(self).__name__}([{tuple(pairs[0].tolist())}] * {self.length})"
        return f"{type(self).__name__}({pairs.tolist()})"

    def random(self, count: int, rng: Rng) -> Genes:
        low, high, _ = self.box
        genes: Genes = np.minimum(low + uniforms((count, self.length), rng) * (high - low), high)
        self.snap(genes)
        return genes

    def snap(self, genes: Genes) -> None:
        """Move genes that lie in `box` to the nearest allowed value, in place."""
        if self._rounds:
            np.rint(genes, out=genes, where=self.whole)
            np.clip(genes, self.low, self.high, out=genes)

    def holds(self, genes: Genes) -> bool:
        inside = (genes >= self.low) & (genes <= self.high)
        return bool((inside & (~self.whole | (genes == np.rint(genes)))).all())

    def repaired(self, genes: ArrayLike, name: str) -> Genes:
        rows = np.clip(numeric_rows(genes, self.length, name), self.low, self.high)
        self.snap(rows)
        return self.checked(rows, name)

    def diversity(self, genes: Genes) -> float:
        """Return the mean distance between one member's genes and the next's, as a share of their range."""
        return float((np.abs(genes - np.roll(genes, 1, axis=0)) / self.widths).mean())


class Reals(Numbers):
    """Real numbers, each between its (low, high) pair. Equal bounds fix a variable."""

    def __init__(self, bounds: Any) -> None:
        super().__init__(bounds, REAL)

    def decode(self, genes: Genes) -> Floats:
        return genes.copy()


class Integers(Numbers):
    """Integers, each between its (low, high) pair, both included."""

    def __init__(self, bounds: Any) -> None:
        super().__init__(bounds, INTEGER)


def as_genome(genome: Any) -> Genome:
    """Let bounds stand for `Reals`."""
    return genome if isinstance(genome, Genome) else Reals(genome)


def read_bounds(bounds: Any) -> tuple[Floats, Floats]:
    """Return the lows and highs of (low, high) pairs, or of a `scipy.optimize.Bounds`."""
    if hasattr(bounds, "lb"):
        bounds = np.column_stack([bounds.lb, bounds.ub])
    low, high = numeric_rows(bounds, 2, "bounds").T.copy()
    check_integer("the number of variables", len(low), 1, MAX_LENGTH)
    for wrong, cause in [
        (~(np.maximum(np.abs(low), np.abs(high)) <= MAX_REAL), f"must be finite, within ±{MAX_REAL:g}"),
        (low > high, "are reversed"),
    ]:
        if wrong.any():
            first = int(wrong.argmax())
            raise ValueError(f"the bounds of variable {first} {cause}: ({low[first]:g}, {high[first]:g})")
    return low, high
