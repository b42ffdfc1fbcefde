"""The combinations of a sweep: listing them, checking each before any run starts, and telling them apart."""

import functools
import hashlib
import itertools
import json
import math
import os
import pickle
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import closing, contextmanager
from dataclasses import dataclass, is_dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias

import gymnasium
import joblib
import numpy as np
from gymnasium.envs.registration import EnvSpec, load_env_creator

from ga.support.checks import check_names
from lcs.learning_agent import LearningAgent
from lcs.loading import KINDS, agent_class
from lcs.text import printable
from lcs.training import Env
from lcs.training.environment import Recipe, open_environment

MAX_RUNS = 100_000
MAX_SENT_BYTES = 4 << 20  # of a file that is sent to the workers
Grid: TypeAlias = Mapping[str, Any] | Sequence[Mapping[str, Any]]


class Arguments(dict[str, Any]):
    """Keyword arguments, with the files that they name, such as a maze's map, as they were at the start."""

    def __init__(self, values: dict[str, Any]) -> None:
        super().__init__(values)
        self.digests = {}
        self._contents = {}
        for name, value in values.items():
            if _is_file(value):
                with Path(value).open("rb") as file:
                    self.digests[name] = hashlib.file_digest(file, "sha256").hexdigest()
                    if file.tell() <= MAX_SENT_BYTES:
                        self._contents[name] = Path(value).read_bytes()

    @contextmanager
    def with_files(self) -> Iterator[dict[str, Any]]:
        """Yield the arguments, with a temporary copy in place of each file that is absent or differs here."""
        values = dict(self)
        with TemporaryDirectory() as scratch:
            for name, content in self._contents.items():
                path = Path(self[name])
                if not path.is_file() or path.read_bytes() != content:
                    copy = Path(scratch, f"{name}-{path.name}")
                    copy.write_bytes(content)
                    values[name] = type(self[name])(copy)
            yield values

    def label(self, owner: str) -> str:
        return printable(owner + "".join(f" {name}={value}" for name, value in self.items()))


@dataclass(frozen=True)
class Combination:
    """An environment, a kind of agent and its settings: all that fixes a run, but for the seed.

    Any worker can make the environment from `spec`, whatever is registered there. `recipe` goes into the
    saved agents, if an id can make the environment again.
    """

    spec: EnvSpec
    env_args: Arguments
    recipe: Recipe | None
    agent: str
    settings: Arguments
    steps: int

    @functools.cached_property
    def env_key(self) -> str:
        spec = self.spec
        code = code_name(spec.entry_point), spec.additional_wrappers
        arguments = spec.kwargs | self.env_args
        return fingerprint([spec.id, code, spec.max_episode_steps, arguments, self.env_args.digests])

    @functools.cached_property
    def key(self) -> str:
        """A fingerprint of what the user gave, which a new default in a later release does not change."""
        return self.key_with(self.agent)

    def key_with(self, agent: Any) -> str:
        """Return the key for another description of the agent, such as that of release 0.1.0."""
        return fingerprint([self.env_key, agent, self.settings, self.settings.digests, self.steps])

    @property
    def env_label(self) -> str:
        return self.env_args.label(self.spec.id)

    @property
    def agent_label(self) -> str:
        return self.settings.label(self.agent)

    def __str__(self) -> str:
        return f"{self.agent_label} on {self.env_label}"

    @contextmanager
    def open_env(self) -> Iterator[Env]:
        with self.env_args.with_files() as arguments, closing(gymnasium.make(self.spec, **arguments)) as env:
            yield env

    def new_agent(self, env: Env, seed: int) -> LearningAgent:
        with self.settings.with_files() as settings:
            agent = agent_class(self.agent)(env, seed=seed, **settings)
        agent.plan(self.steps)
        return agent


def combinations(envs: Any, env_args: Grid, agents: Any, settings: Grid, steps: int) -> list[Combination]:
    """List every combination, and build an agent of each to find mistakes."""
    made = [_find_env(env, point) for env in listed("envs", envs) for point in _points("env_args", env_args)]
    kinds = map(_kind, listed("agents", agents))
    found = []
    for (spec, arguments, recipe), kind, point in itertools.product(
        made, kinds, _points("settings", settings)
    ):
        if "seed" in point:
            raise ValueError("seed cannot be a setting: a sweep has seeds of its own")
        combination = Combination(spec, arguments, recipe, kind, Arguments(point), steps)
        try:
            with combination.open_env() as opened:
                combination.new_agent(opened, seed=0)
        except Exception as error:
            raise ValueError(f"{combination}: {error}") from error
        found.append(combination)
    return found


def listed(name: str, values: Any) -> list[Any]:
    """Take a list, tuple, range or array as several values, and anything else as one."""
    if isinstance(values, np.ndarray):
        values = values.tolist()
    if not isinstance(values, list | tuple | range):
        values = [values]
    if not values or values[MAX_RUNS:]:
        raise ValueError(f"{name} must have from 1 to {MAX_RUNS:,} values")
    return [value.item() if isinstance(value, np.generic) else value for value in values]


def check_size(runs: int) -> None:
    if runs > MAX_RUNS:
        raise ValueError(f"this sweep has at least {runs:,} runs, and the limit is {MAX_RUNS:,}")


def _points(name: str, grids: Grid) -> Iterator[dict[str, Any]]:
    for grid in listed(name, grids):
        if not isinstance(grid, Mapping):
            raise ValueError(f"{name} must map names to lists of values, not {grids!r:.80}")
        axes = [listed(key, values) for key, values in grid.items()]
        check_size(math.prod(map(len, axes)))
        for point in itertools.product(*axes):
            yield dict(zip(grid, point, strict=True))


def _kind(agent: Any) -> str:
    name = str(getattr(agent, "__name__", agent))
    check_names("agent", [name], KINDS)
    if agent not in (name, agent_class(name)):
        raise ValueError(f"a sweep's agents come back from checkpoints as lcs.{name}, not as {agent!r}")
    return name


def _find_env(env: Any, arguments: dict[str, Any]) -> tuple[EnvSpec, Arguments, Recipe | None]:
    """Return an environment's spec, arguments and recipe. An id is made once, which imports its module."""
    if isinstance(env, str):
        env = Recipe(env)
    if isinstance(env, Recipe):
        env = env.with_arguments(arguments)
        arguments = env.arguments
        made: Any = env.make()
        with closing(made):
            spec = gymnasium.spec(made.unwrapped.spec.id)
            recipe = env if env.module else open_environment(made)[1]
    elif isinstance(env, EnvSpec):
        spec = env
        arguments = spec.kwargs | arguments
        recipe = None
    else:
        raise ValueError(f"a sweep makes its own environments: give an id or an EnvSpec, not {env}")
    if str(spec.entry_point).startswith("__main__:"):  # a worker has another __main__, so send the class
        creator: Any = load_env_creator(str(spec.entry_point))
        spec = replace(spec, entry_point=creator)
    registered_files = {name: value for name, value in spec.kwargs.items() if _is_file(value)}
    return spec, Arguments(registered_files | arguments), recipe


def _is_file(value: Any) -> bool:
    # Unlike Path.is_file, this accepts text that is too long to be a name.
    return isinstance(value, str | Path) and os.path.isfile(value)  # noqa: PTH113


def fingerprint(value: Any) -> str:
    """Hash a value to a short name that is the same in every process and every release."""
    return hashlib.sha256(json.dumps(_plain(value)).encode()).hexdigest()[:16]


def code_name(creator: Any) -> Any:
    """Stand in for a function or class by its name, so that editing a script does not disown its runs."""
    if isinstance(creator, functools.partial):
        return [code_name(creator.func), creator.args, creator.keywords]
    return f"{creator.__module__}:{creator.__qualname__}" if hasattr(creator, "__qualname__") else creator


def _plain(value: Any) -> Any:
    """Turn a value into JSON's types, in an order that does not depend on how it was built."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Mapping | Set):
        items = value.items() if isinstance(value, Mapping) else value
        return {"items": sorted(map(_plain, items), key=json.dumps)}
    if is_dataclass(value) and not isinstance(value, type):
        return {type(value).__qualname__: _plain(vars(value))}
    try:
        return {"hash": joblib.hash(value)}
    except (pickle.PicklingError, TypeError, AttributeError):
        raise ValueError(
            f"a sweep cannot recognise {value!r:.60} when it is restarted: "
            "use plain data, or a function defined at the top of a module"
        ) from None
