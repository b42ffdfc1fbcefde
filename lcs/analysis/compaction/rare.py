"""Grave cases: rare ones on which the teacher's bids are far apart. A hierarchy must get each of them right.

Episodes cannot vouch for what they never meet, so these cases are also sought in the teacher's own rules.
"""

import numpy as np

from lcs.analysis.compaction.arena import Visits
from lcs.analysis.compaction.teacher import Teacher, consult
from lcs.analysis.compaction.vocabulary import follow_sums
from lcs.arrays import Floats, Levels
from lcs.auction.decision import Pooling
from lcs.policy import Policy
from lcs.population.store import accepts, unpack

_GRAVE, _ORDINARY = 20.0, 0.9  # a gap is grave at this many times the widest in that share of the cases
_VARIANTS = 4  # the cases that are made up for each rule


def grave_cases(teacher: Teacher, own: Visits, rng: np.random.Generator) -> tuple[Levels, Floats]:
    """Return their messages, and (choices, cases): 1 if the choice is dreaded, infinity if forbidden."""
    if teacher.rules is None:
        return own.messages[:0], np.zeros((teacher.auctions.first[-1], 0))
    unmet = _unmet_cases(teacher, teacher.rules, own, rng)
    seen, unseen = teacher.gaps(own), teacher.gaps(unmet)
    gaps, widest = np.vstack([seen, unseen]), np.where(np.isfinite(seen), seen, 0).max(axis=1)
    dreaded = gaps > _GRAVE * np.quantile(widest, _ORDINARY)
    if _is_ranked(teacher.rules):  # its author had a reason for each rule, and there is no bid to weigh it by
        dreaded[len(seen) :] = (unseen > 0) & ~teacher.graded
    grave = np.flatnonzero((dreaded & np.isfinite(gaps)).any(axis=1))
    messages = np.vstack([own.messages, unmet.messages])[grave]
    messages, first = np.unique(messages, axis=0, return_index=True)
    return messages, np.where(np.isinf(gaps), np.inf, dreaded)[grave[first]].T.copy()


def _unmet_cases(teacher: Teacher, rules: Policy, own: Visits, rng: np.random.Generator) -> Visits:
    """For each rule that matched no visit, move a few visits just far enough to meet its condition."""
    matched = consult(rules, own.messages, own.forbidden).matched
    met = np.unpackbits(matched.view(np.uint8), bitorder="little")[: len(rules)].astype(bool)
    unmet = np.flatnonzero(~met & ~rules.bids_for_any)
    unmet = unmet[np.argsort(-np.abs(rules.bids[unmet]), kind="stable")].repeat(_VARIANTS)[: teacher.capacity]
    visits, genes = own.take(rng.integers(len(own.messages), size=len(unmet))), rules.conditions[unmet]
    before, (low, high) = visits.messages.copy(), unpack(genes)
    levels = before[:, : genes.shape[1]]
    nearest = np.where(low > high, low, levels.clip(low, high))
    visits.messages[:, : genes.shape[1]] = np.where(accepts(genes, levels), levels, nearest)
    follow_sums(teacher.body, visits, before, held=genes != np.array([f.size - 1 for f in rules.fields]))
    return visits


def _is_ranked(rules: Policy) -> bool:
    """Say whether the bids are only the rules' places in a list."""
    return rules.pooling == Pooling.BEST and np.array_equal(rules.bids, np.arange(len(rules), 0, -1))
