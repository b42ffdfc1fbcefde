"""Moved to `ga.stopping`."""

from ga.stopping import Interrupted, Result, conclude

__all__ = ["Interrupted", "Result", "conclude"]
