"""Opening saved agents and rule files."""

from __future__ import annotations

import importlib
from dataclasses import replace
from pathlib import Path
from typing import Any

from ga.support.checks import check_names
from ga.support.files import PathLike
from lcs.agent import Agent
from lcs.formats.saved import read_saved
from lcs.learning_agent import LearningAgent
from lcs.tables import holds_model
from lcs.training import Env
from lcs.training.environment import Recipe, Source

# The agents that learn, and their modules in this package. Each is imported only when it is asked for.
KINDS = {
    "ClassifierSystem": "classifier_system",
    "SCS": "classic.scs",
    "ZCS": "classic.zcs",
    "XCS": "classic.xcs",
}


def agent_class(name: str) -> type[LearningAgent]:
    check_names("kind of agent", [name], KINDS)
    found: type[LearningAgent] = getattr(importlib.import_module(f"lcs.{KINDS[name]}"), name)
    return found


def load(path: PathLike, env: Source | None = None, *, allow_import: bool = False) -> Any:
    """Read an agent, which acts as the saved one did, and can go on learning. No code in the file is run.

    Without `env`, the environment is made from its saved id when it is first needed. A module that the id
    names is imported only with `allow_import`, or if you have saved an agent with it on this machine.

    The model of a table opens as a `RuleClassifier` or a `RuleRegressor`.
    """
    if holds_model(path):
        from lcs.tables.estimators import load_estimator

        return load_estimator(path)
    agent = _allowed(from_bytes(path, env), allow_import)
    agent.files.add(Path(path).resolve())
    return agent


def load_rules(path: PathLike, *, allow_import: bool = False) -> Agent:
    """Read only what an agent needs to act and to be inspected, which is quicker."""
    return _allowed(Agent.from_saved(read_saved(path)), allow_import)


def _allowed(agent: Agent, allow_import: bool) -> Agent:
    if allow_import and agent.recipe is not None:
        agent.recipe = replace(agent.recipe, is_chosen=True)
    return agent


def from_bytes(source: bytes | PathLike, env: Source | None = None) -> Agent:
    saved = read_saved(source, lambda name: agent_class(name).kind)
    agent = (agent_class(saved.training.kind.name) if saved.training else Agent).from_saved(saved)
    if env is not None:
        agent.set_env(env, is_own=True)
    return agent


def read_rules(path: PathLike, env: str | Recipe | Env | None = None, *, allow_import: bool = False) -> Agent:
    """Read a rule file as an agent that follows it. `env` and `allow_import` are as for `load`."""
    from lcs.formats.rule_file import read_fixed_rules

    agent = Agent(*read_fixed_rules(path, env, allow_import))
    if env is not None:
        try:
            agent.set_env(env)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
    return agent
