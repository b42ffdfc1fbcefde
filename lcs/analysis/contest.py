"""One auction of a cycle: how its choices stand."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lcs.analysis.rules import describe_offer
from lcs.arrays import Floats, Genes, Ints
from lcs.message_list import Body
from lcs.population.store import pack, unpack


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Contest:
    """The auction for an effector or a register, or for several that share one. Its choices count from 0.

    Attributes
    ----------
    outputs
        The places, in `Body.outputs`, of those that it sets.
    pooled
        Each choice's pooled bid, without the rules that bid for any action; -inf if it has no bid.
    common_bid
        What those rules add to every total.
    bidders
        The number of matching rules that bid for each choice.
    allowed
        Whether each choice may be taken, together with the winners of the other auctions.
    won
        The winning choice.
    """

    body: Body
    outputs: list[int]
    pooled: Floats
    common_bid: float
    bidders: Ints
    allowed: NDArray[np.bool_]
    won: int

    @property
    def name(self) -> str:
        return ", ".join(self.body.outputs[output].name for output in self.outputs)

    @cached_property
    def ranking(self) -> Ints:
        """The choices from the winner down, with those that are masked last."""
        return np.lexsort((-self.pooled, ~self.allowed, np.arange(len(self.pooled)) != self.won))

    @property
    def winner(self) -> str:
        return self.describe(self.won)

    @property
    def runner_up(self) -> str | None:
        """The best of the other choices that are allowed and have a bid."""
        return None if self.margin is None else self.describe(self.ranking[1])

    @cached_property
    def margin(self) -> float | None:
        """The winner's lead over `runner_up`. None if there is no rival."""
        if self.allowed.sum() < 2 or not np.isfinite(self.pooled[self.ranking[:2]]).all():
            return None
        return float(self.pooled[self.won] - self.pooled[self.ranking[1]])

    @property
    def bids(self) -> dict[str, float | None]:
        """Each choice's total bid by name, in the order of `ranking`. None if it has no bid."""
        return {self.describe(choice): self.total(choice) for choice in self.ranking}

    @property
    def masked(self) -> list[str]:
        """The actions that are not allowed."""
        names = (self.body.describe_offer(self.offer(int(c)))[0] for c in np.flatnonzero(~self.allowed))
        return list(dict.fromkeys(filter(None, names)))

    def total(self, choice: int) -> float | None:
        return float(self.pooled[choice]) + self.common_bid if np.isfinite(self.pooled[choice]) else None

    def offer(self, choice: int) -> Genes:
        """Return the offer that bids for this choice alone."""
        sizes = np.array([output.size for output in self.body.outputs], np.uint32)
        settings, genes = np.array(np.unravel_index(choice, sizes[self.outputs])), sizes - 1
        genes[self.outputs] = pack(settings, settings)
        return genes

    def describe(self, choice: int) -> str:
        return describe_offer(self.body, self.offer(choice))

    def label(self, choice: int) -> str:
        """Name a choice's settings alone, in the order of `name`."""
        settings = unpack(self.offer(choice))[0]
        return ", ".join(self.body.outputs[output].label(settings[output]) for output in self.outputs)

    def to_json(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("name", "winner", "runner_up", "margin", "bids")}
