"""The kinds of array that the parts exchange."""

import operator
from typing import Any, Self, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from ga.support.compiled import inner_kernel

Floats: TypeAlias = NDArray[np.float64]
Singles: TypeAlias = NDArray[np.float32]  # 64 entries for each word of a bitset
Ints: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.uint8]
Words: TypeAlias = NDArray[np.uint64]  # bitsets
Levels: TypeAlias = NDArray[np.uint16]  # messages: one level a field
Genes: TypeAlias = NDArray[np.uint32]  # conditions: one range of levels a field
Structs: TypeAlias = np.recarray[Any, Any]  # rows with named columns

_Void: Any = np.void  # which NumPy's stubs call final, though `np.record` is a subclass too


class Struct(_Void):  # type: ignore[misc]
    """Named numbers that kernels can change in place. A subclass declares each as an int or a float.

    Those that the constructor is not given start at 0.
    """

    def __init_subclass__(cls) -> None:
        cls._columns = np.dtype(list(cls.__annotations__.items()), align=True)
        for name in cls.__annotations__:
            write = lambda self, value, name=name: self.__setitem__(name, value)  # noqa: E731
            setattr(cls, name, property(operator.itemgetter(name), write))

    def __new__(cls, **values: float) -> Self:
        struct = np.zeros(1, np.dtype((cls, cls._columns)))[0]
        for name, value in values.items():
            struct[name] = value
        return cast(Self, struct)

    @classmethod
    def rows(cls, *shape: int) -> Structs:
        """Allocate an array of these structs."""
        return np.zeros(shape, cls._columns).view(np.recarray)


def plain_view(state: Any) -> NDArray[Any]:
    """View a struct, or an array of them, as 64-bit words. Any other array is returned as it is."""
    array = np.asarray(state.base if isinstance(state, Struct) else state)
    return array.view(np.int64) if array.dtype.names else array


def check_within(what: str, array: Any, low: Any, stop: Any) -> None:
    """Refuse loaded numbers of which any lies outside [low, stop)."""
    if not np.all(np.greater_equal(array, low) & np.less(array, stop)):
        raise ValueError(f"its {what} are out of range")


@inner_kernel
def copy_into(source: NDArray[Any], target: NDArray[Any]) -> None:
    """Do `target[: len(source)] = source`, which a kernel cannot."""
    for place in range(len(source)):
        target[place] = source[place]
