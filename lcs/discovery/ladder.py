"""Ladders: a few rules that set each quantity by a weighted sum of the features, tuned on whole returns.

A ladder has one bred detector for each effector, and one rule for each setting: the higher the sum, the
higher the setting. The bucket brigade judges a rule by single steps, and so misses what only a long
rhythm or a fine balance pays for. Here the GA varies the sums' weights, and whole episodes judge them.
Children come in mirrored pairs, and the parent moves toward the better of each of the best pairs, as in
augmented random search (Mania, Guy and Recht, 2018).
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lcs.arrays import Floats, Struct, check_within
from lcs.detectors.calibration import readable
from lcs.detectors.features import MAX_THRESHOLDS, Feature
from lcs.detectors.formulas import Term, TermKind
from lcs.detectors.naming import bred_feature
from lcs.effectors import Effector
from lcs.message_list import Interface
from lcs.policy import Policy, Pooling
from lcs.population import pack

_FEWEST_SETTINGS = 5  # of an effector that may be a quantity
_MOST_WEIGHTS = 1_024
FIRST_GENERATIONS = 20  # settle which kind of policy is refined
_PAIRS = 8
_SPREAD = 0.4  # of a mutation's effect on a sum, where the effector's range is 2
_FADING = 150  # generations, after which the spread has fallen by √2
_MOMENTS_KEPT = 0.9  # from one generation to the next
_RIDGE = 0.1  # keeps features that move together from drawing huge opposite weights
_AVERAGED_SHARE = 0.05  # of the generations
_DIGITS = 3


class LadderProgress(Struct):
    """How the search and the bucket brigade have shared the steps. Saved agents list these in this order."""

    generations: int
    steps: int
    failure_length: float  # the usual length of an episode that ends early; 0 if none has
    leads: int  # whether the best rules are a ladder's
    improved_at: int  # the step at which the best rules last improved clearly
    improved_to: float  # and their mean return then
    first_return: float  # that of the first best rules
    owed: float  # steps that are the ladder's due
    restarted_at: int


class Ladder(NamedTuple):
    """The state of the search. A row of weights ends with a constant."""

    weights: Floats  # (effectors, features + 1)
    mean_weights: Floats  # their running mean, which is steadier
    moments: Floats  # (features + 1, features + 1): the features' covariances, and last their means
    progress: LadderProgress


def new_ladder(interface: Interface) -> Ladder | None:
    """Return None unless every effector may be a quantity, and the features are a few numbers."""
    parts = interface.effectors.parts
    features = interface.detectors.features
    are_quantities = all(
        part.size <= MAX_THRESHOLDS + 1 and (part.continuous or part.size >= _FEWEST_SETTINGS)
        for part in parts
    )
    are_numbers = any(f.ordered for f in features) and not interface.detectors.grid.layers
    width = len(features) + 1
    if not (are_quantities and are_numbers) or interface.registers or len(parts) * width > _MOST_WEIGHTS:
        return None
    return Ladder(
        np.zeros((len(parts), width)),
        np.zeros((len(parts), width)),
        np.zeros((width, width)),
        LadderProgress(),
    )


def ladder_to_json(ladder: Ladder) -> dict[str, Any]:
    return {"weights": ladder.weights.tolist(), "record": ladder.progress.item()}


def restore_ladder(ladder: Ladder, saved: dict[str, Any]) -> None:
    ladder.weights[:] = ladder.mean_weights[:] = np.asarray_chkfinite(saved["weights"], float)
    numbers = np.asarray_chkfinite(saved["record"], float)
    check_within("ladder's counts", numbers[:3], 0, np.inf)
    for name, number in zip(LadderProgress.__annotations__, numbers, strict=True):
        setattr(ladder.progress, name, number)


def start_afresh(ladder: Ladder) -> None:
    ladder.weights[:] = ladder.mean_weights[:] = ladder.moments[:] = ladder.progress.generations = 0


def note_readings(ladder: Ladder, readings: Floats) -> None:
    """Follow the scale of the features, and how they move together."""
    finite = readings[np.isfinite(readings).all(axis=1)]
    if not len(finite):
        return
    moments = ladder.moments
    mean = finite.mean(axis=0)
    rate = 1 - _MOMENTS_KEPT if moments[-1, -1] else 1.0
    shift = mean - moments[-1, :-1]
    centred = finite - mean
    covariances = centred.T @ centred / len(finite) + (1 - rate) * np.outer(shift, shift)
    moments[:-1, :-1] += rate * (covariances - moments[:-1, :-1])
    moments[-1, :-1] += rate * shift
    moments[-1, -1] = 1.0


def plays_whole(ladder: Ladder) -> bool:
    """After a fresh start, the first generations play whole episodes, and only half as many."""
    return bool(ladder.progress.restarted_at and ladder.progress.generations < FIRST_GENERATIONS)


def run_generation(
    ladder: Ladder, score: Callable[[Floats], Floats | None], rng: np.random.Generator
) -> None:
    """Breed and select once.

    `score` takes the mutants' weights, (pairs, 2, effectors, features + 1), and gives their returns,
    (pairs, 2). None abandons the generation.
    """
    generation = ladder.progress.generations
    pairs = _PAIRS // 2 if plays_whole(ladder) else _PAIRS
    mutations = _mutations(ladder, pairs, rng) * _SPREAD / np.sqrt(1 + generation / _FADING)
    returns = score(ladder.weights + np.stack([mutations, -mutations], axis=1))
    if returns is None:
        return
    # Where episodes can end early, a pair of which only one fell shows what prevents a fall.
    merits = returns.max(axis=1) + bool(ladder.progress.failure_length) * np.ptp(returns, axis=1)
    best = np.argsort(-merits, kind="stable")[: pairs // 2]
    leads = returns[best, 0] - returns[best, 1]
    if leads.any():
        ladder.weights[:] += np.tensordot(leads / np.sqrt(leads @ leads * len(best)), mutations[best], 1)
    ladder.mean_weights[:] += (ladder.weights - ladder.mean_weights) / (1 + _AVERAGED_SHARE * generation)
    ladder.progress.generations += 1


def _mutations(ladder: Ladder, pairs: int, rng: np.random.Generator) -> Floats:
    """Draw changes to the weights that move each sum by about 1, whatever the features' scales."""
    covariances = ladder.moments[:-1, :-1]
    means = ladder.moments[-1, :-1]
    spreads = np.sqrt(covariances.diagonal())
    inverse = np.divide(
        1.0, spreads, out=np.zeros_like(spreads), where=spreads > 1e-9 * np.abs(means) + 1e-150
    )
    sizes, axes = np.linalg.eigh(covariances * np.outer(inverse, inverse))
    whitening = axes * np.sqrt((1 + _RIDGE) / (sizes.clip(min=0) + _RIDGE)) @ axes.T * inverse
    draws: Floats = rng.standard_normal((pairs, *ladder.weights.shape)) / np.sqrt(len(ladder.moments))
    draws[..., :-1] = draws[..., :-1] @ whitening
    draws[..., -1] -= draws[..., :-1] @ means
    return draws


class LadderPolicy:
    """The rules of a ladder, whose weights can be changed in place between episodes."""

    def __init__(self, interface: Interface) -> None:
        parts = interface.effectors.parts
        places = range(len(interface.detectors.features))
        self._borders = np.full((len(parts), max(part.size for part in parts) - 1), np.inf)
        for row, part in zip(self._borders, parts, strict=True):
            row[: part.size - 1] = _borders(part)
        terms = tuple(Term(TermKind.READING, place) for place in places)
        self.policy = _policy(
            interface, [_sum(interface, terms, _borders(part)) for part in parts], [False] * len(parts)
        )

    def set_weights(self, weights: Floats) -> None:
        message_list = self.policy.auctioneer.cycle.message_list
        message_list.program.terms.weight = weights[:, :-1].ravel()
        message_list.bred_scales.thresholds[:, : self._borders.shape[1]] = self._borders - weights[:, -1:]


def freeze_ladder(ladder: Ladder, interface: Interface, readings: Floats) -> Policy:
    """Return the steady weights as rules, whose use is counted on these rows of readings.

    The term that matters most comes first, with a weight of 1, and the numbers have few digits.
    """
    spreads = np.sqrt(ladder.moments.diagonal()[:-1])
    means = ladder.moments[-1, :-1]
    sums = []
    falling = []
    uses = []
    for part, row in zip(interface.effectors.parts, ladder.mean_weights, strict=True):
        unit = row[np.argmax(np.abs(row[:-1] * spreads))] or 1.0
        weights = np.array([float(f"{weight:.{_DIGITS}g}") for weight in row[:-1] / unit])
        order = [place for place in np.argsort(-np.abs(weights * spreads)).tolist() if weights[place]] or [0]
        terms = tuple(Term(TermKind.READING, place, weight=float(weights[place])) for place in order)
        borders = np.sort(_borders(part) - row[-1] - (row[:-1] - unit * weights) @ means)
        room = 0.1 * float(np.diff(borders).min(initial=1.0) / abs(unit))
        borders = np.sort(borders / unit)
        falling.append(bool(unit < 0))
        sums.append(_sum(interface, terms, [readable(border, room) for border in borders.tolist()]))
        levels = np.searchsorted(sums[-1].thresholds or (), readings @ weights)
        uses.append(np.bincount(levels, minlength=part.size)[:: 1 if unit < 0 else -1] / max(1, len(levels)))
    policy = _policy(interface, sums, falling)
    return replace(policy, statistics={**policy.statistics, "use": np.concatenate(uses)})


def _borders(part: Effector) -> Floats:
    """Return where a sum passes from one setting to the next. 0 is no push, or else the middle."""
    values = np.array(part.values, np.float64)
    middle = 0.0 if values[0] < 0 < values[-1] else values[0] / 2 + values[-1] / 2
    borders: Floats = (values[:-1] / 2 + values[1:] / 2 - middle) / (values[-1] / 2 - values[0] / 2)
    return borders


def _sum(interface: Interface, terms: tuple[Term, ...], thresholds: Any) -> Feature:
    feature = bred_feature(terms, interface.sources, interface.detectors.grid)
    return replace(
        feature, size=len(thresholds) + 1, thresholds=tuple(map(float, thresholds)), calibrates=False
    )


def _policy(interface: Interface, sums: list[Feature], falling: list[bool]) -> Policy:
    """Give each effector a default hierarchy: its highest setting whose threshold the sum exceeds.

    Where the setting is `falling` as the sum rises, the sum must stay within the threshold instead.
    """
    names = [feature.name for feature in (*interface.detectors.features, *sums)]
    for place, part in enumerate(interface.effectors.parts):
        if names.count(sums[place].name) > 1:
            sums[place] = replace(sums[place], name=f"sum for {part.name}")
    interface = interface.with_detectors(bred=tuple(sums))
    sizes = np.array(interface.effectors.sizes)
    owners = np.repeat(np.arange(len(sizes)), sizes)
    settings = np.concatenate([np.arange(size)[::-1] for size in sizes])
    rules = np.arange(len(owners))
    conditions = np.tile(interface.always, (len(rules), 1))
    above = pack(settings, sizes[owners] - 1)
    within = pack(0, sizes[owners] - 1 - settings)
    conditions[rules, len(interface.detectors.features) + owners] = np.where(
        np.array(falling)[owners], within, above
    )
    offers = np.tile(interface.any_action, (len(rules), 1))
    offers[rules, owners] = pack(settings, settings)
    return Policy.of(interface, Pooling.BEST, conditions, offers, settings + 1.0)
