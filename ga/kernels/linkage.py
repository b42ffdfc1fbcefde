"""Groups of genes that belong together, and their passing from one member to another."""

from ga.arrays import Genes, Indices
from ga.support.compiled import kernel
from ga.support.rng import Rng, below


@kernel
def donate(members: Genes, leaves: Indices, groups: Indices, children: Genes, rng: Rng) -> None:
    """Give each child, a copy of its member, one group's genes from a random member that differs there.

    A child's row of `groups` is a stretch of `leaves`. A single bit needs no donor, and is flipped.
    """
    size = len(members)
    for row in range(size):
        child, group, first = children[row], leaves[groups[row, 0] : groups[row, 1]], below(rng, size)
        if len(group) == 1:
            child[group[0]] ^= 1
            continue
        for offset in range(size):
            donor, changed = members[(first + offset) % size], False
            for gene in group:
                changed |= child[gene] != donor[gene]
                child[gene] = donor[gene]
            if changed:
                break
