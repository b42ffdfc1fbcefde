"""The events of a run, put into lines of text."""

from collections.abc import Iterator

from rich.text import Text

from lcs.analysis.watching.census import Member
from lcs.analysis.watching.events import Birth, Cycle, Death, Event, Notice, Settlement, Stint
from lcs.auction.choices import find_winners
from lcs.journal import Phase
from lcs.views.explanation import observed, verdict, winner
from lcs.views.text import ACCENT, count, plain

STINTS = {
    Phase.LEARNING: "Learning: the bucket brigade pays the rules, and the GA breeds them.",
    Phase.TRIAL: "Trial: the latest rules play against the best so far, and learn nothing.",
    Phase.TUNING: "Tuning a ladder: whole returns judge its weights, and the other rules wait.",
}
_ROUNDING, _DIGITS = 1e-9, range(4, 8)
_HEADINGS = {"first": "Settled", "replay": "Replayed", "masked": "Taught a barred choice to lose at"}


def lines(event: Event, rows: int, raw: bool = False) -> Iterator[Text]:
    """Yield a heading, and the lines that go under it. A settlement has about so many `rows`."""
    match event:
        case Cycle():
            yield Text.assemble(plain(f"{observed(event.decision)}. "), outcome(event))
        case Settlement():
            yield from _settlement(event, rows, raw)
        case Birth():
            yield from _birth(event, raw)
        case Death():
            cause = f"{event.cause}, {event.copies_left:,} left" if event.copies_left else event.cause
            heading = "Lost a copy" if event.copies_left else "Died"
            yield Text.assemble((heading, "bold red"), f" ({cause}) ", _rule(event.member, raw))
        case Stint():
            yield plain(STINTS[event.phase], "bold")
        case Notice():
            yield plain(event.text, "yellow")


def outcome(cycle: Cycle) -> Text:
    """Say what won. Unlike a trained agent, a learner may pass over the top bid."""
    decision = cycle.decision
    top = decision.chosen.copy()
    find_winners(decision.policy.auctions, decision.pooled, decision.forbidden, top)
    if cycle.aside:
        return winner(decision, cycle.aside)
    if decision.pooled[decision.chosen].sum() < decision.pooled[top].sum():
        return winner(decision, f"not the top bid, but {cycle.chance}")
    if decision.margin == 0:
        return winner(decision, "chance broke a tie")
    return verdict(decision)


def _settlement(event: Settlement, rows: int, raw: bool) -> Iterator[Text]:
    account = [plain(f"  {_account(event.amounts)}")] if event.amounts else []
    entries, changes = event.leading(max(1, rows - len(account))), len(event.after)
    when = f"{count(event.age, 'step')} back" if event.age else "the latest step"
    earned = "" if event.reward is None else f", which earned {event.reward:z.4g}"
    shown = f"{len(entries)} of {changes:,} changes" if len(entries) < changes else count(changes, "change")
    yield Text.assemble((_HEADINGS[event.kind], "bold"), f" {when}{earned}", (f" ({shown})", "dim"))
    yield from account
    cells = [(event.reasons[n], *_apart(event.before[n], event.after[n])) for n in entries]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for entry, (reason, before, after) in zip(entries, cells, strict=True):
        yield Text.assemble(
            f"  {reason:{widths[0] and widths[0] + 1}}{before:>{widths[1]}} → ",
            (f"{after:{widths[2] + 2}}", "green" if event.after[entry] > event.before[entry] else "red"),
            _rule(event.member(entry), raw),
        )
    if not entries:
        yield plain("  No rule won, so only par moves: the usual worth of a situation.", "dim")


def _apart(before: float, after: float) -> tuple[str, str]:
    """Write two numbers with enough digits to tell them apart, within reason."""
    pairs = [(f"{before:z.{digits}g}", f"{after:z.{digits}g}") for digits in _DIGITS]
    return next((pair for pair in pairs if pair[0] != pair[1]), pairs[0])


def _account(amounts: dict[str, float]) -> str:
    """Write the sum that gives a balance. A regret that is only rounding is left out."""
    least = _ROUNDING * max(map(abs, amounts.values()))
    terms = {name: f"{name} {n:z.5g}" for name, n in amounts.items() if name != "regret" or abs(n) > least}
    balance = terms.pop("balance", "")
    return " = ".join(filter(None, (" - ".join(terms.values()), balance)))


def _birth(event: Birth, raw: bool) -> Iterator[Text]:
    if event.strength is None:
        yield Text.assemble(("Gained a copy ", "bold green"), _rule(event.child, raw))
    else:
        yield Text.assemble(
            ("Born", "bold green"), f" (strength {event.strength:z.4g}) ", _rule(event.child, raw)
        )
    yield from (Text.assemble("  parent ", _rule(parent, raw)) for parent in event.parents)
    if not event.parents:
        yield plain("  no parent: made to cover a message list", "dim")


def _rule(member: Member, raw: bool) -> Text:
    """Put the offer first, since the end of a long line is cut off."""
    rule = member.rule
    condition = rule.ternary if raw else f"if {rule.condition}" if rule.conditions else "always"
    return Text.assemble(plain(rule.offer, ACCENT), " ", plain(condition))
