"""Building detectors and effectors from Gymnasium's spaces, and from what the user says of them."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import gymnasium
import numpy as np
from gymnasium import Space, spaces

from ga.support.checks import check_integer, check_names, from_options
from lcs.detectors.detection import Detectors, check_feature_count, check_total_levels
from lcs.detectors.features import MAX_THRESHOLDS, Feature
from lcs.detectors.layout import Layout, default_name
from lcs.effectors import (
    MAX_SETTINGS,
    UNNAMED,
    Effector,
    Effectors,
    check_effector_count,
    check_settings,
)
from lcs.labels import Labels, choose_names
from lcs.learner import LearnerSpec
from lcs.message_list import MAX_MEMORY, Interface, Register

_ARRAYS = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


@dataclass(frozen=True, kw_only=True)
class DetectorSettings:
    """What a user may say of the features. A name such as "image" also stands for "image[0,1]".

    Attributes
    ----------
    keys
        The keys of a Dict observation to read, with "outer.inner" for a nested one. Default: all.
    ranges
        (low, high) by name: `levels` equal steps, instead of calibration.
    thresholds
        Rising thresholds by name, instead of calibration.
    categorical
        Names of Box features whose values are codes, not quantities.
    levels
        The most levels that calibration gives a Box feature.
    """

    keys: Sequence[str] | None = None
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    thresholds: Mapping[str, Sequence[float]] = field(default_factory=dict)
    categorical: Collection[str] = ()
    levels: int = 48

    def __post_init__(self) -> None:
        check_integer("levels", self.levels, 2, MAX_THRESHOLDS + 1)
        for name in ("ranges", "thresholds"):
            if not isinstance(getattr(self, name), Mapping):
                raise ValueError(f"{name} must map features' names to numbers, not {getattr(self, name)!r}")
        for name, names in (("keys", self.keys or ()), ("categorical", self.categorical)):
            if isinstance(names, str) or not isinstance(names, Collection):
                raise ValueError(f"{name} must be a list of names, not {names!r}")


def build_detectors(
    space: spaces.Space[Any], settings: DetectorSettings, labels: Labels, given: Any
) -> Detectors:
    """The user's `given` names come before `labels`, which are those that an environment gave."""
    if settings.keys is not None:
        check_names("observation key", settings.keys, list(_dict_keys(space, "")))
    layout = _layout(space, "observation", settings.keys)
    check_feature_count(layout.size)
    names = choose_names("feature_names", given, labels.features, layout.size)
    names = names or tuple(default_name(path, "obs") for path in layout.paths())
    known = dict.fromkeys(group for name in names for group in _groups(name))
    check_names("feature", [*settings.ranges, *settings.thresholds, *settings.categorical], known)
    features = [
        replace(_customised(_feature(name, values, labels), settings), single=single)
        for name, (values, single) in zip(names, _value_ranges(space, layout), strict=True)
    ]
    check_total_levels(sum(settings.levels if f.calibrates else f.size for f in features))
    return Detectors(tuple(features), layout)


def _fits_observations(detectors: Detectors, space: spaces.Space[Any]) -> bool:
    try:
        found = list(_value_ranges(space, detectors.layout))
    except (KeyError, IndexError, TypeError):
        found = []
    return len(found) == len(detectors.features) and all(
        feature.thresholds is not None or values == range(feature.start, feature.start + feature.size)
        for feature, (values, _) in zip(detectors.features, found, strict=True)
    )


def _dict_keys(space: spaces.Space[Any], prefix: str) -> Iterator[str]:
    if isinstance(space, spaces.Dict):
        for key, part in space.items():
            yield f"{prefix}{key}"
            yield from _dict_keys(part, f"{prefix}{key}.")


def _layout(
    space: spaces.Space[Any], role: str, keys: Sequence[str] | None = None, prefix: str = ""
) -> Layout:
    if isinstance(space, _ARRAYS):
        return Layout(tuple(map(int, space.shape or ())))
    if isinstance(space, spaces.Tuple) and len(space):
        return Layout(
            parts=tuple(enumerate(_layout(part, role, None, prefix) for part in space)), is_tuple=True
        )
    if isinstance(space, spaces.Dict) and len(space):
        parts = []
        for key, part in space.items():
            name = f"{prefix}{key}"
            if keys is None or name in keys:
                parts.append((key, _layout(part, role, None, f"{name}.")))
            elif any(chosen.startswith(f"{name}.") for chosen in keys):
                parts.append((key, _layout(part, role, keys, f"{name}.")))
        return Layout(parts=tuple(parts)) if parts else Layout((0,))
    advice = f"; leave out {prefix[:-1]!r} by listing the others in keys=" * (
        role == "observation" and bool(prefix)
    )
    raise ValueError(f"rules cannot use a {type(space).__name__} {role} space{advice}")


def _value_ranges(space: Any, layout: Layout) -> Iterator[tuple[range | None, bool]]:
    """Yield the values that each feature can take, or None if it is measured; and whether it is a float32."""
    if layout.parts:
        for key, part in layout.parts:
            yield from _value_ranges(space[key], part)
    elif space.shape == layout.shape:
        is_measured = isinstance(space, spaces.Box) and space.dtype != bool
        for place in range(layout.size):
            low, high = (0, 0) if is_measured else _ends(space, place)
            yield None if is_measured else range(low, high + 1), space.dtype == np.float32


def _groups(name: str) -> tuple[str, str]:
    return name, str(name).partition("[")[0]


def _feature(name: str, values: range | None, labels: Labels) -> Feature:
    if values is None:
        return Feature(name=name, size=1, thresholds=(), ordered=True, calibrates=True)
    value_names = choose_names("value_names", None, labels.values.get(name), len(values))
    return Feature(name=name, size=len(values), start=values.start, value_names=value_names)


def _customised(feature: Feature, settings: DetectorSettings) -> Feature:
    for group in _groups(feature.name):
        if group in settings.thresholds:
            cuts = _numbers(f"the thresholds of {group!r}", settings.thresholds[group])
        elif group in settings.ranges:
            ends = _numbers(f"the range of {group!r}", settings.ranges[group])
            if len(ends) != 2 or ends[0] >= ends[1]:
                raise ValueError(
                    f"the range of {group!r} must be (low, high), not {settings.ranges[group]!r}"
                )
            cuts = [float(f"{cut:.12g}") for cut in np.linspace(ends[0], ends[1], settings.levels + 1)[1:-1]]
        elif group in settings.categorical:
            return replace(feature, ordered=False)
        else:
            continue
        return Feature(name=feature.name, size=len(cuts) + 1, thresholds=tuple(cuts), ordered=True)
    return feature


def _numbers(what: str, given: Any) -> list[float]:
    try:
        return [float(number) for number in np.asarray_chkfinite(given, dtype=np.float64)]
    except (TypeError, ValueError):
        raise ValueError(f"{what} must be a list of finite numbers, not {given!r}") from None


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
    layout = _layout(space, "action")
    check_effector_count(layout.size)
    numbers = _places(space)
    names = _part_names(layout, given, found)
    grids = given.settings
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
    return _named(Effectors(parts, layout, tuple(leaf.dtype.name for leaf in _leaves(space))), given, found)


def _fits_actions(effectors: Effectors, space: spaces.Space[Any]) -> bool:
    fits = _layout(space, "action") == effectors.layout
    for part, (leaf, place) in zip(effectors.parts, _places(space), strict=True) if fits else ():
        low, high = _ends(leaf, place)
        if isinstance(leaf, spaces.Box):
            least = part.values[0]
            most = part.values[-1]
            if leaf.dtype.kind == "f":  # rounded as the bounds were
                least, most = np.array([least, most]).astype(leaf.dtype)
            fits &= bool(low <= least and most <= high) and (leaf.dtype.kind == "f" or not part.continuous)
        else:
            fits &= part.size == high - low + 1 and part.values == tuple(range(low, high + 1))
    return fits


def _places(space: Any) -> list[tuple[Any, int]]:
    """Return each number of a space, as its array's space and its place in that array."""
    return [(leaf, place) for leaf in _leaves(space) for place in range(math.prod(leaf.shape))]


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
    values = np.zeros(0)
    with suppress(ValueError):
        values = np.array(_numbers(name, grid))
    slack = 1e-7 * np.abs(values)  # a float32 bound is not quite the number that was written
    if not len(values) or (values + slack < low).any() or (values - slack > high).any():
        raise ValueError(
            f"the settings of {name!r} must be numbers from {low:g} to {high:g}, not {grid!r:.80}"
        )
    if not continuous and (values != values.round()).any():
        raise ValueError(f"the settings of {name!r} must be whole numbers, not {grid!r:.80}")
    return values.clip(low, high)


def _named(effectors: Effectors, given: EffectorSettings, found: EffectorSettings) -> Effectors:
    mine = given.action_names
    theirs = found.action_names
    parts = effectors.parts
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


SETTINGS = (DetectorSettings, EffectorSettings)


def build_spec(
    labels: Labels,
    both: tuple[Any, Any],
    memory: int | str,
    feature_names: Any,
    options: Mapping[str, Any],
    *,
    lists_actions: bool,
) -> LearnerSpec:
    """Build the interface for an observation space and an action space."""
    for name, space in zip(("observation_space", "action_space"), both, strict=True):
        if not isinstance(space, Space):
            found = f"{type(space).__module__}.{type(space).__name__}"
            raise ValueError(f"{name} is a {found}: build it from gymnasium.spaces instead")
    settings = from_options(DetectorSettings, options)
    named = EffectorSettings(effector_names=labels.effectors, action_names=labels.actions)
    effectors = build_effectors(both[1], from_options(EffectorSettings, options), named, coarse=lists_actions)
    detectors = build_detectors(both[0], settings, labels, feature_names)
    interface = Interface(detectors, effectors, _registers(memory, lists_actions))
    return LearnerSpec(interface, settings.levels, may_remember=memory == "auto")


def check_fit(interface: Interface, env: gymnasium.Env[Any, Any]) -> None:
    """Refuse an environment with other spaces than those that the interface was built for."""
    if not _fits_observations(interface.detectors, env.observation_space):
        raise ValueError(f"this agent was not made for the observation space {env.observation_space!s:.120}")
    if not _fits_actions(interface.effectors, env.action_space):
        raise ValueError(f"this agent was not made for the action space {env.action_space!s:.120}")


def _registers(memory: int | str, lists_actions: bool) -> tuple[Register, ...]:
    if memory == "auto" and not lists_actions:
        return ()
    if isinstance(memory, str):
        auto = "" if lists_actions else ', or "auto"'
        raise ValueError(f"memory must be a number of bits from 0 to {MAX_MEMORY}{auto}, not {memory!r}")
    check_integer("memory", memory, 0, MAX_MEMORY)
    if lists_actions:
        return (Register(int(memory)),) if memory else ()
    return (Register(1, stays=True),) * memory
