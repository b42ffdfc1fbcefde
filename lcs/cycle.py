"""The cycle of `lcs.ClassifierSystem`: act on every step, settle in batches, breed in generations."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ga.support.compiled import bind
from lcs.arrays import Floats, Ints
from lcs.auction.agreement import agreement
from lcs.auction.bidding import count_slots, new_accounts, new_bidding
from lcs.auction.decision import Pooling
from lcs.auction.exploration import LATEST, PAIRS_SEEN, STREAK_OFFER, act, new_explorer
from lcs.bucket_brigade.ledger import GENERATION, index_ledger, new_ledger, new_ledger_index
from lcs.bucket_brigade.settlement import STRETCH, Economy, settle_batch
from lcs.discovery.breeding import WINS_KEPT, Nursery, breed
from lcs.discovery.tax import Standing, enrol, levy
from lcs.experience import COUNT
from lcs.learner import Body, Learner, check_within, precedence
from lcs.message_list import count_offers
from lcs.parameters import MarketParameters
from lcs.policy import Policy
from lcs.population.bitsets import money
from lcs.population.store import SIZE

_TAX_RELIEF = 10_000  # after t steps the tax is divided by √(1 + t / this), as noise is by more evidence
_PRECISION = 1e-3  # of a top bid: when balances are smaller still, the tax goes on clearing idle rules
_AVERAGED_SHARE, _MOST_AVERAGED = 0.05, 100  # the generations that the mean bids span


class Market(Learner):
    pooling = Pooling.SUM

    def __init__(self, body: Body, seed: np.random.SeedSequence, parameters: MarketParameters) -> None:
        slots = count_slots(parameters.population_size, count_offers(body.effectors, body.memory))
        widest = parameters.terms(continuous=bool(body.detectors.measured), memory=bool(body.memory))
        super().__init__(body, seed, slots=slots, rows=2 * widest.replay_span - 1)
        self._parameters = parameters
        self._bidding, self._accounts = new_bidding(slots // 64, self.offer_count), new_accounts(slots // 64)
        self._standing = Standing(money(slots // 64), np.zeros(slots), np.zeros(slots, np.uint8))
        self._explorer = new_explorer(self.offer_count, len(self.experience.offers))
        self._ledger, self._gauges, self._generations = new_ledger(), np.zeros(4), np.zeros(1, np.int64)
        self.wire()

    def catch_up(self) -> int:
        if self.experience.clock[COUNT]:
            self._settle()
            if self._ledger.filled[0] >= GENERATION:
                self._generation()
        return STRETCH

    def _generation(self) -> None:
        ledger, nursery = self._ledger, self._nursery
        balances = np.abs(ledger.balances[: ledger.filled[0]], dtype=np.float64)
        noise = float(np.square(balances).mean())
        self._generations += 1
        doubt = (noise / (1 + self.experience.clock[COUNT] / _TAX_RELIEF)) ** 0.5
        precision = _PRECISION * abs(self._bidding.totals.max())
        span = min(_MOST_AVERAGED, 1 + _AVERAGED_SHARE * self._generations[0])
        self._levy(self.terms.tax * max(doubt, precision), 1 / span)
        nursery.entry_costs[: len(balances)] = -balances
        nursery.entries.by_level.fill(0)
        nursery.entries.by_offer.fill(0)
        self._index_ledger()
        self._breed(noise)
        self._enrol(False)
        ledger.filled[0] = ledger.exposure[0] = 0

    def wire(self) -> None:
        population, experience, rng, explorer = self.population, self.experience, self.rng, self._explorer
        continuous = any(f.thresholds and not f.values for f in self.detectors.features)
        tabular = len(population.fields) == 1 and not continuous
        terms = self._parameters.terms(continuous=continuous, memory=bool(self.memory), tabular=tabular)
        self.terms = terms
        economy = Economy(population, self._bidding, self._accounts, self._ledger, self._gauges)
        self._nursery = nursery = self._new_nursery()
        self.step = bind(
            act, self.senses, experience, population, self._bidding, explorer, terms, rng, rest=(0.0, 0)
        )
        self._settle = bind(settle_batch, economy, experience, explorer, terms, rng)
        self._levy = bind(levy, economy, self._standing, rest=(0.0, 0.0))
        self._index_ledger = bind(
            index_ledger, self._ledger, population.fields, experience.messages, nursery.entries
        )
        self._breed = bind(breed, economy, nursery, experience.messages, terms, rng, rest=(0.0,))
        self._enrol = bind(enrol, economy, self._standing, terms.specificity_power, rest=(True,))
        self._enrol(True)

    def _new_nursery(self) -> Nursery:
        fields, slots = self.population.fields, len(self.population.offers)
        varied = np.flatnonzero(fields[:, SIZE] > 1)
        return Nursery(
            entries=new_ledger_index(len(self.population.accepting), self.offer_count),
            varied=varied if len(varied) else np.zeros(1, np.int64),
            entry_costs=np.zeros(len(self._ledger.rows)),
            worth=self._standing.worth,
            parents=np.zeros(slots, np.int64),
            parent_costs=np.zeros(slots),
            conditions=np.zeros((3, len(fields)), np.uint32),
        )

    def seat(self, policy: Policy) -> Ints:
        groups = self.offer_count + 1
        bids = policy.bids if policy.pooling == Pooling.SUM else precedence(policy)
        by_group = (
            np.arange(len(self.population.offers)).reshape(-1, groups, 64).swapaxes(0, 1).reshape(groups, -1)
        )
        slots = np.zeros(len(policy), np.int64)
        for group, room in enumerate(by_group):
            members = np.flatnonzero(policy.offers % groups == group)
            if len(members) > len(room):
                raise ValueError(f"these rules need a population_size of {len(members) * groups}")
            slots[members] = room[: len(members)]
        self._bidding.bids[slots] = self._standing.mean_bids[slots] = bids
        return slots

    def rule_numbers(self, slots: Ints) -> dict[str, Floats]:
        bids = self._standing.mean_bids[slots].astype(np.float64)
        use = self._accounts.wins[slots].astype(np.float64) * (1 - WINS_KEPT) / GENERATION
        agreements = agreement(self.population, self._standing.mean_bids, self.experience, self.offer_count)
        strengths = bids / np.sqrt(self._accounts.shares[slots])
        return {"bid": bids, "strength": strengths, "use": use.clip(max=1), "agreement": agreements[slots]}

    def own_arrays(self) -> dict[str, NDArray[Any]]:
        return {
            "bids": self._bidding.bids,
            "mean_bids": self._standing.mean_bids,
            "wins": self._accounts.wins,
            "worth": self._standing.worth,
            "gauges": self._gauges,
            "generations": self._generations,
            **{f"explorer.{name}": array for name, array in self._explorer._asdict().items()},
            **{f"ledger.{name}": array for name, array in self._ledger._asdict().items()},
        }

    def check_own_arrays(self) -> None:
        explorer, ledger = self._explorer, self._ledger
        check_within("wins", self._accounts.wins, 0, np.inf)
        check_within("generations", self._generations, 0, 1 << 60)
        check_within("ledger's entries", ledger.filled, 0, len(ledger.rows) + 1)
        check_within("ledger's rows", ledger.rows, 0, len(self.experience.offers))
        check_within("offers", np.append(ledger.offers, explorer.counters[STREAK_OFFER]), 0, self.offer_count)
        check_within("visits", explorer.pairs, 0, self.experience.clock[COUNT] + 1)
        check_within("visits", explorer.previous, 0, self.experience.clock[COUNT] + 1)
        check_within("visited pairs", explorer.seen, 0, len(explorer.pairs))
        if explorer.counters[PAIRS_SEEN] != np.count_nonzero(explorer.pairs[:, LATEST]):
            raise ValueError("its visits are miscounted")
