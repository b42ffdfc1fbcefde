"""Checks on arguments, and the limits on sizes. Each raises an error that names the cause."""

import difflib
import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import fields
from numbers import Integral, Real
from typing import Annotated, Any, TypeAlias, TypeVar, cast, get_args, get_origin

Options = TypeVar("Options")

MAX_LENGTH = 1_000_000  # genes in a genome
MAX_POPULATION = 1_000_000
MAX_DRAWS = 10_000  # rivals in a tournament, or children placed one by one
MAX_GENES = 50_000_000  # in a whole population

Probability: TypeAlias = Annotated[float, 0, 1]


class Checked:
    """A base for dataclasses. It checks each field of the type `Annotated[int or float, low, high]`."""

    def __post_init__(self) -> None:
        for field in fields(cast(Any, self)):
            if get_origin(field.type) is Annotated:
                kind, *limits = get_args(field.type)
                value = getattr(self, field.name)
                if value is not None or not isinstance(None, kind):
                    check: Any = check_integer if issubclass(int, kind) else check_number
                    check(field.name, value, *limits)


def check_integer(name: str, value: Any, low: int, high: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise ValueError(f"{name} must be an integer{_span(low, high)}, not {value!r}")


def check_number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> None:
    if not isinstance(value, Real) or not (math.isfinite(value) and low <= float(value) <= high):
        raise ValueError(f"{name} must be a finite number{_span(low, high)}, not {value!r}")


def check_names(kind: str, names: Iterable[str], known: Collection[str]) -> None:
    """Refuse a name that is not known, and suggest the nearest one."""
    for name in names:
        if name not in known:
            nearest = difflib.get_close_matches(str(name), known, n=1)
            hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(known)}"
            raise ValueError(f"unknown {kind} {name!r}; {hint}")


def from_options(kind: type[Options], options: Mapping[str, Any]) -> Options:
    """Build a dataclass, which checks itself, from those of the options that are its fields."""
    names = [field.name for field in fields(cast(Any, kind))]
    return kind(**{name: options[name] for name in names if name in options})


def _span(low: float, high: float) -> str:
    if high < math.inf:
        return f" from {low:,} to {high:,}"
    return f" of at least {low:,}" if low > -math.inf else ""
