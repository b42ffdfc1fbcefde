"""Mutation: each kernel changes one genome in place."""

import math

from ga.support.compiled import inlined_kernel
from ga.support.rng import Rng, uniform


@inlined_kernel
def next_site(site: int, rate: float, rng: Rng) -> int:
    """Return the next gene after `site` to mutate, when each does so with probability `rate`.

    Start from -1 and stop past the genome's end. Jumping costs one draw a mutation, not one a gene.
    """
    if rate <= 0.0:
        return 1 << 62
    if rate >= 1.0:
        return site + 1
    return site + 1 + int(min(math.log(1.0 - uniform(rng)) / math.log1p(-rate), 2.0**61))
