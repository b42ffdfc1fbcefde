"""All that changes as an agent trains: its learner, its schedule, and the record of its episodes."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, overload

import numpy as np

from ga.support.checks import check_integer
from lcs.arrays import Floats
from lcs.learner import Learner, LearnerSpec
from lcs.policy import Policy
from lcs.training.trials import Champion

MAX_EPISODES = 500_000
MAX_TRIALS = 2_000
SHORTEST_CHUNK = 500  # steps of learning between two trials
HORIZON = 1_000  # steps, over which a task that never ends is scored


class Episode(NamedTuple):
    step: int  # the agent's count of steps when the episode ended
    total_reward: float
    length: int


class Trial(NamedTuple):
    """How the best rules so far played, without exploring: means over the episodes of a trial."""

    step: int  # the agent's count of steps when the trial ended
    mean_return: float
    mean_length: float


class History(Sequence[Episode]):
    """One `Episode` for each whole episode of training, exploration included.

    Past `MAX_EPISODES`, every other record is dropped and `stride` doubles, so memory levels off.

    Attributes
    ----------
    trials
        One `Trial` for each time that rules were tried. Past `MAX_TRIALS`, every other one is dropped.
    episodes
        How many episodes there have been.
    longest
        The length of the longest that the environment ended.
    horizon
        0, unless the environment has no time limit and has never ended an episode. Then each record
        is a stretch of this many steps. The first episode that does end takes the place of them all.
    """

    def __init__(
        self,
        table: Floats | None = None,
        episodes: int = 0,
        stride: int = 1,
        longest: int = 0,
        horizon: int = 0,
    ) -> None:
        self._numbers = array("d", b"" if table is None else table.tobytes())
        self.episodes = episodes
        self.stride = stride
        self.longest = longest
        self.horizon = horizon
        self.trials: list[Trial] = []

    def add(self, step: int, total_reward: float, length: int) -> None:
        """Record an episode that the environment ended."""
        if self.horizon:
            History.__init__(self)  # start afresh
        self.longest = max(self.longest, length)
        self._append(step, total_reward, length)

    def add_unended(self, step: int, total_reward: float, length: int) -> None:
        """Record steps that a fixed limit of ours cut off, where the environment has none."""
        self.horizon = 0 if self.longest else length
        self._append(step, total_reward, length)

    def add_trial(self, trial: Trial) -> None:
        self.trials.append(trial)
        if len(self.trials) > MAX_TRIALS:
            del self.trials[1::2]

    def _append(self, step: int, total_reward: float, length: int) -> None:
        if self.episodes % self.stride == 0:
            self._numbers.extend((step, total_reward, length))
            if len(self._numbers) > 3 * MAX_EPISODES:
                self._numbers = array("d", self.table()[::2].tobytes())
                self.stride *= 2
        self.episodes += 1

    def table(self) -> Floats:
        """Return a copy with one row an episode, and the columns of `Episode`."""
        return np.frombuffer(self._numbers[:]).reshape(-1, 3)

    @property
    def steps(self) -> Floats:
        return self.table()[:, 0]

    @property
    def returns(self) -> Floats:
        return self.table()[:, 1]

    @property
    def lengths(self) -> Floats:
        return self.table()[:, 2]

    def smoothed(self, points: int = 100) -> Floats:
        """Return `table` averaged over at most this many runs of neighbouring episodes."""
        table = self.table()
        starts = np.unique(np.linspace(0, len(table), points, endpoint=False).astype(int))[: len(table)]
        return np.add.reduceat(table, starts) / np.diff(starts, append=len(table))[:, None]

    def __len__(self) -> int:
        return len(self._numbers) // 3

    @overload
    def __getitem__(self, index: int) -> Episode: ...
    @overload
    def __getitem__(self, index: slice) -> list[Episode]: ...
    def __getitem__(self, index: int | slice) -> Episode | list[Episode]:
        places = range(len(self))[index]
        if not isinstance(places, int):
            return [self[place] for place in places]
        step, total_reward, length = self._numbers[3 * places : 3 * places + 3]
        return Episode(int(step), total_reward, int(length))


@dataclass(frozen=True)
class AgentKind:
    """A kind of classifier system: its name in saved files, its parameters and its learner."""

    name: str
    parameters: Any  # a frozen dataclass
    learner: Any  # a `Learner` that is made from (spec, seed, parameters)

    def check_off_policy(self, source: str) -> None:
        """Refuse steps from this `source` if the learner can only learn from each step as it takes it."""
        if not self.learner.is_off_policy:
            raise ValueError(
                f"{self.name} pays each step before it takes the next, so it cannot learn from {source}: "
                "use ClassifierSystem"
            )


@dataclass
class Schedule:
    """Where an agent stands in its training. Steps are counted from its creation, trials included."""

    seeds: int  # the first of the seeds that its environment is reset with
    steps: int = 0
    start: int = 0  # of the present run
    goal: int = 0
    target: float | None = None
    reached: bool = False  # whether the target was confirmed
    confirming_episodes: int = 0  # if it was: on how many fresh episodes, and their mean return
    confirmed_mean: float | None = None
    chunks: int = 0  # of learning, so far
    next_chunk: int = SHORTEST_CHUNK  # its length
    last_verdict: int = 0
    copies: int = 1  # with the next two, the run's vector environment; see `Recipe.make_copies`
    vectorization: str = ""
    autoreset: str = ""

    def arrange(self, copies: int = 1, vectorization: str = "", autoreset: str = "") -> None:
        self.copies = copies
        self.vectorization = vectorization
        self.autoreset = autoreset

    @property
    def remaining(self) -> int:
        return 0 if self.reached else max(0, self.goal - self.steps)

    def seed(self, number: int) -> int:
        """Return a seed small enough for any generator that an environment may use."""
        return (self.seeds + number) % (1 << 31)


@dataclass(eq=False)
class Training:
    """A learner, what it was made with, and how far it has come.

    Attributes
    ----------
    champion
        The best rules that trials have found, if `keep_best`.
    challenger
        The rules in a trial that one call of `learn` was too short for, and that the next goes on with.
    first_rules
        A hash of the file of rules that it started from: "" if there was none, and None if unknown.
    latest
        The learner's rules, frozen. Whatever changes them sets this to None.
    """

    kind: AgentKind
    seed: int
    parameters: Any
    keep_best: bool
    learner: Learner
    schedule: Schedule
    history: History
    champion: Champion | None = None
    challenger: Champion | None = None
    first_rules: str | None = ""
    latest: Policy | None = None

    @classmethod
    def begin(
        cls, kind: AgentKind, spec: LearnerSpec, seed: int | None, parameters: Any, keep_best: bool
    ) -> Self:
        """Set up a learner that has seen nothing. A seed of None draws one."""
        if seed is not None:
            check_integer("seed", seed, 0)
        if not isinstance(keep_best, bool):
            raise ValueError(f"keep_best must be True or False, not {keep_best!r}")
        seed = int(np.random.default_rng().integers(1 << 32) if seed is None else seed)
        for_learner, for_env = np.random.SeedSequence(seed).spawn(2)
        learner = kind.learner(spec, for_learner, parameters)
        schedule = Schedule(seeds=int(for_env.generate_state(1)[0]))
        return cls(kind, seed, parameters, keep_best, learner, schedule, History())

    @property
    def policy(self) -> Policy:
        """The best rules found, or the latest if none have been tried."""
        if self.champion is not None:
            return self.champion.policy
        if self.latest is None:
            self.latest = self.learner.policy()
        return self.latest

    def forget_records(self) -> None:
        """Keep the best rules, but not their returns, which were earned on another task."""
        self.champion = self.champion and Champion(self.champion.policy, is_given=True)
        self.challenger = None
