"""Genomes: what a solution looks like, and how it is stored as a row of genes."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ga.arrays import Floats, Genes, solutions
from ga.kernels import Rng, numpy_generator, shuffle_rows, uniforms
from ga.support.checks import MAX_LENGTH, check_integer, check_number

REAL, INTEGER, CHOICE = range(3)  # the kinds of number that a gene can be
MAX_REAL = 1e150  # so that the square of a width is finite
MAX_INTEGER = 1e15  # so that a float64 gene holds every integer, and the halves between them
MAX_BITS = 52  # of a coded parameter; a float64 holds no finer grid


class Genome(ABC):
    """A search space. Operators see its genes; objectives see the values that those decode to."""

    length: int
    size: Any  # the number of different solutions; exact only if a search could try them all
    dtype: Any
    allowed: str  # the valid genes, in words

    @abstractmethod
    def random(self, count: int, rng: Rng) -> Genes:
        """Draw `count` genomes uniformly."""

    @abstractmethod
    def fault(self, genes: Genes) -> str:
        """Describe the first gene that is not allowed. The text is empty if every row is valid."""

    def canonical(self, genes: Genes) -> Genes:
        """Return rows that are equal whenever the solutions are."""
        return genes

    def decode(self, genes: Genes) -> NDArray[Any]:
        """Return the rows' values in a new array. Whole numbers are int64, so that sums do not overflow."""
        return genes.astype(np.int64)

    def encode(self, values: Any, name: str) -> Genes:
        """Return the genes of one solution or of several. `name` says in errors where they came from."""
        return self.checked(values, name)

    def checked(self, genes: ArrayLike, name: str, nearest: bool = False) -> Genes:
        """Return a copy of genes from outside, in the form that kernels rely on.

        With `nearest`, a genome of numbers first moves each gene to the nearest allowed value.
        """
        rows = _numeric_rows(genes, self.length, name)
        if nearest and isinstance(self, Numbers):
            rows = self.nearest(rows)
        if fault := self.fault(rows):
            raise ValueError(f"{name} must hold only {self.allowed}, but {fault}")
        return rows.astype(self.dtype, order="C")

    def diversity(self, genes: Genes) -> float:
        """Return the share of genes that differ between one member and the next: 0 when all are alike."""
        return float((genes != np.roll(genes, 1, axis=0)).mean())


class _Discrete(Genome):
    def __init__(self, length: int) -> None:
        check_integer("length", length, 1, MAX_LENGTH)
        self.length = length

    def __repr__(self) -> str:
        return f"{type(self).__name__}(length={self.length})"


class Bits(_Discrete):
    """A string of `length` zeros and ones."""

    dtype = np.int8
    allowed = "0 and 1"

    def random(self, count: int, rng: Rng) -> Genes:
        return numpy_generator(rng).integers(2, size=(count, self.length), dtype=np.int8)

    def fault(self, genes: Genes) -> str:
        return _first_fault(genes, genes > 0)

    @cached_property
    def size(self) -> float:
        return 2.0 ** min(self.length, 64)


class Permutation(_Discrete):
    """An ordering of the integers from 0 to `length` − 1."""

    dtype = np.int64
    allowed = "permutations, each listing every index from 0 once"

    def random(self, count: int, rng: Rng) -> Genes:
        genes = np.tile(np.arange(self.length), (count, 1))
        shuffle_rows(genes, rng)
        return genes

    def fault(self, genes: Genes) -> str:
        items = np.arange(self.length)
        wrong = genes[(np.sort(genes) != items).any(axis=1)]
        return f"{np.setdiff1d(items, wrong[0])[0]} is missing" if len(wrong) else ""

    @cached_property
    def size(self) -> float:
        return math.factorial(min(self.length, 20))


class Numbers(Genome):
    """The base of genomes whose genes are numbers between bounds, some of them perhaps whole.

    Attributes
    ----------
    bounds : (length, 2)
    widths
        Each gene's range, or 1 where it has none, so that it is safe to divide by.
    box : (3, length)
        The lows, highs and kinds that operators work with. An integer's range is half a unit wider at each
        end, so that its end values are as likely as the others.
    free
        The places of the reals that are not fixed.
    interior : (2, length)
        Lows and highs just inside the bounds, where a logarithm or a quotient is still finite.
    """

    dtype = np.float64
    allowed = "values within the bounds, and whole numbers for integer variables"

    def __init__(self, bounds: Any, kind: ArrayLike) -> None:
        self.bounds = _read_bounds(bounds)
        self.low, self.high = low, high = self.bounds.T.copy()
        self.length = len(low)
        kinds = np.full(self.length, kind)
        self.whole = whole = kinds != REAL
        ends = self.bounds[whole]
        if ((ends != np.rint(ends)) | (abs(ends) > MAX_INTEGER)).any():
            raise ValueError(f"the bounds of an integer must be whole numbers within ±{MAX_INTEGER:g}")
        self.any_whole = whole.any()
        self.widths = np.where(high > low, high - low, 1.0)
        self.box = np.array([low - 0.5 * whole, high + 0.5 * whole, kinds])
        self.free = np.flatnonzero(~whole & (high > low))
        self.size = math.inf if len(self.free) else math.prod((high - low + 1).tolist())
        margin = np.maximum(1e-15 * self.widths, np.spacing(np.maximum(-low, high)))
        margin[4 * margin >= high - low] = 0.0
        self.interior = np.array([low + margin, high - margin])

    def __repr__(self) -> str:
        pairs = self.bounds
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
        if self.any_whole:
            np.rint(genes, out=genes, where=self.whole)
            np.clip(genes, self.low, self.high, out=genes)

    def fault(self, genes: Genes) -> str:
        return _first_fault(genes, self.nearest(genes))

    def nearest(self, genes: Genes) -> Genes:
        genes = genes.clip(self.low, self.high)
        self.snap(genes)
        return genes

    def diversity(self, genes: Genes) -> float:
        """Return the mean distance between one member's genes and the next's, as a share of their range."""
        return float((abs(genes - np.roll(genes, 1, axis=0)) / self.widths).mean())


class Reals(Numbers):
    """Real numbers, each between its (low, high) pair. Equal bounds fix a variable.

    Where `integrality` is true, a variable takes only the whole numbers between its bounds.
    """

    def __init__(self, bounds: Any, integrality: Any = None) -> None:
        low, high = _read_bounds(bounds).T
        whole = np.asarray(integrality, bool)
        if whole.size not in (1, len(low)):
            raise ValueError(f"integrality must be True or False for each of the {len(low)} variables")
        low, high = ends = np.where(whole, (np.ceil(low), np.floor(high)), (low, high))
        if (low > high).any():
            raise ValueError(f"the bounds of variable {(low > high).argmax()} hold no whole number")
        super().__init__(ends.T, np.where(whole, INTEGER, REAL))

    def __repr__(self) -> str:
        integrality = f", integrality={self.whole.tolist()}" if self.any_whole else ""
        return f"{super().__repr__()[:-1]}{integrality})"

    def decode(self, genes: Genes) -> Floats:
        return genes.copy()


class Integers(Numbers):
    """Integers, each between its (low, high) pair, both included."""

    def __init__(self, bounds: Any) -> None:
        super().__init__(bounds, INTEGER)


class Coded(Bits):
    """Parameters that each take `bits` bits, most significant first, and span their (low, high) pair evenly.

    Operators see the bits, and objectives the parameters. `bits` is one number, or one a parameter.
    In `gray` code, neighbouring values differ in one bit.
    """

    def __init__(self, bounds: Any, bits: ArrayLike = 16, *, gray: bool = False) -> None:
        self.parameters = Reals(bounds)
        self.gray = gray
        count = self.parameters.length
        if np.size(bits) not in (1, count):
            raise ValueError(f"bits must be one number, or one for each of {count} parameters")
        self.bits = bits = np.full(count, bits)
        for width in bits.tolist():
            check_integer("bits", width, 1, MAX_BITS)
        ends = bits.cumsum(dtype=int)
        super().__init__(int(ends[-1]))
        self._starts = ends - bits
        self._top = 2.0**bits - 1  # each parameter's highest level
        self._shifts = ends.repeat(bits) - 1 - np.arange(self.length)

    def __repr__(self) -> str:
        return f"Coded({self.parameters.bounds.tolist()}, bits={self.bits.tolist()}, gray={self.gray})"

    def decode(self, genes: Genes) -> Floats:
        levels = np.add.reduceat(np.asarray(genes, np.int64) << self._shifts, self._starts, axis=-1)
        if self.gray:
            for shift in (1, 2, 4, 8, 16, 32):
                levels ^= levels >> shift
        low, high = self.parameters.bounds.T
        return np.minimum(low + levels * (high - low) / self._top, high)  # type: ignore[no-any-return]

    def encode(self, values: Any, name: str = "values") -> Genes:
        """Return the strings, one a row, that lie nearest to the parameters."""
        reals = self.parameters
        levels = np.rint((reals.checked(values, name) - reals.low) / reals.widths * self._top).astype(int)
        if self.gray:
            levels ^= levels >> 1
        return np.asarray(levels.repeat(self.bits, axis=1) >> self._shifts & 1, np.int8)


@dataclass(frozen=True)
class _Range:
    low: float
    high: float

    def __post_init__(self) -> None:
        check_number("low", self.low)
        check_number("high", self.high, self.low)

    def bounds(self) -> tuple[float, float]:
        return self.gene(self.low), self.gene(self.high)

    def gene(self, value: Any, name: str = "") -> Any:
        check_number(name, value, self.low, self.high)
        return value

    def values(self, genes: Floats) -> Genes:
        return genes


@dataclass(frozen=True)
class Real(_Range):
    """A real from `low` to `high`. With `log`, every decade gets the same attention."""

    log: bool = False
    kind = REAL
    dtype = float

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.log and self.low <= 0:
            raise ValueError(f"low must be positive on a log scale, not {self.low!r}")

    def gene(self, value: Any, name: str = "") -> Any:
        value = super().gene(value, name)
        return math.log(value) if self.log else value

    def values(self, genes: Floats) -> Genes:
        return np.clip(np.exp(genes), self.low, self.high) if self.log else genes


class Integer(_Range):
    """An integer from `low` to `high`, both included."""

    kind = INTEGER
    dtype = np.int64

    def gene(self, value: Any, name: str = "each bound of an integer") -> Any:
        if super().gene(value, name) % 1:
            raise ValueError(f"{name} must be a whole number, not {value!r}")
        return value


@dataclass(frozen=True)
class Choice:
    """One of a list of options, which may be any objects. Its gene is the option's index."""

    options: Sequence[Any]
    kind = CHOICE
    dtype = object

    def __post_init__(self) -> None:
        options = self.options
        # A set is refused because its order, and so a seeded run, may differ between processes.
        if isinstance(options, str) or not isinstance(options, Sequence | np.ndarray) or not len(options):
            raise ValueError(f"options must be a list of one or more values, not {options!r}")
        object.__setattr__(self, "options", tuple(options))

    def bounds(self) -> tuple[float, float]:
        return 0, len(self.options) - 1

    def gene(self, value: Any, name: str) -> int:
        if value not in self.options:
            raise ValueError(f"{name} must be one of {self.options}, not {value!r}")
        return self.options.index(value)

    def values(self, genes: Floats) -> Genes:
        return np.fromiter(self.options, object)[genes.astype(np.int64)]


class Mixed(Numbers):
    """Named variables, as in `Mixed(rate=Real(0, 1), depth=Integer(1, 9), kind=Choice(["a", "b"]))`.

    A solution is a dict. Many solutions are a structured array, with a field for each variable.
    """

    def __init__(self, /, **variables: Real | Integer | Choice) -> None:
        if not variables:
            raise ValueError("Mixed needs at least one variable")
        for name, variable in variables.items():
            if not isinstance(variable, _Range | Choice):
                raise ValueError(f"{name} must be a ga.Real, ga.Integer or ga.Choice, not {variable!r}")
        self.variables = variables
        columns = variables.values()
        super().__init__([each.bounds() for each in columns], [each.kind for each in columns])

    def __repr__(self) -> str:
        variables = ", ".join(f"{name}={variable}" for name, variable in self.variables.items())
        return f"Mixed({variables})"

    def decode(self, genes: Genes) -> Genes:
        values = np.empty(len(genes), [(name, each.dtype) for name, each in self.variables.items()])
        for place, (name, each) in enumerate(self.variables.items()):
            values[name] = each.values(genes[:, place])
        return values

    def encode(self, values: Any, name: str) -> Genes:
        if isinstance(values, np.ndarray):
            values = solutions(values)
        rows = []
        for solution in [values] if isinstance(values, Mapping) else values:
            if not isinstance(solution, Mapping) or solution.keys() != self.variables.keys():
                raise ValueError(f"{name} must be a dict of {', '.join(self.variables)}, or a list of them")
            rows.append(
                [
                    each.gene(solution[key], f"variable {key!r} of {name}")
                    for key, each in self.variables.items()
                ]
            )
        return self.checked(rows, name)

    def canonical(self, genes: Genes) -> Genes:
        """Decode the logarithms, since two neighbouring ones can stand for one value."""
        columns = zip(self.variables.values(), genes.T, strict=True)
        return np.column_stack([each.values(own) if each.kind == REAL else own for each, own in columns])


def as_genome(genome: Any, integrality: ArrayLike | None = None) -> Genome:
    """Let bounds stand for `Reals`."""
    if not isinstance(genome, Genome):
        return Reals(genome, integrality)
    if integrality is not None:
        raise ValueError("integrality goes with bounds, not with a genome: give it to ga.Reals")
    return genome


def _read_bounds(bounds: Any) -> Floats:
    """Return a (low, high) row for each variable, from such pairs or from a `scipy.optimize.Bounds`."""
    if hasattr(bounds, "lb"):
        bounds = np.column_stack([bounds.lb, bounds.ub])
    pairs = _numeric_rows(bounds, 2, "bounds")
    check_integer("the number of variables", len(pairs), 1, MAX_LENGTH)
    for place, (low, high) in enumerate(pairs.tolist()):
        if not -MAX_REAL <= low <= high <= MAX_REAL:
            cause = "are reversed" if low > high else f"must be finite, within ±{MAX_REAL:g}"
            raise ValueError(f"the bounds of variable {place} {cause}: ({low:g}, {high:g})")
    return pairs


def _numeric_rows(values: ArrayLike, length: int, name: str) -> Floats:
    with suppress(TypeError, ValueError):
        rows = np.array(values, float, ndmin=2)
        if rows.shape[1:] == (length,):
            return rows
    raise ValueError(f"{name} must be rows of {length} numbers, not {values!r:.80}")


def _first_fault(genes: Genes, allowed: Genes) -> str:
    """Describe the first gene that differs from the allowed value nearest to it."""
    for row, place in np.argwhere(genes != allowed):
        return f"variable {place} of solution {row} is {genes[row, place]:.15g}"
    return ""
