"""Detector discovery: now and then, the GA breeds formulas that explain what the rules cannot.

A survey settles recent steps afresh, and screens each candidate against their balances, as the ledger
screens a rule. A candidate is admitted if it clearly explains some of what the list does not.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from ga.kernels import Rng, bits, tournament
from lcs.arrays import Floats, Ints
from lcs.auction.choices import AUCTION
from lcs.detectors.calibration import calibrate
from lcs.detectors.features import Feature
from lcs.detectors.formulas import Formula, Kind, Term
from lcs.detectors.naming import bred_feature
from lcs.discovery.census import PROBES, take_census
from lcs.discovery.formulas import Breeder, Materials
from lcs.discovery.sample import Sample, fill_sample, surplus, values_of
from lcs.experience import Experience, Senses, stored_readings, stored_times
from lcs.message_list import Body, new_board

_COLUMNS = 32  # sources tried in one survey, at most
_THINGS = 32
_GENERATIONS, _BROOD = 4, 64
_LEAST_SURPLUS, _LEAST_ON_A_GRID = 25.0, -10.0
_PLAIN_BEYOND = 3.0  # times the surplus of the best field on the list
_RECURRING = 8  # times that a message list and choice occur, from which their mean balance is known
_FINALISTS, _MOST_BIRTHS = 48, 12
_HANDICAP = 0.8
_SETTING_BANDS = 3  # of a quantity's settings


class Survey:
    """One survey of the latest steps. `balances` has one for each of them, or NaN."""

    def __init__(
        self, body: Body, senses: Senses, past: Experience, balances: Floats, rng: Rng, remembers: bool
    ) -> None:
        self._body, self._rng = body, rng
        senses = senses._replace(board=new_board(body))
        first, draw = stored_times(past).stop - len(balances), np.random.default_rng(int(bits(rng)))
        rows = np.arange(first, first + len(balances)) % len(past.rewards)
        materials = _materials(body, stored_readings(senses.board, past, PROBES, len(rows)), draw, remembers)
        self._breeder = Breeder(materials, rng)
        if not self._breeder.is_barren:
            self._sample = _new_sample(body, materials, _groups(body, senses, past.chosen[rows]), balances)
            salts = draw.random(past.messages.shape[1])
            self._pairs = (
                np.einsum("ij,j->i", past.messages[rows], salts) + past.chosen[rows, 0] * draw.random()
            )
            fill_sample(senses, past, first, self._sample)
            if remembers and first:  # what came before the first step is not known
                self._sample.balances[: np.argmax(self._sample.steps[1:] == 0)] = 0
            self._own = [
                (Term(Kind.READING, place),)
                for place in self._sample.columns.tolist()
                if place < len(body.detectors.features)
            ]

    def discover(self, levels: int) -> Iterator[tuple[Feature, float]]:
        """Yield new detectors, best first, each with the share of the balances that it explains."""
        if self._breeder.is_barren or not self._sample.balances.any():
            return
        body, sample = self._body, self._sample
        living = [feature.formula for feature in body.detectors.bred]
        usual = self._discount_the_known(self._own + living)
        finalists = self._evolve(living, set(living))
        values, names = values_of(sample, finalists), {field.name for field in body.fields}
        bars = [_bar(formula, usual) for formula in finalists]
        for _ in range(_MOST_BIRTHS if finalists else 0):
            merits = [
                _plainness(formula) * (surplus(sample, row) - bar)
                for formula, row, bar in zip(finalists, values, bars, strict=True)
            ]
            best = int(np.argmax(merits))
            feature = bred_feature(finalists[best], body.sources, body.detectors.grid)
            if merits[best] <= 0 or feature.name in names:
                return
            names.add(feature.name)
            share = surplus(sample, values[best], claim=True) / np.count_nonzero(sample.balances)
            yield calibrate(feature, values[best], levels) if feature.calibrates else feature, share

    def _discount_the_known(self, known: list[Formula]) -> float:
        """Take off the balances what the list already tells. Return the most that one field explained."""
        sample, values = self._sample, values_of(self._sample, known)
        usual = max((surplus(sample, row) for row in values), default=0.0)
        for row in values:
            surplus(sample, row, claim=True)
        is_known = sample.balances != 0
        _, pairs, counts = np.unique(self._pairs[is_known], return_inverse=True, return_counts=True)
        means = np.bincount(pairs, sample.balances[is_known]) / counts * (counts >= _RECURRING)
        sample.balances[is_known] -= means[pairs]
        return usual

    def _evolve(self, living: list[Formula], known: set[Formula]) -> list[Formula]:
        """Return the best new formulas of a few generations."""
        scores: dict[Formula, float] = {}
        for generation in range(_GENERATIONS):
            parents, costs = list(scores), -np.array(list(scores.values()))
            brood = []
            for number in range(min(_BROOD, self._breeder.variety)):
                if parents and number % 2:
                    mother, father = (parents[tournament(costs, 16, self._rng)] for _ in range(2))
                    brood.append(self._breeder.child(mother, father))
                elif living and number % 4 == 1:
                    mother, father = (
                        living[tournament(np.zeros(len(living)), 1, self._rng)] for _ in range(2)
                    )
                    brood.append(self._breeder.child(mother, father))
                else:
                    brood.append(self._breeder.fresh())
            fresh = [f for f in dict.fromkeys(brood) if f and f not in scores and f not in known]
            if generation and 3 * len(fresh) < _BROOD:
                break
            scores |= self._score(fresh)
        return sorted(scores, key=lambda formula: -scores[formula])[:_FINALISTS]

    def _score(self, formulas: Sequence[Formula]) -> dict[Formula, float]:
        values = values_of(self._sample, formulas)
        return {formula: surplus(self._sample, row) for formula, row in zip(formulas, values, strict=True)}


def _bar(formula: Formula, usual: float) -> float:
    """Return the surplus that a candidate needs, where the best field on the list has the `usual`.

    Rules can already follow a plain sum in steps, so it must do far better than that. What is seen on a
    grid often tells only in company, so it gets a trial on less.
    """
    if formula[-1].kind == Kind.READING:
        return max(_LEAST_SURPLUS, _PLAIN_BEYOND * usual)
    return _LEAST_ON_A_GRID if formula[-1].kind.looks else _LEAST_SURPLUS


def _plainness(formula: Formula) -> float:
    """Weigh a candidate, so that of two which explain about as much, the one easier to read wins."""
    intricate = sum(term.kind == Kind.MEAN or (term.kind == Kind.EARLIER and term.a > 1) for term in formula)
    return _HANDICAP ** (len(formula) - 1 + intricate)


def _materials(body: Body, probe: Floats, draw: np.random.Generator, remembers: bool) -> Materials:
    features, (cells, things, anchors, figures) = (
        body.detectors.features,
        take_census(body.detectors.grid, probe),
    )
    free = (probe != probe[0]).any(axis=0)
    free[cells] = False
    things = [things[place] for place in sorted(draw.permutation(len(things))[:_THINGS])]
    places = sorted(draw.permutation(np.flatnonzero(free))[:_COLUMNS].tolist())
    remembered = {}
    for place in (places + [*range(len(features), len(body.sources))][:_COLUMNS]) * remembers:
        source = body.sources[place]
        codes = (
            range(source.start, source.start + source.size) if source.thresholds is None else source.values
        )
        remembered[place] = [float(code) for code in codes]
    return Materials(
        quantities=[place for place in places if features[place].ordered and features[place].size > 2],
        remembered=remembered,
        averaged={place for place in remembered if _is_amount(body, place)},
        starts={
            place: body.sources[place].start for place in remembered if body.sources[place].thresholds is None
        },
        things=things,
        anchors=[anchor for anchor in anchors + 2 * figures if anchor in things],
    )


def _is_amount(body: Body, place: int) -> bool:
    """Tell a source that can be averaged. The mean of a switch's settings is the share of time it was on."""
    part = place - len(body.detectors.features)
    return body.sources[place].ordered if part < 0 else body.effectors.parts[part].size == 2


def _groups(body: Body, senses: Senses, chosen: Ints) -> Ints:
    """Number each auction's choices through all, with neighbouring settings of a quantity together."""
    first, groups, count = senses.auctions.first, np.zeros_like(chosen), 0
    for auction, size in enumerate(np.diff(first).tolist()):
        outputs = np.flatnonzero(senses.auctions.outputs[:, AUCTION] == auction)
        bands = min(size, _SETTING_BANDS if body.outputs[outputs[0]].continuous else 32)
        groups[:, auction] = count + (chosen[:, auction] - first[auction]).clip(0, size - 1) * bands // size
        count += bands
    return groups


def _new_sample(body: Body, materials: Materials, groups: Ints, balances: Floats) -> Sample:
    columns, things = {*materials.quantities, *materials.remembered}, dict.fromkeys(materials.things)
    for term in body.detectors.terms:
        if not term.kind.looks:
            columns.add(term.source)
        else:
            things[term.source, term.value] = None
        if term.kind >= Kind.CELL:
            things[term.anchor, term.anchor_value] = None
    known, grid, steps = np.isfinite(balances), body.detectors.grid, len(balances)
    centred = np.where(known, balances, 0.0)
    means = np.bincount(groups[:, 0], centred) / np.bincount(groups[:, 0], known).clip(min=1)
    centred = (centred - means[groups[:, 0]]) * known
    return Sample(
        columns=np.array(sorted(columns) or [0], np.int64),
        things=np.array(list(things), np.float64).reshape(-1, 2),
        grid=grid,
        sources=np.zeros((steps, len(columns) or 1)),
        boards=np.zeros((steps, len(things), grid.height), np.uint64),
        steps=np.zeros(steps, np.int64),
        groups=groups,
        balances=centred / (np.sqrt(np.mean(centred**2)) or 1.0),
    )
