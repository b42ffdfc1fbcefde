import itertools
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import ga
from ga.cli import app
from ga.kernels import seeded


def checks(board):
    pairs = itertools.permutations(enumerate(board), 2)
    return sum(abs(column - across) == abs(row - down) for (column, row), (across, down) in pairs)


@given(st.integers(1, 12).flatmap(lambda queens: st.permutations(range(queens))))
def test_the_penalty_sums_the_queens_that_each_can_check(board):
    assert ga.queens.penalty(board) == checks(board)


def test_eight_queens_have_92_solutions():
    assert sum(ga.queens.penalty(board) == 0 for board in itertools.permutations(range(8))) == 92


@pytest.mark.parametrize("queens", [1, *range(4, 13), 100, 1000])
def test_the_default_solves(queens):
    result = ga.queens.solve(queens, seed=0)
    assert (result.fun, result.success, checks(result.x.tolist())) == (0, True, 0)
    assert sorted(result.x) == list(range(queens))


def test_the_default_is_a_search():
    results = [ga.queens.solve(50, seed=seed) for seed in (0, 1, 2, 0)]
    assert len({tuple(result.x) for result in results}) == 3
    assert all(result.history.best[0] > 0 for result in results)


def test_a_guided_swap_moves_an_attacked_queen_and_spares_a_solution():
    solution, attacked = [1, 3, 5, 0, 2, 4], [0, 2, 4, 1, 3, 5]  # only the corners check each other
    boards = np.array([solution] + [attacked] * 20)
    ga.queens.GuidedSwap().mutate(boards, ga.Permutation(6), seeded(0))
    moved = boards[1:] != attacked
    assert boards[0].tolist() == solution
    assert (moved.sum(axis=1) == 2).all()
    assert (moved[:, 0] | moved[:, 5]).all()


def test_the_textbook_preset_breeds_two_children_at_a_time_within_its_budget():
    results = [ga.queens.solve(8, preset="textbook", seed=seed) for seed in range(10)]
    assert all(result.nfev == 100 + 2 * result.nit <= 10_000 for result in results)
    assert sum(checks(result.x) == 0 for result in results) >= 9


@pytest.mark.parametrize("queens", [2, 3])
def test_two_and_three_have_no_solution(queens):
    result = CliRunner().invoke(app, ["queens", str(queens)])
    assert (result.stdout, result.exit_code) == (f"there is no solution for {queens} queens\n", 1)
    assert not ga.queens.solve(queens).success


@pytest.mark.parametrize("queens", [0, -1, 8.0, 10**9])
def test_a_bad_size_is_refused(queens):
    with pytest.raises(ValueError, match="number of queens must be an integer from 1 to 100,000"):
        ga.queens.solve(queens)


def test_the_command_draws_the_board_that_it_reports():
    drawn = CliRunner().invoke(app, ["queens", "8", "--seed", "0"]).stdout.splitlines()[:8]
    reported = json.loads(CliRunner().invoke(app, ["queens", "8", "--seed", "0", "--json"]).stdout)
    assert [reported["x"][line.split().index("Q")] for line in drawn] == list(range(8))
