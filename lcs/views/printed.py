"""What `lcs rules` prints beside the table: rules as measured in play, and as JSON and CSV."""

from __future__ import annotations

import csv
import json
from functools import partial
from typing import Any, TextIO

import numpy as np

from lcs.detectors.features import Feature
from lcs.policy import Policy
from lcs.population import unpack
from lcs.rules import WORDS, number_names, record
from lcs.text import printable, text_cell
from lcs.training.environment import Source
from lcs.training.evaluation import Subject, finite
from lcs.views.playback import sample_play
from lcs.views.table import Rules


def played_rules(agent: Subject, env: Source | None = None) -> Rules:
    """Return an agent's rules with `use` and `agreement` measured on fresh episodes."""
    with agent.environment(env) as opened:
        return Rules(sample_play(agent, opened).policy)


def write_csv(rules: Rules, file: TextIO) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(_cell, ["id", *WORDS, *number_names(rules.policy)]))
    writer.writerows(map(_cell, record(rule).values()) for rule in rules)


def _cell(value: Any) -> Any:
    return text_cell(printable(value)) if isinstance(value, str) else value


def write_json(rules: Rules, file: TextIO) -> None:
    """Write a list with one object a line. The rules of a table's model have their own `as_data`."""
    as_data = getattr(rules, "as_data", partial(_as_data, rules.policy))
    file.write("[")
    for place, rule in enumerate(rules):
        whole = record(rule) | {"conditions": rule.conditions} | as_data(rule.id)
        file.write(f"{',' if place else ''}\n{json.dumps(whole)}")
    file.write("\n]\n")


def _as_data(policy: Policy, rule: int) -> dict[str, Any]:
    """Give a rule's `tests` of the message list, and the `offers` that it makes, as numbers."""
    tests = []
    for place in np.flatnonzero(policy.tests[rule]).tolist():
        feature = policy.fields[place]
        tests.append({"feature": feature.name} | _test(feature, *unpack(policy.conditions.item(rule, place))))
    offers = []
    for place, output in enumerate(policy.interface.outputs):
        low, high = unpack(policy.offers.item(rule, place))
        if high - low == output.size - 1:
            continue
        if place < len(policy.effectors.parts):
            offers.append({"effector": output.name, "low": output.values[low], "high": output.values[high]})
        else:
            offers.append({"register": output.name, "low": output.label(low), "high": output.label(high)})
    return {"tests": tests, "offers": offers}


def _test(feature: Feature, low: int, high: int) -> dict[str, Any]:
    """A discrete field has `equals`, `not` or bounds. A measured one has bounds, or a range `not` met."""
    is_discrete = feature.thresholds is None
    if (left_out := feature.left_out(low, high)) is not None:
        return {"not": feature.start + left_out if is_discrete else _test(feature, left_out, left_out)}
    if low == high and is_discrete:
        return {"equals": feature.start + low}
    above, at_most = map(finite, feature.ends(low, high))
    return {"above": above, "at_most": at_most}
