"""Where a policy lives: the message lists that it meets in a few episodes, and the rules that win there."""

from __future__ import annotations

import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lcs.analysis.episodes import sample_steps
from lcs.arrays import Floats, Levels
from lcs.policy import Policy
from lcs.training.environment import Env, Recipe
from lcs.training.subject import Subject

_LONGEST = 500  # steps of one episode, so that the sample holds several
_PATIENCE = 3.0  # seconds, for a slow environment


class Visits(NamedTuple):
    """A row for each step played. The `policy` is the agent's, with `use` and `agreement` as seen in them."""

    numbers: Floats  # (steps, fields)
    levels: Levels  # (steps, fields)
    settings: Levels  # (steps, outputs)
    policy: Policy


def visit(agent: Subject, env: str | Recipe | Env | None = None, seed: int | None = 0) -> Visits:
    """Play about 2,000 steps, or what the environment can do in a few seconds."""
    policy, rows, deadline = agent.policy, [], None
    matches, wins = np.zeros((2, len(policy)))
    with agent.environment(env) as stage:
        for step in sample_steps(agent, stage, None, seed, _LONGEST):
            cycle = step.explanation
            rows.append((cycle.numbers, cycle.levels, cycle.settings))
            matches[cycle.matched] += 1
            wins[cycle.winner_ids] += 1
            if time.monotonic() > (deadline := deadline or time.monotonic() + _PATIENCE):
                break
    seen = {"use": wins / len(rows), "agreement": (wins + 0.5) / (matches + 1)}
    statistics = {name: seen.get(name, column) for name, column in policy.statistics.items()}
    numbers, levels, settings = map(np.array, zip(*rows, strict=True))
    return Visits(numbers, levels, settings, replace(policy, statistics=statistics))
