"""Time each verb and command on a usual input, and on inputs ten times the usual size.

python benchmarks/scale.py [verbs] [commands] [long]
"""

import dataclasses
import resource
import subprocess
import sys
import tempfile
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
    "1,034 input bits": (lambda: gymnasium.make("envs:lcs/Multiplexer-v0", bits=1034), {}, 20_000),
    "100 actions": (Wide, {}, 50_000),
    "100,000-step episodes": (lambda: gymnasium.make("Pendulum-v1", max_episode_steps=100_000), {}, 500_000),
}


def verbs():
    print_row(
        "Input",
        "Rules",
        "`learn`, a step",
        "`predict`",
        "In a batch",
        "`evaluate`, a step",
        "`save`",
        "`load`",
        "`compact`",
    )
    print_row(*["---"] * 9)
    lcs.ClassifierSystem("CartPole-v1", seed=0).learn(1_000).compact(steps=10_000)  # loads the kernels
    for name, (make, options, steps) in CASES.items():
        agent = lcs.ClassifierSystem(make(), seed=0, **options)
        learn = seconds(agent.learn, steps) / steps
        batch = np.array([agent.env.reset(seed=seed)[0] for seed in range(2_000)])
        agent.predict(batch)
        one = seconds(lambda agent=agent, batch=batch: [agent.predict(row) for row in batch]) / len(batch)
        many = seconds(agent.predict, batch) / len(batch)
        episodes = max(1, 20_000 // agent.history.longest)
        played = lcs.evaluate(agent, episodes=episodes, seed=0).lengths.sum()
        evaluate = seconds(lcs.evaluate, agent, episodes=episodes, seed=0) / played
        with tempfile.TemporaryDirectory() as folder:
            files = [seconds(verb, Path(folder, "agent.lcs")) for verb in (agent.save, lcs.load)]
        cells = [f"{cost * 1e6:.1f} µs" for cost in (learn, one, many, evaluate)]
        print_row(
            name,
            f"{len(agent.rules):,}",
            *cells,
            *(f"{cost:.2g} s" for cost in (*files, seconds(agent.compact))),
        )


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
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        accuracy = lcs.evaluate(agent, episodes=10_000, seed=0).mean
        print_row(f"{agent.steps:,}", f"{cost * 1e6:.1f} µs", f"{megabytes:.0f} MB", f"{accuracy:.2%}")


if __name__ == "__main__":
    parts = {"long": long, "verbs": verbs, "commands": commands}  # `long` first, for its peak memory
    for part in sys.argv[1:] or parts:
        parts[part]()
        print()
