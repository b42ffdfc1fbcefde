"""Fitting a rule file's words and settings to those of an environment, or of an agent."""

from dataclasses import replace

from lcs.detectors.detection import Detectors
from lcs.effectors.parts import Effector, Effectors
from lcs.message_list import Body
from lcs.training.environment import Env


def spaces_of(env: Env) -> tuple[Detectors, Effectors]:
    """Take the words from an environment. A continuous effector has few settings until the rules add more."""
    from lcs.detectors.labels import find_labels  # imports Gymnasium, which most files do not need
    from lcs.detectors.spaces import DetectorSettings, build_detectors
    from lcs.effectors.spaces import EffectorSettings, build_effectors

    labels = find_labels(env)
    found = EffectorSettings(effector_names=labels.effectors, action_names=labels.actions)
    effectors = build_effectors(env.action_space, EffectorSettings(), found, coarse=True)
    return build_detectors(env.observation_space, DetectorSettings(), labels, None), effectors


def in_file_words(body: Body, detectors: Detectors, effectors: Effectors) -> Body:
    """Give an agent's body the names and the settings that a file declares."""
    own = body.effectors
    fits = detectors.layout == body.detectors.layout and effectors.layout == own.layout
    if not (fits and all(map(_can_send, own.parts, effectors.parts))):
        raise ValueError("it is for other observations or actions than this environment's")
    parts = tuple(
        replace(a, continuous=b.continuous) for a, b in zip(effectors.parts, own.parts, strict=True)
    )
    effectors = replace(effectors, parts=parts, dtypes=own.dtypes)
    return replace(body, detectors=_renamed(body.detectors, detectors), effectors=effectors)


def in_own_words(body: Body, own: Body) -> Body:
    """Give back the agent's names. A part with other settings than the agent's keeps its names for them."""
    pairs = list(zip(own.effectors.parts, body.effectors.parts, strict=True))
    effectors = own.effectors
    if any(mine.values != other.values for mine, other in pairs):
        parts = (
            mine if mine.values == other.values else replace(other, name=mine.name) for mine, other in pairs
        )
        effectors = replace(body.effectors, parts=tuple(parts))
    return replace(body, detectors=_renamed(body.detectors, own.detectors), effectors=effectors)


def _can_send(own: Effector, other: Effector) -> bool:
    if own.continuous:
        return own.values[0] <= other.values[0] and other.values[-1] <= own.values[-1]
    same_ends = (own.values[0], own.values[-1]) == (other.values[0], other.values[-1])
    return same_ends and set(other.values) <= set(own.values)


def _renamed(detectors: Detectors, words: Detectors) -> Detectors:
    features = (
        replace(feature, name=other.name, value_names=other.value_names if other.size == feature.size else ())
        for feature, other in zip(detectors.features, words.features, strict=True)
    )
    return replace(detectors, features=tuple(features))
