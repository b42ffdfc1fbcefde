"""The default agent."""

from typing import Any, ClassVar

from lcs.agents.learning_agent import LearningAgent
from lcs.market import Market
from lcs.parameters import MarketParameters
from lcs.training.state import Kind


class ClassifierSystem(LearningAgent):
    """Holland's classifier system, in which rules that make the same offer bid and settle together.

    `LearningAgent` describes the arguments, and `MarketParameters` the further options.

    Examples
    --------
    >>> agent = ClassifierSystem("CartPole-v1", seed=0).learn(50_000)
    >>> action, state = agent.predict([0.0, 0.1, 0.05, 0.3])
    """

    kind = Kind("ClassifierSystem", MarketParameters, Market)
    defaults: ClassVar[dict[str, Any]] = {"keep_best": True}
