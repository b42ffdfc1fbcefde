"""Gymnasium environments: everyday decisions, and tasks from the classifier-system literature.

Importing the package registers them, so ``gymnasium.make("envs:lcs/Woods1-v0")`` works.
`catalogue` lists them.
"""

from envs.battery import Battery
from envs.boolean import Multiplexer, Parity
from envs.corridor import Corridor
from envs.inventory import Inventory
from envs.maintenance import Maintenance
from envs.maze import Maze
from envs.registry import Entry, catalogue, register_all
from envs.rooms import Rooms
from envs.tmaze import TMaze

__all__ = [
    "Battery",
    "Corridor",
    "Entry",
    "Inventory",
    "Maintenance",
    "Maze",
    "Multiplexer",
    "Parity",
    "Rooms",
    "TMaze",
    "catalogue",
]

register_all()
