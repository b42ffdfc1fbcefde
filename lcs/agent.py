"""What every agent can do: act, show its rules, and be saved.

An import inside a method keeps start-up quick. It points downwards, as the others do.
"""

from __future__ import annotations

import copy
import io
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ga.support.checks import check_names
from ga.support.files import PathLike, replacing
from lcs.formats.saved import Saved, read_saved, write_saved
from lcs.message_list import Interface
from lcs.policy import Policy, predict
from lcs.training import Env
from lcs.training.environment import (
    Recipe,
    Source,
    Wrappers,
    is_copies,
    labels_of,
    open_environment,
    single_environment,
)
from lcs.training.evaluation import environment_for
from lcs.training.state import History

if TYPE_CHECKING:
    from lcs.compaction.report import Report
    from lcs.views.explanation import Explanation
    from lcs.views.table import Rules


class Agent:
    """A fixed set of rules. The agents that learn add `learn` to it.

    Attributes
    ----------
    recipe
        How to make its environment again, if that is known.
    history
        Its training episodes.
    """

    env_is_borrowed = False  # whether `env` is the user's own object
    _env: Env | None = None
    _wrappers = Wrappers()

    def __init__(
        self, policy: Policy | None, recipe: Recipe | None = None, history: History | None = None
    ) -> None:
        self._policy = policy
        self.recipe = recipe
        self.history = History() if history is None else history
        self.files: set[Path] = set()  # those that it was loaded from or saved to

    @property
    def policy(self) -> Policy:
        """The rules that `predict` follows, with their detectors and effectors."""
        assert self._policy is not None
        return self._policy

    @property
    def rules(self) -> Rules:
        from lcs.views.table import Rules

        return Rules(self.policy)

    @property
    def env(self) -> Any:
        """The agent's environment, single or vector. A loaded agent makes it when it is first needed."""
        opened = self._opened()
        return opened.vector if is_copies(opened) else opened

    @property
    def wrappers(self) -> Wrappers:
        """Those that change what its rules see or do, with the latest statistics of one that normalises."""
        if self._env is not None:
            self._wrappers = self._wrappers.updated(self._env)
        return self._wrappers

    def set_env(self, env: Source, *, is_own: bool = False) -> None:
        """Move the agent to another environment with the same spaces.

        With `is_own`, it stands for the one that the agent learnt in, and must have the same wrappers.
        """
        opened, recipe = open_environment(env)
        self._check_fit(opened)
        if self._env is None or env is not self.env:
            self.wrappers.restore(opened)
        if is_own:
            self._wrappers.check(opened)
        self._attach(env, opened, recipe)

    def _attach(self, source: Source, opened: Env, recipe: Recipe | None) -> None:
        self._env = opened
        self._wrappers = Wrappers.of(opened)
        self.recipe = recipe
        self.env_is_borrowed = not isinstance(source, str | Recipe)

    @contextmanager
    def environment(self, env: Source | None = None) -> Iterator[Env]:
        """Open one environment to play in. By default, the one that the agent was given, or a new one."""
        if env is None:
            env = self.env if self.env_is_borrowed else self._known_recipe()
        if self._env is not None and env is self.env:
            env = self._env
        with single_environment(env, self.policy) as opened, ExitStack() as afterwards:
            self._check_fit(opened)
            if opened is self._env:  # training goes on as if nothing had been played
                afterwards.callback(setattr, opened, "np_random", copy.deepcopy(opened.np_random))
            else:
                if self.wrappers.statistics:  # the environment has them only for this long
                    afterwards.callback(Wrappers.of(opened).restore, opened)
                    self.wrappers.restore(opened)
                self.wrappers.check(opened)
            yield opened

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_mask: Any = None,
        *,
        action_masks: Any = None,
    ) -> tuple[Any, Any]:
        """Choose an action for one observation, or an array of them for a batch. The agent does not change.

        Parameters
        ----------
        state
            What the last call returned. None at the start of an episode.
        episode_start
            True, or an array with True, where an episode begins.
        deterministic
            If False, one action in twenty is random.
        action_mask, action_masks
            True for each action or setting allowed; for a batch, one row each or one for all. The second
            name is that of sb3-contrib.

        Returns
        -------
        The action and the next `state`, which is None for an agent without memory.
        """
        mask = action_masks if action_mask is None else action_mask
        return predict(self.policy, observation, state, episode_start, mask, deterministic)

    def explain(self, observation: Any, state: Any = None, action_mask: Any = None) -> Explanation:
        """Show the messages, matches, bids and winner for one observation."""
        from lcs.views.explanation import Explanation, explain

        return Explanation(**vars(explain(self.policy, observation, state, action_mask)))

    def compact(self, env: Source | None = None, **options: Any) -> CompactAgent:
        """Find a few rules that play as well, in `env` or the agent's own. The agent does not change.

        `lcs.compaction.parameters.Options` describes the options.
        """
        with self.environment(env) as opened:
            home = self._env if env is None and self.env_is_borrowed else env
            return CompactAgent.imitating(self, self.policy.interface, opened, home, options)

    def save(self, path: PathLike, *, overwrite: bool = True, checkpoint: bool = False) -> None:
        """Write the agent to a file. Any earlier file stays whole until the new one is complete.

        Unless `overwrite`, an earlier file raises `FileExistsError`. The file holds no observations, unless
        it is a `checkpoint`, which goes on learning bit for bit, and which only its owner can read.
        """
        with replacing(path, private=checkpoint, overwrite=overwrite) as file:
            write_saved(self._saved(), file, checkpoint=checkpoint)
        self.files.add(Path(path).resolve())

    def to_bytes(self, *, checkpoint: bool = True) -> bytes:
        """Return what `save` writes: by default, a checkpoint."""
        write_saved(self._saved(), file := io.BytesIO(), checkpoint=checkpoint)
        return file.getvalue()

    @classmethod
    def from_saved(cls, saved: Saved) -> Agent:
        agent = Agent(saved.policy, saved.recipe, saved.history)
        agent._wrappers = saved.wrappers
        return agent

    def _saved(self) -> Saved:
        return Saved(self.policy, self.recipe, self.history, self.wrappers)

    def __reduce__(self) -> tuple[Any, ...]:
        """Copy, or pass to another process, through the saved form."""
        maker = next((kind for kind in type(self).__mro__ if "kind" in vars(kind)), Agent)
        return _copy, (maker, self.to_bytes(), self.recipe, self.env if self.env_is_borrowed else None)

    def __repr__(self) -> str:
        task = f" for {self.recipe.id}" if self.recipe else ""
        return f"<{type(self).__name__}{task} with {len(self.policy):,} rules>"

    def _opened(self) -> Env:
        if self._env is None:
            self.set_env(self._known_recipe())
        assert self._env is not None
        return self._env

    def _known_recipe(self) -> Recipe:
        if self.recipe is None:
            raise ValueError("this agent's environment cannot be made from an id: pass one as env")
        return self.recipe

    def _check_fit(self, env: Env) -> None:
        from lcs.spaces import check_fit

        check_fit(self.policy.interface, env)


class CompactAgent(Agent):
    """A default hierarchy, with the `report` on how it compares. It is saved as a plain `Agent`."""

    def __init__(self, policy: Policy, recipe: Recipe | None, history: History, report: Report) -> None:
        super().__init__(policy, recipe, history)
        self.report = report

    @classmethod
    def imitating(
        cls,
        teacher: Any,
        interface: Interface,
        opened: Env,
        home: Any,
        options: dict[str, Any],
        levels: int = 0,
    ) -> CompactAgent:
        """Compact any kind of policy in `opened`. The result belongs in `home`, or else with the teacher."""
        from lcs.compaction import Compaction, horizons
        from lcs.compaction.parameters import Options

        check_names("option", options, ["env", *(field.name for field in fields(Options))])
        checked = Options(**options)
        cap, longest, horizon = horizons(teacher, opened)
        wrappers = teacher.wrappers if isinstance(teacher, Agent) else Wrappers.of(opened)

        def dress(policy: Policy, report: Report) -> CompactAgent:
            recipe = teacher.recipe if home is None else None
            agent = cls(policy, recipe, History(longest=longest, horizon=horizon), report)
            if home is not None:
                agent.set_env(home)
            agent._wrappers = wrappers
            return agent

        policy = teacher.policy if isinstance(teacher, Agent) else teacher
        return Compaction(policy, interface, opened, cap, checked, dress, levels).run()

    def __str__(self) -> str:
        """Print the list of each auction, and then the report."""
        from lcs.text import printable

        lines = []
        has_exceptions = False
        for rule in self.rules:
            closes = has_exceptions and not rule.conditions
            lines += [f"otherwise {rule.offer}" if closes else str(rule)] + [""] * (not rule.conditions)
            has_exceptions = bool(rule.conditions)
        return "\n".join(map(printable, (*lines, *self.report.lines())))


def _copy(maker: Any, saved: bytes, recipe: Recipe | None, env: Source | None) -> Agent:
    agent: Agent = maker.from_saved(read_saved(saved, lambda _: maker.kind))
    agent.recipe = recipe  # with any credential, which the saved form leaves out
    if env is not None:
        agent.set_env(env, is_own=True)
    return agent


_LEVELS = 128  # finer than a learner's, since no rule has to be learnt for each


def distil(policy: Any, env: Source | None = None, **options: Any) -> CompactAgent:
    """Find a few rules that play as well as any policy, by compaction's search.

    Parameters
    ----------
    policy
        A function of the observation, anything with Stable-Baselines3's `predict`, or an agent.
    options
        Those of `Agent.compact`, such as `seed` and `max_rules`. Unless the policy is an agent, also those
        that describe the spaces to `ClassifierSystem`, such as `feature_names`, `categorical` and `settings`.
    """
    if isinstance(policy, Agent):
        return policy.compact(env, **options)
    from lcs.spaces import SETTINGS, build_spec

    names = [field.name for kind in SETTINGS for field in fields(kind)]
    described = {"levels": _LEVELS} | {name: options.pop(name) for name in names if name in options}
    with environment_for(policy, env) as opened:
        spaces = opened.observation_space, opened.action_space
        feature_names = options.pop("feature_names", None)
        spec = build_spec(labels_of(opened), spaces, 0, feature_names, described, lists_actions=False)
        return CompactAgent.imitating(policy, spec.interface, opened, env, options, spec.levels)
