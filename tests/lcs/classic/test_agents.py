"""What SCS, ZCS and XCS get from the shared parts really works for each of them."""

import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers import TransformReward

import lcs
from lcs.population import living

pytestmark = pytest.mark.parametrize("kind", ["SCS", "ZCS", "XCS"])
MULTIPLEXER = "envs:lcs/Multiplexer-v0"


def make(kind, env, **options):
    return getattr(lcs, kind)(env, **{"seed": 0, "population_size": 300} | options)


def same_state(one, other):
    theirs = other.learner.arrays()
    return all(np.array_equal(array, theirs[name]) for name, array in one.learner.arrays().items())


class Loop(gymnasium.Env):
    """One state, two actions and a reward of 1. Each episode is one step, which ends in the given way."""

    observation_space, action_space = gymnasium.spaces.Discrete(2), gymnasium.spaces.Discrete(2)

    def __init__(self, terminates):
        self.terminates = terminates

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, 1.0, self.terminates, True, {}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env", "memory", "first"),
    [("CartPole-v1", 0, 30), ("CartPole-v1", 1, 700), ("envs:lcs/Woods101-v0", 2, 4_096)],
)
def test_a_checkpoint_goes_on_exactly(kind, env, memory, first, tmp_path):
    options = {"list_size": 3, "ga_period": 100} if kind == "SCS" else {}
    agent = make(kind, env, memory=memory, **options).learn(first)
    agent.save(tmp_path / "agent.lcs", checkpoint=True)
    loaded = lcs.load(tmp_path / "agent.lcs")
    assert type(loaded) is type(agent) and list(loaded.rules) == list(agent.rules)
    assert same_state(agent.learn(1_500), loaded.learn(1_500))
    agent.learner.check_own_state()


def test_looking_changes_nothing(kind):
    watched, alone = make(kind, "CartPole-v1"), make(kind, "CartPole-v1")
    assert len(watched.rules) == 0 and watched.predict(np.zeros(4))[0] == 0
    watched.learn(500).explain(np.zeros(4))
    lcs.evaluate(watched, episodes=2)
    assert same_state(watched.learn(500), alone.learn(500).learn(500))


def test_no_rule_is_made_before_the_features_have_levels(kind):
    agent = make(kind, "CartPole-v1").learn(40)
    assert len(agent.rules) == 0
    assert np.mean([len(rule.conditions) for rule in agent.learn(300).rules]) > 1


def test_the_index_follows_calibration(kind):
    learner = make(kind, "MountainCar-v0").learn(3_000).learner
    index, keys = learner.population.refusing.copy(), learner.store.keys.copy()
    learner._reindex(learner.population.conditions)
    assert np.array_equal(index, learner.population.refusing)
    slots = living(learner.population)
    assert np.array_equal(keys[slots], learner.store.keys[slots])


def test_masks_hold_in_training_and_prediction(kind):
    agent, rng = make(kind, "envs:lcs/Woods1-v0", memory=1), np.random.default_rng(0)
    agent.start(np.zeros(8, int))
    for _ in range(500):
        seen, mask = rng.integers(0, 2, 8), np.isin(range(8), rng.integers(0, 8, 2))
        assert mask[agent.step(seen, rng.normal(), False, action_mask=mask)]
    assert mask[agent.predict(seen, action_mask=mask)[0]]


def test_a_time_out_is_not_an_ending(kind):
    ended, cut = (make(kind, Loop(terminates)).learn(3_000).policy for terminates in (True, False))
    assert cut.bids.max() > 2 * ended.bids.max()


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-9, 0), (1e20, 0), (2, -1), (50, -1_000)])
def test_rewards_of_any_scale_and_sign(kind, scale, offset):
    env = TransformReward(gymnasium.make(MULTIPLEXER, bits=3), lambda reward: scale * reward + offset)
    agent = make(kind, env).learn(20_000)
    assert lcs.evaluate(agent, gymnasium.make(MULTIPLEXER, bits=3), 200, seed=0).mean == 1


def test_copies_are_merged_and_counted(kind):
    agent = make(kind, gymnasium.make(MULTIPLEXER, bits=3)).learn(4_000)
    assert len({(rule.ternary, rule.action) for rule in agent.rules}) == len(agent.rules) <= 54
    assert sum(rule.extra["copies"] for rule in agent.rules) == 300
    assert all(0 <= rule.use <= 1 for rule in agent.rules)


def test_starting_from_rules_in_words(kind, write):
    hierarchy = "if a0 = 0 and d0 = 0 then 0\nif a0 = 1 and d1 = 0 then 0\notherwise 1"
    first = make(kind, gymnasium.make(MULTIPLEXER, bits=3), rules=write(hierarchy))
    assert lcs.evaluate(first, episodes=100, seed=0).mean == 1
    lcs.write_rules(first.learn(500), path := write("").with_name(f"{kind}.txt"))
    again = make(kind, gymnasium.make(MULTIPLEXER, bits=3), rules=path)
    assert again.policy.bids == pytest.approx(first.policy.bids, rel=1e-4)


def test_a_range_or_a_not_in_a_first_rule_becomes_a_rule_for_each_case(kind, write):
    spaces = {"observation_space": gymnasium.spaces.Discrete(4), "action_space": gymnasium.spaces.Discrete(5)}
    options = spaces | {"rules": write("if obs != 1 then action 2 to 3\notherwise action 4")}
    agent = make(kind, None, **options)
    assert (len(agent.rules), agent.predict(np.arange(4))[0].tolist()) == (7, [2, 4, 2, 2])
    if kind != "XCS":
        with pytest.raises(ValueError, match="population_size of 7"):
            make(kind, None, **options, population_size=6)


def test_damaged_arrays_are_set_aside(kind, tmp_path):
    damages = [("offers", -1), ("wins", -1)]
    if kind == "XCS":
        damages += [("numerosity", n) for n in (0, 0.5, 301)] + [("fitness", 0)]
    else:
        damages += [("strengths", -1), ("alive", 6)]
    for name, value in damages:
        agent = make(kind, MULTIPLEXER).learn(50)
        assert agent.rules
        agent.learner.arrays()[name][0] = value
        agent.save(tmp_path / "agent.lcs", checkpoint=True)
        with pytest.warns(UserWarning, match="not bit for bit"):
            assert lcs.load(tmp_path / "agent.lcs").learn(50).steps == 100


def test_bad_parameters(kind):
    for options, cause in (
        ({"mutation_rat": 0.1}, "did you mean 'mutation_rate'"),
        ({"mutation_rate": 2}, "mutation_rate must be a finite number from 0 to 1"),
        ({"crossover_rate": None}, "crossover_rate must be"),
        ({"population_size": 10**7}, "population_size must be an integer from 4"),
    ):
        with pytest.raises(ValueError, match=cause):
            make(kind, MULTIPLEXER, **options)
