"""The menus of offers from which learning rules choose."""

import itertools
import math

import numpy as np

from lcs.arrays import Genes
from lcs.auction.choices import arrange, joined_by
from lcs.effectors.parts import MAX_SETTINGS
from lcs.message_list import Body
from lcs.population.store import pack

ANY = 0  # the place, in a market's menu, of the offer that covers every action
_MOST_JOINED = 25  # combinations of discrete parts that share an auction


def whole_actions(sizes: list[int]) -> Genes:
    """List every combination of settings, with the last output changing fastest."""
    arrange(sizes, [0] * len(sizes))  # refuses too many
    settings = np.indices(sizes, np.uint32).reshape(len(sizes), -1).T
    offers: Genes = np.ascontiguousarray(pack(settings, settings))
    return offers


def market_offers(body: Body, more: Genes | None) -> Genes:
    """List any action; each output's settings and ranges; the combinations in shared auctions; and `more`."""
    sizes = [output.size for output in body.outputs]
    anything = np.array(sizes, np.uint32) - 1
    offers = [anything]
    for output, size in enumerate(sizes):
        for low, high in _ranges(size):
            offers.append(anything.copy())
            offers[-1][output] = pack(low, high)
    shared = _sharing(body)
    if len(shared) > 1:
        combinations = np.tile(anything, (math.prod(sizes[output] for output in shared), 1))
        combinations[:, shared] = whole_actions([sizes[output] for output in shared])
        offers += list(combinations)
    if more is not None:
        offers += list(more.astype(np.uint32))
    listed = np.array(list({offer.tobytes(): offer for offer in offers}.values()))
    arrange(sizes, joined_by(listed, sizes))  # refuses too many
    return listed


def _sharing(body: Body) -> list[int]:
    """Return the outputs that share an auction: a few discrete parts, since some only pay together."""
    parts = body.effectors.parts
    shared = [place for place, part in enumerate(parts) if not part.continuous]
    if math.prod(parts[place].size for place in shared) > _MOST_JOINED and len(shared) > 1:
        shared = []
    posted = [len(parts) + place for place, register in enumerate(body.registers) if not register.stays]
    if (
        posted
        and math.prod(body.outputs[place].size for place in [*range(len(parts)), *posted]) <= MAX_SETTINGS
    ):
        return [*range(len(parts)), *posted]
    return shared


def _ranges(size: int) -> list[tuple[int, int]]:
    """List windows of 1, 2, 4 and more settings, up to half of them. Those of one width overlap by half."""
    ranges = [(setting, setting) for setting in range(size)]
    for width in itertools.takewhile(lambda width: 2 * width <= size, (2**n for n in itertools.count(1))):
        lows = np.linspace(0, size - width, 1 + math.ceil(2 * (size - width) / width)).round().astype(int)
        ranges += [(low, low + width - 1) for low in lows.tolist()]
    return ranges
