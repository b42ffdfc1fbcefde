"""The words of a rule file: its lines, names and numbers, and the formulas that are made of them.

A name that could be mistaken for syntax is written in double quotes, as in JSON. On reading, what is
quoted is first *masked* as hexadecimal digits, so that the rest can be split without regard to quotes.
"""

import functools
import json
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ga.support.checks import check_names
from ga.support.files import PathLike
from lcs.detectors.features import Feature, exactly
from lcs.detectors.formulas import DIRECTIONS, MAX_TERMS, Formula, Term, TermKind
from lcs.detectors.naming import bred_feature
from lcs.message_list import Interface

MAX_CHARACTERS = 1 << 28
MAX_LINES = 3_000_000
MAX_LINE_LENGTH = 1 << 21
ANY_ACTION = "any action"
ANY_SETTING = "any"
NUMBER = re.compile(r"[-+−]?(?:[0-9]+\.?[0-9]*+|\.[0-9]+)(?:[eE][-+−]?[0-9]+)?")

_QUOTED_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*+"?|(?<!\S)#.*')
_MASKED = re.compile(r'"([0-9a-f]*)"')
_WORD = r"(?:[\w.+*×/()'%-]|\[[\w,]*\])+"
_KEYWORDS = {"if", "then", "and", "or", "not", "is", "always", "otherwise", "else", "never"}


class Line(NamedTuple):
    place: str  # for messages, such as "rules.txt, line 3"
    text: str  # masked, with single spaces and no comment


@contextmanager
def blaming(place: PathLike) -> Iterator[None]:
    """Name a file or a line in any `ValueError` that does not name it yet."""
    try:
        yield
    except ValueError as error:
        if str(error).startswith(f"{place}, line "):
            raise
        raise ValueError(f"{place}: {error!s:.600}") from None


def read_lines(path: PathLike) -> Iterator[Line]:
    """Yield the lines that hold more than a comment."""
    size = 0
    with Path(path).open(encoding="utf-8-sig", errors="surrogateescape") as file:
        for number, text in enumerate(iter(lambda: file.readline(MAX_LINE_LENGTH + 1), ""), 1):
            size += len(text)
            if size > MAX_CHARACTERS or number > MAX_LINES:
                raise ValueError(
                    f"it passes the limit of {MAX_CHARACTERS:,} characters or {MAX_LINES:,} lines"
                )
            if (line := masked(f"{path}, line {number}", text)).text:
                yield line


def masked(place: str, text: str) -> Line:
    with blaming(place):
        if len(text) > MAX_LINE_LENGTH:
            raise ValueError(f"a line may have at most {MAX_LINE_LENGTH:,} characters")
        if re.search("[\0\udc80-\udcff]", text):
            raise ValueError("this is not UTF-8 text; a rule file must be saved as UTF-8")
        return Line(place, " ".join(_QUOTED_OR_COMMENT.sub(_mask, text).split()).rstrip(",; "))


def _mask(found: re.Match[str]) -> str:
    if found[0].startswith("#"):
        return ""
    with suppress(ValueError):
        return f'"{json.loads(found[0], strict=False).encode(errors="surrogatepass").hex()}"'
    raise ValueError(f"{found[0].strip()!r:.60} lacks its closing quote, or has a stray backslash")


def unmasked(text: str, spell: Callable[[str], str] = str) -> str:
    """Put back what was quoted, as `spell` writes it."""
    return _MASKED.sub(lambda found: spell(bytes.fromhex(found[1]).decode(errors="surrogatepass")), text)


def quoted(name: str) -> str:
    """Write any text in quotes, on one line."""
    escaped = (c if c.isprintable() and c not in '"\\' else json.dumps(c)[1:-1] for c in name)
    return f'"{"".join(escaped)}"'


def spelt(name: str, *keywords: str) -> str:
    """Write a name, in quotes only if it needs them, as it does if it holds one of these further words."""
    is_plain = re.fullmatch(rf"{_WORD}(?: {_WORD})*", name) and _folded(name) not in (ANY_ACTION, ANY_SETTING)
    return name if is_plain and _KEYWORDS.union(keywords).isdisjoint(name.lower().split()) else quoted(name)


def number(text: str) -> float:
    text = text.strip().replace("−", "-")
    if NUMBER.fullmatch(text) and math.isfinite(float(text)):
        return float(text) + 0.0
    hint = "; write decimals with a point, and no separators" if "," in text else ""
    raise ValueError(f"{unmasked(text)!r:.60} is not a finite number{hint}")


class Names:
    """Finds the place of a name. Letter case and underscores count only where they tell two names apart."""

    def __init__(self, kind: str, names: Sequence[str]) -> None:
        self._kind = kind
        self._exact = {name: place for place, name in enumerate(names)}
        self._loose = defaultdict(list)
        for place, name in enumerate(names):
            self._loose[_folded(name)].append(place)

    def __contains__(self, text: str) -> bool:
        """Say whether the text is one name, unlike a phrase of which only a part is in quotes."""
        return ('"' not in text or bool(_MASKED.fullmatch(text))) and _folded(unmasked(text)) in self._loose

    def find(self, text: str) -> int:
        name = unmasked(text.strip())
        if name in self._exact:
            return self._exact[name]
        places = self._loose.get(_folded(name), [])
        if len(places) == 1:
            return places[0]
        if not places:
            check_names(self._kind, [name[:200]], [quoted(known)[1:-1] for known in self._exact])
        raise ValueError(f"{name!r:.60} is not exactly one {self._kind}: match its letter case")


def _folded(name: str) -> str:
    return " ".join(name.casefold().replace("_", " ").replace("−", "-").split())


def value_names(feature: Feature) -> tuple[str, ...]:
    """Return the names that a file gives a feature's values: those of a discrete one, if they all differ."""
    named = feature.thresholds is None and len(set(feature.value_names)) == feature.size
    return feature.value_names if named else ()


@functools.lru_cache
def named_values(feature: Feature) -> Names:
    return Names(f"value of {feature.name!r:.60}:", value_names(feature))


def write_value(feature: Feature, value: float, spell: Callable[[str], str] = spelt) -> str:
    """Write a value by its name, if it has one."""
    names = dict(enumerate(value_names(feature), feature.start))
    return spell(names[int(value)]) if value in names else exactly(value)


# The grammar of a term, for reading and for writing: its kind, the numbers that a phrase fixes, and the
# phrase. The first that fits is used.
_PHRASES: list[tuple[TermKind, dict[str, int], str]] = [
    (TermKind.READING, {}, "{source}"),
    (TermKind.EARLIER, {"b": 0}, "{source} {steps} ago"),
    (TermKind.EARLIER, {"b": 1}, "{source} {steps} ago starting at {value}"),
    (TermKind.MEAN, {}, "mean {source} over {steps}"),
    (TermKind.FIRST, {}, "first {source}"),
    (TermKind.LATEST, {}, "latest {source} other than {value}"),
    (TermKind.TALLY, {}, "times {source} was {value}"),
    (TermKind.TOTAL, {}, "total {source}"),
    (TermKind.STEPS, {}, "steps taken"),
    (TermKind.STEPS, {}, "steps of this episode"),  # in case a feature has the other name
    (TermKind.COUNT, {}, "count of {thing}"),
    (TermKind.PLACE, {"a": 0}, "row of {thing}"),
    (TermKind.PLACE, {"a": 1}, "column of {thing}"),
    (TermKind.CELL, {"a": 0, "b": 0}, "{thing} at {anchor}"),
    (TermKind.CELL, {"b": 0}, "{thing} {a_rows} from {anchor}"),
    (TermKind.CELL, {"a": 0}, "{thing} {b_columns} from {anchor}"),
    (TermKind.CELL, {}, "{thing} {a_rows} and {b_columns} from {anchor}"),
    *(
        (TermKind.NEAREST, {"a": a}, measure + " from {anchor} to nearest {thing}")
        for a, measure in enumerate(("rows", "columns", "distance"))
    ),
    *(
        (TermKind.RAY, {"a": a, **fixed}, f"distance {way} from {{anchor}} to {{thing}}{aside}")
        for a, way in enumerate(DIRECTIONS)
        for fixed, aside in (({"b": 0}, ""), ({}, ", {b_columns}" if a < 2 else ", {b_rows}"))
    ),
]
_SIGN = " ([-+−]) "
_THING = r'layer \d{1,4}(?: value \S+)?|value \S+|"\w*"'
_SLOTS = {  # Each fills the field of `Term` that its group is named after.
    "source": "(?P<source>.{1,4000})",
    "value": f"(?!.*{_SIGN})(?P<value>.+)",
    "steps": r"(?P<a>\d{1,7} steps?)",
    "thing": f"(?P<thing>{_THING})",
    "anchor": f"(?P<anchor>{_THING})",
    "a_rows": r"(?P<a>\d\d? (?:up|down))",
    "b_rows": r"(?P<b>\d\d? (?:up|down))",
    "b_columns": r"(?P<b>\d\d? (?:left|right))",
}


class Formulas:
    """Reads and writes sums of terms over an interface's `sources`."""

    def __init__(self, interface: Interface) -> None:
        self._sources = interface.sources
        self._grid = interface.detectors.grid
        words: dict[str, None] = {}
        for source in interface.sources:  # a feature may be named as an effector's last setting is
            words[f"{source.name} (setting)" if source.name in words else source.name] = None
        self._words = list(words)
        self._names = Names("feature", self._words)

    def feature(self, formula: Formula) -> Feature:
        """Make the feature that a formula computes. One that copies a source has that source's values."""
        feature = bred_feature(formula, self._sources, self._grid)
        match formula:
            case [Term(TermKind.READING, source, weight=1)] if self._sources[source].thresholds is None:
                return replace(self._sources[source], formula=formula)
            case [
                Term(TermKind.READING | TermKind.EARLIER | TermKind.FIRST | TermKind.LATEST, source, weight=1)
            ]:
                return replace(feature, single=self._sources[source].single)
        return feature

    def read(self, text: str) -> Formula:
        """Read a formula, or return an empty one if the text is none.

        A name may hold a sign, so the text is tried whole, then split at signs between spaces, then at all.
        """
        if whole := self._weighted("+", text):
            return whole
        for signs in (_SIGN, " ?([-+−]) ?"):
            pieces = ["+", *re.split(signs, text, maxsplit=MAX_TERMS)]
            terms = list(map(self._weighted, pieces[::2], pieces[1::2]))
            if all(terms):
                return sum(terms, ())
        if len(pieces := re.split(_SIGN, text, maxsplit=MAX_TERMS)[::2]) > 1:  # suggest the nearest name
            self._names.find(next(piece for piece in pieces if not self._weighted("+", piece)))
        return ()

    def _weighted(self, sign: str, text: str) -> Formula:
        weight = number(f"{sign}1")
        terms = self._terms(text, weight)
        if not terms and (found := re.fullmatch(rf"(?:({NUMBER.pattern}) ?[×*]|[-−]) ?(.+)", text)):
            return self._terms(found[2], weight * number(found[1] or "-1"))
        return terms

    def _terms(self, text: str, weight: float) -> Formula:
        for kind, fixed, phrase in _PHRASES:
            if found := re.fullmatch(phrase.format(**_SLOTS), text, re.IGNORECASE):
                slots = found.groupdict()
                if "source" not in slots or slots["source"] in self._names:
                    return (Term(kind, **self._read_slots(slots), **fixed, weight=weight),)
        if (found := re.fullmatch("(?i)change in (.+)", text)) and found[1] in self._names:
            source = self._names.find(found[1])
            return Term(TermKind.READING, source, weight=weight), Term(
                TermKind.EARLIER, source, a=1, weight=-weight
            )
        return ()

    def _read_slots(self, slots: dict[str, str]) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for slot, text in slots.items():
            if slot == "source":
                fields[slot] = self._names.find(text)
            elif slot == "value":
                fields[slot] = _read_value(self._sources[fields["source"]], text)
            elif slot == "thing":
                fields["source"], fields["value"] = self._read_thing(text)
            elif slot == "anchor":
                fields["anchor"], fields["anchor_value"] = self._read_thing(text)
            else:
                count, word = text.lower().split()
                fields[slot] = -int(count) if word in ("up", "left") else int(count)
        return fields

    def _read_thing(self, text: str) -> tuple[int, float]:
        found = re.fullmatch(r"(?i)(?:layer (\d{1,4}))? ?(?:value (\S+))?", unmasked(text))
        corners = self._grid.corners()
        if not found or int(found[1] or 0) >= len(corners) or (len(corners) > 1 and not found[1]):
            layers = f"has layers 0 to {len(corners) - 1}" if corners else "holds no grid"
            raise ValueError(f"{unmasked(text)!r:.60} is not a thing on the grid: the observation {layers}")
        corner = corners[int(found[1] or 0)]
        return corner, _read_value(replace(self._sources[corner], value_names=()), found[2] or "1")

    def write(self, formula: Formula) -> str:
        """Write a formula so that it reads back the same, with names in quotes only if that needs them."""
        plain = self._sum(formula, lambda name: spelt(name, "+", "-"))
        strict = self._sum(formula, quoted)
        with suppress(ValueError):
            if self._sum(self.read(masked("", plain).text), quoted) == strict:
                return plain
        return strict

    def _sum(self, formula: Formula, spell: Callable[[str], str]) -> str:
        text = ""
        for term in formula:
            sign = (" - " if text else "-") if term.weight < 0 else " + " if text else ""
            factor = "" if abs(term.weight) == 1 else f"{exactly(abs(term.weight))} × "
            text += sign + factor + self._write_term(term, spell)
        return text

    def _write_term(self, term: Term, spell: Callable[[str], str]) -> str:
        numbers = {"a": term.a, "b": bool(term.b) if term.kind == TermKind.EARLIER else term.b}
        phrase = next(
            phrase
            for kind, fixed, phrase in _PHRASES
            if kind == term.kind and fixed.items() <= numbers.items() and phrase not in self._names
        )
        return phrase.format(
            source=spell(self._words[term.source]),
            value=write_value(self._sources[term.source], term.value, spell),
            steps=f"{term.a} step{'s' * (term.a != 1)}",
            a_rows=f"{abs(term.a)} {DIRECTIONS[term.a > 0]}",
            b_rows=f"{abs(term.b)} {DIRECTIONS[term.b > 0]}",
            b_columns=f"{abs(term.b)} {DIRECTIONS[2 + (term.b > 0)]}",
            thing=term.kind.looks and spell(self._write_thing(term.source, term.value)),
            anchor=term.kind >= TermKind.CELL and spell(self._write_thing(term.anchor, term.anchor_value)),
        )

    def _write_thing(self, corner: int, value: float) -> str:
        if self._grid.layers == 1:
            return f"value {exactly(value)}"
        return f"layer {self._grid.corners().index(corner)}" + f" value {exactly(value)}" * (value != 1)


def _read_value(source: Feature, text: str) -> float:
    if value_names(source) and (text in named_values(source) or not NUMBER.fullmatch(text)):
        return float(source.start + named_values(source).find(text))
    with np.errstate(over="ignore"):
        return float(np.float32(number(text))) if source.single else number(text)
