"""Rules to start from, in the form that the classic systems breed: one whole action, and no "not"."""

import itertools
import math
from dataclasses import replace

import numpy as np

from lcs.arrays import Genes
from lcs.auction.choices import Auctions, list_choices
from lcs.auction.decision import Pooling
from lcs.classic.parameters import MAX_STRENGTH
from lcs.detectors.features import Feature
from lcs.policy import Policy
from lcs.population.store import pack, unpack


def spelt_out(policy: Policy, auction: Auctions, menu: Genes, room: int) -> Policy:
    """Give each action of a range a rule of its own, and so too each way of being "not this value"."""
    if policy.bids_for_any.any() and len(menu) > 1:
        raise ValueError("SCS, ZCS and XCS need every rule to name an action")
    if (np.abs(policy.bids) > MAX_STRENGTH).any():
        raise ValueError(f"a rule to start from may bid at most {MAX_STRENGTH:g}")
    if policy.pooling != Pooling.SUM and len(set(policy.bidders.menu.auctions.tolist())) > 1:
        raise ValueError(
            "these rules settle the parts of an action one by one, but SCS, ZCS and XCS choose whole "
            "actions: name every part in each rule"
        )
    covered, rows = list_choices(auction, policy.offers), list[tuple[int, int, Genes]]()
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
    return replace(policy.select(rules), conditions=conditions, offers=menu[offers])


def check_room(needed: float, room: int) -> None:
    if needed > room:
        raise ValueError(f"these rules need a population_size of {needed:.0f} or more")


def _ways(feature: Feature, refused: int) -> list[int]:
    if feature.ordered:
        return [pack(0, refused - 1), pack(refused + 1, feature.size - 1)]
    return [pack(level, level) for level in range(feature.size) if level != refused]
