import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded

import envs


def assert_rewards_follow(env, function):
    env.reset(seed=0)
    for answer in [0, 1] * 100:
        bits, _ = env.reset()
        _, reward, terminated, _, _ = env.step(answer)
        assert terminated
        assert reward == (answer == function(bits))


@pytest.mark.parametrize(("bits", "k"), [(3, 1), (6, 2), (11, 3), (37, 5), (135, 7), (521, 9)])
def test_multiplexer_pays_for_the_addressed_bit(bits, k):
    env = gymnasium.make("lcs/Multiplexer-v0", bits=bits)
    assert_rewards_follow(env, lambda x: x[k + int("".join(map(str, x[:k])), 2)])


@pytest.mark.parametrize("bits", [1, 2, 5, 300])
def test_parity_pays_for_one_when_the_count_is_odd(bits):
    assert_rewards_follow(gymnasium.make("lcs/Parity-v0", bits=bits), lambda x: x.sum() % 2)


def test_questions_are_uniform():
    env = envs.Multiplexer()
    env.reset(seed=0)
    counts = np.bincount([env.reset()[0] @ 2 ** np.arange(6) for _ in range(6400)], minlength=64)
    assert 60 < counts.min() <= counts.max() < 140


def test_multiplexer_names_address_then_data():
    assert envs.Multiplexer().feature_names == ("a0", "a1", "d0", "d1", "d2", "d3")


def test_picture_shows_the_question_then_the_verdict():
    env = envs.Multiplexer(bits=3)
    address, *data = env.reset(seed=0)[0]
    question = f"{address} {data[0]}{data[1]}"
    assert env.draw() == f"{question} -> ?"
    env.step(data[address])
    assert env.draw() == f"{question} -> {data[address]} (right)"


def test_a_question_is_answered_once():
    env = envs.Parity()
    env.reset(seed=0)
    env.step(0)
    with pytest.raises(ResetNeeded):
        env.step(1)


@pytest.mark.parametrize("bits", [1, 10, 64, 99999])
def test_wrong_multiplexer_size_is_refused(bits):
    with pytest.raises(ValueError, match=f"such as 3, 6, 11, 20 or 37, got {bits}$"):
        envs.Multiplexer(bits)


@pytest.mark.parametrize("task", [envs.Multiplexer, envs.Parity])
@pytest.mark.parametrize("bits", [0, -6, 6.5, "6", True, 10**30])
def test_bits_must_be_whole_and_within_the_limit(task, bits):
    with pytest.raises(ValueError, match="bits must be a whole number from 1 to 100,000"):
        task(bits)
