"""Reopening a saved run for `lcs train --resume`, which refuses any setting that the run did not have."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from itertools import compress
from pathlib import Path
from typing import Any

from ga.support.checks import from_options
from lcs.cli.options import agent_kind
from lcs.formats.rule_file import with_guards
from lcs.learning_agent import LearningAgent, file_digest
from lcs.loading import load
from lcs.spaces import DetectorSettings, EffectorSettings, build_effectors, in_a_box, unmet_settings
from lcs.training.environment import Recipe


def reopen(
    file: Path, task: Recipe, kind: str | None, options: dict[str, Any], allow_import: bool
) -> LearningAgent:
    agent = load(file, allow_import=allow_import)
    if not isinstance(agent, LearningAgent):
        raise ValueError(
            f"{file} holds fixed rules, not a run; export them, and start from them with --rules"
        )
    if kind is not None and type(agent) is not agent_kind(kind):
        _refuse(file, [type(agent).__name__])
    agent.check_options(options)
    saved = agent.recipe or task
    _refuse(file, [*_other_task(saved, task), *_other_options(agent, options)])
    if task.module:  # the user's word for where the environment lies comes before the file's
        saved = replace(saved, id=task.id, is_chosen=True)
    agent.set_env(saved.with_arguments(task.arguments))
    settings = from_options(DetectorSettings, {"levels": agent.learner.levels} | options)
    space, may_gain = (
        agent.env.observation_space,
        options.get("rules") is not None or bool(agent.training.first_rules),
    )
    _refuse(file, list(unmet_settings(settings, agent.learner.detectors, space, may_gain))[:3])
    _refuse(file, list(_other_effectors(agent, from_options(EffectorSettings, options))))
    return agent


def _refuse(file: Path, conflicts: list[str]) -> None:
    if conflicts:
        raise ValueError(
            f"cannot resume {file} with other settings: it was trained with {', '.join(conflicts)}"
        )


def _other_task(saved: Recipe, task: Recipe) -> Iterator[str]:
    if saved.name != task.name:
        yield repr(saved.id)
        return
    for name, value in task.arguments.items():
        if name not in saved.arguments and name not in saved.withheld:
            yield f"no {name}"
        elif saved.arguments.get(name, value) != value:
            yield f"{name}={saved.arguments[name]!r:.80}"


def _other_options(agent: LearningAgent, options: dict[str, Any]) -> Iterator[str]:
    learner = agent.learner
    saved = (
        asdict(agent.parameters)
        | learner.chosen_parameters()
        | {
            "seed": agent.seed,
            "memory": "auto" if learner.may_remember else learner.interface.memory,
            "keep_best": agent.keep_best,
            "levels": learner.levels,
            "feature_names": [feature.name for feature in learner.detectors.features],
        }
    )
    for name, value in options.items():
        if name in saved and saved[name] not in (value, list(value) if isinstance(value, tuple) else value):
            yield f"{name}={saved[name]!r:.80}"
    if (
        options.get("guards")
        and with_guards(learner.interface, options["guards"]).guards != learner.interface.guards
    ):
        yield (
            f"the guards {[guard.text for guard in learner.interface.guards]}"
            if learner.interface.guards
            else "no guards"
        )
    if options.get("rules") is not None:
        first = agent.training.first_rules
        if first not in (file_digest(options["rules"]), None):
            yield "another --rules file" if first else "no --rules file"


def _other_effectors(agent: LearningAgent, given: EffectorSettings) -> Iterator[str]:
    """Build the effectors with the given settings and else the saved ones, and compare what was given."""
    saved = agent.learner.effectors
    names, grids = [part.name for part in saved.parts], given.settings
    if given.effector_names is not None and list(given.effector_names) != names:
        yield f"effector_names={names!r:.80}"
        return
    kept = {part.name: part.values for part in compress(saved.parts, in_a_box(agent.env.action_space))}
    if grids is None or isinstance(grids, Mapping):
        given = replace(given, settings={**kept, **(grids or {})})
    wanted = build_effectors(agent.env.action_space, replace(given, effector_names=names), EffectorSettings())
    for part, asked in zip(saved.parts, wanted.parts, strict=True):
        if asked.values != part.values:
            yield f"other settings for {part.name!r}"
        elif asked.names not in ((), part.names):
            yield f"action_names={list(part.names) or None!r:.80}"
    if wanted.combination_names not in ((), saved.combination_names):
        yield f"action_names={list(saved.combination_names) or None!r:.80}"
