"""How a run is carried out, as opposed to what it searches for."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ga.support.checks import check_number
from ga.support.files import PathLike, check_writable


@dataclass(frozen=True, kw_only=True)
class Conduct:
    """See `ga.minimize` for each field."""

    vectorized: bool = False
    constraints: Any = None
    workers: int | str = 1
    callback: Callable[[Any], Any] | None = None
    progress_bar: bool = False
    checkpoint: PathLike | None = None
    checkpoint_seconds: float = 10.0
    resume: bool = False

    def __post_init__(self) -> None:
        check_number("checkpoint_seconds", self.checkpoint_seconds, 0)
        if self.callback is not None:
            _check_callback(self.callback)
        if self.checkpoint is not None:
            check_writable(self.checkpoint)
            if self.saved() and not self.resume:
                raise FileExistsError(
                    f"{self.checkpoint} exists: resume the run in it, or choose another file"
                )
        elif self.resume:
            raise ValueError("resume needs a checkpoint file")

    def saved(self) -> Path | None:
        """Return the checkpoint if there is one on disk."""
        return (
            Path(self.checkpoint) if self.checkpoint is not None and Path(self.checkpoint).exists() else None
        )


def _check_callback(callback: Any) -> None:
    if not callable(callback):
        raise ValueError(f"callback must be a function, not {callback!r}")
    try:
        inspect.signature(callback).bind(None)
    except TypeError:
        raise ValueError("callback must take one argument: the result so far, whose x is the best") from None
    except ValueError:  # a built-in function need not tell its signature
        pass
