"""Reading the journal of SCS, ZCS or XCS, in which a page covers one step."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lcs import journal
from lcs.arrays import Floats
from lcs.policy import Policy, Pooling
from lcs.views.watch.census import Member
from lcs.views.watch.events import Birth, Cycle, Death, Event, Settlement
from lcs.views.watch.reader import Reader

_CHANCE = {
    Pooling.BEST: "by the noise in the bids",
    Pooling.SUM: "drawn in proportion to strength",
    Pooling.MEAN: "by chance",
}


class _Entry(NamedTuple):
    """A bid with its weight, or a strength before and after with the reason."""

    member: Member
    first: float
    second: float
    reason: int


class ClassicReader(Reader):
    def read(self, page: Floats, reward: float | None, has_acted: bool) -> Iterator[Event]:
        entries: dict[int, list[_Entry]] = {journal.BID: [], journal.MOVED: []}
        amounts = {}
        parents: tuple[Member, ...] = ()
        offer, genes = 0, np.zeros(len(self._learner.interface.fields), np.uint32)
        for kind, number, first, second, third, _ in page.tolist():
            whole = int(number)
            if kind in entries:
                entries[kind].append(_Entry(self.census[whole], first, second, int(third)))
            elif kind == journal.TARGET:
                amounts["income"] = second
            elif kind == journal.MATED:
                parents = self._parents(whole, first)
            elif kind == journal.OFFERED:
                offer = whole
            elif kind == journal.GENE:
                genes[whole] = first
            elif kind == journal.BORN:
                yield Birth(self.census.admit(whole, genes, self._learner.offers[offer]), first, parents)
            elif kind == journal.COPIED:
                yield Birth(self.census[whole], None, parents)
            elif kind == journal.DIED:
                yield Death(self.census[whole], journal.CAUSES[int(first)], int(second))
        if has_acted:
            yield self._latest_cycle(entries[journal.BID])
        if moves := [move for move in entries[journal.MOVED] if move.first != move.second]:
            yield Settlement(
                time=self._time if reward is None else self._opened_at,
                age=int(has_acted and reward is not None),
                reward=reward,
                amounts=amounts,
                member=lambda entry: moves[entry].member,
                before=np.array([move.first for move in moves]),
                after=np.array([move.second for move in moves]),
                reasons=[journal.REASONS[move.reason] for move in moves],
            )

    def policy(self) -> Policy:
        return self._learner.policy()

    def _latest_cycle(self, bids: list[_Entry]) -> Cycle:
        setting = self.census.setting

        def bidders() -> Policy:
            amounts, weights = np.array([bid[1:3] for bid in bids], np.float64).reshape(-1, 2).T.copy()
            return setting.gather([bid.member for bid in bids], amounts, weights)

        aside = "" if bids else "it acts at random until its detectors have thresholds"
        return self._cycle(bidders, _CHANCE[setting.pooling], aside)
