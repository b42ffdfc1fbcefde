"""Reading one line's rule or guard: the tests of its condition, and the action that it names."""

import functools
import math
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ga.support.checks import check_names
from lcs.detectors.features import Feature, exactly
from lcs.detectors.formulas import Formula, Term, TermKind
from lcs.detectors.naming import value_names
from lcs.effectors import UNNAMED
from lcs.formats.rule_file.formulas import Formulas, named_values
from lcs.formats.rule_file.words import ANY_SETTING, NUMBER, Names, number, spelt, unmasked
from lcs.guards import Guard, Limit, Span, ValueRange, settings_within
from lcs.message_list import Interface
from lcs.rules import ANY_ACTION
from lcs.text import Line, blaming

GUARD_FORMS = (
    "'if CONDITION then ACTION', 'if CONDITION then never ACTION', 'always ACTION' or 'never ACTION'"
)

# The grammar, from a whole line down to its pieces.
_START = r"(?:else )?if[ :,]++(?P<condition>.+?),? then |always[ :,]+"
_RULE = re.compile(rf"(?i)(?:{_START}|(?P<default>otherwise|else(?! if ))[ :,]+)(?P<action>.+)")
_GUARD = re.compile(rf"(?i)(?:{_START}|(?=never ))(?P<never>never )?(?P<action>.+)")
_AND = re.compile(r"(?i) (?:and|&&?) (?!\d\d? (?:left|right) from )")  # not the one in a term on a grid
_NOT = re.compile(r"(?i)not (?:\((.+)\)|(.+))")
_COMPARISON = re.compile("(?i) ?(<=|>=|==|!=|[<>=≤≥≠]|(?<= )is(?: not)?(?= )) ?")
_COMMA = re.compile(r" ?,(?!(?<=\d,)\d|[\w,]{0,200}\]) ?")  # not the one in 0,5 or in obs[0,1]
_DETAIL = re.compile(r"(?i)((?!post)[a-z]+(?= [^=])|(?:bid|weight|strength|use)\b)[ =:]+([^ <>=≤≥]+)")
_POST = re.compile(r"(?i)post[ =:]+((?:[01]+|any|keep)(?: to \S+)?)")
_TO = re.compile("(?i) to ")
_BY_NUMBER = re.compile(rf"(?i)(?:{UNNAMED}[ _])?({NUMBER.pattern}(?: {NUMBER.pattern})*)")
_SPELLINGS = {"≤": "<=", "≥": ">=", "≠": "!=", "==": "=", "is": "=", "is not": "!="}


class WrittenRule(NamedTuple):
    place: str
    tests: list[str]  # yet to be read
    spans: list[Span]  # none for any action
    numbers: dict[str, float]  # its bid, weight and statistics, where they are given
    is_default: bool  # whether it starts with "otherwise"


def _split_condition(text: str | None) -> list[str]:
    return _AND.split(text) if text else []


def _split_comparison(text: str) -> tuple[list[str], list[str]]:
    """Return the sides of a comparison, and the signs between them."""
    pieces = _COMPARISON.split(text)
    return pieces[::2], [_SPELLINGS.get(sign.lower(), sign) for sign in pieces[1::2]]


def bounds(sign: str, value: float) -> tuple[float, float]:
    """Turn a comparison with a value into `above` < x <= `top`."""
    below = math.nextafter(value, -math.inf)
    above = -math.inf if "<" in sign else value if sign == ">" else below
    return above, math.inf if ">" in sign else below if sign == "<" else value


def passing_levels(feature: Feature, interval: ValueRange) -> int:
    """Return the levels that pass a test, as the bits of a number."""
    values = range(feature.start, feature.start + feature.size)
    tops = values if feature.thresholds is None else (*feature.thresholds, math.inf)
    inside = (1 << bisect_right(tops, interval.top)) - (1 << bisect_right(tops, interval.above))
    return (1 << feature.size) - 1 - inside if interval.negated else inside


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
        negation = sides[0] not in self._names and _NOT.fullmatch(text)
        if negation:
            sides, signs = _split_comparison(negation[1] or negation[2])
        is_range = len(signs) == 2 and signs[0][0] == signs[1][0] in "<>"
        if not (all(sides) and (is_range or len(signs) == 1)):
            raise ValueError(
                f"{unmasked(text)!r:.60} is not a test such as 'NAME > 0.5', 'NAME = 1' or '0 < NAME <= 2'"
            )
        if is_range or (sides[0] not in self._names and NUMBER.fullmatch(sides[0])):  # a value comes first
            sides[0], sides[1] = sides[1], sides[0]
            signs[0] = signs[0].translate(str.maketrans("<>", "><"))
        field = self._field(sides[0])
        floors, ceilings = zip(
            *(
                bounds(sign, self._value(field, sign, side))
                for sign, side in zip(signs, sides[1:], strict=True)
            ),
            strict=True,
        )
        inside = ValueRange(max(floors), min(ceilings), False)
        feature = self.fields[field]
        if inside.above >= inside.top or (feature.thresholds is None and not passing_levels(feature, inside)):
            raise ValueError(f"no value of {feature.name!r:.60} lies where this test looks")
        return field, inside._replace(negated=bool(negation) != ("!=" in signs))

    def _field(self, text: str) -> int:
        if text in self._names:
            return self._names.find(text)
        # A detector's name may be quoted as a whole, in a file that has lost its declaration.
        if not (formula := self._formulas.read(text) or self._formulas.read(unmasked(text))):
            return self._names.find(text)
        if formula not in self._computed:
            self._computed[formula] = len(self.fields)
            self.fields.append(self._formulas.feature(formula))
        return self._computed[formula]

    def _value(self, field: int, sign: str, text: str) -> float:
        feature = self.fields[field]
        if value_names(feature):
            # A whole number is a value's code, unless it is plainly meant as a name, as in 'last torque > 0'.
            is_setting = field >= self._declared and any(map(NUMBER.fullmatch, feature.value_names))
            is_name = text in named_values(feature) and sign in ("=", "!=")
            if is_setting or is_name or not re.fullmatch(r"[-+]?\d+", text):
                return feature.start + named_values(feature).find(text)
        if text in self._names and not NUMBER.fullmatch(text):
            raise ValueError("a test compares with a number: to compare two features, write 'A - B > 0'")
        return number(text)


class Actions:
    """Reads rules as far as what they do: a span of values for some effectors and registers."""

    def __init__(self, interface: Interface) -> None:
        self._interface = interface
        self._outputs = interface.outputs
        self._parts = len(interface.effectors.parts)
        self._names = Names("effector", [output.name for output in self._outputs])
        self._wholes = Names("action", interface.effectors.combination_names)
        self._settings = [Names(output.name, output.names) for output in self._outputs]
        self._known_item = functools.cache(self._item)

    def read_rule(self, line: Line) -> WrittenRule:
        if not (found := _RULE.fullmatch(line.text)):
            raise ValueError("a rule must read 'if CONDITION then ACTION' or 'otherwise ACTION', on one line")
        tests = _split_condition(found["condition"])
        return WrittenRule(line.place, tests, *self.read(found["action"]), bool(found["default"]))

    def read(self, text: str) -> tuple[list[Span], dict[str, float]]:
        """Return the spans that follow "then", and the numbers that follow them after commas."""
        spans: list[Span] = []
        numbers: dict[str, float] = {}
        for place, item in enumerate(_COMMA.split(text)):
            detail = place and _DETAIL.fullmatch(item)
            if not detail or ("=" in item and detail[1] in self._names):
                spans += self._known_item(item)
            elif (key := detail[1].lower()) in numbers:
                raise ValueError(f"the rule gives its {key} twice")
            else:
                check_names("detail", [key], ("post", "bid", "weight", "strength", "use"))
                numbers[key] = number(detail[2])
        named = [span[0] for span in spans]
        for output in named:
            if named.count(output) > 1:
                raise ValueError(f"the rule sets {self._outputs[output].name!r:.60} twice")
        return sorted(spans), numbers

    def _item(self, text: str) -> list[Span]:
        """Read an item such as "push left", "action -1 2", "post 01" or "lab heater = cool and fan > 1"."""
        sides, signs = _split_comparison(text)
        if text.lower() == ANY_ACTION:
            return []
        if sides[0] not in self._names and (post := _POST.fullmatch(text)):
            if len(self._interface.registers) != 1:
                raise ValueError(
                    f"{text!r} needs a line such as 'memory: 1'; "
                    "of several registers, name one, as in 'memory 2 = 1'"
                )
            return [self._span(self._parts, post[1])]
        if text not in self._wholes:
            if self._parts == 1 and (text in self._settings[0] or not (signs or _AND.search(text))):
                return [self._span(0, text)]
            if len(pieces := _AND.split(text)) > 1:
                return [span for piece in pieces for span in self._item(piece)]
            if len(signs) == 1 and signs != ["!="]:
                return [self._span(self._names.find(sides[0]), sides[1], signs[0])]
            if (found := _BY_NUMBER.fullmatch(text)) and len(numbers := found[1].split()) == self._parts:
                return [self._span(place, f"{UNNAMED} {one}") for place, one in enumerate(numbers)]
            if signs or not self._interface.effectors.combination_names:
                raise ValueError(f"unknown action {unmasked(text)!r:.60}; write it as 'EFFECTOR = SETTING'")
        settings = np.unravel_index(self._wholes.find(text), self._interface.effectors.sizes)
        values = [self._outputs[place].values[setting] for place, setting in enumerate(settings)]
        return [(place, value, value) for place, value in enumerate(values)]

    def _span(self, output: int, text: str, sign: str = "=") -> Span:
        effector = self._outputs[output]
        first = effector.values[0]
        last = effector.values[-1]
        is_name = text in self._settings[output]
        if sign != "=":
            above, high = bounds(sign, self._value(output, text))
            low = math.nextafter(above, math.inf)
        elif not is_name and text.lower() == ANY_SETTING:
            low, high = first, last
        elif not is_name and len(ends := _TO.split(text)) == 2:
            low, high = (self._value(output, end) for end in ends)
        else:
            low = high = self._value(output, text)
            if effector.continuous and low not in effector.values:  # it may be one, rounded as in a table
                low = high = next((value for value in effector.values if float(f"{value:g}") == low), low)
        if settings_within(effector, low, high) or (
            may_gain(self._interface, output) and first < low <= high < last
        ):
            return output, max(first, low), min(last, high)
        fault = f"{exactly(low)} is not a setting" if low == high else "this range holds no setting"
        raise ValueError(f"{fault} of {effector.name!r:.60}, which has {exactly(first)} to {exactly(last)}")

    def _value(self, output: int, text: str) -> float:
        effector = self._outputs[output]
        names = self._settings[output]
        found = _BY_NUMBER.fullmatch(text)
        if effector.names and (text in names or not found or output >= self._parts):
            return effector.values[names.find(text)]
        return number(found[1] if found else text)


def may_gain(interface: Interface, output: int) -> bool:
    """Say whether an output can take any number within its bounds as one more setting."""
    effector = interface.outputs[output]
    return effector.continuous and not (effector.names or interface.effectors.combination_names)


def read_guards(interface: Interface, lines: Iterable[Line]) -> Iterator[Guard]:
    actions = Actions(interface)
    tests = Tests(interface)
    for place, text in lines:
        with blaming(place):
            if not (found := _GUARD.fullmatch(text)):
                raise ValueError(f"a guard must read {GUARD_FORMS}")
            spans, numbers = actions.read(found["action"])
            if numbers or not spans or spans[-1][0] >= len(interface.effectors.parts):
                raise ValueError("a guard names an action, and has no bid or internal message")
            limits = tuple(_read_limit(tests, test) for test in _split_condition(found["condition"]))
        yield Guard(unmasked(text, spelt), limits, tuple(spans), bool(found["never"]))


def _read_limit(tests: Tests, text: str) -> Limit:
    field, (*ends, negated) = tests.read(text)
    feature = tests.fields[field]
    above, top = (end if math.isfinite(end) else None for end in ends)
    return Limit(feature.formula or (Term(TermKind.READING, field),), above, top, negated, feature.single)
