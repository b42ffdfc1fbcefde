"""What can be seen to happen in a run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np

from lcs.arrays import Floats
from lcs.journal import Phase
from lcs.views.explanation import Explanation as Decision
from lcs.views.watch.census import Member


@dataclass(frozen=True, eq=False)
class Cycle:
    """The message list and the auctions of one step of learning.

    Attributes
    ----------
    chance
        How this kind of agent comes to pass over the top bid.
    aside
        Why the rules had no say in this step, or "" if they had.
    """

    recount: Callable[[], Decision]
    chance: str
    aside: str = ""

    @cached_property
    def decision(self) -> Decision:
        """The bids are those of that moment, without noise. The winners are those that really won."""
        return self.recount()


@dataclass(frozen=True, eq=False, kw_only=True)
class Settlement:
    """Strengths that changed together. In XCS they are predictions.

    Attributes
    ----------
    kind
        A step's "first" settlement, a "replay" of it, or a lesson that teaches a "masked" choice to lose.
    time, age
        The number of that step's message list, and how far it lies before the latest cycle's.
    reward
        What that step earned, if it is being paid.
    amounts
        By name, whichever its agent has of the "income", and of the "bid" and "regret" that are taken
        from that to leave the "balance".
    member
        Gives the rule of each entry in `before`, `after` and `reasons`.
    place
        Where the agent stood at that step, if the environment has a `position`.
    """

    kind: Literal["first", "replay", "masked"] = "first"
    time: int
    age: int
    reward: float | None
    amounts: dict[str, float]
    member: Callable[[int], Member]
    before: Floats
    after: Floats
    reasons: Sequence[str]
    place: Any = None

    def leading(self, count: int) -> list[int]:
        """Return the entries with the largest changes, giving each reason a turn."""
        order = np.argsort(-np.abs(self.after - self.before), kind="stable")
        reasons, turns = np.array(self.reasons)[order], np.zeros(len(order))
        for reason in set(self.reasons):
            turns[reasons == reason] = np.arange(np.count_nonzero(reasons == reason))
        return sorted(order[np.argsort(turns, kind="stable")[:count]].tolist())


@dataclass(frozen=True, eq=False)
class Birth:
    """A new rule. One without parents covers a message list.

    If its `strength` is None, it is a rule of XCS that gained a copy in place of the child.
    """

    child: Member
    strength: float | None
    parents: tuple[Member, ...]


@dataclass(frozen=True, eq=False)
class Death:
    """The end of a rule, or in XCS perhaps only of one copy."""

    member: Member
    cause: str
    copies_left: int = 0


@dataclass(frozen=True)
class Stint:
    """The steps now go to `Phase.LEARNING`, to a `Phase.TRIAL`, or to `Phase.TUNING` a ladder."""

    phase: Phase


@dataclass(frozen=True)
class Notice:
    """Any other change to the learner, in words."""

    text: str


Event: TypeAlias = Cycle | Settlement | Birth | Death | Stint | Notice
