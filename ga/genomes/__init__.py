"""Genomes: what a solution looks like, and how it is stored as a row of genes."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ga.arrays import Floats, Genes, solutions
from ga.kernels.sampling import numpy_generator, shuffle_rows, uniforms
from ga.support.checks import MAX_LENGTH, check_integer, check_names, check_number
from ga.support.rng import Rng

REAL, INTEGER, CHOICE = range(3)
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


_MAX_BITS = 52  # a float64 holds no finer grid


class Coded(Bits):
    """Parameters that each take `bits` bits, most significant first, and span their (low, high) pair evenly.

    Operators see the bits, and objectives the parameters. `bits` is one number, or one a parameter.
    In `gray` code, neighbouring values differ in one bit.
    """

    def __init__(self, bounds: Any, bits: ArrayLike = 16, *, gray: bool = False) -> None:
        self.parameters, self.gray = Reals(bounds), gray
        if np.ndim(bits) and np.shape(bits) != (self.parameters.length,):
            raise ValueError(
                f"bits must be one number, or one for each of {self.parameters.length} parameters"
            )
        self.bits = np.broadcast_to(bits, self.parameters.length)
        for count in np.unique(self.bits).tolist():
            check_integer("bits", count, 1, _MAX_BITS)
        super().__init__(int(self.bits.sum()))
        ends = self.bits.cumsum(dtype=np.int64)
        self._starts, self._top = ends - self.bits, 2.0**self.bits - 1
        self._shifts = ends.repeat(self.bits) - 1 - np.arange(self.length)

    def __repr__(self) -> str:
        bounds = np.column_stack([self.parameters.low, self.parameters.high]).tolist()
        return f"Coded({bounds}, bits={self.bits.tolist()}, gray={self.gray})"

    def __eq__(self, other: object) -> bool:
        return repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(repr(self))

    def decode(self, genes: Genes) -> Floats:
        levels = np.add.reduceat(np.asarray(genes, np.int64) << self._shifts, self._starts, axis=-1)
        if self.gray:
            for shift in (1, 2, 4, 8, 16, 32):
                levels ^= levels >> shift
        low, high = self.parameters.low, self.parameters.high
        values: Floats = np.minimum(low + levels * (high - low) / self._top, high)
        return values

    def encode(self, values: Any, name: str = "values") -> Genes:
        """Return the strings, one a row, that lie nearest to the parameters."""
        shares = (self.parameters.checked(values, name) - self.parameters.low) / self.parameters.widths
        levels = np.rint(shares * self._top).astype(np.int64)
        if self.gray:
            levels ^= levels >> 1
        genes: Genes = (levels.repeat(self.bits, axis=1) >> self._shifts & 1).astype(np.int8)
        return genes


@dataclass(frozen=True)
class Real:
    """A real from `low` to `high`. With `log`, every decade gets the same attention."""

    low: float
    high: float
    _: KW_ONLY
    log: bool = False
    kind: ClassVar[int] = REAL

    def __post_init__(self) -> None:
        _check_range(self.low, self.high)
        if self.log and self.low <= 0:
            raise ValueError(f"low must be positive on a log scale, not {self.low!r}")

    def bounds(self) -> tuple[float, float]:
        return self.gene(self.low), self.gene(self.high)

    def gene(self, value: Any) -> float:
        check_number("it", value, self.low, self.high)
        return math.log(value) if self.log else float(value)

    def values(self, genes: Floats) -> NDArray[Any]:
        return np.clip(np.exp(genes), self.low, self.high) if self.log else genes


@dataclass(frozen=True)
class Integer:
    """An integer from `low` to `high`, both included."""

    low: int
    high: int
    kind: ClassVar[int] = INTEGER

    def __post_init__(self) -> None:
        _check_range(self.low, self.high)

    def bounds(self) -> tuple[float, float]:
        return self.low, self.high

    def gene(self, value: Any) -> float:
        check_number("it", value, self.low, self.high)
        if value != round(value):
            raise ValueError(f"it must be a whole number, not {value!r}")
        return float(value)

    def values(self, genes: Floats) -> NDArray[Any]:
        return genes.astype(np.int64)


@dataclass(frozen=True)
class Choice:
    """One of a list of options, which may be any objects. Its gene is the option's index."""

    options: Sequence[Any]
    kind: ClassVar[int] = CHOICE

    def __post_init__(self) -> None:
        # A set is refused because its order, and so a seeded run, may differ between processes.
        if (
            isinstance(self.options, str)
            or not isinstance(self.options, Sequence | np.ndarray)
            or not len(self.options)
        ):
            raise ValueError(f"options must be a list of one or more values, not {self.options!r}")
        object.__setattr__(self, "options", tuple(self.options))

    def bounds(self) -> tuple[float, float]:
        return 0, len(self.options) - 1

    def gene(self, value: Any) -> float:
        if value not in self.options:
            raise ValueError(f"{value!r} is not one of {self.options}")
        return self.options.index(value)

    def values(self, genes: Floats) -> NDArray[Any]:
        return np.fromiter(self.options, object)[genes.astype(np.int64)]


class Mixed(Numbers):
    """Named variables, as in `Mixed(rate=Real(0, 1), depth=Integer(1, 9), kind=Choice(["a", "b"]))`.

    A solution is a dict. Many solutions are a structured array, with a field for each variable.
    """

    def __init__(self, /, **variables: Real | Integer | Choice) -> None:
        if not variables:
            raise ValueError("Mixed needs at least one variable")
        for name, variable in variables.items():
            if not isinstance(variable, Real | Integer | Choice):
                raise ValueError(f"{name} must be a ga.Real, ga.Integer or ga.Choice, not {variable!r}")
        self.variables = variables
        super().__init__(
            [each.bounds() for each in variables.values()], [each.kind for each in variables.values()]
        )

    def __repr__(self) -> str:
        return f"Mixed({', '.join(f'{name}={variable}' for name, variable in self.variables.items())})"

    def decode(self, genes: Genes) -> NDArray[Any]:
        columns = {
            name: each.values(genes[:, place]) for place, (name, each) in enumerate(self.variables.items())
        }
        values = np.empty(len(genes), [(name, column.dtype) for name, column in columns.items()])
        for name, column in columns.items():
            values[name] = column
        return values

    def encode(self, values: Any, name: str) -> Genes:
        if isinstance(values, np.ndarray) and values.dtype.names:
            values = solutions(values)
        rows = []
        for solution in [values] if isinstance(values, Mapping) else values:
            if not isinstance(solution, Mapping) or len(solution) != self.length:
                raise ValueError(
                    f"{name} must be a dict of {', '.join(self.variables)}, or a list of such dicts"
                )
            check_names("variable", solution, self.variables)
            rows.append([self._gene(key, solution[key], name) for key in self.variables])
        return self.checked(rows, name)

    def _gene(self, variable: str, value: Any, source: str) -> float:
        try:
            return self.variables[variable].gene(value)
        except ValueError as error:
            raise ValueError(f"variable {variable!r} of {source}: {error}") from None

    def canonical(self, genes: Genes) -> Genes:
        """Neighbouring logarithms can stand for one value."""
        columns = zip(self.variables.values(), genes.T, strict=True)
        return np.column_stack([each.values(own) if isinstance(each, Real) else own for each, own in columns])


def _check_range(low: float, high: float) -> None:
    check_number("low", low)
    check_number("high", high, low)
