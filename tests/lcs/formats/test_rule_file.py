"""Rule files as people write and save them. `test_export.py` checks those that the program writes."""

import json
import sys
import warnings
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lcs
from lcs.formats.rule_file import rules_text, words

CART = """\
environment: CartPole-v1

if pole velocity > 0.5 then push right
if -0.02 < pole angle <= 0.2 and pole velocity > -0.5 then push right
otherwise push left
"""
MAZE = """\
environment: lcs/Woods101-v0
memory: 1
pooling: mean
if north = food and memory = 0 then north, post 1, bid 2.5, weight 2
always east, bid 1
"""


@pytest.fixture
def read(tmp_path):
    def read(text, env=None):
        (tmp_path / "rules.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
        return lcs.read_rules(tmp_path / "rules.txt", env)

    return read


def test_the_first_matching_rule_decides(read):
    agent = read(CART)
    seen = [[0, 0, -0.1, 0.6], [0, 0, 0.2, 0], [0, 0, -0.02, 0], [0, 0, 0.1, -0.5]]
    assert agent.predict(np.array(seen))[0].tolist() == [1, 1, 0, 0]
    assert agent.predict(seen[0], action_mask=[1, 0])[0] == 0
    assert lcs.evaluate(agent, episodes=2, seed=0).mean > 100


@pytest.mark.parametrize(
    "saved",
    [
        CART.replace("\n", "\r\n"),
        CART.replace("\n", "\r"),
        "\ufeff" + CART.rstrip(),
        CART.upper().replace("CARTPOLE-V1", "CartPole-v1"),
        "My rules for the cart\n=====\nDate: 2 January\n" + CART,
        CART.replace("\n", " \t\n\n,,\n").replace(" ", "\u00a0 "),
        CART.replace(" > ", ">").replace(" <= ", "≤").replace("-0.", "−.").replace("pole ", "pole_"),
        CART.replace("right\n", 'right  # the "easy case\n').replace("push left", '"push left"'),
        CART.replace("if -0.02", "else if -0.02").replace("otherwise", "else:").replace(" then", ", then"),
        CART.replace("-0.02 < pole angle <= 0.2", "2e-1 >= pole angle and -0.02 < pole angle"),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, saved):
    assert rules_text(read(saved)) == rules_text(read(CART))


@pytest.mark.parametrize(
    ("test", "holds"),
    [("> 1", [2]), (">= 1", [1, 2]), ("< 1", [0]), ("<= 1", [0, 1]), ("= 1", [1]), ("is 1", [1])],
)
def test_comparisons_are_exact_on_measured_features(read, test, holds):
    agent = read(f"if position {test} then coast\notherwise push left", "MountainCar-v0")
    values = [np.nextafter(1, 0), 1, np.nextafter(1, 2)]
    assert [place for place, value in enumerate(values) if agent.predict([value, 0])[0]] == holds


@pytest.mark.parametrize(
    ("test", "holds"), [("> 8.5", [9, 10]), ("< 2", [0, 1]), ("== 4", [4]), ("!= 10", list(range(10)))]
)
def test_comparisons_on_discrete_features(read, test, holds):
    agent = read(f"if dealer card {test} then hit\notherwise stick", "Blackjack-v1")
    assert [card for card in range(11) if agent.predict((12, card, 0))[0]] == holds


DECLARED = """
observation: (2,)
feature: stock = {0}
feature: in transit = {0}
effector: lab heater = 0 to 2 named off, cool, heat
effector: fan = 0 to 1 named off, on
"""


@pytest.mark.parametrize("price", [0.3, 0.7])  # as float32, one lies above its digits and one below
@pytest.mark.parametrize(
    ("sign", "holds"), [("<", [0]), ("<=", [0, 1]), ("=", [1]), ("!=", [0, 2]), (">=", [1, 2]), (">", [2])]
)
def test_a_float32_is_equal_to_the_number_that_it_prints_as(read, price, sign, holds):
    agent = read(f"if position {sign} {price} then coast\notherwise push left", "MountainCar-v0")
    assert f"if position {sign} {price} then" in rules_text(agent)
    near = np.nextafter(np.float32(price), np.float32([0, price, 1]))
    for one in (agent, read(rules_text(agent))):
        assert [place for place, value in enumerate(near) if one.predict(np.float32([value, 0]))[0]] == holds
        assert one.predict([price, 0])[0] == (1 in holds)


def test_each_part_follows_the_first_rule_that_names_it(read):
    rules = "if stock + in transit <= 22 then lab heater = cool\notherwise lab heater = heat and fan = on"
    agent = read(rules + DECLARED.format("number"))
    assert agent.predict(np.array([[20, 2], [20, 3]]))[0].tolist() == [[1, 1], [2, 1]]
    assert (
        "if stock + in transit <= 22 then lab heater = cool\notherwise lab heater = heat\n\nalways fan = on\n"
        in rules_text(agent)
    )


def test_a_range_is_not_taken_for_a_setting_of_the_same_name(read):
    words = "observation: ()\nfeature: x = number\neffector: action = 0 to 3 named a, b, a to b, any\n"
    agent = read(rules_text(read(words + 'guard: always a to "any"\nalways "a" to "b"')))
    assert agent.predict(0)[0] == 0 and agent.predict(0, action_mask=[0, 1, 1, 1])[0] == 1


def test_a_value_in_the_middle_can_be_left_out(read):
    rules = "if stock != 2 then fan = on\notherwise fan = off\nalways lab heater = cool to heat"
    agent = read(rules + DECLARED.format("0 to 4"))
    assert [agent.predict([stock, 0])[0][1] for stock in range(5)] == [1, 1, 0, 1, 1]
    assert agent.predict([0, 0], action_mask=([1, 0, 1], [1, 1]))[0][0] == 2


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("stock != 0 and stock != 4", [1, 2, 3]),
        ("not stock > 1", [0, 1]),
        ("stock > 1 and stock != 2", [3, 4]),
    ],
)
def test_the_tests_of_one_feature_combine(read, condition, holds):
    rules = f"if {condition} then fan = on\notherwise fan = off\nalways lab heater = off"
    agent = read(rules + DECLARED.format("0 to 4"))
    assert [stock for stock in range(5) if agent.predict([stock, 0])[0][1]] == holds


def test_a_rule_can_test_the_past_without_declaring_it(read):
    agent = read(
        "if last action = hit then stick\nif change in player sum > 0 then stick\nelse hit", "Blackjack-v1"
    )
    state, actions = None, []
    for total in (12, 12, 12, 12, 13):
        action, state = agent.predict((total, 5, 0), state)
        actions.append(action)
    assert actions == [1, 0, 1, 0, 0]


def test_a_continuous_effector_sends_the_number_that_a_rule_names(read, tmp_path):
    agent = read("if sin angle > 0 then action -0.3\notherwise action = 1.7", "Pendulum-v1")
    learner = lcs.ClassifierSystem("Pendulum-v1", rules=tmp_path / "rules.txt", seed=0)
    for one in (agent, learner):
        assert (
            one.predict(np.array([[0, 1, 0], [0, -1, 0]]))[0].tolist() == np.float32([[-0.3], [1.7]]).tolist()
        )
    lcs.write_rules(agent, tmp_path / "rules.txt")
    with pytest.raises(ValueError, match="declares other settings"):
        lcs.ClassifierSystem("Pendulum-v1", rules=tmp_path / "rules.txt", settings=9)
    with pytest.raises(ValueError, match="3 is not a setting of 'action', which has -2 to 2"):
        read("always action 3", "Pendulum-v1")


def test_rules_that_need_a_mask_say_so_and_refuse_to_act_without(read):
    agent = read(rules_text(read("needs mask: yes\n" + CART)))
    assert agent.predict([0, 0, 0, 1], action_mask=[1, 1])[0] == 1
    with pytest.raises(ValueError, match="rely on an action mask"):
        agent.predict([0, 0, 0, 1])


RELEASED = Path(__file__).parents[2] / "fixtures" / "rules1"


@pytest.mark.parametrize("name", sorted(path.stem for path in RELEASED.glob("*.txt")))
def test_files_of_the_first_release_act_as_they_did(name):
    path, record = RELEASED / f"{name}.txt", json.loads((RELEASED / f"{name}.json").read_text())
    spaces = {key: eval(record[key], vars(gymnasium.spaces)) for key in ("observation_space", "action_space")}
    alone = lcs.read_rules(path)
    if "LunarLander" in str(record["env"]):
        pytest.importorskip("Box2D", reason="needs the box2d extra")
    learner = lcs.ClassifierSystem(record["env"], **({} if record["env"] else spaces), rules=path, seed=0)
    for agent in (alone, learner):
        for seen, state, action, after in record["cases"]:
            chosen = agent.predict(np.array(seen, spaces["observation_space"].dtype), state)
            assert (np.asarray(chosen[0]).tolist(), chosen[1]) == (action, after)


@pytest.mark.parametrize(
    "path", sorted((RELEASED.parent / "rules2").glob("*.txt")), ids=lambda path: path.stem
)
def test_files_of_the_second_release_act_as_they_did(read, path):
    """Beside each lies an episode of observations, with the numbers of the actions that 0.2.0 chose."""
    first = lcs.read_rules(path)
    for agent in (first, read(rules_text(first))):
        state = None
        for seen, expected in json.loads(path.with_suffix(".json").read_text()):
            action, state = agent.predict(seen, state)
            assert agent.policy.effectors.layout.flatten(action).tolist() == expected


def test_a_rule_for_any_action_can_post(read):
    assert read(MAZE + "if north = empty then any action, post 1, bid 9").predict([0] * 8)[1] == 1


def test_memory_value_names_and_bids(read):
    agent, food = read(MAZE), [2, 0, 0, 0, 0, 0, 0, 0]
    assert agent.predict(food) == (0, 1)
    assert agent.predict(food, state=1) == (2, 0)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "if pole velocity",
            "if pole velocty",
            "line 3: unknown feature 'pole velocty'; did you mean 'pole vel",
        ),
        ("push left", "push lft", "line 5: unknown action"),
        ("> 0.5", "> 0,5", "line 3: '0,5' is not a finite number; write decimals with a point"),
        ("> 0.5", "> nan", "line 3: 'nan' is not a finite number"),
        ("> 0.5", "> 1e999", "line 3: '1e999' is not a finite number"),
        ("> 0.5", "!= 1 and pole velocity > 0", "line 3: a rule can leave out one value"),
        ("> 0.5", "> pole angle", "line 3: .* to compare two features"),
        ("velocity > 0.5", "velocity + pole angel > 0", "line 3: unknown feature 'pole angel'"),
        ("\n\n", "\ndetector: x = count of layer 1\n", "line 2: .* holds no grid"),
        ("-0.02 <", "0.3 <", "line 4: no value of 'pole angle'"),
        (" and ", " or ", "line 4: .* one rule for each case"),
        ("0.5 then", "0.5", "line 3: a rule must read"),
        ("environment: CartPole-v1\n\nif", "fi", "line 1: expected"),
        (
            "environment",
            "never push left\nenvironment",
            "line 1: expected .*'guard: GUARD'",
        ),  # it is no title
        ("push left", "push left, bdi 3", "line 5: unknown detail 'bdi'; did you mean 'bid'"),
        ("push left", "push left and push right", "line 5: the rule sets 'action' twice"),
        (
            "push left\n",
            "push left\nif pole angle > 0 then push right",
            "line 5: 'otherwise' must be the last",
        ),
        ("push left", "push left, bid 3", "line 5: a bid needs a line 'pooling"),
        ("push left", "push left, post 1", "line 5: 'post 1' needs a line such as 'memory: 1'"),
        ("push left", '"push left', "line 5: .* lacks its closing quote"),
        ("\n\n", "\npooling: sum\n", "line 3: .* each rule needs a bid"),
        ("\n\n", "\nmemory: 99\n", "line 2: memory must be an integer from 0 to 6"),
        ("\n\n", "\nenvironment: Acrobot-v1\n", "line 2: environment was already set on line 1"),
        ("\n\n", "\nfeature: x = number\n", "together, or none"),
        ("\n\n", "\nargument: colour = red\n", "line 1: cannot make the environment"),
        ("environment", "enviroment", "line 1: .* did you mean 'environment'"),
        ("CartPole-v1", "CartPol-v1", "line 1: cannot make the environment"),
        ("environment: CartPole-v1", "", "names no environment"),
        (CART, "", "holds no rules"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_line(read, old, new, message):
    with pytest.raises(ValueError, match=rf"rules\.txt.*{message}"):
        read(CART.replace(old, new, 1))


def test_other_encodings_are_refused(read):
    with pytest.raises(ValueError, match=r"line 1: .* UTF-8"):
        read(CART.encode("utf-16"))


def test_a_hierarchy_without_a_default_is_warned_of(read):
    with pytest.warns(UserWarning, match="no 'otherwise' rule"):
        assert read(CART.replace("otherwise push left", "")).predict([0, 0, -1, -1])[0] == 0


def test_reading_imports_no_module_that_the_file_names(read):
    declared = rules_text(read(CART)).replace("CartPole-v1", "this:Cart-v0")
    assert read(declared).recipe.id == "this:Cart-v0"
    with pytest.raises(ValueError, match=r"module 'this'.*--allow-import"):
        read(CART.replace("CartPole-v1", "this:Cart-v0"))
    assert "this" not in sys.modules


def test_a_file_for_another_task_is_refused(read, tmp_path):
    declared = rules_text(read(CART))
    with pytest.raises(ValueError, match=r"rules\.txt: this agent was not made for"):
        read(declared, "Acrobot-v1")
    with pytest.raises(ValueError, match="other observations or actions"):
        lcs.ClassifierSystem("Acrobot-v1", rules=tmp_path / "rules.txt")


def test_rules_for_normalised_observations_are_not_written(tmp_path):
    agent = lcs.ClassifierSystem(gymnasium.wrappers.NormalizeObservation(gymnasium.make("CartPole-v1")))
    with pytest.raises(ValueError, match="cannot hold their statistics"):
        lcs.write_rules(agent, tmp_path / "rules.txt")
    assert not list(tmp_path.iterdir())


def test_limits(read, monkeypatch):
    many = "".join(f"if pole angle > {n} then push left\n" for n in range(300))
    with pytest.raises(ValueError, match=r"line 256: .* limit of 255 different thresholds"):
        read(many, "CartPole-v1")
    with pytest.raises(ValueError, match="a line may have at most"):
        read("if " + "a" * words.MAX_LINE_LENGTH)
    monkeypatch.setattr("lcs.formats.rule_file.settings.MAX_FILE_BYTES", 50)
    with pytest.raises(ValueError, match="is larger than the limit of"):
        read(CART)


def test_training_starts_from_the_rules_in_the_agents_own_words(read, tmp_path):
    fixed = read(rules_text(read(CART)))
    options = {"feature_names": list("abcd"), "thresholds": {"d": [0.1]}}
    agent = lcs.ClassifierSystem("CartPole-v1", seed=0, rules=tmp_path / "rules.txt", **options)
    _, _, angle, velocity = agent.policy.detectors.features
    assert (angle.name, angle.thresholds, angle.calibrates) == ("c", (-0.02, 0.2), True)
    assert (velocity.thresholds, velocity.calibrates) == ((-0.5, 0.1, 0.5), False)
    seen = np.random.default_rng(0).normal(size=(200, 4)) * [1, 1, 0.1, 1]
    assert (agent.predict(seen)[0] == fixed.predict(seen)[0]).all()
    assert len(agent.learn(3_000).learner.policy()) > 3


def test_the_file_sets_the_memory_unless_it_conflicts(read, tmp_path):
    env = read(MAZE).recipe
    assert lcs.ClassifierSystem(env, rules=tmp_path / "rules.txt").policy.interface.memory == 1
    with pytest.raises(ValueError, match="is for memory=1, not memory=2"):
        lcs.ClassifierSystem(env, memory=2, rules=tmp_path / "rules.txt")
    (tmp_path / "rules.txt").write_text("if memory = 00 then north, post 10\notherwise east")
    agent = lcs.ClassifierSystem(env, memory=2, rules=tmp_path / "rules.txt")
    assert [agent.predict([0] * 8, state) for state in (0, 2)] == [(0, 2), (2, 0)]


PIECES = [
    *'"\\#,:=<>[](){}\n\0-.09 ',
    *(
        "if ",
        " then ",
        " and ",
        " is ",
        " to ",
        " named ",
        "otherwise ",
        "always ",
        "any action",
        ", post ",
        ", bid ",
    ),
    *(
        "1e400",
        "9" * 30,
        "null",
        '"\\ud800"',
        '"zz"',
        "\u0663",
        "\u00b2",
        "\u0130",
        "memory: ",
        "action type: bool\n",
    ),
]
EDITS = st.lists(
    st.tuples(st.floats(0, 1), st.integers(0, 12), st.sampled_from(PIECES) | st.text(max_size=3)),
    min_size=1,
    max_size=3,
)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    path, texts = tmp_path_factory.mktemp("fuzz") / "rules.txt", []
    pendulum = "environment: Pendulum-v1\nif sin angle > 0 then action -2\nelse action 2"
    for text in (CART, MAZE, pendulum):
        path.write_text(text)
        texts.append(rules_text(lcs.read_rules(path)))
    return path, texts


@settings(max_examples=600)
@given(st.integers(0, 2), EDITS)
def test_a_damaged_file_is_refused_by_name_or_works(samples, which, edits):
    path, text = samples[0], samples[1][which]
    for where, cut, piece in edits:
        start = int(where * len(text))
        text = text[:start] + piece + text[start + cut :]
    path.write_bytes(text.encode())
    try:
        with warnings.catch_warnings(action="ignore"):
            agent = lcs.read_rules(path)
    except ValueError as error:
        assert str(error).startswith(str(path)) and len(str(error).splitlines()) == 1
    else:
        written = rules_text(agent)
        path.write_text(written, encoding="utf-8")
        with warnings.catch_warnings(action="ignore"):
            assert len(lcs.read_rules(path).rules) == len(agent.rules)
