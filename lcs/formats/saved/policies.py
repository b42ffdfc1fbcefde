"""A policy in a file: a record in the header, with arrays of its own."""

import functools
import itertools
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, get_args, get_type_hints

import numpy as np
from numpy.typing import NDArray

from ga.support.archive import Archive
from lcs.message_list import Interface
from lcs.policy import Policy, Pooling

Arrays = dict[str, NDArray[Any]]


class Amended(Archive):
    """An archive with another header, and some arrays added. A name among these stands for that array."""

    def __init__(
        self, archive: Archive, header: dict[str, Any], added: Mapping[str, NDArray[Any] | str]
    ) -> None:
        self._archive = archive
        self.header = header
        self._added = added

    def array(self, name: str, dtype: Any, shape: tuple[int | None, ...]) -> NDArray[Any]:
        found = self._added.get(name, name)
        return self._archive.array(found, dtype, shape) if isinstance(found, str) else found


_types_of = functools.cache(get_type_hints)


def from_json(kind: Any, data: Any) -> Any:
    """Undo `asdict` for nested dataclasses and tuples. The dataclasses check themselves."""
    if isinstance(data, dict):
        return kind(**{name: from_json(_types_of(kind)[name], value) for name, value in data.items()})
    if isinstance(data, list | tuple):
        kinds = itertools.cycle(item for item in get_args(kind) if item is not ...)
        return tuple(map(from_json, kinds, data))
    return bool(data) if kind is bool else data


def write_policy(policy: Policy, prefix: str, arrays: Arrays) -> dict[str, Any]:
    """Add a policy's arrays to `arrays`, and return its record for the header."""
    arrays[f"{prefix}.conditions"] = policy.conditions.astype(np.uint32)
    arrays[f"{prefix}.offers"] = policy.offers.astype(np.uint32)
    arrays[f"{prefix}.numbers"] = np.array(
        [policy.bids, policy.weights, *policy.statistics.values()], np.float64
    )
    return {
        "body": asdict(policy.interface),
        "pooling": policy.pooling.name,
        "statistics": list(policy.statistics),
        "needs_mask": policy.needs_mask,
    }


def read_policy(archive: Archive, prefix: str) -> Policy:
    record = archive.header["policies"][prefix]
    bids, weights, *statistics = archive.array(
        f"{prefix}.numbers", np.float64, (2 + len(record["statistics"]), None)
    )
    return Policy(
        interface=from_json(Interface, record["body"]),
        pooling=Pooling[record["pooling"]],
        conditions=archive.array(f"{prefix}.conditions", np.uint32, (None, None)),
        offers=archive.array(f"{prefix}.offers", np.uint32, (None, None)),
        bids=bids,
        weights=weights,
        statistics=dict(zip(map(str, record["statistics"]), statistics, strict=True)),
        needs_mask=bool(record["needs_mask"]),
    )


def without_observations(policy: Policy) -> Policy:
    """Return rules that act as these do, whose calibrated features hold no list of the values seen.

    A feature that no rule tests has one level. One with a level for each value keeps only the thresholds
    that rules test, and the category codes that rules name, unless its values are just a scale.
    """
    is_tested = policy.tests.any(axis=0)
    return policy.coarsened(
        place
        for place, feature in enumerate(policy.fields)
        if feature.calibrates and not (is_tested[place] and _is_scale(feature.values))
    )


def _is_scale(values: tuple[float, ...]) -> bool:
    """Say whether any values are successive multiples of one step, such as 0 and 1, or 1 to 5."""
    distinct = np.unique(values)
    if len(distinct) < 2:
        return not values
    multiples = distinct / (distinct[1] - distinct[0])
    whole = round(multiples[0]) + np.arange(len(distinct))
    return bool(np.allclose(multiples, whole, rtol=0, atol=1e-4))
