"""Time the default agent beside a bare environment and beside Stable-Baselines3's PPO.

    python benchmarks/speed.py [step] [large] [start-up] [ppo]

`large` needs minatar and mujoco, and `ppo` needs stable-baselines3.
"""

import os
import subprocess
import sys
import tempfile
import time
from statistics import median

import gymnasium
from ga_tables import print_row
from tasks import tables

import lcs


def seconds(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def report(what, ours, beside, figure, target, met):
    print_row(what, ours, beside, figure, target, "met" if met else "missed")


def step():
    steps, env = 50_000, gymnasium.make("CartPole-v1")
    agent = lcs.ClassifierSystem("CartPole-v1", seed=0).learn(steps)
    # The bare environment replays a good policy's episodes, so that it is seldom reset.
    observations, actions, (seen, _) = [], [], env.reset(seed=0)
    for _ in range(steps):
        observations.append(seen)
        actions.append(agent.predict(seen)[0])
        seen, _, terminated, truncated, _ = env.step(actions[-1])
        if terminated or truncated:
            seen, _ = env.reset()

    def replay():
        env.reset(seed=0)
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    def predict():
        for seen in observations:
            agent.predict(seen)

    rounds = [
        (
            seconds(replay),
            seconds(lcs.ClassifierSystem("CartPole-v1", seed=seed).learn, steps),
            seconds(predict),
        )
        for seed in range(9)
    ]
    bare, *ours = (median(column) / steps * 1e6 for column in zip(*rounds, strict=True))
    for what, cost, most in zip(("A `learn` step on CartPole", "One `predict`"), ours, (2, 1), strict=True):
        ratio = cost / bare
        report(
            what, f"{cost:.1f} µs", f"`env.step` {bare:.1f} µs", f"{ratio:.2f}×", f"≤ {most}×", ratio <= most
        )


class Timed(gymnasium.Wrapper):
    """Adds up the seconds that the environment takes."""

    seconds = 0.0

    def step(self, action):
        start = time.perf_counter()
        result = self.env.step(action)
        self.seconds += time.perf_counter() - start
        return result


def large():
    """The learner's own cost of a step over a whole run, counted in bare steps of CartPole."""
    tasks = {task.name: task for group in tables(None).values() for task in group}
    for name, most in (("Breakout", 4), ("SpaceInvaders", 4), ("HalfCheetah-v5", 6)):
        task, pole = tasks[name], Timed(gymnasium.make("CartPole-v1"))
        lcs.ClassifierSystem(task.make(), seed=0).learn(8_000)  # loads the kernels
        lcs.ClassifierSystem(pole, seed=0).learn(50_000)
        agent = lcs.ClassifierSystem(env := Timed(task.make()), seed=101)
        own, bare = (seconds(agent.learn, task.steps) - env.seconds) / task.steps, pole.seconds / 50_000
        costs = f"{own * 1e6:.1f} µs", f"CartPole's `env.step` {bare * 1e6:.1f} µs", f"{own / bare:.1f}×"
        report(f"Own cost of a step, {name}", *costs, f"≤ {most}×", own <= most * bare)


def start_up():
    with tempfile.TemporaryDirectory() as folder:
        options = {"cwd": folder, "env": os.environ | {"NUMBA_CACHE_DIR": folder}, "capture_output": True}
        train = "train CartPole-v1 --seed 0 --force --out agent.lcs"
        lines = [
            ("First `lcs train CartPole-v1`, compiling, to the end", train, 25, 1),
            ("`lcs train CartPole-v1`, to the end", train, 1.5, 5),
            ("`lcs rules`", "rules agent.lcs", 0.7, 5),
            ("`lcs --help`", "--help", 0.3, 5),
        ]
        for what, line, most, repeats in lines:
            command = ["lcs", *line.split()]
            cost = median(seconds(subprocess.run, command, check=True, **options) for _ in range(repeats))
            report(what, f"{cost:.2f} s", "", "", f"≤ {most} s", cost <= most)


def time_to_threshold(agent, learn, name, stride):
    """Return the seconds of learning until 30 greedy episodes average the threshold. Checks are not timed."""
    env, spent = gymnasium.make(name), 0.0
    for _ in range(100):
        spent += seconds(learn, stride)
        if mean_return(agent, env, 30) >= env.spec.reward_threshold:
            return spent
    return float("inf")


def mean_return(agent, env, episodes):
    total = 0.0
    for episode in range(episodes):
        seen, over = env.reset(seed=episode)[0], False
        while not over:
            seen, reward, terminated, truncated, _ = env.step(int(agent.predict(seen, deterministic=True)[0]))
            total, over = total + reward, terminated or truncated
    return total / episodes


def ppo():
    import torch
    from stable_baselines3 import PPO

    torch.set_num_threads(1)  # its fastest setting for so small a network
    for name, least in (("CartPole-v1", 10), ("Acrobot-v1", 3)):
        ours, theirs = [], []
        for seed in range(5):
            agent, peer = (
                lcs.ClassifierSystem(name, seed=seed),
                PPO("MlpPolicy", name, seed=seed, device="cpu"),
            )
            ours.append(time_to_threshold(agent, agent.learn, name, 4_096))
            more = lambda steps, peer=peer: peer.learn(steps, reset_num_timesteps=False)  # noqa: E731
            theirs.append(time_to_threshold(peer, more, name, 4_096))
        ratio = median(theirs) / median(ours)
        times = f"{median(ours):.2f} s", f"PPO {median(theirs):.1f} s"
        report(f"Time to threshold, {name}", *times, f"{ratio:.1f}× faster", f"≥ {least}×", ratio >= least)


if __name__ == "__main__":
    parts = {"step": step, "large": large, "start-up": start_up, "ppo": ppo}
    print_row("What", "Ours", "Beside", "Ratio", "Target", "")
    print_row(*["---"] * 6)
    for part in sys.argv[1:] or parts:
        parts[part]()
