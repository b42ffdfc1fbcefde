"""TEMP"""

from dataclasses import make_dataclass, asdict
from typing import NamedTuple

D = dict(
    population_size=4096,
    discount=-1.0,
    trace_decay=0.8,
    detour_tolerance=4.0,
    regret_penalty=0.7,
    learning_rate=0.3,
    specificity_power=0.5,
    tax=0.5,
    exploration=0.1,
    curiosity=0.2,
    replays=8,
    sweeps=64,
    replay_span=1 << 17,
    births=32,
    brood_size=24,
    crossover_rate=0.2,
    covering_rate=0.1,
    endowment=0.3,
    contrast=0.0,
    par_rate=0.02,
    refund=0.0,
    exact_rate=0.25,
    evidence=2.0,
    keep_offer=0.5,
    any_rate=0.2,
    not_rate=0.15,
    journey_fade=20000.0,
    journey_length=2.0,
    hold=1.0,
    eps_power=1.0,
    noise=0.0,
    local=1.0,
    ledger=2048,
    focus=0.0,
    recency=2.0,
    lr_fade=0.0,
    roam=0.4,
    clip=0.0,
    detectors=48, forget=0.0, death=0.02, survey=16384, bred_sites=1.0, recur_sweeps=1.0, futility=1.0, x0=0.0,
    x1=0.0,
    x2=1.0,
)
Terms = NamedTuple("Terms", [(k, type(v)) for k, v in D.items()])
Terms.__module__ = __name__
MarketParameters = make_dataclass(
    "MarketParameters",
    [(k, type(v), v) for k, v in D.items()],
    frozen=True,
    kw_only=True,
    namespace={"terms": lambda self: Terms(*(type(D[k])(v) for k, v in asdict(self).items()))},
)
