"""The lines that say what a file's words stand for, so that it can be read without its environment."""

import ast
import itertools
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ga.support.checks import check_integer
from lcs.detectors.detection import MAX_FEATURES
from lcs.detectors.features import Feature, exactly
from lcs.detectors.layout import Layout, default_name
from lcs.effectors.parts import UNNAMED, Effector, Effectors, check_settings
from lcs.formats.rule_file.formulas import Formulas, value_names
from lcs.formats.rule_file.words import number, quoted, spelt, unmasked
from lcs.message_list import Body
from lcs.training.arguments import UNPARSABLE

_WHOLE = re.compile(r"(-?\d{1,16}) to (-?\d{1,16})(?: named (.*))?", re.IGNORECASE)
_NAMED = re.compile(" named ", re.IGNORECASE)
_AS = re.compile(", ?as ", re.IGNORECASE)


def declarations(body: Body) -> Iterator[str]:
    """Yield the lines for a body. They hold no threshold, and no value that was observed."""
    detectors, effectors = body.detectors, body.effectors
    yield f"observation: {write_layout(detectors.layout)}"
    for feature in detectors.features:
        yield f"feature: {spelt(feature.name)} = {_write_feature(feature)}"
    formulas = Formulas(body.sources, detectors.grid)
    for bred in detectors.bred:
        kind = _write_feature(bred)
        is_usual = kind == _write_feature(formulas.feature(bred.formula)) == "number"
        ending = "" if is_usual else f", as {kind}"
        yield f"detector: {spelt(bred.name)} = {formulas.write(bred.formula)}{ending}"
    if effectors.layout != Layout():
        yield f"action shape: {write_layout(effectors.layout)}"
    if set(effectors.dtypes) != {"int64"}:
        yield f"action type: {', '.join(effectors.dtypes)}"
    for part in effectors.parts:
        yield f"effector: {spelt(part.name)} = {_write_effector(part)}"
    combinations = itertools.product(*(part.values for part in effectors.parts))
    for name, values in zip(effectors.combination_names, combinations, strict=False):
        yield f"action: {spelt(name)} = {json.dumps(values)}"


def read_feature(name: str, text: str) -> Feature:
    if text.lower() in ("number", "float32"):
        single = text.lower() == "float32"
        return Feature(name=name, size=1, thresholds=(), ordered=True, calibrates=True, single=single)
    if not (found := _WHOLE.fullmatch(text)):
        raise ValueError(
            f"a feature is a 'number', a 'float32', or a range such as '0 to 3', not {unmasked(text)!r:.60}"
        )
    start, stop = int(found[1]), int(found[2]) + 1
    return Feature(name=name, size=stop - start, start=start, value_names=_read_names(found[3]))


def read_detector(name: str, text: str, formulas: Formulas) -> Feature:
    words, *kind = _AS.split(text, maxsplit=1)
    if (formula := formulas.read(words)) is None:
        raise ValueError(f"{unmasked(words)!r:.60} is not a formula over the features, such as 'A + 2 × B'")
    return replace(
        read_feature(name, *kind) if kind else formulas.feature(formula), name=name, formula=formula
    )


def read_effector(name: str, text: str) -> Effector:
    if found := _WHOLE.fullmatch(text):
        check_settings(name, int(found[2]) + 1 - int(found[1]))
        values = range(int(found[1]), int(found[2]) + 1)
        return Effector(name=name, values=tuple(values), names=_read_names(found[3]))
    listed, *names = _NAMED.split(text, maxsplit=1)
    return Effector(name=name, values=tuple(map(number, listed.split(","))), names=_read_names(*names))


def typed_effectors(
    parts: Sequence[Effector], layout: Layout, dtypes: Sequence[str], wholes: Mapping[str, Any]
) -> Effectors:
    """Join declared effectors. `wholes` may give each combination's name, with its list of values."""
    arrays = list(layout.arrays())
    effectors = Effectors(tuple(parts), layout, tuple(dtypes) * (len(arrays) if len(dtypes) == 1 else 1))
    types = np.repeat(effectors.dtypes, [int(np.prod(shape)) for _, shape in arrays]).tolist()
    typed = tuple(
        replace(part, values=_typed(part.values, dtype), continuous=np.dtype(dtype).kind == "f")
        for part, dtype in zip(parts, types, strict=True)
    )
    combinations = itertools.product(*(part.values for part in typed))
    if any(listed != list(values) for listed, values in zip(wholes.values(), combinations, strict=False)):
        raise ValueError("its action lines must list each combination of the effectors' settings, in order")
    return replace(effectors, parts=typed, combination_names=tuple(wholes))


def listed_effectors(wholes: Mapping[str, Any], dtype: str) -> tuple[Effectors, bool]:
    """Find the parts of actions that are listed whole. Say too if the list is every combination, in order."""
    try:
        with np.errstate(over="raise"):
            table = np.asarray_chkfinite(np.array(list(wholes.values()), dtype))
    except (*UNPARSABLE, FloatingPointError):
        table = np.zeros(0)
    if table.tolist() != list(wholes.values()):
        raise ValueError(f"its actions must all have the same shape, and hold {dtype} numbers")
    layout, rows = Layout(table.shape[1:]), table.reshape(len(table), -1)
    names = [UNNAMED] if layout.size == 1 else [default_name(path, UNNAMED) for path in layout.paths()]
    parts = tuple(
        Effector(
            name=name, values=_typed(np.unique(column).tolist(), dtype), continuous=table.dtype.kind == "f"
        )
        for name, column in zip(names, rows.T, strict=True)
    )
    effectors = Effectors(parts, layout, (dtype,))
    check_settings(UNNAMED, effectors.combinations)
    given = {_typed(row, dtype): name for row, name in zip(rows.tolist(), wholes, strict=True)}
    if len(given) < len(wholes):
        raise ValueError("two of its actions have the same value")
    combinations = list(itertools.product(*(part.values for part in parts)))
    usual = tuple(" ".join([UNNAMED, *(f"{value:g}" for value in values)]) for values in combinations)
    words = tuple(given.get(values, name) for values, name in zip(combinations, usual, strict=True))
    if words != usual and len(parts) == 1:
        effectors = replace(effectors, parts=(replace(parts[0], names=words),))
    elif words != usual:
        effectors = replace(effectors, combination_names=words)
    return effectors, list(given) == combinations


def _typed(values: Sequence[float], dtype: str) -> tuple[float, ...]:
    """Return each value as the type holds it, in the fewest digits."""
    with np.errstate(over="ignore", invalid="ignore"):
        held = np.array(values).astype(dtype)
    if held.dtype.kind == "f":
        return tuple(float(str(value)) + 0.0 for value in held)
    if held.tolist() != list(values):
        raise ValueError(f"its settings must be {dtype} numbers: is 'action type: float32' missing?")
    return tuple(map(int, held))


def _write_feature(feature: Feature) -> str:
    if feature.thresholds is not None:
        return "float32" if feature.single else "number"
    return f"{feature.start} to {feature.start + feature.size - 1}{_write_names(value_names(feature))}"


def _write_effector(part: Effector) -> str:
    first, last = int(part.values[0]), int(part.values[-1])
    if not part.continuous and last - first == part.size - 1:
        return f"{first} to {last}{_write_names(part.names)}"
    return ", ".join(map(exactly, part.values)) + _write_names(part.names)


def _write_names(names: Sequence[str]) -> str:
    return (
        " named " + ", ".join(quoted(name) if "," in name else spelt(name) for name in names) if names else ""
    )


def _read_names(text: str | None = None) -> tuple[str, ...]:
    return tuple(unmasked(item.strip()) for item in text.split(",")) if text else ()


def write_layout(layout: Layout) -> str:
    """Write an array as its shape, a tuple as a list, and a dictionary as itself."""
    if not layout.parts:
        return repr(tuple(layout.shape))
    if layout.is_tuple:
        return "[" + ", ".join(write_layout(part) for _, part in layout.parts) + "]"
    pairs = (
        f"{quoted(key) if isinstance(key, str) else key}: {write_layout(part)}" for key, part in layout.parts
    )
    return "{" + ", ".join(pairs) + "}"


def read_layout(what: str, text: str) -> Layout:
    try:
        return _layout(ast.literal_eval(unmasked(text, repr)))
    except UNPARSABLE:
        raise ValueError(
            f"the {what} is a shape such as (4,), or a [list] or {{dictionary}} of such"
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
