"""Where the numbers lie in an observation or an action, and reading them into one flat array."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from lcs.arrays import Floats


@dataclass(frozen=True)
class Layout:
    """An array of some `shape`, or, with `parts`, a tuple (integer keys) or a dictionary of layouts."""

    shape: tuple[int, ...] = ()
    parts: tuple[tuple[int | str, "Layout"], ...] = ()
    is_tuple: bool = False

    @property
    def size(self) -> int:
        return sum(part.size for _, part in self.parts) if self.parts else math.prod(self.shape)

    def paths(self) -> Iterator[tuple[int | str, ...]]:
        """Yield, for each number, the keys and indices that lead to it."""
        if not self.parts:
            yield from np.ndindex(self.shape)
        for key, part in self.parts:
            yield from ((key, *path) for path in part.paths())

    def arrays(self, first: int = 0) -> Iterator[tuple[int, tuple[int, ...]]]:
        """Yield each array's shape, after the place of its first number."""
        if not self.parts:
            yield first, self.shape
        for _, part in self.parts:
            yield from part.arrays(first)
            first += part.size

    def flatten(self, observation: Any, what: str = "observation") -> Floats:
        """Return (size,) numbers for one observation, or (n, size) for a batch of n."""
        if not self.parts:
            return self._flatten_array(observation, what)
        if self.is_tuple and not (hasattr(observation, "__len__") and len(observation) == len(self.parts)):
            raise ValueError(f"the {what} must be a tuple of {len(self.parts)}, not {observation!r:.80}")
        pieces = []
        for key, part in self.parts:
            try:
                piece = observation[key]
            except (KeyError, IndexError, TypeError):
                raise ValueError(f"the {what} has no part {key!r}: {observation!r:.80}") from None
            pieces.append(part.flatten(piece, what))
        if len({piece.shape[:-1] for piece in pieces}) > 1:
            raise ValueError(f"the parts of the {what} hold batches of different lengths")
        if self.is_tuple and pieces[0].ndim > 1 and not isinstance(observation, tuple):
            raise ValueError(f"a batch of Tuple {what}s must be a tuple with one array for each part")
        return np.concatenate(pieces, axis=-1)

    def reader(self, readings: Floats) -> Callable[[Any], Floats | None]:
        """Make a function that copies one observation into `readings`, and returns a batch instead."""
        plain = None if self.parts else self.shape
        view = readings if plain is None else readings.reshape(plain)
        scalars = (int, np.int64) if plain == () else ()

        def read(observation: Any) -> Floats | None:
            if type(observation) is np.ndarray and observation.shape == plain:
                view[...] = observation
            elif type(observation) in scalars:
                readings[0] = observation
            elif (flat := self.flatten(observation)).ndim == 1:
                readings[:] = flat
            else:
                return flat
            return None

        return read

    def _flatten_array(self, observation: Any, what: str) -> Floats:
        try:
            array = np.asarray(observation, dtype=np.float64)
        except (TypeError, ValueError):
            raise ValueError(f"the {what} must be numbers, not {observation!r:.80}") from None
        if array.shape == self.shape:
            return array.reshape(-1)
        if array.ndim and array.shape[1:] == self.shape:
            return array.reshape(len(array), self.size)
        raise ValueError(f"the {what} must have shape {self.shape}, not {array.shape}")


def default_name(path: tuple[int | str, ...], stem: str) -> str:
    """Name a number after its keys and indices, or after `stem` if it has no keys."""
    keys = ".".join(step for step in path if isinstance(step, str)) or stem
    indices = ",".join(str(step) for step in path if not isinstance(step, str))
    return f"{keys}[{indices}]" if indices else keys


def batch_refusal(observation: Any) -> ValueError:
    """The error for a batch where an environment should have shown one observation."""
    return ValueError(f"the observation must be a single one, not a batch: {observation!r:.80}")
