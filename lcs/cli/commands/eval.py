"""`lcs eval`."""

from __future__ import annotations

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ga.cli.options import Json, Seed
from lcs.cli.options import AgentFile, AllowImport, EnvArguments, OtherEnv, open_agent

if TYPE_CHECKING:
    from lcs.training.evaluation import Evaluation


def command(
    file: AgentFile,
    other: Annotated[
        str | None,
        typer.Argument(metavar="OTHER", help="Compare with this agent, rule file, or file.py:function."),
    ] = None,
    episodes: Annotated[int, typer.Option(min=1, help="How many to play.")] = 100,
    max_steps: Annotated[int | None, typer.Option(min=1, help="Cut episodes off here.")] = None,
    seed: Seed = 0,
    baseline: Annotated[bool, typer.Option(help="Score random play too.")] = True,
    env: OtherEnv = None,
    env_arg: EnvArguments = None,
    allow_import: AllowImport = False,
    as_json: Json = False,
) -> None:
    """Score an agent on fresh episodes, beside random play or another policy."""
    from lcs.training.comparison import compare, random_play
    from lcs.training.evaluation import evaluate
    from lcs.views.text import printable

    agent = open_agent(file, env, env_arg, allow_import)
    if other is None:
        score = evaluate(agent, None, episodes, seed, max_steps)
        summary, lines = _summary(score), [str(score)]
    else:
        both = compare(agent, _other(other, env, env_arg, allow_import), None, episodes, seed, max_steps)
        lead = {name: None if math.isnan(end) else end for name, end in both.difference._asdict().items()}
        summary = _summary(both.first) | {"other": _summary(both.second), "difference": lead}
        lines = [f"{file}: {both.first.brief()}", f"{other}: {both.second.brief()}"]
        lines += both.verdict(str(file), other)
    if baseline and other is None:
        chance = random_play(agent, None, episodes, seed, max_steps)
        summary["random"] = _summary(chance)
        lines.append(f"Random play: {chance.brief()}")
    print(json.dumps(summary) if as_json else "\n".join(map(printable, lines)))


def _other(name: str, env: str | None, arguments: list[str] | None, allow_import: bool) -> Any:
    """Open a file of rules, or else import the function that the user names."""
    from lcs.training.actors import RANDOM
    from lcs.training.modules import import_module

    module, _, function = name.rpartition(":")
    if Path(name).exists() or not (name == RANDOM or (module and function.isidentifier())):
        return open_agent(Path(name), env, arguments, allow_import)
    if name == RANDOM:
        return name
    if not hasattr(imported := import_module(module), function):
        raise ValueError(f"{module} has no {function!r}")
    return getattr(imported, function)


def _summary(result: Evaluation) -> dict[str, Any]:
    return {
        "mean": result.mean,
        "std": result.std,
        "episodes": len(result.returns),
        "capped": result.capped,
        "reward_per_step": result.reward_per_step,
        "mean_length": result.lengths.mean(),
        "returns": result.returns.tolist(),
        "lengths": result.lengths.tolist(),
    }
