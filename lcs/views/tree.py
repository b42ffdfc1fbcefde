"""A graph of rules as a tree in the terminal, with each rule under one of its parents."""

from __future__ import annotations

import heapq
import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, TypeAlias

import networkx as nx
import numpy as np
from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text
from rich.tree import Tree

from ga.support.checks import check_integer
from lcs.arrays import Floats, Ints
from lcs.rules import exceptions_to, general_condition, record, within
from lcs.training.environment import Env, Recipe
from lcs.training.subject import Subject
from lcs.views.explanation import shares, stakes
from lcs.views.playback import Step, sample_steps
from lcs.views.table import Rules
from lcs.views.text import ACCENT, View, count, plain

Parents = dict[Any, Any]
_DEEPEST = 7  # levels; a deeper branch goes on as a tree of its own


class GraphTree(View):
    """The `top` leading rules of a `payment_graph` or an `exception_graph`, with those above them.

    A rule stands under the payer that pays it most on a path from the environment, or under its
    leading default.
    """

    def __init__(self, graph: Graph, top: int = 20) -> None:
        check_integer("top", top, 1)
        self._graph, self._pays = graph, ENVIRONMENT in graph
        parents = _main_payers(graph) if self._pays else _main_defaults(graph)
        shown = set()
        for node in [node for node in graph if node in parents][:top]:
            while node is not None and node not in shown:
                shown.add(node)
                node = parents.get(node)
        self._children = defaultdict(list)
        for node in filter(shown.__contains__, graph):
            self._children[parents.get(node)].append(node)
        self._shown = len(shown - {ENVIRONMENT})

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        facts = self._graph.graph
        if not self._shown:
            unrelated = f"There is no exception among {count(len(self._graph), 'rule')}."
            yield plain("No rule won an auction." if self._pays else unrelated)
            return
        if self._pays:
            yield plain(
                f"Each pays those under it. Amounts are means over {count(facts['episodes'], 'episode')}."
            )
        else:
            yield plain("Each rule is an exception to the one above it, and outbids it.")
        pending = [(root, self._label(None, root)) for root in self._children[None]]
        for root, label in pending:  # which grows as deep branches are put off
            yield self._grow(Tree(label, guide_style="dim"), root, 1, pending)
        yield plain(
            f"Shown: {self._shown:,} of {count(facts['candidates'], 'rule')}{' that won' * self._pays}.",
            "dim",
        )

    def _grow(self, tree: Tree, node: Any, depth: int, pending: list[tuple[Any, Text]]) -> Tree:
        for child in self._children[node]:
            branch = tree.add(self._label(node, child))
            if depth < _DEEPEST:
                self._grow(branch, child, depth + 1, pending)
            elif self._children[child]:
                pending.append((child, plain(f"rule {child}, continued", "dim")))
        return tree

    def _label(self, parent: Any, node: Any) -> Text:
        if node == ENVIRONMENT:
            return plain("the environment's reward", "bold")
        data = self._graph.nodes[node]
        label = Text.assemble((f"rule {node}: ", "bold"), plain(data["label"]))
        if not self._pays:
            return label + plain(f" (bid {data['bid']:.3g})", ACCENT)
        if parent is None:
            return label
        return Text.assemble((f"{self._graph[parent][node]['weight']:.4g} to ", ACCENT), label)


def _main_defaults(graph: Graph) -> Parents:
    """Choose the first default that holds all of an exception, or else the first that overlaps it."""
    ranks = {node: rank for rank, node in enumerate(graph)}
    return {
        node: min((not edge["nested"], ranks[default], default) for default, edge in defaults.items())[-1]
        for node, defaults in graph.pred.items()
        if defaults
    }


def _main_payers(graph: Graph) -> Parents:
    """Grow a tree from the environment by the largest payment first, then from any rule left over.

    Rules for any action join last: they take the most money, but are no link in a chain of decisions.
    """
    parents: Parents = {}
    ties = itertools.count()
    for root in graph:
        frontier: list[tuple[bool, float, int, Any, Any]] = [(False, 0.0, next(ties), None, root)]
        while frontier:
            *_, payer, node = heapq.heappop(frontier)
            if node not in parents:
                parents[node] = payer
                for payee, edge in graph[node].items():
                    if payee not in parents:
                        rank = {"action", "message"}.isdisjoint(graph.nodes[payee]), -abs(edge["weight"])
                        heapq.heappush(frontier, (*rank, next(ties), node, payee))
    del parents[ENVIRONMENT]
    return parents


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
    _add_rules(graph, Rules(agent.policy).take(ids))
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
        The most rules to include, in the order of `Rules.ranked`. Those for any action are left out.
    """
    check_integer("rules", rules, 1)
    policy, ranked = agent.policy, Rules(agent.policy).ranked()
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


def _add_rules(graph: Graph, rules: Rules) -> None:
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
