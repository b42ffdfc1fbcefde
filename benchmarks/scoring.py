"""How the default agent is trained on a task, and scored beside a reference."""

import itertools
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import gymnasium

import lcs

MAX_STEPS = 10_000  # of an episode that is scored
FIRST_SEED = 1_000_000


@dataclass(frozen=True)
class Baseline:
    """A policy that is played on the same episodes as the agent. `make` takes the unwrapped environment."""

    name: str
    make: Callable


@dataclass(frozen=True)
class Task:
    """A task with its budget.

    The goal is a score, or else the share `slack` by which the agent may fall short of the baseline.
    A task that `counts_steps` is scored by its mean episode length, which should be low.
    """

    name: str
    make: Callable[[], gymnasium.Env]
    steps: int
    goal: float | None = None
    episodes: int = 100  # 0 for a maze, which is played once from each cell
    options: dict = field(default_factory=dict)
    baseline: Baseline | None = None
    slack: float | None = None
    published: str = ""
    counts_steps: bool = False

    def score(self, policy):
        env = self.make()
        if not self.episodes:
            env = _Resets(env, ({"options": {"start": cell}} for cell in env.unwrapped.cells))
        elif self.baseline:  # policies draw on the generator unequally, so each episode needs its own seed
            env = _Resets(env, ({"seed": seed} for seed in itertools.count(FIRST_SEED)))
        episodes = self.episodes or len(env.unwrapped.cells)
        result = lcs.evaluate(policy, env, episodes, seed=1, max_steps=MAX_STEPS)
        return float(result.lengths.mean() if self.counts_steps else result.mean)

    def run(self, seed, options):
        """Train an agent, and return a record of how it did."""
        lcs.ClassifierSystem("CartPole-v1", seed=0).learn(1_000)  # so that loading kernels is not timed
        agent = lcs.ClassifierSystem(self.make(), seed=seed, **self.options | options)
        start = time.process_time()
        agent.learn(self.steps)
        seconds = time.process_time() - start
        score, goal, reference = self.score(agent), self.goal, self.published
        if self.baseline:
            level = self.score(self.baseline.make(self.make().unwrapped))
            goal = goal if self.slack is None else level - self.slack * abs(level)
            reference = "; ".join(filter(None, (f"{self.baseline.name} {figure(level)}", reference)))
        return {
            "task": self.name,
            "steps": self.steps,
            "episodes": self.episodes,
            "options": options,
            "seed": seed,
            "score": score,
            "reference": reference,
            "goal": None if goal is None else f"{'≤' if self.counts_steps else '≥'} {figure(goal)}",
            "met": None if goal is None else bool(score <= goal if self.counts_steps else score >= goal),
            "seconds": seconds,
            "rules": len(agent.policy),
        }


class _Resets(gymnasium.Wrapper):
    def __init__(self, env, arguments):
        super().__init__(env)
        self._arguments = arguments

    def reset(self, *, seed=None, options=None):
        return self.env.reset(**next(self._arguments))


def figure(number):
    return f"{number:,.0f}" if abs(number) >= 1_000 else f"{number:.4g}"
