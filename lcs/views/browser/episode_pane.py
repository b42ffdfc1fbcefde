"""The browser's second page: an episode, step by step, with what each matching rule pays and receives."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from typing import ClassVar

import numpy as np
from rich.console import Group
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.widgets import Static

from lcs.training.environment import Env, Recipe
from lcs.training.subject import Subject
from lcs.views.browser.rule_list import RuleList
from lcs.views.browser.rule_screen import payment_screen
from lcs.views.explanation import shares, stakes, verdict
from lcs.views.playback import Recording, Scene, Step, outcome, stage
from lcs.views.table import Rules, RuleTable
from lcs.views.text import plain

_STRIDE = 500  # steps played between looks at the keyboard
_PACE = 0.2  # seconds a step, when playing


class EpisodePane(Vertical):
    """`number` is the step shown, or 0 until the page is first opened and the environment made."""

    DEFAULT_CSS = """
    EpisodePane > #scene { height: auto; max-height: 70%; padding: 0 1; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "step(-1)", "Back", priority=True),
        Binding("right", "step(1)", "Step", priority=True),
        Binding("space", "play", "Play"),
        Binding("a", "first", "First"),
        Binding("z", "last", "Last"),
        Binding("n", "new", "New"),
        Binding("e", "app.turn_page", "Rules"),
    ]

    def __init__(self, agent: Subject, env: str | Recipe | Env | None, seed: int | None) -> None:
        super().__init__()
        self._agent, self._given, self._seed, self._rules = agent, env, seed, Rules(agent.policy)
        self._cleanup, self._playing = ExitStack(), False
        self.recording: Recording | None = None
        self.number = 0
        self.list = RuleList(RuleTable(self._rules.take([])), "matches")

    def compose(self) -> ComposeResult:
        yield from (Static(id="scene"), self.list)

    def on_unmount(self) -> None:
        self._cleanup.close()

    def on_resize(self) -> None:
        if self.number:
            self.go_to(self.number, self.list.rule.id if self.list.rule else None)

    @cached_property
    def _env(self) -> Env:
        return self._cleanup.enter_context(stage(self._agent, self._given, "ansi"))

    def go_to(self, number: int, rule: int | None = None) -> None:
        """Show a step, or the nearest that there is, with the cursor on a rule if it matches there."""
        self._attempt(lambda recording: self._show(recording, recording.play_to(max(1, number)), rule))

    def _attempt(self, job: Callable[[Recording], object]) -> None:
        """Work on the episode. If its environment fails, say why, and leave the rest of the browser open."""
        try:
            if self.recording is None:
                self.recording = Recording(self._agent, self._env, self._seed)
            job(self.recording)
        except (ValueError, OSError) as error:
            self.query_one("#scene", Static).update(plain(f"Cannot play: {error}", "yellow"))
            self.list.show(RuleTable(self._rules.take([])))
            self.recording, self.number = None, 0

    def _show(self, recording: Recording, number: int, rule: int | None) -> None:
        step, self.number = recording.step(number), number
        assert step is not None
        picture = Scene(step.explanation, step.picture, rows=max(4, min(12, self.size.height // 2 - 1)))
        self.query_one("#scene", Static).update(Group(outcome(step), verdict(step.explanation), picture))
        table = _accounts(step, recording.step(number + 1))
        self.list.show(table, int(np.argmax(table.rules.ids == rule)) if table.rules else 0)

    def on_rule_list_opened(self, event: RuleList.Opened) -> None:
        self._stop()
        self._attempt(
            lambda recording: self.app.push_screen(
                payment_screen(self._rules, recording, self.number, event.rule)
            )
        )

    def _stop(self) -> None:
        self._playing = False
        self.workers.cancel_node(self)

    def action_step(self, steps: int) -> None:
        self._stop()
        self.go_to(self.number + steps)

    def action_first(self) -> None:
        self.action_step(-self.number)

    def action_new(self) -> None:
        self.recording, self._seed = None, None if self._seed is None else self._seed + 1
        self.action_first()

    def action_last(self) -> None:
        self._stop()
        self._advance(_STRIDE, 0)

    def action_play(self) -> None:
        was_playing = self._playing
        self._stop()
        if not was_playing:
            self._advance(1, _PACE)

    @work
    async def _advance(self, stride: int, pause: float) -> None:
        """Move towards the end until a key stops it, drawing a step now and then."""
        self._playing, shown = True, -1
        while shown != self.number:
            shown = self.number
            self.go_to(self.number + stride)
            await asyncio.sleep(pause)
            if not self.number:
                break
        self._playing = False


def _accounts(step: Step, after: Step | None) -> RuleTable:
    """Tabulate the matching rules, winners first, with what each pays and receives."""
    auction = step.explanation
    income = step.reward + (stakes(after.explanation).sum() if after else 0.0)
    pays, receives = np.zeros((2, len(auction.policy)))
    pays[auction.winner_ids], receives[auction.winner_ids] = stakes(auction), income * shares(auction)
    ids = auction.matches.ids
    rules = auction.matches.take(ids[np.argsort(~np.isin(ids, auction.winner_ids), kind="stable")])
    return RuleTable(
        rules, columns={"bid": rules.column("bid"), "pays": pays[rules.ids], "receives": receives[rules.ids]}
    )
