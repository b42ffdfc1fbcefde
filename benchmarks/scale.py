"""Time each verb and command on a usual input, and on inputs ten times the usual size.

python benchmarks/scale.py [verbs] [commands] [long]
"""

import dataclasses
import resource
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import gymnasium
import numpy as np
from ga_tables import print_row
from speed import seconds

import lcs


class Wide(gymnasium.Env):
    """Each of 20 situations wants one of 100 actions."""

    observation_space, action_space = gymnasium.spaces.Discrete(20), gymnasium.spaces.Discrete(100)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.situation = int(self.np_random.random() * 20)
        return self.situation, {}

    def step(self, action):
        return self.situation, float(action == self.situation * 37 % 100), True, False, {}


class Chase(gymnasium.Env):
    """A mark on the first layer of a grid is paid for reaching one on the second."""

    action_space, moves = gymnasium.spaces.Discrete(4), np.array([[0, 1], [1, 0], [0, -1], [-1, 0]])

    def __init__(self, side):
        self.side, self.observation_space = side, gymnasium.spaces.Box(0, 1, (side, side, 4), bool)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.places, self.steps = self.np_random.integers(self.side, size=(2, 2)), 0
        return self.observe(), {}

    def step(self, action):
        self.places[0], self.steps = (
            (self.places[0] + self.moves[action]).clip(0, self.side - 1),
            self.steps + 1,
        )
        is_caught = bool((self.places[0] == self.places[1]).all())
        return self.observe(), float(is_caught), is_caught, self.steps == 200, {}

    def observe(self):
        grid = np.zeros(self.observation_space.shape, bool)
        grid[*self.places.T, [0, 1]] = True
        return grid


def ours(name, **arguments):
    return lambda: gymnasium.make(f"envs:lcs/{name}-v0", **arguments)


def guards(count):
    return [f"if lab > {25 + number / 10} then lab heater = cool" for number in range(count)]


def crowded(agent, rules):
    """Repeat an agent's rules until there are this many."""
    policy, picks = agent.policy, np.arange(rules) % len(agent.policy)
    columns = {name: getattr(policy, name)[picks] for name in ("conditions", "offers", "bids", "weights")}
    statistics = {name: column[picks] for name, column in policy.statistics.items()}
    return lcs.Agent(
        dataclasses.replace(policy, statistics=statistics, **columns), agent.recipe, agent.history
    )


CASES = {
    "CartPole": (lambda: gymnasium.make("CartPole-v1"), {}, 50_000),
    "Room for 50,000 rules": (
        lambda: gymnasium.make("CartPole-v1"),
        {"population_size": 50_000, "tax": 0, "births": 512},
        50_000,
    ),
    "1,034 input bits": (ours("Multiplexer", bits=1034), {}, 20_000),
    "100 actions": (Wide, {}, 50_000),
    "100,000-step episodes": (lambda: gymnasium.make("Pendulum-v1", max_episode_steps=100_000), {}, 500_000),
    "3 rooms": (ours("Rooms"), {}, 50_000),
    "30 rooms": (ours("Rooms", rooms=30), {}, 50_000),
    "3 rooms, 3 guards": (ours("Rooms"), {"guards": guards(3)}, 50_000),
    "3 rooms, 30 guards": (ours("Rooms"), {"guards": guards(30)}, 50_000),
    "T-maze of 10, with memory": (ours("TMaze", length=10), {"memory": "auto"}, 50_000),
    "T-maze of 100, with memory": (ours("TMaze", length=100), {"memory": "auto"}, 50_000),
    "Grid of 400 numbers": (lambda: Chase(10), {}, 50_000),
    "Grid of 4,096 numbers": (lambda: Chase(32), {}, 50_000),
}


def measure(name):
    """Return a row of the table of verbs. It runs in a process of its own, for its peak memory."""
    make, options, steps = CASES[name]
    lcs.ClassifierSystem("CartPole-v1", seed=0).learn(8_000).compact(steps=10_000)  # loads the kernels
    agent = lcs.ClassifierSystem(env := make(), seed=0, **options)
    learn = seconds(agent.learn, steps) / steps
    batch = np.array([env.reset(seed=seed)[0] for seed in range(2_000)])
    agent.predict(batch)
    one = seconds(lambda: [agent.predict(row) for row in batch]) / len(batch)
    many = seconds(agent.predict, batch) / len(batch)
    episodes = max(1, 20_000 // agent.history.longest)
    played = lcs.evaluate(agent, episodes=episodes, seed=0).lengths.sum()
    evaluate = seconds(lcs.evaluate, agent, episodes=episodes, seed=0) / played
    with tempfile.TemporaryDirectory() as folder:
        files = [seconds(verb, Path(folder, "agent.lcs")) for verb in (agent.save, lcs.load)]
    costs = [f"{cost * 1e6:.1f} µs" for cost in (learn, one, many, evaluate)]
    costs += [f"{cost:.2g} s" for cost in (*files, seconds(agent.compact, steps=200_000))]
    return name, f"{steps:,}", f"{len(agent.rules):,}", *costs, peak_memory()


def peak_memory():
    return f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f} MB"


def verbs():
    timed = (
        "`learn`, a step",
        "`predict`",
        "In a batch",
        "`evaluate`, a step",
        "`save`",
        "`load`",
        "`compact`",
    )
    print_row("Input", "Steps", "Rules", *timed, "Peak memory")
    print_row(*["---"] * 11)
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for row in pool.map(measure, CASES):
            print_row(*row)


def commands():
    agent = lcs.ClassifierSystem("CartPole-v1", seed=0).learn(50_000)
    lines = ["rules", "rules --json", "explain --step 3", "eval --episodes 10", "play --delay 0", "graph"]
    lines += ["graph exceptions", "plot", "plot policy", "export --force --out policy.py"]
    print_row("Command, piped", f"{len(agent.rules):,} rules", "50,000 rules")
    print_row(*["---"] * 3)
    with tempfile.TemporaryDirectory() as folder:
        agent.save(Path(folder, "usual.lcs"))
        crowded(agent, 50_000).save(Path(folder, "large.lcs"))

        def run(line, file):
            verb, *rest = line.split()
            return seconds(
                subprocess.run, ["lcs", verb, file, *rest], cwd=folder, capture_output=True, check=True
            )

        for line in lines:
            costs = (min(run(line, file), run(line, file)) for file in ("usual.lcs", "large.lcs"))
            print_row(f"`lcs {line}`", *(f"{cost:.2f} s" for cost in costs))


def long():
    print_row("Steps of the 11-multiplexer", "`learn`, a step", "Peak memory", "Accuracy")
    print_row(*["---"] * 4)
    agent = lcs.ClassifierSystem(gymnasium.make("envs:lcs/Multiplexer-v0", bits=11), seed=0)
    for steps in (1_000_000, 4_000_000, 5_000_000):
        cost = seconds(agent.learn, steps) / steps
        accuracy = lcs.evaluate(agent, episodes=10_000, seed=0).mean
        print_row(f"{agent.steps:,}", f"{cost * 1e6:.1f} µs", peak_memory(), f"{accuracy:.2%}")


if __name__ == "__main__":
    parts = {"long": long, "verbs": verbs, "commands": commands}  # `long` first, for its peak memory
    for part in sys.argv[1:] or parts:
        parts[part]()
        print()
