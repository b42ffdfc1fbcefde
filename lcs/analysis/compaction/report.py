"""The report on a compaction."""

from dataclasses import dataclass
from typing import Any

from lcs.training.evaluation import Evaluation


@dataclass(frozen=True, kw_only=True)
class Report:
    """The agent before and after compaction, on the same episodes, none of which the search played.

    Attributes
    ----------
    kept
        Whether the return was kept or, given a target, whether that was reached.
    length_counts
        Whether the agent's returns all tied, so that episodes were judged by their length too.
    """

    rules_before: int
    rules_after: int
    before: Evaluation
    after: Evaluation
    kept: bool
    length_counts: bool
    target: float | None

    @property
    def verdict(self) -> str:
        if self.target is not None:
            return f"The target of {self.target:g} was {'' if self.kept else 'NOT '}reached."
        if self.length_counts and self.after.mean == self.before.mean and not self.kept:
            return "The return was kept, but NOT the length of the episodes."
        return f"The return was {'' if self.kept else 'NOT '}kept."

    def to_json(self) -> dict[str, Any]:
        return {
            "before": _summary(self.rules_before, self.before),
            "after": _summary(self.rules_after, self.after),
            "episodes": len(self.after.returns),
            "kept": self.kept,
        }

    def __str__(self) -> str:
        rows = ("Before:", self.rules_before, self.before), ("After: ", self.rules_after, self.after)
        lines = (f"{when} {rules:,} rule{'s' * (rules != 1)}, {result}" for when, rules, result in rows)
        return "\n".join((*lines, self.verdict))


def _summary(rules: int, result: Evaluation) -> dict[str, float]:
    return {
        "rules": rules,
        "mean": result.mean,
        "std": result.std,
        "reward_per_step": result.reward_per_step,
        "mean_length": float(result.lengths.mean()),
    }
