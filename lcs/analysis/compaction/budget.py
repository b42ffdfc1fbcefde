"""The one budget of a compaction: so many steps and so many seconds, whichever run out first."""

import math
import time
from dataclasses import dataclass, field

from ga.support.interrupts import Interrupts

STEPS, SECONDS = 3_000_000, 100.0  # the search's, unless the user gives either


class Spent(Exception):
    """The search must stop."""


@dataclass
class Budget:
    """Work other than playing is charged in steps too, so that only `seconds` depends on the machine."""

    steps: float
    seconds: float = math.inf
    spent: float = 0.0
    hurried: bool = False  # whether the clock has decided anything
    interrupts: Interrupts = field(default_factory=Interrupts)
    start: float = field(default_factory=time.monotonic)

    @classmethod
    def of(cls, steps: int | None, seconds: float | None) -> "Budget":
        if steps is None and seconds is None:
            return cls(STEPS, SECONDS)
        return cls(steps or math.inf, seconds or math.inf)

    def part(self, share: float) -> "Budget":
        """Return a budget of its own that is a share of this one, and starts now."""
        return Budget(share * (STEPS if self.steps == math.inf else self.steps), share * self.seconds)

    @property
    def used(self) -> float:
        """The share that has been used."""
        return max(self.spent / self.steps, (time.monotonic() - self.start) / self.seconds)

    def has_used(self, share: float) -> bool:
        """Say whether this share is used, and note it if only the clock says so."""
        answer = self.used >= share
        self.hurried |= answer and self.spent < share * self.steps
        return answer

    def charge(self, steps: float) -> None:
        self.spent += steps
        if self.has_used(1) or self.interrupts.pressed:
            raise Spent
