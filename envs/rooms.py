"""Rooms to keep comfortable, each with a heater of its own: an action of many parts."""

from functools import cache
from typing import Any

import numpy as np
from gymnasium.spaces import Box, MultiDiscrete

from envs.base import (
    Floats,
    Policy,
    TextEnv,
    best_actions,
    whole_number,
)

NAMES = ("lab", "hall", "studio", "kitchen", "library", "attic", "cellar", "porch")
SETTINGS = ("off", "heat", "cool")
PUSH = np.array([0.0, 0.8, -0.8])  # degrees a step, by setting
RUNNING_COST = np.array([0.0, 0.5, 0.5])
IDEALS = (20.0, 18.0, 22.0)  # these two repeat from the fourth room on
DRIFTS = (0.15, -0.15, 0.0)
NOISE = 0.4
COLDEST, HOTTEST = 0.0, 40.0


class Rooms(TextEnv):
    """Keep each room near its ideal temperature, and run its heater no more than need be.

    The observation is each room's temperature. The action sets each room's heater to off (0), heat (1) or
    cool (2). In a step, a heater moves its room by 0.8 degrees, the room drifts, and normal noise of 0.4
    degrees is added. A room then costs the square of its distance from its ideal, and 0.5 more if its
    heater ran. The reward is minus the rooms' total.

    The first three rooms have ideals of 20, 18 and 22 degrees and drifts of 0.15, -0.15 and 0; further rooms
    repeat them. A room starts within 3 degrees of its ideal, and stays between 0 and 40. No room warms
    another. The task has no end of its own.

    Parameters
    ----------
    rooms
        The number of rooms.
    """

    def __init__(self, rooms: int = 3, render_mode: str | None = None) -> None:
        self.render_mode = render_mode
        self.rooms = whole_number("rooms", rooms, 1, 256)
        self.feature_names = (*NAMES, *(f"room {n + 1}" for n in range(len(NAMES), rooms)))[:rooms]
        self.effector_names = tuple(f"{room} heater" for room in self.feature_names)
        self.action_names = dict.fromkeys(self.effector_names, SETTINGS)
        self.observation_space = Box(COLDEST, HOTTEST, (self.rooms,), float)
        self.action_space = MultiDiscrete([len(SETTINGS)] * self.rooms)
        self.ideals = np.resize(IDEALS, rooms)
        self.drifts = np.resize(DRIFTS, rooms)
        self.temperatures = self.ideals.copy()
        self._settings = np.zeros(rooms, int)

    def dead_bands(self) -> Floats:
        """Return the temperatures between which each heater is best left off, ``(rooms, 2)``."""
        bands: Floats = self.ideals[:, None] + [_dead_band(drift) for drift in self.drifts]
        return bands

    def best_policy(self) -> Policy:
        """Return the policy that heats each room below its dead band and cools it above."""
        low, high = self.dead_bands().T
        return lambda seen: (seen < low) + 2 * (seen > high)

    def draw(self) -> str:
        """Return a line for each room, with its heater's last setting."""
        rows = zip(self.feature_names, self.temperatures, self.ideals, self._settings, strict=True)
        return "\n".join(
            f"{room:<8} {now:4.1f} (ideal {ideal:g}) {SETTINGS[setting]}"
            for room, now, ideal, setting in rows
        )

    def _start(self) -> None:
        self.temperatures = self.ideals + self.np_random.uniform(-3, 3, self.rooms)
        self._settings = np.zeros(self.rooms, int)

    def _advance(self, action: Any) -> float:
        settings = np.array(action)
        fits = settings.shape == (self.rooms,) and settings.dtype.kind in "iu"
        if not (fits and 0 <= settings.min() <= settings.max() < len(SETTINGS)):
            raise ValueError(
                f"action must be a whole number from 0 to 2 for each of {self.rooms} parts, got {action!r}"
            )
        self._settings = settings
        change = PUSH[settings] + self.drifts + NOISE * self.np_random.standard_normal(self.rooms)
        self.temperatures = (self.temperatures + change).clip(COLDEST, HOTTEST)
        errors = self.temperatures - self.ideals
        return -float(errors @ errors + RUNNING_COST[settings].sum())

    def _observe(self) -> Floats:
        return self.temperatures.copy()


@cache
def _dead_band(drift: float) -> tuple[float, float]:
    """Solve one room on a grid of distances from its ideal, a fiftieth of a degree apart."""
    errors, step = np.linspace(-4, 4, 401, retstep=True)
    expected = errors[:, None] + drift + PUSH[:, None, None]
    chances = np.exp(-(((errors - expected) / NOISE) ** 2) / 2)
    chances /= chances.sum(axis=-1, keepdims=True)
    settings = best_actions(
        lambda values: chances @ (values - errors**2) - RUNNING_COST[:, None], errors.shape
    )
    off = errors[settings == 0]
    return float(off[0] - step / 2), float(off[-1] + step / 2)
