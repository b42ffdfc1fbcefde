"""Keeping linear algebra on one thread.

On matrices as small as the search's, BLAS threads only wait for each other, and on a busy machine that makes
a run 30 times as slow. The objective still gets all of them.
"""

import functools
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from threadpoolctl import ThreadpoolController


@contextmanager
def one_thread() -> Iterator[None]:
    libraries = _libraries("scipy.linalg" in sys.modules)
    limited = [(library, count) for library in libraries if (count := library.get_num_threads()) != 1]
    try:
        for library, _ in limited:
            library.set_num_threads(1)
        yield
    finally:
        for library, count in limited:
            library.set_num_threads(count)


@functools.cache
def _libraries(with_scipy: bool) -> Any:
    """Find the libraries, and do so again once SciPy has loaded its own."""
    return ThreadpoolController().select(user_api="blas").lib_controllers
