"""What the learners of SCS, ZCS and XCS share: their start, their records, and the merging of copies."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ga.kernels import Rng
from ga.support.checks import check_number
from ga.support.compiled import Held, bind_held, contents_of, kernel
from lcs.arrays import Floats, Genes, Ints
from lcs.auction.decision import Pooling
from lcs.auction.offers import whole_actions
from lcs.classic.payoff import new_gauge
from lcs.classic.seating import check_room, spelt_out
from lcs.classic.store import Store, new_store
from lcs.classic.variation import fill_at_random, random_offer
from lcs.detectors.calibration import FIRST_CALIBRATION
from lcs.experience import COUNT, Experience, Senses, commit, perceive
from lcs.journal import Phase
from lcs.learner import Equipment, Learner, check_within
from lcs.policy import Policy
from lcs.population.store import living

_HALF_LIFE = 4_096  # cycles, of a rule's count of wins
_CALIBRATION_ROWS = 1 << 15
_SPARE_SLOTS = 2  # XCS inserts two children before it deletes


class ClassicLearner(Learner):
    """A learner that does all its work in the step itself. A subclass supplies that as `cycle`.

    Its menu lists every whole action in one auction, so a rule's offer is also its choice.
    """

    summed: ClassVar[tuple[str, ...]]  # the statistics that add up over the copies of a rule
    gauged: ClassVar[tuple[str, ...]]  # the names of the entries of `gauge`
    gauge: Floats  # what it has seen of the rewards
    store: Store

    def __init__(self, equipment: Equipment, seed: np.random.SeedSequence, size: int) -> None:
        body = equipment.body
        if len(body.registers) > 1 or any(register.stays for register in body.registers):
            raise ValueError("SCS, ZCS and XCS have one internal message, which every winner posts afresh")
        offers = whole_actions([output.size for output in body.outputs])
        rows = _CALIBRATION_ROWS if body.detectors.measured or body.detectors.bred else 4
        super().__init__(equipment, seed, offers, slots=size + _SPARE_SLOTS, rows=rows)
        self.size, self._wins = size, np.zeros(len(self.population.offers))

    @abstractmethod
    def cycle(self) -> Callable[[float, int], int]:
        """Bind the compiled cycle to the arrays."""

    def populate(self) -> None:
        """Create the first rules, if covering is not to make them all."""

    def wire(self) -> None:
        self.store = new_store(self.population, self._wins, self.journal.lines)
        self.step = self.cycle()
        if self._is_blind():
            self.step = self.bound(_wander)

    def bound(self, cycle: Callable[..., int], *more: Any) -> Callable[[float, int], int]:
        """Bind a kernel that takes the senses, experience, random state and `more`, held together."""
        return bind_held(cycle, Held((self.senses, self.experience, self.rng, *more)), 0.0, 0)

    def _auction_labels(self, offers: Genes, sizes: list[int]) -> list[int]:
        return [0] * len(sizes)

    def _is_blind(self) -> bool:
        """Before the first calibration a feature has one level, so a rule made then would be all #."""
        early = self.experience.clock[COUNT] < FIRST_CALIBRATION and not self.population.alive.any()
        return early and any(feature.calibrates for feature in self.detectors.features)

    def catch_up(self) -> int:
        if not (self.population.alive.any() or self._is_blind()):
            self.wire()
            self.populate()
        phase = int(self.experience.clock[COUNT]) % _HALF_LIFE
        if phase == 0:
            self._wins /= 2
        self.journal.begin(Phase.LEARNING)  # the rules may be new, or fitted to new thresholds
        return _HALF_LIFE - phase

    def use(self, slots: Ints) -> Floats:
        """Return the share of recent cycles that these rules won."""
        return np.minimum(1.0, self._wins[slots] / self._recent_cycles())

    def _recent_cycles(self) -> float:
        halvings, phase = divmod(max(0, int(self.experience.clock[COUNT]) - 1), _HALF_LIFE)
        return phase + 1 + _HALF_LIFE * (1 - 0.5**halvings)

    def adopt(self, policy: Policy) -> None:
        rules = spelt_out(policy, self.auctions, self.offers, self.size)
        if self.is_own(rules):
            check_within("rules' copies", rules.statistics["copies"], 1, np.inf)
            check_room(rules.statistics["copies"].sum(), self.size)
            rules = self.unmerged(rules)
        self._wins[: len(rules)] = rules.statistics["use"] * self._recent_cycles()
        super().adopt(rules)
        self.check_own_arrays()

    def is_own(self, policy: Policy) -> bool:
        """Say whether a learner of this kind froze these rules, so that their statistics can be taken up."""
        return policy.pooling == self.pooling and set(self.summed) <= set(policy.statistics)

    def unmerged(self, policy: Policy) -> Policy:
        """Undo what `policy` does to the copies of a rule."""
        return policy

    def findings(self) -> dict[str, float]:
        return super().findings() | dict(zip(self.gauged, self.gauge.tolist(), strict=True))

    def take_findings(self, findings: Mapping[str, float]) -> None:
        super().take_findings(findings)
        for place, name in enumerate(self.gauged):
            check_number(name, findings.get(name, 0))
            self.gauge[place] = findings.get(name, 0)
        self.check_own_arrays()

    def policy(self) -> Policy:
        """Freeze the rules, with the copies of each merged into one that bids as they do together."""
        whole, keys = super().policy(), self.store.keys[living(self.population)]
        _, first, rule = np.unique(keys, return_index=True, return_inverse=True)
        if len(first) == len(whole):
            return whole
        kept, rule = np.unique(first[rule], return_inverse=True)  # in the order of their slots
        weights = np.bincount(rule, whole.weights)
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
        rules: dict[str, Any] = {"conditions": whole.conditions[kept], "offers": whole.offers[kept]}
        rules["weights"] = weights if self.pooling == Pooling.MEAN else whole.weights[kept]
        return replace(whole, bids=bids, statistics=statistics, **rules)

    def own_arrays(self) -> dict[str, NDArray[Any]]:
        return {"wins": self._wins, "gauge": self.gauge}

    def check_own_arrays(self) -> None:
        check_within("wins", self._wins, 0, np.inf)


class StrengthLearner(ClassicLearner):
    """A learner whose rules have one number, a strength that is never negative. They fill the first slots."""

    gauged = ("reward_lift", "largest_reward")
    wildcard_rate: float

    def __init__(
        self, equipment: Equipment, seed: np.random.SeedSequence, size: int, initial_strength: float
    ) -> None:
        super().__init__(equipment, seed, size)
        self.strengths, self.gauge = np.zeros(len(self.population.offers)), new_gauge()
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

    def own_arrays(self) -> dict[str, NDArray[Any]]:
        return super().own_arrays() | {"strengths": self.strengths}

    def check_own_arrays(self) -> None:
        super().check_own_arrays()
        slots = living(self.population)
        check_within("rules' slots", slots, 0, min(len(slots), self.size))
        check_within("strengths", np.append(self.strengths, self.gauge), 0, 1e100)


def positive(bids: Floats) -> Floats:
    """Shift another kind of agent's bids, if need be, so that they can serve as strengths."""
    return bids - 2 * float(bids.min(initial=0.0))


@kernel
def _wander(held: Held[tuple[Senses, Experience, Rng]], reward: float, status: int) -> int:
    """Act at random, so that the detectors get readings to calibrate on."""
    senses, experience, rng = contents_of(held)
    row = perceive(senses, experience, reward, status)
    if row < 0:
        return row
    experience.chosen[row, 0] = random_offer(senses.forbidden, rng)
    return commit(senses, experience, row)
