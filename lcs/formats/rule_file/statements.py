"""One line's rule, taken apart: its condition, what it does, and its numbers."""

import re
from typing import NamedTuple

from ga.support.checks import check_names
from lcs.formats.rule_file.actions import Actions, Spans
from lcs.formats.rule_file.words import ANY_ACTION, COMMA, number, split_at_signs, unmasked

NUMBERS = ("bid", "weight", "strength", "use")
START = re.compile(r"(if|always|otherwise|else)(?:[ :,]+|$)", re.IGNORECASE)
_THEN = re.compile(",? then ", re.IGNORECASE)


class Statement(NamedTuple):
    condition: str  # empty if it always holds
    action: str
    is_default: bool  # whether it starts with "otherwise"


def split_rule(text: str) -> Statement:
    _, word, rest = START.split(re.sub("(?i)^else (?=if )", "", text), maxsplit=1)
    if word.lower() != "if":
        return Statement("", rest, word.lower() != "always")
    if len(halves := _THEN.split(rest)) != 2:
        raise ValueError("a rule must read 'if CONDITION then ACTION', on one line")
    return Statement(halves[0], halves[1], False)


def read_action(text: str, actions: Actions) -> tuple[Spans, dict[str, float]]:
    """Return the settings that follow "then", and the numbers that follow them after commas."""
    first, *more = (item.strip() for item in COMMA.split(text))
    items, pairs = [first], []
    if re.match("(?i)post [01k]", first) and not actions.is_whole(first):
        items, more = [], [first, *more]
    for item in more:
        pair, sides = re.split(" ?[ =:] ?", item, maxsplit=1), split_at_signs(item)
        is_detail = pair[0].lower() in ("post", *NUMBERS) and len(sides[0].split()) == 1
        if len(sides) > 1 and (sides[0] in actions.names or not is_detail):
            items.append(item)
        else:
            pairs.append(pair)
    details = {pair[0].lower(): pair[-1] for pair in pairs}
    if any(key.isdigit() for key in details):
        raise ValueError("write decimals with a point, and no separators")
    check_names("detail", (unmasked(key)[:40] for key in details), ("post", *NUMBERS))
    if len(details) < len(pairs):
        raise ValueError("the rule gives the same detail twice")
    message = details.pop("post", None)
    numbers = {key: number(text) for key, text in details.items()}
    if [item.lower() for item in items] == [ANY_ACTION]:
        return {}, numbers
    return actions.read(items) | ({} if message is None else actions.post(message)), numbers


def fill_numbers(given: dict[str, float], pooling: str) -> tuple[float, ...]:
    """Return a rule's `NUMBERS`. Under "first" the bid, and by default the strength, are left as NaN."""
    if pooling == "first" and "bid" in given:
        raise ValueError("a bid needs a line 'pooling: sum', 'pooling: mean' or 'pooling: best'")
    if pooling != "first" and "bid" not in given:
        raise ValueError(f"under 'pooling: {pooling}' each rule needs a bid: end it with ', bid 1'")
    if "weight" in given and (pooling != "mean" or given["weight"] < 0):
        raise ValueError("a weight needs 'pooling: mean', and cannot be negative")
    bid = given.get("bid", float("nan"))
    return bid, given.get("weight", 1.0), given.get("strength", bid), given.get("use", 0.0)
