"""`ga minimize`."""

import contextlib
import json
import math
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ga.cli.ending import conclude
from ga.cli.function import import_function
from ga.cli.operators import Selection, Survival, flag, read_operators
from ga.cli.options import (
    Checkpoint,
    Force,
    Json,
    MaxGenerations,
    MaxSeconds,
    Plot,
    Resume,
    Seed,
    Stall,
    check_output,
    check_plot,
)
from ga.support import terminal
from ga.support.checks import MAX_LENGTH, check_integer, check_names

if TYPE_CHECKING:
    from ga.stopping import Result

_FUNCTION = (
    "module:function, or one of sphere, rastrigin, rosenbrock, ackley, griewank, step, quartic, foxholes."
)


def minimize(
    function: Annotated[str, typer.Argument(help=_FUNCTION)],
    bounds: Annotated[
        list[str] | None, typer.Option(metavar="LOW,HIGH", help="One for all variables, or one for each.")
    ] = None,
    dimensions: Annotated[
        int | None, typer.Option(help="Number of variables; 10 for a built-in function.")
    ] = None,
    max_evaluations: Annotated[
        int | None, typer.Option(help="With no other limit, 5,000 a variable, up to 200,000.")
    ] = None,
    max_generations: MaxGenerations = None,
    max_seconds: MaxSeconds = None,
    target: Annotated[float | None, typer.Option(help="Stop at a value this good.")] = None,
    stall: Stall = None,
    population_size: Annotated[int | None, typer.Option(help="Fix the size, which otherwise adapts.")] = None,
    selection: Selection = None,
    crossover: Annotated[
        str | None, flag("sbx, blend, uniform, one-point, two-point or n-point; for instance sbx:rate=0.8.")
    ] = None,
    mutation: Annotated[str | None, flag("polynomial, gaussian or reset; with --bits, bit-flip.")] = None,
    survival: Survival = None,
    bits: Annotated[int | None, typer.Option(help="Code each variable in this many bits.")] = None,
    gray: Annotated[bool, typer.Option("--gray", help="With --bits, use Gray code.")] = False,
    maximize: Annotated[bool, typer.Option("--maximize", help="Seek the highest value.")] = False,
    vectorized: Annotated[
        bool, typer.Option("--vectorized", help="The function takes one point a row.")
    ] = False,
    noisy: Annotated[bool, typer.Option("--noisy", help="Score the best points again, and average.")] = False,
    nan: Annotated[str, typer.Option(metavar="raise|worst", help="What to make of a NaN value.")] = "raise",
    workers: Annotated[str, typer.Option(help="Processes, -1 for one a core, or a Dask address.")] = "1",
    checkpoint: Checkpoint = None,
    resume: Resume = False,
    seed: Seed = None,
    as_json: Json = False,
    plot: Plot = None,
    force: Force = False,
) -> None:
    """Minimise a built-in function, or your own, over real variables.

    The default search adapts its own methods. Naming any operator runs the textbook GA instead, which is
    there to be studied and usually ends far worse. The result says which ran.
    """
    import ga
    from ga.support.parallel import parse_workers

    if plot and checkpoint and plot.resolve() == checkpoint.resolve():
        raise ValueError("--checkpoint and --plot must be different files")
    check_plot(plot, force)
    if gray and bits is None:
        raise ValueError("--gray needs --bits")
    options: dict[str, Any] = {
        "max_evaluations": max_evaluations,
        "max_generations": max_generations,
        "max_seconds": max_seconds,
        "target": target,
        "stall": stall,
        "population_size": population_size,
        "vectorized": vectorized or ":" not in function,
        "noisy": noisy,
        "nan": nan,
        "workers": parse_workers(workers),
        "checkpoint": checkpoint,
        "resume": resume,
        "label": function,
        "seed": seed,
        "progress_bar": sys.stderr.isatty(),
    }
    options |= read_operators(selection=selection, crossover=crossover, mutation=mutation, survival=survival)

    def search() -> "Result":
        with contextlib.redirect_stdout(sys.stderr):  # what the function prints is not a result
            objective, pairs = _problem(function, [_pair(text) for text in bounds or []], dimensions)
            genome = pairs if bits is None else ga.Coded(pairs, bits, gray=gray)
            return (ga.maximize if maximize else ga.minimize)(objective, genome, **options)

    outputs = [lambda result: _print(result, as_json)]
    if plot:
        outputs.append(lambda result: _save_chart(result, function, plot, force))
    conclude(search, outputs, checkpoint)


def _save_chart(result: "Result", title: str, path: Path, force: bool) -> None:
    check_output(path, force)  # it may have appeared during the run
    result.history.chart(title).save(path)


def _pair(text: str) -> tuple[float, float]:
    try:
        low, high = map(float, text.replace(":", ",").split(","))
    except ValueError:
        raise ValueError(f"--bounds takes LOW,HIGH, such as -5,5, not {text!r}") from None
    return low, high


def _problem(
    name: str, pairs: list[tuple[float, float]], dimensions: int | None
) -> tuple[Callable[[Any], Any], list[tuple[float, float]]]:
    from ga.functions import BUILT_IN

    if dimensions is not None:
        check_integer("--dimensions", dimensions, 1, MAX_LENGTH)
    if len(pairs) > 1 and dimensions not in (None, len(pairs)):
        raise ValueError(f"--dimensions is {dimensions}, but there are {len(pairs)} --bounds")
    if ":" in name:
        if not pairs:
            raise ValueError("your own function needs --bounds LOW,HIGH, and --dimensions if it has several")
        objective, usual = import_function(name), 1
    else:
        check_names("function", [name], BUILT_IN)
        objective, limit, usual = BUILT_IN[name]
        pairs = pairs or [(-limit, limit)]
    return objective, pairs if len(pairs) > 1 else pairs * (dimensions or usual)


def _print(result: "Result", as_json: bool) -> None:
    if as_json:
        fields = {
            name: getattr(result, name) for name in ("nfev", "nit", "success", "reason", "message", "method")
        }
        print(
            json.dumps(
                {"x": result.x.tolist(), "fun": result.fun if math.isfinite(result.fun) else None, **fields}
            )
        )
        return
    console = terminal.results()
    if console.is_terminal:
        console.print(result.history.chart())
    console.print(f"value        {result.fun:.10g}")
    console.print("x            " + " ".join(f"{value:.10g}" for value in result.x), soft_wrap=True)
    console.print(f"evaluations  {result.nfev:,} in {result.nit:,} generations")
    console.print(f"method       {result.method}")
    console.print(f"ended        {result.message}")
