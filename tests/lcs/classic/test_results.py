"""Each system's own arithmetic, its published results, and the examples."""

import runpy
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from pytest import approx

import lcs
from ga.kernels import seeded
from lcs.classic.learner import RewardScale, payoff
from lcs.classic.tracing import trace
from lcs.classic.xcs import delete_down_to

MULTIPLEXER = "envs:lcs/Multiplexer-v0"
QUIET = {"bid": "flat", "bid_noise": 0, "bid_tax": 0, "ga_period": 0}


def example(name):
    runpy.run_path(str(Path(__file__).parents[3] / "examples" / name), run_name="__main__")


def test_the_default_hierarchy_needs_specific_bids(capsys):
    example("default_hierarchy.py")
    lines = capsys.readouterr().out.splitlines()
    flat, specific = (float(line.split()[3][:-1]) for line in lines if "are right" in line)
    assert 92 < flat < 96 and specific > 99.5


def test_credit_passes_down_a_chain_at_the_computed_rate(capsys):
    example("bucket_brigade.py")
    assert capsys.readouterr().out.split()[-8:] == ["1", "22", "5", "78", "10", "140", "20", "256"]


def test_scs_and_the_trace_keep_the_same_accounts(write):
    """The corridor's position stands in for the message that the last winners posted."""
    traced = trace(write("00:01 10\n00:01 8\n01:10 6\n01:10 5\n10:11 3"), "00", payoff=1)
    rules = write("00:1 10\n00:1 8\n01:1 6\n01:1 5\n10:1 3")
    corridor = gymnasium.make("envs:lcs/Corridor-v0", length=4)
    agent = lcs.SCS(corridor, rules=rules, list_size=5, **QUIET).learn(3)
    assert agent.learner.strengths[:5].tolist() == traced.strengths


def test_scs_pays_only_the_winner_whose_internal_message_was_read(write):
    rules = write("00 00:101 10\n00 00:110 8\n01 10:100 5\n00 00:000 9")
    corridor = gymnasium.make("envs:lcs/Corridor-v0", length=3)
    agent = lcs.SCS(corridor, rules=rules, memory=2, list_size=4, **QUIET).learn(2)
    assert [rule.strength for rule in agent.rules] == approx([9, 7.2 + 0.5, 4.5 + 1, 9])


def test_scs_reads_a_file_with_its_own_parameters(write):
    rules = write("11# ### ### ###:1")
    cuts = {name: [-1, 0, 1] for name in "abcd"}
    options = {"feature_names": list(cuts), "rules": rules, "initial_strength": 3}
    (rule,) = lcs.SCS("CartPole-v1", thresholds=cuts, **options).rules
    assert (rule.conditions, rule.strength) == (("a > 0",), 3)
    with pytest.raises(ValueError, match="'a' has no fixed bits"):
        lcs.SCS("CartPole-v1", **options)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0#:1", "line 1: '0#' is no condition"),
        ("11:1", "a number below 3"),
        ("00,01:1", "one condition"),
        ("00:1\n" * 101, "population_size of 101"),
    ],
    ids=range(4),
)
def test_scs_refuses_rules_that_do_not_fit(write, text, cause):
    with pytest.raises(ValueError, match=cause):
        lcs.SCS(gymnasium.make("envs:lcs/Corridor-v0", length=3), rules=write(text))


def test_the_ga_improves_on_random_rules_in_scs():
    def share_right(period):
        agents = (lcs.SCS(MULTIPLEXER, seed=seed, ga_period=period).learn(25_000) for seed in range(3))
        return np.mean([agent.history.returns[-1_000:].mean() for agent in agents])

    assert share_right(0) < 0.9 < share_right(500)


def test_lifting_rewards_raises_every_return_alike():
    payoffs = RewardScale()
    for reward, final in ((-3.0, False), (50.0, True)):
        payoff(payoffs, reward, final, 0.9)

    def gain(rewards):
        lifted = [
            payoff(payoffs, r, n == len(rewards), 0.9) * payoffs.largest_reward
            for n, r in enumerate(rewards, 1)
        ]
        assert min(lifted) >= 0
        return np.subtract(lifted, rewards) @ 0.9 ** np.arange(len(rewards))

    assert gain([-1.0]) == approx(gain([-3.0, 2.0, -1.0, 50.0]))


def test_zcs_shares_bucket_and_reward_as_wilson_does():
    agent = lcs.ZCS(
        gymnasium.make("envs:lcs/Corridor-v0", length=3), seed=0, population_size=40, birth_rate=0
    )
    first = agent.start(0)
    second = agent.step(1, 0, False)
    agent.step(2, 1000, True)
    rules = agent.learner.population
    places, offers = rules.conditions[:40, 0] >> 16, rules.offers[:40]
    earlier, later = (places == 0) & (offers == first), (places == 1) & (offers == second)
    expected = np.where(places == 2, 20.0, 18.0)
    expected[earlier] = 16 + 0.71 * 4 * later.sum() / earlier.sum()
    expected[later] = 16 + 200 / later.sum()
    assert agent.learner.strengths[:40] == approx(expected)


def test_zcs_takes_about_three_steps_in_woods1():
    steps = [
        lcs.ZCS("envs:lcs/Woods1-v0", seed=seed).learn(20_000).history.lengths[-1_000:].mean()
        for seed in range(3)
    ]
    assert 2 < np.mean(steps) < 3.6


@pytest.mark.parametrize(
    "options", [{}, {"crossover": "two_point"}, {"tournament_share": 0, "set_subsumption": True}]
)
def test_xcs_finds_the_multiplexers_optimal_rules(options):
    env = gymnasium.make(MULTIPLEXER, bits=11)
    agent = lcs.XCS(env, seed=0, population_size=800, exploration=1, **options).learn(20_000)
    assert lcs.evaluate(agent, episodes=2_000, seed=0).mean > 0.99
    leading = sorted(agent.rules, key=lambda rule: -rule.extra["copies"])[:32]
    assert sum(rule.specificity == 4 and rule.extra["error"] < 0.01 for rule in leading) >= 30


@pytest.mark.parametrize("name", ["Maze5", "Woods14"])
def test_xcs_solves_mazes(name):
    """The GA goes on to spoil moves in cells that are seldom visited, so the best rules are kept."""
    agent = lcs.XCS(f"envs:lcs/{name}-v0", seed=0, keep_best=True).learn(120_000)
    steps = lcs.evaluate(agent, episodes=500, seed=0).lengths.mean()
    assert steps < 1.1 * agent.env.unwrapped.mean_shortest_path


def test_xcs_learns_on_real_values():
    assert lcs.evaluate(lcs.XCS("CartPole-v1", seed=0).learn(50_000), episodes=10, seed=0).mean > 150


def test_xcs_deletes_in_proportion_to_butz_and_wilsons_votes():
    learner = lcs.XCS(MULTIPLEXER, seed=0, population_size=200).learn(3_000).learner
    state, rng = learner.state, seeded(0)
    _, _, fitness, niche_size, copies, experience, _ = state.rules
    copies *= 1_000
    state.copies[0] = copies.sum()
    each, mean = fitness / copies.clip(1), fitness.sum() / copies.sum()
    votes = (
        niche_size * copies * np.where((experience > 20) & (each < 0.1 * mean), mean / each.clip(1e-99), 1)
    )
    before, deleted = copies.copy(), np.zeros(len(copies))
    for _ in range(10_000):
        delete_down_to(state, 199_999, rng)
        deleted += before - copies
        copies[:], state.copies[0] = before, 200_000
    assert deleted / 10_000 == approx(votes / votes.sum(), abs=0.015)


def test_xcs_needs_room_for_every_offer():
    with pytest.raises(ValueError, match="population_size must be at least 16"):
        lcs.XCS("envs:lcs/Woods1-v0", population_size=10)
