"""What a chart shows, whichever way it is drawn."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import ArrayLike

from ga.arrays import Floats


@dataclass(frozen=True)
class Series:
    """Points, joined by a line unless `scatter`. `band` is a (low, high) pair that images shade."""

    x: ArrayLike
    y: ArrayLike
    label: str = ""
    _: KW_ONLY
    scatter: bool = False
    band: tuple[ArrayLike, ArrayLike] | None = None

    def points(self, log_y: bool) -> Floats:
        """Return the (2, points) coordinates that the scale can show."""
        points = np.array([self.x, self.y], dtype=np.float64)
        return points[:, np.isfinite(points).all(axis=0) & ((points[1] > 0) | (not log_y))]


@dataclass(frozen=True)
class Axes:
    """Series on shared axes. `equal_axes` keeps a map's proportions."""

    series: Sequence[Series]
    _: KW_ONLY
    title: str = ""
    x_label: str = ""
    y_label: str = ""
    log_y: bool = False
    equal_axes: bool = False
    height: int = 16  # in lines of the terminal
