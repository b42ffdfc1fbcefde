"""Rules and return after `agent.compact()`, with the defaults of both training and compaction.

    python benchmarks/compaction.py --agents trained CartPole Multiplexer-11
    python benchmarks/compaction.py --everyday FOLDER small

Each return is measured on episodes that neither training nor compaction played. A task is met when four
seeds in five reach its return with no more than its rules.
"""

import argparse
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ga_tables import print_table, verdict
from scoring import Task, figure
from tasks import BEST, everyday, multiplexer, standard

import lcs
from lcs.compaction.parameters import CONSTANTS


class Row(NamedTuple):
    task: Task
    rules: int | None
    stops: bool = False  # whether training stops at the environment's threshold, as `lcs train` does


def tables(folder):
    def near(title, steps, against, slack, rules):
        tasks = everyday(folder, title, steps, against=against, slack=slack, episodes=500)
        return [Row(task, rules) for task in tasks]

    def short(name, steps, goal=None, episodes=300, **more):
        task = standard(name, steps, goal, episodes, **more)
        return replace(task, name=name.rpartition(":")[2].rpartition("-")[0])

    lander = short("LunarLander-v3", 600_000, 200)
    return {
        "classic": [
            Row(short("CartPole-v1", 50_000, 475), 4),
            Row(short("MountainCar-v0", 200_000, -110), 5),
            Row(short("Acrobot-v1", 200_000, -95), 3),
            Row(lander, 20),
            *(Row(multiplexer(bits, steps, 1), n) for bits, steps, n in ((6, 2_000, 5), (11, 6_000, 9))),
            Row(multiplexer(20, 25_000, 1), 17),
        ],
        "small": [
            *near("Inventory", 300_000, ("base stock", "base_stock"), 0.03, 8),
            *near("Zones", 200_000, ("dead band", "dead_band"), 0.03, 9),
            *near("BatteryWeek", 300_000, ("optimum", "battery_dp"), 0.02, 10),
            Row(replace(lander, name="LunarLander-stopped"), 20, stops=True),
            Row(short("BipedalWalker-v3", 1_000_000, 250, 50), 32),
            Row(short("Swimmer-v5", 1_000_000, 300, 50), 8),
        ],
        "examples": [
            Row(short(f"envs:lcs/{name}-v0", steps, baseline=BEST), None)
            for name, steps in (("Inventory", 300_000), ("Rooms", 200_000), ("Battery", 300_000))
        ],
    }


def trained(row, seed, folder):
    path = folder and folder / f"{row.task.name.replace('/', '-')}-{seed}.lcs"
    env = row.task.make()
    if path and path.exists():
        return lcs.load(path, env)
    agent = lcs.ClassifierSystem(env, seed=seed)
    agent.learn(row.task.steps, target=env.spec.reward_threshold if row.stops else None)
    if path:
        folder.mkdir(parents=True, exist_ok=True)
        agent.save(path)
    return agent


def measure(agent, task, steps):
    """Return the agent's return; and the rules, return, verdict and CPU seconds of its compaction."""
    start = time.process_time()
    small = agent.compact(steps=steps)
    seconds = time.process_time() - start
    return small.report.before.mean, len(small.rules), task.score(small), small.report.kept, seconds


def cells(row, results):
    task = row.task
    goal = task.goal
    words = []
    if task.baseline:
        level = task.score(task.baseline.make(task.make().unwrapped))
        goal = None if task.slack is None else level - task.slack * abs(level)
        words = [f"{task.baseline.name} {figure(level)}"]
    before, rules, after, kept, seconds = zip(*results, strict=True)
    outcome = ""
    if goal is not None:
        met = sum(count <= row.rules and mean >= goal for count, mean in zip(rules, after, strict=True))
        outcome = f"{met} of {len(results)}, {verdict(met >= 0.8 * len(results))}"
        words.insert(0, f"{row.rules} rules, {figure(goal)}")
    columns = (", ".join(map(figure, column)) for column in (before, rules, after))
    return [task.name, "; ".join(words), *columns, str(sum(kept)), f"{max(seconds):.0f}", outcome]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="of tables or tasks; default: all")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5), help="of training; default: 0 to 4")
    parser.add_argument("--agents", type=Path, help="a folder that caches trained agents as TASK-SEED.lcs")
    parser.add_argument("--everyday", type=Path, help="the folder of everyday.py, to include its tasks")
    parser.add_argument("--no-clock", action="store_true", help="keep only the limit on steps")
    arguments = parser.parse_args()
    named = tables(arguments.everyday)
    chosen = arguments.names or list(named)
    named |= {row.task.name: [row] for rows in named.values() for row in rows}
    if unknown := set(chosen) - set(named):
        parser.error(f"unknown name {unknown.pop()!r}; choose from {', '.join(named)}")
    table = []
    for row in (row for name in chosen for row in named[name]):
        results = []
        for seed in arguments.seeds:
            agent = trained(row, seed, arguments.agents)
            results.append(measure(agent, row.task, CONSTANTS.steps if arguments.no_clock else None))
            line = "{} {}: {:.5g} before, {} rules, {:.5g}, kept: {}, {:.0f} s"
            print(line.format(row.task.name, seed, *results[-1]), file=sys.stderr)
        table.append(cells(row, results))
    heads = ["Task", "Target", "Return before", "Rules", "Return after", "Kept", "Most CPU s", "Seeds"]
    print_table(heads, table)


if __name__ == "__main__":
    main()
