"""Rules as a text file in the environment's words, to edit and read back. See `docs/rule-files.md`.

This module reads and writes whole files. `settings` holds the lines that are not rules, `rules` one rule or
guard, and `words` the names, numbers and formulas in them.
"""

from __future__ import annotations

import functools
import math
import re
import warnings
from collections.abc import Iterator
from contextlib import closing, nullcontext
from dataclasses import replace
from itertools import chain, compress, count, starmap

import numpy as np

from ga.support.files import PathLike, replacing
from lcs.auction import joined_by
from lcs.detectors.detection import Detectors
from lcs.effectors import Effector, Effectors
from lcs.formats.rule_file.rules import (
    Actions,
    Span,
    WrittenRule,
    add_guards,
    read_conditions,
    read_guards,
    tests_of,
    with_guards,
    with_settings,
    write_action,
    write_test,
)
from lcs.formats.rule_file.settings import RuleFile, write_declarations, write_heading
from lcs.formats.rule_file.words import ANY_ACTION, MAX_CHARACTERS, blaming, spelt
from lcs.guards import Guard, offer_of, settings_within
from lcs.message_list import Interface, Register
from lcs.policy import Policy, Pooling
from lcs.population import information_of, unpack
from lcs.training import Env
from lcs.training.environment import Recipe, Wrappers, open_environment
from lcs.training.evaluation import Subject

__all__ = ["read_fixed_rules", "read_policy", "rules_text", "with_guards", "write_rules"]

_ONE_MESSAGE = re.compile(r"(?i), ?post\b|\bmemory ?(?:[=!<>]|is )")
_MEANINGS = {
    "first": "The first rule that matches decides.",
    "sum": "The bids of the matching rules add up for each action, and the highest total wins.",
    "mean": "The bids of the matching rules are averaged by weight for each action, and the highest wins.",
    "best": "Of the matching rules, the one with the highest bid decides.",
}


# Reading


def read_fixed_rules(
    path: PathLike, env: str | Recipe | Env | None = None, allow_import: bool = False
) -> tuple[Policy, Recipe | None]:
    """Read a rule file's policy and environment. `env` takes the place of the latter."""
    with blaming(path):
        file = RuleFile(path)
        recipe = file.recipe()
        if recipe and allow_import:
            recipe = replace(recipe, is_chosen=True)
        spaces = file.spaces()
        if spaces is None:
            if env is not None:
                opened, recipe = open_environment(env)
            elif recipe:
                with blaming(file.settings["environment"][0].place):
                    opened = recipe.make()
            else:
                raise ValueError("it names no environment: add a line 'environment: ID', or pass one (--env)")
            with nullcontext() if opened is env else closing(opened):
                spaces = _spaces_of(opened)
        policy = _policy(file, Interface(*spaces, file.registers or ()), (), reorder=True)
    if file.pooling == "first" and (first := _without_default(policy)):
        warnings.warn(
            f"{path} has no 'otherwise' rule: where none matches, the action is {first!r}", stacklevel=3
        )
    return policy, recipe


def read_policy(path: PathLike, own: Interface) -> Policy:
    """Read a rule file for an agent, whose body gains the file's thresholds, bred detectors and guards."""
    with blaming(path):
        file = RuleFile(path)
        registers = own.registers
        if file.registers is not None:
            registers = file.registers
        elif own.memory and any(_ONE_MESSAGE.search(line.text) for line in file.rules):
            registers = (Register(own.memory),)
        interface = Interface(own.detectors, own.effectors, registers)
        if own.memory not in (0, interface.memory):
            raise ValueError(f"it is for memory={interface.memory}, not memory={own.memory}")
        if spaces := file.spaces():
            interface = _in_file_words(interface, *spaces)
        policy = _policy(file, interface, own.guards, reorder=False)
    return replace(policy, interface=_in_own_words(policy.interface, own))


def _policy(file: RuleFile, interface: Interface, guards: tuple[Guard, ...], *, reorder: bool) -> Policy:
    rules = _read_rules(file, interface)
    unguarded = file.with_detectors(with_settings(interface, {span for rule in rules for span in rule.spans}))
    interface = add_guards(unguarded, [*guards, *read_guards(unguarded, file.settings["guard"])])
    if file.pooling == "first":
        rules = list(_by_part(rules, len(interface.outputs)))
    elif interface.effectors != unguarded.effectors:
        rules = [rule._replace(spans=[_widened(span, unguarded) for span in rule.spans]) for rule in rules]
    fields, conditions = read_conditions(interface, rules, reorder=reorder)
    observed = len(interface.detectors.features)
    features = tuple(fields[:observed])
    bred = tuple(fields[observed + len(interface.registers) :])
    offers = np.array([offer_of(rule.spans, interface.outputs) for rule in rules], np.uint32)
    bids = [rule.numbers.get("bid", len(rules) - place) for place, rule in enumerate(rules)]
    strengths = [rule.numbers.get("strength", bid) for rule, bid in zip(rules, bids, strict=True)]
    policy = Policy(
        interface=interface.with_detectors(features=features, bred=bred),
        pooling=Pooling.BEST if file.pooling == "first" else Pooling[file.pooling.upper()],
        conditions=conditions,
        offers=offers.reshape(-1, len(interface.outputs)),
        bids=np.array(bids, float),
        weights=np.array([rule.numbers.get("weight", 1.0) for rule in rules]),
        statistics={
            "strength": np.array(strengths, float),
            "specificity": information_of(fields, conditions),
            "use": np.array([rule.numbers.get("use", 0.0) for rule in rules]),
        },
        needs_mask=file.needs_mask,
    )
    _ = policy.auctions  # refuses too many combinations
    return policy


def _read_rules(file: RuleFile, interface: Interface) -> list[WrittenRule]:
    actions = Actions(interface)
    rules = []
    defaults: dict[int, str] = {}  # by output: the place of its 'otherwise'
    for line in file.rules:
        with blaming(line.place):
            rules.append(rule := actions.read_rule(line))
            _check_numbers(rule, file.pooling)
        named = _asked(rule) or range(len(interface.outputs))
        if defaults.keys() >= set(named):
            raise ValueError(
                f"{defaults[named[0]]}: 'otherwise' must be the last rule for what it sets, "
                "since none below it could win"
            )
        if rule.is_default:
            defaults |= dict.fromkeys(named, line.place)
    register = len(interface.effectors.parts)
    if _posts_by_default(interface) and not any(
        rule.spans and rule.spans[0][0] == register for rule in rules
    ):
        for rule in rules:
            if rule.spans and rule.spans[-1][0] != register:
                rule.spans.append((register, 0, 0))
    return rules


def _check_numbers(rule: WrittenRule, pooling: str) -> None:
    if pooling == "first" and "bid" in rule.numbers:
        raise ValueError("a bid needs a line 'pooling: sum', 'pooling: mean' or 'pooling: best'")
    if pooling != "first" and ("bid" not in rule.numbers or rule.is_default):
        raise ValueError(
            f"under 'pooling: {pooling}' each rule needs a bid, and starts with 'if' or 'always': "
            "write 'always ACTION, bid 1'"
        )
    if "weight" in rule.numbers and (pooling != "mean" or rule.numbers["weight"] < 0):
        raise ValueError("a weight needs 'pooling: mean', and cannot be negative")


def _posts_by_default(interface: Interface) -> bool:
    """Say whether a rule that names no message posts zeros, unless other rules do nothing but post."""
    return len(interface.registers) == 1 and not interface.registers[0].stays


def _asked(rule: WrittenRule) -> list[int]:
    """Return the outputs that a rule names, but for those of which it says "any"."""
    return [output for output, low, _ in rule.spans if low > -math.inf]


def _widened(span: Span, unguarded: Interface) -> Span:
    """Stretch a span over any settings that guards added just above it.

    Each then has the bids of the setting below, and loses the tie with it. So it is chosen only where a
    guard or a mask rules that one out, and the rules otherwise act as they were written.
    """
    output, low, high = span
    effector = unguarded.outputs[output]
    settings = settings_within(effector, low, high)
    following = (*effector.values, math.inf)[settings.stop]
    return output, effector.values[settings.start], math.nextafter(following, -math.inf)


def _by_part(rules: list[WrittenRule], outputs: int) -> Iterator[WrittenRule]:
    """Split the rules of a hierarchy, so that each output follows the first rule that names it.

    Outputs that are always named together stay together, so that a mask passes over the whole rule.
    """
    joined = np.arange(outputs)
    for asked in {tuple(_asked(rule)) for rule in rules} - {()}:
        joined[np.isin(joined, joined[list(asked)])] = joined[asked[0]]
    # "Any" counts as naming an output only if other rules ask for that output together with this rule's.
    kept = [[span for span in r.spans if joined[span[0]] in joined[_asked(r)[:1]]] for r in rules]
    kinds = {tuple(span[0] for span in spans) for spans in kept}
    namers = [[output in kind for kind in kinds] for output in range(outputs)]
    labels = [namers.index(its) for its in namers]
    for rule, spans in zip(rules, kept, strict=True):
        for label in sorted({labels[span[0]] for span in spans}) or [0]:
            yield rule._replace(spans=[span for span in spans if labels[span[0]] == label])


def _without_default(policy: Policy) -> str | None:
    """Say what the effectors do that no rule without a condition sets."""
    general = np.array(policy.interface.sizes) - 1
    labels = np.array(joined_by(policy.distinct_offers[0], policy.interface.sizes))
    defaults = policy.offers[policy.statistics["specificity"] == 0]
    settled = np.isin(labels, labels[(defaults != general).any(axis=0)])
    return policy.interface.describe_offer(general * settled)[0] if general[~settled].any() else None


def _spaces_of(env: Env) -> tuple[Detectors, Effectors]:
    """Take the words from an environment. A continuous effector has few settings until the rules add more."""
    from lcs.labels import find_labels  # imports Gymnasium, which most files do not need
    from lcs.spaces import DetectorSettings, EffectorSettings, build_detectors, build_effectors

    labels = find_labels(env)
    found = EffectorSettings(effector_names=labels.effectors, action_names=labels.actions)
    effectors = build_effectors(env.action_space, EffectorSettings(), found, coarse=True)
    return build_detectors(env.observation_space, DetectorSettings(), labels, None), effectors


def _in_file_words(interface: Interface, detectors: Detectors, effectors: Effectors) -> Interface:
    """Give an agent's body the names and the settings that a file declares."""
    own = interface.effectors
    fits = detectors.layout == interface.detectors.layout and effectors.layout == own.layout
    if not (fits and all(map(_can_send, own.parts, effectors.parts))):
        raise ValueError("it is for other observations or actions than this environment's")
    parts = (replace(a, continuous=b.continuous) for a, b in zip(effectors.parts, own.parts, strict=True))
    effectors = replace(effectors, parts=tuple(parts), dtypes=own.dtypes)
    return Interface(_renamed(interface.detectors, detectors), effectors, interface.registers)


def _in_own_words(interface: Interface, own: Interface) -> Interface:
    """Give back the agent's names. A part with other settings than the agent's keeps its names for them."""
    parts = tuple(
        mine if mine.values == other.values else replace(other, name=mine.name)
        for mine, other in zip(own.effectors.parts, interface.effectors.parts, strict=True)
    )
    effectors = own.effectors if parts == own.effectors.parts else replace(interface.effectors, parts=parts)
    return replace(interface, detectors=_renamed(interface.detectors, own.detectors), effectors=effectors)


def _can_send(own: Effector, other: Effector) -> bool:
    if own.continuous:
        return own.values[0] <= other.values[0] and other.values[-1] <= own.values[-1]
    return {own.values[0], own.values[-1]} <= set(other.values) <= set(own.values)


def _renamed(detectors: Detectors, words: Detectors) -> Detectors:
    features = (
        replace(feature, name=other.name, value_names=other.value_names if other.size == feature.size else ())
        for feature, other in zip(detectors.features, words.features, strict=True)
    )
    return replace(detectors, features=tuple(features))


# Writing


def write_rules(agent: Subject, path: PathLike) -> None:
    """Write the rules to a text file. Read back with `read_rules`, they act exactly as the agent does."""
    with replacing(path) as file:
        file.write(rules_text(agent).encode())


def rules_text(agent: Subject) -> str:
    """Return what `write_rules` writes."""
    if getattr(agent, "wrappers", Wrappers()).statistics:
        raise ValueError(
            "this agent learnt from normalised observations, and a rule file cannot hold their statistics: "
            "save it instead, or train without NormalizeObservation, which rules do not need"
        )
    policy = _with_tested_detectors(agent.policy)
    hierarchy = _hierarchy_lines(policy)
    pooling = "first" if hierarchy else policy.pooling.name.lower()
    lines = [
        *write_heading(agent.recipe, pooling, policy),
        f"\n# {_MEANINGS[pooling]}",
        *(hierarchy or _bidding_lines(policy)),
        "\n# The words for the rules. Features and effectors can also be taken from the environment.",
        *write_declarations(policy.interface),
    ]
    text = "\n".join(lines) + "\n"
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"these rules pass a rule file's limit of {MAX_CHARACTERS:,} characters")
    return text


def _with_tested_detectors(policy: Policy) -> Policy:
    """Leave out the bred detectors that no rule tests, and give each of the others a name of its own."""
    own = len(policy.fields) - len(policy.detectors.bred)
    kept = (policy.conditions != [field.size - 1 for field in policy.fields]).any(axis=0)
    kept[:own] = True
    taken = {field.name for field in policy.fields[:own]}
    bred = []
    for feature in compress(policy.detectors.bred, kept[own:]):
        names = chain([feature.name], (f"{feature.name} ({number})" for number in count(2)))
        taken.add(name := next(name for name in names if name not in taken))
        bred.append(replace(feature, name=name))
    interface = policy.interface.with_detectors(bred=tuple(bred))
    return replace(policy, interface=interface, conditions=policy.conditions[:, kept])


def _hierarchy_lines(policy: Policy) -> list[str]:
    """Write a list for each auction, if their order can stand for the bids and each ends in a default."""
    named = policy.offers != np.array(policy.interface.sizes) - 1
    sets_all = named.any(axis=0)[: len(policy.effectors.parts)].all()
    if policy.pooling != Pooling.BEST or policy.bids_for_any.any() or not sets_all:
        return []
    labels = np.array(joined_by(policy.distinct_offers[0], policy.interface.sizes))  # by output
    auctions = labels[named.argmax(axis=1)]  # by rule
    for order in (np.lexsort((-policy.bids, auctions)), np.arange(len(policy))):
        leads = policy.bids[order] - np.arange(
            len(policy), 0, -1
        )  # over the bid that a rule's place gives it
        lists = [np.flatnonzero(auctions[order] == label) for label in np.unique(auctions)]
        if not any(np.ptp(leads[its]) or policy.statistics["specificity"][order[its[-1]]] for its in lists):
            break
    else:
        return []
    conditions = list(_conditions(policy))
    firsts = {its[0] for its in lists}
    lasts = {its[-1] for its in lists} - firsts
    lines = []
    for place, rule in enumerate(order):
        gap = "\n" if place and place in firsts else ""
        start = conditions[rule] or ("otherwise" if place in lasts else "always")
        # Each rule names every output of its auction, which keeps them in one.
        lines.append(f"{gap}{start} {_action(policy, rule, labels == auctions[rule])}")
    return lines


def _bidding_lines(policy: Policy) -> Iterator[str]:
    """Write what decides the auction in full, and the statistics in short."""
    actions: dict[int, str] = {}  # by offer
    for rule, (condition, offer) in enumerate(
        zip(_conditions(policy), policy.distinct_offers[1], strict=True)
    ):
        if offer not in actions:
            actions[offer] = _action(
                policy, rule, policy.offers[rule] != np.array(policy.interface.sizes) - 1
            )
        text = f"{condition or 'always'} {actions[offer]}, bid {float(policy.bids[rule])!r}"
        if policy.pooling == Pooling.MEAN:
            text += f", weight {float(policy.weights[rule])!r}"
        yield text + "".join(f", {name} {policy.statistics[name][rule]:.4g}" for name in ("strength", "use"))


def _conditions(policy: Policy) -> Iterator[str]:
    fields = policy.fields
    write = functools.cache(
        lambda field, interval: write_test(spelt(fields[field].name), fields[field], interval)
    )
    for tests in tests_of(policy, as_written=True):
        yield f"if {' and '.join(starmap(write, tests))} then" if tests else ""


def _action(policy: Policy, rule: int, named: np.typing.NDArray[np.bool_]) -> str:
    if not named.any():
        return ANY_ACTION
    named[-1] |= _posts_by_default(policy.interface)
    ranges = {place: unpack(int(policy.offers[rule, place])) for place in np.flatnonzero(named).tolist()}
    return write_action(policy.interface, ranges)
