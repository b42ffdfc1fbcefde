"""`lcs play`."""

from typing import Annotated

import typer

from ga.cli.options import Seed
from lcs.cli.options import AgentFile, AllowImport, EnvArguments, OtherEnv, open_agent


def command(
    file: AgentFile,
    episodes: Annotated[int, typer.Option(min=1, help="How many to play.")] = 1,
    delay: Annotated[float | None, typer.Option(min=0, help="Seconds a step.")] = None,
    render: Annotated[bool, typer.Option("--render", help="Open the environment's own window.")] = False,
    max_steps: Annotated[int | None, typer.Option(min=1, help="Cut episodes off here.")] = None,
    seed: Seed = 0,
    env: OtherEnv = None,
    env_arg: EnvArguments = None,
    allow_import: AllowImport = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object a step.")] = False,
) -> None:
    """Watch an episode, with its messages and auctions."""
    from lcs.views.playback import play

    agent = open_agent(file, env, env_arg, allow_import)
    play(
        agent, episodes=episodes, seed=seed, max_steps=max_steps, delay=delay, render=render, as_json=as_json
    )
