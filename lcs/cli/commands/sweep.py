"""`lcs sweep`."""

from __future__ import annotations

import json
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ga.cli.options import Force, Json, Plot, check_output, check_plot
from ga.support.terminal import progress, results
from lcs.cli.options import agent_kind, parse_pairs, parse_value, recipe

if TYPE_CHECKING:
    from lcs.sweep import SweepResult

_VALUES = "KEY=A,B"
_MOST_CAUSES = 5  # of failure, to print


def command(
    envs: Annotated[list[str], typer.Argument(metavar="ENV...", help="Gymnasium ids, or module:id.")],
    agent: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Any of default, scs, zcs and xcs.")
    ] = None,
    set_: Annotated[
        list[str] | None, typer.Option("--set", metavar=_VALUES, help="A parameter, and its values to try.")
    ] = None,
    env_arg: Annotated[
        list[str] | None, typer.Option(metavar=_VALUES, help="The same for an argument of gymnasium.make.")
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, help="How many runs of each combination.")] = 5,
    seed: Annotated[int, typer.Option(min=0, help="The first seed.")] = 0,
    steps: Annotated[int, typer.Option(min=1, help="Each run's budget.")] = 100_000,
    episodes: Annotated[int, typer.Option(min=1, help="How many episodes score each run.")] = 100,
    workers: Annotated[
        str, typer.Option(metavar="N|ADDRESS", help="Processes, -1 for one a core, or a Dask scheduler.")
    ] = "-1",
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="Where the runs are kept.")] = Path("sweep"),
    csv: Annotated[Path | None, typer.Option(help="Save the table to this file.")] = None,
    plot: Plot = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Compare agents and settings over several seeds.

    Run the same command again to go on with a sweep: finished runs are skipped.
    """
    _check_outputs(out, csv, plot, force)
    settings, env_args = _grid("--set", set_), _grid("--env-arg", env_arg)
    try:
        from ga.support.parallel import parse_workers
        from lcs.sweep import run_sweep

        result = run_sweep(
            [recipe(env) for env in envs],
            steps=steps,
            agents=[agent_kind(name.strip()) for name in ",".join(agent or ["default"]).split(",")],
            settings=settings,
            env_args=env_args,
            seeds=range(seed, seed + seeds),
            episodes=episodes,
            folder=out,
            workers=parse_workers(workers),
            progress_bar=True,
        )
    except KeyboardInterrupt:
        progress().print(f"Stopped. Run the same command to go on from the runs in {out}.", soft_wrap=True)
        raise typer.Exit(130) from None
    _print(result, as_json)
    if csv is not None:
        result.save_csv(csv)
    if plot is not None:
        result.save_plot(plot)
    _remark(result, out)


def _check_outputs(out: Path, csv: Path | None, plot: Path | None, force: bool) -> None:
    if any(file is not None and file.parent == out for file in (csv, plot)):
        out.mkdir(parents=True, exist_ok=True)
    check_output(csv, force)
    check_plot(plot, force)


def _grid(option: str, pairs: list[str] | None) -> dict[str, list[Any]]:
    """Read each KEY=A,B. Commas inside brackets or quotes divide nothing, and a repeated key adds values."""
    grid: dict[str, list[Any]] = {}
    for pair in pairs or ():
        ((key, values),) = parse_pairs(option, [f"{pair}," if "=" in pair else pair]).items()
        if not isinstance(values, tuple):
            values = [parse_value(text.strip()) for text in values.split(",")[:-1]]
        grid.setdefault(key, []).extend(values)
    return grid


def _print(result: SweepResult, as_json: bool) -> None:
    if as_json:
        print(json.dumps([summary.to_json() for summary in result.summaries], default=str))
    elif results().is_terminal:
        results().print(result)
    else:
        print(result)


def _remark(result: SweepResult, out: Path) -> None:
    say, failures = progress().print, result.failures
    if capped := sum(run.score.capped for run in result.runs if run.score):
        say(f"warning: {capped:,} scoring episodes did not end, and were cut off", soft_wrap=True)
    for cause, count in Counter(run.error for run in failures).most_common(_MOST_CAUSES):
        say(f"{count} × {cause}", soft_wrap=True)
    if failures:
        raise ValueError(
            f"{len(failures)} of {len(result.runs)} runs failed; see {out / '*.error.txt'}.\n"
            "Run the same command to try them again."
        )
