"""The loop of every run: advance, report and save, until it is time to stop."""

import math
import time
from collections.abc import Callable
from typing import Any, Protocol

from ga.history import History
from ga.search.conduct import Conduct
from ga.search.stopping import Converging, Reason, Stopping
from ga.support.files import PathLike
from ga.support.progress import reporting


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
