"""Sweeps: every combination of environments, agents and settings, trained and scored once for each seed.

Jobs are handed to the workers, and what they return is kept in the sweep's folder.
Only the client touches the folder. A run's files are named after its combination's key and its seed, so
sweeps can share a folder, and then share their common runs.
"""

import functools
import itertools
import json
import re
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import asdict, make_dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from gymnasium.envs.registration import EnvSpec

from ga.support.archive import read_archive
from ga.support.checks import check_integer, check_number
from ga.support.files import PathLike, check_writable, replacing
from ga.support.parallel import worker_pool
from ga.support.terminal import Status, watching
from lcs.formats.saved import FORMAT
from lcs.learning_agent import LearningAgent
from lcs.loading import load
from lcs.sweep.grid import MAX_RUNS, Combination, Grid, check_size, combinations, listed
from lcs.sweep.job import JobResult, Recording, Score, replay, run_job
from lcs.sweep.results import RunResult, SweepResult
from lcs.training.environment import Recipe
from lcs.training.evaluation import evaluate

EnvName = str | Recipe | EnvSpec
AgentChoice = str | type[LearningAgent]


def run_sweep(
    envs: EnvName | Sequence[EnvName],
    *,
    steps: int,
    agents: AgentChoice | Sequence[AgentChoice] = "ClassifierSystem",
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
    check_integer("steps", steps, 1)
    check_integer("episodes", episodes, 1, 1_000_000)
    check_number("checkpoint_seconds", checkpoint_seconds, 0)
    if isinstance(seeds, Integral):
        check_integer("seeds", seeds, 1, MAX_RUNS)
        seeds = range(seeds)
    seeds = listed("seeds", seeds)
    for seed in seeds:
        check_integer("a seed", seed, 0, 2**64)
    grid = combinations(envs, env_args or {}, agents, settings or {}, int(steps))
    check_size(len(grid) * len(seeds))
    runs = _open_folder(Path(folder), grid, seeds, episodes)
    unfinished = deque(run for run in runs if not run.score)

    def job(run: RunResult) -> Callable[[], JobResult]:
        checkpoint = run.file.read_bytes() if run.file.exists() else None
        return functools.partial(run_job, run.combination, run.seed, checkpoint, checkpoint_seconds, episodes)

    ended = len(runs) - len(unfinished)
    shares: dict[Path, float] = {}  # how much is done of each run that is under way

    def status() -> Status:
        return Status((ended + sum(shares.copy().values())) / len(runs), f"{ended:,} of {len(runs):,} runs")

    with watching(status) if progress_bar else nullcontext() as console, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*adjusting the input task iterator")  # joblib's advice on Ctrl-C
        if console:
            console.print(
                f"Runs: {len(runs):,}" + (f", of which {ended:,} finished earlier" if ended else "")
            )
        for run, result in _dispatch(unfinished, job, workers):
            _keep(run, result, episodes)
            shares[run.file] = result.steps / steps
            if result.is_last:
                del shares[run.file]
                ended += 1
                if console:
                    outcome = f"return {run.score.mean_return:.5g}" if run.score else "failed"
                    console.print(f"[{ended}/{len(runs)}] {run}: {outcome}", soft_wrap=True)
                if callback:
                    callback(run)
    return SweepResult(runs)


def _dispatch(
    waiting: deque[RunResult], job: Callable[[RunResult], Any], workers: int | str
) -> Iterator[tuple[RunResult, JobResult]]:
    """Yield the result of each job as it comes back, and queue its run again until that has ended.

    A worker that dies takes every job under way with it. Each is then tried alone, where it can be blamed.
    """
    suspects: list[RunResult] = []
    running: dict[Path, RunResult] = {}

    def next_task(queue: deque[RunResult]) -> Any:
        if not queue:
            raise StopIteration
        run = queue.popleft()
        running[run.file] = run
        # The job is inside the callable. As an argument, Dask would store it on a worker, which may die.
        return joblib.delayed(functools.partial(_tagged, run.file, job(run)))()

    while waiting or suspects:
        with worker_pool(
            workers, return_as="generator_unordered", batch_size=1, pre_dispatch="n_jobs"
        ) as pool:
            try:
                while waiting or suspects:
                    queue = deque([suspects.pop()]) if suspects else waiting
                    # Unlike a generator, this iterator goes on if the queue is refilled after it was empty.
                    for file, result in pool(map(next_task, itertools.repeat(queue))):
                        run = running.pop(file)
                        yield run, result
                        if not result.is_last:
                            waiting.appendleft(run)
            except Exception as error:
                if not running:  # no run can be the cause
                    raise
                if queue is waiting:
                    suspects += running.values()
                    running.clear()
                else:
                    yield running.popitem()[1], JobResult.failed(error)


def _tagged(tag: Path, job: Callable[[], JobResult]) -> tuple[Path, JobResult]:
    return tag, job()


def _keep(run: RunResult, result: JobResult, episodes: int) -> None:
    """Write what a job returned. The score comes last, as it marks the run finished."""
    run.score = result.score
    run.error = result.error
    error_file = run.file.with_suffix(".error.txt")
    if result.error:
        _write(error_file, f"{run}\n\n{result.traceback}".encode(errors="backslashreplace"))
        return
    if result.rollout:
        steps = json.dumps(result.rollout, default=np.generic.item)
        _write(run.file.with_suffix(".steps.json"), steps.encode(), private=True)
    _write(run.file, result.checkpoint, private=True)
    error_file.unlink(missing_ok=True)
    if result.score:
        record = {"run": str(run), "steps": result.steps, "score": asdict(result.score)}
        _write(run.file.with_suffix(f".score-{episodes}.json"), json.dumps(record).encode())


def _open_folder(folder: Path, grid: list[Combination], seeds: list[int], episodes: int) -> list[RunResult]:
    """List the runs, with the scores that the folder already holds."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise type(error)(f"cannot make the folder {folder}: {error.strerror}") from None
    check_writable(folder / "runs")
    found = {file.name.rpartition("-")[0]: file for file in folder.glob("*.lcs")}
    runs = {}
    rescored: set[str] = set()
    for combination in grid:
        stem = _stem(combination, folder, found)
        for seed in seeds:
            run = RunResult(combination, seed, folder / f"{stem}-{seed}.lcs")
            if run.file in runs:  # it would narrow the confidence interval
                raise ValueError(f"the sweep names this run twice: {run}")
            runs[run.file] = run
            run.score = _read(run.file.with_suffix(f".score-{episodes}.json"), lambda r: Score(**r["score"]))
            if run.file.exists() and _has_changed(run, episodes, rescored):
                raise ValueError(
                    f"{combination.env_label} has changed since {run.file} was trained: "
                    "give the sweep a new folder (--out), or delete that environment's runs from this one"
                )
    return list(runs.values())


def _has_changed(run: RunResult, episodes: int, rescored: set[str]) -> bool:
    """Say whether the run's environment now gives other answers than those on record.

    A run of release 0.1.0 has no recorded steps, so its agent is scored again. That is slow, so it is done
    once for each environment, whose key is added to `rescored`. An environment that does not repeat its
    own answers can be judged only by the source of its class.
    """
    recorded = _read(run.file.with_suffix(".steps.json"), Recording._make)
    if not recorded:
        if not run.score or run.score.capped or run.combination.env_key in rescored:
            return False
        rescored.add(run.combination.env_key)
        recorded = Recording([], [[run.score.mean_return]], "")

    def again() -> Recording:
        if recorded.calls:
            return replay(run.combination, recorded.calls)
        with run.combination.open_env() as env:
            return Recording([], [[evaluate(load(run.file), env, episodes, run.seed).mean]], "")

    now = again()
    if _alike(now, recorded):
        return False
    if _alike(now, again()):
        return True
    return bool(now.source and recorded.source) and now.source != recorded.source


def _alike(one: Recording, other: Recording) -> bool:
    """Compare answers, allowing for the rounding of another machine."""
    same_length = len(one.answers) == len(other.answers)
    return same_length and np.allclose(one.answers, other.answers, rtol=1e-6, atol=1e-9, equal_nan=True)


def _stem(combination: Combination, folder: Path, found: dict[str, Path]) -> str:
    """Return how the names of a combination's files begin. `found` has an agent for each stem in the folder.

    Runs of release 0.1.0 keep their names. That release keyed them by every parameter, defaults included,
    which only its own files tell. So the key is noted in a file before they are replaced.
    """
    env = re.sub(r"[^\w-]", "_", combination.spec.id.split("/")[-1], flags=re.ASCII)[:60]
    prefix = f"{env}-{combination.agent}-"
    note = folder / f"{prefix}{combination.key}.earlier.txt"
    if note.exists():
        return prefix + note.read_text()
    if prefix + combination.key not in found:
        kind = combination.agent.replace("ClassifierSystem", "Market")  # as its parameters were then named
        for stem in filter(lambda stem: stem.startswith(prefix), found):
            with suppress(ValueError), read_archive(found[stem], FORMAT, version=1) as archive:
                saved = archive.header["learning"]
                parameters = make_dataclass(f"{kind}Parameters", saved["parameters"])(**saved["parameters"])
                key = combination.key_with(
                    [combination.agent, parameters, saved["keep_best"], saved["levels"]]
                )
                if stem == prefix + key:
                    _write(note, key.encode())
                    return stem
    return prefix + combination.key


def _read(file: Path, parse: Callable[[Any], Any]) -> Any:
    """Parse a JSON file, or return None if there is none."""
    try:
        return parse(json.loads(file.read_bytes())) if file.exists() else None
    except (ValueError, TypeError, LookupError):
        raise ValueError(f"{file} is damaged: delete it, and the sweep will go on") from None


def _write(path: Path, content: bytes, *, private: bool = False) -> None:
    with replacing(path, private=private) as file:
        file.write(content)
