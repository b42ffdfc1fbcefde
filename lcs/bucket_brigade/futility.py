"""Moves that change nothing.

A trained agent that makes one sees the same again, and so repeats it for ever. Yet the move costs only a
step's discount, which is less than the error in a bid. So it is charged more, if making that choice again
has hardly ever helped. Where it does help, as on a slippery floor or along a plain corridor, it is not.
"""

from typing import NamedTuple

import numpy as np

from ga.support.compiled import inner_kernel
from lcs.arrays import Flags, Floats
from lcs.experience import Experience, row_of

_FEWEST_REPEATS, _HARDLY_EVER = 20, 0.005


class Futility(NamedTuple):
    idle: Flags  # by row of experience: whether the next row shows just the same
    repeats: Floats  # (choices, 2): how often each was made again after changing nothing, and then helped
    own_fields: int  # those before the bred detectors'


def new_futility(rows: int, choices: int) -> Futility:
    return Futility(np.zeros(rows, np.uint8), np.zeros((choices, 2)), 0)


@inner_kernel
def note_move(futility: Futility, experience: Experience, time: int) -> None:
    """Note what a step changed. Its outcome must be known."""
    before, row, after = row_of(experience, time - 1), row_of(experience, time), row_of(experience, time + 1)
    choice = experience.chosen[row, 0]
    futility.idle[row] = (
        choice >= 0 and not experience.terminal[row] and _are_alike(futility, experience, row, after)
    )
    if futility.idle[before] and choice == experience.chosen[before, 0]:
        futility.repeats[choice, 0] += 1
        futility.repeats[choice, 1] += not futility.idle[row]


@inner_kernel
def is_futile(futility: Futility, row: int, choice: int) -> bool:
    if not futility.idle[row]:
        return False
    repeats, helped = futility.repeats[choice]
    return bool(repeats > _FEWEST_REPEATS and helped < _HARDLY_EVER * repeats)


@inner_kernel
def _are_alike(futility: Futility, experience: Experience, one: int, other: int) -> bool:
    for column in range(experience.readings.shape[1]):
        if experience.readings[one, column] != experience.readings[other, column]:
            return False
    for field in range(futility.own_fields):
        if experience.messages[one, field] != experience.messages[other, field]:
            return False
    return True
