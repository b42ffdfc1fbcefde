"""The policy that is imitated, and how much it minds each choice other than its own."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lcs.analysis.compaction.arena import Visits, Witness
from lcs.analysis.compaction.kernels import Verdicts, appraise
from lcs.arrays import Flags, Floats, Levels
from lcs.auction.choices import AUCTION, Auctions, arrange, choices_of, joined_by, settings_of
from lcs.auction.decision import Pooling
from lcs.auction.guarding import Warden
from lcs.auction.masks import Masks
from lcs.effectors.parts import is_quantity
from lcs.guards import forbidden_offers
from lcs.message_list import Body
from lcs.policy import Policy
from lcs.training.actors import actor_for

TIE = 1e-300  # the gap of a choice that loses only because it comes later
_MOST_CASES, _MOST_NUMBERS = 24_000, 3_000_000


@dataclass(frozen=True)
class Teacher:
    """Rules, whose bids can be read, or any other kind of policy, which can only be asked to act.

    Attributes
    ----------
    body
        That of its imitators. If the teacher is rules, their fields come first in it.
    """

    policy: Any
    body: Body
    action_space: Any

    @property
    def rules(self) -> Policy | None:
        return self.policy if isinstance(self.policy, Policy) else None

    @cached_property
    def auctions(self) -> Auctions:
        sizes = self.body.effectors.sizes
        return arrange(sizes, range(len(sizes))) if self.rules is None else self.rules.auctions

    @cached_property
    def groupings(self) -> list[tuple[int, ...]]:
        """Ways to share the outputs among lists of rules: as its auctions do, and one list for each.

        Parts that a guard ties together are not parted.
        """
        own, outputs = tuple(self.auctions.outputs[:, AUCTION].tolist()), self.body.outputs
        apart = joined_by(forbidden_offers(self.body.guards, outputs), [output.size for output in outputs])
        return list(dict.fromkeys([own, tuple(apart)])) if len(set(apart)) == len(own) else [own]

    @cached_property
    def capacity(self) -> int:
        """How many cases are kept."""
        return min(_MOST_CASES, _MOST_NUMBERS // (len(self.body.fields) + self.masks.choices))

    def witness(self, policy: Any, capacity: int = 0) -> Witness:
        """Return a witness whose notes on a policy this teacher can be asked about."""
        advises = self.rules is None and policy is not self.policy
        adviser = actor_for(self.policy, self.action_space) if advises else None
        return Witness(policy, self.body, self.masks, capacity or self.capacity, adviser)

    def gaps(self, visits: Visits) -> Floats:
        """Return (cases, choices): how far each bid is below the winner's. Only a winner has 0.

        A forbidden choice has infinity, and one without a bid has NaN. Where bids are mere priorities,
        or unknown, the gap is 1, or for a quantity the square of the miss as a share of its range.
        """
        auctions, rules = self.auctions, self.rules
        owners = np.repeat(np.arange(len(auctions.first) - 1), np.diff(auctions.first))
        if rules is None:
            chosen = choices_of(auctions, self.settings(visits))
            barred = widened(visits.forbidden, len(owners))
        else:
            totals, chosen, barred, _ = consult(
                rules, visits.messages, self.barred(visits.readings, visits.forbidden)
            )
        if rules is None or rules.pooling == Pooling.BEST:
            gaps = np.where(self.graded, (self._places - self._places[chosen][:, owners]) ** 2, 1.0)
        else:
            with np.errstate(invalid="ignore"):
                gaps = np.take_along_axis(totals, chosen, axis=1)[:, owners] - totals
            gaps = np.where(np.isfinite(gaps), gaps.clip(min=TIE), np.nan)
        np.put_along_axis(gaps, chosen, 0.0, axis=1)
        return np.where(barred[:, : len(owners)], np.inf, gaps)

    def barred(self, readings: Floats, forbidden: Flags) -> Flags:
        """Add to rows of a mask's flags those of the guards, and return them at their full width."""
        return _guarded(self._warden, readings, widened(forbidden, self.masks.choices))

    def settings(self, visits: Visits) -> Levels:
        """Return the setting of each effector that is nearest to the actions noted."""
        return self.body.effectors.settings_near(visits.actions)

    def forbids(self, settings: Levels, forbidden: Flags) -> Any:
        """Say, for each row, whether the mask forbids these settings."""
        first, chosen = self.auctions.first, choices_of(self.auctions, settings)
        if forbidden.shape[1] > first[-1]:
            combination = np.ravel_multi_index(tuple((chosen - first[:-1]).T), np.diff(first).tolist())
            chosen = np.column_stack([chosen, first[-1] + combination])
        return np.take_along_axis(widened(forbidden, first[-1]), chosen, axis=1).any(axis=1)

    def divided(self, regrets: Floats, grouping: tuple[int, ...]) -> list[Floats]:
        """Divide (choices, cases) among a grouping's lists. A setting has the least of its combinations."""
        blocks = np.split(np.ascontiguousarray(regrets), self.auctions.first[1:-1])
        if grouping == self.groupings[0]:
            return blocks
        return [
            block.reshape(len(block) // size // stride, size, stride, block.shape[1]).min(axis=(0, 2))
            for auction, stride, size in self.auctions.outputs.tolist()
            for block in [blocks[auction]]
        ]

    @cached_property
    def graded(self) -> Any:
        """Whether each choice is the setting of a quantity."""
        return ~np.isnan(self._places)

    @cached_property
    def _places(self) -> Floats:
        """Each choice's place from 0 to 1 in the range of a quantity with an auction to itself; else NaN."""
        first, owners = self.auctions.first, self.auctions.outputs[:, AUCTION]
        places = np.full(first[-1], np.nan)
        for part, auction in zip(self.body.effectors.parts, owners, strict=False):
            if is_quantity(part) and first[auction + 1] - first[auction] == part.size:
                values = np.array(part.values, np.float64)
                places[first[auction] : first[auction + 1]] = (values - values[0]) / np.ptp(values)
        return places

    @cached_property
    def _warden(self) -> Warden | None:
        return Warden(self.body, self.auctions) if self.body.guards else None

    @cached_property
    def masks(self) -> Masks:
        return Masks(self.body.effectors, self.auctions)


def consult(policy: Policy, messages: Levels, forbidden: Flags) -> Verdicts:
    """Hold a policy's auctions on each row of messages, of which it reads as many fields as it has."""
    floor, choices = policy.auctioneer.floor, int(policy.auctions.first[-1])
    verdicts = Verdicts(
        totals=np.zeros((len(messages), choices)),
        chosen=np.zeros((len(messages), len(floor.chosen)), np.int64),
        forbidden=widened(forbidden, choices),
        matched=np.zeros_like(floor.matched),
    )
    appraise(policy.bidders, floor, np.array(messages[:, : len(policy.fields)], order="C"), verdicts)
    return verdicts


def unmasked_settings(policy: Policy, readings: Floats, messages: Levels) -> Levels:
    """Return what a policy does in each of some cases, when it has its guards and no mask."""
    warden = Warden(policy.body, policy.auctions) if policy.body.guards else None
    flags = _guarded(warden, readings, np.zeros((len(messages), policy.auctions.first[-1]), np.uint8))
    return settings_of(policy.auctions, consult(policy, messages, flags).chosen)


def _guarded(warden: Warden | None, readings: Floats, flags: Flags) -> Flags:
    return flags if warden is None else warden.restrain(np.ascontiguousarray(readings), flags, strict=False)


def widened(forbidden: Flags, flags: int) -> Flags:
    """Return a copy with at least this many flags in each row. The new ones forbid nothing."""
    wide = np.zeros((len(forbidden), max(flags, forbidden.shape[1])), np.uint8)
    wide[:, : forbidden.shape[1]] = forbidden
    return wide
