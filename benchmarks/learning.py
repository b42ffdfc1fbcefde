"""Train the default agent on tables of tasks, or on named tasks, and print Markdown tables.

    python benchmarks/learning.py effectors memory --everyday FOLDER --results runs.jsonl
    python benchmarks/learning.py Hopper-v5 Asterix --seeds 0 1 2 --set tax=0 --set tax=1 replays=4
    python benchmarks/learning.py effectors --results runs.jsonl --print --goals

Each run prints a line to standard error when it ends. Some tasks need the `box2d` extra, or one of the
packages mujoco, minatar, minigrid and popgym.
"""

import argparse
import json
import sys
import traceback
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import median

from joblib import Parallel, delayed
from scoring import figure
from tasks import tables

from lcs.cli.options import parse_pairs


def attempt(task, seed, options):
    """Return the run's record, or None after reporting a failure, so that the other runs go on."""
    try:
        return task.run(seed, options)
    except Exception:
        print(f"{task.name}, seed {seed}, failed:\n{traceback.format_exc()}", file=sys.stderr)
        return None


def run_all(runs, workers, results):
    for record in Parallel(workers, return_as="generator_unordered")(delayed(attempt)(*run) for run in runs):
        if record is None:
            continue
        if results:
            with results.open("a") as file:
                print(json.dumps(record), file=file)
        goal = record["goal"] and f"goal {record['goal']} {'met' if record['met'] else 'missed'}"
        cost = f"{record['steps']:,} steps, {record['seconds']:.1f} s, {record['rules']:,} rules"
        notes = "; ".join(filter(None, (spell(record["options"]), goal, record["reference"], cost)))
        print(
            f"{record['task']}, seed {record['seed']}: {figure(record['score'])} ({notes})", file=sys.stderr
        )
        yield record


def spell(options):
    return " ".join(f"{name}={value}" for name, value in sorted(options.items()))


def print_table(rows):
    print("|", " | ".join(rows[0]), "|")
    print("|", " | ".join(["---"] * len(rows[0])), "|")
    for row in rows:
        print("|", " | ".join(row.values()), "|")


def middle(runs, key):
    return median(run[key] for run in runs)


def count_met(runs):
    return f"{sum(run['met'] for run in runs)}/{len(runs)}" if runs[0]["goal"] else ""


def scores(runs, goals):
    """The cells of a task that ran under one set of options."""
    cells = {
        "Median": figure(middle(runs, "score")),
        "Each seed": "; ".join(figure(run["score"]) for run in runs),
        "Reference": runs[0]["reference"],
        "Seconds": f"{middle(runs, 'seconds'):,.1f}",
        "Rules": f"{middle(runs, 'rules'):,.0f}",
    }
    return cells | {"Goal": runs[0]["goal"] or "", "Met": count_met(runs)} if goals else cells


def brief(runs, goals):
    """The cell of a task under one set of options among several."""
    if not runs:
        return ""
    return figure(middle(runs, "score")) + (f" ({count_met(runs)})" if goals and runs[0]["goal"] else "")


def report(title, tasks, variants, records, goals):
    """Print the records that belong in a table. A later run replaces one with the same seed."""
    found = defaultdict(lambda: defaultdict(dict))
    for record in records:
        found[record["task"]][record["steps"]][spell(record["options"]), record["seed"]] = record
    rows = []
    for task in tasks:
        name = task.name + (f", memory={bits}" if (bits := task.options.get("memory")) else "")
        for steps, runs in sorted(found[task.name].items()):
            columns = {
                label: [runs[key] for key in sorted(runs) if key[0] == spell(options)]
                for label, options in variants.items()
            }
            if any(columns.values()):
                briefs = {label: brief(column, goals) for label, column in columns.items()}
                cells = briefs if len(columns) > 1 else scores(*columns.values(), goals)
                rows.append({"Task": name, "Steps": f"{steps:,}", **cells})
    if rows:
        print(f"\n### {title}\n")
        print_table(rows)


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("names", nargs="*", default=["suite"], help=f"tasks, or tables: {', '.join(tables(None))}")
    add("--everyday", type=Path, metavar="FOLDER", help="a folder with everyday.py, whose tasks join in")
    add("--seeds", nargs="+", type=int, help="default: 101 to 105; with --print, all")
    add("--set", nargs="*", action="append", metavar="NAME=VALUE", help="agent options; repeat to compare")
    add("--steps", type=int, help="in place of each task's budget")
    add("--episodes", type=int, help="the most on which to score a task")
    add("--workers", type=int, default=-1)
    add("--results", type=Path, metavar="FILE", help="append each run's record to this file of JSON lines")
    add("--print", action="store_true", help="run nothing, and print the tables from --results")
    add("--goals", action="store_true", help="show each goal, and how many seeds met it")
    add("--list", action="store_true", help="list the tasks of each table")
    arguments = parser.parse_args()
    if arguments.print and not (arguments.results and arguments.results.is_file()):
        parser.error("--print needs an existing file as --results")
    if arguments.everyday and not (arguments.everyday / "everyday.py").is_file():
        parser.error(f"{arguments.everyday} holds no everyday.py")
    return parser, arguments


def choose(parser, arguments):
    """Return the title, tasks and sets of options of each table asked for."""
    groups = tables(arguments.everyday or arguments.print)  # printing needs only the tasks' names
    tasks = {task.name: task for group in groups.values() for task in group}
    if unknown := set(arguments.names) - {*groups, *tasks}:
        parser.error(f"unknown table or task {unknown.pop()!r}; see --list, and --everyday")
    given = [parse_pairs("--set", pairs) for pairs in arguments.set or [[]]]
    variants = {spell(options) or "Defaults": options for options in given}
    chosen = [(name, groups[name], variants) for name in arguments.names if name in groups]
    return [*chosen, ("tasks", [tasks[name] for name in arguments.names if name in tasks], variants)]


def plan(chosen, arguments):
    """Yield the task, seed and options of each run, seed by seed, so that every task reports early."""
    for seed in arguments.seeds or range(101, 106):
        for _, tasks, variants in chosen:
            for task in tasks:
                episodes = min(task.episodes, arguments.episodes or task.episodes)
                sized = replace(task, steps=arguments.steps or task.steps, episodes=episodes)
                for options in variants.values():
                    yield sized, seed, options


def main():
    parser, arguments = parse_arguments()
    if arguments.list:
        for title, tasks in tables(arguments.everyday).items():
            print(f"{title}:", *(task.name for task in tasks))
        return
    chosen = choose(parser, arguments)
    if arguments.print:
        runs, records = [], list(map(json.loads, arguments.results.read_text().splitlines()))
        records = [record for record in records if not arguments.seeds or record["seed"] in arguments.seeds]
    else:
        runs = list(plan(chosen, arguments))
        records = list(run_all(runs, arguments.workers, arguments.results))
    for table in chosen:
        report(*table, records, arguments.goals)
    if len(records) < len(runs):
        sys.exit(f"{len(runs) - len(records)} of {len(runs)} runs failed")


if __name__ == "__main__":
    main()
