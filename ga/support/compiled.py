"""The one place where Python becomes machine code, and where that code is cached."""

import functools
import hashlib
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs

Function = TypeVar("Function", bound=Callable[..., Any])
Result = TypeVar("Result")

_IMPORT = re.compile(r"^(?:from ([\w.]+) import (\([^)]*\)|.*)|import ([\w.]+))", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile a function that allocates nothing, and so needs no reference counts.

    It may index and slice its arrays, but not create, return or slice-assign one. Without the
    counting, passing a named tuple of arrays to another kernel is nearly free.
    """
    return _compile(function, _nrt=False)


def inlined_kernel(function: Function) -> Function:
    """Compile a small `kernel` into the body of each caller."""
    return _compile(function, _nrt=False, forceinline=True)


def allocating_kernel(function: Function) -> Function:
    """Compile a function that creates arrays. It may call a `kernel`, but not the reverse."""
    return _compile(function, _nrt=True)


def bind(
    function: Callable[..., Result], *arguments: Any, rest: tuple[Any, ...] = ()
) -> Callable[..., Result]:
    """Fix a kernel's first arguments, and skip numba's type dispatch on every later call.

    `rest` holds an example of each remaining argument. Nothing checks later calls against the
    examples, so leave only numbers unbound.
    """
    if numba.config.DISABLE_JIT:
        return functools.partial(function, *arguments)
    signature = tuple(numba.typeof(argument) for argument in (*arguments, *rest))
    return functools.partial(cast(Any, function).compile(signature), *arguments)


def _compile(function: Function, **options: bool) -> Function:
    folder = _cache_folder(function.__module__)
    # numba reads CACHE_DIR as it decorates, so other users of numba never see our value.
    theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, folder
    try:
        decorate = numba.njit(
            cache=bool(folder), nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options
        )
        return cast(Function, decorate(function))
    finally:
        numba.config.CACHE_DIR = theirs


@functools.cache
def _cache_folder(module: str) -> str:
    """Name a writable folder after all the source that a module's kernels can see, or return "".

    numba checks only a kernel's own file, and would keep stale copies of what it calls in others.
    """
    path = Path(sys.modules[module].__file__ or "")
    digest = hashlib.sha256(repr(numba.config.BOUNDSCHECK).encode())
    for source in sorted(_visible_sources(path, root=path.parents[module.count(".")])):
        digest.update(source.read_bytes())
    base = numba.config.CACHE_DIR or platformdirs.user_cache_dir("holland-lcs")
    folder = Path(base, digest.hexdigest()[:16])
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return ""
    return str(folder) if os.access(folder, os.W_OK) else ""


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
