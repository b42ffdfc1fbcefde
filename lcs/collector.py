"""Learning from several copies of an environment at once.

The learner's experience is one sequence of steps, so each copy has a *collector*. It runs `lcs.cycle.act`
with the learner's rules as they stand, but with its own message list, journey and short ring of
experience. It hands its steps in when its episode ends, or in pieces if that is long.
"""

from typing import Any

import numpy as np

from ga.support.compiled import Held, bind_held, contents_of, kernel
from lcs.auction.atlas import LAST_CELL, locate, note_visit
from lcs.auction.exploration import HELD, JOURNEY
from lcs.bucket_brigade.gauges import DISCOUNT
from lcs.cycle import STRETCH, System, act
from lcs.experience import (
    COUNT,
    DUE,
    FIRST,
    MIDDLE,
    PAUSE,
    TERMINATED,
    TRUNCATED,
    commit,
    perceive,
    read_again,
    row_of,
)
from lcs.intake import Intake
from lcs.market import Market

_FEWEST_ROWS = 256
_FIRST_PIECE = STRETCH + 1
_HORIZONS = 4  # in a later piece. Shorter ones would hide the wait for a reward, and shrink the horizon
_REMEMBERED_PIECE = 1_024  # the learner takes each piece for an episode, and so remembers nothing before it
_WAITING_SHARE = 1 / 16  # of the steps so far may wait in the collectors


class Collector(Intake):
    """Chooses the actions in one of so many `copies` of an environment."""

    def __init__(self, learner: Market, copies: int) -> None:
        rows = max(_FEWEST_ROWS, len(learner.experience.rewards) // copies)
        super().__init__(learner.body, learner.auctions, rows)
        self._learner, self._copies = learner, copies
        self._away = np.zeros(len(self.experience.rewards), np.uint8)
        self._journey = 0, 0, 0  # its own values of the explorer's `JOURNEY` and `HELD`, and of `LAST_CELL`
        self._begun = self._handed = 0  # the times at which the episode and the piece began
        self.wire()
        self._begin_piece(0)

    def wire(self) -> None:
        self._system = shared = self._learner.system
        atlas = shared.explorer.atlas._replace(previous=np.zeros(0, np.int64))
        explorer = shared.explorer._replace(away=self._away, atlas=atlas)
        self._own = Held(shared._replace(senses=self.senses, experience=self.experience, explorer=explorer))
        self.step, self._counters = bind_held(act, self._own, 0.0, 0), (explorer.counters, atlas.counters)

    def advance(self, observation: Any, reward: float, status: int, action_mask: Any) -> int:
        self._follow()
        journeys, cells = self._counters
        journeys[JOURNEY], journeys[HELD], cells[LAST_CELL] = self._journey
        first = super().advance(observation, reward, status, action_mask)
        self._journey = journeys[JOURNEY], journeys[HELD], cells[LAST_CELL]
        if first < 0:
            self._begun = int(self.experience.clock[COUNT])
            self._hand_in(ends=status == TERMINATED)
            self._begin_piece(self._begun)
        return first

    def cut_off(self) -> None:
        """Hand in the rest of an episode that will not go on."""
        if self.experience.clock[COUNT] > self._handed + 1:
            self._hand_in(ends=False)

    def pause(self) -> None:
        """Hand in a piece. The latest step still awaits its outcome, so it begins the next piece too."""
        self._hand_in(ends=False)
        self._begin_piece(int(self.experience.clock[COUNT]) - 1)
        self._follow()

    def _follow(self) -> None:
        """Take up the learner's new arrays and detectors, and work out what those remember of the episode."""
        if self._system is not self._learner.system:
            if self.body is not self._learner.body:
                self._take_body(self._learner.body, self._begun)
            self.wire()

    def _begin_piece(self, time: int) -> None:
        """Pieces are short at first, so that the copies do not act blindly for long."""
        learner = self._learner
        least = _REMEMBERED_PIECE if learner.may_remember or self.body.registers else _FIRST_PIECE
        horizon = 1 / (1 - learner.system.economy.gauges[DISCOUNT])
        steps = learner.experience.clock[COUNT] / self._copies
        length = int(max(least, min(steps, _HORIZONS * horizon), _WAITING_SHARE * steps))
        self._handed, self.experience.clock[PAUSE] = time, time + min(length, len(self._away))

    def _hand_in(self, *, ends: bool) -> None:
        learner, time, stop = self._learner, self._handed, int(self.experience.clock[COUNT]) + ends
        if len(self.senses.forbidden) > len(learner.senses.forbidden):
            learner.make_room_for_flags(len(self.senses.forbidden))
            learner.wire()
        while time < stop:
            enter = bind_held(_enter, learner.held, self._own, 0, 0, 0)
            if (time := enter(self._own, self._handed, time, stop)) < stop:
                learner.pause()
        learner.senses.forbidden[:] = 0


@kernel
def _enter(learner: Held[System], collector: Held[System], first: int, start: int, stop: int) -> int:
    """Enter the steps of a piece that began at time `first`. Return the time of a pause, or `stop`."""
    system, gathered = contents_of(learner), contents_of(collector)
    senses, experience, explorer, own = system.senses, system.experience, system.explorer, gathered.experience
    for time in range(start, stop):
        source, before = row_of(own, time), row_of(own, time - 1)
        status = FIRST if time == first else MIDDLE if time + 1 < stop else TRUNCATED
        if time == own.clock[COUNT]:
            status = TERMINATED
        else:
            read_again(gathered.senses.board, own, source, senses.board.readings)
            for flag in range(own.forbidden.shape[1]):
                senses.forbidden[flag] = own.forbidden[source, flag]
        row = perceive(senses, experience, own.rewards[before], status)
        if row == DUE:
            return time
        if row >= 0:
            for auction in range(own.chosen.shape[1]):
                experience.chosen[row, auction] = own.chosen[source, auction]
            explorer.away[row] = gathered.explorer.away[source]
            cell = locate(explorer.atlas, explorer.bands, senses.board.readings, experience.messages[row])
            note_visit(explorer.atlas, cell, own.chosen[source, 0], row, experience.clock[COUNT])
            commit(senses, experience, row)
    return stop
