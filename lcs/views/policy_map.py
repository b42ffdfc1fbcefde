"""A map of a policy: one effector's setting over two fields of the message list, or over a maze."""

from __future__ import annotations

import math
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ga.support.checks import check_integer, check_names
from lcs.arrays import Floats, Ints
from lcs.detectors.features import Feature
from lcs.policy import Policy, Pooling
from lcs.rules import field_weights, named_outputs
from lcs.training.environment import Source
from lcs.training.evaluation import Subject
from lcs.views.explanation import field_equals
from lcs.views.maps import ARROWS, ActionGrid, Axis, MazeMap, decide_rows, is_maze
from lcs.views.observations import reading
from lcs.views.playback import PlaySample, sample_play

_SHORTLIST = 12  # features that are tried as axes
_PROBES = 200  # messages on which each is tried
_FINE = 64  # cells on an axis, where bred detectors cut across it
_COARSE = 14  # cells on an axis, where steps are counted
_FAITHFUL = 0.8  # the share of the steps played that a slice must get right, unless the user chose it
_MOST_HELD = 8  # values that a note names
_MOST_LEVELS = 256  # on an axis; a discrete feature with more is sampled
_FEW_VALUES = 14  # up to here, each value has its label
_OUTLYING = 0.005  # the share of the values seen that an axis leaves out at each end
_MARGIN = 0.1  # of its span, which is added at each end
_FLAT = Axis.discrete("", "")  # the second axis of a map over one field


def policy_map(
    agent: Subject,
    x: str | None = None,
    y: str | None = None,
    *,
    at: Mapping[str, Any] | None = None,
    columns: int | None = None,
    effector: str | None = None,
    env: Source | None = None,
) -> ActionGrid | MazeMap:
    """Map the action taken: over the agent's maze, or else over two features.

    A few episodes are played, if the environment is at hand, to find the states that the policy visits.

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
    policy = replace(agent.policy, needs_mask=False)
    at = at or {}
    places = {feature.name: place for place, feature in enumerate(policy.fields)}
    parts = [part.name for part in policy.effectors.parts]
    named = [*filter(None, (x, y)), *at]
    check_names("feature", named, places)
    check_names("effector", [effector := effector or parts[0]], parts)
    if len(set(named)) < len(named):
        raise ValueError("a feature can be on one axis, or held at a value, but not both")
    fits_maze = policy.effectors.sizes == (len(policy.detectors.features),) == (len(ARROWS),)
    sample = None
    with suppress(ValueError) if env is None else nullcontext(), agent.environment(env) as opened:
        if not (named or columns) and fits_maze and is_maze(opened):
            return MazeMap(policy, opened.unwrapped)
        sample = sample_play(agent, opened)
    names_bred = any(policy.fields[places[name]].formula for name in named)
    if names_bred and not sample:
        raise ValueError("a map over a bred detector is drawn from play, so it needs the environment")
    held = {places[name]: _held_value(policy.fields[places[name]], value) for name, value in at.items()}
    mapper = _Mapper(policy, parts.index(effector), sample, held, names_bred or policy.detectors.remembers)
    free = iter([] if x and y else [name for name in mapper.by_effect() if name not in named])
    return mapper.grid([places[name] for given in (x, y) if (name := given or next(free, ""))], columns)


class _Mapper:
    """Asks a policy what one effector does where.

    A point has a reading for each feature and register. A slice varies one or two of them, and holds the
    others. Bred detectors cannot be set at will, since they follow from those and from the past. So a map
    that `needs_play` counts the settings taken in the sample instead.
    """

    def __init__(
        self, policy: Policy, part: int, sample: PlaySample | None, held: dict[int, float], needs_play: bool
    ) -> None:
        self._policy = policy
        self._part = part
        self._sample = sample
        self._held = held
        self._counts = bool(sample) and needs_play
        self._fields = [feature for feature in policy.fields if not feature.formula]

    def by_effect(self) -> list[str]:
        """Rank the fields by how often a change in one changes the setting, then by their rules' weight."""
        policy = self._sample.policy if self._sample else self._policy
        weights = named_outputs(policy, policy.offers)[:, self._part] * (policy.statistics["use"] + 1e-6)
        if policy.pooling == Pooling.SUM:
            weights *= np.abs(policy.bids)
        places = np.argsort(-field_weights(policy, np.arange(len(policy)), weights), kind="stable").tolist()
        if not self._counts:
            places = [place for place in places if place < len(self._fields)]
            rng = np.random.default_rng(0)
            if self._sample:
                points = rng.choice(self._sample.numbers, _PROBES)
            else:
                points = np.column_stack([rng.choice(_readings(field), _PROBES) for field in self._fields])
            settings = self._settings(points)
            # A feature may act through a bred detector alone, and then no rule's weight tells of it.
            tried = len(places) if policy.detectors.bred and len(places) <= _PROBES else _SHORTLIST
            places[:tried] = sorted(
                places[:tried],
                key=lambda n: -np.abs(self._settings(points, {n: np.roll(points[:, n], 1)}) - settings).sum(),
            )
        return [policy.fields[place].name for place in places]

    def grid(self, places: list[int], columns: int | None) -> ActionGrid:
        if not places:
            raise ValueError("every feature is held at a value, so none is left to plot")
        is_page = len(places) == 1 and self._policy.fields[places[0]].thresholds is None and not self._counts
        if columns is not None and not is_page:
            raise ValueError("columns applies only to a policy over a single discrete feature")
        held = {n: self._held.get(n, self._usual(n)) for n in range(len(self._fields)) if n not in places}
        note = self._note(held) + " (at an episode's first step)" * self._policy.detectors.remembers
        if is_page:
            settings, x, y = self._page(held, places[0], columns)
        elif self._sample and (self._counts or self._misleads(self._sample.numbers, held)):
            settings, x, y, note = self._count(self._sample, places)
        else:
            settings, x, y = self._slice(held, places)
        return ActionGrid(settings, self._policy.effectors.parts[self._part], x, y, note.strip())

    def _misleads(self, played: Floats, held: dict[int, float]) -> bool:
        """Where features move together, such as hour and price, holding one shows states that never occur."""
        return not self._held and bool(
            np.mean(self._settings(played, held) == self._settings(played)) < _FAITHFUL
        )

    def _slice(self, held: dict[int, float], places: list[int]) -> tuple[Ints, Axis, Axis]:
        cells = _FINE if self._policy.detectors.bred else 1
        (x, readings), *second = (axis_of(self._fields[n], self._seen(n), cells) for n in places)
        y, heights = second[0] if second else (_FLAT, np.zeros(1))
        rows = [self._along(held | {places[-1]: height}, places[0], readings) for height in heights]
        return np.array(rows), x, y

    def _page(self, held: dict[int, float], place: int, columns: int | None) -> tuple[Ints, Axis, Axis]:
        """Lay a single discrete feature out in rows: as a square if it makes one."""
        feature = self._fields[place]
        size = feature.size
        side = math.isqrt(size)
        columns = columns or (side if side**2 == size and side <= 32 else min(20, size))
        check_integer("columns", columns, 1, size)
        settings = np.pad(
            self._along(held, place, _readings(feature)), (0, -size % columns), constant_values=-1
        )
        x = Axis.discrete("added to the row's first value", *map(str, range(columns)))
        y = Axis.discrete(feature.name, *map(feature.label, range(0, size, columns)[::-1]))
        return settings.reshape(-1, columns)[::-1], x, y

    def _count(self, sample: PlaySample, places: list[int]) -> tuple[Ints, Axis, Axis, str]:
        """Give each cell the setting most often taken in it, in the steps on the levels that are held."""
        fields = self._policy.fields
        steps = np.arange(len(sample.levels))
        for place, value in self._held.items():
            feature = fields[place]
            level = (
                value - feature.start if feature.thresholds is None else np.searchsorted(feature.cuts, value)
            )
            steps = steps[sample.levels[steps, place] == level]
        if not len(steps):
            raise ValueError(f"none of {len(sample.levels):,} steps played had the values that are held")
        axes = [_FLAT, _FLAT]
        cells = np.zeros((2, len(steps)), np.int64)
        for side, place in enumerate(places):
            axes[side], readings = axis_of(fields[place], self._seen(place), _COARSE, cut=False)
            cells[side] = np.searchsorted(_centres(readings), sample.numbers[steps, place])
        x, y = axes
        counts = np.zeros((len(y.edges) - 1, len(x.edges) - 1, self._policy.interface.sizes[self._part]))
        np.add.at(counts, (cells[1], cells[0], sample.settings[steps, self._part]), 1)
        note = f"What it did most often in {len(steps):,} steps. {self._note(self._held)}"
        return np.where(counts.any(axis=2), counts.argmax(axis=2), -1), x, y, note

    def _along(self, held: dict[int, float], place: int, readings: Floats) -> Ints:
        return self._settings(np.zeros((len(readings), len(self._fields))), held | {place: readings})

    def _settings(self, points: Floats, changes: Mapping[int, Any] = {}) -> Ints:
        """Return the effector's setting on each point, once these columns of the points are changed."""
        points = points.copy()
        for place, values in changes.items():
            points[:, place] = values
        features = len(self._policy.detectors.features)
        bits = np.zeros(len(points), np.int64)
        for place, register in enumerate(self._policy.interface.registers, features):
            bits = bits << register.bits | points[:, place].astype(np.int64)
        return decide_rows(self._policy, points[:, :features], bits)[0][:, self._part].astype(np.int64)

    def _seen(self, place: int) -> Floats:
        return self._sample.numbers[:, place] if self._sample else np.zeros(0)

    def _usual(self, place: int) -> float:
        """Return the commonest value of a discrete feature, or a measured one's median.

        Without a sample, that is its first value or its middle level.
        """
        feature = self._fields[place]
        seen = np.sort(self._seen(place) if self._sample else _readings(feature))
        if feature.thresholds is None:
            values, counts = np.unique(seen, return_counts=True)
            return float(values[counts.argmax()])
        return float(seen[len(seen) // 2])

    def _note(self, held: dict[int, float]) -> str:
        words = [field_equals(self._policy.fields[place], value) for place, value in held.items()]
        more = f" and {len(words) - _MOST_HELD:,} more" if len(words) > _MOST_HELD else ""
        return f"With {', '.join(words[:_MOST_HELD])}{more}" if words else ""


def _held_value(feature: Feature, given: Any) -> float:
    value = reading(feature, str(given))
    if feature.thresholds is None and value not in _readings(feature):
        ends = f"{feature.label(0)} to {feature.label(feature.size - 1)}"
        raise ValueError(f"{feature.name!r} takes the values {ends}, not {given!r}")
    return value


def axis_of(feature: Feature, seen: Floats, cells: int = 1, cut: bool = True) -> tuple[Axis, Floats]:
    """Return an axis that spans the values `seen`, if they vary, with a reading in each cell.

    A measured feature's cells end at `cells` even steps and, if `cut`, at each threshold.
    """
    seen = seen[np.isfinite(seen)]
    if feature.thresholds is None or 0 < len(feature.values) <= _FEW_VALUES:
        readings = _readings(feature)
        first, last = 0, feature.size - 1
        if feature.size > _FEW_VALUES and len(set(seen)) > 1:
            first, last = np.searchsorted(readings, [seen.min(), seen.max()])
        levels = np.linspace(first, last, min(last - first + 1, _MOST_LEVELS)).round().astype(int)
        return Axis.discrete(feature.name, *map(feature.label, levels.tolist())), readings[levels]
    low, high = np.quantile(seen, [_OUTLYING, 1 - _OUTLYING]) if len(seen) else (0, 0)
    if low == high:
        low, high = _level_edges(feature)[[0, -1]]
    else:
        low, high = low - _MARGIN * (high - low), high + _MARGIN * (high - low)
        if (seen == seen.round()).all():  # a count, such as an hour, may end where it was seen to
            low, high = max(np.floor(low), seen.min()), min(np.ceil(high), seen.max())
            if high - low < _FEW_VALUES:
                numbers = np.arange(low, high + 1)
                return Axis.discrete(feature.name, *(f"{number:z.0f}" for number in numbers)), numbers
            if high - low < (_MOST_LEVELS if cut else 2 * cells):
                edges = np.arange(low - 0.5, high + 1)
                return Axis(feature.name, edges, whole=True), _centres(edges)
    edges = np.union1d(
        np.linspace(low, high, cells + 1), np.clip(feature.thresholds if cut else (), low, high)
    )
    return Axis(feature.name, edges), _centres(edges)


def _readings(feature: Feature) -> Floats:
    """Return a reading on each level."""
    if feature.thresholds is None:
        return feature.start + np.arange(feature.size, dtype=np.float64)
    return np.array(feature.values) if feature.values else _centres(_level_edges(feature))


def _level_edges(feature: Feature) -> Floats:
    """Bound a measured feature's levels. The outer ones are endless, and are drawn like their neighbours."""
    cuts = np.array(feature.thresholds or [0.0])
    gaps = np.diff(cuts) if len(cuts) > 1 else [abs(cuts[0]) or 1.0]
    reach = max(gaps[0], gaps[-1], np.ptp(cuts) / 10)
    return np.array([cuts[0] - reach, *(feature.thresholds or ()), cuts[-1] + reach])


def _centres(edges: Floats) -> Floats:
    return edges[:-1] / 2 + edges[1:] / 2
