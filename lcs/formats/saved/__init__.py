"""The file of a saved agent, which `docs/formats.md` describes."""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any, BinaryIO

import numpy as np

from ga.support.archive import Archive, read_archive, write_archive
from ga.support.checks import check_integer
from ga.support.files import PathLike
from lcs.formats.saved.learning import read_training, write_checkpoint, write_learning
from lcs.formats.saved.policies import Arrays, read_policy, without_observations, write_policy
from lcs.formats.saved.version1 import migrate
from lcs.policy import Policy
from lcs.training.environment import Recipe, Wrappers, as_json, as_literal
from lcs.training.state import AgentKind, History, Training, Trial

FORMAT = "holland-lcs agent"
VERSION = 2
_COUNTS = ("episodes", "stride", "longest", "horizon")  # of a history


@dataclass(frozen=True)
class Saved:
    """What a file holds. `training` is None for fixed rules, and where it was not asked for."""

    policy: Policy
    recipe: Recipe | None
    history: History
    wrappers: Wrappers
    training: Training | None = None


def write_saved(saved: Saved, file: BinaryIO, *, checkpoint: bool = False) -> None:
    """Write an agent. Only a checkpoint holds observations, and the arrays for going on bit for bit."""
    arrays: Arrays = {"history": saved.history.table()}
    training = saved.training
    names = dict[Policy, str]()
    policies = {}

    def name(policy: Policy, wanted: str) -> str:
        if policy not in names:
            shown = policy if checkpoint else without_observations(policy)
            names[policy] = wanted
            policies[wanted] = write_policy(shown, wanted, arrays)
        return names[policy]

    name(saved.policy, "policy")
    header = {
        "recipe": _write_recipe(saved.recipe and saved.recipe.for_file()),
        "wrappers": asdict(saved.wrappers),
        "history": {count: getattr(saved.history, count) for count in _COUNTS},
        "trials": saved.history.trials,
        "policies": policies,
        "learning": training and write_learning(training, name),
        "checkpoint": write_checkpoint(training, arrays) if checkpoint and training else None,
    }
    write_archive(file, FORMAT, VERSION, header, arrays)


def read_saved(source: bytes | PathLike, find_kind: Callable[[str], AgentKind] | None = None) -> Saved:
    """Read a file or its bytes. Without `find_kind`, the learner is passed over, which is quicker."""
    with read_archive(source, FORMAT, VERSION) as opened:
        archive = migrate(opened, find_kind is not None) if opened.header["version"] == 1 else opened
        policy = functools.cache(functools.partial(read_policy, archive))
        training = None
        history = _read_history(archive)
        learning = archive.header["learning"]
        if find_kind is not None and learning is not None:
            training = read_training(archive, find_kind(learning["kind"]), policy)
            training.history = history
        wrappers = Wrappers.from_json(archive.header.get("wrappers", asdict(Wrappers())))
        return Saved(policy("policy"), _read_recipe(archive.header["recipe"]), history, wrappers, training)


def _read_history(archive: Archive) -> History:
    counts = {name: archive.header["history"][name] for name in _COUNTS}
    for name, count in counts.items():
        check_integer(name, count, name == "stride")
    history = History(np.asarray_chkfinite(archive.array("history", np.float64, (None, 3))), **counts)
    trials = np.asarray_chkfinite(archive.header.get("trials", []), np.float64).tolist()
    history.trials = [Trial(int(step), float(mean), float(length)) for step, mean, length in trials]
    return history


def _write_recipe(recipe: Recipe | None) -> dict[str, Any] | None:
    if recipe is None:
        return None
    plain = {name: value for name, value in recipe.arguments.items() if as_json(value)}
    literals = {name: as_literal(value) for name, value in recipe.arguments.items() if name not in plain}
    return {"id": recipe.id, "arguments": plain, "literals": literals, "withheld": recipe.withheld}


def _read_recipe(data: dict[str, Any] | None) -> Recipe | None:
    if not data:
        return None
    literals = {name: ast.literal_eval(text) for name, text in data.get("literals", {}).items()}
    withheld = tuple(map(str, data.get("withheld", ())))
    return Recipe(str(data["id"]), dict(data["arguments"]) | literals, withheld, is_chosen=False)
