"""`run_sweep`."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeAlias

from gymnasium.envs.registration import EnvSpec

from ga.support.checks import check_integer, check_number
from ga.support.files import PathLike
from lcs.agents.learning_agent import LearningAgent
from lcs.sweep.dispatch import Dispatcher, Job
from lcs.sweep.folder import Folder
from lcs.sweep.grid import Grid, lay_out
from lcs.sweep.leg import Leg, run_leg
from lcs.sweep.progress import progress_report
from lcs.sweep.results import SweepResult
from lcs.sweep.summary import RunResult
from lcs.training.environment import Recipe

MAX_EPISODES = 1_000_000
EnvName: TypeAlias = str | Recipe | EnvSpec
AgentKind: TypeAlias = str | type[LearningAgent]


def run_sweep(
    envs: EnvName | Sequence[EnvName],
    *,
    steps: int,
    agents: AgentKind | Sequence[AgentKind] = "ClassifierSystem",
    settings: Grid | None = None,
    env_args: Grid | None = None,
    seeds: int | Sequence[int] = 5,
    episodes: int = 100,
    folder: PathLike = "sweep",
    workers: int | str = 1,
    checkpoint_seconds: float = 2.0,
    callback: Callable[[RunResult], object] | None = None,
    progress_bar: bool = False,
) -> SweepResult:
    """Train and score an agent for every environment, kind of agent, setting and seed.

    Mistakes in the arguments are raised before any run starts. A run that fails is listed in the result's
    `failures`, and the others go on. Call again to finish a sweep that was stopped or had failures.

    Parameters
    ----------
    envs
        Gymnasium ids or `EnvSpec`s.
    steps
        Each run's budget. It is spent in full, whatever the environment's reward threshold.
    agents
        Classes such as `lcs.XCS`, or their names.
    settings, env_args
        Lists of values by name, for the agents and for `gymnasium.make`. Every combination is run.
        A list of such grids runs one after another.
    seeds
        How many, counting from 0, or a list of them.
    episodes
        How many fresh episodes score each agent.
    folder
        Where agents and scores are kept. Finished runs that it holds are not run again.
        If their environment has been edited since, the call is refused.
    workers
        A number of processes, -1 for one a core, or a Dask scheduler's address.
    checkpoint_seconds
        How long a worker trains before it hands a checkpoint back.
    callback
        Called with the `RunResult` of each run that ends in this call.
    """
    check_integer("episodes", episodes, 1, MAX_EPISODES)
    check_number("checkpoint_seconds", checkpoint_seconds, 0)
    if callback is not None and not callable(callback):
        raise ValueError(f"callback must be a function of a run's result, not {callback!r}")
    runs = lay_out(envs, env_args or {}, agents, settings or {}, seeds, steps)
    store = Folder(folder, episodes)
    store.check_unedited(runs)
    results = [RunResult(run.combination, run.seed, store.agent_file(run), store.score(run)) for run in runs]
    unfinished = [number for number, result in enumerate(results) if result.score is None]

    def job(number: int) -> Job:
        run = runs[number]
        return functools.partial(run_leg, run, store.checkpoint(run), checkpoint_seconds, episodes)

    def keep(number: int, leg: Leg) -> None:
        store.keep(runs[number], leg)
        report(number, leg)
        results[number] = replace(results[number], score=leg.score, error=leg.error)
        if leg.is_last and callback is not None:
            callback(results[number])

    with progress_report(runs, len(runs) - len(unfinished), enabled=progress_bar) as report:
        Dispatcher(unfinished, job, keep).complete(workers)
    return SweepResult(results)
