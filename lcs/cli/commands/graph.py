"""`lcs graph`."""

from pathlib import Path
from typing import Annotated

import typer

from ga.cli.options import Force, Seed, check_output
from ga.support.checks import check_names
from ga.support.terminal import progress
from lcs.cli.options import AgentFile, AllowImport, EnvArguments, OtherEnv, open_agent


def command(
    file: AgentFile,
    kind: Annotated[str, typer.Argument(metavar="KIND", help="payments or exceptions.")] = "payments",
    top: Annotated[int, typer.Option(min=1, help="Rules to show in the tree.")] = 20,
    rules: Annotated[
        int | None, typer.Option(min=1, help="Rules in the graph. Default: 100, or 1000 for exceptions.")
    ] = None,
    episodes: Annotated[int | None, typer.Option(min=1, help="To play. Default: 2,000 steps' worth.")] = None,
    max_steps: Annotated[int | None, typer.Option(min=1, help="Cut episodes off here.")] = None,
    seed: Seed = 0,
    env: OtherEnv = None,
    env_arg: EnvArguments = None,
    allow_import: AllowImport = False,
    out: Annotated[Path | None, typer.Option(help="Save the graph (.graphml, .dot) instead.")] = None,
    force: Force = False,
) -> None:
    """Show who pays whom, or which rules are exceptions to which."""
    from lcs.views.graph_files import graph_format, write_graph
    from lcs.views.text import count
    from lcs.views.tree import GraphTree, exception_graph, payment_graph

    check_names("kind of graph", [kind], ("payments", "exceptions"))
    if out is not None:
        graph_format(out)
        check_output(out, force)
    agent, size = open_agent(file, env, env_arg, allow_import), {} if rules is None else {"rules": rules}
    with progress().status("Building the graph"):
        if kind == "payments":
            graph = payment_graph(agent, None, episodes=episodes, seed=seed, max_steps=max_steps, **size)
        else:
            graph = exception_graph(agent, **size)
    if out is None:
        GraphTree(graph, top).show()
    else:
        check_output(out, force)  # again, since playing takes a while
        write_graph(graph, out)
        print(f"Saved {count(len(graph), 'node')} and {count(graph.number_of_edges(), 'edge')} to {out}.")
