"""Each run's score, and each combination's means over its seeds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lcs.sweep.grid import Combination, Run
from lcs.sweep.leg import Score
from lcs.training.intervals import Interval, mean_interval


@dataclass(frozen=True)
class RunResult(Run):
    """One seed of one combination. It has a score or an error, and `file` holds its agent."""

    file: Path
    score: Score | None = None
    error: str | None = None

    def to_json(self) -> dict[str, Any]:
        names = "mean_return", "mean_length", "capped", "rules"
        numbers = {name: self.score and getattr(self.score, name) for name in names}
        return {"seed": self.seed, **numbers, "error": self.error, "file": str(self.file)}


@dataclass(frozen=True)
class Summary:
    """One combination's runs. Means and intervals are over the seeds that did not fail."""

    combination: Combination
    runs: Sequence[RunResult]

    @property
    def scores(self) -> list[Score]:
        return [run.score for run in self.runs if run.score is not None]

    @property
    def returns(self) -> Interval:
        return mean_interval([score.mean_return for score in self.scores])

    @property
    def lengths(self) -> Interval:
        return mean_interval([score.mean_length for score in self.scores])

    @property
    def rules(self) -> Interval:
        return mean_interval([score.rules for score in self.scores])

    def figures(self) -> dict[str, Any]:
        """Name each number, with None for those that are unknown."""
        figures: dict[str, Any] = {"steps": self.combination.steps, "seeds": len(self.scores)}
        figures["failed"] = len(self.runs) - len(self.scores)
        for name, interval in (("return", self.returns), ("length", self.lengths), ("rules", self.rules)):
            for part, value in interval._asdict().items():
                figures[f"{name}_{part}"] = None if math.isnan(value) else value
        return figures | {"capped": sum(score.capped for score in self.scores)}

    def to_json(self) -> dict[str, Any]:
        combination, task = self.combination, self.combination.task
        return {
            **{"env": task.spec.id, "env_args": task.arguments},
            **{"agent": combination.agent, "settings": combination.settings},
            **self.figures(),
            "runs": [run.to_json() for run in self.runs],
        }
