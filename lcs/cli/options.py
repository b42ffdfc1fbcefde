"""Arguments and options that several subcommands share."""

from __future__ import annotations

import ast
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from typer import Argument, Option

from ga.support.checks import check_names
from ga.support.terminal import progress, results

if TYPE_CHECKING:
    from lcs.agent import Agent
    from lcs.learning_agent import LearningAgent
    from lcs.tables.model import Model
    from lcs.training.environment import Recipe

AgentFile: TypeAlias = Annotated[Path, Argument(metavar="FILE", help="A saved agent.")]
OtherEnv: TypeAlias = Annotated[
    str | None,
    Option("--env", metavar="ID", help="Play in this environment instead of the agent's own."),
]
EnvArguments: TypeAlias = Annotated[
    list[str] | None, Option("--env-arg", metavar="KEY=VALUE", help="An argument for gymnasium.make.")
]
AllowImport: TypeAlias = Annotated[
    bool, Option("--allow-import", help="Run the module that another's file names for its environment.")
]
Header: TypeAlias = Annotated[
    bool | None,
    Option("--header/--no-header", help="Whether the table names its columns. Default: found."),
]
Decimal: TypeAlias = Annotated[str | None, Option(help="The table's decimal mark, if it is in doubt.")]
Encoding: TypeAlias = Annotated[str, Option(help="The table's text encoding.")]
EnvId: TypeAlias = Annotated[str, Argument(metavar="ENV", help="A Gymnasium id, module:id or file.py:id.")]
AgentName: TypeAlias = Annotated[str | None, Option(metavar="NAME", help="default, scs, zcs or xcs.")]
Memory: TypeAlias = Annotated[
    str | None,
    Option(metavar="BITS|auto", help="Bits of internal message, or auto to find what to remember."),
]
Parameters: TypeAlias = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="A parameter.")]
FirstRules: TypeAlias = Annotated[Path | None, Option(help="Start from this file of rules.")]
Guards: TypeAlias = Annotated[
    list[str] | None, Option(metavar="TEXT", help="A rule that forces or forbids an action.")
]
DEFAULT_STEPS = 600_000
_AGENTS = {
    "default": "ClassifierSystem",
    "classifiersystem": "ClassifierSystem",
    "scs": "SCS",
    "zcs": "ZCS",
    "xcs": "XCS",
}


def say(text: str) -> None:
    """Print a result, and leave it to the terminal to wrap."""
    results().print(text, soft_wrap=True)


def note(text: str) -> None:
    """Print a remark on standard error."""
    progress().print(text, soft_wrap=True)


def parse_value(text: str) -> Any:
    """Read a Python literal, or else keep the text. True, False and None may be in any case."""
    try:
        return ast.literal_eval(text.title() if text.lower() in ("true", "false", "none") else text)
    except (ValueError, SyntaxError):
        return text


def parse_pairs(option: str, pairs: list[str] | None) -> dict[str, Any]:
    parsed = {}
    for pair in pairs or ():
        key, sign, text = pair.partition("=")
        if not sign:
            raise ValueError(f"{option} takes KEY=VALUE, not {pair!r}")
        parsed[key.strip()] = parse_value(text.strip())
    return parsed


def agent_options(
    pairs: list[str] | None,
    seed: int | None,
    memory: str | None,
    rules: Path | None,
    guards: list[str] | None,
) -> dict[str, Any]:
    """Gather the arguments of a new agent."""
    named = {
        "seed": seed,
        "memory": memory and parse_value(memory.lower()),
        "rules": rules,
        "guards": guards or None,
    }
    return parse_pairs("--set", pairs) | {key: value for key, value in named.items() if value is not None}


def agent_kind(name: str) -> type[LearningAgent]:
    from lcs.loading import agent_class

    check_names("agent", [name.lower()], _AGENTS)
    return agent_class(_AGENTS[name.lower()])


def recipe(env: str, arguments: list[str] | None = None) -> Recipe:
    """Read an environment's id. Ours need no prefix."""
    from lcs.training.environment import Recipe

    return Recipe(f"envs:{env}" if env.startswith("lcs/") else env, parse_pairs("--env-arg", arguments))


def open_model(file: Path) -> Model | None:
    """Load the model of a table, if that is what the file holds."""
    from lcs.tables import holds_model

    if not holds_model(file):
        return None
    from lcs.tables.model import read_model

    return read_model(file)[0]


def open_agent(
    file: Path, env: str | None = None, arguments: list[str] | None = None, allow_import: bool = False
) -> Agent:
    """Load a saved agent's rules or a rule file, for another environment if the options name one."""
    from lcs.loading import load_rules, read_rules

    with file.open("rb") as opened:
        is_saved = file.suffix.lower() == ".lcs" or opened.read(4) == b"PK\x03\x04"  # a zip, by any name
    if is_saved:
        agent = load_rules(file, allow_import=allow_import)
    else:
        agent = read_rules(file, recipe(env, arguments) if env else None, allow_import=allow_import)
    if env is not None:
        agent.recipe = recipe(env, arguments)
    elif agent.recipe is not None:
        agent.recipe = agent.recipe.with_arguments(parse_pairs("--env-arg", arguments))
    return agent
