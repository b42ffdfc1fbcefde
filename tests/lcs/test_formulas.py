"""Bred detectors against plain Python, and the state that carries them from step to step."""

import json
from dataclasses import asdict, replace

import numba
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

import lcs
from ga.kernels import seeded
from lcs import replay
from lcs.auction import arrange
from lcs.detectors.formulas import Term, TermKind
from lcs.detectors.grid import FAR
from lcs.detectors.naming import bred_feature
from lcs.discovery.formulas import FormulaBreeder, find_terminals
from lcs.formats.saved.policies import from_json
from lcs.labels import Labels
from lcs.message_list import STEPS, Interface, Register, new_message_list, post
from lcs.policy import STATISTICS, Policy, Pooling
from lcs.population import pack
from lcs.spaces import DetectorSettings, EffectorSettings, build_detectors, build_effectors

compiled_post = numba.njit(
    lambda message_list, messages: post(message_list, messages)
)  # it has no entry from Python

PLAIN = spaces.Tuple([spaces.Box(-9, 9, (), np.float64), spaces.Discrete(3)])
seeds = st.integers(0, 2**32)


def interface_with(formulas, space=PLAIN, registers=()):
    labels = Labels(["heat", "sign"], values={"sign": ["blank", "left", "right"]})
    detectors = build_detectors(space, DetectorSettings(), labels, None)
    effectors = build_effectors(spaces.Discrete(3), EffectorSettings(), EffectorSettings())
    interface = Interface(detectors, effectors, registers)
    bred = [bred_feature(tuple(formula), interface.sources, detectors.grid) for formula in formulas]
    cut = [f if f.thresholds is None else replace(f, size=4, thresholds=(-0.5, 0.5, 2.5)) for f in bred]
    return interface.with_detectors(bred=tuple(cut))


@st.composite
def remembering(draw):
    kind, source = (
        draw(st.sampled_from([kind for kind in TermKind if not kind.looks])),
        draw(st.integers(0, 2)),
    )
    a = draw(st.integers(1, 5)) if kind == TermKind.EARLIER else 4 * (kind == TermKind.MEAN)
    b = draw(st.integers(0, 1)) if kind == TermKind.EARLIER else 0
    return Term(
        kind, source, draw(st.sampled_from([-1.0, 0.0, 1.0])), a, b, weight=draw(st.sampled_from([1.0, -0.5]))
    )


formula_lists = st.lists(st.lists(remembering(), min_size=1, max_size=3), min_size=1, max_size=4)
register_lists = st.lists(st.builds(Register, st.integers(1, 2), st.booleans()), max_size=2).map(tuple)


def recalled(term, past):
    """`past` holds the source's values in this episode, the present one last."""
    mean = past[0]
    for value in past:
        mean += (value - mean) / max(term.a, 1)
    return {
        TermKind.READING: past[-1],
        TermKind.EARLIER: past[-1 - term.a] if len(past) > term.a else term.value if term.b else past[0],
        TermKind.MEAN: mean,
        TermKind.FIRST: past[0],
        TermKind.LATEST: next((value for value in reversed(past) if value != term.value), term.value),
        TermKind.TALLY: past.count(term.value),
        TermKind.TOTAL: sum(past),
        TermKind.STEPS: len(past) - 1,
    }[term.kind]


@given(formula_lists, seeds)
def test_sums_and_memories_equal_plain_python(formulas, seed):
    rng, interface = np.random.default_rng(seed), interface_with(formulas)
    message_list, messages = new_message_list(interface), np.zeros(len(interface.fields), np.uint16)
    for length in (7, 1, 9):
        message_list.recall[STEPS], past = 0, []
        for step in range(length):
            message_list.readings[:2] = rng.integers(-2, 3), rng.integers(3)
            past.append([*message_list.readings[:2], int(message_list.settings[0]) if step else -1])
            assert post(message_list, messages)
            expected = [
                sum(t.weight * recalled(t, [row[t.source] for row in past]) for t in f) for f in formulas
            ]
            assert message_list.computed == pytest.approx(expected)
            for feature, value, level in zip(
                interface.detectors.bred, message_list.computed, messages[2:], strict=True
            ):
                if feature.thresholds is not None:
                    assert level == sum(value > cut for cut in feature.thresholds)
                else:
                    assert level == value - feature.start
            message_list.settings[0] = rng.integers(3)


def seen_on(term, things, anchors):
    """`things` and `anchors` are lists of (row, column), in reading order."""
    if term.kind == TermKind.COUNT:
        return len(things)
    if term.kind == TermKind.PLACE:
        return things[0][term.a] if things else -1
    offsets = [(row - anchors[0][0], column - anchors[0][1]) for row, column in things] if anchors else []
    if term.kind == TermKind.CELL:
        return (term.a, term.b) in offsets
    if term.kind == TermKind.NEAREST:
        ways = [(down, right, abs(down) + abs(right)) for down, right in offsets]
        return min(ways, key=lambda way: way[2])[term.a] if ways else FAR
    lines = [
        [(-down, right), (down, right), (-right, down), (right, down)][term.a] for down, right in offsets
    ]
    return min((along for along, aside in lines if along >= 0 and aside == term.b), default=FAR)


@pytest.mark.parametrize(("shape", "axis"), [((5, 7, 2), 2), ((2, 6, 6), 0), ((4, 64), None), ((4, 4, 6), 2)])
@given(seeds)
def test_things_on_a_grid_equal_plain_python(shape, axis, seed):
    rng, space = np.random.default_rng(seed), spaces.Box(0, 2, shape, np.uint8)
    picture = rng.integers(1, 3, shape) * (rng.random(shape) < rng.choice([0.03, 0.4]))
    layers = picture[None] if axis is None else np.moveaxis(picture, axis, 0)
    corners, (layer, other) = (
        interface_with([], space).detectors.grid.corners(),
        rng.integers(len(layers), size=2),
    )
    shifts = range(-2, 3)
    ways = [
        (TermKind.COUNT, 0, 0),
        (TermKind.PLACE, 0, 0),
        (TermKind.PLACE, 1, 0),
        *((TermKind.NEAREST, a, 0) for a in range(3)),
    ]
    ways += [
        (kind, a, b)
        for kind, each in ((TermKind.CELL, shifts), (TermKind.RAY, range(4)))
        for a in each
        for b in shifts
    ]
    terms = [Term(kind, corners[layer], 1, a, b, corners[other], 2) for kind, a, b in ways]
    interface = interface_with([[term] for term in terms], space)
    message_list = new_message_list(interface)
    message_list.readings[: picture.size] = picture.ravel()
    assert compiled_post(message_list, np.zeros(len(interface.fields), np.uint16))
    things, anchors = np.argwhere(layers[layer] == 1).tolist(), np.argwhere(layers[other] == 2).tolist()
    assert message_list.computed.tolist() == [seen_on(term, things, anchors) for term in terms]


@given(formula_lists, register_lists, seeds)
def test_posting_again_repeats_what_was_posted_live(formulas, registers, seed):
    rng, interface = np.random.default_rng(seed), interface_with(formulas, registers=registers)
    sizes = interface.sizes
    auctions = arrange(sizes, range(len(sizes)))
    live, again = (
        replay.Inputs(new_message_list(interface), np.zeros(sum(sizes), np.uint8), auctions) for _ in "12"
    )
    past, status = replay.new_replay(interface, auctions, 64), replay.FIRST
    past.clock.pause = 64
    for _ in range(50):
        live.message_list.readings[:2] = rng.integers(-2, 3), rng.integers(3)
        if (row := replay.perceive(live, past, 0.0, status)) < 0:
            status = replay.FIRST
            continue
        past.chosen[row] = auctions.first[:-1] + rng.integers(sizes)
        replay.commit(live, past, row)
        status = int(rng.choice(4, p=[0.05, 0.75, 0.1, 0.1]))  # FIRST abandons the episode
    posted = past.messages.copy()
    past.messages[:, 2:] = 0
    replay.post_again(again, past, 0, np.zeros((0, len(formulas))))
    assert (past.messages == posted).all()
    if row >= 0:  # the episode under way goes on unchanged
        assert (again.message_list.recall == live.message_list.recall).all()
        assert (again.message_list.settings == live.message_list.settings).all()


def random_agent(interface, rng, rules=30):
    def genes(sizes):
        settings = rng.integers(sizes, size=(rules, len(sizes)))
        return np.where(
            rng.random(settings.shape) < 0.4, pack(settings, settings), np.array(sizes) - 1
        ).astype(np.uint32)

    policy = Policy(
        interface=interface,
        pooling=Pooling.SUM,
        conditions=genes([field.size for field in interface.fields]),
        offers=genes(interface.sizes),
        bids=rng.normal(size=rules),
        weights=np.ones(rules),
        statistics=dict.fromkeys(STATISTICS, np.ones(rules)),
    )
    return lcs.Agent(policy)


@given(formula_lists | st.just([]), register_lists, seeds)
def test_state_carries_interleaved_and_batched_episodes_as_if_each_ran_alone(formulas, registers, seed):
    rng = np.random.default_rng(seed)
    agent = random_agent(interface_with(formulas, registers=registers), rng)
    heats, signs, starts = rng.normal(size=(10, 3)), rng.integers(3, size=(10, 3)), rng.random((10, 3)) < 0.15
    expected, auctioneer = np.zeros((10, 3), int), agent.policy.auctioneer
    for run, step in np.ndindex(3, 10):
        if starts[step, run] or not step:
            auctioneer.begin()
        auctioneer.read((heats[step, run], signs[step, run]))
        expected[step, run] = auctioneer.action(auctioneer.decide())
    states, together = [None] * 3, None
    for heat, sign, start, actions in zip(heats, signs, starts, expected, strict=True):
        for run in range(3):
            action, state = agent.predict((heat[run], sign[run]), states[run], start[run])
            assert action == actions[run]
            states[run] = json.loads(json.dumps(np.asarray(state).tolist()))
        batch, together = agent.predict((heat, sign), together, start)
        assert (batch == actions).all()
    assert (together is not None) == agent.policy.interface.needs_state


@pytest.mark.parametrize("state", [3, [1.0, 0], [-1.0, 0, 0], [1.0, 0, 3], [np.nan, 0, 0], "abc"], ids=str)
def test_a_state_that_predict_did_not_return_is_refused(state):
    agent = random_agent(interface_with([[Term(TermKind.FIRST, 1)]]), np.random.default_rng(0))
    with pytest.raises(ValueError, match="state must be what predict last returned"):
        agent.predict((0.0, 0), state)


@given(formula_lists, register_lists)
def test_an_interface_survives_json(formulas, registers):
    interface = interface_with(formulas, registers=registers)
    assert from_json(Interface, json.loads(json.dumps(asdict(interface)))) == interface


@pytest.mark.parametrize(
    ("formula", "name"),
    [
        ([Term(TermKind.READING), Term(TermKind.READING, 1, weight=-2.5)], "heat - 2.5 × sign"),
        ([Term(TermKind.READING), Term(TermKind.EARLIER, a=1, weight=-1.0)], "change in heat"),
        ([Term(TermKind.EARLIER, 1, a=3)], "sign 3 steps ago"),
        ([Term(TermKind.MEAN, a=8)], "mean heat over 8 steps"),
        ([Term(TermKind.FIRST, 1)], "first sign"),
        ([Term(TermKind.LATEST, 1, 0.0)], "latest sign other than blank"),
        ([Term(TermKind.TALLY, 2, 1.0)], "times last action was 1"),
        ([Term(TermKind.TOTAL, weight=-1.0), Term(TermKind.STEPS)], "-total heat + steps taken"),
        ([Term(TermKind.READING)] * 7, "heat + heat + heat + heat + 3 more"),
    ],
)
def test_a_formula_is_named_in_the_environments_words(formula, name):
    assert interface_with([formula]).fields[-1].name == name


@pytest.mark.parametrize(
    ("term", "name"),
    [
        (Term(TermKind.COUNT, 1, 2), "count of layer 1 value 2"),
        (Term(TermKind.PLACE, 1, 1, a=1), "column of layer 1"),
        (Term(TermKind.CELL, 1, 1, -1, 2, 0, 1), "layer 1 1 up and 2 right from layer 0"),
        (Term(TermKind.NEAREST, 1, 1, 2, 0, 0, 1), "distance from layer 0 to nearest layer 1"),
        (Term(TermKind.RAY, 1, 1, 2, 1, 0, 1), "distance left from layer 0 to layer 1, 1 down"),
    ],
)
def test_a_sight_is_named_by_its_layers(term, name):
    assert interface_with([[term]], spaces.Box(0, 2, (5, 5, 2), np.uint8)).fields[-1].name == name


@pytest.mark.parametrize("options", [{}, {"categorical": ["obs[0]"]}])
def test_no_mean_or_sum_of_a_category_is_bred(options):
    space = spaces.Box(0, 2, (1,)) if options else spaces.MultiDiscrete([3])
    agent = lcs.ClassifierSystem(observation_space=space, action_space=spaces.Discrete(3), **options)
    probe, rng = np.arange(9.0)[:, None] % 3, np.random.default_rng(0)
    breeder = FormulaBreeder(find_terminals(agent.learner.interface, probe, rng, remembers=True), seeded(0))
    kinds = {term.kind for _ in range(300) for term in breeder.fresh()}
    assert TermKind.EARLIER in kinds
    assert not kinds & {TermKind.MEAN, TermKind.TOTAL, TermKind.READING}
