"""The CPU time in which the default agent reaches the return that SB3's default PPO has at 1M steps.

    python benchmarks/versus_ppo.py [TASK ...] [--peer FILE]

It needs stable-baselines3, mujoco and minatar. PPO takes minutes on each task, so `--peer` keeps its results.
"""

import argparse
import json
import time
from pathlib import Path
from statistics import median

import gymnasium
import numpy as np
from ga_tables import print_row
from scoring import figure
from tasks import tables

import lcs

NAMES = ["Swimmer-v5", "HalfCheetah-v5", "Hopper-v5", "Asterix", "Breakout", "SpaceInvaders"]
STEPS, FIRST_CHECK, GROWTH = 1_000_000, 20_000, 1.3


def train_ppo(task):
    """Return its score, the better of its greedy and its sampled policy, and its CPU seconds."""
    import torch
    from stable_baselines3 import PPO

    torch.set_num_threads(1)  # its fastest setting for so small a network
    env = gymnasium.wrappers.FlattenObservation(task.make())
    peer, start = PPO("MlpPolicy", env, seed=101, device="cpu"), time.process_time()
    peer.learn(STEPS)
    seconds = time.process_time() - start
    scores = [
        task.score(lambda seen, greedy=greedy: peer.predict(np.ravel(seen), deterministic=greedy)[0])
        for greedy in (True, False)
    ]
    return max(scores), seconds


def seconds_to_reach(task, score, seed):
    """Learn in growing instalments, up to PPO's steps. The scoring between them is not timed."""
    agent, steps, seconds = lcs.ClassifierSystem(task.make(), seed=seed), 0, 0.0
    while steps < STEPS:
        more, start = min(STEPS, max(FIRST_CHECK, int(GROWTH * steps))) - steps, time.process_time()
        agent.learn(more)
        steps, seconds = steps + more, seconds + time.process_time() - start
        if task.score(agent) >= score:
            return seconds
    return float("inf")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", default=NAMES)
    parser.add_argument("--peer", type=Path, metavar="FILE", help="read PPO's results here, and add new ones")
    parser.add_argument("--seeds", nargs="*", type=int, default=[101, 102, 103], help="ours")
    arguments = parser.parse_args()
    tasks = {task.name: task for group in tables(None).values() for task in group}
    peer = json.loads(arguments.peer.read_text()) if arguments.peer and arguments.peer.exists() else {}
    print_row("Task", "PPO's return", "PPO, s", "Ours, s, each seed", "Median speed")
    print_row(*["---"] * 5)
    for name in arguments.names:
        score, seconds = peer[name] = peer.get(name) or train_ppo(tasks[name])
        if arguments.peer:
            arguments.peer.write_text(json.dumps(peer))
        if ours := [seconds_to_reach(tasks[name], score, seed) for seed in arguments.seeds]:
            each = "; ".join(f"{one:.1f}" if one < float("inf") else "not reached" for one in ours)
            print_row(name, figure(score), f"{seconds:.0f}", each, f"{seconds / median(ours):.1f}× PPO")


if __name__ == "__main__":
    main()
