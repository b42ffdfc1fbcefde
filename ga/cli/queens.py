"""`ga queens`."""

import json
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from ga.cli.options import Json, Seed
from ga.support import terminal

if TYPE_CHECKING:
    from ga.stopping import Result

_WIDEST_DRAWN = 100


def queens(
    n: Annotated[int, typer.Argument(help="The number of queens, and the side of the board.")],
    preset: Annotated[
        str, typer.Option(metavar="default|textbook", help="textbook is the classic set-up for eight queens.")
    ] = "default",
    max_seconds: Annotated[float | None, typer.Option(help="Stop after this long.")] = None,
    seed: Seed = None,
    as_json: Json = False,
) -> None:
    """Place N queens so that none checks another, and draw the board."""
    import ga

    try:
        showing = sys.stderr.isatty()
        result = ga.queens.solve(n, preset=preset, seed=seed, max_seconds=max_seconds, progress_bar=showing)
    except ga.Interrupted as interruption:
        result = interruption.result
    if as_json:
        fields = {name: getattr(result, name) for name in ("nfev", "nit", "success", "reason", "message")}
        print(json.dumps({"x": result.x.tolist(), "fun": int(result.fun), **fields}))
    elif n in ga.queens.UNSOLVABLE:
        print(result.message)
    else:
        _print(result)
    if not result.success:
        raise typer.Exit(130 if result.reason is ga.Reason.INTERRUPTED else 1)


def _print(result: "Result") -> None:
    from ga.queens import draw
    from ga.support.charts import Chart, Series

    console, side = terminal.results(), len(result.x)
    if side <= min(_WIDEST_DRAWN, console.width // 2):
        console.print(draw(result.x))
    else:
        console.print(Chart([Series(range(side), result.x, scatter=True)], equal_axes=True, height=24))
    console.print("rows         " + " ".join(map(str, result.x)), soft_wrap=not console.is_terminal)
    console.print(f"evaluations  {result.nfev:,} in {result.nit:,} generations")
    console.print(
        f"ended        {'solved' if result.success else f'penalty {result.fun:g}; {result.message}'}"
    )
