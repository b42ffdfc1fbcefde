"""The one place where Python becomes machine code."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

from ga.support.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])
Result = TypeVar("Result")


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
    return cast(Function, register_jitable(_nrt=False, forceinline=True, error_model="numpy")(function))


def shared_inner_kernel(function: Function) -> Function:
    """As `inner_kernel`, for a function that is too large or too seldom run to copy into its callers."""
    return cast(Function, register_jitable(_nrt=False, error_model="numpy")(function))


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
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    if not numba.config.DISABLE_JIT:
        compiled._cache = KernelCache(function)
    return cast(Function, compiled)
