"""The smallest parts of a rule file: lines, names and numbers.

A name that could be mistaken for syntax is written in double quotes, as in JSON. On reading, what is
quoted is first masked as hexadecimal digits, so that the rest can be split without regard to quotes.
"""

import json
import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ga.support.checks import check_names
from ga.support.files import PathLike

MAX_CHARACTERS, MAX_LINES = 1 << 28, 3_000_000
MAX_LINE_LENGTH = 1 << 21
ANY_ACTION, ANY_SETTING = "any action", "any"

_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*+"?|(?<!\S)#.*')  # or a comment
_MASKED = re.compile(r'"([0-9a-fA-F]*)"')
_WORD = r"(?:[\w.+*×/()'%-]|\[[\w,]*\])+"
_PLAIN = re.compile(rf"{_WORD}(?: {_WORD})*")
COMMA = re.compile(r",(?![\w,]{0,200}\])")  # not one inside obs[0,1]
AND = re.compile(r" (?:and|&&?) (?!\d\d? (?:left|right) from )", re.IGNORECASE)
_OPERATOR = re.compile("(<=|>=|==|!=|[<>=≤≥≠]| is not | is )", re.IGNORECASE)
_SPELLINGS = {"≤": "<=", "≥": ">=", "≠": "!=", "==": "=", " is ": "=", " is not ": "!="}
_KEYWORDS = {"if", "then", "and", "or", "not", "is", "always", "otherwise", "else", "never"}
_NUMBER = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*+|\.[0-9]+)(?:e[+-]?[0-9]+)?", re.IGNORECASE)


class Line(NamedTuple):
    file: str
    number: int
    text: str  # masked, with single spaces and no comment


@contextmanager
def blaming(line: Line) -> Iterator[None]:
    """Name the file and the line in any `ValueError`."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{line.file}, line {line.number}: {error!s:.400}") from None


def read_lines(path: PathLike) -> Iterator[Line]:
    """Yield the lines that hold more than a comment."""
    with Path(path).open(encoding="utf-8-sig", errors="surrogateescape") as file:
        size = Path(path).stat().st_size // 4  # at least this many characters
        read = 0
        for number, text in enumerate(iter(lambda: file.readline(MAX_LINE_LENGTH + 1), ""), 1):
            read += len(text)
            if max(size, read) > MAX_CHARACTERS or number > MAX_LINES:
                raise ValueError(
                    f"{path} passes the limit of {MAX_CHARACTERS:,} characters or {MAX_LINES:,} lines"
                )
            with blaming(Line(str(path), number, text)):
                text = cleaned(text)
            if text:
                yield Line(str(path), number, text)


def cleaned(text: str) -> str:
    """Mask a line, and leave it with single spaces and no comment."""
    if len(text) > MAX_LINE_LENGTH:
        raise ValueError(f"a line may have at most {MAX_LINE_LENGTH:,} characters")
    if re.search("[\0\udc80-\udcff]", text):
        raise ValueError("this is not UTF-8 text; a rule file must be saved as UTF-8")
    if '"' in text or "#" in text:
        text = _QUOTED.sub(_masked, text)
    return " ".join(text.split()).rstrip(",; ")


def _masked(found: re.Match[str]) -> str:
    if found[0].startswith("#"):
        return ""
    try:
        name = json.loads(found[0], strict=False)
    except ValueError:
        raise ValueError(
            f"{found[0].strip()!r:.60} lacks its closing quote, or has a stray backslash"
        ) from None
    return '"' + str(name).encode(errors="surrogatepass").hex() + '"'


def unmasked(text: str, spell: Callable[[str], str] = str) -> str:
    """Put back what was quoted, as `spell` writes it."""
    return _MASKED.sub(lambda found: spell(bytes.fromhex(found[1]).decode(errors="surrogatepass")), text)


def quoted(name: str) -> str:
    """Write any text in quotes, on one line."""
    escaped = (c if c.isprintable() and c not in '"\\' else json.dumps(c)[1:-1] for c in name)
    return '"' + "".join(escaped).replace("\x7f", "\\u007f") + '"'


def spelt(name: str, *keywords: str) -> str:
    """Write a name, in quotes only if it needs them, as it does if it holds one of these further words."""
    plain = _PLAIN.fullmatch(name) and _KEYWORDS.union(keywords).isdisjoint(name.lower().split())
    return name if plain and _folded(name) not in (ANY_ACTION, ANY_SETTING) else quoted(name)


def split_at_signs(text: str) -> list[str]:
    """Split a comparison into its sides, with a sign such as "<=" between each two."""
    parts = _OPERATOR.split(text, maxsplit=3)
    parts[1::2] = [_SPELLINGS.get(sign.lower(), sign) for sign in parts[1::2]]
    return parts


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text.strip().replace("−", "-")))


def number(text: str) -> float:
    digits = text.strip().replace("−", "-")
    if not is_number(digits) or not math.isfinite(float(digits)):
        hint = "; write decimals with a point, and no separators" if "," in digits else ""
        raise ValueError(f"{unmasked(text).strip()!r:.60} is not a finite number{hint}")
    return float(digits) + 0.0


class Names:
    """Finds the place of a name. Letter case and underscores count only where they tell two names apart."""

    def __init__(self, kind: str, names: Sequence[str]) -> None:
        self._kind, self._exact = kind, {name: place for place, name in enumerate(names)}
        self._loose: dict[str, list[int]] = {}
        for place, name in enumerate(names):
            self._loose.setdefault(_folded(name), []).append(place)

    def __contains__(self, text: str) -> bool:
        return _folded(unmasked(text.strip())) in self._loose

    def holds_whole(self, text: str) -> bool:
        """Say whether the text is one name, unlike a phrase of which only a part is in quotes."""
        return ('"' not in text or bool(_MASKED.fullmatch(text.strip()))) and text in self

    def find(self, text: str) -> int:
        name = unmasked(text.strip())
        if name in self._exact:
            return self._exact[name]
        places = self._loose.get(_folded(name), [])
        if len(places) > 1:
            raise ValueError(f"{name!r} could be more than one {self._kind}: match its letter case")
        if not places:
            check_names(self._kind, [name[:60] + "…" * (len(name) > 60)], list(map(_shown, self._exact)))
            raise ValueError(f"unknown {self._kind} {name!r:.60}")
        return places[0]


def _folded(name: str) -> str:
    return " ".join(name.casefold().replace("_", " ").replace("−", "-").split())


def _shown(name: str) -> str:
    return name if name.isprintable() else quoted(name)
