"""A map of a policy: one effector's setting over two fields of the message list."""

from __future__ import annotations

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ga.support.checks import check_integer, check_names
from lcs.arrays import Floats, Ints
from lcs.auction.decision import Pooling
from lcs.detectors.features import Feature
from lcs.policy import Policy
from lcs.training.environment import Env, Recipe
from lcs.training.subject import Subject
from lcs.views.action_grid import ActionGrid
from lcs.views.axes import Axis, axis_of, readings_of
from lcs.views.maps import decide
from lcs.views.maze_map import MazeMap, could_be_maze, is_maze
from lcs.views.observations import reading
from lcs.views.playback import Visits, visit
from lcs.views.table import Rules, feature_weights

_SHORTLIST, _PROBES = 12, 200  # features, and messages on which each is tried
_FINE, _COARSE = 64, 14  # cells on an axis: where bred detectors cut across it, and where steps are counted
_MOST_HELD = 8
_FAITHFUL = 0.8  # the share of the steps played that a slice must get right, unless the user chose it


def policy_map(
    agent: Subject,
    x: str | None = None,
    y: str | None = None,
    *,
    at: Mapping[str, Any] | None = None,
    columns: int | None = None,
    effector: str | None = None,
    env: str | Recipe | Env | None = None,
) -> ActionGrid | MazeMap:
    """Map the action taken: over the agent's maze, or else over two features.

    A few episodes are played, if the environment is at hand, to find where the policy lives.

    Parameters
    ----------
    x, y
        Names of features or bred detectors. Default: those that change the action most often.
    at
        Values for other features, by name. Default: the usual ones.
    columns
        How many values of a single discrete feature go in a row.
    effector
        The part of the action to draw. Default: the first.
    env
        The environment, if it is not the agent's own or cannot be made from an id.
    """
    policy, at = replace(agent.policy, needs_mask=False), at or {}
    names, given = [feature.name for feature in policy.fields], [name for name in (x, y) if name]
    parts = [part.name for part in policy.effectors.parts]
    check_names("feature", [*given, *at], names)
    check_names("effector", [effector := effector or parts[0]], parts)
    if len({*given, *at}) < len(given) + len(at):
        raise ValueError("a feature can be on one axis, or held at a value, but not both")
    visits = None
    with suppress(*[ValueError] * (env is None)), agent.environment(env) as opened:
        if not (given or at or columns) and could_be_maze(policy) and is_maze(opened):
            return MazeMap(policy, opened.unwrapped)
        visits = visit(agent, opened)
    held = {names.index(name): _value(policy.fields[names.index(name)], value) for name, value in at.items()}
    chosen = [names.index(name) if name else None for name in (x, y)]
    survey = _Survey(policy, parts.index(effector), visits, held, [*held, *filter(None, chosen)])
    free = [place for place in survey.by_effect() if place not in (*chosen, *held)] if len(given) < 2 else []
    places = [free.pop(0) if place is None and free else place for place in chosen]
    return survey.draw([place for place in places if place is not None], columns)


class _Survey:
    """Asks a policy what one effector does where.

    A *point* has a reading for each feature and register. Bred detectors follow from those and from the
    past, so a map that depends on one directly is counted from the steps played instead.
    """

    def __init__(
        self, policy: Policy, part: int, visits: Visits | None, held: dict[int, float], named: list[int]
    ) -> None:
        self._policy, self._part, self._visits, self._held = policy, part, visits, held
        self._fields = policy.fields[: len(policy.fields) - len(policy.detectors.bred)]
        names_bred = any(place >= len(self._fields) for place in named)
        if names_bred and visits is None:
            raise ValueError("a map over a bred detector is drawn from play, so it needs the environment")
        self._counted = visits if names_bred or policy.detectors.remembers else None

    def by_effect(self) -> list[int]:
        """Rank the fields by how often a change in one changes the setting, the most tested first."""
        policy = self._visits.policy if self._visits else self._policy
        named = policy.offers[:, self._part] != policy.sizes[self._part] - 1
        weights = named * (policy.statistics["use"] + 1e-6)
        weights *= np.abs(policy.bids) if policy.pooling == Pooling.SUM else 1
        places: list[int] = np.argsort(-feature_weights(Rules(policy), weights), kind="stable").tolist()
        if self._counted:
            return places
        places, rng = [place for place in places if place < len(self._fields)], np.random.default_rng(0)
        if self._visits:
            points = rng.choice(self._visits.numbers[:, : len(self._fields)], _PROBES)
        else:
            points = np.column_stack([rng.choice(readings_of(feature), _PROBES) for feature in self._fields])
        settings, effects = self._settings(points), {}
        for place in places[: None if policy.detectors.bred and len(places) <= _PROBES else _SHORTLIST]:
            changed = points.copy()
            changed[:, place] = np.roll(points[:, place], 1)
            effects[place] = np.abs(self._settings(changed) - settings).sum()
        return sorted(places, key=lambda place: -effects.get(place, 0))

    def draw(self, places: list[int], columns: int | None) -> ActionGrid:
        if not places:
            raise ValueError("every feature is held at a value, so none is left to plot")
        feature = self._policy.fields[places[0]]
        wraps = len(places) == 1 and feature.thresholds is None and not self._counted
        if columns is not None and not wraps:
            raise ValueError("columns applies only to a policy over a single discrete feature")
        point = np.array([self._held.get(n, self._usual(n)) for n in range(len(self._fields))])
        if self._visits and (self._counted or (not wraps and self._misleads(self._visits, point, places))):
            settings, across, up, note = self._count(self._visits, places)
        else:
            settings, across, up = (
                self._page(point, places[0], columns) if wraps else self._slice(point, places)
            )
            note = self._holding({n: value for n, value in enumerate(point) if n not in places})
            note += " (at an episode's first step)" * self._policy.detectors.remembers
        return ActionGrid(settings, self._policy.effectors, self._part, (across, up), note.strip())

    def _misleads(self, visits: Visits, point: Floats, places: list[int]) -> bool:
        """Where features move together, such as hour and price, holding one shows states that never occur."""
        if self._held or len(places) == len(self._fields):
            return False
        played = visits.numbers[:, : len(self._fields)]
        sliced = np.where(np.isin(np.arange(len(point)), places), played, point)
        return bool(np.mean(self._settings(sliced) == self._settings(played)) < _FAITHFUL)

    def _slice(self, point: Floats, places: list[int]) -> tuple[Ints, Axis, Axis]:
        cells = _FINE if self._policy.detectors.bred else 1
        (across, readings), *rest = (axis_of(self._fields[n], self._seen(n), cells) for n in places)
        up, heights = rest[0] if rest else (_FLAT, point[places[:1]])
        rows = []
        for height in heights:
            point[places[-1]] = height
            rows.append(self._along(point, places[0], readings))
        return np.array(rows), across, up

    def _page(self, point: Floats, place: int, columns: int | None) -> tuple[Ints, Axis, Axis]:
        """Lay a single discrete feature out like a page: as a square if it makes one."""
        feature = self._fields[place]
        size, side = feature.size, math.isqrt(feature.size)
        columns = columns or (side if side * side == size > 1 and side <= 32 else min(20, size))
        check_integer("columns", columns, 1, size)
        settings = self._along(point, place, readings_of(feature))
        page = np.pad(settings, (0, -size % columns), constant_values=-1).reshape(-1, columns)
        starts, added = tuple(map(feature.label, range(0, size, columns))), tuple(map(str, range(columns)))
        across = Axis("added to the row's first value", np.arange(columns + 1.0), added)
        return page[::-1], across, Axis(feature.name, np.arange(len(page) + 1.0), starts[::-1])

    def _count(self, visits: Visits, places: list[int]) -> tuple[Ints, Axis, Axis, str]:
        """Give each cell the setting most often taken in it, in the steps on the levels that are held."""
        fields, steps = self._policy.fields, np.ones(len(visits.levels), np.bool_)
        for place, value in self._held.items():
            feature = fields[place]
            level = (
                value - feature.start if feature.thresholds is None else np.searchsorted(feature.cuts, value)
            )
            steps &= visits.levels[:, place] == level
        axes, cells = [_FLAT, _FLAT], np.zeros((2, steps.sum()), np.int64)
        for side, place in enumerate(places):
            axes[side], readings = axis_of(fields[place], visits.numbers[:, place], _COARSE, cut=False)
            cells[side] = np.searchsorted(readings[:-1] / 2 + readings[1:] / 2, visits.numbers[steps, place])
        counts = np.zeros((len(axes[1].edges) - 1, len(axes[0].edges) - 1, self._policy.sizes[self._part]))
        np.add.at(counts, (cells[1], cells[0], visits.settings[steps, self._part]), 1)
        note = f"What it did most often in {steps.sum():,} steps. {self._holding(self._held)}"
        return np.where(counts.any(axis=2), counts.argmax(axis=2), -1), axes[0], axes[1], note

    def _along(self, point: Floats, place: int, readings: Floats) -> Ints:
        points = np.tile(point, (len(readings), 1))
        points[:, place] = readings
        return self._settings(points)

    def _settings(self, points: Floats) -> Ints:
        features, bits = len(self._policy.detectors.features), np.zeros(len(points), np.int64)
        for register, messages in zip(self._policy.body.registers, points[:, features:].T, strict=True):
            bits = bits << register.bits | messages.astype(np.int64)
        return decide(self._policy, points[:, :features], bits)[0][:, self._part].astype(np.int64)

    def _seen(self, place: int) -> Floats | None:
        return self._visits.numbers[:, place] if self._visits else None

    def _usual(self, place: int) -> float:
        """Return the median or commonest value seen; failing that, the middle level or the first value."""
        feature, seen = self._fields[place], self._seen(place)
        if seen is None:
            return float(readings_of(feature)[0 if feature.thresholds is None else (feature.size - 1) // 2])
        if feature.thresholds is None:
            return float(feature.start + np.bincount((seen - feature.start).astype(np.int64)).argmax())
        return float(np.sort(seen)[len(seen) // 2])

    def _holding(self, values: dict[int, float]) -> str:
        held = [_word(self._policy.fields[place], value) for place, value in values.items()]
        more = f" and {len(held) - _MOST_HELD:,} more" if len(held) > _MOST_HELD else ""
        return f"With {', '.join(held[:_MOST_HELD])}{more}" if held else ""


_FLAT = Axis("", np.array([0.0, 1.0]), ("",))  # the second axis of a map over one field


def _value(feature: Feature, given: Any) -> float:
    value = reading(feature, str(given))
    if feature.thresholds is None and value not in readings_of(feature):
        ends = f"{feature.label(0)} to {feature.label(feature.size - 1)}"
        raise ValueError(f"{feature.name!r} takes the values {ends}, not {given!r}")
    return value


def _word(feature: Feature, value: float) -> str:
    text = feature.label(int(value) - feature.start) if feature.thresholds is None else f"{value:z.4g}"
    return f"{feature.name} = {text}"
