"""The speed-up that two workers give a sweep and `ga.minimize`, and that two copies give `learn`.

    python benchmarks/parallel.py

It takes about three minutes, on a quiet machine with two free cores. Both workers are started before the
clock is, and that time is shown apart. A sweep and `ga.minimize` must give equal results either way. With
`--sleep`, the slow environments wait instead of computing.
"""

import argparse
import tempfile
import time
from functools import partial

import gymnasium
import numpy as np

import ga
import lcs
from lcs.sweep import run_sweep

TARGET, COPIES_TARGET = 1.7, 1.5
STEP_SECONDS = 0.001


def sweep(workers, scale):
    with tempfile.TemporaryDirectory() as folder:
        steps = max(1, int(600_000 * scale))
        result = run_sweep("CartPole-v1", steps=steps, seeds=4, episodes=10, folder=folder, workers=workers)
    if result.failures:
        raise SystemExit(result.failures[0].error)
    return [run.score for run in result.runs]


def pendulum(gains):
    """The cost of steering a pendulum with these gains: a simulation in plain Python."""
    stiffness, damping = gains.tolist()
    angle, speed, cost = 1.0, 0.0, 0.0
    for _ in range(100_000):
        torque = -stiffness * angle - damping * speed
        speed += 1e-4 * (torque + angle - angle**3 / 6)
        angle += 1e-4 * speed
        cost += 1e-4 * (angle * angle + 0.1 * torque * torque)
    return cost


def minimize(workers, scale):
    budget = max(40, int(1_000 * scale))
    result = ga.minimize(
        pendulum, [(1, 10)] * 2, seed=0, population_size=40, max_evaluations=budget, workers=workers
    )
    return np.append(result.x, result.fun).tolist()


class Slow(gymnasium.Wrapper):
    """An environment whose every step costs a millisecond more."""

    def __init__(self, env, sleeps):
        super().__init__(env)
        self._sleeps = sleeps

    def step(self, action):
        if self._sleeps:
            time.sleep(STEP_SECONDS)
        else:
            end = time.process_time() + STEP_SECONDS
            while time.process_time() < end:
                pass
        return super().step(action)


def steps_a_second(name, copies, steps, sleeps):
    """Time a whole `learn`, with its trials and any ladder. One copy is an ordinary environment."""
    slow = partial(Slow, sleeps=sleeps)
    env = (
        slow(gymnasium.make(name))
        if copies == 1
        else gymnasium.make_vec(name, copies, "async", wrappers=[slow])
    )
    agent, start = lcs.ClassifierSystem(env, seed=0), time.perf_counter()
    rate = agent.learn(steps).steps / (time.perf_counter() - start)
    env.close()
    return rate


def compare_copies(scale, sleeps):
    print(f"\n| `learn`, at 1 ms a step | 1 copy | 2 copies | Speed-up (target {COPIES_TARGET}) |")
    print("|---|---|---|---|")
    for name in ("CartPole-v1", "Taxi-v4", "Pendulum-v1"):
        lcs.ClassifierSystem(gymnasium.make_vec(name, 2), seed=0).learn(12_000)  # compiles
        one, two = (steps_a_second(name, copies, max(100, 20_000 * scale), sleeps) for copies in (1, 2))
        print(f"| {name} | {one:,.0f} steps/s | {two:,.0f} steps/s | {two / one:.2f}× |", flush=True)


def timed(work, workers, scale):
    start = time.perf_counter()
    result = work(workers, scale)
    return time.perf_counter() - start, result


def compare_workers(scale):
    print(f"| Work | 1 worker | 2 workers | Speed-up (target {TARGET}) | Warm-up of 2 workers |")
    print("|---|---|---|---|---|")
    for name, work in (("`run_sweep`, CartPole, 4 seeds", sweep), ("`ga.minimize`, a simulation", minimize)):
        work(1, 0.002)  # compiles
        warm_up, _ = timed(work, 2, 0.002)
        (one, expected), (two, found) = timed(work, 1, scale), timed(work, 2, scale)
        if found != expected:
            raise SystemExit(f"{name}: two workers gave another result than one")
        print(f"| {name} | {one:.1f} s | {two:.1f} s | {one / two:.2f}× | {warm_up:.1f} s |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the amount of work")
    parser.add_argument("--only", choices=["workers", "copies"], help="make one of the two tables")
    parser.add_argument("--sleep", action="store_true", help="let the slow environments sleep")
    options = parser.parse_args()
    if options.only != "copies":
        compare_workers(options.scale)
    if options.only != "workers":
        compare_copies(options.scale, options.sleep)


if __name__ == "__main__":
    main()
