"""The parts of an exported program that are the same for every policy. An export takes those that it calls.

They do what `lcs.auction` and `lcs.detectors` do, in the same order, so that sums round alike. They keep
to the part of Python that `lcs.formats.export.translation` knows. Names in capitals are a policy's tables.
"""

from lcs.auction.decision import Pooling

BID = {
    Pooling.SUM: '''
def _bid(totals: list[float], offer: int, bid: float) -> None:
    """The bids for a choice add up."""
    for place in range(ENDS[offer], ENDS[offer + 1]):
        totals[COVERED[place]] += bid
''',
    Pooling.BEST: '''
def _bid(totals: list[float], offer: int, bid: float) -> None:
    """The highest bid for a choice stands alone."""
    for place in range(ENDS[offer], ENDS[offer + 1]):
        if bid > totals[COVERED[place]]:
            totals[COVERED[place]] = bid
''',
    Pooling.MEAN: '''
def _bid(totals: list[float], offer: int, bid: float, weight: float) -> None:
    """The bids for a choice are averaged. The sums of their weights follow the totals."""
    for place in range(ENDS[offer], ENDS[offer + 1]):
        totals[COVERED[place]] += bid * weight
        totals[CHOICES + COVERED[place]] += weight
''',
}

AUCTION = '''
def _fault(x: tuple[float, ...]) -> int:
    """Return the first feature that cannot have its value, or -1."""
    for place in range(FEATURES):
        if not LOWEST[place] <= x[place] <= HIGHEST[place]:
            return place
        if LOWEST[place] > -INFINITY and int(x[place] - LOWEST[place]) != x[place] - LOWEST[place]:
            return place
    return -1


def _bar(barred: list[bool], guard: int) -> None:
    for place in range(BAR_ENDS[guard], BAR_ENDS[guard + 1]):
        barred[BARS[place]] = True


def _setting(output: int, choice: int) -> int:
    return (choice - FIRST[AUCTION[output]]) // STRIDE[output] % SIZE[output]


def _mask(by_part: bytes, barred: list[bool]) -> None:
    for part in range(EFFECTORS):
        for choice in range(FIRST[AUCTION[part]], FIRST[AUCTION[part] + 1]):
            if not by_part[START[part] + _setting(part, choice)]:
                barred[choice] = True


def _permits(chosen: list[int], barred: list[bool], by_combination: bytes) -> bool:
    """Say whether these choices, one from each auction, are allowed together."""
    number: int = 0
    for auction in range(AUCTIONS):
        if barred[chosen[auction]]:
            return False
        if FLAGS > CHOICES:
            number = number * (FIRST[auction + 1] - FIRST[auction]) + chosen[auction] - FIRST[auction]
    if FLAGS > CHOICES and barred[FLAGS - COMBINATIONS + number]:
        return False
    if by_combination is None:
        return True
    number = 0
    for part in range(EFFECTORS):
        number = number * SIZE[part] + _setting(part, chosen[AUCTION[part]])
    return by_combination[number] != 0


def _spell(combination: int, chosen: list[int]) -> None:
    for back in range(AUCTIONS):
        auction: int = AUCTIONS - 1 - back
        chosen[auction] = FIRST[auction] + combination % (FIRST[auction + 1] - FIRST[auction])
        combination = combination // (FIRST[auction + 1] - FIRST[auction])


def _choose(totals: list[float], barred: list[bool], by_combination: bytes, chosen: list[int]) -> bool:
    """In each auction the highest allowed total wins, the first of equals. Say whether any is allowed."""
    for auction in range(AUCTIONS):
        chosen[auction] = -1
        for choice in range(FIRST[auction], FIRST[auction + 1]):
            if not barred[choice] and (chosen[auction] < 0 or totals[choice] > totals[chosen[auction]]):
                chosen[auction] = choice
        if chosen[auction] < 0:
            return False
    if _permits(chosen, barred, by_combination):
        return True
    best: int = -1  # the winners do not go together, so the allowed combination with the highest sum wins
    highest: float = 0.0
    for combination in range(COMBINATIONS):
        _spell(combination, chosen)
        if _permits(chosen, barred, by_combination):
            total: float = 0.0
            for each in range(AUCTIONS):
                total += totals[chosen[each]]
            if best < 0 or total > highest:
                best = combination
                highest = total
    if best >= 0:
        _spell(best, chosen)
    return best >= 0
'''

# `state[0]` counts the episode's steps so far, and `cell` is where a term keeps what it remembers.
TERMS = '''
def _earlier(state: list[float], cell: int, lag: int, at_first: float, now: float) -> float:
    if state[0] == 0:
        for place in range(lag):
            state[cell + place] = at_first
    cell += int(state[0]) % lag
    then: float = state[cell]
    state[cell] = now
    return then


def _mean(state: list[float], cell: int, steps: int, now: float) -> float:
    state[cell] = state[cell] + (now - state[cell]) / steps if state[0] > 0 else now
    return state[cell]


def _kept(state: list[float], cell: int, keeps: bool, now: float) -> float:
    if state[0] == 0 or not keeps:
        state[cell] = now
    return state[cell]


def _total(state: list[float], cell: int, now: float) -> float:
    state[cell] = (state[cell] if state[0] > 0 else 0.0) + now
    return state[cell]


def _whole(value: float, lowest: float, highest: float) -> float:
    return highest if value >= highest else lowest if value <= lowest else lowest + int(value - lowest)


def _holds(x: tuple[float, ...], layer: int, value: float, row: int, column: int) -> bool:
    """Say whether a thing, which is a value in a layer of the grid, lies in a cell."""
    inside: bool = 0 <= row < HEIGHT and 0 <= column < WIDTH
    return inside and x[layer + row * ROW_STRIDE + column * COLUMN_STRIDE] == value


def _count(x: tuple[float, ...], layer: int, value: float) -> float:
    count: float = 0.0
    for cell in range(HEIGHT * WIDTH):
        count += _holds(x, layer, value, cell // WIDTH, cell % WIDTH)
    return count


def _find(x: tuple[float, ...], layer: int, value: float) -> int:
    """Return the first cell, in reading order, that holds a thing; or -1."""
    for cell in range(HEIGHT * WIDTH):
        if _holds(x, layer, value, cell // WIDTH, cell % WIDTH):
            return cell
    return -1


def _place(cell: int, axis: int) -> float:
    return -1 if cell < 0 else cell % WIDTH if axis else cell // WIDTH


def _cell(x: tuple[float, ...], layer: int, value: float, anchor: int, down: int, right: int) -> float:
    return anchor >= 0 and _holds(x, layer, value, anchor // WIDTH + down, anchor % WIDTH + right)


def _nearest(x: tuple[float, ...], layer: int, value: float, anchor: int, measure: int) -> float:
    least: int = HEIGHT + WIDTH
    answer: float = FAR
    for cell in range(HEIGHT * WIDTH if anchor >= 0 else 0):
        down: int = cell // WIDTH - anchor // WIDTH
        right: int = cell % WIDTH - anchor % WIDTH
        distance: int = (down if down > 0 else -down) + (right if right > 0 else -right)
        if distance < least and _holds(x, layer, value, cell // WIDTH, cell % WIDTH):
            least = distance
            answer = down if measure == 0 else right if measure == 1 else distance
    return answer


def _ray(x: tuple[float, ...], layer: int, value: float, anchor: int, way: int, aside: int) -> float:
    for distance in range(HEIGHT + WIDTH):
        along: int = distance if way % 2 else -distance
        if _cell(x, layer, value, anchor, along if way < 2 else aside, aside if way < 2 else along):
            return distance
    return FAR
'''
