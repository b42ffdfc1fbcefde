"""Descents to a local minimum by SciPy's quasi-Newton methods, with gradients from finite differences.

SciPy's optimisers call their objective, but a search must be asked and told. So a descent runs in a thread
that sleeps whenever it needs results. Its state is the log of those results: a search that was restored,
copied or interrupted replays the log.
"""

import contextlib
import queue
import threading
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from ga.arrays import Floats
from ga.genomes import Numbers
from ga.methods import EvaluatedOffspring, Memory, Method, Proposal, SearchState, keep_best, one_blas_thread

_INFINITE = 1e150  # stands for any larger result
_MAX_DENSE = 100  # variables for SLSQP, whose work grows with their cube; L-BFGS-B takes more
_MAX_CONSTRAINED = 300  # variables under constraints, which only SLSQP follows
_FIRST_ITERATIONS = 20
_LATER_STAGES = 3
_LAG = 5  # iterations over which progress is judged
# Lengths, as shares of each variable's range:
_REACH = 0.3  # over which curvature is measured, long enough to pass over ripples
_MIN_DIFFERENCE = 1e-11  # a gradient's step is a millionth of the last stride, within these limits
_MAX_DIFFERENCE = 1e-8
_CLOSE = 1e-5  # travelled in `_LAG` iterations, below which differences are central
_STILL = 1e-13
_INSIDE = 1e-12  # SLSQP ends on either side of a constraint's edge, so it aims this far inside


class QuasiNewton(Method):
    """A descent from each new best solution, and otherwise from a random one."""

    genome: Numbers
    name = "quasi-Newton descent"
    _thread: "_DescentThread | None" = None  # of the latest descent, which saves replaying its log

    def __getstate__(self) -> Any:
        return vars(self) | {"_thread": None}

    def initial_memory(self) -> Memory:
        return {
            "descent": np.zeros(self.length + 1),  # its first solution, and then the cost to beat
            "log": np.empty((0, 0)),
            "polished": np.empty((0, self.length)),  # the best solution as the last descent left it
        }

    def due(self, state: SearchState) -> bool:
        """Tell whether the best solution awaits a descent.

        The best of a random sample is not worth one if its whole numbers are still to be found.
        """
        premature = len(state.history) == 1 and self.genome.any_whole and not self.warm_start
        return not (premature or np.array_equal(state.best.genes, state.memory["polished"]))

    def last_call(self) -> float:
        """Return the count of evaluations from which the rest of the budget goes to a descent that is due."""
        budget = self.settings.budget or 0
        gradient = len(self.genome.free) + 1
        return budget - min(budget // 10, 20 * gradient) if budget >= 40 * gradient else np.inf

    def start(self, state: SearchState) -> None:
        start = state.best.genes if self.due(state) else self.genome.random(1, state.rng)
        if len(state.history) == 1 and not self.warm_start:
            sample = state.population  # the centre of its better half is less a matter of luck than its best
            start = (
                sample.genes[sample.ranking()[: sample.size // 2]].mean(axis=0).clip(*self.genome.interior)
            )
        violation, cost = state.best.merit()
        to_beat = _INFINITE if violation else np.clip(cost, -_INFINITE, _INFINITE)
        state.memory |= {"descent": np.append(start, to_beat), "log": np.empty((0, 0))}

    def breed(self, state: SearchState) -> Proposal:
        genes = self._request(state.memory["descent"], state.memory["log"])
        return state.best.genes if genes is None else genes, None

    def survive(self, state: SearchState, offspring: EvaluatedOffspring) -> None:
        keep_best(state, offspring)
        log = state.memory["log"]
        results = np.minimum(np.maximum(offspring.results, -_INFINITE), _INFINITE)
        count = len(self.genome.free)
        # On a rugged objective a descent can creep on for ever, so its gradients are rationed.
        if log.shape[1] in (0, results.shape[1]) and len(log) < (100 + 12 * count) * (count + 1):
            state.memory["log"] = log = np.concatenate((log, results)) if len(log) else results
            if self._request(state.memory["descent"], log) is not None:
                return
        state.memory |= {"log": np.empty((0, 0)), "polished": offspring.best.genes}
        state.epoch.finished = True

    def _request(self, descent: Floats, log: Floats) -> Floats | None:
        """Return the solutions that the descent wants after those in the log, or `None` if it has ended."""
        thread = self._thread
        self._thread = None  # an exception leaves no thread to be trusted
        if not thread or thread.descent is not descent or thread.answered > len(log):
            thread = _DescentThread(self.genome, descent)
        while thread.request is not None and thread.answered < len(log):
            results = log[thread.answered :][: len(thread.request)]
            if len(results) < len(thread.request):
                return None  # the log is from a machine that rounds differently
            thread.answer(results)
        self._thread = thread
        return thread.request  # type: ignore[no-any-return]


class _DescentEndedError(Exception):
    """The descent is not worth going on with, or is no longer wanted."""


class _DescentThread:
    """A descent that waits for the results of its `request`. The thread ends when this object is dropped."""

    def __init__(self, genome: Numbers, descent: Floats) -> None:
        self.descent = descent
        self.answered = 0
        self._requests = requests = queue.SimpleQueue[Any]()
        self._answers = answers = queue.SimpleQueue[Any]()

        # These functions must not hold `self`, or it would never be dropped.
        def evaluate(genes: Floats) -> Any:
            requests.put(genes)
            if (results := answers.get()) is None:
                raise _DescentEndedError
            return results

        def work() -> None:
            try:
                with contextlib.suppress(_DescentEndedError), np.errstate(all="ignore"):
                    _Descent(genome, descent[:-1], descent[-1], evaluate).run()
                requests.put(None)
            except Exception as error:
                requests.put(error)

        weakref.finalize(self, answers.put, None).atexit = False
        threading.Thread(target=work, daemon=True).start()
        self._listen()

    def answer(self, results: Floats) -> None:
        self.answered += len(results)
        with one_blas_thread():
            self._answers.put(results)
            self._listen()

    def _listen(self) -> None:
        self.request = self._requests.get()
        if isinstance(self.request, Exception):
            raise self.request


class _Descent:
    """Moves the genome's free reals from `start`. A point lists them, each divided by its range.

    `evaluate` returns a row for each solution: its cost, then its margins under the constraints. The descent
    gives up when it is too slow ever to reach the cost `to_beat`.
    """

    def __init__(
        self, genome: Numbers, start: Floats, to_beat: float, evaluate: Callable[[Floats], Floats]
    ) -> None:
        self.start = start
        self.to_beat = to_beat
        self.evaluate = evaluate
        self.free = free = genome.free
        self.widths = genome.widths[free]
        self.interior = genome.interior[:, free]
        self.bounds = self.interior / self.widths
        self.point = start[free] / self.widths
        self.results: Floats = evaluate(start[np.newaxis])[0]
        self.jacobian: Any = None  # at the point, once it is known
        self.path: list[Any] = []  # each point whose gradient was taken, and its cost
        self.central = False
        self.difference = _MAX_DIFFERENCE

    def run(self) -> None:
        """Descend in stages. The first sheds the curvature that was learnt far from the minimum."""
        count = len(self.free)
        constrained = len(self.results) > 1
        if abs(self.results).max() >= _INFINITE or (constrained and count > _MAX_CONSTRAINED):
            return
        curvatures = np.full(count, self._steepness()[0]) if constrained else self._curvatures()
        self._stage(curvatures, _FIRST_ITERATIONS)
        # BFGS mends too low a guess of the curvature far sooner than too high a one.
        shape = curvatures / curvatures.max() / (1 if constrained else 10)
        for _ in range(_LATER_STAGES):
            self._stage(shape * self._steepness()[0], 100 + 20 * count)

    def _stage(self, curvatures: Floats, iterations: int) -> None:
        """Run SciPy in units in which the cost would be a round bowl if it had these curvatures."""
        from scipy.optimize import Bounds, minimize

        scale = 1 / curvatures.min()
        margin_scales = 1 / self._steepness()[1:]
        units = (scale * curvatures) ** -0.5
        origin = self.point
        first = origin / units

        def at(place: Floats) -> Floats:
            return origin if (place == first).all() else place * units

        inside = {
            "type": "ineq",
            "fun": lambda place: -margin_scales * self._results_at(at(place))[1:] - _INSIDE,
            "jac": lambda place: -margin_scales[:, np.newaxis] * self._jacobian_at(at(place))[1:] * units,
        }
        minimize(
            lambda place: scale * self._results_at(at(place))[0],
            first,
            jac=lambda place: scale * self._jacobian_at(at(place))[0] * units,
            method="SLSQP" if len(margin_scales) or len(units) <= _MAX_DENSE else "L-BFGS-B",
            bounds=Bounds(*self.bounds / units),
            constraints=[inside] if len(margin_scales) else (),
            tol=1e-30,  # `_review` decides
            options={"maxiter": iterations},
        )

    def _steepness(self) -> Floats:
        """Return the length of each result's gradient, or 1 where it is flat."""
        steepness = np.linalg.norm(self._jacobian_at(self.point), axis=1)
        return np.where(steepness > 0, steepness, 1.0)

    def _curvatures(self) -> Floats:
        """Measure how the cost bends along each variable. End if its slopes are nothing but noise."""
        slopes = self._jacobian_at(self.point)[0]
        if not slopes.any():
            raise _DescentEndedError
        reach = np.where(self.point < self.bounds.mean(axis=0), _REACH, -_REACH)
        rises = self._evaluate_points(self.point + np.diag(reach))[:, 0] - self.results[0]
        if abs(slopes).max() > 1e4 * abs(rises).max():
            raise _DescentEndedError
        bends = 2 * abs(np.where(rises < _INFINITE / 2, rises, 0.0) - slopes * reach) / _REACH**2
        bends = np.maximum(bends, abs(slopes))  # so that no first step is longer than the range
        return np.maximum(bends, 1e-9 * bends.max())  # type: ignore[no-any-return]

    def _evaluate_points(self, points: Floats) -> Floats:
        low, high = self.interior
        genes = self.start[np.newaxis].repeat(len(points), axis=0)
        genes[:, self.free] = np.minimum(np.maximum(points * self.widths, low), high)
        return self.evaluate(genes)

    def _results_at(self, point: Floats) -> Floats:
        if (point != self.point).any():
            if not np.isfinite(point).all():
                raise _DescentEndedError
            self.point = point
            self.jacobian = None
            self.results = self._evaluate_points(point[np.newaxis])[0]
        return self.results

    def _jacobian_at(self, point: Floats) -> Floats:
        """Return the gradient of each result, one a row."""
        results = self._results_at(point)
        if self.jacobian is None:
            self._review(point, results)
            low, high = self.bounds
            step = np.maximum(self.difference, 1e-13 * abs(point))
            if self.central:
                ahead = np.minimum(point + step, high) - point
                behind = np.maximum(point - step, low) - point
                probes = self._evaluate_points(point + np.concatenate((np.diag(ahead), np.diag(behind))))
                rises = probes[: len(point)] - probes[len(point) :]
                step = ahead - behind
            else:
                step = point + np.where(point + step > high, -step, step) - point  # as it will be rounded
                rises = self._evaluate_points(point + np.diag(step)) - results
            rises[abs(rises) > _INFINITE / 2] = 0.0
            self.jacobian = np.ascontiguousarray(rises.T / step)
        return self.jacobian  # type: ignore[no-any-return]

    def _review(self, point: Floats, results: Floats) -> None:
        """End a descent that has ceased to pay, and refine the gradients as the strides shorten."""
        cost = results[0]
        if self.path:
            if (stride := abs(point - self.path[-1][0]).max()) < _STILL:
                raise _DescentEndedError
            self.difference = min(max(1e-6 * stride, _MIN_DIFFERENCE), _MAX_DIFFERENCE)
        if len(self.path) >= _LAG:
            earlier, before = self.path[-_LAG]
            self.central |= abs(point - earlier).max() < _CLOSE
            slow = abs(before - cost) <= max(_STILL * abs(cost), 0.01 * (cost - self.to_beat))
            if slow and not (results[1:] > 1e-6).any():
                raise _DescentEndedError
        self.path.append((point, cost))
