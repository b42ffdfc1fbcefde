"""Which of an environment's arguments a file may hold, and how they are spelt so as to come back the same."""

import ast
import json
import re
from collections.abc import Callable
from typing import Any

UNPARSABLE = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError, OverflowError)

_PASSCODE = re.compile(r"(^|[^a-z])(pin|otp|pwd?|pass(word|code|wd)?|secret|token|key)$")


def is_harmless(name: str, value: Any) -> bool:
    """Say whether an argument may be saved: it holds only numbers, flags and None.

    No form of text is known to be harmless, since any word may be a password. A whole number may be one
    too, if that is what its name says.
    """
    if isinstance(value, dict):
        return is_harmless(name, list(value.items()))
    if isinstance(value, list | tuple | set):
        return all(is_harmless(name, part) for part in value)
    if type(value) is int:
        return not _PASSCODE.search(re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower())
    return value is None or isinstance(value, bool | float)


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
