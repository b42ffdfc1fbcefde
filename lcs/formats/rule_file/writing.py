"""Writing an agent's rules as text."""

import functools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ga.support.files import PathLike, replacing
from lcs.arrays import Ints
from lcs.auction.choices import joined_by
from lcs.auction.decision import Pooling
from lcs.detectors.features import Feature
from lcs.formats.rule_file.actions import posts_by_default, write_action
from lcs.formats.rule_file.declarations import declarations
from lcs.formats.rule_file.formulas import value_names
from lcs.formats.rule_file.settings import heading
from lcs.formats.rule_file.words import ANY_ACTION, MAX_CHARACTERS, spelt
from lcs.policy import Policy
from lcs.population.store import unpack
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
    policy = _with_tested_detectors(agent.policy)
    labels = np.array(joined_by(policy.menu[0], policy.sizes))
    named = policy.offers != np.array(policy.sizes) - 1
    lists = np.where(policy.bids_for_any, -1, labels[named.argmax(axis=1)])  # by rule
    order = _as_hierarchy(policy, lists)
    pooling = policy.pooling.name.lower() if order is None else "first"
    lines = [*heading(agent.recipe, pooling, policy), "", f"# {_MEANINGS[pooling]}"]
    size = 0
    for line in _bidding_lines(policy, pooling) if order is None else _lists(policy, order, lists, labels):
        lines.append(line)
        if (size := size + len(line) + 1) > 0.99 * MAX_CHARACTERS:
            raise ValueError(f"these rules pass a rule file's limit of {MAX_CHARACTERS:,} characters")
    lines += ["", "# The words for the rules. Features and effectors can also be taken from the environment."]
    return "\n".join([*lines, *declarations(policy.body), ""])


def _with_tested_detectors(policy: Policy) -> Policy:
    """Leave out the bred detectors that no rule tests, and give each of the others a name of its own."""
    own = len(policy.fields) - len(policy.detectors.bred)
    kept = (policy.conditions != [field.size - 1 for field in policy.fields]).any(axis=0)
    kept[:own] = True
    taken, bred = {field.name for field in policy.fields[:own]}, []
    for feature in (policy.fields[field] for field in np.flatnonzero(kept)[own:]):
        name, count = feature.name, 1
        while name in taken:
            name = f"{feature.name} ({(count := count + 1)})"
        taken.add(name)
        bred.append(replace(feature, name=name))
    body = policy.body.with_detectors(replace(policy.detectors, bred=tuple(bred)))
    return replace(policy, body=body, conditions=policy.conditions[:, kept])


def _as_hierarchy(policy: Policy, lists: Ints) -> Ints | None:
    """Return an order of the rules that stands for their bids, if each auction's list ends in a default."""
    named = (policy.offers != np.array(policy.sizes) - 1).any(axis=0)[: len(policy.effectors.parts)]
    if policy.pooling != Pooling.BEST or not len(policy) or (lists < 0).any() or not named.all():
        return None
    for order in (np.lexsort((-policy.bids, lists)), np.arange(len(policy))):
        leads = policy.bids[order] - np.arange(len(policy), 0, -1)
        members = [np.flatnonzero(lists[order] == label) for label in np.unique(lists)]
        if all(
            np.ptp(leads[its]) == 0 and not policy.statistics["specificity"][order[its[-1]]]
            for its in members
        ):
            return order
    return None


def _lists(policy: Policy, order: Ints, lists: Ints, labels: Ints) -> Iterator[str]:
    """Write a hierarchy. Each rule names every output of its auction, which keeps them in one."""
    conditions, ranked = list(_conditions(policy)), lists[order].tolist()
    first = {label: place for place, label in reversed(list(enumerate(ranked)))}
    last = {label: place for place, label in enumerate(ranked)}
    for place, (rule, label) in enumerate(zip(order.tolist(), ranked, strict=True)):
        if 0 < place == first[label]:
            yield ""
        start = conditions[rule] or ("otherwise" if first[label] < place == last[label] else "always")
        yield f"{start} {_action(policy, rule, labels == label)}"


def _bidding_lines(policy: Policy, pooling: str) -> Iterator[str]:
    """Write what decides the auction in full, and the statistics in short."""
    actions: dict[int, str] = {}
    for rule, (condition, offer) in enumerate(zip(_conditions(policy), policy.menu[1].tolist(), strict=True)):
        if offer not in actions:
            actions[offer] = _action(policy, rule, policy.offers[rule] != np.array(policy.sizes) - 1)
        text = f"{condition or 'always'} {actions[offer]}, bid {float(policy.bids[rule])!r}"
        if pooling == "mean":
            text += f", weight {float(policy.weights[rule])!r}"
        yield text + "".join(f", {name} {policy.statistics[name][rule]:.4g}" for name in ("strength", "use"))


def _conditions(policy: Policy) -> Iterator[str]:
    fields = [_exact(feature) for feature in policy.fields]
    general = np.array([feature.size - 1 for feature in fields], np.uint32)
    describe = functools.cache(lambda field, gene: _test(fields[field], *unpack(gene)))
    for genes in policy.conditions:
        tested = np.flatnonzero(genes != general)
        condition = " and ".join(map(describe, tested.tolist(), genes[tested].tolist()))
        yield condition and f"if {condition} then"


def _test(feature: Feature, low: int, high: int) -> str:
    text, negated = feature.describe(low, high), f"not {feature.name} = "
    return f"{feature.name} != {text.removeprefix(negated)}" if text.startswith(negated) else text


def _exact(feature: Feature) -> Feature:
    """Make a feature describe itself by its thresholds, not the values seen, and in words that read back."""
    names = tuple(map(spelt, value_names(feature)))
    ordered = feature.ordered or feature.thresholds is not None
    return replace(feature, name=spelt(feature.name), values=(), value_names=names, ordered=ordered)


def _action(policy: Policy, rule: int, named: np.typing.NDArray[np.bool_]) -> str:
    if not named.any():
        return ANY_ACTION
    outputs = {*np.flatnonzero(named).tolist(), *[len(named) - 1] * posts_by_default(policy.body)}
    return write_action(
        policy.body, {place: unpack(int(policy.offers[rule, place])) for place in sorted(outputs)}
    )
