"""The bucket brigade's payments in an episode played with frozen rules.

The winners of each auction pay their bids to the winners of the one before, who also share the
reward. Amounts are gross: in training, the learning rate and the discount scale them.
"""

import numpy as np

from lcs.analysis.explanation import Decision
from lcs.arrays import Floats
from lcs.auction.decision import Pooling


def stakes(auction: Decision) -> Floats:
    """Return what each of `winner_ids` pays. Together they pay the winning bid."""
    bids: Floats = auction.policy.bids[auction.winner_ids]
    return bids * shares(auction) if auction.policy.pooling == Pooling.MEAN else bids


def shares(auction: Decision) -> Floats:
    """Return the fraction of the winners' income that each of `winner_ids` receives."""
    policy, ids = auction.policy, auction.winner_ids
    weights = policy.weights[ids]
    if policy.pooling == Pooling.SUM:  # a bid is R × strength, and income is shared by R²
        strengths = policy.statistics["strength"][ids]
        weights = np.divide(policy.bids[ids], strengths, out=np.ones(len(ids)), where=strengths != 0) ** 2
    fractions: Floats = weights / (weights.sum() or 1.0)
    return fractions
