"""An agent's rules as networkx graphs: who pays whom, and which rules are exceptions to which.

A node is a rule's id, with the attributes of its JSON record and a `label`. Nodes come in order of
importance.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, TypeAlias

import networkx as nx
import numpy as np

from ga.support.checks import check_integer
from lcs.analysis.episodes import Step, sample_steps
from lcs.analysis.hierarchy import exceptions_to, within
from lcs.analysis.payments import shares, stakes
from lcs.analysis.rules import RuleSet, general_condition, record
from lcs.arrays import Floats, Ints
from lcs.training.environment import Env, Recipe
from lcs.training.subject import Subject

Graph: TypeAlias = "nx.DiGraph[Any]"

ENVIRONMENT = "environment"  # the node that pays the rewards
MAX_PAYERS = 2_000  # each may pay every other


def payment_graph(
    agent: Subject,
    env: str | Recipe | Env | None = None,
    *,
    episodes: int | None = None,
    seed: int | None = 0,
    max_steps: int | None = None,
    rules: int = 100,
) -> Graph:
    """Play episodes, and join each payer to the rules that it pays along the bucket brigade.

    An edge's `weight` is the mean amount an episode; see `lcs.analysis.payments`. It is negative where
    bids or rewards are. The node "environment" pays the rewards.

    Parameters
    ----------
    episodes
        Default: whole episodes until 2,000 steps have passed.
    rules
        The most rules to include: those through which the most money passes, and last those
        for any action.
    """
    check_integer("rules", rules, 1, MAX_PAYERS)
    if episodes is not None:
        check_integer("episodes", episodes, 1)
    with agent.environment(env) as stage:
        # The episodes are played twice, to choose the rules and then to book them, so none is stored.
        turnover = _turnover(len(agent.policy), sample_steps(agent, stage, episodes, seed, max_steps))
        ids = np.lexsort((-turnover, agent.policy.bids_for_any))
        ids = ids[turnover[ids] > 0][:rules]
        amounts, played = _book(len(agent.policy), ids, sample_steps(agent, stage, episodes, seed, max_steps))
    graph: Graph = nx.DiGraph(kind="payments", episodes=played, candidates=int(np.count_nonzero(turnover)))
    graph.add_node(ENVIRONMENT, label=ENVIRONMENT)
    _add_rules(graph, RuleSet(agent.policy).take(ids))
    nodes = [*ids.tolist(), ENVIRONMENT]
    graph.add_weighted_edges_from(
        (nodes[payer], nodes[payee], float(amounts[payer, payee]) / played)
        for payer, payee in np.argwhere(amounts).tolist()
    )
    return graph


def exception_graph(agent: Subject, *, rules: int = 1_000) -> Graph:
    """Join each default to its exceptions; see `lcs.analysis.hierarchy`. The graph has no cycles.

    An edge is `nested` unless the exception also matches outside its default.

    Parameters
    ----------
    rules
        The most rules to include, in the order of `RuleSet.ranked`. Those for any action are left out.
    """
    check_integer("rules", rules, 1)
    policy, ranked = agent.policy, RuleSet(agent.policy).ranked()
    candidates = ranked.ids[~policy.bids_for_any[ranked.ids]]
    ids, general = candidates[:rules], general_condition(policy)
    graph: Graph = nx.DiGraph(kind="exceptions", candidates=len(candidates))
    _add_rules(graph, ranked.take(ids))
    for default in ids.tolist():
        exceptions = exceptions_to(policy, default, ids)
        nested = within(policy.conditions[exceptions], policy.conditions[default], general)
        for exception, is_nested in zip(exceptions.tolist(), nested.tolist(), strict=True):
            graph.add_edge(default, exception, nested=is_nested)
    return graph


def _add_rules(graph: Graph, rules: RuleSet) -> None:
    for rule in rules:
        known = {name: value for name, value in record(rule).items() if value is not None and name != "id"}
        graph.add_nodes_from([(rule.id, {**known, "label": str(rule)})])


def _turnover(population: int, steps: Iterator[Step]) -> Floats:
    """Add up what each rule bids and is rewarded. One that wins for nothing still counts."""
    turnover = np.zeros(population)
    for step in steps:
        auction = step.explanation
        moved = np.abs(stakes(auction)) + abs(step.reward) * shares(auction)
        turnover[auction.winner_ids] += np.maximum(moved, np.finfo(np.float64).tiny)
    return turnover


def _book(population: int, ids: Ints, steps: Iterator[Step]) -> tuple[Floats, int]:
    """Return what each of these rules, and then the environment, pays to each; and the episodes played."""
    places = np.full(population, -1)
    places[ids] = np.arange(len(ids))
    amounts, episodes = np.zeros((len(ids) + 1, len(ids))), 0
    payees, fractions = places[:0], np.zeros(0)
    for step in steps:
        auction = step.explanation
        kept = places[auction.winner_ids] >= 0
        winners = places[auction.winner_ids[kept]]
        if step.number > 1:
            amounts[winners[:, None], payees] += stakes(auction)[kept, None] * fractions
        payees, fractions = winners, shares(auction)[kept]
        amounts[-1, payees] += step.reward * fractions
        episodes += step.number == 1
    return amounts, episodes
