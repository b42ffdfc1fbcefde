"""Writing a policy as a rule file that acts exactly as it does."""

import functools
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import compress, product, starmap

import numpy as np
from numpy.typing import NDArray

from ga.support.files import PathLike, replacing
from lcs.detectors.features import Feature, describe_range, exactly
from lcs.detectors.layout import Layout
from lcs.detectors.naming import value_names
from lcs.effectors import UNNAMED, Effector
from lcs.formats.rule_file.formulas import Formulas
from lcs.formats.rule_file.reading import posts_by_default
from lcs.formats.rule_file.rules import bounds
from lcs.formats.rule_file.words import ANY_SETTING, MAX_FILE_BYTES, Names, quoted, spelt
from lcs.guards import Guard, Span, ValueRange, settings_within
from lcs.message_list import Interface
from lcs.policy import Policy, Pooling
from lcs.population import unpack
from lcs.rules import ANY_ACTION, named_outputs
from lcs.training.environment import Recipe, Wrappers, as_json
from lcs.training.evaluation import Subject

_MEANINGS = {
    "first": "The first rule that matches decides.",
    "sum": "The bids of the matching rules add up for each action, and the highest total wins.",
    "mean": "The bids of the matching rules are averaged by weight for each action, and the highest wins.",
    "best": "Of the matching rules, the one with the highest bid decides.",
}
_ACTION_KEYWORDS = "to|post"


def write_rules(agent: Subject, path: PathLike) -> None:
    """Write the rules to a text file. Read back with `read_rules`, they act exactly as the agent does."""
    with replacing(path) as file:
        file.write(rules_text(agent).encode())


def rules_text(agent: Subject) -> str:
    """Return what `write_rules` writes."""
    if getattr(agent, "wrappers", Wrappers()).statistics:
        raise ValueError(
            "this agent learnt from normalised observations, and a rule file cannot hold their statistics: "
            "save it instead, or train without NormalizeObservation, which rules do not need"
        )
    policy = _with_distinct_names(agent.policy.without_idle_detectors())
    formulas = Formulas(policy.interface)
    hierarchy = _hierarchy_lines(policy)
    pooling = "first" if hierarchy else policy.pooling.name.lower()
    lines = [
        *_heading(agent.recipe, pooling, policy),
        *(f"guard: {_guard(guard, policy.interface, formulas)}" for guard in policy.interface.guards),
        f"\n# {_MEANINGS[pooling]}",
        *(hierarchy or _bidding_lines(policy)),
        "\n# The words for the rules. Features and effectors can also be taken from the environment.",
        *_declarations(policy.interface, formulas),
    ]
    text = "\n".join(lines) + "\n"
    if len(text.encode()) > MAX_FILE_BYTES:
        raise ValueError(f"these rules pass a rule file's limit of {MAX_FILE_BYTES >> 20} MiB")
    return text


def _with_distinct_names(policy: Policy) -> Policy:
    fields: dict[str, Feature] = {}
    for feature in policy.fields:
        name = f"{feature.name} ({len(fields)})" if feature.name in fields else feature.name
        fields[name] = replace(feature, name=name)
    return replace(policy, interface=policy.interface.with_fields(list(fields.values())))


# Rules


def _hierarchy_lines(policy: Policy) -> list[str]:
    """Write the rules as a list, if their order can stand for the bids and each auction ends in a default."""
    policy = policy.select(np.argsort(-policy.bids))
    if policy.pooling != Pooling.BEST or policy.bids_for_any.any() or (np.diff(policy.bids) != -1).any():
        return []
    of_outputs = policy.auctions.outputs.auction
    of_rules = of_outputs[named_outputs(policy, policy.offers).argmax(axis=1)]
    starts = list(_conditions(policy))
    for auction in {*of_rules, *of_outputs[: len(policy.effectors.parts)]}:
        rules = np.flatnonzero(of_rules == auction)
        if not rules.size or starts[rules[-1]] != "always":
            return []
        if rules.size > 1:
            starts[rules[-1]] = "otherwise"
        if rules[0]:
            starts[rules[0]] = f"\n{starts[rules[0]]}"
    # Each rule names every output of its auction, which keeps them in one.
    return list(map("{} {}".format, starts, _actions(policy, of_outputs == of_rules[:, None])))


def _bidding_lines(policy: Policy) -> Iterator[str]:
    """Write what decides the auction in full, and the statistics in short."""
    line = "{} {}, bid {}" + ", weight {}" * (policy.pooling == Pooling.MEAN)
    rules = map(
        line.format,
        _conditions(policy),
        _actions(policy, named_outputs(policy, policy.offers)),
        policy.bids,
        policy.weights,
    )
    statistics = policy.statistics
    return map("{}, strength {:.4g}, use {:.4g}".format, rules, statistics["strength"], statistics["use"])


def tests_of(policy: Policy, *, as_written: bool = False) -> Iterator[list[tuple[int, ValueRange]]]:
    """Yield each rule's tests, as fields with their intervals. See `Limit.interval` for `as_written`."""

    @functools.cache
    def test(field: int, gene: int) -> tuple[int, ValueRange]:
        feature = policy.fields[field]
        low, high = unpack(gene)
        left_out = feature.left_out(low, high)
        if left_out is not None:
            low = high = left_out
        if feature.thresholds is None and low == high:
            return field, ValueRange(*bounds("=", feature.start + low), left_out is not None)
        return field, ValueRange(*feature.ends(low, high, as_written), left_out is not None)

    for genes, is_tested in zip(policy.conditions, policy.tests, strict=True):
        tested = np.flatnonzero(is_tested)
        yield list(map(test, tested.tolist(), genes[tested].tolist()))


def _conditions(policy: Policy) -> Iterator[str]:
    fields = policy.fields
    write = functools.cache(lambda field, interval: _test(spelt(fields[field].name), fields[field], interval))
    for tests in tests_of(policy, as_written=True):
        yield _start(starmap(write, tests))


def _start(tests: Iterable[str]) -> str:
    condition = " and ".join(tests)
    return f"if {condition} then" if condition else "always"


def _test(name: str, feature: Feature, interval: ValueRange) -> str:
    above, top, negated = interval
    names = value_names(feature)
    if math.nextafter(above, math.inf) == top and math.isfinite(top - above):
        return f"{name} {'!=' if negated else '='} {spelt(names[top]) if top in names else exactly(top)}"
    if names:  # such a feature is compared with whole numbers only
        above, top = np.floor([above, top])
    return "not " * negated + describe_range(name, above, top)


def _actions(policy: Policy, named: NDArray[np.bool_]) -> Iterator[str]:
    """Write each rule's offer, for the outputs that are `named` in its row."""
    interface = policy.interface

    @functools.cache
    def write(*genes: tuple[int, int]) -> str:
        spans = []
        for output, gene in genes:
            low, high = unpack(gene)
            values = interface.outputs[output].values
            spans.append((output, values[low], values[high]))
        return _action(interface, spans)

    named[:, -1] |= named.any(axis=1) & posts_by_default(interface)
    for offer, row in zip(policy.offers.tolist(), named, strict=True):
        yield write(*compress(enumerate(offer), row))


def _guard(guard: Guard, interface: Interface, formulas: Formulas) -> str:
    start = _start(
        _test(formulas.write(limit.formula), formulas.feature(limit.formula), limit.interval(as_written=True))
        for limit in guard.limits
    )
    text = f"{start} {'never ' * guard.forbids}{_action(interface, guard.spans)}"
    return text.removeprefix("always ") if guard.forbids else text


def _action(interface: Interface, spans: Sequence[Span]) -> str:
    effectors = interface.effectors
    parts = len(effectors.parts)
    items = [_item(interface, *span) for span in spans]
    if (
        effectors.combination_names
        and sum(part < parts and low == high for part, low, high in spans) == parts
    ):
        single = [effectors.parts[part].values.index(value) for part, value, _ in spans[:parts]]
        whole = effectors.combination_names[np.ravel_multi_index(single, effectors.sizes)]
        items[:parts] = [spelt(whole, _ACTION_KEYWORDS)]
    return ", ".join(items) or ANY_ACTION


def _item(interface: Interface, output: int, low: float, high: float) -> str:
    """Write a span. One that ends between settings keeps its own numbers, since a file may add settings."""
    effector = interface.outputs[output]
    parts = len(interface.effectors.parts)
    name = spelt(effector.name)
    if not effector.names and low == effector.values[0] and high not in effector.values:
        return describe_range(name, -math.inf, high)
    if not effector.names and high == effector.values[-1] and low not in effector.values:
        return describe_range(name, math.nextafter(low, -math.inf), math.inf)
    text = _settings(effector, low, high)
    if output == parts and len(interface.registers) == 1:
        return f"post {text}"
    if parts == 1 and effector.name == UNNAMED and text != ANY_SETTING:
        return text if effector.names else f"{UNNAMED} {text}"
    return f"{name} = {text}"


def _settings(effector: Effector, low: float, high: float) -> str:
    """Write a range of settings so that it cannot be taken for the name of one."""
    names = Names("setting", effector.names)
    if effector.values[0] == low < high == effector.values[-1] and ANY_SETTING not in names:
        return ANY_SETTING
    if not effector.names:
        return " to ".join(map(exactly, sorted({low, high})))
    settings = settings_within(effector, low, high)
    ends = [effector.names[end] for end in sorted({settings[0], settings[-1]})]
    text = " to ".join(spelt(end, _ACTION_KEYWORDS) for end in ends)
    return " to ".join(map(quoted, ends)) if len(ends) > 1 and text in names else text


# The lines that are not rules


def _heading(recipe: Recipe | None, pooling: str, policy: Policy) -> Iterator[str]:
    if recipe := recipe and recipe.for_file():
        yield "environment: " + (recipe.id if re.fullmatch(r"[\w./:-]+", recipe.id) else quoted(recipe.id))
        for name, value in recipe.arguments.items():
            yield f"argument: {spelt(name)} = {as_json(value) or 'python ' + quoted(repr(value))}"
        for name in recipe.withheld:
            yield f"argument: {spelt(name)} = <withheld>"
    yield f"pooling: {pooling}"
    if registers := policy.interface.registers:
        yield "memory: " + ", ".join(f"{one.bits}{' stays' * one.stays}" for one in registers)
    if policy.needs_mask:
        yield "needs mask: yes  # only an action mask keeps these rules from a forbidden action"


def _declarations(interface: Interface, formulas: Formulas) -> Iterator[str]:
    """Yield the lines that say what the words stand for. They hold no threshold, and no observed value."""
    effectors = interface.effectors
    yield f"observation: {write_layout(interface.detectors.layout, quoted)}"
    for feature in interface.detectors.features:
        yield f"feature: {spelt(feature.name)} = {_kind(feature)}"
    for bred in interface.detectors.bred:
        is_usual = _kind(bred) == _kind(formulas.feature(bred.formula)) == "number"
        ending = "" if is_usual else f", as {_kind(bred)}"
        yield f"detector: {spelt(bred.name)} = {formulas.write(bred.formula)}{ending}"
    if effectors.layout != Layout():
        yield f"action shape: {write_layout(effectors.layout, quoted)}"
    if set(effectors.dtypes) != {"int64"}:
        yield f"action type: {', '.join(effectors.dtypes)}"
    for part in effectors.parts:
        first = int(part.values[0])
        last = int(part.values[-1])
        is_range = not part.continuous and last - first == part.size - 1
        settings = f"{first} to {last}" if is_range else ", ".join(map(exactly, part.values))
        yield f"effector: {spelt(part.name)} = {settings}{_named(part.names)}"
    combinations = product(*(part.values for part in effectors.parts))
    for name, values in zip(effectors.combination_names, combinations, strict=False):
        yield f"action: {spelt(name)} = {json.dumps(values)}"


def _kind(feature: Feature) -> str:
    if feature.thresholds is not None:
        return "float32" if feature.single else "number"
    return f"{feature.start} to {feature.start + feature.size - 1}{_named(value_names(feature).values())}"


def _named(names: Iterable[str]) -> str:
    listed = ", ".join(spelt(name, r"\S*,\S*") for name in names)  # a comma would split the name
    return listed and f" named {listed}"


def write_layout(layout: Layout, spell: Callable[[str], str]) -> str:
    """Write an array as its shape, a tuple as a list, and a dictionary as itself. `spell` writes a key."""
    parts = {
        spell(key) if isinstance(key, str) else key: write_layout(part, spell) for key, part in layout.parts
    }
    if layout.is_tuple:
        return f"[{', '.join(parts.values())}]"
    return "{" + ", ".join(starmap("{}: {}".format, parts.items())) + "}" if parts else repr(layout.shape)
