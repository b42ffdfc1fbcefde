"""The exports to Python and C, and the rule file, act exactly as the agent does."""

import ast
import builtins
import ctypes
import math
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lcs
from lcs.detectors.detection import Detectors
from lcs.detectors.features import Feature
from lcs.detectors.formulas import Term, TermKind
from lcs.detectors.layout import Layout
from lcs.detectors.naming import bred_feature
from lcs.effectors import Effector, Effectors
from lcs.formats import export
from lcs.formats.export import program
from lcs.formats.export.translation import comment
from lcs.formats.rule_file import rules_text
from lcs.formats.rule_file.formulas import Formulas
from lcs.guards import Guard, Limit
from lcs.message_list import Interface, Register
from lcs.policy import Policy, Pooling
from lcs.population import all_but, information_of, pack
from lcs.shield import check_guards

AWKWARD = [
    *('say "hi"', "two\nlines", "[bold]", "a and b", "if", "x > 1", "# no", "any action", "", " ", "x", "X"),
    *(
        "*/",
        "/*",
        "??/",
        "int",
        "NAN",
        "never",
        "any",
        "a to b",
        "post 1",
        "bid",
        "steps taken",
        "a + b",
        "lcs bid",
    ),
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
GRIDS = [Layout((3, 3)), Layout((3, 3, 2))]
ACTIONS = [  # a layout, its types, and each part's values
    (Layout(()), ("int64",), [(-1, 0, 1)]),
    (Layout((1,)), ("float32",), [(-0.1, 0.0, 0.123456789e-3, 0.3)]),
    (Layout((2,)), ("int8",), [(0, 1), (2, 3, 7)]),
    (Layout((3,)), ("bool",), [(0, 1)] * 3),
    (
        Layout(parts=(("a", Layout(())), ("*/", Layout((1, 1))))),
        ("int64", "float64"),
        [(0, 1, 2), (0.5, 1.5)],
    ),
    (Layout(parts=((0, Layout(())), (1, Layout(()))), is_tuple=True), ("int64",) * 2, [(4,), (0, 1, 2)]),
]
ACTIONS[1] = (*ACTIONS[1][:2], [tuple(float(str(np.float32(value))) for value in ACTIONS[1][2][0])])
REGISTERS = [(), (), (Register(1),), (Register(2),), (Register(1, True),), (Register(1, True), Register(2))]
NUMBERS = [-2.0, -1.0, 0.0, 0.3, 0.5, 0.7, math.nextafter(0.7, 0), 1.0, 1.5, 2.0, 3.0, 99.0]


def different(draw, count):
    return tuple(draw(st.lists(names, min_size=count, max_size=count, unique=True)))


def measured(name, rng, numbers=NUMBERS, **more):
    cuts = tuple(sorted({float(cut) for cut in rng.choice(numbers, rng.integers(5))}))
    return Feature(name=name, size=len(cuts) + 1, thresholds=cuts, ordered=rng.random() < 0.7, **more)


def draw_feature(draw, name, rng):
    if rng.random() < 0.5:
        numbers = [*NUMBERS, *draw(st.lists(st.floats(allow_nan=False, allow_infinity=False), max_size=9))]
        feature = measured(name, rng, numbers, single=rng.random() < 0.5)
        return replace(feature, values=tuple(map(float, range(feature.size))) if rng.random() < 0.5 else ())
    size = int(rng.integers(1, 6))
    value_names = different(draw, size) if rng.random() < 0.5 else ()
    return Feature(name=name, size=size, start=int(rng.integers(-2, 3)), value_names=value_names)


def draw_effectors(draw, rng):
    layout, dtypes, values = ACTIONS[rng.integers(len(ACTIONS))]
    part_names = ("action",) if len(values) == 1 and rng.random() < 0.7 else different(draw, len(values))
    parts = tuple(
        Effector(
            name=name,
            values=its,
            names=different(draw, len(its)) if rng.random() < 0.5 else (),
            continuous=isinstance(its[0], float),
        )
        for name, its in zip(part_names, values, strict=True)
    )
    wholes = different(draw, math.prod(map(len, values))) if len(parts) > 1 and rng.random() < 0.3 else ()
    return Effectors(parts, layout, dtypes, wholes)


def random_term(interface, rng):
    corners = interface.detectors.grid.corners()
    kind = TermKind(rng.integers(len(TermKind) if corners else TermKind.COUNT))
    a = {TermKind.EARLIER: (1, 4), TermKind.MEAN: (2, 9), TermKind.PLACE: (0, 2), TermKind.CELL: (-2, 3)}
    a |= {TermKind.NEAREST: (0, 3), TermKind.RAY: (0, 4)}
    b = {TermKind.EARLIER: (0, 2), TermKind.CELL: (-2, 3), TermKind.RAY: (-1, 2)}
    source = int(rng.choice(corners) if kind.looks else rng.integers(len(interface.sources)))
    return Term(
        kind,
        source,
        float(interface.sources[source].start + rng.integers(min(2, interface.sources[source].size))),
        *(int(rng.integers(*ends.get(kind, (0, 1)))) for ends in (a, b)),
        anchor=int(rng.choice(corners or [0])),
        anchor_value=float(rng.integers(3)),
        weight=float(rng.choice([1, 1, 1, -1, 0.1, -1 / 3])),
    )


def random_bred(interface, rng):
    formula = tuple(random_term(interface, rng) for _ in range(rng.choice([1, 1, 1, 2, 7])))
    feature = bred_feature(formula, interface.sources, interface.detectors.grid)
    if rng.random() < 0.2:
        return Feature(name=feature.name, size=3, start=-1, formula=formula)
    return feature if feature.thresholds is None else measured(feature.name, rng, formula=formula)


def random_genes(sizes, count, share, rng):
    tops = np.array(sizes) - 1
    low, high = np.sort(rng.integers(0, tops + 1, (2, count, len(tops))), axis=0)
    return np.where(rng.random(low.shape) < share, pack(low, high), tops).astype(np.uint32)


def draw_body(draw, rng):
    layout = draw(st.sampled_from(LAYOUTS + GRIDS))
    if layout in GRIDS:
        features = tuple(Feature(name=f"cell {place}", size=3) for place in range(layout.size))
    else:
        features = tuple(draw_feature(draw, name, rng) for name in different(draw, layout.size))
    interface = Interface(
        Detectors(features, layout), draw_effectors(draw, rng), REGISTERS[rng.integers(len(REGISTERS))]
    )
    bred = tuple(random_bred(interface, rng) for _ in range(rng.choice([0, 4]) if layout in LAYOUTS else 6))
    interface = interface.with_detectors(bred=bred)
    for _ in range(rng.choice([0, 0, 3])):
        with suppress(ValueError):  # it contradicts the others
            guarded = replace(
                interface, guards=(*interface.guards, random_guard(draw(names), interface, rng))
            )
            check_guards(guarded)
            interface = guarded
    return interface


def random_guard(text, interface, rng):
    feature = interface.fields[field := int(rng.integers(len(interface.detectors.features)))]
    value = reading(feature, rng) if feature.thresholds is None else float(rng.choice(NUMBERS))
    below, formula = math.nextafter(value, -math.inf), (Term(TermKind.READING, field),)
    ends = [
        (below, None, False),
        (None, value, False),
        (below, value, False),
        (below, value, feature.size > 1),
    ]
    limits = [Limit(formula, *ends[rng.integers(4)], feature.single)]
    terms = [term for bred in interface.detectors.bred for term in bred.formula if term.kind.looks][:2]
    limits.append(Limit((*terms, Term(TermKind.READING, 0, weight=0.5)), 0.3, None))
    spans = [
        (place, *sorted(part.values[setting] for setting in rng.integers(part.size, size=2)))
        for place, part in enumerate(interface.effectors.parts)
    ]
    return Guard(
        text, tuple(limits[: rng.integers(3)]), tuple(spans[rng.integers(len(spans)) :]), rng.random() < 0.6
    )


@st.composite
def agents(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    interface, count = draw_body(draw, rng), int(rng.integers(14))
    sizes = np.array([field.size for field in interface.fields])
    shares = np.where([bool(field.formula) for field in interface.fields], 0.3, 1 / len(sizes))
    conditions = random_genes(sizes, count, shares, rng)
    holes = (rng.random(conditions.shape) < shares / 3) & (sizes > 1)
    conditions[holes] = all_but(rng.integers(0, sizes, conditions.shape), sizes)[holes]
    settings = interface.sizes
    offers = random_genes(settings, count, rng.choice([0.3, 0.9]), rng)
    pooling, bids = Pooling(rng.integers(3)), rng.choice([-1, 0, 0.1, 0.2, 0.3, 1e-17], count)  # many ties
    if pooling == Pooling.BEST and rng.random() < 0.7:  # a hierarchy, with a default for each output
        defaults = np.where(np.eye(len(settings)), 0, np.array(settings) - 1).astype(np.uint32)
        offers = np.vstack([offers, defaults])
        conditions = np.vstack([conditions, np.tile(sizes - 1, (len(settings), 1))]).astype(np.uint32)
        kept = (offers != np.array(settings) - 1).any(axis=1)
        conditions, offers, bids = conditions[kept], offers[kept], np.arange(kept.sum(), 0.0, -1)
    specificity = information_of(interface.fields, conditions)
    policy = Policy(
        interface=interface,
        pooling=pooling,
        conditions=conditions,
        offers=offers,
        bids=bids,
        weights=rng.choice([0, 0.1, 3], len(bids)),
        statistics={"strength": bids, "specificity": specificity, "use": np.zeros(len(bids))},
    )
    return lcs.Agent(policy)


def reading(feature, rng):
    if feature.thresholds is None:
        return feature.start + int(rng.integers(feature.size))
    cuts = [*feature.thresholds, *feature.cuts]
    edges = [math.nextafter(cut, side) for cut in cuts for side in (-math.inf, cut, math.inf)]
    return float(rng.choice([*edges, -math.inf, 0.0, 1.0, math.inf]))


def observation(layout, numbers):
    if not layout.parts:
        return np.reshape([next(numbers) for _ in range(layout.size)], layout.shape)
    parts = {key: observation(part, numbers) for key, part in layout.parts}
    return tuple(parts.values()) if layout.is_tuple else parts


def random_mask(sizes, rng):
    """Return no mask, one part after part, or one over the combinations."""
    by_part = [rng.permutation(size) < rng.integers(1, size + 1) for size in sizes]
    whole = rng.permutation(math.prod(sizes)).reshape(sizes) <= rng.integers(math.prod(sizes))
    is_unclear = len(sizes) > 1 and math.prod(sizes) == sum(sizes)
    return [None, whole if is_unclear else np.concatenate(by_part), whole][rng.integers(3)]


def episode(policy, count=25):
    rng = np.random.default_rng(0)
    for _ in range(count):
        numbers = (reading(feature, rng) for feature in policy.detectors.features)
        yield observation(policy.detectors.layout, numbers), random_mask(policy.effectors.sizes, rng)


def play(agent, like=None):
    """Yield each observation, mask and action's numbers. Those are None if the guards leave no action."""
    state = None
    for seen, mask in episode((like or agent).policy):
        try:
            action, state = agent.predict(seen, state, action_mask=mask)
        except ValueError as error:
            assert "guard" in str(error)
            yield seen, mask, None
            return
        yield seen, mask, agent.policy.effectors.layout.flatten(action).tolist()


def exported(agent):
    namespace = {}
    exec(lcs.export_python(agent), namespace)
    return namespace["act"]


def assert_function_agrees(agent):
    act, memory, policy = exported(agent), 0, agent.policy
    for seen, mask, expected in play(agent):
        if expected is None:
            with pytest.raises(ValueError, match="no action"):
                act(seen, *[memory] * policy.interface.needs_state, mask)
            break
        action, memory = act(seen, memory, mask) if policy.interface.needs_state else (act(seen, mask), 0)
        assert policy.effectors.layout.flatten(action).tolist() == expected


def compiled(agent, folder):
    source = Path(tempfile.mkdtemp(dir=folder)) / "policy.c"
    lcs.export_c(agent, source)
    flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC"]
    done = subprocess.run(
        ["gcc", *flags, source, "-o", source.with_suffix(".so")], capture_output=True, text=True
    )
    assert not done.returncode, done.stderr
    return ctypes.CDLL(source.with_suffix(".so"))


def assert_c_agrees(agent, folder):
    library, policy = compiled(agent, folder), agent.policy
    size = ctypes.c_int64.in_dll(library, "act_state_size").value if policy.interface.needs_state else 0
    state, action = np.zeros(size), np.zeros(len(policy.effectors.parts))
    for seen, mask, expected in play(agent):
        numbers = np.ascontiguousarray(policy.detectors.layout.flatten(seen))
        given = [numbers.ctypes, *[state.ctypes] * bool(size)]
        if mask is None:
            library.act(*given, action.ctypes)
        else:
            masks = (mask.ctypes, None) if mask.ndim == 1 else (None, mask.ctypes)
            assert library.act_checked(*given, *masks, action.ctypes) == (2 if expected is None else 0)
        assert action.tolist() == expected or (expected is None and np.isnan(action).all())


def assert_file_agrees(agent, path):
    lcs.write_rules(agent, path)
    again = lcs.read_rules(path)
    assert again.policy.effectors == agent.policy.effectors
    assert [f.name for f in again.policy.detectors.features] == [
        f.name for f in agent.policy.detectors.features
    ]
    assert [step[2] for step in play(again, agent)] == [step[2] for step in play(agent)]


needs_gcc = pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")


@needs_gcc
@pytest.mark.slow
@settings(max_examples=60)
@given(agents())
def test_the_c_file_acts_as_any_agent_does(tmp_path_factory, agent):
    assert_c_agrees(agent, tmp_path_factory.getbasetemp())


@needs_gcc
@settings(max_examples=10)
@given(agents())
def test_many_rules_become_a_table_that_acts_the_same(tmp_path_factory, agent):
    with mock.patch.object(program, "_MOST_BRANCHES", -1), mock.patch.object(export, "_LONGEST_LIST", 0):
        assert "RULE_TESTS" in lcs.export_python(agent)
        assert_function_agrees(agent)
        assert_c_agrees(agent, tmp_path_factory.getbasetemp())


@pytest.mark.slow
@settings(max_examples=150)
@given(agents())
def test_the_function_and_the_rule_file_act_as_any_agent_does(tmp_path_factory, agent):
    assert_function_agrees(agent)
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
    assert "    if player_sum > 16:\n        _bid(totals, 0, 2.0)  # 'stick'\n" in source
    assert not [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Import | ast.ImportFrom)]
    script = "from policy import play; print(play((17, 5, 0)), play([16, 5, 0]))"
    result = subprocess.run(
        [sys.executable, "-S", "-E", "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.stdout == "0 1\n"


@pytest.mark.parametrize("seen", [(32, 5, 0), (1.5, 5, 0), (math.nan, 5, 0), (math.inf, 5, 0)])
def test_the_function_refuses_what_the_agent_refuses(hierarchy, seen):
    for act in (hierarchy.predict, exported(hierarchy)):
        with pytest.raises(ValueError, match="player sum"):
            act(seen)


@pytest.mark.parametrize("seen", [(12, 5), (12, 5, 0, 0)])
def test_the_function_refuses_an_observation_of_another_length(hierarchy, seen):
    with pytest.raises(ValueError, match="shape"):
        exported(hierarchy)(seen)


def prefers_zeros(sizes, dtype="int64"):
    """Make an agent with parts of these sizes, which takes the first settings that a mask allows."""
    parts = tuple(Effector(name=f"part {n}", values=tuple(range(size))) for n, size in enumerate(sizes))
    effectors = Effectors(parts, Layout((len(sizes),) * (len(sizes) > 1)), (dtype,))
    none = np.zeros(0)
    policy = Policy(
        interface=Interface(Detectors((Feature(name="x", size=1),), Layout()), effectors),
        pooling=Pooling.SUM,
        conditions=np.zeros((0, 1), np.uint32),
        offers=np.zeros((0, len(sizes)), np.uint32),
        bids=none,
        weights=none,
        statistics={"strength": none, "specificity": none, "use": none},
    )
    return lcs.Agent(policy)


@pytest.mark.parametrize(
    ("sizes", "mask", "expected"),
    [
        ((2,), [-math.inf, 0], 1),
        ((3,), np.float32([-math.inf, -math.inf, 0]), 2),
        ((2,), ([False, True],), 1),
        ((2, 2), ([0, 1], [-math.inf, 0]), [1, 1]),
        ((2, 2), (np.array([0, 1]), None), [1, 0]),
        ((2, 2, 2), np.array([[0, 1], [1, 1], [0, 1]], bool), [1, 0, 1]),
        ((2, 2, 2), [[0, 1], [1, 1], [0, 1]], [1, 0, 1]),
        ((2, 2, 2), np.int8([1, 2, 0]), [1, 0, 0]),  # Gymnasium's mask for a MultiBinary
        ((2, 3), [[0, 1], [0, 0, 1]], [1, 2]),
        ((2, 3), [0, 1, 0, 0, 1], [1, 2]),
        ((2, 3), np.array([[0, 0, 0], [0, 1, 0]]), [1, 1]),
        ((3, 3), np.array([[0, 1, 1], [0, 0, 1]]), [1, 2]),
        ((2, 2), np.array([[0, 1], [0, 1]]), "tuple"),
        ((2, 2), [[0, 1], [0, 1]], "tuple"),
        ((2, 2), [0, 1, 0, 1], "tuple"),
        *(((2,), [odd, 1], "only 1 and 0") for odd in (math.nan, -1, 2, 0.5, math.inf, -math.inf)),
        ((2,), [0, 0], "no action"),
        ((2,), [-math.inf, -math.inf], "no action"),
        ((2,), [1], "action_mask"),
        ((2, 3), ([1, 1, 1], [1, 1]), "action_mask"),
    ],
)
def test_the_function_reads_a_mask_as_the_agent_does(sizes, mask, expected):
    agent = prefers_zeros(sizes, "int8")
    for act in (exported(agent), lambda seen, mask: agent.predict(seen, action_mask=mask)[0]):
        if isinstance(expected, str):
            with pytest.raises(ValueError, match=expected):
                act(0, mask)
        else:
            assert np.array_equal(act(0, mask), expected)


def test_no_name_that_a_module_uses_can_be_its_functions(hierarchy):
    """Local variables aside, every name in the source is a builtin or the module's own."""
    exec(lcs.export_python(hierarchy), module := {})
    for name in {*module, *dir(builtins), "class", "f(): pass #", "", "é"} - {"act"}:
        with pytest.raises(ValueError, match="cannot be named"):
            lcs.export_python(hierarchy, name=name)


C_HEADERS = """assert complex ctype errno fenv float inttypes iso646 limits locale math setjmp signal stdalign
stdarg stdatomic stdbool stddef stdint stdio stdlib stdnoreturn string tgmath time wchar wctype"""


@needs_gcc
def test_no_name_of_the_c_library_can_be_the_functions(hierarchy):
    """The names are those that the compiler's own headers define as macros, or declare as functions."""
    source = "".join(f"#include <{header}.h>\n" for header in C_HEADERS.split())
    found = subprocess.run(
        ["gcc", "-std=c11", "-E", "-dD", "-"], input=source, capture_output=True, text=True
    )
    names = {
        *re.findall(r"(?m)^#define (\w+)", found.stdout),
        *re.findall(r"(?m)^extern .*?(\w+) ?\(", found.stdout),
    }
    assert {"round", "log", "signbit", "printf"} <= names
    for name in sorted(names | {"int", "main", "size_t", "y1", "read", "_Act", "lcs_decide", "FIRST"}):
        with pytest.raises(ValueError, match="cannot be named"):
            lcs.export_c(hierarchy, name=name)


@pytest.mark.parametrize(
    "name", ["policy", "decide", "step", "action", "state", "x", "Act", "is_safe", "lcs"]
)
def test_an_ordinary_name_works(hierarchy, name):
    exec(lcs.export_python(hierarchy, name=name), module := {})
    assert module[name]((17, 5, 0)) == 0
    assert f"void {name}(" in lcs.export_c(hierarchy, name=name)


@needs_gcc
def test_the_c_file_has_fixed_widths_and_refuses_fast_math(hierarchy):
    source = lcs.export_c(hierarchy)
    assert not re.search(r"\blong\b", source)
    command = ["gcc", "-ffast-math", "-fsyntax-only", "-xc", "-"]
    assert "Fast math" in subprocess.run(command, input=source, capture_output=True, text=True).stderr


def test_rules_that_need_a_mask_are_exported_without_a_way_round_it(hierarchy, tmp_path):
    agent = lcs.Agent(replace(hierarchy.policy, needs_mask=True))
    assert exported(agent)((12, 5, 0), [1, 0]) == 0
    with pytest.raises(ValueError, match="rely on an action mask"):
        exported(agent)((12, 5, 0))
    if shutil.which("gcc"):
        library, seen, action = compiled(agent, tmp_path), np.array([12.0, 5, 0]), np.zeros(1)
        assert not hasattr(library, "act")
        assert library.act_checked(seen.ctypes, None, None, action.ctypes) == 3 and np.isnan(action[0])
        assert library.act_checked(seen.ctypes, b"\1\0", None, action.ctypes) == 0 == action[0]


@needs_gcc
def test_the_command_writes_c_that_gives_nan_for_an_impossible_observation(hierarchy, run, tmp_path):
    run("export rules.txt --env Blackjack-v1 --out policy.c --name play")
    (tmp_path / "main.c").write_text("""#include <stdio.h>
        void play(const double *observation, double *action);
        int main(void) {
            double seen[][3] = {{17, 5, 0}, {16, 5, 0}, {16.5, 5, 0}}, action[1];
            for (int row = 0; row < 3; row++) { play(seen[row], action); printf("%g ", action[0]); }
        }""")
    subprocess.run(["gcc", "-O2", "main.c", "policy.c", "-o", "main"], check=True)
    assert subprocess.run(["./main"], capture_output=True, text=True).stdout == "0 1 nan "


def test_no_export_holds_an_observed_value_or_a_threshold_that_no_rule_tests(hierarchy):
    seen = Feature(name="salary", size=3, thresholds=(51234.5, 61234.5), values=(41111.0, 52222.0, 73333.0))
    bred = Feature(name="secret", size=2, thresholds=(98765.0,), formula=(Term(TermKind.TOTAL, 1),))
    policy = hierarchy.policy
    detectors = replace(
        policy.detectors, features=(replace(seen, name="age"), seen, policy.fields[2]), bred=(bred,)
    )
    conditions = np.array([[pack(2, 2), 2, 1, 1], [2, 2, 1, 1]], np.uint32)
    agent = lcs.Agent(
        replace(
            policy,
            interface=policy.interface.with_detectors(features=detectors.features, bred=detectors.bred),
            conditions=conditions,
        )
    )
    for text in (rules_text(agent), lcs.export_python(agent), lcs.export_c(agent)):
        assert text.count("61234.5") == 1
        assert not re.search("51234|41111|52222|73333|98765|secret", text)


def test_the_names_of_bred_detectors_read_as_their_formulas():
    rng = np.random.default_rng(0)
    features = tuple(Feature(name=f"cell {place}", size=3) for place in range(18))
    effectors = Effectors((Effector(name="move", values=(0, 1), names=("stay", "go")),), Layout(), ("int64",))
    interface = Interface(Detectors(features, GRIDS[1]), effectors)
    formulas = Formulas(interface)
    for _ in range(200):
        terms = (random_term(interface, rng) for _ in range(rng.integers(1, 3)))
        formula = tuple(replace(t, weight=round(t.weight, 2), b=t.b * t.kind.looks) for t in terms)
        name = bred_feature(formula, interface.sources, interface.detectors.grid).name
        assert formulas.write(formulas.read(name)) == formulas.write(formula)


def test_sums_have_readable_names_and_comments(tmp_path):
    (tmp_path / "rules.txt").write_text(
        "environment: MountainCar-v0\n"
        "if -0.1 × position - 2 × velocity > 0 then 0\nif position - velocity > 0 then 1\notherwise 2\n",
        encoding="utf-8",
    )
    source = lcs.export_c(lcs.read_rules(tmp_path / "rules.txt"))
    assert "if (weighted_sum_2 > 0" in source and "if (position_minus_velocity > 0" in source
    assert "-0.1 * position - 2 * velocity" in source and "\\x" not in source
    assert comment("température ≠ 2 ×/") == "/* temp\\xe9rature \\u2260 2 * / */"
