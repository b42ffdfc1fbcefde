"""The parameters of `lcs.ClassifierSystem`."""

from dataclasses import asdict, dataclass, fields
from typing import NamedTuple

from ga.support.checks import check_integer, check_number
from lcs.detectors.detection import MAX_BRED
from lcs.population.store import MAX_RULES


class Terms(NamedTuple):
    """The parameters in force, as kernels see them. `MarketParameters` explains each."""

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
class MarketParameters:
    """The parameters of `lcs.ClassifierSystem`. None stands for the usual value.

    Attributes
    ----------
    population_size
        Room for rules. Each offer on the menu adds room for 64 more.
    discount
        γ: the share of the next cycle's top bid that is paid back. None lets the agent find it.
    trace_decay
        λ: how much of the income is what really followed, rather than the next top bid.
    detour_tolerance
        λ is halved when the next choice fell short of the top bid by this many typical balances.
    regret_penalty
        The share of its shortfall from the top bid that a choice is charged, which widens the margins.
    futility
        What a move that can change nothing is charged, in typical balances.
    contrast
        The share of a balance that the rules for the top choice give up. Usually 0, or a half among reals.
    learning_rate
        c: the share of a balance that is settled.
    specificity_power
        A rule bids its strength times R = (1 + bits specified) ** power.
    tax
        The tax on strength, in standard errors of the balance. It falls as the steps go by.
    exploration
        ε: the chance that one of a cycle's auctions is left to chance.
    journeys
        The most steps that go to journeys, as a share. It falls as the steps go by.
    replays, sweeps
        After every 32 steps: stretches of 32 earlier steps to settle again, and single steps, drawn
        evenly over the pairs of message list and choice as far as those recur. There are more stretches
        while the bids foretell little.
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

    population_size: int = 4096
    discount: float | None = None
    trace_decay: float | None = None
    detour_tolerance: float = 2.0
    regret_penalty: float | None = None
    futility: float = 1.5
    contrast: float | None = None
    learning_rate: float | None = None
    specificity_power: float = 0.5
    tax: float | None = None
    exploration: float | None = None
    journeys: float = 0.3
    replays: int = 8
    sweeps: int | None = None
    replay_span: int | None = None
    births: int = 48
    brood_size: int = 24
    crossover_rate: float = 0.2
    covering_rate: float = 0.1
    detectors: int = 96
    ladders: bool = True

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if field.name in _COUNTS and (value is not None or field.default is not None):
                check_integer(field.name, value, *_COUNTS[field.name])
            elif field.name == "ladders":
                if not isinstance(value, bool):
                    raise ValueError(f"ladders must be True or False, not {value!r}")
            elif value is not None or field.default is not None:
                check_number(field.name, value, 0, _HIGHEST.get(field.name, 1))

    def terms(self, *, has_registers: bool, reals: int) -> Terms:
        """Fill in the usual values, for an agent with this many continuous effectors."""
        usual = {name: values[has_registers] for name, values in _USUAL.items()}
        given = {name: value for name, value in asdict(self).items() if value is not None}
        chosen = usual | {"contrast": _CONTRAST * (reals > 1)} | given
        return Terms(*(kind(chosen[name]) for name, kind in Terms.__annotations__.items()))


_CONTRAST = 0.5  # among switches, it would keep a bad setting from ever being dropped
_HIGHEST = {
    "discount": 0.9999,
    "detour_tolerance": 1e6,
    "regret_penalty": 0.95,
    "futility": 100,
    "specificity_power": 2,
    "tax": 10,
}
_COUNTS = {
    "population_size": (1, MAX_RULES),
    "replays": (0, 64),
    "sweeps": (0, 2048),
    "replay_span": (64, 1 << 20),
    "births": (0, 1024),
    "brood_size": (1, 1024),
    "detectors": (0, MAX_BRED),
}

# Without registers, and with them. What an internal message means shifts with the rules that post it, so
# then only recent steps are settled again, and gently.
_USUAL = {
    "trace_decay": (0.8, 0.93),
    "regret_penalty": (0.7, 0.1),
    "learning_rate": (0.3, 0.11),
    "tax": (0.5, 0.16),
    "exploration": (0.1, 0.25),
    "sweeps": (64, 0),
    "replay_span": (1 << 17, 2048),
}
