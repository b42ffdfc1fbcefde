"""`lcs eval`."""

import json
from typing import Annotated

import typer

from ga.cli.options import Json, Seed
from lcs.cli.options import AgentFile, AllowImport, EnvArguments, OtherEnv, open_agent


def command(
    file: AgentFile,
    episodes: Annotated[int, typer.Option(min=1, help="How many to play.")] = 100,
    max_steps: Annotated[int | None, typer.Option(min=1, help="Cut episodes off here.")] = None,
    seed: Seed = 0,
    env: OtherEnv = None,
    env_arg: EnvArguments = None,
    allow_import: AllowImport = False,
    as_json: Json = False,
) -> None:
    """Score an agent on fresh episodes."""
    from lcs.training.evaluation import evaluate

    result = evaluate(
        open_agent(file, env, env_arg, allow_import), episodes=episodes, seed=seed, max_steps=max_steps
    )
    summary = {"mean": result.mean, "std": result.std, "episodes": episodes, "capped": result.capped}
    summary |= {"reward_per_step": result.reward_per_step}
    details = {"returns": result.returns.tolist(), "lengths": result.lengths.tolist()}
    print(json.dumps({**summary, "mean_length": result.lengths.mean(), **details}) if as_json else result)
