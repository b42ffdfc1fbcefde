"""The decision tasks follow their specifications, and nothing beats their best policies."""

import itertools
import math

import gymnasium
import numpy as np
import pytest

import envs


def rewards(env, policy, steps, seed=0):
    seen, _ = env.reset(seed=seed)
    paid = []
    for _ in range(steps):
        seen, reward, *_ = env.step(policy(seen))
        paid.append(reward)
    return np.array(paid)


def long_run_mean(chances, pay):
    """Solve a Markov chain for its share of time in each state."""
    equations = np.vstack([chances.T - np.eye(len(pay)), np.ones(len(pay))])
    return np.linalg.lstsq(equations, np.eye(len(pay) + 1)[-1])[0] @ pay


@pytest.mark.parametrize("lead_time", [1, 2, 4])
def test_an_order_arrives_after_the_lead_time(lead_time):
    ordering, idle = envs.Inventory(lead_time), envs.Inventory(lead_time)
    ordering.reset(seed=0)
    idle.reset(seed=0)
    extra = [ordering.step(order)[0][0] - idle.step(0)[0][0] for order in [9, 0, 0, 0, 0]]
    assert extra == [0] * (lead_time - 1) + [9] * (6 - lead_time)


@pytest.mark.parametrize(("lead_time", "demand"), [(1, 1), (2, 6), (5, 3)])
def test_base_stock_has_the_least_expected_cost(lead_time, demand):
    env, mean = envs.Inventory(lead_time, demand), demand * (lead_time + 1)
    chances = [math.exp(-mean) * mean**sold / math.factorial(sold) for sold in range(80)]
    costs = [sum(p * max(level - n, 7 * (n - level)) for n, p in enumerate(chances)) for level in range(50)]
    assert env.base_stock() == np.argmin(costs)
    assert -rewards(env, env.best_policy(), 20_000).mean() == pytest.approx(min(costs), rel=0.05)


def press_income(limits, breakdown_cost):
    """The mean daily income from servicing at a limit for each kind of trade."""
    chances, pay = np.zeros((16, 2, 16, 2)), np.zeros((16, 2))
    for wear, trade in np.ndindex(16, 2):
        risk, rise, trades = 0.4 * (wear / 15) ** 4, [0.3, 0.6][trade], np.roll([0.75, 0.25], trade)
        outcomes = [(1, 0, -20)]
        if wear < limits[trade]:
            sound = [(1 - rise, wear), (rise, min(wear + 1, 15))]
            outcomes = [(risk, 0, -breakdown_cost), *((p * (1 - risk), w, [4, 16][trade]) for p, w in sound)]
        for chance, after, reward in outcomes:
            chances[wear, trade, after] += chance * trades
            pay[wear, trade] += chance * reward
    return long_run_mean(chances.reshape(32, 32), pay.ravel())


@pytest.mark.parametrize("breakdown_cost", [40, 150, 2_000])
def test_no_pair_of_limits_beats_the_maintenance_policy(breakdown_cost):
    env = envs.Maintenance(breakdown_cost)
    policy = env.best_policy()
    limits = [sum(policy([wear, trade]) == 0 for wear in range(16)) for trade in (0, 1)]
    best = max(press_income(pair, breakdown_cost) for pair in itertools.product(range(17), repeat=2))
    assert press_income(limits, breakdown_cost) == pytest.approx(best)
    paid = rewards(env, policy, 20_000)
    assert paid.mean() == pytest.approx(best, abs=4 * paid.std() / len(paid) ** 0.5)


def test_shifting_either_end_of_the_dead_bands_costs_more():
    env = envs.Rooms(60)
    bands = env.dead_bands()
    best = rewards(env, env.best_policy(), 1_000).mean()
    for shift in [(-0.15, 0), (0.15, 0), (0, -0.15), (0, 0.15)]:
        low, high = (bands + shift).T
        assert rewards(env, lambda seen, a=low, b=high: (seen < a) + 2 * (seen > b), 1_000).mean() < best


def test_a_heater_moves_its_own_room_and_is_paid_for():
    running, idle = envs.Rooms(), envs.Rooms()
    running.reset(seed=0)
    idle.reset(seed=0)
    seen, reward, *_ = running.step([1, 0, 2])
    assert seen - idle.step([0, 0, 0])[0] == pytest.approx([0.8, 0, -0.8])
    assert reward == pytest.approx(-((seen - [20, 18, 22]) ** 2).sum() - 1)


def battery_income(capacity, hours):
    """The most that can be expected from an empty battery at midnight, by backward induction."""
    states = list(itertools.product(range(-4, 5), range(capacity + 1)))
    values = dict.fromkeys(states, 0.0)
    for hour in reversed(range(hours)):
        angle = 2 * math.pi * (hour - 19) / 24
        curve, later = round(50 + 12 * math.cos(angle) + 12 * math.cos(2 * angle)), dict(values)
        for m, charge in states:
            moves = [(m - 1, (4 + m) / 16), (m, 0.5), (m + 1, (4 - m) / 16)]
            values[m, charge] = max(
                share * (curve + 6 * m) + sum(p * later[to, after] for to, p in moves if p)
                for after, share in [(charge, 0), (charge + 1, -1), (charge - 1, 0.8)]
                if 0 <= after <= capacity
            )
    return values[0, 0]


@pytest.mark.parametrize("capacity", [1, 3])
def test_battery_policy_earns_the_optimum(capacity):
    env = envs.Battery(capacity)
    daily = battery_income(capacity, 24 * 6) - battery_income(capacity, 24 * 5)
    assert rewards(env, env.best_policy(), 24 * 1_000).sum() / 1_000 == pytest.approx(daily, rel=0.03)


@pytest.mark.parametrize("length", [1, 50, 200])
def test_t_maze_policy_is_always_right(length):
    env = gymnasium.make("lcs/TMaze-v0", length=length)
    policy = env.unwrapped.best_policy()
    for seed in range(6):
        assert list(rewards(env, policy, length + 1, seed)) == [0] * length + [1]
    assert env.spec.max_episode_steps > length


def test_t_maze_hides_the_sign_and_punishes_walls_and_the_wrong_turn():
    env = envs.TMaze(2)
    assert list(env.reset(seed=1)[0]) == [1, 0]
    assert env.draw() == "##F\n@..\n##."
    steps = [env.step(action)[:3] for action in (3, 0, 1, 0, 0, 2)]
    assert [(*seen, reward, ended) for seen, reward, ended in steps] == [
        (1, 0, -0.02, False),
        (0, 0, 0, False),
        (0, 0, -0.02, False),
        (0, 1, 0, False),
        (0, 1, -0.02, False),
        (0, 1, -1, True),
    ]
    assert env.draw() == "##F\n...\n##@"


@pytest.mark.parametrize(
    ("task", "argument"),
    [
        (envs.Inventory, "lead_time"),
        (envs.Inventory, "demand"),
        (envs.Maintenance, "breakdown_cost"),
        (envs.Rooms, "rooms"),
        (envs.Battery, "capacity"),
        (envs.TMaze, "length"),
    ],
)
@pytest.mark.parametrize("value", [-1, 2.5, 10**9])
def test_bad_arguments_are_refused_by_name(task, argument, value):
    with pytest.raises(ValueError, match=f"{argument} must be a whole number from"):
        task(**{argument: value})
