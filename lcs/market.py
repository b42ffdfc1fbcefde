"""The learner of `lcs.ClassifierSystem`: it acts on every step, settles in batches, breeds in generations."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ga.kernels import Rng
from ga.support.checks import check_number
from ga.support.compiled import Held, bind_held
from lcs.arrays import Floats, Ints
from lcs.auction.agreement import agreement
from lcs.auction.atlas import bands_of, check_atlas
from lcs.auction.bidding import new_bidding
from lcs.auction.decision import Pooling
from lcs.auction.exploration import RECURRENCE, new_explorer
from lcs.auction.offers import ANY, market_offers
from lcs.bucket_brigade.accounts import new_accounts
from lcs.bucket_brigade.audit import HORIZON_STEPS, Audit, audit, balances_by_step, move_horizon
from lcs.bucket_brigade.futility import new_futility
from lcs.bucket_brigade.gauges import (
    DISCOUNT,
    MEAN_REWARD,
    PACE,
    PAR,
    ROUGHEST,
    ROUGHNESS,
    STAKE,
    follow_the_bids,
    is_outgrown,
    new_gauges,
    set_pace,
    usual_worth,
)
from lcs.bucket_brigade.horizon import FIRST_HORIZON
from lcs.bucket_brigade.ledger import FILLED, GENERATION, UNTAXED, new_ledger
from lcs.bucket_brigade.settlement import Economy
from lcs.cycle import FORGOTTEN, STRETCH, System, act, pay
from lcs.detectors.features import Feature
from lcs.discovery.breeding import breed, index_ledger
from lcs.discovery.census import PROBES, take_census
from lcs.discovery.housing import WINS_KEPT, house, spare_words
from lcs.discovery.ladder import LEADS, new_ladder
from lcs.discovery.nursery import new_nursery
from lcs.discovery.survey import Survey
from lcs.discovery.tax import Standing, enrol, levy
from lcs.discovery.turnover import credit_of, mutation_sites, rebuild, survivors
from lcs.experience import COUNT, stored_readings, stored_times
from lcs.journal import Phase
from lcs.learner import Equipment, Learner, check_within, precedence
from lcs.parameters import MarketParameters
from lcs.policy import Policy
from lcs.population.bitsets import money
from lcs.population.store import SIZE, living, pass_over

_TAX_RELIEF = 10_000  # after t steps the tax is divided by √(1 + t / this), as noise is by more evidence
_PRECISION = 1e-3  # of a top bid: when balances are smaller still, the tax goes on clearing idle rules
_AVERAGED_SHARE, _MOST_AVERAGED = 0.05, 100  # the generations that the mean bids span
_SURVEYED_STEPS = 16_384
_FIRST_SURVEY = 6_000  # steps
_SURVEYS_APART, _MOST_BARREN = 12, 5  # the pause is the steps over this, and longer after each barren one
_SITES, _FOCUS_APART = 16_384, 16  # the length of the list of fields to mutate, and generations between two
_REVIEW, _RELEARNING = 1_024, 200  # steps between two looks at the roughness; batches to learn the bids again
_CLEAR_HELP = 0.08  # of the balances' squares
_GENERATIONS, _NEXT_SURVEY, _BARREN, _NEWBORN, _HIDING = range(5)  # the entries of the calendar


class Market(Learner):
    pooling = Pooling.SUM

    def __init__(
        self, equipment: Equipment, seed: np.random.SeedSequence, parameters: MarketParameters
    ) -> None:
        offers, self._parameters = market_offers(equipment.body, equipment.offers), parameters
        reals = sum(part.continuous for part in equipment.body.effectors.parts)
        self.terms = parameters.terms(has_registers=bool(equipment.body.registers), reals=reals)
        words = -(-parameters.population_size // 64) + spare_words(
            len(offers), len(equipment.body.detectors.features), equipment.levels
        )
        super().__init__(equipment, seed, offers, slots=64 * words, rows=2 * self.terms.replay_span - 1)
        rows, choices = len(self.experience.rewards), self.masks.choices
        self._bidding, self._accounts = new_bidding(words, self.auctions, self.menu), new_accounts(words)
        self._standing = Standing(money(words), np.zeros(64 * words), np.zeros(64 * words, np.uint8))
        self._explorer, self._futility = new_explorer(choices, rows), new_futility(rows, choices)
        self._ledger = new_ledger(len(self._bidding.top), GENERATION)
        self._sites = np.zeros(_SITES, np.int64)
        self._gauges = new_gauges(
            1 - 1 / FIRST_HORIZON if parameters.discount is None else parameters.discount
        )
        self._calendar, self._times = np.array([0, _FIRST_SURVEY, 0, 0, 0]), np.zeros(2, np.int64)
        self._mean_par = np.zeros(1)  # goes with the mean bids
        self.ladder = new_ladder(self.body) if parameters.ladders else None
        self.wire()

    def catch_up(self) -> int:
        if count := int(self.experience.clock[COUNT]):
            self._settle()
            is_due = count % _REVIEW < STRETCH and count > max(_REVIEW, self.earlier_cycles)
            if (
                is_due
                and not self._explorer.away[(count - 1) % len(self._explorer.away)]
                and is_outgrown(self._gauges)
            ):
                self._bid_afresh(count)
        return STRETCH

    def _settle(self) -> None:
        self.journal.begin(Phase.SETTLING)
        self._pay()
        if self._ledger.counts[UNTAXED] >= GENERATION:
            self._generation()

    def _bid_afresh(self, count: int) -> None:
        """Keep the rules, but learn their bids again from the later half of the steps."""
        self.journal.begin(Phase.BIDDING_AFRESH)
        past, gauges = self.experience, self._gauges
        self._times[FORGOTTEN] = first = max(count // 2, stored_times(past).start)
        self._bidding.bids[:] = self._standing.mean_bids[:] = self._ledger.counts[:] = self._ledger.exposure[
            :
        ] = 0
        gauges[MEAN_REWARD] = np.median(past.rewards[np.arange(first, count - 1) % len(past.rewards)])
        gauges[PAR] = self._mean_par[0] = usual_worth(gauges)
        for _ in range(_RELEARNING):
            self._settle()
        gauges[ROUGHEST] = gauges[ROUGHNESS]

    def chosen_parameters(self) -> dict[str, Any]:
        return self.terms._asdict()

    def findings(self) -> dict[str, Any]:
        found = super().findings() | {"discount": float(self._gauges[DISCOUNT])}
        if self.ladder is not None:
            found["ladder"] = {name: getattr(self.ladder, name).tolist() for name in ("weights", "record")}
        return found

    def take_findings(self, findings: Mapping[str, Any]) -> None:
        super().take_findings(findings)
        if self._parameters.discount is None and "discount" in findings:
            check_number("discount", findings["discount"], 0, 0.9999)
            self._gauges[DISCOUNT] = findings["discount"]
        if self.ladder is not None and (saved := findings.get("ladder")):
            self.ladder.weights[:] = self.ladder.mean_weights[:] = np.asarray_chkfinite(
                saved["weights"], float
            )
            self.ladder.record[:] = np.asarray_chkfinite(saved["record"], float)
            check_within("ladder's counts", self.ladder.record[:LEADS], 0, np.inf)

    def typical_rows(self) -> Ints | None:
        times = stored_times(self.experience)
        rows = np.arange(max(times.start, times.stop // 2), times.stop) % len(self.experience.rewards)
        at_home = rows[self._explorer.away[rows] == 0]
        return at_home if 2 * len(at_home) > len(rows) else None

    @contextmanager
    def watching(self, recurrence: float) -> Iterator[None]:
        """Learn from another's choices, among which this share of the message lists recur.

        What followed a detour then counts for nothing. Nor do such steps show how far to look ahead, so
        they are marked as those of a journey are.
        """
        terms, away, start = self.terms, self._explorer.away, int(self.experience.clock[COUNT])
        self.terms, before = terms._replace(detour_tolerance=0.0), away.copy()
        self._explorer.shares[RECURRENCE], away[:] = recurrence, True
        self.wire()
        try:
            yield
        finally:
            own = np.arange(stored_times(self.experience).start, start) % len(away)
            self.terms, away[own] = terms, before[own]
            self.wire()

    def missing_memory(self) -> str | None:
        """Name something of the past that would clearly help an agent which may not remember; or None."""
        if self.may_remember or self.body.registers or self.experience.clock[COUNT] < _FIRST_SURVEY:
            return None
        found = self._survey(remembers=True, rng=self.rng.copy())
        return next(
            (feature.name for feature, share in found if share > _CLEAR_HELP and feature.remembers), None
        )

    def _generation(self) -> None:
        """Levy the tax, and breed rules. Now and then, find the horizon again and breed detectors."""
        ledger, calendar, count = self._ledger, self._calendar, int(self.experience.clock[COUNT])
        calendar[_GENERATIONS] += 1
        balances = ledger.balances[: ledger.counts[FILLED]].astype(np.float64)
        noise, generations = float(balances @ balances) / len(balances), int(calendar[_GENERATIONS])
        doubt = (noise / (1 + (count + self.earlier_cycles) / _TAX_RELIEF)) ** 0.5
        span = min(_MOST_AVERAGED, 1 + _AVERAGED_SHARE * generations)
        self.journal.begin(Phase.TAXING)
        levy(
            self._economy,
            self._standing,
            self.terms.tax * max(doubt, _PRECISION * self._gauges[STAKE]),
            1 / span,
        )
        self._mean_par += (self._gauges[PAR] - self._mean_par) / span
        ledger.counts[UNTAXED] = ledger.exposure[0] = 0
        follow_the_bids(self._gauges, ledger.worths[: len(balances)])
        set_pace(self._gauges, count + self.earlier_cycles, balances, ledger.worths[: len(balances)])
        if generations % _FOCUS_APART == 1:
            self._focus()
        if self._parameters.detectors and count >= calendar[_NEXT_SURVEY]:
            self._breed_detectors(count)
        index_ledger(self._economy, self._nursery, self.experience.messages, self.terms.contrast)
        recurrence = 0.0 if calendar[_HIDING] else float(self._explorer.shares[RECURRENCE])
        self.journal.begin(Phase.BREEDING)
        breed(self._economy, self._nursery, self.experience.messages, self.terms, self.rng, noise, recurrence)
        self._enrol(False)
        ledger.counts[FILLED] = 0
        if self._parameters.discount is None and generations % min(32, 4 + 4 * (generations // 32)) == 0:
            move_horizon(self._gauges, self._audit(HORIZON_STEPS), self.experience, self._explorer.away)

    def _credit(self) -> Floats:
        return credit_of(
            self.population, self._standing.mean_bids.astype(np.float64) ** 2 * self._accounts.wins
        )

    def _focus(self) -> None:
        """Say where mutation looks. Where a figure moves on a grid, bred detectors stand in for the cells."""
        bred, hidden = len(self.detectors.bred), np.zeros(0, np.int64)
        if self.detectors.grid.layers and self._parameters.detectors:
            probe = stored_readings(self.senses.board, self.experience, PROBES, _SURVEYED_STEPS)
            census = take_census(self.detectors.grid, probe)
            if census.figures and bred:
                hidden = census.cells
            elif census.figures and not self._calendar[_BARREN]:
                self._calendar[_NEXT_SURVEY] = 0
        self._calendar[_HIDING] = len(hidden)
        self._sites[:] = mutation_sites(self.population, self._credit(), bred, hidden, _SITES)
        self._pass_over()

    def _pass_over(self) -> None:
        fields = len(self.body.fields)
        pass_over(
            self.population,
            self._sites[self._sites < fields] if self._calendar[_HIDING] else np.arange(fields),
        )

    def _breed_detectors(self, count: int) -> None:
        self.journal.begin(Phase.SURVEYING)
        calendar, bred, room = self._calendar, self.detectors.bred, self._parameters.detectors
        born = [feature for feature, _ in self._survey(self.may_remember, self.rng)][:room]
        kept = survivors(self._credit(), len(bred), calendar[_NEWBORN], room - len(born))
        calendar[_NEWBORN], calendar[_BARREN] = len(born), 0 if born else calendar[_BARREN] + 1
        pause = max(_FIRST_SURVEY // 2, count // _SURVEYS_APART) * (1 + min(calendar[_BARREN], _MOST_BARREN))
        calendar[_NEXT_SURVEY] = count + pause
        if born or len(kept) < len(bred):
            own = len(self.body.fields) - len(bred)
            conditions = rebuild(self.population, np.concatenate([np.arange(own), own + kept]), born)
            self.refit(self.detectors.features, [*(bred[place] for place in kept), *born], conditions)
            self._focus()

    def _survey(self, remembers: bool, rng: Rng) -> list[tuple[Feature, float]]:
        balances = balances_by_step(self._audit(_SURVEYED_STEPS), self.experience)
        survey = Survey(self.body, self.senses, self.experience, balances, rng, remembers)
        return list(survey.discover(self.levels))

    def _audit(self, steps: int) -> Audit:
        return audit(self._economy, self.experience, self.terms, self._standing.mean_bids, steps)

    def wire(self) -> None:
        experience, rng, terms, bidding = self.experience, self.rng, self.terms, self._bidding
        own = len(self.body.fields) - len(self.detectors.bred)
        self._explorer = self._explorer._replace(bands=bands_of(self.body.fields[:own]))
        futility, detour = self._futility._replace(own_fields=own), np.zeros_like(bidding.top)
        economy = Economy(
            self.population,
            bidding,
            self._accounts,
            self._ledger,
            self._gauges,
            futility,
            detour,
            self.journal.lines,
        )
        self._economy, self._nursery = (
            economy,
            new_nursery(economy, self._standing.worth, self._sites, own, terms),
        )
        parts = self.senses, experience, economy, self._explorer, terms, rng, self._times, experience.clock
        self.system = System(*parts)
        self.held = system = Held(self.system)
        self.step, self._pay = bind_held(act, system, 0.0, 0), bind_held(pay, system)
        self._enrol = partial(enrol, economy, self._standing, terms.specificity_power, own)
        self._enrol(True)
        self._pass_over()

    def adopt(self, policy: Policy) -> None:
        """The rule that always matches, and bids for any action, is par. It takes no slot."""
        if policy.pooling != Pooling.SUM:
            policy = replace(policy, bids=precedence(policy))
        is_par = policy.bids_for_any & (policy.conditions == self.population.fields[:, SIZE] - 1).all(axis=1)
        self._gauges[PAR] = self._mean_par[0] = policy.bids[is_par].sum()
        super().adopt(policy.select(np.flatnonzero(~is_par)))

    def seat(self, policy: Policy, offers: Ints) -> Ints:
        slots, bids = house(offers, self._bidding.tenants), policy.bids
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
        par = self._mean_par[0] + policy.bids[~others].sum()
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
            "calendar": self._calendar,
            "sites": self._sites,
            "idle": self._futility.idle,
            "repeats": self._futility.repeats,
            **{
                f"ladder.{name}": array
                for name, array in (self.ladder._asdict() if self.ladder else {}).items()
            },
            "mean_par": self._mean_par,
            "times": self._times,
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
        check_within("pace", self._gauges[PACE], 0.01, 2)
        check_within("discount", self._gauges[DISCOUNT], 0, 1)
        check_within("counts", [*self._calendar, *self._times, *(count - self._times)], 0, 1 << 60)
        check_within("ledger's entries", ledger.counts, 0, [len(ledger.rows) + 1, 1 << 60])
        check_within("ledger's rows", ledger.rows, 0, len(self.experience.rewards))
        check_within("ledger's choices", ledger.chosen[: ledger.counts[FILLED]], first[:-1], first[1:])
        check_within("ledger's choices", ledger.top[: ledger.counts[FILLED]], first[:-1], first[1:])
        check_within("sites", self._sites, 0, len(self.body.fields))
        check_atlas(atlas, count)
