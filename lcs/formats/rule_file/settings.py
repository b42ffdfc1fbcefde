"""Reading the lines of a rule file that are not rules: `key: value`.

Some say what the file's words stand for, so that it can be read without its environment.
"""

import ast
import difflib
import itertools
import json
import math
import operator
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from ga.support.checks import check_integer, check_names
from ga.support.files import PathLike
from lcs.detectors.detection import Detectors
from lcs.detectors.features import Feature
from lcs.detectors.layout import Layout, default_name
from lcs.effectors import UNNAMED, Effector, Effectors, check_settings
from lcs.formats.rule_file.formulas import Formulas
from lcs.formats.rule_file.words import MAX_FILE_BYTES, masked, number, unmasked
from lcs.guards import MAX_GUARDS
from lcs.message_list import MAX_MEMORY, Interface, Register
from lcs.text import Line, blaming, read_lines
from lcs.training.environment import UNPARSABLE, Recipe

Value = TypeVar("Value")

_ONCE = ("environment", "pooling", "memory", "needs mask", "observation", "action type", "action shape")
_KEYS = (*_ONCE, "argument", "feature", "detector", "effector", "action", "guard")
_RULE_START = re.compile(r"(?i)(if|always|otherwise|else)([ :,]|$)")
_SETTING = re.compile(r"([^\W\d][\w ]{0,30}?) ?: ?(.*)")
_NO_TITLE = re.compile(r"(?i)[<>=≤≥]|\b(then|always|otherwise)\b|^never |^[01#: ]+$")
_WHOLE_NUMBERS = re.compile(r"(-?\d{1,16}) to (-?\d{1,16})", re.IGNORECASE)
_FORMS = "'if CONDITION then ACTION', 'otherwise ACTION', 'guard: GUARD' or 'SETTING: VALUE'"


class RuleFile:
    """A file's lines, sorted into `rules` and `settings`, and what the latter say."""

    def __init__(self, path: PathLike) -> None:
        self.rules: list[Line] = []
        self.settings: dict[str, list[Line]] = {key: [] for key in _KEYS}  # each with its value as the text
        for place, text in read_lines(path, MAX_FILE_BYTES):
            with blaming(place):
                if line := masked(text):
                    self._sort(place, line)
        if not (self.rules or self.settings["pooling"]):
            raise ValueError(f"it holds no rules; a line must read {_FORMS}")
        self.pooling = self._value("pooling", _read_pooling) or "first"
        self.needs_mask = self._value("needs mask", str.lower) not in (None, "no", "false")
        self.registers = self._value("memory", _read_registers)

    def _sort(self, place: str, text: str) -> None:
        """File a line as a rule or a setting. A title may stand above the first of them."""
        found = _SETTING.fullmatch(text)
        key = found[1].lower().replace("_", " ") if found else ""
        if _RULE_START.match(text):
            self.rules.append(Line(place, text))
        elif found and difflib.get_close_matches(key, _KEYS, cutoff=0.8):
            check_names("setting", [key], _KEYS)
            if key in _ONCE and self.settings[key]:
                raise ValueError(f"{key} was already set on {self.settings[key][0].place.split(', ')[-1]}")
            if not found[2]:
                raise ValueError(f"{key} has no value")
            self.settings[key].append(Line(place, found[2]))
            check_integer("the number of guards", len(self.settings["guard"]), 0, MAX_GUARDS)
        elif self.rules or any(self.settings.values()) or _NO_TITLE.search(text.strip("= ")):
            raise ValueError(f"expected {_FORMS}, not {unmasked(text)!r:.60}")

    def _value(self, key: str, read: Callable[[str], Value]) -> Value | None:
        """Read the one line with this key, if there is one."""
        for place, text in self.settings[key]:
            with blaming(place):
                return read(text)
        return None

    def _entries(self, key: str, read: Callable[[str, str], Value]) -> dict[str, Value]:
        """Read the lines `key: NAME = VALUE`."""
        entries = {}
        for place, text in self.settings[key]:
            with blaming(place):
                if not (found := re.fullmatch("([^=]+?) ?= ?(.+)", text)):
                    raise ValueError(f"write it as '{key}: NAME = VALUE'")
                if (name := unmasked(found[1])) in entries:
                    raise ValueError(f"the {key} {name!r:.60} is given twice")
                entries[name] = read(name, found[2])
        return entries

    def recipe(self, allow_import: bool) -> Recipe | None:
        arguments = self._entries("argument", _read_argument)
        if (name := self._value("environment", unmasked)) is None:
            return None
        known = {key: value for key, value in arguments.items() if value is not ...}
        withheld = tuple(key for key in arguments if key not in known)
        return Recipe(
            f"envs:{name}" if name.startswith("lcs/") else name, known, withheld, is_chosen=allow_import
        )

    def spaces(self) -> tuple[Detectors, Effectors] | None:
        """Return the detectors, without thresholds, and the effectors, if the file declares them."""
        layout = self._value("observation", _read_layout)
        features = self._entries("feature", _read_feature)
        has_actions = self.settings["effector"] or self.settings["action"]
        if layout and features and has_actions:
            return Detectors(tuple(features.values()), layout), self._effectors()
        if layout or features or has_actions:
            raise ValueError("it needs observation, feature and effector lines together, or none of them")
        return None

    def _effectors(self) -> Effectors:
        """Join the `effector` lines. Without any, the parts are found from the `action` lines."""
        parts = list(self._entries("effector", _read_effector).values())
        actions = self._entries("action", _read_action)
        if len(shapes := {action.shape for action in actions.values()}) > 1:
            raise ValueError("its actions must all have the same shape")
        listed = [tuple(action.flat) for action in actions.values()]
        if parts:
            layout = self._value("action shape", _read_layout) or Layout((len(parts),) * (len(parts) > 1))
        else:
            layout = Layout(*shapes)
            for path, values in zip(layout.paths(), np.transpose(listed), strict=True):
                name = default_name(path if layout.size > 1 else (), UNNAMED)
                parts.append(Effector(name=name, values=tuple(np.unique(values))))
        sizes = [math.prod(shape) for _, shape in layout.arrays()]
        dtypes = self._value("action type", _read_types) or ("int64",)
        effectors = Effectors(tuple(parts), layout, dtypes * len(sizes) if len(dtypes) == 1 else dtypes)
        if actions:
            effectors = self._named(effectors, listed, actions)
        return replace(
            effectors, parts=tuple(map(_typed, effectors.parts, np.repeat(effectors.dtypes, sizes)))
        )

    def _named(
        self, effectors: Effectors, listed: list[tuple[float, ...]], names: Iterable[str]
    ) -> Effectors:
        """Name the whole actions that are `listed`. The others are known by their numbers."""
        check_settings(UNNAMED, effectors.combinations)
        combinations = itertools.product(*(part.values for part in effectors.parts))
        usual = {values: " ".join([UNNAMED, *map("{:g}".format, values)]) for values in combinations}
        may_omit = self.pooling == "first" and not self.settings["effector"]  # else a tie could go to another
        if listed != list(usual) and not may_omit:
            raise ValueError("its action lines must list each combination of settings once, in rising order")
        words = tuple((usual | dict(zip(listed, names, strict=True))).values())
        if words == tuple(usual.values()):
            return effectors
        if len(effectors.parts) == 1:
            return replace(effectors, parts=(replace(effectors.parts[0], names=words),))
        return replace(effectors, combination_names=words)

    def with_detectors(self, interface: Interface) -> Interface:
        """Add the detectors that the file defines."""
        formulas = Formulas(interface)
        taken = {field.name for field in interface.fields}

        def read(name: str, text: str) -> Feature:
            words, *kind = re.split("(?i) ?, ?as ", text, maxsplit=1)
            if name in taken:
                raise ValueError(f"a feature is already named {name!r:.60}")
            if not (formula := formulas.read(words)):
                raise ValueError(f"{unmasked(words)!r:.60} is not a formula of features, such as 'A + 2 × B'")
            feature = _read_feature(name, *kind) if kind else formulas.feature(formula)
            return replace(feature, name=name, formula=formula)

        bred = (*interface.detectors.bred, *self._entries("detector", read).values())
        return interface.with_detectors(bred=bred)


def _read_pooling(text: str) -> str:
    check_names("pooling", [word := unmasked(text).lower()], ("first", "sum", "mean", "best"))
    return word


def _read_registers(text: str) -> tuple[Register, ...]:
    registers = []
    for item in re.split(" ?, ?", text.lower()):
        check_integer("memory", bits := _read_json(item.removesuffix(" stays")), 0, MAX_MEMORY)
        if bits:
            registers.append(Register(bits, item.endswith(" stays")))
    return tuple(registers)


def _read_argument(name: str, text: str) -> Any:
    """Read a value, a Python literal in quotes, or as `...` the mark of an argument that was left out."""
    if text.lower() == "<withheld>":
        return ...
    if not (found := re.fullmatch(r'(?i)python ("\w*")', text)):
        return _read_json(text)
    with suppress(*UNPARSABLE):
        return ast.literal_eval(unmasked(found[1]))
    raise ValueError(f"{unmasked(found[1])!r:.60} is not a Python literal")


def _read_json(text: str) -> Any:
    """Read JSON, in any letter case, or else keep the text."""
    for form in (text, text.lower().replace("none", "null")):
        with suppress(*UNPARSABLE):
            return json.loads(unmasked(form, json.dumps))
    return unmasked(text)


def _read_action(name: str, text: str) -> Any:
    with suppress(*UNPARSABLE):
        return np.asarray_chkfinite(_read_json(text), float)
    raise ValueError(f"an action is a number, or a list such as [0, 1], not {unmasked(text)!r:.60}")


def _read_feature(name: str, text: str) -> Feature:
    if text.lower() in ("number", "float32"):
        single = text.lower() == "float32"
        return Feature(name=name, size=1, thresholds=(), ordered=True, calibrates=True, single=single)
    values, names = _read_values(text)
    if not isinstance(values, range):
        raise ValueError(
            f"a feature is a 'number', a 'float32', or a range such as '0 to 3', not {unmasked(text)!r:.60}"
        )
    return Feature(name=name, size=len(values), start=values.start, value_names=names)


def _read_effector(name: str, text: str) -> Effector:
    values, names = _read_values(text)
    check_settings(name, len(values))
    return Effector(name=name, values=tuple(number(str(value)) for value in values), names=names)


def _read_values(text: str) -> tuple[range | list[str], tuple[str, ...]]:
    """Split "0 to 2" or "-1, 0, 0.5" from any names that follow."""
    values, *named = re.split("(?i) named ", text, maxsplit=1)
    names = tuple(unmasked(name.strip()) for listed in named for name in listed.split(","))
    found = _WHOLE_NUMBERS.fullmatch(values)
    return range(int(found[1]), int(found[2]) + 1) if found else re.split(" ?, ?", values), names


def _read_types(text: str) -> tuple[str, ...]:
    types = tuple(re.split(" ?, ?", unmasked(text).lower()))
    if not all(re.fullmatch("bool|u?int(8|16|32|64)|float(16|32|64)", dtype) for dtype in types):
        raise ValueError(f"the action type must be such as int64 or float32, not {unmasked(text)!r:.40}")
    return types


def _typed(part: Effector, dtype: str) -> Effector:
    """Give a part its values as the type holds them, in the fewest digits."""
    with np.errstate(all="ignore"):
        held = np.array(part.values).astype(dtype)
    if "float" in dtype:
        return replace(part, values=tuple(float(str(value)) + 0.0 for value in held), continuous=True)
    if (held != part.values).any():
        raise ValueError(f"its settings must be {dtype} numbers: is 'action type: float32' missing?")
    return replace(part, values=tuple(map(int, held)))


def _read_layout(text: str) -> Layout:
    with suppress(AttributeError, *UNPARSABLE):
        return _layout(ast.literal_eval(unmasked(text, repr)))
    raise ValueError("expected a shape such as (4,), or a [list] or {dictionary} of such")


def _layout(shapes: Any) -> Layout:
    if isinstance(shapes, tuple):
        return Layout(tuple(map(operator.index, shapes)))
    is_tuple = isinstance(shapes, list)
    parts = enumerate(shapes) if is_tuple else shapes.items()
    return Layout(parts=tuple((key, _layout(part)) for key, part in parts), is_tuple=is_tuple)
