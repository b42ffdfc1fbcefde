"""Taking out of a policy's body all that its rules do not need, so that it holds no trace of the data."""

from dataclasses import replace
from typing import Any

import numpy as np

from lcs.arrays import Genes
from lcs.detectors.features import Feature
from lcs.policy import Policy
from lcs.population.store import all_but, pack, unpack


def trimmed(policy: Policy) -> Policy:
    """Keep only the thresholds that a rule tests, and the bred detectors. The policy acts as before."""
    body, conditions = policy.body, policy.conditions.copy()
    tested = tested_fields(policy)
    fields = [_trimmed(field, conditions[:, place]) for place, field in enumerate(body.fields)]
    observed, first_bred = len(body.detectors.features), len(fields) - len(body.detectors.bred)
    bred = [place for place in range(first_bred, len(fields)) if tested[place]]
    detectors = replace(body.detectors, features=(*fields[:observed],), bred=(*(fields[p] for p in bred),))
    conditions = np.ascontiguousarray(conditions[:, [*range(first_bred), *bred]])
    return replace(policy, body=replace(body, detectors=detectors), conditions=conditions)


def tested_fields(policy: Policy) -> Any:
    """Say, for each field, whether any rule tests it."""
    return (policy.conditions != np.array([field.size - 1 for field in policy.fields])).any(axis=0)


def _trimmed(feature: Feature, genes: Genes) -> Feature:
    """Merge the levels that no gene tells apart, and change the genes to suit, in place."""
    if feature.thresholds is None:
        return feature
    ends = {gene: unpack(gene) for gene in set(genes.tolist())}
    left_out = {gene: level for gene in ends if (level := feature.left_out(*ends[gene])) is not None}
    ends |= {gene: (level, level) for gene, level in left_out.items()}
    edges = sorted({0, feature.size, *(edge for low, high in ends.values() for edge in (low, high + 1))})
    size, moved = len(edges) - 1, {}
    for gene, (low, high) in ends.items():
        low, high = edges.index(low), edges.index(high + 1) - 1
        moved[gene] = all_but(low, size) if gene in left_out else pack(low, high)
    genes[:] = [moved[gene] for gene in genes.tolist()]
    cuts = tuple(feature.thresholds[edge - 1] for edge in edges[1:-1])
    plain = replace(feature, size=size, thresholds=cuts, values=(), value_names=())
    named = [low for low, high in ends.values() if low == high]
    if feature.ordered or not (cuts and named and feature.values):
        return plain
    nearest = [min(named, key=lambda level: abs(level - edge)) for edge in edges[:-1]]
    spans = [f"under {cuts[0]:.7g}", *map("between {:.7g} and {:.7g}".format, cuts, cuts[1:])]
    names = (
        feature.label(edge) if edge in named else span
        for edge, span in zip(edges, [*spans, f"over {cuts[-1]:.7g}"], strict=False)
    )
    return replace(plain, values=tuple(feature.values[level] for level in nearest), value_names=tuple(names))
