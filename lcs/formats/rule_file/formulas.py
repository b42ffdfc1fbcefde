"""Reading a formula: a sum of terms, each in one of the phrases of `lcs.detectors.naming`."""

import functools
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from lcs.detectors.features import Feature, exactly
from lcs.detectors.formulas import DIRECTIONS, MAX_TERMS, Formula, Term, TermKind
from lcs.detectors.naming import COPIES, MEASURES, PHRASES, Wording, bred_feature, change_in, value_names
from lcs.formats.rule_file.words import NUMBER, Names, masked, number, quoted, spelt, unmasked
from lcs.message_list import Interface

_SIGN = " ([-+]) "
_THING = r'layer \d+(?: value \S+)?|value \S+|"\w*"'
_VALUE = f"(?!.*{_SIGN})(?P<value>.+)"
_SLOTS = {  # The groups `a` and `b` fill the fields of a `Term` that have their names.
    "source": "(?P<source>.{1,4000})",
    "value": _VALUE,
    "steps": r"(?P<a>\d+ steps?)",
    "start": f"(?: starting at {_VALUE})?",
    "taken": "(?:taken|of this episode)",
    "thing": f"(?P<thing>{_THING})",
    "anchor": f"(?P<anchor>{_THING})",
    "axis": "(?P<a>row|column)",
    "measure": f"(?P<a>{'|'.join(MEASURES)})",
    "direction": "(?P<a>(?P<upright>up|down)|left|right)",
    "offset": r"(?:at|(?=\d)(?P<a>\d+ (?:up|down))?(?: and )?(?P<b>\d+ (?:left|right))? from)",
    "aside": r"(?:, (?P<b>\d+ (?(upright)(?:left|right)|(?:up|down))))?",  # across the direction
}
_PATTERNS = {kind: re.compile(phrase.format_map(_SLOTS), re.IGNORECASE) for kind, phrase in PHRASES.items()}
_CODES = {
    word: code for words in (("row", "column"), MEASURES, DIRECTIONS) for code, word in enumerate(words)
}


class Formulas:
    """Reads and writes formulas over an interface's `sources`."""

    def __init__(self, interface: Interface) -> None:
        sources: dict[str, Feature] = {}
        for source in interface.sources:  # a feature may be named as an effector's last setting is
            name = f"{source.name} (setting)" if source.name in sources else source.name
            sources[name] = replace(source, name=name)
        self._sources = list(sources.values())
        self._names = Names("feature", sources)
        self._grid = interface.detectors.grid
        self._plain = Wording(self._sources, self._grid, lambda name: spelt(name, "[-+]"), exactly)

    def feature(self, formula: Formula) -> Feature:
        """Make the feature that a formula computes. One that copies a source has that source's values."""
        term, *others = formula
        source = self._sources[term.source]
        is_alone = not others and term.weight == 1
        if is_alone and term.kind == TermKind.READING:
            return replace(source, formula=formula)
        single = is_alone and term.kind in COPIES and source.single
        return replace(bred_feature(formula, self._sources, self._grid), single=single)

    def write(self, formula: Formula) -> str:
        """Write a formula so that it reads back the same, with its names in quotes if that needs them."""
        strict = replace(self._plain, spell=quoted)
        text = self._plain.write(formula)
        with suppress(ValueError):
            if strict.write(self.read(masked(text))) == strict.write(formula):
                return text
        return strict.write(formula)

    def read(self, text: str) -> Formula:
        """Read a formula, or return an empty one if the text is none.

        A name may hold a sign, so the text is tried whole, then split at signs between spaces, then at all.
        """
        if whole := self._weighted("+", text):
            return whole
        for signs in (_SIGN, " ?([-+]) ?"):
            pieces = ["+", *re.split(signs, text, maxsplit=MAX_TERMS)]
            terms = list(map(self._weighted, pieces[::2], pieces[1::2]))
            if all(terms):
                return sum(terms, ())
        if len(pieces := re.split(_SIGN, text)[::2]) > 1:  # suggest the nearest name
            self._names.find(next(piece for piece in pieces if not self._weighted("+", piece)))
        return ()

    def _weighted(self, sign: str, text: str) -> Formula:
        weight = float(f"{sign}1")
        terms = self._terms(text, weight)
        if not terms and (found := re.fullmatch(rf"(?:({NUMBER.pattern}) ?[×*]|-) ?(.+)", text)):
            return self._terms(found[2], weight * number(found[1] or "-1"))
        return terms

    def _terms(self, text: str, weight: float) -> Formula:
        for kind, pattern in _PATTERNS.items():
            if found := pattern.fullmatch(text):
                slots = {slot: words for slot, words in found.groupdict().items() if words}
                if "source" not in slots or slots["source"] in self._names:
                    return (Term(kind, weight=weight, **self._fields(kind, slots)),)
        if (found := re.fullmatch("(?i)change in (.+)", text)) and found[1] in self._names:
            return change_in(self._names.find(found[1]), weight)
        return ()

    def _fields(self, kind: TermKind, slots: dict[str, str]) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for slot, text in slots.items():
            word = text.lower().split()[-1]
            if slot == "source":
                fields[slot] = self._names.find(text)
            elif slot == "value":
                fields[slot] = _read_value(self._sources[fields["source"]], text)
                fields["b"] = int(kind == TermKind.EARLIER)
            elif slot == "thing":
                fields["source"], fields["value"] = self._read_thing(text)
            elif slot == "anchor":
                fields["anchor"], fields["anchor_value"] = self._read_thing(text)
            elif " " in text:  # a count of steps or of cells
                fields[slot] = int(text.split()[0]) * (-1 if word in ("up", "left") else 1)
            elif slot == "a":
                fields[slot] = _CODES[word]
        return fields

    def _read_thing(self, text: str) -> tuple[int, float]:
        found = re.fullmatch(r"(?i)(?:layer (\d+))? ?(?:value (\S+))?", unmasked(text))
        corners = self._grid.corners()
        if not found or int(found[1] or 0) >= len(corners) or (len(corners) > 1 and not found[1]):
            layers = f"has layers 0 to {len(corners) - 1}" if corners else "holds no grid"
            raise ValueError(f"{unmasked(text)!r:.60} is not a thing on the grid: the observation {layers}")
        corner = corners[int(found[1] or 0)]
        return corner, _read_value(replace(self._sources[corner], value_names=()), found[2] or "1")


@functools.lru_cache
def named_values(feature: Feature) -> Names:
    return Names(f"value of {feature.name!r:.60}:", value_names(feature).values())


def _read_value(source: Feature, text: str) -> float:
    if value_names(source) and (text in named_values(source) or not NUMBER.fullmatch(text)):
        return float(source.start + named_values(source).find(text))
    return float(np.float32(number(text))) if source.single else number(text)
