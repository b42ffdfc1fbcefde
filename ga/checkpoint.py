"""Saving a search so that it resumes exactly. docs/ga.md describes the format."""

import hashlib
import re
from typing import Any, NamedTuple

import numpy as np

from ga.arrays import Floats, Genes
from ga.genomes import Genome
from ga.methods import Epoch, Memory, State
from ga.methods.genetic import OPERATORS
from ga.population import COLUMNS, OBJECTIVES, SAMPLES, VIOLATION, History, Population, Record
from ga.support.archive import Archive, read_archive, write_archive
from ga.support.checks import MAX_POPULATION, check_integer
from ga.support.files import PathLike, replacing
from ga.support.interrupts import Interrupts

KIND, VERSION = "GA checkpoint", 2
_LEARNT_IN_VERSION_1 = {
    "credit",
    "successes",
    "archive",
    "covariance",
    "axes",
    "crossovers",
    "mutations",
    "tolerance",
}


class Unfinished(NamedTuple):
    """The solutions evaluated so far in a generation that was cut short."""

    genes: Genes
    results: Floats  # a row for each: its costs, then its margins under the constraints


def identify(genome: Genome, settings: Any) -> dict[str, str]:
    """Describe a search well enough to tell its checkpoints from those of any other."""
    roles = ("label", "population_size", *OPERATORS, "noisy", "seed", "repair")
    parts = {"genome": genome, **{role: getattr(settings, role) for role in roles}}
    described = {name: _brief("a function" if callable(part) else str(part)) for name, part in parts.items()}
    return described | {"control": str(settings.control is not None)}


def save(
    path: PathLike, identity: dict[str, str], state: State, unfinished: Unfinished, objectives: int
) -> None:
    groups = {
        "population": state.population._asdict(),
        "best": state.best._asdict(),
        "witness": state.witness._asdict(),
        "unfinished": unfinished._asdict(),
        "memory": state.memory,
        "record": {"keys": state.record.keys(), "results": state.record.results[: state.record.size]},
    }
    arrays = {f"{group}/{name}": array for group, parts in groups.items() for name, array in parts.items()}
    arrays |= {"history": state.history.table, "rng": state.rng}
    with Interrupts(), replacing(path) as file:
        header = {"search": identity, "stalled": state.history.stalled, "objectives": objectives}
        write_archive(file, KIND, VERSION, header, arrays, compress=False)


def load(path: PathLike, identity: dict[str, str], genome: Genome, first: State) -> tuple[State, Unfinished]:
    """Read a checkpoint of the search that `identity` describes. `first` is its state before any run."""
    with read_archive(path, KIND, VERSION) as archive:
        old = archive.header["version"] == 1
        if old:
            archive.header["search"] |= {"repair": "None"}
        check_identity(archive, identity)
        state = first._replace(
            population=_population(archive, "population", genome),
            best=_population(archive, "best", genome),
            history=read_history(archive),
            rng=archive.array("rng", np.uint64, (1,)),
        )
        if not state.best.size == min(state.population.size, 1) == min(len(state.history), 1):
            raise ValueError("its population, best solution and history disagree")
        genes = _genes(archive, "unfinished", genome)
        if old:
            state, results = _from_version_1(archive, state, len(genes))
        else:
            state = state._replace(
                witness=_population(archive, "witness", genome),
                memory=_memory(archive, first.memory),
                record=_record(archive),
            )
            results = archive.array("unfinished/results", np.float64, (len(genes), None))
        return state, Unfinished(genes, results)


def objectives_in(path: PathLike) -> int:
    with read_archive(path, KIND, VERSION) as archive:
        return _objectives(archive)


def _objectives(archive: Archive) -> int:
    check_integer("its number of objectives", count := archive.header.get("objectives", 1), 1)
    return int(count)


def check_identity(archive: Archive, identity: dict[str, str]) -> None:
    for name, ours in identity.items():
        if (theirs := archive.header["search"][name]) != ours:
            raise ValueError(f"it is from another search, whose {name} is {theirs!s:.100}, not {ours}")


def _record(archive: Archive) -> Record:
    keys = archive.array("record/keys", np.uint64, (None,))
    record = Record.of(keys, archive.array("record/results", np.float64, (len(keys), None)))
    if len(record.rows) < len(keys) or np.isnan(record.results).any():
        raise ValueError("its record of evaluations is impossible")
    return record


def _brief(text: str) -> str:
    text = re.sub(r" at 0x\w+", "", text)  # an object's address differs in each process
    return text if len(text) <= 80 else f"{text[:64]}...#{hashlib.sha256(text.encode()).hexdigest()[:12]}"


def _genes(archive: Archive, group: str, genome: Genome) -> Genes:
    genes = archive.array(f"{group}/genes", genome.dtype, (None, genome.length))
    if len(genes) > 2 * MAX_POPULATION or not genome.holds(genes):
        raise ValueError(f"its {group} genes are too many, or are not {genome.allowed}")
    return genes


def _population(archive: Archive, group: str, genome: Genome) -> Population:
    genes = _genes(archive, group, genome)
    rows = len(Population.scored(genes[:0], np.empty((0, count := _objectives(archive))), count).scores)
    scores = archive.array(f"{group}/scores", np.float64, (rows if len(genes) else None, len(genes)))
    if (
        np.isnan(scores).any()
        or (scores[VIOLATION:OBJECTIVES] < 0).any()
        or not np.isfinite(scores[SAMPLES]).all()
    ):
        raise ValueError(f"its {group} has impossible scores")
    return Population(genes, scores)


def read_history(archive: Archive) -> History:
    table = archive.array("history", np.float64, (None, len(COLUMNS)))
    if not (np.diff(table[:, 0], prepend=0) > 0).all():
        raise ValueError("its count of evaluations does not rise")
    check_integer("its stall count", archive.header["stalled"], 0)
    return History.from_table(table, archive.header["stalled"])


def _memory(archive: Archive, models: Memory) -> Memory:
    """Read arrays that are laid out like the models."""
    memory = {
        name: archive.array(f"memory/{name}", model.dtype, tuple(side or None for side in model.shape))
        for name, model in models.items()
    }
    for name, array in memory.items():
        if not np.isfinite(array).all():
            raise ValueError(f"its array 'memory/{name}' is not finite")
    return memory


def _from_version_1(archive: Archive, state: State, unfinished: int) -> tuple[State, Floats]:
    """Read the rest of a checkpoint of release 0.1.0, and return the results of its unfinished generation.

    Its default search had one method, whose epoch goes on. It kept no record and no witness.
    """
    memory = state.memory
    if memory and state.history:
        start, restarts, idle = archive.array("memory/epoch", np.int64, (3,)).tolist()
        memory = memory | _memory(
            archive, {name: memory[name] for name in _LEARNT_IN_VERSION_1 & set(memory)}
        )
        memory["epoch"] = np.array(Epoch(0, start, restarts, len(state.history), idle, finished=0))
        memory["accounts"] = memory["accounts"].copy()
        memory["accounts"][:, 0] = restarts + 1, start
    results = archive.array("unfinished/results", np.float64, (2, unfinished)).T.copy()
    results[:, 0] *= -1 if archive.header["search"]["label"].startswith("maximize") else 1
    results[np.isnan(results)] = np.inf
    witness = state.population.take(state.population.ranking()[-1:])
    return state._replace(memory=memory, witness=witness), results[:, : 1 + results[:, 1].any()]
