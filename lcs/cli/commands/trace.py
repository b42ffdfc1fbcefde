"""`lcs trace`."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ga.cli.options import Json, Seed
from ga.support.terminal import progress

if TYPE_CHECKING:
    from lcs.classic.tracing import Cycle, Trace


def command(
    rules: Annotated[Path, typer.Argument(metavar="RULES.txt", help="One rule a line: 01##:0000 200.")],
    message: Annotated[
        list[str], typer.Option(metavar="BITS", help="The environment's message. Repeatable.")
    ],
    payoff: Annotated[float, typer.Option(help="Shared by the last rules to post.")] = 0.0,
    cycles: Annotated[int, typer.Option(help="Stop after this many, if rules still match.")] = 100,
    bid: Annotated[
        str, typer.Option(metavar="RULE", help="flat, or specific: weighted by specificity.")
    ] = "flat",
    bid_ratio: Annotated[float, typer.Option(help="The share of its strength that a rule bids.")] = 0.1,
    base_weight: Annotated[float, typer.Option(help="An all-# rule's weight in specific bids.")] = 0.25,
    noise: Annotated[float, typer.Option(min=0, help="The standard deviation of the noise on bids.")] = 0.0,
    bid_tax: Annotated[float, typer.Option(help="The share of strength that matched rules pay.")] = 0.0,
    life_tax: Annotated[float, typer.Option(help="The share of strength that all rules pay.")] = 0.0,
    list_size: Annotated[int, typer.Option(help="The most rules that may post in a cycle.")] = 1000,
    effector: Annotated[
        str | None,
        typer.Option(metavar="CONDITION", help="Messages that match are actions: one wins a cycle."),
    ] = None,
    strength: Annotated[float, typer.Option(min=0, help="For rules that are given none.")] = 200.0,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Follow hand-written rules through the textbook auction, cycle by cycle."""
    with progress().status("Tracing. The first run compiles, which takes some seconds."):
        from lcs.classic.parameters import AuctionParameters
        from lcs.classic.tracing import trace

        bidding: dict[str, Any] = {"bid": bid, "bid_ratio": bid_ratio, "base_weight": base_weight}
        parameters = AuctionParameters(
            **bidding,
            bid_noise=noise,
            bid_tax=bid_tax,
            life_tax=life_tax,
            list_size=list_size,
            initial_strength=strength,
        )
        result = trace(rules, message, parameters, payoff=payoff, cycles=cycles, effector=effector, seed=seed)
    print(json.dumps(result, default=vars) if as_json else "\n".join(_report(result, cycles)))


def _report(result: Trace, limit: int) -> Iterator[str]:
    yield from _labelled("Rules", [f"{number}) {rule}" for number, rule in enumerate(result.rules, 1)])
    for time, cycle in enumerate(result.cycles):
        yield f"\nt = {time}"
        yield from _cycle(cycle)
    yield "  No rule matches." if len(result.cycles) <= limit else f"  Stopped after {limit:,} cycles."
    yield f"\nt = {len(result.cycles)}"
    shares = [f"{_money(result.payoff / len(result.paid))} to rule {rule}" for rule in result.paid]
    yield from _labelled("  Payoff", [", ".join(shares) or "none, since no rule posted"])
    yield from _strengths(result.strengths)
    held, start = sum(result.strengths), sum(result.cycles[0].strengths)
    yield (
        f"\nAccounts: rules {_money(held)} + environment {_money(result.environment)} + taxes "
        f"{_money(result.taxes)} = start {_money(start)} + payoff {_money(result.payoff)}"
    )


def _cycle(cycle: Cycle) -> Iterator[str]:
    yield from _strengths(cycle.strengths)
    yield from _labelled("  Messages", [f"{bits} from {_party(poster)}" for bits, poster in cycle.messages])
    bids, winners = [], set(cycle.winners)
    for rule, bid, effective in cycle.bids:
        noise = f" ({_money(effective)} with noise)" if effective != bid else ""
        bids.append(f"rule {rule} bids {_money(bid)}{noise} and {'posts' if rule in winners else 'loses'}")
    yield from _labelled("  Bids", bids)
    yield from _labelled(
        "  Payments",
        [f"rule {payer} pays {_money(amount)} to {_party(payee)}" for payer, payee, amount in cycle.payments],
    )
    yield from _labelled("  Taxes", [_money(cycle.taxes)] if cycle.taxes else [])
    yield from _labelled("  Action", [cycle.action] if cycle.action else [])


def _strengths(strengths: list[float]) -> Iterator[str]:
    return _labelled("  Strengths", ["  ".join(map(_money, strengths))])


def _labelled(label: str, lines: list[str]) -> Iterator[str]:
    return (f"{'' if number else label:<13}{line}" for number, line in enumerate(lines))


def _party(number: int) -> str:
    return f"rule {number}" if number else "the environment"


def _money(amount: float) -> str:
    return f"{amount:.7g}"
