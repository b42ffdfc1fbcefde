"""Saving a search so that it resumes exactly. docs/ga.md describes the format."""

import hashlib
import re
from dataclasses import astuple
from typing import NamedTuple

import numpy as np

from ga.arrays import Floats, Genes
from ga.genomes import Genome
from ga.methods import OPERATORS, Epoch, Memory, SearchSettings, SearchState
from ga.population import COLUMNS, OBJECTIVES, SAMPLES, VIOLATION, EvaluationCache, History, Individuals
from ga.support.archive import Archive, read_archive, write_archive
from ga.support.checks import check_integer
from ga.support.files import PathLike, replacing
from ga.support.terminal import Interrupts

KIND = "GA checkpoint"
VERSION = 2
_GROUPS = ("population", "best", "witness")  # what the file calls a state's population, best and probe
_VERSION_1_MEMORY = {
    "credit",
    "successes",
    "archive",
    "covariance",
    "axes",
    "crossovers",
    "mutations",
    "tolerance",
}


class Checkpoint(NamedTuple):
    """The state after the last whole generation, and the solutions evaluated since, with their results."""

    state: SearchState
    genes: Genes
    results: Floats
    objectives: int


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


def write_checkpoint(path: PathLike, identity: dict[str, str], checkpoint: Checkpoint) -> None:
    state, genes, results, objectives = checkpoint
    arrays = {
        "history": state.history.table,
        "rng": state.rng,
        "unfinished/genes": genes,
        "unfinished/results": results,
        "record/keys": state.cache.keys(),
        "record/results": state.cache.results[: state.cache.size],
    }
    for group, individuals in zip(_GROUPS, (state.population, state.best, state.probe), strict=True):
        arrays[f"{group}/genes"], arrays[f"{group}/scores"] = individuals
    if state.memory:
        arrays["memory/epoch"] = np.array(astuple(state.epoch))
        arrays |= {f"memory/{name}": array for name, array in state.memory.items()}
    header = {"search": identity, "stalled": state.history.stalled, "objectives": objectives}
    with Interrupts(), replacing(path) as file:
        write_archive(file, KIND, VERSION, header, arrays, compress=False)


def read_checkpoint(path: PathLike, identity: dict[str, str], genome: Genome, memory: Memory) -> Checkpoint:
    """Read a checkpoint of the search that `identity` describes. `memory` is its memory before any run."""
    with read_archive(path, KIND, VERSION) as archive:
        archive.header["search"].setdefault("repair", "None")  # version 1 had none
        check_identity(archive, identity)
        objectives = archive.header.get("objectives", 1)
        check_integer("its number of objectives", objectives, 1)
        history = read_history(archive)
        population = _read_individuals(archive, "population", genome, objectives)
        best = _read_individuals(archive, "best", genome, objectives)
        if not best.size == min(population.size, 1) == min(len(history), 1):
            raise ValueError("its population, best solution and history disagree")
        genes = _read_genes(archive, "unfinished", genome)
        rng = archive.array("rng", np.uint64, (1,))
        state = SearchState(
            population, best, best, history, EvaluationCache({}, np.empty((0, 0)), 0), memory, rng
        )
        if archive.header["version"] == 1:
            return _upgrade(archive, state, genes)

        state.probe = _read_individuals(archive, "witness", genome, objectives)
        keys = archive.array("record/keys", np.uint64, (None,))
        state.cache = cache = EvaluationCache.of(
            keys, archive.array("record/results", float, (len(keys), None))
        )
        if len(cache.rows) < len(keys) or np.isnan(cache.results).any():
            raise ValueError("its record of evaluations is impossible")
        if memory:
            state.epoch = Epoch(*archive.array("memory/epoch", np.int64, (6,)).tolist())
            _read_memory(archive, memory, set(memory))
        results = archive.array("unfinished/results", float, (len(genes), None))
        return Checkpoint(state, genes, results, objectives)


def check_identity(archive: Archive, identity: dict[str, str]) -> None:
    for name, ours in identity.items():
        if (theirs := archive.header["search"][name]) != ours:
            raise ValueError(f"it is from another search, whose {name} is {theirs!s:.100}, not {ours}")


def read_history(archive: Archive) -> History:
    table = archive.array("history", float, (None, len(COLUMNS)))
    if not (np.diff(table[:, 0], prepend=0) > 0).all():
        raise ValueError("its count of evaluations does not rise")
    check_integer("its stall count", archive.header["stalled"], 0)
    return History.from_table(table, archive.header["stalled"])


def _read_genes(archive: Archive, group: str, genome: Genome) -> Genes:
    genes = archive.array(f"{group}/genes", genome.dtype, (None, genome.length))
    return genome.checked(genes, f"its {group} genes")


def _read_individuals(archive: Archive, group: str, genome: Genome, objectives: int) -> Individuals:
    genes = _read_genes(archive, group, genome)
    rows = OBJECTIVES + objectives * (objectives > 1) if len(genes) else None
    scores = archive.array(f"{group}/scores", float, (rows, len(genes)))
    if np.isnan(scores).any() or (scores[VIOLATION:OBJECTIVES] < 0).any() or np.isinf(scores[SAMPLES]).any():
        raise ValueError(f"its {group} has impossible scores")
    return Individuals(genes, scores)


def _read_memory(archive: Archive, memory: Memory, names: set[str]) -> None:
    """Replace the named arrays of a memory with saved ones, which must be laid out like them."""
    for name in names & set(memory):
        shape = tuple(side or None for side in memory[name].shape)
        memory[name] = archive.array(f"memory/{name}", memory[name].dtype, shape)
        if not np.isfinite(memory[name]).all():
            raise ValueError(f"its array 'memory/{name}' is not finite")


def _upgrade(archive: Archive, state: SearchState, genes: Genes) -> Checkpoint:
    """Read the rest of a checkpoint of release 0.1.0.

    Its default search had one method, whose epoch goes on. It kept no cache and no probe.
    """
    if state.memory and state.history:
        start, restarts, idle = archive.array("memory/epoch", np.int64, (3,)).tolist()
        state.epoch = Epoch(0, start, restarts, len(state.history), idle, finished=False)
        _read_memory(archive, state.memory, _VERSION_1_MEMORY)
        state.memory["accounts"][:, 0] = restarts + 1, start
    state.probe = state.population.take(state.population.ranking()[-1:])
    results = archive.array("unfinished/results", float, (2, len(genes))).T.copy()
    if archive.header["search"]["label"].startswith("maximize"):
        results[:, 0] *= -1
    results[np.isnan(results)] = np.inf
    return Checkpoint(state, genes, results[:, : 1 + results[:, 1].any()], 1)
