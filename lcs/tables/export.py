"""A model as Python or SQL that depends on nothing, and predicts as the model does."""

import builtins
import inspect
import keyword
import re
import zlib
from collections import Counter
from collections.abc import Sequence
from itertools import starmap
from typing import Any

from ga.support.tables import MISSING
from lcs.tables.columns import Column, Test, category_of, number_of, word_of
from lcs.tables.model import DECIMALS, Model

_PYTHON = '''"""{size} rules, exported by holland-lcs. A row is a dictionary of cells by column."""

MISSING = {missing}


{readers}

def _number(cell, origin=0):
    if word_of(cell) is None:
        return None
    if number_of(cell) is None:
        raise ValueError(f"{{cell!r}} is not a plain number")
    return float(number_of(cell) - origin)


def totals(row):
    """Add up the points of the rules that hold."""
    x = {{{cells}
    }}
    total = {start}
{rules}
    return total


def {name}(row):
    {answer}
'''
_READERS: tuple[Any, ...] = word_of, number_of, category_of
_TERMS = 30  # in one pair of brackets, since databases limit the depth of an expression
_MOST_SQL_CLASSES = 100
_MOST_SQL_COLUMNS = 1_900  # with the totals; SQLite allows 2,000, and a table may have more than were fitted
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))  # all that `str.strip` removes
_DIGITS = "0123456789"
_UNREADABLE = "-1.5e308"  # stands for a word in a column of numbers


def python_text(model: Model, name: str = "predict") -> str:
    taken = ("totals", "MISSING", "word_of", "number_of", "category_of", *dir(builtins))
    if not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) or keyword.iskeyword(name) or name in taken:
        raise ValueError(f"the function cannot be named {name!r:.60}: choose a plain name that is not in use")
    model.check_classes()
    keys = [ascii(key) for key in model.classes or model.labels]
    lines = []
    for rule, points in enumerate(model.points.tolist()):
        addition = f"total[{keys[model.offers[rule]]}] += {points!r}"
        condition = " and ".join(starmap(_python_test, model.tests_of(rule)))
        lines.append(f"    if {condition}:\n        {addition}" if condition else f"    {addition}")
    best = f"total = totals(row)\n    return max(total, key=lambda label: round(total[label], {DECIMALS}))"
    return _PYTHON.format(
        size=model.size,
        missing=tuple(sorted(MISSING)),
        readers="\n\n".join(inspect.getsource(reader) for reader in _READERS),
        cells="".join(_python_cell(model.columns[place]) for place in model.needed),
        start=f"{{{', '.join(f'{key}: 0.0' for key in keys)}}}",
        rules="\n".join(lines),
        name=name,
        answer=best if model.classes else f"return totals(row)[{keys[0]}]",
    )


def _python_cell(column: Column) -> str:
    reader, more = (
        ("category_of", column.lookup) if column.thresholds is None else ("_number", [column.origin])
    )
    return f"\n        {column.name!a}: {reader}(row[{column.name!a}], {', '.join(map(ascii, more))}),"


def _python_test(column: Column, test: Test) -> str:
    cell = f"x[{column.name!a}]"
    if test.words is not None:
        return f"{cell} {'not in' if test.negated else 'in'} {test.words!a}"
    if test.above is None and test.at_most is None:
        return f"{cell} is {'' if test.missing else 'not '}None"
    low = "" if test.above is None else f"{test.above!r} < "
    high = "" if test.at_most is None else f" <= {test.at_most!r}"
    return f"({cell} is {'None or' if test.missing else 'not None and'} {low}{cell}{high})"


def sql_text(model: Model, table: str = "data") -> str:
    """Write a query that gives each row of a table, its number, its total for each class, and its prediction.

    The steps hold none of the table's own columns, so their names cannot clash. Only the row's number stands
    among those, and has a name that is particular to the model.
    """
    model.check_classes()
    if len(model.classes) > _MOST_SQL_CLASSES:
        raise ValueError(
            f"SQL is written for at most {_MOST_SQL_CLASSES} classes, not {len(model.classes):,}"
        )
    taken = Counter(name.encode().lower() for name in model.header)  # SQL ignores the case of ASCII letters
    columns = [model.columns[place] for place in model.needed]
    for column in columns:
        if taken[column.name.encode().lower()] > 1:
            raise ValueError(f"SQL cannot tell {column.name!r} from a column in another case")

    def free(name: str) -> str:
        return free(f"lcs_{name}") if name.encode() in taken else name

    totals = [f"p.points_{number + 1}" for number in range(len(model.labels))]
    cases = ""
    shown = ""
    for offer, label in enumerate(model.classes):
        wins = " AND ".join(f"{totals[offer]} >= {later}" for later in totals[offer + 1 :])
        cases += f"\n    WHEN {wins or f'{totals[offer]} IS NOT NULL'} THEN {_literal(label)}"
        shown += f"\n  {totals[offer]} AS {free(f'points_{offer + 1}')},  -- the total for {label!a}"
    prediction = f"CASE{cases}\n  END" if cases else totals[0]
    words = [f"TRIM(CAST(t.{_name(c.name)} AS TEXT), s.spaces) AS {_alias(c)}" for c in columns]
    values = [f"{_sql_value(c)} AS {_alias(c)}" for c in columns]
    spaces = f"(SELECT {_literal(_SPACES)} AS spaces) AS s"
    source = f"{_name(table)} AS t"
    if len(model.header) + len(totals) > _MOST_SQL_COLUMNS:  # there is room for nothing but the prediction
        steps = [
            _step("lcs_words", ["0", *words], spaces),
            _step("lcs_values", ["0", *values], "lcs_words AS w"),
            _step("lcs_totals", _sql_totals(model), "lcs_values AS x"),
        ]
        query = f"WITH {', '.join(steps)}\nSELECT {prediction} FROM lcs_totals AS p"
        return f"SELECT t.*, ({query}) AS {free('prediction')}\nFROM {source};\n"
    row = f"lcs_row_{zlib.crc32(model.points.tobytes()):x}"
    steps = [
        _step("lcs_rows", ["t.*", f"ROW_NUMBER() OVER () AS {row}"], source),
        _step("lcs_words", [row, *words], f"lcs_rows AS t, {spaces}"),
        _step("lcs_values", [row, *values], f"lcs_rows AS t JOIN lcs_words AS w USING ({row})"),
        _step("lcs_totals", [row, *_sql_totals(model)], "lcs_values AS x"),
    ]
    return (
        f"WITH {', '.join(steps)}\nSELECT t.*,{shown}\n  {prediction} AS {free('prediction')}\n"
        f"FROM lcs_rows AS t JOIN lcs_totals AS p USING ({row})\nORDER BY {row};\n"
    )


def _step(name: str, columns: list[str], source: str) -> str:
    return f"{name} AS MATERIALIZED (\n  SELECT " + ",\n    ".join(columns) + f"\n  FROM {source}\n)"


def _sql_totals(model: Model) -> list[str]:
    """Write the sum of the points for each label, which is NULL if a number of the row is unreadable."""
    columns = (model.columns[place] for place in model.needed)
    numbers = ", ".join(f"x.{_alias(column)}" for column in columns if column.thresholds is not None)
    start = f"CASE WHEN {_UNREADABLE} IN ({numbers}) THEN NULL ELSE 0 END" if numbers else "0"
    terms = [[start] for _ in model.labels]
    for rule, points in enumerate(map(_float, model.points)):
        condition = " AND ".join(starmap(_sql_test, model.tests_of(rule)))
        terms[model.offers[rule]].append(
            f"CASE WHEN {condition} THEN {points} ELSE 0 END" if condition else points
        )
    sums = [f"ROUND({_sum(own)}, {DECIMALS})" if model.classes else _sum(own) for own in terms]
    return [f"{total} AS points_{number + 1}" for number, total in enumerate(sums)]


def _sum(terms: list[str]) -> str:
    while len(terms) > _TERMS:
        terms = [f"({_sum(terms[start : start + _TERMS])})" for start in range(0, len(terms), _TERMS)]
    return "\n    + ".join(terms)


def _sql_value(column: Column) -> str:
    """Read a cell as `category_of` does, or as a number that is NULL if it is missing."""
    cell = f"t.{_name(column.name)}"
    word = f"w.{_alias(column)}"
    number = _sql_number(cell, word)
    if column.thresholds is None:
        _, by_number, blank, verbatim = column.lookup
        respelt = "".join(f" WHEN {_float(key)} THEN {_literal(name)}" for key, name in by_number.items())
        value = f"CASE {number}{respelt} ELSE {word} END" if respelt else word
        is_text = f"LOWER(SUBSTR(TYPEOF({cell}), 1, 4)) IN ('text', 'varc', 'enum')"
        cases = f"{_literal(blank)}" + f" WHEN {is_text} THEN {word}" * verbatim + f" ELSE {value}"
    elif column.origin:  # a long whole number would lose digits as a float
        rest = f"LTRIM(SUBSTR({word}, 2), '{_DIGITS}') || LTRIM({word}, '+-{_DIGITS}')"
        cases = (
            f"NULL WHEN LENGTH({word}) BETWEEN 2 AND 37 AND {rest} = '' "
            f"THEN CAST(CAST({word} AS DECIMAL(38, 0)) - ({column.origin}) AS DOUBLE PRECISION) "
            f"ELSE COALESCE({number} - ({column.origin}), {_UNREADABLE})"
        )
    else:
        cases = f"NULL ELSE COALESCE({number}, {_UNREADABLE})"
    return f"CASE WHEN COALESCE({word}, '') IN ({_listed(sorted(MISSING))}) THEN {cases} END"


def _sql_number(cell: str, word: str) -> str:
    """Read a cell as `number_of` does. A bare CAST of a word gives 0 in SQLite, and an error in DuckDB."""
    is_numeral = (
        f"LOWER(RTRIM(LTRIM(LTRIM({word}, '+-'), '.{_DIGITS}'), '{_DIGITS}')) IN ('', 'e', 'e+', 'e-')",
        f"SUBSTR(LTRIM({word}, '+-.'), 1, 1) BETWEEN '0' AND '9'",
        f"RTRIM({word}, 'eE+-') = {word}",
        f"SUBSTR({word}, 2, 1) NOT IN ('+', '-')",
        f"{word} NOT LIKE '%.%.%'",
    )
    # A cell that needed no trimming is cast as it is, since SQLite spells only 15 digits of a float.
    return (
        f"CASE WHEN {' AND '.join(is_numeral)}\n"
        f"      THEN CASE WHEN {word} = CAST({cell} AS TEXT) THEN CAST({cell} AS DOUBLE PRECISION) "
        f"ELSE CAST({word} AS DOUBLE PRECISION) END\n"
        f"      ELSE CASE LOWER({word}) WHEN 'true' THEN 1 WHEN 'false' THEN 0 "
        "WHEN 'inf' THEN 1e308 WHEN '+inf' THEN 1e308 WHEN '-inf' THEN -1e308 END END"
    )


def _sql_test(column: Column, test: Test) -> str:
    cell = f"x.{_alias(column)}"
    if test.words is not None:
        return f"{cell} {'NOT IN' if test.negated else 'IN'} ({_listed(test.words)})"
    bounds = (">", test.above), ("<=", test.at_most)
    clause = " AND ".join(f"{cell} {sign} {_float(bound)}" for sign, bound in bounds if bound is not None)
    if not clause:
        return f"{cell} IS {'' if test.missing else 'NOT '}NULL"
    return f"({cell} IS NULL OR {clause})" if test.missing else clause


def _alias(column: Column) -> str:
    return _name(f"lcs {column.name}")


def _name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _float(number: float) -> str:
    """Write a number with an exponent, without which DuckDB would take it for a DECIMAL."""
    text = repr(float(number))
    return text if "e" in text else f"{text}e0"


def _literal(value: Any) -> str:
    return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else repr(value)


def _listed(words: Sequence[str]) -> str:
    return ", ".join(map(_literal, words))
