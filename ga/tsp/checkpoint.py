"""Saving a run of edge assembly crossover so that it resumes exactly. docs/tsp.md describes the format."""

import numpy as np

from ga.arrays import Genes
from ga.history import History
from ga.search.checkpoint import check_identity, read_history
from ga.support.archive import read_archive, write_archive
from ga.support.files import PathLike, replacing
from ga.tsp.evolution import Evolution
from ga.tsp.network import allows

KIND, VERSION = "TSP checkpoint", 1


def save(path: PathLike, identity: dict[str, str], evolution: Evolution, history: History) -> None:
    tours = np.empty((evolution.tours, evolution.nodes), np.int32)
    for row in range(len(tours)):
        tours[row] = evolution.order(row)
    arrays: dict[str, Genes] = {"tours": tours, "history": history.table, "rng": evolution.rng}
    with replacing(path) as file:
        header = {"search": identity, "stalled": history.stalled}
        write_archive(file, KIND, VERSION, header, arrays, compress=False)


def load(path: PathLike, identity: dict[str, str], evolution: Evolution) -> History:
    """Fill an empty `evolution` from a checkpoint of the run that `identity` describes."""
    with read_archive(path, KIND, VERSION) as archive:
        check_identity(archive, identity)
        history = read_history(archive)
        tours = archive.array("tours", np.int32, (None, evolution.nodes))
        if len(tours) > evolution.size or (history and len(tours) < evolution.size):
            raise ValueError(f"it has {len(tours):,} tours for a population of {evolution.size:,}")
        for tour in tours:
            if not allows(evolution.network, tour):
                raise ValueError("it holds something that is not a tour of this problem")
            evolution.add(tour.astype(np.int64))
        evolution.rng = archive.array("rng", np.uint64, (1,))
        return history
