"""Building effectors from a Gymnasium action space, and from what the user says of its parts."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from gymnasium import spaces

from ga.support.checks import check_integer, check_names
from lcs.detectors.labels import choose_names
from lcs.detectors.layout import Layout, default_name
from lcs.effectors.parts import (
    MAX_SETTINGS,
    UNNAMED,
    Effector,
    Effectors,
    check_effector_count,
    check_settings,
)

_EACH_SIDE = 5  # settings on each side of zero
_EVEN_SETTINGS = 21  # over a range that does not hold zero inside it


@dataclass(frozen=True, kw_only=True)
class EffectorSettings:
    """What a user may say of the parts of an action.

    Attributes
    ----------
    effector_names
        A name for each part.
    action_names
        A name for each action; or, by a part's name, a name for each of its settings.
    settings
        For the parts of a Box: a number of evenly spaced settings, or a list of values. It may be a
        mapping from a part's name to either.
    """

    effector_names: Sequence[str] | None = None
    action_names: Sequence[str] | Mapping[str, Sequence[str]] | None = None
    settings: int | Sequence[float] | Mapping[str, int | Sequence[float]] | None = None


def build_effectors(
    space: spaces.Space[Any], given: EffectorSettings, found: EffectorSettings, *, coarse: bool = False
) -> Effectors:
    """Build effectors with the user's names, or else those `found` on the environment.

    `coarse` gives continuous parts few settings, for agents that list every combination of them.
    """
    layout = _layout(space)
    check_effector_count(layout.size)
    leaves = list(_leaves(space))
    numbers = [(leaf, place) for leaf in leaves for place in range(math.prod(leaf.shape))]
    names, grids = _part_names(layout, given, found), given.settings
    if isinstance(grids, Mapping):
        check_names("effector", grids, names)
    fixed = [name for name, (leaf, _) in zip(names, numbers, strict=True) if not isinstance(leaf, spaces.Box)]
    for name in fixed if grids is not None else ():
        if name in grids if isinstance(grids, Mapping) else len(fixed) == len(names):
            raise ValueError(f"settings= is for the parts of a Box, which {name!r} is not")
    few = 5 if len(names) == 1 else 3
    listed = given.action_names if isinstance(given.action_names, Sequence | np.ndarray) else ()
    usual = few if coarse or len(listed) == few ** len(names) else None
    parts = tuple(
        _effector(name, *number, grids.get(name) if isinstance(grids, Mapping) else grids, usual)
        for name, number in zip(names, numbers, strict=True)
    )
    return _named(Effectors(parts, layout, tuple(leaf.dtype.name for leaf in leaves)), given, found)


def check_fit(effectors: Effectors, space: spaces.Space[Any]) -> None:
    """Refuse an action space other than the one that the effectors were built for."""
    fits = _layout(space) == effectors.layout
    numbers = ((leaf, place) for leaf in _leaves(space) for place in range(math.prod(leaf.shape)))
    for part, (leaf, place) in zip(effectors.parts, numbers, strict=True) if fits else ():
        low, high = _ends(leaf, place)
        if isinstance(leaf, spaces.Box):
            least, most = part.values[0], part.values[-1]
            if leaf.dtype.kind == "f":  # rounded as the bounds were
                least, most = np.array([least, most]).astype(leaf.dtype)
            fits &= bool(low <= least and most <= high) and (leaf.dtype.kind == "f" or not part.continuous)
        else:
            fits &= part.size == high - low + 1 and part.values == tuple(range(low, high + 1))
    if not fits:
        raise ValueError(f"this agent was not made for the action space {space!s:.120}")


def in_a_box(space: spaces.Space[Any]) -> list[bool]:
    """Say of each part of an action whether it lies in a Box, so that its settings can be chosen."""
    return [isinstance(leaf, spaces.Box) for leaf in _leaves(space) for _ in range(math.prod(leaf.shape))]


def _layout(space: Any) -> Layout:
    if isinstance(space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
        return Layout(tuple(map(int, space.shape or ())))
    if isinstance(space, spaces.Tuple) and len(space):
        return Layout(parts=tuple(enumerate(map(_layout, space))), is_tuple=True)
    if isinstance(space, spaces.Dict) and len(space):
        return Layout(parts=tuple((key, _layout(part)) for key, part in space.items()))
    raise ValueError(f"effectors cannot drive a {type(space).__name__} action space")


def _leaves(space: Any) -> Iterator[Any]:
    if isinstance(space, spaces.Tuple | spaces.Dict):
        for part in space.values() if isinstance(space, spaces.Dict) else space:
            yield from _leaves(part)
    else:
        yield space


def _ends(leaf: Any, place: int) -> tuple[Any, Any]:
    """Return the lowest and highest value of one number of an array."""
    if isinstance(leaf, spaces.Box):
        ends = leaf.low.flat[place].item(), leaf.high.flat[place].item()
        return ends if leaf.dtype.kind == "f" else (int(ends[0]), int(ends[1]))
    if isinstance(leaf, spaces.MultiBinary):
        return 0, 1
    low = int(np.ravel(leaf.start)[place])
    return low, low + int(np.ravel(leaf.n if isinstance(leaf, spaces.Discrete) else leaf.nvec)[place]) - 1


def _part_names(layout: Layout, given: EffectorSettings, found: EffectorSettings) -> tuple[str, ...]:
    names = choose_names("effector_names", given.effector_names, found.effector_names, layout.size)
    if layout.size == 1 and not layout.parts:
        usual: tuple[str, ...] = (UNNAMED,)
    else:
        usual = tuple(default_name(path, UNNAMED) for path in layout.paths())
    for words in (given.action_names, found.action_names):
        if not names and isinstance(words, Mapping) and not set(words) <= set(usual):
            names = choose_names("action_names", None, list(words), layout.size)
    return names or usual


def _effector(name: str, leaf: Any, place: int, grid: Any, usual: int | None) -> Effector:
    low, high = _ends(leaf, place)
    continuous = leaf.dtype.kind == "f"
    if not isinstance(leaf, spaces.Box) or (grid is None and not continuous):
        check_settings(name, high - low + 1)
        return Effector(name=name, values=tuple(range(low, high + 1)))
    grid = usual if grid is None else grid
    if grid is not None and not isinstance(grid, int | np.integer):
        values = _listed_values(name, grid, low, high, continuous)
    elif not math.isfinite(low) or not math.isfinite(high):
        raise ValueError(f"effectors need finite bounds on a Box action space, or settings= for {name!r}")
    elif grid is None and low < 0 < high:  # small pushes need finer steps than large ones
        steps = np.linspace(0, 1, _EACH_SIDE + 1) ** 2
        values = np.concatenate([low * steps, high * steps])
    else:
        check_integer("settings", _EVEN_SETTINGS if grid is None else grid, 2, MAX_SETTINGS)
        values = np.linspace(low, high, grid or _EVEN_SETTINGS)
    values = np.unique((values if continuous else values.round()).astype(leaf.dtype) + 0)
    # The shortest digits that give the same number, so that a float32 0.16 prints as it was meant.
    sent = tuple(float(str(value)) if continuous else int(value) for value in values)
    return Effector(name=name, values=sent, continuous=continuous)


def _listed_values(name: str, grid: Any, low: float, high: float, continuous: bool) -> Any:
    try:
        values = np.asarray_chkfinite(grid, dtype=np.float64)
    except (TypeError, ValueError):
        values = np.zeros(0)
    slack = 1e-7 * np.abs(values)  # a float32 bound is not quite the number that was written
    if values.ndim != 1 or not len(values) or (values + slack < low).any() or (values - slack > high).any():
        raise ValueError(
            f"the settings of {name!r} must be numbers from {low:g} to {high:g}, not {grid!r:.80}"
        )
    if not continuous and (values != values.round()).any():
        raise ValueError(f"the settings of {name!r} must be whole numbers, not {grid!r:.80}")
    return values.clip(low, high)


def _named(effectors: Effectors, given: EffectorSettings, found: EffectorSettings) -> Effectors:
    mine, theirs, parts = given.action_names, found.action_names, effectors.parts
    if isinstance(mine, Mapping):
        check_names("effector", mine, [part.name for part in parts])
    elif mine is not None or not isinstance(theirs, Mapping):
        names = choose_names("action_names", mine, theirs, effectors.combinations)
        if len(parts) > 1:
            return replace(effectors, combination_names=names)
        return replace(effectors, parts=(replace(parts[0], names=names),))
    words = [by_part if isinstance(by_part, Mapping) else {} for by_part in (mine, theirs)]
    named = (
        replace(p, names=choose_names("action_names", words[0].get(p.name), words[1].get(p.name), p.size))
        for p in parts
    )
    return replace(effectors, parts=tuple(named))
