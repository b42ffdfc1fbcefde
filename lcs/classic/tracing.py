"""Running hand-written rules through the textbook cycle, and recording what happens."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ga.kernels import seeded
from ga.support.checks import check_integer, check_number
from ga.support.files import PathLike
from lcs.classic.auction import (
    ENVIRONMENT,
    NO_ACTION,
    auction_constants,
    new_bulletin_board,
    pay_off,
    run_cycle,
)
from lcs.classic.notation import Classifier, read_classifiers
from lcs.classic.parameters import MAX_LIST_SIZE, MAX_STRENGTH, AuctionParameters
from lcs.classic.store import new_store
from lcs.detectors.features import Feature
from lcs.journal import Journal
from lcs.population import enter, new_population, pack

MAX_RULES = MAX_LIST_SIZE  # so that by default all may post
MAX_WIDTH = 1_000  # bits
MAX_CYCLES = 100_000
MAX_ENTRIES = 1_000_000  # strengths and payments in a whole trace

_GENES = {"0": pack(0, 0), "1": pack(1, 1), "#": pack(0, 1)}


@dataclass(frozen=True)
class TracedCycle:
    """One cycle. Rules are numbered from 1, and 0 is the environment.

    Attributes
    ----------
    strengths, messages
        As the cycle begins. Each message comes with its poster.
    bids
        (rule, bid, bid with noise) for every matched rule.
    winners
        The rules that post, the highest bidder first.
    payments
        (payer, supplier, amount).
    action
        The winners' message to the effectors, if there is one.
    """

    strengths: list[float]
    messages: list[tuple[str, int]]
    bids: list[tuple[int, float, float]]
    winners: list[int]
    payments: list[tuple[int, int, float]]
    taxes: float
    action: str | None


@dataclass(frozen=True)
class Trace:
    """The cycles, and the accounts after the payoff. The last cycle holds no auction.

    Attributes
    ----------
    environment, taxes
        What each took in all.
    paid
        The rules that posted last, and so shared the payoff.
    """

    rules: list[str]
    cycles: list[TracedCycle]
    strengths: list[float]
    environment: float
    taxes: float
    payoff: float
    paid: list[int]


def trace(
    path: PathLike,
    messages: Sequence[str],
    parameters: AuctionParameters | None = None,
    *,
    payoff: float = 0.0,
    cycles: int = 100,
    effector: str | None = None,
    seed: int | None = 0,
) -> Trace:
    """Post the environment's messages, and run a file's rules until none matches or for `cycles`.

    A message that matches the condition `effector` addresses the effectors. Two different ones conflict,
    and only the higher bidder's is posted.
    """
    check_number("payoff", payoff, -MAX_STRENGTH, MAX_STRENGTH)
    check_integer("cycles", cycles, 1, MAX_CYCLES)
    messages = _checked_messages([messages] if isinstance(messages, str) else messages, effector)
    rules = read_classifiers(path, len(messages[0]), len(messages[0]), MAX_RULES)
    machine = _Machine(rules, messages, parameters or AuctionParameters(), effector, seed)
    record: list[TracedCycle] = []
    entries = 0
    while len(record) < cycles and (cycle := machine.advance()).winners:
        record.append(cycle)
        entries += len(rules) + len(cycle.payments)
        if entries > MAX_ENTRIES:
            raise ValueError(
                f"by cycle {len(record):,} the trace passes the limit of {MAX_ENTRIES:,} strengths and "
                "payments; ask for fewer cycles or a shorter list"
            )
    last = TracedCycle(*machine.state(), bids=[], winners=[], payments=[], taxes=0.0, action=None)
    paid = sorted(poster for _, poster in last.messages if poster)
    pay_off(machine.store, machine.strengths, machine.board, float(payoff))
    return Trace(
        rules=list(map(str, rules)),
        cycles=[*record, last],
        strengths=machine.state()[0],
        environment=sum((amount for c in record for _, payee, amount in c.payments if not payee), 0.0),
        taxes=sum((cycle.taxes for cycle in record), 0.0),
        payoff=float(payoff) if paid else 0.0,
        paid=paid,
    )


def _checked_messages(given: Sequence[str], effector: str | None) -> list[str]:
    messages = ["".join(message.split()) for message in given]
    check_integer("the number of messages", len(messages), 1, MAX_LIST_SIZE)
    for message in messages:
        if not re.fullmatch(f"[01]{{1,{MAX_WIDTH}}}", message):
            raise ValueError(f"a message must be 1 to {MAX_WIDTH:,} bits, such as 0111, not {message!r:.60}")
        if len(message) != len(messages[0]):
            raise ValueError(f"the messages {messages[0]:.60} and {message:.60} differ in length")
    if effector is not None and not re.fullmatch(f"[01#]{{{len(messages[0])}}}", effector):
        raise ValueError(f"effector must be {len(messages[0])} symbols from 0, 1 and #, not {effector!r:.60}")
    return messages


class _Machine:
    """The rules and the message list, as the compiled cycle needs them."""

    def __init__(
        self,
        rules: list[Classifier],
        messages: list[str],
        given: AuctionParameters,
        effector: str | None,
        seed: int | None,
    ) -> None:
        self._rules = rules
        self._messages = messages
        self._rng = seeded(seed)
        width = len(messages[0])
        depth = max(len(rule.conditions) for rule in rules)
        population = new_population([Feature(name="bit", size=2)] * (width * depth), len(rules))
        self.board = new_bulletin_board(population, max(len(messages), len(rules)), depth)
        self.strengths = np.zeros(len(population.offers))
        actions: dict[str, int] = {}
        for slot, rule in enumerate(rules):
            symbols = "".join(rule.conditions).ljust(width * depth, "#")
            population.conditions[slot] = [_GENES[symbol] for symbol in symbols]
            self.board.required[len(rule.conditions) :, slot >> 6] ^= np.uint64(1 << slot % 64)
            acts = effector is not None and re.fullmatch(effector.replace("#", "."), rule.message)
            population.offers[slot] = actions.setdefault(rule.message, len(actions)) if acts else NO_ACTION
            self.strengths[slot] = given.initial_strength if rule.strength is None else rule.strength
        enter(population, np.arange(len(rules)))
        self.store = new_store(population, np.zeros(len(population.offers)), Journal().lines)
        self._constants = auction_constants(given, population, 0)
        self._forbidden = np.zeros(len(rules), np.uint8)
        self.board.counts.listed = len(messages)

    def state(self) -> tuple[list[float], list[tuple[str, int]]]:
        """Return the strengths, and the messages with their posters."""
        posters = enumerate(self.board.posters[: self.board.counts.listed].tolist())
        return self.strengths[: len(self._rules)].tolist(), [
            (self._messages[place] if slot == ENVIRONMENT else self._rules[slot].message, slot + 1)
            for place, slot in posters
        ]

    def advance(self) -> TracedCycle:
        board = self.board
        store = self.store
        strengths, messages = self.state()
        for row, (message, _) in zip(board.messages, messages, strict=False):
            row[:] = np.frombuffer(message.encode(), np.uint8) - ord("0")
        paid = np.zeros((len(self._rules), len(messages)))
        taxes = run_cycle(store, self.strengths, board, self._forbidden, self._constants, self._rng, paid)
        bidders = store.slots[: board.counts.bidders].tolist()
        winners = board.winners[: board.counts.winners].tolist()
        acting = (self._rules[slot].message for slot in winners if store.population.offers[slot] != NO_ACTION)
        return TracedCycle(
            strengths=strengths,
            messages=messages,
            bids=[(slot + 1, float(board.bids[slot]), float(board.effective_bids[slot])) for slot in bidders],
            winners=[slot + 1 for slot in winners],
            payments=[
                (winners[rank] + 1, messages[place][1], float(paid[rank, place]))
                for rank, place in np.argwhere(paid).tolist()
            ],
            taxes=taxes,
            action=next(acting, None),
        )
