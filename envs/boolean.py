"""Boolean functions as episodes of one step."""

from abc import abstractmethod
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete, MultiBinary
from numpy.typing import NDArray

from envs.base import (
    TextEnv,
    action_index,
    whole_number,
)

MAX_BITS = 100_000


class BooleanFunction(TextEnv):
    """Show uniformly random bits and ask for a function of them.

    The observation is ``MultiBinary(bits)`` and the action, ``Discrete(2)``, is the answer.
    A right answer pays 1 and a wrong one 0. Either ends the episode.
    """

    action_names = ("0", "1")
    address_bits = 0  # the leading bits, which are drawn apart from the rest
    _answer: int | None = None

    def __init__(self, feature_names: list[str], render_mode: str | None) -> None:
        self.render_mode = render_mode
        self.bits = len(feature_names)
        self.feature_names = tuple(feature_names)
        self.observation_space = MultiBinary(self.bits)
        self.action_space = Discrete(2)
        self._question = np.zeros(self.bits, np.int8)

    def draw(self) -> str:
        """Return the bits and the answer given."""
        question = self._question.tobytes()
        verdict = "right" if self._answer == self._function(question) else "wrong"
        answer = "?" if self._answer is None else f"{self._answer} ({verdict})"
        bits = "".join(map(str, question))
        return f"{bits[: self.address_bits]} {bits[self.address_bits :]} -> {answer}".lstrip()

    def _start(self) -> None:
        # Several times cheaper than Generator.integers at these sizes.
        self._question = (self.np_random.random(self.bits) < 0.5).view(np.int8)
        self._answer = None

    def _advance(self, action: Any) -> float:
        self._answer = action_index(action, 2)
        self._running = False
        return self._answer == self._function(self._question.tobytes())

    def _observe(self) -> NDArray[np.int8]:
        return self._question.copy()

    @abstractmethod
    def _function(self, question: bytes) -> int:
        """Return the right answer to bits held one a byte."""


class Multiplexer(BooleanFunction):
    """Answer with the data bit that the address bits select.

    The first k bits are the address, most significant first. The other 2**k are the data, numbered
    from 0. So ``10 0010`` has address 2 and answer 1.

    Parameters
    ----------
    bits
        k + 2**k for some k: 3, 6, 11, 20, 37, 70, 135 and so on.
    """

    def __init__(self, bits: int = 6, render_mode: str | None = None) -> None:
        self.address_bits = k = whole_number("bits", bits, 1, MAX_BITS).bit_length() - 1
        if bits != k + 2**k or not k:
            raise ValueError(
                f"bits must be k + 2**k for a multiplexer, such as 3, 6, 11, 20 or 37, got {bits}"
            )
        super().__init__([f"a{i}" for i in range(k)] + [f"d{i}" for i in range(2**k)], render_mode)

    def _function(self, question: bytes) -> int:
        address = 0
        for bit in question[: self.address_bits]:
            address = 2 * address + bit
        return question[self.address_bits + address]


class Parity(BooleanFunction):
    """Answer 1 when an odd number of the bits are set.

    Every bit matters in every case, so no rule with a wildcard is right.

    Parameters
    ----------
    bits
        How many bits are shown.
    """

    def __init__(self, bits: int = 6, render_mode: str | None = None) -> None:
        super().__init__([f"b{i}" for i in range(whole_number("bits", bits, 1, MAX_BITS))], render_mode)

    def _function(self, question: bytes) -> int:
        return question.count(1) % 2
