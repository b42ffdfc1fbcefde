"""Moved to `ga.optimize`."""

from ga.optimize import minimize

__all__ = ["minimize"]
