"""Bred detectors as features, with names that a person can read."""

from collections.abc import Sequence

from lcs.detectors.features import Feature
from lcs.detectors.formulas import DIRECTIONS, Formula, Term, TermKind
from lcs.detectors.grid import Grid

_NAMED_TERMS = 4  # a longer sum is named after its leading terms
_COPIES = (TermKind.EARLIER, TermKind.FIRST, TermKind.LATEST)


def bred_feature(formula: Formula, sources: Sequence[Feature], grid: Grid) -> Feature:
    """Make the feature that a formula computes. A measured one has no thresholds until it is calibrated."""
    name, term = name_formula(formula, sources, grid), formula[0]
    if len(formula) == 1 and term.weight == 1 and term.kind in _COPIES:
        source = sources[term.source]
        if source.thresholds is None:
            none = term.kind == TermKind.EARLIER and bool(term.b) and term.value < source.start
            labels = ("none",) * none + tuple(map(source.label, range(source.size)))
            names = labels if none or source.value_names else ()
            size, start = source.size + none, source.start - none
            return Feature(name=name, size=size, start=start, value_names=names, formula=formula)
    return Feature(name=name, size=1, thresholds=(), ordered=True, calibrates=True, formula=formula)


def name_formula(formula: Formula, sources: Sequence[Feature], grid: Grid) -> str:
    first = formula[0]
    if formula == (
        Term(TermKind.READING, first.source),
        Term(TermKind.EARLIER, first.source, a=1, weight=-1.0),
    ):
        return f"change in {sources[first.source].name}"
    text = ""
    for term in formula[:_NAMED_TERMS] if len(formula) > _NAMED_TERMS + 1 else formula:
        sign = (" - " if text else "-") if term.weight < 0 else " + " if text else ""
        factor = "" if abs(term.weight) == 1 else f"{abs(term.weight):g} × "
        text += f"{sign}{factor}{_name_term(term, sources, grid)}"
    return text if len(formula) <= _NAMED_TERMS + 1 else f"{text} + {len(formula) - _NAMED_TERMS} more"


def _name_term(term: Term, sources: Sequence[Feature], grid: Grid) -> str:
    if term.kind.looks:
        return _name_sight(term, grid)
    source = sources[term.source]
    level = term.value - source.start
    is_named = source.thresholds is None and level in range(source.size)
    value = source.label(int(level)) if is_named else f"{term.value:g}"
    return {
        TermKind.READING: source.name,
        TermKind.EARLIER: f"{source.name} {_count(term.a, 'step')} ago",
        TermKind.MEAN: f"mean {source.name} over {term.a} steps",
        TermKind.FIRST: f"first {source.name}",
        TermKind.LATEST: f"latest {source.name} other than {value}",
        TermKind.TALLY: f"times {source.name} was {value}",
        TermKind.TOTAL: f"total {source.name}",
        TermKind.STEPS: "steps taken",
    }[term.kind]


def _name_sight(term: Term, grid: Grid) -> str:
    thing = _name_thing(term.source, term.value, grid)
    if term.kind == TermKind.COUNT:
        return f"count of {thing}"
    if term.kind == TermKind.PLACE:
        return f"{('row', 'column')[term.a]} of {thing}"
    anchor = _name_thing(term.anchor, term.anchor_value, grid)
    if term.kind == TermKind.CELL:
        way = " and ".join(filter(None, (_shift(term.a, 0), _shift(term.b, 2))))
        return f"{thing} {way} from {anchor}" if way else f"{thing} at {anchor}"
    if term.kind == TermKind.NEAREST:
        return f"{('rows', 'columns', 'distance')[term.a]} from {anchor} to nearest {thing}"
    aside = f", {_shift(term.b, 2 if term.a < 2 else 0)}" if term.b else ""
    return f"distance {DIRECTIONS[term.a]} from {anchor} to {thing}{aside}"


def _name_thing(corner: int, value: float, grid: Grid) -> str:
    if grid.layers == 1:
        return f"value {value:g}"
    layer = f"layer {grid.corners().index(corner)}"
    return layer if value == 1 else f"{layer} value {value:g}"


def _shift(cells: int, backwards: int) -> str:
    return f"{abs(cells)} {DIRECTIONS[backwards + (cells > 0)]}" if cells else ""


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
