"""Thresholds follow the readings, and rules keep their meaning when they move."""

import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import example, given
from hypothesis import strategies as st

import lcs
from lcs.detectors.calibration import calibrate, carry_over
from lcs.detectors.detection import detect, scales_of
from lcs.detectors.features import Feature
from lcs.population import accepts, all_but, check_conditions, pack, unpack

codes = st.sets(st.integers(-9, 9) | st.sampled_from([0.1, 0.25, 1.7, 1e6]), min_size=1, max_size=6)


def fitted(readings, **more):
    feature = Feature(
        **{"name": "x", "size": 1, "thresholds": (), "ordered": True, "calibrates": True} | more
    )
    return calibrate(feature, np.array(list(readings), np.float64), 48)


def level(feature, reading):
    message = np.zeros(1, np.uint16)
    assert detect(scales_of([feature]), np.array([reading], np.float64), message)
    return int(message[0])


def moved(gene, old, new):
    conditions = np.array([[gene]], np.uint32)
    carry_over(conditions, [old], [new])
    check_conditions([new], conditions)
    return int(conditions[0, 0])


@given(st.lists(st.floats(), min_size=1, max_size=80), st.floats(allow_nan=False))
@example([1.7e308, np.inf], 0.0)
def test_any_readings_calibrate_and_a_level_counts_the_thresholds_below(readings, probe):
    feature = fitted(readings)
    assert level(feature, probe) == sum(probe > cut for cut in feature.thresholds)


@given(st.floats(1e-9, 1e9), st.floats(-1e6, 1e6))
def test_levels_spread_over_the_readings_at_any_scale_and_offset(scale, offset):
    readings = (np.random.default_rng(0).normal(size=2_000) + offset) * scale
    counts = np.bincount(np.searchsorted(fitted(readings).thresholds, readings))
    assert len(counts) >= 44
    assert counts.max() < 100


@given(st.sets(st.sampled_from([-np.inf, -1e9, 0, 3, 3.5, np.inf]), min_size=1))
def test_infinite_readings_are_told_from_all_others(readings):
    feature = fitted(readings)
    assert len({level(feature, reading) for reading in readings}) == len(readings)


@pytest.mark.parametrize("far", [np.inf, -np.inf])
def test_a_sensor_that_reads_infinity_or_one_number_is_learnt(scripted, far):
    env = scripted(
        spaces.Box(-np.inf, np.inf, (1,)), payoff=lambda seen, action: float(action == (seen[0] == 3))
    )
    env.draw = lambda: np.float32([env.np_random.choice([far, 3.0])])
    assert lcs.evaluate(lcs.ClassifierSystem(env, seed=0).learn(2_000), seed=0).mean == 1


def test_readings_that_differ_by_rounding_share_a_level():
    feature = fitted([0.1 + 0.2, 0.3, 0.1 + 0.2 - 0.3, 0, 0.6, 0.1 * 6, 1])
    assert feature.size == 4
    walk = np.random.default_rng(0).choice([-0.1, 0.1], (200, 60)).cumsum(axis=1).ravel()
    assert np.diff(fitted(walk).thresholds).min() > 1e-3


@given(st.integers(-99_999, 99_999), st.integers(0, 6))
def test_a_float32_is_not_above_the_threshold_that_it_prints_as(digits, places):
    cut = digits / 10**places
    feature = Feature(name="x", size=2, thresholds=(cut,), ordered=True, single=True)
    assert level(feature, np.float32(cut)) == level(feature, cut) == 0
    assert level(feature, np.nextafter(np.float32(cut), np.float32(np.inf))) == 1


def test_an_agent_reads_a_float32_as_it_prints(scripted):
    env = scripted(spaces.Box(0, 1, (1,)), payoff=lambda seen, action: float(action == (seen[0] > 0.3)))
    agent = lcs.ClassifierSystem(env, seed=0, thresholds={"obs[0]": [0.3]}).learn(1_000)
    assert [agent.predict(seen)[0] for seen in (np.float32([0.3]), [0.3], np.float32([0.3001]))] == [0, 0, 1]


@given(codes, codes)
@example({0.1, 1e6}, {0})
def test_a_code_not_yet_seen_is_not_taken_for_another(seen, others):
    if all(code == int(code) for code in seen):  # whole codes are taken to have no fractions between them
        others = set(map(int, others))
    feature = fitted(seen, ordered=False)
    levels = {level(feature, code): code for code in seen}
    assert [feature.label(place) for place in levels] == [f"{code:.7g}" for code in seen]
    assert not {level(feature, code) for code in others - seen} & set(levels)


@given(codes, codes)
def test_tests_of_a_code_survive_the_arrival_of_others(seen, others):
    old = fitted(seen, ordered=False)
    new = calibrate(old, np.array(list(others), np.float64), 48)
    for code in seen:
        place = level(old, code)
        assert new.describe(*unpack(moved(pack(place, place), old, new))) == f"x = {code:.7g}"
        assert new.describe(*unpack(moved(all_but(place, old.size), old, new))) == f"x != {code:.7g}"
    assert moved(old.size - 1, old, new) == new.size - 1


def test_not_this_value_survives_on_a_quantity():
    old, new = fitted([0, 10, 20]), fitted([-10, 0, 10, 20, 30])
    gene = moved(all_but(1, 3), old, new)
    assert [x for x in (-10, 0, 10, 20, 30) if not accepts(gene, level(new, x))] == [10]


def test_a_range_keeps_its_meaning_when_thresholds_move():
    old, new = fitted([0, 10, 20, 30]), fitted([-10, 0, 10, 20, 30, 40])
    words = [new.describe(*unpack(moved(gene, old, new))) for gene in (pack(1, 2), pack(0, 3))]
    assert words == ["5 < x <= 25", ""]
