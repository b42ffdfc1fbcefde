"""`lcs compact`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from ga.cli.options import Force, Json, Seed, check_output
from ga.support.terminal import progress, results
from lcs.cli.options import AgentFile, AllowImport, EnvArguments, OtherEnv, open_agent

_LINES_BELOW = 3  # the two closing notes, and the shell's prompt


def command(
    file: AgentFile,
    out: Annotated[Path | None, typer.Option(help="Where to save. Default: FILE-small.lcs.")] = None,
    max_rules: Annotated[int, typer.Option(min=1, help="The most rules, the default included.")] = 500,
    target: Annotated[float | None, typer.Option(help="The return to reach, not the agent's own.")] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="The most steps for the search.")] = None,
    seconds: Annotated[float | None, typer.Option(help="The most time for the search.")] = None,
    episodes: Annotated[int | None, typer.Option(min=1, help="New episodes for the report.")] = None,
    seed: Seed = 0,
    env: OtherEnv = None,
    env_arg: EnvArguments = None,
    allow_import: AllowImport = False,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Boil an agent down to a few rules, of which the first to match decides.

    By default it ends within about two minutes. Ctrl-C keeps the best rules so far.
    """
    agent = open_agent(file, env, env_arg, allow_import)
    out = out or Path(f"{file.stem}-small.lcs")
    check_output(out, force)
    if out.suffix.lower() in (".txt", ".py"):
        raise ValueError(f"{out} would hold a saved agent: end its name in .lcs, and then use lcs export")
    small = agent.compact(
        max_rules=max_rules,
        target=target,
        steps=steps,
        seconds=seconds,
        episodes=episodes,
        seed=seed,
        progress_bar=True,
    )
    saved_to = None
    try:
        small.save(out, overwrite=force)
        saved_to = str(out)
    finally:  # the search may have taken minutes, so its result is shown even if it cannot be saved
        if as_json:
            print(
                json.dumps({**small.report.to_json(), "rules": list(map(str, small.rules)), "out": saved_to})
            )
        else:
            _show(str(small), len(small.report.lines()))
    progress().print(f"Saved to {out}.", soft_wrap=True)
    if len(small.report.front) > 1 and sys.stdout.isatty():
        progress().print("For another size, give --max-rules N or --target RETURN.", style="dim")
    if small.report.stopped == "interrupt":
        raise typer.Exit(130)


def _show(result: str, report_lines: int) -> None:
    """Print the rules and then the report, unless that would push the rules off the screen."""
    console = results()
    lines = result.split("\n")
    if sys.stdout.isatty() and len(console.render_lines(result)) + _LINES_BELOW > console.height:
        lines = [*lines[-report_lines:], "", *lines[:-report_lines]]
    console.print("\n".join(lines))
