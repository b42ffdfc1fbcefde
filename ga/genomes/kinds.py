"""Genomes: what a solution looks like, and how it is stored as a row of genes."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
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

    @property
    @abstractmethod
    def solutions(self) -> float:
        """The number of different solutions, or infinity if there are too many to try them all."""

    def canonical(self, genes: Genes) -> Genes:
        """Return rows that are equal whenever the solutions are."""
        return genes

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
            raise ValueError(f"{name} must hold only {self.allowed}, but {self.fault(rows)}")
        return rows.astype(self.dtype, order="C")

    @abstractmethod
    def fault(self, genes: Genes) -> str:
        """Name the first gene that is not allowed."""

    def repaired(self, genes: ArrayLike, name: str) -> Genes:
        """Like `checked`, but first move each gene to the nearest allowed value, if there is one."""
        return self.checked(genes, name)

    def diversity(self, genes: Genes) -> float:
        """Return the share of genes that differ between one member and the next: 0 when all are alike."""
        return float((genes != np.roll(genes, 1, axis=0)).mean())


def _first(wrong: NDArray[np.bool_], genes: Genes) -> tuple[int, str]:
    """Return the place of the first wrong gene, and its description."""
    row, place = np.argwhere(wrong)[0].tolist()
    return place, f"variable {place}{f' of solution {row}' * (len(genes) > 1)} is {genes[row, place]:.15g}"


def _count(choices: Iterable[float]) -> float:
    """Multiply, as long as the product is within reach."""
    product = 1.0
    for count in choices:
        if (product := product * count) > 1e12:
            return math.inf
    return product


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

    def fault(self, genes: Genes) -> str:
        return _first((genes != 0) & (genes != 1), genes)[1]

    @cached_property
    def solutions(self) -> float:
        return _count(2 for _ in range(self.length))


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

    def fault(self, genes: Genes) -> str:
        row = next(row for row in genes if not self.holds(row[np.newaxis]))
        return f"{np.setdiff1d(np.arange(self.length), row)[0]} is missing"

    @cached_property
    def solutions(self) -> float:
        return _count(range(1, self.length + 1))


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
        self.free = np.flatnonzero(~self.whole & (self.high > self.low))  # the reals that can move
        # Methods that run up against a bound stop just short of it, where a logarithm is still finite.
        margin = np.maximum(1e-15 * self.widths, np.spacing(np.maximum(-self.low, self.high)))
        margin = np.where(4 * margin < self.high - self.low, margin, 0.0)
        self.interior = np.array([self.low + margin, self.high - margin])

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
        return not self._wrong(genes).any()

    def fault(self, genes: Genes) -> str:
        place, text = _first(self._wrong(genes), genes)
        kind = "a whole number" if self.whole[place] else "a number"
        return f"{text}, not {kind} from {self.low[place]:.15g} to {self.high[place]:.15g}"

    def _wrong(self, genes: Genes) -> Any:
        return ~((genes >= self.low) & (genes <= self.high)) | (self.whole & (genes != np.rint(genes)))

    @cached_property
    def solutions(self) -> float:
        return _count(np.where(self.whole | (self.low == self.high), self.high - self.low + 1, math.inf))

    def repaired(self, genes: ArrayLike, name: str) -> Genes:
        rows = np.clip(numeric_rows(genes, self.length, name), self.low, self.high)
        self.snap(rows)
        return self.checked(rows, name)

    def diversity(self, genes: Genes) -> float:
        """Return the mean distance between one member's genes and the next's, as a share of their range."""
        return float((np.abs(genes - np.roll(genes, 1, axis=0)) / self.widths).mean())


class Reals(Numbers):
    """Real numbers, each between its (low, high) pair. Equal bounds fix a variable.

    Where `integrality` is true, a variable takes only the whole numbers between its bounds.
    """

    def __init__(self, bounds: Any, integrality: ArrayLike | None = None) -> None:
        low, high = read_bounds(bounds)
        whole = np.asarray(False if integrality is None else integrality)
        if whole.shape not in ((), (1,), low.shape) or not np.isin(whole, (0, 1)).all():
            raise ValueError(f"integrality must be True or False for each of the {len(low)} variables")
        low, high = np.where(whole, (np.ceil(low), np.floor(high)), (low, high))
        if (low > high).any():
            raise ValueError(f"the bounds of variable {(low > high).argmax()} hold no whole number")
        super().__init__(np.column_stack([low, high]), np.where(whole, INTEGER, REAL))

    def __repr__(self) -> str:
        integrality = f", integrality={self.whole.tolist()}" if self.whole.any() else ""
        return f"{super().__repr__()[:-1]}{integrality})"

    def decode(self, genes: Genes) -> Floats:
        return genes.copy()


class Integers(Numbers):
    """Integers, each between its (low, high) pair, both included."""

    def __init__(self, bounds: Any) -> None:
        super().__init__(bounds, INTEGER)


def as_genome(genome: Any, integrality: ArrayLike | None = None) -> Genome:
    """Let bounds stand for `Reals`."""
    if integrality is not None and isinstance(genome, Reals):
        genome = np.column_stack([genome.low, genome.high])
    if integrality is not None and isinstance(genome, Genome):
        raise ValueError(f"integrality goes with bounds, not with a {type(genome).__name__} genome")
    return genome if isinstance(genome, Genome) else Reals(genome, integrality)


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
