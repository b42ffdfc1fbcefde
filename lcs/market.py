"""The learner of `lcs.ClassifierSystem`: it acts on every step, settles in batches, breeds in generations."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ga.support.checks import check_number
from ga.support.compiled import bind
from ga.support.held import Held, bind_held
from lcs.arrays import Floats, Ints
from lcs.auction.agreement import agreement
from lcs.auction.atlas import bands_of, check_atlas
from lcs.auction.bidding import new_bidding
from lcs.auction.decision import Pooling
from lcs.auction.exploration import new_explorer
from lcs.auction.offers import ANY, market_offers
from lcs.bucket_brigade.accounts import new_accounts
from lcs.bucket_brigade.gauges import DISCOUNT, PAR, STAKE, new_gauges, reward_scale, usual_worth
from lcs.bucket_brigade.horizon import FIRST_HORIZON, next_discount
from lcs.bucket_brigade.ledger import FILLED, GENERATION, UNTAXED, Ledger, new_ledger
from lcs.bucket_brigade.settlement import Economy, settle
from lcs.cycle import STRETCH, System, act, pay
from lcs.discovery.breeding import Nursery, breed, index_offers
from lcs.discovery.housing import WINS_KEPT, house
from lcs.discovery.screening import index_entries, new_evidence
from lcs.discovery.survey import Survey
from lcs.discovery.tax import Standing, enrol, levy
from lcs.experience import COUNT, stored_times
from lcs.learner import Equipment, Learner, check_within, precedence
from lcs.parameters import MarketParameters
from lcs.policy import Policy
from lcs.population.bitsets import money
from lcs.population.store import SIZE, TESTS, living, toggle

_TAX_RELIEF = 10_000  # after t steps the tax is divided by √(1 + t / this), as noise is by more evidence
_PRECISION = 1e-3  # of a top bid: when balances are smaller still, the tax goes on clearing idle rules
_AVERAGED_SHARE, _MOST_AVERAGED = 0.05, 100  # the generations that the mean bids span
_HORIZON_STEPS = 4_096


class Market(Learner):
    pooling = Pooling.SUM

    def __init__(
        self, equipment: Equipment, seed: np.random.SeedSequence, parameters: MarketParameters
    ) -> None:
        offers = market_offers(equipment.body, equipment.offers)
        words = -(-parameters.population_size // 64) + len(offers)
        self.terms = terms = parameters.terms()
        super().__init__(equipment, seed, offers, slots=64 * words, rows=2 * terms.replay_span - 1)
        self._bidding, self._accounts = new_bidding(words, self.auctions, self.menu), new_accounts(words)
        self._standing = Standing(money(words), np.zeros(64 * words), np.zeros(64 * words, np.uint8))
        self._explorer = new_explorer(self.masks.choices, len(self.experience.rewards))
        self._ledger = new_ledger(len(self._bidding.top), terms.ledger)
        self._gauges = new_gauges(terms.discount if terms.discount >= 0 else 1 - 1 / FIRST_HORIZON)
        self._generations, self._noted = np.zeros((2, 1), np.int64)
        self._idle, self._repeats = (
            np.zeros(len(self.experience.rewards), np.uint8),
            np.zeros((self.masks.choices, 2)),
        )
        self.gains, self._born, self._surveys = [], {}, np.array([6000, 0])
        self.wire()

    def catch_up(self) -> int:
        if self.experience.clock[COUNT]:
            self._pay()
            if self._ledger.counts[UNTAXED] >= GENERATION:
                self._generation()
        return STRETCH

    def findings(self) -> dict[str, float]:
        return super().findings() | {"discount": float(self._gauges[DISCOUNT])}

    def take_findings(self, findings: Mapping[str, float]) -> None:
        super().take_findings(findings)
        if self.terms.discount < 0 and "discount" in findings:
            check_number("discount", findings["discount"], 0, 0.9999)
            self._gauges[DISCOUNT] = findings["discount"]

    def typical_rows(self) -> Ints | None:
        times = stored_times(self.experience)
        rows = np.arange(max(times.start, times.stop // 2), times.stop) % len(self.experience.rewards)
        at_home = rows[self._explorer.away[rows] == 0]
        return at_home if 2 * len(at_home) > len(rows) and self.terms.x0 == 0 else None

    def _generation(self) -> None:
        ledger, nursery = self._ledger, self._nursery
        filled = min(ledger.counts[FILLED], len(nursery.entry_costs))
        balances = np.abs(ledger.balances[:filled], dtype=np.float64)
        noise = float(balances @ balances) / filled
        self._generations += 1
        doubt = (noise / (1 + (self.experience.clock[COUNT] + self.earlier_cycles) / _TAX_RELIEF)) ** 0.5
        precision = _PRECISION * max(self._gauges[STAKE], reward_scale(self._gauges) * self.terms.x1)
        span = min(_MOST_AVERAGED, 1 + _AVERAGED_SHARE * self._generations[0])
        self._levy(self.terms.tax * max(doubt, precision), 1 / span)
        ledger.counts[UNTAXED] = ledger.exposure[0] = 0
        if filled >= self.terms.ledger:
            nursery.entry_costs[:filled] = -balances
            nursery.won.fill(0)
            nursery.led.fill(0)
            self._index_offers()
            index_entries(nursery.evidence, self.experience.messages, ledger.rows[:filled], self._all)
            if self.terms.focus:
                tests = np.cumsum(self.population.fields[:, TESTS] ** self.terms.focus + 1e-9)
                half = len(nursery.sites) // 2
                nursery.sites[half:] = np.searchsorted(tests, (np.arange(half) + 0.5) / half * tests[-1])
            self.gains.append(self._breed(noise, self._explorer.home[1]) / (noise + 1e-300))
            self._enrol(False)
            ledger.counts[FILLED] = 0
        if (
            self.terms.discount < 0
            and self._generations[0] % min(24, 4 + 4 * (self._generations[0] // 48)) == 0
        ):
            self._find_horizon()
        if self.terms.detectors and self.experience.clock[COUNT] >= self._surveys[0]:
            self._survey()

    def _survey(self) -> None:
        past, count, bred = self.experience, int(self.experience.clock[COUNT]), self.detectors.bred
        steps = min(len(stored_times(past)), self.terms.survey)
        ledger, balances = self._audit(steps, trace_decay=0.0), np.full(steps, np.nan)
        filled = ledger.counts[FILLED]
        balances[(ledger.rows[:filled] - (count - steps)) % len(past.rewards)] = ledger.balances[:filled]
        found = list(
            Survey(self.body, self.senses, past, balances, self.rng, self.may_remember).discover(self.levels)
        )
        born = [feature for feature, _ in found]
        self._surveys[1] = 0 if born else self._surveys[1] + 1
        self._surveys[0] = count + max(3_000, count // 10) * (1 + min(self._surveys[1], 4))
        slots, own = living(self.population), len(self.body.fields) - len(bred)
        tests = self.population.conditions[slots] != self.population.fields[:, SIZE] - 1
        credit = (self._standing.mean_bids[slots].astype(float) ** 2 * self._accounts.wins[slots]) @ tests
        credit /= credit.max() or 1.0
        young = np.array([self._born.get(f.name, 0) > 0.8 * count - 3000 for f in bred], bool)
        order = np.argsort(-(credit[own:] + young))[: max(0, self.terms.detectors - len(born))]
        kept = np.sort(order[young[order] | (credit[own:][order] >= self.terms.death)])
        if os.environ.get("V") == "2":
            print(
                count,
                "born",
                [(f.name, round(s, 3)) for f, s in found],
                "credit",
                credit[:own][:8].round(2),
                credit[own:].round(2),
                len(kept),
            )
        if born or len(kept) < len(bred):
            self._born |= {f.name: count for f in born}
            columns = np.concatenate([np.arange(own), own + kept])
            for slot in slots[np.delete(tests, columns, axis=1).any(axis=1)].tolist():
                toggle(self.population, slot)
            wild = np.tile(np.array([f.size - 1 for f in born], np.uint32), (len(self.population.offers), 1))
            conditions = np.ascontiguousarray(np.hstack([self.population.conditions[:, columns], wild]))
            self.refit(self.detectors.features, [*(bred[place] for place in kept), *born], conditions)

    def _audit(self, steps: int, **changes: float) -> Ledger:
        """Return the ledger of the latest steps, oldest last, settled afresh without paying anyone."""
        times, ledger = stored_times(self.experience), new_ledger(len(self._bidding.top), steps)
        steady = self._bidding._replace(bids=self._standing.mean_bids)
        economy = self._economy._replace(bidding=steady, ledger=ledger, gauges=self._gauges.copy())
        terms = self.terms._replace(learning_rate=0.0, par_rate=0.0, **changes)
        settle(economy, self.experience, terms, max(times.start, times.stop - steps), times.stop - 1)
        return ledger

    def _find_horizon(self) -> None:
        past, gauges, ledger = self.experience, self._gauges, self._audit(_HORIZON_STEPS)
        rows, worths = (column[: ledger.counts[FILLED]][::-1] for column in (ledger.rows, ledger.worths))
        at_home = self._explorer.away[rows] == 0
        if at_home.sum() < 500:
            return
        rows, worths, before = rows[at_home], worths[at_home], usual_worth(gauges)
        terminal = past.terminal[rows] != 0
        last = terminal | (np.diff(rows, append=-1) != 1)
        gauges[DISCOUNT] = next_discount(gauges[DISCOUNT], worths, past.rewards[rows], terminal, last)
        gauges[PAR] += usual_worth(gauges) - before

    def wire(self) -> None:
        population, experience, rng, terms = self.population, self.experience, self.rng, self.terms
        own = len(self.body.fields) - len(self.detectors.bred)
        self._explorer = self._explorer._replace(bands=bands_of(self.body.fields[:own]))
        detour = np.zeros_like(self._bidding.top)
        self._economy = economy = Economy(
            population,
            self._bidding,
            self._accounts,
            self._ledger,
            self._gauges,
            detour,
            self._idle,
            self._repeats,
        )
        self._nursery = nursery = self._new_nursery(own)
        self._all = np.arange(len(population.fields))
        system = Held(System(self.senses, experience, economy, self._explorer, terms, rng, self._noted))
        self.step, self._pay = bind_held(act, system, 0.0, 0), bind_held(pay, system)
        self._levy = bind(levy, economy, self._standing, rest=(0.0, 0.0))
        self._index_offers = bind(index_offers, economy, nursery)
        self._breed = bind(breed, economy, nursery, experience.messages, terms, rng, rest=(0.0, 0.0))
        self._enrol = bind(enrol, economy, self._standing, terms.specificity_power, own, rest=(True,))
        self._enrol(True)

    def _new_nursery(self, own: int) -> Nursery:
        fields, slots, menu = self.population.fields, len(self.population.offers), self.menu
        varied, entries = np.flatnonzero(fields[:, SIZE] > 1), len(self._ledger.rows)
        widths = np.diff(menu.ends)
        offers = np.repeat(np.arange(len(widths)), widths)
        order, counts = (
            np.lexsort((widths[offers], menu.choices)),
            np.bincount(menu.choices, minlength=self.masks.choices),
        )
        covering = np.zeros((len(counts), 2 + counts.max()), np.int64)
        covering[:, 0] = counts
        covering[
            menu.choices[order], 1 + np.arange(len(order)) - np.repeat(np.cumsum(counts) - counts, counts)
        ] = offers[order]
        won, led = np.zeros((2, len(self.offers), entries // 64), np.uint64)
        sites, bred = (
            np.tile(varied if len(varied) else np.zeros(1, np.int64), 4),
            np.arange(own, len(fields)),
        )
        if len(bred):
            sites = np.concatenate(
                [np.tile(bred, max(4, int(self.terms.bred_sites * len(sites) / len(bred))) - 4), sites]
            )
        return Nursery(
            evidence=new_evidence(fields, entries),
            won=won,
            led=led,
            covering=covering,
            sites=sites,
            own_fields=own,
            entry_costs=np.zeros(entries),
            worth=self._standing.worth,
            parents=np.zeros(slots, np.int64),
            parent_costs=np.zeros(slots),
            conditions=np.zeros((3, len(fields)), np.uint32),
        )

    def seat(self, policy: Policy, offers: Ints) -> Ints:
        slots = house(offers, self._bidding.tenants)
        bids = policy.bids if policy.pooling == Pooling.SUM else precedence(policy)
        self._bidding.bids[slots] = self._standing.mean_bids[slots] = bids
        return slots

    def rule_numbers(self, slots: Ints) -> dict[str, Floats]:
        bids = self._standing.mean_bids[slots].astype(np.float64)
        use = self._accounts.wins[slots].astype(np.float64) * (1 - WINS_KEPT) / GENERATION
        steady = self._bidding._replace(bids=self._standing.mean_bids)
        agreements = agreement(self.population, steady, self.experience)
        strengths = bids / np.sqrt(self._accounts.shares[slots])
        return {"bid": bids, "strength": strengths, "use": use.clip(max=1), "agreement": agreements[slots]}

    def policy(self) -> Policy:
        """Freeze the rules. Par is the bid of one that always matches, and bids for any action."""
        policy, anything = super().policy(), self.offers[ANY]
        always = self.population.fields[:, SIZE].astype(np.uint32) - 1
        others = ~((policy.conditions == always).all(axis=1) & policy.bids_for_any)
        par = self._gauges[PAR] + policy.bids[~others].sum()
        numbers = {"specificity": 0.0, "strength": par, "use": 1.0, "agreement": 1.0}
        if not len(policy) and not par:
            return policy
        return replace(
            policy,
            conditions=np.vstack([policy.conditions[others], always]),
            offers=np.vstack([policy.offers[others], anything]),
            bids=np.append(policy.bids[others], par),
            weights=np.ones(others.sum() + 1),
            statistics={name: np.append(policy.statistics[name][others], numbers[name]) for name in numbers},
        )

    def own_arrays(self) -> dict[str, NDArray[Any]]:
        explorer = {
            name: array for name, array in self._explorer._asdict().items() if name not in ("atlas", "bands")
        }
        return {
            "bids": self._bidding.bids,
            "tenants": self._bidding.tenants,
            "mean_bids": self._standing.mean_bids,
            "wins": self._accounts.wins,
            "worth": self._standing.worth,
            "gauges": self._gauges,
            "generations": self._generations,
            "noted": self._noted,
            **{f"explorer.{name}": array for name, array in explorer.items()},
            **{f"atlas.{name}": array for name, array in self._explorer.atlas._asdict().items()},
            **{f"ledger.{name}": array for name, array in self._ledger._asdict().items()},
        }

    def check_own_arrays(self) -> None:
        atlas, ledger, first = self._explorer.atlas, self._ledger, self.auctions.first
        count, slots = self.experience.clock[COUNT], living(self.population)
        check_within("wins", self._accounts.wins, 0, np.inf)
        check_within("words' offers", self._bidding.tenants, 0, len(self.offers))
        check_within("rules' words", self.population.offers[slots] - self._bidding.tenants[slots // 64], 0, 1)
        check_within("discount", self._gauges[DISCOUNT], 0, 1)
        check_within("counts", [self._generations, count - self._noted], 0, 1 << 60)
        check_within("ledger's entries", ledger.counts, 0, [len(ledger.rows) + 1, 1 << 60])
        check_within("ledger's rows", ledger.rows, 0, len(self.experience.rewards))
        check_within("ledger's choices", ledger.chosen[: ledger.counts[FILLED]], first[:-1], first[1:])
        check_within("ledger's choices", ledger.top[: ledger.counts[FILLED]], first[:-1], first[1:])
        check_atlas(atlas, count)
