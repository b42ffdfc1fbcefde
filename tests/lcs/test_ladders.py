"""A frozen ladder acts as its weights say, however it is written."""

import numpy as np
import pytest

import lcs
from lcs.discovery.ladder import freeze_ladder, note_readings


@pytest.mark.parametrize(
    ("weight", "words"), [(-0.1, "stock + 0.5 × due tomorrow <="), (0.1, "due tomorrow >")]
)
def test_a_frozen_ladder_leads_with_a_weight_of_one_and_counts_its_use(weight, words):
    learner = lcs.ClassifierSystem("envs:lcs/Inventory-v0", seed=0).training.learner
    ladder, [order] = learner.ladder, learner.effectors.parts
    readings = np.random.default_rng(0).integers(20, size=(500, 2)).astype(float)
    note_readings(ladder, readings)
    ladder.mean_weights[0] = weight, weight / 2, -14.2 * weight
    agent = lcs.Agent(freeze_ladder(ladder, learner.interface, readings), None, None)
    middle = (order.size - 1) / 2
    wanted = np.round(middle + middle * weight * (readings @ [1, 0.5] - 14.2)).clip(0, order.size - 1)
    assert (np.ravel(agent.predict(readings)[0]) == wanted).all()
    assert words in str(agent.rules[0])
    shares = np.bincount(wanted.astype(int), minlength=order.size) / len(wanted)
    assert agent.policy.statistics["use"] == pytest.approx(shares[::-1])
