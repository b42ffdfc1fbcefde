"""Moved to `ga.variation`."""

from ga.variation import PMX, Crossover, Cycle, Order

__all__ = ["PMX", "Crossover", "Cycle", "Order"]
