"""`lcs watch`."""

from pathlib import Path
from typing import Annotated

import typer

from ga.cli.options import Force, Seed, check_output
from ga.support.terminal import progress
from lcs.cli.options import (
    DEFAULT_STEPS,
    AgentName,
    EnvArguments,
    EnvId,
    FirstRules,
    Guards,
    Memory,
    Parameters,
    agent_kind,
    agent_options,
    recipe,
)


def command(
    env: EnvId,
    steps: Annotated[int, typer.Option(min=1, help="The budget.")] = DEFAULT_STEPS,
    seed: Seed = None,
    agent: AgentName = None,
    memory: Memory = None,
    set_: Parameters = None,
    env_arg: EnvArguments = None,
    rules: FirstRules = None,
    guard: Guards = None,
    delay: Annotated[float, typer.Option(min=0, max=3600, help="Seconds a step.")] = 0.25,
    paused: Annotated[bool, typer.Option("--paused", help="Wait at the first step.")] = False,
    out: Annotated[Path | None, typer.Option(help="Save the agent here at the end.")] = None,
    force: Force = False,
) -> None:
    """Watch an agent learn: auctions, payments and births."""
    from lcs.views.text import count
    from lcs.views.watch.app import watch

    check_output(out, force)
    with progress().status("Starting. The first run compiles, which takes some seconds."):
        options = agent_options(set_, seed, memory, rules, guard)
        trainee = agent_kind(agent or "default")(recipe(env, env_arg), **options)
    trainee.plan(steps)
    try:
        watch(trainee.training, trainee.env, delay=delay, paused=paused)
    finally:
        progress().print(f"Watched {count(trainee.steps, 'step')} with seed {trainee.seed}.")
        if out is not None and trainee.steps:
            trainee.save(out, overwrite=force)
            progress().print(f"Saved {len(trainee.rules):,} rules to {out}.", soft_wrap=True)
