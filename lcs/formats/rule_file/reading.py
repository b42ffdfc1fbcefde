"""Reading a rule file as a fixed policy, or as the first rules of a learner."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace

import numpy as np

from ga.support.files import PathLike
from lcs.arrays import Floats
from lcs.auction.choices import AUCTION
from lcs.auction.decision import Pooling
from lcs.detectors.detection import Detectors
from lcs.effectors.parts import Effectors
from lcs.formats.rule_file.actions import ANY_SPAN, Actions, Spans, offer_of, posts_by_default
from lcs.formats.rule_file.conditions import Conditions
from lcs.formats.rule_file.declarations import read_detector
from lcs.formats.rule_file.fitting import in_file_words, in_own_words, spaces_of
from lcs.formats.rule_file.formulas import Formulas
from lcs.formats.rule_file.guards import add_guard, checked
from lcs.formats.rule_file.settings import Settings
from lcs.formats.rule_file.statements import NUMBERS, START, fill_numbers, read_action, split_rule
from lcs.formats.rule_file.words import Line, blaming, read_lines, unmasked
from lcs.message_list import Body, Register
from lcs.policy import Policy
from lcs.population.store import MAX_RULES, information_of, new_population
from lcs.training.environment import Env, Recipe, open_environment

_SYNTAX = re.compile(r"[<>=≤≥]|\b(?:then|always|otherwise)\b|^[01#: ]+$", re.IGNORECASE)
_ONE_MESSAGE = re.compile(r", ?post\b|\bmemory ?(?:[=!<>]|is )", re.IGNORECASE)
_FORMS = "'if CONDITION then ACTION', 'otherwise ACTION' or 'SETTING: VALUE'"


def read_fixed_rules(
    path: PathLike, env: str | Recipe | Env | None = None, allow_import: bool = False
) -> tuple[Policy, Recipe | None]:
    """Read a rule file's policy and environment. `env` takes the place of the latter."""
    file = RuleFile(path)
    spaces, recipe = file.spaces(), file.settings.recipe
    if recipe is not None and allow_import:
        recipe = replace(recipe, is_chosen=True)
    if spaces is None:
        opened, recipe = file.open_environment(recipe) if env is None else open_environment(env)
        with nullcontext() if opened is env else closing(opened):
            spaces = spaces_of(opened)
    policy = file.policy(Body(*spaces, file.settings.registers or ()), reorder=True)
    if file.pooling == "first" and (first := _without_default(policy)):
        warnings.warn(
            f"{path} has no 'otherwise' rule: where none matches, the action is {first!r}", stacklevel=3
        )
    return policy, recipe


def read_policy(path: PathLike, body: Body) -> Policy:
    """Read a rule file for an agent with this body, which gains the file's thresholds and bred detectors."""
    file = RuleFile(path)
    registers = file.registers(body)
    if body.memory not in (0, memory := sum(register.bits for register in registers)):
        raise ValueError(f"{path} is for memory={memory}, not memory={body.memory}")
    body, spaces = replace(body, registers=registers), file.spaces()
    if spaces is None:
        return file.policy(body, reorder=False)
    with file.blamed():
        theirs = in_file_words(body, *spaces)
    policy = file.policy(theirs, reorder=False)
    return replace(policy, body=in_own_words(policy.body, body))


class RuleFile:
    """A file's settings, and its rules as lines that are yet to be understood."""

    def __init__(self, path: PathLike) -> None:
        self._path, self.settings = path, Settings()
        self._lines: list[Line] = []
        for line in read_lines(path):
            with blaming(line):
                self._sort(line)
        if not self._lines and self.settings.pooling is None:
            raise ValueError(f"{path} holds no rules; a line must read {_FORMS}")
        self.pooling = self.settings.pooling or "first"

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Name the file in any `ValueError`."""
        try:
            yield
        except ValueError as error:
            raise ValueError(f"{self._path}: {error}") from None

    def spaces(self) -> tuple[Detectors, Effectors] | None:
        with self.blamed():
            return self.settings.spaces()

    def registers(self, body: Body) -> tuple[Register, ...]:
        """Without a line for them, rules that speak of one message get one register for an agent's memory."""
        if self.settings.registers is not None:
            return self.settings.registers
        is_one = body.memory and any(_ONE_MESSAGE.search(line.text) for line in self._lines)
        return (Register(body.memory),) if is_one else body.registers

    def open_environment(self, recipe: Recipe | None) -> tuple[Env, Recipe]:
        """Make the environment that the file names."""
        if recipe is None:
            raise ValueError(
                f"{self._path} names no environment: add a line 'environment: ID', or pass one (--env)"
            )
        with blaming(self.settings.lines["environment"]):
            return recipe.make(), recipe

    def policy(self, body: Body, *, reorder: bool) -> Policy:
        with self.blamed():
            new_population(body.fields, len(self._lines))  # refuses too many before they are read
        actions = Actions(body)
        texts, spans, numbers = self._read_actions(actions, body)
        with self.blamed():
            body = actions.body()
        conditions = Conditions(body := self._with_guards(self._with_detectors(body)))
        for line, text in zip(self._lines, texts, strict=True):
            with blaming(line):
                conditions.add(text)
        rules = _by_part(spans, len(body.outputs)) if self.pooling == "first" else list(enumerate(spans))
        lines, priorities = [line for line, _ in rules], np.arange(len(rules), 0.0, -1)
        bids, weights, strength, use = np.where(np.isnan(numbers[:, lines]), priorities, numbers[:, lines])
        with self.blamed():
            fields, own = conditions.features(reorder=reorder), len(body.detectors.features)
            new_population(fields, len(rules))
            bred, genes = fields[own + len(body.registers) :], conditions.genes()[lines]
            specificity = information_of(new_population(fields, 0).fields, genes)
            offers = np.array([offer_of(body.outputs, its) for _, its in rules], np.uint32)
            policy = Policy(
                body=body.with_detectors(replace(body.detectors, features=fields[:own], bred=bred)),
                pooling=Pooling.BEST if self.pooling == "first" else Pooling[self.pooling.upper()],
                conditions=genes,
                offers=offers.reshape(-1, len(body.outputs)),
                bids=bids,
                weights=weights,
                statistics={"strength": strength, "specificity": specificity, "use": use},
                needs_mask=self.settings.needs_mask,
            )
            _ = policy.auctions  # refuses too many combinations
        return policy

    def _sort(self, line: Line) -> None:
        if START.match(line.text):
            self._lines.append(line)
            if len(self._lines) > MAX_RULES:
                raise ValueError(f"the file passes the limit of {MAX_RULES:,} rules")
        elif not self.settings.read(line):
            is_title = not (self._lines or self.settings.lines or _SYNTAX.search(line.text.strip("= ")))
            if not is_title:
                raise ValueError(f"expected {_FORMS}, not {unmasked(line.text)!r:.60}")

    def _with_detectors(self, body: Body) -> Body:
        formulas, bred = Formulas(body.sources, body.detectors.grid), list(body.detectors.bred)
        taken = {field.name for field in body.fields}
        for name, line in self.settings.detectors.items():
            with blaming(line):
                if name in taken:
                    raise ValueError(f"a feature is already named {name!r:.60}")
                bred.append(read_detector(name, line.text, formulas))
        with self.blamed():
            return body.with_detectors(replace(body.detectors, bred=tuple(bred)))

    def _with_guards(self, body: Body) -> Body:
        for line in self.settings.guards:
            with blaming(line):
                body = add_guard(body, line.text)
        with self.blamed():
            return checked(body)

    def _read_actions(self, actions: Actions, body: Body) -> tuple[list[str], list[Spans], Floats]:
        """Return each rule's condition, which is yet to be read, its settings, and its `NUMBERS`."""
        conditions, all_spans, numbers = [], [], np.zeros((len(NUMBERS), len(self._lines)))
        outputs = len(body.outputs)
        defaults: dict[int, Line] = {}  # by output
        for place, line in enumerate(self._lines):
            with blaming(line):
                statement = split_rule(line.text)
                spans, given = read_action(statement.action, actions)
            named = [output for output, span in spans.items() if span != ANY_SPAN] or list(range(outputs))
            if (statement.is_default and self.pooling != "first") or defaults.keys() >= set(named):
                with blaming(defaults.get(named[0], line)):
                    raise ValueError(
                        "'otherwise' must be the last rule for what it sets, under 'pooling: first', "
                        "since none below it could win"
                    )
            with blaming(line):
                numbers[:, place] = fill_numbers(given, self.pooling)
            all_spans.append(spans)
            conditions.append(statement.condition)
            defaults |= dict.fromkeys(named, line) if statement.is_default else {}
        register = len(body.effectors.parts)
        if posts_by_default(body) and all(spans.keys() != {register} for spans in all_spans):
            all_spans = [spans and {register: (0.0, 0.0)} | spans for spans in all_spans]
        return conditions, all_spans, numbers


def _by_part(rules: list[Spans], outputs: int) -> list[tuple[int, Spans]]:
    """Number the rules of a hierarchy, split so that each output follows the first rule that names it.

    Outputs that are always named together stay together, so that a mask passes over the whole rule.
    """
    asked = [[output for output, span in spans.items() if span != ANY_SPAN] for spans in rules]
    joined = np.arange(outputs)
    for named in {tuple(its) for its in asked if its}:
        joined[np.isin(joined, joined[list(named)])] = joined[named[0]]
    rules = [
        {output: span for output, span in spans.items() if its and joined[output] == joined[its[0]]}
        for spans, its in zip(rules, asked, strict=True)
    ]
    kinds = {tuple(sorted(spans)) for spans in rules}
    namers = [tuple(output in kind for kind in kinds) for output in range(outputs)]
    labels = [namers.index(its) for its in namers]
    return [
        (place, {output: span for output, span in spans.items() if labels[output] == label})
        for place, spans in enumerate(rules)
        for label in sorted({labels[output] for output in spans}) or [0]
    ]


def _without_default(policy: Policy) -> str | None:
    """Say what the effectors do that no rule without a condition sets."""
    sizes, always = np.array(policy.sizes), policy.statistics["specificity"] == 0
    auctions = policy.auctions.outputs[:, AUCTION]
    settled = np.isin(auctions, auctions[(policy.offers[always] != sizes - 1).any(axis=0)])
    return (
        policy.body.describe_offer(np.where(settled, sizes - 1, 0))[0]
        if (sizes[~settled] > 1).any()
        else None
    )
