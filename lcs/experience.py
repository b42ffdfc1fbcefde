"""The recent past: a ring with one row for each message list, and the choices and reward that followed."""

from typing import NamedTuple

import numpy as np

from ga.support.compiled import inner_kernel, kernel
from lcs.arrays import Flags, Floats, Ints, Levels
from lcs.auction.choices import Auctions, write_settings
from lcs.auction.decision import REFUSED
from lcs.detectors.detection import detect
from lcs.message_list import STEPS, Board, Body, post, post_rest

# Where an observation stands in its episode.
FIRST, MIDDLE, TERMINATED, TRUNCATED = range(4)
# What `perceive` may return in place of a row, besides `REFUSED`.
ENDED, DUE = -1, -2
# The choice on a row where nothing was done, such as the last of a truncated episode.
NO_CHOICE = -1
# The entries of `Experience.clock`.
COUNT, PAUSE = range(2)

_MAX_BYTES = 160 << 20


class Senses(NamedTuple):
    """What the environment shows now. Python writes the board's readings and the flags."""

    board: Board
    forbidden: Flags  # see `lcs.auction.choices.find_winners`
    auctions: Auctions


class Experience(NamedTuple):
    """Message list number t lies in row t modulo the number of rows, which is a power of two."""

    clock: Ints  # lists so far, and the count at which `perceive` pauses
    readings: Floats  # (rows, measured features), from which messages can be made again
    messages: Levels  # (rows, fields)
    forbidden: Flags  # (rows, flags)
    chosen: Ints  # (rows, auctions)
    rewards: Floats
    terminal: Flags  # whether the choice ended its episode


def new_experience(body: Body, auctions: Auctions, rows: int) -> Experience:
    """Allocate about `rows` rows; fewer if they are very wide."""
    measured, choices, count = len(body.detectors.measured), int(auctions.first[-1]), len(auctions.first) - 1
    width = 8 * (measured + count) + 2 * (len(body.detectors.features) + len(body.registers)) + choices
    rows = 1 << (min(int(rows), _MAX_BYTES // width).bit_length() - 1)
    return Experience(
        clock=np.zeros(2, np.int64),
        readings=np.zeros((rows, measured)),
        messages=np.zeros((rows, len(body.fields)), np.uint16),
        forbidden=np.zeros((rows, choices), np.uint8),
        chosen=np.zeros((rows, count), np.int64),
        rewards=np.zeros(rows),
        terminal=np.zeros(rows, np.uint8),
    )


def stored_times(experience: Experience) -> range:
    count = int(experience.clock[COUNT])
    return range(max(0, count - len(experience.rewards)), count)


@inner_kernel
def row_of(experience: Experience, time: int) -> int:
    return time & (len(experience.rewards) - 1)


@inner_kernel
def is_last(experience: Experience, row: int) -> bool:
    """Say whether the next row begins another episode."""
    return bool(experience.terminal[row]) or bool(experience.chosen[row, 0] == NO_CHOICE)


@inner_kernel
def perceive(senses: Senses, experience: Experience, reward: float, status: int) -> int:
    """Note the last choice's reward, post the new message list, and return its row.

    The caller writes its choices into that row, and calls `commit`. Instead of a row it may get `ENDED`,
    when there is nothing to choose; `DUE`, to be called again after a pause; or `REFUSED`, for a bad
    reading. After the last two, nothing has changed that a later call does not write again.
    """
    count, board = experience.clock[COUNT], senses.board
    last, row = row_of(experience, count - 1), row_of(experience, count)
    if status == FIRST and count and not experience.terminal[last]:
        experience.chosen[last, 0] = NO_CHOICE  # an episode was abandoned before this choice's outcome came
    if status != TERMINATED:
        if count >= experience.clock[PAUSE]:
            return DUE
        if status == FIRST:
            board.recall[STEPS] = 0
        if not post(board, experience.messages[row]):
            return REFUSED
    if status != FIRST:
        experience.rewards[last], experience.terminal[last] = reward, status == TERMINATED
    if status == TERMINATED:
        return ENDED
    for column, place in enumerate(board.scales.measured):
        experience.readings[row, column] = board.readings[place]
    for flag in range(len(senses.forbidden)):
        experience.forbidden[row, flag] = senses.forbidden[flag]
    experience.chosen[row, 0], experience.rewards[row], experience.terminal[row] = NO_CHOICE, 0.0, False
    experience.clock[COUNT] += 1
    return ENDED if status == TRUNCATED else row


@inner_kernel
def commit(senses: Senses, experience: Experience, row: int) -> int:
    """Hand a row's choices to the effectors and registers. Return the first effector's setting."""
    write_settings(senses.auctions, experience.chosen[row], senses.board.settings)
    return int(senses.board.settings[0])


@inner_kernel
def read_again(board: Board, experience: Experience, row: int, readings: Floats) -> None:
    """Write the numbers that were observed on a row."""
    starts, messages = board.scales.starts, experience.messages[row]
    for place in range(len(starts)):
        readings[place] = starts[place] + messages[place]
    for column, place in enumerate(board.scales.measured):
        readings[place] = experience.readings[row, column]


def stored_readings(board: Board, experience: Experience, most: int, steps: int = 1 << 62) -> Floats:
    """Return what was observed at up to `most` evenly spaced times, among the last `steps`."""
    times = stored_times(experience)[-steps:]
    rows = np.array(times[:: len(times) // most + 1], np.int64) % len(experience.rewards)
    readings: Floats = board.scales.starts + experience.messages[rows, : len(board.scales.starts)]
    readings[:, board.scales.measured] = experience.readings[rows]
    return readings


@kernel
def post_again(senses: Senses, experience: Experience, first: int, computed: Floats) -> None:
    """Rewrite the messages from time `first` on, after the detectors have changed.

    The bred detectors' values at evenly spaced times go into the rows of `computed`, if it has any.
    """
    board, count = senses.board, experience.clock[COUNT]
    board.recall[STEPS] = 0
    for time in range(first, count):
        row = row_of(experience, time)
        read_again(board, experience, row, board.readings)
        if len(board.scales.measured):
            detect(board.scales, board.readings, experience.messages[row])
        post_rest(board, experience.messages[row])
        for bred in range(computed.shape[1] if len(computed) else 0):
            computed[(time - first) * len(computed) // (count - first), bred] = board.computed[bred]
        if is_last(experience, row):
            board.recall[STEPS] = 0
        else:
            commit(senses, experience, row)
