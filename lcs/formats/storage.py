"""Saving and loading agents. `docs/formats.md` describes the file."""

from __future__ import annotations

import io
from dataclasses import asdict
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

import lcs
from ga.support.archive import Archive, read_archive, write_archive
from ga.support.checks import check_integer, check_names, check_number
from ga.support.files import PathLike, replacing
from lcs.agents.agent import Agent
from lcs.agents.learning_agent import LearningAgent
from lcs.auction.decision import Pooling
from lcs.detectors.detection import Detectors
from lcs.detectors.features import MAX_THRESHOLDS
from lcs.effectors import Effectors
from lcs.learner import Body
from lcs.policy import Policy
from lcs.training.environment import Env, Recipe
from lcs.training.history import History
from lcs.training.run import Schedule
from lcs.training.trials import Champion

FORMAT, VERSION = "holland-lcs agent", 1
KINDS = ("ClassifierSystem", "SCS", "ZCS", "XCS")  # those that learn, as `lcs` names them
Arrays = dict[str, NDArray[Any]]


def save(agent: Agent, path: PathLike) -> None:
    with replacing(path) as file:
        _write(agent, file)
    agent.files.add(Path(path).resolve())


def load(path: PathLike, env: str | Env | None = None) -> Any:
    """Read an agent, which goes on exactly as the saved one would. No code in the file is run.

    Without `env`, the environment is made from its saved id when it is first needed.
    """
    agent = from_bytes(path, env)
    agent.files.add(Path(path).resolve())
    return agent


def load_rules(path: PathLike) -> Agent:
    """Read only what an agent needs to act and to be inspected, which is quicker."""
    with read_archive(path, FORMAT, VERSION) as archive:
        return _read_rules(archive)


def to_bytes(agent: Agent) -> bytes:
    file = io.BytesIO()
    _write(agent, file)
    return file.getvalue()


def from_bytes(source: bytes | PathLike, env: str | Env | None = None) -> Agent:
    with read_archive(source, FORMAT, VERSION) as archive:
        agent = _read_rules(archive)
        if archive.header["learning"] is not None:
            agent = _read_learning(archive, agent)
    if env is not None:
        agent.set_env(env)
    return agent


def _write(agent: Agent, file: BinaryIO) -> None:
    history, arrays = agent.history, {"history": agent.history.table()}
    header = {
        "recipe": agent.recipe and asdict(agent.recipe),
        "history": {"episodes": history.episodes, "stride": history.stride, "longest": history.longest},
        "policy": _write_policy(agent.policy, "policy.", arrays),
        "learning": _write_learning(agent, arrays) if isinstance(agent, LearningAgent) else None,
    }
    write_archive(file, FORMAT, VERSION, header, arrays)


def _read_rules(archive: Archive) -> Agent:
    header = archive.header
    recipe = header["recipe"] and Recipe(str(header["recipe"]["id"]), dict(header["recipe"]["arguments"]))
    for name, count in header["history"].items():
        check_integer(name, count, name == "stride")
    history = History(
        np.asarray_chkfinite(archive.array("history", np.float64, (None, 3))), **header["history"]
    )
    return Agent(_read_policy(archive, header["policy"], "policy."), recipe or None, history)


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


def _write_learning(agent: LearningAgent, arrays: Arrays) -> dict[str, Any]:
    for name, array in agent.learner.arrays().items():
        used = np.flatnonzero(array.any(axis=tuple(range(1, array.ndim))))
        arrays[f"learner.{name}"] = array[: used[-1] + 1 if len(used) else 0]
    champion = agent.champion
    return {
        "kind": next(name for kind in type(agent).__mro__ if (name := kind.__name__) in KINDS),
        "seed": agent.seed,
        "keep_best": agent.keep_best,
        "parameters": asdict(agent.parameters),
        "levels": agent.learner.levels,
        "detectors": agent.learner.detectors.to_json(),
        "schedule": asdict(agent.schedule),
        "champion": champion
        and {
            "policy": None
            if champion.policy is agent.policy
            else _write_policy(champion.policy, "champion.", arrays),
            "returns": champion.returns,
            "lengths": champion.lengths,
        },
    }


def _read_learning(archive: Archive, fixed: Agent) -> LearningAgent:
    data, policy = archive.header["learning"], fixed.policy
    check_names("kind of agent", [data["kind"]], KINDS)
    check_integer("levels", data["levels"], 2, MAX_THRESHOLDS + 1)
    kind = getattr(lcs, data["kind"])
    agent: LearningAgent = kind.__new__(kind)
    Agent.__init__(agent, None, fixed.recipe, fixed.history)
    body = Body(Detectors.from_json(data["detectors"]), policy.effectors, policy.memory, data["levels"])
    agent.assemble(body, data["seed"], kind.Parameters(**data["parameters"]), data["keep_best"])
    agent.learner.restore(archive, "learner.")
    for name, value in data["schedule"].items():
        if name != "target":
            check_integer(name, int(value) if name == "reached" else value, name == "next_stint")
        elif value is not None:
            check_number(name, value)
    agent.schedule = Schedule(**data["schedule"])
    if record := data["champion"]:
        best = _read_policy(archive, record["policy"], "champion.") if record["policy"] else policy
        pairs = list(zip(record["returns"], record["lengths"], strict=True))
        agent.champion = Champion(best, [float(total) for total, _ in pairs], [int(n) for _, n in pairs])
    return agent
