"""Making Gymnasium environments, and remembering how one was made."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from ga.support.checks import check_integer
from lcs.masks import MASK_NAMES, mask_within
from lcs.training import modules
from lcs.training.arguments import as_json, as_literal, is_harmless, is_same

if TYPE_CHECKING:
    import gymnasium
    from gymnasium.envs.registration import EnvSpec

Env: TypeAlias = "gymnasium.Env[Any, Any]"
Vector: TypeAlias = "gymnasium.vector.VectorEnv[Any, Any, Any]"
Made = TypeVar("Made")

MOST_PROCESSES = 1_024


@dataclass(frozen=True)
class Recipe:
    """The arguments of `gymnasium.make`. Nothing that they name is imported until `make` is called.

    Attributes
    ----------
    id
        A Gymnasium id. "module:Id" and "file.py:Id" also name the code that registers it.
    withheld
        The names of the arguments that were left out when it was saved, since they might be secret.
    is_chosen
        Whether the user chose the module. False if only a file names it.
    """

    id: str
    arguments: dict[str, Any] = field(default_factory=dict)
    withheld: tuple[str, ...] = ()
    is_chosen: bool = field(default=True, compare=False)

    @property
    def module(self) -> str:
        return self.id.rpartition(":")[0]

    @property
    def name(self) -> str:
        return self.id.rpartition(":")[2]

    def with_arguments(self, arguments: Mapping[str, Any]) -> Recipe:
        withheld = tuple(name for name in self.withheld if name not in arguments)
        return replace(self, arguments={**self.arguments, **arguments}, withheld=withheld)

    def make(self, **more: Any) -> Env:
        import gymnasium

        return self._make(gymnasium.make, more)

    def make_copies(self, copies: int, vectorization: str, autoreset: str) -> Vector:
        """Make a vector environment. The words are the values of Gymnasium's two enumerations of modes."""
        import gymnasium
        from gymnasium.envs.registration import load_env_creator
        from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv

        if vectorization == "vector_entry_point":
            return self._make(
                partial(gymnasium.make_vec, num_envs=copies, vectorization_mode=vectorization), {}
            )
        check_integer("copies", copies, 1, MOST_PROCESSES if vectorization == "async" else 1 << 20)
        kind = AsyncVectorEnv if vectorization == "async" else SyncVectorEnv

        def make_all(name: str, **arguments: Any) -> Vector:
            # A process that is not forked does not know what the main script registered.
            spec: Any = gymnasium.registry.get(name, name)
            if isinstance(getattr(spec, "entry_point", None), str):
                spec = replace(spec, entry_point=load_env_creator(spec.entry_point))
            makers = [partial(gymnasium.make, spec, **self._fresh_arguments()) for _ in range(copies)]
            return kind(makers, autoreset_mode=AutoresetMode(autoreset))

        return self._make(make_all, {})

    def _make(self, maker: Callable[..., Made], more: dict[str, Any]) -> Made:
        import gymnasium

        if self.module and not (self.is_chosen or modules.is_trusted(self.module)):
            raise ValueError(
                f"the file's environment needs the module {self.module!r:.80}, and importing that runs its "
                "code. If you trust it, add --allow-import (in Python, load with allow_import=True)."
            )
        if missing := [name for name in self.withheld if name not in more]:
            raise ValueError(
                f"the environment's argument {missing[0]!r:.60} might be secret, so it was not "
                "saved: give it with --env-arg KEY=VALUE (in Python, pass your environment as env)"
            )
        try:
            if self.module:
                modules.import_module(self.module)
            return maker(self.name, **(self._fresh_arguments() | more))
        except Exception as error:  # a bad argument may raise anything in a constructor
            hint = f" Write 'envs:{self.id}', or import envs first." if self.id.startswith("lcs/") else ""
            cause = str(error).partition(" was raised from the environment creator")[0]
            if not isinstance(error, gymnasium.error.Error | ImportError | TypeError | ValueError):
                cause = f"{type(error).__name__}: {cause}"
            raise ValueError(f"cannot make the environment {self.id!r}: {cause}{hint}") from None

    def for_file(self) -> Recipe | None:
        """Return what a file may hold: no possible secret, and nothing if an argument cannot be spelt.

        A module that the user chose is noted as trusted, so that the file plays here without a question.
        """
        secret = [name for name, value in self.arguments.items() if not is_harmless(name, value)]
        if secret and self._is_standard():
            secret = []
        arguments = {name: value for name, value in self.arguments.items() if name not in secret}
        if not all(map(_is_spelt, arguments.values())):
            return None
        if self.module and self.is_chosen:
            modules.trust(self.module)
        return replace(self, arguments=arguments, withheld=(*self.withheld, *secret))

    def is_like(self, other: Recipe | None) -> bool:
        """Say whether two recipes make the same task, as far as their arguments are known."""
        import gymnasium

        spec = gymnasium.registry.get(self.name)
        if other is None or spec is None or other.name != self.name:
            return other == self
        usual = spec.kwargs | {"max_episode_steps": spec.max_episode_steps or -1}
        passed_over = dict.fromkeys((*self.withheld, *other.withheld, "render_mode"))
        ours, theirs = (usual | recipe.arguments | passed_over for recipe in (self, other))
        return all(repr(ours.get(name)) == repr(theirs.get(name)) for name in ours | theirs)

    def _is_standard(self) -> bool:
        """Tell the environments of Gymnasium and of this package, none of which takes a secret."""
        import gymnasium

        if self.module == modules.OURS:
            return self.name.startswith("lcs/")
        spec = gymnasium.registry.get(self.name)
        return spec is not None and _module_of(spec).startswith("gymnasium.envs.")

    def _fresh_arguments(self) -> dict[str, Any]:
        """An environment may change a list that it is given, and the next must not start from that."""
        return {name: copy.deepcopy(v) if _is_spelt(v) else v for name, v in self.arguments.items()}


def open_environment(env: str | Recipe | Env) -> tuple[Env, Recipe | None]:
    """Return the environment, and the recipe that makes it again if there is one."""
    import gymnasium

    if isinstance(env, str | Recipe):
        recipe = Recipe(env) if isinstance(env, str) else env
        made = recipe.make()
        if recipe.is_chosen and not recipe.module and made.unwrapped.spec is not None:
            recipe = replace(recipe, id=_prefix(made.unwrapped.spec) + recipe.id)
        return made, recipe
    if isinstance(env, type):
        raise ValueError(f"env must be an environment, not its class: write {env.__name__}()")
    if any(kind.__module__ == "gym.core" for kind in type(env).__mro__):
        raise ValueError(
            "this environment is written for the old gym package: `import gymnasium as gym` in it"
        )
    if not isinstance(env, gymnasium.Env):
        if isinstance(env, gymnasium.vector.VectorEnv):
            raise ValueError("env must be an id or a single gymnasium.Env here, not a vector environment")
        hint = ": make a vector environment with gymnasium.make_vec" if hasattr(env, "num_envs") else ""
        raise ValueError(f"env must be an id or a gymnasium.Env, not a {type(env).__name__}{hint}")
    for name in ("observation_space", "action_space"):
        if getattr(env, name, None) is None:
            raise ValueError(f"the environment has no {name}: set it to a space from gymnasium.spaces")
    return env, recipe_of(env.spec)


def recipe_of(spec: EnvSpec | None) -> Recipe | None:
    import gymnasium

    registered = spec and gymnasium.registry.get(spec.id)
    if spec is None or registered is None or spec.additional_wrappers:
        return None  # its id alone would make a different task
    if _creator(spec) != _creator(registered):
        return None
    arguments = {}
    for name, value in spec.kwargs.items():
        is_registered = name in registered.kwargs and is_same(registered.kwargs[name], value)
        if name != "render_mode" and not (is_registered and not is_harmless(name, value)):
            arguments[name] = value
    if not all(map(_is_spelt, arguments.values())):
        return None
    arguments["max_episode_steps"] = spec.max_episode_steps or -1  # -1 is Gymnasium's "no limit"
    return Recipe(_prefix(spec) + spec.id, copy.deepcopy(arguments))


def _is_spelt(value: Any) -> bool:
    return bool(as_json(value) or as_literal(value))


def _creator(spec: EnvSpec) -> Any:
    return getattr(spec.entry_point, "func", spec.entry_point)  # that of a `functools.partial`


def _module_of(spec: EnvSpec) -> str:
    creator = _creator(spec)
    return creator.partition(":")[0] if isinstance(creator, str) else getattr(creator, "__module__", "") or ""


def _prefix(spec: EnvSpec) -> str:
    """Name the entry point's module. An id is usually registered there, or in a package above it."""
    module = _module_of(spec)
    if not module or module.partition(".")[0] in ("gymnasium", "__main__", "__mp_main__"):
        return ""
    return f"{modules.OURS if spec.namespace == 'lcs' and module.startswith('envs.') else module}:"


def time_limit(env: Env) -> int | None:
    return env.spec.max_episode_steps if env.spec else None


def mask_reader(env: Env) -> Callable[[Any, dict[str, Any]], Any]:
    """Make the function from a step's observation and `info` to its action mask, or to None.

    The mask is `info["action_mask"]`, or else the environment's `action_masks` or `action_mask`, which may
    be a method, or else the observation's "action_mask".
    """
    return mask_finder(mask_source(env))


def mask_source(env: Env) -> Callable[[], Any] | None:
    """Make the function that asks the environment for its mask, if it has a method or attribute for that."""
    if (name := next(filter(env.has_wrapper_attr, MASK_NAMES[::-1]), None)) is None:
        return None
    return lambda: found() if callable(found := env.get_wrapper_attr(name)) else found


def mask_finder(ask: Callable[[], Any] | None) -> Callable[[Any, dict[str, Any]], Any]:
    def read(observation: Any, info: dict[str, Any]) -> Any:
        if info and (found := info.get("action_mask", info.get("action_masks"))) is not None:
            return found
        if ask is not None and (found := ask()) is not None:
            return found
        return mask_within(observation)

    return read
