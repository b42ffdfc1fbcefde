"""Goldberg's x² example: one generation by hand, then the simple GA to the end."""

import numpy as np

import ga
from ga.kernels.crossover import exchange

genome = ga.Coded([(0, 31)], bits=5)


def show(title, strings):
    values = genome.decode(strings)[:, 0]
    fitness = values**2
    print(f"{title}\nstring    x  fitness  expected copies")
    for string, x, f in zip(strings, values, fitness, strict=True):
        print(f"{''.join(map(str, string))}    {x:2.0f}  {f:7.0f}  {f / fitness.mean():15.2f}")
    print(f"sum          {fitness.sum():7.0f}\n")


strings = genome.encode([[13], [24], [8], [19]])
show("The first population", strings)

# In the book the wheel gives 1, 2, 0 and 1 copies, and the couples are cut after bits 4 and 2.
pool = strings[[0, 1, 1, 3]]
exchange(pool[0], pool[1], 4, 5)
exchange(pool[2], pool[3], 2, 5)
show("After selection and crossover", pool)

settings = ga.simple_ga(population_size=4, crossover_rate=1.0, mutation_rate=0.05)
result = ga.maximize(lambda x: x[0] ** 2, genome, x0=genome.decode(pool), target=31**2, seed=0, **settings)
print(f"The simple GA goes on to x = {result.x[0]:.0f} in {result.nit} more generations.")
print("The best fitness so far, by generation:", *np.rint(result.history.best).astype(int))
