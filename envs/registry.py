"""The environments' ids: what each one builds, and a catalogue of them.

A sweep's runs are filed under a hash of the entry point. Moving one makes sweeps train their runs again.
"""

import inspect
import os
import sys
from dataclasses import dataclass
from typing import Any, NamedTuple

import gymnasium
from gymnasium.envs.registration import load_env_creator
from gymnasium.wrappers import TimeLimit

from envs.base import whole_number
from envs.maps import MapError, read_layout
from envs.maze import Corridor, Maze, TMaze

CLASSIC_TIME_LIMIT = 100

Env = gymnasium.Env[Any, Any]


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
    arguments: tuple[str, ...]
    credit: str
    needs_memory: bool | None


_CATALOGUE: list[Entry] = []


def catalogue() -> list[Entry]:
    """Return a record of each environment in the package."""
    return list(_CATALOGUE)


def register_all() -> None:
    """Register every environment with Gymnasium."""
    one_step: Any = {"max_episode_steps": 1, "reward_threshold": 1.0}
    _register("Inventory", "inventory:Inventory", "Order stock for a random demand", max_episode_steps=120)
    _register(
        "Maintenance",
        "maintenance:Maintenance",
        "Service a press before it breaks down",
        max_episode_steps=250,
    )
    _register("Rooms", "rooms:Rooms", "Heat or cool each of several rooms", max_episode_steps=60)
    _register("Battery", "battery:Battery", "Buy and sell electricity by the hour", max_episode_steps=7 * 24)
    _register(
        "TMaze", "registry:make_t_maze", "Turn the way that a sign pointed", "Bakker", needs_memory=True
    )
    _register(
        "Multiplexer", "boolean:Multiplexer", "Name the data bit that the address bits select", **one_step
    )
    _register("Parity", "boolean:Parity", "Say whether an odd number of bits are set", **one_step)
    _register("Corridor", "registry:make_corridor", "Walk to the far end of a corridor")
    for name, maze in CLASSICS.items():
        _register(
            name,
            "registry:make_classic",
            maze.description,
            maze.credit,
            maze.needs_memory,
            kwargs={"name": name},
            max_episode_steps=CLASSIC_TIME_LIMIT,
        )
    _register("Maze", "registry:make_maze", "Your own text map", needs_memory=None)


def _register(
    name: str,
    creator: str,
    description: str,
    credit: str = "",
    needs_memory: bool | None = False,
    **options: Any,
) -> None:
    env_id = f"lcs/{name}-v0"
    entry_point = f"envs.{creator}"
    # The environments check their own actions and call order, more cheaply than these wrappers.
    gymnasium.register(env_id, entry_point, disable_env_checker=True, order_enforce=False, **options)
    parameters = inspect.signature(load_env_creator(entry_point)).parameters
    arguments = tuple(each for each in parameters if each not in ("name", "render_mode"))
    _CATALOGUE.append(Entry(env_id, description, arguments, credit, needs_memory))


def make_classic(name: str, render_mode: str | None = None) -> Maze:
    """Build a published maze."""
    return Maze(CLASSICS[name].picture.split(), render_mode=render_mode)


def make_corridor(length: int = 20, time_limit: int | None = None, render_mode: str | None = None) -> Env:
    """Build a corridor. The default time limit is ``length**2``, about what a random walk takes."""
    corridor = Corridor(length, render_mode)
    return _limited(corridor, time_limit, default=corridor.length**2)


def make_maze(
    layout: str | os.PathLike[str] = "",
    wrap: bool = True,
    time_limit: int | None = None,
    render_mode: str | None = None,
) -> Env:
    """Build a maze from a text file. The default time limit is ten steps for each empty cell."""
    rows = read_layout(layout)
    try:
        maze = Maze(list(rows.values()), wrap, render_mode)
    except MapError as error:
        line = "" if error.row is None else f", line {list(rows)[error.row]}"
        raise ValueError(f"{layout}{line}: {error.cause}") from None
    return _limited(maze, time_limit, default=10 * len(maze.cells))


def make_t_maze(length: int = 10, time_limit: int | None = None, render_mode: str | None = None) -> Env:
    """Build a T-maze. The default time limit is four steps for each step of its length."""
    maze = TMaze(length, render_mode)
    return _limited(maze, time_limit, default=4 * maze.length)


def _limited(env: Env, time_limit: int | None, default: int) -> Env:
    """Add a time limit that depends on the task's size, which a registration cannot express."""
    if time_limit is None:
        time_limit = max(CLASSIC_TIME_LIMIT, default)
    return TimeLimit(env, whole_number("time_limit", time_limit, 1, sys.maxsize))


class ClassicMaze(NamedTuple):
    """A published maze, redrawn from its authors' figure.

    It needs memory when cells that look alike call for different moves.
    """

    description: str
    credit: str
    picture: str
    needs_memory: bool = False


CLASSICS = {
    "Woods1": ClassicMaze(
        "A block of rocks and food in a field that wraps around",
        "Wilson",
        """
            .....
            .##F.
            .###.
            .###.
            .....
        """,
    ),
    "Woods14": ClassicMaze(
        "One winding path of 18 steps",
        "Cliff and Ross",
        """
            #############
            ##...####.##.
            #.###.##.#.#.
            #.###.#.###.#
            #F###.##.####
            ######..#####
        """,
    ),
    "Maze4": ClassicMaze(
        "A walled 8 × 8 maze with scattered obstacles",
        "Lanzi",
        """
            ########
            #..#..F#
            ##..#..#
            ##.#..##
            #......#
            ##.#...#
            #....#.#
            ########
        """,
    ),
    "Maze5": ClassicMaze(
        "A walled 9 × 9 maze with scattered obstacles",
        "Lanzi",
        """
            #########
            #......F#
            #..#.##.#
            #.#.....#
            #...##..#
            #.#.#..##
            #.#..#..#
            #.....#.#
            #########
        """,
    ),
    "Maze6": ClassicMaze(
        "Maze5 with the food in a niche",
        "Lanzi",
        """
            #########
            #.....#F#
            #..#.##.#
            #.#.....#
            #...##..#
            #.#.#..##
            #.#.....#
            #.....#.#
            #########
        """,
    ),
    "Maze7": ClassicMaze(
        "Two passages that look alike and lead opposite ways",
        "Lanzi",
        """
            #####
            #...#
            #.#.#
            #.#.#
            #.#.#
            #F###
            #####
        """,
        needs_memory=True,
    ),
    "Maze10": ClassicMaze(
        "Four dead ends that look alike, one with food",
        "Lanzi",
        """
            #########
            #.......#
            #.#.#.#.#
            #.#.#.#.#
            #.#.#F#.#
            #########
        """,
        needs_memory=True,
    ),
    "MazeF4": ClassicMaze(
        "Two passages that look alike, one with food",
        "Stolzmann",
        """
            #######
            #....F#
            #.#####
            #....##
            #.#####
            #######
        """,
        needs_memory=True,
    ),
    "Woods101": ClassicMaze(
        "Two cells that look alike, on either side of the food",
        "McCallum",
        """
            #######
            #.....#
            #.#.#.#
            #.#F#.#
            #######
        """,
        needs_memory=True,
    ),
    "Woods101half": ClassicMaze(
        "Woods101½: four cells that look alike, in two rooms",
        "Cliff and Ross; Lanzi and Wilson",
        """
            #######
            #.#F#.#
            #.#.#.#
            ##.#.##
            #.#.#.#
            #######
            #.#.#.#
            ##.#.##
            #.#.#.#
            #.#F#.#
            #######
        """,
        needs_memory=True,
    ),
    "Woods102": ClassicMaze(
        "Two mirrored rooms whose cells look alike",
        "Cliff and Ross; Lanzi and Wilson",
        """
            #######
            #.#F#.#
            #.#.#.#
            #.....#
            #.#.#.#
            #######
            #.#.#.#
            #.....#
            #.#.#.#
            #.#F#.#
            #######
        """,
        needs_memory=True,
    ),
}
