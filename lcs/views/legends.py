"""The marks that stand for an effector's settings on a map: a letter for each, or a scale for a quantity."""

import string
from typing import NamedTuple

import numpy as np

from lcs.effectors.parts import Effector
from lcs.views.maps import colour

SCALE = ("#3b528b", "#2c728e", "#21918c", "#28ae80", "#5ec962", "#addc30", "#d8e219", "#fde725")  # viridis
_BARS = "▁▂▃▄▅▆▇█"
_SYMBOLS = string.ascii_letters + string.digits + "".join(map(chr, range(0x100, 0x250)))


class Mark(NamedTuple):
    symbol: str
    colour: str
    meaning: str


def bars(part: Effector, taken: list[int]) -> dict[int, Mark]:
    """Share the settings from the lowest taken to the highest among bars of rising height."""
    groups = np.array_split(np.arange(taken[0], taken[-1] + 1), min(len(_BARS), taken[-1] - taken[0] + 1))
    heights = np.linspace(0, len(_BARS) - 1, len(groups)).round().astype(int)
    return {
        setting: Mark(_BARS[height], SCALE[height], part.span(group[0], group[-1]))
        for height, group in zip(heights, groups, strict=True)
        for setting in group.tolist()
    }


def letters(names: dict[int, str]) -> dict[int, Mark]:
    """Give each setting the initial of its name's last word, or else the first symbol that is free."""
    marks: dict[int, Mark] = {}
    for setting, name in names.items():
        initials, used = (
            [word[0].upper() for word in reversed(name.split())],
            {m.symbol for m in marks.values()},
        )
        free = (s for s in [*initials, *_SYMBOLS] if len(s) == 1 and s in _SYMBOLS and s not in used)
        marks[setting] = Mark(next(free, "?"), colour(setting), name)
    return marks
