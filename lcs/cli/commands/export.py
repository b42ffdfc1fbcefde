"""`lcs export`."""

import enum
import sys
from pathlib import Path
from typing import Annotated

import typer

from ga.cli.options import Force, check_output
from ga.support.terminal import progress
from lcs.cli.options import AgentFile, AllowImport, EnvArguments, OtherEnv, open_agent, open_model


class Format(enum.StrEnum):
    PYTHON = "python"
    C = "c"
    SQL = "sql"
    RULES = "rules"


_BY_SUFFIX = {".py": Format.PYTHON, ".c": Format.C, ".sql": Format.SQL}


def command(
    file: AgentFile,
    out: Annotated[Path | None, typer.Option(help="Where to write. Default: standard output.")] = None,
    format_: Annotated[
        Format | None, typer.Option("--format", help="Default: by the ending of --out, else rules.")
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="The name of the function, or for SQL, of the table.")
    ] = None,
    env: OtherEnv = None,
    env_arg: EnvArguments = None,
    allow_import: AllowImport = False,
    force: Force = False,
) -> None:
    """Write an agent as a file of rules to edit, or as Python or C; or a table's model as Python or SQL."""
    from ga.support.files import replacing
    from lcs.formats.export import export_c, export_python
    from lcs.formats.rule_file import rules_text

    if out is not None:
        check_output(out, force)
        if out.suffix.lower() == ".lcs":
            raise ValueError(f"{out} would pass for a saved agent: end its name in .txt, .py or .c")
    format_ = format_ or _BY_SUFFIX.get(out.suffix.lower() if out else "", Format.RULES)
    if (model := open_model(file)) is not None:
        from lcs.cli.tables import export_model

        text = export_model(model, format_, name)
        size = model.size
    elif format_ == Format.SQL:
        raise ValueError("SQL is for the model of a table; export an agent as python, c or rules")
    else:
        agent = open_agent(file, env, env_arg, allow_import)
        exporters = {Format.PYTHON: export_python, Format.C: export_c}
        name = "act" if name is None else name
        size = len(agent.rules)
        text = exporters[format_](agent, name=name) if format_ in exporters else rules_text(agent)
    if out is None:
        sys.stdout.buffer.write(text.encode())
        return
    with replacing(out, overwrite=force) as target:
        target.write(text.encode())
    progress().print(f"Wrote {size:,} rules to {out}.", soft_wrap=True)
