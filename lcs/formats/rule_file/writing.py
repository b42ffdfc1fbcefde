"""Writing an agent's rules as text."""

import functools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ga.support.files import PathLike, replacing
from lcs.analysis.rules import name_offer
from lcs.auction.decision import Pooling
from lcs.detectors.features import Feature
from lcs.formats.rule_file.settings import declarations, heading
from lcs.formats.rule_file.words import ANY_ACTION, MAX_CHARACTERS, spelt
from lcs.policy import Policy
from lcs.population.store import ANY_OFFER, unpack
from lcs.training.subject import Subject

_MEANINGS = {
    "first": "The first rule that matches decides.",
    "sum": "The bids of the matching rules add up for each action, and the highest total wins.",
    "mean": "The bids of the matching rules are averaged by weight for each action, and the highest wins.",
    "best": "Of the matching rules, the one with the highest bid decides.",
}


def write_rules(agent: Subject, path: PathLike) -> None:
    """Write the rules to a text file. Read back with `read_rules`, they act exactly as the agent does."""
    with replacing(path) as file:
        file.write(rules_text(agent).encode())


def rules_text(agent: Subject) -> str:
    """Return what `write_rules` writes."""
    policy = agent.policy
    pooling = "first" if _is_hierarchy(policy) else policy.pooling.name.lower()
    lines = [*heading(agent.recipe, pooling, policy.memory), "", f"# {_MEANINGS[pooling]}"]
    size = 0
    for line in _rule_lines(policy, pooling):
        lines.append(line)
        if (size := size + len(line) + 1) > 0.99 * MAX_CHARACTERS:
            raise ValueError(f"these rules pass a rule file's limit of {MAX_CHARACTERS:,} characters")
    lines += ["", "# The words for the rules. Without these lines, they are taken from the environment."]
    return "\n".join([*lines, *declarations(policy.detectors, policy.effectors), ""])


def _is_hierarchy(policy: Policy) -> bool:
    """Say whether the bids are only the priorities that the rules' order gives, down to a default."""
    ranked = policy.pooling == Pooling.BEST and np.array_equal(policy.bids, np.arange(len(policy), 0, -1))
    return ranked and len(policy) > 0 and not policy.statistics["specificity"][-1]


def _rule_lines(policy: Policy, pooling: str) -> Iterator[str]:
    fields = [_exact(feature) for feature in policy.fields]
    general = np.array([feature.size - 1 for feature in fields], np.uint32)
    describe = functools.cache(lambda field, gene: fields[field].describe(*unpack(gene)))
    offer = functools.cache(lambda number: _offer(policy, number))
    for place, genes in enumerate(policy.conditions):
        tested = np.flatnonzero(genes != general)
        condition = " and ".join(map(describe, tested.tolist(), genes[tested].tolist()))
        is_default = pooling == "first" and 0 < place == len(policy) - 1
        start = f"if {condition} then" if condition else "otherwise" if is_default else "always"
        yield f"{start} {offer(int(policy.offers[place]))}{_numbers(policy, place, pooling)}"


def _exact(feature: Feature) -> Feature:
    """Make a feature describe itself by its thresholds, not the values seen, and in words that read back."""
    named = feature.thresholds is None and len(set(feature.value_names)) == feature.size
    value_names = tuple(map(spelt, feature.value_names)) if named else ()
    return replace(feature, name=spelt(feature.name), values=(), value_names=value_names)


def _offer(policy: Policy, offer: int) -> str:
    action, message = name_offer(policy, offer)
    if offer == ANY_OFFER or action is None:
        return ANY_ACTION
    return spelt(action) + (f", post {message}" if message else "")


def _numbers(policy: Policy, place: int, pooling: str) -> str:
    """Write what decides the auction in full, and the statistics in short."""
    if pooling == "first":
        return ""
    text = f", bid {float(policy.bids[place])!r}"
    if pooling == "mean":
        text += f", weight {float(policy.weights[place])!r}"
    return text + "".join(f", {name} {policy.statistics[name][place]:.4g}" for name in ("strength", "use"))
