"""Guards are never broken, stay with the agent, and are named when they leave no action."""

import copy
import sys
from unittest import mock

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import lcs
from lcs.formats.rule_file import rules_text

GUARDS = ["if wear >= 0.7 then overhaul", "if wear + load < 0.3 then never run"]


class Machine(gymnasium.Env):
    """Pays for breaking the guards, and counts each time that they are broken."""

    observation_space, action_space = spaces.Box(0, 1, (2,)), spaces.Discrete(3)
    feature_names, action_names = ("wear", "load"), ("run", "rest", "overhaul")
    broken = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.look(), {}

    def look(self):
        self.tenths = self.np_random.integers(11, size=2) * [1, self.time % 2]
        return np.float32(self.tenths / 10)

    def step(self, action):
        wear, load = self.tenths
        self.broken += bool((wear >= 7 and action != 2) or (wear + load < 3 and action == 0))
        self.time += 1
        return self.look(), float(action == 0), False, self.time == 20, {}


def rooms(*guards, **options):
    return lcs.ClassifierSystem(
        observation_space=spaces.Box(0, 1, (2,)),
        action_space=spaces.Box(-1, 1, (3,)),
        feature_names=["lab", "hall"],
        effector_names=["a", "b", "c"],
        guards=guards,
        seed=0,
        **options,
    )


@pytest.fixture(scope="module")
def trained():
    return lcs.ClassifierSystem(Machine(), guards=GUARDS, seed=0).learn(2_000)


@pytest.mark.parametrize("kind", ["ClassifierSystem", "SCS", "ZCS", "XCS"])
def test_no_guard_is_broken_while_exploring(kind):
    agent = getattr(lcs, kind)(env := Machine(), guards=GUARDS, seed=0, memory=1).learn(1_500)
    assert env.broken == 0
    actions = agent.predict(np.tile(np.float32([[0.7, 0], [0.1, 0]]), (500, 1)), deterministic=False)[0]
    assert set(actions[::2]) == {2} and set(actions[1::2]) == {1, 2}


def test_guards_stay_through_saving_rule_files_and_the_export(trained, tmp_path):
    trained.save(tmp_path / "agent.lcs")
    lcs.write_rules(trained, tmp_path / "rules.txt")
    assert f"guard: {GUARDS[0]}\nguard: {GUARDS[1]}\n" in (tmp_path / "rules.txt").read_text()
    loaded, started = (
        lcs.load(tmp_path / "agent.lcs", Machine()),
        lcs.ClassifierSystem(Machine(), rules=tmp_path / "rules.txt"),
    )
    for agent in (loaded, copy.deepcopy(trained), lcs.read_rules(tmp_path / "rules.txt"), started):
        assert [guard.text for guard in agent.policy.interface.guards] == GUARDS
        assert agent.predict(np.float32([0.7, 0]))[0] == 2
    assert loaded.learn(500).env.broken == started.learn(500).env.broken == 0
    exec(lcs.export_python(trained), module := {})
    assert module["act"](np.float32([0.69999, 0.5]), [1, 0, 0]) == 0
    with pytest.raises(ValueError, match="no action is left"):
        module["act"](np.float32([0.7, 0.5]), [1, 0, 0])


def test_guards_combine_with_a_mask(trained):
    assert trained.predict([0.1, 0], action_mask=[1, 0, 1])[0] == 2
    with pytest.raises(ValueError, match=f"the action mask and the guard '{GUARDS[0]}' leave no action"):
        trained.predict([0.9, 0], action_mask=[1, 1, 0])


def test_an_explanation_says_when_a_guard_decided(tmp_path):
    (tmp_path / "rules.txt").write_text(f"guard: {GUARDS[0]}\nif load > 0.5 then overhaul\notherwise run")
    agent = lcs.read_rules(tmp_path / "rules.txt", Machine())
    found = [agent.explain(seen) for seen in ([0, 0], [1, 1], [1, 0])]
    assert [one.guards for one in found] == [{}, {GUARDS[0]: False}, {GUARDS[0]: True}]
    assert ["overruled by a guard" in " ".join(str(one).split()) for one in found] == [False, False, True]


def test_guards_limit_quantities_and_combinations():
    agent = rooms("if lab > 0.5 then a = 0.3", "never c < 0", "if hall <= 0.5 then never b > 0 and c > 0")
    rng, action = np.random.default_rng(0), agent.start(seen := np.zeros(2))
    for _ in range(1_500):
        a, b, c = action
        assert (seen[0] <= 0.5 or a == np.float32(0.3)) and c >= 0 and (seen[1] > 0.5 or b <= 0 or c <= 0)
        action = agent.step(seen := rng.random(2), b + c - a, False)
    assert "if hall <= 0.5 then never b > 0, c > 0" in rules_text(agent)


def test_a_guard_across_the_lists_of_a_hierarchy_changes_one_of_them(tmp_path):
    (tmp_path / "rules.txt").write_text(
        "observation: ()\nfeature: x = number\neffector: a = 0 to 1\neffector: b = 0 to 1\n"
        "guard: if x > 0 then never a = 1, b = 1\nalways a = 1\nalways b = 1\notherwise a = 0, b = 0"
    )
    actions = lcs.read_rules(tmp_path / "rules.txt").predict(np.array([0.0, 1.0]))[0]
    assert actions[0].tolist() == [1, 1] and actions[1].sum() == 1


@pytest.mark.parametrize(
    ("guards", "message"),
    [
        (
            ["if lab > 0.5 then a = 1", "never b = 1", "if lab >= 0.9 and hall < 0.1 then never a > 0"],
            "the guards 'if lab > 0.5 then a = 1' and 'if lab >= 0.9 [^']*' contradict",
        ),
        (["never a >= -1"], "the guard 'never a >= -1' leaves no action"),
        (
            ["if lap > 1 then a = 1"],
            "guard 'if lap > 1 then a = 1': unknown feature 'lap'; did you mean 'lab'",
        ),
        (["if lab > 1 then a = 3"], "3 is not a setting of 'a'"),
        (["if first lab > 0 then a = 1"], "reads the past"),
        (["lab > 1"], "a guard must read"),
        (["always a = 1, bid 2"], "no bid"),
        ([3], "guards must be a list of texts"),
    ],
)
def test_a_bad_guard_is_refused_before_the_first_step(guards, message):
    with pytest.raises(ValueError, match=message):
        rooms(*guards)


def test_guards_on_different_features_are_named_when_they_first_clash():
    agent = rooms("if lab > 0.5 then a = 1", "if hall > 0.5 then a = 0")
    assert agent.start([1, 0])[0] == 1
    assert agent.step([1, 1], 0.0, False, True) is None  # nothing is chosen on the last step
    with pytest.raises(
        ValueError, match=r"'if lab > 0.5 then a = 1' and 'if hall > 0.5 then a = 0' contradict"
    ):
        agent.start([1, 1])


def test_guards_that_overlap_only_between_whole_numbers_are_accepted():
    agent = rooms("if lab < 1 then a = 1", "if lab > 0 then a = 0")
    assert agent.predict(np.array([[0, 0], [1, 0]]))[0][:, 0].tolist() == [1, 0]
    with pytest.raises(ValueError, match="contradict"):
        agent.predict([0.5, 0])


def pump(kind=lcs.ClassifierSystem, **options):
    return kind(
        observation_space=spaces.Box(0, 1, (2,)),
        action_space=spaces.Box(0, 3, (1,)),
        feature_names=["x", "y"],
        effector_names=["u"],
        seed=0,
        **options,
    )


PUMP = """observation: (2,)
feature: x = float32
feature: y = float32
action shape: (1,)
action type: float32
effector: u = 0, 1, 2
pooling: sum
always u = 0, bid -3
always u = 1, bid -1
if y > 0.5 then u = 2, bid -0.5
if y <= 0.5 then u = 2, bid -2
"""


@pytest.mark.parametrize("kind", [lcs.ClassifierSystem, lcs.XCS])
@pytest.mark.parametrize(
    ("guards", "low", "high"),
    [
        (["if x > 0.5 then u = 1.23"], 1.23, 1.23),
        (["if x > 0.5 then u = 1.5"], 1.5, 1.5),  # one of the agent's own settings, but not of the file's
        (["if x > 0.5 then u = 1.21 to 1.24"], 1.21, 1.24),
        (["if x > 0.5 then u > 2.5"], 2.51, 3),
        (["if x > 0.5 then never u < 1.21", "if x > 0.5 then never u > 1.24"], 1.21, 1.24),
    ],
)
def test_a_guards_numbers_are_added_to_the_settings_of_a_file(tmp_path, kind, guards, low, high):
    (path := tmp_path / "rules.txt").write_text(PUMP)
    agent = pump(kind, rules=path, guards=guards)
    for one in (agent, pump(kind, guards=guards)):
        assert np.float32(low) <= one.predict([0.9, 0])[0][0] <= np.float32(high)
    lcs.write_rules(agent, path)
    for one in (
        agent,
        lcs.read_rules(path),
    ):  # Where no guard holds, a new setting without bids does not win.
        assert one.predict(np.array([[0, 0], [0, 1]]))[0].tolist() == [[1], [2]]


SHAPES = [
    "if x > {0} then never u = 0",
    "if {0} <= x < {0}5 then u = {1}",
    "if x + {0} * y > 0.5 and x > {0} then never u > 2",
    "if x > {0} and y <= {0} then u <= 1.5",
    "never u = {0}",
]


def many_guards(shape, count):
    return [shape.format(f"0.{number:04}", number % 3) for number in range(1, count + 1)]


def calls_of(function):
    """Count the calls that a function makes, which unlike its time does not depend on the machine."""
    events = []
    sys.setprofile(lambda *_: events.append(None))
    try:
        function()
    finally:
        sys.setprofile(None)
    return len(events)


@pytest.mark.parametrize("shape", SHAPES)
def test_guards_are_set_up_in_linear_time(shape):
    assert len(pump(guards=many_guards(shape, 1_000)).policy.interface.guards) == 1_000
    few, more = (calls_of(lambda n=n: pump(guards=many_guards(shape, n))) for n in (60, 240))
    assert more < 4.5 * few


def test_too_many_guards_are_refused_before_any_is_read(tmp_path):
    guards = many_guards("if no such feature > {0} then u = 0", 1_001)
    (path := tmp_path / "rules.txt").write_text(PUMP + "".join(f"guard: {guard}\n" for guard in guards))
    for make in (lambda: pump(guards=guards), lambda: pump(rules=path), lambda: lcs.read_rules(path)):
        with pytest.raises(ValueError, match=r"the number of guards must be .* 1,000, not 1001"):
            make()


def test_one_clash_is_found_among_many_guards():
    guards = [*many_guards(SHAPES[1], 999), "if x >= 0.0999 then u = 3"]
    with pytest.raises(ValueError, match=f"the guards '{guards[-2]}' and '{guards[-1]}' contradict"):
        pump(guards=guards)


def test_the_command_takes_guards_and_a_resumed_run_refuses_others(run):
    def train(guard, *more):
        words = ["train", "lcs/Battery-v0", "--steps", "300", "--out", "b.lcs", "--guard", guard, *more]
        return run(mock.Mock(split=lambda: words))

    train("if charge = 0 then never sell")
    assert "guard: if charge = 0 then never sell" in rules_text(lcs.load("b.lcs"))
    assert "trained with other guards" in train("never buy", "--resume")
