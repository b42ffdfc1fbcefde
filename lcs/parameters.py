"""The classifier system's parameters, and the defaults that follow from the kind of task."""

from dataclasses import asdict, dataclass, fields
from typing import NamedTuple

from ga.support.checks import check_integer, check_number
from lcs.population.store import MAX_RULES


class Terms(NamedTuple):
    """The parameters in force, as kernels see them. `MarketParameters` explains each."""

    discount: float
    least_discount: float
    specificity_power: float
    crossover_rate: float
    covering_rate: float
    learning_rate: float
    trace_decay: float
    detour_tolerance: float
    regret_penalty: float
    tax: float
    endowment: float
    exploration: float
    curiosity: float
    longest_streak: int
    replays: int
    sweeps: int
    replay_span: int
    births: int
    brood_size: int


@dataclass(frozen=True, kw_only=True)
class MarketParameters:
    """The parameters of `lcs.ClassifierSystem`. None leaves one to the kind of task.

    Attributes
    ----------
    population_size
        Room for rules, shared equally among the offers; each gets room for at least 128.
    discount
        γ: the share of the next auction's top bid that is paid back to the rules that led to it.
    specificity_power
        A rule bids its strength times R = (1 + bits specified) ** power.
    crossover_rate, covering_rate
        The chances that a child comes from two parents, and that it starts from no parent at all.
    learning_rate
        c: the share of a balance that is settled.
    trace_decay
        λ: how much of the income is what really followed, rather than the next top bid.
    detour_tolerance
        λ is halved when the next offer made fell short of the top bid by this many typical balances.
    regret_penalty
        The share of its shortfall from the top bid that an offer is charged, which widens the margins.
    tax
        The tax on strength, in standard errors of the balance. It falls as the steps go by.
    endowment
        The share of the mean balance that it would have collected which a child starts with.
    exploration
        ε: the chance of starting a streak of one random offer, at most `longest_streak` long.
    curiosity
        On a message that recurs, each offer is made at least this many times log₂(1 + visits / offers).
    replays, sweeps
        After every 32 steps: stretches of 32 earlier steps to settle again, and single steps, drawn
        evenly over the distinct pairs of message and offer.
    replay_span
        How many steps back these may reach.
    births, brood_size
        Children admitted in a generation, at most; and the candidates from which each is picked.
    """

    population_size: int = 4096
    discount: float | None = None
    trace_decay: float | None = None
    detour_tolerance: float | None = None
    regret_penalty: float | None = None
    learning_rate: float | None = None
    specificity_power: float = 0.5
    tax: float | None = None
    exploration: float | None = None
    longest_streak: int | None = None
    curiosity: float | None = None
    replays: int | None = None
    sweeps: int | None = None
    replay_span: int | None = None
    births: int | None = None
    brood_size: int = 24
    crossover_rate: float = 0.2
    covering_rate: float = 0.1
    endowment: float | None = None

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if value is None and field.default is None:
                continue
            if field.name in _COUNTS:
                check_integer(field.name, value, *_COUNTS[field.name])
            else:
                check_number(field.name, value, 0, _HIGHEST.get(field.name, 1))

    def terms(self, *, continuous: bool, memory: bool, tabular: bool = False) -> Terms:
        usual = {name: row[0 if continuous else 2 if memory else 1] for name, row in _BY_TASK.items()}
        if tabular:  # with one discrete field, bids become exact enough to look further ahead
            usual["discount"] = 0.995
        chosen = usual | {name: value for name, value in asdict(self).items() if value is not None}
        if self.discount is not None:
            chosen["least_discount"] = self.discount
        return Terms(*(kind(chosen[name]) for name, kind in Terms.__annotations__.items()))


_HIGHEST = {
    "discount": 0.9999,
    "detour_tolerance": 1e6,
    "regret_penalty": 0.95,
    "specificity_power": 2,
    "tax": 10,
    "curiosity": 100,
}
_COUNTS = {
    "population_size": (1, MAX_RULES),
    "longest_streak": (1, 100_000),
    "replays": (0, 64),
    "sweeps": (0, 2048),
    "replay_span": (64, 1 << 20),
    "births": (0, 1024),
    "brood_size": (1, 1024),
}

# The defaults for continuous observations; for symbolic ones, whose messages recur; and for symbolic
# ones with memory, where what an internal message means shifts with the rules that post it.
_BY_TASK = {
    "discount": (0.99, 0.99, 0.99),
    "least_discount": (0.99, 0.95, 0.99),  # see `lcs.bucket_brigade.horizon`
    "trace_decay": (0.8, 0.8, 0.93),
    "detour_tolerance": (4, 4, 2),
    "regret_penalty": (0.7, 0.7, 0.1),
    "learning_rate": (0.3, 0.3, 0.11),
    "tax": (0.5, 0.5, 0.16),
    "exploration": (0.1, 0.1, 0.08),
    "longest_streak": (1_000, 1_000, 1),
    "curiosity": (0, 1, 1.4),
    "replays": (8, 6, 8),
    "sweeps": (0, 64, 0),
    "replay_span": (1 << 17, 1 << 17, 2048),
    "births": (32, 64, 32),
    "endowment": (0, 0.5, 0.75),
}
