"""Saving a graph of rules as GraphML or DOT."""

import textwrap
from collections.abc import Iterator
from pathlib import Path

import networkx as nx

from ga.support.checks import check_names
from ga.support.files import PathLike, replacing
from lcs.text import printable
from lcs.views.tree import Graph

# Graphviz expands backslash codes and HTML entities, even in a quoted string.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n"})


def graph_suffix(path: PathLike) -> str:
    """Return a path's suffix, if it names a format for graphs."""
    check_names("graph suffix", [suffix := Path(path).suffix.lower()], (".graphml", ".dot", ".gv"))
    return suffix


def write_graph(graph: Graph, path: PathLike) -> None:
    """Write GraphML (.graphml) or DOT (.dot, .gv)."""
    suffix = graph_suffix(path)
    graph = graph.copy()
    for _, data in graph.nodes(data=True):  # neither format can hold control characters
        data.update({name: printable(text) for name, text in data.items() if isinstance(text, str)})
    with replacing(path) as file:
        if suffix == ".graphml":
            nx.write_graphml_xml(graph, file)
        else:
            file.write("\n".join(_dot_lines(graph)).encode())


def _dot_lines(graph: Graph) -> Iterator[str]:
    yield f"digraph {_quoted(graph.graph.get('kind', 'rules'))} {{\n  rankdir=LR;\n  node [shape=box];"
    for node, data in graph.nodes(data=True):
        label = data.get("label")
        text = textwrap.fill(
            str(node) if label in (None, node) else f"{node}: {label}", 40, break_on_hyphens=False
        )
        yield f"  {_quoted(node)} [label={_quoted(text)}];"
    for source, target, data in graph.edges(data=True):
        # Graphviz reads `weight` as a layout hint that may not be negative, so the amount is a label.
        amount = f' [label="{data["weight"]:.3g}"]' if "weight" in data else ""
        style = "" if data.get("nested", True) else " [style=dashed]"
        yield f"  {_quoted(source)} -> {_quoted(target)}{amount}{style};"
    yield "}\n"


def _quoted(name: object) -> str:
    return f'"{str(name).translate(_ESCAPES)}"'
