"""The published mazes against their known optima."""

from collections import defaultdict
from functools import cache
from pathlib import Path

import gymnasium
import pytest

import envs
from envs.registry import CLASSICS

MAPS = Path(__file__).resolve().parents[3] / "shared" / "mazes"
needs_maps = pytest.mark.skipif(not MAPS.is_dir(), reason="the folder of published maps is absent")

OPTIMA = {
    "Woods1": 1.6875,
    "Woods14": 9.5,
    "Maze4": 3.5,
    "Maze5": 4.611,
    "Maze6": 5.194,
    "Maze7": 4.333,
    "Maze10": 5.056,
    "MazeF4": 4.5,
    "Woods101": 2.9,
    "Woods101half": 3.1,
    "Woods102": 3.231,
}


def optimum_with_memory(maze, horizon=20):
    """Return the least mean steps of an agent that remembers everything but sees only its neighbours."""

    @cache
    def move(cell, action):
        maze.reset(options={"start": cell})
        fed = maze.step(action)[2]
        return None if fed else maze.position

    def total(cells, steps_left):
        alike = defaultdict(list)
        for cell in filter(None, cells):
            alike[maze.observe(cell).tobytes()].append(cell)
        return sum(best(tuple(sorted(group)), steps_left) for group in alike.values())

    @cache
    def best(cells, steps_left):
        if not steps_left:
            return float("inf")
        outcomes = {tuple(move(cell, action) for cell in cells) for action in range(8)}
        return len(cells) + min(total(outcome, steps_left - 1) for outcome in outcomes)

    return total(maze.cells, horizon) / len(maze.cells)


@pytest.mark.parametrize("name", CLASSICS)
def test_optimum_is_the_shortest_path_unless_memory_is_needed(name):
    maze = gymnasium.make(f"lcs/{name}-v0").unwrapped
    (entry,) = (entry for entry in envs.catalogue() if entry.id == maze.spec.id)
    optimum = optimum_with_memory(maze)
    assert optimum == pytest.approx(OPTIMA[name], abs=5e-4)
    if entry.needs_memory:
        assert maze.mean_shortest_path < optimum
    else:
        assert maze.mean_shortest_path == optimum
    assert entry.credit


@needs_maps
@pytest.mark.parametrize("name", CLASSICS)
def test_built_in_maze_equals_the_published_map(name):
    published = gymnasium.make("lcs/Maze-v0", layout=MAPS / f"{name}.txt")
    assert gymnasium.make(f"lcs/{name}-v0").unwrapped.grid == published.unwrapped.grid


@needs_maps
@pytest.mark.parametrize(("name", "kinds", "steps"), [("Woods2", 5, 1.6875), ("Woods7", 3, 2.184)])
def test_large_woods_load_by_path(name, kinds, steps):
    maze = gymnasium.make("lcs/Maze-v0", layout=MAPS / f"{name}.txt").unwrapped
    assert maze.observation_space.nvec.tolist() == [kinds] * 8
    assert maze.mean_shortest_path == pytest.approx(steps, abs=5e-4)
