"""Thinning a front while keeping as much as possible of the volume that it dominates.

Rays leave the reference point in evenly spread directions, and each reaches as far as the points dominate.
The volume is in proportion to the sum of each reach to the power of the number of objectives. So a point
contributes what the rays that it carries furthest would lose without it.
"""

import numpy as np
from numpy.typing import NDArray

from ga.support.compiled import allocating_kernel, inlined_kernel

Singles = NDArray[np.float32]


@inlined_kernel
def _runner_up(reaches: Singles, ray: int, first: int, alive: NDArray[np.int32]) -> int:
    """Return the point, other than the first, that carries a ray furthest."""
    second, furthest = first, np.float32(-np.inf)
    for point in alive:
        reach = reaches[point, ray]
        if reach > furthest and point != first:
            second, furthest = point, reach
    return int(second)


@inlined_kernel
def _lead(reaches: Singles, ray: int, first: int, second: int, power: int) -> float:
    return float(max(reaches[first, ray], 0.0)) ** power - float(max(reaches[second, ray], 0.0)) ** power


@allocating_kernel
def _measure(depths: Singles, rays: Singles) -> tuple[Singles, NDArray[np.int32], NDArray[np.int32]]:
    """Return each point's reach along each ray, and each ray's two leaders. Its loops are vectorised."""
    count = rays.shape[1]
    reaches = np.empty((len(depths), count), np.float32)
    firsts, seconds = np.zeros(count, np.int32), np.zeros(count, np.int32)
    tops, nexts = np.full(count, -np.inf, np.float32), np.full(count, -np.inf, np.float32)
    for point in range(len(depths)):
        row, name = reaches[point], np.int32(point)
        for ray in range(count):
            row[ray] = np.inf
        for objective in range(len(rays)):
            depth, slopes = depths[point, objective], rays[objective]
            for ray in range(count):
                row[ray] = min(row[ray], depth * slopes[ray])
        for ray in range(count):
            reach, top, after, first, second = row[ray], tops[ray], nexts[ray], firsts[ray], seconds[ray]
            seconds[ray] = first if reach > top else name if reach > after else second
            firsts[ray] = name if reach > top else first
            tops[ray], nexts[ray] = max(reach, top), max(min(reach, top), after)
    return reaches, firsts, seconds


@allocating_kernel
def thin(depths: Singles, rays: Singles, keep: int, exempt: int) -> NDArray[np.int32]:
    """Remove the point that contributes least until `keep` are left, and return those.

    `depths` is (points, objectives): how far each lies below the reference point. `rays` is (objectives,
    rays): the reciprocals of each direction's parts. Among points that contribute nothing, the last goes.
    The first `exempt` stay, and `keep` is more than that.

    A removal only adds to what the others contribute. So a point's share is brought up to date only when it
    seems the least.
    """
    reaches, firsts, seconds = _measure(depths, rays)
    alive, shares, power = np.arange(len(depths)).astype(np.int32), np.zeros(len(depths)), len(rays)
    gone, leads = np.zeros(len(depths), np.bool_), np.empty(len(firsts))
    heads, links = np.full(len(depths), -1), np.empty(len(firsts), np.int64)  # a list of each point's rays
    for ray, first in enumerate(firsts):
        leads[ray] = _lead(reaches, ray, first, seconds[ray], power)
        shares[first] += leads[ray]
        links[ray], heads[first] = heads[first], ray
    while len(alive) > keep:
        least, lowest = exempt, np.inf
        for place in range(exempt, len(alive)):
            if shares[alive[place]] <= lowest:
                least, lowest = place, shares[alive[place]]
        point = alive[least]
        ray = heads[point]
        while ray >= 0:
            if gone[seconds[ray]]:
                seconds[ray] = _runner_up(reaches, ray, point, alive)
                lead = _lead(reaches, ray, point, seconds[ray], power)
                shares[point], leads[ray] = shares[point] + lead - leads[ray], lead
            ray = links[ray]
        if shares[point] > lowest:
            continue
        gone[point], ray = True, heads[point]
        while ray >= 0:  # its rays pass to their runners-up
            heir, following = seconds[ray], links[ray]
            links[ray], heads[heir], seconds[ray], leads[ray] = heads[heir], ray, point, 0.0
            ray = following
        for place in range(least, len(alive) - 1):
            alive[place] = alive[place + 1]
        alive = alive[:-1]
    return alive
