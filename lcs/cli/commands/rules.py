"""`lcs rules`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ga.cli.options import Json
from ga.support.terminal import progress, results
from lcs.cli.options import AgentFile, AllowImport, open_agent, open_model

if TYPE_CHECKING:
    from lcs.views.table import Rules, RuleTable

_SCREENFULS = (15, 12, 10, 8, 6, 5, 4, 3)  # rules


def command(
    file: AgentFile,
    sort: Annotated[
        str,
        typer.Option(metavar="KEY", help="influence, strength, specificity, bid, use, action, id, ..."),
    ] = "influence",
    reverse: Annotated[bool, typer.Option("--reverse", help="Sort the other way.")] = False,
    where: Annotated[
        list[str] | None,
        typer.Option(
            "--where", "--filter", metavar="TERM", help="Text to find, or a test like 'use > 0.01'."
        ),
    ] = None,
    action: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only the rules for this action or effector.")
    ] = None,
    top: Annotated[int | None, typer.Option(min=1, help="Only the first N. Default: a screenful.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Show every rule in a terminal too.")] = False,
    raw: Annotated[bool, typer.Option("--raw", help="Write conditions over 0, 1 and #.")] = False,
    summary: Annotated[bool, typer.Option("--summary", help="Describe the rules as a whole.")] = False,
    played: Annotated[bool, typer.Option("--played", help="Measure use on fresh episodes.")] = False,
    allow_import: AllowImport = False,
    as_json: Json = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print the rules as CSV.")] = False,
) -> None:
    """List the rules of an agent, or of a table's model."""
    from lcs.views import printed as records
    from lcs.views import table as selection

    if as_csv and (as_json or summary):
        raise ValueError("--csv cannot go with --json or --summary")
    rules = _open(file, played, allow_import).select(*where or (), sort=sort, reverse=reverse)
    if action is not None:
        rules = rules.take(rules.ids[selection.with_action(rules, action)])
    if summary and as_json:
        print(json.dumps(selection.first(rules, top).summary().to_json()))
    elif summary:
        selection.first(rules, top).summary().show()
    elif as_json:
        records.write_json(selection.first(rules, top), sys.stdout, getattr(rules, "as_data", None))
    elif as_csv:
        records.write_csv(selection.first(rules, top), sys.stdout)
    else:
        _show(rules, top, raw, sort, is_brief=sys.stdout.isatty() and not (top or everything))


def _open(file: Path, played: bool, allow_import: bool) -> "Rules":
    from lcs.views.printed import played_rules

    if (model := open_model(file)) is None:
        agent = open_agent(file, allow_import=allow_import)
        return played_rules(agent) if played else agent.rules
    if played:
        raise ValueError("--played needs an agent, and this is the model of a table")
    from lcs.tables.views import Scorecard

    return Scorecard(model)


def _show(rules: "Rules", top: int | None, raw: bool, sort: str, is_brief: bool) -> None:
    """Print the table. A brief one has as many rules as fit the screen, without near-duplicates."""
    from lcs.views.text import fitting

    def table(rows: int | None) -> "RuleTable":
        made = rules.table(rows, raw, folded=is_brief and sort == "influence")
        made.also = (sort,)
        return made

    print(*rules.preamble(), "", sep="\n")
    shown = fitting(results(), map(table, _SCREENFULS), spare=6) if is_brief else table(top)
    shown.show()
    if len(shown.rules) < len(rules) and sys.stdout.isatty():
        progress().print("See more with --top N or --all, and an overview with --summary.", style="dim")
