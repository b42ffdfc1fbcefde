"""A policy's rules one by one: as records that a person can read, and in their relations to each other."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ga.support.checks import check_names
from lcs.arrays import Floats, Genes, Ints
from lcs.message_list import Interface
from lcs.policy import Policy, Pooling
from lcs.population import accepts, unpack

ANY_ACTION = "any action"
WORDS = ("condition", "ternary", "action", "message")  # the attributes of a rule that are text
NUMBERS = ("strength", "specificity", "bid", "use")  # the numbers that the rules of every agent have
ALIKE = 0.5  # the `likeness` from which on two rules are near-duplicates
_LEAST_LIFT = 0.01

Found = NDArray[np.bool_]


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
        return _offer_text(self.action, self.message)

    def __str__(self) -> str:
        return f"if {self.condition} then {self.offer}" if self.conditions else f"always {self.offer}"


def record(rule: Rule) -> dict[str, Any]:
    """Return a rule as a flat dictionary."""
    return {name: getattr(rule, name) for name in ("id", *WORDS, *NUMBERS)} | dict(rule.extra)


def number_names(policy: Policy) -> list[str]:
    """Name the numbers that each of these rules has."""
    return list(dict.fromkeys([*NUMBERS, *policy.statistics]))


def describe_offer(interface: Interface, offer: Genes) -> str:
    """Name a row of `Policy.offers` as `Rule.offer` does."""
    return _offer_text(*interface.describe_offer(offer))


def _offer_text(action: str | None, message: str | None) -> str:
    return ", ".join(filter(None, (action, message and f"post {message}"))) or ANY_ACTION


def named_outputs(policy: Policy, offers: Genes) -> Found:
    """Tell which effectors and registers each offer names. It accepts any setting of the others."""
    return np.asarray(offers != policy.interface.any_action)


def field_weights(policy: Policy, ids: Ints, weights: Floats) -> Floats:
    """Add up, for each field of the message list, the weights of those of these rules that test it."""
    rows, fields = np.nonzero(policy.tests[ids])
    return np.bincount(fields, weights[rows], len(policy.fields)).astype(np.float64)


def influence(policy: Policy) -> Floats:
    """Rate each rule by how much it does to win its action.

    Where the best bid stands alone, that is its bid. Otherwise it is bid × use², since the rules for rare
    states bid the most. Averaged bids are counted from the lowest, and weighted.
    """
    rating = policy.bids
    use = policy.statistics["use"]
    if policy.pooling == Pooling.MEAN:
        rating = (rating - rating.min(initial=0)) * policy.weights
    if policy.pooling != Pooling.BEST:
        rating = rating * use**2
    if "agreement" in policy.statistics:
        # Lift is 0 if a rule's offer wins no more often where it matches than overall, and 1 if it always
        # wins there. Overall, an offer wins at least as often as the most used of its rules.
        distinct, places = policy.distinct_offers
        overall = np.zeros(len(distinct))
        np.maximum.at(overall, places, use)
        gain = policy.statistics["agreement"] - overall[places]
        rating = rating * (gain / np.maximum(1 - overall[places], _LEAST_LIFT)).clip(_LEAST_LIFT, 1) ** 4
    return rating


def with_action(policy: Policy, name: str) -> Found:
    """Find the rules for an action or an effector of this name, or whose range holds this setting."""
    effectors = policy.effectors
    distinct, places = policy.distinct_offers
    named = named_outputs(policy, distinct)
    actions = np.array([policy.interface.describe_offer(offer)[0] for offer in distinct], object)
    found: dict[str, Any] = {ANY_ACTION: ~named.any(axis=1)}
    if name in actions:
        found[name] = actions == name
    for place, part in enumerate(effectors.parts):
        found[part.name] = named[:, place]
        ranges = [(0, size - 1) for size in effectors.sizes]
        for setting in range(part.size):
            ranges[place] = setting, setting
            found[effectors.describe(ranges)] = named[:, place] & accepts(distinct[:, place], setting)
    if name in effectors.combination_names:
        settings = np.array(np.unravel_index(effectors.combination_names.index(name), effectors.sizes))
        found[name] = accepts(distinct[:, : len(settings)], settings).all(axis=1) & actions.astype(bool)
    check_names("action", [name], [*filter(None, found), *effectors.combination_names])
    return np.asarray(found[name][places])


def with_text(policy: Policy, text: str) -> Found:
    """Find the rules that have this text, in any case, in their offer or in one of their conditions.

    Each distinct offer and condition is put into words only once.
    """
    text = text.casefold()
    distinct, places = policy.distinct_offers
    found = np.array(
        [text in describe_offer(policy.interface, offer).casefold() for offer in distinct], bool
    )[places]
    rules, fields = np.nonzero(policy.tests)
    # A field's number and its 32-bit gene make one key.
    keys, places = np.unique(fields << 32 | policy.conditions[rules, fields], return_inverse=True)
    words = (policy.fields[key >> 32].describe(*unpack(key & 0xFFFFFFFF)) for key in keys.tolist())
    found[rules[np.array([text in word.casefold() for word in words], bool)[places]]] = True
    return found


def fold(policy: Policy, ids: Ints, count: int) -> dict[int, int]:
    """Keep the first `count` rules that are like none kept before, and count the near-duplicates of each."""
    kept: dict[int, int] = {}
    while len(ids) and len(kept) < count:
        alike = likeness(policy, ids[0], ids[1:]) >= ALIKE
        kept[int(ids[0])] = int(alike.sum())
        ids = ids[1:][~alike]
    return kept


def likeness(policy: Policy, rule: int, others: Ints) -> Floats:
    """Return the Jaccard index of the cases that this rule and each of the others cover.

    A case is a message list with a setting of each output. The result is 0 if their bids differ in sign,
    and a result below `ALIKE` is only known to be so.
    """
    shares = _shares(policy.offers[rule], policy.offers[others], np.array(policy.interface.sizes))
    shares *= np.sign(policy.bids[others]) == np.sign(policy.bids[rule])
    close = shares.min(axis=0) >= ALIKE
    shares[:, close] *= _condition_shares(policy, rule, others[close])
    product = shares.prod(axis=0)
    return np.asarray(product / np.where(product, shares.sum(axis=0) - product, 1))


def related(
    policy: Policy, rule: int, among: Ints, kind: Literal["exceptions", "defaults"]
) -> dict[int, bool]:
    """Find a rule's exceptions or its defaults, each with whether the default covers all of the exception.

    An exception bids for other settings of an effector or register than its default does, outbids it, and
    matches only part of what the default matches. Where the best bid stands alone, any overlap of conditions
    and any difference of ranges is enough, since the higher bid then decides all that they share.
    Where bids add up, only a rule with a positive bid backs its offer, so no other is a default.
    """
    stands_alone = policy.pooling == Pooling.BEST
    direction = 1 if kind == "exceptions" else -1
    among = among[direction * (policy.bids[among] - policy.bids[rule]) > 0]
    if policy.pooling == Pooling.SUM:
        among = among[np.minimum(policy.bids[among], policy.bids[rule]) > 0]
    own = policy.offers[rule]
    offers = policy.offers[among]
    if stands_alone:
        among = among[
            ((offers != own) & named_outputs(policy, offers) & named_outputs(policy, own)).any(axis=1)
        ]
    else:
        among = among[~overlap(offers, own)]
    of_default, of_exception = _condition_shares(policy, rule, among)[::direction]
    nested = of_exception == 1
    kept = (of_default < 1) & (of_exception > 0 if stands_alone else nested)
    return dict(zip(among[kept].tolist(), nested[kept].tolist(), strict=True))


def overlap(one: Genes, other: Genes) -> Found:
    """Tell, along the last axis, whether each gene accepts an end of its counterpart, or the reverse."""
    low, high = unpack(one)
    floor, ceiling = unpack(other)
    ends = accepts(one, floor) | accepts(one, ceiling) | accepts(other, low) | accepts(other, high)
    return np.asarray(ends.all(axis=-1))


def _condition_shares(policy: Policy, rule: int, others: Ints) -> Floats:
    sizes = np.array([feature.size for feature in policy.fields])
    return _shares(policy.conditions[rule], policy.conditions[others], sizes)


def _shares(own: Genes, others: Genes, sizes: Ints) -> Floats:
    """Return (2, others): the cases that both accept, as a share of those of `own`, and of the other's."""
    rows, fields = np.nonzero(others != own)  # equal genes share all their levels
    genes = np.array([own[fields], others[rows, fields]], np.int64)
    low, high = unpack(genes)
    negated = low > high  # such a gene refuses only the level after `high`
    levels = np.where(negated, sizes[fields] - 1, high - low + 1)
    in_both_ranges = (high.min(axis=0) - low.max(axis=0) + 1).clip(0)
    both = np.select(list(negated), list(levels[::-1] - accepts(genes[::-1], high + 1)), in_both_ranges)
    shares = np.ones((2, len(others)))
    for side in range(2):
        np.multiply.at(shares[side], rows, both / levels[side])
    return shares
