"""The bucket brigade: winners pay their bid, and are paid the reward and the next cycle's top bid.

What they gain or lose is the temporal-difference (TD) error of Q-learning (Watkins, 1989; Dorigo and
Bersini, 1994, show the equivalence). Steps are updated from last to first toward their λ-returns (Peng and
Williams, 1996), so that credit crosses a long chain in one pass.
"""

from typing import NamedTuple

import numpy as np

from ga.kernels import scramble
from ga.support.compiled import inner_kernel, kernel, shared_inner_kernel
from lcs.arrays import Flags, Floats, Ints, Levels, Singles, Struct, Words, copy_into
from lcs.auction import ANY, Bidding, find_winners, gather_bids, wins
from lcs.bitsets import bit, masked_add, masked_sum, singles
from lcs.journal import CHANGE, MASKED, TARGET, UPDATE, is_open, note
from lcs.parameters import QConstants
from lcs.population import Population
from lcs.replay import NO_CHOICE, ReplayBuffer, row_of, stored_times
from lcs.returns import ReturnStatistics, clip_outlier, return_bounds, reward_scale

GENERATION = 2048  # updates between two runs of the GA
BASELINE_SHARE = 1 / 15  # the baseline moves by this times what the winners' total bid does
_SPAN = 1_000  # updates, over which the sizes of values and TD errors are averaged
_MASK_MARGIN = 0.05  # of the range of the rewards
_FEWEST_REPEATS = 20  # of a choice that changed nothing, before it is judged
_HARDLY_EVER = 0.005


class RuleRecords(NamedTuple):
    """What is known of each rule besides its bid, by slot."""

    shares: Singles  # R²: its share of a TD error, counted in bid
    wins: Singles  # its recent updates
    mean_bids: Singles  # the bids that the trained agent uses: steadier than the latest
    utility: Floats  # |bid| × √wins. The least goes first when there is no room
    fingerprints: Words
    exact: Flags  # whether it has no #. It speaks of one message alone, and pays no tax


class BatchCounts(Struct):
    entries: int
    untaxed: int  # updates since the last tax
    exposure: float  # Σ c / Σ R² over those. Times R², it is how far one win moves a bid


class TDBatch(NamedTuple):
    """The latest updates, in which discovery looks up what a new rule would have collected."""

    counts: BatchCounts
    rows: Ints  # of the replay buffer
    chosen: Ints  # (entries, auctions)
    top: Ints  # (entries, auctions)
    td_errors: Singles
    values: Floats


class NoOps(NamedTuple):
    """Moves that change nothing.

    A trained agent that makes one sees the same again, and so repeats it for ever. Yet the move costs only a
    step's discount, which is less than the error in a bid. So it is charged more, if making that choice again
    has hardly ever helped. Where it does help, as on a slippery floor or along a plain corridor, it is not.
    """

    unchanged: Flags  # by row of the replay buffer: whether the next row shows just the same
    repeats: Floats  # by choice: how often it was made again after changing nothing
    helped: Floats  # and how often that changed something


class Brigade(NamedTuple):
    """All that an update reads and writes."""

    population: Population
    bidding: Bidding
    records: RuleRecords
    batch: TDBatch
    stats: ReturnStatistics
    no_ops: NoOps
    own_fields: int  # those before the bred detectors'
    journal: Floats  # its lines
    parts: Singles  # scratch space, by word
    detour: Ints  # scratch space, by auction


def new_records(words: int) -> RuleRecords:
    slots = 64 * words
    return RuleRecords(
        shares=singles(words),
        wins=singles(words),
        mean_bids=singles(words),
        utility=np.zeros(slots),
        fingerprints=np.zeros(slots, np.uint64),
        exact=np.zeros(slots, np.uint8),
    )


def new_batch(auctions: int, entries: int) -> TDBatch:
    """Leave room for the updates that pass `entries`."""
    words = entries // 64 + 8
    chosen, top = np.zeros((2, words * 64, auctions), np.int64)
    return TDBatch(
        BatchCounts(), np.zeros(words * 64, np.int64), chosen, top, singles(words), np.zeros(words * 64)
    )


@kernel
def update(brigade: Brigade, replay: ReplayBuffer, constants: QConstants, first: int, last: int) -> None:
    """Update the steps from `last` back to `first`. Unless it ended an episode, `last` only pays.

    With a learning rate of 0, the TD errors are only entered in the batch.
    """
    bidding, stats = brigade.bidding, brigade.stats
    is_watched = is_open(brigade.journal) and constants.learning_rate > 0
    discount = stats.discount
    # Every value is kept within what the rewards could add up to. Errors in the bids could otherwise
    # feed on one another and grow without end.
    lowest, highest = return_bounds(stats)
    most_regret = (max(highest, 0.0) - lowest) / (1.0 - constants.regret_penalty)
    payment = 0.0  # the λ-return of the following step
    for time in range(last, first - 1, -1):
        row = row_of(replay, time)
        chosen, ended = replay.chosen[row], replay.terminal[row]
        common = gather_bids(brigade.population, bidding, replay.messages[row])
        find_winners(bidding.auctions, bidding.totals, replay.forbidden[row], bidding.top)
        best = _total(bidding, bidding.top)
        top_bid = stats.baseline + common + (1.0 - constants.contrast) * best
        value = min(max(top_bid, lowest), highest)
        if chosen[0] == NO_CHOICE or (time == last and not ended):
            payment = value
            continue
        reward = clip_outlier(stats, replay.rewards[row])
        td_target = reward if ended else reward + discount * payment
        # What followed a choice other than the top one counts only as far as the bids are too noisy to tell.
        regret = best - _total(bidding, chosen)
        tolerated = constants.detour_tolerance * stats.mean_abs_td_error
        trust = tolerated / (tolerated + regret) if regret > 0.0 else 1.0
        if constants.futility and _is_no_op(brigade.no_ops, row, chosen[0]):
            loss = max(0.0, value - reward / (1.0 - discount))  # of repeating it for ever
            td_target = reward + discount * value - min(loss, constants.futility * stats.mean_abs_td_error)
            trust = 0.0
        # The charge for regret widens the gaps between actions, as advantage learning does (Baird, 1995).
        td_error = td_target - (top_bid - regret) - constants.regret_penalty * min(regret, most_regret)
        _apply(brigade, constants, row, chosen, td_error, value)
        if is_watched:
            note(brigade.journal, TARGET, row, reward, td_target, top_bid - regret, td_error)
            _note_update(brigade, UPDATE)
        if constants.learning_rate:
            stats.mean_abs_value += (abs(top_bid - stats.baseline) - stats.mean_abs_value) / _SPAN
            stats.mean_abs_td_error += (abs(td_error) - stats.mean_abs_td_error) / _SPAN
            stats.baseline += BASELINE_SHARE * constants.learning_rate * stats.step_scale * td_error
            _discourage_masked(brigade, constants, row, replay.forbidden[row], value, top_bid)
        payment = value + constants.trace_decay * trust * (td_target - value)


def evaluate_steps(
    brigade: Brigade, replay: ReplayBuffer, constants: QConstants, steps: int
) -> tuple[Ints, Floats, Singles]:
    """Find what the mean bids make of the latest steps, and change nothing.

    Returns
    -------
    The row, the value and the one-step TD error of each step that had an outcome, oldest first.
    """
    times = stored_times(replay)[-steps:]
    batch = new_batch(len(brigade.detour), steps)
    brigade = brigade._replace(bidding=brigade.bidding._replace(bids=brigade.records.mean_bids), batch=batch)
    constants = constants._replace(learning_rate=0.0, trace_decay=0.0, futility=0.0)
    update(brigade, replay, constants, times.start, times.stop - 1)
    order = np.arange(batch.counts.entries)[::-1]
    return batch.rows[order], batch.values[order], batch.td_errors[order]


@inner_kernel
def _total(bidding: Bidding, chosen: Ints) -> float:
    total = 0.0
    for choice in chosen:
        total += bidding.totals[choice]
    return total


@inner_kernel
def _apply(
    brigade: Brigade, constants: QConstants, row: int, chosen: Ints, td_error: float, value: float
) -> None:
    """Enter a TD error in the batch, and pay the winners their share of it.

    This must be inlined: passing the whole brigade to a call takes longer than an update does.
    """
    batch = brigade.batch
    entry = batch.counts.entries
    if entry < len(batch.rows):
        batch.rows[entry] = row
        batch.td_errors[entry] = td_error
        batch.values[entry] = value
        copy_into(chosen, batch.chosen[entry])
        copy_into(brigade.bidding.top, batch.top[entry])
        batch.counts.entries += 1
    batch.counts.untaxed += 1
    rate = constants.learning_rate * brigade.stats.step_scale
    if rate:
        batch.counts.exposure += rate * _pay_winners(brigade, chosen, rate * td_error, constants.contrast)


@inner_kernel
def _pay_winners(brigade: Brigade, chosen: Ints, amount: float, contrast: float) -> float:
    """Raise the winners' total bid by `amount`, shared by specificity. Return 1 / Σ R², or 0 if none won."""
    bidding, records = brigade.bidding, brigade.records
    shares = np.float32(0.0)
    for word in range(np.uint64(bidding.extent[0])):
        offer = bidding.word_offers[word]
        part = np.float32(wins(bidding, offer, chosen))
        if contrast and offer != ANY and wins(bidding, offer, bidding.top):
            part -= np.float32(contrast)
        brigade.parts[word] = part
        if part:
            shares += part * part * masked_sum(records.shares, word, bidding.matched[word])
    if shares == 0.0:
        return 0.0
    step = np.float32(amount / shares)
    for word in range(np.uint64(bidding.extent[0])):
        part = brigade.parts[word]
        if part:
            masked_add(bidding.bids, word, bidding.matched[word], part * step, records.shares)
            masked_add(records.wins, word, bidding.matched[word], part * part, None)
    return 1.0 / float(shares)


@inner_kernel
def _discourage_masked(
    brigade: Brigade, constants: QConstants, row: int, forbidden: Flags, value: float, top_bid: float
) -> None:
    """Teach a masked choice to lose, so that the rules also act well when they are given no mask.

    The choices take turns, one to an update. A choice is so corrected no more often than random play
    would try it, and what it earns where it is allowed is not drowned out.
    """
    bidding, detour = brigade.bidding, brigade.detour
    choice = np.int64(
        scramble(np.uint64(row + brigade.batch.counts.untaxed)) % np.uint64(len(bidding.totals))
    )
    if not forbidden[choice]:
        return
    for auction in range(len(detour)):
        is_own = bidding.auctions.first[auction] <= choice < bidding.auctions.first[auction + 1]
        detour[auction] = choice if is_own else bidding.top[auction]
    margin = _MASK_MARGIN * reward_scale(brigade.stats)
    lead = value - (top_bid - _total(bidding, bidding.top) + _total(bidding, detour))
    if lead < margin:
        _apply(brigade, constants, row, detour, lead - 2.0 * margin, value)
        if is_open(brigade.journal):
            _note_update(brigade, MASKED)


@inner_kernel
def note_move(no_ops: NoOps, replay: ReplayBuffer, time: int, own_fields: int) -> None:
    """Note whether a step changed anything. Its outcome must be known."""
    before = row_of(replay, time - 1)
    row = row_of(replay, time)
    after = row_of(replay, time + 1)
    choice = replay.chosen[row, 0]
    no_ops.unchanged[row] = (
        choice >= 0
        and not replay.terminal[row]
        and _are_equal(replay.readings[row], replay.readings[after])
        and _are_equal(replay.messages[row, :own_fields], replay.messages[after])
    )
    if no_ops.unchanged[before] and choice == replay.chosen[before, 0]:
        no_ops.repeats[choice] += 1
        no_ops.helped[choice] += not no_ops.unchanged[row]


@inner_kernel
def _is_no_op(no_ops: NoOps, row: int, choice: int) -> bool:
    if not no_ops.unchanged[row]:
        return False
    repeats = no_ops.repeats[choice]
    return bool(repeats > _FEWEST_REPEATS and no_ops.helped[choice] < _HARDLY_EVER * repeats)


@inner_kernel
def _are_equal(one: Floats | Levels, other: Floats | Levels) -> bool:
    for place in range(len(one)):  # noqa: SIM110, since numba has no generators
        if one[place] != other[place]:
            return False
    return True


@inner_kernel
def _note_update(brigade: Brigade, reason: int) -> None:
    bidding = brigade.bidding
    _note_winners(brigade.journal, bidding.matched[: bidding.extent[0]], brigade.parts, bidding.bids, reason)


@shared_inner_kernel
def _note_winners(journal: Floats, matched: Words, parts: Singles, bids: Singles, reason: int) -> None:
    """Note the winners' new bids. The reader knows the old ones, and turns both into strengths."""
    for slot in range(64 * len(matched)):
        if parts[slot >> 6] and matched[slot >> 6] & bit(slot):
            note(journal, CHANGE, slot, 0.0, bids[slot], reason)
