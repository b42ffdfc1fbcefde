"""Moved to `ga.methods`."""

from ga.methods import SearchSettings as Settings

__all__ = ["Settings"]
