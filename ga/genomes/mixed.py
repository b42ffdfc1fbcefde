"""A genome of named variables: reals, integers and choices."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ga.arrays import Floats, Genes, solutions
from ga.genomes.kinds import Numbers
from ga.kernels.numbers import CHOICE, INTEGER, REAL
from ga.support.checks import check_names, check_number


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
