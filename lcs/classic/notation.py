"""Reading rules as the books print them: `01##:0000 200`, or `1) 0 1 # # : 0 0 0 0`."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ga.support.files import PathLike
from lcs.arrays import Genes
from lcs.auction import whole_actions
from lcs.classic.auction import auction_constants, bid_ratio
from lcs.classic.parameters import MAX_STRENGTH, SCSParameters
from lcs.detectors.features import Feature
from lcs.message_list import Interface
from lcs.policy import Policy, Pooling
from lcs.population import MAX_RULES, information_of, new_population, pack

MAX_FILE_BYTES = 4 << 20
MAX_LINE = 20_000  # characters
MAX_CONDITIONS = 16

_ARROW = re.compile(r":|/|->|=>|→")
_REMARK = re.compile(r"//.*|(?:^#+|(?<![^\s,;])#+\s)\s*[^\W\d_] ?[^\W\d_].*|^\s*%.*")
_NUMBERING = re.compile(
    r"^(?:\(?\d+[.)]|(?:rule|classifier|[cr]) ?\d+[.):]?|[1-9]\d? ?:(?=[^:]*[:/>→])|[-•] )", re.I
)
_INDEX = re.compile(r"(\d{1,9})[\s,;]+(.*)")
_WORD = re.compile(r"[^\W\d_]{3}")
_NUMBER = re.compile(r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?", re.I)
_BLANKS = str.maketrans('"`|\ufeff', "    ")  # a spreadsheet's quotes, and Markdown
_EDGES = " \t,;"
_EXAMPLE = "a rule looks like 01##:0000 200"


class Classifier(NamedTuple):
    conditions: tuple[str, ...]
    message: str
    strength: float | None
    line: int

    def __str__(self) -> str:
        return f"{','.join(self.conditions)}:{self.message}"


def read_classifiers(path: PathLike, width: int, message_width: int, most: int) -> list[Classifier]:
    """Read at most `most` rules, whose conditions have `width` symbols and whose messages `message_width`.

    Blank lines, remarks and lines of words are skipped. A `ValueError` names the file, line and cause.
    """
    rules: list[Classifier] = []
    for number, line in enumerate(read_lines(path), 1):
        try:
            if len(line) > MAX_LINE:
                raise ValueError(f"it is longer than the limit of {MAX_LINE:,} characters")
            text = _bare(line)
            if _is_rule(text, width, message_width):
                rules.append(Classifier(*_parse(text, width, message_width, len(rules) + 1), number))
            if len(rules) > most:
                raise ValueError(f"it passes the limit of {most:,} rules")
        except ValueError as error:
            raise ValueError(f"{path}, line {number}: {error}") from None
    if not rules:
        raise ValueError(f"{path} holds no rules; {_EXAMPLE}")
    return rules


def read_lines(path: PathLike) -> list[str]:
    try:
        with Path(path).open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise type(error)(f"cannot read {path}: {error.strerror}") from None
    if len(data) > MAX_FILE_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{path}, line {line}: this is not UTF-8 text; save the file as UTF-8") from None
    return unicodedata.normalize("NFKC", text).splitlines()


def has_notation(line: str) -> bool:
    """Tell whether a line is plainly a rule of this kind, whatever its width."""
    return bool(re.match(rf"[\d#*\s,;&]+(?:{_ARROW.pattern})[\s,;]*[01]", _bare(line[:MAX_LINE])))


def _bare(line: str) -> str:
    text = _REMARK.sub("", line.translate(_BLANKS)).strip(_EDGES)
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


def _parse(
    text: str, width: int, message_width: int, ordinal: int
) -> tuple[tuple[str, ...], str, float | None]:
    left, *right = _ARROW.split(text)
    if len(right) != 1:
        raise ValueError(f"{text!r:.60} needs one colon, between its condition and its message; {_EXAMPLE}")
    index = _INDEX.fullmatch(left)
    try:
        conditions = _conditions(left, width)
    except ValueError:
        if not (index and int(index[1]) == ordinal):  # a table's first column, unless it is a symbol too many
            raise
        conditions = _conditions(index[2], width)
    return conditions, *_message_and_strength(right[0], message_width)


def _conditions(text: str, width: int) -> tuple[str, ...]:
    conditions = tuple(
        "".join(part.split()).replace("*", "#") for part in re.split("[,;&]", text.strip(_EDGES))
    )
    if len(conditions) > MAX_CONDITIONS:
        raise ValueError(f"a rule may have at most {MAX_CONDITIONS} conditions, not {len(conditions):,}")
    for condition in conditions:
        if stray := re.search("[^01#]", condition):
            raise ValueError(f"the condition {condition!r:.60} holds {stray[0]!r}; write it with 0, 1 and #")
        if len(condition) != width:
            raise ValueError(
                f"the condition {condition!r:.60} has {len(condition)} symbols, but needs {width}"
            )
    return conditions


def _message_and_strength(text: str, width: int) -> tuple[str, float | None]:
    """The message is one word, or one symbol a word. Whatever follows it is the strength."""
    words = re.split(r"[\s,;]+", text.strip(_EDGES))
    spaced = all(len(word) == 1 for word in words[:width])
    taken = width if spaced else next((n for n, word in enumerate(words) if len(word) != 1), 0) or 1
    message = "".join(words[:taken])
    if stray := re.search("[^01]", message):
        raise ValueError(f"the message {message!r:.60} holds {stray[0]!r}; write it with 0 and 1")
    if len(message) != width:
        raise ValueError(f"the message {message!r:.60} has {len(message)} bits, but needs {width}")
    if len(words) == taken:
        return message, None
    number = text.strip(_EDGES)
    for word in words[:taken]:
        number = number.removeprefix(word).lstrip().lstrip(_EDGES)
    if not _NUMBER.fullmatch(digits := number.strip("()[]")) or not 0 <= float(digits) <= MAX_STRENGTH:
        raise ValueError(
            f"the strength {number!r:.60} must be one number from 0 to {MAX_STRENGTH:g}, such as 1200.5"
        )
    return message, float(digits) + 0.0


# Rules in the books' notation, as the first rules of an agent.
#
# A condition is a rule's `ternary`: each feature's symbols in turn, then those of the memory. A message is
# the action's number in binary, then the internal message.


STATED = "stated"  # the statistic that tells which rules came with a strength


def read_notation(path: PathLike, interface: Interface) -> Policy:
    """Read a file as a policy that bids by the defaults of SCS."""
    actions, features = whole_actions(interface.sizes), interface.fields
    if unfixed := [feature.name for feature in features if feature.calibrates]:
        raise ValueError(f"{path}: {unfixed[0]!r} has no fixed bits; give it thresholds= or ranges=")
    widths = [len(feature.ternary(0, feature.size - 1)) for feature in features]
    rules = read_classifiers(path, sum(widths), max(1, (len(actions) - 1).bit_length()), MAX_RULES)
    conditions = np.zeros((len(rules), len(features)), np.uint32)
    for genes, rule in zip(conditions, rules, strict=True):
        try:
            genes[:] = _genes(rule, features, widths)
            if int(rule.message, 2) >= len(actions):
                raise ValueError(
                    f"the message {rule.message} names none of the {interface.effectors.combinations} actions"
                )
        except ValueError as error:
            raise ValueError(f"{path}, line {rule.line}: {error}") from None
    return _first_rules(interface, rules, conditions, actions[[int(rule.message, 2) for rule in rules]])


def _genes(rule: Classifier, features: Sequence[Feature], widths: list[int]) -> list[int]:
    if len(rule.conditions) > 1:
        raise ValueError("an agent's rule has one condition; write the memory's symbols at its end")
    genes, rest = [], rule.conditions[0]
    for feature, width in zip(features, widths, strict=True):
        symbols, rest = rest[:width], rest[width:]
        if feature.ordered:
            low, high = symbols.count("1"), width - symbols.count("0")
        else:
            low, high = (int(symbols, 2),) * 2 if symbols.isdigit() else (0, feature.size - 1)
        if high >= feature.size or feature.ternary(low, high) != symbols:
            form = "1s, then #s, then 0s" if feature.ordered else f"all #, or a number below {feature.size}"
            raise ValueError(f"{symbols!r:.60} is no condition on {feature.name!r}, which takes {form}")
        genes.append(pack(low, high))
    return genes


def _first_rules(interface: Interface, rules: list[Classifier], conditions: Genes, offers: Genes) -> Policy:
    usual, population = SCSParameters(), new_population(interface.fields, 0)
    strengths = np.array([usual.initial_strength if r.strength is None else r.strength for r in rules])
    ratios = bid_ratio(
        auction_constants(usual, population, interface.memory), information_of(interface.fields, conditions)
    )
    stated = {STATED: [rule.strength is not None for rule in rules]}
    return Policy.of(
        interface, Pooling.BEST, conditions, offers, strengths * ratios, strength=strengths, **stated
    )
