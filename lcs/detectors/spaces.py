"""Building detectors from a Gymnasium observation space, and from what the user says of the features."""

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from gymnasium import spaces

from ga.support.checks import check_integer, check_names
from lcs.detectors.detection import Detectors, check_feature_count, check_total_levels
from lcs.detectors.features import MAX_THRESHOLDS, Feature
from lcs.detectors.labels import Labels, choose_names
from lcs.detectors.layout import Layout, default_name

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
    layout = _layout(space, "", settings.keys)
    check_feature_count(layout.size)
    names = choose_names("feature_names", given, labels.features, layout.size)
    names = names or tuple(default_name(path, "obs") for path in layout.paths())
    _check_features_named(settings, names)
    features = [
        replace(_customised(_feature(name, values, labels), settings), single=single)
        for name, (values, single) in zip(names, _value_ranges(space, layout), strict=True)
    ]
    check_total_levels(sum(settings.levels if f.calibrates else f.size for f in features))
    return Detectors(tuple(features), layout)


def _check_features_named(settings: DetectorSettings, names: Sequence[str]) -> None:
    known = dict.fromkeys(group for name in names for group in _groups(name))
    check_names("feature", [*settings.ranges, *settings.thresholds, *settings.categorical], known)


def unmet_settings(
    settings: DetectorSettings, detectors: Detectors, space: spaces.Space[Any], may_gain: bool
) -> Iterator[str]:
    """Yield, in words, each part of the detectors that these settings would have built otherwise.

    With `may_gain`, a feature may have further thresholds, as it does after a file of first rules.
    """
    _check_features_named(settings, [feature.name for feature in detectors.features])
    if settings.keys is not None and _layout(space, "", settings.keys) != detectors.layout:
        yield "other keys"
    for feature in detectors.features:
        wanted = replace(_customised(feature, settings), single=feature.single)
        gained = (
            may_gain
            and not feature.calibrates
            and set(wanted.thresholds or ()) < set(feature.thresholds or ())
        )
        if wanted != feature and not gained:
            yield f"another detector for {feature.name!r}"


def check_fit(detectors: Detectors, space: spaces.Space[Any]) -> None:
    """Refuse an observation space other than the one that the detectors were built for."""
    try:
        found = list(_value_ranges(space, detectors.layout))
    except (KeyError, IndexError, TypeError):
        found = []
    fits = len(found) == len(detectors.features) and all(
        feature.thresholds is not None or values == range(feature.start, feature.start + feature.size)
        for feature, (values, _) in zip(detectors.features, found, strict=True)
    )
    if not fits:
        raise ValueError(f"this agent was not made for the observation space {space!s:.120}")


def _dict_keys(space: spaces.Space[Any], prefix: str) -> Iterator[str]:
    if isinstance(space, spaces.Dict):
        for key, part in space.items():
            yield f"{prefix}{key}"
            yield from _dict_keys(part, f"{prefix}{key}.")


def _layout(space: spaces.Space[Any], prefix: str, keys: Sequence[str] | None) -> Layout:
    if isinstance(space, _ARRAYS):
        return Layout(tuple(map(int, space.shape or ())))
    if isinstance(space, spaces.Tuple) and len(space):
        return Layout(parts=tuple(enumerate(_layout(part, prefix, None) for part in space)), is_tuple=True)
    if isinstance(space, spaces.Dict) and len(space):
        parts = []
        for key, part in space.items():
            name = f"{prefix}{key}"
            if keys is None or name in keys:
                parts.append((key, _layout(part, f"{name}.", None)))
            elif any(chosen.startswith(f"{name}.") for chosen in keys):
                parts.append((key, _layout(part, f"{name}.", keys)))
        return Layout(parts=tuple(parts)) if parts else Layout((0,))
    place = f" at {prefix[:-1]!r}; leave it out by listing the others in keys=" if prefix else ""
    raise ValueError(f"detectors cannot read a {type(space).__name__} observation space{place}")


def _value_ranges(space: Any, layout: Layout) -> Iterator[tuple[range | None, bool]]:
    """Yield the values that each feature can take, or None if it is measured; and whether it is a float32."""
    if layout.parts:
        for key, part in layout.parts:
            yield from _value_ranges(space[key], part)
    elif space.shape == layout.shape:
        if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
            counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
            for start, count in zip(np.ravel(space.start).tolist(), np.ravel(counts).tolist(), strict=True):
                yield range(start, start + count), False
        else:
            is_binary = isinstance(space, spaces.MultiBinary) or space.dtype == bool
            yield from itertools.repeat(
                (range(2) if is_binary else None, space.dtype == np.float32), layout.size
            )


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
