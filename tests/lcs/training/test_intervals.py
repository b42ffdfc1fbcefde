import math

import pytest

from lcs.training.evaluation import Interval, mean_interval


@pytest.mark.parametrize(
    ("degrees", "t"),
    [(1, 12.7062), (2, 4.3027), (3, 3.1824), (4, 2.7764), (5, 2.5706), (30, 2.0423), (99_999, 1.9600)],
)
def test_critical_values_match_the_tables(degrees, t):
    values = [1.0] + [0.0] * degrees  # whose standard error is 1 / len(values)
    mean, _, high = mean_interval(values)
    assert (high - mean) * len(values) == pytest.approx(t, abs=1e-4)


def test_a_worked_interval():
    margin = 4.302653 * 2 / math.sqrt(3)
    assert mean_interval([1.0, 3.0, 5.0]) == pytest.approx((3, 3 - margin, 3 + margin))


def test_too_few_values_give_no_interval():
    assert [str(mean_interval(values)) for values in ([], [2.5], [0.1] * 3)] == ["-", "2.5", "0.1 ± 0"]


def test_large_numbers_print_without_exponents():
    assert str(Interval(-12345.6, -12545.6, -12145.6)) == "-12346 ± 200"
