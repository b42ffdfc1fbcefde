"""What counts as keeping the agent's return, and what a rule is worth."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from lcs.analysis.compaction.arena import LENGTH, RETURN
from lcs.analysis.compaction.hierarchy import Hierarchy
from lcs.arrays import Floats

# These are shares of the task's scale; see `set_goal`.
_LEAST_ALLOWANCE, _MOST_ALLOWANCE = 0.03, 0.1
_DOUBLING_PRICE = 0.05  # of twice as many rules

_AIM = 0.7  # of the allowance: the search's own episodes flatter its winner
_SURPLUS_WEIGHT, _CLAUSE_WEIGHT = 0.25, 0.1  # they decide between hierarchies that reach the aim
_THRESHOLD_ERRORS = 3.0


@dataclass(frozen=True, kw_only=True)
class Goal:
    """Judges episodes by their merit: the return, less a share of it for each step if `haste` is not 0.

    Attributes
    ----------
    floor
        The mean merit of a single rule.
    allowance
        The merit that may be lost while the return still counts as kept.
    aim
        The mean merit that ends the need for more rules.
    threshold
        A mean that is to be passed beyond doubt.
    price
        The merit that is worth twice as many rules.
    """

    haste: float
    floor: float
    allowance: float
    aim: float
    threshold: float
    price: float

    def merits(self, outcomes: Floats) -> Floats:
        return _merits(outcomes, self.haste)

    def shortfall(self, merit: float, error: float) -> float:
        return max(0.0, self.aim - merit) + max(0.0, self.threshold + _THRESHOLD_ERRORS * error - merit)

    def utility(self, hierarchy: Hierarchy, merit: float, error: float) -> float:
        """Weigh a mean merit, which has this standard error, against the size of the hierarchy."""
        size = math.log2(len(hierarchy)) + _CLAUSE_WEIGHT * math.log2(1 + hierarchy.clauses)
        return _SURPLUS_WEIGHT * merit - self.shortfall(merit, error) - self.price * size

    def is_passable(self, merit: float, error: float) -> bool:
        """Say whether a merit reaches the aim or, failing that, solves the task by its own threshold."""
        return merit >= self.aim if self.threshold == -math.inf else merit - 2 * error >= self.threshold

    def progress(self, merit: Any) -> Any:
        """Place a merit, or each of an array, between the floor, at 0, and the aim, at 1."""
        return (
            (merit - self.floor) / (self.aim - self.floor) if self.aim > self.floor else np.ones_like(merit)
        )

    def is_kept(self, before: Floats, after: Floats) -> bool:
        """Say, from two tables of the same episodes, whether the loss is small or within the noise."""
        losses = self.merits(before) - self.merits(after)
        return bool(losses.mean() <= max(self.allowance, 2 * standard_error(losses)))


def find_haste(outcomes: Floats, pays_midway: bool, cap: int) -> float:
    """Let length count where the return cannot tell: the agent always gets the same one payment."""
    ties = np.ptp(outcomes[:, RETURN]) == 0 and not pays_midway and outcomes[:, LENGTH].max() > 1
    return 1 / (cap + 1) if ties else 0.0


def set_goal(
    agent: Floats, single: Floats, haste: float, threshold: float | None, target: float | None
) -> Goal:
    """Set the goal from the outcomes of the agent and of a single rule.

    The task's scale is the agent's lead over that rule, or the size of its return if that is less.
    Where length counts, it is the worth of the agent's steps.
    """
    merits = _merits(agent, haste)
    mean, floor = float(merits.mean()), float(_merits(single, haste).mean())
    lead = abs(mean - floor)
    size = abs(mean - agent[:, RETURN].mean()) if haste else abs(mean)
    scale = max(min(lead, size), 20 * standard_error(merits), 1e-3 * lead) or 1.0
    if haste or threshold is None or mean < threshold - lead / 4:
        threshold = -math.inf
    margin = mean - threshold if threshold > -math.inf else 0.0
    allowance = float(np.clip(margin, _LEAST_ALLOWANCE * scale, _MOST_ALLOWANCE * scale))
    aim, price = mean - _AIM * allowance, _DOUBLING_PRICE * scale
    if target is not None:
        aim, threshold, price = target, target, price / 10
    return Goal(haste=haste, floor=floor, allowance=allowance, aim=aim, threshold=threshold, price=price)


def standard_error(values: Floats) -> float:
    return float(values.std() / math.sqrt(max(1, len(values) - 1)))


def _merits(outcomes: Floats, haste: float) -> Floats:
    return outcomes[:, RETURN] * (1 - haste * outcomes[:, LENGTH])
