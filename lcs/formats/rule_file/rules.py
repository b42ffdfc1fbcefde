"""One line's rule or guard: the tests of its condition, and the action that it names."""

import functools
import math
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ga.support.checks import check_integer, check_names
from lcs.arrays import Genes
from lcs.detectors.features import MAX_THRESHOLDS, Feature, describe_range, exactly
from lcs.detectors.formulas import Formula, Term, TermKind
from lcs.effectors import UNNAMED, Effector
from lcs.formats.rule_file.words import (
    ANY_ACTION,
    ANY_SETTING,
    NUMBER,
    Formulas,
    Line,
    Names,
    blaming,
    masked,
    named_values,
    number,
    quoted,
    spelt,
    unmasked,
    value_names,
    write_value,
)
from lcs.guards import MAX_GUARDS, Guard, Limit, ValueRange, settings_within
from lcs.message_list import Interface
from lcs.policy import Policy
from lcs.population import all_but, new_population, pack, unpack
from lcs.shield import check_guards

Span: TypeAlias = tuple[int, float, float]  # an output, with the lowest and highest value asked of it

_RULE = re.compile(
    r"(?i)(?:(?:else )?if[ :,]++(?P<condition>.+?),? then |always[ :,]+"
    r"|(?P<default>otherwise|else(?! if ))[ :,]+)(?P<action>.+)"
)
_AND = re.compile(r"(?i) (?:and|&&?) (?!\d\d? (?:left|right) from )")  # not the one in a term on a grid
_COMMA = re.compile(r" ?,(?![\w,]{0,200}\]) ?")  # not the one in obs[0,1]
_COMPARISON = re.compile("(?i) ?(<=|>=|==|!=|[<>=≤≥≠]|(?<= )is(?: not)?(?= )) ?")
_SPELLINGS = {"≤": "<=", "≥": ">=", "≠": "!=", "==": "=", "is": "=", "is not": "!="}
_TO = re.compile("(?i) to ")
_BY_NUMBER = re.compile(rf"(?i)(?:{UNNAMED}[ _])?({NUMBER.pattern}(?: {NUMBER.pattern})*)")
_DETAILS = ("post", "bid", "weight", "strength", "use")
_GUARD_FORMS = (
    "'if CONDITION then ACTION', 'if CONDITION then never ACTION', 'always ACTION' or 'never ACTION'"
)


class WrittenRule(NamedTuple):
    place: str
    tests: list[str]  # yet to be read
    spans: list[Span]  # none for any action
    numbers: dict[str, float]  # its bid, weight and statistics, where they are given
    is_default: bool  # whether it starts with "otherwise"


def _split_comparison(text: str) -> tuple[list[str], list[str]]:
    """Return the sides of a comparison, and the signs between them."""
    pieces = _COMPARISON.split(text, maxsplit=3)
    return pieces[::2], [_SPELLINGS.get(sign.lower(), sign) for sign in pieces[1::2]]


def _bounds(sign: str, value: float) -> tuple[float, float]:
    """Turn a comparison with a value into `above` < x <= `top`."""
    below = math.nextafter(value, -math.inf)
    above = -math.inf if "<" in sign else value if sign == ">" else below
    return above, math.inf if ">" in sign else below if sign == "<" else value


def _split_condition(text: str | None) -> list[str]:
    return _AND.split(text) if text else []


# Conditions


class Tests:
    """Reads tests. A formula that is not yet one of the interface's `fields` is added to them."""

    def __init__(self, interface: Interface) -> None:
        self.fields = list(interface.fields)
        self._declared = len(self.fields)
        self._names = Names("feature", [feature.name for feature in self.fields])
        self._formulas = Formulas(interface)
        self._computed: dict[Formula, int] = {}

    def read(self, text: str) -> tuple[int, ValueRange]:
        """Return the field that a test reads, and the values that pass it."""
        if re.search(r"(?i) or |\|", text):
            raise ValueError("a condition cannot use 'or': write one rule for each case")
        sides, signs = _split_comparison(text)
        negation = None if sides[0] in self._names else re.fullmatch(r"(?i)not (?:\((.+)\)|(.+))", text)
        if negation:
            sides, signs = _split_comparison(negation[1] or negation[2])
        is_range = len(signs) == 2 and signs[0][0] == signs[1][0] in "<>"
        if not (all(sides) and (is_range or len(signs) == 1)):
            raise ValueError(
                f"{unmasked(text)!r:.60} is not a test such as 'NAME > 0.5', 'NAME = 1' or '0 < NAME <= 2'"
            )
        starts_with_value = is_range or (
            sides[0] not in self._names and (sides[1] in self._names or bool(NUMBER.fullmatch(sides[0])))
        )
        if starts_with_value:
            signs[0] = signs[0].translate(str.maketrans("<>", "><"))
        field = self._field(sides.pop(starts_with_value))
        bounds = [
            _bounds(sign, self._value(field, sign, side)) for sign, side in zip(signs, sides, strict=True)
        ]
        above = max(above for above, _ in bounds)
        top = min(top for _, top in bounds)
        feature = self.fields[field]
        if above >= top or (
            feature.thresholds is None and not _levels(feature, ValueRange(above, top, False))
        ):
            raise ValueError(f"no value of {feature.name!r:.60} lies where this test looks")
        return field, ValueRange(above, top, bool(negation) != ("!=" in signs))

    def _field(self, text: str) -> int:
        if text in self._names or not (
            formula := self._formulas.read(text) or self._formulas.read(unmasked(text))
        ):
            return self._names.find(text)
        if formula not in self._computed:
            self._computed[formula] = len(self.fields)
            self.fields.append(self._formulas.feature(formula))
        return self._computed[formula]

    def _value(self, field: int, sign: str, text: str) -> float:
        feature = self.fields[field]
        if labels := value_names(feature):
            # A whole number is a value's code, unless it is plainly meant as a name, as in 'last torque > 0'.
            is_setting = field >= self._declared and any(map(NUMBER.fullmatch, labels))
            is_name = text in named_values(feature) and sign in ("=", "!=")
            if is_setting or is_name or not re.fullmatch(r"[-+−]?\d+", text):
                return feature.start + named_values(feature).find(text)
        if text in self._names and not NUMBER.fullmatch(text):
            raise ValueError("a test compares with a number: to compare two features, write 'A - B > 0'")
        return number(text)


def read_conditions(
    interface: Interface, rules: Sequence[WrittenRule], *, reorder: bool
) -> tuple[list[Feature], Genes]:
    """Return the fields, with the thresholds and formulas that the rules test, and each rule's genes.

    With `reorder`, a discrete field that is tested by a range becomes ordered.
    """
    reader = Tests(interface)
    fields = reader.fields
    tests = {}  # by their text
    for rule in rules:
        with blaming(rule.place):
            for text in rule.tests:
                if text not in tests:
                    tests[text] = field, interval = reader.read(text)
                    fields[field] = _fitted(fields[field], interval, reorder)
    new_population(fields, len(rules))  # refuses more than fit in memory
    passing = {text: (field, _levels(fields[field], interval)) for text, (field, interval) in tests.items()}
    gene = functools.cache(lambda field, levels: _gene(fields[field], levels))
    conditions = np.tile(np.array([feature.size - 1 for feature in fields], np.uint32), (len(rules), 1))
    for rule, condition in zip(rules, conditions, strict=True):
        accepted: dict[int, int] = {}
        with blaming(rule.place):
            for text in rule.tests:
                field, levels = passing[text]
                accepted[field] = accepted.get(field, levels) & levels
            for field, levels in accepted.items():
                condition[field] = gene(field, levels)
    return fields, conditions


def _fitted(feature: Feature, interval: ValueRange, reorder: bool) -> Feature:
    """Return the feature with levels that end where the interval does."""
    if feature.thresholds is None:
        is_range = not interval.negated and 1 < _levels(feature, interval).bit_count() < feature.size
        return replace(feature, ordered=True) if reorder and is_range else feature
    cuts = tuple(sorted({*feature.thresholds, interval.above, interval.top} - {-math.inf, math.inf}))
    if len(cuts) > MAX_THRESHOLDS:
        raise ValueError(f"{feature.name!r:.60} passes the limit of {MAX_THRESHOLDS} different thresholds")
    if cuts == feature.thresholds:
        return feature
    return replace(feature, size=len(cuts) + 1, thresholds=cuts, values=(), value_names=())


def _levels(feature: Feature, interval: ValueRange) -> int:
    """Return the levels that pass a test, as the bits of a number."""
    values = range(feature.start, feature.start + feature.size)
    tops = values if feature.thresholds is None else (*feature.thresholds, math.inf)
    inside = (1 << bisect_right(tops, interval.top)) - (1 << bisect_right(tops, interval.above))
    return (1 << feature.size) - 1 - inside if interval.negated else inside


def _gene(feature: Feature, levels: int) -> Any:
    bits = f"{levels:0{feature.size}b}"[::-1]  # the lowest level first
    if not levels:
        raise ValueError(f"no value of {feature.name!r:.60} meets this condition")
    if "0" not in bits.strip("0"):
        return pack(bits.index("1"), bits.rindex("1"))
    if bits.count("0") == 1:
        return all_but(bits.index("0"), feature.size)
    raise ValueError(
        f"a rule can leave out one value of {feature.name!r:.60}, or one range that no other test divides, "
        "and can then ask nothing more of it: write a rule for each range that remains"
    )


def tests_of(policy: Policy, *, as_written: bool = False) -> Iterator[list[tuple[int, ValueRange]]]:
    """Yield each rule's tests, as fields with their intervals. See `Limit.interval` for `as_written`."""

    @functools.cache
    def test(field: int, gene: int) -> tuple[int, ValueRange]:
        feature = policy.fields[field]
        low, high = unpack(gene)
        left_out = feature.left_out(low, high) if feature.thresholds is None or low > high else None
        if left_out is not None:
            low = high = left_out
        values = range(feature.start, feature.start + feature.size)
        cuts = (
            values[:-1] if feature.thresholds is None else feature.thresholds if as_written else feature.cuts
        )
        ends = (-math.inf, *cuts, math.inf)
        if feature.thresholds is None and low == high:
            return field, ValueRange(*_bounds("=", values[low]), left_out is not None)
        return field, ValueRange(ends[low], ends[high + 1], left_out is not None)

    general = np.array([feature.size - 1 for feature in policy.fields])
    for genes in policy.conditions:
        tested = np.flatnonzero(genes != general)
        yield list(map(test, tested.tolist(), genes[tested].tolist()))


def write_test(name: str, feature: Feature, interval: ValueRange) -> str:
    above, top, negated = interval
    if math.nextafter(above, math.inf) == top and math.isfinite(top - above):
        return f"{name} {'!=' if negated else '='} {write_value(feature, top)}"
    if value_names(feature):  # which is compared with whole numbers only
        above, top = np.floor([above, top])
    return "not " * negated + describe_range(name, above, top)


# Actions


class Actions:
    """Reads rules as far as what they do: a span of values for some effectors and registers."""

    def __init__(self, interface: Interface) -> None:
        self._interface = interface
        self._parts = len(interface.effectors.parts)
        self._names = Names("effector", [output.name for output in interface.outputs])
        self._whole_names = interface.effectors.combination_names or interface.outputs[0].names * (
            self._parts == 1
        )
        self.wholes = Names("action", self._whole_names)
        self._settings = [Names(f"setting of {o.name!r:.60}:", o.names) for o in interface.outputs]
        self._known_item = functools.cache(self._item)

    def read_rule(self, line: Line) -> WrittenRule:
        if not (found := _RULE.fullmatch(line.text)):
            raise ValueError("a rule must read 'if CONDITION then ACTION' or 'otherwise ACTION', on one line")
        spans, numbers = self.read(found["action"])
        return WrittenRule(
            line.place, _split_condition(found["condition"]), spans, numbers, bool(found["default"])
        )

    def read(self, text: str) -> tuple[list[Span], dict[str, float]]:
        """Return the spans that follow "then", and the numbers that follow them after commas."""
        spans: list[Span] = []
        numbers: dict[str, float] = {}
        for place, item in enumerate(_COMMA.split(text)):
            key, _, value = re.sub(" ?[=:] ?", " ", item).partition(" ")
            key = key.lower()
            sides, signs = _split_comparison(item)
            if signs:
                is_detail = sides[0].lower() in _DETAILS and sides[0] not in self._names
            else:
                is_detail = place > 0 or (key == "post" and item not in self.wholes)
            if not is_detail:
                spans += self._known_item(item)
            elif key == "post":
                spans.append(self._post(value))
            elif key.isdigit():
                raise ValueError("write decimals with a point, and no separators")
            elif key in numbers:
                raise ValueError(f"the rule gives its {key} twice")
            else:
                check_names("detail", [unmasked(key)[:40]], _DETAILS)
                numbers[key] = number(value)
        spans.sort()
        for (output, _, _), (following, _, _) in pairwise(spans):
            if output == following:
                raise ValueError(f"the rule sets {self._interface.outputs[output].name!r:.60} twice")
        return spans, numbers

    def _post(self, message: str) -> Span:
        if len(self._interface.registers) != 1:
            raise ValueError(
                f"'post {unmasked(message):.20}' needs a line such as 'memory: 1'; "
                "of several registers, name one, as in 'memory 2 = 1'"
            )
        return self._span(self._parts, message)

    def _item(self, text: str) -> list[Span]:
        """Read an item such as "push left", "action -1 2" or "lab heater = cool and fan > 1"."""
        if text.lower() == ANY_ACTION:
            return []
        if text not in self.wholes:
            if len(pieces := _AND.split(text)) > 1:
                return [span for piece in pieces for span in self._item(piece)]
            sides, signs = _split_comparison(text)
            if len(signs) == 1 and signs != ["!="]:
                return [self._span(self._names.find(sides[0]), sides[1], signs[0])]
            if not signs and self._parts == 1 and _TO.search(text):
                return [self._span(0, text)]
            if (found := _BY_NUMBER.fullmatch(text)) and len(numbers := found[1].split()) == self._parts:
                return [self._span(place, f"{UNNAMED} {one}") for place, one in enumerate(numbers)]
            if signs or not self._whole_names:
                example = write_action(self._interface, {0: (0, 0)})
                raise ValueError(f"unknown action {unmasked(text)!r:.60}; write one such as {example!r:.80}")
        settings = np.unravel_index(self.wholes.find(text), self._interface.effectors.sizes)
        values = [part.values[one] for part, one in zip(self._interface.outputs, settings, strict=False)]
        return [(place, value, value) for place, value in enumerate(values)]

    def _span(self, output: int, text: str, sign: str = "=") -> Span:
        effector = self._interface.outputs[output]
        first, last = effector.values[0], effector.values[-1]
        is_name = text in self._settings[output]
        if sign != "=":
            above, top = _bounds(sign, self._value(output, text))
            low = max(first, math.nextafter(above, math.inf))
            high = min(last, top)
        elif not is_name and text.lower() == ANY_SETTING:
            return output, -math.inf, math.inf
        elif not is_name and len(ends := _TO.split(text)) == 2:
            low, high = (self._value(output, end) for end in ends)
        else:
            low = high = self._value(output, text)
            if effector.continuous and low not in effector.values:  # it may be one, rounded as in a table
                low = high = next((value for value in effector.values if float(f"{value:g}") == low), low)
        if settings_within(effector, low, high) or (
            _may_gain(self._interface, output) and first < low <= high < last
        ):
            return output, low, high
        fault = f"{exactly(low)} is not a setting" if low == high else "this range holds no setting"
        raise ValueError(f"{fault} of {effector.name!r:.60}, which has {exactly(first)} to {exactly(last)}")

    def _value(self, output: int, text: str) -> float:
        effector = self._interface.outputs[output]
        names = self._settings[output]
        found = _BY_NUMBER.fullmatch(text)
        if effector.names and (text in names or not found or output >= self._parts):
            return effector.values[names.find(text)]
        return number(found[1] if found else text)


def _may_gain(interface: Interface, output: int) -> bool:
    """Say whether an output can take any number within its bounds as one more setting."""
    effector = interface.outputs[output]
    return effector.continuous and not (effector.names or interface.effectors.combination_names)


def with_settings(interface: Interface, spans: Iterable[Span]) -> Interface:
    """Give a continuous effector settings at the ends of each span that holds none."""
    values = [set(part.values) for part in interface.effectors.parts]
    for output, low, high in spans:
        if _may_gain(interface, output) and not settings_within(interface.outputs[output], low, high):
            values[output] |= {low} if low == high else {_as_written(low), _as_written(high)}
    parts = (replace(p, values=tuple(sorted(its))) for p, its in zip(interface.outputs, values, strict=False))
    return replace(interface, effectors=replace(interface.effectors, parts=tuple(parts)))


def _as_written(end: float) -> float:
    """Return the number that was written for a span's end, which for "<" and ">" is the next one along."""
    neighbours = end, math.nextafter(end, -math.inf), math.nextafter(end, math.inf)
    return min(neighbours, key=lambda value: len(exactly(value))) + 0.0


def write_action(interface: Interface, ranges: dict[int, tuple[int, int]]) -> str:
    """Write the lowest and highest setting of each of some outputs."""
    effectors = interface.effectors
    count = len(effectors.parts)
    words = {place: _write_range(interface.outputs[place], *ends) for place, ends in ranges.items()}
    items = {place: f"{spelt(interface.outputs[place].name)} = {text}" for place, text in words.items()}
    single = [low for place, (low, high) in ranges.items() if place < count and low == high]
    if effectors.combination_names and len(single) == count:
        whole = effectors.combination_names[np.ravel_multi_index(single, effectors.sizes)]
        items = {place: item for place, item in items.items() if place == 0 or place >= count}
        items[0] = spelt(whole, "to", "post")
    elif count == 1 and effectors.parts[0].name == UNNAMED and words.get(0, ANY_SETTING) != ANY_SETTING:
        items[0] = words[0] if effectors.parts[0].names else f"{UNNAMED} {words[0]}"
    if len(interface.registers) == 1 and count in words and len(words) > 1:
        items[count] = f"post {words[count]}"
    return ", ".join(items.values())


def _write_range(effector: Effector, low: int, high: int) -> str:
    """Write a range so that it cannot be taken for the name of a setting."""
    names = Names("setting", effector.names)
    ends = sorted({low, high})
    if high - low == effector.size - 1 > 0 and ANY_SETTING not in names:
        return ANY_SETTING
    if not effector.names:
        return " to ".join(exactly(effector.values[end]) for end in ends)
    text = " to ".join(spelt(effector.names[end], "to", "post") for end in ends)
    return " to ".join(quoted(effector.names[end]) for end in ends) if low < high and text in names else text


# Guards


def with_guards(interface: Interface, texts: Any) -> Interface:
    """Add the guards that a user wrote: one text, or a list of them."""
    texts = [texts] if isinstance(texts, str) else texts
    if not isinstance(texts, list | tuple) or not all(isinstance(text, str) for text in texts):
        raise ValueError(
            f"guards must be a list of texts, each of the form {_GUARD_FORMS}; not {texts!r:.80}"
        )
    check_integer("the number of guards", len(texts), 0, MAX_GUARDS)
    return add_guards(
        interface, read_guards(interface, [masked(f"guard {text!r:.200}", text) for text in texts])
    )


def add_guards(interface: Interface, guards: Iterable[Guard]) -> Interface:
    """Add those guards that are new, with any settings that they need. Refuse guards that leave no action."""
    distinct: dict[Guard, Guard] = {}
    for guard in (*interface.guards, *guards):
        distinct.setdefault(replace(guard, text=""), guard)
    if not distinct:
        return interface
    spans = [span for guard in distinct for span in guard.spans]
    interface = replace(with_settings(interface, spans), guards=tuple(distinct.values()))
    with suppress(ValueError):
        check_guards(interface)
        return interface
    # Together, "never u < 1.2" and "never u > 1.3" may leave only numbers that are not settings yet.
    ends = [(output, _as_written(end)) for output, *its in spans for end in its]
    with suppress(ValueError):  # if that is too many settings, the clash is the fault to report
        interface = with_settings(interface, [(output, end, end) for output, end in ends])
    check_guards(interface)
    return interface


def read_guards(interface: Interface, lines: Iterable[Line]) -> Iterator[Guard]:
    actions = Actions(interface)
    tests = Tests(interface)
    parts = interface.effectors.parts
    for place, text in lines:
        with blaming(place):
            found = _RULE.fullmatch(re.sub("(?i)^(?=never )", "always ", text))
            if not found or found["default"]:
                raise ValueError(f"a guard must read {_GUARD_FORMS}")
            never = None if found["action"] in actions.wholes else re.match("(?i)never (.+)", found["action"])
            spans, numbers = actions.read(never[1] if never else found["action"])
            if numbers or not spans or spans[-1][0] >= len(parts):
                raise ValueError("a guard names an action, and has no bid or internal message")
            yield Guard(
                text=unmasked(text, spelt),
                limits=tuple(
                    _read_limit(test, tests, interface) for test in _split_condition(found["condition"])
                ),
                spans=tuple(
                    (part, max(low, parts[part].values[0]), min(high, parts[part].values[-1]))
                    for part, low, high in spans
                ),
                forbids=bool(never),
            )


def _read_limit(text: str, tests: Tests, interface: Interface) -> Limit:
    field, (above, top, negated) = tests.read(text)
    feature = tests.fields[field]
    observed = len(interface.detectors.features)
    formula = (Term(TermKind.READING, field),) if field < observed else feature.formula
    if not formula or any(term.kind.remembers or term.source >= observed for term in formula):
        raise ValueError(f"a guard tests the present observation, and {feature.name!r:.60} reads the past")
    if negated and math.isinf(top - above):  # keep the other side, so that equal guards compare equal
        above, top, negated = (top, math.inf, False) if math.isinf(above) else (-math.inf, above, False)
    floor, ceiling = (end if math.isfinite(end) else None for end in (above, top))
    return Limit(formula, floor, ceiling, negated, feature.single)


def write_guard(guard: Guard, interface: Interface, formulas: Formulas) -> str:
    """Write a guard in this interface's words."""
    action = "never " * guard.forbids + ", ".join(_write_spans(guard, interface))
    tests = [
        write_test(
            formulas.write(limit.formula), formulas.feature(limit.formula), limit.interval(as_written=True)
        )
        for limit in guard.limits
    ]
    if tests:
        return f"if {' and '.join(tests)} then {action}"
    return action if guard.forbids else f"always {action}"


def _write_spans(guard: Guard, interface: Interface) -> Iterator[str]:
    """Write a span that ends between settings by its own numbers, since a file may add settings."""
    ranges = {}
    for part, low, high in guard.spans:
        effector = interface.outputs[part]
        if effector.names or {low, high} <= set(effector.values):
            settings = settings_within(effector, low, high)
            ranges[part] = settings[0], settings[-1]
        elif low <= effector.values[0]:
            yield describe_range(spelt(effector.name), -math.inf, high)
        elif high >= effector.values[-1]:
            yield describe_range(spelt(effector.name), math.nextafter(low, -math.inf), math.inf)
        else:
            yield f"{spelt(effector.name)} = {exactly(low)} to {exactly(high)}"
    if ranges:
        yield write_action(interface, ranges)
