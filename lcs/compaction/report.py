"""The report on a compaction."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ga.support.checks import check_integer, check_number
from lcs.compaction.parameters import CONSTANTS
from lcs.text import count
from lcs.training.evaluation import Evaluation, Interval, finite

_MOST_RANGES = 8  # that are printed
_STOPS = {
    "clock": "The time limit cut the work short, so another run may differ.",
    "interrupt": "The search was interrupted, and this is its best so far.",
}


@dataclass(frozen=True, kw_only=True)
class Report:
    """The policy before and after compaction, on the same episodes, none of which the search played.

    Attributes
    ----------
    rules_before
        None if the policy was not one of rules.
    difference
        The mean of after less before, episode by episode, with its 95% confidence interval. Given a
        target, it is the return less that.
    allowance
        How much may be lost while the return still counts as kept.
    length_counts
        Whether the returns before all tied, so that `difference` and `allowance` are in steps saved.
    lapses
        The rare cases, on which the bids before were far apart, that the rules get wrong.
    ranges
        The lowest and highest reading of each feature in the test. Those that the rules read come first.
    stopped
        "clock" or "interrupt" if one of those cut the work short, and otherwise "".
    front
        The best agent of each size that was found, the smallest first. Each has a report of its own.
    """

    rules_before: int | None
    rules_after: int
    before: Evaluation
    after: Evaluation
    difference: Interval
    allowance: float
    length_counts: bool
    target: float | None
    lapses: int
    needs_mask: bool
    ranges: Mapping[str, tuple[float, float]]
    stopped: str = ""
    front: Sequence[Any] = field(default=(), repr=False, compare=False)

    @property
    def kept(self) -> bool:
        """Whether there is evidence that the return was kept or, given a target, that it was reached."""
        enough = len(self.after.returns) >= CONSTANTS.test_episodes
        return enough and not self.lapses and self.difference.low >= -self.allowance

    @property
    def standing(self) -> tuple[float, int]:
        """What ranks the front: the mean return, or else the steps saved. A lapse costs the allowance."""
        mean = self.difference.mean if self.length_counts else self.after.mean
        return mean - self.allowance * bool(self.lapses), -self.lapses

    @property
    def verdict(self) -> str:
        subject = "The return" if self.target is None else f"The target of {self.target:g}"
        done = "kept" if self.target is None else "reached"
        if self.kept:
            return f"{subject} was {done}."
        if self.lapses:
            return (
                f"{subject} was NOT {done}: the rules go wrong in {count(self.lapses, 'rare, grave case')}."
            )
        if not self.difference.high < -self.allowance:
            return f"{subject} was NOT shown to be {done}: more episodes may settle it."
        if self.length_counts and self.after.mean == self.before.mean:
            return "The return was kept, but NOT the length of the episodes."
        return f"{subject} was NOT {done}."

    def pick(self, *, max_rules: int | None = None, target: float | None = None) -> Any:
        """Return the front's smallest agent whose mean return reached `target`, or else its best.

        With `max_rules`, only those with no more rules are considered.
        """
        if max_rules is not None:
            check_integer("max_rules", max_rules, self.front[0].report.rules_after)
        allowed = [agent for agent in self.front if agent.report.rules_after <= (max_rules or math.inf)]
        if target is None:
            return max(allowed, key=lambda agent: agent.report.standing)
        check_number("target", target)
        if reaching := [agent for agent in allowed if agent.report.after.mean >= target]:
            return reaching[0]
        best = max(agent.report.after.mean for agent in allowed)
        raise ValueError(f"none of these agents reached {target:g}, and the best had {best:.5g}")

    def to_json(self) -> dict[str, Any]:
        return {
            "before": {"rules": self.rules_before, **self.before.to_json()},
            **self._figures(),
            "allowance": self.allowance,
            "length_counts": self.length_counts,
            "ranges": {name: list(map(finite, ends)) for name, ends in self.ranges.items()},
            "stopped": self.stopped or None,
            "front": [agent.report._figures() for agent in self.front],
        }

    def __str__(self) -> str:
        return "\n".join(self.lines())

    def lines(self) -> list[str]:
        return [*self._table(), *self._comparison()]

    def _figures(self) -> dict[str, Any]:
        return {
            "after": {"rules": self.rules_after, **self.after.to_json()},
            "episodes": len(self.after.returns),
            "difference": self.difference.to_json(),
            "lapses": self.lapses,
            "needs_mask": self.needs_mask,
            "kept": self.kept,
        }

    def _table(self) -> Iterator[str]:
        if len(self.front) < 2:
            return
        unit = "Steps saved" if self.length_counts else "Difference"
        yield f"  Rules  Mean return  Episodes  {unit} (95% interval)"
        for report in (agent.report for agent in self.front):
            figures = f"{report.rules_after:5,}  {report.after.mean:11.5g}  {len(report.after.returns):8,}"
            note = ", wrong in a rare case" * bool(report.lapses)
            yield f"{'>' if report is self else ' '} {figures}  {_spelt(report.difference)}{note}"
        yield ""

    def _comparison(self) -> Iterator[str]:
        rules = "" if self.rules_before is None else f"{count(self.rules_before, 'rule')}, "
        yield f"Before: {rules}{self.before}"
        yield f"After:  {count(self.rules_after, 'rule')}, {self.after}"
        spans = [f"{name} {low:.4g} to {high:.4g}" for name, (low, high) in self.ranges.items()]
        more = f", and {len(spans) - _MOST_RANGES:,} more" * (len(spans) > _MOST_RANGES)
        yield f"Tested on: {', '.join(spans[:_MOST_RANGES])}{more}"
        difference = _spelt(self.difference, "95% interval ")
        if self.target is None:
            yield f"{'Steps saved' if self.length_counts else 'After minus before'}: {difference}"
            loss = f"{_signed(self.allowance)[1:]}{' steps' * self.length_counts}"
            yield f"A loss of up to {loss} still counts as keeping the return."
        else:
            yield f"After minus the target: {difference}"
        if self.needs_mask:
            yield "These rules rely on the action mask, and refuse to act without one."
        if self.stopped:
            yield _STOPS[self.stopped]
        yield self.verdict


def _signed(value: float) -> str:
    return f"{value:+.0f}" if abs(value) >= 100 else f"{value:+.3g}"


def _spelt(interval: Interval, label: str = "") -> str:
    mean, low, high = map(_signed, interval)
    return mean if math.isnan(interval.low) else f"{mean} ({label}{low} to {high})"
