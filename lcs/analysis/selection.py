"""Searching and sorting rules on their arrays, without making a record of each."""

import operator
import re
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ga.support.checks import check_integer, check_names
from lcs.analysis.rules import RuleSet, describe_offer
from lcs.policy import STATISTICS, Policy
from lcs.population.store import ANY_OFFER, pack, unpack

Found = NDArray[np.bool_]
Chosen = TypeVar("Chosen", bound=RuleSet)

_COMPARISON = re.compile(r"(.+?)\s*(<=|>=|==|!=|<|>|=)\s*(.+)")
_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "!=": operator.ne}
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
        ids = ids[np.argsort(rules.policy.offers[ids].astype(np.uint64), kind="stable")]  # any action last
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
    policy = rules.policy
    names = [describe_offer(policy, ANY_OFFER), *policy.effectors.names]
    check_names("action", [name], names)
    return np.asarray(policy.offers[rules.ids] >> policy.memory == names.index(name) + ANY_OFFER)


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
    policy, offers = rules.policy, rules.policy.offers[rules.ids]
    named = [offer for offer in set(offers.tolist()) if text in describe_offer(policy, offer).casefold()]
    found = np.isin(offers, named)
    for field, feature in enumerate(policy.fields):
        if feature.size <= _FEW_LEVELS:
            genes = [pack(low, high) for high in range(feature.size) for low in range(high + 1)]
        else:
            genes = np.unique(policy.conditions[rules.ids[~found], field]).tolist()
        if fitting := [gene for gene in genes if text in feature.describe(*unpack(gene)).casefold()]:
            found[~found] = np.isin(policy.conditions[rules.ids[~found], field], fitting)
    return found
