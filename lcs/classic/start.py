"""Rules in the books' notation, as the first rules of an agent.

A condition is a rule's `ternary`: each feature's symbols in turn, then those of the memory. A message is
the action's number in binary, then the internal message.
"""

from collections.abc import Sequence

import numpy as np

from ga.support.files import PathLike
from lcs.arrays import Genes
from lcs.auction.decision import Pooling
from lcs.auction.offers import whole_actions
from lcs.classic.auction import auction_terms, bid_ratio
from lcs.classic.notation import Classifier, read_classifiers
from lcs.classic.parameters import SCSParameters
from lcs.detectors.features import Feature
from lcs.message_list import Body
from lcs.policy import Policy
from lcs.population.store import MAX_RULES, information_of, new_population, pack

STATED = "stated"  # the statistic that tells which rules came with a strength


def read_notation(path: PathLike, body: Body) -> Policy:
    """Read a file as a policy that bids by the defaults of SCS."""
    menu, features = whole_actions([output.size for output in body.outputs]), body.fields
    if unfixed := [feature.name for feature in features if feature.calibrates]:
        raise ValueError(f"{path}: {unfixed[0]!r} has no fixed bits; give it thresholds= or ranges=")
    widths = [len(feature.ternary(0, feature.size - 1)) for feature in features]
    rules = read_classifiers(path, sum(widths), max(1, (len(menu) - 1).bit_length()), MAX_RULES)
    conditions = np.zeros((len(rules), len(features)), np.uint32)
    for genes, rule in zip(conditions, rules, strict=True):
        try:
            genes[:] = _genes(rule, features, widths)
            if int(rule.message, 2) >= len(menu):
                raise ValueError(
                    f"the message {rule.message} names none of the {body.effectors.combinations} actions"
                )
        except ValueError as error:
            raise ValueError(f"{path}, line {rule.line}: {error}") from None
    return _policy(body, rules, conditions, menu[[int(rule.message, 2) for rule in rules]])


def _genes(rule: Classifier, features: Sequence[Feature], widths: list[int]) -> list[int]:
    if len(rule.conditions) > 1:
        raise ValueError("an agent's rule has one condition; write the memory's symbols at its end")
    genes, rest = [], rule.conditions[0]
    for feature, width in zip(features, widths, strict=True):
        symbols, rest = rest[:width], rest[width:]
        if feature.ordered:
            low, high = symbols.count("1"), width - symbols.count("0")
        else:
            low, high = (int(symbols, 2),) * 2 if symbols.isdigit() else (0, feature.size - 1)
        if high >= feature.size or feature.ternary(low, high) != symbols:
            form = "1s, then #s, then 0s" if feature.ordered else f"all #, or a number below {feature.size}"
            raise ValueError(f"{symbols!r:.60} is no condition on {feature.name!r}, which takes {form}")
        genes.append(pack(low, high))
    return genes


def _policy(body: Body, rules: list[Classifier], conditions: Genes, offers: Genes) -> Policy:
    usual, population = SCSParameters(), new_population(body.fields, 0)
    strengths = np.array([usual.initial_strength if r.strength is None else r.strength for r in rules])
    terms, bits = auction_terms(usual, population, body.memory), information_of(population.fields, conditions)
    stated = np.array([rule.strength is not None for rule in rules], np.float64)
    return Policy(
        body=body,
        pooling=Pooling.BEST,
        conditions=conditions,
        offers=offers,
        bids=strengths * bid_ratio(terms, bits),
        weights=np.ones(len(rules)),
        statistics={"strength": strengths, "specificity": bits, "use": np.zeros(len(rules)), STATED: stated},
    )
