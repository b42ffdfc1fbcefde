"""Playing an episode one explained step at a time."""

from __future__ import annotations

import io
import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ga.support.checks import check_integer
from lcs.analysis.explanation import Decision, explain_readings, last_decision
from lcs.arrays import Floats
from lcs.training.environment import Env, Recipe
from lcs.training.evaluation import episode_cap
from lcs.training.playing import Player
from lcs.training.subject import Subject

_ENOUGH_STEPS = 2_000
_WINDOW = 15, 40  # rows and columns of a picture, at most
_AGENT = "@"  # where a picture that is too large is centred


class Step(NamedTuple):
    """One cycle of an episode, and its outcome."""

    number: int  # from 1
    explanation: Decision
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
    seen: list[tuple[Decision, str]] = []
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
