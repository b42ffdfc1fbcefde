"""The file of a saved agent, which `docs/formats.md` describes."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from ga.support.archive import Archive, read_archive, write_archive
from ga.support.checks import check_integer, check_number
from ga.support.files import PathLike
from lcs.auction.decision import Pooling
from lcs.detectors.detection import Detectors
from lcs.detectors.features import MAX_THRESHOLDS
from lcs.effectors.parts import Effectors
from lcs.learner import Body
from lcs.policy import Policy
from lcs.training.arguments import as_json, as_literal
from lcs.training.environment import Recipe
from lcs.training.history import History
from lcs.training.state import Kind, Schedule, Training
from lcs.training.trials import Champion

FORMAT, VERSION = "holland-lcs agent", 1
Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Saved:
    """What a file holds. `training` is None for fixed rules, and where it was not asked for."""

    policy: Policy
    recipe: Recipe | None
    history: History
    training: Training | None = None


def write_saved(saved: Saved, file: BinaryIO) -> None:
    history, arrays = saved.history, {"history": saved.history.table()}
    header = {
        "recipe": _write_recipe(saved.recipe and saved.recipe.for_file()),
        "history": {name: getattr(history, name) for name in ("episodes", "stride", "longest", "horizon")},
        "policy": _write_policy(saved.policy, "policy.", arrays),
        "learning": saved.training and _write_training(saved.training, arrays),
    }
    write_archive(file, FORMAT, VERSION, header, arrays)


def read_saved(source: bytes | PathLike, find_kind: Callable[[str], Kind] | None = None) -> Saved:
    """Read a file or its bytes. Without `find_kind`, the learner is passed over, which is quicker."""
    with read_archive(source, FORMAT, VERSION) as archive:
        saved, learning = _read_rules(archive), archive.header["learning"]
        if find_kind is None or learning is None:
            return saved
        return replace(saved, training=_read_training(archive, saved, find_kind(learning["kind"])))


def _read_rules(archive: Archive) -> Saved:
    header = archive.header
    recipe = header["recipe"] and _read_recipe(header["recipe"])
    for name, count in header["history"].items():
        check_integer(name, count, name == "stride")
    history = History(
        np.asarray_chkfinite(archive.array("history", np.float64, (None, 3))), **header["history"]
    )
    return Saved(_read_policy(archive, header["policy"], "policy."), recipe or None, history)


def _write_recipe(recipe: Recipe | None) -> dict[str, Any] | None:
    if recipe is None:
        return None
    plain = {name: value for name, value in recipe.arguments.items() if as_json(value)}
    literals = {name: as_literal(value) for name, value in recipe.arguments.items() if name not in plain}
    return {"id": recipe.id, "arguments": plain, "literals": literals, "withheld": recipe.withheld}


def _read_recipe(data: dict[str, Any]) -> Recipe:
    literals = {name: ast.literal_eval(text) for name, text in data.get("literals", {}).items()}
    withheld = tuple(map(str, data.get("withheld", ())))
    return Recipe(str(data["id"]), dict(data["arguments"]) | literals, withheld, is_chosen=False)


def _write_policy(policy: Policy, prefix: str, arrays: Arrays) -> dict[str, Any]:
    arrays[f"{prefix}conditions"] = policy.conditions.astype(np.uint32)
    arrays[f"{prefix}offers"] = policy.offers.astype(np.int64)
    arrays[f"{prefix}numbers"] = np.array(
        [policy.bids, policy.weights, *policy.statistics.values()], np.float64
    )
    return {
        "detectors": policy.detectors.to_json(),
        "effectors": policy.effectors.to_json(),
        "memory": policy.memory,
        "pooling": policy.pooling.name,
        "statistics": list(policy.statistics),
    }


def _read_policy(archive: Archive, data: dict[str, Any], prefix: str) -> Policy:
    bids, weights, *statistics = archive.array(
        f"{prefix}numbers", np.float64, (2 + len(data["statistics"]), None)
    )
    return Policy(
        detectors=Detectors.from_json(data["detectors"]),
        effectors=Effectors.from_json(data["effectors"]),
        memory=data["memory"],
        pooling=Pooling[data["pooling"]],
        conditions=archive.array(f"{prefix}conditions", np.uint32, (None, None)),
        offers=archive.array(f"{prefix}offers", np.int64, (None,)),
        bids=bids,
        weights=weights,
        statistics=dict(zip(map(str, data["statistics"]), statistics, strict=True)),
    )


def _write_training(training: Training, arrays: Arrays) -> dict[str, Any]:
    for name, array in training.learner.arrays().items():
        used = np.flatnonzero(array.any(axis=tuple(range(1, array.ndim))))
        arrays[f"learner.{name}"] = array[: used[-1] + 1 if len(used) else 0]
    champion = training.champion
    return {
        "kind": training.kind.name,
        "seed": training.seed,
        "keep_best": training.keep_best,
        "parameters": asdict(training.parameters),
        "levels": training.learner.levels,
        "detectors": training.learner.detectors.to_json(),
        "first_rules": training.first_rules,
        "schedule": asdict(training.schedule),
        "champion": champion
        and {
            "policy": None
            if champion.policy is training.policy
            else _write_policy(champion.policy, "champion.", arrays),
            "returns": champion.returns,
            "lengths": champion.lengths,
        },
    }


def _read_training(archive: Archive, fixed: Saved, kind: Kind) -> Training:
    data, policy = archive.header["learning"], fixed.policy
    check_integer("levels", data["levels"], 2, MAX_THRESHOLDS + 1)
    body = Body(Detectors.from_json(data["detectors"]), policy.effectors, policy.memory, data["levels"])
    training = Training.begin(
        kind, body, data["seed"], kind.parameters(**data["parameters"]), data["keep_best"]
    )
    training.history, training.first_rules = fixed.history, data.get("first_rules")
    training.learner.restore(archive, "learner.")
    for name, value in data["schedule"].items():
        if name not in ("target", "confirmed_mean"):
            check_integer(name, int(value) if name == "reached" else value, name == "next_stint")
        elif value is not None:
            check_number(name, value)
    training.schedule = Schedule(**data["schedule"])
    if record := data["champion"]:
        best = _read_policy(archive, record["policy"], "champion.") if record["policy"] else policy
        pairs = list(zip(record["returns"], record["lengths"], strict=True))
        training.champion = Champion(best, [float(total) for total, _ in pairs], [int(n) for _, n in pairs])
    return training
