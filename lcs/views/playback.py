"""Watching an agent play, with the message list and the auctions beside the environment."""

from __future__ import annotations

import json
import math
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass

from gymnasium.error import DependencyNotInstalled
from rich.columns import Columns
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.live import Live
from rich.table import Column, Table
from rich.text import Text

from ga.support.checks import check_integer, check_number
from ga.support.terminal import results
from lcs.analysis.episodes import Step, play_steps, stage
from lcs.analysis.explanation import Decision
from lcs.training.environment import Env, Recipe
from lcs.training.subject import Subject
from lcs.views.cycle import auctions, leading_matches, message_list, observed, verdict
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

    cycle: Decision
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
