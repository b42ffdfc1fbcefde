"""An agent that learns: from an environment that it drives, or step by step from the user's own loop."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import fields, replace
from functools import partial
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, TypeAlias

from ga.support.checks import check_integer, check_names, check_number, from_options
from ga.support.files import PathLike, check_writable
from ga.support.terminal import reporting, watching
from lcs.agent import Agent
from lcs.formats.saved import Saved
from lcs.learner import check_reward
from lcs.masks import mask_within
from lcs.message_list import Interface
from lcs.policy import Policy
from lcs.replay import FIRST, MIDDLE, TERMINATED, TRUNCATED
from lcs.training import Env
from lcs.training.environment import Recipe, Source, is_copies, labels_of, open_environment
from lcs.training.playing import Outcome, RuleActor
from lcs.training.run import Run
from lcs.training.runners import Rollout
from lcs.training.state import AgentKind, Episode, Training
from lcs.training.trials import ENOUGH_UNPAIRED, Champion, is_outplayed

if TYPE_CHECKING:
    from lcs.logs import Log

Callback: TypeAlias = Callable[["LearningAgent", Episode], Any]

_RECENT_EPISODES = 30  # of the user's loop are set against the record of the best rules


class LearningAgent(Agent):
    """The verbs that the classifier systems share. Each kind names its parameters and its learner.

    Parameters
    ----------
    env
        A Gymnasium id, environment or vector environment.
    observation_space, action_space
        Gymnasium spaces, in place of `env`. Such an agent learns through `start` and `step`, or from a log.
    seed
        Fixes the whole run. None draws one, which `seed` then shows.
    memory
        Bits of internal message, which rules post and later rules read; or "auto", to let the agent
        find what to remember.
    keep_best
        Whether `learn` spends some steps on trials, and ends with the best rules that it saw.
    feature_names
        Words for the rules.
    rules
        A text file of rules to start from.
    guards
        Rules that force or forbid an action, such as "if charge = 0 then never sell". None is ever broken.
    options
        The fields of `lcs.spaces.DetectorSettings`, of `lcs.spaces.EffectorSettings`,
        and of the kind's parameters.
    """

    kind: ClassVar[AgentKind]
    lists_actions: ClassVar[bool] = False  # whether its one auction is among all the combinations of settings
    acts_on_first_rules: ClassVar[bool] = True  # as they were written, until it has learnt something
    defaults: ClassVar[dict[str, Any]] = {"keep_best": False}  # may also hold fields of `DetectorSettings`
    _episode: Rollout | None = None  # of the user's loop
    _on_trial: RuleActor | None = None  # the best rules, while they play such an episode

    def __init__(
        self,
        env: Source | None = None,
        *,
        observation_space: Any = None,
        action_space: Any = None,
        seed: int | None = None,
        memory: int | Literal["auto"] = 0,
        keep_best: bool | None = None,
        feature_names: Sequence[str] | None = None,
        rules: PathLike | None = None,
        guards: Sequence[str] = (),
        **options: Any,
    ) -> None:
        from lcs.spaces import SETTINGS, build_spec  # imports Gymnasium, which loading does not need

        known = [field.name for kind in (self.kind.parameters, *SETTINGS) for field in fields(kind)]
        check_names("parameter", options, [*known, *signature(LearningAgent).parameters])
        options = self.defaults | options
        parameters = from_options(self.kind.parameters, options)
        if {observation_space is None, action_space is None} != {env is not None}:
            raise ValueError("an agent needs either env, or both observation_space and action_space")
        opened, recipe = (None, None) if env is None else open_environment(env)
        if is_copies(opened):
            self.kind.check_off_policy("a vector environment")
        spaces = (
            (opened.observation_space, opened.action_space)
            if opened is not None
            else (observation_space, action_space)
        )
        spec = build_spec(
            labels_of(opened), spaces, memory, feature_names, options, lists_actions=self.lists_actions
        )
        if guards:
            from lcs.formats.rule_file import with_guards

            spec = replace(spec, interface=with_guards(spec.interface, guards))
        if rules is not None:
            first = self.read_start(rules, spec.interface)
            grids = zip(spec.interface.effectors.parts, first.effectors.parts, strict=True)
            if options.get("settings") is not None and any({*a.values} - {*b.values} for a, b in grids):
                raise ValueError(f"{rules} declares other settings than settings=: leave one of them out")
            spec = replace(spec, interface=first.interface, offers=first.distinct_offers[0])
        keep_best = options["keep_best"] if keep_best is None else keep_best
        training = Training.begin(self.kind, spec, seed, parameters, keep_best)
        if rules is not None:
            training.learner.adopt(first)
            training.first_rules = hashlib.sha256(Path(rules).read_bytes()).hexdigest()
            training.champion = Champion(first, is_given=True) if keep_best else None
            training.latest = first if self.acts_on_first_rules else None
        self._take_up(training, recipe)
        if env is not None and opened is not None:
            self._attach(env, opened, recipe)

    @staticmethod
    def read_start(path: PathLike, interface: Interface) -> Policy:
        """Read the file of rules to start from."""
        from lcs.formats.rule_file import read_policy

        return read_policy(path, interface)

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        assert saved.training is not None
        agent = cls.__new__(cls)
        agent._take_up(saved.training, saved.recipe)
        agent._wrappers = saved.wrappers
        return agent

    def _saved(self) -> Saved:
        return Saved(self.policy, self.recipe, self.history, self.wrappers, self.training)

    def _take_up(self, training: Training, recipe: Recipe | None) -> None:
        super().__init__(None, recipe, training.history)
        self.training = training
        self.learner = training.learner
        self.schedule = training.schedule
        self.seed = training.seed
        self.parameters = training.parameters
        self.keep_best = training.keep_best

    def set_env(self, env: Source, *, is_own: bool = False) -> None:
        before = self._env
        recipe = self.recipe
        super().set_env(env, is_own=is_own)
        if recipe is not None and self.recipe is not None:
            has_moved = not recipe.is_like(self.recipe)
        else:
            has_moved = not is_own and before is not self._env
        if has_moved:
            self.training.forget_records()

    @property
    def steps(self) -> int:
        """All the steps that it has taken in training, those of trials included."""
        return self.schedule.steps

    @property
    def champion(self) -> Champion | None:
        """The best rules that trials have found, with their record."""
        return self.training.champion

    @property
    def policy(self) -> Policy:
        """The best rules found, or the latest if none have been tried."""
        return self.training.policy

    def learn(
        self,
        steps: int | None = None,
        *,
        total_timesteps: int | None = None,
        target: float | None = None,
        callback: Callback | None = None,
        progress_bar: bool = False,
        checkpoint: PathLike | None = None,
    ) -> Self:
        """Take at most this many more steps in the environment, starting with a new episode.

        The steps of all the copies in a vector environment count.

        Parameters
        ----------
        total_timesteps
            Stable-Baselines3's name for `steps`.
        target
            Stop once fresh episodes confirm a mean return this high. `schedule.reached` tells if they did.
        callback
            Called with the agent and the `Episode` after each training episode. False stops the run.
        checkpoint
            A file to save to every few seconds, at the end and on Ctrl-C; new, or this agent's own.
        """
        steps = total_timesteps if steps is None else steps
        if steps is None:
            raise ValueError("learn needs the number of steps")
        self.plan(steps, target)
        return self.resume(callback=callback, progress_bar=progress_bar, checkpoint=checkpoint)

    def plan(self, steps: int, target: float | None = None) -> None:
        """Set the run that `resume` carries out."""
        check_number("steps", steps, 0)
        if target is not None:
            check_number("target", target)
        schedule = self.schedule
        if self.keep_best and self.champion is None and self.learner.cycles and not schedule.chunks:
            self.training.champion = Champion(self.policy, is_given=True)  # from a log, or the user's loop
        schedule.start = schedule.steps
        schedule.goal = schedule.steps + int(steps)
        schedule.reached = False
        schedule.target = None if target is None else float(target)
        schedule.arrange()

    def resume(
        self,
        *,
        callback: Callback | None = None,
        progress_bar: bool = False,
        checkpoint: PathLike | None = None,
    ) -> Self:
        """Finish the last `learn`. From a checkpoint, the result is that of an unbroken run."""
        if checkpoint is not None:
            check_writable(checkpoint)
            if Path(checkpoint).exists() and Path(checkpoint).resolve() not in self.files:
                raise FileExistsError(f"{checkpoint} exists: load it and resume, or choose another file")
        if callback is not None and not callable(callback):
            raise ValueError(f"callback must be a function of the agent and the episode, not {callback!r}")
        self._episode = None
        with self._run_environment() as env:
            run = Run(self.training, env, callback and partial(callback, self))
            with watching(run.status) if progress_bar else nullcontext():
                run.complete(None if checkpoint is None else partial(self._save_checkpoint, checkpoint))
        self._wrappers = self.wrappers  # copies in other processes cannot be asked once they are closed
        return self

    @contextmanager
    def _run_environment(self) -> Iterator[Env]:
        """Open the agent's environment. Unless that was given, make any copies that the run began with."""
        schedule = self.schedule
        env = self._opened()
        if is_copies(env):
            schedule.arrange(env.count, env.vectorization, env.autoreset.value)
        elif self.env_is_borrowed:
            schedule.arrange()
        elif schedule.vectorization and schedule.remaining:
            vector = self._known_recipe().make_copies(
                schedule.copies, schedule.vectorization, schedule.autoreset
            )
            try:
                yield open_environment(vector)[0]
            finally:
                vector.close(timeout=1)  # a second Ctrl-C may have broken a step off
            return
        yield env

    def _save_checkpoint(self, path: PathLike) -> None:
        self.save(path, overwrite=Path(path).resolve() in self.files, checkpoint=True)

    def learn_from(
        self,
        observations: Any,
        actions: Any,
        rewards: Any,
        next_observations: Any,
        terminated: Any,
        truncated: Any,
        *,
        passes: int | None = None,
        progress_bar: bool = False,
    ) -> Self:
        """Learn from recorded steps, one to a row, in any order. The environment is not used.

        Parameters
        ----------
        passes
            How often to go through the steps. By default from 2 for a long log to 30 for a short one.
        """
        from lcs.logs import Log

        arrays = observations, actions, rewards, next_observations, terminated, truncated
        return self.study(
            Log.checked(self.learner.interface, *arrays), passes=passes, progress_bar=progress_bar
        )

    def study(self, log: Log, *, passes: int | None = None, progress_bar: bool = False) -> Self:
        """Do what `learn_from` does, with a log that has been checked."""
        from lcs.logs.study import study

        self.kind.check_off_policy("a log")
        if passes is not None:
            check_integer("passes", passes, 1)
        self._episode = self.training.latest = None
        with reporting(enabled=progress_bar) as report:
            study(self.learner, log, passes, report)
        return self

    def start(self, observation: Any, action_mask: Any = None) -> Any:
        """Begin an episode of your own loop, and return the first action.

        The best rules stay in force until the loop's episodes clearly beat their record. If that is too
        short to tell, they play the loop's first episodes.
        """
        self._episode = Rollout()
        self._on_trial = None
        if self.champion is not None and len(self.champion.returns) < ENOUGH_UNPAIRED:
            self._on_trial = RuleActor(self.champion.policy)
        return self._advance(observation, 0.0, FIRST, action_mask)

    def step(
        self,
        observation: Any,
        reward: float,
        terminated: bool,
        truncated: bool = False,
        action_mask: Any = None,
    ) -> Any:
        """Learn from the outcome of the last action. Return the next one, or None if the episode is over."""
        episode = self._episode
        if episode is None or episode.ended:
            raise ValueError("no episode is running: call start(observation) first")
        status = TERMINATED if terminated else TRUNCATED if truncated else MIDDLE
        self.schedule.steps += 1
        action = self._advance(observation, float(reward), status, action_mask)
        episode.add(float(reward), status)
        if episode.ended:
            self._end_episode(episode.total, episode.length)
        return action

    def _end_episode(self, total_reward: float, length: int) -> None:
        champion = self.champion
        if champion and self._on_trial:
            champion.enter(len(champion.returns), Outcome(total_reward, length, True))
            return
        self.history.add(self.schedule.steps, total_reward, length)
        if champion:
            recent = self.history[-_RECENT_EPISODES:]
            returns = [
                episode.total_reward for episode in recent if episode.step > self.schedule.last_verdict
            ]
            if is_outplayed(champion, returns):
                self.training.champion = self.training.challenger = None

    def _advance(self, observation: Any, reward: float, status: int, action_mask: Any) -> Any:
        if action_mask is None:
            action_mask = mask_within(observation)
        try:
            if self._on_trial is not None:
                check_reward(reward)
                return self._on_trial.act(observation, action_mask) if status in (FIRST, MIDDLE) else None
            first = self.learner.advance(observation, reward, status, action_mask)
        except ValueError as error:
            self._episode = None
            raise ValueError(f"step {self.schedule.steps:,}: {error}") from None
        self.training.latest = None
        return None if first < 0 else self.learner.action(first)
