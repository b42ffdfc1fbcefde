"""Where parallel work runs: in local processes, or on a Dask cluster."""

import signal
from collections.abc import Callable, Iterator
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from typing import Any

import joblib

from ga.support.checks import check_integer

MAX_WORKERS = 1024


@contextmanager
def worker_pool(workers: int | str, **options: Any) -> Iterator[Any]:
    """Yield a `joblib.Parallel`, built with `options`.

    `workers` is a number of processes, -1 for one a core, or the address of a Dask scheduler.
    """
    if isinstance(workers, str):
        with _client(workers) as client, joblib.parallel_config("dask", client=client) as config:
            # With one thread left on the cluster, joblib would do the work in this process instead.
            threads = config["backend"].effective_n_jobs
            config["backend"].effective_n_jobs = lambda n_jobs: max(threads(n_jobs), 2)
            _report_lost_tasks(config["backend"])
            yield joblib.Parallel(n_jobs=-1, **options)
    else:
        if workers != -1:
            check_integer("workers, unless -1 or a Dask address,", workers, 1, MAX_WORKERS)
        try:
            # Ctrl-C reaches every process of the terminal. Ours handles it, and joblib ends the workers.
            deaf = {"initializer": signal.signal, "initargs": (signal.SIGINT, signal.SIG_IGN)}
            with joblib.Parallel(n_jobs=workers, **deaf, **options) as pool:
                yield pool
        except BrokenProcessPool as error:
            raise ChildProcessError(f"a worker process failed: {str(error).splitlines()[0]}") from error


def parse_workers(text: str) -> int | str:
    """Read a command line's `--workers`: a number or an address."""
    return int(text) if text.lstrip("-").isdigit() else text


def _report_lost_tasks(backend: Any) -> None:
    """Make joblib raise for a task that Dask gave up on, where it would wait for ever."""
    submit = backend.submit

    def watched(func: Any, callback: Callable[[Any], None]) -> Any:
        future = submit(func, callback)
        future.add_done_callback(lambda done: callback(done.exception()) if done.exception() else None)
        return future

    backend.submit = watched


def _client(address: str) -> Any:
    if ":" not in address:
        raise ValueError(
            f"workers must be a number or a Dask address such as tcp://host:8786, not {address!r}"
        )
    try:
        from distributed import Client
    except ImportError:
        raise ImportError("a Dask cluster needs dask: pip install 'holland-lcs[dask]'") from None
    return Client(address, timeout=10)  # type: ignore[no-untyped-call]
