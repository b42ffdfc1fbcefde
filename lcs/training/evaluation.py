"""Scoring a policy on fresh episodes, which changes nothing in it."""

from __future__ import annotations

import math
import statistics
import warnings
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self, TypeGuard

import numpy as np

from ga.support.checks import check_integer
from lcs.arrays import Floats, Ints
from lcs.policy import Policy
from lcs.training import Env
from lcs.training.environment import Recipe, Source, single_environment, time_limit
from lcs.training.playing import RANDOM, Outcome, Player, random_beside
from lcs.training.state import History

CONFIDENCE = 0.95
_RANDOM_STEPS = 10_000  # after which random play stops, since its episodes may be far longer than a policy's
LEAST_CAP = 10_000  # steps, on an episode of an environment that has no time limit


@dataclass(frozen=True)
class Evaluation:
    """Each episode's return and length. `capped` counts those that were cut off."""

    returns: Floats
    lengths: Ints
    capped: int = 0

    @classmethod
    def of(cls, outcomes: Iterable[Outcome]) -> Self:
        table = np.fromiter(outcomes, "f8,i8,?")
        return cls(table["f0"].copy(), table["f1"].copy(), int((~table["f2"]).sum()))

    @property
    def mean(self) -> float:
        return float(self.returns.mean())

    @property
    def std(self) -> float:
        return float(self.returns.std())

    @property
    def reward_per_step(self) -> float:
        """The figure to compare where episodes do not end, since a return then depends on the cap."""
        return float(self.returns.sum() / self.lengths.sum())

    def to_json(self) -> dict[str, Any]:
        figures = {name: getattr(self, name) for name in ("mean", "std", "capped", "reward_per_step")}
        return figures | {"episodes": len(self.returns), "mean_length": self.lengths.mean()}

    def brief(self) -> str:
        """Give the means alone."""
        cut = f", {self.capped:,} cut off" if self.capped else ""
        length = f"mean length {self.lengths.mean():.4g}"
        return f"return {self.mean:.5g} over {len(self.returns):,} episodes, {length}{cut}"

    def __str__(self) -> str:
        text = (
            f"return {self.mean:.5g} ± {self.std:.3g} (standard deviation) "
            f"over {len(self.returns):,} episodes, mean length {self.lengths.mean():.4g}"
        )
        if self.capped:
            cut = f"{self.capped:,} cut off at {self.lengths.max():,} steps"
            return f"{text}; {cut}, reward per step {self.reward_per_step:.4g}"
        return text


def evaluate(
    agent: Any,
    env: Source | None = None,
    episodes: int = 100,
    seed: int | None = None,
    max_steps: int | None = None,
) -> Evaluation:
    """Play fresh episodes without exploring or learning.

    Parameters
    ----------
    agent
        An agent, a function of the observation, anything with Stable-Baselines3's `predict`, or "random".
    env
        An id or an environment. Default: the agent's own.
    max_steps
        Where to cut an episode off. Default: see `episode_cap`.
    """
    _check_play(episodes, seed, max_steps)
    with environment_for(agent, env) as opened:
        cap = max_steps or episode_cap(agent, opened)
        play = Player(agent, opened).play
        first = None if seed is None else int(seed)
        result = Evaluation.of(play(None if n else first, cap) for n in range(episodes))
    if result.capped and max_steps is None and cap != _history(agent).horizon:
        warnings.warn(
            f"{result.capped} of {episodes} episodes had not ended after {cap:,} steps, "
            "and were capped there",
            stacklevel=2,
        )
    return result


def _check_play(episodes: int, seed: int | None, max_steps: int | None) -> None:
    check_integer("episodes", episodes, 1, 100_000_000)
    if seed is not None:
        check_integer("seed", seed, 0)
    if max_steps is not None:
        check_integer("max_steps", max_steps, 1)


def is_agent(policy: Any) -> TypeGuard[Subject]:
    return isinstance(getattr(policy, "history", None), History)


def environment_for(policy: Any, env: Source | None) -> AbstractContextManager[Env]:
    """Open an environment for any kind of policy, and close it afterwards unless it is the caller's."""
    if is_agent(policy):
        return policy.environment(env)
    if env is None:
        raise ValueError("only an agent knows its environment: pass one as env")
    return single_environment(env, policy)


def episode_cap(policy: Any, env: Env) -> int:
    """Return the environment's time limit or, if it never ended an episode in training, the horizon.

    Failing both, it is twice the longest episode that did end, and at least `LEAST_CAP`.
    """
    history = _history(policy)
    return time_limit(env) or history.horizon or max(LEAST_CAP, 2 * history.longest)


def _history(policy: Any) -> History:
    return policy.history if is_agent(policy) else History()


class Subject(Protocol):
    """Rules, the record of their training, and a way to open an environment for them. Every agent is one."""

    recipe: Recipe | None
    history: History

    @property
    def policy(self) -> Policy: ...

    def environment(self, env: Source | None = None) -> AbstractContextManager[Env]: ...


class Interval(NamedTuple):
    """A mean and the ends of its 95% confidence interval. What too few values cannot tell is NaN."""

    mean: float
    low: float
    high: float

    def to_json(self) -> dict[str, float | None]:
        return {name: finite(value) for name, value in self._asdict().items()}

    def __str__(self) -> str:
        margin = self.high - self.mean
        if math.isnan(self.mean):
            return "-"
        return _short(self.mean, 4) + ("" if math.isnan(margin) else f" ± {_short(margin, 2)}")


def finite(value: float) -> float | None:
    """Return None in place of a number that JSON cannot hold."""
    return value if math.isfinite(value) else None


def mean_interval(values: Sequence[float]) -> Interval:
    """Return the mean with Student's t interval."""
    from scipy.special import stdtrit  # far quicker to import than scipy.stats

    count = len(values)
    mean = statistics.mean(values) if count else math.nan
    error = statistics.stdev(values) / math.sqrt(count) if count > 1 else math.nan
    margin = float(stdtrit(count - 1, (1 + CONFIDENCE) / 2)) * error
    return Interval(mean, mean - margin, mean + margin)


def _short(value: float, digits: int) -> str:
    return f"{value:.0f}" if 10 ** (digits - 1) <= abs(value) < 1e9 else f"{value:.{digits}g}"


@dataclass(frozen=True)
class Comparison:
    """Two policies' scores on the same episodes."""

    first: Evaluation
    second: Evaluation

    @property
    def difference(self) -> Interval:
        """The first's mean lead in return, with its 95% confidence interval."""
        return mean_interval((self.first.returns - self.second.returns).tolist())

    def verdict(self, first: str = "The first", second: str = "The second") -> tuple[str, str]:
        """Give the difference in one sentence, and in another what it shows."""
        mean, low, high = self.difference
        if math.isnan(low):
            return f"Difference: {mean:+.4g}.", "One episode cannot tell which is better."
        finding = f"{first if low > 0 else second} is better."
        if low <= 0 <= high:
            finding = "Every return is the same." if low == high else "Neither is clearly better."
        return f"Difference: {mean:+.4g} ({CONFIDENCE:.0%} interval {low:+.4g} to {high:+.4g}).", finding

    def __str__(self) -> str:
        return "\n".join((f"First: {self.first.brief()}", f"Second: {self.second.brief()}", *self.verdict()))


def compare(
    first: Any,
    second: Any,
    env: Source | None = None,
    episodes: int = 100,
    seed: int | None = None,
    max_steps: int | None = None,
) -> Comparison:
    """Play two policies of any kind that `evaluate` takes, with the same seed for each episode.

    The luck of an episode then cancels out of the difference, as far as it comes from the seed.
    """
    _check_play(episodes, seed, max_steps)
    host, guest = (second, first) if is_agent(second) and not is_agent(first) else (first, second)
    seeds = np.random.default_rng(seed).integers(1 << 31, size=episodes).tolist()
    with environment_for(host, env) as opened, environment_for(guest, opened):
        caps = [episode_cap(policy, opened) for policy in (host, guest)]
        cap = max_steps or (min(caps) if is_agent(guest) else caps[0])
        players = [Player(random_beside(host) if p == RANDOM else p, opened) for p in (first, second)]
        return Comparison(*(Evaluation.of(player.play(own, cap) for own in seeds) for player in players))


def random_play(
    agent: Subject, env: Source | None, episodes: int, seed: int | None, cap: int | None = None
) -> Evaluation:
    """Score random play under an agent's guards and limit on episodes. Play fewer if they are long."""
    outcomes: list[Outcome] = []
    steps = 0
    with agent.environment(env) as opened:
        player = Player(random_beside(agent), opened)
        while len(outcomes) < episodes and (steps < _RANDOM_STEPS or len(outcomes) < 3):
            outcomes.append(player.play(None if outcomes else seed, cap or episode_cap(agent, opened)))
            steps += outcomes[-1].length
    return Evaluation.of(outcomes)
