"""Laying out a sweep's runs, and checking each combination before any of them starts."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from ga.support.checks import check_integer, check_names
from lcs.agents.learning_agent import LearningAgent
from lcs.agents.loading import KINDS, agent_class
from lcs.sweep.attachments import Attachment, attachments, delivered
from lcs.sweep.fingerprint import fingerprint
from lcs.sweep.task import Task, find_task
from lcs.training.environment import Env
from lcs.views.text import printable

MAX_RUNS = 100_000
Grid: TypeAlias = Mapping[str, Any] | Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class Combination:
    """An environment, a kind of agent and its settings: all that fixes a run, but for the seed."""

    task: Task
    agent: str
    settings: dict[str, Any]
    steps: int
    files: dict[str, Attachment] = field(repr=False)
    key: str = ""  # differs between any two combinations that may train differently

    @property
    def env_label(self) -> str:
        return _label(self.task.spec.id, self.task.arguments)

    @property
    def agent_label(self) -> str:
        return _label(self.agent, self.settings)

    def __str__(self) -> str:
        return f"{self.agent_label} on {self.env_label}"

    def new_agent(self, env: Env, seed: int) -> LearningAgent:
        with delivered(self.settings, self.files) as settings:
            agent = agent_class(self.agent)(env, seed=seed, **settings)
        agent.plan(self.steps)
        return agent


@dataclass(frozen=True)
class Run:
    combination: Combination
    seed: int

    def __str__(self) -> str:
        return f"{self.combination}, seed {self.seed}"


def lay_out(envs: Any, env_args: Grid, agents: Any, settings: Grid, seeds: Any, steps: int) -> list[Run]:
    """List the runs, with those of one combination together."""
    check_integer("steps", steps, 1)
    if isinstance(seeds, Integral):
        check_integer("seeds", seeds, 1, MAX_RUNS)
        seeds = range(seeds)
    envs, agents, seeds = _values("envs", envs), _values("agents", agents), _values("seeds", seeds)
    env_grids, agent_grids = _grids("env_args", env_args), _grids("settings", settings)
    count = len(envs) * _size(env_grids) * len(agents) * _size(agent_grids) * len(seeds)
    if count > MAX_RUNS:
        raise ValueError(f"this sweep has {count:,} runs, and the limit is {MAX_RUNS:,}")
    if any("seed" in grid for grid in agent_grids):
        raise ValueError("seed cannot be a setting: a sweep has seeds of its own")
    for seed in seeds:
        check_integer("a seed", seed, 0, 2**64)
    kinds = [_kind(agent) for agent in agents]
    tasks = [find_task(env, arguments) for env in envs for arguments in _points(env_grids)]
    choices = itertools.product(tasks, kinds, _points(agent_grids))
    combinations = [
        _checked(Combination(task, kind, point, int(steps), attachments(point)))
        for task, kind, point in choices
    ]
    runs = [Run(combination, int(seed)) for combination in combinations for seed in seeds]
    _refuse_repeats(runs)
    return runs


def _values(name: str, values: Any) -> Sequence[Any]:
    """Take a list, tuple, range or array as several values, and anything else as one."""
    if isinstance(values, np.ndarray):
        values = values.tolist()
    if not isinstance(values, list | tuple | range):
        return [values]
    if not values or values[MAX_RUNS:]:
        raise ValueError(f"{name} must have from 1 to {MAX_RUNS:,} values")
    return values


def _grids(name: str, grids: Grid) -> list[dict[str, Sequence[Any]]]:
    listed = _values(name, grids)
    if not all(isinstance(grid, Mapping) and all(isinstance(key, str) for key in grid) for grid in listed):
        raise ValueError(f"{name} must map names to lists of values, not {grids!r:.80}")
    return [{key: _values(key, values) for key, values in grid.items()} for grid in listed]


def _size(grids: list[dict[str, Sequence[Any]]]) -> int:
    return sum(math.prod(map(len, grid.values())) for grid in grids)


def _points(grids: list[dict[str, Sequence[Any]]]) -> Iterator[dict[str, Any]]:
    for grid in grids:
        for point in itertools.product(*grid.values()):
            plain = (value.item() if isinstance(value, np.generic) else value for value in point)
            yield dict(zip(grid, plain, strict=True))


def _kind(agent: Any) -> str:
    name = str(getattr(agent, "__name__", agent))
    check_names("agent", [name], KINDS)
    if agent not in (name, agent_class(name)):
        raise ValueError(f"a sweep's agents come back from checkpoints as lcs.{name}, not as {agent!r}")
    return name


def _checked(combination: Combination) -> Combination:
    """Build one agent, and key the combination by what the user gave, which no new default changes."""
    with _blaming(combination), combination.task.open() as env:
        combination.new_agent(env, seed=0)
        digests = {name: file.digest for name, file in combination.files.items()}
        given = combination.agent, combination.settings, digests, combination.steps
        key = fingerprint([combination.task.identity(), *given])
    return replace(combination, key=key)


@contextmanager
def _blaming(combination: Combination) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise ValueError(f"{combination}: {error}") from error


def _refuse_repeats(runs: list[Run]) -> None:
    """A run that counted twice would narrow the confidence interval."""
    counts = Counter((run.combination.key, run.seed) for run in runs)
    for run in runs:
        if counts[run.combination.key, run.seed] > 1:
            raise ValueError(f"the sweep names this run twice: {run}")


def _label(name: str, settings: Mapping[str, Any]) -> str:
    label = " ".join([name, *(f"{key}={value}" for key, value in settings.items())])
    return printable(label)
