"""A model's rules, and the explanation of one prediction, as they print."""

import html
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from rich.console import Console, ConsoleOptions, RenderResult

from lcs.arrays import Floats
from lcs.detectors.features import exactly
from lcs.population import accepts
from lcs.tables.columns import BLANK, Categories, Cells, word_of
from lcs.tables.model import Model, probabilities
from lcs.text import count, printable
from lcs.views.table import Rules, RuleSummary, RuleTable, most_first
from lcs.views.text import View, listing, plain

_SHOWN = 20  # rules of an explanation
_SHOWN_CLASSES = 5
_BY_CLASS = ("baseline", "totals", "probabilities")


class Scorecard(Rules):
    """A model's rules, without the baseline. A rule's `extra` has its "points", "rows" and "right"."""

    shown = ("points", "rows", "right")
    offer_heading = "for"

    def __init__(self, model: Model) -> None:
        super().__init__(model.policy)
        self.model = model
        self.ids = np.arange(model.size)

    def __str__(self) -> str:
        return "\n".join([*self.preamble(), "", super().__str__()])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        preamble = "<br>".join(map(html.escape, self.preamble()))
        return f'<p class="tex2jax_ignore mathjax_ignore">{preamble}</p>{super()._repr_html_()}'

    def ranked(self) -> Self:
        """Put first the rules that move the totals most."""
        return self.take(np.sort(self.ids))

    def table(self, top: int | None = None, raw: bool = False, folded: bool = False) -> RuleTable:
        return super().table(top, raw)

    def summary(self) -> RuleSummary:
        return _Overview(self)

    def as_data(self, rule: int) -> dict[str, Any]:
        """Give a rule's tests, and what its points are for, in the table's own values."""
        tests = []
        for column, test in self.model.tests_of(rule):
            if test.words is not None:
                words = tuple(word for word in test.words if word != BLANK)
                asked: dict[str, Any] = {"not_in" if test.negated else "in": words}
            else:
                asked = {"in": []} if test.negated else {"above": test.above, "at_most": test.at_most}
            if column.origin:
                asked["origin"] = column.origin
            tests.append({"feature": column.name, **asked, "or_missing": test.missing})
        return {"tests": tests, "for": (self.model.classes or self.model.labels)[self.model.offers[rule]]}

    def preamble(self) -> list[str]:
        """Say how to use the rules, and give the baseline."""
        model = self.model
        baseline = [
            (model.labels[model.offers[rule]], exactly(model.points[rule]))
            for rule in range(model.size, len(model.points))
        ]
        if model.classes:
            use = "Add up the points of those that hold; the highest total wins."
            begin = ", ".join(f"{points} for {model.target} = {label}" for label, points in baseline)
        else:
            use = "Add the points of those that hold to the baseline."
            begin = " = ".join(baseline[0])
        return [f"{count(model.size, 'rule')}. {use}", printable(f"Baseline: {begin}.")]


class _Overview(RuleSummary):
    """A model's rules as a whole. They are for the classes of a target, or for a quantity."""

    def __init__(self, rules: Scorecard) -> None:
        super().__init__(rules)
        model = self._model = rules.model
        counts = np.bincount(model.offers[rules.ids], minlength=len(model.labels))
        self.classes = most_first(list(model.labels), counts) if model.classes else {}

    def to_json(self) -> dict[str, Any]:
        whole = {"rules": len(self._rules), "target": self._model.target, "classes": self.classes}
        return {**whole, "features": self.features, "statistics": self.statistics}

    def _headline(self) -> str:
        model = self._model
        part = "" if len(self._rules) == model.size else f"{len(self._rules):,} of "
        columns = count(len(model.columns), "column")
        return f"{part}{count(model.size, 'rule')} over {columns}, for the target {model.target}."

    def _lists(self) -> dict[str, dict[str, int]]:
        classes = {f"for {self._model.target}": self.classes} if self.classes else {}
        return classes | {"column tested": self.features}


class RowExplanation(View):
    """Why a model predicts what it does for one row. Print it to read it.

    Attributes
    ----------
    prediction
        The class or the quantity.
    rules
        The rules that hold for the row, those with the most points first.
    baseline, totals, probabilities
        By class, or under the target's name for a quantity, which has no probabilities. Each total is its
        baseline plus the points of its rules.
    cells
        The row's cells, as text, in the columns that those rules test.
    top
        How many of the rules to print; None for all.
    """

    top: int | None = _SHOWN

    def __init__(self, model: Model, cells: Mapping[int, Cells]) -> None:
        self._model = model
        messages = model.messages(cells, 1)
        ids = np.flatnonzero(accepts(model.conditions[: model.size], messages).all(axis=1))
        self.rules = Scorecard(model).take(ids[np.argsort(-np.abs(model.points[ids]), kind="stable")])
        totals = model.totals(cells, 1)[0]
        keys = model.classes or model.labels
        self.prediction = model.classes[totals.argmax()] if model.classes else float(totals[0])
        self.baseline = dict(
            zip(keys, self._sums(np.arange(model.size, len(model.points))).tolist(), strict=True)
        )
        self.totals = dict(zip(keys, totals.tolist(), strict=True))
        self.probabilities = dict(zip(model.classes, probabilities(totals).tolist(), strict=False))
        tested = np.flatnonzero(model.policy.tests[ids].any(axis=0)).tolist()
        self.cells = {model.columns[place].name: _text(cells[place]) for place in tested}

    def _sums(self, ids: Any) -> Floats:
        model = self._model
        return np.bincount(model.offers[ids], model.points[ids], len(model.labels)).astype(np.float64)

    def to_json(self) -> dict[str, Any]:
        labels = self._model.labels
        rules = [
            {"id": r.id, "conditions": r.conditions, "for": labels[self._model.offers[r.id]], **r.extra}
            for r in self.rules
        ]
        sums = {name: dict(zip(labels, getattr(self, name).values(), strict=False)) for name in _BY_CLASS}
        return {"prediction": self.prediction, **sums, "cells": self.cells, "rules": rules}

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        model = self._model
        ids = self.rules.ids
        totals = np.array(list(self.totals.values()))
        answer = model.labels[totals.argmax()] if model.classes else f"{self.prediction:.12g}"
        chance = f", with probability {self.probabilities[self.prediction]:.1%}" if model.classes else ""
        yield plain(f"{model.target} = {answer}{chance}", "bold")
        if len(ids):
            yield plain(f"The row has {', '.join(f'{name} = {text}' for name, text in self.cells.items())}.")
            yield from ("", self.rules.table(self.top))
        parts = {
            "baseline": np.array(list(self.baseline.values())),
            "these rules": self._sums(ids[: self.top]),
        }
        if len(ids[: self.top]) < len(ids):
            parts["the others"] = self._sums(ids[self.top :])
        table = listing(
            model.target if model.classes else "", *parts, "total", *["probability"] * bool(model.classes)
        )
        for place in np.argsort(-totals, kind="stable")[: self.top and _SHOWN_CLASSES]:
            numbers = [f"{round(part[place], 12):z.12g}" for part in (*parts.values(), totals)]
            chances = [f"{self.probabilities[model.classes[place]]:.1%}"] if model.classes else []
            table.add_row(plain(model.labels[place]), *numbers, *chances)
        yield from ("", table)


def _text(cells: Cells) -> str:
    cell = [*cells.values, None][cells.codes[0]] if isinstance(cells, Categories) else cells[0]
    return word_of(cell) or BLANK
