"""The trivial policy that never looks, and does what the teacher usually does at that step of an episode."""

from typing import Any

import numpy as np

from lcs.analysis.compaction.arena import Visits
from lcs.analysis.compaction.teacher import Teacher
from lcs.auction.choices import choices_of, find_winners, settings_of


class Timer:
    """A function with a state, as `lcs.evaluate` takes them. The state is the number of steps taken."""

    def __init__(self, teacher: Teacher, visits: Visits) -> None:
        self._teacher, body = teacher, teacher.body
        settings = np.pad(teacher.settings(visits), ((0, 0), (0, len(body.registers))))
        self._times, rows = np.unique(visits.times, return_inverse=True)
        self._votes = np.zeros((len(self._times), teacher.masks.choices))
        np.add.at(self._votes, (rows[:, None], choices_of(teacher.auctions, settings)), 1)
        self._usual: dict[int, Any] = {}

    def __call__(self, observation: Any, state: int | None, action_mask: Any) -> tuple[Any, int]:
        """It obeys the mask and the guards, as every policy must."""
        teacher, time, body = self._teacher, state or 0, self._teacher.body
        if action_mask is not None or body.guards:
            flags = np.zeros(0, np.uint8) if action_mask is None else teacher.masks.forbidden(action_mask)
            barred = teacher.barred(body.detectors.layout.flatten(observation)[None].copy(), flags[None])
            return body.effectors.action(self._settings(time, barred[0])), time + 1
        if time not in self._usual:
            self._usual[time] = self._settings(time, np.zeros(teacher.masks.choices, np.uint8))
        return body.effectors.action(self._usual[time]), time + 1

    def _settings(self, time: int, forbidden: Any) -> Any:
        auctions = self._teacher.auctions
        chosen = np.zeros(len(auctions.first) - 1, np.int64)
        votes = self._votes[max(0, int(np.searchsorted(self._times, time, side="right")) - 1)]
        find_winners(auctions, votes, forbidden, chosen)
        return settings_of(auctions, chosen)
