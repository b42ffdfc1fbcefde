"""Reading an observation, a state or a mask that a person has typed."""

import functools
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ga.support.checks import check_names
from lcs.detectors.detection import Detectors
from lcs.detectors.features import Feature
from lcs.effectors import Effectors
from lcs.masks import MASK_NAMES
from lcs.message_list import Interface
from lcs.policy import Policy
from lcs.views.explanation import Explanation, explain_readings

_SEPARATORS = re.compile(r"[\s,\[\]()]+")


def explain_typed(policy: Policy, words: Sequence[str], state: str | None, mask: str | None) -> Explanation:
    """Explain an observation from the command line. Without a `mask`, one inside the observation holds."""
    readings = _parse_observation(policy.detectors.features, words)
    flags = _mask_among(policy.detectors, readings) if mask is None else _parse_mask(policy.effectors, mask)
    return explain_readings(
        policy, readings, None if state is None else _parse_state(policy.interface, state), flags
    )


def _parse_observation(features: Sequence[Feature], words: Sequence[str]) -> list[float]:
    """Read one number a feature: from values in order, from a string of bits, or from NAME=VALUE pairs."""
    if all("=" in word for word in words):
        given = {name.strip(): text.strip() for name, _, text in (word.rpartition("=") for word in words)}
        check_names("feature", given, [feature.name for feature in features])
        if missing := [feature.name for feature in features if feature.name not in given]:
            raise ValueError(f"the observation has no value for {missing[0]!r}")
        return [reading(feature, given[feature.name]) for feature in features]
    texts = list(words) if len(words) == len(features) > 1 else _split_values(" ".join(words), len(features))
    if len(texts) != len(features):
        names = ", ".join(feature.name for feature in features[:8]) + ", …" * (len(features) > 8)
        raise ValueError(f"the observation needs {len(features):,} values, not {len(texts):,}: {names}")
    return [reading(feature, text.strip(" ,[]()")) for feature, text in zip(features, texts, strict=True)]


def _parse_state(interface: Interface, text: str) -> Any:
    """Read the registers' bits or, where detectors remember, the numbers of a whole state."""
    if not interface.needs_state:
        raise ValueError("this agent has no memory, so it takes no --state")
    if interface.detectors.remembers:
        try:
            return np.array(_split_values(text), np.float64)
        except ValueError:
            raise ValueError(f"--state takes the numbers that --json gives as state, not {text!r}") from None
    if len(bits := text.replace(" ", "")) != interface.memory or bits.strip("01"):
        raise ValueError(f"--state takes bits like {'0' * interface.memory}, not {text!r}")
    return int(bits, 2)


def _parse_mask(effectors: Effectors, text: str) -> Any:
    """Read a flag for each action, or for each setting of each part with "/" between the parts."""
    sizes = effectors.sizes
    pieces = _SEPARATORS.sub("", text).split("/")
    flags = [np.array(list(piece)) == "1" for piece in pieces]
    lengths = tuple(map(len, pieces))
    if not "".join(pieces).strip("01"):
        if lengths == (effectors.combinations,):
            return flags[0].reshape(sizes)
        if lengths == sizes:
            # Joined end to end, the pieces may be as long as a mask over combinations, and pass for one.
            is_clear = sum(sizes) != effectors.combinations
            return np.concatenate(flags) if is_clear else functools.reduce(np.logical_and.outer, flags)
    wanted = f"each of {sizes[0]} actions" if len(sizes) == 1 else "each setting, with / between the parts"
    raise ValueError(f"--mask takes a 0 or 1 for {wanted}, not {text!r}")


def _mask_among(detectors: Detectors, readings: Sequence[float]) -> Any:
    """Return the mask that is part of an observation, or None."""
    first = 0
    for key, part in detectors.layout.parts:
        if key in MASK_NAMES:
            return np.reshape(readings[first : first + part.size], part.shape or -1)
        first += part.size
    return None


def _split_values(text: str, wanted: int = 0) -> list[str]:
    """Split a list at commas, spaces and brackets, or else into bits if that gives as many as wanted."""
    parts = [part for part in _SEPARATORS.split(text) if part]
    bits = "".join(parts)
    return list(bits) if len(bits) == wanted and not bits.strip("01") else parts


def reading(feature: Feature, value: str) -> float:
    """Turn a number, or the name of one of the feature's values, into a reading."""
    if value in feature.value_names:
        return float(feature.start + feature.value_names.index(value))
    try:
        return float({"true": 1, "false": 0}.get(value.lower(), value))
    except ValueError:
        wanted = f"one of {', '.join(feature.value_names[:12])}" if feature.value_names else "a number"
        raise ValueError(f"{feature.name!r} must be {wanted}, not {value!r}") from None
