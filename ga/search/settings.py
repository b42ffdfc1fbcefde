"""Moved to `ga.algorithm`."""

from ga.algorithm import Settings

__all__ = ["Settings"]
