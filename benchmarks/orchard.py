"""A small game on a grid with channels: catch the falling fruit, and dodge the falling stones."""

import gymnasium
import numpy as np

ROWS, COLUMNS = 9, 7
STONE, FRUIT, BASKET = range(3)


class Orchard(gymnasium.Env):
    """The basket moves left (0), stays (1) or moves right (2) along the bottom row. Then the rest falls.

    Fruit that lands on the basket pays 1, and a stone ends the episode. Each new top row has a stone with
    chance 0.5, and a fruit in another column with chance 0.3.
    """

    observation_space = gymnasium.spaces.Box(0, 1, (ROWS, COLUMNS, 3), bool)
    action_space = gymnasium.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.sky, self.basket = np.zeros((ROWS, COLUMNS, 3), bool), int(self.np_random.integers(COLUMNS))
        return self._observe(), {}

    def step(self, action):
        self.basket = min(max(self.basket + int(action) - 1, 0), COLUMNS - 1)
        self.sky[1:], self.sky[0] = self.sky[:-1], False
        columns = self.np_random.permutation(COLUMNS)[:2]
        self.sky[0, columns, [STONE, FRUIT]] = self.np_random.random(2) < [0.5, 0.3]
        landed = self.sky[-1, self.basket]
        return self._observe(), float(landed[FRUIT]), bool(landed[STONE]), False, {}

    def _observe(self):
        seen = self.sky.copy()
        seen[-1, self.basket, BASKET] = True
        return seen


def plan(seen):
    """Take the first step of the safe route that catches most of the fruit in sight, soonest."""
    ahead = np.zeros(COLUMNS)
    for row in seen[:-1]:  # from the last to land to the first
        worth = np.pad(
            np.where(row[:, STONE], -np.inf, row[:, FRUIT] + 0.99 * ahead), 1, constant_values=-np.inf
        )
        moves = np.lib.stride_tricks.sliding_window_view(worth, 3)
        ahead = moves.max(axis=1)
    return int(moves[seen[-1, :, BASKET].argmax()].argmax())
