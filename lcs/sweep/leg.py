"""What a worker does: take a run's checkpoint, train for a few seconds, and hand a new one back.

So a worker needs no disk in common with the client, and takes only those seconds with it if it dies.
"""

import traceback
from dataclasses import dataclass
from typing import Self

import numpy as np

from lcs.agents.learning_agent import LearningAgent
from lcs.agents.loading import from_bytes
from lcs.sweep.grid import Run
from lcs.sweep.witness import Witness, record
from lcs.training import run as training
from lcs.training.environment import Env
from lcs.training.evaluation import episode_cap, evaluate

CURVE_POINTS = 40


@dataclass(frozen=True)
class Score:
    """A trained agent's means over fresh episodes, and its learning curves.

    Attributes
    ----------
    capped
        How many of the episodes were cut off, in an environment that has no time limit.
    training_returns, training_lengths
        The means of the training episodes that ended in each of `CURVE_POINTS` equal parts of the run.
    """

    mean_return: float
    mean_length: float
    capped: int
    rules: int
    training_returns: list[float]
    training_lengths: list[float]


@dataclass(frozen=True)
class Leg:
    """What came of a leg. One that has neither a score nor an error is to be followed by another."""

    checkpoint: bytes | None = None
    steps: int = 0
    score: Score | None = None
    error: str | None = None
    traceback: str = ""
    witness: Witness | None = None  # from the first leg, and a fuller one from the last

    @classmethod
    def failed(cls, error: BaseException) -> Self:
        cause = f"{type(error).__name__}: {error}".strip().splitlines()[0].removesuffix(":")
        return cls(error=cause, traceback="".join(traceback.format_exception(error)))

    @property
    def is_last(self) -> bool:
        return self.score is not None or self.error is not None


def run_leg(run: Run, checkpoint: bytes | None, seconds: float, episodes: int) -> Leg:
    """Train for about this long, and score the agent if that ends its training."""
    task = run.combination.task
    try:
        with task.open() as env:
            witness = record(env, run.seed) if checkpoint is None else None
            agent = _agent(run, checkpoint, env)
            training.Run(agent.training, env).advance(seconds)
        agent.recipe = task.recipe
        score = None if agent.schedule.remaining else _score(run, agent, episodes)
        if score is not None:
            with task.open() as env:
                witness = record(env, run.seed, agent)
        return Leg(agent.to_bytes(), agent.steps, score, witness=witness)
    except (Exception, SystemExit) as error:
        return Leg.failed(error)


def _agent(run: Run, checkpoint: bytes | None, env: Env) -> LearningAgent:
    if checkpoint is None:
        return run.combination.new_agent(env, run.seed)
    agent, wanted = from_bytes(checkpoint, env), (run.seed, run.combination.steps)
    if not isinstance(agent, LearningAgent) or (agent.seed, agent.schedule.goal) != wanted:
        raise ValueError("its checkpoint was replaced by that of another run")
    return agent


def _score(run: Run, agent: LearningAgent, episodes: int) -> Score:
    with run.combination.task.open() as env:
        result = evaluate(agent, env, episodes, run.seed, episode_cap(agent, env))
    # A run too short to finish an episode has no curve, so it gets a level line at its score.
    level = np.array([[agent.steps, result.mean, result.lengths.mean()]])
    ends, returns, lengths = (agent.history.table() if agent.history else level).T
    parts = np.ceil(ends / agent.steps * CURVE_POINTS)
    used, places, counts = np.unique(parts, return_inverse=True, return_counts=True)
    curves = (
        np.interp(np.arange(1, CURVE_POINTS + 1), used, np.bincount(places, values) / counts).tolist()
        for values in (returns, lengths)
    )
    return Score(result.mean, float(result.lengths.mean()), result.capped, len(agent.rules), *curves)
