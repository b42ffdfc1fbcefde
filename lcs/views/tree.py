"""A graph of rules as a tree in the terminal, with each rule under one of its parents."""

import heapq
import itertools
from collections import defaultdict
from typing import Any

from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text
from rich.tree import Tree

from ga.support.checks import check_integer
from lcs.analysis.graphs import ENVIRONMENT, Graph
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
