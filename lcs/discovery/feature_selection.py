"""Which fields the GA works on: where mutation looks, and which bred detectors live on."""

from typing import Any

import numpy as np

from lcs.arrays import Floats, Ints, Struct
from lcs.bucket_brigade import RuleRecords
from lcs.detectors.features import Feature
from lcs.discovery.feature_search import SEARCHED_STEPS
from lcs.discovery.formulas import PROBES, find_objects
from lcs.learner import Learner
from lcs.population import fields_in_use, living, skip_unused, toggle, wildcards
from lcs.replay import stored_readings

FIRST_SEARCH = 6_000  # steps before the first search for detectors
_SEARCH_SPACING = 12  # the pause between two searches is the steps so far over this
_MOST_FAILURES = 5  # each search in a row that finds nothing lengthens the pause, up to so many
_SITES = 16_384  # the length of the list of fields to mutate
_LEAST_CREDIT = 0.01  # of a bred detector, beside that of the field with the most
_FEW_BRED = 4  # fewer than this do not get a whole share of the mutations


class SearchCalendar(Struct):
    next_search: int  # a time
    failures: int  # searches in a row that found nothing
    newborn: int  # detectors from the last search, which are still on trial
    hidden: int  # fields that mutation leaves alone


class FeatureSelection:
    """Looks after a learner's fields. It has `room` for so many bred detectors.

    Attributes
    ----------
    sites
        The fields that mutation draws from. Each is listed in proportion to its chance.
    """

    def __init__(self, learner: Learner, room: int) -> None:
        self._learner, self._room = learner, room
        self.calendar = SearchCalendar(next_search=FIRST_SEARCH)
        self.sites = np.zeros(_SITES, np.int64)

    def focus(self, records: RuleRecords) -> None:
        """Share the mutations out: some evenly, some by credit, and some among the bred detectors.

        Among many fields, the few that matter would otherwise seldom meet in one rule.
        """
        bred = len(self._learner.detectors.bred)
        hidden = self._hidden()
        credit = self._credit(records)
        even = (self._learner.population.fields.levels > 1) + 1e-9
        even[hidden] = 0
        chances = even / even.sum() + credit / (credit.sum() or 1.0)
        if 0 < 2 * bred < len(chances) - len(hidden):
            chances[-bred:] += 1 / max(bred, _FEW_BRED)
        chances[hidden] = 0
        self.sites[:] = np.searchsorted(
            np.cumsum(chances), (np.arange(_SITES) + 0.5) / _SITES * chances.sum()
        )
        self.calendar.hidden = len(hidden)
        self.skip_unused()

    def skip_unused(self) -> None:
        fields = len(self._learner.interface.fields)
        wanted = self.sites[self.sites < fields] if self.calendar.hidden else np.arange(fields)
        skip_unused(self._learner.population, wanted)

    def is_search_due(self) -> bool:
        return self._room > 0 and self._learner.replay.clock.count >= self.calendar.next_search

    def replace_detectors(self, found: list[tuple[Feature, float]], records: RuleRecords) -> None:
        """Admit what a search found. Drop the detectors that earn least, and the rules that test them."""
        learner, calendar = self._learner, self.calendar
        population = learner.population
        bred = learner.detectors.bred
        own = learner.interface.own_fields
        born = [feature for feature, _ in found[: self._room]]
        credit = self._credit(records)[own:] + (np.arange(len(bred)) >= len(bred) - calendar.newborn)
        best = np.argsort(-credit, kind="stable")[: self._room - len(born)]
        kept = np.sort(best[credit[best] >= _LEAST_CREDIT])

        steps = learner.replay.clock.count
        calendar.newborn = len(born)
        calendar.failures = 0 if born else calendar.failures + 1
        pause = max(FIRST_SEARCH // 2, steps // _SEARCH_SPACING)
        calendar.next_search = steps + pause * (1 + min(calendar.failures, _MOST_FAILURES))

        if born or len(kept) < len(bred):
            lost = own + np.delete(np.arange(len(bred)), kept)
            for slot in living(population)[self._tests(lost).any(axis=1)].tolist():
                toggle(population, slot)
            added = np.tile(wildcards(born), (len(population.offers), 1))
            conditions = np.ascontiguousarray(
                np.hstack([np.delete(population.conditions, lost, axis=1), added])
            )
            learner.refit(learner.detectors.features, [*(bred[place] for place in kept), *born], conditions)
            self.focus(records)

    def _hidden(self) -> Ints:
        """Where an avatar moves on a grid, bred detectors replace the cells. Without any, search now."""
        learner = self._learner
        if learner.detectors.grid.layers and self._room:
            readings = stored_readings(learner.inputs, learner.replay, PROBES, SEARCHED_STEPS)
            objects = find_objects(learner.detectors.grid, readings)
            if objects.avatars and learner.detectors.bred:
                return objects.cells
            if objects.avatars and not self.calendar.failures:
                self.calendar.next_search = 0
        return np.zeros(0, np.int64)

    def _credit(self, records: RuleRecords) -> Floats:
        """Add up, for each field, the squared utility of the rules that test it. The most counts as 1."""
        population = self._learner.population
        earnings = records.mean_bids.astype(np.float64) ** 2 * records.wins
        used = fields_in_use(population)
        credit = np.zeros(len(population.fields))
        credit[used] = np.einsum("i,ij->j", earnings[living(population)], self._tests(used))
        credit /= credit.max() or 1.0
        return credit

    def _tests(self, fields: Ints) -> Any:
        """Return whether each rule tests each of these fields."""
        population = self._learner.population
        return (
            population.conditions.take(fields, axis=1)[living(population)]
            != population.fields.levels[fields] - 1
        )
