"""An agent in training: what any later learner can take up, and what a checkpoint adds to that."""

import math
import warnings
from collections.abc import Callable, Mapping
from dataclasses import asdict, fields
from typing import Any

import numpy as np

from ga.support.archive import Archive
from ga.support.checks import check_integer, check_number, from_options
from lcs.arrays import Flags, Genes, Ints, check_within
from lcs.auction import Auctions, arrange, list_combinations, settings_of
from lcs.detectors.features import MAX_THRESHOLDS
from lcs.formats.saved.policies import Amended, Arrays, from_json
from lcs.learner import MAX_REWARD, Learner, LearnerSpec
from lcs.message_list import Interface
from lcs.policy import Policy
from lcs.population import unpack
from lcs.replay import FIRST, MIDDLE, NO_CHOICE, TERMINATED, TRUNCATED, stored_times
from lcs.training.state import AgentKind, Schedule, Training
from lcs.training.trials import Champion

# Names the meaning of the learners' arrays. Raise it when that changes, and older checkpoints will go on from
# their rules and stored steps.
ARRAY_LAYOUT = 4
_SIDES = ("champion", "challenger")


def write_learning(training: Training, name: Callable[[Policy, str], str]) -> dict[str, Any]:
    """Return the record for the header. `name` stores a policy, and returns what it is called."""
    learner = training.learner
    return {
        "kind": training.kind.name,
        "seed": training.seed,
        "keep_best": training.keep_best,
        "parameters": asdict(training.parameters) | learner.chosen_parameters(),
        "levels": learner.levels,
        "may_remember": learner.may_remember,
        "first_rules": training.first_rules,
        "schedule": asdict(training.schedule),
        "findings": learner.findings(),
        "rules": name(learner.policy() if training.latest is None else training.latest, "latest"),
        **{side: _write_record(getattr(training, side), side, name) for side in _SIDES},
    }


def _write_record(
    side: Champion | None, wanted: str, name: Callable[[Policy, str], str]
) -> dict[str, Any] | None:
    if side is None:
        return None
    episodes = {"returns": side.returns, "lengths": side.lengths, "cut_off": side.cut_off}
    return {"rules": name(side.policy, wanted), "is_given": side.is_given, **episodes}


def _read_record(record: dict[str, Any], policy: Callable[[str], Policy]) -> Champion:
    pairs = list(zip(record["returns"], record["lengths"], strict=True))
    return Champion(
        policy(record["rules"]),
        returns=[float(total) for total, _ in pairs],
        lengths=[int(length) for _, length in pairs],
        is_given=bool(record.get("is_given", not pairs)),
        cut_off=[int(number) for number in record.get("cut_off", ())],
    )


def write_checkpoint(training: Training, arrays: Arrays) -> dict[str, Any]:
    """Add the stored steps and the learner's arrays to `arrays`, and return the record for the header."""
    learner = training.learner
    steps = Arrays()
    shared = {}
    record = write_steps(learner, steps)
    arrays.update(steps, offers=learner.offers)
    for name, array in learner.arrays().items():
        if twin := next((twin for twin, rows in steps.items() if _is_start_of(rows, array)), None):
            shared[f"learner.{name}"] = twin
        else:
            used = np.flatnonzero(array.any(axis=tuple(range(1, array.ndim))))
            arrays[f"learner.{name}"] = array[: used[-1] + 1 if len(used) else 0]
    exact = {"body": asdict(learner.interface), "parameters": asdict(training.parameters), "shared": shared}
    return {"steps": record, "mark": ARRAY_LAYOUT, "learner": exact}


def _is_start_of(rows: Any, array: Any) -> bool:
    return (rows.ctypes.data, rows.dtype, rows.shape[1:]) == (array.ctypes.data, array.dtype, array.shape[1:])


def read_training(archive: Archive, kind: AgentKind, policy: Callable[[str], Policy]) -> Training:
    """Restore the learner's arrays if they fit, and else take the agent up from its rules."""
    record = archive.header["learning"]
    checkpoint = archive.header["checkpoint"]
    check_integer("levels", record["levels"], 2, MAX_THRESHOLDS + 1)
    rules = policy(record["rules"])
    training = checkpoint and checkpoint["mark"] and _restored(archive, kind, rules)
    if not training:
        training = _begin(record, kind, rules.interface, rules.distinct_offers[0], record["parameters"])
        if checkpoint:
            put_back(training.learner, archive, checkpoint["steps"])
        training.learner.adopt(rules)
        training.learner.take_findings(record["findings"])
    training.latest = rules
    training.first_rules = record["first_rules"]
    training.schedule = _read_schedule(record["schedule"])
    for side in filter(record.get, _SIDES):
        setattr(training, side, _read_record(record[side], policy))
    return training


def _restored(archive: Archive, kind: AgentKind, rules: Policy) -> Training | None:
    checkpoint = archive.header["checkpoint"]
    try:
        if checkpoint["mark"] != ARRAY_LAYOUT:
            raise ValueError("another release wrote it")
        exact = checkpoint["learner"]
        interface = from_json(Interface, exact["body"])
        offered = archive.array("offers", np.uint32, (None, len(interface.outputs)))
        low, high = unpack(offered)
        if (
            interface.outputs != rules.interface.outputs
            or (low > high).any()
            or (high >= rules.interface.sizes).any()
        ):
            raise ValueError("its offers do not fit its rules")
        training = _begin(archive.header["learning"], kind, interface, offered, exact["parameters"])
        training.learner.restore(Amended(archive, archive.header, exact["shared"]), "learner.")
    except (KeyError, ValueError) as error:
        warnings.warn(
            f"this checkpoint goes on from its rules and stored steps, not bit for bit: {error}", stacklevel=2
        )
        return None
    return training


def _begin(
    record: dict[str, Any],
    kind: AgentKind,
    interface: Interface,
    offers: Genes,
    parameters: Mapping[str, Any],
) -> Training:
    if gone := sorted(set(parameters) - {field.name for field in fields(kind.parameters)}):
        settings = ", ".join(f"{name}={parameters[name]!r}" for name in gone)
        warnings.warn(f"this release has no such parameter, so it drops {settings!r:.200}", stacklevel=2)
    spec = LearnerSpec(interface, record["levels"], bool(record["may_remember"]), offers)
    known = from_options(kind.parameters, parameters)
    return Training.begin(kind, spec, record["seed"], known, record["keep_best"])


def _read_schedule(record: dict[str, Any]) -> Schedule:
    # Up to release 0.2.0, a chunk was called a stint.
    schedule = from_options(Schedule, {name.replace("stint", "chunk"): record[name] for name in record})
    for field in fields(Schedule):
        value = getattr(schedule, field.name)
        if field.type in (int, bool):
            check_integer(field.name, int(value) if field.type is bool else value, field.name == "next_chunk")
        elif field.type is float or (field.type == float | None and value is not None):
            check_number(field.name, value)
    return schedule


# A checkpoint's replay buffer, in terms that any learner can take: readings, settings, rewards, endings.


GOES_ON, ENDS, NO_ACTION = range(3)  # a row's ending
_BLOCK = 4_096  # rows that are put back at a time, to bound the memory


def write_steps(learner: Learner, arrays: Arrays) -> dict[str, Any]:
    """Add the stored steps to `arrays` as they lie in the ring, and return their record for the header."""
    replay = learner.replay
    times = stored_times(learner.replay)
    used = len(times)
    idle = replay.chosen[: len(times), 0] == NO_CHOICE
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
    detectors = learner.detectors
    sizes = learner.interface.sizes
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
    auctions = arrange(sizes, record["auctions"])
    starts = [f.start for f in detectors.features]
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
    chosen = list_combinations(auctions)
    allowed = forbidden == 0
    is_open = allowed[:, chosen].all(axis=2)
    if allowed.shape[1] > auctions.first[-1]:
        is_open &= allowed[:, auctions.first[-1] :]
    sizes = learner.effectors.sizes
    actions = np.ravel_multi_index(tuple(settings_of(auctions, chosen)[:, : len(sizes)].T), sizes)
    by_action = is_open[:, np.argsort(actions)].reshape(len(allowed), math.prod(sizes), -1)
    return learner.masks.by_combination(by_action.any(axis=-1))
