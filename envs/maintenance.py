"""A press that wears out, and has to be serviced before it breaks."""

from typing import Any

import numpy as np
from gymnasium.spaces import Discrete, MultiDiscrete
from numpy.typing import NDArray

from envs.base import (
    Floats,
    Policy,
    TextEnv,
    action_index,
    best_actions,
    draw_gauge,
    whole_number,
)

MAX_WEAR = 15
SERVICE_COST = 20
INCOME = np.array([4.0, 16.0])  # of a quiet day and of a busy one
WEAR_CHANCE = np.array([0.3, 0.6])
CHANGE_CHANCE = 0.25
BREAKDOWN_CHANCE = 0.4 * (np.arange(MAX_WEAR + 1) / MAX_WEAR) ** 4  # by wear


class Maintenance(TextEnv):
    """Choose the days on which to stop a press for service.

    The observation is the wear, from 0 to 15, and whether trade is quiet (0) or busy (1). Action 1 services
    the press: it costs 20 and the day's income, and takes the wear to 0. Action 0 runs it. It then breaks
    down with chance ``0.4 * (wear / 15) ** 4``, which costs `breakdown_cost` and the day's income, and
    takes the wear to 0. Otherwise it earns 4 on a quiet day and 16 on a busy one, and the wear rises by one
    with chance 0.3 or 0.6. Trade changes overnight with chance 0.25.

    An episode starts with a new press, and either kind of trade. The task has no end of its own.

    Parameters
    ----------
    breakdown_cost
        What a breakdown costs.
    """

    feature_names = ("wear", "trade")
    action_names = ("run", "service")

    def __init__(self, breakdown_cost: int = 150, render_mode: str | None = None) -> None:
        self.render_mode = render_mode
        self.breakdown_cost = whole_number("breakdown_cost", breakdown_cost, 0, 1_000_000)
        self.value_names = {"trade": ("quiet", "busy")}
        self.observation_space = MultiDiscrete([MAX_WEAR + 1, 2])
        self.action_space = Discrete(2)
        self.wear = self.trade = 0

    def best_policy(self) -> Policy:
        """Return the policy that earns most per day: a limit on wear for each kind of trade."""
        actions = best_actions(self._look_ahead, (MAX_WEAR + 1, 2))
        return lambda seen: int(actions[seen[0], seen[1]])

    def draw(self) -> str:
        """Return a gauge of the wear, and the trade."""
        return f"wear {draw_gauge(self.wear, MAX_WEAR)} {self.value_names['trade'][self.trade]}"

    def _look_ahead(self, values: Floats) -> Floats:
        tomorrow = (1 - CHANGE_CHANCE) * values + CHANGE_CHANCE * values[:, ::-1]
        worn = np.vstack([tomorrow[1:], tomorrow[-1]])
        sound = INCOME + (1 - WEAR_CHANCE) * tomorrow + WEAR_CHANCE * worn
        risk = BREAKDOWN_CHANCE[:, None]
        run = (1 - risk) * sound + risk * (tomorrow[0] - self.breakdown_cost)
        return np.stack(np.broadcast_arrays(run, tomorrow[0] - SERVICE_COST))

    def _start(self) -> None:
        self.wear = 0
        self.trade = int(self.np_random.integers(2))

    def _advance(self, action: Any) -> float:
        serviced = action_index(action, 2)
        breaking, wearing, changing = self.np_random.random(3)
        if serviced or breaking < BREAKDOWN_CHANCE[self.wear]:
            self.wear = 0
            reward = -float(SERVICE_COST if serviced else self.breakdown_cost)
        else:
            self.wear = min(self.wear + int(wearing < WEAR_CHANCE[self.trade]), MAX_WEAR)
            reward = INCOME[self.trade]
        self.trade ^= int(changing < CHANGE_CHANCE)
        return reward

    def _observe(self) -> NDArray[np.int64]:
        return np.array([self.wear, self.trade], int)
