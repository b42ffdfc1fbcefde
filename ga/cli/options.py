"""Options that several subcommands share, and their checks."""

from pathlib import Path
from typing import Annotated, TypeAlias

import typer

from ga.support.files import check_writable

Seed: TypeAlias = Annotated[int | None, typer.Option(min=0, help="Seed, for a run that can be repeated.")]
Json: TypeAlias = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Plot: TypeAlias = Annotated[Path | None, typer.Option(help="Save a chart to this image (.png, .svg, .pdf).")]
MaxGenerations: TypeAlias = Annotated[int | None, typer.Option(help="Stop after this many generations.")]
MaxSeconds: TypeAlias = Annotated[float | None, typer.Option(help="Stop after this long.")]
Stall: TypeAlias = Annotated[
    int | None, typer.Option(help="Stop after this many generations without progress.")
]
Checkpoint: TypeAlias = Annotated[Path | None, typer.Option(help="Save the run in this file as it goes.")]
Resume: TypeAlias = Annotated[bool, typer.Option("--resume", help="Go on from the checkpoint, if it exists.")]
Force: TypeAlias = Annotated[bool, typer.Option("--force", help="Replace an output file that exists.")]


def check_output(path: Path | None, force: bool) -> None:
    """Refuse, before a long run, an output file that exists or could not be written."""
    if path is not None:
        check_writable(path)
        if path.exists() and not force:
            raise FileExistsError(f"{path} exists; add --force to replace it")


def check_plot(path: Path | None, force: bool) -> None:
    if path is not None:
        from ga.support.charts import check_image

        check_output(path, force)
        check_image(path)
