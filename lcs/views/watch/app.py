"""`lcs watch`: the screen and its keys, or plain lines for a pipe."""

from __future__ import annotations

import sys
import threading
from typing import ClassVar

from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import SegmentLines
from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Static

from ga.support.checks import check_number
from lcs.analysis.watching.events import Birth, Cycle, Death, Event, Settlement
from lcs.analysis.watching.watcher import Watcher
from lcs.journal import Phase
from lcs.training.environment import Env
from lcs.training.state import Training
from lcs.views.text import ACCENT
from lcs.views.watch.frame import Chronicle, Frame
from lcs.views.watch.remote import Remote
from lcs.views.watch.wording import lines

_REFRESH = 0.05  # seconds
_LOGGED_ROWS = 4  # under a settlement's heading
_SOUGHT = {"any": object, "cycle": Cycle, "settlement": Settlement, "birth": Birth, "death": Death}
_KEYS = {"space": "pause", "→": "step", "c s b d": "skip to", "f": "fast", "+ -": "speed", "q": "quit"}


class Watch(App[None]):
    """The run has a thread of its own. `failure` is the error that ended it, if any."""

    TITLE, ENABLE_COMMAND_PALETTE = "lcs watch", False
    CSS = "#frame { height: 1fr; } #keys { height: 1; text-wrap: nowrap; } Screen { overflow: hidden; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "pause"),
        Binding("right,n", "seek('any')"),
        *(Binding(name[0], f"seek({name!r})") for name in _SOUGHT if name != "any"),
        Binding("f", "fast_forward"),
        Binding("plus,equals_sign", "speed_up(2)"),
        Binding("minus", "speed_up(0.5)"),
        Binding("t", "ternary"),
        Binding("q,ctrl+c", "quit"),
    ]

    def __init__(self, watcher: Watcher, delay: float, paused: bool) -> None:
        super().__init__()
        self.remote, self._watcher = Remote(Chronicle(watcher), delay, paused), watcher
        self.failure: Exception | None = None
        self._runner = threading.Thread(target=self._learn, daemon=True)
        self._raw, self._shown = False, tuple[object, ...]()

    def compose(self) -> ComposeResult:
        yield from (Static("Starting.", id="frame"), Static(id="keys"))

    def on_mount(self) -> None:
        self._runner.start()
        self.set_interval(_REFRESH, self._show)

    def on_unmount(self) -> None:
        self.remote.stop()
        self._runner.join()

    def action_pause(self) -> None:
        self.remote.pause()

    def action_seek(self, name: str) -> None:
        self.remote.seek(lambda event: isinstance(event, _SOUGHT[name]))

    def action_fast_forward(self) -> None:
        self.remote.fast_forward()

    def action_speed_up(self, factor: float) -> None:
        self.remote.speed_up(factor)

    def action_ternary(self) -> None:
        self._raw = not self._raw

    def _learn(self) -> None:
        try:
            self._watcher.run(self.remote)
            self.remote.draw()
        except Exception as error:  # it is raised again once the terminal has been restored
            self.failure = error

    def _show(self) -> None:
        if self.failure is not None:
            self.exit()
        mode, frame = self.remote.mode if self._runner.is_alive() else "finished", self.remote.frame
        if (mode, frame, self._raw) == self._shown:
            return
        self._shown = mode, frame, self._raw
        keys = (Text.assemble(" ", (key, f"bold {ACCENT}"), f" {use} ") for key, use in _KEYS.items())
        self.query_one("#keys", Static).update(Text.assemble((f" {mode:^13}", "reverse"), *keys))
        if frame is not None:
            self.query_one("#frame", Static).update(_Fitted(frame, self, self._raw), layout=False)


class _Fitted:
    """A frame, laid out anew whenever the screen changes size."""

    def __init__(self, frame: Frame, app: App[None], raw: bool) -> None:
        self._frame, self._app, self._raw = frame, app, raw

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        width, height = self._app.size
        yield SegmentLines(self._frame.rows(console, width, height - 1, self._raw), new_lines=True)


class _Log:
    """A viewer that prints every event."""

    def __init__(self, training: Training) -> None:
        self._schedule = training.schedule

    def goes_on(self) -> bool:
        return True

    def attends(self, phase: Phase) -> bool:
        return True

    def see(self, event: Event) -> None:
        print(f"step {self._schedule.steps}:", "\n".join(line.plain for line in lines(event, _LOGGED_ROWS)))


def watch(training: Training, env: Env, *, delay: float = 0.25, paused: bool = False) -> None:
    """Carry out the planned run on the screen, or else print its events.

    Parameters
    ----------
    delay
        Seconds for which the screen shows a cycle or a settlement.
    """
    check_number("delay", delay, 0, 3600)
    watcher = Watcher(training, env)
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        watcher.run(_Log(training))
        return
    app = Watch(watcher, delay, paused)
    app.run()
    if app.failure is not None:
        raise app.failure
