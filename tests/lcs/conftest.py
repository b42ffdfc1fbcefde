import sys
import warnings

import gymnasium
import pytest

import lcs
from lcs.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run `lcs` in an empty folder, and return its error, its exit code or else its output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr("warnings.formatwarning", warnings.formatwarning)  # `main` replaces it

    def invoke(line):
        monkeypatch.setattr(sys, "argv", ["lcs", *line.split()])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code or capsys.readouterr().out

    return invoke


@pytest.fixture(autouse=True)
def state_folder(tmp_path_factory, monkeypatch):
    """Keep the notes of trusted modules out of the user's own folder."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))


class Scripted(gymnasium.Env):
    """Shows random observations, and pays what `payoff` makes of the observation and the action."""

    def __init__(self, observations, actions=None, payoff=lambda observation, action: 0.0, length=1):
        self.observation_space = observations
        self.action_space = actions or gymnasium.spaces.Discrete(2)
        self.payoff, self.length, self.calls = payoff, length, 0

    def draw(self):
        return self.observation_space.sample()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if seed is not None:
            self.observation_space.seed(seed)
        self.time, self.shown = 0, self.draw()
        return self.shown, {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.calls += 1
        self.time += 1
        reward = self.payoff(self.shown, action)
        self.shown = self.draw()
        return self.shown, reward, self.time >= self.length, False, {}


@pytest.fixture
def scripted():
    return Scripted


@pytest.fixture
def fingerprint():
    """All of a learning agent's state, in a form that == compares."""

    def of(agent):
        arrays = {name: array.tobytes() for name, array in agent.learner.arrays().items()}
        return arrays, agent.policy.bids.tobytes(), agent.history.table().tobytes(), agent.steps

    return of


@pytest.fixture(scope="session")
def cartpole():
    return lcs.ClassifierSystem("CartPole-v1", seed=0).learn(50_000)
