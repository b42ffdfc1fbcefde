"""Moved to `ga.stopping`."""

from ga.stopping import Conduct

__all__ = ["Conduct"]
