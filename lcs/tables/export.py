"""A model as Python or SQL that depends on nothing, and predicts as the model does."""

import keyword
import re
from itertools import starmap
from typing import Any

from ga.support.tables import MISSING
from lcs.tables.columns import Column, Test
from lcs.tables.model import DECIMALS, Model

_TERMS = 30  # in one pair of brackets, since databases limit the depth of an expression
_MOST_SQL_CLASSES = 100
_PYTHON = '''"""{size} rules, exported by holland-lcs. A row is a dictionary of cells by column."""

MISSING = {missing}


def _word(cell):
    word = "" if cell is None else str(cell).strip()
    word = word.removesuffix(".0") if isinstance(cell, float) else word
    return None if word in MISSING else word


def _number(cell):
    return None if _word(cell) is None else float(cell)


def totals(row):
    """Add up the points of the rules that hold."""
    x = {{
{cells}
    }}
    total = {start}
{rules}
    return total


def {name}(row):
    {answer}
'''


def python_text(model: Model, name: str = "predict") -> str:
    taken = ("totals", "MISSING", "str", "float", "isinstance", "max", "round")
    if not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) or keyword.iskeyword(name) or name in taken:
        raise ValueError(f"the function cannot be named {name!r:.60}: choose a plain name that is not in use")
    keys, lines = [ascii(key) for key in model.classes or model.labels], []
    for rule, (offer, points) in enumerate(zip(model.offers.tolist(), model.points.tolist(), strict=True)):
        condition = " and ".join(starmap(_python_test, model.tests_of(rule)))
        lines += [f"    if {condition}:"] * bool(condition)
        lines.append(f"    {'    ' * bool(condition)}total[{keys[offer]}] += {points!r}")
    columns = [model.columns[place] for place in model.needed]
    best = f"total = totals(row)\n    return max(total, key=lambda label: round(total[label], {DECIMALS}))"
    return _PYTHON.format(
        size=model.size,
        missing=tuple(sorted(MISSING)),
        cells="\n".join(
            f"        {c.name!a}: {'_word' if c.thresholds is None else '_number'}(row[{c.name!a}]),"
            for c in columns
        ),
        start=f"{{{', '.join(f'{key}: 0.0' for key in keys)}}}",
        rules="\n".join(lines),
        name=name,
        answer=best if model.classes else f"return totals(row)[{keys[0]}]",
    )


def _python_test(column: Column, test: Test) -> str:
    cell = f"x[{column.name!a}]"
    if test.words is not None:
        listed = (*test.words, *[None] * (test.missing != test.negated))
        return f"{cell} {'not in' if test.negated else 'in'} {listed!a}"
    if test.above is None and test.at_most is None:
        return f"{cell} is {'' if test.missing else 'not '}None"
    low = "" if test.above is None else f"{test.above!r} < "
    high = "" if test.at_most is None else f" <= {test.at_most!r}"
    return f"({cell} is {'None or' if test.missing else 'not None and'} {low}{cell}{high})"


def sql_text(model: Model, table: str = "data") -> str:
    """Write a query that gives each row of a table, its prediction, and its total for each class."""
    if len(model.classes) > _MOST_SQL_CLASSES:
        raise ValueError(
            f"SQL is written for at most {_MOST_SQL_CLASSES} classes, not {len(model.classes):,}"
        )
    terms: list[list[str]] = [[] for _ in model.labels]
    for rule, (offer, points) in enumerate(zip(model.offers.tolist(), model.points.tolist(), strict=True)):
        condition = " AND ".join(starmap(_sql_test, model.tests_of(rule)))
        terms[offer].append(
            f"CASE WHEN {condition} THEN {points!r} ELSE 0 END" if condition else repr(points)
        )
    cells = "".join(f",\n    {_sql_cell(model.columns[place])}" for place in model.needed)
    start = f"WITH lcs_cells AS MATERIALIZED (\n  SELECT t.*{cells}\n  FROM {_name(table)} AS t\n)"
    source = "FROM lcs_cells AS t"
    if not model.classes:
        return f"{start}\nSELECT t.*,\n    {_sum(terms[0])} AS prediction\n{source};\n"
    names = [f"points_{number}" for number in range(1, len(terms) + 1)]
    totals = [
        f"ROUND({_sum(own or ['0'])}, {DECIMALS}) AS {name}" for own, name in zip(terms, names, strict=True)
    ]
    cases = [
        f"WHEN {' AND '.join(f'{names[place]} >= {later}' for later in names[place + 1 :])} "
        f"THEN {_literal(label)}"
        for place, label in enumerate(model.classes[:-1])
    ]
    lines = [
        *(f"-- {name} is the total for {label!a}" for name, label in zip(names, model.classes, strict=True)),
        f"{start}, lcs_totals AS MATERIALIZED (\n  SELECT t.*,\n    "
        + ",\n    ".join(totals)
        + f"\n  {source}\n)",
        "SELECT lcs_totals.*,\n  CASE\n    " + "\n    ".join([*cases, f"ELSE {_literal(model.classes[-1])}"]),
        "  END AS prediction\nFROM lcs_totals;\n",
    ]
    return "\n".join(lines)


def _sum(terms: list[str]) -> str:
    while len(terms) > _TERMS:
        terms = [f"({_sum(terms[start : start + _TERMS])})" for start in range(0, len(terms), _TERMS)]
    return "\n    + ".join(terms)


def _sql_cell(column: Column) -> str:
    """Read a cell as a number or a word, or as NULL if it is missing, even in a table imported as text."""
    cell = f"t.{_name(column.name)}"
    word, signs = f"TRIM(CAST({cell} AS TEXT))", ", ".join(map(_literal, sorted(MISSING)))
    value = word if column.thresholds is None else f"CAST({cell} AS DOUBLE PRECISION)"
    return f"CASE WHEN {word} NOT IN ({signs}) THEN {value} END AS {_name(f'lcs {column.name}')}"


def _sql_test(column: Column, test: Test) -> str:
    cell = f"t.{_name(f'lcs {column.name}')}"
    if test.words:
        clause = f"{cell} {'NOT IN' if test.negated else 'IN'} ({', '.join(map(_literal, test.words))})"
    else:
        bounds = (">", test.above), ("<=", test.at_most)
        clause = " AND ".join(f"{cell} {sign} {bound!r}" for sign, bound in bounds if bound is not None)
    if not clause:
        return f"{cell} IS {'' if test.missing else 'NOT '}NULL"
    return f"({cell} IS NULL OR {clause})" if test.missing else clause


def _name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _literal(value: Any) -> str:
    return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else repr(value)
