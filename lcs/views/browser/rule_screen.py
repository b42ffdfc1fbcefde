"""One rule in full, with the rules that it is tied to. Opening one of those follows the tie."""

from collections.abc import Callable
from typing import ClassVar, NamedTuple

import numpy as np
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import Screen
from textual.widgets import Footer, Static

from lcs.arrays import Floats, Ints
from lcs.rules import Rule, defaults_of, exceptions_to, record
from lcs.views.browser.rule_list import RuleList
from lcs.views.explanation import shares, stakes
from lcs.views.playback import Recording
from lcs.views.table import Rules, RuleTable
from lcs.views.text import ACCENT, count, plain


class Tie(NamedTuple):
    """Rules that are related in one way to the open one."""

    heading: str
    table: RuleTable
    follow: Callable[[Rule], "RuleScreen"]


class RuleScreen(Screen[None]):
    """A rule and two lists of related rules. `step` is its step of the episode, if it has one."""

    DEFAULT_CSS = """
    RuleScreen > VerticalScroll { height: auto; max-height: 45%; padding: 0 1; }
    RuleScreen > .heading { margin-top: 1; padding: 0 1; text-style: bold; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "app.close_rule", "Back"),
        Binding("tab", "app.focus_next", "Other list"),
    ]

    def __init__(self, rule: Rule, ties: tuple[Tie, Tie], step: int | None = None) -> None:
        super().__init__()
        self.rule, self.ties, self.step = rule, dict(zip(("upper", "lower"), ties, strict=True)), step

    def compose(self) -> ComposeResult:
        place = f" at step {self.step:,}" if self.step else ""
        with VerticalScroll():
            yield Static(plain(f"Rule {self.rule.id}{place}", "bold"))
            yield Static(describe(self.rule))
            yield Static(Text(self.rule.ternary, "dim", overflow="fold"))
        for name, tie in self.ties.items():
            yield Static(plain(tie.heading), classes="heading")
            yield RuleList(tie.table, name)
        yield Footer()

    def on_mount(self) -> None:
        self.query_one("#upper" if self.ties["upper"].table.rules else "#lower").focus()

    def on_rule_list_opened(self, event: RuleList.Opened) -> None:
        event.stop()
        self.app.switch_screen(self.ties[str(event.source.id)].follow(event.rule))


def describe(rule: Rule) -> Text:
    """Write a rule out with all its numbers."""
    numbers = (f"{name} {value:.4g}" for name, value in record(rule).items() if isinstance(value, float))
    sentence = plain(str(rule).removesuffix(rule.offer))
    return Text.assemble(
        sentence, plain(rule.offer, f"bold {ACCENT}"), "\n", plain("   ".join(numbers), "dim")
    )


def hierarchy_screen(rules: Rules, rule: Rule) -> RuleScreen:
    """Open a rule with its exceptions and its defaults."""

    def tie(heading: str, ids: Ints) -> Tie:
        table = RuleTable(rules.take(ids).ranked())
        return Tie(
            heading.format(count(len(ids), "rule")), table, lambda other: hierarchy_screen(rules, other)
        )

    exceptions, defaults = (find(rules.policy, rule.id, rules.ids) for find in (exceptions_to, defaults_of))
    return RuleScreen(
        rule, (tie("Exceptions to it: {}", exceptions), tie("It is an exception to {}", defaults))
    )


def payment_screen(rules: Rules, recording: Recording, number: int, rule: Rule) -> RuleScreen:
    """Open a rule that matched at a step, with each payment that it makes and receives."""
    before, step, after = (recording.step(number + shift) for shift in (-1, 0, 1))
    assert step is not None
    own = step.explanation.winner_ids == rule.id
    stake, share = stakes(step.explanation)[own].sum(), shares(step.explanation)[own].sum()

    def tie(heading: str, shift: int, ids: Ints, amounts: Floats) -> Tie:
        order = np.argsort(-np.abs(amounts), kind="stable")
        table = RuleTable(rules.take(ids[order]), columns={"amount": amounts[order]})
        return Tie(heading, table, lambda other: payment_screen(rules, recording, number + shift, other))

    nobody = rules.ids[:0], np.zeros(0)
    if not own.any():
        return RuleScreen(
            rule,
            (tie("It lost: it pays nothing", 0, *nobody), tie("It receives nothing", 0, *nobody)),
            number,
        )
    payees = (before.explanation.winner_ids, stake * shares(before.explanation)) if before else nobody
    payers = (after.explanation.winner_ids, share * stakes(after.explanation)) if after else nobody
    pays = f"It pays {stake:.4g} to " + (
        f"the winners of step {number - 1:,}" if before else "no rule: this is the first step"
    )
    gets = f"It receives {share * step.reward:z.4g} of the reward"
    gets += (
        f", and {payers[1].sum():.4g} from the winners of step {number + 1:,}"
        if after
        else ": this is the last step"
    )
    return RuleScreen(rule, (tie(pays, -1, *payees), tie(gets, 1, *payers)), number)
