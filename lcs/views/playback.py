"""Playing episodes one explained step at a time: to show them, or to sample the states visited."""

from __future__ import annotations

import io
import itertools
import json
import math
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.table import Table
from rich.text import Text

from ga.support.checks import check_integer, check_number
from ga.support.terminal import results
from lcs.arrays import Floats, Levels
from lcs.policy import Policy
from lcs.text import count, printable
from lcs.training import Env
from lcs.training.environment import Recipe, Source
from lcs.training.evaluation import Subject, episode_cap
from lcs.training.playing import Player
from lcs.views.explanation import (
    Explanation,
    auction_list,
    last_cycle,
    leading_matches,
    message_line,
    message_list,
    verdict,
)
from lcs.views.text import plain, window

_SAMPLE_STEPS = 2_000
_SAMPLE_EPISODE = 500  # steps at most, so that a sample holds several episodes
_SAMPLE_SECONDS = 3.0  # for a slow environment
_PICTURE_ROWS = 15
_PICTURE_COLUMNS = 40
_FRAME = 0.05  # seconds between redrawings, at least
_ROWS = 9  # of the message list and the auctions
_GAP = 3  # columns between them


class Step(NamedTuple):
    """One cycle of an episode, and its outcome."""

    number: int  # from 1
    explanation: Explanation
    picture: str  # of the environment before the action; "" if it draws none
    reward: float
    total_reward: float
    ending: str  # "terminated", "truncated", "cut off", or "" if the episode goes on


def play_steps(
    agent: Subject, env: Env, seed: int | None, max_steps: int | None = None, pictures: bool = True
) -> Iterator[Step]:
    """Play the episode that `lcs.evaluate` would. With no seed, go on from the environment's last one."""
    if seed is not None:
        check_integer("seed", seed, 0)
        seed = int(seed)  # Gymnasium refuses NumPy's integers
    if max_steps is not None:
        check_integer("max_steps", max_steps, 1)
    policy = agent.policy
    seen: list[tuple[Explanation, str]] = []
    for number, *outcome in Player(policy, env).steps(
        seed,
        max_steps or episode_cap(agent, env),
        lambda _, mask, __: seen.append((last_cycle(policy, mask), picture_of(env) if pictures else "")),
    ):
        yield Step._make((number, *seen.pop(), *outcome))


def sample_steps(
    agent: Subject, env: Env, episodes: int | None, seed: int | None, max_steps: int | None
) -> Iterator[Step]:
    """Play this many episodes without pictures, or else whole ones until 2,000 steps have passed."""
    length = 0
    for episode in range(episodes) if episodes else itertools.count():
        for step in play_steps(agent, env, None if episode else seed, max_steps, pictures=False):
            yield step
        length += step.number
        if not episodes and length >= _SAMPLE_STEPS:
            return


class PlaySample(NamedTuple):
    """A row for each step played. The `policy` is the agent's, with `use` and `agreement` as seen in them."""

    numbers: Floats  # (steps, fields)
    settings: Levels  # (steps, outputs)
    policy: Policy


def sample_play(agent: Subject, env: Env) -> PlaySample:
    """Play about 2,000 steps, or what the environment can do in a few seconds."""
    policy = agent.policy
    rows = []
    matches, wins = np.zeros((2, len(policy)))
    deadline = None  # the first step may have to compile, so the time runs from its end
    for step in sample_steps(agent, env, None, 0, _SAMPLE_EPISODE):
        cycle = step.explanation
        rows.append((cycle.numbers, cycle.settings))
        matches[cycle.matched] += 1
        wins[cycle.winner_ids] += 1
        deadline = deadline or time.monotonic() + _SAMPLE_SECONDS
        if time.monotonic() > deadline:
            break
    seen = {"use": wins / len(rows), "agreement": (wins + 0.5) / (matches + 1)}
    statistics = {name: seen.get(name, column) for name, column in policy.statistics.items()}
    numbers, settings = map(np.array, zip(*rows, strict=True))
    return PlaySample(numbers, settings, replace(policy, statistics=statistics))


@contextmanager
def rendering(agent: Subject, env: Source | None, render_mode: str) -> Iterator[Env]:
    """Open an environment as `Agent.environment` does, in this render mode if it can be made in it."""
    recipe = agent.recipe if env is None else Recipe(env) if isinstance(env, str) else env
    with agent.environment(env) as opened:
        if not isinstance(recipe, Recipe) or render_mode not in opened.metadata.get("render_modes", ()):
            yield opened
            return
    with agent.environment(recipe.with_arguments({"render_mode": render_mode})) as opened:
        yield opened


def picture_of(env: Env) -> str:
    """Draw the environment as text, or return "" if it cannot be. A large picture is cut around its "@"."""
    if env.render_mode == "ansi":
        drawn: object = env.render()
    elif "ansi" in env.metadata.get("render_modes", ()):
        drawn = getattr(env.unwrapped, "draw", str)()
    else:
        return ""
    picture = (drawn.getvalue() if isinstance(drawn, io.StringIO) else str(drawn or "")).strip("\n")
    if "\x1b" in picture:  # colour codes cannot be cut by column
        return picture
    lines = picture.split("\n")
    row = next((number for number, line in enumerate(lines) if "@" in line), 0)
    columns = window(lines[row].find("@"), len(lines[row]), _PICTURE_COLUMNS)
    return "\n".join(lines[n][columns.start : columns.stop] for n in window(row, len(lines), _PICTURE_ROWS))


def play(
    agent: Subject,
    env: Source | None = None,
    *,
    episodes: int = 1,
    seed: int | None = 0,
    max_steps: int | None = None,
    delay: float | None = None,
    render: bool = False,
    as_json: bool = False,
) -> list[float]:
    """Show episodes step by step, and return their returns. A pipe gets a line a step.

    Parameters
    ----------
    delay
        Seconds a step. Default: the environment's own pace in a terminal, and none in a pipe.
    render
        Whether to open the environment's own window too.
    as_json
        Whether to print one JSON object a step instead.
    """
    check_integer("episodes", episodes, 1)
    if delay is not None:
        check_number("delay", delay, 0, 3600)
    is_live = (sys.stdout.isatty() or results().is_jupyter) and not as_json
    returns = []
    with rendering(agent, env, "human" if render else "ansi") as opened:
        if render and opened.render_mode != "human":
            raise ValueError("this environment has no window: it was not made with render_mode='human'")
        if delay is None and is_live and not render:  # a window keeps its own pace
            delay = max(_FRAME, 1 / (opened.metadata.get("render_fps") or 4))
        for episode in range(1, episodes + 1):
            steps = _paced(play_steps(agent, opened, seed if episode == 1 else None, max_steps), delay)
            last = _animate(steps) if is_live else _log(steps, episode, as_json)
            returns.append(last.total_reward)
            if not as_json:
                length = count(last.number, "step")
                print(f"Episode {episode:,}: return {last.total_reward:.6g} in {length} ({last.ending}).")
    return returns


def _paced(steps: Iterator[Step], delay: float | None) -> Iterator[Step]:
    from gymnasium.error import DependencyNotInstalled  # here, so that `lcs rules` starts without Gymnasium

    try:
        for step in steps:
            yield step
            if delay:
                time.sleep(delay)
    except DependencyNotInstalled as error:
        raise ImportError(f"cannot open the window: {error}") from None


def _animate(steps: Iterator[Step]) -> Step:
    from rich.live import Live

    drawn = -math.inf
    with Live(console=results(), auto_refresh=False) as live:
        for step in steps:
            if step.ending or time.monotonic() - drawn >= _FRAME:
                cycle = step.explanation
                scene = Scene(cycle, step.picture, _ROWS)
                live.update(Group(step_heading(step), "", scene, "", leading_matches(cycle, 2)), refresh=True)
                drawn = time.monotonic()
    return step


def _log(steps: Iterator[Step], episode: int, as_json: bool) -> Step:
    for step in steps:
        cycle = step.explanation
        if as_json:
            outcome = {"reward": step.reward, "return": step.total_reward, "ending": step.ending or None}
            print(
                json.dumps({"episode": episode, "step": step.number} | cycle.to_json(matches=False) | outcome)
            )
            continue
        if step.picture:
            print(Text.from_ansi(step.picture).plain if "\x1b" in step.picture else step.picture)
        lead = "no rival" if cycle.margin is None else f"ahead of {cycle.runner_up} by {cycle.margin:.3g}"
        choice = printable(f"{message_line(cycle)} -> {cycle.winner} ({lead})")
        print(f"step {step.number}: {choice}; reward {step.reward:.6g}")
    return step


def step_heading(step: Step) -> Group:
    """Say what a step earned, and what won it."""
    outcome = (
        f"Step {step.number:,}   reward {step.reward:.4g}   return {step.total_reward:.6g}   {step.ending}"
    )
    return Group(plain(outcome.rstrip(), "bold"), verdict(step.explanation))


@dataclass(frozen=True)
class Scene:
    """The picture, the message list and the auctions, side by side in so many rows."""

    cycle: Explanation
    picture: str | Text
    rows: int

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        picture = Text.from_ansi(self.picture) if isinstance(self.picture, str) else self.picture
        messages = message_list(self.cycle, self.rows)
        bids = auction_list(self.cycle, self.rows)
        parts: list[RenderableType] = [picture, messages, bids] if picture else [messages, bids]
        if sum(console.measure(part).maximum + _GAP for part in parts) > options.max_width:
            del messages.columns[-1]  # the bits
            del messages.columns[1:-1]  # where each field comes from
            del bids.columns[-2]  # the number of rules, or the runner-up
        grid = Table.grid(padding=(0, _GAP))
        grid.add_row(*parts)
        grid.columns[0].no_wrap = bool(picture)
        yield grid
