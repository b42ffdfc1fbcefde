"""Moved to `ga.stopping`."""

from ga.stopping import SaveError, run

__all__ = ["SaveError", "run"]
