"""How a command's run ends: its result is printed, whatever stopped it and whichever file cannot be saved."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import typer

from ga.support import terminal


def conclude(
    search: Callable[[], Any], outputs: Iterable[Callable[[Any], object]], checkpoint: Path | None
) -> None:
    """Run the search, and hand its result to each output. A failure is raised once all have had it."""
    import ga

    failures: list[Exception] = []
    try:
        result = search()
    except ga.Interrupted as interruption:
        result = interruption.result
    except ga.SaveError as error:
        if (result := error.result) is None:
            raise
        failures.append(error)
    for output in outputs:
        try:
            output(result)
        except (OSError, ValueError) as error:
            failures.append(error)
    if failures:
        raise failures[0]
    if result.reason is ga.Reason.INTERRUPTED:
        if checkpoint:
            terminal.progress().print(f"saved in {checkpoint}; add --resume to go on", soft_wrap=True)
        raise typer.Exit(130)
