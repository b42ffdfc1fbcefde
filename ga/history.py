"""Moved to `ga.population`."""

from ga.population import History

__all__ = ["History"]
