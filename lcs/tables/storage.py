"""The file of a saved model, which `docs/formats.md` describes."""

from dataclasses import asdict
from typing import Any

import numpy as np

from ga.support.archive import read_archive, write_archive
from ga.support.checks import check_integer
from ga.support.files import PathLike, replacing
from lcs.tables import FORMAT
from lcs.tables.columns import OTHER, Column
from lcs.tables.model import Model

VERSION = 1
_ARRAYS = {"offers": np.int64, "points": np.float64, "rows": np.float64, "right": np.float64}


def write_model(model: Model, path: PathLike, settings: dict[str, Any], *, overwrite: bool = True) -> None:
    """`settings` are the estimator's: its "parameters", and whether its columns were "named"."""
    if not all(isinstance(label, str | int | float) for label in model.classes):
        raise ValueError("only a model whose classes are text or numbers can be saved")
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
