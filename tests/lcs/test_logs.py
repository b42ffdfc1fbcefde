"""Learning from recorded steps, given as arrays or as a table."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import lcs
from lcs.logs import Log, read_log
from lcs.logs.study import count_tries, supported
from lcs.replay import NO_CHOICE, stored_times

PRESS = "envs:lcs/Maintenance-v0"


def agent_for(observations, actions, kind=lcs.ClassifierSystem, **options):
    return kind(observation_space=observations, action_space=actions, seed=0, **options)


def one_step(observations, actions, rewards):
    return observations, actions, rewards, observations, np.ones(len(rewards)), np.zeros(len(rewards))


@pytest.fixture(scope="module")
def press():
    env, rng, steps = gymnasium.make(PRESS), np.random.default_rng(0), []
    observation, _ = env.reset(seed=0)
    for action in (rng.random(10_000) < 0.1).astype(int):
        following, reward, terminated, truncated, _ = env.step(action)
        steps.append((observation, action, reward, following, terminated, truncated))
        observation = env.reset()[0] if terminated or truncated else following
    return [np.array(column) for column in zip(*steps, strict=True)]


def test_a_shuffled_log_teaches_more_than_its_own_policy_knew(press):
    order = np.random.default_rng(0).permutation(len(press[0]))
    agent = lcs.ClassifierSystem(PRESS, seed=0).learn_from(*(array[order] for array in press), passes=8)
    score = lcs.evaluate(agent, gymnasium.make(PRESS), 20, seed=0)
    assert score.mean / np.mean(score.lengths) > 1.1 * press[2].mean()
    assert agent.steps == 0


def test_untried_actions_lose_though_every_reward_is_negative():
    rng = np.random.default_rng(0)
    seen = rng.random((4_000, 2))
    is_high = seen[:, 0] > 0.5
    actions = np.where(is_high, rng.choice([1, 2], 4_000), rng.choice([2, 3], 4_000))
    rewards = np.array([0, -1.0, -5.0, -9.0])[actions]  # 1 is best, and untried below; 0 is never tried
    agent = agent_for(spaces.Box(0, 1, (2,)), spaces.Discrete(4))
    agent.learn_from(*one_step(seen, actions, rewards), passes=5)
    clear = np.abs(seen[:, 0] - 0.5) > 0.05
    assert (agent.predict(seen[clear])[0] == np.where(is_high, 1, 2)[clear]).mean() > 0.99


def test_a_region_that_no_single_feature_shows_has_its_own_counts():
    levels = np.tile(np.array([[0, 0, 1, 1], [0, 1, 0, 1]], np.uint16), 100)
    chosen = np.where(levels.all(axis=0), 0, np.arange(400) // 4 % 2)
    assert count_tries(levels, chosen, 2)[:4].tolist() == [[100, 100], [100, 50], [50, 50], [100, 0]]


def test_a_seldom_tried_choice_counts_only_where_it_was_taken():
    tries, kinds = np.array([[50, 3]] * 3 + [[2, 1], [0, 0]]), np.array([0, 1, 0, 2, 3])
    marks = supported(tries, np.array([1, 0]), kinds)
    assert marks.tolist() == [[True, True], [True, False], [True, True], [True, False], [True, True]]


def test_live_learning_gets_the_true_steps_and_may_try_anything():
    agent = agent_for(spaces.Discrete(1), spaces.Discrete(2), replay_span=256)
    agent.learn_from(*one_step(np.zeros(1_000), np.zeros(1_000), np.tile([-1.0, -2.0], 500)), passes=2)
    past = agent.learner.replay
    assert len(stored_times(past)) == len(past.rewards) < 1_000
    assert (set(past.rewards), past.forbidden.any(), agent.predict(0)[0]) == ({-1, -2}, False, 0)
    for _ in range(3_000):
        agent.step(0, 1.0 if agent.start(0) else -1.5, True)
    assert agent.predict(0)[0] == 1


def test_nested_spaces_and_actions_of_several_parts_in_either_form():
    observations = spaces.Dict(door=spaces.Discrete(2), heat=spaces.Box(0, 1, (1,)))
    actions, rng = spaces.Tuple([spaces.Discrete(2), spaces.Box(-1, 1, (1,))]), np.random.default_rng(0)
    seen = {"door": rng.integers(2, size=2_000), "heat": rng.random((2_000, 1))}
    done = rng.integers(2, size=2_000), rng.uniform(-1, 1, (2_000, 1))
    rewards = (done[0] == seen["door"]) + done[1][:, 0]
    listed = [{"door": door, "heat": heat} for door, heat in zip(*seen.values(), strict=True)]
    first, second = (
        agent_for(observations, actions).learn_from(*one_step(*given, rewards), passes=5)
        for given in ((seen, done), (tuple(listed), list(zip(*done, strict=True))))
    )
    switch, push = first.predict(seen)[0]
    assert (switch == seen["door"]).mean() > 0.95
    assert push.mean() > 0.7
    assert np.array_equal(first.policy.bids, second.policy.bids)


def test_it_finds_what_to_remember():
    rng = np.random.default_rng(0)
    cues, actions = rng.integers(2, size=4_000), rng.integers(2, size=(4_000, 3))
    seen = np.column_stack([cues, np.full(4_000, 2), np.full(4_000, 3)]).ravel()
    rewards = np.outer(actions[:, 2] == cues, [0, 0, 1]).ravel()
    agent = agent_for(spaces.Discrete(4), spaces.Discrete(2), memory="auto")
    agent.learn_from(seen, actions.ravel(), rewards, np.roll(seen, -1), seen == 3, 0 * seen, passes=3)
    for cue in (0, 1):
        state = None
        for observation in (cue, 2, 3):
            action, state = agent.predict(observation, state)
        assert action == cue


def test_a_chain_is_cut_where_the_next_row_does_not_follow():
    interface = agent_for(spaces.Discrete(9), spaces.Discrete(2)).learner.interface
    following, none = [1, 2, np.nan, 4, 5], [0] * 5
    log = Log.checked(interface, [0, 1, 7, 3, 4], none, none, following, [0, 0, 1, 0, 0], [0, 0, 0, 1, 0])
    assert log.last.tolist() == [False, True, True, True, True]


@pytest.mark.parametrize(
    ("array", "value", "message"),
    [
        (0, 16, "row 7 of observations: 'wear' is 16, but must be an integer from 0 to 15"),
        (1, 2, "row 7 of actions: 'action' is 2"),
        (2, np.nan, "row 7 of rewards: the reward is missing"),
        (2, "much", "row 7 of rewards: the value must be numbers"),
        (3, 0.5, "row 7 of next_observations: 'wear' is 0.5"),
        (4, 2, "row 7 of terminated: the flag is 2"),
    ],
)
def test_a_bad_row_is_named_and_changes_nothing(press, array, value, message):
    agent, arrays = lcs.ClassifierSystem(PRESS, seed=0), [array[:9].astype(object) for array in press]
    arrays[array][7] = value
    with pytest.raises(ValueError, match=message):
        agent.learn_from(*arrays)
    assert not stored_times(agent.learner.replay)


def test_refusals(press):
    with pytest.raises(ValueError, match="observations 10,000, actions 5"):
        lcs.ClassifierSystem(PRESS).learn_from(press[0], press[1][:5], *press[2:])
    with pytest.raises(ValueError, match="empty"):
        lcs.ClassifierSystem(PRESS).learn_from(*[[]] * 6)
    with pytest.raises(ValueError, match="internal messages"):
        lcs.ClassifierSystem(PRESS, memory=1).learn_from(*press)
    with pytest.raises(ValueError, match=r"ZCS .* cannot learn from a log"):
        lcs.ZCS(PRESS).learn_from(*press)


def table(tmp_path, text):
    (tmp_path / "log.csv").write_text(text)
    return read_log(tmp_path / "log.csv", lcs.ClassifierSystem(PRESS).learner.interface)


def test_columns_are_matched_by_name_and_values_by_name_or_number(tmp_path):
    text = "Reward;Next_Trade;next wear;note;ACTION;trade;wear\n1,5;0;4;a;Run;busy;3\n-20;quiet;0;b;1;0;9\n"
    log, unused = table(tmp_path, text)
    assert (log.readings.tolist(), log.following.tolist()) == ([[3, 1], [9, 0]], [[4, 0], [0, 0]])
    assert (log.settings.tolist(), log.rewards.tolist(), unused) == ([[0], [1]], [1.5, -20], ["note"])


def test_the_following_row_gives_the_next_observation_within_an_episode(tmp_path):
    rows = "a,1,0,0,1,\na,2,0,0,2,\nb,3,0,0,3,TRUE\nc,4,0,0,4,no\nc,5,0,,,\nd,6,0,0,6,\n"
    log, _ = table(tmp_path, "episode,wear,trade,action,reward,terminated\n" + rows)
    assert (log.rewards.tolist(), log.following[:, 0].tolist()) == ([1, 3, 4], [2, 3, 5])
    assert log.terminated.tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("wear,action,reward\n1,0,4\n", "one column named 'trade'"),
        ("wear,trade,action,reward\n1,0,0,4\n2,0,mend,4\n", r"line 3, column 'action'.*'run', 'service'"),
        ("wear,trade,action,reward\n1,0,0,4\n99,0,0,4\n", "line 3: 'wear' is 99"),
        ("wear,trade,action,reward\n1,0,0,\n2,0,0,4\n", "line 2: the reward is missing"),
        ("wear,trade,action,reward,next wear\n1,0,0,4,2\n", "one column named 'next trade'"),
        ("wear,trade,action,reward,done\n1,0,0,4,1\n", "name it terminated"),
        ("wear,trade,action,reward\n1,0,0,4\n", "no step has a next observation"),
    ],
)
def test_a_bad_table_says_why(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        table(tmp_path, text)


def test_the_command_plays_only_when_asked_to(run, press, monkeypatch):
    rows = np.column_stack(press[:4])[:300]
    np.savetxt(
        "log.csv", rows, "%g", ",", header="wear,trade,action,reward,next wear,next trade", comments=""
    )
    line = "train lcs/Maintenance-v0 --log log.csv --seed 0"
    with monkeypatch.context() as patch:
        patch.setattr("envs.maintenance.Maintenance.reset", None)
        assert "Learnt from 300 logged steps" in run(f"{line} --out a.lcs")
        assert "would replace the log" in run(f"{line} --out log.csv --force")
    assert lcs.load("a.lcs").steps == 0
    assert Path("log.csv").read_text().startswith("wear")
    assert "Trained for 500 steps" in run(f"{line} --out a.lcs --resume --steps 500")


def test_the_mask_of_a_truncated_step_holds_unless_it_allows_nothing():
    agent = agent_for(spaces.Discrete(2), spaces.Discrete(3))
    for mask in ([0, 1, 1], [0, 0, 0]):
        agent.start(0)
        agent.step(1, 0.0, False, True, np.array(mask))
    past = agent.learner.replay
    assert past.chosen[[1, 3], 0].tolist() == [NO_CHOICE] * 2
    assert past.forbidden[[1, 3]].tolist() == [[1, 0, 0], [0, 0, 0]]


def test_a_run_obeys_the_mask_of_a_truncated_step():
    env = gymnasium.make(PRESS, max_episode_steps=2)
    env.unwrapped.action_mask = np.array([1, 0])
    past = lcs.ClassifierSystem(env, seed=0, keep_best=False).learn(2).learner.replay
    assert past.forbidden[:3].tolist() == [[0, 1]] * 3


@pytest.mark.slow
def test_train_says_when_the_past_would_help(run):
    assert "--memory auto" in run("train lcs/Woods101-v0 --steps 20000 --seed 0 --no-stop")
    assert "--memory auto" not in run("train lcs/Maintenance-v0 --steps 20000 --seed 0")
