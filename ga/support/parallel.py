"""Where parallel work runs: in local processes, or on a Dask cluster."""

import functools
import io
import multiprocessing
import os
import pickle
import random
import threading
import uuid
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from typing import Any

import cloudpickle  # type: ignore[import-untyped, unused-ignore]
import joblib
import numpy as np

from ga.support.checks import check_integer
from ga.support.terminal import ignore_ctrl_c

MAX_WORKERS = 1024
_PATIENCE = 10  # seconds to wait for a Dask scheduler, and for its first worker


@contextmanager
def worker_pool(workers: int | str, **options: Any) -> Iterator[Any]:
    """Yield a `joblib.Parallel`, built with `options`.

    `workers` is a number of processes, -1 for one a core, or the address of a Dask scheduler.
    """
    if isinstance(workers, str):
        with _client(workers) as client, joblib.parallel_config(_Cluster(client)):
            yield joblib.Parallel(n_jobs=-1, **options)
    else:
        if workers != -1:
            check_integer("workers, unless -1 or a Dask address,", workers, 1, MAX_WORKERS)
        try:
            setup = {"initializer": _start_worker, "initargs": (_lifeline()[0], warnings.formatwarning)}
            with joblib.Parallel(n_jobs=workers, **setup, **options) as pool:
                yield pool
        except BrokenProcessPool as error:
            raise ChildProcessError(f"a worker process failed: {str(error).splitlines()[0]}") from error


def parse_workers(text: str) -> int | str:
    """Read a command line's `--workers`: a number or an address."""
    return int(text) if text.lstrip("-").isdigit() else text


def reseeded(call: Callable[[], Any]) -> Callable[[], Any]:
    """Copy a call for a worker, with new random generators in place of those that it holds.

    A plain copy would carry the generators' state, and every task would draw the same noise.
    """
    _ReseedingPickler(file := io.BytesIO()).dump(call)
    copy = file.getvalue()
    return lambda: pickle.loads(copy)()


class _ReseedingPickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if type(value) is np.random.Generator:
            return np.random.default_rng, (int(value.integers(2**63)),)
        if type(value) is np.random.RandomState:
            return np.random.RandomState, (int(value.randint(2**31 - 1)),)
        if type(value) is random.Random:
            return random.Random, (value.getrandbits(64),)
        return super().reducer_override(value)


@functools.cache
def _lifeline() -> tuple[Any, Any]:
    """Make a pipe whose writing end stays with this process, and so closes however the process ends."""
    return multiprocessing.Pipe(duplex=False)


def _start_worker(lifeline: Any, format_warning: Any) -> None:
    ignore_ctrl_c()  # joblib ends the workers
    warnings.formatwarning = format_warning

    def end_with_parent() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()


class _Cluster(joblib.ParallelBackendBase):  # type: ignore[misc]
    """Gives joblib a Dask client's futures. Its own back end waits for ever on a task that Dask gave up."""

    supports_retrieve_callback = True

    def __init__(self, client: Any) -> None:
        super().__init__(nesting_level=0)
        self._client = client

    def effective_n_jobs(self, n_jobs: int) -> int:
        """Count the cluster's threads, and at least two: with one, joblib would work in this process."""
        if not self._client.nthreads():
            try:  # a task makes an adaptive cluster start a worker
                self._client.submit(int, pure=False).result(timeout=_PATIENCE)
            except TimeoutError:
                raise TimeoutError(f"the Dask cluster has no worker after {_PATIENCE} seconds") from None
        return max(sum(self._client.nthreads().values()), 2)

    def submit(self, func: Any, callback: Callable[[Any], None]) -> Any:
        future = self._client.submit(func, key=f"holland-lcs-{uuid.uuid4().hex}")
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, future: Any) -> Any:
        return future.result()


def _client(address: str) -> Any:
    if ":" not in address:
        raise ValueError(
            f"workers must be a number or a Dask address such as tcp://host:8786, not {address!r}"
        )
    try:
        from distributed import Client
    except ImportError:
        raise ImportError("a Dask cluster needs dask: pip install 'holland-lcs[dask]'") from None
    return Client(address, timeout=_PATIENCE)  # type: ignore[no-untyped-call]
