"""Saving a search so that it resumes exactly. docs/ga.md describes the format."""

import hashlib
import re
from dataclasses import astuple

import numpy as np

from ga.arrays import Floats, Genes
from ga.genomes import Genome
from ga.methods import OPERATORS, Epoch, SearchSettings, SearchState
from ga.population import EvaluationCache, History, Individuals
from ga.support.archive import Archive, read_archive, write_archive
from ga.support.files import PathLike, replacing
from ga.support.terminal import Interrupts

KIND = "GA checkpoint"
VERSION = 2


def identify(genome: Genome, settings: SearchSettings) -> dict[str, str]:
    """Describe a search well enough to tell its checkpoints from those of any other."""
    identity = {}
    for name in ("genome", "label", "population_size", *OPERATORS, "noisy", "seed", "repair"):
        part = genome if name == "genome" else getattr(settings, name)
        # An object's address differs in each process, so it is left out.
        text = "a function" if callable(part) else re.sub(r" at 0x\w+", "", str(part))
        digest = hashlib.sha256(text.encode()).hexdigest()
        identity[name] = text if len(text) <= 80 else f"{text[:64]}...#{digest[:12]}"
    return identity | {"control": str(settings.control is not None)}


def write_checkpoint(
    path: PathLike,
    identity: dict[str, str],
    state: SearchState,
    genes: Genes,
    results: Floats,
    objectives: int,
) -> None:
    """Save the state after the last whole generation, and the solutions and results since."""
    arrays = {
        "history": state.history.table,
        "rng": state.rng,
        "unfinished/genes": genes,
        "unfinished/results": results,
        "record/keys": state.cache.keys(),
        "record/results": state.cache.results[: state.cache.size],
    }
    for group, individuals in {
        "population": state.population,
        "best": state.best,
        "witness": state.probe,
    }.items():
        arrays[f"{group}/genes"], arrays[f"{group}/scores"] = individuals
    if state.memory:
        arrays["memory/epoch"] = np.array(astuple(state.epoch))
        arrays |= {f"memory/{name}": array for name, array in state.memory.items()}
    header = {"search": identity, "stalled": state.history.stalled, "objectives": objectives}
    with Interrupts(), replacing(path) as file:
        write_archive(file, KIND, VERSION, header, arrays, compress=False)


def read_checkpoint(
    path: PathLike, identity: dict[str, str], state: SearchState
) -> tuple[Genes, Floats, int]:
    """Fill a new state from a checkpoint of the search that `identity` describes.

    Return the solutions of the unfinished generation, their results, and the number of objectives.
    """
    with read_archive(path, KIND, VERSION) as archive:
        archive.header["search"].setdefault("repair", "None")  # version 1 had none
        check_identity(archive, identity)
        state.history = read_history(archive)
        state.population = _read_individuals(archive, "population")
        state.best = _read_individuals(archive, "best")
        state.rng = archive["rng"]
        results = archive["unfinished/results"]
        if archive.header["version"] == 1:
            return archive["unfinished/genes"], _upgrade(archive, state, results), 1
        state.probe = _read_individuals(archive, "witness")
        state.cache = EvaluationCache.of(archive["record/keys"], archive["record/results"])
        state.memory = {name: archive[f"memory/{name}"] for name in state.memory}
        if state.memory:
            state.epoch = Epoch(*archive["memory/epoch"].tolist())
        return archive["unfinished/genes"], results, archive.header["objectives"]


def check_identity(archive: Archive, identity: dict[str, str]) -> None:
    for name, ours in identity.items():
        if (theirs := archive.header["search"][name]) != ours:
            raise ValueError(f"it is from another search, whose {name} is {theirs!s:.100}, not {ours}")


def read_history(archive: Archive) -> History:
    table = archive["history"]
    return History(table, len(table), int(table[:, 0].max(initial=0)), archive.header["stalled"])


def _read_individuals(archive: Archive, group: str) -> Individuals:
    return Individuals(archive[f"{group}/genes"], archive[f"{group}/scores"])


def _upgrade(archive: Archive, state: SearchState, results: Floats) -> Floats:
    """Read the rest of a checkpoint of release 0.1.0, and return its unfinished results in today's form.

    Its default search had one method, whose epoch goes on. It kept no cache and no probe.
    """
    if state.memory and state.history:
        start, restarts, idle = archive["memory/epoch"].tolist()
        state.epoch = Epoch(0, start, restarts, len(state.history), idle, finished=False)
        for name in state.memory:
            if f"memory/{name}" in archive.names:
                state.memory[name] = archive[f"memory/{name}"]
        state.memory["accounts"][:, 0] = restarts + 1, start
    state.probe = state.population.take(state.population.ranking()[-1:])
    if archive.header["search"]["label"].startswith("maximize"):
        results[0] *= -1
    results[np.isnan(results)] = np.inf
    return results[: 1 + results[1].any()].T  # violations count only if there were any
