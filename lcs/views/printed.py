"""Rules and explanations as users get them from an agent: the records of `lcs.analysis`, able to print."""

from __future__ import annotations

import csv
import json
from collections.abc import Callable
from typing import Any, TextIO

import numpy as np

from lcs.arrays import Genes
from lcs.detectors.features import Feature
from lcs.effectors.parts import Effector
from lcs.formats.csv_text import text_cell
from lcs.policy import Policy
from lcs.population.store import unpack
from lcs.rules import WORDS, general_condition, record
from lcs.training.environment import Env, Recipe
from lcs.training.subject import Subject
from lcs.views.playback import visit
from lcs.views.table import Rules, numbers
from lcs.views.text import printable


def played_rules(agent: Subject, env: str | Recipe | Env | None = None) -> Rules:
    """Return an agent's rules with `use` and `agreement` measured on fresh episodes."""
    return Rules(visit(agent, env).policy)


def write_json(rules: Rules, file: TextIO, as_data: Callable[[int], dict[str, Any]] | None = None) -> None:
    """Write a list with one object a line. `as_data` may give a rule's tests and offers in another form."""
    general = general_condition(rules.policy)
    file.write("[")
    for place, rule in enumerate(rules):
        whole = {
            **record(rule),
            "conditions": rule.conditions,
            **(as_data(rule.id) if as_data else _as_data(rules.policy, rule.id, general)),
        }
        file.write(f"{',' if place else ''}\n{json.dumps(whole)}")
    file.write("\n]\n")


def _as_data(policy: Policy, rule: int, general: Genes) -> dict[str, Any]:
    """Give a rule's `tests` of the message list, and the `offers` that it makes, as numbers."""
    genes, offer, outputs = policy.conditions[rule], policy.offers[rule].tolist(), policy.body.outputs
    tested, parts = np.flatnonzero(genes != general).tolist(), len(policy.effectors.parts)
    offers = [
        {"effector" if place < parts else "register": output.name, **_settings(output, gene, place < parts)}
        for place, (output, gene) in enumerate(zip(outputs, offer, strict=True))
        if gene != output.size - 1
    ]
    return {"tests": [_test(policy.fields[place], int(genes[place])) for place in tested], "offers": offers}


def _test(feature: Feature, gene: int) -> dict[str, Any]:
    """A discrete field has `equals`, `not` or bounds. A measured one has bounds, or a range `not` met."""
    low, high = unpack(gene)
    if (left_out := feature.left_out(low, high)) is not None:
        refused = (
            feature.start + left_out if feature.thresholds is None else _bounds(feature, left_out, left_out)
        )
        return {"feature": feature.name, "not": refused}
    if low == high and feature.thresholds is None:
        return {"feature": feature.name, "equals": feature.start + low}
    return {"feature": feature.name, **_bounds(feature, low, high)}


def _bounds(feature: Feature, low: int, high: int) -> dict[str, Any]:
    cuts = feature.cuts or range(feature.start, feature.start + feature.size)
    return {
        "above": cuts[low - 1] if low else None,
        "at_most": cuts[high] if high < feature.size - 1 else None,
    }


def _settings(output: Effector, gene: int, is_effector: bool) -> dict[str, Any]:
    low, high = (output.values[end] if is_effector else output.label(end) for end in unpack(gene))
    return {"low": low, "high": high}


def write_csv(rules: Rules, file: TextIO) -> None:
    names = ["id", *WORDS, *numbers(rules.policy)]
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(_cell, names))
    for row in map(record, rules):
        writer.writerow([_cell(row[name]) for name in names])


def _cell(value: Any) -> Any:
    return text_cell(printable(value)) if isinstance(value, str) else value
