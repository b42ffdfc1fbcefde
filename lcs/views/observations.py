"""Reading an observation that a person has typed."""

import re
from collections.abc import Sequence

from ga.support.checks import check_names
from lcs.detectors.features import Feature

_SEPARATORS = re.compile(r"[\s,\[\]()]+")


def parse_observation(features: Sequence[Feature], words: Sequence[str]) -> list[float]:
    """Read one number a feature: from values in order, from a string of bits, or from NAME=VALUE pairs."""
    if all("=" in word for word in words):
        given = {name.strip(): text.strip() for name, _, text in (word.rpartition("=") for word in words)}
        check_names("feature", given, [feature.name for feature in features])
        if missing := [feature.name for feature in features if feature.name not in given]:
            raise ValueError(f"the observation has no value for {missing[0]!r}")
        return [reading(feature, given[feature.name]) for feature in features]
    texts = list(words) if len(words) == len(features) > 1 else split_values(" ".join(words), len(features))
    if len(texts) != len(features):
        names = ", ".join(feature.name for feature in features[:8]) + ", …" * (len(features) > 8)
        raise ValueError(f"the observation needs {len(features):,} values, not {len(texts):,}: {names}")
    return [reading(feature, text.strip(" ,[]()")) for feature, text in zip(features, texts, strict=True)]


def split_values(text: str, wanted: int) -> list[str]:
    """Split a list at commas, spaces and brackets, or else into bits if that gives as many as wanted."""
    parts = [part for part in _SEPARATORS.split(text) if part]
    bits = "".join(parts)
    return list(bits) if len(bits) == wanted and not bits.strip("01") else parts


def reading(feature: Feature, value: str | float) -> float:
    """Turn a number, or the name of one of the feature's values, into a reading."""
    if value in feature.value_names:
        return float(feature.start + feature.value_names.index(value))
    try:
        return float({"true": 1, "false": 0}.get(str(value).lower(), value))
    except (TypeError, ValueError):
        wanted = f"one of {', '.join(feature.value_names[:12])}" if feature.value_names else "a number"
        raise ValueError(f"{feature.name!r} must be {wanted}, not {value!r}") from None
