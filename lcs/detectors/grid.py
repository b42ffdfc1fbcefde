"""Seeing things on a grid. A *board* is a bitboard that shows where one thing is.

It has a word for each row, and a bit for each column.
"""

import math
from typing import NamedTuple

import numpy as np

from ga.support.compiled import inner_kernel, shared_inner_kernel
from lcs.arrays import Floats, Words
from lcs.bitsets import bit, lowest_bit
from lcs.detectors.layout import Layout

FAR = 99.0  # the distance to a thing that is absent
_LEAST_SIDE, _MOST_SIDE = 3, 64


class Grid(NamedTuple):
    """Where a grid lies among an observation's numbers. With no grid, it has no layers."""

    start: int = 0
    height: int = 0
    width: int = 0
    layers: int = 0
    row_stride: int = 0
    column_stride: int = 0
    layer_stride: int = 0

    def corners(self) -> list[int]:
        """Return the place of each layer's first cell."""
        return [self.start + layer * self.layer_stride for layer in range(self.layers)]


def find_grid(layout: Layout) -> Grid:
    """Take the largest array of two or three axes. Its layers lie along the odd or the shorter end axis."""
    for start, shape in sorted(layout.arrays(), key=lambda array: -math.prod(array[1])):
        if len(shape) == 3 and shape[0] != shape[1] and (shape[1] == shape[2] or shape[0] < min(shape[1:])):
            grid = Grid(start, shape[1], shape[2], shape[0], shape[2], 1, shape[1] * shape[2])
        elif len(shape) in (2, 3):
            layers = math.prod(shape[2:])
            grid = Grid(start, shape[0], shape[1], layers, shape[1] * layers, layers, 1)
        else:
            continue
        if all(_LEAST_SIDE <= side <= _MOST_SIDE for side in (grid.height, grid.width)):
            return grid
    return Grid()


@shared_inner_kernel
def find_things(grid: Grid, things: Floats, readings: Floats, boards: Words) -> None:
    """Fill each thing's board. A row of `things` is the place of a layer's first cell, and a value."""
    for thing in range(len(things)):
        corner = int(things[thing, 0])
        value = things[thing, 1]
        for row in range(grid.height):
            word = np.uint64(0)
            first = corner + row * grid.row_stride
            for column in range(grid.width):
                holds = readings[np.uint64(first + column * grid.column_stride)] == value
                word |= np.uint64(holds) << np.uint64(column)
            boards[thing, row] = word


@inner_kernel
def first_cell(board: Words) -> tuple[int, int]:
    for row in range(len(board)):
        if board[row]:
            return row, lowest_bit(board[row])
    return -1, -1


@inner_kernel
def holds_at(board: Words, row: int, column: int) -> bool:
    return 0 <= row < len(board) and 0 <= column < 64 and bool(board[row] & bit(column))


@inner_kernel
def to_nearest(board: Words, row: int, column: int, measure: int) -> float:
    """Of equally near cells, the first in reading order counts. The anchor's own cell counts too."""
    least = 1 << 20
    answer = FAR
    for other in range(len(board)):
        rest = board[other]
        while rest:
            down = other - row
            right = lowest_bit(rest) - column
            if abs(down) + abs(right) < least:
                least = abs(down) + abs(right)
                answer = float(down if measure == 0 else right if measure == 1 else least)
            rest &= rest - np.uint64(1)
    return answer


@inner_kernel
def along_ray(board: Words, row: int, column: int, direction: int, aside: int) -> float:
    """Start from 0, level with the anchor."""
    step = 2 * (direction & 1) - 1
    if direction < 2:
        for distance in range(len(board) - row if step > 0 else row + 1):
            if holds_at(board, row + step * distance, column + aside):
                return float(distance)
    elif 0 <= row + aside < len(board):
        rest = board[row + aside]
        answer = FAR
        while rest:
            distance = step * (lowest_bit(rest) - column)
            answer = min(answer, float(distance)) if distance >= 0 else answer
            rest &= rest - np.uint64(1)
        return answer
    return FAR
