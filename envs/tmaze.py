"""A T-maze, which tests how long a sign is remembered."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from envs.checks import action_index, whole_number
from envs.control import DecisionTask, Rule
from envs.corridor import MAX_LENGTH
from envs.drawing import draw_t_maze

FORWARD, LEFT, RIGHT, BACK = range(4)  # a sign has the number of the turn that it points to
BUMP_COST = 0.02


class TMaze(DecisionTask):
    """Read a sign, walk down a corridor, and turn the way that the sign pointed (after Bakker, 2001).

    The observation is the sign, which reads left (1) or right (2) in the first cell and none (0) elsewhere,
    and the place: the corridor (0) or the junction at its end (1). The actions are forward (0), left (1),
    right (2) and back (3). A turn at the junction ends the episode, and pays 1 if it follows the sign and
    -1 if not. A move into a wall costs 0.02. Either sign is equally likely.

    Parameters
    ----------
    length
        The steps from the first cell to the junction.
    """

    feature_names = ("sign", "place")
    action_names = ("forward", "left", "right", "back")

    def __init__(self, length: int = 10, render_mode: str | None = None) -> None:
        super().__init__(render_mode)
        self.length = whole_number("length", length, 1, MAX_LENGTH)
        self.value_names = {"sign": ("none", "left", "right"), "place": ("corridor", "junction")}
        self.observation_space = spaces.MultiDiscrete([3, 2])
        self.action_space = spaces.Discrete(4)
        self.position, self.sign = 0, LEFT
        self._turn = 0

    def best_policy(self) -> Rule:
        """Return the policy that walks forward and follows the last sign. It serves one maze at a time."""
        remembered = LEFT

        def act(seen: Any) -> int:
            nonlocal remembered
            remembered = int(seen[0]) or remembered
            return remembered if seen[1] else FORWARD

        return act

    def draw(self) -> str:
        """Return the maze, with the corridor running to the right and food in the arm that pays."""
        rows = {0: 1, LEFT: 0, RIGHT: 2}
        return draw_t_maze(self.length, rows[self.sign], (rows[self._turn], self.position))

    def _start(self) -> None:
        self.position, self._turn = 0, 0
        self.sign = int(self.np_random.integers(LEFT, RIGHT + 1))

    def _advance(self, action: Any) -> float:
        move = action_index(action, 4)
        if move == FORWARD and self.position < self.length:
            self.position += 1
        elif move == BACK and self.position:
            self.position -= 1
        elif move in (LEFT, RIGHT) and self.position == self.length:
            self._turn, self._running = move, False
            return 1 if move == self.sign else -1
        else:
            return -BUMP_COST
        return 0

    def _observe(self) -> NDArray[np.int64]:
        return np.array([0 if self.position else self.sign, self.position == self.length], np.int64)
