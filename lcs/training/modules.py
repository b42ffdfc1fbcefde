"""Importing the module that registers an environment, and knowing which modules the user has chosen.

Importing runs code, so a file's word is not enough. When an agent is saved with a module that the user
chose, a note in the user's state folder records the module's name and where it lies.
"""

import hashlib
import importlib
import importlib.util
import sys
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

import platformdirs

OURS = "envs"


def import_module(module: str) -> ModuleType:
    """Import a module by its name, looking in the current folder last, or by the path of its file."""
    if not module.endswith(".py"):
        if _installed(module) is None and (here := str(Path.cwd())) not in sys.path:
            sys.path.append(here)
        return importlib.import_module(module)
    if not (file := Path(module).resolve()).is_file():
        raise ImportError(f"there is no file {module!r}")
    if str(file.parent) not in sys.path[:1]:
        sys.path.insert(0, str(file.parent))  # as Python does for a script
    if (
        Path(getattr(imported := importlib.import_module(file.stem), "__file__", None) or "").resolve()
        != file
    ):
        raise ImportError(f"another module is already named {file.stem!r}, so rename the file")
    return imported


def is_trusted(module: str) -> bool:
    """Say whether the module is running already, is our own, or was noted by `trust` where it now lies."""
    if module in sys.modules:
        return True
    if module == OURS and _place(module) == Path(__file__).resolve().parents[2] / OURS:
        return True
    with suppress(OSError):
        return (note := _note(module)) is not None and note.exists()
    return False


def trust(module: str) -> None:
    """Note that the user chose this module. If the note cannot be written, they are asked again."""
    with suppress(OSError):
        if module != OURS and (note := _note(module)) is not None:
            note.parent.mkdir(0o700, parents=True, exist_ok=True)
            note.write_text(f"{module}\n{_place(module)}\n", "utf-8", "backslashreplace")


def _note(module: str) -> Path | None:
    if (place := _place(module)) is None:
        return None
    name = Path(module).stem if module.endswith(".py") else module
    digest = hashlib.sha256(ascii((name, str(place))).encode()).hexdigest()
    return platformdirs.user_state_path("holland-lcs") / "modules" / digest


def _place(module: str) -> Path | None:
    """Find the file or the top package that `import_module` would run, without running anything."""
    if module.endswith(".py"):
        return Path(module).resolve()
    spec = _installed(module) or PathFinder.find_spec(module.partition(".")[0], [str(Path.cwd())])
    place = spec and next(iter(spec.submodule_search_locations or ()), spec.origin)
    return Path(place).resolve() if place else None


def _installed(module: str) -> ModuleSpec | None:
    try:
        return importlib.util.find_spec(module.partition(".")[0])
    except (ImportError, ValueError):
        return None
