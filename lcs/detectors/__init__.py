"""Detectors: from an observation to a message."""
