"""How well models do on rows that they did not learn from, beside a guess that reads no column."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lcs.arrays import Floats
from lcs.tables.learning import Task
from lcs.tables.model import Model, probabilities

_FOLDS = 5
_ENOUGH = 2_000  # rows to score on; folds are tried until there are so many
_FEWEST = 10


class Scores(NamedTuple):
    rows: int
    measures: dict[str, tuple[float, float]]  # the rules' score and the guess's


def score(task: Task, learn: Callable[[Task], Model], seed: int | None) -> Scores:
    """Leave out a fifth of the rows at a time."""
    if len(task.targets) < _FEWEST:
        return Scores(0, {})
    order = np.random.default_rng(seed).permutation(len(task.targets))
    order = order[np.argsort(task.targets[order], kind="stable")] if task.classes else order
    truths: list[Floats] = []
    forecasts, guesses = [], []
    while len(truths) < _FOLDS and sum(map(len, truths)) < _ENOUGH:
        is_held = np.zeros(len(order), np.bool_)
        is_held[order[len(truths) :: _FOLDS]] = True
        seen, held = task.take(~is_held), task.take(is_held)
        model = learn(seen)
        totals = model.totals(model.messages(dict(enumerate(held.cells)), len(held.targets)))
        counts = np.bincount(seen.targets.astype(int), minlength=len(task.classes)) if task.classes else None
        guess = seen.targets.mean() if counts is None else counts / counts.sum()
        truths.append(held.targets)
        forecasts.append(probabilities(totals) if task.classes else totals)
        guesses.append(np.broadcast_to(guess, totals.shape))
    truth, measure = np.concatenate(truths), _of_classes if task.classes else _of_quantities
    ours, trivial = (measure(truth, np.vstack(parts)) for parts in (forecasts, guesses))
    if "AUC" in trivial:
        trivial["AUC"] = 0.5  # a constant ranks nothing, though it differs a little from fold to fold
    return Scores(len(truth), {name: (ours[name], trivial[name]) for name in ours})


def _of_classes(truth: Floats, chances: Floats) -> dict[str, float]:
    measures = {"accuracy": float(np.mean(chances.argmax(axis=1) == truth))}
    if chances.shape[1] == 2 and truth.min() < truth.max():
        others, ones = np.sort(chances[truth == 0, 1]), chances[truth == 1, 1]
        beaten = np.searchsorted(others, ones, "left") + np.searchsorted(others, ones, "right")
        measures["AUC"] = float(beaten.mean() / 2 / len(others))
    given = chances[np.arange(len(truth)), truth.astype(int)]
    return measures | {"log loss": float(-np.log(given.clip(1e-15)).mean())}


def _of_quantities(truth: Floats, forecasts: Floats) -> dict[str, float]:
    errors = forecasts[:, 0] - truth
    explained = 1 - np.mean(errors**2) / truth.var() if truth.var() else 0.0
    return {"R²": float(explained), "mean error": float(np.abs(errors).mean())}
