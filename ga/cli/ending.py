"""Moved to `ga.cli.options`."""

from ga.cli.options import conclude

__all__ = ["conclude"]
