"""Gymnasium environments: everyday decisions, and tasks from the classifier-system literature.

Importing the package registers them, so ``gymnasium.make("envs:lcs/Woods1-v0")`` works.
`catalogue` lists them.
"""

from envs.battery import Battery
from envs.boolean import Multiplexer, Parity
from envs.inventory import Inventory
from envs.maintenance import Maintenance
from envs.maze import Corridor, Maze, TMaze
from envs.registry import Entry, catalogue, register_all
from envs.rooms import Rooms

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
