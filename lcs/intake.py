"""The way in from an environment: observations are read, masks and guards applied, and steps stored."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from itertools import takewhile
from typing import Any

import numpy as np

from lcs.arrays import Floats
from lcs.auction.choices import Auctions
from lcs.auction.decision import REFUSED
from lcs.auction.guarding import Warden
from lcs.auction.masks import Masks, NothingAllowedError
from lcs.detectors.detection import Detectors
from lcs.detectors.layout import batch_refusal
from lcs.effectors.parts import Effectors
from lcs.experience import DUE, TERMINATED, TRUNCATED, Senses, new_experience, post_again, stored_times
from lcs.message_list import Body, new_board

MAX_REWARD = 1e25


def check_reward(reward: float) -> None:
    if not -MAX_REWARD <= reward <= MAX_REWARD:
        raise ValueError(f"the reward is {reward}, but must be a finite number within ±{MAX_REWARD:g}")


class Intake(ABC):
    """Takes one environment's steps into a ring of experience, and hands back the actions.

    Attributes
    ----------
    step
        Set by `wire`. Takes (reward, status), and calls `lcs.experience.perceive`. It returns what
        `commit` does for the choices that it made, or the negative code that `perceive` gave.
    action
        Turns what `advance` returns into an action.
    """

    step: Callable[[float, int], int]

    def __init__(self, body: Body, auctions: Auctions, rows: int) -> None:
        self.body, self.auctions, self.masks = body, auctions, Masks(body.effectors, auctions)
        self.experience = new_experience(body, auctions, rows)
        self.senses = Senses(new_board(body), np.zeros(self.masks.choices, np.uint8), auctions)
        self._readings = self.senses.board.readings[: len(self.detectors.features)]
        self._read = self.detectors.layout.reader(self._readings)
        self.action = self.effectors.actor(self.senses.board.settings)
        self._warden = Warden(body, auctions) if body.guards else None
        self._masked = self._warden is not None

    @property
    def detectors(self) -> Detectors:
        return self.body.detectors

    @property
    def effectors(self) -> Effectors:
        return self.body.effectors

    @abstractmethod
    def wire(self) -> None:
        """Bind `step` to the arrays. It is called again whenever any of them is replaced."""

    @abstractmethod
    def pause(self) -> None:
        """Do the work for which `perceive` has paused, and set the time of the next pause."""

    def advance(self, observation: Any, reward: float, status: int, action_mask: Any) -> int:
        """Learn from one step of the environment, and choose. Return what `action` takes, or `ENDED`."""
        if not -MAX_REWARD <= reward <= MAX_REWARD:
            check_reward(reward)
        if status != TERMINATED:
            if self._read(observation) is not None:
                raise batch_refusal(observation)
            if action_mask is not None or self._masked:
                self._mask(action_mask, acts=status != TRUNCATED)
        first = self.step(reward, status)
        if first == DUE:
            self.pause()
            first = self.step(reward, status)
        if first == REFUSED:
            raise self.detectors.refusal(self._readings)
        return first

    def _mask(self, action_mask: Any, *, acts: bool) -> None:
        """Flag what the mask and the guards rule out. To leave nothing is an error if it `acts`."""
        self._masked = action_mask is not None or self._warden is not None
        try:
            flags = np.zeros(0, np.uint8) if action_mask is None else self.masks.forbidden(action_mask)
        except NothingAllowedError:
            if acts:
                raise
            flags = np.zeros(0, np.uint8)
        if self._warden is not None:
            flags = self._warden.restrain(self._readings[None], flags[None], strict=acts)[0]
        if len(flags) > len(self.senses.forbidden):
            self.make_room_for_flags(len(flags))
            self.wire()
        self.senses.forbidden[: len(flags)], self.senses.forbidden[len(flags) :] = flags, 0

    def make_room_for_flags(self, count: int) -> None:
        """A mask over the combinations of several auctions needs more flags than there are choices."""
        past = self.experience
        if count > past.forbidden.shape[1]:
            forbidden, used = np.zeros((len(past.forbidden), count), np.uint8), len(stored_times(past))
            forbidden[:used, : past.forbidden.shape[1]] = past.forbidden[:used]
            self.experience = past._replace(forbidden=forbidden)
            self.senses = self.senses._replace(forbidden=np.zeros(count, np.uint8))

    def _take_body(self, body: Body, since: int = 0) -> None:
        """Take a body with other detectors, and rewrite the stored messages from this time on."""
        before, self.body, past = self.body, body, self.experience
        places = {field: place for place, field in enumerate(before.detectors.bred)}
        own, bred = len(body.fields) - len(body.detectors.bred), body.detectors.bred
        is_same = body.detectors.features == before.detectors.features and not body.needs_state
        kept = [own + places[field] for field in takewhile(places.__contains__, bred if is_same else ())]
        messages, used = np.zeros((len(past.messages), len(body.fields)), np.uint16), len(stored_times(past))
        messages[:used, :own] = past.messages[:used, :own]
        messages[:used, own : own + len(kept)] = past.messages[:used].take(np.array(kept, int), axis=1)
        self.experience = past._replace(messages=messages)
        self._use_board(body.with_detectors(replace(body.detectors, bred=bred[len(kept) :])))
        self._post_again(since)  # only the others' messages need computing
        if kept:  # then nothing is remembered, so a new board loses nothing
            self._use_board(body)

    def _use_board(self, body: Body) -> None:
        old = self.senses.board
        board = new_board(body)._replace(readings=old.readings, settings=old.settings)
        self.senses = self.senses._replace(board=board)

    def _post_again(self, since: int = 0, samples: int = 0) -> Floats:
        computed, pending = np.zeros((samples, len(self.senses.board.computed))), self._readings.copy()
        post_again(self.senses, self.experience, max(since, stored_times(self.experience).start), computed)
        self._readings[:] = pending
        return computed
