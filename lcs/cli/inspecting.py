"""The commands that show rules at work, and change no agent that is given to them.

Each imports NumPy and numba only as it runs, so that `--help` is quick.
"""

from __future__ import annotations

import json
import sys
from collections import deque
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeAlias

from typer import Argument, Option

from ga.cli.options import Force, Json, Seed, check_output, check_plot
from ga.support.checks import check_names
from ga.support.terminal import progress, results
from lcs.cli.options import (
    DEFAULT_STEPS,
    AgentFile,
    AgentName,
    AllowImport,
    EnvArguments,
    EnvId,
    FirstRules,
    Guards,
    Memory,
    OtherEnv,
    Parameters,
    agent_kind,
    agent_options,
    open_agent,
    open_model,
    parse_pairs,
    recipe,
)

if TYPE_CHECKING:
    from lcs.classic.tracing import Trace

Raw: TypeAlias = Annotated[bool, Option("--raw", help="Write conditions over 0, 1 and #.")]
MaxSteps: TypeAlias = Annotated[int | None, Option(min=1, help="Cut episodes off here.")]

_SCREENFULS = (15, 12, 10, 8, 6, 5, 4, 3)  # rules


def rules(
    file: AgentFile,
    sort: Annotated[
        str,
        Option(metavar="KEY", help="influence, strength, specificity, bid, use, action, id, ..."),
    ] = "influence",
    reverse: Annotated[bool, Option("--reverse", help="Sort the other way.")] = False,
    where: Annotated[
        list[str] | None,
        Option("--where", "--filter", metavar="TERM", help="Text to find, or a test like 'use > 0.01'."),
    ] = None,
    action: Annotated[
        str | None, Option(metavar="NAME", help="Only the rules for this action or effector.")
    ] = None,
    top: Annotated[int | None, Option(min=1, help="Only the first N. Default: a screenful.")] = None,
    everything: Annotated[bool, Option("--all", help="Show every rule in a terminal too.")] = False,
    raw: Raw = False,
    summary: Annotated[bool, Option("--summary", help="Describe the rules as a whole.")] = False,
    played: Annotated[bool, Option("--played", help="Measure use on fresh episodes.")] = False,
    allow_import: AllowImport = False,
    as_json: Json = False,
    as_csv: Annotated[bool, Option("--csv", help="Print the rules as CSV.")] = False,
) -> None:
    """List the rules of an agent, or of a table's model."""
    from lcs.rules import with_action
    from lcs.views.printed import played_rules, write_csv, write_json
    from lcs.views.text import fitting

    if as_csv and (as_json or summary):
        raise ValueError("--csv cannot go with --json or --summary")
    if (model := open_model(file)) is None:
        agent = open_agent(file, allow_import=allow_import)
        found = played_rules(agent) if played else agent.rules
    elif played:
        raise ValueError("--played needs an agent, and this is the model of a table")
    else:
        from lcs.tables.views import Scorecard

        found = Scorecard(model)
    found = found.select(*where or (), sort=sort, reverse=reverse)
    if action is not None:
        found = found.take(found.ids[with_action(found.policy, action)[found.ids]])
    if summary and as_json:
        print(json.dumps(found.first(top).summary().to_json()))
    elif summary:
        found.first(top).summary().show()
    elif as_json or as_csv:
        (write_json if as_json else write_csv)(found.first(top), sys.stdout)
    else:
        # A brief table has as many rules as fit the screen, without near-duplicates.
        is_brief = sys.stdout.isatty() and not (top or everything)
        tables = (
            replace(found.table(rows, raw, folded=is_brief and sort == "influence"), sorted_by=sort)
            for rows in (_SCREENFULS if is_brief else [top])
        )
        table = fitting(results(), tables, spare=6) if is_brief else next(tables)
        print(*found.preamble(), "", sep="\n")
        table.show()
        if len(table.rules) < len(found) and sys.stdout.isatty():
            progress().print("See more with --top N or --all, and an overview with --summary.", style="dim")


def explain(
    file: AgentFile,
    values: Annotated[
        list[str] | None,
        Argument(metavar="OBSERVATION", help="Values in order, bits, or NAME=VALUE pairs."),
    ] = None,
    state: Annotated[
        str | None, Option(metavar="BITS", help="The registers' bits, or a state from --json.")
    ] = None,
    mask: Annotated[
        str | None, Option(metavar="BITS", help="1 for each action allowed; / between parts.")
    ] = None,
    step: Annotated[int | None, Option(min=1, help="Or a step of an episode; by default 1.")] = None,
    row: Annotated[
        int | None,
        Option(min=1, help="For a table's model: this row of the file given as OBSERVATION."),
    ] = None,
    seed: Seed = 0,
    top: Annotated[int | None, Option(min=1, help="Rules for the winner and the runner-up.")] = None,
    everything: Annotated[bool, Option("--all", help="Show every match in a terminal too.")] = False,
    raw: Raw = False,
    env: OtherEnv = None,
    env_arg: EnvArguments = None,
    allow_import: AllowImport = False,
    as_json: Json = False,
) -> None:
    """Show why the agent acts as it does on one observation, or a model on one row."""
    from lcs.views.explanation import report, screenful
    from lcs.views.observations import explain_typed
    from lcs.views.playback import play_steps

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
        from lcs.tables.files import row_of_file, typed_row
        from lcs.tables.views import RowExplanation

        why = RowExplanation(model, row_of_file(model, words, row) if row else typed_row(model, words))
        why.top = None if everything else top or 10
        return print(json.dumps(why.to_json())) if as_json else why.show()
    if row is not None:
        raise ValueError("--row needs the model of a table")
    agent = open_agent(file, env, env_arg, allow_import)
    if words:
        explanation = explain_typed(agent.policy, words, state, mask)
    else:
        with agent.environment() as opened:
            (last,) = deque(play_steps(agent, opened, seed, step or 1, pictures=False), maxlen=1)
        if step and last.number < step:
            raise ValueError(f"there is no step {step:,}: the episode ended at step {last.number:,}")
        explanation = last.explanation
    if as_json:
        print(json.dumps(explanation.to_json()))
    elif top or everything or not sys.stdout.isatty():
        for part in report(explanation, top and max(top, 16), top, raw):
            results().print(part)
    else:
        results().print(screenful(explanation, results(), raw))


def play(
    file: AgentFile,
    episodes: Annotated[int, Option(min=1, help="How many to play.")] = 1,
    delay: Annotated[float | None, Option(min=0, help="Seconds a step.")] = None,
    render: Annotated[bool, Option("--render", help="Open the environment's own window.")] = False,
    max_steps: MaxSteps = None,
    seed: Seed = 0,
    env: OtherEnv = None,
    env_arg: EnvArguments = None,
    allow_import: AllowImport = False,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object a step.")] = False,
) -> None:
    """Watch an episode, with its messages and auctions."""
    from lcs.views import playback

    agent = open_agent(file, env, env_arg, allow_import)
    playback.play(
        agent, episodes=episodes, seed=seed, max_steps=max_steps, delay=delay, render=render, as_json=as_json
    )


def inspect(
    file: AgentFile,
    seed: Seed = 0,
    env: OtherEnv = None,
    env_arg: EnvArguments = None,
    allow_import: AllowImport = False,
) -> None:
    """Browse the rules, an episode and its payments."""
    subject = open_model(file) or open_agent(file, env, env_arg, allow_import)
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise ValueError("the browser needs a terminal; for a pipe, use lcs rules, explain or play")

    from lcs.tables.model import Model
    from lcs.tables.views import Scorecard
    from lcs.views.browser.app import RuleBrowser, browse

    if isinstance(subject, Model):
        rules = Scorecard(subject)
        RuleBrowser(rules, rules.preamble()[-1]).run()
    else:
        browse(subject, seed=seed)


def graph(
    file: AgentFile,
    kind: Annotated[str, Argument(metavar="KIND", help="payments or exceptions.")] = "payments",
    top: Annotated[int, Option(min=1, help="Rules to show in the tree.")] = 20,
    rules: Annotated[
        int | None, Option(min=1, help="Rules in the graph. Default: 100, or 1000 for exceptions.")
    ] = None,
    episodes: Annotated[int | None, Option(min=1, help="To play. Default: 2,000 steps' worth.")] = None,
    max_steps: MaxSteps = None,
    seed: Seed = 0,
    env: OtherEnv = None,
    env_arg: EnvArguments = None,
    allow_import: AllowImport = False,
    out: Annotated[Path | None, Option(help="Save the graph (.graphml, .dot) instead.")] = None,
    force: Force = False,
) -> None:
    """Show who pays whom, or which rules are exceptions to which."""
    from lcs.text import count
    from lcs.views.graph_files import graph_suffix, write_graph
    from lcs.views.tree import GraphTree, exception_graph, payment_graph

    check_names("kind of graph", [kind], ("payments", "exceptions"))
    if out is not None:
        graph_suffix(out)
        check_output(out, force)
    agent = open_agent(file, env, env_arg, allow_import)
    size = {"rules": rules} if rules else {}
    with progress().status("Building the graph"):
        if kind == "payments":
            built = payment_graph(agent, None, episodes=episodes, seed=seed, max_steps=max_steps, **size)
        else:
            built = exception_graph(agent, **size)
    if out is None:
        GraphTree(built, top).show()
    else:
        check_output(out, force)  # again, since playing takes a while
        write_graph(built, out)
        print(f"Saved {count(len(built), 'node')} and {count(built.number_of_edges(), 'edge')} to {out}.")


def plot(
    file: AgentFile,
    kind: Annotated[
        str | None,
        Argument(metavar="KIND", help="curve or policy. Default: the curve, if there is one."),
    ] = None,
    x: Annotated[str | None, Option(metavar="FEATURE", help="The policy's horizontal axis.")] = None,
    y: Annotated[str | None, Option(metavar="FEATURE", help="The policy's vertical axis.")] = None,
    at: Annotated[
        list[str] | None, Option(metavar="FEATURE=VALUE", help="Hold another feature here.")
    ] = None,
    columns: Annotated[int | None, Option(min=1, help="Values a row, for a single discrete feature.")] = None,
    effector: Annotated[str | None, Option(metavar="NAME", help="The part of the action to map.")] = None,
    training: Annotated[bool, Option("--training", help="Plot training episodes, not trials.")] = False,
    env: OtherEnv = None,
    env_arg: EnvArguments = None,
    allow_import: AllowImport = False,
    out: Annotated[Path | None, Option(help="Save an image (.png, .svg, .pdf) instead.")] = None,
    force: Force = False,
) -> None:
    """Draw the learning curve, or a map of the policy."""
    from lcs.views.curve import LearningCurve, learning_curve
    from lcs.views.policy_map import Map, policy_map

    check_names("kind of plot", [kind or "curve"], ("curve", "policy"))
    sliced = bool(x or y or at or columns or effector)
    if training and kind == "policy":
        raise ValueError("--training applies to the curve, not to the policy")
    if sliced and (training or kind == "curve"):
        raise ValueError("--x, --y, --at, --columns and --effector apply to the policy, not to the curve")
    check_plot(out, force)
    agent = open_agent(file, env, env_arg, allow_import)
    is_curve = training or kind == "curve" or (kind is None and not sliced and len(agent.history) > 0)
    if is_curve:
        view: LearningCurve | Map = learning_curve(agent, training=training)
    else:
        view = policy_map(agent, x, y, at=parse_pairs("--at", at), columns=columns, effector=effector)
    if out is not None:
        check_plot(out, force)  # again, since mapping takes a while
        view.save(out)
        print(f"Saved the {'learning curve' if is_curve else 'policy'} to {out}.")
        return
    view.show()
    if is_curve and kind is None and sys.stdout.isatty():
        progress().print("Add the word 'policy' to see what the agent does where.", style="dim")


def watch(
    env: EnvId,
    steps: Annotated[int, Option(min=1, help="The budget.")] = DEFAULT_STEPS,
    seed: Seed = None,
    agent: AgentName = None,
    memory: Memory = None,
    set_: Parameters = None,
    env_arg: EnvArguments = None,
    rules: FirstRules = None,
    guard: Guards = None,
    delay: Annotated[float, Option(min=0, max=3600, help="Seconds a step.")] = 0.25,
    paused: Annotated[bool, Option("--paused", help="Wait at the first step.")] = False,
    out: Annotated[Path | None, Option(help="Save the agent here at the end.")] = None,
    force: Force = False,
) -> None:
    """Watch an agent learn: auctions, payments and births."""
    from lcs.text import count
    from lcs.views.watch import app

    check_output(out, force)
    with progress().status("Starting. The first run compiles, which takes some seconds."):
        options = agent_options(set_, seed, memory, rules, guard)
        trainee = agent_kind(agent or "default")(recipe(env, env_arg), **options)
    trainee.plan(steps)
    try:
        app.watch(trainee.training, trainee.env, delay=delay, paused=paused)
    finally:
        progress().print(f"Watched {count(trainee.steps, 'step')} with seed {trainee.seed}.")
        if out is not None and trainee.steps:
            trainee.save(out, overwrite=force)
            progress().print(f"Saved {len(trainee.rules):,} rules to {out}.", soft_wrap=True)


def trace(
    rules: Annotated[Path, Argument(metavar="RULES.txt", help="One rule a line: 01##:0000 200.")],
    message: Annotated[list[str], Option(metavar="BITS", help="The environment's message. Repeatable.")],
    payoff: Annotated[float, Option(help="Shared by the last rules to post.")] = 0.0,
    cycles: Annotated[int, Option(help="Stop after this many, if rules still match.")] = 100,
    bid: Annotated[str, Option(metavar="RULE", help="flat, or specific: weighted by specificity.")] = "flat",
    bid_ratio: Annotated[float, Option(help="The share of its strength that a rule bids.")] = 0.1,
    base_weight: Annotated[float, Option(help="An all-# rule's weight in specific bids.")] = 0.25,
    noise: Annotated[float, Option(min=0, help="The standard deviation of the noise on bids.")] = 0.0,
    bid_tax: Annotated[float, Option(help="The share of strength that matched rules pay.")] = 0.0,
    life_tax: Annotated[float, Option(help="The share of strength that all rules pay.")] = 0.0,
    list_size: Annotated[int, Option(help="The most rules that may post in a cycle.")] = 1000,
    effector: Annotated[
        str | None,
        Option(metavar="CONDITION", help="Messages that match are actions: one wins a cycle."),
    ] = None,
    strength: Annotated[float, Option(min=0, help="For rules that are given none.")] = 200.0,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Follow hand-written rules through the textbook auction, cycle by cycle."""
    with progress().status("Tracing. The first run compiles, which takes some seconds."):
        from lcs.classic import tracing
        from lcs.classic.parameters import AuctionParameters

        parameters = AuctionParameters(
            bid=bid,  # type: ignore[arg-type]  # it is checked there
            bid_ratio=bid_ratio,
            base_weight=base_weight,
            bid_noise=noise,
            bid_tax=bid_tax,
            life_tax=life_tax,
            list_size=list_size,
            initial_strength=strength,
        )
        result = tracing.trace(
            rules, message, parameters, payoff=payoff, cycles=cycles, effector=effector, seed=seed
        )
    print(json.dumps(result, default=vars) if as_json else "\n".join(_trace_lines(result, cycles)))


def _trace_lines(result: Trace, limit: int) -> Iterator[str]:
    yield from _labelled("Rules", *(f"{number}) {rule}" for number, rule in enumerate(result.rules, 1)))
    for time, cycle in enumerate(result.cycles):
        yield f"\nt = {time}"
        yield _strengths(cycle.strengths)
        yield from _labelled(
            "  Messages", *(f"{bits} from {_party(poster)}" for bits, poster in cycle.messages)
        )
        bids = []
        for rule, bid, effective in cycle.bids:
            noise = f" ({effective:.7g} with noise)" if effective != bid else ""
            bids.append(
                f"rule {rule} bids {bid:.7g}{noise} and {'posts' if rule in cycle.winners else 'loses'}"
            )
        yield from _labelled("  Bids", *bids)
        payments = (
            f"rule {payer} pays {amount:.7g} to {_party(payee)}" for payer, payee, amount in cycle.payments
        )
        yield from _labelled("  Payments", *payments)
        if cycle.taxes:
            yield f"  Taxes      {cycle.taxes:.7g}"
        if cycle.action:
            yield f"  Action     {cycle.action}"
    yield "  No rule matches." if len(result.cycles) <= limit else f"  Stopped after {limit:,} cycles."
    yield f"\nt = {len(result.cycles)}"
    shares = ", ".join(f"{result.payoff / len(result.paid):.7g} to rule {rule}" for rule in result.paid)
    yield f"  Payoff     {shares or 'none, since no rule posted'}"
    yield _strengths(result.strengths)
    yield (
        f"\nAccounts: rules {sum(result.strengths):.7g} + environment {result.environment:.7g} + taxes "
        f"{result.taxes:.7g} = start {sum(result.cycles[0].strengths):.7g} + payoff {result.payoff:.7g}"
    )


def _strengths(strengths: list[float]) -> str:
    return "  Strengths" + "".join(f"  {strength:.7g}" for strength in strengths)


def _labelled(label: str, *lines: str) -> Iterator[str]:
    return (f"{'' if number else label:<13}{line}" for number, line in enumerate(lines))


def _party(number: int) -> str:
    return f"rule {number}" if number else "the environment"


def envs(as_json: Json = False) -> None:
    """List the environments that come with the package."""
    from rich.table import Table

    from envs import catalogue

    if as_json:
        print(json.dumps([asdict(entry) for entry in catalogue()]))
        return
    table = Table("id", "task", box=None, pad_edge=False)
    table.columns[0].no_wrap = True
    for entry in catalogue():
        notes = [entry.credit, "needs --memory" if entry.needs_memory else ""]
        notes += [f"--env-arg {name}=" for name in entry.arguments]
        table.add_row(entry.id, f"{entry.description} ({'; '.join(filter(None, notes))})")
    results().print(table)


COMMANDS = (rules, explain, play, inspect, graph, plot, watch, trace, envs)
