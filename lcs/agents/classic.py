"""The classifier systems of the books, as agents. Their learners are in `lcs.classic`."""

from typing import Any, ClassVar

from ga.support.files import PathLike
from lcs.agents.learning_agent import LearningAgent
from lcs.classic.notation import has_notation, read_lines
from lcs.classic.parameters import SCSParameters, XCSParameters, ZCSParameters
from lcs.classic.scs import SCSLearner
from lcs.classic.start import read_notation
from lcs.classic.xcs import XCSLearner
from lcs.classic.zcs import ZCSLearner
from lcs.message_list import Body
from lcs.policy import Policy
from lcs.training.state import Kind


class ClassicAgent(LearningAgent):
    """An agent that acts on its learner's rules as they stand, even those that it was started from."""

    defaults: ClassVar[dict[str, Any]] = {"keep_best": False, "levels": 16}
    lists_actions, acts_on_first_rules = True, False


class SCS(ClassicAgent):
    """Goldberg's simple classifier system: rules bid alone, and a periodic GA replaces by crowding.

    `LearningAgent` describes the arguments, and `SCSParameters` the further options. `rules` may name a
    file in the books' notation.

    Examples
    --------
    >>> agent = SCS("envs:lcs/Multiplexer-v0", seed=0).learn(50_000)
    """

    kind = Kind("SCS", SCSParameters, SCSLearner)

    @staticmethod
    def read_start(path: PathLike, body: Body) -> Policy:
        in_notation = any(map(has_notation, read_lines(path)))
        return read_notation(path, body) if in_notation else ClassicAgent.read_start(path, body)


class ZCS(ClassicAgent):
    """Wilson's ZCS: actions drawn in proportion to strength, an implicit bucket brigade, and a panmictic GA.

    `LearningAgent` describes the arguments, and `ZCSParameters` the further options.

    Examples
    --------
    >>> agent = ZCS("envs:lcs/Woods1-v0", seed=0).learn(30_000)
    """

    kind = Kind("ZCS", ZCSParameters, ZCSLearner)


class XCS(ClassicAgent):
    """Wilson's XCS, with macroclassifiers, subsumption, tournament selection and the gradient term.

    `LearningAgent` describes the arguments, and `XCSParameters` the further options.

    Examples
    --------
    >>> agent = XCS("envs:lcs/Multiplexer-v0", seed=0, population_size=400).learn(5_000)
    """

    kind = Kind("XCS", XCSParameters, XCSLearner)
