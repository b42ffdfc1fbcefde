"""When a run ends, and why."""

import inspect
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, Protocol

from ga.population import History
from ga.support.checks import check_integer, check_number
from ga.support.files import PathLike, check_writable
from ga.support.progress import reporting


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


@dataclass(frozen=True, kw_only=True, eq=False)
class Result:
    """The outcome of a run, under SciPy's names.

    Attributes
    ----------
    x, fun
        The best solution evaluated, and its value.
    nfev, nit
        Evaluations of the objective, and generations bred after the first population.
    success
        False if `x` is infeasible, no value was finite, a target was missed or the run was interrupted.
    message, reason
        Why the run ended, in words and as a `Reason`.
    method
        The search that ran, in words.
    violation
        By how much `x` breaks the constraints, summed over them.
    history
    population
        The last population, which can be the `x0` of another run.
    """

    x: Any
    fun: float
    nfev: int
    nit: int
    success: bool
    message: str
    reason: Reason
    method: str = ""
    violation: float = 0.0
    history: History = field(repr=False)
    population: Any = field(default=None, repr=False)

    @property
    def feasible(self) -> bool:
        return self.violation == 0.0


def conclude(
    x: Any, cost: float, history: History, reason: Reason, stopping: Stopping, violation: float = 0.0
) -> Result:
    """Judge a minimisation that has ended."""
    failure = ""
    if violation > 0.0:
        failure = f"; infeasible: the best solution breaks the constraints by {violation:.3g}"
    elif cost == math.inf:
        failure = "; no solution had a finite value"
    elif stopping.target is not None and cost > stopping.target:
        failure = "; the target was not reached"
    return Result(
        x=x,
        fun=cost,
        nfev=history.evaluated,
        nit=len(history) - 1,
        success=not failure and reason is not Reason.INTERRUPTED,
        message=reason.message + failure,
        reason=reason,
        violation=violation,
        history=history,
    )


class Interrupted(KeyboardInterrupt):
    """Ctrl-C ended a run. `result` holds what it had found."""

    def __init__(self, result: Result) -> None:
        super().__init__(f"after {result.nfev:,} evaluations the best was {result.fun!s:.200}")
        self.result = result


@dataclass(frozen=True, kw_only=True)
class Conduct:
    """See `ga.minimize` for each field."""

    vectorized: bool = False
    constraints: Any = None
    workers: int | str = 1
    callback: Callable[[Any], Any] | None = None
    progress_bar: bool = False
    checkpoint: PathLike | None = None
    checkpoint_seconds: float = 10.0
    resume: bool = False

    def __post_init__(self) -> None:
        check_number("checkpoint_seconds", self.checkpoint_seconds, 0)
        if self.callback is not None:
            _check_callback(self.callback)
        if self.checkpoint is not None:
            check_writable(self.checkpoint)
            if self.saved() and not self.resume:
                raise FileExistsError(
                    f"{self.checkpoint} exists: resume the run in it, or choose another file"
                )
        elif self.resume:
            raise ValueError("resume needs a checkpoint file")

    def saved(self) -> Path | None:
        """Return the checkpoint if there is one on disk."""
        return (
            Path(self.checkpoint) if self.checkpoint is not None and Path(self.checkpoint).exists() else None
        )


def _check_callback(callback: Any) -> None:
    if not callable(callback):
        raise ValueError(f"callback must be a function, not {callback!r}")
    try:
        inspect.signature(callback).bind(None)
    except TypeError:
        raise ValueError("callback must take one argument: the result so far, whose x is the best") from None
    except ValueError:  # a built-in function need not tell its signature
        pass


class Search(Converging, Protocol):
    """What a run drives."""

    @property
    def history(self) -> History: ...

    def advance(self, pause: Callable[[], bool]) -> Reason | None:
        """Make a generation, or say why not. Call `pause` now and then, and give up if it returns True."""

    def status(self) -> str:
        """Say in a few words how far it has come."""

    def result(self, reason: Reason) -> Any: ...

    def save(self, path: PathLike) -> None:
        """Write a checkpoint. It may be called within `pause`, and after any exception."""


class SaveError(OSError):
    """A checkpoint could not be written. `result` holds what the run had found, if anything."""

    def __init__(self, message: str, result: Any) -> None:
        super().__init__(message)
        self.result = result


def run(search: Search, stopping: Stopping, conduct: Conduct) -> Reason:
    """Run to the end, and return why it ended. However it does, the checkpoint holds the work done."""
    started = saved = time.monotonic()
    deadline = started + (math.inf if stopping.max_seconds is None else stopping.max_seconds)
    reason: Reason | None = Reason.INTERRUPTED

    def pause() -> bool:
        nonlocal saved
        if conduct.checkpoint is not None and time.monotonic() - saved >= conduct.checkpoint_seconds:
            _save(search, conduct.checkpoint, Reason.INTERRUPTED)
            saved = time.monotonic()
        return time.monotonic() >= deadline

    try:
        with reporting(enabled=conduct.progress_bar, keep=True) as report:
            while not (
                reason := stopping.reason(search.history, time.monotonic() - started, search)
                or search.advance(pause)
            ):
                if conduct.progress_bar:
                    report(stopping.progress(search.history, time.monotonic() - started), search.status())
                if conduct.callback and _stops(conduct.callback, search.result(Reason.RUNNING)):
                    reason = Reason.CALLBACK
                    break
                pause()
    except KeyboardInterrupt:
        reason = Reason.INTERRUPTED
    finally:
        if conduct.checkpoint is not None:
            _save(search, conduct.checkpoint, reason or Reason.INTERRUPTED)
    return reason


def _stops(callback: Callable[[Any], Any], result: Any) -> bool:
    try:
        return bool(callback(result))
    except StopIteration:  # SciPy's way
        return True


def _save(search: Search, path: PathLike, reason: Reason) -> None:
    try:
        search.save(path)
    except OSError as error:
        result = search.result(reason) if search.history else None
        raise SaveError(f"the checkpoint was not saved: {error}", result) from error
