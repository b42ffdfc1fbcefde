"""Guards: the user's own rules, which force or forbid an action. They do not bid, and cannot be outbid."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lcs.arrays import Genes
from lcs.detectors.detection import Detectors
from lcs.detectors.features import Feature
from lcs.detectors.formulas import Formula, Kind, Term
from lcs.effectors.parts import Effector, Effectors
from lcs.population.store import pack

MAX_GUARDS = 1_000


@dataclass(frozen=True)
class Limit:
    """Holds when `above` < a formula's value <= `top`; or, if `negated`, when that is not so.

    None stands for no end. `single` is as in `Feature`.
    """

    formula: Formula
    above: float | None
    top: float | None
    negated: bool = False
    single: bool = False

    @property
    def cuts(self) -> tuple[float, float]:
        """The two numbers that the value is compared with; infinite where there is no end."""
        ends = tuple(end for end in (self.above, self.top) if end is not None)
        cuts = Feature(name="guard", size=len(ends) + 1, thresholds=ends, single=self.single).cuts
        return -np.inf if self.above is None else cuts[0], np.inf if self.top is None else cuts[-1]


@dataclass(frozen=True)
class Guard:
    """While all its `limits` hold, the action must lie within all its `spans`; or, if it `forbids`, must not.

    A span is an effector's place, with the lowest and the highest value. `text` is what the user wrote.
    """

    text: str
    limits: tuple[Limit, ...]
    spans: tuple[tuple[int, float, float], ...]
    forbids: bool

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Guard":
        limits = tuple(
            Limit(**limit | {"formula": tuple(Term(**term) for term in limit["formula"])})
            for limit in data["limits"]
        )
        spans = tuple((int(part), low, high) for part, low, high in data["spans"])
        return cls(str(data["text"]), limits, spans, bool(data["forbids"]))

    def check(self, detectors: Detectors, effectors: Effectors) -> None:
        """Refuse a guard that would lead a kernel outside its arrays."""
        corners = set(detectors.grid.corners())
        for term in (term for limit in self.limits for term in limit.formula):
            layers = {term.source, term.anchor} if term.kind >= Kind.CELL else {term.source}
            is_observed = term.source in range(len(detectors.features)) and not term.kind.remembers
            if not is_observed or (term.kind.looks and not layers <= corners):
                raise ValueError(f"the guard {self.text!r} reads what the observation does not hold")
        if not all(part in range(len(effectors.parts)) for part, _, _ in self.spans):
            raise ValueError(f"the guard {self.text!r} names an effector that does not exist")
        self.settings(effectors.parts)

    def settings(self, outputs: Sequence[Effector]) -> dict[int, tuple[int, int]]:
        """Return the first and last setting of each span."""
        ranges = {}
        for part, low, high in self.spans:
            inside = [place for place, value in enumerate(outputs[part].values) if low <= value <= high]
            if not inside:
                raise ValueError(f"{outputs[part].name!r} has no setting for the guard {self.text!r}")
            ranges[part] = inside[0], inside[-1]
        return ranges


def forbidden_offers(guards: Sequence[Guard], outputs: Sequence[Effector]) -> Genes:
    """Return what each forbidding guard rules out, as an offer."""
    rows = [guard.settings(outputs) for guard in guards if guard.forbids]
    genes = [[pack(*row.get(place, (0, o.size - 1))) for place, o in enumerate(outputs)] for row in rows]
    return np.array(genes, np.uint32).reshape(-1, len(outputs))
