"""Putting a hierarchy's rules in an order that is easy to read, without changing what they do."""

from dataclasses import replace

import numpy as np

from lcs.analysis.compaction.hierarchy import Hierarchy, RuleList
from lcs.message_list import Body
from lcs.population.store import accepts, pack
from lcs.rules import overlap


def in_order(hierarchy: Hierarchy, body: Body, is_masked: bool) -> Hierarchy:
    """Write each list as a staircase if it can be one, and otherwise sort it. The size stays the same.

    A forbidden choice falls to the next rule that matches, and a staircase would change which that is.
    So there is none under masks or guards.
    """
    may_rewrite = not (is_masked or body.guards)
    lists = ((may_rewrite and _staircase(rules, body)) or _sorted(rules) for rules in hierarchy.lists)
    return replace(hierarchy, lists=tuple(lists))


def _staircase(rules: RuleList, body: Body) -> RuleList | None:
    """Give each rule one threshold, if all test the same ordered field and that takes just as many rules."""
    tested = np.flatnonzero(rules.tests)
    if len(tested) != 1 or not body.fields[field := tested[0]].ordered:
        return None
    top = body.fields[field].size - 1
    choices = rules.choices[accepts(rules.conditions[:, field, None], np.arange(top + 1)).argmax(axis=0)]
    starts = np.flatnonzero(np.diff(choices, prepend=-1))
    if len(starts) != len(rules):
        return None
    conditions = rules.conditions.copy()
    if choices[0] == rules.choices[-1]:  # the default is the lowest step, and so comes last
        conditions[:, field] = pack(starts[::-1], top)
        return RuleList(conditions, choices[starts[::-1]])
    conditions[:, field] = pack(0, np.append(starts[1:] - 1, top))
    return RuleList(conditions, choices[starts])


def _sorted(rules: RuleList) -> RuleList:
    """Sort the exceptions by their tests, but keep each above those that it overrules."""
    conditions, choices = rules.conditions[:-1, rules.tests > 0], rules.choices[:-1]
    general = rules.general[rules.tests > 0]
    tests = [[(field, row[field]) for field in np.flatnonzero(row != general)] for row in conditions]
    waiting, order = sorted(range(len(choices)), key=tests.__getitem__), []
    overruled_by = [
        set(np.flatnonzero(overlap(conditions[:rule], row) & (choices[:rule] != choices[rule])).tolist())
        for rule, row in enumerate(conditions)
    ]
    while waiting:
        placed = next(rule for rule in waiting if not overruled_by[rule])
        waiting.remove(placed)
        order.append(placed)
        for rule in waiting:
            overruled_by[rule].discard(placed)
    return RuleList(rules.conditions[[*order, -1]], rules.choices[[*order, -1]])
