"""Handing a kernel many arrays for the price of one number.

numba converts each array of a named tuple on every call from Python, at about 0.1 µs apiece. That is
most of a step of a small task. `Held` converts them once, and passes the address of the result.
"""

import functools
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import NativeValue, intrinsic, models, overload, register_model, typeof_impl, unbox

from ga.support.compiled import bind, kernel

Contents = TypeVar("Contents")
Result = TypeVar("Result")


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
            kind, context = numba.typeof(contents), cpu_target.target_context
            _KINDS[shape] = _Kind(_HeldType(kind), context.get_abi_sizeof(context.get_value_type(kind)), {})
        converted = np.zeros(_KINDS[shape].size // 8 + 1, np.int64)
        held = super().__new__(cls, converted.ctypes.data)
        held.contents, held.kind, held._converted = contents, _KINDS[shape], converted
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


def _load(typing: Any, held: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(builder.bitcast(arguments[0], context.get_value_type(held.contents).as_pointer()))

    return held.contents(held), emit


def _store(typing: Any, contents: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[0], builder.inttoptr(arguments[1], arguments[0].type.as_pointer()))
        return context.get_dummy_value()

    return types.void(contents, types.int64), emit


load, store = intrinsic(_load), intrinsic(_store)
register_model(_HeldType)(lambda manager, kind: models.PrimitiveModel(manager, kind, cgutils.voidptr_t))
unbox(_HeldType)(_unbox)
typeof_impl.register(Held)(lambda held, context: held.kind.type)
# numba's own inlining would drop later writes to the arrays as dead code, so LLVM does it.
overload(contents_of, jit_options={"forceinline": True, "_nrt": False})(lambda held: lambda held: load(held))


@kernel
def _convert(contents: Any, address: int) -> None:
    store(contents, address)
