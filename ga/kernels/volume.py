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
def _leaders(reaches: Singles, ray: int, alive: NDArray[np.int32]) -> tuple[int, int]:
    """Return the points that carry a ray furthest and next furthest."""
    first = second = alive[0]
    furthest = next_furthest = np.float32(-np.inf)
    for point in alive:
        reach = reaches[point, ray]
        if reach > furthest:
            second, next_furthest = first, furthest
            first, furthest = point, reach
        elif reach > next_furthest:
            second, next_furthest = point, reach
    return int(first), int(second)


@inlined_kernel
def _lead(reaches: Singles, ray: int, first: int, second: int, power: int) -> float:
    return float(max(reaches[first, ray], 0.0)) ** power - float(max(reaches[second, ray], 0.0)) ** power


@allocating_kernel
def _measure(depths: Singles, rays: Singles) -> tuple[Singles, NDArray[np.int32], NDArray[np.int32]]:
    """Return each point's reach along each ray, and each ray's two leaders. Its loops are vectorised."""
    count = rays.shape[1]
    reaches = np.full((len(depths), count), np.inf, np.float32)
    firsts, seconds = np.zeros(count, np.int32), np.zeros(count, np.int32)
    tops, nexts = np.full(count, -np.inf, np.float32), np.full(count, -np.inf, np.float32)
    for point in range(len(depths)):
        row, name = reaches[point], np.int32(point)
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
def thin(depths: Singles, rays: Singles, keep: int) -> NDArray[np.int32]:
    """Remove the point that contributes least until `keep` are left, at least 1, and return those.

    `depths` is (points, objectives): how far each lies below the reference point. `rays` is (objectives,
    rays): the reciprocals of each direction's parts. Among points that contribute nothing, the last goes.
    """
    reaches, firsts, seconds = _measure(depths, rays)
    alive, shares, power = np.arange(len(depths)).astype(np.int32), np.zeros(len(depths)), len(rays)
    leads = np.empty(len(firsts))
    for ray in range(len(firsts)):
        leads[ray] = _lead(reaches, ray, firsts[ray], seconds[ray], power)
        shares[firsts[ray]] += leads[ray]
    while len(alive) > keep:
        least = 0
        for place in range(len(alive)):
            least = place if shares[alive[place]] <= shares[alive[least]] else least
        removed = alive[least]
        for place in range(least, len(alive) - 1):
            alive[place] = alive[place + 1]
        alive = alive[:-1]
        for ray in range(len(firsts)):
            if (firsts[ray] == removed) | (seconds[ray] == removed):
                shares[firsts[ray]] -= leads[ray]
                firsts[ray], seconds[ray] = _leaders(reaches, ray, alive)
                leads[ray] = _lead(reaches, ray, firsts[ray], seconds[ray], power)
                shares[firsts[ray]] += leads[ray]
    return alive
