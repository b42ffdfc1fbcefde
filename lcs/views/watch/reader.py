"""What the readers of every kind of journal share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from lcs.arrays import Floats
from lcs.journal import NOBODY, Phase
from lcs.learner import Learner
from lcs.policy import Policy, pool_bids
from lcs.prediction import state_after
from lcs.shield import Shield
from lcs.views.explanation import Explanation as Decision
from lcs.views.watch.census import Census, Member
from lcs.views.watch.events import Cycle, Event


class Reader(ABC):
    """Turns pages of a learner's journal into events. It changes nothing in the learner."""

    def __init__(self, learner: Learner) -> None:
        self._learner = learner
        self._shield = Shield(learner.interface, learner.auctions) if learner.interface.guards else None
        self.open(Phase.LEARNING)

    def open(self, phase: Phase) -> None:
        """Take note of the rules as a page begins."""
        self.census, self._opened_at = Census(self._learner), self._time

    @abstractmethod
    def read(self, page: Floats, reward: float | None, has_acted: bool) -> Iterator[Event]:
        """Yield a page's events. It follows a step with this `reward`, or else an episode's start."""

    @abstractmethod
    def policy(self) -> Policy:
        """Return the rules with their bids of the moment."""

    @property
    def _time(self) -> int:
        """The number of the latest message list."""
        return int(self._learner.replay.clock.count) - 1

    @property
    def _row(self) -> int:
        return self._time % len(self._learner.replay.rewards)

    def _parents(self, *slots: float) -> tuple[Member, ...]:
        return tuple(self.census[int(slot)] for slot in dict.fromkeys(slots) if slot != NOBODY)

    def _cycle(self, bidders: Callable[[], Policy], chance: str, aside: str) -> Cycle:
        """Copy what the latest cycle left. `bidders` makes a policy of the rules that matched."""
        learner, past, message_list = self._learner, self._learner.replay, self._learner.inputs.message_list
        readings = message_list.readings[: len(learner.detectors.features)].copy()
        facts = partial(
            Decision,
            readings=readings,
            computed=message_list.computed.copy(),
            levels=past.messages[self._row].copy(),
            mask=None,
            forbidden=learner.inputs.forbidden.copy(),
            chosen=past.chosen[self._row].copy(),
            settings=message_list.settings.copy(),
            state=state_after(learner.interface, message_list.recall.copy(), message_list.settings),
            guards=self._guards(readings),
        )

        def recount() -> Decision:
            policy = bidders()
            everyone, totals = np.arange(len(policy)), np.zeros((2, policy.auctions.first[-1]))
            offers, coverage = policy.distinct_offers[1], policy.bidders.coverage
            pool_bids(policy.pooling, everyone, offers, coverage, policy.bids, policy.weights, totals)
            return facts(policy=policy, matched=everyone, pooled=totals[0])

        return Cycle(recount, chance, aside)

    def _guards(self, readings: Floats) -> dict[str, bool]:
        if self._shield is None:
            return {}
        self._shield.restrain(readings[None], np.zeros((1, 0), np.uint8), strict=False)
        return {self._learner.interface.guards[guard].text: False for guard in self._shield.holding()}
