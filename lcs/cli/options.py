"""Arguments and options that several subcommands share."""

from __future__ import annotations

import ast
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import typer

from ga.support.checks import check_names

if TYPE_CHECKING:
    from lcs.agents.agent import Agent
    from lcs.agents.learning_agent import LearningAgent
    from lcs.training.environment import Recipe

AgentFile: TypeAlias = Annotated[Path, typer.Argument(metavar="FILE", help="A saved agent.")]
OtherEnv: TypeAlias = Annotated[
    str | None,
    typer.Option("--env", metavar="ID", help="Play in this environment instead of the agent's own."),
]
EnvArguments: TypeAlias = Annotated[
    list[str] | None, typer.Option("--env-arg", metavar="KEY=VALUE", help="An argument for gymnasium.make.")
]
AGENTS = {"default": "ClassifierSystem", "scs": "SCS", "zcs": "ZCS", "xcs": "XCS"}
_WORDS = {"true": True, "false": False, "none": None}


def parse_value(text: str) -> Any:
    """Read a Python literal, or else keep the text."""
    try:
        return _WORDS[text.lower()] if text.lower() in _WORDS else ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def parse_pairs(option: str, pairs: list[str] | None) -> dict[str, Any]:
    for pair in pairs or ():
        if "=" not in pair:
            raise ValueError(f"{option} takes KEY=VALUE, not {pair!r}")
    return {
        key.strip(): parse_value(text.strip()) for key, _, text in (p.partition("=") for p in pairs or ())
    }


def agent_kind(name: str) -> type[LearningAgent]:
    from lcs.agents.loading import agent_class

    known = AGENTS | {"classifiersystem": AGENTS["default"]}
    check_names("agent", [name.lower()], known)
    return agent_class(known[name.lower()])


def recipe(env: str, arguments: list[str] | None = None) -> Recipe:
    """Read an environment's id. Ours need no prefix, and "module:Id" may name a module in this folder."""
    from lcs.training.environment import Recipe

    find_local_modules()
    return Recipe(f"envs:{env}" if env.startswith("lcs/") else env, parse_pairs("--env-arg", arguments))


def find_local_modules() -> None:
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)


def open_agent(file: Path, env: str | None = None, arguments: list[str] | None = None) -> Agent:
    """Load a saved agent's rules or a rule file, for another environment if the options name one."""
    from lcs.agents.loading import load_rules, read_rules

    find_local_modules()
    with file.open("rb") as opened:
        is_saved = file.suffix.lower() == ".lcs" or opened.read(4) == b"PK\x03\x04"  # a zip, by any name
    agent = load_rules(file) if is_saved else read_rules(file, recipe(env, arguments) if env else None)
    if env is not None:
        agent.recipe = recipe(env, arguments)
    elif arguments and agent.recipe is not None:
        agent.recipe.arguments.update(parse_pairs("--env-arg", arguments))
    return agent
