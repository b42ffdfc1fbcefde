"""Rules and return after `agent.compact()`, with the defaults of both training and compaction.

    python benchmarks/compaction.py --agents trained CartPole Multiplexer11

Each return is measured on episodes that neither training nor compaction played. A task is met when four
seeds in five reach its return with no more than its rules, within its time.
"""

import argparse
import sys
import time
from pathlib import Path
from typing import NamedTuple

from ga_tables import print_table, verdict

import lcs
from lcs.training.environment import Recipe


class Task(NamedTuple):
    env: Recipe
    steps: int  # of training
    rules: int
    reach: float
    episodes: int = 500
    seconds: float = 60


def multiplexer(bits, steps, rules):
    return Task(Recipe("envs:lcs/Multiplexer-v0", {"bits": bits}), steps, rules, 1, episodes=50_000)


TASKS = {
    "CartPole": Task(Recipe("CartPole-v1"), 50_000, 4, 475, episodes=300),
    "MountainCar": Task(Recipe("MountainCar-v0"), 200_000, 5, -110),
    "Acrobot": Task(Recipe("Acrobot-v1"), 200_000, 3, -95),
    "LunarLander": Task(Recipe("LunarLander-v3"), 600_000, 20, 200, episodes=300, seconds=600),
    "Multiplexer6": multiplexer(6, 2_000, 5),
    "Multiplexer11": multiplexer(11, 6_000, 9),
    "Multiplexer20": multiplexer(20, 25_000, 17),
}


def trained(name, seed, folder, stop_early):
    path = folder and folder / f"{name}-{seed}{'-stopped' * stop_early}.lcs"
    if path and path.exists():
        return lcs.load(path)
    agent = lcs.ClassifierSystem(TASKS[name].env, seed=seed)
    agent.learn(TASKS[name].steps, target=agent.env.spec.reward_threshold if stop_early else None)
    if path:
        folder.mkdir(parents=True, exist_ok=True)
        agent.save(path)
    return agent


def measure(agent, task):
    """Return the agent's return, and the rules, the return and the CPU seconds of its compaction."""
    start = time.process_time()
    small = agent.compact()
    seconds = time.process_time() - start
    after = lcs.evaluate(small, episodes=task.episodes, seed=1).mean
    return small.report.before.mean, len(small.rules), after, seconds


def row(name, results):
    task = TASKS[name]
    met = sum(n <= task.rules and mean >= task.reach and took <= task.seconds for _, n, mean, took in results)
    before, rules, after, seconds = zip(*results, strict=True)
    return [
        name,
        f"{task.rules} rules, {task.reach:g}",
        *(", ".join(f"{value:.5g}" for value in column) for column in (before, rules, after)),
        f"{max(seconds):.0f}",
        f"{met} of {len(results)}, {verdict(met >= 0.8 * len(results))}",
    ]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tasks", nargs="*", metavar="TASK", help=f"any of {', '.join(TASKS)}; default: all")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5), help="of training; default: 0 to 4")
    parser.add_argument("--agents", type=Path, help="a folder that caches trained agents as TASK-SEED.lcs")
    parser.add_argument("--stop-early", action="store_true", help="stop training at the task's threshold")
    arguments = parser.parse_args()
    if unknown := set(arguments.tasks) - set(TASKS):
        parser.error(f"unknown task {unknown.pop()!r}; choose from {', '.join(TASKS)}")
    rows = []
    for name in arguments.tasks or TASKS:
        results = []
        for seed in arguments.seeds:
            results.append(measure(trained(name, seed, arguments.agents, arguments.stop_early), TASKS[name]))
            print(
                "{} {}: {:.5g} before, {} rules, {:.5g}, {:.0f} s".format(name, seed, *results[-1]),
                file=sys.stderr,
            )
        rows.append(row(name, results))
    print_table(["Task", "Target", "Return before", "Rules", "Return after", "Most CPU s", "Seeds"], rows)


if __name__ == "__main__":
    main()
