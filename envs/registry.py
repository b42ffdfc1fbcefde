"""The environments' ids: what each one builds, and a catalogue of them."""

import os
import sys
from dataclasses import dataclass
from typing import Any

import gymnasium
from gymnasium.wrappers import TimeLimit

from envs.checks import whole_number
from envs.classics import CLASSICS
from envs.corridor import Corridor
from envs.layout import read_layout
from envs.maze import Maze
from envs.tmaze import TMaze

CLASSIC_TIME_LIMIT = 100


@dataclass(frozen=True)
class Entry:
    """One environment of the catalogue.

    Attributes
    ----------
    id
        The id for `gymnasium.make`.
    description
        The task, in one line.
    arguments
        The names of the keyword arguments that it takes, besides ``render_mode``.
    credit
        Who published the task. Empty for a generic one.
    needs_memory
        Whether acting optimally takes memory. None when that depends on the user's map.
    """

    id: str
    description: str
    arguments: tuple[str, ...] = ()
    credit: str = ""
    needs_memory: bool | None = False


def catalogue() -> list[Entry]:
    """Return a record of each environment in the package."""
    return [entry for entry, _ in _registrations()]


def register_all() -> None:
    """Register every environment with Gymnasium."""
    for entry, how in _registrations():
        # The environments check their own actions and call order, more cheaply than these wrappers.
        gymnasium.register(entry.id, disable_env_checker=True, order_enforce=False, **how)


def make_classic(name: str, render_mode: str | None = None) -> Maze:
    """Build a published maze."""
    return Maze(CLASSICS[name].picture.split(), render_mode=render_mode)


def make_corridor(
    length: int = 20, time_limit: int | None = None, render_mode: str | None = None
) -> gymnasium.Env[Any, Any]:
    """Build a corridor. The default time limit is ``length**2``, about what a random walk takes."""
    corridor = Corridor(length, render_mode)
    return _limited(corridor, time_limit, default=corridor.length**2)


def make_maze(
    layout: str | os.PathLike[str] | None = None,
    wrap: bool = True,
    time_limit: int | None = None,
    render_mode: str | None = None,
) -> gymnasium.Env[Any, Any]:
    """Build a maze from a text file. The default time limit is ten steps for each empty cell."""
    if layout is None:
        raise ValueError("lcs/Maze-v0 needs layout=, the path of a text map")
    maze = Maze(read_layout(layout, wrap).rows, wrap, render_mode)
    return _limited(maze, time_limit, default=10 * len(maze.cells))


def make_t_maze(
    length: int = 10, time_limit: int | None = None, render_mode: str | None = None
) -> gymnasium.Env[Any, Any]:
    """Build a T-maze. The default time limit is four steps for each step of its length."""
    maze = TMaze(length, render_mode)
    return _limited(maze, time_limit, default=4 * maze.length)


def _limited(env: gymnasium.Env[Any, Any], time_limit: int | None, default: int) -> gymnasium.Env[Any, Any]:
    """Add a time limit that depends on the task's size, which a registration cannot express."""
    if time_limit is None:
        time_limit = max(CLASSIC_TIME_LIMIT, default)
    return TimeLimit(env, whole_number("time_limit", time_limit, 1, sys.maxsize))


def _registrations() -> list[tuple[Entry, dict[str, Any]]]:
    """Pair each entry with its arguments to `gymnasium.register`."""
    one_step = {"max_episode_steps": 1, "reward_threshold": 1.0}
    classic = {"entry_point": f"{__name__}:make_classic", "max_episode_steps": CLASSIC_TIME_LIMIT}
    return [
        (
            Entry("lcs/Inventory-v0", "Order stock for a random demand", ("lead_time", "demand")),
            {"entry_point": "envs.inventory:Inventory", "max_episode_steps": 120},
        ),
        (
            Entry("lcs/Maintenance-v0", "Service a press before it breaks down", ("breakdown_cost",)),
            {"entry_point": "envs.maintenance:Maintenance", "max_episode_steps": 250},
        ),
        (
            Entry("lcs/Rooms-v0", "Heat or cool each of several rooms", ("rooms",)),
            {"entry_point": "envs.rooms:Rooms", "max_episode_steps": 60},
        ),
        (
            Entry("lcs/Battery-v0", "Buy and sell electricity by the hour", ("capacity",)),
            {"entry_point": "envs.battery:Battery", "max_episode_steps": 7 * 24},
        ),
        (
            Entry(
                "lcs/TMaze-v0", "Turn the way that a sign pointed", ("length", "time_limit"), "Bakker", True
            ),
            {"entry_point": f"{__name__}:make_t_maze"},
        ),
        (
            Entry("lcs/Multiplexer-v0", "Name the data bit that the address bits select", ("bits",)),
            {"entry_point": "envs.boolean:Multiplexer", **one_step},
        ),
        (
            Entry("lcs/Parity-v0", "Say whether an odd number of bits are set", ("bits",)),
            {"entry_point": "envs.boolean:Parity", **one_step},
        ),
        (
            Entry("lcs/Corridor-v0", "Walk to the far end of a corridor", ("length", "time_limit")),
            {"entry_point": f"{__name__}:make_corridor"},
        ),
        *(
            (
                Entry(f"lcs/{name}-v0", maze.description, (), maze.credit, maze.needs_memory),
                {"kwargs": {"name": name}, **classic},
            )
            for name, maze in CLASSICS.items()
        ),
        (
            Entry("lcs/Maze-v0", "Your own text map", ("layout", "wrap", "time_limit"), needs_memory=None),
            {"entry_point": f"{__name__}:make_maze"},
        ),
    ]
