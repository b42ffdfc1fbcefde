"""Reading rules as the books print them: `01##:0000 200`, or `1) 0 1 # # : 0 0 0 0`."""

import re
import unicodedata
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ga.support.checks import check_integer
from ga.support.files import PathLike
from lcs.auction import whole_actions
from lcs.classic.auction import auction_constants, bid_ratio
from lcs.classic.parameters import MAX_STRENGTH, SCSParameters
from lcs.detectors.features import Feature
from lcs.message_list import Interface
from lcs.policy import Policy, Pooling
from lcs.population import MAX_RULES, information_of, new_population, pack
from lcs.text import blaming, read_lines

MAX_FILE_BYTES = 4 << 20
MAX_LINE = 20_000  # characters
MAX_CONDITIONS = 16

_ARROW = re.compile(r":|/|->|=>|→")
_REMARK = re.compile(r"//.*|(?:^#+|(?<![^\s,;])#+\s)\s*[^\W\d_] ?[^\W\d_].*|^\s*%.*")
_NUMBERING = re.compile(
    r"^(?:\(?\d+[.)]|(?:rule|classifier|[cr]) ?\d+[.):]?|[1-9]\d? ?:(?=[^:]*[:/>→])|[-•] )", re.I
)
_WORD = re.compile(r"[^\W\d_]{3}")
_NUMBER = re.compile(r"\+?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?", re.I)
_BLANKS = str.maketrans('"`|', "   ")  # a spreadsheet's quotes, and Markdown
_EDGES = " \t,;"
_EXAMPLE = "a rule looks like 01##:0000 200"


class Classifier(NamedTuple):
    conditions: tuple[str, ...]
    message: str
    strength: float | None
    place: str  # its file and line

    def __str__(self) -> str:
        return f"{','.join(self.conditions)}:{self.message}"


def read_classifiers(path: PathLike, width: int, message_width: int, most: int) -> list[Classifier]:
    """Read at most `most` rules, whose conditions have `width` symbols and whose messages `message_width`.

    Blank lines, remarks and lines of words are skipped. A `ValueError` names the file, line and cause.
    """
    rules: list[Classifier] = []
    for place, line in read_lines(path, MAX_FILE_BYTES):
        with blaming(place):
            if len(line) > MAX_LINE:
                raise ValueError(f"it is longer than the limit of {MAX_LINE:,} characters")
            # A table's first column numbers the rules. Here it is told from a condition's first symbols.
            index = rf"^(?![01]{{{width}}} ?[,;&]){len(rules) + 1}[\s,;]+(?=(?:[01#*]\s*){{{width}}})"
            text = _bare(line)
            if _is_rule(text, width, message_width):
                rules.append(_parse(re.sub(index, "", text), width, message_width, place))
            if len(rules) > most:
                raise ValueError(f"it passes the limit of {most:,} rules")
    if not rules:
        raise ValueError(f"{path} holds no rules; {_EXAMPLE}")
    return rules


def has_notation(path: PathLike) -> bool:
    """Tell whether a file has a line that is plainly a rule of this kind, whatever its width."""
    rule = re.compile(rf"[\d#*\s,;&]+(?:{_ARROW.pattern})[\s,;]*[01]")
    return any(rule.match(_bare(line.text[:MAX_LINE])) for line in read_lines(path, MAX_FILE_BYTES))


def _bare(line: str) -> str:
    text = _REMARK.sub("", unicodedata.normalize("NFKC", line).translate(_BLANKS)).strip(_EDGES)
    return _NUMBERING.sub("", text).strip(_EDGES)


def _is_rule(text: str, width: int, message_width: int) -> bool:
    """Tell a title or a ruled line from a faulty rule, which must be reported and not dropped."""
    left, *right = _ARROW.split(text, maxsplit=1)
    if not _WORD.search(left):
        return any(map(str.isalnum, text)) or ("#" in left and (bool(right) or left.count("#") == width))
    starts_as_rule = width > 2 and re.match(rf"(?=#*[01])(?:[01#*] ?){{{width}}}(?!\w)", left)
    ends_as_rule = right and re.fullmatch(rf"\s*(?:[01] ?){{{message_width}}}(?:[\s,;]+[\d.]+)?", right[-1])
    return bool(
        starts_as_rule or ends_as_rule or re.search(rf"[01#]{{{min(max(3, width), 8)}}} ?: ?[01]", text)
    )


def _parse(text: str, width: int, message_width: int, place: str) -> Classifier:
    left, *right = _ARROW.split(text)
    if len(right) != 1:
        raise ValueError(f"{text!r:.60} needs one colon, between its condition and its message; {_EXAMPLE}")
    parts = re.split("[,;&]", left.strip(_EDGES).replace("*", "#"))
    check_integer("the number of conditions", len(parts), 1, MAX_CONDITIONS)
    conditions = tuple(_symbols("condition", part, "01#", width) for part in parts)
    # The message is one symbol a word, or else one word. Whatever follows it is the strength.
    message_pattern = rf"^((?:[^\s,;](?:[\s,;]+|$)){{1,{message_width}}}|[^\s,;]*)[\s,;]*"
    _, bits, strength = re.split(message_pattern, right[0].strip(_EDGES))
    message = _symbols("message", bits, "01", message_width)
    if not strength:
        return Classifier(conditions, message, None, place)
    if not _NUMBER.fullmatch(digits := strength.strip("()[]")) or float(digits) > MAX_STRENGTH:
        raise ValueError(
            f"the strength {strength!r:.60} must be one number from 0 to {MAX_STRENGTH:g}, such as 1200.5"
        )
    return Classifier(conditions, message, float(digits), place)


def _symbols(kind: str, text: str, alphabet: str, width: int) -> str:
    symbols = re.sub(r"[\s,;]", "", text)
    if stray := re.search(f"[^{alphabet}]", symbols):
        raise ValueError(
            f"the {kind} {symbols!r:.60} holds {stray[0]!r}; write it with {', '.join(alphabet)}"
        )
    if len(symbols) != width:
        raise ValueError(f"the {kind} {symbols!r:.60} has {len(symbols)} symbols, but needs {width}")
    return symbols


# Rules in the books' notation, as the first rules of an agent.
#
# A condition is a rule's `ternary`: each feature's symbols in turn, then those of the memory. A message is
# the action's number in binary, then the internal message.


STATED = "stated"  # the statistic that tells which rules came with a strength


def read_notation(path: PathLike, interface: Interface) -> Policy:
    """Read a file as a policy that bids by the defaults of SCS."""
    actions = whole_actions(interface.sizes)
    features = interface.fields
    if unfixed := [feature.name for feature in features if feature.calibrates]:
        raise ValueError(f"{path}: {unfixed[0]!r} has no fixed bits; give it thresholds= or ranges=")
    ends = np.cumsum([0, *(len(feature.ternary(0, feature.size - 1)) for feature in features)])
    rules = read_classifiers(path, ends[-1], max(1, (len(actions) - 1).bit_length()), MAX_RULES)
    conditions = np.zeros((len(rules), len(features)), np.uint32)
    for genes, (tests, message, _, place) in zip(conditions, rules, strict=True):
        with blaming(place):
            if len(tests) > 1:
                raise ValueError("an agent's rule has one condition; write the memory's symbols at its end")
            genes[:] = list(map(_gene, features, (tests[0][start:stop] for start, stop in pairwise(ends))))
            if int(message, 2) >= len(actions):
                raise ValueError(
                    f"the message {message} names none of the {interface.effectors.combinations} actions"
                )
    usual = SCSParameters()
    strengths = np.array(
        [usual.initial_strength if rule.strength is None else rule.strength for rule in rules]
    )
    constants = auction_constants(usual, new_population(features, 0), interface.memory)
    bids = strengths * bid_ratio(constants, information_of(features, conditions))
    offers = actions[[int(rule.message, 2) for rule in rules]]
    stated = {STATED: [rule.strength is not None for rule in rules]}
    return Policy.of(interface, Pooling.BEST, conditions, offers, bids, strength=strengths, **stated)


def _gene(feature: Feature, symbols: str) -> Any:
    if feature.ordered:
        low = symbols.count("1")
        high = len(symbols) - symbols.count("0")
    else:
        low, high = (int(symbols, 2),) * 2 if symbols.isdigit() else (0, feature.size - 1)
    if high >= feature.size or feature.ternary(low, high) != symbols:
        form = "1s, then #s, then 0s" if feature.ordered else f"all #, or a number below {feature.size}"
        raise ValueError(f"{symbols!r:.60} is no condition on {feature.name!r}, which takes {form}")
    return pack(low, high)
