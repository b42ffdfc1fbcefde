import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lcs.population import accepts, all_but, pack
from lcs.tables.columns import Categories, fit_column, trim

NUMBERS = np.array([0.5, 1.5, 4.5, 6.5, np.nan, 9.5] * 3)
WORDS = Categories.of(["a", "b", "c", "?", "d"] * 3 + ["rare"]).merged()


def fitted(cells):
    ones = np.ones(len(getattr(cells, "codes", cells)))
    return fit_column("x", cells, ones, ones, 32)


@pytest.mark.parametrize(
    ("cells", "ends", "words"),
    [
        (NUMBERS, (0, 0), "x = (missing)"),
        (NUMBERS, (1, 5), "x != (missing)"),
        (NUMBERS, (0, 2), "(x <= 3 or missing)"),
        (NUMBERS, (1, 2), "x <= 3"),
        (NUMBERS, (2, 2), "1 < x <= 3"),
        (NUMBERS, (3, 5), "x > 3"),
        (np.arange(3.0), (1, 1), "x = 1"),
        (WORDS, (0, 0), "x = (missing)"),
        (WORDS, (2, 2), "x = b"),
        (WORDS, (3, 1), "x != b"),
        (WORDS, (5, 5), "x not in {a, b, c, d, (missing)}"),
    ],
)
def test_a_gene_in_words(cells, ends, words):
    assert fitted(cells).describe(*ends) == words


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=3), st.integers(0, 2))
def test_a_trimmed_column_accepts_the_same_cells(ends, kind):
    cells = [NUMBERS, np.nan_to_num(NUMBERS, nan=20), WORDS][kind]
    column, probes = fitted(cells), NUMBERS if kind < 2 else WORDS
    genes = [pack(*sorted(pair)) if kind < 2 or pair[0] == pair[1] else all_but(pair[0], 6) for pair in ends]
    trimmed, rewritten = trim(column, np.array(genes, np.uint32))
    for old, new in zip(genes, rewritten, strict=True):
        assert np.array_equal(accepts(old, column.levels(probes)), accepts(new, trimmed.levels(probes)))
