"""What there is on a grid, as a few observations show it."""

from typing import NamedTuple

import numpy as np

from lcs.arrays import Floats, Ints
from lcs.detectors.grid import Grid

Thing = tuple[int, float]  # the place of a layer's first cell, and a value
PROBES = 200  # observations
_VALUES_OF_A_LAYER = 12  # a layer with more holds quantities, not things
_ANCHORED = 9  # times as often alone as in company
_ALWAYS = 0.98


class Census(NamedTuple):
    cells: Ints  # the places of the cells that hold things
    things: list[Thing]
    anchors: list[Thing]  # those that occur once, if at all
    figures: list[Thing]  # the anchors that are always there, and move about


def take_census(grid: Grid, probe: Floats) -> Census:
    """`probe` has a row for each observation. The commonest value of a layer is its background."""
    offsets = np.add.outer(
        np.arange(grid.height) * grid.row_stride, np.arange(grid.width) * grid.column_stride
    )
    cells, things, anchors, figures = list[int](), list[Thing](), list[Thing](), list[Thing]()
    for corner in grid.corners():
        layer = probe[:, corner + offsets.ravel()]
        values, counts = np.unique(layer, return_counts=True)
        if len(values) > _VALUES_OF_A_LAYER:
            continue
        cells += (corner + offsets.ravel()).tolist()
        for value in filter(np.isfinite, np.delete(values, counts.argmax()).tolist()):
            things.append((corner, value))
            occurrences = (layer == value).sum(axis=1)
            if (occurrences == 1).sum() >= _ANCHORED * (occurrences > 1).sum():
                anchors.append((corner, value))
            if (occurrences == 1).mean() >= _ALWAYS and (layer == value).any(axis=0).sum() > 1:
                figures.append((corner, value))
    return Census(np.array(cells, np.int64), things, anchors, figures)
