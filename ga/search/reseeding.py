"""Copies of a noisy objective for workers, each with random generators of its own.

A plain copy would carry the state of the objective's generators, and every task would draw the same noise.
"""

import io
import pickle
import random
from collections.abc import Callable
from typing import Any

import cloudpickle  # type: ignore[import-untyped, unused-ignore]
import numpy as np


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        """Stand a new generator, seeded from the old one, in the old one's place."""
        if type(value) is np.random.Generator:
            return np.random.default_rng, (int(value.integers(2**63)),)
        if type(value) is np.random.RandomState:
            return np.random.RandomState, (int(value.randint(2**31 - 1)),)
        if type(value) is random.Random:
            return random.Random, (value.getrandbits(64),)
        return super().reducer_override(value)


class Reseeded:
    """A call that is copied now, and made later."""

    def __init__(self, call: Callable[[], Any]) -> None:
        _Pickler(file := io.BytesIO()).dump(call)
        self._copy = file.getvalue()

    def __call__(self) -> Any:
        return pickle.loads(self._copy)()
