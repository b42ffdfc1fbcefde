"""Writing a file so that a failure or a kill leaves the earlier one whole, and importing a user's file."""

import errno
import importlib.util
import os
import secrets
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import BinaryIO, TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]


def check_writable(path: PathLike) -> None:
    """Raise `OSError` now if `path` could not be written after a long run."""
    with _naming(path):
        if not is_stream(path):
            draft = _draft_for(Path(path).resolve())
            draft.touch(exist_ok=False)  # not `tempfile`, which on Windows retries a refusal 2³¹ times
            draft.unlink()


def is_stream(path: PathLike) -> bool:
    """Say whether `path` is a pipe or a device, which is written to and holds nothing to lose."""
    target = Path(path)
    return target.is_fifo() or target.is_char_device()


@contextmanager
def replacing(path: PathLike, *, private: bool = False, overwrite: bool = True) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is complete and on disk.

    It keeps the permissions of the file that it replaces. A pipe or a device is written to directly.

    Parameters
    ----------
    private
        Let nobody but its owner read the file, from the first byte on.
    overwrite
        If false, raise `FileExistsError` rather than replace a file, even one that appears meanwhile.
    """
    with _naming(path):
        if is_stream(path):
            with Path(path).open("wb") as stream:
                yield stream
            return
        target = Path(path).resolve()
        draft = _draft_for(target)
        mode = 0o600 if private or target.exists() else 0o666
        try:
            with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            _inherit_access(draft, target, private)
            if not overwrite:
                target.touch(exist_ok=False)  # fails if the name is taken
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def _draft_for(target: Path) -> Path:
    if target.is_dir():
        raise IsADirectoryError(errno.EISDIR, "it is a folder")
    return target.with_name(f".{secrets.token_hex(6)}.part")


def _inherit_access(draft: Path, target: Path, private: bool) -> None:
    with suppress(OSError):  # there is no earlier file, or its file system has no permissions
        earlier = target.stat()
        mode = stat.S_IMODE(earlier.st_mode) & (0o700 if private else 0o777)
        if draft.stat().st_gid != earlier.st_gid:
            try:
                os.chown(draft, -1, earlier.st_gid)
            except OSError:
                mode &= ~0o070  # what one group was allowed does not pass to another
        draft.chmod(mode)


@contextmanager
def _naming(path: PathLike) -> Iterator[None]:
    """Put the file's name on the system's errors: that of a full disk has none."""
    try:
        yield
    except OSError as error:
        if error.strerror is None:
            raise
        named = type(error)(f"cannot write {path}: {error.strerror}")
        named.errno = error.errno
        raise named from None


def import_module(module: str) -> ModuleType:
    """Import a module by its name, looking in the current folder last, or by the path of its file."""
    if not module.endswith(".py"):
        package = module.partition(".")[0]
        if package not in sys.modules and not importlib.util.find_spec(package):
            sys.path.append(str(Path.cwd()))
        return importlib.import_module(module)
    if not (file := Path(module).resolve()).is_file():
        raise ImportError(f"there is no file {module!r}")
    if str(file.parent) not in sys.path[:1]:
        sys.path.insert(0, str(file.parent))  # as Python does for a script
    imported = importlib.import_module(file.stem)
    if Path(getattr(imported, "__file__", None) or "").resolve() != file:
        raise ImportError(f"another module is already named {file.stem!r}, so rename the file")
    return imported
