"""The parameters of the textbook auction, SCS, ZCS and XCS. `docs/classic.md` lists their symbols."""

from dataclasses import asdict, dataclass
from typing import Any, Literal, TypeVar

from ga.support.checks import check_integer, check_names, check_number
from lcs.population.store import MAX_RULES

MAX_LIST_SIZE = 1_000
MAX_STRENGTH = 1e25
Terms = TypeVar("Terms", bound=tuple[Any, ...])

_FEWEST_SPECIFIED, _MOST_SPECIFIED = 2, 10  # by default, the fields of a new rule that are not #, on average
_COUNTS = {
    "population_size": (4, MAX_RULES),
    "list_size": (1, MAX_LIST_SIZE),
    "accuracy_power": (0, 100),
    "crowding_factor": (1, 1_000),
    "crowding_sample": (1, 1_000),
    **dict.fromkeys(("ga_period", "ga_threshold", "deletion_age", "subsumption_age"), (0, 10**7)),
}
_RANGES = {  # any other number is a share, from 0 to 1
    "discount": (0, 0.9999),
    "learning_rate": (1e-6, 1),
    "bid_ratio": (1e-6, 1),
    "accuracy_drop": (1e-6, 1),
    "error_threshold": (1e-9, 1),
    "bid_noise": (0, MAX_STRENGTH),
    "initial_strength": (0, MAX_STRENGTH),
}
_CHOICES = {"bid": ("flat", "specific"), "crossover": ("uniform", "two_point")}
_SWITCHES = ("ga_subsumption", "set_subsumption", "gradient")


@dataclass(frozen=True, kw_only=True)
class _Parameters:
    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if value is None and getattr(type(self), name) is None:
                continue
            if name in _CHOICES:
                check_names(name, [str(value)], _CHOICES[name])
            elif name in _COUNTS:
                check_integer(name, value, *_COUNTS[name])
            elif name not in _SWITCHES:
                check_number(name, value, *_RANGES.get(name, (0, 1)))
            elif not isinstance(value, bool):
                raise ValueError(f"{name} must be True or False, not {value!r}")

    def terms(self, kind: type[Terms], **usual: Any) -> Terms:
        """Fill a kernel's named tuple. `usual` supplies what is not a parameter, or was left at None."""
        chosen = usual | {name: value for name, value in asdict(self).items() if value is not None}
        return kind(*(convert(chosen[name]) for name, convert in kind.__annotations__.items()))


def usual_wildcard_rate(published: float, fields: int) -> float:
    """Adapt a paper's P# to the message: rules must neither be all #, nor hardly ever match again."""
    return max(0.0, 1 - _MOST_SPECIFIED / fields, min(published, 1 - _FEWEST_SPECIFIED / fields))


@dataclass(frozen=True, kw_only=True)
class AuctionParameters(_Parameters):
    """The textbook auction. The defaults are those of the books' worked example.

    Attributes
    ----------
    bid, bid_ratio, base_weight
        A matched rule bids `bid_ratio` × R × strength. R is 1 if `bid` is "flat". If it is "specific",
        R rises evenly from `base_weight`, for a rule that is all #, to 1, for a rule with no #.
    bid_noise
        The standard deviation of what is added to a bid to rank it. The winners pay the bid alone.
    bid_tax, life_tax
        The shares of strength that matched rules, and all rules, pay in each cycle.
    list_size
        The most rules that may post in a cycle.
    initial_strength
        The strength of a rule that is given none.
    """

    bid: Literal["flat", "specific"] = "flat"
    bid_ratio: float = 0.1
    base_weight: float = 0.25
    bid_noise: float = 0.0
    bid_tax: float = 0.0
    life_tax: float = 0.0
    list_size: int = MAX_LIST_SIZE
    initial_strength: float = 200.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if (spent := self.bid_ratio + self.bid_tax + self.life_tax) > 1:
            raise ValueError(f"bid_ratio, bid_tax and life_tax must add up to at most 1, not {spent:g}")


@dataclass(frozen=True, kw_only=True)
class SCSParameters(AuctionParameters):
    """The parameters of `lcs.SCS`: those of the auction, in units of the largest reward, and these.

    Attributes
    ----------
    wildcard_rate
        P#: the chance of # in each field of a random or covering rule. None: 0.5, adapted to the message.
    ga_period, generation_gap
        The cycles between two runs of the GA (0 for none), and the share of the rules that each replaces.
    crowding_factor, crowding_sample
        A child replaces the most similar of `crowding_factor` rules, each the weakest of `crowding_sample`.
    """

    bid: Literal["flat", "specific"] = "specific"
    bid_noise: float = 0.075
    bid_tax: float = 0.01
    list_size: int = 1
    initial_strength: float = 10.0
    population_size: int = 100
    wildcard_rate: float | None = None
    ga_period: int = 5_000
    generation_gap: float = 0.2
    crossover_rate: float = 1.0
    mutation_rate: float = 0.02
    crowding_factor: int = 3
    crowding_sample: int = 3


@dataclass(frozen=True, kw_only=True)
class ZCSParameters(_Parameters):
    """The parameters of `lcs.ZCS`, with Wilson's values. The largest reward counts as 1000.

    Attributes
    ----------
    learning_rate, discount
        β, the share of strength that an action set pays; and γ, the share of that which is passed back.
    tax
        τ: the share of strength lost by matched rules that offer another action.
    birth_rate
        ρ: the GA's mean number of children a step.
    covering_threshold
        φ: covering fires when the match set's strength is below this share of the mean strength.
    wildcard_rate
        P#. None: 0.33, adapted to the message's length.
    """

    population_size: int = 400
    initial_strength: float = 20.0
    learning_rate: float = 0.2
    discount: float = 0.71
    tax: float = 0.1
    birth_rate: float = 0.25
    crossover_rate: float = 0.5
    mutation_rate: float = 0.002
    covering_threshold: float = 0.5
    wildcard_rate: float | None = None


@dataclass(frozen=True, kw_only=True)
class XCSParameters(_Parameters):
    """The parameters of `lcs.XCS`.

    Attributes
    ----------
    population_size
        N, counting every copy.
    error_threshold, accuracy_drop, accuracy_power
        ε0, as a share of the range of the payoffs seen; α and ν. Past ε0, accuracy is α (ε / ε0) ** -ν.
        None: 0.01, or 0.001 in a chained task, one in which an episode has lasted more than a step.
    gradient
        Whether a prediction moves in proportion to the rule's share of its action set's fitness.
        None: in a chained task.
    spread
        How far a new rule's range may reach from the message, as a share of a real feature's levels.
        None: 1, but from 0.25 in a chained task, where broad rules look accurate because steps are small.
    exploration
        The chance of a random action.
    ga_threshold
        θGA: the GA runs in an action set when its rules last met it over this many cycles ago, on average.
    tournament_share
        τ: the share of the action set in a tournament. 0 selects by roulette.
    mutation_rate, wildcard_rate
        μ and P#. None: 0.04 and 0.33, adapted to the message's length.
    deletion_age, deletion_threshold
        θdel and δ: past this experience, a rule below this share of the mean fitness is deleted sooner.
    ga_subsumption, set_subsumption, subsumption_age
        Whether an accurate rule of experience over θsub absorbs its more specific children, and the more
        specific rules of its action set.
    """

    population_size: int = 4_000
    learning_rate: float = 0.2
    discount: float = 0.9
    error_threshold: float | None = None
    accuracy_drop: float = 0.1
    accuracy_power: int = 5
    gradient: bool | None = None
    exploration: float = 0.5
    spread: float | None = None
    ga_threshold: int = 25
    tournament_share: float = 0.4
    crossover: Literal["uniform", "two_point"] = "uniform"
    crossover_rate: float = 0.8
    mutation_rate: float | None = None
    wildcard_rate: float | None = None
    deletion_age: int = 20
    deletion_threshold: float = 0.1
    ga_subsumption: bool = True
    set_subsumption: bool = False
    subsumption_age: int = 20
