"""Reading conditions: from words to tests on fields, from tests to thresholds, and then to genes."""

import math
import re
from bisect import bisect_right
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lcs.arrays import Genes
from lcs.detectors.features import MAX_THRESHOLDS, Feature
from lcs.detectors.formulas import Formula
from lcs.formats.rule_file.formulas import Formulas, value_names
from lcs.formats.rule_file.words import AND, Names, is_number, number, split_at_signs, unmasked
from lcs.message_list import Body
from lcs.population.store import all_but, pack

_OR = re.compile(r" or |\|", re.IGNORECASE)
_NOT = re.compile(r"not (?:\((.*)\)|(.*))", re.IGNORECASE)
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}


class Test(NamedTuple):
    """Holds when `above` < the field's value <= `top`; or, if `negated`, when that is not so."""

    field: int
    above: float
    top: float
    negated: bool = False


class Clauses:
    """Reads tests. A formula that is not yet one of the body's `fields` is added to them."""

    def __init__(self, body: Body) -> None:
        self.fields = list(body.fields)
        self._names, self._declared = Names("feature", [f.name for f in self.fields]), len(self.fields)
        self._formulas = Formulas(body.sources, body.detectors.grid)
        self._computed: dict[Formula, int] = {}
        self._value_names: dict[int, Names] = {}

    def read(self, clause: str) -> Test:
        if _OR.search(clause):
            raise ValueError("a condition cannot use 'or': write one rule for each case")
        parts = split_at_signs(clause)
        if parts[0] not in self._names and (found := _NOT.fullmatch(clause)):
            test = self._plain(found[1] or found[2] or "")
            return test._replace(negated=not test.negated)
        return self._plain(clause)

    def _plain(self, clause: str) -> Test:
        parts = split_at_signs(clause)
        if len(parts) == 3 and all(part.strip() for part in parts):
            left, sign, right = parts
            if left not in self._names and (
                right in self._names or (is_number(left) and not is_number(right))
            ):
                left, sign, right = right, _MIRRORED[sign], left
            return self._comparison(self._field(left), sign, right)
        if len(parts) == 5 and parts[1][0] == parts[3][0] in "<>":
            field = self._field(parts[2])
            first, second = (
                self._comparison(field, _MIRRORED[parts[1]], parts[0]),
                self._comparison(field, *parts[3:]),
            )
            return Test(field, max(first.above, second.above), min(first.top, second.top))
        raise ValueError(
            f"{unmasked(clause)!r:.60} is not a test such as 'NAME > 0.5', 'NAME = 1' or '0 < NAME <= 2'"
        )

    def _field(self, text: str) -> int:
        formula = (
            None if text in self._names else self._formulas.read(text) or self._formulas.read(unmasked(text))
        )
        if formula is None:
            return self._names.find(text)
        if formula not in self._computed:
            self._computed[formula] = len(self.fields)
            self.fields.append(self._formulas.feature(formula))
        return self._computed[formula]

    def _comparison(self, field: int, sign: str, text: str) -> Test:
        value = self._value(field, sign, text)
        below = math.nextafter(value, -math.inf)
        above = {">": value, "<": -math.inf, "<=": -math.inf}.get(sign, below)
        return Test(field, above, {"<": below, ">": math.inf, ">=": math.inf}.get(sign, value), sign == "!=")

    def _value(self, field: int, sign: str, text: str) -> float:
        feature = self.fields[field]
        if labels := value_names(feature):
            if field not in self._value_names:
                self._value_names[field] = Names(f"value of {feature.name!r:.60}:", labels)
            names, numeric = self._value_names[field], re.fullmatch(r" ?[-+−]?\d+ ?", text)
            is_setting = field >= self._declared and any(map(is_number, labels))  # as in 'last torque > 0'
            if not numeric or is_setting or (text in names and sign in ("=", "!=")):
                return feature.start + names.find(text)
        if text in self._names and not is_number(text):
            raise ValueError("a test compares with a number: to compare two features, write 'A - B > 0'")
        return number(text)


class Conditions:
    """Collects the conditions of a file's rules, and the thresholds that they use."""

    def __init__(self, body: Body) -> None:
        self._clauses = Clauses(body)
        self._fields = self._clauses.fields
        self._cuts: dict[int, set[float]] = {}
        self._tests: dict[Test, int] = {}  # each with its number
        self._read: dict[str, int] = {}  # the same tests, by their text
        self._ranged: set[int] = set()
        self._rules: list[np.typing.NDArray[np.int32]] = []
        self._listed: list[Test] = []

    def add(self, text: str) -> None:
        """Read one rule's condition. With no text, it always holds."""
        by_field: dict[int, int] = {}
        for clause in AND.split(text) if text else ():
            if clause not in self._read:
                self._read[clause] = self._numbered(one_sided(self._clauses.read(clause)))
            found = self._read[clause]
            test = self._listed[found]
            if test.field in by_field:
                found = self._numbered(self._both(test, self._listed[by_field[test.field]]))
            by_field[test.field] = found
        self._rules.append(np.fromiter(by_field.values(), np.int32))

    def features(self, *, reorder: bool) -> tuple[Feature, ...]:
        """Return the fields with their thresholds. With `reorder`, those tested by a range become ordered."""
        features = list(self._fields)
        for field, cuts in self._cuts.items():
            if len(cuts) >= features[field].size:
                thresholds = tuple(sorted(cuts))
                features[field] = replace(
                    features[field], size=len(cuts) + 1, thresholds=thresholds, values=(), value_names=()
                )
        for field in self._ranged if reorder else ():
            features[field] = replace(features[field], ordered=True)
        return tuple(features)

    def genes(self) -> Genes:
        features = self.features(reorder=False)
        fields = np.array([test.field for test in self._listed], np.int64)
        genes = np.array([_gene(features[test.field], test) for test in self._listed], np.uint32)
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
        feature = self._fields[test.field]
        low, high = levels_of(feature, test)
        check_possible(feature, test)
        if feature.thresholds is not None:
            cuts = self._cuts.setdefault(test.field, set(feature.thresholds))
            cuts.update(filter(math.isfinite, (test.above, test.top)))
            if len(cuts) > MAX_THRESHOLDS:
                raise ValueError(
                    f"{feature.name!r:.60} passes the limit of {MAX_THRESHOLDS} different thresholds"
                )
        elif test.negated:
            _gene(feature, test)
        elif 0 < high - low < feature.size - 1:
            self._ranged.add(test.field)
        self._listed.append(test)
        return self._tests.setdefault(test, len(self._tests))

    def _both(self, first: Test, second: Test) -> Test:
        """Return the one test that two tests of a field amount to."""
        feature = self._fields[first.field]
        kept, other = sorted((_trimmed(feature, first), _trimmed(feature, second)), key=lambda t: t.negated)
        if kept == other:
            return kept
        if not other.negated:
            return Test(kept.field, max(kept.above, other.above), min(kept.top, other.top))
        if kept.negated or (both := _trimmed(feature, other, kept)).negated:
            raise _two_ranges(feature)
        return both


def one_sided(test: Test) -> Test:
    """Turn the negation of a one-sided test into the other side."""
    if not test.negated or (math.isfinite(test.above) and math.isfinite(test.top)):
        return test
    return Test(test.field, *((test.top, math.inf) if test.above == -math.inf else (-math.inf, test.above)))


def check_possible(feature: Feature, test: Test) -> None:
    low, high = levels_of(feature, test)
    is_empty = low > high if feature.thresholds is None else test.above >= test.top
    if is_empty or (test.negated and feature.thresholds is None and high - low == feature.size - 1):
        fails = "fails" if is_empty and test.negated else "meets"
        raise ValueError(f"no value of {feature.name!r:.60} {fails} this condition")


def levels_of(feature: Feature, test: Test) -> tuple[int, int]:
    """Return the lowest and the highest level in the range of a test whose thresholds the feature has."""
    if feature.thresholds is None:
        values = range(feature.start, feature.start + feature.size)
        return bisect_right(values, test.above), bisect_right(values, test.top) - 1
    cuts = feature.thresholds
    return bisect_right(cuts, test.above), bisect_right(cuts, test.top) - math.isfinite(test.top)


def _trimmed(feature: Feature, test: Test, within: Test | None = None) -> Test:
    """Turn a negated test into a range, unless what it leaves out splits the range that it lies `within`."""
    within = within or Test(test.field, -math.inf, math.inf)
    if not test.negated:
        return test
    ends = [(within.above, within.top), (test.above, test.top)]
    if feature.thresholds is None:
        ends = [(low - 1, high) for low, high in (levels_of(feature, one) for one in (within, test))]
    (above, top), (gap_above, gap_top) = ends
    if gap_top <= above or gap_above >= top:
        return within
    if gap_above <= above:
        return within._replace(above=test.top)
    return within._replace(top=test.above) if gap_top >= top else test


def _gene(feature: Feature, test: Test) -> int:
    low, high = levels_of(feature, test := _trimmed(feature, test))
    if test.negated and low < high:
        raise _two_ranges(feature)
    return int(all_but(low, feature.size) if test.negated else pack(low, high))


def _two_ranges(feature: Feature) -> ValueError:
    return ValueError(
        f"a rule can leave out one value of {feature.name!r:.60}, or one range that no other test divides, "
        "and can then ask nothing more of it: write a rule for each range that remains"
    )
