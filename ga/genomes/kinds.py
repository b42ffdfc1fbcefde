"""Moved to `ga.genomes`."""

from ga.genomes import Permutation

__all__ = ["Permutation"]
