"""Text pictures of the environments."""

from collections.abc import Iterable, Sequence

from envs.grid import EMPTY, FOOD, Cell

AGENT = "@"


def draw_maze(grid: Sequence[str], position: Cell | None) -> str:
    """Draw a map with the agent on it, if it has been placed."""
    rows = list(grid)
    if position is not None:
        row, column = position
        rows[row] = rows[row][:column] + AGENT + rows[row][column + 1 :]
    return "\n".join(rows)


def draw_corridor(length: int, position: int) -> str:
    """Draw a corridor as a maze of one row."""
    return draw_maze([EMPTY * (length - 1) + FOOD], (0, position))


def draw_question(groups: Iterable[Iterable[int]], answer: int | None, correct: int) -> str:
    """Draw groups of bits and, once it is given, the answer with its verdict."""
    question = " ".join("".join(map(str, group)) for group in groups)
    if answer is None:
        return f"{question} -> ?"
    return f"{question} -> {answer} ({'right' if answer == correct else 'wrong'})"


def draw_t_maze(length: int, food_row: int, position: Cell) -> str:
    """Draw a corridor that ends between two arms, in rows 0 and 2."""
    rows = [(EMPTY if row == 1 else "#") * length + (FOOD if row == food_row else EMPTY) for row in range(3)]
    return draw_maze(rows, position)


def draw_gauge(level: int, full: int) -> str:
    """Draw a bar that is filled up to a level."""
    return f"[{'=' * level:<{full}}] {level}"
