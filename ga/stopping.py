"""Running a search until it is time to stop, and saying why it did. `ga.minimize` and `ga.tsp` share this."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from time import monotonic
from typing import Annotated, Any, Protocol

from ga.population import History
from ga.support.checks import Checked
from ga.support.files import PathLike, check_writable
from ga.support.terminal import reporting


class Reason(StrEnum):
    """What ended a run. `message` says so in words."""

    message: str

    RUNNING = "running", "still running"  # in the results that a callback gets
    TARGET = "target", "reached the target"
    GENERATIONS = "generations", "reached the limit on generations"
    EVALUATIONS = "evaluations", "reached the limit on evaluations"
    TIME = "time", "reached the time limit"
    STALL = "stall", "stalled: the best stopped improving"
    DIVERSITY = "diversity", "the population lost its diversity"
    EXHAUSTED = "exhausted", "no new solution is left to evaluate"
    CALLBACK = "callback", "stopped by the callback"
    INTERRUPTED = "interrupted", "interrupted"

    def __new__(cls, value: str, message: str = "") -> "Reason":
        reason = str.__new__(cls, value)
        reason._value_ = value
        reason.message = message
        return reason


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


class Interrupted(KeyboardInterrupt):
    """Ctrl-C ended a run. `result` holds what it had found."""

    def __init__(self, result: Result) -> None:
        super().__init__(f"after {result.nfev:,} evaluations the best was {result.fun!s:.200}")
        self.result = result


class SaveError(OSError):
    """A checkpoint could not be written. `result` holds what the run had found, if anything."""

    result: Any = None


class Runnable(Protocol):
    """What `run` drives."""

    @property
    def history(self) -> History: ...

    def advance(self, pause: Callable[[], bool]) -> Reason | None:
        """Make a generation, or say why not. Call `pause` now and then, and give up if it returns True."""

    def stalled(self) -> int | None:
        """Return the generations without progress, or `None` while convergence cannot be judged."""

    def diversity(self) -> float: ...

    def status(self) -> str:
        """Say in a few words how far it has come."""

    def result(self, reason: Reason) -> Any: ...

    def save(self, path: PathLike) -> None:
        """Write a checkpoint. It may be called within `pause`, and after any exception."""


@dataclass(kw_only=True)
class Stopping(Checked):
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

    target: Annotated[float | None, -math.inf] = None
    max_generations: Annotated[int | None, 0] = None
    max_evaluations: Annotated[int | None, 1] = None
    max_seconds: Annotated[float | None, 0] = None
    stall: Annotated[int | None, 1] = None
    min_diversity: Annotated[float | None, 0, 1] = None

    def __post_init__(self) -> None:
        for name in ("max_generations", "max_evaluations", "stall"):
            if isinstance(count := getattr(self, name), float) and count.is_integer():  # such as 1e4
                setattr(self, name, int(count))
        super().__post_init__()

    def reason(self, search: Runnable, seconds: float) -> Reason | None:
        """Return why to stop after the search's last generation, or `None` to go on."""
        if not (history := search.history):
            return None
        if self.target is not None and history.best[-1] <= self.target:
            return Reason.TARGET
        if self.max_generations is not None and len(history) > self.max_generations:
            return Reason.GENERATIONS
        if self.max_evaluations and history.evaluated >= self.max_evaluations:
            return Reason.EVALUATIONS
        if (self.stall or self.min_diversity is not None) and (stalled := search.stalled()) is not None:
            if self.stall and stalled >= self.stall:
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


@dataclass(frozen=True, kw_only=True)
class RunOptions(Checked):
    """How a run is carried out, as opposed to what it searches for. See `ga.minimize`."""

    workers: int | str = 1
    callback: Any = None
    progress_bar: bool = False
    checkpoint: PathLike | None = None
    checkpoint_seconds: Annotated[float, 0] = 10.0
    resume: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.checkpoint is not None:
            check_writable(self.checkpoint)
            if self.saved() and not self.resume:
                raise FileExistsError(
                    f"{self.checkpoint} exists: resume the run in it, or choose another file"
                )
        elif self.resume:
            raise ValueError("resume needs a checkpoint file")

    def saved(self) -> PathLike | None:
        """Return the checkpoint if there is one on disk."""
        return self.checkpoint if self.checkpoint and Path(self.checkpoint).exists() else None


def run(search: Runnable, stopping: Stopping, options: RunOptions) -> Reason:
    """Run to the end, and return why it ended. However it does, the checkpoint holds the work done."""
    started = saved = monotonic()
    reason = None

    def save() -> None:
        nonlocal saved
        try:
            if options.checkpoint:
                search.save(options.checkpoint)
        except OSError as cause:
            error = SaveError(f"the checkpoint was not saved: {cause}")
            if search.history:
                error.result = search.result(reason or Reason.INTERRUPTED)
            raise error from cause
        saved = monotonic()

    def pause() -> bool:
        if monotonic() - saved >= options.checkpoint_seconds:
            save()
        return stopping.max_seconds is not None and monotonic() - started >= stopping.max_seconds

    try:
        with reporting(enabled=options.progress_bar, keep=True) as report:
            while not (reason := stopping.reason(search, monotonic() - started) or search.advance(pause)):
                if options.progress_bar:
                    report(stopping.progress(search.history, monotonic() - started), search.status())
                if options.callback and _stops(options.callback, search.result(Reason.RUNNING)):
                    reason = Reason.CALLBACK
                    break
                pause()
    except KeyboardInterrupt:
        reason = Reason.INTERRUPTED
    finally:
        save()
    return reason


def _stops(callback: Any, result: Any) -> Any:
    try:
        return callback(result)
    except StopIteration:  # SciPy's way
        return True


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
