"""Moved to `ga.cli.options`."""

from ga.cli.options import Selection, Survival, flag, read_operator, read_operators

__all__ = ["Selection", "Survival", "flag", "read_operator", "read_operators"]
