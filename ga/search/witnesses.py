"""Noticing that the objective or the constraints have changed since a checkpoint was saved."""

from pathlib import Path

import numpy as np

from ga.arrays import Floats, solutions
from ga.population import COST, OBJECTIVES, VIOLATION, Population
from ga.search.algorithm import GeneticAlgorithm
from ga.search.objective import Evaluate, Tally

_ROUNDING = 1e-6  # as a share of a value; single precision may round by the size of the batch
_SAMPLES = 8  # of a solution whose value differs, to learn whether the objective is random
_SPREADS = 4  # a saved value may lie this many times their range from the samples: the best was lucky


def check_objective(search: GeneticAlgorithm, evaluate: Evaluate, sign: float, path: Path) -> None:
    """Evaluate the best solution and an early one again, and raise `ValueError` if either has changed."""
    state = search.state
    saved = state.best.join(state.witness)
    kept = [VIOLATION, *(range(OBJECTIVES, len(saved.scores)) or [COST])]
    expected = saved.scores[kept]

    def sample() -> Floats:
        tally = Tally()
        for _ in evaluate(search.genome.decode(saved.genes), tally):
            pass
        results = tally.results()
        if np.size(tally.values[0]) != search.objectives:
            raise ValueError(f"the run in {path} had {search.objectives} objectives, unlike this one")
        results[:, : search.objectives] *= sign
        results[np.isnan(results)] = np.inf
        return Population.scored(saved.genes, results, search.objectives).scores[kept]

    if not saved.size or not _differing(expected, samples := [sample()]).any():
        return
    samples += [sample() for _ in range(_SAMPLES - 1)]
    if (differing := _differing(expected, samples)).any():
        row, member = np.argwhere(differing)[-1]
        what, factor = ("the objective", sign) if row else ("the violation of the constraints", 1.0)
        raise ValueError(
            f"the problem has changed since {path} was saved: at "
            f"{solutions(search.genome.decode(saved.genes))[member]} {what} was "
            f"{factor * expected[row, member]:.10g}, and is now {factor * samples[0][row, member]:.10g}. "
            "Choose another checkpoint file, or delete this one"
        )


def _differing(expected: Floats, samples: list[Floats]) -> Floats:
    low, high = np.min(samples, axis=0), np.max(samples, axis=0)
    sizes = np.abs(np.nan_to_num(expected, posinf=0.0, neginf=0.0))
    slack = _ROUNDING * sizes + _ROUNDING**2 * sizes.max(axis=1, keepdims=True)
    slack += _SPREADS * np.subtract(high, low, out=np.zeros_like(low), where=high > low)
    with np.errstate(invalid="ignore"):
        differing: Floats = (expected < low - slack) | (expected > high + slack)
    return differing
