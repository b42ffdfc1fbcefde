"""Rules and explanations as users get them from an agent: the records of `lcs.analysis`, able to print."""

from __future__ import annotations

from typing import Self

from rich.console import Console, ConsoleOptions, RenderResult

from lcs.analysis.explanation import Decision
from lcs.analysis.rules import RuleSet
from lcs.analysis.selection import first, order, search
from lcs.analysis.visits import visit
from lcs.auction.decision import Pooling
from lcs.training.environment import Env, Recipe
from lcs.training.subject import Subject
from lcs.views.cycle import report
from lcs.views.summary import AUCTIONS, Summary, headline
from lcs.views.table import RuleTable
from lcs.views.text import View


class Rules(RuleSet):
    """An agent's rules, or some of them. They print as a table, and display as one in a notebook."""

    def __str__(self) -> str:
        return str(self.__rich__())

    def __rich__(self) -> RuleTable:
        return self.table(top=20, folded=not self._chosen)

    def _repr_html_(self) -> str:
        return self.table(top=50, folded=not self._chosen)._repr_html_()

    def select(
        self, *where: str, sort: str = "influence", reverse: bool = False, top: int | None = None
    ) -> Self:
        """Filter and sort the rules.

        Parameters
        ----------
        where
            Terms that must all hold; see `lcs.analysis.selection.search`.
        sort
            "influence" (as `ranked`), "bid" or a statistic, highest first; or "id" or "action".
        top
            Keep only this many.
        """
        return first(order(search(self, " and ".join(where)), sort, reverse), top)

    def table(self, top: int | None = None, raw: bool = False, folded: bool = False) -> RuleTable:
        """Lay out the first `top` rules: in ternary if `raw`, and `ranked` unless they were selected.

        If `folded`, pooled bids that do not all fit are cut down to the `foremost`.
        """
        rules = self if self._chosen else self.ranked()
        table = RuleTable(first(rules, top), raw=raw, out_of=len(self))
        if folded and top is not None and top < len(self) and self.policy.pooling != Pooling.BEST:
            ids, table.alike = rules.foremost(top)
            table.rules = self.take(ids)
        return table

    def preamble(self) -> list[str]:
        """Say, in a few lines, what the rules are and how they decide."""
        return [headline(self), AUCTIONS[self.policy.pooling]]

    def summary(self) -> Summary:
        """Describe the rules as a whole."""
        return Summary(self)


def played_rules(agent: Subject, env: str | Recipe | Env | None = None) -> Rules:
    """Return an agent's rules with `use` and `agreement` measured on fresh episodes."""
    return Rules(visit(agent, env).policy)


class Explanation(Decision, View):
    """One cycle's auctions. Print it to read it; `Decision` describes its attributes."""

    @property
    def matches(self) -> Rules:
        return Rules(self.policy).take(super().matches.ids)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        return report(self)
