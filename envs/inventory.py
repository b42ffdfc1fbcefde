"""A shop that orders a quantity each day, and waits for it to arrive."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete

from envs.base import (
    Floats,
    Policy,
    TextEnv,
    action_index,
    whole_number,
)

HOLDING_COST = 1
SHORTAGE_COST = 7


class Inventory(TextEnv):
    """Order enough to meet a random demand, without holding too much.

    Each morning the shop sees its stock and the orders on their way, and orders from 0 to
    ``2 * demand + 6`` units. They join the stock `lead_time` mornings later. The day's demand is Poisson.
    Customers who find nothing wait, so the stock may be negative. Each evening a unit in stock costs 1 and
    a unit owed costs 7; the reward is minus that cost. Stock and debt stop at 100 days' mean demand.

    The first stock is uniform from 1 to 3 days' mean demand, with a day's mean due on each coming morning.
    The task has no end of its own.

    Parameters
    ----------
    lead_time
        The days that an order takes. The observation has as many numbers.
    demand
        The mean demand of a day.
    """

    effector_names = ("order",)

    def __init__(self, lead_time: int = 2, demand: int = 6, render_mode: str | None = None) -> None:
        self.render_mode = render_mode
        self.lead_time = whole_number("lead_time", lead_time, 1, 30)
        self.demand = whole_number("demand", demand, 1, 500)
        self.largest_order = 2 * self.demand + 6
        self._limit = 100 * self.demand
        waits = range(1, self.lead_time)
        self.feature_names = ("stock", *("due tomorrow" if n == 1 else f"due in {n} days" for n in waits))
        low, high = np.transpose([(-self._limit, self._limit)] + [(0, self.largest_order)] * len(waits))
        self.observation_space = Box(low, high, dtype=float)
        self.action_space = Discrete(self.largest_order + 1)
        self.stock = 0
        self.due = [0] * len(waits)

    def base_stock(self) -> int:
        """Return the level to which the stock and the orders on their way are best topped up.

        An order first counts on the evening after it arrives, so the level has to cover the demand of
        ``lead_time + 1`` days. The best one is the newsvendor's quantile of that demand.
        """
        from scipy.stats import poisson

        share = SHORTAGE_COST / (SHORTAGE_COST + HOLDING_COST)
        return int(poisson.ppf(share, self.demand * (self.lead_time + 1)))

    def best_policy(self) -> Policy:
        """Return the policy that orders up to the base stock."""
        level = self.base_stock()
        return lambda seen: int(min(max(level - sum(seen), 0), self.largest_order))

    def draw(self) -> str:
        """Return the stock and the orders on their way, nearest first."""
        return " <- ".join([f"stock {self.stock}", *map(str, self.due)])

    def _start(self) -> None:
        self.stock = int(self.np_random.integers(self.demand, 3 * self.demand + 1))
        self.due = [self.demand] * (self.lead_time - 1)

    def _advance(self, action: Any) -> float:
        self.due.append(action_index(action, self.largest_order + 1))
        evening = max(self.stock - int(self.np_random.poisson(self.demand)), -self._limit)
        self.stock = min(evening + self.due.pop(0), self._limit)
        return -max(HOLDING_COST * evening, -SHORTAGE_COST * evening)

    def _observe(self) -> Floats:
        return np.array([self.stock, *self.due], float)
