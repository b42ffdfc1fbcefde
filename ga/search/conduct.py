"""Moved to `ga.stopping`."""

from ga.stopping import RunOptions as Conduct

__all__ = ["Conduct"]
