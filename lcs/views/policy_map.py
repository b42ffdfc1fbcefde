"""A slice through a policy: the action over two features, with the others held still."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ga.support.checks import check_integer, check_names
from lcs.analysis.rules import RuleSet
from lcs.arrays import Floats, Ints
from lcs.auction.decision import Pooling
from lcs.detectors.features import Feature
from lcs.policy import Policy
from lcs.population.store import ANY_OFFER
from lcs.training.environment import Env, Recipe
from lcs.training.subject import Subject
from lcs.views.action_grid import ActionGrid, Axis
from lcs.views.maze_map import MazeMap, could_be_maze, is_maze
from lcs.views.observations import reading
from lcs.views.summary import feature_weights

_MOST_LEVELS = 256  # on an axis; a discrete feature with more is sampled
_SHORTLIST, _PROBES = 12, 200  # features, and messages on which each is tried


def policy_map(
    agent: Subject,
    x: str | None = None,
    y: str | None = None,
    *,
    at: Mapping[str, Any] | None = None,
    columns: int | None = None,
    env: str | Recipe | Env | None = None,
) -> ActionGrid | MazeMap:
    """Map the action taken, with no mask: over the agent's maze, or else over two features.

    Parameters
    ----------
    x, y
        Features' names. Default: those that change the action most often.
    at
        Values for other features, by name. Default: a measured feature's middle level, or a discrete
        one's first.
    columns
        How many values of a single discrete feature go in a row.
    env
        The maze, if it is not the agent's own or cannot be made from an id.
    """
    policy = agent.policy
    if not (x or y or at or columns) and could_be_maze(policy) and (env is not None or agent.recipe):
        with agent.environment(env) as opened:
            if is_maze(opened):
                return MazeMap(policy, opened.unwrapped)
    names, given = [feature.name for feature in policy.fields], [name for name in (x, y) if name]
    check_names("feature", [*given, *(at or ())], names)
    if len({*given, *(at or ())}) < len(given) + len(at or ()):
        raise ValueError("a feature can be on one axis, or held at a value, but not both")
    point = np.array([_held(policy, place, at or {}) for place in range(len(names))])
    free = (
        [place for place in _by_effect(policy) if names[place] not in (*given, *(at or ()))]
        if len(given) < 2
        else []
    )
    places = [names.index(name) if name else free.pop(0) if free else None for name in (x, y)]
    return _slice(policy, point, [place for place in places if place is not None], columns)


def _slice(policy: Policy, point: Floats, places: list[int], columns: int | None) -> ActionGrid:
    if not places:
        raise ValueError("every feature is held at a value, so none is left to plot")
    features = [policy.fields[place] for place in places]
    wraps = len(places) == 1 and features[0].thresholds is None
    if columns is not None and not wraps:
        raise ValueError("columns applies only to a policy over a single discrete feature")
    held = [
        _word(feature, point[place]) for place, feature in enumerate(policy.fields) if place not in places
    ]
    if wraps:
        return _wrapped(policy, point, places[0], columns, held)
    (across, readings), *rest = map(_axis, features)
    up, heights = rest[0] if rest else (Axis("", np.array([0.0, 1.0]), ("",)), point[places[:1]])
    rows = []
    for height in heights:
        point[places[-1]] = height
        rows.append(_actions(policy, point, places[0], readings))
    return ActionGrid(np.array(rows), policy.effectors.names, across, up, held)


def _wrapped(policy: Policy, point: Floats, place: int, columns: int | None, held: list[str]) -> ActionGrid:
    """Lay a single discrete feature out like a page: as a square if it makes one."""
    feature = policy.fields[place]
    side = math.isqrt(feature.size)
    columns = columns or (side if side * side == feature.size > 1 and side <= 32 else min(20, feature.size))
    check_integer("columns", columns, 1, feature.size)
    actions = _actions(policy, point, place, _readings(feature))
    page = np.pad(actions, (0, -feature.size % columns), constant_values=-1).reshape(-1, columns)
    starts = tuple(map(feature.label, range(0, feature.size, columns)))
    across = Axis("added to the row's first value", np.arange(columns + 1.0), tuple(map(str, range(columns))))
    up = Axis(feature.name, np.arange(len(page) + 1.0), starts[::-1])
    return ActionGrid(page[::-1], policy.effectors.names, across, up, held)


def _actions(policy: Policy, point: Floats, place: int, readings: Floats) -> Ints:
    points = np.tile(point, (len(readings), 1))
    points[:, place] = readings
    return _decide(policy, points)


def _decide(policy: Policy, points: Floats) -> Ints:
    """Return the action for each row of readings, which end with any internal message."""
    internal = points[:, -1].astype(np.int64) if policy.memory else np.array(0)
    return policy.auctioneer.offers(points[:, : len(policy.detectors.features)], internal) >> policy.memory


def _edges(feature: Feature) -> Floats:
    """Bound a measured feature's levels. The outer ones are endless, and are drawn like their neighbours."""
    cuts = np.array(feature.thresholds or [0.0])
    gaps = np.diff(cuts) if len(cuts) > 1 else [abs(cuts[0]) or 1.0]
    reach = max(gaps[0], gaps[-1], np.ptp(cuts) / 10)
    return np.concatenate([[cuts[0] - reach], feature.thresholds or (), [cuts[-1] + reach]])


def _readings(feature: Feature) -> Floats:
    """Return a reading on each level."""
    if feature.thresholds is None:
        return feature.start + np.arange(feature.size, dtype=np.float64)
    edges = _edges(feature)
    return np.array(feature.values) if feature.values else edges[:-1] / 2 + edges[1:] / 2


def _axis(feature: Feature) -> tuple[Axis, Floats]:
    if feature.thresholds is not None and not feature.values:
        return Axis(feature.name, _edges(feature)), _readings(feature)
    levels = np.linspace(0, feature.size - 1, min(feature.size, _MOST_LEVELS)).round().astype(int)
    labels = tuple(map(feature.label, levels.tolist()))
    return Axis(feature.name, np.arange(len(levels) + 1.0), labels), _readings(feature)[levels]


def _held(policy: Policy, place: int, at: Mapping[str, Any]) -> float:
    feature = policy.fields[place]
    if feature.name not in at:
        return float(_readings(feature)[0 if feature.thresholds is None else (feature.size - 1) // 2])
    value = reading(feature, str(at[feature.name]))
    if feature.thresholds is None and value not in _readings(feature):
        ends = f"{feature.label(0)} to {feature.label(feature.size - 1)}"
        raise ValueError(f"{feature.name!r} takes the values {ends}, not {at[feature.name]!r}")
    return value


def _word(feature: Feature, value: float) -> str:
    text = feature.label(int(value) - feature.start) if feature.thresholds is None else f"{value:z.4g}"
    return f"{feature.name} = {text}"


def _by_effect(policy: Policy) -> list[int]:
    """Rank the fields by how often a change in one changes the action, trying those most tested first."""
    weights = (policy.offers != ANY_OFFER) * (policy.statistics["use"] + 1e-6)
    tested = feature_weights(
        RuleSet(policy), weights * np.abs(policy.bids) if policy.pooling == Pooling.SUM else weights
    )
    places, rng = np.argsort(-tested, kind="stable").tolist(), np.random.default_rng(0)
    points = np.column_stack([rng.choice(_readings(feature), _PROBES) for feature in policy.fields])
    actions, effects = _decide(policy, points), {}
    for place in places[:_SHORTLIST]:
        changed = points.copy()
        changed[:, place] = np.roll(points[:, place], 1)
        effects[place] = np.count_nonzero(_decide(policy, changed) != actions)
    return sorted(places, key=lambda place: -effects.get(place, 0))
