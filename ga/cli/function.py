"""A user's function, named on the command line. Its faults are reported in a line."""

import importlib
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ga.support.checks import check_names


def import_function(name: str) -> Callable[[Any], Any]:
    """Import `module:function`, looking in the working folder first, or `path.py:function`."""
    source, _, attribute = name.rpartition(":")
    folder, module = (Path(source).parent, Path(source).stem) if source.endswith(".py") else (Path(), source)
    sys.path.insert(0, str(folder.resolve()))
    members = vars(_Blamed(importlib.import_module, f"importing {source}")(module))
    check_names("function", [attribute], [key for key in members if callable(members[key])])
    return _Blamed(members[attribute], name)


@dataclass(frozen=True)
class _Blamed:
    function: Callable[[Any], Any]
    name: str

    def __call__(self, argument: Any) -> Any:
        try:
            return self.function(argument)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)[1:]
            theirs = [frame for frame in frames if Path(frame.filename).is_relative_to(sys.path[0])]
            place = f" ({Path(theirs[-1].filename).name}, line {theirs[-1].lineno})" if theirs else ""
            raise ValueError(f"{self.name} raised {type(error).__name__}: {error}{place}") from error
