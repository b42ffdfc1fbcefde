"""A checkpoint's replay buffer, in terms that any learner can take: readings, settings, rewards, endings."""

import math
from typing import Any

import numpy as np

from ga.support.archive import Archive
from ga.support.checks import check_integer
from lcs.arrays import Flags, Ints, check_within
from lcs.auction import Auctions, arrange, list_combinations, settings_of
from lcs.formats.saved.policies import Arrays
from lcs.learner import MAX_REWARD, Learner
from lcs.replay import FIRST, MIDDLE, NO_CHOICE, TERMINATED, TRUNCATED, stored_times

GOES_ON, ENDS, NO_ACTION = range(3)  # a row's ending
_BLOCK = 4_096  # rows that are put back at a time, to bound the memory


def write_steps(learner: Learner, arrays: Arrays) -> dict[str, Any]:
    """Add the stored steps to `arrays` as they lie in the ring, and return their record for the header."""
    replay, times = learner.replay, stored_times(learner.replay)
    used, idle = len(times), replay.chosen[: len(times), 0] == NO_CHOICE
    arrays["steps.readings"], arrays["steps.messages"] = replay.readings[:used], replay.messages[:used]
    arrays["steps.forbidden"], arrays["steps.rewards"] = replay.forbidden[:used], replay.rewards[:used]
    arrays["steps.settings"] = settings_of(learner.auctions, replay.chosen[:used])
    arrays["steps.endings"] = np.where(idle, NO_ACTION, replay.terminal[:used]).astype(np.uint8)
    return {
        "oldest": times.start % len(replay.rewards),
        "auctions": learner.auctions.outputs.auction.tolist(),
    }


def put_back(learner: Learner, archive: Archive, record: dict[str, Any]) -> None:
    """Give the stored steps to a new learner, which does not learn from them yet."""
    detectors, sizes = learner.detectors, learner.interface.sizes
    endings = archive.array("steps.endings", np.uint8, (None,))
    rewards = archive.array("steps.rewards", np.float64, endings.shape)
    measured = archive.array("steps.readings", np.float64, (len(endings), len(detectors.measured)))
    messages = archive.array("steps.messages", np.uint16, (len(endings), None))
    settings = archive.array("steps.settings", np.uint16, (len(endings), len(sizes)))
    forbidden = archive.array("steps.forbidden", np.uint8, (len(endings), None))
    check_integer("its oldest step", record["oldest"], 0, len(endings))
    check_within("past settings", settings, 0, sizes)
    if not (np.abs(rewards) <= MAX_REWARD).all():
        raise ValueError("its past rewards are out of range")
    auctions, starts = arrange(sizes, record["auctions"]), [f.start for f in detectors.features]
    rows, before, statuses = _calls(np.roll(np.arange(len(endings)), -record["oldest"]), endings)
    for first in range(0, len(rows), _BLOCK):
        block = slice(first, first + _BLOCK)
        readings = messages[rows[block], : len(starts)] + np.array(starts, np.float64)
        readings[:, detectors.measured] = measured[rows[block]]
        flags = _flags(forbidden[rows[block]], auctions, learner)
        given = readings, settings[rows[block]], rewards[before[block]], statuses[block]
        learner.record(*given, forbidden=flags, learn=False)


def _calls(order: Ints, endings: Flags) -> tuple[Ints, Ints, Ints]:
    """For each call that a learner got: its row, the row whose reward it brought, and its status.

    The end of an episode is a call of its own, which has no observation.
    """
    rows = np.repeat(order, 1 + (endings[order] == ENDS))
    before = np.roll(rows, 1)
    statuses = np.where(endings[rows] == NO_ACTION, TRUNCATED, MIDDLE)
    statuses[endings[before] != GOES_ON] = FIRST
    statuses[rows == before], statuses[:1] = TERMINATED, FIRST
    return rows, before, statuses


def _flags(forbidden: Flags, auctions: Auctions, learner: Learner) -> Flags | None:
    """Turn rows of flags for these auctions into the learner's. `find_winners` describes them."""
    if not forbidden.any():
        return None
    if np.array_equal(auctions.outputs, learner.auctions.outputs):
        learner.masks.check_flags(forbidden)
        return forbidden
    chosen, allowed = list_combinations(auctions), forbidden == 0
    is_open = allowed[:, chosen].all(axis=2)
    if allowed.shape[1] > auctions.first[-1]:
        is_open &= allowed[:, auctions.first[-1] :]
    sizes = learner.effectors.sizes
    actions = np.ravel_multi_index(tuple(settings_of(auctions, chosen)[:, : len(sizes)].T), sizes)
    by_action = is_open[:, np.argsort(actions)].reshape(len(allowed), math.prod(sizes), -1)
    return learner.masks.by_combination(by_action.any(axis=-1))
