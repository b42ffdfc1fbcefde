"""A training run that tells a viewer what happens in it: each cycle, update, birth and death.

The rules are copied before each step and each phase of learning. The events come from comparing that
snapshot with the rules afterwards, and from what the kernels noted in the journal meanwhile.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, NamedTuple, SupportsFloat

import gymnasium
import numpy as np
from rich.text import Text

from lcs.arrays import Genes, Ints
from lcs.classifier_system import QLearner
from lcs.collector import BATCH
from lcs.journal import BID, BIRTH, CHANGE, NOBODY, PARENTS, REASONS, TARGET, Journal, Phase
from lcs.learner import Learner
from lcs.message_list import Interface
from lcs.policy import Policy, Pooling, pool_bids
from lcs.population import accepts, living
from lcs.text import count
from lcs.training import Env
from lcs.training.run import Run
from lcs.training.state import Training
from lcs.views.explanation import Explanation, message_line, posted, verdict
from lcs.views.table import Rules, clauses
from lcs.views.text import ACCENT, in_turns, plain

ACTIVITIES = {
    Phase.LEARNING: "Learning: the bucket brigade pays the rules, and the GA breeds them.",
    Phase.TRIAL: "Trial: the latest rules play against the best so far, and learn nothing.",
    Phase.TUNING: "Tuning a ladder: whole returns judge its weights, and the other rules wait.",
}
_CAUSES = {Phase.TAXING: "bankrupt", Phase.SEARCHING: "its detector died"}
_CHANCE = {
    Pooling.BEST: "it won by the noise in the bids",
    Pooling.SUM: "it was drawn in proportion to strength",
    Pooling.MEAN: "it was chosen at random",
}
_JOURNAL_LINES = 1 << 20


class Genotype(NamedTuple):
    """The genes of one rule. They are put into words only if they are shown."""

    interface: Interface
    condition: Genes
    offer: Genes

    def line(self, raw: bool, *start: str | tuple[str, str]) -> Text:
        """Write it after the `start` of a line. Its action comes first, since a long line is cut off."""
        rule = Rules(Policy.of(self.interface, Pooling.SUM, self.condition[None], self.offer[None], [0]))[0]
        return Text.assemble(*start, plain(rule.offer, ACCENT), " ", " ".join(clauses(rule, raw)))


class Bid(NamedTuple):
    rule: Genotype
    amount: float
    weight: float = 1.0


class StrengthChange(NamedTuple):
    rule: Genotype
    before: float
    after: float
    reason: str


class Snapshot:
    """A copy of a learner's rules, by slot. Those in `slots` were alive."""

    def __init__(self, learner: Learner) -> None:
        population = learner.population
        self.interface = learner.interface
        self._pooling = learner.pooling
        self._auctions = learner.auctions
        self.slots = living(population)
        self.conditions = population.conditions.copy()
        self._offers = learner.offers[population.offers]

    def __getitem__(self, slot: int) -> Genotype:
        return Genotype(self.interface, self.conditions[slot], self._offers[slot])

    def policy(self, bids: list[Bid]) -> Policy:
        """Make a policy of some rules, with the learner's own auctions."""
        policy = Policy.of(
            self.interface,
            self._pooling,
            np.array([bid.rule.condition for bid in bids], np.uint32).reshape(-1, len(self.interface.fields)),
            np.array([bid.rule.offer for bid in bids]).reshape(-1, len(self.interface.outputs)),
            [bid.amount for bid in bids],
            [bid.weight for bid in bids],
        )
        vars(policy)["auctions"] = self._auctions  # a cached property, which would go by these rules alone
        return policy


class Event(ABC):
    """Something that happens in a run. It stays on the screen for a `duration`, counted in steps."""

    duration = 1.0

    @abstractmethod
    def lines(self, rows: int, raw: bool) -> Iterator[Text]:
        """Yield a heading, and about so many `rows` under it. If `raw`, conditions are in ternary."""


@dataclass
class Auction(Event):
    """One cycle, with the bids of that moment, without noise, and the choices that really won.

    Attributes
    ----------
    chance
        How the learner came to pass over the top bid, if it did.
    position
        Where the agent stands, if the environment says.
    """

    explain: Callable[[], Explanation]
    chance: str
    position: Any

    def verdict(self) -> Text:
        cycle = self.explain()
        if cycle.margin == 0 or not len(cycle.matched):
            return verdict(cycle, "chance broke a tie")
        return verdict(cycle, f"not the top bid: {self.chance}" if (cycle.margin or 0) < 0 else "")

    def lines(self, rows: int, raw: bool) -> Iterator[Text]:
        yield plain(f"{message_line(self.explain())}. ") + self.verdict()


@dataclass
class Update(Event):
    """The strengths that changed for one step, which was taken at a `position`, `age` steps ago.

    The default agent and XCS have a `td_target`. Only the first has one `bid` and `td_error` for all the
    winners.
    """

    age: int
    position: Any
    reward: float | None
    td_target: float | None = None
    bid: float = 0.0
    td_error: float = 0.0
    is_replay: bool = False
    changes: list[StrengthChange] = field(default_factory=list)

    def lines(self, rows: int, raw: bool) -> Iterator[Text]:
        sums = list(self._sums())
        # The largest changes are shown, giving each reason a turn.
        largest = sorted(self.changes, key=lambda change: -abs(change.after - change.before))
        shown = in_turns(largest, lambda change: change.reason)[: max(1, rows - len(sums))]
        earned = "" if self.reward is None else f", which earned {self.reward:z.4g}"
        yield Text.assemble(
            ("Replayed" if self.is_replay else "Updated", "bold"),
            f" {count(self.age, 'step')} back{earned}" if self.age else " the latest step",
            (f" ({len(shown)} of {count(len(largest), 'change')})", "dim"),
        )
        yield from map(Text, sums)
        width = max(len(change.reason) for change in shown)
        for rule, before, after, reason in shown:
            colour = "green" if after > before else "red"
            yield rule.line(raw, f"  {reason:{width}}{before:z9.5g} → ", (f"{after:<z9.5g} ", colour))

    def _sums(self) -> Iterator[str]:
        if self.td_target is None:
            return
        text = f"  TD target {self.td_target:z.5g}"
        if self.td_error:
            regret = self.td_target - self.bid - self.td_error
            text += f" - bid {self.bid:z.5g}" + f" - regret {regret:.5g}" * (abs(regret) > 1e-9)
            text += f" = TD error {self.td_error:z.5g}"
        yield text


@dataclass
class Birth(Event):
    child: Genotype
    strength: float
    parents: list[Genotype]
    duration = 0.5

    def lines(self, rows: int, raw: bool) -> Iterator[Text]:
        yield self.child.line(raw, ("Born", "bold green"), f" (strength {self.strength:z.4g}) ")
        yield from (parent.line(raw, "  parent ") for parent in self.parents)
        if not self.parents:
            yield Text("  no parent: made to cover a message list", "dim")


@dataclass
class Death(Event):
    rule: Genotype
    cause: str
    duration = 0.1

    def lines(self, rows: int, raw: bool) -> Iterator[Text]:
        yield self.rule.line(raw, ("Died", "bold red"), f" ({self.cause}) ")


@dataclass
class Notice(Event):
    """Any other change to the learner, in words."""

    text: str
    duration = 3.0

    def lines(self, rows: int, raw: bool) -> Iterator[Text]:
        yield plain(self.text, "yellow")


class _StoppedError(Exception):
    """Ends the run."""


class Watcher(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Stands between a learner and its environment, and prints the events between their turns.

    A subclass may show them otherwise. The run waits for `see` and `attends`, so they set its pace.
    """

    def __init__(self, training: Training, env: Env) -> None:
        super().__init__(env)
        self.training = training
        self.activity = Phase.LEARNING  # one of `ACTIVITIES`
        self.is_stopped = False  # set it to end the run before the next step
        self._learner = training.learner
        self._phase: Phase | None = None  # the one that is being recorded
        self._positions: dict[int, Any] = {}  # by row of the replay buffer
        self._reward: Any = None  # of the last step, if this episode has had one
        self._take_snapshot()

    def see(self, event: Event) -> None:
        print(f"step {self.training.schedule.steps}:", "\n".join(map(str, event.lines(4, raw=False))))

    def attends(self) -> bool:
        """Say whether to record the next step or phase. While it says no, the run is nearly at full speed."""
        return True

    def run(self) -> None:
        """Carry out what remains of the training's schedule, just as `resume` would."""
        self._use(Journal(_JOURNAL_LINES, self._begin))
        try:
            with suppress(_StoppedError):
                Run(self.training, self).complete(None)
                self._report()
        finally:
            self._use(Journal())

    def policy(self) -> Policy:
        """Return the rules with the bids that they had after the latest event."""
        if isinstance(self._learner, QLearner):
            return self._rules.policy(self._own_bids(self._rules.slots))
        return self._learner.policy()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        self._reward = None
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        if self.activity is Phase.LEARNING:
            self._positions[self._latest_row()] = getattr(self.env.unwrapped, "position", None)
        self._report(has_acted=True)
        self._record(Phase.LEARNING)
        if self.is_stopped:
            raise _StoppedError
        result = self.env.step(action)
        self._reward = np.asarray(result[1], np.float64).item()
        return result

    def _use(self, journal: Journal) -> None:
        self._learner.journal = journal
        self._learner.bind()

    def _begin(self, phase: Phase) -> None:
        self._report()
        if phase in ACTIVITIES and phase is not self.activity:
            self.activity = phase
            self.see(Notice(ACTIVITIES[phase]))
        if phase is Phase.RELEARNING:
            self.see(Notice("The task has calmed, so all bids go back to 0 and are learnt again."))
        self._record(phase)

    def _record(self, phase: Phase) -> None:
        if self.attends() and self.activity is Phase.LEARNING:
            self._phase = phase
            self._take_snapshot()
            self._learner.journal.open()

    def _take_snapshot(self) -> None:
        self._rules = Snapshot(self._learner)
        self._first_row = self._latest_row()
        if isinstance(self._learner, QLearner):  # its updates are followed one by one on a copy of the bids
            self._bids = self._learner.bidding.bids.astype(np.float64)
            self._baseline = float(self._learner.stats.baseline)

    def _latest_row(self) -> int:
        replay = self._learner.replay
        return int(replay.clock.count - 1) % len(replay.rewards)

    def _report(self, has_acted: bool = False) -> None:
        """Show what has happened since the snapshot. If the learner `has_acted`, that includes a cycle."""
        if self._phase is None:
            return
        cause = _CAUSES.get(self._phase, "made way")
        self._phase = None
        learner = self._learner
        before = self._rules
        after = Snapshot(learner)
        births: dict[int, Birth] = {}
        parents = []
        bids = []
        updated = set()
        update = self._update(self._first_row, self._reward)

        def rule(slot: int) -> Genotype:
            return births[slot].child if slot in births else before[slot]

        for kind, number, *amounts in learner.journal.close():
            slot = int(number)
            if kind == TARGET:
                if update.changes:
                    self.see(update)
                update = self._update(slot, *amounts)
                if update.age > BATCH or slot in updated:
                    update.is_replay = True
                    update.duration = 0.04
                updated.add(slot)
            elif kind == CHANGE:
                old, new, reason, _ = amounts
                if isinstance(learner, QLearner):  # it notes only the new bid, which is R × strength
                    scale = math.sqrt(learner.records.shares[slot])
                    old = self._bids[slot] / scale
                    self._bids[slot] = new
                    new /= scale
                if old != new:
                    update.changes.append(StrengthChange(rule(slot), old, new, REASONS[int(reason)]))
            elif kind == BID:
                bids.append(Bid(rule(slot), *amounts[:2]))
            elif kind == PARENTS:
                parents = [rule(parent) for parent in {slot, int(amounts[0])} - {NOBODY}]
            elif kind == BIRTH:
                births[slot] = Birth(after[slot], amounts[0], parents)
        # A child that died as soon as it was born is left out.
        for slot in before.slots[~np.isin(before.slots, np.setdiff1d(after.slots, list(births)))]:
            self.see(Death(before[slot], cause))
        for slot in after.slots[np.isin(after.slots, list(births))]:
            self.see(births[slot])
        if has_acted:
            self._take_snapshot()
            self.see(self._auction(bids))
        if update.changes:
            self.see(update)
        if before.interface is not after.interface:
            for text in _detector_news(before.interface, after.interface):
                self.see(Notice(text))

    def _update(self, row: int, *amounts: Any) -> Update:
        age = (self._latest_row() - row) % len(self._learner.replay.rewards)
        return Update(age, self._positions.get(row), *amounts)

    def _own_bids(self, slots: Ints) -> list[Bid]:
        """Return the bids of these rules of the default agent, and its baseline as a rule of its own."""
        interface = self._rules.interface
        baseline = Bid(Genotype(interface, interface.always, interface.any_action), self._baseline)
        return [baseline, *(Bid(self._rules[slot], self._bids[slot]) for slot in slots)]

    def _auction(self, bids: list[Bid]) -> Auction:
        """Copy what the latest cycle left. The default agent notes no bids, so they are looked up."""
        learner = self._learner
        rules = self._rules
        row = self._latest_row()
        levels = learner.replay.messages[row].copy()
        chance = _CHANCE[learner.pooling]
        if isinstance(learner, QLearner):
            matches = accepts(rules.conditions[rules.slots], levels.astype(np.uint32)).all(axis=1)
            bids = self._own_bids(rules.slots[matches])
            chance = "it seeks new states" if learner.explorer.on_journey[row] else "it explores"
        make = partial(
            Explanation,
            **posted(learner.interface, learner.inputs.message_list),
            levels=levels,
            forbidden=learner.inputs.forbidden.copy(),
            chosen=learner.replay.chosen[row].copy(),
            guards={},
        )

        @cache
        def explain() -> Explanation:
            policy = rules.policy(bids)
            matched = np.arange(len(policy))
            totals = np.zeros((2, policy.auctions.first[-1]))
            offers = policy.distinct_offers[1]
            pool_bids(
                policy.pooling, matched, offers, policy.bidders.coverage, policy.bids, policy.weights, totals
            )
            return make(policy=policy, matched=matched, pooled=totals[0])

        return Auction(explain, chance, self._positions[row])


def _detector_news(before: Interface, after: Interface) -> list[str]:
    old, new = ([feature.name for feature in interface.detectors.bred] for interface in (before, after))
    news = [f"The detector {name!r} died." for name in old if name not in new]
    news += [f"The detector {name!r} was bred." for name in new if name not in old]
    return news or ["The detectors' thresholds were fitted to the readings so far."]
