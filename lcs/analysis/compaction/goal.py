"""What counts as keeping the teacher's return, and what a rule is worth."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lcs.analysis.compaction.arena import LENGTH, RETURN
from lcs.arrays import Floats

_LEAST_ALLOWANCE, _MOST_ALLOWANCE = 0.02, 0.1  # of the task's scale
_LEAD_AT_STAKE = 0.2  # of the teacher's lead over a trivial policy
_HOPELESS = 20  # prices
CLEARLY = 2.0  # standard errors


@dataclass(frozen=True, kw_only=True)
class Goal:
    """Judges an episode by its *gain*: its merit less the teacher's on the same episode, or less the target.

    Attributes
    ----------
    prize, cap
        If `prize` is 0, merit is the return. Otherwise the teacher always earns just that, at the end, and
        merit is counted in steps: each one taken costs 1, and the prize is worth `cap`.
    allowance
        The merit that may be lost while the return still counts as kept.
    aim
        The mean gain that the search asks for. It leaves room, since its own episodes flatter its winner.
    floor
        The mean gain of a hopeless hierarchy: that of a single rule, or twenty prices below the teacher's.
    price
        The gain that is worth twice as many rules.
    margin
        By how much the teacher passes the environment's threshold; 0 if it does not.
    """

    prize: float = 0.0
    cap: int = 0
    target: float | None = None
    allowance: float = 0.0
    aim: float = 0.0
    floor: float = 0.0
    price: float = 0.0
    margin: float = 0.0

    def merits(self, outcomes: Floats) -> Floats:
        if not self.prize:
            return outcomes[:, RETURN]
        lost = (self.prize - outcomes[:, RETURN]) / abs(self.prize) * self.cap
        return -lost - math.copysign(1, self.prize) * outcomes[:, LENGTH]

    def gains(self, after: Floats, before: Floats) -> Floats:
        """Compare two tables of the same episodes."""
        return self.merits(after) - (self.merits(before) if self.target is None else self.target)

    def shortfall(self, gain: float, error: float) -> float:
        """How far a mean gain, with this standard error, is from the aim and from being clearly allowed."""
        return max(0.0, self.aim - gain, CLEARLY * error - self.allowance - gain)

    def progress(self, gain: Any) -> Any:
        """Place a gain, or each of an array, between the floor, at 0, and the aim, at 1."""
        return (gain - self.floor) / (self.aim - self.floor) if self.aim > self.floor else np.ones_like(gain)


def find_prize(own: Floats, pays_midway: bool) -> float:
    """Return the one payment that ends each of the teacher's episodes, so that only length can tell; or 0."""
    ties = np.ptp(own[:, RETURN]) == 0 and not pays_midway and own[:, LENGTH].max() > 1
    return float(own[0, RETURN]) if ties else 0.0


def set_goal(goal: Goal, own: Floats, single: Floats, timer: Floats, threshold: float | None) -> Goal:
    """Set the figures of a goal. The single rule played the teacher's first episodes, and the timer its last.

    The task's scale is the size of the teacher's return, or the spread of its returns if that is more; or
    its lead over a single rule, if that is less. A threshold counts only if the teacher passes it.
    """
    merits, floor = goal.merits(own), goal.gains(single, own[: len(single)]).mean()
    lead = _clear_lead(merits[: len(single)] - goal.merits(single))
    scale = min(lead, max(abs(merits.mean()), np.ptp(np.quantile(merits, [0.25, 0.75])))) or min(lead, 1.0)
    margin = merits.mean() - threshold if threshold is not None and not goal.prize else 0.0
    lead = min(lead, _clear_lead(merits[len(own) - len(timer) :] - goal.merits(timer)))
    allowance = min(np.clip(margin, _LEAST_ALLOWANCE * scale, _MOST_ALLOWANCE * scale), _LEAD_AT_STAKE * lead)
    price = float(max(allowance, CLEARLY * standard_error(merits)))
    goal = replace(goal, floor=max(float(floor), -_HOPELESS * price), price=price)
    if goal.target is not None:
        return replace(goal, price=goal.price / 10)
    room = min(allowance, margin) if margin > 0 else allowance
    return replace(goal, allowance=float(allowance), aim=-float(room) / 2, margin=max(0.0, float(margin)))


def standard_error(values: Floats) -> float:
    return float(values.std() / math.sqrt(max(1, len(values) - 1)))


def _clear_lead(leads: Floats) -> float:
    """Return the mean of some leads, or infinity if they show no lead that could be lost."""
    is_clear = len(leads) and leads.mean() > CLEARLY * standard_error(leads)
    return float(leads.mean()) if is_clear else math.inf
