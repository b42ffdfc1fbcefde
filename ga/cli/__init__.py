"""The `ga` command. A subcommand imports NumPy and numba only when it runs, so that `--help` is quick."""

import contextlib
import functools
import json
import math
import sys
import traceback
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import ga
from ga.cli.options import (
    Checkpoint,
    Force,
    Json,
    MaxGenerations,
    MaxSeconds,
    Plot,
    Resume,
    Seed,
    Selection,
    Stall,
    Survival,
    check_output,
    check_plot,
    conclude,
    flag,
    read_operators,
    read_value,
)
from ga.cli.tsp import tsp
from ga.support import terminal
from ga.support.checks import MAX_LENGTH, check_integer, check_names
from ga.support.files import import_module

_FUNCTION = (
    "module:function, or one of sphere, rastrigin, rosenbrock, ackley, griewank, step, quartic, foxholes."
)
_VARY = (
    "population-size, crossover-rate, mutation-rate or generation-gap; by default each in turn."
    " Also plan, or crowding-factor."
)
_PLAN = "elitist keeps the best member. In crowding, a child replaces the most similar of 3 members."
_MEASURES = {"online": "on-line", "offline": "off-line", "best": "best"}
_WIDEST_BOARD = 100  # that is drawn square by square


def minimize(
    context: typer.Context,
    function: Annotated[str, Argument(help=_FUNCTION)],
    bounds: Annotated[
        list[str] | None, Option(metavar="LOW,HIGH", help="One for all variables, or one for each.")
    ] = None,
    dimensions: Annotated[int | None, Option(help="Number of variables; 10 for a built-in function.")] = None,
    max_evaluations: Annotated[
        int | None, Option(help="With no other limit, 5,000 a variable, up to 200,000.")
    ] = None,
    max_generations: MaxGenerations = None,
    max_seconds: MaxSeconds = None,
    target: Annotated[float | None, Option(help="Stop at a value this good.")] = None,
    stall: Stall = None,
    population_size: Annotated[int | None, Option(help="Fix the size, which otherwise adapts.")] = None,
    selection: Selection = None,
    crossover: Annotated[
        str | None, flag("sbx, blend, uniform, one-point, two-point or n-point; for instance sbx:rate=0.8.")
    ] = None,
    mutation: Annotated[str | None, flag("polynomial, gaussian or reset; with --bits, bit-flip.")] = None,
    survival: Survival = None,
    bits: Annotated[int | None, Option(help="Code each variable in this many bits.")] = None,
    gray: Annotated[bool, Option("--gray", help="With --bits, use Gray code.")] = False,
    maximize: Annotated[bool, Option("--maximize", help="Seek the highest value.")] = False,
    vectorized: Annotated[bool, Option("--vectorized", help="The function takes one point a row.")] = False,
    noisy: Annotated[bool, Option("--noisy", help="Score the best points again, and average.")] = False,
    nan: Annotated[str, Option(metavar="raise|worst", help="What to make of a NaN value.")] = "raise",
    workers: Annotated[str, Option(help="Processes, -1 for one a core, or a Dask address.")] = "1",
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
    from ga.optimize import OPTIONS
    from ga.support.parallel import parse_workers

    if plot and checkpoint and plot.resolve() == checkpoint.resolve():
        raise ValueError("--checkpoint and --plot must be different files")
    check_plot(plot, force)
    if gray and bits is None:
        raise ValueError("--gray needs --bits")
    # Most flags are options of `ga.minimize`, under the same names.
    options = {name: value for name, value in context.params.items() if name in OPTIONS}
    options |= read_operators(selection=selection, crossover=crossover, mutation=mutation, survival=survival)
    options |= {
        "bounds": None,
        "vectorized": vectorized or ":" not in function,
        "workers": parse_workers(workers),
        "label": function,
        "progress_bar": sys.stderr.isatty(),
    }

    def search() -> "ga.Result":
        with contextlib.redirect_stdout(sys.stderr):  # what the function prints is not a result
            objective, pairs = _read_problem(function, list(map(_read_pair, bounds or [])), dimensions)
            genome = pairs if bits is None else ga.Coded(pairs, bits, gray=gray)
            return (ga.maximize if maximize else ga.minimize)(objective, genome, **options)

    def save_chart(result: "ga.Result") -> None:
        if plot:
            check_output(plot, force)  # it may have appeared during the run
            result.history.chart(function).save(plot)

    conclude(search, [_print_json if as_json else _print_minimum, save_chart], checkpoint)


def _read_pair(text: str) -> tuple[float, float]:
    try:
        low, high = map(float, text.replace(":", ",").split(","))
    except ValueError:
        raise ValueError(f"--bounds takes LOW,HIGH, such as -5,5, not {text!r}") from None
    return low, high


def _read_problem(name: str, pairs: list[Any], dimensions: int | None) -> tuple[Any, list[Any]]:
    """Return the objective, and a pair of bounds for each variable."""
    if dimensions is not None:
        check_integer("--dimensions", dimensions, 1, MAX_LENGTH)
    if len(pairs) > 1 and dimensions not in (None, len(pairs)):
        raise ValueError(f"--dimensions is {dimensions}, but there are {len(pairs)} --bounds")
    if ":" in name:
        if not pairs:
            raise ValueError("your own function needs --bounds LOW,HIGH, and --dimensions if it has several")
        objective = _import_function(name)
        usual = 1
    else:
        check_names("function", [name], ga.functions.BUILT_IN)
        objective, limit, usual = ga.functions.BUILT_IN[name]
        pairs = pairs or [(-limit, limit)]
    return objective, pairs if len(pairs) > 1 else pairs * (dimensions or usual)


def _import_function(name: str) -> Any:
    """Import `module:function` or `path.py:function`. A file in the working folder comes before a package."""
    source, _, attribute = name.rpartition(":")
    folder = Path(source).parent.resolve()
    module = f"{source}.py" if Path(f"{source}.py").is_file() else source
    members = vars(_call_users(import_module, f"importing {source}", folder, module))
    check_names("function", [attribute], [key for key in members if callable(members[key])])
    return functools.partial(_call_users, members[attribute], name, folder)


def _call_users(function: Any, name: str, folder: Path, argument: Any) -> Any:
    """Call the user's code, and report an exception in one line, with its place in their folder."""
    try:
        return function(argument)
    except Exception as error:
        place = ""
        for frame in traceback.extract_tb(error.__traceback__)[1:]:
            if (file := Path(frame.filename)).is_relative_to(folder):
                place = f" ({file.name}, line {frame.lineno})"
        raise ValueError(f"{name} raised {type(error).__name__}: {error}{place}") from error


def _print_json(result: "ga.Result", whole: bool = False) -> None:
    value = int(result.fun) if whole else result.fun if math.isfinite(result.fun) else None
    fields = {
        name: getattr(result, name) for name in ("nfev", "nit", "success", "reason", "message", "method")
    }
    print(json.dumps({"x": result.x.tolist(), "fun": value, **fields}))


def _print_minimum(result: "ga.Result") -> None:
    console = terminal.results()
    if console.is_terminal:
        console.print(result.history.chart())
    console.print(f"value        {result.fun:.10g}")
    console.print("x           ", *(f"{value:.10g}" for value in result.x), soft_wrap=True)
    console.print(f"evaluations  {result.nfev:,} in {result.nit:,} generations")
    console.print(f"method       {result.method}")
    console.print(f"ended        {result.message}")


def queens(
    n: Annotated[int, Argument(help="The number of queens, and the side of the board.")],
    preset: Annotated[
        str, Option(metavar="default|textbook", help="textbook is the classic set-up for eight queens.")
    ] = "default",
    max_seconds: MaxSeconds = None,
    seed: Seed = None,
    as_json: Json = False,
) -> None:
    """Place N queens so that none checks another, and draw the board."""
    options: Any = {
        "preset": preset,
        "seed": seed,
        "max_seconds": max_seconds,
        "progress_bar": sys.stderr.isatty(),
    }
    output: Any = functools.partial(_print_json, whole=True) if as_json else _print_board
    if not conclude(lambda: ga.queens.solve(n, **options), [output], None).success:
        raise typer.Exit(1)


def _print_board(result: "ga.Result") -> None:
    from ga.support.charts import Chart, Series

    console = terminal.results()
    side = len(result.x)
    if side in ga.queens.UNSOLVABLE:
        console.print(result.message)
        return
    if side <= min(_WIDEST_BOARD, console.width // 2):
        console.print(ga.queens.draw(result.x))
    else:
        console.print(Chart([Series(range(side), result.x, scatter=True)], equal_axes=True, height=24))
    console.print("rows         " + " ".join(map(str, result.x)), soft_wrap=not console.is_terminal)
    console.print(f"evaluations  {result.nfev:,} in {result.nit:,} generations")
    console.print("ended       ", "solved" if result.success else f"penalty {result.fun:g}; {result.message}")


def dejong(
    function: Annotated[str, Argument(help="F1, F2, F3, F4 or F5.")] = "F1",
    vary: Annotated[str | None, Option(help=_VARY)] = None,
    values: Annotated[str | None, Option(help="The values for --vary, separated by commas.")] = None,
    plan: Annotated[str, Option(metavar="simple|elitist|crowding", help=_PLAN)] = "simple",
    runs: Annotated[int, Option(help="Runs to average at each value.")] = 10,
    evaluations: Annotated[int, Option(min=1, help="Evaluations in each run.")] = 6000,
    gray: Annotated[bool, Option("--gray", help="Use Gray code.")] = False,
    seed: Seed = None,
    as_json: Json = False,
    plot: Plot = None,
    force: Force = False,
) -> None:
    """Vary the simple GA's settings on De Jong's functions.

    The others stay as in his plan R1: 50 members, crossover 1, mutation 0.001, generation gap 1.
    Each figure is the mean over the runs ± their standard deviation.
    """
    check_plot(plot, force)
    check_names("function", [name := function.upper()], ga.dejong.PROBLEMS)
    if values and not vary:
        raise ValueError("--values needs --vary")
    tried = [read_value(word.strip()) for word in values.lower().split(",")] if values else []
    options: Any = {"runs": runs, "seed": seed, "evaluations": evaluations, "gray": gray, "plan": plan}
    with terminal.progress().status("running"):
        studies = {
            parameter: list(ga.dejong.vary(ga.dejong.PROBLEMS[name], parameter, tried, **options))
            for parameter in ([vary.replace("-", "_")] if vary else ga.dejong.VALUES)
        }
    rows = [
        {"parameter": parameter, "value": each.value}
        | {key: getattr(each, key)[-1] for key in _MEASURES}
        | {f"{key}_spread": each.spread[key][-1] for key in _MEASURES}
        for parameter, study in studies.items()
        for each in study
    ]
    charts = [
        _study_chart(name, *study, measure) for study in studies.items() for measure in ("online", "offline")
    ]
    if as_json:
        print(json.dumps({"function": name, **options, "results": rows}))
    else:
        terminal.results().print(*charts[1::2], _study_table(rows))
    if plot:
        from ga.support.charts import save_charts

        check_output(plot, force)  # it may have appeared during the runs
        save_charts(charts, plot, columns=2)


def _study_table(rows: list[Any]) -> Any:
    from rich.table import Column, Table

    table = Table(
        "parameter", *(Column(head, justify="right") for head in ("value", *_MEASURES.values())), box=None
    )
    for row in rows:
        figures = (f"{row[key]:.4g} ± {row[f'{key}_spread']:.2g}" for key in _MEASURES)
        table.add_row(row["parameter"].replace("_", " "), str(row["value"]), *figures)
    return table


def _study_chart(name: str, parameter: str, study: list["ga.dejong.Performance"], measure: str) -> Any:
    from ga.support.charts import Chart, Series

    log_y = all(getattr(each, measure).min() > 0 for each in study)
    series = []
    for each in study:
        mean = getattr(each, measure)
        spread = each.spread[measure]
        low = (mean - spread).clip(mean / 10) if log_y else mean - spread  # a log scale has no zero
        series.append(Series(each.evaluations, mean, str(each.value), band=(low, mean + spread)))
    title = f"{name} by {parameter.replace('_', ' ')}"
    y_label = f"{_MEASURES[measure]} performance"
    return Chart(series, title=title, x_label="evaluations", y_label=y_label, log_y=log_y, height=9)


app = terminal.application("Genetic algorithms: minimise a function, route a tour, place queens.")
for command in (minimize, tsp, queens, dejong):
    app.command()(command)


def main() -> None:
    terminal.run(app)
