"""Several real parameters coded in one string of bits."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ga.arrays import Floats, Genes
from ga.genomes.kinds import Bits, Reals
from ga.support.checks import check_integer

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
