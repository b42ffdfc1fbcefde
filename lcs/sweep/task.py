"""An environment in a form that any worker can make, whatever is registered there."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator

from lcs.sweep.attachments import Attachment, attachments, delivered
from lcs.sweep.fingerprint import code_name, fingerprint
from lcs.training.environment import Env, Recipe, open_environment


@dataclass(frozen=True)
class Task:
    """What to pass to `gymnasium.make`, and the recipe for saved agents, if an id can make it again."""

    spec: EnvSpec
    arguments: dict[str, Any]
    files: dict[str, Attachment]
    recipe: Recipe | None

    @contextmanager
    def open(self) -> Iterator[Env]:
        with (
            delivered(self.arguments, self.files) as arguments,
            closing(gymnasium.make(self.spec, **arguments)) as env,
        ):
            yield env

    def identity(self) -> str:
        spec, digests = self.spec, {name: file.digest for name, file in self.files.items()}
        code = code_name(spec.entry_point), spec.additional_wrappers
        return fingerprint([spec.id, code, spec.max_episode_steps, spec.kwargs | self.arguments, digests])


def find_task(env: str | Recipe | EnvSpec, arguments: Mapping[str, Any]) -> Task:
    """Make the environment once, which finds mistakes in its id and arguments, and note how."""
    if isinstance(env, EnvSpec):
        return _task(env, env.kwargs | dict(arguments), None)
    if not isinstance(env, str | Recipe):
        raise ValueError(
            f"a sweep makes its own environments: give an id or an EnvSpec, not a {type(env).__name__}"
        )
    given = Recipe(env) if isinstance(env, str) else env
    recipe = Recipe(given.id, given.arguments | dict(arguments))
    try:
        made = recipe.make()
    except ValueError:
        raise
    except Exception as error:  # a constructor may refuse its arguments in any way
        raise ValueError(f"cannot make the environment {recipe.id!r}: {error!r}") from error
    with closing(made):
        assert made.unwrapped.spec is not None
        spec = gymnasium.spec(made.unwrapped.spec.id)
        return _task(spec, recipe.arguments, recipe if recipe.module else open_environment(made)[1])


def _task(spec: EnvSpec, arguments: dict[str, Any], recipe: Recipe | None) -> Task:
    if isinstance(spec.entry_point, str) and spec.entry_point.startswith("__main__:"):
        creator: Any = load_env_creator(spec.entry_point)
        spec = replace(spec, entry_point=creator)  # by value, since a worker has another __main__
    everything = spec.kwargs | arguments
    files = attachments(everything)
    return Task(spec, arguments | {name: everything[name] for name in files}, files, recipe)
