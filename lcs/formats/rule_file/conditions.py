"""Reading conditions: from tests on features to thresholds, and then to genes."""

import math
import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lcs.arrays import Genes
from lcs.detectors.features import MAX_THRESHOLDS, Feature
from lcs.formats.rule_file.words import Names, number, unmasked
from lcs.population.store import pack

_AND = re.compile(" (?:and|&&?) ", re.IGNORECASE)
_OR = re.compile(r" or |\|", re.IGNORECASE)
_OPERATOR = re.compile("(<=|>=|==|!=|[<>=≤≥≠]| is not | is )", re.IGNORECASE)
_SPELLINGS = {"≤": "<=", "≥": ">=", "≠": "!=", "==": "=", " is ": "=", " is not ": "!="}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}


class Test(NamedTuple):
    """Holds when `above` < the field's value <= `top`."""

    field: int
    above: float
    top: float


class Conditions:
    """Collects the conditions of a file's rules, and the thresholds that they use."""

    def __init__(self, fields: Sequence[Feature]) -> None:
        self._fields, self._names = fields, Names("feature", [feature.name for feature in fields])
        self._cuts = [set(feature.thresholds or ()) for feature in fields]
        self._value_names: dict[int, Names] = {}
        self._tests: dict[Test, int] = {}  # each with its number
        self._read: dict[str, int] = {}  # the same tests, by their text
        self._ranged: set[int] = set()
        self._rules: list[np.typing.NDArray[np.int32]] = []
        self._listed: list[Test] = []

    def add(self, text: str) -> None:
        """Read one rule's condition. With no text, it always holds."""
        by_field: dict[int, int] = {}
        for clause in _AND.split(text) if text else ():
            if clause not in self._read:
                self._read[clause] = self._numbered(self._test(clause))
            found = self._read[clause]
            test = self._listed[found]
            if test.field in by_field:
                found = self._numbered(_both(test, self._listed[by_field[test.field]]))
            by_field[test.field] = found
        self._rules.append(np.fromiter(by_field.values(), np.int32))

    def features(self, *, reorder: bool) -> tuple[Feature, ...]:
        """Return the fields with their thresholds. With `reorder`, those tested by a range become ordered."""
        return tuple(
            replace(feature, ordered=feature.ordered or (reorder and field in self._ranged))
            if feature.thresholds is None or len(cuts) == len(feature.thresholds)
            else replace(feature, size=len(cuts) + 1, thresholds=tuple(sorted(cuts)), values=())
            for field, (feature, cuts) in enumerate(zip(self._fields, self._cuts, strict=True))
        )

    def genes(self) -> Genes:
        features = self.features(reorder=False)
        fields = np.array([test.field for test in self._listed], np.int64)
        genes = np.array([pack(*_levels(features[test.field], test)) for test in self._listed], np.uint32)
        conditions = np.tile(
            np.array([feature.size - 1 for feature in features], np.uint32), (len(self._rules), 1)
        )
        for condition, tests in zip(conditions, self._rules, strict=True):
            condition[fields[tests]] = genes[tests]
        return conditions

    def _numbered(self, test: Test) -> int:
        """Return a test's number. A new one is checked, and its thresholds are noted."""
        if test in self._tests:
            return self._tests[test]
        feature, cuts = self._fields[test.field], self._cuts[test.field]
        low, high = _levels(feature, test)
        if test.above >= test.top or (feature.thresholds is None and low > high):
            raise ValueError(f"no value of {feature.name!r:.60} meets this condition")
        if feature.thresholds is not None:
            cuts.update(filter(math.isfinite, test[1:]))
            if len(cuts) > MAX_THRESHOLDS:
                raise ValueError(
                    f"{feature.name!r:.60} passes the limit of {MAX_THRESHOLDS} different thresholds"
                )
        elif 0 < high - low < feature.size - 1:
            self._ranged.add(test.field)
        self._listed.append(test)
        return self._tests.setdefault(test, len(self._tests))

    def _test(self, clause: str) -> Test:
        parts = _OPERATOR.split(clause, maxsplit=3)
        parts[1::2] = [_SPELLINGS.get(sign.lower(), sign) for sign in parts[1::2]]
        if _OR.search(clause):
            raise ValueError("a condition cannot use 'or': write one rule for each case")
        if len(parts) == 3 and all(part.strip() for part in parts):
            left, sign, right = parts
            if left not in self._names and right in self._names:
                left, sign, right = right, _MIRRORED[sign], left
            return self._comparison(self._names.find(left), sign, right)
        if len(parts) == 5 and parts[1][0] == parts[3][0] in "<>":
            field = self._names.find(parts[2])
            return _both(
                self._comparison(field, _MIRRORED[parts[1]], parts[0]), self._comparison(field, *parts[3:])
            )
        raise ValueError(
            f"{unmasked(clause)!r:.60} is not a test such as 'NAME > 0.5', 'NAME = 1' or '0 < NAME <= 2'"
        )

    def _comparison(self, field: int, sign: str, text: str) -> Test:
        feature, value = self._fields[field], self._value(field, sign, text)
        if sign == "!=":
            ends = feature.start, feature.start + feature.size - 1
            if feature.thresholds is not None or value not in ends:
                raise ValueError(
                    "'!=' works only on the first or last value of a feature: put a rule for '=' above"
                )
            sign = ">" if value == ends[0] else "<"
        below = math.nextafter(value, -math.inf)
        above = {">": value, ">=": below, "=": below}.get(sign, -math.inf)
        return Test(field, above, {"<": below, "<=": value, "=": value}.get(sign, math.inf))

    def _value(self, field: int, sign: str, text: str) -> float:
        feature = self._fields[field]
        if feature.value_names and feature.thresholds is None:
            if field not in self._value_names:
                self._value_names[field] = Names(f"value of {feature.name!r:.60}:", feature.value_names)
            names, numeric = self._value_names[field], re.fullmatch(r" ?[-+−]?\d+ ?", text)
            if not numeric or (text in names and sign in ("=", "!=")):
                return feature.start + names.find(text)
        value = number(text)
        if sign == "=" and feature.thresholds is not None and not value.is_integer():
            raise ValueError(
                f"{feature.name!r:.60} is measured, and will hardly equal {value:g}: use a range"
            )
        return value


def _both(first: Test, second: Test) -> Test:
    return Test(first.field, max(first.above, second.above), min(first.top, second.top))


def _levels(feature: Feature, test: Test) -> tuple[int, int]:
    """Return the lowest and the highest level that pass a test whose thresholds the feature has."""
    if feature.thresholds is None:
        values = range(feature.start, feature.start + feature.size)
        return bisect_right(values, test.above), bisect_right(values, test.top) - 1
    cuts = feature.thresholds
    return bisect_right(cuts, test.above), bisect_right(cuts, test.top) - math.isfinite(test.top)
