import os
import signal
import subprocess
import sys
import time

import pytest

import lcs

pytestmark = pytest.mark.slow

SCRIPT = """
import gymnasium
from gymnasium.envs.classic_control import CartPoleEnv
from lcs.sweep import run_sweep

class Pole(CartPoleEnv):
    pass

gymnasium.register("Pole-v0", "__main__:Pole", max_episode_steps=200)
try:
    run_sweep("Pole-v0", steps=10**9, seeds=2, workers=2, checkpoint_seconds=0)
except KeyboardInterrupt:
    print("stopped")
"""


def test_results_do_not_depend_on_workers_or_checkpoints(sweep, scores):
    alone = sweep("alone", seeds=3, checkpoint_seconds=1e6)
    assert scores(sweep(seeds=3, workers=2)) == scores(alone)
    assert len({score.mean_return for score in scores(alone)}) == 3


def test_only_the_run_that_kills_its_worker_fails(sweep, trap):
    killer, bystander = sweep(env_args={"trap": [trap("die"), None]}, seeds=1, workers=2).runs
    assert "TerminatedWorkerError" in killer.error
    assert bystander.score == sweep("alone", seeds=1).runs[0].score


def test_ctrl_c_stops_the_workers_of_a_main_script_and_keeps_their_work(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "script.py"], cwd=tmp_path, process_group=0, **pipes) as script:
        try:
            deadline = time.monotonic() + 300
            while script.poll() is None and len(list(tmp_path.glob("sweep/*.lcs"))) < 2:
                assert time.monotonic() < deadline, "no checkpoints were written"
                time.sleep(0.05)
            os.killpg(script.pid, signal.SIGINT)
            output, errors = script.communicate(timeout=60)
        finally:
            script.kill()
    assert (output, errors) == ("stopped\n", "")
    assert [lcs.load(file).steps > 0 for file in tmp_path.glob("sweep/*.lcs")] == [True, True]


@pytest.fixture(scope="module")
def cluster():
    """Two workers on loopback. Dask replaces one that dies, and gives up on its task at once."""
    dask, distributed = pytest.importorskip("dask"), pytest.importorskip("distributed")
    private = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **private) as cluster,
    ):
        yield cluster


def test_a_dask_cluster_that_loses_a_worker_gives_the_same_results(sweep, trap, cluster, scores):
    folder = trap("die once")
    result = sweep(env_args={"trap": [folder, None]}, workers=cluster.scheduler_address)
    assert not (folder / "fault").exists()
    assert scores(result) == scores(sweep("alone")) * 2


def test_a_run_that_kills_dask_workers_fails_and_spares_the_client(sweep, trap, cluster):
    (run,) = sweep(env_args={"trap": trap("die")}, seeds=1, workers=cluster.scheduler_address).runs
    assert run.error.startswith("KilledWorker")
