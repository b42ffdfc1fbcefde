"""The user's options, the method's constants, and the budget that all its parts draw on."""

import math
import time
from dataclasses import dataclass, field
from typing import Annotated

from ga.support.checks import Checked
from ga.support.terminal import Interrupts


@dataclass(frozen=True, kw_only=True)
class Options(Checked):
    """What a user may ask of a compaction.

    Attributes
    ----------
    max_rules
        The most rules that the result may have, the defaults included.
    target
        The mean return to reach. Default: about the teacher's own.
    steps, seconds
        The search's budget. Default: 3 million steps or 100 seconds, whichever comes first. Given only
        one of them, there is no other limit. The report takes about a fifth as much again.
    episodes
        How many new episodes the report is made on. Default: as many as its verdict seems to need.
    seed
        Fixes the result, unless the time runs out. None draws one.
    """

    max_rules: Annotated[int, 1, 2_000] = 500
    target: Annotated[float | None, -math.inf] = None
    steps: Annotated[int | None, 1] = None
    seconds: Annotated[float | None, 0.001] = None
    episodes: Annotated[int | None, 1] = None
    seed: Annotated[int | None, 0] = 0
    progress_bar: bool = False


@dataclass(frozen=True)
class CompactionConstants:
    """The numbers that shape the search. They are the same for every task."""

    steps: int = 3_000_000  # the default budget
    seconds: float = 100.0
    race_share: float = 0.04  # of the budget: the most that watching the teacher, and so a race, may take
    race_episodes: int = 128  # a race is shorter than that share once it has these, and `cases` steps
    test_share: float = 0.2  # of the budget, on top of it
    test_episodes: int = 20  # on fewer, an interval is no evidence: they may all have happened to agree
    cases: int = 24_000  # in the dataset
    grave_gap: float = 20.0  # times the gap between bids that nine states in ten stay within
    sums: int = 6  # of two features, that are added to the teacher's fields
    sum_gain: float = 0.04  # of a single rule's regret: how much more a sum must save than its terms do
    restarts: int = 12  # for each new rule
    caution: float = 4.0  # how much more a loss counts than a gain, in every other draft
    bound_price: float = 0.008  # of the regret that is left, for each bound in a condition
    tuned_numbers: int = 20  # with more, noise moves the thresholds faster than selection does
    patience: int = 3  # attempts in a row that may fail
    screenful: int = 20  # rules


CONSTANTS = CompactionConstants()


class OutOfBudget(Exception):
    """The search must stop."""


@dataclass
class Budget:
    """So many steps and so many seconds, whichever run out first.

    Fitting is charged in steps too, so that only `seconds` depends on the machine.
    """

    steps: float = math.inf
    seconds: float = math.inf
    spent: float = 0.0
    timed_out: bool = False  # whether the clock has decided anything
    interrupts: Interrupts = field(default_factory=Interrupts)
    start: float = field(default_factory=time.monotonic)

    def part(self, share: float) -> "Budget":
        """Return a budget of its own that is a share of this one, and starts now."""
        steps = CONSTANTS.steps if self.steps == math.inf else self.steps
        return Budget(share * steps, share * self.seconds)

    @property
    def used(self) -> float:
        """The share that has been used."""
        return max(self.spent / self.steps, (time.monotonic() - self.start) / self.seconds)

    def has_used(self, share: float = 1.0) -> bool:
        """Say whether this share is used, and note it if only the clock says so."""
        answer = self.used >= share
        self.timed_out |= answer and self.spent < share * self.steps
        return answer

    def charge(self, steps: float = 0.0) -> None:
        """Spend some steps, and raise `OutOfBudget` if none are left or Ctrl-C was pressed."""
        self.spent += steps
        if self.has_used() or self.interrupts.pressed:
            raise OutOfBudget
