"""A record of a few seeded steps, which shows later whether the environment has been edited."""

import hashlib
import inspect
import json
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium.spaces import utils as spaces

from lcs.agents.learning_agent import LearningAgent
from lcs.sweep.task import Task
from lcs.training.environment import Env
from lcs.training.evaluation import evaluate

_MOST_STEPS = 400  # of random play, and of the agent's
_MOST_SECONDS = 0.25  # likewise


class Witness(NamedTuple):
    """Calls on an environment, each ("reset", seed) or ("step", action), and a few figures of each answer."""

    calls: list[tuple[str, Any]]
    answers: list[list[float]]
    source: str  # a hash of the environment's class, if its source can be found

    def holds(self, task: Task) -> bool:
        """Say whether the environment answers as it did. One that never repeats itself goes by its source."""
        answers, source = self._replay(task)
        if _alike(answers, self.answers):
            return True
        if _alike(answers, self._replay(task)[0]):
            return False
        return source == self.source or not (source and self.source)

    def _replay(self, task: Task) -> tuple[list[list[float]], str]:
        with task.open() as env:
            tape = _Tape(env)
            with suppress(Exception):  # an edit may make an old call fail, which leaves the answers short
                for kind, value in self.calls:
                    if kind == "reset":
                        tape.reset(seed=value)
                    else:
                        tape.step(env.action_space.from_jsonable(value)[0])
            return tape.answers, _source(env)


def record(env: Env, seed: int, agent: LearningAgent | None = None) -> Witness:
    """Play at random in a fresh environment, and then as the agent does, which reaches other states."""
    tape = _Tape(env)
    with suppress(Exception):  # training and scoring report an environment's faults in better words
        for _ in zip(_allowance(), _random_steps(tape, seed), strict=False):
            pass
        if agent is not None:
            tape.allowance = _allowance()
            evaluate(agent, tape, _MOST_STEPS, seed, _MOST_STEPS)
    return Witness(tape.calls, tape.answers, _source(env))


class _Tape(gymnasium.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self.calls: list[tuple[str, Any]] = []
        self.answers: list[list[float]] = []
        self.allowance: Iterator[bool] | None = None

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        observation, info = self.env.reset(seed=seed, options=options)
        self._note(("reset", seed), observation, 0.0, 0)
        return observation, info

    def step(self, action: Any) -> Any:
        if self.allowance is not None and not next(self.allowance, False):
            raise TimeoutError("the tape is full")
        call = (
            "step",
            json.loads(json.dumps(self.action_space.to_jsonable([action]), default=np.generic.item)),
        )
        observation, reward, terminated, truncated, _ = answer = self.env.step(action)
        self._note(call, observation, reward, bool(terminated) + 2 * bool(truncated))
        return answer

    def _note(self, call: tuple[str, Any], observation: Any, reward: Any, ending: int) -> None:
        figure = 0.0
        with suppress(Exception):  # an observation outside its space cannot be flattened
            flat = np.asarray(spaces.flatten(self.observation_space, observation), np.float64)
            figure = float(np.nan_to_num(flat, posinf=0, neginf=0) @ np.sqrt(np.arange(1, len(flat) + 1)))
        self.answers.append([figure, float(reward), ending])
        self.calls.append(call)


def _allowance() -> Iterator[bool]:
    end = time.monotonic() + _MOST_SECONDS
    return (True for _ in range(_MOST_STEPS) if time.monotonic() < end)


def _random_steps(tape: _Tape, seed: int) -> Iterator[None]:
    """Take random actions, unless the environment has a mask, which might forbid them."""
    tape.action_space.seed(seed)
    observation, info = tape.reset(seed=seed)
    while not (tape.has_wrapper_attr("action_masks") or _has_mask(info) or _has_mask(observation)):
        observation, _, terminated, truncated, info = tape.step(tape.action_space.sample())
        if terminated or truncated:
            observation, info = tape.reset()
        yield


def _has_mask(entries: Any) -> bool:
    return isinstance(entries, Mapping) and any("mask" in str(key) for key in entries)


def _alike(one: list[list[float]], other: list[list[float]]) -> bool:
    """Compare answers, allowing for the rounding of another machine."""
    return len(one) == len(other) and np.allclose(one, other, rtol=1e-6, atol=1e-9, equal_nan=True)


def _source(env: Env) -> str:
    try:
        return hashlib.sha256(inspect.getsource(type(env.unwrapped)).encode()).hexdigest()[:16]
    except (OSError, TypeError):
        return ""
