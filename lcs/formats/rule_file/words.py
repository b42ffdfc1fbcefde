"""The names and numbers of a rule file.

A name that could be mistaken for syntax is written in double quotes, as in JSON. On reading, what is
quoted is first *masked* as hexadecimal digits, so that the rest can be split without regard to quotes.
"""

import json
import math
import re
from collections.abc import Callable, Iterable
from contextlib import suppress

from ga.support.checks import check_names
from lcs.rules import ANY_ACTION

MAX_FILE_BYTES = 256 << 20
MAX_LINE_LENGTH = 1 << 21
ANY_SETTING = "any"
NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*+|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")

_QUOTED_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*+"?|(?<!\S)#.*')
_MASKED = re.compile(r'"([0-9a-f]*)"')
_WORD = r"(?:[\w.+*×/()'%-]|\[[\w,]*\])+"
_KEYWORD = "if|then|and|or|not|is|always|otherwise|else|never"


def masked(line: str) -> str:
    """Mask what is quoted, drop any comment, and leave single spaces."""
    if len(line) > MAX_LINE_LENGTH:
        raise ValueError(f"a line may have at most {MAX_LINE_LENGTH:,} characters")
    return " ".join(_QUOTED_OR_COMMENT.sub(_mask, line).split()).rstrip(",; ").replace("−", "-")


def _mask(found: re.Match[str]) -> str:
    if found[0].startswith("#"):
        return ""
    with suppress(ValueError):
        return f'"{json.loads(found[0], strict=False).encode(errors="surrogatepass").hex()}"'
    raise ValueError(f"{found[0]!r:.60} lacks its closing quote, or has a stray backslash")


def unmasked(text: str, spell: Callable[[str], str] = str) -> str:
    """Put back what was quoted, as `spell` writes it."""
    return _MASKED.sub(lambda found: spell(bytes.fromhex(found[1]).decode(errors="surrogatepass")), text)


def quoted(name: str) -> str:
    """Write any text in quotes, on one line."""
    return json.dumps(name, ensure_ascii=not name.isprintable())


def spelt(name: str, keywords: str = _KEYWORD) -> str:
    """Write a name, in quotes only if it needs them. `keywords` is a pattern for further words that do."""
    is_plain = re.fullmatch(rf"(?i)(?!(?:{ANY_ACTION}|{ANY_SETTING})$){_WORD}(?: {_WORD})*", name)
    has_keyword = re.search(rf"(?i)(?<!\S)(?:{_KEYWORD}|{keywords})(?!\S)", name)
    return name if is_plain and not has_keyword else quoted(name)


def number(text: str) -> float:
    if NUMBER.fullmatch(text) and math.isfinite(float(text)):
        return float(text) + 0.0
    hint = "; write decimals with a point, and no separators" if "," in text else ""
    raise ValueError(f"{unmasked(text)!r:.60} is not a finite number{hint}")


class Names:
    """Finds the place of a name. Letter case and underscores count only where they tell two names apart."""

    def __init__(self, kind: str, names: Iterable[str]) -> None:
        self._kind = kind
        self._places = {name: place for place, name in enumerate(names)}
        self._spellings: dict[str, list[str]] = {}
        for name in self._places:
            self._spellings.setdefault(_folded(name), []).append(name)

    def __contains__(self, text: str) -> bool:
        """Say whether the text is one name, unlike a phrase of which only a part is in quotes."""
        is_whole = '"' not in text or bool(_MASKED.fullmatch(text))
        return is_whole and _folded(unmasked(text)) in self._spellings

    def find(self, text: str) -> int:
        name = unmasked(text)
        if len(spellings := self._spellings.get(_folded(name), [])) == 1:
            name = spellings[0]
        check_names(self._kind, [name], self._places)
        return self._places[name]


def _folded(name: str) -> str:
    return " ".join(name.casefold().replace("_", " ").replace("−", "-").split())
