"""A learnt model, and its file, which `docs/formats.md` describes."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ga.support.archive import read_archive, write_archive
from ga.support.checks import check_integer
from ga.support.compiled import kernel
from ga.support.files import PathLike, replacing
from lcs.arrays import Floats, Genes, Ints, Levels
from lcs.detectors.detection import Detectors
from lcs.detectors.features import exactly
from lcs.detectors.layout import Layout
from lcs.effectors import UNNAMED, Effector, Effectors
from lcs.message_list import Interface
from lcs.policy import Bidders, CycleState, Policy, Pooling
from lcs.population import (
    list_slots,
    match,
    pack,
    unpack,
)
from lcs.tables import FORMAT
from lcs.tables.columns import OTHER, Cells, Column, Test

DECIMALS = 9  # of a class's total, so that the order of adding decides no tie
VERSION = 2
_ARRAYS = {"offers": np.int64, "points": np.float64, "rows": np.float64, "right": np.float64}


@dataclass(frozen=True, eq=False, kw_only=True)
class Model:
    """Rules that add points to the total of a class, or to a quantity. The last of them are the baseline.

    Attributes
    ----------
    classes
        The target's values. Empty if it is a quantity.
    header
        The names of all the columns of the table, in order, by which a table without a header is read.
    offers
        The class that each rule gives its points to; 0 for a quantity.
    rows, right
        How many of the rows that it learnt from each rule covers, and the share of those that it is right on.
    """

    columns: tuple[Column, ...]
    target: str
    classes: tuple[Any, ...]
    header: tuple[str, ...]
    conditions: Genes
    offers: Ints
    points: Floats
    rows: Floats
    right: Floats

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @property
    def labels(self) -> tuple[str, ...]:
        """What each total is for."""
        return tuple(exactly(c) if isinstance(c, float) else str(c) for c in self.classes) or (self.target,)

    def check_classes(self) -> None:
        if not all(isinstance(label, str | int | float) for label in self.classes):
            raise ValueError("only a model whose classes are text or numbers can be saved or exported")

    @cached_property
    def needed(self) -> list[int]:
        """The places of the columns that some rule tests."""
        return np.flatnonzero(self.policy.tests.any(axis=0)).tolist()

    @cached_property
    def size(self) -> int:
        """The number of rules, without the baseline."""
        return int(self.policy.tests.any(axis=1).sum())

    @cached_property
    def policy(self) -> Policy:
        """The rules as the views take them: the actions are the classes, and the bids are the points."""
        name = self.target if self.classes else UNNAMED
        values = tuple(range(len(self.labels)))
        effectors = Effectors((Effector(name=name, values=values, names=self.labels),), Layout(), ("int64",))
        return Policy.of(
            Interface(Detectors(self.columns, Layout((len(self.columns),))), effectors),
            Pooling.SUM,
            self.conditions,
            pack(self.offers, self.offers)[:, None],
            self.points,
            use=self.rows / self.rows.max(),
            points=self.points,
            rows=self.rows,
            right=self.right,
        )

    def tests_of(self, rule: int) -> list[tuple[Column, Test]]:
        genes = self.conditions[rule].tolist()
        return [
            (self.columns[p], self.columns[p].test(*unpack(genes[p])))
            for p in np.flatnonzero(self.policy.tests[rule])
        ]

    def messages(self, cells: Mapping[int, Cells], rows: int) -> Levels:
        """Turn the cells of the `needed` columns, by place, into a message for each row."""
        messages = np.zeros((rows, len(self.columns)), np.uint16)
        for place in self.needed:
            messages[:, place] = self.columns[place].levels(cells[place])
        return messages

    def totals(self, cells: Mapping[int, Cells], rows: int) -> Floats:
        """Return the (rows, labels) sums of the points of the matching rules."""
        totals = np.zeros((rows, len(self.labels)))
        _add_up(
            self.policy.bidders, self.policy.auctioneer.cycle, self.offers, self.messages(cells, rows), totals
        )
        return totals.round(DECIMALS) if self.classes else totals


def probabilities(totals: Floats) -> Floats:
    """Each point multiplies a class's odds by e."""
    odds = np.exp(totals - totals.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))


@kernel
def _add_up(bidders: Bidders, cycle: CycleState, labels: Ints, messages: Levels, totals: Floats) -> None:
    for row in range(len(messages)):
        match(bidders.population, messages[row], cycle.matched)
        for slot in cycle.slots[: list_slots(cycle.matched, cycle.slots)]:
            totals[row, labels[slot]] += bidders.bids[slot]


def write_model(model: Model, path: PathLike, settings: dict[str, Any], *, overwrite: bool = True) -> None:
    """`settings` are the estimator's: its "parameters", and whether its columns were "named"."""
    model.check_classes()
    header = {
        "target": model.target,
        "classes": model.classes,
        "header": model.header,
        "columns": [asdict(column) for column in model.columns],
        "settings": settings,
    }
    with replacing(path, overwrite=overwrite) as file:
        write_archive(file, FORMAT, VERSION, header, {n: getattr(model, n) for n in ("conditions", *_ARRAYS)})


def read_model(path: PathLike) -> tuple[Model, dict[str, Any]]:
    with read_archive(path, FORMAT, VERSION) as archive:
        header = archive.header
        columns = tuple(map(_column, header["columns"]))
        conditions = archive.array("conditions", np.uint32, (None, len(columns)))
        model = Model(
            columns=columns,
            target=header["target"],
            classes=tuple(header["classes"]),
            header=tuple(header["header"]),
            conditions=conditions,
            **{name: archive.array(name, dtype, (len(conditions),)) for name, dtype in _ARRAYS.items()},
        )
        if not 0 <= model.offers.min() <= model.offers.max() < len(model.labels) or not len(model.policy):
            raise ValueError("a rule names a class that does not exist")  # the policy checks the rest
        return model, {
            "parameters": dict(header["settings"]["parameters"]),
            "named": header["settings"]["named"],
        }


def _column(data: dict[str, Any]) -> Column:
    plain: dict[str, Any] = {name: tuple(v) if isinstance(v, list) else v for name, v in data.items()}
    column = Column(**plain)
    check_integer("the level of a missing cell", column.blank, 0, column.size - 1)
    check_integer("the levels for gaps", int(column.gaps), 0, column.size - 1)
    if column.thresholds is None and OTHER not in column.value_names:
        raise ValueError(f"column {column.name!r} has no level for other categories")
    return column
