"""Take the default agent's mechanisms away one at a time, and list the tasks that clearly notice.

    python benchmarks/ablations.py --everyday FOLDER --results runs.jsonl [--only WORD ...]

Each is run with one seed, and with two more where that one differs clearly from the whole system. Runs that
the file already holds are not repeated. The budgets are short, so that slower learning shows.
"""

import argparse
import json
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from statistics import mean
from unittest.mock import patch

import numpy as np
from joblib import Parallel, delayed
from learning import print_table
from scoring import figure
from tasks import tables

WHOLE, WHOLE_SEEDS, SEEDS, CLEARLY = "Nothing", range(101, 106), range(101, 104), 0.03
THOUSANDS_OF_STEPS = {
    **{"CartPole-v1": 30, "MountainCar-v0": 100, "Acrobot-v1": 50, "LunarLander-v3": 120, "Pendulum-v1": 100},
    **{"FrozenLake8x8-v1": 100, "CliffWalking-v1": 30, "Taxi-v4": 100, "Maze6": 15, "Lake-16-1": 60},
    **{"Multiplexer-20": 15, "Multiplexer-70": 150, "Woods101": 100, "Maze10": 300, "BlindCartPole": 50},
    **{"Inventory": 100, "Rooms-8": 100, "lcs/Battery-v0": 150, "Merge": 60, "Breakout": 100},
}
ONE_COLUMN = {"trace_decay": 0.8, "regret_penalty": 0.7, "learning_rate": 0.3, "tax": 0.5, "exploration": 0.1}
ONE_COLUMN |= {"sweeps": 64, "replay_span": 1 << 17}


def even_focus(selection, records):
    hidden = selection._hidden()
    fields = np.delete(np.arange(len(selection._learner.interface.fields)), hidden)
    selection.sites[:] = np.resize(fields, len(selection.sites))
    selection.calendar.hidden = len(hidden)
    selection.skip_unused()


# A name with dots is that of a constant or function, which is replaced for the run.
ABLATIONS = {
    WHOLE: {},
    "The GA: random conjunctions of a fitting size instead": {"covering_rate": 1.0},
    "Crossover: mutation alone": {"crossover_rate": 0.0},
    "The choice among a brood": {"brood_size": 1},
    "Mutation's focus on fields that earn": {
        "lcs.discovery.feature_selection.FeatureSelection.focus": even_focus
    },
    "The tax": {"tax": 0.0},
    "Specificity in the bid": {"specificity_power": 0.0},
    "Bred detectors": {"detectors": 0},
    "The avatar on a grid": {"lcs.discovery.formulas._ALWAYS": 2},
    "Ladders": {"ladders": False},
    "Traces": {"trace_decay": 0.0},
    "Cutting traces at a detour": {"detour_tolerance": 1e6},
    "The regret penalty": {"regret_penalty": 0.0},
    "The charge for moves that change nothing": {"futility": 0.0},
    "Replayed stretches": {"replays": 0},
    "Replayed single steps": {"sweeps": 0},
    "The found horizon: a discount of 0.99 instead": {"discount": 0.99},
    "Journeys": {"journeys": 0.0},
    "The fall in exploration": {"lcs.returns._EPSILON_DECAY": 1e18},
    "Gentler, longer replay while bids predict little": {"lcs.returns._LEAST_STEP_SCALE": 1},
    "The baseline's following the bids": {"lcs.returns._BASELINE_RATE": 0},
    "Relearning the bids": {"lcs.classifier_system.has_calmed": lambda stats: False},
    "Keeping the best rules": {"keep_best": False},
    "The second column of defaults": ONE_COLUMN,
}


def can_notice(task, changes):
    """Leave out the runs that would only repeat the whole system's."""
    if changes is ONE_COLUMN:
        return isinstance(task.options.get("memory"), int)
    name, env = next(iter(changes), ""), task.make()
    if name == "ladders":
        return getattr(env.action_space, "n", 99) > 8
    if name.endswith("_ALWAYS"):
        return len(env.observation_space.shape or ()) > 1
    return True


def run(task, label, seed):
    changes = ABLATIONS[label]
    with ExitStack() as patches:
        for name in filter(lambda name: "." in name, changes):
            patches.enter_context(patch(name, changes[name]))
        score = task.run(seed, {name: value for name, value in changes.items() if "." not in name})["score"]
    return {"task": task.name, "without": label, "seed": seed, "score": score}


def scores_of(records, label, task):
    return [
        record["score"] for record in records if (record["without"], record["task"]) == (label, task.name)
    ]


def differs(records, label, task):
    """Say whether the mean score lies outside the range of the whole system's seeds, by `CLEARLY`."""
    usual, scores = scores_of(records, WHOLE, task), scores_of(records, label, task)
    if not (usual and scores):
        return False
    return (
        not min(usual) - CLEARLY * abs(min(usual)) <= mean(scores) <= max(usual) + CLEARLY * abs(max(usual))
    )


def report(tasks, records):
    rows = []
    for label in [*ABLATIONS][1:]:
        cells = {"Worse": [], "Better": []}
        for task in (task for task in tasks if differs(records, label, task)):
            score = mean(scores_of(records, label, task))
            is_better = (score > mean(scores_of(records, WHOLE, task))) != task.counts_steps
            cells["Better" if is_better else "Worse"].append(f"{short(task)} {figure(score)}")
        rows.append({"Without": label} | {side: "; ".join(names) for side, names in cells.items()})
    print_table(rows)
    print()
    print_table(
        [
            {"Task": short(task), "Steps": f"{task.steps:,}", "Whole system, mean": figure(mean(usual))}
            | {"Range": f"{figure(min(usual))} to {figure(max(usual))}"}
            for task in tasks
            if (usual := scores_of(records, WHOLE, task))
        ]
    )


def short(task):
    return task.name.removeprefix("lcs/").partition("-v")[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--everyday", type=Path, metavar="FOLDER", help="a folder with everyday.py")
    parser.add_argument("--results", type=Path, metavar="FILE", required=True)
    parser.add_argument("--only", nargs="+", default=[""], metavar="WORD", help="run the rows that hold one")
    parser.add_argument("--workers", type=int, default=-1)
    arguments = parser.parse_args()
    known = {task.name: task for group in tables(arguments.everyday).values() for task in group}
    tasks = [
        replace(known[name], steps=1_000 * steps, baseline=None, episodes=min(known[name].episodes, 1_000))
        for name, steps in THOUSANDS_OF_STEPS.items()
        if name in known
    ]
    arguments.results.touch()
    records = [json.loads(line) for line in arguments.results.read_text().splitlines()]
    labels = [label for label in [*ABLATIONS][1:] if any(word in label for word in arguments.only)]
    cells = [(task, label) for label in labels for task in tasks if can_notice(task, ABLATIONS[label])]

    def complete(runs):
        done = {(record["task"], record["without"], record["seed"]) for record in records}
        jobs = (delayed(run)(task, *rest) for task, *rest in runs if (task.name, *rest) not in done)
        for record in Parallel(arguments.workers, return_as="generator_unordered")(jobs):
            records.append(record)
            with arguments.results.open("a") as file:
                print(json.dumps(record), file=file)

    complete([(task, WHOLE, seed) for seed in WHOLE_SEEDS for task in tasks])
    complete([(*cell, SEEDS[0]) for cell in cells])
    complete(
        [(task, label, seed) for task, label in cells if differs(records, label, task) for seed in SEEDS[1:]]
    )
    report(tasks, records)


if __name__ == "__main__":
    main()
