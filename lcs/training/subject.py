"""What evaluation, analysis, views and exports ask of an agent, so that none of them imports one."""

from __future__ import annotations

from contextlib import AbstractContextManager
from typing import Protocol

from lcs.policy import Policy
from lcs.training.environment import Env, Recipe
from lcs.training.history import History
from lcs.training.opening import Source


class Subject(Protocol):
    """Rules, the record of their training, and a way to open an environment for them. Every agent is one."""

    recipe: Recipe | None
    history: History

    @property
    def policy(self) -> Policy: ...

    def environment(self, env: Source | None = None) -> AbstractContextManager[Env]: ...
