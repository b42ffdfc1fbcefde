"""Random formulas for detectors, and their crossover and mutation."""

from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from ga.kernels import Rng, uniform_crossover
from lcs.detectors.formulas import MAX_LAG, Formula, Kind, Term
from lcs.discovery.census import Thing

Item = TypeVar("Item")
_MOST_TERMS = 4
_SPANS = (2, 4, 8, 16, 32)  # of running means


@dataclass(frozen=True)
class Materials:
    """What formulas can be made of.

    Attributes
    ----------
    quantities
        The sources that may be added together.
    remembered
        The sources that may be remembered, each with its values if they are few codes.
    averaged
        Those of them whose mean, sum and change mean something.
    starts
        The lowest value of each discrete source.
    things, anchors
        What has been seen on the grid, and those of them that occur only once.
    """

    quantities: list[int]
    remembered: dict[int, list[float]]
    averaged: set[int]
    starts: dict[int, int]
    things: list[Thing]
    anchors: list[Thing]


class Breeder:
    def __init__(self, materials: Materials, rng: Rng) -> None:
        self._has, self._rng, self._draw = materials, rng, np.random.default_rng(rng)
        makers = [
            (self._sum, len(materials.quantities) > 1),
            (self._memory, 3 * bool(materials.remembered)),
            (self._sight, 4 * bool(materials.things)),
        ]
        self._makers = [maker for maker, share in makers for _ in range(share)]

    @property
    def is_barren(self) -> bool:
        return not self._makers

    @property
    def variety(self) -> int:
        """Roughly how many candidates it is worth making at a time."""
        has = self._has
        return len(has.quantities) ** 2 + 32 * (len(has.remembered) + len(has.things))

    def fresh(self) -> Formula:
        return _tidy(self._pick(self._makers)())

    def child(self, mother: Formula, father: Formula) -> Formula:
        """Cross two like terms, or mutate one. A sum of plain readings may also gain or lose a term."""
        place = int(self._draw.integers(len(mother)))
        term, others = mother[place], mother[:place] + mother[place + 1 :]
        if all(term.kind == Kind.READING for term in mother):
            added = replace(self._sum()[0], weight=self._pick([1.0, -1.0]))
            return _tidy(self._pick([(*others, added), (*mother, added)[:_MOST_TERMS]]))
        mate = father[0] if father[0].kind == term.kind and father[0] != term else None
        for _ in range(0 if mate else 30):
            mate = next((other for other in self.fresh() if other.kind == term.kind), None)
            if mate:
                break
        if mate is None or term.kind == Kind.READING:
            return self.fresh()
        crossed = self._cross(term, mate)
        if len(mother) > 1 and not term.kind.looks:  # a change or a departure from a mean has one source
            crossed = replace(crossed, source=term.source, value=term.value, b=term.b)
        if len(mother) > 1 and term.kind.looks:
            crossed = replace(crossed, a=term.a)
        return _tidy((*mother[:place], replace(crossed, weight=term.weight), *mother[place + 1 :]))

    def _cross(self, term: Term, mate: Term) -> Term:
        """Take the source, each number and the anchor from either term. A source keeps its value."""
        genes = np.array([[0] * 4, [1] * 4], np.uint32)
        uniform_crossover(genes[0], genes[1], self._rng)
        source, a, b, anchor = ((term, mate)[gene] for gene in genes[0].tolist())
        b = b if term.kind.looks else source
        return Term(term.kind, source.source, source.value, a.a, b.b, anchor.anchor, anchor.anchor_value)

    def _pick(self, items: list[Item] | tuple[Item, ...]) -> Item:
        return items[int(self._draw.random() * len(items))]

    def _sum(self) -> Formula:
        one = self._pick(self._has.quantities)
        other = self._pick([place for place in self._has.quantities if place != one])
        return Term(Kind.READING, one), Term(Kind.READING, other, weight=self._pick([1.0, -1.0]))

    def _memory(self) -> Formula:
        source = self._pick(list(self._has.remembered))
        codes, now, span = self._has.remembered[source], Term(Kind.READING, source), self._pick(_SPANS)
        lag = self._pick(
            [1, int(self._draw.integers(1, 5)), *self._draw.integers(1, MAX_LAG + 1, 2).tolist()]
        )
        start = self._has.starts.get(source)
        earlier = Term(Kind.EARLIER, source, a=lag)
        if start is not None:
            earlier = replace(earlier, value=float(start - 1), b=1)
        mean, first = Term(Kind.MEAN, source, a=span), Term(Kind.FIRST, source)
        options: list[Formula] = [(earlier,), (earlier,), (earlier,), (first,), (Term(Kind.STEPS),)]
        if source in self._has.averaged:
            options += [(mean,)] * 2
        if codes:
            tally = Term(Kind.TALLY, source, self._pick(codes))
            options += [(earlier,)] * 2 + [(tally,), (Term(Kind.LATEST, source, self._pick(codes)),)]
            options += [(tally, Term(Kind.TALLY, source, self._pick(codes), weight=-1.0))]
        if start is None and source in self._has.averaged:
            options += [(now, Term(Kind.EARLIER, source, a=1, weight=-1.0)), (Term(Kind.TOTAL, source),)]
            options += [
                (now, replace(mean, weight=-1.0)),
                (mean, Term(Kind.MEAN, source, a=2 * span, weight=-1.0)),
            ]
        return self._pick(options)

    def _sight(self) -> Formula:
        thing, axis = self._pick(self._has.things), int(self._draw.integers(2))
        options: list[Formula] = [(Term(Kind.COUNT, *thing),), (Term(Kind.PLACE, *thing, a=axis),)]
        if self._has.anchors:
            anchor = self._pick(self._has.anchors)
            down, right = (int(cells) for cells in np.round(self._draw.normal(0, 1.2, 2)))
            options += [
                (
                    Term(Kind.PLACE, *self._pick(self._has.anchors), a=axis),
                    Term(Kind.PLACE, *anchor, a=axis, weight=-1.0),
                ),
                (Term(Kind.CELL, *thing, down, right, *anchor),),
                (Term(Kind.NEAREST, *thing, int(self._draw.integers(3)), 0, *anchor),),
                *[
                    (
                        Term(
                            Kind.RAY,
                            *thing,
                            int(self._draw.integers(4)),
                            int(0.8 * right + 0.3 * np.sign(right)),
                            *anchor,
                        ),
                    )
                ]
                * 3,
            ]
        return self._pick(options)


def _tidy(formula: Formula) -> Formula:
    """Write equal formulas alike. One that says no more than a plain reading comes back empty."""
    if len({_essence(term) for term in formula}) < len(formula):
        return ()
    if len(formula) == 1:
        return () if formula[0].kind == Kind.READING else (replace(formula[0], weight=1.0),)
    terms = sorted(formula, key=_essence)
    return tuple(terms if terms[0].weight > 0 else (replace(term, weight=-term.weight) for term in terms))


def _essence(term: Term) -> tuple[float, ...]:
    return term.kind, term.source, term.value, term.a, term.b
