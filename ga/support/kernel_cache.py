"""Where compiled kernels are kept between runs. A fault here costs a compilation, and never the run."""

import functools
import hashlib
import pickle
import re
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import numba
import platformdirs
from numba.core import caching, serialize

_IMPORT = re.compile(r"^(?:from ([\w.]+) import (\([^)]*\)|.*)|import ([\w.]+))", re.MULTILINE)


class _Locator(caching.UserProvidedCacheLocator):  # type: ignore[misc]
    """Offers one folder and does not probe it, as numba would with `tempfile`, which can spin on Windows."""

    def __init__(self, function: Callable[..., Any], source: str) -> None:
        super().__init__(function, source)
        self._folder = _cache_folder(function.__module__) / self.get_suitable_cache_subpath(source)

    @classmethod
    def from_function(cls, function: Callable[..., Any], source: str) -> Self:
        return cls(function, source)

    def get_cache_path(self) -> str:
        return str(self._folder)

    def ensure_cache_path(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)


class _Checksummed(caching.CompileResultCacheImpl):  # type: ignore[misc]
    """Stores a checksum with the machine code, since damaged code would crash the process."""

    _locator_classes = (_Locator,)

    def reduce(self, compiled: Any) -> tuple[int, bytes]:
        code = serialize.dumps(super().reduce(compiled))
        return zlib.crc32(code), code

    def rebuild(self, context: Any, stored: tuple[int, bytes]) -> Any:
        checksum, code = stored
        return super().rebuild(context, pickle.loads(code)) if zlib.crc32(code) == checksum else None


class KernelCache(caching.FunctionCache):  # type: ignore[misc]
    """numba's cache of one function, in which what cannot be read or written is simply missing."""

    _impl_class = _Checksummed

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # saving reads the index too
            super().save_overload(signature, compiled)


@functools.cache
def _cache_folder(module: str) -> Path:
    """Name a folder after all the source that a module's kernels can see.

    numba checks only a kernel's own file, and would keep stale copies of what it calls in others.
    """
    path = Path(sys.modules[module].__file__ or "")
    digest = hashlib.sha256(repr(numba.config.BOUNDSCHECK).encode())
    for source in sorted(_visible_sources(path, root=path.parents[module.count(".")])):
        digest.update(source.read_bytes())
    return Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("holland-lcs"), digest.hexdigest()[:16])


def _visible_sources(path: Path, root: Path) -> set[Path]:
    found, pending = {path}, [path]
    while pending:
        fresh = _imported_sources(pending.pop(), root) - found
        found |= fresh
        pending += fresh
    return found


@functools.cache
def _imported_sources(path: Path, root: Path) -> frozenset[Path]:
    modules = []
    for package, names, module in _IMPORT.findall(path.read_text(encoding="utf-8")):
        modules += [package or module, *(f"{package}.{name}" for name in re.findall(r"\w+", names))]
    files = (root / f"{name.replace('.', '/')}.py" for name in modules if name.startswith(("ga.", "lcs.")))
    return frozenset(file for file in files if file.is_file())
