"""A policy's rules as records that a person can read."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, overload

import numpy as np
from numpy.typing import ArrayLike

from lcs.analysis.likeness import fold
from lcs.arrays import Floats, Genes, Ints
from lcs.auction.decision import Pooling
from lcs.message_list import Body
from lcs.policy import STATISTICS, Policy
from lcs.population.store import pack, unpack

WORDS = ("condition", "ternary", "action", "message")  # the attributes of a rule that are text
ANY_ACTION = "any action"
_LEAST_LIFT = 0.01
_CANDIDATES = 4  # for each leading rule


@dataclass(frozen=True, kw_only=True)
class Rule:
    """One classifier.

    Attributes
    ----------
    id
        Its place among the agent's rules.
    conditions
        What must hold for it to match, in the environment's words. Empty if it always matches.
    ternary
        The same over {0, 1, #}, with a space between fields that are wider than a bit.
    action
        The action, or range of settings, that it bids for. None if it names no effector.
    message
        The internal message that it posts, if any.
    specificity
        The bits of information that its conditions specify.
    use
        The share of recent cycles in which it was among the winners.
    extra
        The statistics particular to its kind of agent.
    """

    id: int
    conditions: tuple[str, ...]
    ternary: str
    action: str | None
    message: str | None
    strength: float
    specificity: float
    bid: float
    use: float
    extra: Mapping[str, float]

    @property
    def condition(self) -> str:
        return " and ".join(self.conditions) or "always"

    @property
    def offer(self) -> str:
        return offer_text(self.action, self.message)

    def __str__(self) -> str:
        return f"if {self.condition} then {self.offer}" if self.conditions else f"always {self.offer}"


class RuleSet(Sequence[Rule]):
    """The rules of a policy, or some of them. Each record is made when it is asked for.

    Attributes
    ----------
    ids
        Each rule's place in the policy.
    shown
        The statistics that a table of these rules has, if not the usual ones.
    """

    shown: tuple[str, ...] = ()
    offer_heading = "action"

    def __init__(self, policy: Policy) -> None:
        self.policy, self._chosen = policy, False
        self.ids: Ints = np.arange(len(policy))
        fields = policy.fields
        self._general = general_condition(policy)
        self._general_text = [feature.ternary(0, feature.size - 1) for feature in fields]
        self._separator = " " if any(len(text) > 1 for text in self._general_text) else ""
        self._wordings: dict[tuple[int, int], tuple[str, str]] = {}
        self._offers: dict[bytes, tuple[str | None, str | None]] = {}

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<{len(self):,} rules>"

    def take(self, ids: ArrayLike) -> Self:
        """Return the policy's rules with these ids, in this order."""
        chosen = copy.copy(self)
        chosen.ids, chosen._chosen = np.asarray(ids, np.int64), True
        return chosen

    def column(self, name: str) -> Floats:
        """Return each rule's bid, or one of its statistics."""
        return (self.policy.bids if name == "bid" else self.policy.statistics[name])[self.ids]

    def ranked(self) -> Self:
        """Put first the rules that do most to win their action.

        That is by bid where the best bid stands alone, and otherwise by bid × use², since rules for
        rare states bid the most. Averaged bids are counted from the lowest, and weighted. A rule falls
        far back unless its offer wins more often where it matches than elsewhere.
        """
        policy, influence = self.policy, self.column("bid")
        if policy.pooling == Pooling.MEAN:
            influence = (influence - policy.bids.min(initial=0)) * policy.weights[self.ids]
        if policy.pooling != Pooling.BEST:
            influence = influence * self.column("use") ** 2
        if "agreement" in policy.statistics:
            influence = influence * _lift(policy)[self.ids] ** 4
        keys = -self.column("bid"), -influence, policy.bids_for_any[self.ids]
        return self.take(self.ids[np.lexsort(keys)])

    def leading(self, count: int) -> list[Rule]:
        """Return a few of the first in `ranked`; see `foremost`.

        Where the best bid stands alone, the first are exceptions for rare states, so return the most used.
        """
        ranked = self.ranked()
        if self.policy.pooling == Pooling.BEST:
            return self.take(ranked.ids[np.sort(np.argsort(-ranked.column("use"), kind="stable")[:count])])[:]
        return self.take(ranked.foremost(count)[0])[:]

    def foremost(self, count: int) -> tuple[Ints, Ints]:
        """Pick the ids of a few of the first rules, and count the near-duplicates that each stands for.

        No action takes more than its share of them, while another has a rule to show.
        """
        policy, sizes = self.policy, self.policy.effectors.sizes
        ids, alike = fold(policy, self.ids, _CANDIDATES * count)
        actions = np.unique(policy.offers[ids, : len(sizes)], axis=0, return_inverse=True)[1]
        surplus, room = policy.bids_for_any[ids], -(-count // sum(sizes))
        for action in np.unique(actions):
            surplus[np.flatnonzero(actions == action)[room:]] = True
        picked = np.sort(np.argsort(surplus, kind="stable")[:count])
        return ids[picked], alike[picked]

    @overload
    def __getitem__(self, index: int) -> Rule: ...
    @overload
    def __getitem__(self, index: slice) -> list[Rule]: ...
    def __getitem__(self, index: int | slice) -> Rule | list[Rule]:
        places = self.ids[index].tolist()
        return [self._rule(place) for place in places] if isinstance(index, slice) else self._rule(places)

    def _rule(self, place: int) -> Rule:
        policy, conditions, ternary = self.policy, [], self._general_text.copy()
        genes = policy.conditions[place]
        specified = np.flatnonzero(genes != self._general)
        for part in zip(specified.tolist(), genes[specified].tolist(), strict=True):
            words, ternary[part[0]] = self._wordings.get(part) or self._word(*part)
            conditions.append(words)
        if (offer := policy.offers[place].tobytes()) not in self._offers:
            self._offers[offer] = policy.body.describe_offer(policy.offers[place])
        action, message = self._offers[offer]
        statistics = {name: float(column[place]) for name, column in policy.statistics.items()}
        return Rule(
            id=place,
            conditions=tuple(conditions),
            ternary=self._separator.join(filter(None, ternary)),
            action=action,
            message=message,
            bid=float(policy.bids[place]),
            **{name: statistics.pop(name) for name in STATISTICS},
            extra=statistics,
        )

    def _word(self, field: int, gene: int) -> tuple[str, str]:
        feature, ends = self.policy.fields[field], unpack(gene)
        self._wordings[field, gene] = feature.describe(*ends), feature.ternary(*ends)
        return self._wordings[field, gene]


def _lift(policy: Policy) -> Floats:
    """Place each rule's agreement between how often its offer wins anyway, at 0, and always, at 1.

    An offer wins at least as often as the most used of its rules.
    """
    (menu, places), statistics = policy.menu, policy.statistics
    anyway = np.zeros(len(menu))
    np.maximum.at(anyway, places, statistics["use"])
    gain = (statistics["agreement"] - anyway[places]) / np.maximum(1 - anyway[places], _LEAST_LIFT)
    return np.asarray(gain.clip(_LEAST_LIFT, 1))


def record(rule: Rule) -> dict[str, Any]:
    """Return a rule as a flat dictionary."""
    names = ("id", *WORDS, "strength", "specificity", "bid", "use")
    return {**{name: getattr(rule, name) for name in names}, **rule.extra}


def general_condition(policy: Policy) -> Genes:
    """Return the condition that accepts every message."""
    condition: Genes = pack(0, np.array([feature.size - 1 for feature in policy.fields], np.uint32))
    return condition


def describe_offer(body: Body, offer: Genes) -> str:
    """Name a row of `Policy.offers` as `Rule.offer` does."""
    return offer_text(*body.describe_offer(offer))


def offer_text(action: str | None, message: str | None) -> str:
    return ", ".join(filter(None, (action, message and f"post {message}"))) or ANY_ACTION
