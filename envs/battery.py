"""A battery that buys electricity when it is cheap and sells it when it is dear."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete

from envs.base import (
    Floats,
    Policy,
    TextEnv,
    action_index,
    best_actions,
    draw_gauge,
    whole_number,
)

HOURS = 24
SALE_SHARE = 0.8
CHANGES = (0, 1, -1)  # in the charge, by action

_ANGLES = 2 * np.pi * (np.arange(HOURS) - 19) / HOURS
_MARKUPS = np.arange(-4, 5)
PRICES = np.round(50 + 12 * np.cos(_ANGLES) + 12 * np.cos(2 * _ANGLES))[:, None] + 6 * _MARKUPS
# From one hour's markup to the next's: it stays half the time, and otherwise tends back to the middle.
_FALLS = (4 + _MARKUPS) / 16
MOVES = np.eye(len(_MARKUPS)) / 2 + np.diag(_FALLS[1:], -1) + np.diag(0.5 - _FALLS[:-1], 1)


class Battery(TextEnv):
    """Trade electricity by the hour, with a battery that holds a few units.

    The observation is the hour, from 0 to 23, the price and the charge. Action 0 waits, 1 buys a unit at
    the price, and 2 sells one for 80% of the price. Buying when full or selling when empty is waiting.

    The price is a daily curve plus 6 times a markup. With ``a = 2π (hour - 19) / 24``, the curve is
    ``50 + 12 cos a + 12 cos 2a``, rounded, which peaks at 7 and, higher, at 19. The markup ``m`` is a whole
    number from -4 to 4. Each hour it falls by one with chance ``(4 + m) / 16``, and rises by one with
    chance ``(4 - m) / 16``.

    An episode starts at midnight, empty and with no markup. The task has no end of its own.

    Parameters
    ----------
    capacity
        The units that the battery holds.
    """

    feature_names = ("hour", "price", "charge")
    action_names = ("wait", "buy", "sell")

    def __init__(self, capacity: int = 3, render_mode: str | None = None) -> None:
        self.render_mode = render_mode
        self.capacity = whole_number("capacity", capacity, 1, 24)
        low, high = np.array([[0, PRICES.min(), 0], [HOURS - 1, PRICES.max(), self.capacity]])
        self.observation_space = Box(low, high, dtype=float)
        self.action_space = Discrete(len(CHANGES))
        self._start()

    def best_policy(self) -> Policy:
        """Return the policy that earns most per hour."""
        actions = best_actions(self._look_ahead, (*PRICES.shape, self.capacity + 1))

        def act(seen: Any) -> int:
            hour, price, charge = map(int, seen)
            return int(actions[hour, PRICES[hour].searchsorted(price), charge])

        return act

    def draw(self) -> str:
        """Return the time, the price and a gauge of the charge."""
        hour, price, _ = self._observe()
        return f"{hour:02.0f}:00  price {price:2.0f}  charge {draw_gauge(self.charge, self.capacity)}"

    def _look_ahead(self, values: Floats) -> Floats:
        later = MOVES @ np.roll(values, -1, axis=0)
        wait, buy, sell = action_values = np.stack([later] * len(CHANGES))
        buy[..., :-1] = wait[..., 1:] - PRICES[..., None]
        sell[..., 1:] = wait[..., :-1] + SALE_SHARE * PRICES[..., None]
        return action_values

    def _start(self) -> None:
        self.hour = self.charge = 0
        self._level = len(_MARKUPS) // 2  # of the markup

    def _advance(self, action: Any) -> float:
        charge = min(max(self.charge + CHANGES[action_index(action, len(CHANGES))], 0), self.capacity)
        sold = self.charge - charge
        price = float(PRICES[self.hour, self._level])
        self.hour = (self.hour + 1) % HOURS
        self.charge = charge
        self._level = int(MOVES[self._level].cumsum().searchsorted(self.np_random.random(), "right"))
        return sold * price * (SALE_SHARE if sold > 0 else 1)

    def _observe(self) -> Floats:
        return np.array([self.hour, PRICES[self.hour, self._level], self.charge], float)
