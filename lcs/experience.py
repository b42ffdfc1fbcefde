"""The recent past: a ring with one row for each message list, and the offer and reward that followed."""

from typing import NamedTuple

import numpy as np

from ga.support.compiled import inlined_kernel, kernel
from lcs.arrays import Flags, Floats, Ints, Levels
from lcs.detectors.detection import Detectors, Scales, measure
from lcs.message_list import internal_message, post

# Where an observation stands in its episode.
FIRST, MIDDLE, TERMINATED, TRUNCATED = range(4)
# What `perceive` returns in place of a row.
ENDED, DUE, REFUSED = -1, -2, -3
# The offer of a row on which nothing was done, such as the last of a truncated episode.
NO_OFFER = -1
# The entries of `Experience.clock`.
COUNT, PAUSE, MEMORY = range(3)

_MAX_CELLS = 1 << 23


class Senses(NamedTuple):
    """What the environment shows now. Python writes it, and `perceive` reads it."""

    readings: Floats  # (features,)
    forbidden: Flags  # (actions,)
    scales: Scales


class Experience(NamedTuple):
    """Message list number t lies in row t modulo the number of rows, which is a power of two."""

    clock: Ints  # lists so far; the count at which `perceive` pauses; bits of memory
    readings: Floats  # (rows, measured features), kept for calibration
    messages: Levels  # (rows, fields)
    forbidden: Flags  # (rows, actions)
    offers: Ints
    rewards: Floats
    terminal: Flags  # whether the offer ended its episode


def new_experience(detectors: Detectors, actions: int, memory: int, rows: int) -> Experience:
    """Allocate about `rows` rows; fewer if they are very wide."""
    fields = len(detectors.features) + bool(memory)
    rows = 1 << (min(int(rows), _MAX_CELLS // (fields + actions // 4)).bit_length() - 1)
    return Experience(
        clock=np.array([0, 0, memory], np.int64),
        readings=np.zeros((rows, len(detectors.measured))),
        messages=np.zeros((rows, fields), np.uint16),
        forbidden=np.zeros((rows, actions), np.uint8),
        offers=np.zeros(rows, np.int64),
        rewards=np.zeros(rows),
        terminal=np.zeros(rows, np.uint8),
    )


@inlined_kernel
def row_of(experience: Experience, time: int) -> int:
    return time & (len(experience.offers) - 1)


@inlined_kernel
def perceive(senses: Senses, experience: Experience, reward: float, status: int) -> int:
    """Note the last offer's reward, post the new message list, and return its row.

    The caller writes its offer into that row. Instead of a row it may get `ENDED`, when there is
    nothing to choose; `DUE`, to be called again after a pause; or `REFUSED`, for a bad reading.
    After the last two, nothing has changed that a later call does not write again.
    """
    count = experience.clock[COUNT]
    last, row = row_of(experience, count - 1), row_of(experience, count)
    if status != TERMINATED:
        if count >= experience.clock[PAUSE]:
            return DUE
        internal = (
            0 if status == FIRST else internal_message(experience.offers[last], experience.clock[MEMORY])
        )
        if not post(senses.scales, senses.readings, internal, experience.messages[row]):
            return REFUSED
    if status != FIRST:
        experience.rewards[last], experience.terminal[last] = reward, status == TERMINATED
    elif not experience.terminal[last]:
        experience.offers[last] = NO_OFFER  # an episode was abandoned before this offer's outcome came
    if status == TERMINATED:
        return ENDED
    column = 0
    for place in range(len(senses.readings)):
        if senses.scales.ranges[place, 0]:
            experience.readings[row, column] = senses.readings[place]
            column += 1
    for action in range(len(senses.forbidden)):
        experience.forbidden[row, action] = senses.forbidden[action]
    experience.offers[row], experience.rewards[row], experience.terminal[row] = NO_OFFER, 0.0, False
    experience.clock[COUNT] += 1
    return ENDED if status == TRUNCATED else row


@kernel
def detect_again(experience: Experience, scales: Scales, measured: Ints) -> None:
    """Rewrite the stored messages after the thresholds have moved."""
    for row in range(min(experience.clock[COUNT], len(experience.offers))):
        for column in range(len(measured)):
            thresholds = scales.thresholds[measured[column]]
            experience.messages[row, measured[column]] = measure(thresholds, experience.readings[row, column])
