"""`lcs watch`: the events of a run, on a screen whose keys set the pace, or as plain lines in a pipe."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

from rich.console import Console, ConsoleOptions, RenderResult
from rich.layout import Layout
from rich.padding import Padding
from rich.text import Text
from textual import events
from textual.app import App, ComposeResult
from textual.widgets import Static

from ga.support.checks import check_number
from lcs.journal import Phase
from lcs.policy import Policy
from lcs.population import living
from lcs.text import count
from lcs.training import Env
from lcs.training.state import Training
from lcs.views.explanation import explain_readings
from lcs.views.playback import Scene, picture_of
from lcs.views.policy_map import ARROWS, is_maze, maze_tile
from lcs.views.text import ACCENT, window
from lcs.views.watch import ACTIVITIES, Auction, Birth, Death, Event, Update, Watcher

_RECENT = 20  # episodes, over which the return is averaged; and events of the news that are kept
_MAZE_ROWS = 9
_MAZE_COLUMNS = 16
_SHADES = (17, 18, 54, 90, 126, 161, 197, 203, 209, 220)  # of a terminal's 256 colours, from cold to hot
_FRAME = 0.1  # seconds between two frames, at least
_GLANCE = 0.01  # seconds for which fast forward records,
_GLANCES_APART = 0.3  # and how often it does
_SEEKING_KEYS = {"right": Event, "n": Event, "c": Auction, "s": Update, "b": Birth, "d": Death}
_MODE_KEYS = {"space": "paused", "f": "fast forward"}
_DELAY_KEYS = {"plus": 0.5, "equals_sign": 0.5, "minus": 2.0}
_HELP = {"space": "pause", "→": "step", "c s b d": "skip to", "f": "fast", "+ -": "speed", "q": "quit"}


def value_map(policy: Policy, maze: Any, focus: tuple[int, int], marker: str) -> tuple[Text, str]:
    """Draw each cell's best move and top bid, around the `focus`, which gets the `marker`; and a key."""
    rows = window(focus[0], len(maze.grid), _MAZE_ROWS)
    columns = window(focus[1], len(maze.grid[0]), _MAZE_COLUMNS)
    tiles = {(row, column): maze_tile(maze.grid[row][column], 2) for row in rows for column in columns}
    cycles = {cell: explain_readings(policy, maze.observe(cell)) for cell in maze.cells if cell in tiles}
    tops = {cell: cycle.auctions[0].total(cycle.auctions[0].won) for cell, cycle in cycles.items()}
    bids = {cell: bid for cell, bid in tops.items() if bid is not None}
    scale = "all alike so far"
    if len(set(bids.values())) > 1:
        low, high = min(bids.values()), max(bids.values())
        scale = f"0 is {low:z.4g}, 9 is {high:z.4g}"
        for cell, bid in bids.items():
            shade = min(9, int(10 * (bid - low) / (high - low)))
            style = f"{'white' if shade < 7 else 'black'} on color({_SHADES[shade]})"
            tiles[cell] = Text(f"{ARROWS[cycles[cell].settings[0]]}{shade}", style)
    for cell, tile in tiles.items():
        tile.pad_left(len(columns) <= 10)  # in a wider maze, the marker has no column of its own
        if cell == focus:
            tile.plain = marker + tile.plain[1:]
    picture = Text("\n", no_wrap=True).join(Text().join(tiles[r, c] for c in columns) for r in rows)
    start = " at the start" if policy.interface.needs_state else ""
    return picture, f"Top bid{start}: {scale}. F food, @ agent, $ being updated."


@dataclass(eq=False)
class Frame:
    """What the screen shows: the last event of each kind, with a mark in the margin beside the `latest`."""

    heading: Sequence[Text] = ()
    picture: str | Text = ""
    key: str = ""  # to the picture
    latest: Event | None = None
    auction: Auction | None = None
    update: Update | None = None
    news: Sequence[Event] = ()  # births, deaths and notices, the newest first
    raw: bool = False

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        page = Layout()

        def add(lines: Iterable[Text], event: Event | None = None, rows: int = 0) -> None:
            margin = Text("▌" if event and event is self.latest else " ")
            marked = [margin + line for line in lines]
            block = Text("\n", no_wrap=True, overflow="ellipsis").join(marked)
            page.add_split(Layout(block, size=rows or len(marked)))

        rows = max(4, 2 * (options.height or console.height) // 5)
        add(self.heading)
        if self.auction:
            scene = Scene(self.auction.explain(), self.picture, rows - 1)
            page.add_split(Layout(Padding.indent(scene, 1), size=rows))
            add([Text(self.key, "dim")])
            add([self.auction.verdict()], self.auction)
        rows = 2 * rows // 3
        unpaid = [Text("No rule has been paid yet.", "dim")]
        add(self.update.lines(rows - 1, self.raw) if self.update else unpaid, self.update, rows)
        for event in self.news[:rows]:
            add(event.lines(rows, self.raw), event)
        if not self.news:
            add([Text("No rule has been born yet. Press b to skip to the first birth.", "dim")])
        yield page


class PacedWatcher(Watcher):
    """Holds the run's thread back after each event, for as long as the keys say.

    Attributes
    ----------
    mode
        "playing", "paused", "fast forward", or "seeking" an event at which to pause.
    frame
        What the screen's thread may draw. It holds nothing that the run goes on to change.
    """

    def __init__(self, training: Training, env: Env, delay: float, paused: bool) -> None:
        super().__init__(training, env)
        self.delay = delay
        self.mode = "paused" if paused else "playing"
        self.frame = Frame([Text("Starting.")])
        self._next = Frame()
        self._maze: Any = is_maze(env) and env.unwrapped
        self._sought: type = Event
        self._pressed = threading.Event()
        self._drawn_at = 0.0

    def press(self, key: str) -> None:
        """Obey a key. The screen's thread calls this, and the run's calls the other methods."""
        if key in _SEEKING_KEYS:
            self._sought = _SEEKING_KEYS[key]
            self.mode = "seeking"
        elif key in _MODE_KEYS:
            self.mode = "playing" if self.mode == _MODE_KEYS[key] else _MODE_KEYS[key]
        elif key in _DELAY_KEYS:
            self.delay = min(max(self.delay * _DELAY_KEYS[key], 0.001), 8)
            self.mode = "playing"
        self._pressed.set()

    def run(self) -> None:
        super().run()
        self.draw()

    def attends(self) -> bool:
        if self.activity is not Phase.LEARNING:  # no event comes at which to pause
            self._wait_while_paused()
        self.draw(_FRAME)
        return self.mode != "fast forward" or time.monotonic() % _GLANCES_APART < _GLANCE

    def see(self, event: Event) -> None:
        frame = self._next
        frame.latest = event
        if isinstance(event, Auction):
            frame.auction = event
            frame.picture = "" if self._maze else picture_of(self.env)
        elif isinstance(event, Update):
            frame.update = event
        else:
            frame.news = [event, *frame.news[:_RECENT]]
        self._pressed.clear()
        if self.mode == "seeking" and isinstance(event, self._sought):
            self.mode = "paused"
        if self.mode == "playing" and not self.is_stopped:
            delay = self.delay * event.duration
            self.draw(_FRAME if delay < _FRAME else 0)
            self._pressed.wait(delay)
        self._wait_while_paused()

    def draw(self, interval: float = 0) -> None:
        """Give the screen a new frame, unless the last is younger than `interval` seconds."""
        if time.monotonic() - self._drawn_at < interval:
            return
        frame = replace(self._next, heading=self._heading())
        if self._maze and frame.auction:
            focus = frame.auction.position, "@"
            if isinstance(frame.latest, Update) and frame.latest.position:
                focus = frame.latest.position, "$"
            frame.picture, frame.key = value_map(self.policy(), self._maze, *focus)
        self.frame = frame
        self._drawn_at = time.monotonic()

    def _heading(self) -> list[Text]:
        training = self.training
        history = training.history
        status = f"Step {training.schedule.steps:,}  {count(len(living(self._learner.population)), 'rule')}"
        if len(returns := history.returns[-_RECENT:]):
            status += f"  return {returns.mean():z.4g} in {history.lengths[-_RECENT:].mean():,.1f} steps"
        if training.champion and training.champion.returns:
            status += f"  best trial {training.champion.mean:z.4g}"
        style = "dim" if self.activity is Phase.LEARNING else "reverse"
        return [Text(status, "bold"), Text(ACTIVITIES[self.activity], style)]

    def _wait_while_paused(self) -> None:
        if self.mode == "paused":
            self.draw()
        while self.mode == "paused" and not self.is_stopped:
            self._pressed.wait(_FRAME)
            self._pressed.clear()


class WatchApp(App[None]):
    """The screen. The `learning` goes on in a thread of its own."""

    TITLE = "lcs watch"
    ENABLE_COMMAND_PALETTE = False
    CSS = "#frame { height: 1fr; } #keys { height: 1; text-wrap: nowrap; } Screen { overflow: hidden; }"

    def __init__(self, watcher: PacedWatcher, learning: Future[None]) -> None:
        super().__init__()
        self._watcher = watcher
        self._learning = learning
        self._raw = False
        self._shown: object = None

    def compose(self) -> ComposeResult:
        return Static(id="frame"), Static(id="keys")

    def on_mount(self) -> None:
        self.set_interval(_FRAME / 2, self._show)

    def on_key(self, event: events.Key) -> None:
        if event.key in ("q", "ctrl+c"):
            self.exit()
        elif event.key == "t":
            self._raw = not self._raw
        else:
            self._watcher.press(event.key)

    def _show(self) -> None:
        watcher = self._watcher
        mode = f"{watcher.delay:.2g} s a step" if watcher.mode == "playing" else watcher.mode
        if self._learning.done():
            mode = "finished"
            if self._learning.exception():
                self.exit()
        if (shown := (mode, watcher.frame, self._raw)) != self._shown:
            self._shown = shown
            keys = (Text.assemble(" ", (key, f"bold {ACCENT}"), f" {use} ") for key, use in _HELP.items())
            self.query_one("#keys", Static).update(Text.assemble((f" {mode:^13}", "reverse"), *keys))
            self.query_one("#frame", Static).update(replace(watcher.frame, raw=self._raw), layout=False)


def watch(training: Training, env: Env, *, delay: float = 0.25, paused: bool = False) -> None:
    """Carry out the planned run on the screen, at `delay` seconds a step; or else print its events."""
    check_number("delay", delay, 0, 3600)
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        Watcher(training, env).run()
        return
    watcher = PacedWatcher(training, env, delay, paused)
    with ThreadPoolExecutor() as thread:
        learning = thread.submit(watcher.run)
        try:
            WatchApp(watcher, learning).run()
        finally:
            watcher.is_stopped = True
            watcher.press("q")
    learning.result()  # an error is raised once the terminal has been restored
