"""The one place where Python becomes machine code."""

import functools
import hashlib
import pickle
import re
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic, NamedTuple, Self, TypeVar, cast

import numba
import numpy as np
import platformdirs
from numba import types
from numba.core import caching, cgutils, serialize
from numba.core.registry import cpu_target
from numba.extending import (
    NativeValue,
    intrinsic,
    lower_builtin,
    models,
    register_jitable,
    register_model,
    type_callable,
    typeof_impl,
    unbox,
)

Function = TypeVar("Function", bound=Callable[..., Any])
Result = TypeVar("Result")
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that allocates nothing, and so needs no reference counts.

    It may index and slice its arrays, but not create, return or slice-assign one. Without the
    counting, passing a named tuple of arrays to another kernel is nearly free.
    """
    return _compile(function, _nrt=False)


def inlined_kernel(function: Function) -> Function:
    """Compile a small `kernel` into the body of each caller."""
    return _compile(function, _nrt=False, forceinline=True)


def inner_kernel(function: Function) -> Function:
    """Compile a function into the body of each `kernel` that calls it. Python calls it uncompiled.

    It needs no entry from Python, which for a large named tuple takes longer to compile than its body.
    """
    return cast(Function, register_jitable(_nrt=False, forceinline=True, **_OPTIONS)(function))


def shared_inner_kernel(function: Function) -> Function:
    """As `inner_kernel`, for a function that is too large or too seldom run to copy into its callers."""
    return cast(Function, register_jitable(_nrt=False, **_OPTIONS)(function))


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
    compiled = numba.njit(nogil=True, **_OPTIONS, **options)(function)
    if not numba.config.DISABLE_JIT:
        compiled._cache = KernelCache(function)
    return cast(Function, compiled)


# Handing a kernel many arrays for the price of one number.
#
# numba converts each array of a named tuple on every call from Python, at about 0.1 µs apiece. That is
# most of a step of a small task. `Held` converts them once, and passes the address of the result.


Contents = TypeVar("Contents")


class _Kind(NamedTuple):
    type: Any
    size: int  # in bytes
    entries: dict[Any, Any]  # the compiled entry of each kernel that has taken it


_KINDS: dict[Any, _Kind] = {}


class Held(int, Generic[Contents]):
    """A tuple of arrays and numbers, in the form that kernels use. It keeps the arrays alive."""

    contents: Contents
    kind: _Kind
    _converted: Any

    def __new__(cls, contents: Contents) -> "Held[Contents]":
        shape = _shape(contents)
        if shape not in _KINDS:
            kind = numba.typeof(contents)
            context = cpu_target.target_context
            _KINDS[shape] = _Kind(_HeldType(kind), context.get_abi_sizeof(context.get_value_type(kind)), {})
        converted = np.zeros(_KINDS[shape].size // 8 + 1, np.int64)
        held = super().__new__(cls, converted.ctypes.data)
        held.contents = contents
        held.kind = _KINDS[shape]
        held._converted = converted
        if not numba.config.DISABLE_JIT:
            _convert(contents, int(held))
        return held


def _shape(value: Any) -> Any:
    """Tell apart what numba gives different types, far sooner than `numba.typeof` does."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.c_contiguous, value.flags.writeable
    return (type(value), *map(_shape, value)) if isinstance(value, tuple) else type(value)


def contents_of(held: Held[Contents]) -> Contents:
    """Return what is held. A kernel may call this."""
    return held.contents


def bind_held(function: Callable[..., Result], held: Held[Any], *rest: Any) -> Callable[..., Result]:
    """As `bind`, for a kernel whose first argument is held. `rest` holds an example of each other one."""
    if numba.config.DISABLE_JIT:
        return functools.partial(function, held)
    if function not in held.kind.entries:
        held.kind.entries[function] = bind(function, held, rest=rest).func  # type: ignore[attr-defined]
    return functools.partial(held.kind.entries[function], held)


class _HeldType(types.Type):  # type: ignore[misc]
    def __init__(self, contents: Any) -> None:
        self.contents = contents
        super().__init__(f"Held({contents})")

    @property
    def key(self) -> Any:
        return self.contents

    @property
    def mangling_args(self) -> Any:
        return "Held", (self.contents,)


def _unbox(kind: Any, value: Any, context: Any) -> Any:
    return NativeValue(context.pyapi.long_as_voidptr(value))


def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    pointer = context.get_value_type(signature.return_type).as_pointer()
    return builder.load(builder.bitcast(arguments[0], pointer))


def _store(typing: Any, contents: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[0], builder.inttoptr(arguments[1], arguments[0].type.as_pointer()))
        return context.get_dummy_value()

    return types.void(contents, types.int64), emit


store = intrinsic(_store)
register_model(_HeldType)(lambda manager, kind: models.PrimitiveModel(manager, kind, cgutils.voidptr_t))
unbox(_HeldType)(_unbox)
typeof_impl.register(Held)(lambda held, context: held.kind.type)
type_callable(contents_of)(lambda context: lambda held: held.contents)
lower_builtin(contents_of, _HeldType)(_load)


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
    root = path.parents[module.count(".") + (path.stem == "__init__")]
    for source in sorted(_visible_sources(path, root)):
        digest.update(source.read_bytes())
    return Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("holland-lcs"), digest.hexdigest()[:16])


def _visible_sources(path: Path, root: Path) -> set[Path]:
    found = {path}
    pending = [path]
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
    stems = [name.replace(".", "/") for name in modules if name.startswith(("ga.", "lcs."))]
    files = (root / f"{stem}{ending}" for stem in stems for ending in (".py", "/__init__.py"))
    return frozenset(file for file in files if file.is_file())


@kernel
def _convert(contents: Any, address: int) -> None:
    store(contents, address)
