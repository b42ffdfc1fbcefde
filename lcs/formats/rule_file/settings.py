"""The lines of a rule file that are not rules: `key: value`, written and read."""

import ast
import difflib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ga.support.checks import check_integer, check_names
from lcs.detectors.detection import MAX_FEATURES, Detectors
from lcs.detectors.features import Feature
from lcs.detectors.layout import Layout
from lcs.effectors.parts import MAX_OFFERS, Effectors
from lcs.formats.rule_file.words import Line, quoted, spelt, unmasked
from lcs.message_list import MAX_MEMORY
from lcs.training.arguments import UNPARSABLE, as_json
from lcs.training.environment import Recipe

POOLINGS = ("first", "sum", "mean", "best")
_ONCE = ("environment", "pooling", "memory", "observation", "action type")
_KEYS = (*_ONCE, "argument", "feature", "action")
_SETTING = re.compile(r"([^\W\d][\w ]{0,30}?) ?: ?(.*)")
_WHOLE = re.compile(r"(-?\d{1,16}) to (-?\d{1,16})(?: named (.*))?", re.IGNORECASE)
_TYPES = re.compile(r"bool|u?int(8|16|32|64)|float(16|32|64)")


@dataclass
class Settings:
    """What a file's settings have said so far."""

    environment: str | None = None
    arguments: dict[str, Any] = field(default_factory=dict)
    pooling: str | None = None
    memory: int | None = None
    layout: Layout | None = None
    features: dict[str, Feature] = field(default_factory=dict)
    actions: dict[str, Any] = field(default_factory=dict)
    action_type: str = "int64"
    lines: dict[str, Line] = field(default_factory=dict)  # the last with each key

    def read(self, line: Line) -> bool:
        """Take in a line, and say whether it was a setting."""
        found = _SETTING.fullmatch(line.text)
        if not found or not difflib.get_close_matches(key := found[1].lower(), _KEYS, cutoff=0.8):
            return False
        check_names("setting", [key], _KEYS)
        if key in _ONCE and key in self.lines:
            raise ValueError(f"{key} was already set on line {self.lines[key].number}")
        if not found[2]:
            raise ValueError(f"{key} has no value")
        self.lines[key] = line
        self._set(key, found[2])
        return True

    @property
    def recipe(self) -> Recipe | None:
        if self.environment is None:
            return None
        ours = self.environment.startswith("lcs/")
        known = {name: value for name, value in self.arguments.items() if value is not ...}
        withheld = tuple(name for name in self.arguments if name not in known)
        return Recipe(
            f"envs:{self.environment}" if ours else self.environment, known, withheld, is_chosen=False
        )

    def spaces(self) -> tuple[Detectors, Effectors] | None:
        """Return the detectors, without thresholds, and the effectors, if the file declares them."""
        if not (self.layout or self.features or self.actions):
            return None
        if not (self.layout and self.features and self.actions):
            raise ValueError("it needs observation, feature and action lines together, or none of them")
        values = list(self.actions.values())
        try:
            with np.errstate(over="raise"):
                table = np.asarray_chkfinite(np.array(values, self.action_type))
        except (*UNPARSABLE, FloatingPointError):
            table = np.zeros(0)
        if table.tolist() != values:
            raise ValueError(f"its actions must all have the same shape, and hold {self.action_type} numbers")
        return Detectors(tuple(self.features.values()), self.layout), Effectors(table, tuple(self.actions))

    def _set(self, key: str, text: str) -> None:
        if key == "environment":
            self.environment = unmasked(text)
        elif key == "pooling":
            check_names("pooling", [unmasked(text).lower()[:40]], POOLINGS)
            self.pooling = unmasked(text).lower()
        elif key == "memory":
            check_integer("memory", _value(text), 0, MAX_MEMORY)
            self.memory = _value(text)
        elif key == "observation":
            self.layout = _read_layout(text)
        elif key == "action type":
            if not _TYPES.fullmatch(text.lower()):
                raise ValueError(f"the action type must be such as int64 or float32, not {text!r:.40}")
            self.action_type = text.lower()
        else:
            self._add(key, text)

    def _add(self, key: str, text: str) -> None:
        left, equals, value = (part.strip() for part in text.partition("="))
        entries: dict[str, Any] = getattr(self, f"{key}s")
        name, most = unmasked(left), MAX_FEATURES if key == "feature" else MAX_OFFERS
        if not (left and equals and value):
            raise ValueError(f"write it as '{key}: NAME = VALUE'")
        if name in entries or len(entries) == most:
            raise ValueError(f"the {key} {name!r:.60} is given twice, or passes the limit of {most:,}")
        entries[name] = (
            _read_feature(name, value)
            if key == "feature"
            else _argument(value)
            if key == "argument"
            else _value(value)
        )


def heading(recipe: Recipe | None, pooling: str, memory: int) -> Iterator[str]:
    if (recipe := recipe and recipe.for_file()) is not None:
        yield "environment: " + (recipe.id if re.fullmatch(r"[\w./:-]+", recipe.id) else quoted(recipe.id))
        for name, value in recipe.arguments.items():
            yield f"argument: {spelt(name)} = {as_json(value) or 'python ' + quoted(repr(value))}"
        yield from (f"argument: {spelt(name)} = <withheld>" for name in recipe.withheld)
    yield f"pooling: {pooling}"
    if memory:
        yield f"memory: {memory}"


def declarations(detectors: Detectors, effectors: Effectors) -> Iterator[str]:
    """Yield the lines that let a file be read without its environment."""
    yield f"observation: {_write_layout(detectors.layout)}"
    for feature in detectors.features:
        yield f"feature: {spelt(feature.name)} = {_write_feature(feature)}"
    if effectors.table.dtype != np.int64:
        yield f"action type: {effectors.table.dtype.name}"
    for name, value in zip(effectors.names, effectors.table.tolist(), strict=True):
        yield f"action: {spelt(name)} = {json.dumps(value)}"


def _argument(text: str) -> Any:
    """Read a value, a Python literal in quotes, or as `...` the mark of a credential that was left out."""
    if text.lower() == "<withheld>":
        return ...
    if not (found := re.fullmatch(r'(?i)python ("\w*")', text)):
        return _value(text)
    try:
        return ast.literal_eval(unmasked(found[1]))
    except UNPARSABLE:
        raise ValueError(f"{unmasked(found[1])!r:.60} is not a Python literal") from None


def _value(text: str) -> Any:
    """Read JSON, in any letter case, or else keep the text."""
    for form in (text, text.lower().replace("none", "null")):
        try:
            return json.loads(unmasked(form, json.dumps))
        except UNPARSABLE:
            pass
    return unmasked(text)


def _write_feature(feature: Feature) -> str:
    if feature.thresholds is not None:
        return "number"
    names = " named " + ", ".join(map(_list_item, feature.value_names)) if feature.value_names else ""
    return f"{feature.start} to {feature.start + feature.size - 1}{names}"


def _list_item(name: str) -> str:
    return quoted(name) if "," in name else spelt(name)


def _read_feature(name: str, text: str) -> Feature:
    if text.lower() == "number":
        return Feature(name=name, size=1, thresholds=(), ordered=True, calibrates=True)
    if not (found := _WHOLE.fullmatch(text)):
        raise ValueError(f"a feature is a 'number', or a range such as '0 to 3', not {unmasked(text)!r:.60}")
    names = tuple(unmasked(item.strip()) for item in found[3].split(",")) if found[3] else ()
    return Feature(name=name, size=int(found[2]) - int(found[1]) + 1, start=int(found[1]), value_names=names)


def _write_layout(layout: Layout) -> str:
    """Write an array as its shape, a tuple as a list, and a dictionary as itself."""
    if not layout.parts:
        return repr(tuple(layout.shape))
    if layout.is_tuple:
        return "[" + ", ".join(_write_layout(part) for _, part in layout.parts) + "]"
    pairs = (
        f"{quoted(key) if isinstance(key, str) else key}: {_write_layout(part)}" for key, part in layout.parts
    )
    return "{" + ", ".join(pairs) + "}"


def _read_layout(text: str) -> Layout:
    try:
        return _layout(ast.literal_eval(unmasked(text, repr)))
    except UNPARSABLE:
        raise ValueError(
            "the observation is a shape such as (4,), or a [list] or {dictionary} of such"
        ) from None


def _layout(value: Any) -> Layout:
    if isinstance(value, tuple) and all(type(n) is int and 0 <= n <= MAX_FEATURES for n in value[:33]):
        check_integer("dimensions", len(value), 0, 32)
        return Layout(value)
    if isinstance(value, list) and value:
        return Layout(parts=tuple(enumerate(map(_layout, value))), is_tuple=True)
    if isinstance(value, dict) and value and all(type(key) in (str, int) for key in value):
        return Layout(parts=tuple((key, _layout(part)) for key, part in value.items()))
    raise ValueError
