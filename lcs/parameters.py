"""The parameters of `lcs.ClassifierSystem`, and what those of every agent share."""

from dataclasses import asdict, dataclass, fields
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias, TypeVar, cast, get_args, get_origin

from ga.support.checks import Checked, Probability, check_names
from lcs.detectors.detection import MAX_BRED
from lcs.message_list import Interface
from lcs.population import MAX_RULES

MAX_DISCOUNT = 0.9999
OptionalShare: TypeAlias = Annotated[float | None, 0, 1]
Constants = TypeVar("Constants", bound=tuple[Any, ...])


@dataclass(frozen=True, kw_only=True)
class AgentParameters(Checked):
    """Parameters whose types state what values they may take."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for field in fields(self):
            value = getattr(self, field.name)
            if get_origin(field.type) is Literal:
                check_names(field.name, [str(value)], get_args(field.type))
            elif field.type in (bool, bool | None) and not isinstance(value, cast(Any, field.type)):
                raise ValueError(f"{field.name} must be True or False, not {value!r}")

    def fill(self, kind: type[Constants], **usual: Any) -> Constants:
        """Fill a kernel's named tuple. `usual` supplies what is not a parameter, or was left at None."""
        chosen = usual | {name: value for name, value in asdict(self).items() if value is not None}
        return kind(*(convert(chosen[name]) for name, convert in kind.__annotations__.items()))


class QConstants(NamedTuple):
    """The parameters in force, as kernels see them. `QParameters` explains each."""

    specificity_power: float
    crossover_rate: float
    covering_rate: float
    learning_rate: float
    trace_decay: float
    detour_tolerance: float
    regret_penalty: float
    futility: float
    contrast: float
    tax: float
    exploration: float
    journeys: float
    replays: int
    sweeps: int
    replay_span: int
    births: int
    brood_size: int


@dataclass(frozen=True, kw_only=True)
class QParameters(AgentParameters):
    """The parameters of `lcs.ClassifierSystem`. None stands for the usual value.

    Attributes
    ----------
    population_size
        Room for rules. Each offer that a rule can make adds room for 64 more.
    discount
        γ: the share of the next cycle's top bid that is paid back. None lets the agent find it.
    trace_decay
        λ: how much of the TD target is what really followed, rather than the next top bid.
    detour_tolerance
        λ is halved when the next choice fell short of the top bid by this many typical TD errors.
    regret_penalty
        The share of its shortfall from the top bid that a choice is charged, which widens the margins.
    futility
        What a move that can change nothing is charged, in typical TD errors.
    contrast
        The share of a TD error that the rules for the top choice give up. Usually 0, or a half among reals.
    learning_rate
        c: the share of a TD error by which the winners' total bid moves.
    specificity_power
        A rule bids its strength times R = (1 + bits specified) ** power.
    tax
        The tax on strength, in standard errors of the TD error. It falls as the steps go by.
    exploration
        ε: the chance that one of a cycle's auctions is left to chance.
    journeys
        The most steps that go to journeys, as a share. It falls as the steps go by.
    replays, sweeps
        After every 32 steps: stretches of 32 earlier steps to update again, and single steps, drawn
        evenly over the pairs of message list and choice as far as those recur. There are more stretches
        while the bids predict little.
    replay_span
        How many steps back these may reach.
    births, brood_size
        Children admitted in a generation, at most; and the candidates from which each is picked.
    crossover_rate, covering_rate
        The chances that a child comes from two parents, and that it starts from no parent at all.
    detectors
        Room for bred detectors.
    ladders
        Whether to tune ladders of rules on whole returns, where the effectors set quantities.
    """

    population_size: Annotated[int, 1, MAX_RULES] = 4096
    discount: Annotated[float | None, 0, MAX_DISCOUNT] = None
    trace_decay: OptionalShare = None
    detour_tolerance: Annotated[float, 0, 1e6] = 2.0
    regret_penalty: Annotated[float | None, 0, 0.95] = None
    futility: Annotated[float, 0, 100] = 1.5
    contrast: OptionalShare = None
    learning_rate: OptionalShare = None
    specificity_power: Annotated[float, 0, 2] = 0.5
    tax: Annotated[float | None, 0, 10] = None
    exploration: OptionalShare = None
    journeys: Probability = 0.3
    replays: Annotated[int, 0, 64] = 8
    sweeps: Annotated[int | None, 0, 2048] = None
    replay_span: Annotated[int | None, 64, 1 << 20] = None
    births: Annotated[int, 0, 1024] = 48
    brood_size: Annotated[int, 1, 1024] = 24
    crossover_rate: Probability = 0.2
    covering_rate: Probability = 0.1
    detectors: Annotated[int, 0, MAX_BRED] = 96
    ladders: bool = True

    def constants(self, interface: Interface) -> QConstants:
        """Fill in the usual values for an agent with this interface."""
        usual = {name: values[bool(interface.registers)] for name, values in _USUAL.items()}
        reals = sum(part.continuous for part in interface.effectors.parts)
        return self.fill(QConstants, contrast=_CONTRAST * (reals > 1), **usual)


_CONTRAST = 0.5  # among switches, it would keep a bad setting from ever being dropped
# Without registers, and with them. What an internal message means shifts with the rules that post it, so
# then only recent steps are replayed, and gently.
_USUAL = {
    "trace_decay": (0.8, 0.93),
    "regret_penalty": (0.7, 0.1),
    "learning_rate": (0.3, 0.11),
    "tax": (0.5, 0.16),
    "exploration": (0.1, 0.25),
    "sweeps": (64, 0),
    "replay_span": (1 << 17, 2048),
}
