"""A policy as a program: its own rules, detectors and guards, the routines that they call, and its tables.

The program's entry is `_decide`. A `state` holds the episode's steps so far, each register's message, each
effector's last setting, and then what the detectors remember.
"""

import builtins
import itertools
import keyword
import math
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from lcs.auction.decision import Pooling
from lcs.auction.guarding import Warden
from lcs.auction.masks import MAX_COMBINATIONS
from lcs.detectors.features import describe_range
from lcs.detectors.formulas import FAR, Formula, Kind, Term
from lcs.formats.export import routines
from lcs.formats.export.description import Comparison, comparisons
from lcs.policy import Policy

BAD_OBSERVATION, NO_ACTION, NO_MASK = 1, 2, 3  # what `_decide` returns instead of 0
_MOST_BRANCHES, _MOST_TESTS = 1_000, 20_000  # past these, a table is quicker to compile than `if`s
_KEYWORDS = """alignas alignof asm auto bool case char const constexpr default do double enum extern false
goto i386 inline linux long main math_errhandling nullptr register restrict short signed sizeof static
static_assert struct switch thread_local true typedef typeof typeof_unqual union unix unsigned void volatile
"""
C_WORDS, PYTHON_WORDS = frozenset(_KEYWORDS.split()), frozenset([*keyword.kwlist, *dir(builtins)])
_TAKEN = C_WORDS | PYTHON_WORDS | {"x", "totals"}

_TABLE_OF_RULES = """\
    holds: list[bool] = [False] * TESTS
    for test in range(TESTS):
        value: float = x[TEST_FIELD[test]]
        inside: bool = (ABOVE[test] == -INFINITY or value > ABOVE[test]) and value <= TOP[test]
        holds[test] = inside != NEGATED[test]
    for rule in range(RULES):
        place: int = RULE_ENDS[rule]
        while place < RULE_ENDS[rule + 1] and holds[RULE_TESTS[place]]:
            place += 1
        if place == RULE_ENDS[rule + 1]:
            _bid(totals, OFFERS[rule], BIDS[rule]{weight})"""


class Program(NamedTuple):
    functions: list[str]  # each after those that it calls
    constants: dict[str, int]
    tables: dict[str, Any]  # arrays of int64 or float64
    state: int  # its length; 0 if the policy needs none
    rules: str  # the function that is worth reading first


def check_name(name: str, program: Program, taken: Collection[str]) -> None:
    """Refuse a name for the function that is not plain, or that the language or the program has `taken`."""
    is_ours = name in (*program.constants, *program.tables, "INFINITY") or name.startswith("lcs_")
    if not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) or is_ours or name in taken:
        raise ValueError(f"the function cannot be named {name!r:.60}: choose a plain name that is not in use")


def write_program(policy: Policy) -> Program:
    writer = _Writer(policy)
    own = [writer.detect(), writer.guard(), (rules := writer.rules()), writer.decide()]
    shared = routines.BID[policy.pooling] + "\n" + routines.AUCTION + "\n" + routines.TERMS
    functions: list[str] = []
    for function in reversed([*shared.strip().split("\n\n\n"), *own]):
        if not functions or any(function[4 : function.index("(") + 1] in _code(later) for later in functions):
            functions.insert(0, function)
    used = set(re.findall(r"\b[A-Z_]{3,}\b", "\n".join(map(_code, functions))))
    constants, tables = (
        {n: v for n, v in found.items() if n in used} for found in (writer.constants, writer.tables)
    )
    return Program(functions, constants, tables, writer.cells if policy.body.needs_state else 0, rules)


def _code(function: str) -> str:
    return re.sub("  # .*", "", function)


class _Writer:
    def __init__(self, policy: Policy) -> None:
        self._policy, self._body, self._rules = policy, policy.body, list(comparisons(policy))
        self._observed, self._registers = len(policy.detectors.features), len(policy.body.registers)
        self._tested = sorted({test.field for _, tests in self._rules for test in tests})
        self.cells = 1 + self._registers + len(policy.effectors.parts)
        self.constants, self.tables = _constants(policy), _tables(policy)

    def rules(self) -> str:
        policy, is_mean = self._policy, self._policy.pooling == Pooling.MEAN
        lines = [
            "def _rules(x: tuple[float, ...], totals: list[float]) -> None:",
            '    """Each rule that matches bids for the offer whose number it gives."""',
        ]
        if len(self._rules) > _MOST_BRANCHES or sum(len(tests) for _, tests in self._rules) > _MOST_TESTS:
            self._tabulate()
            return "\n".join([*lines, _TABLE_OF_RULES.format(weight=", WEIGHTS[rule]" * is_mean)])
        variables = self._variables()
        lines += [f"    {name}: float = x[{f}]  # {policy.fields[f].name!r}" for f, name in variables.items()]
        for rule, tests in self._rules:
            action, message = self._body.describe_offer(policy.offers[rule])
            numbers = [policy.bids[rule], *[policy.weights[rule]] * is_mean]
            bid = f"_bid(totals, {policy.menu[1][rule]}, {', '.join(repr(float(n)) for n in numbers)})"
            words = ", ".join(filter(None, (action, message and f"post {message}")))
            lines += _branch([_clause(variables[test.field], test) for test in tests], f"{bid}  # {words!r}")
        return "\n".join(lines)

    def detect(self) -> str:
        lines = [
            "def _detect(x: list[float], state: list[float]) -> None:",
            '    """Add the messages of the registers and the bred detectors to the observation."""',
        ]
        for field in (field for field in self._tested if field >= self._observed):
            feature, target = self._policy.fields[field], f"x[{field}]"
            if not feature.formula:
                lines.append(f"    {target} = state[{1 + field - self._observed}]  # {feature.name!r}")
                continue
            lines += self._sum(target, feature.formula, feature.name)
            if feature.thresholds is None:
                lines.append(
                    f"    {target} = _whole({target}, {feature.start}, {feature.start + feature.size - 1})"
                )
        return "\n".join(lines)

    def guard(self) -> str:
        lines = [
            "def _guard(x: tuple[float, ...], barred: list[bool]) -> None:",
            '    """Each guard that holds rules out some choices."""',
        ]
        values: dict[Formula, str] = {}
        for number, guard in enumerate(self._body.guards):
            for formula in (limit.formula for limit in guard.limits if limit.formula not in values):
                if formula == (Term(Kind.READING, formula[0].source),):
                    values[formula] = f"x[{formula[0].source}]"
                else:
                    values[formula] = f"value_{len(values)}"
                    lines += [f"    {values[formula]}: float = 0.0", *self._sum(values[formula], formula, "")]
            clauses = [_clause(values[t.formula], Comparison(0, *t.cuts, t.negated)) for t in guard.limits]
            lines += _branch(clauses, f"_bar(barred, {number})  # {guard.text!r}")
        return "\n".join(lines)

    def decide(self) -> str:
        return "\n    ".join(self._decide())

    def _decide(self) -> Iterator[str]:
        policy, body, parts = self._policy, self._body, len(self._policy.effectors.parts)
        arguments = "state: list[float], by_part: bytes, by_combination: bytes, action: list[float]"
        totals = "2 * CHOICES" if policy.pooling == Pooling.MEAN else "CHOICES"
        yield f"def _decide(seen: tuple[float, ...], {arguments}) -> int:"
        yield from (
            f"x: list[float] = [0.0] * {len(policy.fields)}",
            f"totals: list[float] = [0.0] * ({totals})",
        )
        yield from ("barred: list[bool] = [False] * FLAGS", "chosen: list[int] = [0] * AUCTIONS")
        if policy.needs_mask:
            yield from ("if by_part is None and by_combination is None:", f"    return {NO_MASK}")
        if not self.constants["COMBINATIONS"]:
            yield from ("if by_combination is not None:  # there are too many", f"    return {NO_MASK}")
        yield from ("if _fault(seen) >= 0:", f"    return {BAD_OBSERVATION}")
        yield from ("for place in range(FEATURES):", "    x[place] = seen[place]")
        yield from ("if by_part is not None:", "    _mask(by_part, barred)")
        yield from ["_guard(x, barred)"] * bool(body.guards)
        yield from ["_detect(x, state)"] * any(field >= self._observed for field in self._tested)
        if policy.pooling == Pooling.BEST:
            yield from ("for choice in range(CHOICES):", "    totals[choice] = -INFINITY")
        yield "_rules(x, totals)"
        if policy.pooling == Pooling.MEAN:
            yield from ("for choice in range(CHOICES):", "    weight: float = totals[CHOICES + choice]")
            yield "    totals[choice] = totals[choice] / weight if weight > 0 else -INFINITY"
        yield from ("if not _choose(totals, barred, by_combination, chosen):", f"    return {NO_ACTION}")
        yield from (
            "for part in range(EFFECTORS):",
            "    setting: int = _setting(part, chosen[AUCTION[part]])",
        )
        yield "    action[part] = VALUES[START[part] + setting]"
        if body.needs_state:
            yield from (f"    state[{1 + self._registers} + part] = setting", "state[0] += 1")
        for place, register in enumerate(body.registers):
            posted = f"_setting({parts + place}, chosen[AUCTION[{parts + place}]])"
            if register.stays:
                yield from (f"if {posted} > 0:  # else it is kept", f"    state[{1 + place}] = {posted} - 1")
            else:
                yield f"state[{1 + place}] = {posted}"
        yield "return 0"

    def _sum(self, target: str, formula: Formula, name: str) -> Iterator[str]:
        for place, term in enumerate(formula):
            factor = "" if term.weight == 1 else f"{term.weight!r} * "
            yield f"    {target} += {factor}{self._term(term)}" + f"  # {name!r}" * (bool(name) and not place)
            self.cells += term.cells
        yield from (f"    if {target} != {target}:", f"        {target} = 0.0")

    def _term(self, term: Term) -> str:
        now, cell = f"x[{term.source}]", f"state, {self.cells}"
        if term.source >= self._observed:
            now = f"(state[{1 + self._registers + term.source - self._observed}] if state[0] > 0 else -1.0)"
        thing = f"x, {term.source}, {term.value!r}"
        both = f"{thing}, _find(x, {term.anchor}, {term.anchor_value!r}), {term.a}"
        return {
            Kind.READING: now,
            Kind.EARLIER: f"_earlier({cell}, {term.a}, {repr(term.value) if term.b else now}, {now})",
            Kind.MEAN: f"_mean({cell}, {term.a}, {now})",
            Kind.FIRST: f"_kept({cell}, True, {now})",
            Kind.LATEST: f"_kept({cell}, {now} == {term.value!r}, {now})",
            Kind.TALLY: f"_total({cell}, {now} == {term.value!r})",
            Kind.TOTAL: f"_total({cell}, {now})",
            Kind.STEPS: "state[0]",
            Kind.COUNT: f"_count({thing})",
            Kind.PLACE: f"_place(_find({thing}), {term.a})",
            Kind.CELL: f"_cell({both}, {term.b})",
            Kind.NEAREST: f"_nearest({both})",
            Kind.RAY: f"_ray({both}, {term.b})",
        }[term.kind]

    def _tabulate(self) -> None:
        policy, rules = self._policy, [rule for rule, _ in self._rules]
        numbers: dict[Comparison, int] = {}
        listed = [numbers.setdefault(test, len(numbers)) for _, tests in self._rules for test in tests]
        fields, above, top, negated = zip(*numbers or [Comparison(0, 0.0, 0.0, False)], strict=True)
        self.constants |= {"TESTS": len(fields), "RULES": len(rules)}
        self.tables |= {
            "TEST_FIELD": np.array(fields),
            "ABOVE": np.array(above),
            "TOP": np.array(top),
            "NEGATED": np.array(negated, np.int64),
            "RULE_ENDS": np.cumsum([0, *(len(tests) for _, tests in self._rules)]),
            "RULE_TESTS": np.array(listed, np.int64),
            "OFFERS": policy.menu[1][rules],
            "BIDS": policy.bids[rules].astype(np.float64),
            "WEIGHTS": policy.weights[rules].astype(np.float64),
        }

    def _variables(self) -> dict[int, str]:
        """Make a different variable from each tested field's name. A name that holds weights is numbered."""
        variables: dict[str, int] = {}
        sums = itertools.count(1)
        for field in self._tested:
            feature = self._policy.fields[field]
            words = feature.name.lower()
            if feature.formula:
                spelt = re.sub("(^| )-", " minus ", words).replace(" + ", " plus ")
                words = f"weighted sum {next(sums)}" if " × " in words else spelt
            name = "_".join(re.findall("[a-z0-9]+", words))[:50].rstrip("_")
            name = name if name[:1].isalpha() and not name.startswith("lcs_") else f"feature_{name}"
            variables[name if name not in variables and name not in _TAKEN else f"{name}__{field}"] = field
        return {field: name for name, field in variables.items()}


def _constants(policy: Policy) -> dict[str, int]:
    first, grid = policy.auctions.first, policy.detectors.grid
    combinations = math.prod(np.diff(first).tolist())
    return {
        "FEATURES": len(policy.detectors.features),
        "EFFECTORS": len(policy.effectors.parts),
        "AUCTIONS": len(first) - 1,
        "CHOICES": int(first[-1]),
        "COMBINATIONS": combinations if combinations <= MAX_COMBINATIONS else 0,
        "FLAGS": Warden(policy.body, policy.auctions).bars.shape[1] if policy.body.guards else int(first[-1]),
        "HEIGHT": grid.height,
        "WIDTH": grid.width,
        "ROW_STRIDE": grid.row_stride,
        "COLUMN_STRIDE": grid.column_stride,
        "FAR": int(FAR),
    }


def _tables(policy: Policy) -> dict[str, Any]:
    effectors, menu = policy.effectors, policy.bidders.menu
    ends = [
        (f.start, f.start + f.size - 1) if f.thresholds is None else (-math.inf, math.inf)
        for f in policy.detectors.features
    ]
    settings = np.minimum(np.arange(max(effectors.sizes))[:, None], np.array(effectors.sizes) - 1)
    sent = effectors.layout.flatten(effectors.action(settings), "action")
    bars = Warden(policy.body, policy.auctions).bars if policy.body.guards else np.zeros((0, 0))
    return {
        **dict(zip(("LOWEST", "HIGHEST"), np.array(ends, np.float64).T, strict=True)),
        "FIRST": policy.auctions.first,
        **dict(zip(("AUCTION", "STRIDE", "SIZE"), policy.auctions.outputs.T, strict=True)),
        "START": np.cumsum(effectors.sizes) - effectors.sizes,
        "VALUES": np.concatenate([sent[:size, part] for part, size in enumerate(effectors.sizes)]),
        "ENDS": menu.ends,
        "COVERED": menu.choices,
        "BAR_ENDS": np.cumsum([0, *np.count_nonzero(bars, axis=1)]),
        "BARS": np.nonzero(bars)[1],
    }


def _branch(clauses: Sequence[str], statement: str) -> list[str]:
    return [f"    if {' and '.join(clauses)}:", f"        {statement}"] if clauses else [f"    {statement}"]


def _clause(variable: str, test: Comparison) -> str:
    clause = describe_range(variable, test.above, test.top)
    if " = " in clause:
        return clause.replace(" = ", " != " if test.negated else " == ")
    return f"not {clause}" if test.negated else clause
