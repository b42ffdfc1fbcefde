"""All that changes as an agent trains."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ga.support.checks import check_integer
from lcs.learner import Learner, LearnerSpec
from lcs.policy import Policy
from lcs.training.history import History
from lcs.training.trials import Champion

SHORTEST_STINT = 500


@dataclass(frozen=True)
class AgentKind:
    """A kind of classifier system: its name in saved files, its parameters and its learner."""

    name: str
    parameters: Any  # a frozen dataclass
    learner: Any  # a `Learner` that is made from (equipment, seed, parameters)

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
    stints: int = 0
    next_stint: int = SHORTEST_STINT
    last_verdict: int = 0
    copies: int = 1  # with the next two, the run's vector environment; see `Recipe.make_copies`
    vectorization: str = ""
    autoreset: str = ""

    def arrange(self, copies: int = 1, vectorization: str = "", autoreset: str = "") -> None:
        self.copies, self.vectorization, self.autoreset = copies, vectorization, autoreset

    @property
    def remaining(self) -> int:
        return 0 if self.reached else max(0, self.goal - self.steps)

    def seed(self, number: int) -> int:
        """Return a seed small enough for any generator that an environment may use."""
        return (self.seeds + number) % (1 << 31)


@dataclass(eq=False, kw_only=True)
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
        return cls(
            kind=kind,
            seed=seed,
            parameters=parameters,
            keep_best=keep_best,
            learner=kind.learner(spec, for_learner, parameters),
            schedule=Schedule(seeds=int(for_env.generate_state(1)[0])),
            history=History(),
        )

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
