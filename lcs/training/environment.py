"""Making Gymnasium environments, and remembering how one was made."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    import gymnasium

Env: TypeAlias = "gymnasium.Env[Any, Any]"


@dataclass(frozen=True)
class Recipe:
    """The arguments of `gymnasium.make`. Nothing that they name is imported until `make` is called."""

    id: str
    arguments: dict[str, Any] = field(default_factory=dict)

    def make(self, **more: Any) -> Env:
        import gymnasium

        try:
            return gymnasium.make(self.id, **(self.arguments | more))
        except Exception as error:  # a bad argument may raise anything in a constructor
            hint = f" Write 'envs:{self.id}', or import envs first." if self.id.startswith("lcs/") else ""
            cause = str(error).partition(" was raised from the environment creator")[0]
            if not isinstance(error, gymnasium.error.Error | ImportError | TypeError | ValueError):
                cause = f"{type(error).__name__}: {cause}"
            raise ValueError(f"cannot make the environment {self.id!r}: {cause}{hint}") from None


def open_environment(env: str | Recipe | Env) -> tuple[Env, Recipe | None]:
    """Return the environment, and the recipe that makes it again if there is one."""
    import gymnasium

    if isinstance(env, str | Recipe):
        recipe = Recipe(env) if isinstance(env, str) else env
        return recipe.make(), recipe
    if not isinstance(env, gymnasium.Env):
        kind = "the vector environment" if hasattr(env, "num_envs") else "a"
        raise ValueError(f"env must be an id or a single gymnasium.Env, not {kind} {type(env).__name__}")
    return env, _recipe_of(env)


def _recipe_of(env: Env) -> Recipe | None:
    spec = env.spec
    if spec is None or spec.additional_wrappers or not isinstance(spec.entry_point, str):
        return None  # its id alone would make a different task
    arguments = {key: value for key, value in spec.kwargs.items() if key != "render_mode"}
    arguments["max_episode_steps"] = spec.max_episode_steps or -1  # -1 is Gymnasium's "no limit"
    try:
        arguments = json.loads(json.dumps(arguments))
    except (TypeError, ValueError):
        return None
    package = spec.entry_point.partition(":")[0].partition(".")[0]
    return Recipe(spec.id if package in ("gymnasium", "__main__") else f"{package}:{spec.id}", arguments)


def time_limit(env: Env) -> int | None:
    return env.spec.max_episode_steps if env.spec else None


def mask_reader(env: Env) -> Callable[[dict[str, Any]], Any]:
    """Make the function from a step's `info` to its action mask, or to None.

    The mask is `info["action_mask"]`, or else what the environment's `action_masks` method returns.
    """
    if env.has_wrapper_attr("action_masks"):
        masks = env.get_wrapper_attr("action_masks")
        return lambda info: info["action_mask"] if "action_mask" in info else masks()
    return lambda info: info.get("action_mask")
