"""The default agent: Holland's classifier system, whose bucket brigade is Q(λ) with experience replay.

The loop reads from top to bottom. `act` runs on every step: detect, match, bid, choose. `learn` runs after
every `BATCH` of steps: the bucket brigade pays the winners. `QLearner._discover` runs after every
`GENERATION` of updates: the tax removes rules, and the GA breeds new ones.

References: Holland (1986) for the cycle, Peng and Williams (1996) for Q(λ), Lin (1992) for replay, and
Wilson (1994) for rules that make the same offer bidding together.
"""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from ga.kernels import Rng, uniform
from ga.support.checks import check_number
from ga.support.compiled import Held, bind_held, contents_of, kernel
from lcs.arrays import Ints, Singles, check_within, plain_view
from lcs.auction import Bidding, find_winners, gather_bids, list_choices, new_bidding, range_offers, wins
from lcs.bitsets import masked_add, singles
from lcs.bucket_brigade import (
    GENERATION,
    Brigade,
    NoOps,
    evaluate_steps,
    new_batch,
    new_records,
    note_move,
    update,
)
from lcs.collector import BATCH, Collector, Progress, QState
from lcs.detectors.features import Feature
from lcs.discovery.breeding import breed
from lcs.discovery.feature_search import SEARCHED_STEPS, search_features
from lcs.discovery.feature_selection import FIRST_SEARCH, FeatureSelection
from lcs.discovery.ladder import ladder_to_json, new_ladder, restore_ladder
from lcs.discovery.replacement import WINS_KEPT, assign_slots, describe_rules, levy_tax, spare_words
from lcs.discovery.scoring import index_batch, new_scorer
from lcs.exploration import (
    add_noise,
    band_widths,
    bid_novelty,
    check_explorer,
    find_cell,
    is_travelling,
    new_explorer,
    next_visit,
    note_arrival,
    note_choices,
    note_payoff,
    note_visit,
    pass_novelty_back,
)
from lcs.journal import Phase
from lcs.learner import Learner, LearnerSpec, precedence
from lcs.learning_agent import LearningAgent
from lcs.parameters import MAX_DISCOUNT, QParameters
from lcs.policy import Policy, Pooling
from lcs.population import Population, living
from lcs.replay import (
    ENDED,
    FIRST,
    NEVER,
    NO_CHOICE,
    TERMINATED,
    ReplayBuffer,
    commit,
    perceive,
    row_of,
    stored_times,
)
from lcs.returns import (
    adapt,
    are_values_flat,
    has_calmed,
    move_horizon,
    new_statistics,
    note_reward,
    usual_value,
)
from lcs.training.state import AgentKind

_NOVELTY_UPDATES = 8 * BATCH  # pairs whose novelty is passed back after a batch
_TAX_DECAY = 10_000  # after t steps the tax is divided by √(1 + t / this), as noise is by more evidence
_PRECISION = 1e-3  # of a value: when TD errors are smaller still, the tax goes on clearing idle rules
_AVERAGED_SHARE, _MOST_AVERAGED = 0.05, 100  # the generations that the mean bids span
_FOCUS_PERIOD = 16  # generations between two choices of the fields to mutate
_HORIZON_STEPS = 4_096  # from which the horizon is estimated
_CALM_PERIOD = 1_024  # steps between two checks of whether the task has calmed
_RELEARNING = 200  # batches, to learn the bids again if it has
_CLEAR_HELP = 0.08  # the share of the squared TD errors that memory must explain to be worth advising


@kernel
def act(held: Held[QState], reward: float, status: int) -> int:
    """Run a cycle up to the effectors. Return what `commit` does, or `perceive`'s code."""
    inputs, replay, explorer, brigade, constants, rng, _, clock = contents_of(held)
    bidding, stats = brigade.bidding, brigade.stats
    last = replay.chosen[row_of(replay, replay.clock.count - 1)]
    begins = status == FIRST

    # 1. The detectors post their messages on the list, beside those in the registers.
    row = perceive(inputs, replay, reward, status)
    if row < ENDED:
        return row
    steps = max(1, clock.count)
    messages = replay.messages[row_of(replay, replay.clock.count - 1)]
    cell = -1 if status == TERMINATED else find_cell(explorer, inputs.message_list.readings, messages)
    if not begins:
        note_arrival(explorer, last, cell, rng)
    if row == ENDED:
        return row

    # 2. The rules that the list satisfies bid. On a journey, novelty bids in their place.
    horizon = 1.0 / (1.0 - stats.discount)
    is_lost = constants.journeys > 0 and are_values_flat(stats)
    explorer.on_journey[row] = is_lost or is_travelling(
        explorer, constants.journeys, steps, begins, horizon, rng
    )
    if explorer.on_journey[row]:
        bid_novelty(explorer, bidding.totals, cell, last, begins, rng)
    else:
        gather_bids(brigade.population, bidding, messages)
        add_noise(bidding, constants.exploration * stats.epsilon_scale, stats.mean_abs_td_error, rng)

    # 3. In each auction the highest total wins. The winners set the effectors, and post to the registers.
    chosen = replay.chosen[row]
    find_winners(bidding.auctions, bidding.totals, inputs.forbidden, chosen)
    note_choices(explorer, cell, chosen, inputs.forbidden, steps)
    if len(explorer.previous):  # a collector's visits are noted when it hands them in
        note_visit(explorer, cell, chosen[0], row, steps)
    return commit(inputs, replay, row)


@kernel
def learn(held: Held[QState]) -> None:
    """4. The bucket brigade updates the latest steps, then some earlier stretches, then some single steps."""
    _, replay, explorer, brigade, constants, rng, progress, _ = contents_of(held)
    stats = brigade.stats
    newest = replay.clock.count - 1

    # Take note of the steps whose outcomes have come. The first rewards of all set the baseline.
    is_first = stats.rewards == 0 and not brigade.bidding.extent[0]
    stop = newest + replay.terminal[row_of(replay, newest)]
    for time in range(max(progress.noted, newest + 1 - len(replay.rewards)), stop):
        row = row_of(replay, time)
        progress.noted = time + 1
        note_move(brigade.no_ops, replay, time, brigade.own_fields)
        if replay.chosen[row, 0] != NO_CHOICE:
            note_reward(stats, replay.rewards[row], replay.terminal[row] != 0)
            note_payoff(explorer, replay.chosen[row, 0], replay.rewards[row])
    if is_first:
        stats.baseline = usual_value(stats)

    oldest = max(progress.oldest, newest + 1 - min(constants.replay_span, len(replay.rewards)))
    sweeps = int(constants.sweeps * explorer.counts.recurrence) if explorer.counts.pairs else 0
    replays = int(constants.replays / math.sqrt(stats.step_scale))  # a faint pattern needs more evidence
    for turn in range(1 + replays + sweeps if stats.rewards else 0):
        if turn <= replays:
            last = newest - int(uniform(rng) ** 2 * (newest - oldest)) if turn else newest
            first = max(oldest, last - BATCH)
        else:
            first = next_visit(explorer, replay, oldest, rng)
            last = first if replay.terminal[row_of(replay, first)] else min(newest, first + 1)
        if first >= 0:
            update(brigade, replay, constants, first, last)
    pass_novelty_back(explorer, _NOVELTY_UPDATES)


class QLearner(Learner):
    """The default learner. It acts on every step, learns in batches, and breeds in generations."""

    pooling = Pooling.SUM
    is_off_policy = True

    def __init__(self, spec: LearnerSpec, seed: np.random.SeedSequence, parameters: QParameters) -> None:
        self._finds_horizon = parameters.discount is None
        self.constants = parameters.constants(spec.interface)
        offers = range_offers(spec.interface, spec.offers)
        words = math.ceil(parameters.population_size / 64)
        words += spare_words(len(offers), len(spec.interface.detectors.features), spec.levels)
        super().__init__(spec, seed, offers, slots=64 * words, rows=2 * self.constants.replay_span - 1)
        rows = len(self.replay.rewards)
        choices = self.masks.choices
        self.bidding = new_bidding(words, self.auctions, list_choices(self.auctions, offers))
        self.records = new_records(words)
        self.batch = new_batch(len(self.bidding.top), GENERATION)
        self.stats = new_statistics(parameters.discount)
        self.explorer = new_explorer(choices, rows)
        self.feature_selection = FeatureSelection(self, parameters.detectors)
        self.ladder = new_ladder(self.interface) if parameters.ladders else None
        self._no_ops = NoOps(np.zeros(rows, np.uint8), np.zeros(choices), np.zeros(choices))
        self._progress = Progress()
        self.bind()

    def bind(self) -> None:
        own_fields = self.interface.own_fields
        self.explorer = self.explorer._replace(widths=band_widths(self.interface.fields[:own_fields]))
        self.brigade = Brigade(
            self.population,
            self.bidding,
            self.records,
            self.batch,
            self.stats,
            self._no_ops,
            own_fields,
            self.journal.lines,
            parts=np.zeros(len(self.bidding.matched), np.float32),
            detour=np.zeros_like(self.bidding.top),
        )
        self.scorer = new_scorer(self.brigade, self.feature_selection.sites, self.constants)
        shared = self.brigade, self.constants, self.rng, self._progress, self.replay.clock
        self._held = Held(QState(self.inputs, self.replay, self.explorer, *shared))
        self.step = bind_held(act, self._held, 0.0, 0)
        self._learn = bind_held(learn, self._held)
        describe_rules(self.brigade, self.constants.specificity_power, True)
        self.feature_selection.skip_unused()

    def run_batch(self) -> int:
        if count := self.replay.clock.count:
            self._learn_and_discover()
            is_due = count % _CALM_PERIOD < BATCH and count > max(_CALM_PERIOD, self.replay.clock.earlier)
            if (
                is_due
                and not self.explorer.on_journey[row_of(self.replay, count - 1)]
                and has_calmed(self.stats)
            ):
                self._relearn(count)
        return BATCH

    def _learn_and_discover(self) -> None:
        self.journal.begin(Phase.UPDATING)
        self._learn()
        if self.batch.counts.untaxed >= GENERATION:
            self._discover()

    def _discover(self) -> None:
        """5. Levy the tax, and breed rules. Now and then, breed detectors and find the horizon again."""
        stats = self.stats
        counts = self.batch.counts
        selection = self.feature_selection
        self._progress.generations += 1
        generation = self._progress.generations
        td_errors = self.batch.td_errors[: counts.entries].astype(np.float64)
        noise = float(td_errors @ td_errors) / len(td_errors)

        self.journal.begin(Phase.TAXING)
        standard_error = (noise / (1 + self.cycles / _TAX_DECAY)) ** 0.5
        tax = self.constants.tax * max(standard_error, _PRECISION * stats.mean_abs_value)
        span = min(_MOST_AVERAGED, 1 + _AVERAGED_SHARE * generation)
        levy_tax(self.brigade, tax, 1 / span)
        stats.mean_baseline += (stats.baseline - stats.mean_baseline) / span
        adapt(stats, self.cycles, td_errors, self.batch.values[: counts.entries])

        if generation % _FOCUS_PERIOD == 1:
            selection.focus(self.records)
        if selection.is_search_due():
            self.journal.begin(Phase.SEARCHING)
            selection.replace_detectors(self._search_features(self.may_remember, self.rng), self.records)

        self.journal.begin(Phase.BREEDING)
        index_batch(self.brigade, self.scorer, self.replay.messages, self.constants.contrast)
        recurrence = 0.0 if selection.calendar.hidden else self.explorer.counts.recurrence
        breed(self.brigade, self.scorer, self.replay.messages, self.constants, self.rng, noise, recurrence)
        describe_rules(self.brigade, self.constants.specificity_power, False)
        counts.entries = 0

        if self._finds_horizon and generation % min(32, 4 + 4 * (generation // 32)) == 0:
            rows, values, _ = evaluate_steps(self.brigade, self.replay, self.constants, _HORIZON_STEPS)
            on_policy = self.explorer.on_journey[rows] == 0
            if on_policy.sum() >= _HORIZON_STEPS // 8:
                move_horizon(stats, self.replay, rows[on_policy], values[on_policy])

    def _search_features(self, remembers: bool, rng: Rng) -> list[tuple[Feature, float]]:
        rows, _, td_errors = evaluate_steps(self.brigade, self.replay, self.constants, SEARCHED_STEPS)
        return list(search_features(self, rows, td_errors, remembers, rng))

    def _relearn(self, count: int) -> None:
        """Keep the rules, but learn their bids again from the later half of the steps."""
        self.journal.begin(Phase.RELEARNING)
        stats = self.stats
        self._progress.oldest = first = max(count // 2, stored_times(self.replay).start)
        self.bidding.bids[:] = self.records.mean_bids[:] = plain_view(self.batch.counts)[:] = 0
        stats.mean_reward = np.median(self.replay.rewards.take(np.arange(first, count - 1), mode="wrap"))
        stats.baseline = stats.mean_baseline = usual_value(stats)
        for _ in range(_RELEARNING):
            self._learn_and_discover()
        stats.peak_td_error = stats.mean_abs_td_error

    def typical_rows(self) -> Ints | None:
        times = stored_times(self.replay)
        rows = np.arange(max(times.start, times.stop // 2), times.stop) % len(self.replay.rewards)
        on_policy = rows[self.explorer.on_journey[rows] == 0]
        return on_policy if 2 * len(on_policy) > len(rows) else None

    def missing_memory(self) -> str | None:
        """Name something of the past that would clearly help an agent which may not remember; or None."""
        if self.may_remember or self.interface.registers or self.replay.clock.count < FIRST_SEARCH:
            return None
        found = self._search_features(remembers=True, rng=self.rng.copy())
        return next(
            (feature.name for feature, share in found if share > _CLEAR_HELP and feature.remembers), None
        )

    def collector(self, copies: int) -> Collector:
        return Collector(self, copies, act, lambda: self._held)

    @contextmanager
    def off_policy(self, recurrence: float) -> Iterator[None]:
        """Cut each trace where the choice was not the top one, as Watkins's Q(λ) does.

        Nor do another's steps show how far to look ahead, so they are marked as those of a journey are.
        """
        constants = self.constants
        marks = self.explorer.on_journey
        start = self.replay.clock.count
        before = marks.copy()
        marks[:] = True
        self.constants = constants._replace(detour_tolerance=0.0)
        self.explorer.counts.recurrence = recurrence
        self.bind()
        try:
            yield
        finally:
            own = np.arange(stored_times(self.replay).start, start) % len(marks)
            marks[own] = before[own]
            self.constants = constants
            self.bind()

    def policy(self) -> Policy:
        """Freeze the rules. The baseline is the bid of one that always matches, and bids for any action."""
        policy, baseline = _without_baseline(super().policy())
        baseline += self.stats.mean_baseline
        if not len(policy) and not baseline:
            return policy
        numbers = {"strength": baseline, "use": 1.0, "agreement": 1.0}
        return Policy.of(
            self.interface,
            self.pooling,
            np.vstack([policy.conditions, self.interface.always]),
            np.vstack([policy.offers, self.interface.any_action]),
            np.append(policy.bids, baseline),
            **{name: np.append(policy.statistics[name], number) for name, number in numbers.items()},
        )

    def rule_numbers(self, slots: Ints) -> dict[str, Any]:
        """Agreement is how often a rule wins where it matches, since a large bid may only offset others."""
        bids = self.records.mean_bids[slots].astype(np.float64)
        use = self.records.wins[slots].astype(np.float64) * (1 - WINS_KEPT) / GENERATION
        matches = singles(len(self.population.alive))
        won = singles(len(self.population.alive))
        _count_wins(
            self.population, self.bidding._replace(bids=self.records.mean_bids), self.replay, matches, won
        )
        return {
            "bids": bids,
            "strength": bids / np.sqrt(self.records.shares[slots]),
            "use": use.clip(max=1),
            "agreement": (won[slots].astype(np.float64) + 0.5) / (matches[slots] + 1),
        }

    def adopt(self, policy: Policy) -> None:
        if policy.pooling != Pooling.SUM:
            policy = replace(policy, bids=precedence(policy))
        policy, self.stats.baseline = _without_baseline(policy)
        self.stats.mean_baseline = self.stats.baseline
        super().adopt(policy)

    def place_rules(self, policy: Policy, offers: Ints) -> Ints:
        slots = assign_slots(offers, self.bidding.word_offers)
        self.bidding.bids[slots] = self.records.mean_bids[slots] = policy.bids
        return slots

    def chosen_parameters(self) -> dict[str, Any]:
        return self.constants._asdict()

    def findings(self) -> dict[str, Any]:
        ladder = self.ladder and ladder_to_json(self.ladder)
        return super().findings() | {"discount": float(self.stats.discount), "ladder": ladder}

    def take_findings(self, findings: Mapping[str, Any]) -> None:
        super().take_findings(findings)
        if self._finds_horizon and "discount" in findings:
            check_number("discount", findings["discount"], 0, MAX_DISCOUNT)
            self.stats.discount = findings["discount"]
        if self.ladder and findings.get("ladder"):
            restore_ladder(self.ladder, findings["ladder"])

    def own_state(self) -> dict[str, Any]:
        groups: Any = self.records, self.batch, self.explorer, self._no_ops, self.ladder
        return {
            "bids": self.bidding.bids,
            "word_offers": self.bidding.word_offers,
            "stats": self.stats,
            "progress": self._progress,
            "calendar": self.feature_selection.calendar,
            "sites": self.feature_selection.sites,
            **{
                f"{type(group).__name__}.{name}": part
                for group in filter(None, groups)
                for name, part in group._asdict().items()
                if name not in ("shares", "fingerprints", "exact", "widths")  # `bind` works these out
            },
        }

    def check_own_state(self) -> None:
        batch = self.batch
        first = self.auctions.first
        slots = living(self.population)
        count = self.replay.clock.count
        entries = batch.counts.entries
        check_within("wins", self.records.wins, 0, np.inf)
        check_within("offers", self.bidding.word_offers, 0, len(self.offers))
        check_within("offers", self.population.offers[slots] - self.bidding.word_offers[slots // 64], 0, 1)
        check_within("rates", [self.stats.step_scale, self.stats.discount], [0.01, 0], [2, 1])
        check_within("times", [self._progress.noted, self._progress.oldest], 0, count + 1)
        check_within("updates", [entries, batch.counts.untaxed], 0, [len(batch.rows) + 1, NEVER])
        check_within("updates", batch.rows, 0, len(self.replay.rewards))
        check_within("updates", [batch.chosen[:entries], batch.top[:entries]], first[:-1], first[1:])
        check_within("sites", self.feature_selection.sites, 0, len(self.interface.fields))
        check_explorer(self.explorer, count)


def _without_baseline(policy: Policy) -> tuple[Policy, float]:
    """Take out the rules that always match and bid for any action. Return the others, and what those bid."""
    is_baseline = policy.bids_for_any & (policy.conditions == policy.interface.always).all(axis=1)
    return policy.select(~is_baseline), policy.bids[is_baseline].sum()


@kernel
def _count_wins(
    population: Population, bidding: Bidding, replay: ReplayBuffer, matches: Singles, won: Singles
) -> None:
    """Count, by slot, a rule's matches and wins among 256 recent message lists."""
    count, spacing = replay.clock.count, 17
    for age in range(0, min(count, len(replay.rewards), 256 * spacing), spacing):
        row = row_of(replay, count - 1 - age)
        gather_bids(population, bidding, replay.messages[row])
        find_winners(bidding.auctions, bidding.totals, replay.forbidden[row], bidding.top)
        for word in range(bidding.extent[0]):
            masked_add(matches, word, bidding.matched[word], np.float32(1.0), None)
            if wins(bidding, bidding.word_offers[word], bidding.top):
                masked_add(won, word, bidding.matched[word], np.float32(1.0), None)


class ClassifierSystem(LearningAgent):
    """Holland's classifier system, in which rules that make the same offer bid and are paid together.

    `LearningAgent` describes the arguments, and `QParameters` the further options.

    Examples
    --------
    >>> agent = ClassifierSystem("CartPole-v1", seed=0).learn(50_000)
    >>> action, state = agent.predict([0.0, 0.1, 0.05, 0.3])
    """

    kind = AgentKind("ClassifierSystem", QParameters, QLearner)
    defaults: ClassVar[dict[str, Any]] = {"keep_best": True}
