"""`ga dejong`."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ga.cli.options import Force, Json, Plot, Seed, check_plot
from ga.support import terminal
from ga.support.checks import check_names

if TYPE_CHECKING:
    from ga.dejong import Performance
    from ga.support.charts import Chart

_MEASURES = {"online": "on-line", "offline": "off-line", "best": "best"}
_VARY = "population-size, crossover-rate, mutation-rate or generation-gap; by default each in turn."


def dejong(
    function: Annotated[str, typer.Argument(help="F1, F2, F3, F4 or F5.")] = "F1",
    vary: Annotated[str | None, typer.Option(help=_VARY)] = None,
    values: Annotated[str | None, typer.Option(help="The values for --vary, separated by commas.")] = None,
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
    """
    from ga import dejong as bed
    from ga.support.charts import save_charts

    check_plot(plot, force)
    check_names("function", [name := function.upper()], bed.PROBLEMS)
    if values and not vary:
        raise ValueError("--values needs --vary")
    options: dict[str, Any] = {"runs": runs, "seed": seed, "evaluations": evaluations, "gray": gray}
    with terminal.progress().status("running"):
        studies = {
            parameter: list(bed.vary(bed.PROBLEMS[name], parameter, _numbers(values), **options))
            for parameter in ([vary.replace("-", "_")] if vary else bed.VALUES)
        }
    if as_json:
        print(json.dumps({"function": name, **options, "results": _rows(studies)}))
    else:
        _print(name, studies)
    if plot:
        charts = [
            _chart(name, *study, measure) for study in studies.items() for measure in ("online", "offline")
        ]
        save_charts(charts, plot, columns=2)


def _numbers(text: str | None) -> list[float]:
    try:
        return (
            [int(word) if word.strip().isdigit() else float(word) for word in text.split(",")] if text else []
        )
    except ValueError:
        raise ValueError(f"--values takes numbers separated by commas, not {text!r}") from None


def _rows(studies: dict[str, list["Performance"]]) -> list[dict[str, Any]]:
    return [
        {"parameter": parameter, "value": each.value} | {key: getattr(each, key)[-1] for key in _MEASURES}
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
        table.add_row(
            row["parameter"].replace("_", " "), *(f"{row[key]:.4g}" for key in ("value", *_MEASURES))
        )
    console.print(table)


def _chart(name: str, parameter: str, study: list["Performance"], measure: str) -> "Chart":
    from ga.support.charts import Chart, Series

    series = [Series(each.evaluations, getattr(each, measure), f"{each.value:g}") for each in study]
    return Chart(
        series,
        title=f"{name} by {parameter.replace('_', ' ')}",
        x_label="evaluations",
        y_label=f"{_MEASURES[measure]} performance",
        log_y=all(getattr(each, measure).min() > 0 for each in study),
        height=9,
    )
