"""Making a policy of a rule file, and adding a user's guards to an interface."""

from __future__ import annotations

import functools
import math
import re
import warnings
from collections.abc import Iterable, Sequence
from contextlib import closing, nullcontext, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ga.support.checks import check_integer
from ga.support.files import PathLike
from lcs.arrays import Genes, Ints
from lcs.auction import joined_by
from lcs.detectors.detection import Detectors
from lcs.detectors.features import MAX_THRESHOLDS, Feature, exactly
from lcs.effectors import Effector, Effectors
from lcs.formats.rule_file.rules import (
    GUARD_FORMS,
    Actions,
    Tests,
    WrittenRule,
    may_gain,
    passing_levels,
    read_guards,
)
from lcs.formats.rule_file.settings import RuleFile
from lcs.formats.rule_file.words import masked
from lcs.guards import MAX_GUARDS, Guard, Span, ValueRange, offer_of, settings_within
from lcs.message_list import Interface, Register
from lcs.policy import Policy, Pooling
from lcs.population import all_but, new_population, pack, wildcards
from lcs.shield import check_guards
from lcs.text import Line, blaming
from lcs.training import Env
from lcs.training.environment import Recipe, open_environment

_ONE_MESSAGE = re.compile(r"(?i), ?post\b|\bmemory ?(?:[=!<>]|is )")


def read_fixed_rules(
    path: PathLike, env: str | Recipe | Env | None = None, allow_import: bool = False
) -> tuple[Policy, Recipe | None]:
    """Read a rule file's policy and environment. `env` takes the place of the latter."""
    with blaming(path):
        file = RuleFile(path)
        recipe = file.recipe(allow_import)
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
        auctions = policy.auctions.outputs.auction
    general = policy.interface.any_action
    defaults = policy.offers[policy.statistics["specificity"] == 0]
    settled = np.isin(auctions, auctions[(defaults != general).any(axis=0)])
    if file.pooling == "first" and (first := policy.interface.describe_offer(general * settled)[0]):
        warnings.warn(
            f"{path} has no 'otherwise' rule: where none matches, the action is {first!r}", stacklevel=3
        )
    return policy, recipe


def _spaces_of(env: Env) -> tuple[Detectors, Effectors]:
    """Take the words from an environment. A continuous effector has few settings until the rules add more."""
    from lcs.labels import find_labels  # imports Gymnasium, which most files do not need
    from lcs.spaces import build_spec

    spaces = env.observation_space, env.action_space
    interface = build_spec(find_labels(env), spaces, 0, None, {}, lists_actions=True).interface
    return interface.detectors, interface.effectors


def read_policy(path: PathLike, own: Interface) -> Policy:
    """Read a rule file for an agent, whose interface gains the file's thresholds, bred detectors and guards.

    The rules are read in the file's words, and the policy is returned in the agent's.
    """
    with blaming(path):
        file = RuleFile(path)
        registers = file.registers
        if registers is None:
            has_one = own.memory and any(_ONE_MESSAGE.search(line.text) for line in file.rules)
            registers = (Register(own.memory),) if has_one else own.registers
        detectors, effectors = file.spaces() or (own.detectors, own.effectors)
        mine = own.effectors.parts
        fits = detectors.layout == own.detectors.layout and effectors.layout == own.effectors.layout
        if not (fits and all(map(_can_send, mine, effectors.parts))):
            raise ValueError("it is for other observations or actions than this environment's")
        parts = (
            replace(part, continuous=its.continuous) for part, its in zip(effectors.parts, mine, strict=True)
        )
        effectors = replace(effectors, parts=tuple(parts), dtypes=own.effectors.dtypes)
        interface = Interface(_renamed(own.detectors, detectors), effectors, registers)
        if own.memory not in (0, interface.memory):
            raise ValueError(f"it is for memory={interface.memory}, not memory={own.memory}")
        policy = _policy(file, interface, own.guards, reorder=False)
    return replace(policy, interface=_in_own_words(policy.interface, own))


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


def _in_own_words(interface: Interface, own: Interface) -> Interface:
    """Give back the agent's names. A part with other settings than the agent's keeps its names for them."""
    parts = tuple(
        mine if mine.values == other.values else replace(other, name=mine.name)
        for mine, other in zip(own.effectors.parts, interface.effectors.parts, strict=True)
    )
    effectors = own.effectors if parts == own.effectors.parts else replace(interface.effectors, parts=parts)
    return replace(interface, detectors=_renamed(interface.detectors, own.detectors), effectors=effectors)


# Rules


def _policy(file: RuleFile, interface: Interface, guards: Sequence[Guard], *, reorder: bool) -> Policy:
    rules = _read_rules(file, interface)
    unguarded = file.with_detectors(
        _with_settings(interface, {span for rule in rules for span in rule.spans})
    )
    interface = _add_guards(unguarded, [*guards, *read_guards(unguarded, file.settings["guard"])])
    interface, conditions = _read_conditions(interface, rules, reorder)
    spans = [rule.spans for rule in rules]
    if file.pooling != "first" and interface.effectors != unguarded.effectors:
        spans = [[_widened(span, unguarded) for span in its] for its in spans]
    offers = np.reshape([offer_of(its, interface.outputs) for its in spans], (-1, len(interface.outputs)))
    if file.pooling == "first":
        places, offers = _by_part(rules, offers, interface)
        rules = [rules[place] for place in places]
        conditions = conditions[places]
    bids = [rule.numbers.get("bid", len(rules) - place) for place, rule in enumerate(rules)]
    policy = Policy.of(
        interface,
        Pooling[file.pooling.replace("first", "best").upper()],
        conditions,
        offers,
        bids,
        [rule.numbers.get("weight", 1) for rule in rules],
        strength=[rule.numbers.get("strength", bid) for rule, bid in zip(rules, bids, strict=True)],
        use=[rule.numbers.get("use", 0) for rule in rules],
    )
    return replace(policy, needs_mask=file.needs_mask)


def _read_rules(file: RuleFile, interface: Interface) -> list[WrittenRule]:
    actions = Actions(interface)
    rules = []
    for line in file.rules:
        with blaming(line.place):
            rules.append(rule := actions.read_rule(line))
            if file.pooling == "first" and "bid" in rule.numbers:
                raise ValueError("a bid needs a line 'pooling: sum', 'pooling: mean' or 'pooling: best'")
            if file.pooling != "first" and ("bid" not in rule.numbers or rule.is_default):
                raise ValueError(
                    f"under 'pooling: {file.pooling}' each rule needs a bid, "
                    "and starts with 'if' or 'always': write 'always ACTION, bid 1'"
                )
            if "weight" in rule.numbers and (file.pooling != "mean" or rule.numbers["weight"] < 0):
                raise ValueError("a weight needs 'pooling: mean', and cannot be negative")
    register = len(interface.effectors.parts)
    actions_named = [rule.spans for rule in rules if rule.spans]
    if posts_by_default(interface) and all(spans[0][0] != register for spans in actions_named):
        for spans in actions_named:
            if spans[-1][0] != register:
                spans.append((register, 0, 0))
    return rules


def posts_by_default(interface: Interface) -> bool:
    """Say whether a rule that names no message posts zeros, unless other rules do nothing but post."""
    return len(interface.registers) == 1 and not interface.registers[0].stays


def _by_part(rules: list[WrittenRule], offers: Genes, interface: Interface) -> tuple[Ints, Genes]:
    """Split the rules of a hierarchy, so that each output follows the first rule that names it.

    Outputs that are always named together stay together, so that a mask passes over the whole rule.
    Return each piece's rule and offer.
    """
    asked = offers != interface.any_action
    named = np.zeros_like(asked)  # also those of which a rule says "any"
    defaults: dict[int, str] = {}  # by output: the place of its 'otherwise'
    for rule, its_named, its_asked in zip(rules, named, asked, strict=True):
        its_named[[span[0] for span in rule.spans]] = True
        outputs = set(map(int, np.flatnonzero(its_asked)))
        if outputs and outputs <= defaults.keys():
            raise ValueError(
                f"{defaults[min(outputs)]}: 'otherwise' must be the last rule for what it sets, "
                "since none below it could win"
            )
        if rule.is_default:
            defaults |= dict.fromkeys(outputs, rule.place)
    # "Any" counts as naming an output only if other rules ask for that output together with this rule's.
    auctions = np.array(joined_by(offers, interface.sizes))
    named &= auctions == auctions[asked.argmax(axis=1), None]
    namers = np.unique(named[asked.any(axis=1)], axis=0).T.tolist()
    groups = np.array([namers.index(its) for its in namers])  # by output: the first that the same rules name
    places, pieces = np.nonzero(asked @ np.eye(len(groups), dtype=bool)[groups])
    return places, np.where(groups == pieces[:, None], offers[places], interface.any_action)


def _read_conditions(
    interface: Interface, rules: list[WrittenRule], reorder: bool
) -> tuple[Interface, Genes]:
    """Return the interface with the thresholds and formulas that the rules test, and each rule's genes.

    With `reorder`, a discrete field that is tested by a range becomes ordered.
    """
    reader = Tests(interface)
    fields = reader.fields
    tests = {}  # by their text
    for rule in rules:
        with blaming(rule.place):
            for text in rule.tests:
                if text not in tests:
                    tests[text] = field, interval = reader.read(text)
                    fields[field] = _fitted(fields[field], interval, reorder)
    new_population(fields, len(rules))  # refuses more than fit in memory
    passing = {
        text: (field, passing_levels(fields[field], interval)) for text, (field, interval) in tests.items()
    }
    gene = functools.cache(lambda field, levels: _gene(fields[field], levels))
    conditions = np.tile(wildcards(fields), (len(rules), 1))
    for rule, condition in zip(rules, conditions, strict=True):
        accepted: dict[int, int] = {}
        with blaming(rule.place):
            for field, levels in (passing[text] for text in rule.tests):
                accepted[field] = accepted.get(field, levels) & levels
            for field, levels in accepted.items():
                condition[field] = gene(field, levels)
    return interface.with_fields(fields), conditions


def _fitted(feature: Feature, interval: ValueRange, reorder: bool) -> Feature:
    """Return the feature with levels that end where the interval does."""
    if feature.thresholds is None:
        is_range = not interval.negated and 1 < passing_levels(feature, interval).bit_count() < feature.size
        return replace(feature, ordered=True) if reorder and is_range else feature
    cuts = tuple(sorted({*feature.thresholds, interval.above, interval.top} - {-math.inf, math.inf}))
    if len(cuts) > MAX_THRESHOLDS:
        raise ValueError(f"{feature.name!r:.60} passes the limit of {MAX_THRESHOLDS} different thresholds")
    if cuts == feature.thresholds:
        return feature
    return replace(feature, size=len(cuts) + 1, thresholds=cuts, values=(), value_names=())


def _gene(feature: Feature, levels: int) -> Any:
    bits = f"{levels:0{feature.size}b}"[::-1]  # the lowest level first
    if not levels:
        raise ValueError(f"no value of {feature.name!r:.60} meets this condition")
    if "0" not in bits.strip("0"):
        return pack(bits.index("1"), bits.rindex("1"))
    if bits.count("0") == 1:
        return all_but(bits.index("0"), feature.size)
    raise ValueError(
        f"a rule can leave out one value of {feature.name!r:.60}, or one range that no other test divides, "
        "and can then ask nothing more of it: write a rule for each range that remains"
    )


# Guards, and the settings that rules and guards add to a continuous effector


def with_guards(interface: Interface, texts: str | Sequence[str]) -> Interface:
    """Add the guards that a user wrote: one text, or a list of them."""
    texts = [texts] if isinstance(texts, str) else texts
    if not isinstance(texts, Sequence) or not all(isinstance(text, str) for text in texts):
        raise ValueError(f"guards must be a list of texts, each of the form {GUARD_FORMS}; not {texts!r:.80}")
    check_integer("the number of guards", len(texts), 0, MAX_GUARDS)
    lines = [Line(f"guard {text!r:.200}", masked(text)) for text in texts]
    return _add_guards(interface, read_guards(interface, lines))


def _add_guards(interface: Interface, guards: Iterable[Guard]) -> Interface:
    """Add those guards that are new, with any settings that they need. Refuse guards that leave no action."""
    distinct: dict[Guard, Guard] = {}
    for guard in (*interface.guards, *guards):
        distinct.setdefault(replace(guard, text=""), guard)
    if not distinct:
        return interface
    spans = [span for guard in distinct for span in guard.spans]
    interface = replace(_with_settings(interface, spans), guards=tuple(distinct.values()))
    try:
        check_guards(interface)
    except ValueError:
        # Together, "never u < 1.2" and "never u > 1.3" may leave only numbers that are not settings yet.
        ends = [(output, _as_written(end)) for output, *its in spans for end in its]
        with suppress(ValueError):  # if that is too many settings, the clash is the fault to report
            interface = _with_settings(interface, [(output, end, end) for output, end in ends])
        check_guards(interface)
    return interface


def _with_settings(interface: Interface, spans: Iterable[Span]) -> Interface:
    """Give a continuous effector settings at the ends of each span that holds none."""
    values = [set(part.values) for part in interface.effectors.parts]
    for output, low, high in spans:
        if may_gain(interface, output) and not settings_within(interface.outputs[output], low, high):
            values[output] |= {low} if low == high else {_as_written(low), _as_written(high)}
    parts = (replace(interface.outputs[place], values=tuple(sorted(its))) for place, its in enumerate(values))
    return replace(interface, effectors=replace(interface.effectors, parts=tuple(parts)))


def _as_written(end: float) -> float:
    """Return the number that was written for a span's end, which for "<" and ">" is the next one along."""
    neighbours = end, math.nextafter(end, -math.inf), math.nextafter(end, math.inf)
    return min(neighbours, key=lambda value: len(exactly(value))) + 0.0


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
