"""What a worker does: take a run's checkpoint, train for a few seconds, and hand a new one back.

So a worker needs no disk in common with the client, and takes only those seconds with it if it dies.
A job also records a few seeded steps, which show later whether the environment has been edited.
"""

import hashlib
import inspect
import math
import time
import traceback
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import gymnasium
import numpy as np
from gymnasium.spaces import flatten

from lcs.learning_agent import LearningAgent
from lcs.loading import from_bytes
from lcs.sweep.grid import Combination
from lcs.training import Env
from lcs.training import run as training
from lcs.training.evaluation import episode_cap, evaluate

CURVE_POINTS = 40
_RECORDED_STEPS = 400  # at most, of each policy
_RECORDING_SECONDS = 0.25  # likewise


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


class Recording(NamedTuple):
    """Calls on an environment, its answers to them, and a hash of the source of its class.

    A call is ("reset", seed) or ("step", action). An answer is a checksum of the observation, the reward,
    and a code for how the step ended the episode.
    """

    calls: list[tuple[str, Any]]
    answers: list[list[float]]
    source: str


@dataclass(frozen=True)
class JobResult:
    """What came of a job. One that has neither a score nor an error is to be followed by another."""

    checkpoint: bytes = b""
    steps: int = 0
    score: Score | None = None
    rollout: Recording | None = None
    error: str | None = None
    traceback: str = ""

    @classmethod
    def failed(cls, error: BaseException) -> Self:
        cause = f"{type(error).__name__}: {error}".splitlines()[0].rstrip(": ")
        return cls(error=cause, traceback="".join(traceback.format_exception(error)))

    @property
    def is_last(self) -> bool:
        return bool(self.score or self.error)


def run_job(
    combination: Combination, seed: int, checkpoint: bytes | None, seconds: float, episodes: int
) -> JobResult:
    """Train for about this long, and score the agent if that ends its training."""
    rollout = score = None
    try:
        with combination.open_env() as env:
            if checkpoint is None:
                rollout = _record(env, seed, "random")
                agent: Any = combination.new_agent(env, seed)
            else:
                agent = from_bytes(checkpoint, env)
                if (agent.seed, agent.schedule.goal) != (seed, combination.steps):
                    raise ValueError("its checkpoint was replaced by that of another run")
            training.Run(agent.training, env).advance(seconds)
        agent.recipe = combination.recipe
        if not agent.schedule.remaining:
            with combination.open_env() as env:
                score = _score(agent, env, seed, episodes)
            with combination.open_env() as env:
                rollout = _record(env, seed, "random", agent)  # the agent reaches states that chance does not
        return JobResult(agent.to_bytes(checkpoint=score is None), agent.steps, score, rollout)
    except (Exception, SystemExit) as error:
        return JobResult.failed(error)


def _score(agent: LearningAgent, env: Env, seed: int, episodes: int) -> Score:
    result = evaluate(agent, env, episodes, seed, episode_cap(agent, env))
    means = result.mean, float(result.lengths.mean())
    # A run too short to finish an episode has no curve, so it gets a level line at its score.
    ends, *measures = (agent.history.table() if agent.history else np.array([[agent.steps, *means]])).T
    parts = np.ceil(ends / agent.steps * CURVE_POINTS)
    used, places, counts = np.unique(parts, return_inverse=True, return_counts=True)
    curves = (
        np.interp(range(1, CURVE_POINTS + 1), used, np.bincount(places, values) / counts).tolist()
        for values in measures
    )
    return Score(*means, result.capped, len(agent.rules), *curves)


def replay(combination: Combination, calls: list[tuple[str, Any]]) -> Recording:
    """Make the recorded calls on a fresh environment."""
    with combination.open_env() as env:
        recorder = _RolloutRecorder(env)
        with suppress(Exception):  # an edit may make an old call fail, which leaves the answers short
            for kind, value in calls:
                if kind == "reset":
                    recorder.reset(seed=value)
                else:
                    recorder.step(env.action_space.from_jsonable(value)[0])
    return recorder.rollout


def _record(env: Env, seed: int, *policies: Any) -> Recording:
    recorder = _RolloutRecorder(env)
    for policy in policies:
        recorder.steps_left = _RECORDED_STEPS
        recorder.deadline = time.monotonic() + _RECORDING_SECONDS
        with suppress(Exception):  # training and scoring report an environment's faults in better words
            evaluate(policy, recorder, _RECORDED_STEPS, seed, _RECORDED_STEPS)
    return recorder.rollout


class _RolloutRecorder(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Adds each call to `rollout`, and raises `TimeoutError` when its steps or its time are used up."""

    steps_left = deadline = math.inf

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        source = ""
        with suppress(OSError, TypeError):  # a class that was typed at a prompt has no source
            source = hashlib.sha256(inspect.getsource(type(env.unwrapped)).encode()).hexdigest()[:16]
        self.rollout = Recording([], [], source)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        observation, _ = answer = self.env.reset(seed=seed)
        self._note(("reset", seed), observation, 0, 0)
        return answer

    def step(self, action: Any) -> Any:
        if not self.steps_left or time.monotonic() > self.deadline:
            raise TimeoutError
        self.steps_left -= 1
        call = "step", self.action_space.to_jsonable([action])
        observation, reward, terminated, truncated, _ = answer = self.env.step(action)
        self._note(call, observation, reward, bool(terminated) + 2 * bool(truncated))
        return answer

    def _note(self, call: tuple[str, Any], observation: Any, reward: Any, ending: int) -> None:
        checksum = 0.0
        with suppress(Exception):  # an observation outside its space cannot be flattened
            flat = np.asarray(flatten(self.observation_space, observation), float)
            checksum = np.nan_to_num(flat, posinf=0, neginf=0) @ np.sqrt(np.arange(len(flat)) + 1)
        self.rollout.answers.append([checksum, float(reward), ending])
        self.rollout.calls.append(call)
