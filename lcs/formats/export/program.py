"""A policy as a program: its own rules, detectors and guards, the routines that they call, and its data.

The program keeps to the part of Python that `translation` knows, and its entry is `_decide`. A `state` holds
the episode's steps so far, each register's message, each effector's last setting, and then what the
detectors remember.
"""

import builtins
import itertools
import keyword
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from lcs.auction import MAX_COMBINATIONS
from lcs.detectors.features import describe_range
from lcs.detectors.formulas import Formula, Term, TermKind
from lcs.detectors.grid import FAR
from lcs.formats.export.translation import C_KEYWORDS
from lcs.formats.rule_file.writing import tests_of
from lcs.guards import ValueRange
from lcs.policy import Policy, Pooling
from lcs.rules import describe_offer
from lcs.shield import Shield

PYTHON_WORDS = {*keyword.kwlist, *dir(builtins)}
_TAKEN = {*C_KEYWORDS, *PYTHON_WORDS, "x", "totals"}  # no variable may have these names

# Past these, a table of rules is quicker to compile than `if`s.
_MOST_BRANCHES = 1_000
_MOST_TESTS = 20_000


class ExportedProgram:
    """The functions and data of one policy.

    Attributes
    ----------
    functions
        Their sources, each after those that it calls. `rules` is the one that is worth reading first.
    data
        The integers and arrays that they use, by name.
    state
        The length of the state; 0 if the policy needs none.
    """

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        interface = policy.interface
        self._observed = len(interface.detectors.features)
        self._cells = 1 + len(interface.outputs)  # of the state, so far
        self._data = _data(policy)
        # The tests of each rule that can tip an auction.
        self._tests = dict(itertools.compress(enumerate(tests_of(policy)), ~policy.bids_for_any))
        self._tested = sorted({field for tests in self._tests.values() for field, _ in tests})
        self.rules = "\n    ".join(self._rules())
        steps = {
            "_guard(x, barred)": interface.guards,
            "_detect(x, state)": any(field >= self._observed for field in self._tested),
            "_clear(totals)": policy.pooling == Pooling.BEST,
            "_rules(x, totals)": True,
            "_average(totals)": policy.pooling == Pooling.MEAN,
        }
        decide = _DECIDE.format(
            steps="\n    ".join(step for step, is_needed in steps.items() if is_needed),
            remember="_remember(state, chosen)\n    " * interface.needs_state,
        )
        routines = "\n".join([_BID[policy.pooling], _AUCTION, _TERMS]).strip().split("\n\n\n")
        self.functions: list[str] = []
        used = {"_decide"}
        own = ["\n    ".join(self._detect()), "\n    ".join(self._guard()), self.rules, decide]
        for function in reversed(routines + own):
            _, name, *words = re.findall(r"\w+", re.sub("  # .*", "", function))
            if name in used:
                self.functions.insert(0, function)
                used.update(words)
        self.data = {name: value for name, value in self._data.items() if name in used}
        self.state = self._cells * interface.needs_state

    def _rules(self) -> Iterator[str]:
        policy = self._policy
        is_mean = policy.pooling == Pooling.MEAN
        yield "def _rules(x: tuple[float, ...], totals: list[float]) -> None:"
        yield '"""Each rule that matches bids for the offer whose number it gives."""'
        if len(self._tests) > _MOST_BRANCHES or sum(map(len, self._tests.values())) > _MOST_TESTS:
            self._tabulate()
            yield _TABLE_OF_RULES.format(weight=", WEIGHTS[rule]" * is_mean).strip()
            return
        variables = self._variables()
        for field, name in variables.items():
            yield f"{name}: float = x[{field}]  # {policy.fields[field].name!r}"
        for rule, tests in self._tests.items():
            words = describe_offer(policy.interface, policy.offers[rule])
            weight = f", {float(policy.weights[rule])!r}" * is_mean
            offer = policy.distinct_offers[1][rule]
            bid = f"_bid(totals, {offer}, {float(policy.bids[rule])!r}{weight})  # {words!r}"
            yield from _branch([_clause(variables[field], interval) for field, interval in tests], bid)

    def _detect(self) -> Iterator[str]:
        yield "def _detect(x: list[float], state: list[float]) -> None:"
        yield '"""Add the messages of the registers and the bred detectors to the observation."""'
        for field in self._tested:
            feature = self._policy.fields[field]
            target = f"x[{field}]"
            if feature.formula:
                yield from self._sum(target, feature.formula, f"  # {feature.name!r}")
                if feature.thresholds is None:
                    yield f"{target} = _whole({target}, {feature.start}, {feature.start + feature.size - 1})"
            elif field >= self._observed:
                yield f"{target} = state[{1 + field - self._observed}]  # {feature.name!r}"

    def _guard(self) -> Iterator[str]:
        yield "def _guard(x: tuple[float, ...], barred: list[bool]) -> None:"
        yield '"""Each guard that holds rules out some choices."""'
        values: dict[Formula, str] = {}
        for number, guard in enumerate(self._policy.interface.guards):
            for formula in (limit.formula for limit in guard.limits if limit.formula not in values):
                if formula == (Term(TermKind.READING, formula[0].source),):
                    values[formula] = f"x[{formula[0].source}]"
                else:
                    values[formula] = name = f"value_{len(values)}"
                    yield f"{name}: float = 0.0"
                    yield from self._sum(name, formula, "")
            clauses = [_clause(values[limit.formula], limit.interval()) for limit in guard.limits]
            yield from _branch(clauses, f"_bar(barred, {number})  # {guard.text!r}")

    def _sum(self, target: str, formula: Formula, remark: str) -> Iterator[str]:
        for term in formula:
            factor = "" if term.weight == 1 else f"{term.weight!r} * "
            yield f"{target} += {factor}{self._term(term)}{remark}"
            remark = ""
            self._cells += term.cells
        yield from _branch([f"{target} != {target}"], f"{target} = 0.0")  # NaN counts as 0

    def _term(self, term: Term) -> str:
        part = term.source - self._observed
        now = f"x[{term.source}]" if part < 0 else f"_last(state, {part})"
        cells = f"state, {self._cells}"
        thing = f"x, {term.source}, {term.value!r}"
        both = f"{thing}, _find(x, {term.anchor}, {term.anchor_value!r}), {term.a}"
        return {
            TermKind.READING: now,
            TermKind.EARLIER: f"_earlier({cells}, {term.a}, {repr(term.value) if term.b else now}, {now})",
            TermKind.MEAN: f"_mean({cells}, {term.a}, {now})",
            TermKind.FIRST: f"_kept({cells}, True, {now})",
            TermKind.LATEST: f"_kept({cells}, {now} == {term.value!r}, {now})",
            TermKind.TALLY: f"_total({cells}, {now} == {term.value!r})",
            TermKind.TOTAL: f"_total({cells}, {now})",
            TermKind.STEPS: "state[0]",
            TermKind.COUNT: f"_count({thing})",
            TermKind.PLACE: f"_place(_find({thing}), {term.a})",
            TermKind.CELL: f"_cell({both}, {term.b})",
            TermKind.NEAREST: f"_nearest({both})",
            TermKind.RAY: f"_ray({both}, {term.b})",
        }[term.kind]

    def _tabulate(self) -> None:
        rules = list(self._tests)
        listed = [(field, *interval) for tests in self._tests.values() for field, interval in tests]
        tests, places = np.unique(np.reshape(listed, (-1, 4)), axis=0, return_inverse=True)
        field, above, top, negated = tests.T
        self._data |= {
            "TESTS": len(tests),
            "RULES": len(rules),
            "TEST_FIELD": field.astype(int),
            "ABOVE": above,
            "TOP": top,
            "NEGATED": negated.astype(int),
            "RULE_ENDS": np.cumsum([0, *map(len, self._tests.values())]),
            "RULE_TESTS": places.ravel(),
            "OFFERS": self._policy.distinct_offers[1][rules],
            "BIDS": self._policy.bids[rules],
            "WEIGHTS": self._policy.weights[rules],
        }

    def _variables(self) -> dict[int, str]:
        """Make a different variable from each tested field's name. A name that holds weights is numbered."""
        variables: dict[int, str] = {}
        for field in self._tested:
            words = self._policy.fields[field].name.lower().replace(" - ", " minus ").replace(" + ", " plus ")
            name = (
                f"weighted_sum_{field}" if " × " in words else "_".join(re.findall("[a-z0-9]+", words))[:50]
            )
            is_free = (
                re.match("(?!lcs_)[a-z]", name) and name not in _TAKEN and name not in variables.values()
            )
            variables[field] = name if is_free else f"feature__{field}_{name}"
        return variables


def _data(policy: Policy) -> dict[str, Any]:
    interface = policy.interface
    effectors = interface.effectors
    sizes = np.array(effectors.sizes)
    first = policy.auctions.first
    combinations = math.prod(np.diff(first).tolist())
    bars = Shield(interface, policy.auctions).bars if interface.guards else np.zeros((0, first[-1]))
    ends = [
        (f.start, f.start + f.size - 1) if f.thresholds is None else (-math.inf, math.inf)
        for f in interface.detectors.features
    ]
    lowest, highest = np.array(ends, float).T
    outputs = policy.auctions.outputs
    # (settings, effectors), as the action's type holds them
    sent = effectors.layout.flatten(effectors.action(np.minimum(np.arange(sizes.max())[:, None], sizes - 1)))
    return {
        "FEATURES": len(ends),
        "FIELDS": len(interface.fields),
        "EFFECTORS": len(sizes),
        "REGISTERS": len(interface.registers),
        "AUCTIONS": len(first) - 1,
        "CHOICES": first[-1],
        "COMBINATIONS": combinations if combinations <= MAX_COMBINATIONS else 0,
        "FLAGS": bars.shape[1],
        "NEEDS_MASK": int(policy.needs_mask),
        **{name.upper(): number for name, number in interface.detectors.grid._asdict().items()},
        "FAR": int(FAR),
        "LOWEST": lowest,
        "HIGHEST": highest,
        "FIRST": first,
        "AUCTION": outputs.auction,
        "STRIDE": outputs.stride,
        "SIZE": outputs.settings,
        "STAYS": np.array([register.stays for register in interface.registers], int),
        "OFFSET": sizes.cumsum() - sizes,
        "VALUES": np.concatenate([sent[:size, part] for part, size in enumerate(sizes)]),
        "ENDS": policy.bidders.coverage.ends,
        "COVERED": policy.bidders.coverage.choices,
        "BAR_ENDS": np.cumsum([0, *np.count_nonzero(bars, axis=1)]),
        "BARS": np.nonzero(bars)[1],
    }


def _branch(clauses: Sequence[str], statement: str) -> list[str]:
    return [f"if {' and '.join(clauses)}:", f"    {statement}"] if clauses else [statement]


def _clause(variable: str, interval: ValueRange) -> str:
    clause = describe_range(variable, interval.above, interval.top)
    if " = " in clause:
        return clause.replace(" = ", " != " if interval.negated else " == ")
    return f"not ({clause})" if interval.negated else clause


# What follows is the same for every policy, and an export takes the functions that it calls. They do what the
# agent's auction and detectors do, in the same order, so that sums round alike. Names in capitals are data.

_DECIDE = '''\
def _decide(seen: tuple[float, ...], state: list[float], by_part: bytes, by_combination: bytes, \
action: list[float]) -> int:
    """Fill `action` and return 0; or 1 for a bad observation, 2 if no action is left, 3 without a mask."""
    x: list[float] = [0.0] * FIELDS
    totals: list[float] = [0.0] * (2 * CHOICES)
    barred: list[bool] = [False] * FLAGS
    chosen: list[int] = [0] * AUCTIONS
    if NEEDS_MASK and by_part is None and by_combination is None:
        return 3
    if not COMBINATIONS and by_combination is not None:  # there are too many
        return 3
    if _fault(seen) >= 0:
        return 1
    for place in range(FEATURES):
        x[place] = seen[place]
    if by_part is not None:
        _mask(by_part, barred)
    {steps}
    if not _choose(totals, barred, by_combination, chosen):
        return 2
    for part in range(EFFECTORS):
        action[part] = VALUES[OFFSET[part] + _setting(part, chosen[AUCTION[part]])]
    {remember}return 0'''

_TABLE_OF_RULES = """\
    holds: list[bool] = [False] * (TESTS + 1)  # C has no empty array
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

_BID = {
    Pooling.SUM: '''
def _bid(totals: list[float], offer: int, bid: float) -> None:
    """The bids for a choice add up."""
    for place in range(ENDS[offer], ENDS[offer + 1]):
        totals[COVERED[place]] += bid
''',
    Pooling.BEST: '''
def _bid(totals: list[float], offer: int, bid: float) -> None:
    """The highest bid for a choice stands alone."""
    for place in range(ENDS[offer], ENDS[offer + 1]):
        if bid > totals[COVERED[place]]:
            totals[COVERED[place]] = bid
''',
    Pooling.MEAN: '''
def _bid(totals: list[float], offer: int, bid: float, weight: float) -> None:
    """The bids for a choice are averaged. The sums of their weights follow the totals."""
    for place in range(ENDS[offer], ENDS[offer + 1]):
        totals[COVERED[place]] += bid * weight
        totals[CHOICES + COVERED[place]] += weight
''',
}

_AUCTION = '''
def _fault(x: tuple[float, ...]) -> int:
    """Return the first feature that cannot have its value, or -1."""
    for place in range(FEATURES):
        if not (LOWEST[place] <= x[place] <= HIGHEST[place]):
            return place
        if LOWEST[place] > -INFINITY and int(x[place] - LOWEST[place]) != x[place] - LOWEST[place]:
            return place
    return -1


def _bar(barred: list[bool], guard: int) -> None:
    for place in range(BAR_ENDS[guard], BAR_ENDS[guard + 1]):
        barred[BARS[place]] = True


def _setting(output: int, choice: int) -> int:
    return (choice - FIRST[AUCTION[output]]) // STRIDE[output] % SIZE[output]


def _mask(by_part: bytes, barred: list[bool]) -> None:
    for part in range(EFFECTORS):
        for choice in range(FIRST[AUCTION[part]], FIRST[AUCTION[part] + 1]):
            if not by_part[OFFSET[part] + _setting(part, choice)]:
                barred[choice] = True


def _permits(chosen: list[int], barred: list[bool], by_combination: bytes) -> bool:
    """Say whether these choices, one from each auction, are allowed together."""
    number: int = 0
    for auction in range(AUCTIONS):
        if barred[chosen[auction]]:
            return False
        if FLAGS > CHOICES:
            number = number * (FIRST[auction + 1] - FIRST[auction]) + chosen[auction] - FIRST[auction]
    if FLAGS > CHOICES and barred[FLAGS - COMBINATIONS + number]:
        return False
    if by_combination is None:
        return True
    number = 0
    for part in range(EFFECTORS):
        number = number * SIZE[part] + _setting(part, chosen[AUCTION[part]])
    return by_combination[number] != 0


def _spell(combination: int, chosen: list[int]) -> None:
    for back in range(AUCTIONS):
        auction: int = AUCTIONS - 1 - back
        chosen[auction] = FIRST[auction] + combination % (FIRST[auction + 1] - FIRST[auction])
        combination = combination // (FIRST[auction + 1] - FIRST[auction])


def _choose(totals: list[float], barred: list[bool], by_combination: bytes, chosen: list[int]) -> bool:
    """In each auction the highest allowed total wins, the first of equals. Say whether any is allowed."""
    for auction in range(AUCTIONS):
        chosen[auction] = -1
        for choice in range(FIRST[auction], FIRST[auction + 1]):
            if not barred[choice] and (chosen[auction] < 0 or totals[choice] > totals[chosen[auction]]):
                chosen[auction] = choice
        if chosen[auction] < 0:
            return False
    if _permits(chosen, barred, by_combination):
        return True
    best: int = -1  # the winners do not go together, so the allowed combination with the highest sum wins
    highest: float = 0.0
    for combination in range(COMBINATIONS):
        _spell(combination, chosen)
        if _permits(chosen, barred, by_combination):
            total: float = 0.0
            for each in range(AUCTIONS):
                total += totals[chosen[each]]
            if best < 0 or total > highest:
                best = combination
                highest = total
    if best >= 0:
        _spell(best, chosen)
    return best >= 0


def _average(totals: list[float]) -> None:
    for choice in range(CHOICES):
        weight: float = totals[CHOICES + choice]
        totals[choice] = totals[choice] / weight if weight > 0 else -INFINITY


def _clear(totals: list[float]) -> None:
    """A choice without a bid stands below all others."""
    for choice in range(CHOICES):
        totals[choice] = -INFINITY


def _remember(state: list[float], chosen: list[int]) -> None:
    """Count the step, and keep what was chosen. A register that stays has "keep" as its first setting."""
    state[0] += 1
    for part in range(EFFECTORS):
        state[1 + REGISTERS + part] = _setting(part, chosen[AUCTION[part]])
    for output in range(EFFECTORS, EFFECTORS + REGISTERS):
        posted: int = _setting(output, chosen[AUCTION[output]]) - STAYS[output - EFFECTORS]
        if posted >= 0:
            state[1 + output - EFFECTORS] = posted
'''

# `state[0]` counts the episode's steps so far, and `cell` is where a term keeps what it remembers.
_TERMS = '''
def _last(state: list[float], part: int) -> float:
    return state[1 + REGISTERS + part] if state[0] > 0 else -1.0


def _earlier(state: list[float], cell: int, lag: int, at_first: float, now: float) -> float:
    if state[0] == 0:
        for place in range(lag):
            state[cell + place] = at_first
    cell += int(state[0]) % lag
    then: float = state[cell]
    state[cell] = now
    return then


def _mean(state: list[float], cell: int, steps: int, now: float) -> float:
    state[cell] = state[cell] + (now - state[cell]) / steps if state[0] > 0 else now
    return state[cell]


def _kept(state: list[float], cell: int, keeps: bool, now: float) -> float:
    if state[0] == 0 or not keeps:
        state[cell] = now
    return state[cell]


def _total(state: list[float], cell: int, now: float) -> float:
    state[cell] = state[cell] + now if state[0] > 0 else 0.0 + now
    return state[cell]


def _whole(value: float, lowest: float, highest: float) -> float:
    if value >= highest:
        return highest
    return lowest if value <= lowest else lowest + int(value - lowest)


def _holds(x: tuple[float, ...], layer: int, value: float, row: int, column: int) -> bool:
    """Say whether a thing, which is a value in a layer of the grid, lies in a cell."""
    inside: bool = 0 <= row < HEIGHT and 0 <= column < WIDTH
    return inside and x[layer + row * ROW_STRIDE + column * COLUMN_STRIDE] == value


def _count(x: tuple[float, ...], layer: int, value: float) -> float:
    count: float = 0.0
    for cell in range(HEIGHT * WIDTH):
        count += _holds(x, layer, value, cell // WIDTH, cell % WIDTH)
    return count


def _find(x: tuple[float, ...], layer: int, value: float) -> int:
    """Return the first cell, in reading order, that holds a thing; or -1."""
    for cell in range(HEIGHT * WIDTH):
        if _holds(x, layer, value, cell // WIDTH, cell % WIDTH):
            return cell
    return -1


def _place(cell: int, axis: int) -> float:
    if cell < 0:
        return -1
    return cell % WIDTH if axis else cell // WIDTH


def _cell(x: tuple[float, ...], layer: int, value: float, anchor: int, down: int, right: int) -> float:
    return anchor >= 0 and _holds(x, layer, value, anchor // WIDTH + down, anchor % WIDTH + right)


def _nearest(x: tuple[float, ...], layer: int, value: float, anchor: int, measure: int) -> float:
    least: int = HEIGHT + WIDTH
    answer: float = FAR
    if anchor < 0:
        return FAR
    for cell in range(HEIGHT * WIDTH):
        down: int = cell // WIDTH - anchor // WIDTH
        right: int = cell % WIDTH - anchor % WIDTH
        rows: int = down if down > 0 else -down
        distance: int = rows + right if right > 0 else rows - right
        if distance < least and _holds(x, layer, value, cell // WIDTH, cell % WIDTH):
            least = distance
            answer = down if measure == 0 else right
    return least if measure == 2 and least < HEIGHT + WIDTH else answer


def _ray(x: tuple[float, ...], layer: int, value: float, anchor: int, way: int, aside: int) -> float:
    for distance in range(HEIGHT + WIDTH):
        along: int = distance if way % 2 else -distance
        down: int = along if way < 2 else aside
        right: int = aside if way < 2 else along
        if _cell(x, layer, value, anchor, down, right):
            return distance
    return FAR
'''
