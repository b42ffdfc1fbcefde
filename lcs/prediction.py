"""Asking a policy for actions, one cycle at a time, with a `state` for what a cycle leaves to the next.

With registers alone the state is a whole number, whose bits are their messages. With detectors that remember,
it is an array: a message list's `recall`, then its `settings`.
"""

from typing import Any

import numpy as np

from lcs.arrays import Floats, Levels
from lcs.auction import find_winners, settings_of
from lcs.masks import mask_within
from lcs.message_list import STEPS, Interface, MessageList
from lcs.policy import Policy

_RANDOM_SHARE = 0.05  # of actions, when they need not be deterministic


def predict(
    policy: Policy, observation: Any, state: Any, starts: Any, action_mask: Any, deterministic: bool = True
) -> tuple[Any, Any]:
    """Return the action and the next state, for one observation or a batch."""
    auctioneer, interface = policy.auctioneer, policy.interface
    batch, message_list = auctioneer.read(observation), auctioneer.cycle.message_list
    action_mask = mask_within(observation) if action_mask is None else action_mask
    if batch is None and deterministic:
        if not interface.needs_state:
            return auctioneer.action(auctioneer.decide(action_mask)), None
        message_list.recall[:], message_list.settings[:] = unfold(interface, message_list, state, starts, ())
        return auctioneer.action(auctioneer.decide(action_mask)), state_after(
            interface, message_list.recall, message_list.settings
        )
    readings = auctioneer.readings[None] if batch is None else batch
    recall, settings = unfold(interface, message_list, state, starts, (len(readings),))
    auctioneer.decide_all(readings, recall, settings, action_mask)
    if not deterministic:
        _randomise(policy, readings, settings, action_mask)
    recall, settings = (recall[0], settings[0]) if batch is None else (recall, settings)
    return interface.effectors.action(settings), state_after(interface, recall, settings)


def _randomise(policy: Policy, readings: Floats, settings: Levels, action_mask: Any) -> None:
    """Give some rows a random allowed action, from a generator that is not the agent's."""
    rng, masks, parts = np.random.default_rng(), policy.auctioneer.masks, len(policy.effectors.parts)
    forbidden = policy.auctioneer.forbidden(np.array(readings, order="C"), action_mask, (len(settings),))
    chosen = np.zeros(len(policy.auctions.first) - 1, np.int64)
    for row in np.flatnonzero(rng.random(len(settings)) < _RANDOM_SHARE):
        find_winners(policy.auctions, rng.random(masks.choices), forbidden[row], chosen)
        settings[row, :parts] = settings_of(policy.auctions, chosen)[:parts]


def state_after(interface: Interface, recall: Floats, settings: Levels) -> Any:
    """Return the state that follows a cycle, or a batch of them. None if the interface needs none."""
    if interface.detectors.remembers:
        return np.concatenate([recall, settings], axis=-1)
    if not interface.registers:
        return None
    state = np.zeros(recall.shape[:-1], np.int64)
    for place, register in enumerate(interface.registers):
        posted = settings[..., len(interface.effectors.parts) + place].astype(np.int64) - register.stays
        state = state << register.bits | np.where(posted < 0, recall[..., 1 + place], posted).astype(np.int64)
    return state if state.ndim else int(state)


def unfold(
    interface: Interface, message_list: MessageList, state: Any, starts: Any, batch: tuple[int, ...]
) -> tuple[Floats, Levels]:
    """Return the `recall` and `settings` that a state stands for. Episodes begin afresh where `starts`."""
    recall = np.zeros((*batch, len(message_list.recall)))
    settings = np.zeros((*batch, len(message_list.settings)), np.uint16)
    if state is None or not interface.needs_state:
        return recall, settings
    given = np.asarray(state)
    if not _is_state(interface, message_list, given, batch):
        raise ValueError(
            f"state must be what predict last returned for these observations, not {state!r:.80}"
        )
    if interface.detectors.remembers:
        recall[...], settings[...] = (
            given[..., : len(message_list.recall)],
            given[..., len(message_list.recall) :],
        )
    else:
        recall[..., STEPS] = 1
        for place, register in reversed(list(enumerate(interface.registers))):
            given, message = np.divmod(given, 1 << register.bits)
            settings[..., len(interface.effectors.parts) + place] = message + register.stays
    if starts is not None:
        recall[..., STEPS] *= ~np.broadcast_to(np.asarray(starts, bool).squeeze(), batch)
    return recall, settings


def _is_state(interface: Interface, message_list: MessageList, state: Any, batch: tuple[int, ...]) -> bool:
    if not interface.detectors.remembers:
        return (
            state.dtype.kind in "iu" and state.shape in ((), batch) and not (state >> interface.memory).any()
        )
    width = (len(message_list.recall) + len(message_list.settings),)
    if state.dtype.kind not in "iuf" or state.shape not in (width, batch + width):
        return False
    counted = np.r_[: 1 + len(interface.registers), len(message_list.recall) : width[0]]
    limits = [
        1 << 52,
        *(1 << register.bits for register in interface.registers),
        *(o.size for o in interface.outputs),
    ]
    return bool(((state[..., counted] >= 0) & (state[..., counted] < limits)).all())
