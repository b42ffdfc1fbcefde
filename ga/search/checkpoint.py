"""Moved to `ga.checkpoint`."""

from ga.checkpoint import check_identity, read_history

__all__ = ["check_identity", "read_history"]
