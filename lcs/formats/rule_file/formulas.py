"""The formulas of bred detectors in words, written and read through one table of phrases."""

import functools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lcs.detectors.features import Feature, exactly
from lcs.detectors.formulas import DIRECTIONS, MAX_TERMS, Formula, Kind, Term
from lcs.detectors.grid import Grid
from lcs.detectors.naming import bred_feature
from lcs.formats.rule_file.words import Names, cleaned, is_number, number, quoted, spelt, unmasked

# Each kind of term, the numbers that a phrase fixes, and the phrase. The first that fits is written.
_PHRASES: list[tuple[Kind, dict[str, int], str]] = [
    (Kind.READING, {}, "{source}"),
    (Kind.EARLIER, {"b": 0}, "{source} {steps} ago"),
    (Kind.EARLIER, {"b": 1}, "{source} {steps} ago starting at {value}"),
    (Kind.MEAN, {}, "mean {source} over {steps}"),
    (Kind.FIRST, {}, "first {source}"),
    (Kind.LATEST, {}, "latest {source} other than {value}"),
    (Kind.TALLY, {}, "times {source} was {value}"),
    (Kind.TOTAL, {}, "total {source}"),
    (Kind.STEPS, {}, "steps taken"),
    (Kind.STEPS, {}, "steps of this episode"),  # in case a feature has the other name
    (Kind.COUNT, {}, "count of {thing}"),
    (Kind.PLACE, {"a": 0}, "row of {thing}"),
    (Kind.PLACE, {"a": 1}, "column of {thing}"),
    (Kind.CELL, {"a": 0, "b": 0}, "{thing} at {anchor}"),
    (Kind.CELL, {"b": 0}, "{thing} {a_rows} from {anchor}"),
    (Kind.CELL, {"a": 0}, "{thing} {b_columns} from {anchor}"),
    (Kind.CELL, {}, "{thing} {a_rows} and {b_columns} from {anchor}"),
    *(
        (Kind.NEAREST, {"a": a}, measure + " from {anchor} to nearest {thing}")
        for a, measure in enumerate(("rows", "columns", "distance"))
    ),
    *(
        (Kind.RAY, {"a": a, **fixed}, f"distance {way} from {{anchor}} to {{thing}}{aside}")
        for a, way in enumerate(DIRECTIONS)
        for fixed, aside in (({"b": 0}, ""), ({}, ", {b_columns}" if a < 2 else ", {b_rows}"))
    ),
]
_THING, _ROWS = r'layer \d{1,4}(?: value \S+)?|value \S+|"\w*"', r"\d\d? (?:up|down)"
_SLOTS = {"source": ".+", "value": ".+", "steps": r"\d{1,7} steps?", "thing": _THING, "anchor": _THING}
_SLOTS |= {"a_rows": _ROWS, "b_rows": _ROWS, "b_columns": r"\d\d? (?:left|right)"}
_WEIGHTED = re.compile(r"(\S+?) ?[×*] ?(.+)")
_LONGEST_TERM = 4_000  # characters


class Formulas:
    """Reads and writes the formulas over some sources; see `lcs.message_list.Body.sources`."""

    def __init__(self, sources: Sequence[Feature], grid: Grid) -> None:
        self._sources, self._grid = sources, grid
        names = [source.name for source in sources]
        taken = {name: place for place, name in reversed(list(enumerate(names)))}
        self._words = [
            name if taken[name] == place else f"{name} (setting)" for place, name in enumerate(names)
        ]
        self._names = Names("feature", self._words)

    def feature(self, formula: Formula) -> Feature:
        """Make the feature that a formula computes. One that copies a source has that source's values."""
        feature, term = bred_feature(formula, self._sources, self._grid), formula[0]
        if len(formula) > 1 or term.weight != 1 or term.kind not in _COPIES:
            return feature
        source = self._sources[term.source]
        if term.kind == Kind.READING and source.thresholds is None:
            return replace(source, formula=formula)
        return replace(feature, single=source.single)

    def read(self, text: str) -> Formula | None:
        """Read a sum of terms. Return None for text that is no sum, and no term either."""
        if terms := self._weighted(text.strip(), 1.0):
            return terms
        for signs in (" ([-+−]) ", " ?([-+−]) ?"):
            pieces = ["+", *re.split(signs, text.strip(), maxsplit=MAX_TERMS)]
            read = [
                self._weighted(piece, 1.0 if sign == "+" else -1.0)
                for sign, piece in zip(pieces[::2], pieces[1::2], strict=True)
            ]
            if all(read):
                return sum(read, ())
        if len(pieces := re.split(" [-+−] ", text.strip(), maxsplit=MAX_TERMS)) > 1:
            self._names.find(next(piece for piece in pieces if not self._weighted(piece, 1.0)))
        return None

    def write(self, formula: Formula) -> str:
        """Write a formula so that it reads back the same, with names in quotes only if that needs them."""
        *_, strictest = texts = [self._sum(formula, spell) for spell in (_plainly, quoted)]
        try:
            again = self.read(cleaned(texts[0]))
        except ValueError:
            return strictest
        return texts[0] if again and self._sum(again, quoted) == strictest else strictest

    def _weighted(self, text: str, weight: float) -> Formula:
        if len(text) > _LONGEST_TERM:
            return ()
        if terms := self._terms(text, weight):
            return terms
        if (found := _WEIGHTED.fullmatch(text)) and is_number(found[1]):
            return self._terms(found[2], weight * number(found[1]))
        return self._terms(text[1:].strip(), -weight) if text.startswith(("-", "−")) else ()

    def _terms(self, text: str, weight: float) -> Formula:
        for kind, fixed, pattern in _patterns():
            found = pattern.fullmatch(text)
            if found and (numbers := self._numbers(found.groupdict())) is not None:
                return (Term(kind, **numbers, **fixed, weight=weight),)
        if text.lower().startswith("change in ") and self._names.holds_whole(text[10:]):
            source = self._names.find(text[10:])
            return Term(Kind.READING, source, weight=weight), Term(Kind.EARLIER, source, a=1, weight=-weight)
        return ()

    def _numbers(self, slots: dict[str, str]) -> dict[str, Any] | None:
        numbers: dict[str, Any] = {}
        for slot, text in slots.items():
            if slot == "source":
                if not self._names.holds_whole(text):
                    return None
                numbers[slot] = self._names.find(text)
            elif slot == "value":
                if re.search(" [-+−] ", text):  # further terms follow
                    return None
                numbers[slot] = _read_value(self._sources[numbers["source"]], text)
            elif slot in ("thing", "anchor"):
                keys = ("source", "value") if slot == "thing" else ("anchor", "anchor_value")
                numbers.update(zip(keys, self._read_thing(unmasked(text).lower()), strict=True))
            else:
                count, word = text.lower().split()
                numbers["a" if slot == "steps" else slot[0]] = int(count) * (
                    -1 if word in ("up", "left") else 1
                )
        return numbers

    def _read_thing(self, text: str) -> tuple[int, float]:
        found, corners = re.fullmatch(r"(?:layer (\d{1,4}))? ?(?:value (\S+))?", text), self._grid.corners()
        if not found or int(found[1] or 0) >= len(corners) or (len(corners) > 1 and not found[1]):
            layers = f"has layers 0 to {len(corners) - 1}" if corners else "holds no grid"
            raise ValueError(f"{text!r:.60} is not a thing on the grid: the observation {layers}")
        corner = corners[int(found[1] or 0)]
        return corner, _read_value(replace(self._sources[corner], value_names=()), found[2] or "1")

    def _sum(self, formula: Formula, spell: Callable[[str], str]) -> str:
        text = ""
        for term in formula:
            sign = (" - " if text else "-") if term.weight < 0 else " + " if text else ""
            factor = "" if abs(term.weight) == 1 else f"{exactly(abs(term.weight))} × "
            text += sign + factor + next(self._phrases(term, spell))
        return text

    def _phrases(self, term: Term, spell: Callable[[str], str]) -> Iterator[str]:
        source, level = self._sources[term.source], term.value - self._sources[term.source].start
        is_named = bool(value_names(source)) and level.is_integer() and 0 <= level < source.size
        slots = {
            "source": spell(self._words[term.source]),
            "value": spell(source.value_names[int(level)]) if is_named else exactly(term.value),
            "steps": f"{term.a} step{'s' * (term.a != 1)}",
            "a_rows": f"{abs(term.a)} {DIRECTIONS[term.a > 0]}",
            "b_rows": f"{abs(term.b)} {DIRECTIONS[term.b > 0]}",
            "b_columns": f"{abs(term.b)} {DIRECTIONS[2 + (term.b > 0)]}",
            "thing": spell(self._thing(term.source, term.value)) if term.kind.looks else "",
            "anchor": spell(self._thing(term.anchor, term.anchor_value)) if term.kind >= Kind.CELL else "",
        }
        numbers = {"a": term.a, "b": int(bool(term.b)) if term.kind == Kind.EARLIER else term.b}
        for kind, fixed, phrase in _PHRASES:
            if kind == term.kind and fixed.items() <= numbers.items() and phrase not in self._names:
                yield phrase.format(**slots)

    def _thing(self, corner: int, value: float) -> str:
        if self._grid.layers == 1:
            return f"value {exactly(value)}"
        return f"layer {self._grid.corners().index(corner)}" + f" value {exactly(value)}" * (value != 1)


_COPIES = (Kind.READING, Kind.EARLIER, Kind.FIRST, Kind.LATEST)


def _plainly(name: str) -> str:
    return spelt(name, "+", "-")


def value_names(feature: Feature) -> tuple[str, ...]:
    """Return the names that a file gives a feature's values: those of a discrete one, if they all differ."""
    named = feature.thresholds is None and len(set(feature.value_names)) == feature.size
    return feature.value_names if named else ()


def _read_value(source: Feature, text: str) -> float:
    names = Names(f"value of {source.name!r:.60}:", value_names(source))
    if value_names(source) and (text in names or not is_number(text)):
        return float(source.start + names.find(text))
    with np.errstate(over="ignore"):
        return float(np.float32(number(text))) if source.single else number(text)


@functools.cache
def _patterns() -> list[tuple[Kind, dict[str, int], re.Pattern[str]]]:
    slots = {slot: f"(?P<{slot}>{pattern})" for slot, pattern in _SLOTS.items()}
    return [(kind, fixed, re.compile(phrase.format(**slots), re.I)) for kind, fixed, phrase in _PHRASES]
