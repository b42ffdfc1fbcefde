"""Selection, crossover, mutation and survival, as users name them."""
