"""What only a process of its own can show: its pipes, and what its death leaves behind."""

import os
import signal
import subprocess
import sys

import pytest

COMMAND = """
import warnings
from ga.support import terminal

app = terminal.application("")

@app.command()
def main():
    warnings.warn("\\x1b[33mWARN: look out\\x1b[0m")
    terminal.results().print("a \\u2264 b")

terminal.run(app)
"""
PARENT = """
import time, joblib
from ga.support.parallel import worker_pool

def wait():
    print("working", flush=True)
    time.sleep(30)

with worker_pool(2) as pool:
    pool(joblib.delayed(wait)() for _ in range(2))
"""


def test_a_pipe_gets_no_colour_codes_and_any_character():
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run([sys.executable, "-c", COMMAND], env=environment, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("a \\u2264 b\n", "warning: look out\n")


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_workers_end_with_their_parent():
    with subprocess.Popen([sys.executable, "-c", PARENT], stdout=subprocess.PIPE, text=True) as parent:
        assert "working" in parent.stdout.readline()
        parent.kill()
        parent.communicate(timeout=15)  # the pipe closes only when the last worker has gone
    assert parent.returncode == -signal.SIGKILL
