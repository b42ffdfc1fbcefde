"""`lcs plot`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ga.cli.options import Force, check_plot
from ga.support.checks import check_names
from ga.support.terminal import progress
from lcs.cli.options import AgentFile, AllowImport, EnvArguments, OtherEnv, open_agent, parse_pairs


def command(
    file: AgentFile,
    kind: Annotated[
        str | None,
        typer.Argument(metavar="KIND", help="curve or policy. Default: the curve, if there is one."),
    ] = None,
    x: Annotated[str | None, typer.Option(metavar="FEATURE", help="The policy's horizontal axis.")] = None,
    y: Annotated[str | None, typer.Option(metavar="FEATURE", help="The policy's vertical axis.")] = None,
    at: Annotated[
        list[str] | None, typer.Option(metavar="FEATURE=VALUE", help="Hold another feature here.")
    ] = None,
    columns: Annotated[
        int | None, typer.Option(min=1, help="Values a row, for a single discrete feature.")
    ] = None,
    effector: Annotated[
        str | None, typer.Option(metavar="NAME", help="The part of the action to map.")
    ] = None,
    training: Annotated[bool, typer.Option("--training", help="Plot training episodes, not trials.")] = False,
    env: OtherEnv = None,
    env_arg: EnvArguments = None,
    allow_import: AllowImport = False,
    out: Annotated[Path | None, typer.Option(help="Save an image (.png, .svg, .pdf) instead.")] = None,
    force: Force = False,
) -> None:
    """Draw the learning curve, or a map of the policy."""
    from lcs.views.curve import learning_curve
    from lcs.views.policy_map import policy_map

    check_names("kind of plot", [kind or "curve"], ("curve", "policy"))
    sliced = bool(x or y or at or columns or effector)
    if training and kind == "policy":
        raise ValueError("--training applies to the curve, not to the policy")
    if sliced and (training or kind == "curve"):
        raise ValueError("--x, --y, --at, --columns and --effector apply to the policy, not to the curve")
    check_plot(out, force)
    agent = open_agent(file, env, env_arg, allow_import)
    is_curve = training or kind == "curve" or (kind is None and not sliced and len(agent.history) > 0)
    held = parse_pairs("--at", at)
    plot = (
        learning_curve(agent, training=training)
        if is_curve
        else policy_map(agent, x, y, at=held, columns=columns, effector=effector)
    )
    if out is not None:
        check_plot(out, force)  # again, since mapping takes a while
        plot.save(out)
        print(f"Saved the {'learning curve' if is_curve else 'policy'} to {out}.")
        return
    plot.show()
    if is_curve and kind is None and sys.stdout.isatty():
        progress().print("Add the word 'policy' to see what the agent does where.", style="dim")
