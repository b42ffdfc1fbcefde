"""`lcs train`."""

from __future__ import annotations

import itertools
import os
import re
import shlex
import textwrap
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ga.cli.options import Force, Seed, check_output
from ga.support.files import is_stream
from ga.support.terminal import progress, results
from lcs.cli.options import (
    DEFAULT_STEPS,
    AgentName,
    AllowImport,
    EnvArguments,
    EnvId,
    FirstRules,
    Guards,
    Memory,
    Parameters,
    agent_kind,
    agent_options,
    recipe,
)

if TYPE_CHECKING:
    from lcs.learning_agent import LearningAgent
    from lcs.views.table import Rules

_SCORING_STEPS = 100_000  # about the most that the closing score may take


def command(
    env: EnvId,
    steps: Annotated[
        int | None, typer.Option(min=1, help="The budget in all.", show_default="600000")
    ] = None,
    seed: Seed = None,
    agent: AgentName = None,
    memory: Memory = None,
    set_: Parameters = None,
    env_arg: EnvArguments = None,
    copies: Annotated[
        int | None, typer.Option(min=1, help="Copies of a slow environment, each in its own process.")
    ] = None,
    rules: FirstRules = None,
    guard: Guards = None,
    log: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="Learn from these recorded steps. --steps then goes on live."),
    ] = None,
    decimal: Annotated[str | None, typer.Option(metavar=".|,", help="The log's decimal mark.")] = None,
    encoding: Annotated[str, typer.Option(help="The log's text encoding.")] = "utf-8",
    target: Annotated[float | None, typer.Option(help="Stop at this return, not the task's own.")] = None,
    stop: Annotated[bool, typer.Option(help="Stop once the target is confirmed.")] = True,
    out: Annotated[Path | None, typer.Option(help="Where to save. Default: named after ENV.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with the saved run.")] = False,
    allow_import: AllowImport = False,
    force: Force = False,
) -> None:
    """Train an agent, and save it as it learns."""
    options = agent_options(set_, seed, memory, rules, guard)
    out = out or _default_file(env, resume)
    if log is not None and target is not None and steps is None:
        raise ValueError("a target is confirmed by playing, so with --log it needs --steps")
    if log is not None and log.exists() and out.exists() and log.samefile(out):
        raise ValueError(f"--out would replace the log {log}")
    check_output(out, force or resume)
    goes_on = resume and out.exists()
    with progress().status("Starting. The first run compiles, which takes some seconds."):
        task = recipe(env, env_arg)
        if goes_on:
            from lcs.cli.resuming import reopen

            trainee = reopen(out, task, agent, options, allow_import)
        else:
            trainee = agent_kind(agent or "default")(task, **options)
    if log is not None and trainee.schedule.remaining:
        progress().print(f"{out} holds an unfinished live run, which goes on. The log is not read.")
    elif log is not None:
        _study(trainee, log, decimal=decimal, encoding=encoding)
        if steps is None:
            trainee.save(out, overwrite=force or resume)
            _report(trainee, out, played=False)
            return
    _plan(trainee, steps, target, stop, copies)
    if is_stream(out):  # which takes one file, not a series of checkpoints
        _train(trainee, None, "")
        trainee.save(out)
    elif out.exists() and not goes_on:
        _train_beside(trainee, out)
    else:
        _train_in_place(trainee, out)
    _report(trainee, out, played=True)


def _default_file(env: str, resume: bool) -> Path:
    return _numbered(Path(re.sub(r"[^\w.-]", "_", re.split("[:/]", env)[-1])), resume)


def _numbered(stem: Path, resume: bool = False) -> Path:
    """Name a file that is not yet taken or, to resume, the last one that is."""
    names = (Path(f"{stem}-{n}.lcs" if n > 1 else f"{stem}.lcs") for n in itertools.count(1))
    last, free = next(
        (a, b) for a, b in itertools.pairwise(itertools.chain([None], names)) if b and not b.exists()
    )
    return last if resume and last else free


def _study(agent: LearningAgent, path: Path, **options: Any) -> None:
    from lcs.logs.table import read_log

    agent.kind.check_off_policy("a log")
    with progress().status("Reading the log"):
        log, unused = read_log(path, agent.learner.interface, **options)
    if unused:
        progress().print(f"Columns not used: {', '.join(map(repr, unused))}.", soft_wrap=True)
    agent.study(log, progress_bar=True)
    results().print(f"Learnt from {len(log):,} logged steps with seed {agent.seed}.", soft_wrap=True)


def _plan(
    agent: LearningAgent, steps: int | None, target: float | None, stop: bool, copies: int | None
) -> None:
    """Plan a new run. A saved one keeps its plan, and so its result, unless the options change it."""
    schedule, spec = agent.schedule, agent.env.spec
    if target is None:
        target = schedule.target if schedule.goal else spec.reward_threshold if spec else None
    budget, target = steps or schedule.goal or DEFAULT_STEPS, target if stop else None
    arrangement = schedule.copies, schedule.vectorization, schedule.autoreset
    if copies not in (None, schedule.copies):
        arrangement = (copies, "async", "SameStep") if copies and copies > 1 else (1, "", "")
    if (budget, target) != (schedule.goal, schedule.target):
        agent.plan(max(0, budget - agent.steps), target)
    schedule.arrange(*arrangement)


def _train_in_place(agent: LearningAgent, out: Path) -> None:
    """Keep a private checkpoint in `out`, and end with a saved agent that has the usual permissions."""
    os.umask(umask := os.umask(0o077))
    mode = out.stat().st_mode if out.exists() else 0o666 & ~umask
    _train(agent, out, f"Add --resume to go on from {out}.")
    agent.save(out)
    with suppress(OSError):  # its file system may have no permissions
        out.chmod(mode)


def _train_beside(agent: LearningAgent, out: Path) -> None:
    """Keep the checkpoint in a file of its own, so that only a finished run replaces `out`."""
    draft = _numbered(out.with_name(f"{out.stem}-unfinished"))
    _train(agent, draft, f"{out} is unchanged. To go on, use --resume --out {shlex.quote(str(draft))}.")
    agent.save(out)
    draft.unlink()


def _train(agent: LearningAgent, checkpoint: Path | None, hint: str) -> None:
    try:
        agent.resume(progress_bar=True, checkpoint=checkpoint)
    except KeyboardInterrupt:
        stopped = f"Stopped after {agent.steps:,} steps."
        progress().print(f"{stopped} {hint}" if agent.files else stopped, soft_wrap=True)
        raise typer.Exit(130) from None
    except OSError:
        raise
    except Exception as error:
        cause = (
            error if type(error) is ValueError else f"step {agent.steps:,}: {type(error).__name__}: {error}"
        )
        raise ValueError(f"{cause}\n{hint}" if agent.files else cause) from None


def _verdict(agent: LearningAgent) -> str:
    """Say what was seen of the target, and no more."""
    schedule, spec = agent.schedule, agent.env.spec
    target, mean, episodes = schedule.target, schedule.confirmed_mean, schedule.confirming_episodes
    if target is None:
        return ""
    if not schedule.reached and spec is not None and target == spec.reward_threshold:
        return f"; the environment's own target of {target:g} was not confirmed, and may be out of reach"
    if not schedule.reached or mean is None:
        return f"; the target of {target:g} was {'' if schedule.reached else 'not '}confirmed"
    if mean > target:
        return f"; the target of {target:g} was confirmed by a mean of {mean:.5g} over {episodes:,} episodes"
    return f"; {episodes:,} episodes in a row met the target of {target:g}, though a rarer miss is possible"


def _score(agent: LearningAgent) -> Rules:
    """Say how the agent and random play fare. Return the rules, with their use in play."""
    from lcs.training.comparison import random_play
    from lcs.training.evaluation import episode_cap, evaluate
    from lcs.views.printed import played_rules

    with progress().status("Scoring"):
        cap = episode_cap(agent, agent.env)
        length = evaluate(agent, agent.env, 1, seed=0, max_steps=cap).lengths[0]
        episodes = min(1_000 if length == 1 else 100, max(3, int(_SCORING_STEPS // length)))
        score = evaluate(agent, agent.env, episodes, seed=1)
        chance, rules = random_play(agent, agent.env, episodes, 1), played_rules(agent, agent.env)
    results().print(
        f"Fresh episodes: {score}.\nRandom play: {chance.brief()}.", soft_wrap=not results().is_terminal
    )
    return rules


def _suggest_memory(agent: LearningAgent) -> None:
    from lcs.classifier_system import QLearner
    from lcs.views.text import printable

    learner = agent.learner
    if not agent.schedule.reached and isinstance(learner, QLearner) and (name := learner.missing_memory()):
        hint = f'Remembering the past would help, such as "{printable(name)}": try --memory auto.'
        results().print(hint, soft_wrap=True)


def _report(agent: LearningAgent, out: Path, *, played: bool) -> None:
    """Say what was learnt. An environment in which the agent has not `played` is left alone."""
    from lcs.views.text import printable

    say, file = results().print, shlex.quote(str(out))
    if played:
        say(f"Trained for {agent.steps:,} steps with seed {agent.seed}{_verdict(agent)}.", soft_wrap=True)
    say(f"Saved {len(agent.rules):,} rules to {out}.", soft_wrap=True)
    rules = _score(agent) if played else agent.rules
    if played:
        _suggest_memory(agent)
    say("\nLeading rules:")
    for rule in rules.leading(5):
        line = f"  {printable(str(rule))} (bid {rule.bid:.3g})"
        say(textwrap.fill(line, results().width, subsequent_indent="     ", break_on_hyphens=False))
    say("\nNext, boil them down to a few, browse them, or watch them play:")
    small = shlex.quote(f"{out.stem}-small.lcs")
    for line in (f"compact {file} --out {small}", f"inspect {file}", f"play {file}"):
        say(f"  lcs {line}", soft_wrap=True)
