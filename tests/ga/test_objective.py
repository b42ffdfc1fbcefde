import os
import signal

import numpy as np
import pytest

import ga
from ga.functions import rastrigin

BOX = [(-5, 5)] * 3


@pytest.mark.parametrize("vectorized", [False, True])
def test_any_number_of_workers_gives_the_same_result_for_a_lambda(vectorized):
    options = {
        "constraints": lambda x: 1 - x[..., 0],
        "vectorized": vectorized,
        "max_evaluations": 150,
        "seed": 0,
    }
    one, two = (ga.minimize(lambda x: rastrigin(x), BOX, workers=count, **options) for count in (1, 2))
    assert np.array_equal(one.x, two.x)
    assert np.array_equal(one.history.table, two.history.table)


def test_workers_give_the_same_front():
    one, two = (
        ga.pareto(lambda x: (x[0], rastrigin(x)), BOX, max_evaluations=200, workers=count, seed=0)
        for count in (1, 2)
    )
    assert np.array_equal(one.fun, two.fun)


def test_workers_are_other_processes_and_their_errors_arrive():
    assert ga.minimize(lambda x: os.getpid(), BOX, workers=2, max_generations=0).fun != os.getpid()
    with pytest.raises(ZeroDivisionError):
        ga.minimize(lambda x: 1 / 0, BOX, workers=2)


def test_workers_do_not_replay_a_noisy_objectives_generator():
    rng = np.random.default_rng(0)
    options = {"survival": ga.Generational(), "population_size": 16, "max_generations": 3, "seed": 0}
    result = ga.minimize(lambda x: rng.normal(), BOX, noisy=True, workers=2, **options)
    assert len(np.unique(result.history.worst)) == 4  # a replayed generator gives each generation the same


def test_a_crashed_worker_is_reported():
    with pytest.raises(ChildProcessError, match="a worker process failed"):
        ga.minimize(lambda x: os._exit(1), BOX, workers=2)


def test_a_dask_cluster_gives_the_same_result_though_a_worker_is_killed(tmp_path):
    distributed = pytest.importorskip("distributed")
    bounds, options = [(-5, 5)] * 200, {"max_generations": 5, "population_size": 24, "seed": 0}
    armed, fired, driver = tmp_path / "armed", tmp_path / "fired", os.getpid()

    def objective(x):
        assert os.getpid() != driver
        try:
            armed.rename(fired)  # succeeds in one worker only
        except FileNotFoundError:
            return rastrigin(x)
        os.kill(os.getpid(), signal.SIGKILL)

    def arm(result):
        if result.nit == 2:
            armed.touch()

    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, local_directory=tmp_path
    )
    with cluster:
        result = ga.minimize(objective, bounds, workers=cluster.scheduler_address, callback=arm, **options)
    assert fired.exists()
    assert np.array_equal(result.history.table, ga.minimize(rastrigin, bounds, **options).history.table)
