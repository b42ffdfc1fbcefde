"""Guards: the user's own rules, which force or forbid an action. They do not bid, and cannot be outbid."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from lcs.detectors.detection import Detectors
from lcs.detectors.features import Feature
from lcs.detectors.formulas import Formula, TermKind
from lcs.effectors import Effector, Effectors
from lcs.population import pack

MAX_GUARDS = 1_000

Span: TypeAlias = tuple[int, float, float]  # an output, with the lowest and highest value asked of it


class ValueRange(NamedTuple):
    """The values with `above` < value <= `top`; or, if `negated`, all others. An infinite end is no end."""

    above: float
    top: float
    negated: bool


@dataclass(frozen=True)
class Limit:
    """A test of a formula's value: a `ValueRange`, with None for no end, since it is saved as JSON.

    `single` is as in `Feature`.
    """

    formula: Formula
    above: float | None
    top: float | None
    negated: bool = False
    single: bool = False

    def interval(self, *, as_written: bool = False) -> ValueRange:
        """Return what readings are compared with, which for a float32 is a little off what was written."""
        ends = tuple(end for end in (self.above, self.top) if end is not None)
        if self.single and not as_written:
            ends = Feature(name="guard", size=len(ends) + 1, thresholds=ends, single=True).cuts
        above = -math.inf if self.above is None else ends[0]
        return ValueRange(above, math.inf if self.top is None else ends[-1], self.negated)


@dataclass(frozen=True)
class Guard:
    """While all its `limits` hold, the action must lie within all its `spans`; or, if it `forbids`, must not.

    `text` is what the user wrote.
    """

    text: str
    limits: tuple[Limit, ...]
    spans: tuple[Span, ...]
    forbids: bool

    def check(self, detectors: Detectors, effectors: Effectors) -> None:
        """Refuse a guard that would lead a kernel outside its arrays."""
        for term in (term for limit in self.limits for term in limit.formula):
            layers = {term.source, term.anchor} if term.kind >= TermKind.CELL else {term.source}
            places = detectors.grid.corners() if term.kind.looks else range(len(detectors.features))
            if term.kind.remembers or any(layer not in places for layer in layers):
                raise ValueError(
                    f"the guard {self.text!r} reads the past, or what the observation does not hold"
                )
        for part, low, high in self.spans:
            if part not in range(len(effectors.parts)) or not settings_within(
                effectors.parts[part], low, high
            ):
                raise ValueError(f"the guard {self.text!r} names a setting that the action does not have")


def settings_within(output: Effector, low: float, high: float) -> range:
    """Return the settings whose values lie from `low` to `high`."""
    return range(bisect_left(output.values, low), bisect_right(output.values, high))


def offer_of(spans: Sequence[Span], outputs: Sequence[Effector]) -> list[int]:
    """Return a gene for each output: the settings within its span, or all if it has none."""
    genes = [output.size - 1 for output in outputs]
    for place, low, high in spans:
        settings = settings_within(outputs[place], low, high)
        genes[place] = pack(settings[0], settings[-1])
    return genes
