"""The browser's first page: every rule, to sort and search."""

import asyncio
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.widgets import Input, Static

from lcs.views.browser.rule_list import RuleList
from lcs.views.browser.rule_screen import describe, hierarchy_screen
from lcs.views.table import AUCTIONS, Rules, RuleTable, order, search, sort_keys
from lcs.views.text import count, plain

_TYPING_PAUSE = 0.1  # seconds


class RulesPane(Vertical):
    DEFAULT_CSS = """
    RulesPane > #status { padding: 0 1; color: $text-muted; }
    RulesPane > #detail { height: 5; padding: 0 1; border-top: solid $panel; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("slash", "search", "Search", priority=True),  # so that the next key already goes to the query
        Binding("s", "next_sort", "Sort"),
        Binding("r", "reverse", "Reverse"),
        Binding("t", "ternary", "Ternary"),
        Binding("e", "app.turn_page", "Episode"),
        Binding("escape", "clear", show=False),
    ]

    def __init__(self, rules: Rules) -> None:
        super().__init__()
        self._rules = self._found = rules
        self.sort_key, self.reverse, self.raw = "influence", False, False
        self.list = RuleList(RuleTable(rules.ranked()), "rules")
        self._query = Input(placeholder=" Press / to search, as in: some words and use > 0.01", compact=True)

    def compose(self) -> ComposeResult:
        yield from (self._query, Static(id="status"), self.list, Static(id="detail"))

    def on_mount(self) -> None:
        self._arrange()

    def _arrange(self, cursor: int = 0) -> None:
        table = RuleTable(order(self._found, self.sort_key, self.reverse), raw=self.raw)
        table.also = (self.sort_key,)
        self.list.show(table, cursor)
        part = "" if len(self._found) == len(self._rules) else f"{len(self._found):,} of "
        status = f"{part}{count(len(self._rules), 'rule')} by {self.sort_key}{', reversed' * self.reverse}."
        self.query_one("#status", Static).update(plain(f"{status} {AUCTIONS[self._rules.policy.pooling]}"))

    @work(exclusive=True)
    async def on_input_changed(self, event: Input.Changed) -> None:
        await asyncio.sleep(_TYPING_PAUSE)
        try:
            self._found = await asyncio.to_thread(search, self._rules, event.value)
        except ValueError as error:
            self.query_one("#status", Static).update(plain(str(error), "yellow"))
        else:
            self._arrange()

    def on_input_submitted(self) -> None:
        self.list.focus()

    def on_rule_list_highlighted(self, event: RuleList.Highlighted) -> None:
        self.query_one("#detail", Static).update(describe(event.rule) if event.rule else "")

    def on_rule_list_opened(self, event: RuleList.Opened) -> None:
        self.app.push_screen(hierarchy_screen(self._rules, event.rule))

    def on_rule_list_heading_clicked(self, event: RuleList.HeadingClicked) -> None:
        self.sort_key, self.reverse = event.name, event.name == self.sort_key and not self.reverse
        self._arrange()

    def action_search(self) -> None:
        self.screen.set_focus(self._query)

    def action_clear(self) -> None:
        self._query.clear()
        self.list.focus()

    def action_next_sort(self) -> None:
        keys = sort_keys(self._rules.policy)
        self.sort_key = keys[(keys.index(self.sort_key) + 1) % len(keys)]
        self._arrange()

    def action_reverse(self) -> None:
        self.reverse = not self.reverse
        self._arrange()

    def action_ternary(self) -> None:
        self.raw = not self.raw
        self._arrange(self.list.cursor)
