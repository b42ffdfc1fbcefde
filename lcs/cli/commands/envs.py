"""`lcs envs`."""

import json
from dataclasses import asdict

from ga.cli.options import Json
from ga.support.terminal import results


def command(as_json: Json = False) -> None:
    """List the environments that come with the package."""
    from rich.table import Table

    import envs

    if as_json:
        print(json.dumps([asdict(entry) for entry in envs.catalogue()]))
        return
    table = Table("id", "task", box=None, pad_edge=False)
    table.columns[0].no_wrap = True
    for entry in envs.catalogue():
        notes = [entry.credit, "needs --memory" if entry.needs_memory else ""]
        notes += [f"--env-arg {name}=" for name in entry.arguments]
        table.add_row(entry.id, f"{entry.description} ({'; '.join(filter(None, notes))})")
    results().print(table)
