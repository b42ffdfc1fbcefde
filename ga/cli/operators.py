"""The textbook operators as flags, such as `--selection tournament:size=5`."""

import dataclasses
from typing import Annotated, Any, TypeAlias

import typer

from ga.support.checks import check_names

# Each flag's choices, and the names that they have in `ga`.
NAMES = {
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
    return typer.Option(metavar="NAME[:KEY=VALUE,...]", help=text)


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
    check_names(role, [name], NAMES[role])
    kind = getattr(ga, NAMES[role][name])
    fields = {field.name: field for field in dataclasses.fields(kind)}
    pairs = [setting.partition("=") for setting in rest.split(",") if setting]
    needed = {key for key, field in fields.items() if field.default is dataclasses.MISSING}
    if not all(equals for _, equals, _ in pairs) or needed - {key for key, _, _ in pairs}:
        form = ",".join(f"{key}=VALUE" for key in fields)
        raise ValueError(f"write --{role} {name}{':' * bool(form)}{form}, not {text!r}")
    check_names(f"setting of {name}", [key for key, _, _ in pairs], fields)
    return kind(**{key: _value(key, value) for key, _, value in pairs})


def _value(key: str, text: str) -> Any:
    if key == "scaling":
        return read_operator(key, text)
    try:
        return int(text) if text.isdigit() else float(text)
    except ValueError:
        return text  # a word, or something that the operator will refuse by name
