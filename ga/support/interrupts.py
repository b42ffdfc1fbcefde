"""Holding Ctrl-C back until a run reaches a point where its state is whole."""

import signal
import threading
import time
from typing import Self


def ignore_ctrl_c() -> None:
    """For a worker, since Ctrl-C reaches every process of the terminal, and only the first should act."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


class Interrupts:
    """In the block, a first Ctrl-C sets `pressed` and is raised on leaving. A second is raised at once."""

    pressed = False
    _pressed_at = 0.0
    _holding = False

    def __enter__(self) -> Self:
        in_main_thread = threading.current_thread() is threading.main_thread()
        self._holding = in_main_thread and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        if self._holding:
            signal.signal(signal.SIGINT, self._note)
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if self._holding:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        if self.pressed and error is None:
            raise KeyboardInterrupt

    def waited(self, seconds: float) -> bool:
        """Say whether Ctrl-C was pressed at least this long ago."""
        return self.pressed and time.monotonic() - self._pressed_at >= seconds

    def _note(self, *_: object) -> None:
        if self.pressed:
            raise KeyboardInterrupt
        self._pressed_at = time.monotonic()
        self.pressed = True
