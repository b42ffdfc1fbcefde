"""The commands that train agents.

Each imports NumPy and numba only as it runs, so that `--help` is quick.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import sys
import textwrap
from collections import Counter
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from ga.cli.options import Force, Json, Plot, Seed, check_output, check_plot
from ga.support.files import is_stream
from ga.support.terminal import progress, results
from lcs.cli.options import (
    DEFAULT_STEPS,
    AgentName,
    AllowImport,
    Decimal,
    Encoding,
    EnvArguments,
    EnvId,
    FirstRules,
    Guards,
    Memory,
    Parameters,
    agent_kind,
    agent_options,
    note,
    parse_pairs,
    parse_value,
    recipe,
    say,
)

if TYPE_CHECKING:
    from lcs.learning_agent import LearningAgent
    from lcs.training.environment import Recipe

_VALUES = "KEY=A,B"
_SCORING_STEPS = 100_000  # about the most that the closing score may take


def train(
    env: EnvId,
    steps: Annotated[int | None, Option(min=1, help="The budget in all.", show_default="600000")] = None,
    seed: Seed = None,
    agent: AgentName = None,
    memory: Memory = None,
    set_: Parameters = None,
    env_arg: EnvArguments = None,
    copies: Annotated[
        int | None, Option(min=1, help="Copies of a slow environment, each in its own process.")
    ] = None,
    rules: FirstRules = None,
    guard: Guards = None,
    log: Annotated[
        Path | None,
        Option(metavar="TABLE", help="Learn from these recorded steps. --steps then goes on live."),
    ] = None,
    decimal: Decimal = None,
    encoding: Encoding = "utf-8",
    target: Annotated[float | None, Option(help="Stop at this return, not the task's own.")] = None,
    stop: Annotated[bool, Option(help="Stop once the target is confirmed.")] = True,
    out: Annotated[Path | None, Option(help="Where to save. Default: named after ENV.")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on with the saved run.")] = False,
    allow_import: AllowImport = False,
    force: Force = False,
) -> None:
    """Train an agent, and save it as it learns."""
    options = agent_options(set_, seed, memory, rules, guard)
    out = out or _numbered(Path(re.sub(r"[^\w.-]", "_", re.split("[:/]", env)[-1])), resume)
    if log is not None and target is not None and steps is None:
        raise ValueError("a target is confirmed by playing, so with --log it needs --steps")
    if log is not None and out.exists() and log.samefile(out):
        raise ValueError(f"--out would replace the log {log}")
    check_output(out, force or resume)
    goes_on = resume and out.exists()
    with progress().status("Starting. The first run compiles, which takes some seconds."):
        task = recipe(env, env_arg)
        if goes_on:
            trainee = _reopen(out, task, agent, options, allow_import)
        else:
            trainee = agent_kind(agent or "default")(task, **options)
    if log is not None and trainee.schedule.remaining:
        note(f"{out} holds an unfinished live run, which goes on. The log is not read.")
    elif log is not None:
        _study(trainee, log, decimal, encoding)
        if steps is None:
            trainee.save(out, overwrite=force or resume)
            _report(trainee, out, played=False)
            return
    _plan(trainee, steps, target, stop, copies)
    if is_stream(out):  # which takes one file, not a series of checkpoints
        trainee.resume(progress_bar=True).save(out)
    elif out.exists() and not goes_on:  # only a finished run replaces it
        draft = _numbered(out.with_name(f"{out.stem}-unfinished"))
        _train(trainee, draft, f"{out} is unchanged. To go on, use --resume --out {shlex.quote(str(draft))}.")
        trainee.save(out)
        draft.unlink()
    else:
        os.umask(umask := os.umask(0o077))
        mode = out.stat().st_mode if goes_on else 0o666 & ~umask
        _train(trainee, out, f"Add --resume to go on from {out}.")
        trainee.save(out)
        with suppress(OSError):  # its file system may have no permissions
            out.chmod(mode)  # the checkpoint was private
    _report(trainee, out, played=True)


def _numbered(stem: Path, resume: bool = False) -> Path:
    """Name a file that is not yet taken or, to resume, the last one that is."""
    last = free = Path(f"{stem}.lcs")
    number = 1
    while free.exists():
        number += 1
        last = free
        free = Path(f"{stem}-{number}.lcs")
    return last if resume else free


def _reopen(
    file: Path, task: Recipe, kind: str | None, options: dict[str, Any], allow_import: bool
) -> LearningAgent:
    """Load a run. Refuse an option that would make another agent than the run began with."""
    from lcs.learning_agent import LearningAgent
    from lcs.loading import load

    agent = load(file, allow_import=allow_import)
    if not isinstance(agent, LearningAgent):
        raise ValueError(
            f"{file} holds fixed rules, not a run; export them, and start from them with --rules"
        )
    saved = agent.recipe or task
    refusal = f"cannot resume {file} with other options: it was trained with"
    if kind is not None and agent_kind(kind) is not type(agent):
        raise ValueError(f"{refusal} {type(agent).__name__}")
    if saved.name != task.name:
        raise ValueError(f"{refusal} {saved.id!r}")
    for name, value in task.arguments.items():
        if name not in saved.withheld and (name, value) not in saved.arguments.items():
            raise ValueError(f"{refusal} {name}={saved.arguments.get(name, 'its default')!r:.80}")
    if task.module:  # the user's word for where the environment lies comes before the file's
        saved = replace(saved, id=task.id, is_chosen=True)
    agent.set_env(saved.with_arguments(task.arguments))
    had = _effects(agent)
    asked = _effects(type(agent)(agent.env, **options)) if options else had
    conflicts = [
        f"{name}={had[name]!r}" if isinstance(had[name], int | float | str) else f"other {name}"
        for name in options
        if had.get(name) is not None and had[name] != asked[name]
    ]
    if conflicts:
        raise ValueError(f"{refusal} {', '.join(conflicts)}. Give all of the run's own options, or none.")
    return agent


def _effects(agent: LearningAgent) -> dict[str, Any]:
    """Map each of an agent's arguments to what it decided, or to None if that is not known."""
    learner = agent.learner
    features = learner.detectors.features
    parts = learner.effectors.parts
    first_rules = agent.training.first_rules
    levels = [(feature.ordered, feature.calibrates or feature.thresholds) for feature in features]
    return {
        **asdict(agent.parameters),
        **learner.chosen_parameters(),
        **dict.fromkeys(("ranges", "thresholds", "categorical"), levels),
        "seed": agent.seed,
        "memory": "auto" if learner.may_remember else learner.interface.memory,
        "keep_best": agent.keep_best,
        "levels": learner.levels,
        "keys": learner.detectors.layout,
        "feature_names": [feature.name for feature in features],
        "effector_names": [part.name for part in parts],
        "action_names": [learner.effectors.combination_names, *(part.names for part in parts)],
        "settings": [part.values for part in parts],
        "guards": [guard.text for guard in learner.interface.guards],
        "rules": None if first_rules is None else [first_rules],
    }


def _study(agent: LearningAgent, path: Path, decimal: str | None, encoding: str) -> None:
    from lcs.logs import read_log

    with progress().status("Reading the log"):
        log, unused = read_log(path, agent.learner.interface, decimal=decimal, encoding=encoding)
    if unused:
        note(f"Columns not used: {', '.join(map(repr, unused))}.")
    agent.study(log, progress_bar=True)
    say(f"Learnt from {len(log):,} logged steps with seed {agent.seed}.")


def _plan(
    agent: LearningAgent, steps: int | None, target: float | None, stop: bool, copies: int | None
) -> None:
    """Plan a new run. A saved one keeps its plan, and so its result, unless the options change it."""
    schedule = agent.schedule
    if not stop:
        target = None
    elif target is None:
        target = schedule.target if schedule.goal else agent.env.spec.reward_threshold
    budget = steps or schedule.goal or DEFAULT_STEPS
    arrangement = schedule.copies, schedule.vectorization, schedule.autoreset
    if copies and copies != schedule.copies:
        arrangement = copies, "async" if copies > 1 else "", "SameStep"
    if (budget, target) != (schedule.goal, schedule.target):
        agent.plan(max(0, budget - agent.steps), target)
    schedule.arrange(*arrangement)


def _train(agent: LearningAgent, checkpoint: Path, hint: str) -> None:
    """Carry out the plan. If that is broken off after a save, give the hint on how to go on."""
    try:
        agent.resume(progress_bar=True, checkpoint=checkpoint)
    except KeyboardInterrupt:
        note(f"Stopped after {agent.steps:,} steps. {hint if agent.files else ''}")
        raise Exit(130) from None
    except Exception as error:
        is_ours = isinstance(error, OSError) or type(error) is ValueError
        cause = error if is_ours else f"step {agent.steps:,}: {type(error).__name__}: {error}"
        raise ValueError(f"{cause}\n{hint}" if agent.files else cause) from None


def _verdict(agent: LearningAgent) -> str:
    """Say what was seen of the target, and no more."""
    schedule = agent.schedule
    target = schedule.target
    mean = schedule.confirmed_mean
    episodes = schedule.confirming_episodes
    if target is None:
        return ""
    if not schedule.reached and target == agent.env.spec.reward_threshold:
        return f"; the environment's own target of {target:g} was not confirmed, and may be out of reach"
    if not schedule.reached or mean is None:
        return f"; the target of {target:g} was {'' if schedule.reached else 'not '}confirmed"
    if mean > target:
        return f"; the target of {target:g} was confirmed by a mean of {mean:.5g} over {episodes:,} episodes"
    return f"; {episodes:,} episodes in a row met the target of {target:g}, though a rarer miss is possible"


def _report(agent: LearningAgent, out: Path, *, played: bool) -> None:
    """Say what was learnt. An environment in which the agent has not `played` is left alone."""
    from lcs.classifier_system import QLearner
    from lcs.text import printable
    from lcs.training.evaluation import episode_cap, evaluate, random_play
    from lcs.views.printed import played_rules

    rules = agent.rules
    if played:
        say(f"Trained for {agent.steps:,} steps with seed {agent.seed}{_verdict(agent)}.")
    say(f"Saved {len(rules):,} rules to {out}.")
    if played:
        env = agent.env
        with progress().status("Scoring"):
            length = evaluate(agent, env, 1, 0, episode_cap(agent, env)).lengths[0]
            episodes = min(1_000 if length == 1 else 100, max(3, int(_SCORING_STEPS // length)))
            score = evaluate(agent, env, episodes, seed=1)
            chance = random_play(agent, env, episodes, seed=1)
            rules = played_rules(agent, env)
        results().print(f"Fresh episodes: {score}.\nRandom play: {chance.brief()}.")
        learner = agent.learner
        if (
            not agent.schedule.reached
            and isinstance(learner, QLearner)
            and (name := learner.missing_memory())
        ):
            say(f'Remembering the past would help, such as "{printable(name)}": try --memory auto.')
    say("\nLeading rules:")
    for rule in rules.leading(5):
        line = f"  {printable(str(rule))} (bid {rule.bid:.3g})"
        say(textwrap.fill(line, results().width, subsequent_indent="     ", break_on_hyphens=False))
    say("\nNext, boil them down to a few, browse them, or watch them play:")
    file = shlex.quote(str(out))
    small = shlex.quote(f"{out.stem}-small.lcs")
    say(f"  lcs compact {file} --out {small}\n  lcs inspect {file}\n  lcs play {file}")


def sweep(
    envs: Annotated[list[str], Argument(metavar="ENV...", help="Gymnasium ids, or module:id.")],
    agent: Annotated[
        list[str] | None, Option(metavar="A,B", help="Any of default, scs, zcs and xcs.")
    ] = None,
    set_: Annotated[
        list[str] | None, Option("--set", metavar=_VALUES, help="A parameter, and its values to try.")
    ] = None,
    env_arg: Annotated[
        list[str] | None, Option(metavar=_VALUES, help="The same for an argument of gymnasium.make.")
    ] = None,
    seeds: Annotated[int, Option(min=1, help="How many runs of each combination.")] = 5,
    seed: Annotated[int, Option(min=0, help="The first seed.")] = 0,
    steps: Annotated[int, Option(min=1, help="Each run's budget.")] = 100_000,
    episodes: Annotated[int, Option(min=1, help="How many episodes score each run.")] = 100,
    workers: Annotated[
        str, Option(metavar="N|ADDRESS", help="Processes, -1 for one a core, or a Dask scheduler.")
    ] = "-1",
    out: Annotated[Path, Option(metavar="FOLDER", help="Where the runs are kept.")] = Path("sweep"),
    csv: Annotated[Path | None, Option(help="Save the table to this file.")] = None,
    plot: Plot = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Compare agents and settings over several seeds.

    Run the same command again to go on with a sweep: finished runs are skipped.
    """
    if any(file is not None and file.parent == out for file in (csv, plot)):
        out.mkdir(parents=True, exist_ok=True)
    check_output(csv, force)
    check_plot(plot, force)
    try:
        from ga.support.parallel import parse_workers
        from lcs.sweep import run_sweep

        result = run_sweep(
            [recipe(env) for env in envs],
            steps=steps,
            agents=[agent_kind(name.strip()) for name in ",".join(agent or ["default"]).split(",")],
            settings=_grid("--set", set_),
            env_args=_grid("--env-arg", env_arg),
            seeds=range(seed, seed + seeds),
            episodes=episodes,
            folder=out,
            workers=parse_workers(workers),
            progress_bar=True,
        )
    except KeyboardInterrupt:
        note(f"Stopped. Run the same command to go on from the runs in {out}.")
        raise Exit(130) from None
    if as_json:
        print(json.dumps([summary.to_json() for summary in result.summaries], default=str))
    else:
        results().print(result if sys.stdout.isatty() else str(result))
    if csv is not None:
        result.save_csv(csv)
    if plot is not None:
        result.save_plot(plot)
    if capped := sum(run.score.capped for run in result.runs if run.score):
        note(f"warning: {capped:,} scoring episodes did not end, and were cut off")
    for cause, count in Counter(run.error for run in result.failures).most_common(5):
        note(f"{count} × {cause}")
    if result.failures:
        raise ValueError(
            f"{len(result.failures)} of {len(result.runs)} runs failed; see {out / '*.error.txt'}.\n"
            "Run the same command to try them again."
        )


def _grid(option: str, pairs: list[str] | None) -> dict[str, list[Any]]:
    """Read each KEY=A,B. Commas inside brackets or quotes divide nothing, and a repeated key adds values."""
    grid: dict[str, list[Any]] = {}
    for pair in pairs or ():
        ((key, values),) = parse_pairs(option, [f"{pair}," if "=" in pair else pair]).items()
        if not isinstance(values, tuple):
            values = [parse_value(text.strip()) for text in values.split(",")[:-1]]
        grid.setdefault(key, []).extend(values)
    return grid


COMMANDS = [train, sweep]
