"""Watching an agent play, with the message list and the auctions beside the environment."""

from __future__ import annotations

import io
import itertools
import json
import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rich.columns import Columns
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.live import Live
from rich.table import Column, Table
from rich.text import Text

from ga.support.checks import check_integer, check_number
from ga.support.terminal import results
from lcs.arrays import Floats, Levels
from lcs.policy import Policy
from lcs.training.environment import Env, Recipe
from lcs.training.evaluation import episode_cap
from lcs.training.playing import Player
from lcs.training.subject import Subject
from lcs.views.explanation import (
    Explanation,
    auctions,
    explain_readings,
    last_decision,
    leading_matches,
    message_list,
    observed,
    verdict,
)
from lcs.views.text import count, plain, printable

_FRAME = 0.05  # seconds between redrawings, at least
_ROWS = 9  # of the message list and the auctions
_GAP = 3  # columns between them


def play(
    agent: Subject,
    env: str | Recipe | Env | None = None,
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
    live, returns = (sys.stdout.isatty() or results().is_jupyter) and not as_json, []
    with stage(agent, env, "human" if render else "ansi") as opened:
        if render and opened.render_mode != "human":
            raise ValueError("this environment has no window: it was not made with render_mode='human'")
        if delay is None:  # a window keeps its own pace
            delay = max(_FRAME, 1 / (opened.metadata.get("render_fps") or 4)) if live and not render else 0
        for episode in range(1, episodes + 1):
            steps = _paced(play_steps(agent, opened, seed if episode == 1 else None, max_steps), delay)
            last = _animate(steps) if live else _log(steps, episode, as_json)
            returns.append(last.total_reward)
            if not as_json:
                length = count(last.number, "step")
                print(f"Episode {episode:,}: return {last.total_reward:.6g} in {length} ({last.ending}).")
    return returns


def _paced(steps: Iterator[Step], delay: float) -> Iterator[Step]:
    from gymnasium.error import DependencyNotInstalled  # here, so that `lcs rules` starts without Gymnasium

    try:
        for step in steps:
            yield step
            if delay:
                time.sleep(delay)
    except DependencyNotInstalled as error:
        raise ImportError(f"cannot open the window: {error}") from None


def _animate(steps: Iterator[Step]) -> Step:
    drawn = -math.inf
    with Live(console=results(), auto_refresh=False) as live:
        for step in steps:
            if step.ending or time.monotonic() - drawn >= _FRAME:
                live.update(frame(step), refresh=True)
                drawn = time.monotonic()
    return step


def frame(step: Step) -> RenderableType:
    """Draw a step with its leading rules."""
    rules = leading_matches(step.explanation, 2)
    return Group(
        outcome(step), verdict(step.explanation), "", Scene(step.explanation, step.picture, _ROWS), "", rules
    )


def outcome(step: Step) -> Text:
    ending = f"   {step.ending}" if step.ending else ""
    return plain(
        f"Step {step.number:,}   reward {step.reward:.4g}   return {step.total_reward:.6g}{ending}", "bold"
    )


@dataclass(frozen=True)
class Scene:
    """The picture, the message list and the auctions, side by side in about this many rows.

    If they are too wide, it `stacks` them, or else cuts their words short and leaves a wide picture out.
    """

    cycle: Explanation
    picture: str | Text
    rows: int
    stacks: bool = True

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        drawn = Text.from_ansi(self.picture, no_wrap=True) if isinstance(self.picture, str) else self.picture
        picture = [drawn] if drawn else []
        fewer = max(3, self.rows // 2) if self.stacks else self.rows
        for rows, brief in ((self.rows, False), (self.rows, True), (fewer, True)):
            messages, bids = message_list(self.cycle, rows), auctions(self.cycle, rows)
            if brief:
                del messages.columns[-1]  # the bits
                del bids.columns[-2]  # the number of rules, or the runner-up
            parts: list[RenderableType] = [*picture, messages, bids]
            fits = sum(console.measure(part).maximum + _GAP for part in parts) - _GAP <= options.max_width
            if fits:
                break
        if fits or self.stacks:
            yield Columns(parts, (0, _GAP))
        else:
            is_small = 2 * console.measure(drawn).maximum < options.max_width
            yield _squeezed(picture * is_small, messages, bids)


def _squeezed(picture: list[Text], messages: Table, bids: Table) -> Table:
    """Set them side by side, with the words cut short as far as need be."""
    del messages.columns[1:-1]  # where each field comes from
    for column in (*messages.columns, *bids.columns):
        for cell in (column.header, *column.cells):
            if isinstance(cell, Text):
                cell.no_wrap, cell.overflow = True, "ellipsis"
    bids.columns[-1].no_wrap = True
    grid = Table.grid(*(Column(no_wrap=True) for _ in picture), padding=(0, 2))
    grid.add_row(*picture, messages, bids)
    return grid


def _log(steps: Iterator[Step], episode: int, as_json: bool) -> Step:
    for step in steps:
        if as_json:
            result = {"reward": step.reward, "return": step.total_reward, "ending": step.ending or None}
            account = step.explanation.to_json(matches=False)
            print(json.dumps({"episode": episode, "step": step.number, **account, **result}))
            continue
        if step.picture:
            print(Text.from_ansi(step.picture).plain if "\x1b" in step.picture else step.picture)
        print(_line(step))
    return step


def _line(step: Step) -> str:
    seen = step.explanation
    lead = "no rival" if seen.margin is None else f"ahead of {seen.runner_up} by {seen.margin:.3g}"
    return printable(
        f"step {step.number}: {observed(seen)} -> {seen.winner} ({lead}); reward {step.reward:.6g}"
    )


_ENOUGH_STEPS = 2_000
_WINDOW = 15, 40  # rows and columns of a picture, at most
_AGENT = "@"  # where a picture that is too large is centred


class Step(NamedTuple):
    """One cycle of an episode, and its outcome."""

    number: int  # from 1
    explanation: Explanation
    picture: str  # of the environment before the action; "" if it draws none
    reward: float
    total_reward: float
    ending: str  # "terminated", "truncated", "cut off", or "" if the episode goes on


@contextmanager
def stage(agent: Subject, env: str | Recipe | Env | None, render_mode: str) -> Iterator[Env]:
    """Open an environment as `Agent.environment` does, in this render mode if it can be made in it."""
    recipe = agent.recipe if env is None else Recipe(env) if isinstance(env, str) else env
    with agent.environment(env) as opened:
        if not isinstance(recipe, Recipe) or render_mode not in opened.metadata.get("render_modes", ()):
            yield opened
            return
    with agent.environment(recipe.with_arguments({"render_mode": render_mode})) as opened:
        yield opened


def play_steps(
    agent: Subject, env: Env, seed: int | None, max_steps: int | None = None, pictures: bool = True
) -> Iterator[Step]:
    """Play the episode that `lcs.evaluate` would. With no seed, go on from the environment's last one."""
    if seed is not None:
        check_integer("seed", seed, 0)
    if max_steps is not None:
        check_integer("max_steps", max_steps, 1)
    policy, draw = agent.policy, painter(env) if pictures else str
    seen: list[tuple[Explanation, str]] = []
    steps = Player(policy, env).steps(
        None if seed is None else int(seed),
        max_steps or episode_cap(agent, env),
        lambda _, mask, __: seen.append((last_decision(policy, mask), draw())),
    )
    for number, reward, total, ending in steps:
        yield Step(number, *seen.pop(), reward, total, ending)


def sample_steps(
    agent: Subject, env: Env, episodes: int | None, seed: int | None, max_steps: int | None
) -> Iterator[Step]:
    """Play this many episodes without pictures, or else whole ones until 2,000 steps have passed."""
    length = 0
    for episode in itertools.count():
        if episode == episodes or (episodes is None and length >= _ENOUGH_STEPS):
            return
        for step in play_steps(agent, env, None if episode else seed, max_steps, pictures=False):
            length += 1
            yield step


def painter(env: Env) -> Callable[[], str]:
    """Make the function that draws the environment as text, or returns "" if it cannot be drawn."""
    draw = env.render if env.render_mode == "ansi" else getattr(env.unwrapped, "draw", str)
    has_text = env.render_mode == "ansi" or "ansi" in env.metadata.get("render_modes", ())
    return (lambda: _cropped(_text(draw()).strip("\n"))) if has_text else str


def _text(rendering: Any) -> str:
    """Gymnasium's "ansi" mode may return a string or a `StringIO`."""
    return rendering.getvalue() if isinstance(rendering, io.StringIO) else str(rendering or "")


def _cropped(picture: str) -> str:
    if "\x1b" in picture:  # colour codes cannot be cut by column
        return picture
    rows, (height, width) = picture.split("\n"), _WINDOW
    row = next((number for number, line in enumerate(rows) if _AGENT in line), 0)
    top = max(0, min(row - height // 2, len(rows) - height))
    left = max(0, min(rows[row].find(_AGENT) - width // 2, len(rows[row]) - width))
    return "\n".join(line[left : left + width] for line in rows[top : top + height])


class Recording:
    """An episode that is played only as far as it is read, and can be read in any order.

    It keeps what each cycle was given and left, and runs it again on demand, so memory does not grow with
    the number of rules.
    """

    def __init__(self, agent: Subject, env: Env, seed: int | None) -> None:
        self._policy, self._steps = agent.policy, play_steps(agent, env, seed)
        self._kept: list[tuple[NDArray[Any], Any, Any, str, float, float, str]] = []

    def __len__(self) -> int:
        """The number of steps played so far."""
        return len(self._kept)

    @property
    def finished(self) -> bool:
        return bool(self._kept and self._kept[-1][-1])

    def play_to(self, number: int) -> int:
        """Play as far as this step. Return its number, or the last step's if the episode is shorter."""
        for _, seen, *outcome in itertools.islice(self._steps, max(0, number - len(self))):
            given = _narrowed(seen.readings), seen.state, seen.mask
            self._kept.append((*given, *outcome))  # type: ignore[arg-type]
        return min(number, len(self))

    def step(self, number: int) -> Step | None:
        """Return a step, counted from 1, or None if the episode has no such step."""
        if not 1 <= number == self.play_to(number):
            return None
        readings, _, mask, picture, reward, total, ending = self._kept[number - 1]
        state = self._kept[number - 2][1] if number > 1 else None
        return Step(
            number, explain_readings(self._policy, readings, state, mask), picture, reward, total, ending
        )


def _narrowed(readings: Floats) -> NDArray[Any]:
    """Return the readings in the smallest type that holds them exactly."""
    with np.errstate(invalid="ignore", over="ignore"):
        copies = (readings.astype(kind) for kind in (np.uint8, np.float32))
        return next((copy for copy in copies if (copy == readings).all()), readings)


_LONGEST = 500  # steps of one episode, so that the sample holds several
_PATIENCE = 3.0  # seconds, for a slow environment


class Visits(NamedTuple):
    """A row for each step played. The `policy` is the agent's, with `use` and `agreement` as seen in them."""

    numbers: Floats  # (steps, fields)
    levels: Levels  # (steps, fields)
    settings: Levels  # (steps, outputs)
    policy: Policy


def visit(agent: Subject, env: str | Recipe | Env | None = None, seed: int | None = 0) -> Visits:
    """Play about 2,000 steps, or what the environment can do in a few seconds."""
    policy, rows, deadline = agent.policy, [], None
    matches, wins = np.zeros((2, len(policy)))
    with agent.environment(env) as stage:
        for step in sample_steps(agent, stage, None, seed, _LONGEST):
            cycle = step.explanation
            rows.append((cycle.numbers, cycle.levels, cycle.settings))
            matches[cycle.matched] += 1
            wins[cycle.winner_ids] += 1
            if time.monotonic() > (deadline := deadline or time.monotonic() + _PATIENCE):
                break
    seen = {"use": wins / len(rows), "agreement": (wins + 0.5) / (matches + 1)}
    statistics = {name: seen.get(name, column) for name, column in policy.statistics.items()}
    numbers, levels, settings = map(np.array, zip(*rows, strict=True))
    return Visits(numbers, levels, settings, replace(policy, statistics=statistics))
