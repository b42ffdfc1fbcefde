"""Rules that imitate a policy which is not made of rules."""

from __future__ import annotations

from dataclasses import fields
from typing import Any

from lcs.agents.agent import Agent, CompactAgent
from lcs.agents.equipping import SETTINGS, equip
from lcs.training.evaluation import stage_for
from lcs.training.opening import Source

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
    names = [field.name for kind in SETTINGS for field in fields(kind)]
    described = {"levels": _LEVELS} | {name: options.pop(name) for name in names if name in options}
    with stage_for(policy, env) as stage:
        spaces = stage.observation_space, stage.action_space
        feature_names = options.pop("feature_names", None)
        equipment = equip(stage, spaces, 0, feature_names, described, lists_actions=False)
        return CompactAgent.imitating(policy, equipment.body, stage, env, options, equipment.levels)
