"""Every kind of policy behind one pair of calls, so that one player plays them all."""

import copy
import inspect
from collections.abc import Callable
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from lcs.arrays import Flags, Levels
from lcs.auction import Auctions, arrange, find_winners, settings_of
from lcs.detectors.layout import batch_refusal
from lcs.masks import MASK_NAMES, Masks
from lcs.policy import Auctioneer, Policy

RANDOM = "random"


class Actor(Protocol):
    """Something that acts in episodes. It keeps whatever one step leaves to the next."""

    def begin(self, seed: int | None) -> None: ...

    def act(self, observation: Any, mask: Any) -> Any: ...


class UnreadableError(ValueError):
    """An observation that does not fit the detectors."""


def actor_for(policy: Any, action_space: Any) -> Actor:
    """Take rules, an agent, anything with Stable-Baselines3's `predict`, a function, or "random"."""
    if (rules := rules_of(policy)) is not None:
        return _Rules(rules.auctioneer)
    if isinstance(policy, _Rules):
        return policy
    if is_random(policy):
        return _Random(action_space)
    if not isinstance(policy, type) and callable(function := getattr(policy, "predict", policy)):
        return _Foreign(function, is_model=function is not policy)
    raise ValueError(
        "a policy must be an agent, a function of the observation, an object with predict, "
        f"or {RANDOM!r}, not {policy!r:.60}"
    )


def rules_of(policy: Any) -> Policy | None:
    """Return the rules behind a policy, or None if it is not one of ours."""
    rules = getattr(policy, "policy", policy)
    return rules if isinstance(rules, Policy) else None


def is_random(policy: Any) -> bool:
    return isinstance(policy, str) and policy == RANDOM


def random_beside(policy: Any) -> Any:
    """Return the random play to set beside a policy. It keeps to that policy's guards."""
    rules = rules_of(policy)
    return _GuardedRandom(rules) if rules is not None and rules.interface.guards else RANDOM


def apart(policy: Policy) -> Actor:
    """Return an actor with an episode of its own, which can play beside others that have the same rules."""
    return _Rules(Auctioneer(policy))


class _Rules:
    def __init__(self, auctioneer: Auctioneer) -> None:
        self._auctioneer = auctioneer
        self._read, self._decide, self._action = auctioneer.read, auctioneer.decide, auctioneer.action

    def begin(self, seed: int | None) -> None:
        self._auctioneer.begin()

    def act(self, observation: Any, mask: Any) -> Any:
        try:
            if self._read(observation) is not None:
                raise batch_refusal(observation)
        except ValueError as error:
            raise UnreadableError(error) from None
        return self._action(self._decide(mask))


class _GuardedRandom(_Rules):
    """Runs the rules' cycle to find what masks and guards allow, and then draws among that."""

    def __init__(self, policy: Policy) -> None:
        super().__init__(Auctioneer(policy))
        self._policy, self._rng = policy, np.random.default_rng()

    def begin(self, seed: int | None) -> None:
        super().begin(seed)
        self._rng = self._rng if seed is None else _stream(seed)

    def act(self, observation: Any, mask: Any) -> Any:
        super().act(observation, mask)
        settings = _draw(self._policy.auctions, self._auctioneer.cycle.forbidden, self._rng)
        return self._policy.effectors.action(settings)


class _Foreign:
    """A function of the observation, or a model's `predict`. It is given the further arguments that it names.

    A model returns the action and the next state. So does a function that takes `state` or, as an
    exported one may, `memory`.
    """

    def __init__(self, function: Callable[..., Any], is_model: bool) -> None:
        further = dict(list(inspect.signature(function).parameters.items())[1:])
        names = set(further)
        if is_model and any(parameter.kind == parameter.VAR_KEYWORD for parameter in further.values()):
            names |= {"state", "episode_start", "deterministic"}
        self._state = next((name for name in ("state", "memory") if name in names), "")
        self._mask = next((name for name in MASK_NAMES if name in names), "")
        first = {"state": None, "episode_start": np.ones(1, bool), "deterministic": True}
        self._first = {name: value for name, value in first.items() if name in names}
        self._function, self._gives_state = function, is_model or bool(self._state)

    def begin(self, seed: int | None) -> None:
        self._arguments: dict[str, Any] = self._first.copy()

    def act(self, observation: Any, mask: Any) -> Any:
        arguments = self._arguments
        if self._mask:
            arguments[self._mask] = mask
        action = self._function(observation, **arguments)
        if self._gives_state:
            if not (isinstance(action, tuple) and len(action) == 2):
                raise ValueError(f"the policy must return the action and the next state, not {action!r:.60}")
            action, state = action
            if self._state:
                arguments[self._state] = state
        if "episode_start" in arguments:
            arguments["episode_start"] = np.zeros(1, bool)
        if action is None:
            raise ValueError("the policy returned None instead of an action")
        return action.item() if isinstance(action, np.ndarray) and not action.ndim else action


class _Random:
    """Draws from the action space, or among the settings that a mask allows."""

    def __init__(self, space: Any) -> None:
        self._space, self._rng = copy.deepcopy(space), np.random.default_rng()
        self._space.seed()

    def begin(self, seed: int | None) -> None:
        if seed is not None:
            self._rng = _stream(seed)
            self._space.seed(int(self._rng.integers(1 << 31)))

    def act(self, observation: Any, mask: Any) -> Any:
        if mask is None:
            return self._space.sample()
        effectors, auctions, masks = self._auctions
        return effectors.action(_draw(auctions, masks.forbidden(mask), self._rng))

    @cached_property
    def _auctions(self) -> tuple[Any, Any, Masks]:
        from lcs.spaces import EffectorSettings, build_effectors  # which imports Gymnasium

        effectors = build_effectors(self._space, EffectorSettings(), EffectorSettings())
        auctions = arrange(effectors.sizes, range(len(effectors.sizes)))
        return effectors, auctions, Masks(effectors, auctions)


def _stream(seed: int) -> np.random.Generator:
    """Return a generator that does not repeat the draws of an environment with the same seed."""
    return np.random.default_rng([seed, 1])


def _draw(auctions: Auctions, forbidden: Flags, rng: np.random.Generator) -> Levels:
    chosen = np.zeros(len(auctions.first) - 1, np.int64)
    find_winners(auctions, rng.random(auctions.first[-1]), forbidden, chosen)
    return settings_of(auctions, chosen)
