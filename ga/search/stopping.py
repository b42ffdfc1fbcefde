"""When a run ends, and why."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

from ga.history import History
from ga.support.checks import check_integer, check_number


class Reason(StrEnum):
    """What ended a run."""

    RUNNING = "running"  # in the results that a callback gets
    TARGET = "target"
    GENERATIONS = "generations"
    EVALUATIONS = "evaluations"
    TIME = "time"
    STALL = "stall"
    DIVERSITY = "diversity"
    EXHAUSTED = "exhausted"
    CALLBACK = "callback"
    INTERRUPTED = "interrupted"

    @property
    def message(self) -> str:
        return {
            Reason.RUNNING: "still running",
            Reason.TARGET: "reached the target",
            Reason.GENERATIONS: "reached the limit on generations",
            Reason.EVALUATIONS: "reached the limit on evaluations",
            Reason.TIME: "reached the time limit",
            Reason.STALL: "stalled: the best stopped improving",
            Reason.DIVERSITY: "the population lost its diversity",
            Reason.EXHAUSTED: "no new solution is left to evaluate",
            Reason.CALLBACK: "stopped by the callback",
            Reason.INTERRUPTED: "interrupted",
        }[self]


class Converging(Protocol):
    def stalled(self) -> int | None:
        """Return the generations without progress, or `None` while convergence cannot be judged."""

    def diversity(self) -> float: ...


@dataclass(frozen=True, kw_only=True)
class Stopping:
    """Conditions that end a run. The first one met does, and `None` turns one off.

    Parameters
    ----------
    target
        A cost that is good enough.
    max_generations
        Generations bred after the first population.
    max_evaluations, max_seconds
    stall
        Generations in a row without a better solution.
    min_diversity
        The population's diversity, from 0 to 1, at or below which to stop.
    """

    target: float | None = None
    max_generations: int | None = None
    max_evaluations: int | None = None
    max_seconds: float | None = None
    stall: int | None = None
    min_diversity: float | None = None

    def __post_init__(self) -> None:
        for name, least in [("max_generations", 0), ("max_evaluations", 1), ("stall", 1)]:
            if isinstance(count := getattr(self, name), float) and count.is_integer():  # such as 1e4
                object.__setattr__(self, name, int(count))
            if count is not None:
                check_integer(name, getattr(self, name), least)
        for name, span in [("target", ()), ("max_seconds", (0,)), ("min_diversity", (0, 1))]:
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), *span)

    def reason(self, history: History, seconds: float, search: Converging) -> Reason | None:
        """Return why to stop after the history's last generation, or `None` to go on."""
        if not history:
            return None
        if self.target is not None and history.best[-1] <= self.target:
            return Reason.TARGET
        if self.max_generations is not None and len(history) > self.max_generations:
            return Reason.GENERATIONS
        if self.max_evaluations is not None and history.evaluated >= self.max_evaluations:
            return Reason.EVALUATIONS
        if (self.stall or self.min_diversity is not None) and (stalled := search.stalled()) is not None:
            if self.stall is not None and stalled >= self.stall:
                return Reason.STALL
            if self.min_diversity is not None and search.diversity() <= self.min_diversity:
                return Reason.DIVERSITY
        if self.max_seconds is not None and seconds >= self.max_seconds:
            return Reason.TIME
        return None

    def progress(self, history: History, seconds: float) -> float | None:
        """Return the share used of the nearest limit, or `None` if there is no limit."""
        spent = [
            (len(history) - 1, self.max_generations),
            (history.evaluated, self.max_evaluations),
            (seconds, self.max_seconds),
        ]
        return max((min(used / limit, 1.0) for used, limit in spent if limit), default=None)
