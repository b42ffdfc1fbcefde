"""Time `lcs.XCS` and the default agent beside xcsf 1.5, on one thread.

    python benchmarks/versus_xcsf.py [trial] [solve] [trials-20] [trials-37] [trials-70] [--seeds N]

The first three parts run by default. xcsf needs some minutes a seed for `trials-37`, and up to an hour
for `trials-70`. Both sides are driven through Gymnasium. Only learning is timed, as CPU time, and the
same check tells when either has solved a task.
"""

import argparse
import math
import time
from functools import partial
from statistics import median

import numpy as np
import xcsf
from classic import Maze, Multiplexer, greedy
from ga_tables import print_row, verdict

import lcs

# By bits: N, P#, the trials to time, and the trials between two checks.
MULTIPLEXERS = {
    20: (2_000, 0.5, 25_000, 1_000),
    37: (5_000, 0.65, 40_000, 10_000),
    70: (20_000, 0.8, 25_000, 50_000),
}
MOST_CHECKS = 150


class Peer:
    """xcsf with the verbs of our agents."""

    def __init__(self, task, seed):
        self._env, self.steps = task.make(), 0
        self._env.reset(seed=seed)
        if isinstance(task, Multiplexer):
            size, wildcards, *_ = MULTIPLEXERS[task.bits]
            self._inputs, self._unit = np.array([0.0, 1.0]), 1
            settings = {
                **{"pop_size": size, "e0": 0.01, "theta_sub": 100, "set_subsumption": True, "p_explore": 1.0},
                "ea": {"select_type": "tournament", "select_size": 0.4, "theta_ea": 25, "subsumption": True},
                "condition": {"type": "ternary", "args": {"bits": 1, "p_dontcare": wildcards}},
                "prediction": {"type": "constant"},
            }
        else:
            self._inputs, self._unit = np.array([0.1, 0.3, 0.9]), 1_000  # it reads these as 00, 01 and 11
            settings = {
                **{"pop_size": 3_000, "e0": 0.001, "gamma": 0.95},
                "ea": {"select_type": "roulette", "theta_ea": 50},
                "condition": {"type": "ternary", "args": {"bits": 2}},
                "prediction": {"type": "rls_linear"},
            }
        self._system = xcsf.XCS(
            **{"x_dim": self._env.observation_space.shape[0], "y_dim": 1, "action": {"type": "integer"}},
            **{"n_actions": int(self._env.action_space.n), "omp_num_threads": 1, "random_state": seed + 1},
            **{"pop_init": False, "beta": 0.2, "alpha": 0.1, "nu": 5},
            **settings,
        )

    def learn(self, steps):
        system, env, last = self._system, self._env, self.steps + steps
        while self.steps < last:
            system.init_trial()
            seen, over = env.reset()[0], False
            while not over:
                system.init_step()
                state = self._inputs[seen]  # xcsf keeps a pointer to it until `update`
                seen, reward, terminated, truncated, _ = env.step(system.decision(state, True))
                system.update(reward / self._unit, terminated)
                system.end_step()
                over, self.steps = terminated or truncated, self.steps + 1
            system.end_trial()

    def predict(self, observations):
        return self._system.predict(self._inputs[observations], cover=np.zeros(1)).argmax(axis=1), None


def our_xcs(task, seed):
    """Ours with the peer's settings. xcsf adapts its mutation rate, so we leave ours at its default."""
    size, wildcards, *_ = MULTIPLEXERS[task.bits]
    subsumption = {"set_subsumption": True, "subsumption_age": 100}
    return lcs.XCS(
        task.make(), seed=seed, population_size=size, wildcard_rate=wildcards, exploration=1.0, **subsumption
    )


def default_agent(task, seed):
    return lcs.ClassifierSystem(task.make(), seed=seed)


def seconds(agent, steps):
    start = time.process_time()
    agent.learn(steps)
    return time.process_time() - start


def cost_to_solve(make, task, stride, seeds):
    """Return the median seconds and the median steps."""
    make(task, 0).learn(1_000)  # compiles
    costs = []
    for seed in seeds:
        agent, spent, cost = make(task, seed), 0.0, (math.inf, math.inf)
        for _ in range(MOST_CHECKS):
            spent += seconds(agent, stride)
            if task.is_solved(greedy(agent)):
                cost = spent, agent.steps
                break
        costs.append(cost)
    return [median(column) for column in zip(*costs, strict=True)]


def report(what, ours, theirs, form, least):
    ratio = theirs / ours
    figures = ("unsolved" if figure == math.inf else form.format(figure) for figure in (ours, theirs))
    print_row(what, *figures, f"{ratio:.1f}×", f"≥ {least}×", verdict(ratio >= least))


def trial(_):
    """The two take turns, so that a change in the machine's speed falls on both."""
    our_xcs(Multiplexer(20), 0).learn(1_000)
    for bits, (_, _, trials, _) in MULTIPLEXERS.items():
        agents = [make(Multiplexer(bits), 0) for make in (our_xcs, Peer)]
        costs = np.sum([[seconds(agent, trials // 5) for agent in agents] for _ in range(5)], axis=0)
        what = f"`lcs.XCS`, multiplexer {bits}: a trial, over the first {trials:,}"
        report(what, *(costs / trials * 1e6), "{:,.1f} µs", 15)


def trials(bits, seeds):
    ours, theirs = (
        cost_to_solve(make, Multiplexer(bits), MULTIPLEXERS[bits][3], seeds)[1] for make in (our_xcs, Peer)
    )
    report(f"`lcs.XCS`, multiplexer {bits}: trials to solve", ours, theirs, "{:,.0f}", 1)


def solve(seeds):
    for task in (Multiplexer(20), Maze("Maze5"), Maze("Maze6")):
        ours, theirs = (cost_to_solve(make, task, 1_000, seeds)[0] for make in (default_agent, Peer))
        report(f"Default agent, {task.name}: time to solve", ours, theirs, "{:.2f} s", 10)


if __name__ == "__main__":
    parts = {"trial": trial, "solve": solve} | {
        f"trials-{bits}": partial(trials, bits) for bits in MULTIPLEXERS
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    print_row("What", "Ours", "xcsf", "Ratio", "Target", "")
    print_row(*["---"] * 6)
    for part in arguments.parts or list(parts)[:3]:
        parts[part](range(arguments.seeds))
