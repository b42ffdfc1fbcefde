"""Where a table of columns starts, and whether its first row names them."""

from collections import Counter
from collections.abc import Sequence

from ga.support.tables.numerals import MISSING, is_numeral
from ga.support.tables.sheet import Row


def find_start(top: list[Row], header: bool | None, expected: Sequence[str]) -> tuple[Row, bool]:
    """Return the first row that is not a title, and whether it is a header."""
    if not top:
        raise ValueError("it is empty")
    widths = Counter(len(row.cells) for row in top)
    width = max(widths, key=lambda cells: (widths[cells] * cells, cells))
    rows = [row for row in top if _filled(row) >= min(width, 2)] or top
    full = [row for row in rows if len(row.cells) >= width] or rows
    wanted = {name.strip().casefold() for name in expected}
    if wanted and header is not False:
        for row in full[:3]:
            if wanted <= {cell.casefold() for cell in row.cells}:
                return row, True
    while len(full) > 2 and _is_title(*full[:2]):
        full.pop(0)
    if header or (header is None and _is_header(full[0], full[1:])):
        return full[0], True
    first = next(row for row in rows if row is full[0] or not row.looks_like_remark())
    if header is None and first is not full[0] and full[0].numeric() and not first.numeric():
        raise ValueError(
            f"line {first.line}: {len(first.cells)} cells, where line {full[0].line} has "
            f"{len(full[0].cells)}; name every column, or start a title with #"
        )
    return first, False


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _is_title(row: Row, following: Row) -> bool:
    """A title with separators in it is set off from the header, by a blank line or as a remark."""
    set_off = following.line > row.line + 1 or row.looks_like_remark()
    repeated = any(one == other for one, other in zip(row.cells, following.cells, strict=False))
    return set_off and not following.numeric() and not repeated and row.cells[-1].count(" ") > 0


def _is_header(row: Row, below: list[Row]) -> bool:
    """A header has words above numbers. If there are no numbers, it has words that do not come again."""
    if row.cells == [str(number) for number in range(len(row.cells))] and len(row.cells) > 2:
        return True
    words = numbers = recurring = 0
    for column, cell in enumerate(row.cells):
        cells = [other.cell(column) for other in below if other.cells != row.cells]
        known = [text for text in cells if text not in MISSING]
        if cell in MISSING:
            continue
        if 2 * sum(map(is_numeral, known)) > len(known) or (not known and is_numeral(cell)):
            numbers += is_numeral(cell)
            words += not is_numeral(cell)
        else:
            recurring += cell in known
    if 0 < words <= numbers:
        raise ValueError(
            f"line {row.line} could be a header or a row of data; say which with the header option"
        )
    return words > numbers if words or numbers else not recurring
