"""Rules and explanations as users get them from an agent: the records of `lcs.analysis`, able to print."""

from typing import Self

from rich.console import Console, ConsoleOptions, RenderResult

from lcs.analysis.explanation import Decision
from lcs.analysis.rules import RuleSet
from lcs.analysis.selection import first, order, search
from lcs.views.cycle import report
from lcs.views.summary import Summary
from lcs.views.table import RuleTable
from lcs.views.text import View


class Rules(RuleSet):
    """An agent's rules, or some of them. They print as a table, and display as one in a notebook."""

    def __str__(self) -> str:
        return str(self.__rich__())

    def __rich__(self) -> RuleTable:
        return self.table(top=20)

    def _repr_html_(self) -> str:
        return self.table(top=50)._repr_html_()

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

    def table(self, top: int | None = None, raw: bool = False) -> RuleTable:
        """Lay out the first `top` rules: in ternary if `raw`, and `ranked` unless they were selected."""
        return RuleTable(first(self if self._chosen else self.ranked(), top), raw=raw, out_of=len(self))

    def summary(self) -> Summary:
        """Describe the rules as a whole."""
        return Summary(self)


class Explanation(Decision, View):
    """One cycle's auction. Print it to read it; `Decision` describes its attributes."""

    @property
    def matches(self) -> Rules:
        return Rules(self.policy).take(super().matches.ids)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        return report(self)
