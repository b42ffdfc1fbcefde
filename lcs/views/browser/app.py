"""The browser behind `lcs inspect`: a page of rules, a page for an episode, and a screen for a rule."""

from __future__ import annotations

import asyncio
import itertools
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np
from rich.console import Group
from rich.segment import Segment
from rich.text import Text
from textual import events, work
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.geometry import Size
from textual.message import Message
from textual.screen import Screen
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widgets import Footer, Input, Static, TabbedContent, Tabs

from lcs.arrays import Floats
from lcs.population import MAX_RULES
from lcs.rules import Rule, record, related
from lcs.text import count
from lcs.training import Env
from lcs.training.environment import Source
from lcs.training.evaluation import Subject
from lcs.views.playback import Scene, Step, play_steps, rendering, step_heading
from lcs.views.table import AUCTIONS, Rules, RuleTable
from lcs.views.text import ACCENT, plain

Bindings: TypeAlias = list[BindingType]

_RELATIONS: dict[Literal["exceptions", "defaults"], str] = {
    "exceptions": "Exceptions to it:",
    "defaults": "It is an exception to",
}
_TYPING_PAUSE = 0.1  # seconds
_STRIDE = 500  # steps played between looks at the keyboard
_PACE = 0.2  # seconds a step, when playing


class RuleList(ScrollView, can_focus=True):
    """A `RuleTable` under a fixed header, with a cursor. Enter calls `opener` with the rule under it.

    It draws only the rows on the screen, so that any population scrolls at once. Textual's `DataTable` would
    put every rule into words first.
    """

    BINDINGS: ClassVar[Bindings] = [
        ("enter", "open", "Open"),
        ("up,k", "move(-1)"),
        ("down,j", "move(1)"),
        ("home", f"move(-{MAX_RULES})"),
        ("end", f"move({MAX_RULES})"),
        ("pageup", "page(-1)"),
        ("pagedown", "page(1)"),
    ]
    COMPONENT_CLASSES: ClassVar[set[str]] = {"cursor", "header"}

    class Highlighted(Message):
        """The cursor has moved."""

    @dataclass
    class HeadingClicked(Message):
        name: str

    def __init__(self, table: RuleTable, opener: Callable[[Rule], object], id: str | None = None) -> None:
        super().__init__(id=id)
        self.table = table
        self.cursor = 0
        self._opener = opener
        self._columns = table.layout(80)  # until the list is given its size

    @property
    def rule(self) -> Rule | None:
        """The rule under the cursor."""
        return self.table.rules[self.cursor] if self.table.rules else None

    def show(self, table: RuleTable, cursor: int = 0) -> None:
        self.table = table
        self._columns = table.layout(self.size.width)
        self.virtual_size = Size(0, len(table.rules) + 1)
        self.action_move(cursor - self.cursor)

    def on_resize(self) -> None:
        self.show(self.table, self.cursor)

    def render_line(self, y: int) -> Strip:
        row = self.scroll_offset.y + y - 1
        style = self.rich_style
        if y == 0:
            line = Strip([self._columns.header])
            style = self.get_component_rich_style("header")
        elif row < len(self.table.rules):
            line = Strip(self._columns.line(row))
            if row == self.cursor:
                style = self.get_component_rich_style("cursor")
        else:
            line = Strip([Segment("" if row else self.table.caption)])
        width = self.scrollable_content_region.width
        if line.cell_length > width:
            line = Strip([*line.crop(0, width - 1), Segment("…")])
        return line.extend_cell_length(width).apply_style(style)

    def on_click(self, event: events.Click) -> None:
        if event.y:
            self.action_move(self.scroll_offset.y + event.y - 1 - self.cursor)
            if event.chain > 1:
                self.action_open()
        elif name := self._columns.column_at(event.x):
            self.post_message(self.HeadingClicked(name))

    def action_move(self, rows: int) -> None:
        self.cursor = max(0, min(self.cursor + rows, len(self.table.rules) - 1))
        top = min(self.cursor, max(self.scroll_offset.y, self.cursor - self.size.height + 2))
        self.scroll_to(y=top, animate=False, immediate=True)
        self.refresh()
        self.post_message(self.Highlighted())

    def action_page(self, pages: int) -> None:
        self.action_move(pages * (self.size.height - 1))

    def action_open(self) -> None:
        if self.rule:
            self._opener(self.rule)


class RuleScreen(Screen[None]):
    """One rule in full, above lists of the rules that it is related to. The lists are given by heading."""

    BINDINGS: ClassVar[Bindings] = [
        ("escape", "app.pop_screen", "Back"),
        ("tab", "app.focus_next", "Other list"),
    ]

    def __init__(self, title: str, rule: Rule, lists: dict[str, RuleList]) -> None:
        super().__init__()
        self._text = Group(plain(title, "bold"), _in_full(rule), Text(rule.ternary, "dim", overflow="fold"))
        self._lists = lists

    def compose(self) -> ComposeResult:
        yield VerticalScroll(Static(self._text))
        for heading, rules in self._lists.items():
            yield Static(plain(heading), classes="heading")
            yield rules
        yield Footer()

    def on_mount(self) -> None:
        upper, lower = self._lists.values()
        (upper if upper.rule else lower).focus()

    def open_in(self, app: App[Any]) -> None:
        """Take the place of any rule that is open, so that one Esc always leads back to the page."""
        if isinstance(app.screen, RuleScreen):
            app.switch_screen(self)
        else:
            app.push_screen(self)


def _in_full(rule: Rule) -> Text:
    """Write a rule out with all its numbers."""
    numbers = (f"{name} {value:.4g}" for name, value in record(rule).items() if isinstance(value, float))
    condition = plain(str(rule).removesuffix(rule.offer))
    return Text.assemble(
        condition, plain(rule.offer, f"bold {ACCENT}"), "\n", plain("   ".join(numbers), "dim")
    )


class RulesPage(Vertical):
    """Every rule, to sort and search. An open rule lists its exceptions and its defaults."""

    BINDINGS: ClassVar[Bindings] = [
        Binding("slash", "search", "Search", priority=True),  # so that the next key already goes to the query
        ("s", "next_sort", "Sort"),
        ("r", "reverse", "Reverse"),
        ("t", "ternary", "Ternary"),
        ("escape", "clear"),
    ]

    def __init__(self, rules: Rules) -> None:
        self._rules = self._found = rules
        self._sort = "influence"
        self._reverse = self._raw = False
        self._query = Input(placeholder=" Press / to search, as in: some words and use > 0.01", compact=True)
        self._status = Static(id="status")
        self._detail = Static(id="detail")
        self.list = RuleList(rules.table(), self._open, "rules")
        super().__init__(self._query, self._status, self.list, self._detail)

    def on_mount(self) -> None:
        self._arrange()

    def _arrange(self, cursor: int = 0) -> None:
        rules = self._found.select(sort=self._sort, reverse=self._reverse)
        self.list.show(RuleTable(rules, self._raw, sorted_by=self._sort), cursor)
        part = "" if len(rules) == len(self._rules) else f"{len(rules):,} of "
        status = f"{part}{count(len(self._rules), 'rule')} by {self._sort}{', reversed' * self._reverse}."
        self._status.update(plain(f"{status} {AUCTIONS[rules.policy.pooling]}"))

    def _open(self, rule: Rule) -> None:
        lists = {}
        for kind, heading in _RELATIONS.items():
            rules = self._rules.take(list(related(self._rules.policy, rule.id, self._rules.ids, kind)))
            lists[f"{heading} {count(len(rules), 'rule')}"] = RuleList(rules.ranked().table(), self._open)
        RuleScreen(f"Rule {rule.id}", rule, lists).open_in(self.app)

    @work(exclusive=True)
    async def on_input_changed(self, event: Input.Changed) -> None:
        await asyncio.sleep(_TYPING_PAUSE)
        try:
            self._found = await asyncio.to_thread(self._rules.select, event.value)
        except ValueError as error:
            self._status.update(plain(str(error), "yellow"))
        else:
            self._arrange()

    def on_input_submitted(self) -> None:
        self.list.focus()

    def on_rule_list_highlighted(self) -> None:
        self._detail.update(_in_full(self.list.rule) if self.list.rule else "")

    def on_rule_list_heading_clicked(self, event: RuleList.HeadingClicked) -> None:
        self._reverse = event.name == self._sort and not self._reverse
        self._sort = event.name
        self._arrange()

    def action_search(self) -> None:
        self.screen.set_focus(self._query)

    def action_clear(self) -> None:
        self._query.clear()
        self.list.focus()

    def action_next_sort(self) -> None:
        keys = self._rules.sort_keys
        self._sort = keys[(keys.index(self._sort) + 1) % len(keys)]
        self._arrange()

    def action_reverse(self) -> None:
        self._reverse = not self._reverse
        self._arrange()

    def action_ternary(self) -> None:
        self._raw = not self._raw
        self._arrange(self.list.cursor)


class LazyEpisode:
    """An episode that is played only as far as it is read, and can be read in any order."""

    def __init__(self, steps: Iterator[Step]) -> None:
        self._unplayed = steps
        self.played: list[Step] = []

    def step(self, number: int) -> Step | None:
        """Return a step, counted from 1, or None if the episode has no such step."""
        self.played += itertools.islice(self._unplayed, max(0, number - len(self.played)))
        return self.played[number - 1] if 1 <= number <= len(self.played) else None


class EpisodePage(Vertical):
    """An episode, step by step, with what each matching rule pays and receives.

    `number` is the step shown, or 0 until the page is first opened and the environment made.
    """

    BINDINGS: ClassVar[Bindings] = [
        Binding("left", "step(-1)", "Back", priority=True),
        Binding("right", "step(1)", "Step", priority=True),
        ("space", "play", "Play"),
        ("a", "first", "First"),
        ("z", "last", "Last"),
        ("n", "new", "New"),
    ]

    def __init__(self, agent: Subject, env: Source | None, seed: int | None) -> None:
        self._agent = agent
        self._source = env
        self._seed = seed
        self._cleanup = ExitStack()
        self._rules = Rules(agent.policy).take([])
        self._scene = Static(id="scene")
        self.number = 0
        self.list = RuleList(self._rules.table(), lambda rule: self._open(self.number, rule))
        super().__init__(self._scene, self.list)

    @cached_property
    def _env(self) -> Env:
        return self._cleanup.enter_context(rendering(self._agent, self._source, "ansi"))

    def on_unmount(self) -> None:
        self._cleanup.close()

    def on_resize(self) -> None:
        """Textual also calls this when the page is first shown."""
        self.go_to(self.number, self.list.rule)

    def go_to(self, number: int, rule: Rule | None = None) -> None:
        """Show a step, or the nearest that there is, with the cursor on a rule if it matches there."""
        number = max(1, number)
        try:
            if not self.number:
                self.recording = LazyEpisode(play_steps(self._agent, self._env, self._seed))
            after = self.recording.step(number + 1)
        except (ValueError, OSError) as error:  # the rules can still be read without an environment
            self._scene.update(plain(f"Cannot play: {error}", "yellow"))
            self.list.show(self._rules.table())
            self.number = 0
            return
        self.number = min(number, len(self.recording.played))
        step = self.recording.step(self.number)
        assert step
        cycle = step.explanation
        rows = max(4, min(12, self.size.height // 2 - 1))
        self._scene.update(Group(step_heading(step), Scene(cycle, step.picture, rows)))
        pays, receives = np.zeros((2, len(cycle.policy)))
        pays[cycle.winner_ids] = cycle.payments
        receives[cycle.winner_ids] = cycle.shares * (
            step.reward + (after.explanation.payments.sum() if after else 0)
        )
        ids = cycle.matches.ids
        ids = ids[np.argsort(~np.isin(ids, cycle.winner_ids), kind="stable")]
        columns = {"bid": cycle.policy.bids[ids], "pays": pays[ids], "receives": receives[ids]}
        cursor = int(np.argmax(ids == rule.id)) if rule and len(ids) else 0
        self.list.show(RuleTable(self._rules.take(ids), columns=columns), cursor)

    def _open(self, number: int, rule: Rule) -> None:
        """Go to a step, and list each payment that a rule makes and receives there."""
        self.workers.cancel_node(self)
        self.go_to(number, rule)
        before, step, after = map(self.recording.step, (number - 1, number, number + 1))
        assert step
        own = step.explanation.winner_ids == rule.id
        payment = step.explanation.payments[own].sum()
        share = step.explanation.shares[own].sum()
        payees = self._amounts(step, np.zeros(0))
        payers = self._amounts(step, np.zeros(0))
        pays = "It pays no rule: this is the first step" if own.any() else "It lost: it pays nothing"
        receives = f"It receives {share * step.reward:z.4g} of the reward"
        if before and own.any():
            payees = self._amounts(before, payment * before.explanation.shares)
            pays = f"It pays {payment:.4g} to the winners of step {before.number:,}"
        if after and own.any():
            amounts = share * after.explanation.payments
            payers = self._amounts(after, amounts)
            receives += f", and {amounts.sum():.4g} from the winners of step {after.number:,}"
        screen = RuleScreen(f"Rule {rule.id} at step {number:,}", rule, {pays: payees, receives: payers})
        screen.open_in(self.app)

    def _amounts(self, step: Step, amounts: Floats) -> RuleList:
        """List the winners of another step, by the amount that passes. Opening one goes to that step."""
        order = np.argsort(-np.abs(amounts), kind="stable")
        rules = self._rules.take(step.explanation.winner_ids[order])
        return RuleList(
            RuleTable(rules, columns={"amount": amounts[order]}), partial(self._open, step.number)
        )

    def action_step(self, steps: int) -> None:
        self.workers.cancel_node(self)
        self.go_to(self.number + steps)

    def action_first(self) -> None:
        self.action_step(-self.number)

    def action_new(self) -> None:
        if self._seed is not None:
            self._seed += 1
        self.number = 0
        self.action_first()

    def action_last(self) -> None:
        self._advance(_STRIDE, 0)

    def action_play(self) -> None:
        if not self.workers.cancel_node(self):
            self._advance(1, _PACE)

    @work(exclusive=True)
    async def _advance(self, stride: int, pause: float) -> None:
        """Move towards the end until a key stops it, drawing a step now and then."""
        shown = 0
        while self.number > shown:
            shown = self.number
            self.go_to(shown + stride)
            await asyncio.sleep(pause)


class Pages(TabbedContent):
    BINDINGS: ClassVar[Bindings] = [("e", "turn", "Page")]

    def on_mount(self) -> None:
        self.query_one(Tabs).can_focus = False  # the keys belong to the pages

    def on_tabbed_content_tab_activated(self, event: TabbedContent.TabActivated) -> None:
        event.pane.query_one(RuleList).focus()

    def action_turn(self) -> None:
        self.screen.set_focus(None)  # or the page that holds the focus would open again
        self.query_one(Tabs).action_next_tab()


class RuleBrowser(App[None]):
    """The page of rules alone, under a heading, for rules that play no episodes."""

    TITLE = "lcs inspect"
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = "RuleList"
    BINDINGS: ClassVar[Bindings] = [("q", "quit", "Quit"), ("ctrl+c", "quit")]
    CSS = """
    Screen { layers: below above; }
    Pages, TabPane { height: 1fr; }
    #heading { max-height: 3; padding: 0 1; text-style: bold; }
    #task { position: absolute; layer: above; dock: right; width: auto; height: 1; padding: 0 1; }
    #status { padding: 0 1; color: $text-muted; }
    #detail { height: 5; padding: 0 1; border-top: solid $panel; }
    #scene { height: auto; max-height: 70%; padding: 0 1; }
    RuleList { height: 1fr; overflow-x: hidden; scrollbar-size-vertical: 1; }
    RuleList > .header { background: $panel; }
    RuleList > .cursor { background: $boost; }
    RuleList:focus > .cursor { text-style: reverse; }
    RuleScreen > VerticalScroll { height: auto; max-height: 45%; padding: 0 1; }
    RuleScreen > .heading { margin-top: 1; padding: 0 1; text-style: bold; }
    """

    def __init__(self, rules: Rules, heading: str) -> None:
        super().__init__()
        self.animation_level = "none"
        self.rules = RulesPage(rules)
        self._heading = plain(heading, "bold")

    def compose(self) -> ComposeResult:
        return Static(self._heading, id="heading"), self.rules, Footer()


class Browser(RuleBrowser):
    """An agent's rules, and an episode that it plays."""

    def __init__(self, agent: Subject, env: Source | None = None, seed: int | None = 0) -> None:
        super().__init__(Rules(agent.policy), agent.recipe.id if agent.recipe and env is None else "")
        self.episode = EpisodePage(agent, env, seed)

    def compose(self) -> ComposeResult:
        yield Static(self._heading, id="task")
        with Pages("Rules", "Episode"):
            yield self.rules
            yield self.episode
        yield Footer()


def browse(agent: Subject, env: Source | None = None, *, seed: int | None = 0) -> None:
    """Open the browser in this terminal. The environment is made only if the episode is opened."""
    Browser(agent, env, seed).run()
