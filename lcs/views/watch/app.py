"""`lcs watch`: the events of a run, on a screen whose keys set the pace, or as plain lines in a pipe."""

from __future__ import annotations

import copy
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from typing import Any

from rich.console import Console, ConsoleOptions, RenderResult
from rich.layout import Layout
from rich.padding import Padding
from rich.text import Text
from textual import events
from textual.app import App, ComposeResult
from textual.widgets import Static

from ga.support.checks import check_number
from lcs.auction import find_winners
from lcs.discovery.ladder import freeze_ladder
from lcs.journal import Phase
from lcs.policy import Policy
from lcs.population import living
from lcs.training.environment import Env
from lcs.training.state import Training
from lcs.views.explanation import explain_readings, message_line, verdict
from lcs.views.maps import ARROWS, is_maze, maze_tile
from lcs.views.playback import Scene, picture_of
from lcs.views.table import clauses
from lcs.views.text import ACCENT, count, plain, window
from lcs.views.watch.census import Member
from lcs.views.watch.events import Birth, Cycle, Death, Event, Notice, Settlement, Stint
from lcs.views.watch.watcher import Watcher

_PHASES = {
    Phase.LEARNING: "Learning: the bucket brigade pays the rules, and the GA breeds them.",
    Phase.TRIAL: "Trial: the latest rules play against the best so far, and learn nothing.",
    Phase.TUNING: "Tuning a ladder: whole returns judge its weights, and the other rules wait.",
}
_UPDATES = {"first": "Updated", "replay": "Replayed", "masked": "Taught a barred choice to lose at"}
_ROUNDING = 1e-9  # of the largest term of a TD error
_LOGGED_ROWS = 4  # under an update's heading, in a pipe

_NEWS = 20  # births, deaths and notices that are kept
_RECENT = 20  # episodes, over which the return is averaged
_SUMS = 3  # of a ladder, at most
_SCENE = 9  # rows, on a screen of 24
_LEAST_PANEL = 4  # rows
_MAZE_ROWS = 9
_MAZE_COLUMNS = 16
_ROOMY = 10  # columns; in a wider maze, the marker has no column of its own
_SHADES = (17, 18, 54, 90, 126, 161, 197, 203, 209, 220)  # of a terminal's 256 colours, from cold to hot
_LIGHT = 7  # the first shade that needs dark text

_REFRESH = 0.05  # seconds between the screen's looks at the run
_FRAME = 0.1  # seconds between two frames, at least
_GLANCE = 0.01  # seconds for which fast forward records each phase,
_GLANCES_APART = 0.3  # and how often it does
_DELAY_SHARES = {
    Birth: 0.5,
    Death: 0.1,
    Notice: 3.0,
    Stint: 5.0,
}  # for how much of the delay an event is shown
_MINOR_SHARE = 0.04  # that of a replay, or of an update without winners
_SEEKING_KEYS = {"right": object, "n": object, "c": Cycle, "s": Settlement, "b": Birth, "d": Death}
_MODE_KEYS = {"space": "paused", "f": "fast forward"}
_DELAY_KEYS = {"plus": 0.5, "equals_sign": 0.5, "minus": 2.0}
_HELP = {"space": "pause", "→": "step", "c s b d": "skip to", "f": "fast", "+ -": "speed", "q": "quit"}


def event_lines(event: Event, rows: int = 0, raw: bool = False) -> Iterator[Text]:
    """Yield a heading, and the lines that go under it. An update has about so many `rows`."""
    match event:
        case Cycle():
            yield plain(f"{message_line(event.decision)}. ") + _winner(event)
        case Settlement():
            yield from _update_lines(event, rows, raw)
        case Birth():
            if event.strength is None:
                yield _rule(event.child, raw, ("Gained a copy ", "bold green"))
            else:
                yield _rule(event.child, raw, ("Born", "bold green"), f" (strength {event.strength:z.4g}) ")
            yield from (_rule(parent, raw, "  parent ") for parent in event.parents)
            if not event.parents:
                yield plain("  no parent: made to cover a message list", "dim")
        case Death() if event.copies_left:
            cause = f" ({event.cause}, {event.copies_left:,} left) "
            yield _rule(event.member, raw, ("Lost a copy", "bold red"), cause)
        case Death():
            yield _rule(event.member, raw, ("Died", "bold red"), f" ({event.cause}) ")
        case Stint():
            yield plain(_PHASES[event.phase], "bold")
        case Notice():
            yield plain(event.text, "yellow")


def _winner(event: Cycle) -> Text:
    """Say what won. Unlike a trained agent, a learner may pass over the top bid."""
    cycle = event.decision
    top = cycle.chosen.copy()
    find_winners(cycle.policy.auctions, cycle.pooled, cycle.forbidden, top)
    reason = "chance broke a tie" if cycle.margin == 0 else ""
    if cycle.pooled[cycle.chosen].sum() < cycle.pooled[top].sum():
        reason = f"not the top bid, but {event.chance}"
    return verdict(cycle, event.aside or reason)


def _update_lines(event: Settlement, rows: int, raw: bool) -> Iterator[Text]:
    entries = event.leading(max(1, rows - bool(event.amounts)))
    changes = len(event.after)
    when = f"{count(event.age, 'step')} back" if event.age else "the latest step"
    earned = "" if event.reward is None else f", which earned {event.reward:z.4g}"
    shown = f"{len(entries)} of {changes:,} changes" if len(entries) < changes else count(changes, "change")
    yield Text.assemble((_UPDATES[event.kind], "bold"), f" {when}{earned}", (f" ({shown})", "dim"))
    if event.amounts:  # the last is what remains of the first once the others are taken from it
        least = _ROUNDING * max(map(abs, event.amounts.values()))
        *terms, rest = (
            f"{name} {n:z.5g}" for name, n in event.amounts.items() if name != "regret" or abs(n) > least
        )
        yield plain(f"  {' - '.join(terms)} = {rest}" if terms else f"  {rest}")
    cells = [(event.reasons[n], *_told_apart(event.before[n], event.after[n])) for n in entries]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for entry, (reason, before, after) in zip(entries, cells, strict=True):
        start = f"  {reason:{widths[0] and widths[0] + 1}}{before:>{widths[1]}} → "
        colour = "green" if event.after[entry] > event.before[entry] else "red"
        yield _rule(event.member(entry), raw, start, (after.ljust(widths[2] + 2), colour))
    if not entries:
        yield plain("  No rule won, so only the baseline moves: the usual value of a state.", "dim")


def _told_apart(before: float, after: float) -> tuple[str, str]:
    """Write two numbers with enough digits to tell them apart, within reason."""
    pairs = [(f"{before:z.{digits}g}", f"{after:z.{digits}g}") for digits in range(4, 8)]
    return next((pair for pair in pairs if pair[0] != pair[1]), pairs[0])


def _rule(member: Member, raw: bool, *start: str | tuple[str, str]) -> Text:
    """Write a rule after the `start` of a line. Its offer comes first, since a long line is cut off."""
    rule = member.rule
    return Text.assemble(*start, plain(rule.offer, ACCENT), " ", " ".join(clauses(rule, raw)))


def credit_map(policy: Policy, maze: Any, focus: tuple[int, int] | None, marker: str) -> tuple[Text, Text]:
    """Draw each cell's best move and top bid, around the `focus`, which gets the `marker`; and a key.

    So credit is seen to spread from the food.
    """
    row, column = focus or (0, 0)
    height, width = len(maze.grid), len(maze.grid[0])
    rows = range(height)[window(row, height, _MAZE_ROWS)]
    columns = range(width)[window(column, width, _MAZE_COLUMNS)]
    tiles = {(r, c): maze_tile(maze.grid[r][c], 2) for r in rows for c in columns}
    auctions = {cell: explain_readings(policy, maze.observe(cell)) for cell in maze.cells if cell in tiles}
    bids = {
        cell: bid
        for cell, seen in auctions.items()
        if (bid := seen.auctions[0].total(seen.auctions[0].won)) is not None
    }
    scale = "all alike so far"
    if len(set(bids.values())) > 1:
        low, high = min(bids.values()), max(bids.values())
        scale = f"0 is {low:z.4g}, 9 is {high:z.4g}"
        for cell, bid in bids.items():
            shade = min(9, int(10 * (bid - low) / (high - low)))
            style = f"color({231 if shade < _LIGHT else 16}) on color({_SHADES[shade]})"
            tiles[cell] = Text(f"{ARROWS[auctions[cell].settings[0]]}{shade}", style)
    for cell, tile in tiles.items():
        tile.pad_left(width <= _ROOMY)
        if cell == focus:
            tile.plain = marker + tile.plain[1:]
    picture = Text("\n", no_wrap=True).join(Text().join(tiles[r, c] for c in columns) for r in rows)
    start = " at the start" if policy.interface.needs_state else ""
    return picture, plain(f"Top bid{start}: {scale}. F food, @ agent, $ being updated.", "dim")


class Frame:
    """The latest events of each kind. A `snapshot` of it can be drawn, and fills the screen.

    Attributes
    ----------
    latest
        The last event of all, which is marked in the margin.
    raw
        Whether conditions are written over {0, 1, #}.
    """

    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher
        self._maze: Any = watcher.env.unwrapped if is_maze(watcher.env) else None
        self.latest: Event | None = None
        self.raw = False
        self._cycle: Cycle | None = None
        self._update: Settlement | None = None
        self._news: list[Event] = []  # births, deaths and notices, the newest first
        self._picture: str | Text = ""
        self._key: list[Text] = []  # to the picture
        self._heading: list[Text] = []

    def enter(self, event: Event) -> None:
        self.latest = event
        if isinstance(event, Cycle):
            self._cycle = event
            self._picture = "" if self._maze else picture_of(self._watcher.env)
        elif isinstance(event, Settlement):
            self._update = event
        elif not isinstance(event, Stint):
            self._news = [event, *self._news[:_NEWS]]

    def snapshot(self) -> Frame:
        """Return a copy for the screen's thread. It draws nothing that the run goes on to change."""
        frame = copy.copy(self)
        frame._heading = list(_heading(self._watcher.training, self._watcher.stint))
        if self._maze:
            focus = (
                (self.latest.place, "$")
                if isinstance(self.latest, Settlement)
                else (self._maze.position, "@")
            )
            frame._picture, *frame._key = credit_map(self._watcher.policy(), self._maze, *focus)
        return frame

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        panels: list[Layout] = []

        def add(
            texts: Iterable[Text], rows: int | None = None, marked: bool = False, wraps: bool = False
        ) -> None:
            """Add a panel, which is cut or padded to so many `rows` if they are given."""
            lines = [
                line
                for text in texts
                for line in (text.wrap(console, options.max_width - 1) if wraps else [text])
            ]
            margin = Text("▌" if marked else " ")
            block = Text("\n", no_wrap=True, overflow="ellipsis").join(margin + line for line in lines)
            panels.append(Layout(block, size=rows or len(lines)))

        height = options.height or console.height
        add(self._heading)
        if self._cycle:
            cycle = self._cycle.decision
            rows = max(3, _SCENE + min(height - 23, (height - 23) // 3))
            panels.append(
                Layout(Padding.indent(Scene(cycle, self._picture, rows - 1, stacks=False), 1), size=rows)
            )
            if self._key:
                add(self._key)
            is_long = len(cycle.auctions) > 1
            add([_winner(self._cycle)], 1 + is_long, self.latest is self._cycle, wraps=is_long)
            if cycle.policy.interface.guards:
                add([plain(f"Guards that hold: {'; '.join(cycle.guards) or 'none'}", "dim")])
        room = height - sum(panel.size or 0 for panel in panels)
        rows = _LEAST_PANEL if self.latest in self._news[:1] else max(1, room - _LEAST_PANEL, room // 2)
        if self._update:
            add(event_lines(self._update, rows - 1, self.raw), rows, self.latest is self._update)
        else:
            add([plain("No step has been updated yet.", "dim")], rows)
        for event in self._news[:room]:
            add(event_lines(event, raw=self.raw), marked=event is self.latest, wraps=event is self.latest)
        if not self._news:
            add([plain("No rule has been born yet. Press b to skip to the first birth.", "dim")])
        page = Layout()
        page.split_column(*panels)
        yield page


def _heading(training: Training, phase: Phase) -> Iterator[Text]:
    learner = training.learner
    history = training.history
    status = f"Step {training.schedule.steps:,}  {count(len(living(learner.population)), 'rule')}"
    if len(returns := history.returns[-_RECENT:]):
        status += f"  return {returns.mean():z.4g} in {history.lengths[-_RECENT:].mean():,.1f} steps"
    if training.champion and training.champion.returns:
        status += f"  best trial {training.champion.mean:z.4g}"
    yield plain(status, "bold")
    yield plain(_PHASES[phase], "dim" if phase is Phase.LEARNING else "reverse")
    if phase is Phase.TUNING and (ladder := getattr(learner, "ladder", None)):
        yield plain(
            f"Generation {ladder.progress.generations:,.0f}. The higher its sum, the higher a setting:"
        )
        sums = freeze_ladder(ladder, learner.interface, ladder.moments[-1:, :-1]).detectors.bred[:_SUMS]
        for part, detector in zip(learner.effectors.parts, sums, strict=False):
            yield plain(f"  {part.name}: {detector.name}")


class Pacer:
    """A viewer that holds the run's thread back after each event, for as long as the keys say.

    Attributes
    ----------
    mode
        "playing", "paused", "fast forward", or "seeking" an event at which to pause.
    frame
        The latest snapshot, or None before the first.
    """

    def __init__(self, watcher: Watcher, delay: float, paused: bool) -> None:
        self._watcher = watcher
        self._events = Frame(watcher)
        self.delay = delay
        self.mode = "paused" if paused else "playing"
        self.frame: Frame | None = None
        self._sought: type = object
        self._stopped = False
        self._pressed = threading.Event()
        self._drawn_at = 0.0
        self._glances: dict[Phase, float] = {}  # when the last began

    def press(self, key: str) -> None:
        """Obey a key. The screen's thread calls this and `stop`; the run's calls the others."""
        if key in _SEEKING_KEYS:
            self._sought = _SEEKING_KEYS[key]
            self.mode = "seeking"
        elif key in _MODE_KEYS:
            self.mode = "playing" if self.mode == _MODE_KEYS[key] else _MODE_KEYS[key]
        elif key in _DELAY_KEYS:
            self.delay = min(max(self.delay * _DELAY_KEYS[key], 0.001), 8)
            self.mode = "playing"
        else:
            return
        self._pressed.set()

    def stop(self) -> None:
        self._stopped = True
        self._pressed.set()

    def goes_on(self) -> bool:
        if self._watcher.stint is not Phase.LEARNING:  # no event comes at which to pause
            self._hold()
        self.draw(_FRAME)
        return not self._stopped

    def attends(self, phase: Phase) -> bool:
        if self.mode != "fast forward":
            return not self._stopped
        if (now := time.monotonic()) - self._glances.get(phase, 0.0) > _GLANCES_APART:
            self._glances[phase] = now
        return now - self._glances[phase] < _GLANCE

    def see(self, event: Event) -> None:
        self._events.enter(event)
        self._pressed.clear()
        if self.mode == "seeking" and isinstance(event, self._sought):
            self.mode = "paused"
        if self.mode == "playing" and not self._stopped:
            is_minor = isinstance(event, Settlement) and (event.kind != "first" or not len(event.after))
            delay = self.delay * (_MINOR_SHARE if is_minor else _DELAY_SHARES.get(type(event), 1.0))
            self.draw(_FRAME if delay < _FRAME else 0)
            self._pressed.wait(delay)
        self._hold()

    def draw(self, interval: float = 0) -> None:
        """Take a snapshot, unless the last is younger than `interval` seconds."""
        if time.monotonic() - self._drawn_at >= interval:
            self.frame = self._events.snapshot()
            self._drawn_at = time.monotonic()

    def _hold(self) -> None:
        if self.mode == "paused":
            self.draw()
        while self.mode == "paused" and not self._stopped:
            self._pressed.wait(_FRAME)
            self._pressed.clear()


class Watch(App[None]):
    """The screen. The run has a thread of its own, and `failure` is the error that ended it, if any."""

    TITLE = "lcs watch"
    ENABLE_COMMAND_PALETTE = False
    CSS = "#frame { height: 1fr; } #keys { height: 1; text-wrap: nowrap; } Screen { overflow: hidden; }"

    def __init__(self, watcher: Watcher, delay: float, paused: bool) -> None:
        super().__init__()
        self.pacer = Pacer(watcher, delay, paused)
        self.failure: Exception | None = None
        self._runner = threading.Thread(target=self._learn, args=[watcher], daemon=True)
        self._raw = False
        self._shown: object = None

    def compose(self) -> ComposeResult:
        return Static("Starting.", id="frame"), Static(id="keys")

    def on_mount(self) -> None:
        self._runner.start()
        self.set_interval(_REFRESH, self._show)

    def on_unmount(self) -> None:
        self.pacer.stop()
        self._runner.join()

    def on_key(self, event: events.Key) -> None:
        if event.key in ("q", "ctrl+c"):
            self.exit()
        elif event.key == "t":
            self._raw = not self._raw
        else:
            self.pacer.press(event.key)

    def _learn(self, watcher: Watcher) -> None:
        try:
            watcher.run(self.pacer)
            self.pacer.draw()
        except Exception as error:  # it is raised again once the terminal has been restored
            self.failure = error

    def _show(self) -> None:
        if self.failure:
            self.exit()
        mode = self.pacer.mode if self._runner.is_alive() else "finished"
        if mode == "playing":
            mode = f"{self.pacer.delay:.2g} s a step"
        frame = self.pacer.frame
        if (shown := (mode, frame, self._raw)) == self._shown:
            return
        self._shown = shown
        keys = (Text.assemble(" ", (key, f"bold {ACCENT}"), f" {use} ") for key, use in _HELP.items())
        self.query_one("#keys", Static).update(Text.assemble((f" {mode:^13}", "reverse"), *keys))
        if frame:
            frame.raw = self._raw
            self.query_one("#frame", Static).update(frame, layout=False)


class _Printer:
    """A viewer that prints every event."""

    def __init__(self, training: Training) -> None:
        self._schedule = training.schedule

    def goes_on(self) -> bool:
        return True

    def attends(self, phase: Phase) -> bool:
        return True

    def see(self, event: Event) -> None:
        print(f"step {self._schedule.steps}:", "\n".join(map(str, event_lines(event, _LOGGED_ROWS))))


def watch(training: Training, env: Env, *, delay: float = 0.25, paused: bool = False) -> None:
    """Carry out the planned run on the screen, or else print its events.

    Parameters
    ----------
    delay
        Seconds for which the screen shows a cycle or an update.
    """
    check_number("delay", delay, 0, 3600)
    watcher = Watcher(training, env)
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        watcher.run(_Printer(training))
        return
    app = Watch(watcher, delay, paused)
    app.run()
    if app.failure:
        raise app.failure
