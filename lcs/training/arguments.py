"""Which of an environment's arguments a file may hold, and how they are spelt so as to come back the same."""

import ast
import json
import re
from collections.abc import Callable, Mapping
from typing import Any

UNPARSABLE = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError, OverflowError)

# These read a name as lower-case words with single spaces.
_SECRET = re.compile(
    r"pass ?(word|wd|phrase|code)|secret|credential|authori[sz]ation|(api|access|private) ?key"
    r"|(^| )(o?auth|bearer|cookies?|creds?|dsn|jwt|pass|pin|pwd?|connection string)$|token$"
)
_SECRET_IF_TEXT = re.compile(r"token|(^| )(keys?|o?auth)( |$)")  # `max_tokens=5` and `keys=2` are harmless
_URL_WITH_PASSWORD = re.compile(r"://[^/\s:@]*:[^/\s]+@")


def is_credential(name: Any, value: Any) -> bool:
    """Say whether an argument is named like a credential, or holds something that is."""
    if value is None or isinstance(value, bool):
        return False
    words = " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", str(name))).lower()
    if _SECRET.search(words):
        return True
    if isinstance(value, Mapping):
        return any(is_credential(key, part) or is_credential(name, part) for key, part in value.items())
    if isinstance(value, list | tuple | set):
        return any(is_credential(name, part) for part in value)
    is_text = isinstance(value, str | bytes)
    return is_text and bool(_SECRET_IF_TEXT.search(words) or _URL_WITH_PASSWORD.search(str(value)))


def as_json(value: Any) -> str | None:
    """Spell a value as JSON, or return None if that would change it, as it does a tuple."""
    return _spelt(value, json.dumps, json.loads)


def as_literal(value: Any) -> str | None:
    """Spell a value as a Python literal, or return None if it has none."""
    return _spelt(value, repr, ast.literal_eval)


def _spelt(value: Any, write: Callable[[Any], str], read: Callable[[str], Any]) -> str | None:
    try:
        return text if is_same(read(text := write(value)), value) else None
    except UNPARSABLE:
        return None


def is_same(plain: Any, value: Any) -> bool:
    """Compare data made of Python's own types with a value, down to the types of its parts."""
    if isinstance(plain, float) and isinstance(value, float):  # NumPy's float64 is one
        return plain.hex() == value.hex()
    if type(plain) is not type(value):
        return False
    if isinstance(plain, dict):
        return is_same(list(plain.items()), list(value.items()))
    if isinstance(plain, list | tuple):
        return len(plain) == len(value) and all(map(is_same, plain, value))
    return (plain == value) is True
