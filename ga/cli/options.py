"""What subcommands share: options, their checks, and how a run ends."""

import dataclasses
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import typer
from typer import Option

from ga.support import terminal
from ga.support.checks import check_names
from ga.support.files import check_writable

Seed: TypeAlias = Annotated[int | None, Option(min=0, help="Seed, for a run that can be repeated.")]
Json: TypeAlias = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Plot: TypeAlias = Annotated[Path | None, Option(help="Save a chart to this image (.png, .svg, .pdf).")]
MaxGenerations: TypeAlias = Annotated[int | None, Option(help="Stop after this many generations.")]
MaxSeconds: TypeAlias = Annotated[float | None, Option(help="Stop after this long.")]
Stall: TypeAlias = Annotated[int | None, Option(help="Stop after this many generations without progress.")]
Checkpoint: TypeAlias = Annotated[Path | None, Option(help="Save the run in this file as it goes.")]
Resume: TypeAlias = Annotated[bool, Option("--resume", help="Go on from the checkpoint, if it exists.")]
Force: TypeAlias = Annotated[bool, Option("--force", help="Replace an output file that exists.")]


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


# The textbook operators as flags, such as `--selection tournament:size=5`: each flag's choices, and their
# names in `ga`.
_OPERATOR_NAMES = {
    "selection": {
        "tournament": "Tournament",
        "roulette": "Roulette",
        "universal": "StochasticUniversal",
        "rank": "Rank",
        "best-two": "BestTwoOf",
    },
    "scaling": {"linear": "LinearScaling", "sigma": "SigmaTruncation", "window": "Window"},
    "crossover": {
        "sbx": "SBX",
        "blend": "Blend",
        "uniform": "Uniform",
        "one-point": "OnePoint",
        "two-point": "TwoPoint",
        "n-point": "NPoint",
        "order": "Order",
        "pmx": "PMX",
        "cycle": "Cycle",
        "cut-and-crossfill": "CutAndCrossfill",
    },
    "mutation": {
        "polynomial": "Polynomial",
        "gaussian": "Gaussian",
        "reset": "Reset",
        "bit-flip": "BitFlip",
        "inversion": "Inversion",
        "swap": "Swap",
        "insert": "Insert",
        "scramble": "Scramble",
    },
    "survival": {
        "generational": "Generational",
        "steady-state": "SteadyState",
        "plus": "Plus",
        "crowding": "Crowding",
    },
}


def flag(text: str) -> Any:
    return Option(metavar="NAME[:KEY=VALUE,...]", help=text)


Selection: TypeAlias = Annotated[
    str | None, flag("tournament, roulette, universal, rank or best-two. Any operator runs the textbook GA.")
]
Survival: TypeAlias = Annotated[
    str | None, flag("generational, steady-state, plus or crowding; for instance generational:elites=2.")
]


def read_operators(**flags: str | None) -> dict[str, Any]:
    """Return the operator for each role whose flag was given."""
    return {role: read_operator(role, text) for role, text in flags.items() if text is not None}


def read_operator(role: str, text: str) -> Any:
    import ga

    name, _, rest = text.strip().lower().partition(":")
    name = name.replace("_", "-")
    check_names(role, [name], _OPERATOR_NAMES[role])
    kind = getattr(ga, _OPERATOR_NAMES[role][name])
    fields = {field.name: field for field in dataclasses.fields(kind)}
    given = dict(setting.partition("=")[::2] for setting in rest.split(",") if setting)
    needed = {key for key, field in fields.items() if field.default is dataclasses.MISSING}
    if not all(given.values()) or needed - given.keys():
        form = ",".join(f"{key}=VALUE" for key in fields)
        raise ValueError(f"write --{role} {name}{':' * bool(form)}{form}, not {text!r}")
    check_names(f"setting of {name}", given, fields)
    return kind(
        **{
            key: read_operator(key, word) if key == "scaling" else read_value(word)
            for key, word in given.items()
        }
    )


def read_value(text: str) -> Any:
    """Return a number, or else the word itself, which its user will accept or refuse by name."""
    try:
        return int(text) if text.isdigit() else float(text)
    except ValueError:
        return text


def conclude(
    search: Callable[[], Any], outputs: Iterable[Callable[[Any], object]], checkpoint: Path | None
) -> Any:
    """Run the search, hand its result to each output, and return it.

    Every output gets the result, whatever stopped the run and whichever file cannot be saved. The first
    failure is raised after that.
    """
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
    return result
