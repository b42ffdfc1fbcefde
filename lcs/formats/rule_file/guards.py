"""Guards in the language of rule files, read and written."""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from lcs.auction.guarding import check_guards
from lcs.detectors.features import describe_range, exactly
from lcs.detectors.formulas import Kind, Term
from lcs.formats.rule_file.actions import Actions, write_action
from lcs.formats.rule_file.conditions import Clauses, Test, check_possible, one_sided
from lcs.formats.rule_file.formulas import Formulas, value_names
from lcs.formats.rule_file.statements import START, read_action, split_rule
from lcs.formats.rule_file.words import AND, cleaned, spelt, unmasked
from lcs.guards import Guard, Limit
from lcs.message_list import Body

_NEVER = re.compile("never (.+)", re.IGNORECASE)
_FORMS = "'if CONDITION then ACTION', 'if CONDITION then never ACTION', 'always ACTION' or 'never ACTION'"


def with_guards(body: Body, texts: Any) -> Body:
    """Add the guards that a user wrote: one text, or a list of them."""
    texts = [texts] if isinstance(texts, str) else texts
    if not isinstance(texts, list | tuple) or not all(isinstance(text, str) for text in texts):
        raise ValueError(f"guards must be a list of texts, each of the form {_FORMS}; not {texts!r:.80}")
    for text in texts:
        with _naming(text):
            body = add_guard(body, cleaned(text))
    return checked(body)


def checked(body: Body) -> Body:
    if body.guards:
        check_guards(body)
    return body


def add_guard(body: Body, text: str) -> Body:
    """Read a masked line. A continuous effector gains a setting if the guard names one that it lacks."""
    line = f"always {text}" if _NEVER.fullmatch(text) else text
    if not START.match(line) or (statement := split_rule(line)).is_default:
        raise ValueError(f"a guard must read {_FORMS}")
    actions = Actions(body)
    never = None if actions.is_whole(statement.action) else _NEVER.fullmatch(statement.action)
    spans, numbers = read_action(never[1] if never else statement.action, actions)
    body = actions.body()
    parts, clauses = body.effectors.parts, Clauses(body)
    if numbers or not spans or max(spans) >= len(parts):
        raise ValueError("a guard names an action, and has no bid or internal message")
    tests = map(clauses.read, AND.split(statement.condition) if statement.condition else ())
    guard = Guard(
        text=unmasked(text, spelt),
        limits=tuple(_limit(one_sided(test), clauses, body) for test in tests),
        spans=tuple(
            (part, max(low, parts[part].values[0]), min(high, parts[part].values[-1]))
            for part, (low, high) in sorted(spans.items())
        ),
        forbids=bool(never),
    )
    is_new = all(replace(other, text=guard.text) != guard for other in body.guards)
    return replace(body, guards=(*body.guards, guard)) if is_new else body


def write_guard(guard: Guard, body: Body) -> str:
    """Write a guard in this body's words."""
    action = "never " * guard.forbids + ", ".join(_write_spans(guard, body))
    if not guard.limits:
        return action if guard.forbids else f"always {action}"
    return f"if {' and '.join(_write_limits(guard.limits, body))} then {action}"


@contextmanager
def _naming(text: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"guard {text!r:.200}: {error!s:.400}") from None


def _limit(test: Test, clauses: Clauses, body: Body) -> Limit:
    feature, observed = clauses.fields[test.field], len(body.detectors.features)
    formula = (Term(Kind.READING, test.field),) if test.field < observed else feature.formula
    if not formula or any(term.kind.remembers or term.source >= observed for term in formula):
        raise ValueError(f"a guard tests the present observation, and {feature.name!r:.60} reads the past")
    check_possible(feature, test)
    above, top = (end if math.isfinite(end) else None for end in (test.above, test.top))
    return Limit(formula, above, top, test.negated, feature.single)


def _write_limits(limits: Iterable[Limit], body: Body) -> Iterator[str]:
    formulas = Formulas(body.sources, body.detectors.grid)
    for limit in limits:
        name, feature = formulas.write(limit.formula), formulas.feature(limit.formula)
        above, top = (
            -math.inf if limit.above is None else limit.above,
            math.inf if limit.top is None else limit.top,
        )
        if math.nextafter(above, math.inf) != top or limit.above is None or limit.top is None:
            if value_names(feature):  # which is compared with whole numbers only
                above, top = (end if math.isinf(end) else math.floor(end) for end in (above, top))
            yield "not " * limit.negated + describe_range(name, above, top)
        else:
            value = (
                spelt(value_names(feature)[int(top) - feature.start])
                if value_names(feature)
                else exactly(top)
            )
            yield f"{name} {'!=' if limit.negated else '='} {value}"


def _write_spans(guard: Guard, body: Body) -> Iterator[str]:
    """Write a range that ends between settings by its own numbers, since a file may add settings."""
    ranges = guard.settings(body.outputs)
    loose = [
        (part, low, high)
        for part, low, high in guard.spans
        if not body.outputs[part].names and not {low, high} <= set(body.outputs[part].values)
    ]
    if exact := {part: ends for part, ends in ranges.items() if part not in [span[0] for span in loose]}:
        yield write_action(body, exact)
    for part, low, high in loose:
        name, values = spelt(body.outputs[part].name), body.outputs[part].values
        if low == values[0]:
            yield describe_range(name, -math.inf, high)
        elif high == values[-1]:
            yield describe_range(name, math.nextafter(low, -math.inf), math.inf)
        else:
            yield f"{name} = {exactly(low)} to {exactly(high)}"
