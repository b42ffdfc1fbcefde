"""The message list of one cycle, and the offers that rules bid to post on it.

The list holds the detectors' message and, in an agent with memory, the internal message that the
last winners posted. They lie end to end in one array of levels, so a rule's two conditions are
matched in one pass. An offer is one number: its high part addresses the effectors, and its low
`memory` bits are the internal message that the next cycle reads.
"""

from ga.support.checks import check_integer
from ga.support.compiled import inlined_kernel
from ga.support.rng import Rng, below
from lcs.arrays import Flags, Floats, Levels
from lcs.detectors.detection import Detectors, Scales, detect
from lcs.detectors.features import Feature
from lcs.effectors import MAX_OFFERS, Effectors

MAX_MEMORY = 6


def list_fields(detectors: Detectors, memory: int) -> tuple[Feature, ...]:
    """Return the features that a condition ranges over: the detectors', then the internal message."""
    if not memory:
        return detectors.features
    name = "memory"
    while any(feature.name == name for feature in detectors.features):
        name = f"internal {name}"
    messages = tuple(f"{message:0{memory}b}" for message in range(1 << memory))
    return (*detectors.features, Feature(name=name, size=len(messages), value_names=messages))


def count_offers(effectors: Effectors, memory: int) -> int:
    check_integer("memory", memory, 0, MAX_MEMORY)
    if len(effectors) << memory > MAX_OFFERS:
        raise ValueError(
            f"{len(effectors)} actions with memory={memory} pass the limit of {MAX_OFFERS:,} offers"
        )
    return len(effectors) << int(memory)


@inlined_kernel
def post(scales: Scales, readings: Floats, internal: int, messages: Levels) -> bool:
    """Fill the list for a new cycle. Return False if the detectors refuse a reading."""
    if len(messages) > len(readings):
        messages[len(readings)] = internal
    return detect(scales, readings, messages) < 0


@inlined_kernel
def internal_message(offer: int, memory: int) -> int:
    return offer & ((1 << memory) - 1)


@inlined_kernel
def is_allowed(forbidden: Flags, offer: int, memory: int) -> bool:
    return not forbidden[offer >> memory]


@inlined_kernel
def random_offer(forbidden: Flags, memory: int, rng: Rng) -> int:
    """Draw one of the offers that are allowed."""
    while True:
        offer = below(rng, len(forbidden) << memory)
        if is_allowed(forbidden, offer, memory):
            return offer
