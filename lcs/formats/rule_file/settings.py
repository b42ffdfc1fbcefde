"""The lines of a rule file that are not rules: `key: value`, written and read."""

import ast
import difflib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ga.support.checks import check_integer, check_names
from lcs.detectors.detection import MAX_BRED, MAX_FEATURES, Detectors
from lcs.detectors.features import Feature
from lcs.detectors.layout import Layout
from lcs.effectors.parts import MAX_EFFECTORS, MAX_SETTINGS, Effector, Effectors
from lcs.formats.rule_file.declarations import (
    listed_effectors,
    read_effector,
    read_feature,
    read_layout,
    typed_effectors,
)
from lcs.formats.rule_file.guards import write_guard
from lcs.formats.rule_file.words import Line, quoted, spelt, unmasked
from lcs.message_list import MAX_MEMORY, Register
from lcs.policy import Policy
from lcs.training.arguments import UNPARSABLE, as_json
from lcs.training.environment import Recipe

POOLINGS = ("first", "sum", "mean", "best")
_ONCE = ("environment", "pooling", "memory", "needs mask", "observation", "action type", "action shape")
_MOST = {
    "argument": MAX_SETTINGS,
    "feature": MAX_FEATURES,
    "detector": MAX_BRED,
    "effector": MAX_EFFECTORS,
    "action": MAX_SETTINGS,
}
_KEYS = (*_ONCE, *_MOST, "guard")
_SETTING = re.compile(r"([^\W\d][\w ]{0,30}?) ?: ?(.*)")
_TYPES = re.compile(r"bool|u?int(8|16|32|64)|float(16|32|64)")


@dataclass
class Settings:
    """What a file's settings have said so far."""

    environment: str | None = None
    arguments: dict[str, Any] = field(default_factory=dict)
    pooling: str | None = None
    registers: tuple[Register, ...] | None = None
    needs_mask: bool = False
    layout: Layout | None = None
    features: dict[str, Feature] = field(default_factory=dict)
    detectors: dict[str, Line] = field(default_factory=dict)  # each with its formula as the line's text
    effectors: dict[str, Effector] = field(default_factory=dict)
    actions: dict[str, Any] = field(default_factory=dict)
    guards: list[Line] = field(default_factory=list)  # each with the guard as the line's text
    action_layout: Layout | None = None
    action_types: tuple[str, ...] = ("int64",)
    lines: dict[str, Line] = field(default_factory=dict)  # the last with each key

    def read(self, line: Line) -> bool:
        """Take in a line, and say whether it was a setting."""
        found = _SETTING.fullmatch(line.text)
        if not found or not difflib.get_close_matches(
            key := found[1].lower().replace("_", " "), _KEYS, cutoff=0.8
        ):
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
        if not (self.layout or self.features or self.actions or self.effectors):
            return None
        if not (self.layout and self.features and (self.actions or self.effectors)):
            raise ValueError("it needs observation, feature and effector lines together, or none of them")
        detectors, parts = Detectors(tuple(self.features.values()), self.layout), [*self.effectors.values()]
        if parts:
            layout = self.action_layout or Layout((len(parts),) * (len(parts) > 1))
            return detectors, typed_effectors(parts, layout, self.action_types, self.actions)
        effectors, is_complete = listed_effectors(self.actions, self.action_types[0])
        if not is_complete and self.pooling not in (None, "first"):  # ties would go to another action
            raise ValueError("its action lines must list every combination of their numbers, in rising order")
        return detectors, effectors

    def _set(self, key: str, text: str) -> None:
        word = unmasked(text).lower()
        if key == "environment":
            self.environment = unmasked(text)
        elif key == "pooling":
            check_names("pooling", [word[:40]], POOLINGS)
            self.pooling = word
        elif key == "memory":
            self.registers = _read_registers(text)
        elif key == "needs mask":
            check_names("answer", [word[:40]], ("yes", "no", "true", "false"))
            self.needs_mask = word in ("yes", "true")
        elif key == "guard":
            self.guards.append(self.lines[key]._replace(text=text))
        elif key == "observation":
            self.layout = read_layout(key, text)
        elif key == "action shape":
            self.action_layout = read_layout(key, text)
        elif key == "action type":
            self.action_types = tuple(name.strip() for name in word.split(","))
            if not all(map(_TYPES.fullmatch, self.action_types)):
                raise ValueError(f"the action type must be such as int64 or float32, not {text!r:.40}")
        else:
            self._add(key, text)

    def _add(self, key: str, text: str) -> None:
        left, equals, value = (part.strip() for part in text.partition("="))
        entries: dict[str, Any] = getattr(self, f"{key}s")
        if not (left and equals and value):
            raise ValueError(f"write it as '{key}: NAME = VALUE'")
        if (name := unmasked(left)) in entries or len(entries) == _MOST[key]:
            raise ValueError(f"the {key} {name!r:.60} is given twice, or passes the limit of {_MOST[key]:,}")
        if key == "detector":
            entries[name] = self.lines[key]._replace(text=value)
        elif key in ("feature", "effector"):
            entries[name] = (read_feature if key == "feature" else read_effector)(name, value)
        else:
            entries[name] = (_argument if key == "argument" else _value)(value)


def heading(recipe: Recipe | None, pooling: str, policy: Policy) -> Iterator[str]:
    if (recipe := recipe and recipe.for_file()) is not None:
        yield "environment: " + (recipe.id if re.fullmatch(r"[\w./:-]+", recipe.id) else quoted(recipe.id))
        for name, value in recipe.arguments.items():
            yield f"argument: {spelt(name)} = {as_json(value) or 'python ' + quoted(repr(value))}"
        yield from (f"argument: {spelt(name)} = <withheld>" for name in recipe.withheld)
    yield f"pooling: {pooling}"
    if policy.body.registers:
        yield f"memory: {_write_registers(policy.body.registers)}"
    if policy.needs_mask:
        yield "needs mask: yes  # only an action mask keeps these rules from a forbidden action"
    yield from (f"guard: {write_guard(guard, policy.body)}" for guard in policy.body.guards)


def _write_registers(registers: tuple[Register, ...]) -> str:
    return ", ".join(f"{register.bits}{' stays' * register.stays}" for register in registers) or "0"


def _read_registers(text: str) -> tuple[Register, ...]:
    items = [item.strip().lower() for item in text.split(",", MAX_MEMORY)]
    registers = [Register(_value(item.removesuffix(" stays")), item.endswith(" stays")) for item in items]
    for register in registers:
        check_integer("memory", register.bits, 0, MAX_MEMORY)
    check_integer("memory", sum(register.bits for register in registers), 0, MAX_MEMORY)
    return tuple(register for register in registers if register.bits)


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
