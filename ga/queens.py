"""N-queens. A board is a permutation: each column's row. So queens can meet only on diagonals."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ga.arrays import Genes, Indices
from ga.genomes import Permutation
from ga.kernels import Rng, below
from ga.optimize import minimize
from ga.selection import BestTwoOf, Generational, SteadyState, Tournament
from ga.stopping import Result
from ga.support.checks import check_integer, check_names
from ga.support.compiled import allocating_kernel, inlined_kernel, kernel
from ga.variation import CutAndCrossfill, Cycle, Mutation, Swap

MOST_QUEENS = 100_000
UNSOLVABLE = (2, 3)
_PARTNERS = 50  # the most queens that an attacked one considers swapping with


@dataclass(frozen=True)
class GuidedSwap(Mutation):
    """Swap the rows of an attacked queen and of the best of a few others drawn at random."""

    suits = Permutation

    def mutate(self, genes: Genes, genome: Permutation, rng: Rng) -> None:
        _guided_swaps(genes, rng)


PRESETS: dict[str, dict[str, Any]] = {
    "default": {
        "population_size": 20,
        "selection": Tournament(3),
        "crossover": Cycle(),
        "mutation": GuidedSwap(),
        "survival": Generational(),
        "max_generations": 50_000,
    },
    "textbook": {
        "population_size": 100,
        "selection": BestTwoOf(5),
        "crossover": CutAndCrossfill(rate=1.0),
        "mutation": Swap(rate=0.8),
        "survival": SteadyState(children=2, replace="first_worse"),
        "max_evaluations": 10_000,
    },
}


def solve(queens: int, *, preset: str = "default", **options: Any) -> Result:
    """Search for a board on which no queen checks another.

    The result's `x` holds each column's row, from 0, and its `fun` is the `penalty`. Boards of 2 and 3
    have no solution, and their result says so.

    Parameters
    ----------
    preset
        "default", or "textbook" for the classic set-up for eight queens; see `PRESETS`.
    options
        Any of `ga.minimize`'s, such as `seed`. They take the place of the preset's.
    """
    check_integer("the number of queens", queens, 1, MOST_QUEENS)
    check_names("preset", [preset], PRESETS)
    settings = {"target": 0, "vectorized": True, "label": "queens", **PRESETS[preset], **options}
    if queens in UNSOLVABLE:
        settings["max_generations"] = 0
    result = minimize(_penalties, Permutation(queens), **settings)
    if queens in UNSOLVABLE:
        return replace(result, message=f"there is no solution for {queens} queens")
    return result


def penalty(board: ArrayLike) -> int:
    """Return the sum, over the queens, of the number of others on that queen's diagonals."""
    return int(_penalties(Permutation(np.size(board)).checked(board, "the board"))[0])


def draw(board: ArrayLike) -> str:
    """Return a board as lines of text, with row 0 at the top."""
    rows = np.asarray(board)
    return "\n".join(" ".join(np.where(rows == row, "Q", ".")) for row in range(len(rows)))


@allocating_kernel
def _penalties(boards: Genes) -> Indices:
    return np.array([_count(board)[0] for board in boards])


@inlined_kernel
def _place(diagonals: Indices, column: int, row: int, change: int) -> int:
    """Add a queen if `change` is 1, or remove one if -1. Return the change in the penalty.

    `diagonals` counts the queens on each rising diagonal, and then on each falling one.
    """
    rising = column + row
    falling = column - row + diagonals.shape[1] // 2
    before = diagonals[0, rising] + diagonals[1, falling]
    diagonals[0, rising] += change
    diagonals[1, falling] += change
    return int(2 * change * (before + change - 1))


@allocating_kernel
def _count(board: Indices) -> tuple[int, Indices]:
    """Return a board's penalty, and the number of its queens on each diagonal."""
    diagonals = np.zeros((2, 2 * len(board)), np.int64)
    total = 0
    for column, row in enumerate(board):
        total += _place(diagonals, column, row, 1)
    return total, diagonals


@kernel
def _swap(board: Indices, diagonals: Indices, one: int, other: int) -> int:
    """Exchange the rows of two different columns, and return the change in the penalty."""
    change = _place(diagonals, one, board[one], -1) + _place(diagonals, other, board[other], -1)
    board[one], board[other] = board[other], board[one]
    return change + _place(diagonals, one, board[one], 1) + _place(diagonals, other, board[other], 1)


@allocating_kernel
def _guided_swaps(boards: Genes, rng: Rng) -> None:
    queens = boards.shape[1]
    for board in boards:
        total, diagonals = _count(board)
        if total == 0:
            continue
        attacked = below(rng, queens)
        while (
            diagonals[0, attacked + board[attacked]] + diagonals[1, attacked - board[attacked] + queens] == 2
        ):
            attacked = below(rng, queens)
        partner = attacked
        least = 1 << 62
        for _ in range(min(_PARTNERS, queens // 2)):
            other = (attacked + 1 + below(rng, queens - 1)) % queens
            change = _swap(board, diagonals, attacked, other)
            _swap(board, diagonals, attacked, other)
            if change < least:
                partner = other
                least = change
        _swap(board, diagonals, attacked, partner)
