"""A first tour: from a random node, on to a near one that is still unvisited."""

from ga.support.compiled import inlined_kernel, kernel
from ga.support.rng import Rng, below, uniform
from ga.tsp.neighbours import Neighbours
from ga.tsp.network import FORBIDDEN, NOBODY, Network, cost
from ga.tsp.tours import Tour, beyond

_PASS_OVER = 0.7  # the chance of passing over a near node, which makes the first tours differ


@kernel
def construct(network: Network, neighbours: Neighbours, tour: Tour, rng: Rng) -> None:
    """Write a tour that keeps every fixed edge."""
    nodes = len(tour.order)
    for node in range(nodes):
        tour.order[node] = tour.position[node] = node
    node = below(rng, nodes)
    while network.fixed[node, 1] != NOBODY:
        node = (node + 1) % nodes
    previous = NOBODY
    for visited in range(nodes):  # the unvisited nodes stay behind the visited ones in `order`
        displaced, vacated = tour.order[visited], tour.position[node]
        tour.order[vacated], tour.position[displaced] = displaced, vacated
        tour.order[visited], tour.position[node] = node, visited
        node, previous = beyond(network.fixed, node, previous), node
        if node == NOBODY:
            node, previous = _near(network, neighbours, tour, visited, rng), NOBODY


@inlined_kernel
def _near(network: Network, neighbours: Neighbours, tour: Tour, last: int, rng: Rng) -> int:
    """Choose a node to follow position `last`, among those not inside a run of fixed edges."""
    node, chosen = tour.order[last], NOBODY
    for rank in range(neighbours.nodes.shape[1]):
        other = neighbours.nodes[node, rank]
        free = tour.position[other] > last and network.fixed[other, 1] == NOBODY
        if free and neighbours.costs[node, rank] < FORBIDDEN:
            chosen = other
            if uniform(rng) >= _PASS_OVER:
                break
    if chosen != NOBODY:
        return chosen
    cheapest = FORBIDDEN
    for other in tour.order[last + 1 :]:
        price = cost(network, node, other)
        if price < cheapest and network.fixed[other, 1] == NOBODY:
            chosen, cheapest = other, price
    return chosen
