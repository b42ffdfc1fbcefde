"""An agent's rules as networkx graphs, and such a graph as a tree in the terminal.

The graphs show who pays whom, and which rules are exceptions to which. A node is a rule's id, with the
attributes of its JSON record and a `label`. Nodes come in order of importance.
"""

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
from lcs.rules import record, related
from lcs.text import count
from lcs.training.environment import Source
from lcs.training.evaluation import Subject
from lcs.views.playback import Step, sample_steps
from lcs.views.table import Rules
from lcs.views.text import ACCENT, View, plain

Graph: TypeAlias = "nx.DiGraph[Any]"

ENVIRONMENT = "environment"  # the node that pays the rewards
MAX_PAYERS = 2_000  # each may pay every other
_DEEPEST = 7  # levels of a tree; a deeper branch goes on as a tree of its own


def payment_graph(
    agent: Subject,
    env: Source | None = None,
    *,
    episodes: int | None = None,
    seed: int | None = 0,
    max_steps: int | None = None,
    rules: int = 100,
) -> Graph:
    """Play episodes, and join each payer to the rules that it pays along the bucket brigade.

    The winners of each cycle pay their bids to the winners of the one before, who also share the reward.
    The node "environment" pays the rewards. An edge's `weight` is the mean amount an episode, which is
    negative where bids or rewards are.

    Parameters
    ----------
    episodes
        Default: whole episodes until 2,000 steps have passed.
    rules
        The most rules to include: those that pay and are rewarded the most, and last those for any action.
    """
    check_integer("rules", rules, 1, MAX_PAYERS)
    if episodes is not None:
        check_integer("episodes", episodes, 1)
    policy = agent.policy
    turnover = np.zeros(len(policy))
    # The episodes are played twice, to choose the rules and then to add up their payments, so none is stored.
    with agent.environment(env) as opened:
        for step in sample_steps(agent, opened, episodes, seed, max_steps):
            cycle = step.explanation
            moved = np.abs(cycle.payments) + abs(step.reward) * cycle.shares
            turnover[cycle.winner_ids] += np.maximum(moved, np.finfo(float).tiny)  # any winner counts
        ids = np.lexsort((-turnover, policy.bids_for_any))
        ids = ids[turnover[ids] > 0][:rules]
        amounts, played = _payments(len(policy), ids, sample_steps(agent, opened, episodes, seed, max_steps))
    graph: Graph = nx.DiGraph(kind="payments", episodes=played, candidates=int(np.count_nonzero(turnover)))
    graph.add_node(ENVIRONMENT, label=ENVIRONMENT)
    graph.add_nodes_from(_nodes(Rules(policy).take(ids)))
    nodes = [*ids.tolist(), ENVIRONMENT]
    for payer, payee in np.argwhere(amounts).tolist():
        graph.add_edge(nodes[payer], nodes[payee], weight=amounts.item(payer, payee) / played)
    return graph


def _payments(population: int, ids: Ints, steps: Iterator[Step]) -> tuple[Floats, int]:
    """Return what each of these rules, and then the environment, pays to each; and the episodes played."""
    places = np.full(population, -1)
    places[ids] = np.arange(len(ids))
    amounts = np.zeros((len(ids) + 1, len(ids)))
    episodes = 0
    for step in steps:
        if step.number == 1:
            episodes += 1
            payees = places[:0]
            shares = np.zeros(0)
        cycle = step.explanation
        kept = places[cycle.winner_ids] >= 0
        winners = places[cycle.winner_ids[kept]]
        amounts[winners[:, None], payees] += np.outer(cycle.payments[kept], shares)
        payees = winners
        shares = cycle.shares[kept]
        amounts[-1, payees] += step.reward * shares
    return amounts, episodes


def exception_graph(agent: Subject, *, rules: int = 1_000) -> Graph:
    """Join each default to its exceptions; see `lcs.rules.related`. The graph has no cycles.

    An edge is `nested` unless the exception also matches outside its default.

    Parameters
    ----------
    rules
        The most rules to include, in the order of `Rules.ranked`. Those for any action are left out.
    """
    check_integer("rules", rules, 1)
    policy = agent.policy
    candidates = Rules(policy).take(np.flatnonzero(~policy.bids_for_any))
    chosen = candidates.ranked().first(rules)
    graph: Graph = nx.DiGraph(kind="exceptions", candidates=len(candidates))
    graph.add_nodes_from(_nodes(chosen))
    for default in chosen.ids.tolist():
        for exception, nested in related(policy, default, chosen.ids, "exceptions").items():
            graph.add_edge(default, exception, nested=nested)
    return graph


def _nodes(rules: Rules) -> Iterator[tuple[int, dict[str, Any]]]:
    for rule in rules:
        known = {name: value for name, value in record(rule).items() if value is not None}
        yield known.pop("id"), known | {"label": str(rule)}


class GraphTree(View):
    """The `top` leading rules of a `payment_graph` or an `exception_graph`, with those above them.

    A rule stands under the payer that pays it most on a path from the environment, or under its
    leading default.
    """

    def __init__(self, graph: Graph, top: int = 20) -> None:
        check_integer("top", top, 1)
        self._graph = graph
        self._pays = ENVIRONMENT in graph
        parents = _main_payers(graph) if self._pays else _main_defaults(graph)
        shown = set()
        for node in [node for node in graph if node in parents][:top]:
            while node is not None and node not in shown:
                shown.add(node)
                node = parents.get(node)
        self._children = defaultdict(list)
        for node in graph:
            if node in shown:
                self._children[parents.get(node)].append(node)
        self._shown = len(shown - {ENVIRONMENT})

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        facts = self._graph.graph
        if not self._shown:
            yield (
                "No rule won an auction."
                if self._pays
                else f"There is no exception among {count(len(self._graph), 'rule')}."
            )
            return
        if self._pays:
            yield f"Each pays those under it. Amounts are means over {count(facts['episodes'], 'episode')}."
        else:
            yield "Each rule is an exception to the one above it, and outbids it."
        pending = [(root, self._label(None, root)) for root in self._children[None]]
        for root, label in pending:  # the list grows as deep branches are put off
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


def _main_defaults(graph: Graph) -> dict[Any, Any]:
    """Choose the first default that holds all of an exception, or else the first that overlaps it."""
    return {
        node: max(defaults.items(), key=lambda edge: edge[1]["nested"])[0]
        for node, defaults in graph.pred.items()
        if defaults
    }


def _main_payers(graph: Graph) -> dict[Any, Any]:
    """Grow a tree from the environment by the largest payment first, then from any rule left over.

    Rules for any action join last: they are paid the most, but are no link in a chain of decisions.
    """
    parents = {}
    ties = itertools.count()
    for root in graph:
        frontier: list[tuple[Any, ...]] = [(None, root)]
        while frontier:
            *_, payer, node = heapq.heappop(frontier)
            if node not in parents:
                parents[node] = payer
                for payee, edge in graph[node].items():
                    if payee not in parents:
                        for_any = {"action", "message"}.isdisjoint(graph.nodes[payee])
                        heapq.heappush(frontier, (for_any, -abs(edge["weight"]), next(ties), node, payee))
    del parents[ENVIRONMENT]
    return parents
