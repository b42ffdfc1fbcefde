"""Opening Gymnasium environments, and remembering how one was made and wrapped."""

from __future__ import annotations

import ast
import copy
import hashlib
import importlib.util
import json
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from importlib.machinery import PathFinder
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias, TypeGuard

import numpy as np
import platformdirs

from ga.support.checks import check_integer
from ga.support.files import import_module
from lcs.training import Env, Vector
from lcs.training.playing import RANDOM, RuleActor, actor_for, layers, rules_of

if TYPE_CHECKING:
    from gymnasium.envs.registration import EnvSpec

    from lcs.labels import Labels
    from lcs.training.vector import Copies

Source: TypeAlias = "str | Recipe | Env | Vector"

UNPARSABLE = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError, OverflowError)
_OURS = "envs"
_PASSCODE = re.compile(r"(^|[^a-z])(pin|otp|pwd?|pass(word|code|wd)?|secret|token|key)$")
_NOT_OF_THE_TASK = ("render_mode", "num_envs", "vectorization_mode", "vector_kwargs")
_MOMENTS = ("mean", "var", "count")  # of Gymnasium's running statistics
_KEEP_MEANING = ("ClipAction", "DtypeObservation", "FlattenObservation")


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

    def make(self) -> Env:
        import gymnasium

        with self._making() as arguments:
            return gymnasium.make(self.name, **arguments)

    def make_copies(self, copies: int, vectorization: str, autoreset: str) -> Vector:
        """Make a vector environment. The words are the values of Gymnasium's two enumerations of modes."""
        import gymnasium

        check_integer("copies", copies, 1, 1_024 if vectorization == "async" else 1 << 20)
        options = {} if vectorization == "vector_entry_point" else {"autoreset_mode": autoreset}
        with self._making() as arguments:
            return gymnasium.make_vec(self.name, copies, vectorization, options, **arguments)

    @contextmanager
    def _making(self) -> Iterator[dict[str, Any]]:
        """Import the module, yield the arguments, and name the environment in any error."""
        if self.module and not (self.is_chosen or _is_trusted(self.module)):
            raise ValueError(
                f"the file's environment needs the module {self.module!r:.80}, and importing that runs its "
                "code. If you trust it, add --allow-import (in Python, load with allow_import=True)."
            )
        if self.withheld:
            raise ValueError(
                f"the environment's argument {self.withheld[0]!r:.60} might be secret, so it was not "
                "saved: give it with --env-arg KEY=VALUE (in Python, pass your environment as env)"
            )
        try:
            if self.module:
                import_module(self.module)
            # An environment may change a list that it is given, and the next must not start from that.
            yield {name: copy.deepcopy(v) if _is_plain(v) else v for name, v in self.arguments.items()}
        except Exception as error:  # a bad argument may raise anything in a constructor
            hint = f" Write 'envs:{self.id}', or import envs first." if self.id.startswith("lcs/") else ""
            cause = str(error).partition(" was raised from the environment creator")[0]
            raise ValueError(
                f"cannot make the environment {self.id!r}: {type(error).__name__}: {cause}{hint}"
            ) from None

    def for_file(self) -> Recipe | None:
        """Return what a file may hold: no possible secret, and nothing if an argument cannot be written.

        A module that the user chose is noted as trusted, so that the file plays here without a question.
        """
        secret = [
            name
            for name, value in self.arguments.items()
            if not (_is_harmless(name, value) or self._is_standard())
        ]
        arguments = {name: value for name, value in self.arguments.items() if name not in secret}
        if not all(map(_is_plain, arguments.values())):
            return None
        if self.module not in ("", _OURS) and self.is_chosen:
            with suppress(OSError):  # the user is then asked again
                note = _note_of_trust(self.module)
                note.parent.mkdir(0o700, parents=True, exist_ok=True)
                note.touch()
        return replace(self, arguments=arguments, withheld=(*self.withheld, *secret))

    def is_like(self, other: Recipe) -> bool:
        """Say whether two recipes make the same task, as far as their arguments are known."""
        import gymnasium

        spec = gymnasium.registry.get(self.name)
        if spec is None or other.name != self.name:
            return other == self
        usual = spec.kwargs | {"max_episode_steps": spec.max_episode_steps or -1}
        passed_over = dict.fromkeys((*self.withheld, *other.withheld, "render_mode"))
        ours, theirs = (usual | recipe.arguments | passed_over for recipe in (self, other))
        return all(repr(ours.get(name)) == repr(theirs.get(name)) for name in ours | theirs)

    def _is_standard(self) -> bool:
        """Tell the environments of Gymnasium and of this package, none of which takes a secret."""
        import gymnasium

        if self.module == _OURS:
            return self.name.startswith("lcs/")
        spec = gymnasium.registry.get(self.name)
        return spec is not None and _module_of(spec).startswith("gymnasium.envs.")


def open_environment(env: Source) -> tuple[Env, Recipe | None]:
    """Return the environment, and the recipe that makes it again if there is one.

    A vector environment opens as `Copies`, and its recipe makes one copy.
    """
    import gymnasium

    from lcs.training.vector import Copies

    if isinstance(env, str | Recipe):
        recipe = Recipe(env) if isinstance(env, str) else env
        made = recipe.make()
        if recipe.is_chosen and not recipe.module and made.unwrapped.spec is not None:
            recipe = replace(recipe, id=_prefix(made.unwrapped.spec) + recipe.id)
        return made, recipe
    if isinstance(env, gymnasium.vector.VectorEnv):
        env = Copies(env)
    if isinstance(env, Copies):
        is_remade = env.is_plain and env.spec and env.spec.entry_point and "wrappers" not in env.spec.kwargs
        return env, _recipe_of(env.spec) if is_remade else None
    if not isinstance(env, gymnasium.Env):
        raise ValueError(
            "env must be an id, an instance of gymnasium.Env (not of the old gym package), "
            f"or a vector environment such as gymnasium.make_vec makes, not {env!r:.80}"
        )
    for name in ("observation_space", "action_space"):
        if getattr(env, name, None) is None:
            raise ValueError(f"the environment has no {name}: set it to a space from gymnasium.spaces")
    return env, _recipe_of(env.spec)


@contextmanager
def single_environment(source: Source, policy: Any) -> Iterator[Env]:
    """Open one environment for a policy to play in, and close it afterwards unless it is the caller's.

    Meanwhile, the wrappers that normalise observations or rewards learn nothing.
    """
    env, recipe = open_environment(source)
    with ExitStack() as afterwards:
        if is_copies(env):
            rules = rules_of(policy)
            env.actors = [
                actor_for(RANDOM if rules is None else RuleActor(rules), env.action_space)
                for _ in env.actions
            ]
            if spare := env.is_plain and (env.spare() or (recipe and recipe.make())):
                env = afterwards.enter_context(spare)
        elif env is not source:
            afterwards.enter_context(env)
        for layer in _all_layers(env):
            if getattr(layer, "update_running_mean", False):
                layer.update_running_mean = False
                afterwards.callback(setattr, layer, "update_running_mean", True)
        yield env


def is_copies(env: Any) -> TypeGuard[Copies]:
    from lcs.training.vector import Copies

    return isinstance(env, Copies)


def labels_of(env: Env | None) -> Labels:
    """Return the names that an environment, if there is one, gives its features and actions."""
    from lcs.labels import Labels, find_labels

    return Labels() if env is None else env.labels() if is_copies(env) else find_labels(env)


def time_limit(env: Env) -> int | None:
    return env.spec.max_episode_steps if env.spec else None


def _recipe_of(spec: EnvSpec | None) -> Recipe | None:
    import gymnasium
    from gymnasium.utils.env_checker import data_equivalence

    registered = spec and gymnasium.registry.get(spec.id)
    if not (spec and registered) or spec.additional_wrappers or _creator(spec) != _creator(registered):
        return None  # its id alone would make a different task
    arguments = {}
    for name, value in spec.kwargs.items():
        is_registered = name in registered.kwargs and data_equivalence(registered.kwargs[name], value, True)
        if name not in _NOT_OF_THE_TASK and (_is_harmless(name, value) or not is_registered):
            arguments[name] = value
    if not all(map(_is_plain, arguments.values())):
        return None
    arguments["max_episode_steps"] = spec.max_episode_steps or -1  # -1 is Gymnasium's "no limit"
    return Recipe(_prefix(spec) + spec.id, copy.deepcopy(arguments))


def _creator(spec: EnvSpec) -> Any:
    return getattr(spec.entry_point, "func", spec.entry_point)  # that of a `functools.partial`


def _module_of(spec: EnvSpec) -> str:
    creator = _creator(spec)
    return creator.partition(":")[0] if isinstance(creator, str) else getattr(creator, "__module__", "") or ""


def _prefix(spec: EnvSpec) -> str:
    """Name the entry point's module. An id is usually registered there, or in a package above it."""
    module = _module_of(spec)
    if module.partition(".")[0] in ("", "gymnasium", "__main__", "__mp_main__"):
        return ""
    return f"{_OURS if spec.namespace == 'lcs' and module.startswith('envs.') else module}:"


def _is_harmless(name: str, value: Any) -> bool:
    """Say whether an argument may be saved: it holds only numbers, flags and None.

    No form of text is known to be harmless, since any word may be a password. A whole number may be one
    too, if that is what its name says.
    """
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, list | tuple | set):
        return all(_is_harmless(name, part) for part in value)
    if type(value) is int:
        return not _PASSCODE.search(re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower())
    return value is None or isinstance(value, bool | float)


def as_json(value: Any) -> str | None:
    """Write a value as JSON, or return None if that would change it, as it does a tuple."""
    return _round_trip(value, json.dumps, json.loads)


def as_literal(value: Any) -> str | None:
    """Write a value as a Python literal, or return None if it has none."""
    return _round_trip(value, repr, ast.literal_eval)


def _round_trip(value: Any, write: Callable[[Any], str], read: Callable[[str], Any]) -> str | None:
    with suppress(*UNPARSABLE):
        if read(text := write(value)) == value:
            return text
    return None


def _is_plain(value: Any) -> bool:
    return bool(as_json(value) or as_literal(value))


def _is_trusted(module: str) -> bool:
    """Say whether a module that only a file names may be imported, which runs its code.

    It may if it is running already or is our own, or if the user has saved an agent with it at that place.
    """
    if module in sys.modules or (
        module == _OURS and _place(module) == Path(__file__).resolve().parents[2] / _OURS
    ):
        return True
    return os.path.exists(_note_of_trust(module))  # noqa: PTH110  (which, unlike Path, never raises)


def _note_of_trust(module: str) -> Path:
    name = Path(module).stem if module.endswith(".py") else module
    digest = hashlib.sha256(ascii((name, str(_place(module)))).encode()).hexdigest()
    return platformdirs.user_state_path("holland-lcs") / "modules" / digest


def _place(module: str) -> Path | None:
    """Find the file or the top package that `import_module` would run, without running anything."""
    if module.endswith(".py"):
        return Path(module).resolve()
    package = module.partition(".")[0]
    with suppress(ImportError, ValueError):
        spec = importlib.util.find_spec(package) or PathFinder.find_spec(package, [str(Path.cwd())])
        if place := spec and next(iter(spec.submodule_search_locations or ()), spec.origin):
            return Path(place).resolve()
    return None


@dataclass(frozen=True)
class Wrappers:
    """The wrappers that changed an agent's observations or actions.

    Its rules mean something else without them. `statistics` are those of one that normalises observations.
    """

    names: tuple[str, ...] = ()
    statistics: dict[str, Any] | None = None

    @classmethod
    def of(cls, env: Env) -> Self:
        from gymnasium import ActionWrapper, ObservationWrapper
        from gymnasium.vector import VectorActionWrapper, VectorObservationWrapper

        kinds = ObservationWrapper, ActionWrapper, VectorObservationWrapper, VectorActionWrapper
        names = [type(layer).__name__ for layer in _all_layers(env) if isinstance(layer, kinds)]
        running = _running_statistics(env)
        statistics = running and {name: np.asarray(getattr(running, name)).tolist() for name in _MOMENTS}
        return cls(tuple(name for name in names if name not in _KEEP_MEANING), statistics)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        return cls(tuple(data["names"]), data["statistics"])

    def updated(self, env: Env) -> Self:
        """Take the environment's latest statistics, unless its copies are closed and cannot be asked."""
        latest = self.statistics and self.of(env).statistics
        return replace(self, statistics=latest) if latest else self

    def check(self, env: Env) -> None:
        """Refuse an environment that lacks one of these wrappers."""
        present = {type(layer).__name__ for layer in _all_layers(env)}
        for name in self.names:
            if name not in present:
                raise ValueError(
                    f"this agent learnt through the wrapper {name!r:.60}, which this environment lacks: "
                    "wrap it in the same way"
                )

    def restore(self, env: Env) -> None:
        """Give these statistics to the environment's normalising wrapper."""
        if self.statistics is None:
            return
        if (running := copy.copy(_running_statistics(env))) is None:
            raise ValueError(
                "this agent learnt from normalised observations: wrap the environment in "
                "NormalizeObservation, and it will be given the agent's statistics"
            )
        for name in _MOMENTS:
            old = np.asarray(getattr(running, name))
            setattr(running, name, np.array(self.statistics[name], old.dtype).reshape(old.shape)[()])
        if hasattr(layer := _normaliser(env), "env_fns"):
            layer.set_attr("obs_rms", [copy.deepcopy(running) for _ in layer.env_fns])
        else:
            layer.obs_rms = running


def _all_layers(env: Env) -> list[Any]:
    """List the layers. Those of a vector environment in this process are followed by its first copy's."""
    if not is_copies(env):
        return layers(env)
    found = layers(env.vector)
    return found + layers(found[-1].envs[0]) if env.vectorization == "sync" else found


def _normaliser(env: Env) -> Any:
    """Return the layer that keeps statistics of the observations, or a vector environment whose copies do."""
    for layer in _all_layers(env):
        can_ask = hasattr(layer, "env_fns") and not layer.closed
        if hasattr(layer, "obs_rms") or (can_ask and all(layer.call("has_wrapper_attr", "obs_rms"))):
            return layer
    return None


def _running_statistics(env: Env) -> Any:
    layer = _normaliser(env)
    return layer.get_attr("obs_rms")[0] if hasattr(layer, "env_fns") else getattr(layer, "obs_rms", None)
