"""Turning an optimiser that calls its objective into one that is asked and told.

The optimiser runs in a thread that sleeps whenever it needs results, so only one thread is ever at work. Its
state is the log of those results: a search that was restored, copied or interrupted replays the log.
"""

import contextlib
import queue
import threading
import weakref
from collections.abc import Callable
from typing import Any, TypeAlias

from ga.arrays import Floats
from ga.plans.adaptive.blas import one_thread

Optimiser: TypeAlias = Callable[[Callable[[Floats], Floats]], object]  # takes the means to evaluate rows


class _Dismissed(Exception):
    """Ends a thread whose optimiser is no longer wanted."""


class _Thread:
    def __init__(self, optimiser: Optimiser) -> None:
        self._questions, self._answers = queue.SimpleQueue[Any](), queue.SimpleQueue[Any]()
        weakref.finalize(self, self._answers.put, None).atexit = False
        threading.Thread(target=_serve, args=(optimiser, self._questions, self._answers), daemon=True).start()
        self.answered = 0
        self._listen()

    def answer(self, results: Floats) -> None:
        self.answered += len(results)
        with one_thread():
            self._answers.put(results)
            self._listen()

    def _listen(self) -> None:
        if isinstance(message := self._questions.get(), Exception):
            raise message
        self.question: Floats | None = message


def _serve(optimiser: Optimiser, questions: queue.SimpleQueue[Any], answers: queue.SimpleQueue[Any]) -> None:
    def evaluate(rows: Floats) -> Any:
        questions.put(rows)
        if (results := answers.get()) is None:
            raise _Dismissed
        return results

    try:
        with contextlib.suppress(_Dismissed):
            optimiser(evaluate)
        questions.put(None)
    except Exception as error:
        questions.put(error)


class Dialogue:
    """Keeps the thread of the latest optimiser, which saves replaying its log for every question."""

    def __init__(self) -> None:
        self._latest: tuple[object, _Thread] | None = None

    def __reduce__(self) -> Any:
        return Dialogue, ()

    def question(self, topic: object, optimiser: Optimiser, log: Floats) -> Floats | None:
        """Return the rows that the optimiser wants after those in the log, or `None` if it has ended.

        `topic` is an object that stays the same for as long as the optimiser does.
        """
        latest, self._latest = self._latest, None  # an exception leaves no thread to be trusted
        usable = latest and latest[0] is topic and latest[1].answered <= len(log)
        thread = latest[1] if latest and usable else _Thread(optimiser)
        while thread.question is not None and thread.answered < len(log):
            if thread.answered + len(thread.question) > len(log):
                return None  # the log is from a machine that rounds differently
            thread.answer(log[thread.answered : thread.answered + len(thread.question)])
        self._latest = topic, thread
        return thread.question
