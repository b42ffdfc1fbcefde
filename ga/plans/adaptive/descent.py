"""A descent to a local minimum by SciPy's quasi-Newton methods, with gradients from finite differences."""

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np

from ga.arrays import Floats
from ga.genomes.kinds import Numbers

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
