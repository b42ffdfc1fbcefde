"""Reading a rule file as a fixed policy, or as the first rules of a learner."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ga.support.checks import check_names
from ga.support.files import PathLike
from lcs.auction.decision import Pooling
from lcs.detectors.detection import Detectors
from lcs.effectors.parts import Effectors
from lcs.formats.rule_file.conditions import Conditions
from lcs.formats.rule_file.settings import Settings
from lcs.formats.rule_file.words import ANY_ACTION, Line, Names, blaming, number, read_lines, unmasked
from lcs.message_list import count_offers, list_fields
from lcs.policy import Policy
from lcs.population.store import ANY_OFFER, MAX_RULES, information_of, new_population
from lcs.training.environment import Env, Recipe, open_environment

if TYPE_CHECKING:
    from lcs.learner import Body

NUMBERS = ("bid", "weight", "strength", "use")
_START = re.compile(r"(if|always|otherwise|else)(?:[ :,]+|$)", re.IGNORECASE)
_THEN = re.compile(",? then ", re.IGNORECASE)
_COMMA = re.compile(r",(?![\w,]{0,200}\])")  # not one inside obs[0,1]
_SYNTAX = re.compile(r"[<>=≤≥]|\b(?:then|always|otherwise)\b|^[01#: ]+$", re.IGNORECASE)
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
            spaces = _spaces_of(opened)
    policy = file.policy(*spaces, file.settings.memory or 0, reorder=True)
    if file.pooling == "first" and policy.statistics["specificity"].all():
        first = policy.effectors.names[0]
        warnings.warn(
            f"{path} has no 'otherwise' rule: where none matches, the action is {first!r}", stacklevel=3
        )
    return policy, recipe


def read_policy(path: PathLike, body: Body) -> Policy:
    """Read a rule file for an agent with this body, whose detectors gain the file's thresholds."""
    file = RuleFile(path)
    memory = body.memory if file.settings.memory is None else file.settings.memory
    if body.memory not in (0, memory):
        raise ValueError(f"{path} is for memory={memory}, not memory={body.memory}")
    detectors, effectors = file.spaces() or (body.detectors, body.effectors)
    if detectors.layout != body.detectors.layout or not np.array_equal(effectors.table, body.effectors.table):
        raise ValueError(f"{path} is for other observations or actions than this environment's")
    policy = file.policy(_renamed(body.detectors, detectors), effectors, memory, reorder=False)
    return replace(policy, detectors=_renamed(policy.detectors, body.detectors), effectors=body.effectors)


def _renamed(detectors: Detectors, words: Detectors) -> Detectors:
    """Give detectors the names that others have, as a file's words may differ from an agent's."""
    features = (
        replace(feature, name=other.name, value_names=other.value_names if other.size == feature.size else ())
        for feature, other in zip(detectors.features, words.features, strict=True)
    )
    return replace(detectors, features=tuple(features))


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

    def open_environment(self, recipe: Recipe | None) -> tuple[Env, Recipe]:
        """Make the environment that the file names."""
        if recipe is None:
            raise ValueError(
                f"{self._path} names no environment: add a line 'environment: ID', or pass one (--env)"
            )
        with blaming(self.settings.lines["environment"]):
            return recipe.make(), recipe

    def policy(self, detectors: Detectors, effectors: Effectors, memory: int, *, reorder: bool) -> Policy:
        with self.blamed():
            count_offers(effectors, memory)
            fields = list_fields(detectors, memory)
            new_population(fields, len(self._lines))  # refuses too many before they are read
        conditions, actions = Conditions(fields), Names("action", effectors.names)
        offers, numbers = np.zeros(len(self._lines), np.int64), np.zeros((len(NUMBERS), len(self._lines)))
        for place, line in enumerate(self._lines):
            with blaming(line):
                condition, action, details = self._split(place)
                conditions.add(condition)
                offers[place] = _offer(action, details.pop("post", None), actions, memory)
                numbers[:, place] = self._numbers(details, priority=len(self._lines) - place)
        features, genes = conditions.features(reorder=reorder), conditions.genes()
        with self.blamed():
            detectors = replace(detectors, features=features[: len(detectors.features)])
        bids, weights, strength, use = numbers
        specificity = information_of(new_population(features, 0).fields, genes)
        return Policy(
            detectors=detectors,
            effectors=effectors,
            memory=memory,
            pooling=Pooling.BEST if self.pooling == "first" else Pooling[self.pooling.upper()],
            conditions=genes,
            offers=offers,
            bids=bids,
            weights=weights,
            statistics={"strength": strength, "specificity": specificity, "use": use},
        )

    def _sort(self, line: Line) -> None:
        if _START.match(line.text):
            self._lines.append(line)
            if len(self._lines) > MAX_RULES:
                raise ValueError(f"the file passes the limit of {MAX_RULES:,} rules")
        elif not self.settings.read(line):
            is_title = not (self._lines or self.settings.lines or _SYNTAX.search(line.text.strip("= ")))
            if not is_title:
                raise ValueError(f"expected {_FORMS}, not {unmasked(line.text)!r:.60}")

    def _split(self, place: int) -> tuple[str, str, dict[str, str]]:
        """Return a rule's condition, its action, and the details that follow that after commas."""
        text = re.sub("(?i)^else (?=if )", "", self._lines[place].text)
        _, word, rest = _START.split(text, maxsplit=1)
        condition = ""
        if word.lower() == "if":
            if len(halves := _THEN.split(rest)) != 2:
                raise ValueError("a rule must read 'if CONDITION then ACTION', on one line")
            condition, rest = halves
        elif word.lower() != "always" and (self.pooling != "first" or place + 1 < len(self._lines)):
            raise ValueError(
                f"'{word}' must be the last rule, under 'pooling: first', since none below it could win"
            )
        action, *more = _COMMA.split(rest)
        pairs = [re.split(" ?[ =:] ?", item.strip(), maxsplit=1) for item in more]
        details = {pair[0].lower(): pair[-1] for pair in pairs}
        if any(key.isdigit() for key in details):
            raise ValueError("write decimals with a point, and no separators")
        check_names("detail", (unmasked(key)[:40] for key in details), ("post", *NUMBERS))
        if len(details) < len(pairs):
            raise ValueError("the rule gives the same detail twice")
        return condition, action, details

    def _numbers(self, details: dict[str, str], priority: int) -> tuple[float, ...]:
        given = {key: number(text) for key, text in details.items()}
        if self.pooling == "first" and "bid" in given:
            raise ValueError("a bid needs a line 'pooling: sum', 'pooling: mean' or 'pooling: best'")
        if self.pooling != "first" and "bid" not in given:
            raise ValueError(f"under 'pooling: {self.pooling}' each rule needs a bid: end it with ', bid 1'")
        if "weight" in given and (self.pooling != "mean" or given["weight"] < 0):
            raise ValueError("a weight needs 'pooling: mean', and cannot be negative")
        bid = given.get("bid", priority)
        return bid, given.get("weight", 1.0), given.get("strength", bid), given.get("use", 0.0)


def _offer(action: str, message: str | None, actions: Names, memory: int) -> int:
    if action.strip().lower() == ANY_ACTION:
        return ANY_OFFER
    if message is not None and not (memory and re.fullmatch(f"[01]{{{memory}}}", message)):
        wanted = f"{memory} bits, such as {'1' * memory}" if memory else "a line such as 'memory: 1'"
        raise ValueError(f"'post {unmasked(message):.20}' needs {wanted}")
    return actions.find(action) << memory | int(message or "0", 2)


def _spaces_of(env: Env) -> tuple[Detectors, Effectors]:
    from lcs.detectors.labels import find_labels  # imports Gymnasium, which most files do not need
    from lcs.detectors.spaces import DetectorSettings, build_parts

    return build_parts(env.observation_space, env.action_space, DetectorSettings(), find_labels(env))
