"""Asking a policy for actions, one cycle at a time, with a `state` for what a cycle leaves to the next.

With registers alone the state is a whole number, whose bits are their messages. With detectors that remember,
it is an array: a board's `recall`, then its `settings`.
"""

from typing import Any

import numpy as np

from lcs.arrays import Floats, Levels
from lcs.auction.choices import find_winners, settings_of
from lcs.auction.masks import mask_within
from lcs.message_list import STEPS, Board, Body
from lcs.policy import Policy

_RANDOM_SHARE = 0.05  # of actions, when they need not be deterministic


def predict(
    policy: Policy, observation: Any, state: Any, starts: Any, action_mask: Any, deterministic: bool = True
) -> tuple[Any, Any]:
    """Return the action and the next state, for one observation or a batch."""
    auctioneer, body = policy.auctioneer, policy.body
    batch, board = auctioneer.read(observation), auctioneer.floor.board
    action_mask = mask_within(observation) if action_mask is None else action_mask
    if batch is None and deterministic:
        if not body.needs_state:
            return auctioneer.action(auctioneer.decide(action_mask)), None
        board.recall[:], board.settings[:] = unfold(body, board, state, starts, ())
        return auctioneer.action(auctioneer.decide(action_mask)), state_after(
            body, board.recall, board.settings
        )
    readings = auctioneer.readings[None] if batch is None else batch
    recall, settings = unfold(body, board, state, starts, (len(readings),))
    auctioneer.decide_all(readings, recall, settings, action_mask)
    if not deterministic:
        _stray(policy, readings, settings, action_mask)
    recall, settings = (recall[0], settings[0]) if batch is None else (recall, settings)
    return body.effectors.action(settings), state_after(body, recall, settings)


def _stray(policy: Policy, readings: Floats, settings: Levels, action_mask: Any) -> None:
    """Give some rows a random allowed action, from a generator that is not the agent's."""
    rng, masks, parts = np.random.default_rng(), policy.auctioneer.masks, len(policy.effectors.parts)
    forbidden = policy.auctioneer.forbidden(np.array(readings, order="C"), action_mask, (len(settings),))
    chosen = np.zeros(len(policy.auctions.first) - 1, np.int64)
    for row in np.flatnonzero(rng.random(len(settings)) < _RANDOM_SHARE):
        find_winners(policy.auctions, rng.random(masks.choices), forbidden[row], chosen)
        settings[row, :parts] = settings_of(policy.auctions, chosen)[:parts]


def state_after(body: Body, recall: Floats, settings: Levels) -> Any:
    """Return the state that follows a cycle, or a batch of them. None if the body needs none."""
    if body.detectors.remembers:
        return np.concatenate([recall, settings], axis=-1)
    if not body.registers:
        return None
    state = np.zeros(recall.shape[:-1], np.int64)
    for place, register in enumerate(body.registers):
        posted = settings[..., len(body.effectors.parts) + place].astype(np.int64) - register.stays
        state = state << register.bits | np.where(posted < 0, recall[..., 1 + place], posted).astype(np.int64)
    return state if state.ndim else int(state)


def unfold(
    body: Body, board: Board, state: Any, starts: Any, batch: tuple[int, ...]
) -> tuple[Floats, Levels]:
    """Return the `recall` and `settings` that a state stands for. Episodes begin afresh where `starts`."""
    recall = np.zeros((*batch, len(board.recall)))
    settings = np.zeros((*batch, len(board.settings)), np.uint16)
    if state is None or not body.needs_state:
        return recall, settings
    given = np.asarray(state)
    if not _is_sound(body, board, given, batch):
        raise ValueError(
            f"state must be what predict last returned for these observations, not {state!r:.80}"
        )
    if body.detectors.remembers:
        recall[...], settings[...] = given[..., : len(board.recall)], given[..., len(board.recall) :]
    else:
        recall[..., STEPS] = 1
        for place, register in reversed(list(enumerate(body.registers))):
            given, message = np.divmod(given, 1 << register.bits)
            settings[..., len(body.effectors.parts) + place] = message + register.stays
    if starts is not None:
        recall[..., STEPS] *= ~np.broadcast_to(np.asarray(starts, bool).squeeze(), batch)
    return recall, settings


def _is_sound(body: Body, board: Board, state: Any, batch: tuple[int, ...]) -> bool:
    if not body.detectors.remembers:
        return state.dtype.kind in "iu" and state.shape in ((), batch) and not (state >> body.memory).any()
    width = (len(board.recall) + len(board.settings),)
    if state.dtype.kind not in "iuf" or state.shape not in (width, batch + width):
        return False
    counted = np.r_[: 1 + len(body.registers), len(board.recall) : width[0]]
    limits = [1 << 52, *(1 << register.bits for register in body.registers), *(o.size for o in body.outputs)]
    return bool(((state[..., counted] >= 0) & (state[..., counted] < limits)).all())
