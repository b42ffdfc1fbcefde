"""Saving a graph of rules as GraphML or DOT."""

import io
import textwrap
from pathlib import Path
from typing import Any

import networkx as nx

from ga.support.checks import check_names
from ga.support.files import PathLike, replacing
from lcs.views.text import printable
from lcs.views.tree import Graph


def graph_format(path: PathLike) -> str:
    """Return the format that a path's suffix names."""
    formats = {".graphml": "graphml", ".dot": "dot", ".gv": "dot"}
    check_names("graph suffix", [suffix := Path(path).suffix.lower()], formats)
    return formats[suffix]


def write_graph(graph: Graph, path: PathLike) -> None:
    """Write GraphML (.graphml) or DOT (.dot, .gv)."""
    text = to_dot(graph) if graph_format(path) == "dot" else to_graphml(graph)
    with replacing(path) as file:
        file.write(text.encode())


def to_graphml(graph: Graph) -> str:
    clean, file = graph.copy(), io.BytesIO()
    for _, attributes in clean.nodes(data=True):  # XML cannot hold control characters
        attributes.update(
            {name: printable(text) for name, text in attributes.items() if isinstance(text, str)}
        )
    nx.write_graphml_xml(clean, file)
    return file.getvalue().decode()


def to_dot(graph: Graph) -> str:
    lines = [
        f"digraph {_quoted(graph.graph.get('kind', 'rules'))} {{",
        "  rankdir=LR;",
        "  node [shape=box];",
    ]
    for node, data in graph.nodes(data=True):
        label = data.get("label")
        text = str(node) if label in (None, node) else f"{node}: {label}"
        lines.append(f"  {_quoted(node)} [label={_label(text)}];")
    for source, target, data in graph.edges(data=True):
        # Graphviz reads `weight` as a layout hint that may not be negative, so the amount is a label.
        amount = f' [label="{data["weight"]:.3g}"]' if "weight" in data else ""
        style = "" if data.get("nested", True) else " [style=dashed]"
        lines.append(f"  {_quoted(source)} -> {_quoted(target)}{amount}{style};")
    return "\n".join([*lines, "}\n"])


def _label(text: str) -> str:
    lines = textwrap.wrap(printable(text), 40, break_on_hyphens=False)
    return '"' + "\\n".join(map(_escaped, lines)) + '"'


def _quoted(name: Any) -> str:
    return f'"{_escaped(printable(str(name)))}"'


def _escaped(text: str) -> str:
    """Graphviz expands backslash codes and HTML entities, even in a quoted string."""
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
