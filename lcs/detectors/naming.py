"""Formulas in words. The same phrases name a bred detector, and are read back from a rule file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from lcs.detectors.features import Feature
from lcs.detectors.formulas import DIRECTIONS, Formula, Term, TermKind
from lcs.detectors.grid import Grid

# `Wording` fills the slots, and `lcs.formats.rule_file.formulas` has a pattern for each.
PHRASES = {
    TermKind.READING: "{source}",
    TermKind.EARLIER: "{source} {steps} ago{start}",
    TermKind.MEAN: "mean {source} over {steps}",
    TermKind.FIRST: "first {source}",
    TermKind.LATEST: "latest {source} other than {value}",
    TermKind.TALLY: "times {source} was {value}",
    TermKind.TOTAL: "total {source}",
    TermKind.STEPS: "steps {taken}",
    TermKind.COUNT: "count of {thing}",
    TermKind.PLACE: "{axis} of {thing}",
    TermKind.CELL: "{thing} {offset} {anchor}",
    TermKind.NEAREST: "{measure} from {anchor} to nearest {thing}",
    TermKind.RAY: "distance {direction} from {anchor} to {thing}{aside}",
}
MEASURES = ("rows", "columns", "distance")  # `a` of the term NEAREST
COPIES = (TermKind.EARLIER, TermKind.FIRST, TermKind.LATEST)  # their values are those of their source

_NAMED_TERMS = 4  # a longer sum is named after its leading terms


def bred_feature(formula: Formula, sources: Sequence[Feature], grid: Grid) -> Feature:
    """Make the feature that a formula computes. A measured one has no thresholds until it is calibrated."""
    name = Wording(sources, grid).name(formula)
    term, *others = formula
    source = sources[term.source]
    if others or term.weight != 1 or term.kind not in COPIES or source.thresholds is not None:
        return Feature(name=name, size=1, thresholds=(), ordered=True, calibrates=True, formula=formula)
    # It gains the value "none" if it starts an episode below its source's values.
    none = term.kind == TermKind.EARLIER and bool(term.b) and term.value < source.start
    labels = ("none",) * none + tuple(map(source.label, range(source.size)))
    names = labels if none or source.value_names else ()
    return Feature(name=name, size=len(labels), start=source.start - none, value_names=names, formula=formula)


def change_in(source: int, weight: float = 1.0) -> Formula:
    return Term(TermKind.READING, source, weight=weight), Term(TermKind.EARLIER, source, a=1, weight=-weight)


def value_names(feature: Feature) -> dict[float, str]:
    """Return the names of a feature's values: those of a discrete one, if they all differ."""
    named = feature.thresholds is None and len(set(feature.value_names)) == feature.size
    return dict(enumerate(feature.value_names, feature.start)) if named else {}


@dataclass(frozen=True)
class Wording:
    """Puts formulas over some sources into words. `spell` writes a name, and `digits` a number."""

    sources: Sequence[Feature]
    grid: Grid
    spell: Callable[[str], str] = str
    digits: Callable[[float], str] = "{:g}".format

    def name(self, formula: Formula) -> str:
        """Name a formula in short, without the values at which its terms start."""
        source = formula[0].source
        if formula == change_in(source):
            return f"change in {self.sources[source].name}"
        terms = [replace(term, b=0) if term.kind == TermKind.EARLIER else term for term in formula]
        if (more := len(terms) - _NAMED_TERMS) > 1:
            return f"{self.write(terms[:_NAMED_TERMS])} + {more} more"
        return self.write(terms)

    def write(self, terms: Sequence[Term]) -> str:
        text = ""
        for term in terms:
            sign = (" - " if text else "-") if term.weight < 0 else " + " if text else ""
            factor = "" if abs(term.weight) == 1 else f"{self.digits(abs(term.weight))} × "
            slots = self._grid_slots(term) if term.kind.looks else self._source_slots(term)
            text += sign + factor + PHRASES[term.kind].format_map(slots)
        return text

    def _source_slots(self, term: Term) -> dict[str, str]:
        source = self.sources[term.source]
        names = value_names(source)
        value = self.spell(names[term.value]) if term.value in names else self.digits(term.value)
        is_taken = term.kind == TermKind.STEPS and any(one.name == "steps taken" for one in self.sources)
        return {
            "source": self.spell(source.name),
            "value": value,
            "steps": f"{term.a} step{'s' * (term.a != 1)}",
            "start": f" starting at {value}" if term.b else "",
            "taken": "of this episode" if is_taken else "taken",
        }

    def _grid_slots(self, term: Term) -> dict[str, str]:
        rows = DIRECTIONS[:2]
        columns = DIRECTIONS[2:]
        offset = " and ".join(filter(None, (_shift(term.a, rows), _shift(term.b, columns))))
        return {
            "thing": self._thing(term.source, term.value),
            "anchor": self._thing(term.anchor, term.anchor_value) if term.kind >= TermKind.CELL else "",
            "axis": "column" if term.a else "row",
            "measure": MEASURES[term.a % 3],  # `a` is larger in terms that do not use these two slots
            "direction": DIRECTIONS[term.a % 4],
            "offset": f"{offset} from" if offset else "at",
            "aside": f", {_shift(term.b, columns if term.a < 2 else rows)}" if term.b else "",
        }

    def _thing(self, corner: int, value: float) -> str:
        words = f"value {self.digits(value)}"
        if self.grid.layers > 1:
            words = f"layer {self.grid.corners().index(corner)} {words}".removesuffix(" value 1")
        return self.spell(words)


def _shift(cells: int, directions: Sequence[str]) -> str:
    return f"{abs(cells)} {directions[cells > 0]}" if cells else ""
