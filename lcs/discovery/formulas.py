"""Formulas for detectors: what they can be made of, random ones, and their crossover and mutation."""

from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np

from ga.kernels import Rng
from ga.kernels.crossover import uniform_crossover
from lcs.arrays import Floats, Ints
from lcs.detectors.formulas import MAX_LAG, Formula, Term, TermKind
from lcs.detectors.grid import Grid
from lcs.message_list import Interface

Thing = tuple[int, float]  # the place of a layer's first cell, and a value
PROBES = 200  # observations
_VALUES_OF_A_LAYER = 12  # a layer with more holds quantities, not things
_ANCHORED = 9  # times as often alone as in company
_ALWAYS = 0.98


class GridObjects(NamedTuple):
    """What there is on a grid, as a few observations show it."""

    cells: Ints  # the places of the cells that hold things
    things: list[Thing]
    anchors: list[Thing]  # those that occur once, if at all
    avatars: list[Thing]  # the anchors that are always there, and move about


def find_objects(grid: Grid, probe: Floats) -> GridObjects:
    """`probe` has a row for each observation. The commonest value of a layer is its background."""
    offsets = np.add.outer(
        np.arange(grid.height) * grid.row_stride, np.arange(grid.width) * grid.column_stride
    )
    cells = list[int]()
    things = list[Thing]()
    anchors = list[Thing]()
    avatars = list[Thing]()
    for corner in grid.corners():
        layer = probe[:, corner + offsets.ravel()]
        values, counts = np.unique(layer, return_counts=True)
        if len(values) > _VALUES_OF_A_LAYER:
            continue
        cells += (corner + offsets.ravel()).tolist()
        for value in filter(np.isfinite, np.delete(values, counts.argmax()).tolist()):
            things.append((corner, value))
            occurrences = (layer == value).sum(axis=1)
            if (occurrences == 1).sum() >= _ANCHORED * (occurrences > 1).sum():
                anchors.append((corner, value))
            if (occurrences == 1).mean() >= _ALWAYS and (layer == value).any(axis=0).sum() > 1:
                avatars.append((corner, value))
    return GridObjects(np.array(cells, np.int64), things, anchors, avatars)


Item = TypeVar("Item")
_MOST_TERMS = 4
_COLUMNS, _THINGS = 32, 32  # the most sources and things that one search tries
_SPANS = (2, 4, 8, 16, 32)  # of running means


@dataclass(frozen=True)
class Terminals:
    """What formulas can be made of, which genetic programming calls its terminals (Koza, 1992).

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


def find_terminals(
    interface: Interface, probe: Floats, draw: np.random.Generator, remembers: bool
) -> Terminals:
    features = interface.detectors.features
    cells, things, anchors, avatars = find_objects(interface.detectors.grid, probe)
    free = (probe != probe[0]).any(axis=0)
    free[cells] = False
    things = [things[place] for place in sorted(draw.permutation(len(things))[:_THINGS])]
    places = sorted(draw.permutation(np.flatnonzero(free))[:_COLUMNS].tolist())
    remembered = {}
    for place in (places + [*range(len(features), len(interface.sources))][:_COLUMNS]) * remembers:
        source = interface.sources[place]
        codes = (
            range(source.start, source.start + source.size) if source.thresholds is None else source.values
        )
        remembered[place] = [float(code) for code in codes]
    return Terminals(
        quantities=[place for place in places if features[place].ordered and features[place].size > 2],
        remembered=remembered,
        averaged={place for place in remembered if _is_amount(interface, place)},
        starts={
            place: interface.sources[place].start
            for place in remembered
            if interface.sources[place].thresholds is None
        },
        things=things,
        anchors=[anchor for anchor in anchors + 2 * avatars if anchor in things],
    )


def _is_amount(interface: Interface, place: int) -> bool:
    """Tell a source that can be averaged. The mean of a switch's settings is the share of time it was on."""
    part = place - len(interface.detectors.features)
    return interface.sources[place].ordered if part < 0 else interface.effectors.parts[part].size == 2


class FormulaBreeder:
    """Makes formulas of these terminals. Without any `makers`, there are none to make."""

    def __init__(self, terminals: Terminals, rng: Rng) -> None:
        self._terminals = terminals
        self._rng = rng
        self._draw = np.random.default_rng(rng)
        makers = [
            (self._sum, len(terminals.quantities) > 1),
            (self._memory, 3 * bool(terminals.remembered)),
            (self._on_grid, 4 * bool(terminals.things)),
        ]
        self.makers = [maker for maker, share in makers for _ in range(share)]

    @property
    def variety(self) -> int:
        """Roughly how many candidates it is worth making at a time."""
        terminals = self._terminals
        return len(terminals.quantities) ** 2 + 32 * (len(terminals.remembered) + len(terminals.things))

    def fresh(self) -> Formula:
        return _normal_form(self._pick(self.makers)())

    def child(self, mother: Formula, father: Formula) -> Formula:
        """Cross two like terms, or mutate one. A sum of plain readings may also gain or lose a term."""
        place = int(self._draw.integers(len(mother)))
        term = mother[place]
        others = mother[:place] + mother[place + 1 :]
        if all(term.kind == TermKind.READING for term in mother):
            added = replace(self._sum()[0], weight=self._pick([1.0, -1.0]))
            return _normal_form(self._pick([(*others, added), (*mother, added)[:_MOST_TERMS]]))
        mate = father[0] if father[0].kind == term.kind and father[0] != term else None
        for _ in range(0 if mate else 30):
            mate = next((other for other in self.fresh() if other.kind == term.kind), None)
            if mate:
                break
        if mate is None or term.kind == TermKind.READING:
            return self.fresh()
        crossed = self._cross(term, mate)
        if len(mother) > 1 and not term.kind.looks:  # a change or a departure from a mean has one source
            crossed = replace(crossed, source=term.source, value=term.value, b=term.b)
        if len(mother) > 1 and term.kind.looks:
            crossed = replace(crossed, a=term.a)
        return _normal_form((*mother[:place], replace(crossed, weight=term.weight), *mother[place + 1 :]))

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
        one = self._pick(self._terminals.quantities)
        other = self._pick([place for place in self._terminals.quantities if place != one])
        return Term(TermKind.READING, one), Term(TermKind.READING, other, weight=self._pick([1.0, -1.0]))

    def _memory(self) -> Formula:
        source = self._pick(list(self._terminals.remembered))
        codes = self._terminals.remembered[source]
        now = Term(TermKind.READING, source)
        span = self._pick(_SPANS)
        lag = self._pick(
            [1, int(self._draw.integers(1, 5)), *self._draw.integers(1, MAX_LAG + 1, 2).tolist()]
        )
        start = self._terminals.starts.get(source)
        earlier = Term(TermKind.EARLIER, source, a=lag)
        if start is not None:
            earlier = replace(earlier, value=float(start - 1), b=1)
        mean = Term(TermKind.MEAN, source, a=span)
        first = Term(TermKind.FIRST, source)
        options: list[Formula] = [(earlier,), (earlier,), (earlier,), (first,), (Term(TermKind.STEPS),)]
        if source in self._terminals.averaged:
            options += [(mean,)] * 2
        if codes:
            tally = Term(TermKind.TALLY, source, self._pick(codes))
            options += [(earlier,)] * 2 + [(tally,), (Term(TermKind.LATEST, source, self._pick(codes)),)]
            options += [(tally, Term(TermKind.TALLY, source, self._pick(codes), weight=-1.0))]
        if start is None and source in self._terminals.averaged:
            options += [
                (now, Term(TermKind.EARLIER, source, a=1, weight=-1.0)),
                (Term(TermKind.TOTAL, source),),
            ]
            options += [
                (now, replace(mean, weight=-1.0)),
                (mean, Term(TermKind.MEAN, source, a=2 * span, weight=-1.0)),
            ]
        return self._pick(options)

    def _on_grid(self) -> Formula:
        thing = self._pick(self._terminals.things)
        axis = int(self._draw.integers(2))
        options: list[Formula] = [(Term(TermKind.COUNT, *thing),), (Term(TermKind.PLACE, *thing, a=axis),)]
        if self._terminals.anchors:
            anchor = self._pick(self._terminals.anchors)
            down, right = (int(cells) for cells in np.round(self._draw.normal(0, 1.2, 2)))
            other = Term(TermKind.PLACE, *self._pick(self._terminals.anchors), a=axis)
            nearest = Term(TermKind.NEAREST, *thing, int(self._draw.integers(3)), 0, *anchor)
            aside = int(0.8 * right + 0.3 * np.sign(right))
            ray = Term(TermKind.RAY, *thing, int(self._draw.integers(4)), aside, *anchor)
            options += [
                (other, Term(TermKind.PLACE, *anchor, a=axis, weight=-1.0)),
                (Term(TermKind.CELL, *thing, down, right, *anchor),),
                (nearest,),
                *[(ray,)] * 3,
            ]
        return self._pick(options)


def _normal_form(formula: Formula) -> Formula:
    """Write equal formulas alike. One that says no more than a plain reading comes back empty."""
    if len({_unweighted(term) for term in formula}) < len(formula):
        return ()
    if len(formula) == 1:
        return () if formula[0].kind == TermKind.READING else (replace(formula[0], weight=1.0),)
    terms = sorted(formula, key=_unweighted)
    return tuple(terms if terms[0].weight > 0 else (replace(term, weight=-term.weight) for term in terms))


def _unweighted(term: Term) -> tuple[float, ...]:
    return term.kind, term.source, term.value, term.a, term.b
