"""Saving a search so that it resumes exactly. docs/ga.md describes the format."""

import hashlib
import re
from typing import Any, NamedTuple

import numpy as np

from ga.arrays import Floats, Genes
from ga.genomes.kinds import Genome
from ga.history import COLUMNS, History
from ga.plans.classic import OPERATORS
from ga.plans.plan import Memory, State
from ga.population import COST, SAMPLES, Population
from ga.search.settings import Settings
from ga.support.archive import Archive, read_archive, write_archive
from ga.support.checks import MAX_POPULATION, check_integer
from ga.support.files import PathLike, replacing
from ga.support.interrupts import Interrupts

KIND, VERSION = "GA checkpoint", 1


class Unfinished(NamedTuple):
    """The solutions evaluated so far in a generation that was cut short."""

    genes: Genes
    results: Floats  # (2, solutions): the objective's values, and the violations


def identify(genome: Genome, settings: Settings) -> dict[str, str]:
    """Describe a search well enough to tell its checkpoints from those of any other."""
    parts = {
        role: getattr(settings, role) for role in ("label", "population_size", *OPERATORS, "noisy", "seed")
    }
    return {
        name: _brief("a function" if callable(part) else str(part))
        for name, part in {"genome": genome, **parts}.items()
    } | {"control": str(settings.control is not None)}


def save(
    path: PathLike, identity: dict[str, str], state: State, unfinished: Unfinished | None = None
) -> None:
    unfinished = unfinished or Unfinished(state.best.genes[:0], np.empty((2, 0)))
    groups = {
        "population": state.population._asdict(),
        "best": state.best._asdict(),
        "unfinished": unfinished._asdict(),
        "memory": state.memory,
    }
    arrays = {f"{group}/{name}": array for group, parts in groups.items() for name, array in parts.items()}
    arrays |= {"history": state.history.table, "rng": state.rng}
    with Interrupts(), replacing(path) as file:
        header = {"search": identity, "stalled": state.history.stalled}
        write_archive(file, KIND, VERSION, header, arrays, compress=False)


def load(
    path: PathLike, identity: dict[str, str], genome: Genome, memory: Memory
) -> tuple[State, Unfinished]:
    """Read a checkpoint of the search that `identity` describes, whose memory is laid out like `memory`."""
    with read_archive(path, KIND, VERSION) as archive:
        check_identity(archive, identity)
        state = State(
            _population(archive, "population", genome),
            _population(archive, "best", genome),
            read_history(archive),
            {name: _like(archive, f"memory/{name}", array) for name, array in memory.items()},
            archive.array("rng", np.uint64, (1,)),
        )
        if not state.best.size == min(state.population.size, 1) == min(len(state.history), 1):
            raise ValueError("its population, best solution and history disagree")
        genes = _genes(archive, "unfinished", genome)
        return state, Unfinished(genes, archive.array("unfinished/results", np.float64, (2, len(genes))))


def check_identity(archive: Archive, identity: dict[str, str]) -> None:
    for name, ours in identity.items():
        if (theirs := archive.header["search"][name]) != ours:
            raise ValueError(f"it is from another search, whose {name} is {theirs!s:.100}, not {ours}")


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
    scores = archive.array(f"{group}/scores", np.float64, (3, len(genes)))
    if np.isnan(scores).any() or (scores[COST + 1 :] < 0).any() or not np.isfinite(scores[SAMPLES]).all():
        raise ValueError(f"its {group} has impossible scores")
    return Population(genes, scores)


def read_history(archive: Archive) -> History:
    table = archive.array("history", np.float64, (None, len(COLUMNS)))
    if not (np.diff(table[:, 0], prepend=0) > 0).all():
        raise ValueError("its count of evaluations does not rise")
    check_integer("its stall count", archive.header["stalled"], 0)
    return History.from_table(table, archive.header["stalled"])


def _like(archive: Archive, name: str, model: Any) -> Any:
    array = archive.array(name, model.dtype, (len(model) or None, *model.shape[1:]))
    if not np.isfinite(array).all():
        raise ValueError(f"its array {name!r} is not finite")
    return array
