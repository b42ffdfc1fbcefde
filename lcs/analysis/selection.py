"""Searching and sorting rules on their arrays, without making a record of each."""

import operator
import re
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ga.support.checks import check_integer, check_names
from lcs.analysis.rules import ANY_ACTION, RuleSet, describe_offer
from lcs.policy import STATISTICS, Policy
from lcs.population.store import accepts, all_but, pack, unpack

Found = NDArray[np.bool_]
Chosen = TypeVar("Chosen", bound=RuleSet)

_COMPARISON = re.compile(r"(.+?)\s*(<=|>=|==|!=|<|>|=)\s*(.+)")
_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "!=": operator.ne}
_LAST = np.uint32(0xFFFFFFFF)  # in place of the gene for any setting, when sorting
_FEW_LEVELS = 8  # up to here, listing every possible gene is quicker than finding those in use


def numbers(policy: Policy) -> list[str]:
    """Name the numbers that each rule has."""
    return list(dict.fromkeys([*STATISTICS[:2], "bid", *STATISTICS[2:], *policy.statistics]))


def sort_keys(policy: Policy) -> list[str]:
    return ["influence", *numbers(policy), "action", "id"]


def order(rules: Chosen, sort: str, reverse: bool = False) -> Chosen:
    """Sort by one of `sort_keys`. Ties stay in the order of influence."""
    check_names("sort key", [sort], sort_keys(rules.policy))
    ranked = rules.ranked()
    ids = np.sort(rules.ids) if sort == "id" else ranked.ids
    if sort == "action":
        offers = rules.policy.offers[ids]
        ids = ids[np.lexsort(np.where(offers == np.array(rules.policy.sizes) - 1, _LAST, offers).T[::-1])]
    elif sort not in ("influence", "id"):
        ids = ids[np.argsort(-ranked.column(sort), kind="stable")]
    return rules.take(ids[::-1] if reverse else ids)


def first(rules: Chosen, top: int | None) -> Chosen:
    if top is not None:
        check_integer("top", top, 1)
    return rules.take(rules.ids[:top])


def search(rules: Chosen, query: str) -> Chosen:
    """Keep the rules that meet every term of the query. The terms are joined by " and ".

    A term is a comparison ("use > 0.01", "id = 7"), an action ("action = push left"), part of a ternary
    string that holds a #, or else text to find in a condition or an action, in any case.
    """
    for term in filter(None, map(str.strip, query.split(" and "))):
        rules = rules.take(rules.ids[_meeting(rules, term)])
    return rules


def with_action(rules: RuleSet, name: str) -> Found:
    """Find the rules for an action or an effector of this name, or whose range holds this setting."""
    policy, (menu, places) = rules.policy, rules.policy.menu
    effectors, actions = policy.effectors, [policy.body.describe_offer(offer)[0] for offer in menu]
    anything = [(0, size - 1) for size in effectors.sizes]
    found = {action: np.array([other == action for other in actions]) for action in {name} & set(actions)}
    for place, part in enumerate(effectors.parts):
        found[part.name] = named = menu[:, place] != part.size - 1
        for setting in range(part.size):
            ranges = [*anything[:place], (setting, setting), *anything[place + 1 :]]
            found[effectors.describe(ranges)] = named & accepts(menu[:, place], setting)
    if name in effectors.combination_names:
        settings = np.unravel_index(effectors.combination_names.index(name), effectors.sizes)
        found[name] = accepts(menu[:, : len(anything)], np.array(settings)).all(axis=1)
        found[name] &= np.array([action is not None for action in actions], np.bool_)
    check_names("action", [name], [ANY_ACTION, *filter(None, found), *effectors.combination_names])
    return np.asarray(found[name][places] if name in found else policy.bids_for_any)[rules.ids]


def _meeting(rules: RuleSet, term: str) -> Found:
    policy, comparison = rules.policy, _COMPARISON.fullmatch(term)
    if comparison and all(comparison[1] != feature.name for feature in policy.fields):
        name, sign, value = comparison.groups()
        if name == "action" and sign in ("=", "==", "!="):
            return np.not_equal(with_action(rules, value), sign == "!=")
        if name in ("id", *numbers(policy)):
            column = rules.ids if name == "id" else rules.column(name)
            return np.asarray(_OPERATORS.get(sign, operator.eq)(column, _number(name, value)))
    if "#" in term and not term.strip("01# "):
        return np.fromiter((term in rule.ternary for rule in rules), np.bool_, len(rules))
    return _mentioning(rules, term.casefold())


def _number(name: str, text: str) -> float:
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        raise ValueError(f"{name} must be compared with a number, not {text!r}") from None


def _mentioning(rules: RuleSet, text: str) -> Found:
    """Put each distinct offer and gene into words once, and find the rules that hold those that fit."""
    policy, (menu, places) = rules.policy, rules.policy.menu
    named = [text in describe_offer(policy.body, offer).casefold() for offer in menu]
    found = np.array(named, np.bool_)[places[rules.ids]]
    for field, feature in enumerate(policy.fields):
        if feature.size <= _FEW_LEVELS:
            genes = [pack(low, high) for high in range(feature.size) for low in range(high + 1)]
            genes += [all_but(level, feature.size) for level in range(1, feature.size - 1)]
        else:
            genes = np.unique(policy.conditions[rules.ids[~found], field]).tolist()
        if fitting := [gene for gene in genes if text in feature.describe(*unpack(gene)).casefold()]:
            found[~found] = np.isin(policy.conditions[rules.ids[~found], field], fitting)
    return found
