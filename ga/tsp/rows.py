"""The rows of a file of cities or distances, and the numbers in them."""

import io
from collections.abc import Sequence

import numpy as np

from ga.arrays import Floats
from ga.support.tables import Row, Sheet, parse_numerals


class Rows:
    """`all` the rows but a closing EOF, and the `top` few of them."""

    def __init__(self, text: str, decimal: str | None) -> None:
        sheet = Sheet(io.StringIO(text))
        self.all = list(sheet)
        if self.all and [cell.upper() for cell in self.all[-1].cells] == ["EOF"]:
            self.all.pop()
        self.top = self.all[: len(sheet.top)]
        self._decimal, self._comma_usual = decimal, sheet.comma_usual

    def values(self, cells: list[str], rows: Sequence[Row], width: int, *, degrees: bool = False) -> Floats:
        """Read `width` cells for each of the rows, with NaN for those that are missing."""
        numbers = parse_numerals(
            cells,
            lambda cell: f"line {rows[cell // width].line}",
            self._decimal,
            comma_usual=self._comma_usual,
            degrees=degrees,
        )
        return numbers.reshape(len(rows), width)

    def numbers(
        self, rows: Sequence[Row], columns: Sequence[int], what: str, *, degrees: bool = False
    ) -> Floats:
        """Read columns in which nothing may be missing."""
        cells = [row.cell(column) for row in rows for column in columns]
        numbers = self.values(cells, rows, len(columns), degrees=degrees)
        for cell in np.flatnonzero(np.isnan(numbers))[:1]:
            fault = f"{cells[cell]!r} is not a number" if cells[cell] else f"{what} is missing"
            raise ValueError(f"line {rows[cell // len(columns)].line}: {fault}")
        return numbers
