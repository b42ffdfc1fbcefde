"""From spaces and the user's options to what a learner starts with."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from gymnasium import Space

from ga.support.checks import check_integer, from_options
from lcs.detectors.labels import Labels, find_labels
from lcs.detectors.spaces import DetectorSettings, build_detectors
from lcs.effectors.spaces import EffectorSettings, build_effectors
from lcs.learner import Equipment
from lcs.message_list import MAX_MEMORY, Body, Register
from lcs.training.environment import Env
from lcs.training.opening import is_copies

SETTINGS = (DetectorSettings, EffectorSettings)


def equip(
    env: Env | None,
    spaces: tuple[Any, Any],
    memory: int | str,
    feature_names: Any,
    options: Mapping[str, Any],
    *,
    lists_actions: bool,
) -> Equipment:
    """Build the body for an observation space and an action space. `env`, if any, may have names for it."""
    for name, space in zip(("observation_space", "action_space"), spaces, strict=True):
        if not isinstance(space, Space):
            found = f"{type(space).__module__}.{type(space).__name__}"
            raise ValueError(f"{name} is a {found}: build it from gymnasium.spaces instead")
    labels = Labels() if env is None else env.labels() if is_copies(env) else find_labels(env)
    settings = from_options(DetectorSettings, options)
    named = EffectorSettings(effector_names=labels.effectors, action_names=labels.actions)
    effectors = build_effectors(
        spaces[1], from_options(EffectorSettings, options), named, coarse=lists_actions
    )
    detectors = build_detectors(spaces[0], settings, labels, feature_names)
    body = Body(detectors, effectors, _registers(memory, lists_actions))
    return Equipment(body, settings.levels, may_remember=memory == "auto")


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
