"""`ga dejong`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ga.cli.options import Force, Json, Plot, Seed, check_output, check_plot
from ga.support import terminal
from ga.support.checks import check_names

if TYPE_CHECKING:
    from ga.dejong import Performance
    from ga.support.charts import Chart

_MEASURES = {"online": "on-line", "offline": "off-line", "best": "best"}
_VARY = "population-size, crossover-rate, mutation-rate or generation-gap; by default each in turn."
_VARY += " Also plan, or crowding-factor."
_PLAN = "elitist keeps the best member. In crowding, a child replaces the most similar of 3 members."
_DASHES = ["-", "--", ":", "-.", (0, (8, 2)), (0, (4, 1, 1, 1, 1, 1))]


def dejong(
    function: Annotated[str, typer.Argument(help="F1, F2, F3, F4 or F5.")] = "F1",
    vary: Annotated[str | None, typer.Option(help=_VARY)] = None,
    values: Annotated[str | None, typer.Option(help="The values for --vary, separated by commas.")] = None,
    plan: Annotated[str, typer.Option(metavar="simple|elitist|crowding", help=_PLAN)] = "simple",
    runs: Annotated[int, typer.Option(help="Runs to average at each value.")] = 10,
    evaluations: Annotated[int, typer.Option(min=1, help="Evaluations in each run.")] = 6000,
    gray: Annotated[bool, typer.Option("--gray", help="Use Gray code.")] = False,
    seed: Seed = None,
    as_json: Json = False,
    plot: Plot = None,
    force: Force = False,
) -> None:
    """Vary the simple GA's settings on De Jong's functions.

    The others stay as in his plan R1: 50 members, crossover 1, mutation 0.001, generation gap 1.
    Each figure is the mean over the runs ± their standard deviation.
    """
    from ga import dejong as bed

    check_plot(plot, force)
    check_names("function", [name := function.upper()], bed.PROBLEMS)
    if values and not vary:
        raise ValueError("--values needs --vary")
    options: dict[str, Any] = {
        "runs": runs,
        "seed": seed,
        "evaluations": evaluations,
        "gray": gray,
        "plan": plan,
    }
    with terminal.progress().status("running"):
        studies = {
            parameter: list(bed.vary(bed.PROBLEMS[name], parameter, _values(values, parameter), **options))
            for parameter in ([vary.replace("-", "_")] if vary else bed.VALUES)
        }
    if as_json:
        print(json.dumps({"function": name, **options, "results": _rows(studies)}))
    else:
        _print(name, studies)
    if plot:
        check_output(plot, force)  # it may have appeared during the runs
        _save(name, studies, plot)


def _save(name: str, studies: dict[str, list["Performance"]], path: Path) -> None:
    """Save the charts, with dashes that tell the curves apart in print."""
    import matplotlib as mpl
    from matplotlib.rcsetup import cycler

    from ga.support.charts import save_charts

    charts = [_chart(name, *study, measure) for study in studies.items() for measure in ("online", "offline")]
    colours = [f"tab:{colour}" for colour in ("blue", "orange", "green", "red", "purple", "brown")]
    with mpl.rc_context({"axes.prop_cycle": cycler(color=colours, linestyle=_DASHES)}):
        save_charts(charts, path, columns=2)


def _values(text: str | None, parameter: str) -> list[Any]:
    if text and parameter == "plan":
        return [word.strip().lower() for word in text.split(",")]
    try:
        return (
            [int(word) if word.strip().isdigit() else float(word) for word in text.split(",")] if text else []
        )
    except ValueError:
        raise ValueError(f"--values takes numbers separated by commas, not {text!r}") from None


def _rows(studies: dict[str, list["Performance"]]) -> list[dict[str, Any]]:
    return [
        {"parameter": parameter, "value": each.value}
        | {key: getattr(each, key)[-1] for key in _MEASURES}
        | {f"{key}_spread": each.spread[key][-1] for key in _MEASURES}
        for parameter, study in studies.items()
        for each in study
    ]


def _print(name: str, studies: dict[str, list["Performance"]]) -> None:
    from rich.table import Column, Table

    console = terminal.results()
    for parameter, study in studies.items():
        console.print(_chart(name, parameter, study, "offline"))
    table = Table(
        "parameter", *(Column(head, justify="right") for head in ("value", *_MEASURES.values())), box=None
    )
    for row in _rows(studies):
        figures = (f"{row[key]:.4g} ± {row[f'{key}_spread']:.2g}" for key in _MEASURES)
        table.add_row(row["parameter"].replace("_", " "), str(row["value"]), *figures)
    console.print(table)


def _chart(name: str, parameter: str, study: list["Performance"], measure: str) -> "Chart":
    from ga.support.charts import Chart, Series

    log_y, series = all(getattr(each, measure).min() > 0 for each in study), []
    for each in study:
        mean, spread = getattr(each, measure), each.spread[measure]
        low = (mean - spread).clip(mean / 10) if log_y else mean - spread  # a log scale has no zero
        series.append(Series(each.evaluations, mean, str(each.value), band=(low, mean + spread)))
    return Chart(
        series,
        title=f"{name} by {parameter.replace('_', ' ')}",
        x_label="evaluations",
        y_label=f"{_MEASURES[measure]} performance",
        log_y=log_y,
        height=9,
    )
