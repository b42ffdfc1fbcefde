"""Setting the pace of a run in one thread, from the keyboard in another."""

import threading
import time
from collections.abc import Callable

from lcs.analysis.watching.events import Birth, Death, Event, Notice, Settlement, Stint
from lcs.journal import Phase
from lcs.views.watch.frame import Chronicle, Frame

_FRAME = 0.1  # seconds between two frames, at least
_GLANCES_APART, _GLANCE = 0.3, 0.01  # seconds: fast forward records each phase only now and then
_SHORTEST_DELAY, _LONGEST_DELAY = 0.001, 8.0
_SHARES = {Birth: 0.5, Death: 0.1, Notice: 3.0, Stint: 5.0}  # of the delay, for which an event is shown
_MINOR_SHARE = 0.04  # that of a replay, or of a settlement without winners


class Remote:
    """A viewer that holds the run back after each event, for as long as its buttons say.

    Attributes
    ----------
    frame
        The latest, or None before the first.
    """

    def __init__(self, chronicle: Chronicle, delay: float, paused: bool) -> None:
        self._chronicle, self._delay, self._paused = chronicle, delay, paused
        self._fast, self._stopped, self._is_learning = False, False, True
        self._sought: Callable[[Event], bool] | None = None  # the event at which to pause
        self._pressed, self._drawn_at = threading.Event(), 0.0
        self._glances: dict[Phase, float] = {}  # when the last began
        self.frame: Frame | None = None

    @property
    def mode(self) -> str:
        if self._sought is not None:
            return "seeking"
        return "paused" if self._paused else "fast forward" if self._fast else f"{self._delay:.2g} s a step"

    def pause(self) -> None:
        """Pause, or play on."""
        self._press(paused=not self._paused or self._sought is not None)

    def fast_forward(self) -> None:
        self._press(fast=not self._fast)

    def speed_up(self, factor: float) -> None:
        self._delay = min(max(self._delay / factor, _SHORTEST_DELAY), _LONGEST_DELAY)
        self._press()

    def seek(self, is_sought: Callable[[Event], bool]) -> None:
        """Run on to the next such event, and pause there."""
        self._press(paused=True, sought=is_sought)

    def stop(self) -> None:
        self._stopped = True
        self._press()

    def goes_on(self) -> bool:
        if not self._is_learning:  # no event comes at which to pause
            self._hold()
        self._draw_if_due()
        return not self._stopped

    def attends(self, phase: Phase) -> bool:
        if not self._fast:
            return not self._stopped
        if (now := time.monotonic()) - self._glances.get(phase, 0.0) > _GLANCES_APART:
            self._glances[phase] = now
        return now - self._glances[phase] < _GLANCE

    def see(self, event: Event) -> None:
        self._chronicle.enter(event)
        if isinstance(event, Stint):
            self._is_learning = event.phase is Phase.LEARNING
        if (is_sought := self._sought) is not None and is_sought(event):
            self._sought = None
        if self._fast or self._stopped or self._sought is not None:
            return
        self._pressed.clear()
        if not self._paused:
            self._linger(event)
        self._hold()

    def draw(self) -> None:
        self.frame, self._drawn_at = self._chronicle.frame(), time.monotonic()

    def _hold(self) -> None:
        if self._paused and self._sought is None:
            self.draw()
        while self._paused and self._sought is None:
            self._pressed.wait(_FRAME)
            self._pressed.clear()

    def _linger(self, event: Event) -> None:
        is_minor = isinstance(event, Settlement) and (event.kind != "first" or not len(event.after))
        delay = self._delay * (_MINOR_SHARE if is_minor else _SHARES.get(type(event), 1.0))
        if delay >= _FRAME:
            self.draw()
        else:
            self._draw_if_due()
        self._pressed.wait(delay)

    def _draw_if_due(self) -> None:
        if time.monotonic() - self._drawn_at >= _FRAME:
            self.draw()

    def _press(
        self, *, paused: bool = False, fast: bool = False, sought: Callable[[Event], bool] | None = None
    ) -> None:
        self._sought, self._paused, self._fast = sought, paused, fast
        self._pressed.set()
