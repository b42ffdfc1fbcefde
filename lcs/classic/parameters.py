"""The parameters of the textbook auction, SCS, ZCS and XCS. `docs/classic.md` lists their symbols."""

from dataclasses import dataclass
from typing import Annotated, Literal, TypeAlias

from ga.support.checks import Probability
from lcs.parameters import MAX_DISCOUNT, AgentParameters, OptionalShare
from lcs.population import MAX_RULES

MAX_LIST_SIZE = 1_000
MAX_STRENGTH = 1e25
_FEWEST_SPECIFIED, _MOST_SPECIFIED = 2, 10  # by default, the fields of a new rule that are not #, on average
PopulationSize: TypeAlias = Annotated[int, 4, MAX_RULES]
Strength: TypeAlias = Annotated[float, 0, MAX_STRENGTH]
Rate: TypeAlias = Annotated[float, 1e-6, 1]
Discount: TypeAlias = Annotated[float, 0, MAX_DISCOUNT]
Cycles: TypeAlias = Annotated[int, 0, 10**7]


def usual_wildcard_rate(published: float, fields: int) -> float:
    """Adapt a paper's P# to the message: rules must neither be all #, nor hardly ever match again."""
    return max(0.0, 1 - _MOST_SPECIFIED / fields, min(published, 1 - _FEWEST_SPECIFIED / fields))


@dataclass(frozen=True, kw_only=True)
class AuctionParameters(AgentParameters):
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
    bid_ratio: Rate = 0.1
    base_weight: Probability = 0.25
    bid_noise: Strength = 0.0
    bid_tax: Probability = 0.0
    life_tax: Probability = 0.0
    list_size: Annotated[int, 1, MAX_LIST_SIZE] = MAX_LIST_SIZE
    initial_strength: Strength = 200.0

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
    bid_noise: Strength = 0.075
    bid_tax: Probability = 0.01
    list_size: Annotated[int, 1, MAX_LIST_SIZE] = 1
    initial_strength: Strength = 10.0
    population_size: PopulationSize = 100
    wildcard_rate: OptionalShare = None
    ga_period: Cycles = 5_000
    generation_gap: Probability = 0.2
    crossover_rate: Probability = 1.0
    mutation_rate: Probability = 0.02
    crowding_factor: Annotated[int, 1, 1_000] = 3
    crowding_sample: Annotated[int, 1, 1_000] = 3


@dataclass(frozen=True, kw_only=True)
class ZCSParameters(AgentParameters):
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

    population_size: PopulationSize = 400
    initial_strength: Strength = 20.0
    learning_rate: Rate = 0.2
    discount: Discount = 0.71
    tax: Probability = 0.1
    birth_rate: Probability = 0.25
    crossover_rate: Probability = 0.5
    mutation_rate: Probability = 0.002
    covering_threshold: Probability = 0.5
    wildcard_rate: OptionalShare = None


@dataclass(frozen=True, kw_only=True)
class XCSParameters(AgentParameters):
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

    population_size: PopulationSize = 4_000
    learning_rate: Rate = 0.2
    discount: Discount = 0.9
    error_threshold: Annotated[float | None, 1e-9, 1] = None
    accuracy_drop: Rate = 0.1
    accuracy_power: Annotated[int, 0, 100] = 5
    gradient: bool | None = None
    exploration: Probability = 0.5
    spread: OptionalShare = None
    ga_threshold: Cycles = 25
    tournament_share: Probability = 0.4
    crossover: Literal["uniform", "two_point"] = "uniform"
    crossover_rate: Probability = 0.8
    mutation_rate: OptionalShare = None
    wildcard_rate: OptionalShare = None
    deletion_age: Cycles = 20
    deletion_threshold: Probability = 0.1
    ga_subsumption: bool = True
    set_subsumption: bool = False
    subsumption_age: Cycles = 20
