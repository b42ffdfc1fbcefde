"""The browser as a whole: a page of rules and a page for an episode."""

from __future__ import annotations

from typing import ClassVar

from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Footer, Static, TabbedContent, TabPane, Tabs

from lcs.training.environment import Env, Recipe
from lcs.training.subject import Subject
from lcs.views.browser.episode_pane import EpisodePane
from lcs.views.browser.rule_screen import RuleScreen
from lcs.views.browser.rules_pane import RulesPane
from lcs.views.table import Rules
from lcs.views.text import plain


class Browser(App[None]):
    TITLE = "lcs inspect"
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = "RuleList"
    CSS = """
    #task { position: absolute; layer: above; dock: right; width: auto; height: 1; padding: 0 1; }
    Screen { layers: below above; }
    TabbedContent, TabPane { height: 1fr; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("q", "quit", "Quit"),
        Binding("ctrl+c", "quit", show=False),
    ]

    def __init__(self, agent: Subject, env: str | Recipe | Env | None = None, seed: int | None = 0) -> None:
        super().__init__()
        self.animation_level = "none"
        self._task_name = agent.recipe.id if agent.recipe and env is None else ""
        self.rules, self.episode = RulesPane(Rules(agent.policy)), EpisodePane(agent, env, seed)

    def compose(self) -> ComposeResult:
        yield Static(plain(self._task_name, "bold"), id="task")
        with TabbedContent():
            yield TabPane("Rules", self.rules, id="rules-page")
            yield TabPane("Episode", self.episode, id="episode-page")
        yield Footer()

    def on_mount(self) -> None:
        self.query_one(Tabs).can_focus = False  # the keys belong to the pages

    def on_tabbed_content_tab_activated(self, event: TabbedContent.TabActivated) -> None:
        if event.pane.id == "episode-page" and not self.episode.number:
            self.episode.go_to(1)
        event.pane.query_one("RuleList").focus()

    def action_turn_page(self) -> None:
        pages = self.query_one(TabbedContent)
        self.set_focus(None)  # or the page that holds the focus would open again
        pages.active = "episode-page" if pages.active == "rules-page" else "rules-page"

    def action_close_rule(self) -> None:
        """Go back to the list, at the step to which payments were followed."""
        screen = self.screen
        self.pop_screen()
        if isinstance(screen, RuleScreen) and screen.step is not None:
            self.episode.go_to(screen.step, screen.rule.id)


class RuleBrowser(App[None]):
    """The page of rules alone, under a heading, for rules that play no episodes."""

    TITLE, ENABLE_COMMAND_PALETTE, AUTO_FOCUS = Browser.TITLE, False, Browser.AUTO_FOCUS
    CSS = "#heading { max-height: 3; padding: 0 1; text-style: bold; }"
    BINDINGS: ClassVar[list[BindingType]] = Browser.BINDINGS

    def __init__(self, rules: Rules, heading: str) -> None:
        super().__init__()
        self.rules, self._heading = RulesPane(rules), heading

    def compose(self) -> ComposeResult:
        yield from (Static(plain(self._heading), id="heading"), self.rules, Footer())

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "turn_page"

    def action_close_rule(self) -> None:
        self.pop_screen()


def browse(agent: Subject, env: str | Recipe | Env | None = None, *, seed: int | None = 0) -> None:
    """Open the browser in this terminal. The environment is made only if the episode is opened."""
    Browser(agent, env, seed).run()
