"""`ga tsp`."""

import sys
from collections.abc import Callable
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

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
        Argument(help="A TSPLIB file, a table of cities, a distance matrix or an edge list."),
    ] = None,
    random: Annotated[int | None, Option(metavar="N", help="Route N random cities instead.")] = None,
    open_path: Annotated[bool, Option("--open", help="Do not return to the first city.")] = False,
    start: Annotated[str | None, Option(metavar="NAME", help="The first city.")] = None,
    end: Annotated[str | None, Option(metavar="NAME", help="The last city, of an open path.")] = None,
    crossover: Annotated[
        str | None, flag("eax, the default; or order, pmx, cycle or cut-and-crossfill, for the textbook GA.")
    ] = None,
    selection: Selection = None,
    mutation: Annotated[
        str | None, flag("inversion, swap, insert or scramble; for instance swap:rate=0.5.")
    ] = None,
    survival: Survival = None,
    population_size: Annotated[int | None, Option(help="More tours take longer, and do better.")] = None,
    max_seconds: MaxSeconds = None,
    max_generations: MaxGenerations = None,
    target: Annotated[float | None, Option(help="Stop at a tour this short.")] = None,
    stall: Stall = None,
    workers: Annotated[int, Option(help="Threads; -1 is one a core.")] = -1,
    form: Annotated[
        str | None,
        Option(metavar="cities|matrix|edges|one-way", help="What the table holds, if in doubt."),
    ] = None,
    columns: Annotated[
        str | None,
        Option(metavar="A,B", help="Headings of the coordinates, or of a road's ends and length."),
    ] = None,
    name_column: Annotated[
        str | None, Option(metavar="HEADING|N", help="The column that names the cities.")
    ] = None,
    geographic: Annotated[
        bool, Option("--geographic", help="The coordinates are latitude and longitude.")
    ] = False,
    decimal: Annotated[str | None, Option(metavar=".|,", help="The table's decimal mark.")] = None,
    encoding: Annotated[str, Option(help="The file's text encoding.")] = "utf-8",
    checkpoint: Checkpoint = None,
    resume: Resume = False,
    out: Annotated[Path | None, Option(help="Save a TSPLIB tour file, or JSON if it ends in .json.")] = None,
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
    search = partial(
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

    def save(write: Callable[..., None], path: Path | None, route: Route) -> None:
        if path:
            check_output(path, force)  # it may have appeared during the run
            write(route, path)

    outputs = partial(_print, as_json), partial(save, Route.save, out), partial(save, Route.plot, plot)
    conclude(search, outputs, checkpoint)


def _city_named(name: str | None, problem: "Problem") -> int | None:
    """Find a city by its name, in any letter case if that leaves no doubt."""
    if name is None:
        return None
    names = list(map(str, problem.names))
    fold = str if name in names else str.casefold
    matches = [city for city, label in enumerate(names) if fold(label) == fold(name)]
    if len(matches) != 1:
        nearest = get_close_matches(name, names, cutoff=0)
        raise ValueError(f"{len(matches)} cities are named {name!r}; the nearest names are {nearest}")
    return matches[0]


def _print(as_json: bool, route: "Route") -> None:
    if as_json:
        print(route.to_json())
        return
    console = terminal.results()
    say = partial(console.print, soft_wrap=not console.is_terminal)
    say("tour   " if route.closed else "path   ", " -> ".join(map(str, route.names)))
    if console.is_terminal and route.problem.positions is not None:
        route.plot()
    say(f"length  {route.length:.12g}{' km' if route.problem.geographic else ''}")
    say(f"method  {route.method}")
    say(f"ended   after {route.nit:,} generations: {route.message}")
