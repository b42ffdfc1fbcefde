"""Test functions to minimise. Each takes one point, or an array of points, one a row."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ga.arrays import Floats

_HOLES = np.array([(a, b) for b in range(-32, 33, 16) for a in range(-32, 33, 16)])


def sphere(x: Floats) -> Any:
    return (x * x).sum(axis=-1)


def rastrigin(x: Floats) -> Any:
    return (x * x + 10 * (1 - np.cos(2 * np.pi * x))).sum(axis=-1)


def rosenbrock(x: Floats) -> Any:
    head = x[..., :-1]
    tail = x[..., 1:]
    return (100 * (head * head - tail) ** 2 + (1 - head) ** 2).sum(axis=-1)


def ackley(x: Floats) -> Any:
    bowl = 20 * (1 - np.exp(-0.2 * np.sqrt((x * x).mean(axis=-1))))
    return bowl + (np.e - np.exp(np.cos(2 * np.pi * x).mean(axis=-1)))


def griewank(x: Floats) -> Any:
    return sphere(x) / 4000 + (1 - np.cos(x / np.sqrt(np.arange(1, x.shape[-1] + 1))).prod(axis=-1))


def step(x: Floats) -> Any:
    return np.floor(x).sum(axis=-1)


def quartic(x: Floats) -> Any:
    return (np.arange(1, x.shape[-1] + 1) * (x * x) ** 2).sum(axis=-1)


def foxholes(x: Floats) -> Any:
    """Shekel's foxholes: 25 wells of unequal depth, in two dimensions."""
    if x.shape[-1] != 2:
        raise ValueError(f"foxholes has 2 variables, not {x.shape[-1]}")
    squares = (x[..., None, :] - _HOLES) ** 2
    distances = (squares * squares * squares).sum(axis=-1)
    return 1 / (0.002 + (1 / (np.arange(1, 26) + distances)).sum(axis=-1))


class BuiltIn(NamedTuple):
    """A function and its usual domain, from −`limit` to `limit` in each variable."""

    function: Callable[[Floats], Any]
    limit: float
    dimensions: int = 10


BUILT_IN = {
    "sphere": BuiltIn(sphere, 5.12),
    "rastrigin": BuiltIn(rastrigin, 5.12),
    "rosenbrock": BuiltIn(rosenbrock, 2.048),
    "ackley": BuiltIn(ackley, 32.768),
    "griewank": BuiltIn(griewank, 600.0),
    "step": BuiltIn(step, 5.12),
    "quartic": BuiltIn(quartic, 1.28),
    "foxholes": BuiltIn(foxholes, 65.536, 2),
}
