"""The tasks on which the default agent is measured, table by table, with their budgets and goals."""

import importlib
import sys
from functools import partial

import gymnasium
import numpy as np
import orchard
from gymnasium.envs.toy_text.frozen_lake import generate_random_map
from scoring import MAX_STEPS, Baseline, Task

import envs

AUTO = {"memory": "auto"}
BEST = Baseline("best known policy", lambda env: env.best_policy())
RANDOM = Baseline("random play", lambda env: "random")

ONE_BIT = {"Woods101": 2.9, "Maze7": 4.333, "MazeF4": 4.5}
TWO_BITS = {"Woods101half": 3.1, "Woods102": 3.231, "Maze10": 5.056}
OPTIMA = {"Woods1": 1.6875, "Woods14": 9.5, "Maze4": 3.5, "Maze5": 4.611, "Maze6": 5.194} | ONE_BIT | TWO_BITS


def maker(name, **arguments):
    def make():
        return gymnasium.make(name, **arguments)

    return make


def standard(name, steps, goal=None, episodes=100, **more):
    return Task(name.rpartition(":")[2], maker(name), steps, goal, episodes, **more)


def multiplexer(bits, steps, goal):
    return Task(f"Multiplexer-{bits}", maker("envs:lcs/Multiplexer-v0", bits=bits), steps, goal, 20_000)


def maze(name, steps, slack, **options):
    title, optimum = f"{name}-auto" if options == AUTO else name, OPTIMA[name]
    make, goal = maker(f"envs:lcs/{name}-v0"), optimum * (1 + slack)
    return Task(title, make, steps, goal, 0, options, published=f"optimum {optimum:.4g}", counts_steps=True)


def robot(name, steps, goal=None, published=""):
    return standard(name, steps, goal, 50, baseline=RANDOM, published=published)


def popgym(name, steps, goal=None):
    return standard(f"popgym:popgym-{name}-v0", steps, goal, 200, options=AUTO, baseline=RANDOM)


def minigrid(name, steps, goal=None, version=0):
    options = {"keys": ["image", "direction"]}
    return standard(f"minigrid:MiniGrid-{name}-v{version}", steps, goal, options=options)


def minatar(name, goal):
    def make():
        if f"MinAtar/{name}-v1" not in gymnasium.registry:
            importlib.import_module("minatar.gym").register_envs()
        return gymnasium.make(f"MinAtar/{name}-v1", max_episode_steps=MAX_STEPS)  # sticky by default

    return Task(name, make, 1_000_000, goal, 50, baseline=RANDOM)


def lake(size, number):
    make = maker("FrozenLake-v1", desc=generate_random_map(size, seed=number), is_slippery=False)
    return Task(f"Lake-{size}-{number}", make, 100_000, 1, 1, published="optimum 1")


def everyday(folder, title, steps, *, against=None, arguments=None, **more):
    """Return a list of the task of that name in the folder's everyday.py; empty without a folder."""

    def module():
        if str(folder) not in sys.path:
            sys.path.append(str(folder))
        return importlib.import_module("everyday")

    def make():
        module()
        return gymnasium.make(f"{title.partition('-')[0]}-v0", **arguments or {})

    if against:
        more["baseline"] = Baseline(against[0], lambda env: getattr(module(), against[1]))
    return [Task(title, make, steps, **more)] if folder else []


SUITE = [
    standard("CartPole-v1", 50_000, 475),
    standard("MountainCar-v0", 200_000, -110),
    standard("Acrobot-v1", 200_000, -95),
    standard("LunarLander-v3", 600_000, 200),
    standard("Pendulum-v1", 200_000, -200, 200),
    standard("MountainCarContinuous-v0", 200_000, 90),
    standard("FrozenLake-v1", 100_000, 0.70, 3_000),
    standard("FrozenLake8x8-v1", 400_000, 0.85, 3_000),
    standard("CliffWalking-v1", 30_000, -13, 5),
    standard("Taxi-v4", 200_000, 7.5, 2_000),
    standard("Blackjack-v1", 300_000, -0.06, 100_000),
    multiplexer(6, 2_000, 0.999),
    multiplexer(11, 6_000, 0.999),
    multiplexer(20, 25_000, 0.999),
    multiplexer(37, 190_000, 0.995),
    multiplexer(70, 1_000_000, 0.995),
    *(maze(name, 30_000, 0.02) for name in ("Woods1", "Woods14", "Maze4", "Maze5", "Maze6")),
    *(maze(name, 300_000, 0.02, memory=1) for name in ONE_BIT),
    *(maze(name, 500_000, 0.05, memory=2) for name in TWO_BITS),
]

# No two of its empty cells look alike, so its shortest paths are the optimum.
_NEW_MAZE = [
    "###########",
    "#.....#..##",
    "#.#.###...#",
    "#..#...##F#",
    "####......#",
    "##......#.#",
    "#...##...##",
    "#..#...#..#",
    "###########",
]


def _new_maze():
    return gymnasium.wrappers.TimeLimit(envs.Maze(_NEW_MAZE), 100)


def _rescaled_acrobot():
    scale, offset = np.array([1e-3, 50, 7, 1e4, 0.02, 300]), np.array([5, -900, 0, 1e6, -3, 40])
    space = gymnasium.spaces.Box(-np.inf, np.inf, (6,), np.float64)
    env = gymnasium.wrappers.TransformReward(gymnasium.make("Acrobot-v1"), lambda reward: reward / 1_000)
    return gymnasium.wrappers.TransformObservation(env, lambda seen: seen * scale + offset, space)


VARIANTS = [
    minigrid("DistShift2", 100_000, 0.9),
    minigrid("DoorKey-6x6", 100_000, 0.9),
    Task(
        "new-maze", _new_maze, 30_000, _new_maze().unwrapped.mean_shortest_path * 1.02, 0, counts_steps=True
    ),
    Task("rescaled-Acrobot", _rescaled_acrobot, 200_000, -0.095),
]

EXAMPLES = [
    standard("envs:lcs/Inventory-v0", 300_000, episodes=300, baseline=BEST),
    standard("envs:lcs/Maintenance-v0", 200_000, episodes=300, baseline=BEST),
    standard("envs:lcs/Rooms-v0", 200_000, episodes=300, baseline=BEST),
    Task("Rooms-8", maker("envs:lcs/Rooms-v0", rooms=8), 200_000, episodes=300, baseline=BEST),
    standard("envs:lcs/Battery-v0", 300_000, episodes=300, baseline=BEST),
    standard("envs:lcs/TMaze-v0", 100_000, baseline=BEST, options=AUTO),
]

# These play no part in choosing the defaults.
UNSEEN = [
    robot("Walker2d-v5", 1_000_000),
    standard("LunarLanderContinuous-v3", 600_000, baseline=RANDOM),
    robot("Pusher-v5", 300_000),
    popgym("PositionOnlyPendulumEasy", 300_000),
    Task(
        "Orchard",
        lambda: gymnasium.wrappers.TimeLimit(orchard.Orchard(), 300),
        300_000,
        baseline=Baseline("scripted policy", lambda env: orchard.plan),
    ),
    minigrid("Unlock", 500_000),
]


def effectors(folder):
    near, lqr = partial(everyday, folder, episodes=300), ("LQR", "lqr")
    return [
        *near("Inventory", 300_000, against=("base stock", "base_stock"), slack=0.02),
        *near("Zones", 200_000, against=("dead band", "dead_band"), slack=0.02),
        *near("Drone-1", 200_000, against=lqr, slack=0.1, arguments={"dims": 1}),
        *near("Drone-3", 500_000, against=lqr, slack=0.2, arguments={"dims": 3}),
        robot("InvertedDoublePendulum-v5", 300_000, 9_000, "PPO 9,231 at 1M steps (Tianshou)"),
        robot("Reacher-v5", 300_000, -5, "PPO -4.1 at 1M steps (Tianshou)"),
        robot("Swimmer-v5", 1_000_000, 300, "PPO 282 at 1M steps (RL Zoo)"),
        robot("BipedalWalker-v3", 1_000_000, 280, "PPO 288 at 5M steps (RL Zoo)"),
        robot("Hopper-v5", 1_000_000, 2_400, "PPO 2,410 at 1M steps (RL Zoo)"),
        robot("HalfCheetah-v5", 1_000_000, 3_000, "PPO 1,443 (CleanRL) and 5,819 (RL Zoo)"),
    ]


def memory(folder):
    blind = partial(everyday, folder, options=AUTO)
    return [
        *blind("TMaze-50", 500_000, goal=3.9, published="optimum 4", arguments={"length": 50}),
        *blind("BlindCartPole", 100_000, goal=475, published="optimum 500"),
        *(maze(name, 500_000, 0.05, **AUTO) for name in ONE_BIT | TWO_BITS),
        popgym("RepeatFirstEasy", 200_000, 0.99),
        popgym("RepeatPreviousHard", 500_000, 0.95),
        popgym("NoisyPositionOnlyCartPoleEasy", 1_000_000, 0.9),
        popgym("CountRecallEasy", 1_000_000, 0.6),
    ]


def grids(folder):
    games = {"Asterix": 35, "Breakout": 60, "Freeway": 60, "Seaquest": 40, "SpaceInvaders": 130}
    corridor = maker("envs:lcs/Corridor-v0", length=1_000)
    return [
        *(minatar(name, goal) for name, goal in games.items()),
        minigrid("LavaCrossingS9N1", 500_000, 0.9),
        minigrid("DoorKey-8x8", 500_000, 0.9),
        minigrid("MultiRoom-N4-S5", 1_000_000, 0.5),  # it has six rooms, despite its name
        minigrid("MultiRoom-N4-S5", 1_000_000, 0.5, version=1),
        *(lake(size, number) for size in (7, 12, 16) for number in (1, 2, 3)),
        *everyday(folder, "DeepSea", 300_000, goal=0.98, episodes=1, published="optimum 0.99"),
        Task("Corridor-1000", corridor, 1_000_000, 999, 1, published="optimum 999", counts_steps=True),
        *everyday(folder, "Merge", 300_000, baseline=RANDOM, slack=-0.5),
        multiplexer(135, 2_000_000, 0.99),
    ]


def tables(folder):
    """Return each table's tasks. `folder` holds everyday.py, whose tasks are left out if it is None."""
    return {
        "suite": SUITE,
        "variants": VARIANTS,
        "examples": EXAMPLES,
        "effectors": effectors(folder),
        "memory": memory(folder),
        "grids": grids(folder),
        "unseen": UNSEEN,
    }
