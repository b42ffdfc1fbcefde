"""What a rule does, in words: a range of settings for some effectors, and messages for some registers."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from lcs.detectors.features import exactly
from lcs.effectors.parts import UNNAMED, Effector, check_settings
from lcs.formats.rule_file.words import (
    AND,
    ANY_SETTING,
    Names,
    is_number,
    number,
    quoted,
    spelt,
    split_at_signs,
    unmasked,
)
from lcs.message_list import Body
from lcs.population.store import pack

Spans: TypeAlias = dict[int, tuple[float, float]]  # by output: the lowest and highest value asked for
ANY_SPAN = (-math.inf, math.inf)
_TO = re.compile(" to ", re.IGNORECASE)
_LISTED = re.compile(rf"{UNNAMED}[ _](.+)", re.IGNORECASE)  # a number for each part


class Actions:
    """Reads actions. A number that a continuous effector lacks becomes one more of its settings."""

    def __init__(self, body: Body) -> None:
        self._body, self._outputs, self._parts = body, body.outputs, len(body.effectors.parts)
        self.names = Names("effector", [output.name for output in body.outputs])
        self._wholes = Names("action", body.effectors.combination_names or self._lone_names())
        self._settings = [Names(f"setting of {o.name!r:.60}:", o.names) for o in body.outputs]
        self._gained: dict[int, set[float]] = {}
        self._known: dict[tuple[str, ...], Spans] = {}

    def read(self, items: Sequence[str]) -> Spans:
        """Read the items of one rule, such as "push left" or "lab heater = cool"."""
        if (key := tuple(items)) not in self._known:
            self._known[key] = self._read(items)
        return self._known[key]

    def _read(self, items: Sequence[str]) -> Spans:
        spans: Spans = {}
        for item in items:
            for piece in [item] if self.is_whole(item) else AND.split(item):
                more = self._item(piece.strip())
                if twice := spans.keys() & more.keys():
                    raise ValueError(f"the rule sets {self._outputs[min(twice)].name!r:.60} twice")
                spans |= more
        return spans

    def is_whole(self, text: str) -> bool:
        """Say whether the text is the name of a whole action."""
        return self._wholes.holds_whole(text)

    def post(self, message: str) -> Spans:
        """Read the message for a body's only register."""
        registers, bits = self._body.registers, self._body.memory
        if len(registers) > 1:
            raise ValueError(f"with several registers, name one: '{self._outputs[-1].name} = ...'")
        if registers and (
            message.lower() == ANY_SETTING or message in self._settings[-1] or _TO.search(message)
        ):
            return {self._parts: self._span(self._parts, message)}
        wanted = f"{bits} bits, such as {'1' * bits}" if bits else "a line such as 'memory: 1'"
        raise ValueError(f"'post {unmasked(message):.20}' needs {wanted}")

    def body(self) -> Body:
        """Return the body with the settings that its effectors have gained."""
        parts = list(self._body.effectors.parts)
        for place, gained in self._gained.items():
            parts[place] = replace(parts[place], values=tuple(sorted(gained.union(parts[place].values))))
        return replace(self._body, effectors=replace(self._body.effectors, parts=tuple(parts)))

    def _lone_names(self) -> tuple[str, ...]:
        return self._outputs[0].names if self._parts == 1 else ()

    def _item(self, text: str) -> Spans:
        parts, effectors = split_at_signs(text), self._body.effectors
        if self.is_whole(text) or (len(parts) == 1 and text in self._wholes and not _TO.search(text)):
            settings = np.unravel_index(self._wholes.find(text), effectors.sizes)
            return {place: (self._outputs[place].values[one],) * 2 for place, one in enumerate(settings)}
        if len(parts) == 3 and parts[1] != "!=":
            output = self.names.find(parts[0])
            return {output: self._compared(output, parts[1], parts[2].strip())}
        listed = _LISTED.fullmatch(text)
        if self._parts == 1 and (listed or _TO.search(text) or is_number(text)) and len(parts) == 1:
            return {0: self._span(0, text)}
        if listed and len(numbers := listed[1].split()) == self._parts and all(map(is_number, numbers)):
            return {place: self._span(place, one) for place, one in enumerate(numbers)}
        if len(parts) == 1 and (effectors.combination_names or self._lone_names()):
            self._wholes.find(text)
        example = write_action(self._body, {0: (0, 0)})
        raise ValueError(f"unknown action {unmasked(text)!r:.60}; write one such as {example!r:.80}")

    def _compared(self, output: int, sign: str, text: str) -> tuple[float, float]:
        if sign == "=":
            return self._span(output, text)
        value, values = self._value(output, text, gain=False), self._outputs[output].values
        value = math.nextafter(value, {"<": -math.inf, ">": math.inf}.get(sign, value))
        return self._checked(output, *((values[0], value) if sign[0] == "<" else (value, values[-1])))

    def _span(self, output: int, text: str) -> tuple[float, float]:
        if not self._settings[output].holds_whole(text):
            if text.lower() == ANY_SETTING:
                return ANY_SPAN
            if len(ends := _TO.split(text)) == 2:
                return self._checked(output, *(self._value(output, end, gain=False) for end in ends))
        value = self._value(output, text, gain=True)
        return value, value

    def _checked(self, output: int, low: float, high: float) -> tuple[float, float]:
        effector = self._outputs[output]
        if bisect_left(effector.values, low) >= bisect_right(effector.values, high):
            raise ValueError(f"no setting of {effector.name!r:.60} lies in this range")
        return low, high

    def _value(self, output: int, text: str, *, gain: bool) -> float:
        effector, names = self._outputs[output], self._settings[output]
        digits = listed[1] if (listed := _LISTED.fullmatch(text)) else text
        if effector.names and (text in names or not is_number(digits) or output >= self._parts):
            return effector.values[names.find(text)]
        value, values = number(digits), effector.values
        if value in values or not gain:
            return value
        if rounded := [one for one in values if effector.continuous and float(f"{one:g}") == value]:
            return rounded[0]
        is_free = effector.continuous and not (effector.names or self._body.effectors.combination_names)
        if not (is_free and values[0] < value < values[-1]):
            ends = f"{exactly(values[0])} to {exactly(values[-1])}"
            raise ValueError(f"{exactly(value)} is not a setting of {effector.name!r:.60}, which has {ends}")
        self._gained.setdefault(output, set()).add(value)
        check_settings(effector.name, effector.size + len(self._gained[output]))
        return value


def offer_of(outputs: Sequence[Effector], spans: Spans) -> list[int]:
    """Turn spans into a gene for each output."""
    genes = [output.size - 1 for output in outputs]
    for place, (low, high) in spans.items():
        values = outputs[place].values
        genes[place] = pack(bisect_left(values, low), bisect_right(values, high) - 1)
    return genes


def posts_by_default(body: Body) -> bool:
    """Say whether a rule that names no message posts zeros, unless other rules do nothing but post."""
    return len(body.registers) == 1 and not body.registers[0].stays


def write_action(body: Body, ranges: Mapping[int, tuple[int, int]]) -> str:
    """Write the lowest and highest setting of each of some outputs."""
    effectors, count = body.effectors, len(body.effectors.parts)
    words = {place: _write_span(body.outputs[place], *ends) for place, ends in ranges.items()}
    items = {place: f"{spelt(body.outputs[place].name)} = {text}" for place, text in words.items()}
    single = [low for place, (low, high) in ranges.items() if place < count and low == high]
    if effectors.combination_names and len(single) == count:
        whole = effectors.combination_names[int(np.ravel_multi_index(single, effectors.sizes))]
        items = {0: spelt(whole, "to", "post")} | {
            place: item for place, item in items.items() if place >= count
        }
    elif count == 1 and effectors.parts[0].name == UNNAMED and words.get(0, ANY_SETTING) != ANY_SETTING:
        items[0] = words[0] if effectors.parts[0].names else f"{UNNAMED} {words[0]}"
    if len(body.registers) == 1 and count in words and len(words) > 1:
        items[count] = f"post {words[count]}"
    return ", ".join(items.values())


def _write_span(effector: Effector, low: int, high: int) -> str:
    """Write a range so that it cannot be taken for the name of a setting."""
    names, ends = Names("setting", effector.names), sorted({low, high})
    if high - low == effector.size - 1 > 0 and ANY_SETTING not in names:
        return ANY_SETTING
    if not effector.names:
        return " to ".join(exactly(effector.values[end]) for end in ends)
    text = " to ".join(spelt(effector.names[end], "to", "post") for end in ends)
    return " to ".join(quoted(effector.names[end]) for end in ends) if low < high and text in names else text
