"""The replay buffer: a ring with one row for each message list, and the choices and reward that followed."""

from typing import NamedTuple

import numpy as np

from ga.support.compiled import inner_kernel, kernel
from lcs.arrays import Flags, Floats, Ints, Levels, Struct, copy_into
from lcs.auction import Auctions, write_settings
from lcs.detectors.calibration import FIRST_CALIBRATION
from lcs.detectors.detection import detect
from lcs.message_list import REFUSED, STEPS, Interface, MessageList, post, post_rest

# Where an observation stands in its episode.
FIRST, MIDDLE, TERMINATED, TRUNCATED = range(4)
# What `perceive` may return in place of a row, besides `REFUSED`.
ENDED, DUE = -1, -2
# The choice on a row where nothing was done, such as the last of a truncated episode.
NO_CHOICE = -1
NEVER = 1 << 61  # as a time

_MAX_BYTES = 160 << 20


class Clock(Struct):
    """Time, counted in message lists."""

    count: int
    pause: int  # when `perceive` next pauses
    calibration: int  # when the detectors are next calibrated
    earlier: int  # those that the first rules were learnt from, and that `count` leaves out


class Inputs(NamedTuple):
    """What the environment shows now. Python writes the list's readings and the flags."""

    message_list: MessageList
    forbidden: Flags  # see `lcs.auction.find_winners`
    auctions: Auctions


class ReplayBuffer(NamedTuple):
    """Message list number t lies in row t modulo the number of rows, which is a power of two."""

    clock: Clock
    readings: Floats  # (rows, measured features), from which messages can be made again
    messages: Levels  # (rows, fields)
    forbidden: Flags  # (rows, flags)
    chosen: Ints  # (rows, auctions)
    rewards: Floats
    terminal: Flags  # whether the choice ended its episode


def new_replay(interface: Interface, auctions: Auctions, rows: int) -> ReplayBuffer:
    """Allocate about `rows` rows; fewer if they are very wide."""
    measured = len(interface.detectors.measured)
    choices = int(auctions.first[-1])
    count = len(auctions.first) - 1
    width = 8 * (measured + count) + 2 * interface.own_fields + choices
    rows = 1 << (min(int(rows), _MAX_BYTES // width).bit_length() - 1)
    return ReplayBuffer(
        clock=Clock(calibration=FIRST_CALIBRATION),
        readings=np.zeros((rows, measured)),
        messages=np.zeros((rows, len(interface.fields)), np.uint16),
        forbidden=np.zeros((rows, choices), np.uint8),
        chosen=np.zeros((rows, count), np.int64),
        rewards=np.zeros(rows),
        terminal=np.zeros(rows, np.uint8),
    )


def stored_times(replay: ReplayBuffer) -> range:
    count = int(replay.clock.count)
    return range(max(0, count - len(replay.rewards)), count)


@inner_kernel
def row_of(replay: ReplayBuffer, time: int) -> int:
    return time & (len(replay.rewards) - 1)


@inner_kernel
def is_last(replay: ReplayBuffer, row: int) -> bool:
    """Say whether the next row begins another episode."""
    return bool(replay.terminal[row]) or bool(replay.chosen[row, 0] == NO_CHOICE)


@inner_kernel
def perceive(inputs: Inputs, replay: ReplayBuffer, reward: float, status: int) -> int:
    """Note the last choice's reward, post the new message list, and return its row.

    The caller writes its choices into that row, and calls `commit`. Instead of a row it may get `ENDED`,
    when there is nothing to choose; `DUE`, to be called again after a pause; or `REFUSED`, for a bad
    reading. After the last two, nothing has changed that a later call does not write again.
    """
    count = replay.clock.count
    message_list = inputs.message_list
    last = row_of(replay, count - 1)
    row = row_of(replay, count)
    if status == FIRST and count and not replay.terminal[last]:
        replay.chosen[last, 0] = NO_CHOICE  # an episode was abandoned before this choice's outcome came
    if status != TERMINATED:
        if count >= replay.clock.pause:
            return DUE
        if status == FIRST:
            message_list.recall[STEPS] = 0
        if not post(message_list, replay.messages[row]):
            return REFUSED
    if status != FIRST:
        replay.rewards[last] = reward
        replay.terminal[last] = status == TERMINATED
    if status == TERMINATED:
        return ENDED
    for column, place in enumerate(message_list.scales.measured):
        replay.readings[row, column] = message_list.readings[place]
    copy_into(inputs.forbidden, replay.forbidden[row])
    replay.chosen[row, 0] = NO_CHOICE
    replay.rewards[row] = 0.0
    replay.terminal[row] = False
    replay.clock.count += 1
    return ENDED if status == TRUNCATED else row


@inner_kernel
def commit(inputs: Inputs, replay: ReplayBuffer, row: int) -> int:
    """Hand a row's choices to the effectors and registers. Return the first effector's setting."""
    return write_settings(inputs.auctions, replay.chosen[row], inputs.message_list.settings)


@inner_kernel
def read_again(message_list: MessageList, replay: ReplayBuffer, row: int, readings: Floats) -> None:
    """Write the numbers that were observed on a row."""
    starts = message_list.scales.starts
    messages = replay.messages[row]
    for place in range(len(starts)):
        readings[place] = starts[place] + messages[place]
    for column, place in enumerate(message_list.scales.measured):
        readings[place] = replay.readings[row, column]


def stored_readings(inputs: Inputs, replay: ReplayBuffer, most: int, steps: int = 1 << 62) -> Floats:
    """Return what was observed at up to `most` evenly spaced times, among the last `steps`."""
    times = stored_times(replay)[-steps:]
    rows = np.array(times[:: len(times) // most + 1], np.int64) % len(replay.rewards)
    scales = inputs.message_list.scales
    readings: Floats = scales.starts + replay.messages[rows, : len(scales.starts)]
    readings[:, scales.measured] = replay.readings[rows]
    return readings


@kernel
def post_again(inputs: Inputs, replay: ReplayBuffer, first: int, computed: Floats) -> None:
    """Rewrite the messages from time `first` on, after the detectors have changed.

    The bred detectors' values at evenly spaced times go into the rows of `computed`, if it has any.
    """
    message_list = inputs.message_list
    count = replay.clock.count
    message_list.recall[STEPS] = 0
    for time in range(first, count):
        row = row_of(replay, time)
        read_again(message_list, replay, row, message_list.readings)
        if len(message_list.scales.measured):
            detect(message_list.scales, message_list.readings, replay.messages[row])
        post_rest(message_list, replay.messages[row])
        for bred in range(computed.shape[1] if len(computed) else 0):
            computed[(time - first) * len(computed) // (count - first), bred] = message_list.computed[bred]
        if is_last(replay, row):
            message_list.recall[STEPS] = 0
        else:
            commit(inputs, replay, row)
