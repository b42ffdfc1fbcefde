"""A descent to a local minimum by SciPy's quasi-Newton methods, with gradients from finite differences."""

import contextlib
import queue
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from ga.arrays import Floats
from ga.genomes import Numbers
from ga.methods import Brood, Epoch, Memory, Method, Outcome, Scored, State, one_thread, with_best
from ga.support.rng import Rng

INFINITE = 1e150  # stands for any larger result
_MOST_DENSE = 100  # variables for SLSQP, whose work grows with their cube; L-BFGS-B takes more
_MOST_CONSTRAINED = 300  # variables under constraints, which only SLSQP follows
_FIRST_ITERATIONS, _LATER_STAGES = 20, 3
_LAG = 5  # iterations over which progress is judged
# Lengths, as shares of each variable's range:
_REACH = 0.3  # over which curvature is measured, long enough to pass over ripples
_DIFFERENCES = 1e-11, 1e-8  # the least and the most step of a gradient; between them, a millionth of a stride
_CLOSE = 1e-5  # travelled in `_LAG` iterations, below which differences are central
_STILL = 1e-13
_INSIDE = 1e-12  # SLSQP ends on either side of a constraint's edge, so it aims this far inside


class _Ended(Exception):
    """The descent is not worth going on with."""


class Descent:
    """Moves the genome's free reals from `start`. A point lists them, each divided by its range.

    `evaluate` returns a row for each solution: its cost, then its margins under the constraints. The descent
    gives up when it is too slow ever to reach `rival`, the cost to beat.
    """

    def __init__(
        self, genome: Numbers, start: Floats, rival: float, evaluate: Callable[[Floats], Floats]
    ) -> None:
        self._start, self._rival, self._evaluate, self._free = start, rival, evaluate, genome.free
        self._widths, self._box = genome.widths[self._free], genome.interior[:, self._free]
        self._bounds = self._box / self._widths
        self._point = start[self._free] / self._widths
        self._results = evaluate(start[np.newaxis])[0]
        self._slopes: Floats | None = None
        self._path: list[tuple[Floats, float]] = []  # each point whose gradient was taken, and its cost
        self._central, self._step = False, _DIFFERENCES[1]

    def run(self) -> None:
        """Descend in stages. The first sheds the curvature that was learnt far from the minimum."""
        count, constrained = len(self._free), len(self._results) > 1
        if np.abs(self._results).max() >= INFINITE or (constrained and count > _MOST_CONSTRAINED):
            return
        with contextlib.suppress(_Ended), np.errstate(all="ignore"):
            curvatures = np.full(count, self._steepness()[0]) if constrained else self._curvatures()
            self._stage(curvatures, _FIRST_ITERATIONS)
            # BFGS mends too low a guess of the curvature far sooner than too high a one.
            shape = curvatures / curvatures.max() / (1 if constrained else 10)
            for _ in range(_LATER_STAGES):
                self._stage(shape * self._steepness()[0], 100 + 20 * count)

    def _stage(self, curvatures: Floats, iterations: int) -> None:
        """Run SciPy in units in which the cost would be a round bowl if it had these curvatures."""
        from scipy.optimize import Bounds, minimize

        scale, others = 1 / curvatures.min(), 1 / self._steepness()[1:]
        units = (scale * curvatures) ** -0.5
        origin, first = self._point, self._point / units

        def at(place: Floats) -> Floats:
            return origin if (place == first).all() else place * units

        inside = {
            "type": "ineq",
            "fun": lambda place: -others * self._results_at(at(place))[1:] - _INSIDE,
            "jac": lambda place: -others[:, np.newaxis] * self._slopes_at(at(place))[1:] * units,
        }
        minimize(
            lambda place: scale * self._results_at(at(place))[0],
            first,
            jac=lambda place: scale * self._slopes_at(at(place))[0] * units,
            method="SLSQP" if len(others) or len(units) <= _MOST_DENSE else "L-BFGS-B",
            bounds=Bounds(*self._bounds / units),
            constraints=[inside] if len(others) else (),
            tol=1e-30,  # `_review` decides
            options={"maxiter": iterations},
        )

    def _steepness(self) -> Floats:
        """Return the length of each result's gradient, or 1 where it is flat."""
        steepness = np.linalg.norm(self._slopes_at(self._point), axis=1)
        return np.where(steepness > 0, steepness, 1.0)

    def _curvatures(self) -> Floats:
        """Measure how the cost bends along each variable. End if its slopes are nothing but noise."""
        point, slopes = self._point, self._slopes_at(self._point)[0]
        if not slopes.any():
            raise _Ended
        reach = np.where(point < self._bounds.mean(axis=0), _REACH, -_REACH)
        rises = self._at(point + np.diag(reach))[:, 0] - self._results[0]
        if np.abs(slopes).max() > 1e4 * np.abs(rises).max():
            raise _Ended
        bends = 2 * np.abs(np.where(rises < INFINITE / 2, rises, 0.0) - slopes * reach) / _REACH**2
        bends = np.maximum(bends, np.abs(slopes))  # so that no first step is longer than the range
        return np.asarray(np.maximum(bends, 1e-9 * bends.max()))

    def _at(self, points: Floats) -> Floats:
        genes = self._start[np.newaxis].repeat(len(points), axis=0)
        genes[:, self._free] = np.minimum(np.maximum(points * self._widths, self._box[0]), self._box[1])
        return self._evaluate(genes)

    def _results_at(self, point: Floats) -> Any:
        if (point != self._point).any():
            if not np.isfinite(point).all():
                raise _Ended
            self._point, self._slopes = point, None
            self._results = self._at(point[np.newaxis])[0]
        return self._results

    def _slopes_at(self, point: Floats) -> Floats:
        """Return the gradient of each result, one a row."""
        results = self._results_at(point)
        if self._slopes is None:
            self._review(point, results)
            step, (low, high) = np.maximum(self._step, 1e-13 * np.abs(point)), self._bounds
            if self._central:
                ahead, behind = np.minimum(point + step, high) - point, np.maximum(point - step, low) - point
                probes = self._at(point + np.concatenate((np.diag(ahead), np.diag(behind))))
                rises, step = probes[: len(point)] - probes[len(point) :], ahead - behind
            else:
                step = point + np.where(point + step > high, -step, step) - point  # as it will be rounded
                rises = self._at(point + np.diag(step)) - results
            rises[np.abs(rises) > INFINITE / 2] = 0.0
            self._slopes = np.ascontiguousarray(rises.T / step)
        return self._slopes

    def _review(self, point: Floats, results: Floats) -> None:
        """End a descent that has ceased to pay, and refine the gradients as the strides shorten."""
        self._path.append((point, cost := results[0]))
        if len(self._path) > 1:
            if (stride := np.abs(point - self._path[-2][0]).max()) < _STILL:
                raise _Ended
            self._step = min(max(1e-6 * stride, _DIFFERENCES[0]), _DIFFERENCES[1])
        if len(self._path) > _LAG:
            earlier, before = self._path[-1 - _LAG]
            self._central |= np.abs(point - earlier).max() < _CLOSE
            slow = abs(before - cost) <= max(_STILL * abs(cost), 0.01 * (cost - self._rival))
            if slow and not (results[1:] > 1e-6).any():
                raise _Ended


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


MOST_GENES = 1_000  # a gradient is a generation of as many solutions


@dataclass(frozen=True)
class Polish(Method):
    """The memory's "descent" is its first solution followed by the cost to beat, and "log" its results.

    "polished" is the best solution as the last descent left it. `warm` says that the user chose a start.
    """

    genome: Numbers
    warm: bool
    dialogue: Dialogue = field(default_factory=Dialogue)
    name = "quasi-Newton descent"

    def first_memory(self) -> Memory:
        length = self.genome.length
        return {"descent": np.zeros(length + 1), "log": np.empty((0, 0)), "polished": np.empty((0, length))}

    def due(self, state: State) -> bool:
        """The best of a random sample is not worth a polish if its whole numbers are still to be found."""
        premature = len(state.history) == 1 and self.genome.whole.any() and not self.warm
        return not (premature or np.array_equal(state.best.genes, state.memory["polished"]))

    def reserve(self, budget: int) -> int:
        gradient = len(self.genome.free) + 1
        return min(budget // 10, 20 * gradient) if budget >= 40 * gradient else 0

    def begin(self, state: State, epoch: Epoch, rng: Rng) -> Memory:
        start, sample = state.best.genes if self.due(state) else self.genome.random(1, rng), state.population
        if len(state.history) == 1 and not self.warm:  # the better half's centre is less a matter of luck
            start = np.clip(
                sample.genes[sample.ranking()[: sample.size // 2]].mean(axis=0), *self.genome.interior
            )
        violation, cost = state.best.merit(0)
        rival = INFINITE if violation else np.clip(cost, -INFINITE, INFINITE)
        return {"descent": np.append(start, rival), "log": np.empty((0, 0))}

    def breed(self, state: State, epoch: Epoch, rng: Rng) -> Brood:
        genes = self._question(state.memory["descent"], state.memory["log"])
        return Brood(state.best.genes if genes is None else genes)

    def survive(self, state: State, epoch: Epoch, scored: Scored, rng: Rng) -> Outcome:
        log, results = state.memory["log"], np.minimum(np.maximum(scored.results, -INFINITE), INFINITE)
        population, count = with_best(state.population, scored), len(self.genome.free)
        # On a rugged objective a descent can creep on for ever, so its gradients are rationed.
        if log.shape[1] in (0, results.shape[1]) and len(log) < (100 + 12 * count) * (count + 1):
            log = np.concatenate((log, results)) if len(log) else results
            if self._question(state.memory["descent"], log) is not None:
                return Outcome(population, {"log": log}, 0, False)
        return Outcome(population, {"log": np.empty((0, 0)), "polished": scored.best.genes}, 0, True)

    def _question(self, descent: Floats, log: Floats) -> Floats | None:
        genome = self.genome  # the thread must not hold `self`, or it would never be dismissed
        return self.dialogue.question(
            descent, lambda evaluate: Descent(genome, descent[:-1], descent[-1], evaluate).run(), log
        )
