"""`lcs explain`."""

from __future__ import annotations

import json
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from ga.cli.options import Json, Seed
from ga.support.terminal import results
from lcs.cli.options import AgentFile, AllowImport, EnvArguments, OtherEnv, open_agent, open_model

if TYPE_CHECKING:
    from lcs.agents.agent import Agent
    from lcs.policy import Policy
    from lcs.views.explanation import Explanation

CONTEXT = {"ignore_unknown_options": True}  # so that a value may start with a minus


def command(
    file: AgentFile,
    values: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="OBSERVATION",
            help="Values in order, bits, or NAME=VALUE pairs.",
        ),
    ] = None,
    state: Annotated[
        str | None, typer.Option(metavar="BITS", help="The registers' bits, or a state from --json.")
    ] = None,
    mask: Annotated[
        str | None, typer.Option(metavar="BITS", help="1 for each action allowed; / between parts.")
    ] = None,
    step: Annotated[int | None, typer.Option(min=1, help="Or a step of an episode; by default 1.")] = None,
    row: Annotated[
        int | None,
        typer.Option(min=1, help="For a table's model: this row of the file given as OBSERVATION."),
    ] = None,
    seed: Seed = 0,
    top: Annotated[int | None, typer.Option(min=1, help="Rules for the winner and the runner-up.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Show every match in a terminal too.")] = False,
    raw: Annotated[bool, typer.Option("--raw", help="Write conditions over 0, 1 and #.")] = False,
    env: OtherEnv = None,
    env_arg: EnvArguments = None,
    allow_import: AllowImport = False,
    as_json: Json = False,
) -> None:
    """Show why the agent acts as it does on one observation, or a model on one row."""
    from lcs.views.explanation import report, screenful

    words = values or []
    if stray := [word for word in words if word.startswith("--")]:
        raise ValueError(f"no such option: {stray[0]}")
    if words and step is not None:
        raise ValueError("give an observation or --step, not both")
    if not words and (state or mask):
        raise ValueError("--state and --mask need an observation")
    if (model := open_model(file)) is not None:
        if state or mask or step:
            raise ValueError("--state, --mask and --step need an agent, and this is the model of a table")
        from lcs.cli.tables import explain_row

        return explain_row(model, words, row, None if everything else top or 10, as_json)
    if row is not None:
        raise ValueError("--row needs the model of a table")
    agent = open_agent(file, env, env_arg, allow_import)
    explanation = _typed(agent.policy, words, state, mask) if words else _played(agent, step or 1, seed)
    if as_json:
        print(json.dumps(explanation.to_json()))
    elif top or everything or not sys.stdout.isatty():
        for part in report(explanation, top and max(top, 16), top, raw):
            results().print(part)
    else:
        results().print(screenful(explanation, results(), raw))


def _typed(policy: Policy, words: list[str], state: str | None, mask: str | None) -> Explanation:
    from lcs.views.explanation import explain_readings
    from lcs.views.observations import mask_among, parse_mask, parse_observation, parse_state

    readings = parse_observation(policy.detectors.features, words)
    flags = mask_among(policy.detectors, readings) if mask is None else parse_mask(policy.effectors, mask)
    return explain_readings(
        policy, readings, None if state is None else parse_state(policy.body, state), flags
    )


def _played(agent: Agent, number: int, seed: int | None) -> Explanation:
    from lcs.views.playback import play_steps

    with agent.environment() as env:
        for step in play_steps(agent, env, seed, max_steps=number, pictures=False):
            if step.number == number:
                return step.explanation
    raise ValueError(f"there is no step {number:,}: the episode ended at step {step.number:,}")
