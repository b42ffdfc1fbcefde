"""Opening what users give as an environment, be it single or a vector of copies."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard

from lcs.training.environment import Env, Recipe, Vector, open_environment
from lcs.training.wrappers import frozen_statistics

if TYPE_CHECKING:
    from lcs.labels import Labels
    from lcs.training.copies import Copies
    from lcs.training.state import Schedule

Source: TypeAlias = "str | Recipe | Env | Vector"

_CLOSING_SECONDS = 1.0  # to wait for a step that a second Ctrl-C has broken off


def open_any(env: Source) -> tuple[Env, Recipe | None]:
    """As `open_environment`, but a vector environment opens as `Copies`."""
    import gymnasium

    if is_copies(env):
        return env, env.recipe
    if not isinstance(env, gymnasium.vector.VectorEnv):
        return open_environment(env)
    from lcs.training.copies import Copies

    copies = Copies(env)
    return copies, copies.recipe


def is_copies(env: Any) -> TypeGuard[Copies]:
    module = sys.modules.get("lcs.training.copies")  # which only a vector environment needs
    return module is not None and isinstance(env, module.Copies)


@contextmanager
def single_environment(env: Source, policy: Any) -> Iterator[Env]:
    """Open one environment for a policy to play in, and close it afterwards unless it is the caller's."""
    opened, _ = open_any(env)
    if is_copies(opened):
        opening: AbstractContextManager[Env] = opened.one(policy)
    else:
        opening = nullcontext(opened) if opened is env else closing(opened)
    with opening as one, frozen_statistics(one):
        yield one


@contextmanager
def copies_for(recipe: Recipe, schedule: Schedule) -> Iterator[Env]:
    """Make the vector environment that a run has, and close it afterwards."""
    vector = recipe.make_copies(schedule.copies, schedule.vectorization, schedule.autoreset)
    try:
        yield open_any(vector)[0]
    finally:
        vector.close(timeout=_CLOSING_SECONDS)


def labels_of(env: Env | None) -> Labels:
    """Return the names that an environment, if there is one, gives its features and actions."""
    from lcs.labels import Labels, find_labels

    return Labels() if env is None else env.labels() if is_copies(env) else find_labels(env)
