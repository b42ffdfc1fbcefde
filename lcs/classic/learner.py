"""What the learners of SCS, ZCS and XCS share: their start, their records, and the merging of copies."""

import itertools
import math
from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from ga.kernels import Rng
from ga.support.checks import check_number
from ga.support.compiled import Held, bind_held, contents_of, inlined_kernel, kernel
from lcs.arrays import Floats, Genes, Ints, Struct, check_within
from lcs.auction import Auctions, arrange, list_choices, whole_actions
from lcs.classic.parameters import MAX_STRENGTH
from lcs.classic.store import ClassifierStore, fill_at_random, new_store, random_offer
from lcs.detectors.calibration import FIRST_CALIBRATION
from lcs.detectors.features import Feature
from lcs.journal import Phase
from lcs.learner import Learner, LearnerSpec
from lcs.learning_agent import LearningAgent
from lcs.message_list import Interface
from lcs.policy import Policy, Pooling
from lcs.population import living, pack, unpack
from lcs.replay import Inputs, ReplayBuffer, commit, perceive


class RewardScale(Struct):
    reward_lift: float
    largest_reward: float


@inlined_kernel
def payoff(payoffs: RewardScale, reward: float, final: bool, discount: float) -> float:
    """Lift a reward until none seen so far is negative, and divide it by the largest.

    A lift of K on an episode's last reward and of (1 - γ) K on the others raises every discounted
    return by K. An equal lift on all would instead pay the agent to prolong its episodes.
    """
    share = 1.0 if final else 1.0 - discount
    payoffs.reward_lift = max(payoffs.reward_lift, -reward / share)
    lifted = max(0.0, share * (reward / share + payoffs.reward_lift))
    payoffs.largest_reward = max(payoffs.largest_reward, lifted)
    return float(lifted / payoffs.largest_reward) if lifted > 0.0 else 0.0


def as_whole_actions(policy: Policy, auction: Auctions, actions: Genes, room: int) -> Policy:
    """Give each action of a range a rule of its own, and so too each way of being "not this value"."""
    if policy.bids_for_any.any() and len(actions) > 1:
        raise ValueError("SCS, ZCS and XCS need every rule to name an action")
    if (np.abs(policy.bids) > MAX_STRENGTH).any():
        raise ValueError(f"a rule to start from may bid at most {MAX_STRENGTH:g}")
    if policy.pooling != Pooling.SUM and len(set(policy.bidders.coverage.auctions.tolist())) > 1:
        raise ValueError(
            "these rules settle the parts of an action one by one, but SCS, ZCS and XCS choose whole "
            "actions: name every part in each rule"
        )
    covered = list_choices(auction, policy.offers)
    rows = list[tuple[int, int, Genes]]()
    for rule, condition in enumerate(policy.conditions):
        low, high = unpack(condition)
        crossed = np.flatnonzero(low > high).tolist()
        ways = [_ways(policy.fields[field], int(high[field]) + 1) for field in crossed]
        choices = covered.choices[covered.ends[rule] : covered.ends[rule + 1]].tolist() or [0]
        check_room(len(rows) + len(choices) * math.prod(map(len, ways)) + len(policy) - rule - 1, room)
        for choice, *genes in itertools.product(choices, *ways):
            rows.append((rule, choice, condition.copy()))
            rows[-1][2][crossed] = genes
    if not rows:
        return policy
    rules, offers, conditions = map(np.array, zip(*rows, strict=True))
    return replace(policy.select(rules), conditions=conditions, offers=actions[offers])


def check_room(needed: float, room: int) -> None:
    if needed > room:
        raise ValueError(f"these rules need a population_size of {needed:.0f} or more")


def _ways(feature: Feature, refused: int) -> list[int]:
    if feature.ordered:
        return [pack(0, refused - 1), pack(refused + 1, feature.size - 1)]
    return [pack(level, level) for level in range(feature.size) if level != refused]


_HALF_LIFE = 4_096  # cycles, of a rule's count of wins
_CALIBRATION_ROWS = 1 << 15
_SPARE_SLOTS = 2  # XCS inserts two children before it deletes


class ClassicLearner(Learner):
    """A learner that does all its work in the step itself. A subclass supplies that as `cycle`.

    Its offers are all the whole actions, in one auction, so a rule's offer is also its choice.
    """

    summed: ClassVar[tuple[str, ...]]  # the statistics that add up over the copies of a rule
    payoffs: Struct  # what it has seen of the rewards
    store: ClassifierStore

    def __init__(self, spec: LearnerSpec, seed: np.random.SeedSequence, size: int) -> None:
        interface = spec.interface
        if len(interface.registers) > 1 or any(register.stays for register in interface.registers):
            raise ValueError("SCS, ZCS and XCS have one internal message, which every winner posts afresh")
        offers = whole_actions(interface.sizes)
        rows = _CALIBRATION_ROWS if interface.detectors.measured or interface.detectors.bred else 4
        super().__init__(spec, seed, offers, slots=size + _SPARE_SLOTS, rows=rows)
        self.size = size
        self._wins = np.zeros(len(self.population.offers))

    @abstractmethod
    def cycle(self) -> Callable[[float, int], int]:
        """Bind the compiled cycle to the arrays."""

    def populate(self) -> None:
        """Create the first rules, if covering is not to make them all."""

    def bind(self) -> None:
        self.store = new_store(self.population, self._wins, self.journal.lines)
        self.step = self.cycle()
        if self._is_blind():
            self.step = self.bound(_wander)

    def bound(self, cycle: Callable[..., int], *more: Any) -> Callable[[float, int], int]:
        """Bind a kernel that takes the inputs, replay buffer, random state and `more`, held together."""
        return bind_held(cycle, Held((self.inputs, self.replay, self.rng, *more)), 0.0, 0)

    def _arrange(self, interface: Interface) -> Auctions:
        return arrange(interface.sizes, [0] * len(interface.outputs))

    def _is_blind(self) -> bool:
        """Before the first calibration a feature has one level, so a rule made then would be all #."""
        early = self.replay.clock.count < FIRST_CALIBRATION and not self.population.alive.any()
        return early and any(feature.calibrates for feature in self.detectors.features)

    def run_batch(self) -> int:
        if not (self.population.alive.any() or self._is_blind()):
            self.bind()
            self.populate()
        phase = int(self.replay.clock.count) % _HALF_LIFE
        if phase == 0:
            self._wins /= 2
        self.journal.begin(Phase.LEARNING)  # the rules may be new, or fitted to new thresholds
        return _HALF_LIFE - phase

    def use(self, slots: Ints) -> Floats:
        """Return the share of recent cycles that these rules won."""
        return np.minimum(1.0, self._wins[slots] / self._recent_cycles())

    def _recent_cycles(self) -> float:
        halvings, phase = divmod(max(0, int(self.replay.clock.count) - 1), _HALF_LIFE)
        return phase + 1 + _HALF_LIFE * (1 - 0.5**halvings)

    def adopt(self, policy: Policy) -> None:
        rules = as_whole_actions(policy, self.auctions, self.offers, self.size)
        if self.is_own(rules):
            check_within("rules' copies", rules.statistics["copies"], 1, np.inf)
            check_room(rules.statistics["copies"].sum(), self.size)
            rules = self.unmerged(rules)
        self._wins[: len(rules)] = rules.statistics["use"] * self._recent_cycles()
        super().adopt(rules)
        self.check_own_state()

    def is_own(self, policy: Policy) -> bool:
        """Say whether a learner of this kind froze these rules, so that their statistics can be taken up."""
        return policy.pooling == self.pooling and set(self.summed) <= set(policy.statistics)

    def unmerged(self, policy: Policy) -> Policy:
        """Undo what `policy` does to the copies of a rule."""
        return policy

    def findings(self) -> dict[str, float]:
        return super().findings() | {name: float(self.payoffs[name]) for name in self.payoffs.__annotations__}

    def take_findings(self, findings: Mapping[str, float]) -> None:
        super().take_findings(findings)
        for name in self.payoffs.__annotations__:
            check_number(name, findings.get(name, 0))
            self.payoffs[name] = findings.get(name, 0)
        self.check_own_state()

    def policy(self) -> Policy:
        """Freeze the rules, with the copies of each merged into one that bids as they do together."""
        whole = super().policy()
        keys = self.store.keys[living(self.population)]
        _, first, rule = np.unique(keys, return_index=True, return_inverse=True)
        if len(first) == len(whole):
            return whole
        kept, rule = np.unique(first[rule], return_inverse=True)  # in the order of their slots
        weights = np.bincount(rule, whole.weights).astype(np.float64)
        if self.pooling == Pooling.BEST:
            kept = np.lexsort((-whole.bids, rule))[np.cumsum(np.bincount(rule)) - np.bincount(rule)]
            bids = whole.bids[kept]
        else:
            bids = np.bincount(rule, whole.bids * whole.weights).astype(np.float64)
            bids /= weights if self.pooling == Pooling.MEAN else 1
        statistics: dict[str, Any] = {
            name: np.bincount(rule, column) if name in self.summed else column[kept]
            for name, column in whole.statistics.items()
        }
        statistics["use"] = statistics["use"].clip(max=1)
        merged = replace(whole.select(kept), bids=bids, statistics=statistics)
        return replace(merged, weights=weights) if self.pooling == Pooling.MEAN else merged

    def own_state(self) -> dict[str, Any]:
        return {"wins": self._wins, "payoffs": self.payoffs}

    def check_own_state(self) -> None:
        check_within("wins", self._wins, 0, np.inf)


class StrengthLearner(ClassicLearner):
    """A learner whose rules have one number, a strength that is never negative. They fill the first slots."""

    payoffs: RewardScale
    wildcard_rate: float

    def __init__(
        self, spec: LearnerSpec, seed: np.random.SeedSequence, size: int, initial_strength: float
    ) -> None:
        super().__init__(spec, seed, size)
        self.strengths = np.zeros(len(self.population.offers))
        self.payoffs = RewardScale()
        self.initial_strength = initial_strength

    def populate(self) -> None:
        scratch = np.zeros(len(self.population.fields), np.uint16)
        fill_at_random(self.store, self.size, len(self.offers), scratch, self.wildcard_rate, self.rng)
        self.strengths[: self.size] = self.initial_strength

    def chosen_parameters(self) -> dict[str, Any]:
        return {"wildcard_rate": self.wildcard_rate}

    def unmerged(self, policy: Policy) -> Policy:
        copies = policy.statistics["copies"].astype(np.int64)
        shares = {name: policy.statistics[name] / copies for name in self.summed}
        shared = replace(policy, statistics={**policy.statistics, **shares})
        return shared.select(np.repeat(np.arange(len(policy)), copies))

    def own_state(self) -> dict[str, Any]:
        return super().own_state() | {"strengths": self.strengths}

    def check_own_state(self) -> None:
        super().check_own_state()
        slots = living(self.population)
        check_within("rules' slots", slots, 0, min(len(slots), self.size))
        check_within("strengths", np.append(self.strengths, self.payoffs.item()), 0, 1e100)


def positive(bids: Floats) -> Floats:
    """Shift another kind of agent's bids, if need be, so that they can serve as strengths."""
    return bids - 2 * float(bids.min(initial=0.0))


@kernel
def _wander(held: Held[tuple[Inputs, ReplayBuffer, Rng]], reward: float, status: int) -> int:
    """Act at random, so that the detectors get readings to calibrate on."""
    inputs, replay, rng = contents_of(held)
    row = perceive(inputs, replay, reward, status)
    if row < 0:
        return row
    replay.chosen[row, 0] = random_offer(inputs.forbidden, rng)
    return commit(inputs, replay, row)


class ClassicAgent(LearningAgent):
    """An agent that acts on its learner's rules as they stand, even those that it was started from."""

    defaults: ClassVar[dict[str, Any]] = {"keep_best": False, "levels": 16}
    lists_actions, acts_on_first_rules = True, False
