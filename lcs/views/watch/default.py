"""Reading the journal of the default agent, in which a page covers one phase."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from lcs.arrays import Floats, Ints
from lcs.auction import ANY
from lcs.classifier_system import QLearner
from lcs.collector import BATCH
from lcs.journal import SHARED, TARGET, UPDATED, Phase
from lcs.policy import Policy
from lcs.population import accepts, living
from lcs.views.watch.census import Census
from lcs.views.watch.events import Birth, Cycle, Death, Event, Notice, Settlement
from lcs.views.watch.reader import Reader

_CAUSES = {Phase.TAXING: "bankrupt", Phase.BREEDING: "made way", Phase.SEARCHING: "its detector died"}


class QReader(Reader):
    def __init__(self, learner: QLearner) -> None:
        self._market, self._settled_at = learner, -1
        super().__init__(learner)

    def open(self, phase: Phase) -> None:
        super().open(phase)
        self._phase = phase
        self._bids, self._par = (
            self._market.bidding.bids.astype(np.float64),
            float(self._market.stats.baseline),
        )

    def read(self, page: Floats, reward: float | None, has_acted: bool) -> Iterator[Event]:
        if self._phase is Phase.UPDATING:
            yield from self._settlements(page)
        elif self._phase is Phase.RELEARNING:
            yield Notice("The task has calmed, so all bids go back to 0 and are learnt again.")
        elif self._phase is Phase.BREEDING:
            yield from self._births(page)
        if self._phase in _CAUSES:
            gone = np.setdiff1d(self.census.slots, living(self._market.population))
            yield from (Death(self.census[slot], _CAUSES[self._phase]) for slot in gone.tolist())
        if has_acted:
            self.open(Phase.LEARNING)
            yield self._latest_cycle()

    def policy(self) -> Policy:
        return self._with_par(self.census, self.census.slots, self._bids, self._par)

    def _with_par(self, census: Census, slots: Ints, bids: Floats, par: float) -> Policy:
        always = census.setting.interface.always
        return census.setting.policy(
            np.vstack([census.conditions[slots], always]),
            np.vstack([census.offers[slots], self._market.offers[ANY]]),
            np.append(bids[slots], par),
        )

    def _latest_cycle(self) -> Cycle:
        census, bids, par = self.census, self._bids.copy(), self._par
        levels = self._market.replay.messages[self._row].astype(np.uint32)

        def bidders() -> Policy:
            matches = accepts(census.conditions[census.slots], levels).all(axis=1)
            return self._with_par(census, census.slots[matches], bids, par)

        is_away = self._market.explorer.on_journey[self._row]
        return self._cycle(bidders, "by chance", "on a journey, novelty bids in place of the rules" * is_away)

    def _strengths(self, slots: Any, bids: Any) -> Any:
        return bids / np.sqrt(self._market.records.shares[slots].astype(np.float64))

    def _settlements(self, page: Floats) -> Iterator[Settlement]:
        """The latest steps come first, from last to first. All that follows them is a replay."""
        new, self._settled_at = min(BATCH, self._opened_at - self._settled_at), self._opened_at
        is_first = new > 0
        heads, step, age = np.flatnonzero(page[:, 0] != SHARED).tolist(), None, -1
        for head, stop in itertools.pairwise([*heads, len(page)]):
            kind, whole, *amounts = page[head].tolist()
            if kind == TARGET:
                step, last_age, age = amounts, age, self._opened_at - int(whole)
                is_first = is_first and last_age < age <= new
            elif kind == UPDATED:
                self._par = amounts[1]
                yield Settlement(
                    kind="masked" if step is None else "first" if is_first else "replay",
                    time=self._opened_at - age,
                    age=age,
                    reward=None if step is None else step[0],
                    amounts={"balance": amounts[0]} if step is None else _account(*step[1:]),
                    **self._shares(page[head + 1 : stop]),
                )
                step = None

    def _shares(self, lines: Floats) -> dict[str, Any]:
        census, slots = self.census, lines[:, 1].astype(np.int64)
        before, self._bids[slots] = self._bids[slots], lines[:, 2]
        return {
            "member": lambda entry: census[int(slots[entry])],
            "before": self._strengths(slots, before),
            "after": self._strengths(slots, lines[:, 2]),
            "reasons": [""] * len(slots),
        }

    def _births(self, page: Floats) -> Iterator[Birth | Death]:
        """A newborn cannot make way in its own generation, so its slot still holds it."""
        market, census = self._market, self.census
        for mated, born in zip(page[::2].tolist(), page[1::2].tolist(), strict=True):
            parents, slot = self._parents(*mated[1:3]), int(born[1])
            if slot in census.slots:
                yield Death(census[slot], _CAUSES[Phase.BREEDING])
            offer = market.offers[market.population.offers[slot]]
            child = census.admit(slot, market.population.conditions[slot], offer)
            yield Birth(child, float(self._strengths(slot, born[2])), parents)


def _account(income: float, bid: float, balance: float) -> dict[str, float]:
    return {"income": income, "bid": bid, "regret": income - bid - balance, "balance": balance}
