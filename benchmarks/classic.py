"""Set the results of SCS, ZCS and XCS beside the published ones.

    python benchmarks/classic.py [scs] [zcs] [xcs] [mazes] [cartpole] [--seeds N] [--mazes FOLDER]

Woods7 needs the folder that holds Woods7.txt. No figure here is a time.
"""

import argparse
import math
import tempfile
from pathlib import Path
from statistics import mean, median

import gymnasium
import numpy as np
from ga_tables import print_row

import lcs

# Goldberg's rules, with the address bits first.
PERFECT = "000###:0 001###:1 01#0##:0 01#1##:1 10##0#:0 10##1#:1 11###0:0 11###1:1 ######:0 ######:1"
HIERARCHY = "000###:0 01#0##:0 10##0#:0 11###0:0 ######:1 11###0:1 ######:0"


class Multiplexer:
    """Solved when 99.5% of 4,000 fixed questions get the right answer."""

    def __init__(self, bits):
        self.name, self.bits = f"multiplexer {bits}", bits
        address = self.make().unwrapped.address_bits
        self._questions = np.random.default_rng(0).integers(0, 2, (4_000, bits))
        selected = address + self._questions[:, :address] @ 2 ** np.arange(address)[::-1]
        self._answers = self._questions[np.arange(len(selected)), selected]

    def make(self):
        return gymnasium.make("envs:lcs/Multiplexer-v0", bits=self.bits)

    def is_solved(self, decide):
        hopeless = (decide(self._questions[:100]) != self._answers[:100]).sum() > 5  # saves time
        return not hopeless and (decide(self._questions) == self._answers).mean() >= 0.995


class Maze:
    """Solved when the greedy routes from all the cells are within 5% of the shortest."""

    def __init__(self, name):
        self.name = name
        self._maze = self.make().unwrapped

    def make(self):
        return gymnasium.make(f"envs:lcs/{self.name}-v0", max_episode_steps=50)

    def is_solved(self, decide):
        maze, steps = self._maze, 0
        moves = dict(zip(maze.cells, decide(np.array(list(map(maze.observe, maze.cells)))), strict=True))
        most = 1.05 * maze.mean_shortest_path * len(maze.cells)
        for cell in maze.cells:
            maze.reset(options={"start": cell})
            while steps <= most and maze.position in moves:
                maze.step(moves[maze.position])
                steps += 1
        return steps <= most


def greedy(agent):
    return lambda observations: agent.predict(observations)[0]


def learn_episodes(agent, count):
    last = agent.history.episodes + count
    return agent.learn(10**12, callback=lambda agent, _: agent.history.episodes < last)


def episodes_to_solve(task, seed, stride, most, **options):
    agent = lcs.XCS(task.make(), seed=seed, **options)
    while agent.history.episodes < most:
        if task.is_solved(greedy(learn_episodes(agent, stride))):
            return agent.history.episodes
    return math.inf


def report(what, published, figures, form, middle=mean):
    low, mid, high = (
        "unsolved" if x == math.inf else format(x, form)
        for x in (min(figures), middle(figures), max(figures))
    )
    print_row(what, published, f"{middle.__name__} {mid}", f"{low} to {high}")


def scs(seeds, _):
    def share_right(trials, **options):
        agents = (lcs.SCS(Multiplexer(6).make(), seed=seed, **options).learn(trials) for seed in seeds)
        return [agent.history.returns[-1_000:].mean() for agent in agents]

    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "rules.txt")
        for what, rules, bid, published in (
            ("perfect rules and two spoilers", PERFECT, "flat", "100%"),
            ("default hierarchy, flat bids", HIERARCHY, "flat", "94%"),
            ("default hierarchy, specific bids", HIERARCHY, "specific", "99.9%"),
        ):
            file.write_text(rules.replace(" ", "\n"))
            report(f"SCS, {what}", published, share_right(2_000, rules=file, bid=bid, ga_period=0), ".1%")
    for period, published in ((0, "85%"), (5_000, "92%"), (500, "95.5%"), (50, "75%")):
        what = f"GA every {period:,}" if period else "no GA"
        report(f"SCS, random rules, {what}", published, share_right(50_000, ga_period=period), ".1%")


def zcs(seeds, folder):
    code = np.array([[0, 0], [1, 0], [1, 1]], np.int8)  # Wilson's two bits for empty, rock and food
    woods = [("Woods1", "about 3", {"id": "envs:lcs/Woods1-v0"})]
    if folder is not None:
        woods.append(("Woods7", "about 5", {"id": "envs:lcs/Maze-v0", "layout": folder / "Woods7.txt"}))
    for name, published, recipe in woods:
        steps = []
        for seed in seeds:
            env = gymnasium.wrappers.TransformObservation(
                gymnasium.make(**recipe), lambda seen: code[seen].ravel(), gymnasium.spaces.MultiBinary(16)
            )
            agent = learn_episodes(lcs.ZCS(env, seed=seed, wildcard_rate=0.33), 10_000)
            steps.append(agent.history.lengths[-1_000:].mean())
        report(f"ZCS, {name}: steps to food after 10,000 problems", published, steps, ".2f")


def xcs(seeds, _):
    for bits, size, wildcards, stride, published in (
        (6, 400, 0.33, 250, "3,000–4,000"),
        (11, 800, 0.33, 500, "8,000–12,000"),
        (20, 2_000, 0.5, 1_000, "30,000–35,000"),
        (37, 5_000, 0.65, 10_000, "385,000"),
    ):
        paper = {"crossover": "two_point", "mutation_rate": 0.04, "wildcard_rate": wildcards}
        for what, options in (("published settings", paper), ("defaults", {})):
            task, most = Multiplexer(bits), 100 * stride
            trials = [
                episodes_to_solve(task, seed, stride, most, population_size=size, exploration=1, **options)
                for seed in seeds
            ]
            report(f"XCS, {task.name}, N {size:,}, {what}: trials", published, trials, ",.0f", median)


def mazes(seeds, _):
    for name, published in (("Maze5", "500–900"), ("Maze6", "500–900"), ("Woods14", "4,000–4,600")):
        for what, options in (("defaults", {}), ("random moves only", {"exploration": 1})):
            problems = [episodes_to_solve(Maze(name), seed, 100, 6_000, **options) for seed in seeds]
            report(f"XCS, {name}, {what}: problems to come within 5%", published, problems, ",.0f", median)


def cartpole(seeds, _):
    agents = (lcs.XCS("CartPole-v1", seed=seed).learn(50_000) for seed in seeds)
    returns = [lcs.evaluate(agent, episodes=20, seed=1).mean for agent in agents]
    report("XCS, CartPole-v1: return after 50,000 steps", "none", returns, ".0f")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (scs, zcs, xcs, mazes, cartpole)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--mazes", type=Path, help="the folder that holds Woods7.txt")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    print_row("What", "Reference", "Ours", f"Range over {arguments.seeds} seeds")
    print_row(*["---"] * 4)
    for part in arguments.parts or parts:
        parts[part](range(arguments.seeds), arguments.mazes)
