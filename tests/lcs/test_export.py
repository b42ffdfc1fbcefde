"""Both exports, the Python function and the rule file, act exactly as the agent does."""

import ast
import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lcs
from lcs.auction.decision import Pooling
from lcs.detectors.detection import Detectors
from lcs.detectors.features import Feature
from lcs.detectors.layout import Layout
from lcs.effectors.parts import Effectors
from lcs.message_list import list_fields
from lcs.policy import Policy
from lcs.population.store import information_of, new_population, pack

AWKWARD = [
    *('say "hi"', "two\nlines", "[bold]", "a and b", "if", "x > 1", "# no", "any action", "", " ", "x", "X"),
    *(
        "'''",
        '"""',
        "back\\slash",
        "1",
        "-0.5",
        "obs[0,1]",
        "a, post 1",
        "observation",
        "é\u2028",
        "a_b",
        "a b",
    ),
]
names = st.sampled_from(AWKWARD) | st.text(max_size=6)
LAYOUTS = [
    Layout(()),
    Layout((3,)),
    Layout((2, 2)),
    Layout(parts=((0, Layout(())), (1, Layout((2,)))), is_tuple=True),
    Layout(parts=(('a "key"', Layout((1,))), (7, Layout(parts=((0, Layout(())),), is_tuple=True)))),
]
TABLES = [
    np.array([-1, 0, 1]),
    np.array([[-0.1], [0.3]], np.float32),
    np.array([[0, 1], [1, 0], [1, 1]], np.int8),
]


@st.composite
def features(draw, name):
    if draw(st.booleans()):
        cuts = sorted(draw(st.sets(st.floats(allow_nan=False, allow_infinity=False), max_size=3)))
        values = tuple(range(len(cuts) + 1)) if draw(st.booleans()) else ()
        return Feature(name=name, size=len(cuts) + 1, thresholds=tuple(cuts), ordered=True, values=values)
    size = draw(st.integers(1, 4))
    value_names = draw(st.just([]) | st.lists(names, min_size=size, max_size=size, unique=True))
    return Feature(name=name, size=size, start=draw(st.integers(-2, 2)), value_names=tuple(value_names))


@st.composite
def agents(draw):
    layout, table = draw(st.sampled_from(LAYOUTS)), draw(st.sampled_from(TABLES))
    feature_names, action_names = (
        draw(st.lists(names, min_size=count, max_size=count, unique=True))
        for count in (layout.size, len(table))
    )
    detectors = Detectors(tuple(draw(features(name)) for name in feature_names), layout)
    memory, count, rng = (
        draw(st.integers(0, 2)),
        draw(st.integers(0, 12)),
        np.random.default_rng(draw(st.integers(0, 99))),
    )
    fields = list_fields(detectors, memory)
    tops = np.array([feature.size - 1 for feature in fields])
    low, high = np.sort(rng.integers(0, tops + 1, (2, count, len(tops))), axis=0)
    conditions = np.where(rng.random(low.shape) < 0.5, pack(low, high), tops).astype(np.uint32)
    pooling, bids = (
        draw(st.sampled_from(Pooling)),
        rng.choice([-1, 0, 0.1, 0.2, 0.3, 1e-17], count),
    )  # many ties
    if pooling == Pooling.BEST and draw(st.booleans()):
        bids, conditions[-1:] = np.arange(count, 0.0, -1), tops
    specificity = information_of(new_population(fields, 0).fields, conditions)
    policy = Policy(
        detectors=detectors,
        effectors=Effectors(table, tuple(action_names)),
        memory=memory,
        pooling=pooling,
        conditions=conditions,
        offers=rng.integers(-1, len(table) << memory, count),
        bids=bids,
        weights=rng.choice([0, 0.1, 3], count),
        statistics={"strength": bids, "specificity": specificity, "use": np.zeros(count)},
    )
    return lcs.Agent(policy)


def reading(feature, rng):
    if feature.thresholds is None:
        return feature.start + int(rng.integers(feature.size))
    edges = [math.nextafter(cut, side) for cut in feature.thresholds for side in (-math.inf, cut, math.inf)]
    return float(rng.choice([*edges, -math.inf, 0.0, math.inf]))


def observation(layout, numbers):
    if not layout.parts:
        return np.reshape([next(numbers) for _ in range(layout.size)], layout.shape)
    parts = {key: observation(part, numbers) for key, part in layout.parts}
    return tuple(parts.values()) if layout.is_tuple else parts


def situations(policy, count=25):
    rng = np.random.default_rng(0)
    for _ in range(count):
        numbers = (reading(feature, rng) for feature in policy.detectors.features)
        mask = rng.random(len(policy.effectors)) < 0.6
        internal = int(rng.integers(1 << policy.memory)) if policy.memory else None
        yield observation(policy.detectors.layout, numbers), internal, mask if mask.any() else None


def exported(agent):
    namespace = {}
    exec(lcs.export_python(agent), namespace)
    return namespace["act"]


def assert_function_agrees(agent):
    act = exported(agent)
    for seen, internal, mask in situations(agent.policy):
        action, state = agent.predict(seen, internal, action_mask=mask)
        action = np.asarray(action).tolist()
        assert (
            (act(seen, mask) == action) if state is None else (act(seen, internal, mask) == (action, state))
        )


def assert_file_agrees(agent, path):
    lcs.write_rules(agent, path)
    again = lcs.read_rules(path)
    assert again.policy.effectors.names == agent.policy.effectors.names
    assert again.policy.effectors.table.dtype == agent.policy.effectors.table.dtype
    assert [f.name for f in again.policy.fields] == [f.name for f in agent.policy.fields]
    for seen, internal, mask in situations(agent.policy):
        np.testing.assert_equal(*(one.predict(seen, internal, action_mask=mask) for one in (agent, again)))


@settings(max_examples=150)
@given(agents())
def test_the_function_acts_as_any_agent_does(agent):
    assert_function_agrees(agent)


@settings(max_examples=150)
@given(agents())
def test_the_rule_file_acts_as_any_agent_does(tmp_path_factory, agent):
    assert_file_agrees(agent, tmp_path_factory.getbasetemp() / "rules.txt")


@pytest.mark.parametrize(
    ("kind", "env", "memory"),
    [
        ("ClassifierSystem", "Pendulum-v1", 0),
        ("ClassifierSystem", "Blackjack-v1", 0),
        ("ClassifierSystem", "envs:lcs/Woods101-v0", 1),
        *((kind, "CartPole-v1", 0) for kind in ("SCS", "ZCS", "XCS")),
    ],
)
def test_trained_agents_export_exactly(tmp_path, kind, env, memory):
    agent = getattr(lcs, kind)(env, seed=0, memory=memory).learn(1_500)
    assert_function_agrees(agent)
    assert_file_agrees(agent, tmp_path / "rules.txt")
    assert lcs.read_rules(tmp_path / "rules.txt").recipe == agent.recipe
    assert len(getattr(lcs, kind)(env, seed=0, rules=tmp_path / "rules.txt").learn(100).rules) > 0


@pytest.fixture
def hierarchy(tmp_path):
    (tmp_path / "rules.txt").write_text("if player sum > 16 then stick\notherwise hit\n")
    return lcs.read_rules(tmp_path / "rules.txt", "Blackjack-v1")


def test_the_module_reads_as_ifs_and_runs_without_any_package(hierarchy, tmp_path):
    source = lcs.export_python(hierarchy, tmp_path / "policy.py", name="play")
    assert "    if player_sum > 16 and allowed[0]:\n        return 0  # 'stick'\n" in source
    assert not [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Import | ast.ImportFrom)]
    program = "from policy import play; print(play((17, 5, 0)), play([16, 5, 0]))"
    result = subprocess.run(
        [sys.executable, "-S", "-E", "-c", program], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.stdout == "0 1\n"


@pytest.mark.parametrize("seen", [(32, 5, 0), (1.5, 5, 0), (math.nan, 5, 0), (math.inf, 5, 0)])
def test_the_function_refuses_what_the_agent_refuses(hierarchy, seen):
    for act in (hierarchy.predict, exported(hierarchy)):
        with pytest.raises(ValueError, match="player sum"):
            act(seen)


@pytest.mark.parametrize("mask", [[0, 0], [1]])
def test_the_function_refuses_a_useless_mask(hierarchy, mask):
    with pytest.raises(ValueError, match="action_mask"):
        exported(hierarchy)((12, 5, 0), mask)


@pytest.mark.parametrize("name", ["class", "max", "f(): pass #", "_read", "RULES"])
def test_a_function_name_cannot_break_the_module(hierarchy, name):
    with pytest.raises(ValueError, match="cannot be named"):
        lcs.export_python(hierarchy, name=name)
