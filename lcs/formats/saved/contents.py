"""The arrays of a file, and a policy as a record with arrays of its own."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ga.support.archive import Archive
from lcs.auction.decision import Pooling
from lcs.message_list import Body
from lcs.policy import Policy

Arrays = dict[str, NDArray[Any]]


class Amended(Archive):
    """An archive with another header, and some arrays added. A name among these stands for that array."""

    def __init__(
        self, archive: Archive, header: dict[str, Any], added: Mapping[str, NDArray[Any] | str]
    ) -> None:
        self._archive, self.header, self._added = archive, header, added

    def array(self, name: str, dtype: Any, shape: tuple[int | None, ...]) -> NDArray[Any]:
        found = self._added.get(name, name)
        return self._archive.array(found, dtype, shape) if isinstance(found, str) else found


def write_policy(policy: Policy, prefix: str, arrays: Arrays) -> dict[str, Any]:
    """Add a policy's arrays to `arrays`, and return its record for the header."""
    arrays[f"{prefix}.conditions"] = policy.conditions.astype(np.uint32)
    arrays[f"{prefix}.offers"] = policy.offers.astype(np.uint32)
    arrays[f"{prefix}.numbers"] = np.array(
        [policy.bids, policy.weights, *policy.statistics.values()], np.float64
    )
    return {
        "body": policy.body.to_json(),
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
        body=Body.from_json(record["body"]),
        pooling=Pooling[record["pooling"]],
        conditions=archive.array(f"{prefix}.conditions", np.uint32, (None, None)),
        offers=archive.array(f"{prefix}.offers", np.uint32, (None, None)),
        bids=bids,
        weights=weights,
        statistics=dict(zip(map(str, record["statistics"]), statistics, strict=True)),
        needs_mask=bool(record["needs_mask"]),
    )
