"""Playing episodes with a fixed policy of any kind. Trials, evaluation and compaction do it here."""

import copy
import inspect
import math
import re
import traceback
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple, Protocol, cast

import numpy as np

from ga.support.terminal import Interrupts
from lcs.auction import arrange, draw_settings
from lcs.detectors.layout import batch_refusal
from lcs.masks import MASK_NAMES, Masks, mask_within
from lcs.policy import Auctioneer, Policy
from lcs.training import Env

RANDOM = "random"
GRACE = 0.4  # seconds that play may go on after Ctrl-C

BeforeActing = Callable[[Any, Any, Any], object]
MaskSource = Callable[[], Any] | None

_CURES = {
    "reset": "write `def reset(self, *, seed=None, options=None)`, and end it with `return observation, {}`",
    "step": "end it with `return observation, reward, terminated, truncated, {}`",
}
_CALLERS = ("gymnasium.core", "gymnasium.wrappers.", "gymnasium.utils.", __name__)


class Outcome(NamedTuple):
    total_reward: float
    length: int
    finished: bool  # False if it was cut off


class Actor(Protocol):
    """Something that acts in episodes. It keeps whatever one step leaves to the next."""

    def begin(self, seed: int | None) -> None: ...

    def act(self, observation: Any, mask: Any) -> Any: ...


class Player:
    """A policy of any kind that `actor_for` takes, in an environment.

    A seed of None goes on from the environment's last episode.
    """

    def __init__(self, policy: Any, env: Env, interrupts: Interrupts | None = None) -> None:
        self._actor = actor_for(policy, env.action_space)
        self._env = CheckedEnv(env)
        self._interrupts = interrupts or Interrupts()

    def play(self, seed: int | None, cap: int) -> Outcome:
        """Play one episode, of at most `cap` steps."""
        length = 0
        total = 0.0
        ending = ""
        for length, _, total, ending in self.steps(seed, cap):  # noqa: B007
            pass
        return Outcome(total, length, ending in ("terminated", "truncated"))

    def steps(
        self, seed: int | None, cap: int, before_acting: BeforeActing | None = None
    ) -> Iterator[tuple[int, float, float, str]]:
        """Yield each step's number from 1, its reward, the total so far, and how it ends the episode.

        The ending is "terminated", "truncated", "cut off", or "" if the episode goes on.
        `before_acting` is called with the observation, the mask and the action. If the policy is one
        of rules, its `auctioneer.cycle` then shows the cycle.
        """
        env = self._env
        observation, info = env.reset(seed)
        self._actor.begin(seed)
        total = 0.0
        for length in range(1, cap + 1):
            if self._interrupts.pressed and self._interrupts.waited(GRACE):
                return
            mask = find_mask(observation, info, env.mask_source)
            try:
                action = self._actor.act(observation, mask)
            except ValueError:
                env.check_shape(observation)
                raise
            if before_acting is not None:
                before_acting(observation, mask, action)
            observation, reward, terminated, truncated, info = env.step(action)
            total += reward
            if not math.isfinite(total):
                raise ValueError(f"step {length:,} of an episode: the reward is {reward}, but must be finite")
            if terminated or truncated:
                yield length, reward, total, "terminated" if terminated else "truncated"
                return
            yield length, reward, total, "cut off" if length == cap else ""


class CheckedEnv:
    """Calls `reset` and `step`, and names the slips that a home-made environment may make."""

    def __init__(self, env: Env) -> None:
        self._env = env
        self.mask_source = mask_source(env)

    def reset(self, seed: int | None) -> tuple[Any, Any]:
        try:
            observation, info = self._env.reset(seed=seed)
            if not isinstance(info, Mapping | None):
                raise TypeError(f"expected an info dictionary, not {info!r:.60}")
        except Exception as error:
            _blame_interface("reset", error)
            raise
        return observation, info

    def step(self, action: Any) -> tuple[Any, float, Any, Any, Any]:
        reward: Any
        try:
            observation, reward, terminated, truncated, info = self._env.step(action)
        except Exception as error:
            _blame_interface("step", error)
            raise
        if type(reward) is not float:
            try:
                reward = float(reward.item() if isinstance(reward, np.ndarray) else reward)
            except (TypeError, ValueError):
                raise ValueError(
                    f"the environment's step returned the reward {reward!r:.60}, which is not one number: "
                    "return a float, such as the sum of its parts"
                ) from None
        return observation, reward, terminated, truncated, info

    def check_shape(self, observation: Any) -> None:
        """Refuse an observation that does not have its space's shape. Call it once something has failed."""
        space = self._env.observation_space
        if space.shape is not None and (shape := np.asarray(observation, object).shape) != space.shape:
            wanted = f"an array of shape {space.shape}" if space.shape else "one number"
            raise ValueError(
                f"the environment declares the observation as {space!s:.60}, but gave shape {shape}: "
                f"return {wanted}, or change observation_space"
            ) from None


def _blame_interface(method: str, error: Exception) -> None:
    """Name the slip if the error arose in calling the method or reading its result, and not inside it."""
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    is_outside = frame.f_globals.get("__name__", "").startswith(_CALLERS)
    if is_outside and re.search(r"argument|unpack|`info`|returned by|[Ee]xpect", str(error)):
        raise ValueError(
            f"the environment's {method} does not follow Gymnasium's interface ({error}): {_CURES[method]}"
        ) from error


def layers(env: Any) -> list[Any]:
    """List the wrappers of an environment, single or vector, from the outside in, and then what they wrap."""
    return [env] if env.unwrapped is env else [env, *layers(env.env)]


def mask_source(env: Env) -> MaskSource:
    """Make the function that asks the environment for its mask, if it has a method or attribute for that."""
    for name in filter(env.has_wrapper_attr, reversed(MASK_NAMES)):
        return lambda: value_of(env.get_wrapper_attr(name))
    return None


def value_of(member: Any) -> Any:
    """Return an attribute's value, or a method's result."""
    return member() if callable(member) else member


def find_mask(observation: Any, info: Any, source: MaskSource) -> Any:
    """Return the action mask in the info, or else the source's, or else the observation's, or else None."""
    if info and (found := info.get("action_mask", info.get("action_masks"))) is not None:
        return found
    if source is not None and (found := source()) is not None:
        return found
    return mask_within(observation)


def actor_for(policy: Any, action_space: Any) -> Actor:
    """Take rules, an agent, anything with Stable-Baselines3's `predict`, a function, or "random"."""
    if (rules := rules_of(policy)) is not None:
        return RuleActor(rules, rules.auctioneer)
    if hasattr(policy, "begin") and hasattr(policy, "act"):
        return cast(Actor, policy)
    if policy == RANDOM:
        return _RandomActor(action_space)
    if not isinstance(policy, type) and callable(function := getattr(policy, "predict", policy)):
        return _FunctionActor(function, is_model=function is not policy)
    raise ValueError(
        "a policy must be an agent, a function of the observation, an object with predict, "
        f"or {RANDOM!r}, not {policy!r:.60}"
    )


def rules_of(policy: Any) -> Policy | None:
    """Return the rules behind a policy, or None if it is not one of ours."""
    rules = getattr(policy, "policy", policy)
    return rules if isinstance(rules, Policy) else None


def random_beside(policy: Any) -> Any:
    """Return the random play to set beside a policy. It keeps to that policy's guards."""
    rules = rules_of(policy)
    return _GuardedRandomActor(rules) if rules is not None and rules.interface.guards else RANDOM


class RuleActor:
    """Follows rules. With an auctioneer of its own, it can play beside others that have the same rules."""

    def __init__(self, policy: Policy, auctioneer: Auctioneer | None = None) -> None:
        self._policy = policy
        self._auctioneer = auctioneer or Auctioneer(policy)

    def begin(self, seed: int | None) -> None:
        self._auctioneer.begin()

    def act(self, observation: Any, mask: Any) -> Any:
        auctioneer = self._auctioneer
        if auctioneer.read(observation) is not None:
            raise batch_refusal(observation)
        return auctioneer.action(auctioneer.decide(mask))


class _GuardedRandomActor(RuleActor):
    """Runs the rules' cycle to find what masks and guards allow, and then draws among that."""

    _rng = np.random.default_rng()

    def begin(self, seed: int | None) -> None:
        super().begin(seed)
        if seed is not None:
            self._rng = _generator(seed)

    def act(self, observation: Any, mask: Any) -> Any:
        super().act(observation, mask)
        settings = draw_settings(self._policy.auctions, self._auctioneer.cycle.forbidden, self._rng)
        return self._policy.effectors.action(settings)


class _RandomActor:
    """Draws from the action space, or among the settings that a mask allows."""

    _rng = np.random.default_rng()

    def __init__(self, space: Any) -> None:
        self._space = copy.deepcopy(space)
        self._space.seed()

    def begin(self, seed: int | None) -> None:
        if seed is not None:
            self._rng = _generator(seed)
            self._space.seed(int(self._rng.integers(1 << 31)))

    def act(self, observation: Any, mask: Any) -> Any:
        if mask is None:
            return self._space.sample()
        effectors, auctions, masks = self._auctions
        return effectors.action(draw_settings(auctions, masks.forbidden(mask), self._rng))

    @cached_property
    def _auctions(self) -> tuple[Any, Any, Masks]:
        from lcs.spaces import EffectorSettings, build_effectors

        effectors = build_effectors(self._space, EffectorSettings(), EffectorSettings())
        auctions = arrange(effectors.sizes, range(len(effectors.sizes)))
        return effectors, auctions, Masks(effectors, auctions)


def _generator(seed: int) -> np.random.Generator:
    """Return a generator that does not repeat the draws of an environment with the same seed."""
    return np.random.default_rng([seed, 1])


class _FunctionActor:
    """A function of the observation, or a model's `predict`. It is given the further arguments that it names.

    A model returns the action and the next state. So does a function that takes `state` or, as an
    exported one may, `memory`.
    """

    def __init__(self, function: Callable[..., Any], is_model: bool) -> None:
        further = list(inspect.signature(function).parameters.values())[1:]
        self._names = {parameter.name for parameter in further}
        if is_model and any(parameter.kind == parameter.VAR_KEYWORD for parameter in further):
            self._names |= {"state", "episode_start", "deterministic"}
        self._function = function
        self._gives_state = is_model or bool(self._names & {"state", "memory"})

    def begin(self, seed: int | None) -> None:
        self._known: dict[str, Any] = {
            "state": None,
            "episode_start": np.ones(1, bool),
            "deterministic": True,
        }

    def act(self, observation: Any, mask: Any) -> Any:
        known = self._known
        known["action_mask"] = known["action_masks"] = mask
        action = self._function(observation, **{name: known[name] for name in self._names if name in known})
        if self._gives_state:
            if not (isinstance(action, tuple) and len(action) == 2):
                raise ValueError(f"the policy must return the action and the next state, not {action!r:.60}")
            action, known["state"] = action
            known["memory"] = known["state"]
        known["episode_start"] = np.zeros(1, bool)
        if action is None:
            raise ValueError("the policy returned None instead of an action")
        return action.item() if isinstance(action, np.ndarray) and not action.ndim else action
