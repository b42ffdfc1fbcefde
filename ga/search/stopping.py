"""Moved to `ga.stopping`."""

from ga.stopping import Reason, Stopping

__all__ = ["Reason", "Stopping"]
