"""`ga tsp`."""

import difflib
import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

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
    read_operator,
    read_operators,
)
from ga.support import terminal

if TYPE_CHECKING:
    from ga.tsp import Problem, Route


def tsp(
    file: Annotated[
        Path | None,
        typer.Argument(help="A TSPLIB file, a table of cities, a distance matrix or an edge list."),
    ] = None,
    random: Annotated[int | None, typer.Option(metavar="N", help="Route N random cities instead.")] = None,
    open_path: Annotated[bool, typer.Option("--open", help="Do not return to the first city.")] = False,
    start: Annotated[str | None, typer.Option(metavar="NAME", help="The first city.")] = None,
    end: Annotated[str | None, typer.Option(metavar="NAME", help="The last city, of an open path.")] = None,
    crossover: Annotated[
        str | None, flag("eax, the default; or order, pmx, cycle or cut-and-crossfill, for the textbook GA.")
    ] = None,
    selection: Selection = None,
    mutation: Annotated[
        str | None, flag("inversion, swap, insert or scramble; for instance swap:rate=0.5.")
    ] = None,
    survival: Survival = None,
    population_size: Annotated[
        int | None, typer.Option(help="More tours take longer, and do better.")
    ] = None,
    max_seconds: MaxSeconds = None,
    max_generations: MaxGenerations = None,
    target: Annotated[float | None, typer.Option(help="Stop at a tour this short.")] = None,
    stall: Stall = None,
    workers: Annotated[int, typer.Option(help="Threads; -1 is one a core.")] = -1,
    form: Annotated[
        str | None,
        typer.Option(metavar="cities|matrix|edges|one-way", help="What the table holds, if in doubt."),
    ] = None,
    columns: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="Headings of the coordinates, or of a road's ends and length."),
    ] = None,
    name_column: Annotated[
        str | None, typer.Option(metavar="HEADING|N", help="The column that names the cities.")
    ] = None,
    geographic: Annotated[
        bool, typer.Option("--geographic", help="The coordinates are latitude and longitude.")
    ] = False,
    decimal: Annotated[str | None, typer.Option(metavar=".|,", help="The table's decimal mark.")] = None,
    encoding: Annotated[str, typer.Option(help="The file's text encoding.")] = "utf-8",
    checkpoint: Checkpoint = None,
    resume: Resume = False,
    out: Annotated[
        Path | None, typer.Option(help="Save a TSPLIB tour file, or JSON if it ends in .json.")
    ] = None,
    seed: Seed = None,
    as_json: Json = False,
    plot: Plot = None,
    force: Force = False,
) -> None:
    """Find a short tour through the cities in a file.

    Naming any operator but eax runs the textbook GA, which does badly beyond a few dozen cities.
    """
    if (file is None) == (random is None):
        raise ValueError("give either a file of cities or --random N")
    if random is not None and checkpoint and seed is None:
        raise ValueError("--random with --checkpoint needs --seed, to make the same cities again")
    paths = [path.resolve() for path in (file, checkpoint, out, plot) if path]
    if len(set(paths)) < len(paths):
        raise ValueError("the input, --checkpoint, --out and --plot must all be different files")
    check_output(out, force)
    check_plot(plot, force)

    from ga.tsp import Problem, Route, load, solve

    operators = read_operators(selection=selection, mutation=mutation, survival=survival)
    if crossover:
        operators["crossover"] = (
            "eax" if crossover.lower() == "eax" else read_operator("crossover", crossover)
        )
    if file:
        problem = load(
            file,
            form=form,
            columns=columns.split(",") if columns else (),
            name_column=name_column,
            geographic=geographic,
            decimal=decimal,
            encoding=encoding,
        )
    else:
        problem = Problem.random(random or 0, seed)
    if plot:
        problem.check_drawable()
    search = functools.partial(
        solve,
        problem,
        closed=False if open_path else None,
        start=_city_named(start, problem),
        end=_city_named(end, problem),
        **operators,
        population_size=population_size,
        max_seconds=max_seconds,
        max_generations=max_generations,
        target=target,
        stall=stall,
        workers=workers,
        checkpoint=checkpoint,
        resume=resume,
        seed=seed,
        progress_bar=sys.stderr.isatty(),
    )
    outputs = [functools.partial(_print, as_json)]
    outputs += [
        functools.partial(_save, how, path, force)
        for how, path in ((Route.save, out), (Route.plot, plot))
        if path
    ]
    conclude(search, outputs, checkpoint)


def _city_named(name: str | None, problem: "Problem") -> int | None:
    """Find a city by its name, in any letter case if that leaves no doubt."""
    if name is None:
        return None
    names = list(map(str, problem.names))
    matches = [city for city, label in enumerate(names) if label == name]
    matches = matches or [city for city, label in enumerate(names) if label.casefold() == name.casefold()]
    if len(matches) > 1:
        raise ValueError(f"{name!r} could be any of {len(matches)} cities")
    if not matches:
        nearest = difflib.get_close_matches(name, names, n=1)
        hint = f"did you mean {nearest[0]!r}?" if nearest else f"the first is {names[0]!r}"
        raise ValueError(f"no city is named {name!r}; {hint}")
    return matches[0]


def _save(write: Callable[..., None], path: Path, force: bool, route: "Route") -> None:
    check_output(path, force)  # it may have appeared during the run
    write(route, path)


def _print(as_json: bool, route: "Route") -> None:
    if as_json:
        print(route.to_json())
        return
    console = terminal.results()
    say = functools.partial(console.print, soft_wrap=not console.is_terminal)
    say("tour   " if route.closed else "path   ", " -> ".join(map(str, route.names)))
    if console.is_terminal and route.problem.positions is not None:
        route.plot()
    say(f"length  {route.length:.12g}{' km' if route.problem.geographic else ''}")
    say(f"method  {route.method}")
    say(f"ended   after {route.nit:,} generations: {route.message}")
