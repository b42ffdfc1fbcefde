"""The travelling salesman problem: `load` or build a `Problem`, then `solve` it."""

from ga.tsp.problem import Problem
from ga.tsp.solver import Route, solve
from ga.tsp.tables import load
from ga.tsp.tsplib import load_tour

__all__ = ["Problem", "Route", "load", "load_tour", "solve"]
