import sys

import gymnasium
import numpy as np
import pytest

import lcs
from lcs.cli import main
from lcs.detectors.detection import Detectors
from lcs.detectors.features import Feature
from lcs.detectors.formulas import Term, TermKind
from lcs.detectors.layout import Layout
from lcs.effectors import Effector, Effectors
from lcs.message_list import Interface, Register
from lcs.policy import Policy, Pooling
from lcs.population import pack
from lcs.training.environment import Recipe

HEAT = Feature(name="heat", size=3, thresholds=(18.0, 22.0), ordered=True)
DAY = Feature(name="day", size=4, start=1)
HEATER = Effector(name="heater", values=(0, 1, 2), names=("off", "low", "high"))
ORDER = Effector(name="order", values=tuple(range(21)))
STOCK = Feature(name="stock", size=4, thresholds=(-600.0, 15.0, 900.0), ordered=True)


def build_agent(
    features, actions, rules, pooling=Pooling.SUM, registers=(), bred=(), recipe=None, shape=None, **columns
):
    """Make an agent from rules of the form ({field: (low, high)}, offer, bid).

    `actions` holds names, or effectors. An offer is {output: (low, high)}, an action, or -1 for any.
    """
    parts = tuple(actions)
    if isinstance(actions[0], str):
        parts = (Effector(name="action", values=tuple(range(len(actions))), names=parts),)
    layout = Layout((len(features),) if shape is None else shape)
    effectors = Effectors(parts, Layout((len(parts),) * (len(parts) > 1)), ("int64",))
    interface = Interface(Detectors(tuple(features), layout, tuple(bred)), effectors, tuple(registers))
    offers = [o if isinstance(o, dict) else {0: (o, o)} if o >= 0 else {} for _, o, _ in rules]
    bids, ones = np.array([bid for *_, bid in rules], float), np.ones(len(rules))
    columns = {name: np.array(column, float) for name, column in columns.items()}
    specificity = np.array([len(ends) for ends, *_ in rules], float)
    policy = Policy(
        interface=interface,
        pooling=pooling,
        conditions=genes([ends for ends, *_ in rules], interface.fields),
        offers=genes(offers, interface.outputs),
        bids=bids,
        weights=columns.pop("weights", ones),
        statistics={"strength": bids, "specificity": specificity, "use": ones, **columns},
    )
    return lcs.Agent(policy, recipe)


def genes(rows, fields):
    packed = [[pack(*ends.get(n, (0, field.size - 1))) for n, field in enumerate(fields)] for ends in rows]
    return np.array(packed, np.uint32).reshape(len(rows), len(fields))


@pytest.fixture
def build():
    return build_agent


@pytest.fixture
def balancer():
    """Five rules over a measured feature and a named one, for any pooling."""
    angle = Feature(name="pole angle", size=4, thresholds=(-0.1, 0.02, 0.1), ordered=True)
    wind = Feature(name="wind", size=2, value_names=("calm", "gale"))
    rules = [
        ({}, 0, 1.0),
        ({0: (2, 3)}, 1, 4.0),
        ({0: (2, 2), 1: (1, 1)}, 0, 5.0),
        ({1: (1, 1)}, 1, -2.0),
        ({}, -1, 10.0),
    ]
    columns = {"use": [0.5, 0.25, 0.01, 0.1, 1], "weights": [3, 1, 1, 1, 1], "error": [0, 3, 1, 2, 4]}
    return lambda pooling=Pooling.SUM: build_agent(
        [angle, wind], ["left", "right"], rules, pooling, **columns
    )


@pytest.fixture
def walker():
    """Rule n steps right from position n of a corridor and bids 10(n + 1). Any `more` rules follow."""

    def make(length=4, more=(), **options):
        rules = [*(({0: (n, n)}, 1, 10.0 * (n + 1)) for n in range(length - 1)), *more]
        recipe = Recipe("envs:lcs/Corridor-v0", {"length": length})
        position = Feature(name="position", size=length)
        return build_agent([position], ["left", "right"], rules, recipe=recipe, shape=(), **options)

    return make


@pytest.fixture
def awkward():
    """An agent whose names look like markup, formulas and terminal codes."""
    features = [Feature(name=name, size=2) for name in ("[bold]x[/b]", '<i>"$\\y$"&\x1b[2J', "z")]
    rules = [({}, 0, 1.0), ({0: (1, 1)}, 1, 2.0), ({0: (1, 1), 1: (0, 0)}, 0, 3.0)]
    recipe = Recipe("envs:lcs/Multiplexer-v0", {"bits": 3})
    return build_agent(features, ["=SUM(A1)", "_[/] $\\bad$"], rules, Pooling.BEST, recipe=recipe)


@pytest.fixture(scope="session")
def cartpole():
    return lcs.ClassifierSystem("CartPole-v1", seed=0).learn(3_000)


@pytest.fixture(scope="session")
def woods():
    return lcs.ClassifierSystem("envs:lcs/Woods101-v0", seed=0, memory=1).learn(5_000)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Save an agent, run a command on it, and return the output. A refusal raises SystemExit."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def command(verb, agent, *words):
        agent.save("agent.lcs")
        monkeypatch.setattr(sys, "argv", ["lcs", verb, "agent.lcs", *words])
        try:
            main()
        except SystemExit as stop:
            if stop.code:
                raise
        return capsys.readouterr().out

    return command


@pytest.fixture
def house(build):
    rules = [
        ({0: (0, 0)}, {0: (1, 2)}, 4.0),
        ({0: (0, 0), 1: (2, 0)}, {0: (2, 2)}, 1.0),  # if day != 2
        ({}, {1: (8, 11)}, 3.0),
        ({0: (0, 1)}, {1: (11, 20)}, 2.5),
        ({}, {}, 10.0),
    ]
    return lambda pooling=Pooling.SUM: build([HEAT, DAY], [HEATER, ORDER], rules, pooling)


@pytest.fixture
def recaller(build):
    """It posts 1 when the heat has risen, and turns the heater up while the register holds 1."""
    rise = (Term(TermKind.READING, 0), Term(TermKind.EARLIER, 0, a=1, weight=-1.0))
    total = (Term(TermKind.READING, 0), Term(TermKind.READING, 1))
    bred = [
        Feature(name=name, size=2, thresholds=(cut,), ordered=True, formula=formula)
        for name, cut, formula in (("heat + day", 30.0, total), ("change in heat", 0.0, rise))
    ]
    rules = [({4: (1, 1)}, {1: (2, 2)}, 1.0), ({2: (1, 1)}, 2, 1.0)]
    return build([HEAT, DAY], [HEATER], rules, registers=[Register(1, stays=True)], bred=bred)


class Shop(gymnasium.Env):
    """The stock runs from 10 to 20, whatever is done."""

    observation_space, action_space = (
        gymnasium.spaces.Box(-np.inf, np.inf, (1,)),
        gymnasium.spaces.Discrete(2),
    )

    def reset(self, *, seed=None, options=None):
        self.stock = 10.0
        return np.array([self.stock]), {}

    def step(self, action):
        self.stock += 1
        return np.array([self.stock]), 0.0, self.stock > 20, False, {}


@pytest.fixture
def keeper(build):
    def make(*more, **options):
        rules = [({0: (0, 0)}, 1, 99.0), ({0: (1, 1)}, 1, 1.0), ({0: (2, 3)}, 0, 2.0), *more]
        return build([STOCK], ["wait", "buy"], rules, **options)

    return make


@pytest.fixture
def shop():
    return Shop()
