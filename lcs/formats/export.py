"""An agent as the source of a Python function that imports nothing and acts exactly as the agent does."""

import builtins
import functools
import keyword
import re
from collections.abc import Iterator

import numpy as np

from ga.support.files import PathLike, replacing
from lcs.auction.decision import Pooling
from lcs.detectors.features import Feature
from lcs.policy import Policy
from lcs.population.store import ANY_OFFER, unpack
from lcs.training.subject import Subject

_MOST_BRANCHES, _MOST_TESTS = 1_000, 20_000  # past these, a table is quicker to compile than `if`s
_OUR_NAMES = {"observation", "memory", "action_mask", "allowed", "x", "actions", "FEATURES", "TESTS", "RULES"}

_HELPERS = '''

def _read(observation):
    """Return the observation's numbers as a flat list."""
    numbers = []
    for name, path, values in FEATURES:
        number = observation
        for key in path:
            number = number[key]
        number = float(number)
        if number != number or (values and not (number.is_integer() and int(number) in values)):
            raise ValueError(f"the observation's {name!r} cannot be {number}")
        numbers.append(number)
    return numbers


def _allowed(action_mask, count):
    allowed = [True] * count if action_mask is None else [bool(flag) for flag in action_mask]
    if len(allowed) != count or not any(allowed):
        raise ValueError(f"action_mask must hold {count} flags, and allow an action")
    return allowed
'''

_AUCTION = """\
    holding = {{
        test
        for test, (place, above, top) in enumerate(TESTS)
        if (above is None or x[place] > above) and (top is None or x[place] <= top)
    }}
    totals, weights = [{start}] * {offers}, [0.0] * {offers}
    for offer, bid, weight, tests in RULES:
        if holding.issuperset(tests):
{pool}
    offers = [offer for offer in range({offers}) if allowed[offer >> {memory}]]
    winner = max(offers, key=totals.__getitem__)  # the first of equals"""

_POOLS = {
    Pooling.SUM: "            totals[offer] += bid",
    Pooling.BEST: "            totals[offer] = max(totals[offer], bid)",
    Pooling.MEAN: """\
            totals[offer] += bid * weight
            weights[offer] += weight
    totals = [total / weight if weight > 0 else float("-inf") for total, weight in zip(totals, weights)]""",
}


def export_python(agent: Subject, path: PathLike | None = None, *, name: str = "act") -> str:
    """Return the source of a module with one public function, and write it to `path` if one is given.

    The function is `act(observation, action_mask=None)`, and returns the action. For an agent with
    memory it is `act(observation, memory=0, action_mask=None)`, and returns the action and the next
    `memory`. An action that is an array comes as a list.
    """
    if not (re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) and _is_free(name)):
        raise ValueError(
            f"the function cannot be named {name!r:.60}: choose a plain name that Python does not use"
        )
    policy = agent.policy
    tests = np.count_nonzero(policy.conditions != [feature.size - 1 for feature in policy.fields])
    readable = policy.pooling == Pooling.BEST and len(policy) <= _MOST_BRANCHES and tests <= _MOST_TESTS
    lines = [
        f'"""A policy of {len(policy):,} rules, exported by holland-lcs."""\n\n',
        *_opening(policy, name),
        *(_branches(policy) if readable else _auction(policy)),
        _HELPERS,
        *_feature_table(policy),
        *(() if readable else _rule_tables(policy)),
    ]
    source = "\n".join(lines) + "\n"
    if path is not None:
        with replacing(path) as file:
            file.write(source.encode())
    return source


def _opening(policy: Policy, name: str) -> Iterator[str]:
    if policy.memory:
        yield f"def {name}(observation, memory=0, action_mask=None):"
        yield '    """Return the action, and the memory for the next call. An episode starts with 0."""'
        yield f"    if memory not in range({1 << policy.memory}):"
        yield '        raise ValueError("memory must be 0, or what the last call returned")'
    else:
        yield f"def {name}(observation, action_mask=None):"
        yield '    """Return the action. A mask is true for each action that is allowed."""'
    yield f"    x = _read(observation){' + [memory]' if policy.memory else ''}"
    yield f"    allowed = _allowed(action_mask, {len(policy.effectors)})"


def _branches(policy: Policy) -> Iterator[str]:
    """Write the rules as `if`s. The highest bid comes first and, among equal bids, the first offer."""
    ranked = [
        rule
        for rule in np.lexsort((policy.offers, -policy.bids)).tolist()
        if policy.offers[rule] != ANY_OFFER
    ]
    tests = [_tests(policy, rule) for rule in ranked]
    variables = _variables(policy, {field for rule in tests for field, _ in rule})
    yield from (f"    {variable} = x[{field}]" for field, variable in variables.items())
    yield ""
    for rule, its_tests in zip(ranked, tests, strict=True):
        action, message = divmod(int(policy.offers[rule]), 1 << policy.memory)
        clauses = [_clause(variables[field], policy.fields[field], gene) for field, gene in its_tests]
        yield f"    if {' and '.join([*clauses, f'allowed[{action}]'])}:"
        result = repr(policy.effectors.table[action].tolist()) + (f", {message}" if policy.memory else "")
        yield f"        return {result}  # {policy.effectors.names[action]!r}"
    yield f"    actions = {policy.effectors.table.tolist()!r}"
    yield f"    return actions[allowed.index(True)]{', 0' if policy.memory else ''}"


def _auction(policy: Policy) -> Iterator[str]:
    """Write the auction as `lcs.auction.decision` holds it, adding the bids in the same order."""
    memory, start = policy.memory, 'float("-inf")' if policy.pooling == Pooling.BEST else "0.0"
    yield _AUCTION.format(
        start=start, offers=len(policy.effectors) << memory, pool=_POOLS[policy.pooling], memory=memory
    )
    yield f"    actions = {policy.effectors.table.tolist()!r}"
    yield (
        f"    return actions[winner >> {memory}], winner % {1 << memory}"
        if memory
        else "    return actions[winner]"
    )


def _feature_table(policy: Policy) -> Iterator[str]:
    yield "\n# Each feature's name, its place in the observation, and its values if it is discrete."
    yield "FEATURES = ["
    for feature, path in zip(policy.detectors.features, policy.detectors.layout.paths(), strict=True):
        values = range(feature.start, feature.start + feature.size) if feature.thresholds is None else None
        yield f"    {(str(feature.name), path, values)!r},"
    yield "]"


def _rule_tables(policy: Policy) -> Iterator[str]:
    """Write the rules as one string, since Python compiles a large nested list slowly."""
    numbers: dict[tuple[int, int], int] = {}
    number = functools.cache(lambda test: str(numbers.setdefault(test, len(numbers))))
    yield "\n# Each line is a rule: its offer, its bid, the bid's weight, and the tests that must hold."
    yield "RULES = [\n    (int(offer), float(bid), float(weight), tuple(map(int, tests)))"
    yield '    for offer, bid, weight, *tests in map(str.split, """\\'
    for rule in np.flatnonzero(policy.offers != ANY_OFFER).tolist():
        terms = f"{policy.offers[rule]} {float(policy.bids[rule])!r} {float(policy.weights[rule])!r}"
        yield " ".join([terms, *map(number, _tests(policy, rule))])
    yield '""".splitlines())\n]'
    yield "\n# A test holds when above < x[place] <= top.\nTESTS = ["
    yield from (f"    {(field, *_bounds(policy.fields[field], gene))!r}," for field, gene in numbers)
    yield "]"


def _tests(policy: Policy, rule: int) -> list[tuple[int, int]]:
    """Return the fields that a rule tests, each with its gene."""
    genes = policy.conditions[rule]
    tested = np.flatnonzero(genes != policy.bidders.fields[:, 0] - 1)
    return list(zip(tested.tolist(), genes[tested].tolist(), strict=True))


def _bounds(feature: Feature, gene: int) -> tuple[float | None, float | None]:
    """Return the number that a value must exceed, and the one that it must not."""
    low, high = unpack(gene)
    cuts = feature.thresholds or range(feature.start, feature.start + feature.size)
    return cuts[low - 1] if low else None, cuts[high] if high < feature.size - 1 else None


def _clause(variable: str, feature: Feature, gene: int) -> str:
    low, high = unpack(gene)
    if feature.thresholds is None and low == high:
        return f"{variable} == {feature.start + low}"
    above, top = _bounds(feature, gene)
    if top is None:
        return f"{variable} > {above}"
    return f"{variable} <= {top}" if above is None else f"{above} < {variable} <= {top}"


def _variables(policy: Policy, fields: set[int]) -> dict[int, str]:
    """Make a different variable from each of these fields' names."""
    variables: dict[int, str] = {}
    taken = set()
    for field in sorted(fields):
        variable = "_".join(re.findall("[A-Za-z0-9]+", policy.fields[field].name))[:60]
        if not variable[:1].isalpha():
            variable = f"feature_{variable}"
        if variable in taken or not _is_free(variable):
            variable = f"{variable}__{field}"
        variables[field] = variable
        taken.add(variable)
    return variables


def _is_free(name: str) -> bool:
    return not (keyword.iskeyword(name) or hasattr(builtins, name) or name in _OUR_NAMES)
